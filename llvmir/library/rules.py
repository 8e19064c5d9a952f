"""Builtins in terms of simpler ones: a pattern of names, and a body whose last part is the result.

The arguments are `x`, `y` and `z`, of which `$OTHERS` follow `x`, up to the `$LAST`.
`x` has the type `$T`, with `$LANES` elements
of type `$E` that have `$BITS`, may be `$SIGNED`, and lie below `$LIMIT`; `$U` is as wide but
unsigned, and `$WIDE` has 64 bits. The result has the type `$R`, with `$COUNT` elements from `$MIN`
to `$MAX` that are as wide as `$RBITS`. `$DOT`, `$ANY` and `$ALL` combine the lanes.
"""

# For each width: the squared length below which precision is lost, and factors `$UP` and `$DOWN`.
SCALES = {32: ("0x1p-100f", "0x1p100f", "0x1p-66f"), 64: ("0x1p-900", "0x1p600", "0x1p-514")}
# These are computed in `float` for `half`.
WIDENED = ("dot", "length", "distance", "normalize", "rsqrt", "degrees", "radians", "smoothstep")

_SCALE = "$E d = dot(x, x), k = isinf(d) ? $DOWN : d < $TINY ? $UP : 1"
_TO_INTEGER = "convert_(u?(?:char|short|int|long)(?:_sat)?)"
# `r` is the nearest value. The neighbour on the other side of `x` differs by 1 in its bits.
_STEPS = {
    "rtz": "-(x < 0 ? below : above)",
    "rtp": "below * (x < 0 ? -1 : 1)",
    "rtn": "above * (x < 0 ? 1 : -1)",
}


def _directed(compare: str) -> dict[str, str]:
    return {
        f"convert_(?:half|float|double)_{mode}": (
            f"$R r = x; {compare}; as_$R(($RBITS)(as_$RBITS(r) + {step}))"
        )
        for mode, step in _STEPS.items()
    }


def _collectives() -> dict[str, str]:
    """Each is a loop over the lanes."""
    ends = {"reduce": "1", "scan_inclusive": "i <= me"}
    combined = {"add": "r + v", "min": "min(r, v)", "max": "max(r, v)"}
    start = "uint me = get_sub_group_local_id(); $T r = sub_group_broadcast(x, 0u);"
    return {
        f"sub_group_{kind}_{op}": (
            f"{start} for (uint i = 1; i < get_sub_group_size(); i++) {{"
            f"$T v = sub_group_broadcast(x, i); r = {counts} ? {value} : r; }}; r"
        )
        for kind, counts in ends.items()
        for op, value in combined.items()
    }


INTEGER = {
    "abs": "x < 0 ? -($U)x : x",
    "abs_diff": "x > y ? ($U)x - ($U)y : ($U)y - ($U)x",
    "hadd": "(x >> 1) + (y >> 1) + (x & y & 1)",
    "rhadd": "(x >> 1) + (y >> 1) + ((x | y) & 1)",
    "mul24": "($U)x * ($U)y",
    "mad24": "($U)x * ($U)y + ($U)z",
    "mad_hi": "($U)mul_hi(x, y) + ($U)z",
    "mul_hi": """ulong a = x, b = y; if ($BITS < 64) return ($WIDE)(a * b) >> $BITS;
        ulong m = (a >> 32) * (uint)b + ((ulong)(uint)a * (uint)b >> 32);
        ulong n = (b >> 32) * (uint)a + (uint)m;
        (a >> 32) * (b >> 32) + (m >> 32) + (n >> 32) - (x < 0 ? b : 0) - (y < 0 ? a : 0)""",
    "mad_sat": """if ($BITS < 64) return convert_${T}_sat(($WIDE)x * y + z);
        ulong low = (ulong)x * y + z; $WIDE high = mul_hi(x, y) + (low < (ulong)z) - (z < 0);
        high == ($SIGNED ? (long)low >> 63 : 0) ? low : high < 0 ? $MIN : $MAX""",
    "upsample": "($RBITS)x << $BITS | y",
    "any": "($ANY) < 0",
    "all": "($ALL) < 0",
    "nan": "NAN",
    r"convert_\w+_sat(?:_rt.)?": """if (x < 0) return (long)x < $MIN ? $MIN : (long)x;
        (ulong)x > $MAX ? $MAX : (ulong)x""",
    **_directed(
        "$T back = convert_${T}_sat(r);"
        "int above = back > x || r >= $LIMIT, below = back < x || r == -INFINITY"
    ),
    "(atom(?:ic)?)_inc": r"\1_add(x, ($R)1)",
    "(atom(?:ic)?)_dec": r"\1_sub(x, ($R)1)",
}

REAL = {
    "rsqrt": "1 / sqrt(x)",
    "fdim": "x <= y ? ($T)0 : x - y",
    "maxmag": "fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y)",
    "minmag": "fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y)",
    "degrees": "x * ($T)57.29577951308232",
    "radians": "x * ($T)0.017453292519943295",
    "mix": "x + (y - x) * z",
    "step": "y < x ? 0 : 1",
    "smoothstep": "$T t = clamp((z - x) / (y - x), ($T)0, ($T)1); t * t * (3 - 2 * t)",
    "sign": "x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0",
    "fract": """$T f = floor(x); *y = f;
        x == 0 ? x : isinf(x) ? copysign(($T)0, x) : isnan(x) ? x : x - f < 1 ? x - f
        : as_$T(($U)(as_$U(($T)1) - 1))""",
    "modf": "$T t = trunc(x); *y = t; copysign(isinf(x) ? ($T)0 : x - t, x)",
    "sincos": "*y = cos(x); sin(x)",
    "powr": """x < 0 || isunordered(x, y) || (y == 0 && (x == 0 || isinf(x)))
        || (x == 1 && isinf(y)) ? ($T)NAN : pow(fabs(x), y)""",
    "pown": "pow((double)x, (double)y)",
    "(asin|acos|atan)pi": r"\1(x) / ($T)M_PI",
    "atan2pi": "atan2(x, y) / ($T)M_PI",
    "dot": "$DOT",
    "length": f"{_SCALE}; sqrt(dot(x * k, x * k)) / k",
    "distance": "length(x - y)",
    "normalize": f"""if (isinf(dot(x * $DOWN, x * $DOWN)))
        x = copysign(isinf(x) ? ($T)1 : x * 0, x);
        {_SCALE}; x *= k; d = dot(x, x); d == 0 ? x : x / sqrt(d)""",
    "cross": "$T r = 0; r.xyz = x.yzx * y.zxy - x.zxy * y.yzx; r",
    "fast_length": "native_sqrt(dot(x, x))",
    "fast_distance": "fast_length(x - y)",
    "fast_normalize": "$E d = dot(x, x); d == 0 ? x : x * native_rsqrt(d)",
    "isequal": "x == y",
    "isnotequal": "x != y",
    "isgreater": "x > y",
    "isgreaterequal": "x >= y",
    "isless": "x < y",
    "islessequal": "x <= y",
    "islessgreater": "x < y || x > y",
    "isfinite": "fabs(x) < INFINITY",
    "isinf": "fabs(x) == INFINITY",
    "isnan": "x != x",
    "isnormal": "isfinite(x) && fabs(x) >= $NORMAL",
    "isordered": "x == x && y == y",
    "isunordered": "x != x || y != y",
    "signbit": "as_$U(x) >> ($BITS - 1)",
    f"{_TO_INTEGER}_rte": r"convert_\1(rint(x))",
    f"{_TO_INTEGER}_rtp": r"convert_\1(ceil(x))",
    f"{_TO_INTEGER}_rtn": r"convert_\1(floor(x))",
    f"{_TO_INTEGER}_rtz": r"convert_\1(x)",
    **_directed("int above = r > x, below = r < x"),
    "native_exp": "native_exp2(x * M_LOG2E_F)",
    "native_exp10": "native_exp2(x * 3.32192809f)",
    "native_log": "native_log2(x) * M_LN2_F",
    "native_log10": "native_log2(x) * 0.30103f",
    "native_powr": "native_exp2(y * native_log2(x))",
    "native_recip": "native_divide(1.0f, x)",
    "native_rsqrt": "native_recip(native_sqrt(x))",
    "native_tan": "native_divide(native_sin(x), native_cos(x))",
    "half_divide": "x / y",
    "half_recip": "1 / x",
    r"half_(\w+)": r"\1(x $OTHERS)",
}

_PICK = "$R r; for (int i = 0; i < $COUNT; i++) {{ uint at = $LAST[i]; r[i] = {}; }}; r"
_GROUP = "get_local_size(0) * get_local_size(1) * get_local_size(2)"
_TOGETHER = "sub_group_barrier(0)"

ANY = {
    "clamp": "min(max(x, y), z)",
    "select": "z ? y : x",
    "bitselect": "as_$T(($U)(as_$U(x) & ~as_$U(z) | as_$U(y) & as_$U(z)))",
    r"convert_\w+": "x",
    "shuffle": _PICK.format("x[at % $LANES]"),
    "shuffle2": _PICK.format("at & $LANES ? y[at % $LANES] : x[at % $LANES]"),
    "prefetch": "(void)x",
    "get_global_id": "get_group_id(x) * get_local_size(x) + get_local_id(x) + get_global_offset(x)",
    "get_global_size": "get_num_groups(x) * get_local_size(x)",
    "get_enqueued_local_size": "get_local_size(x)",
    "get_local_linear_id": """(get_local_id(2) * get_local_size(1) + get_local_id(1))
        * get_local_size(0) + get_local_id(0)""",
    "get_global_linear_id": """size_t r = 0; for (int d = 2; d >= 0; d--)
        r = r * get_global_size(d) + get_global_id(d) - get_global_offset(d); r""",
    "work_group_barrier": "barrier(x)",
    "(?:read|write)_mem_fence": "mem_fence(x)",
    "sub_group_barrier": "mem_fence(x); sub_group_barrier(x)",
    "get_sub_group_id": "get_local_linear_id() / get_max_sub_group_size()",
    "get_(?:enqueued_)?num_sub_groups": f"({_GROUP} - 1) / get_max_sub_group_size() + 1",
    "get_sub_group_size": f"""uint n = get_max_sub_group_size();
        min(n, (uint)({_GROUP}) - get_sub_group_id() * n)""",
    "sub_group_any": f"{_TOGETHER}; uint4 b = sub_group_ballot(x); (b.x | b.y) != 0",
    "sub_group_all": "!sub_group_any(!x)",
    "sub_group_broadcast": f"{_TOGETHER}; sub_group_shuffle(x, y)",
    "sub_group_non_uniform_broadcast": "sub_group_shuffle(x, y)",
    "sub_group_shuffle_xor": "sub_group_shuffle(x, get_sub_group_local_id() ^ y)",
    "sub_group_shuffle_up": "sub_group_shuffle(x, get_sub_group_local_id() - y)",
    "sub_group_shuffle_down": "sub_group_shuffle(x, get_sub_group_local_id() + y)",
    "(sub_group_shuffle|sub_group_broadcast_first)": r"""ulong b = as_$U(x);
        ulong r = \1((uint)b $OTHERS);
        if ($BITS > 32) r |= (ulong)\1((uint)(b >> 32) $OTHERS) << 32; as_$T(($U)r)""",
    **_collectives(),
    "sub_group_scan_exclusive_add": """$T r = sub_group_scan_inclusive_add(x);
        uint me = get_sub_group_local_id(); r = sub_group_shuffle(r, me - (me > 0)); me ? r : 0""",
}
