"""The one table of OpenCL C's builtin functions: their signatures, effects and convergence."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache


class Signature(Enum):
    """How a builtin's overloads relate to each other."""

    COMPONENTWISE = auto()
    """The vector overload applies the scalar one to each component."""
    PREDICATE = auto()
    """Likewise, but truth is 1 for scalars and -1 for vectors."""
    CONVERSION = auto()
    """Componentwise, with the result's type in its name."""
    OTHER = auto()


class Effect(Enum):
    NONE = auto()
    LAUNCH = auto()
    """Asks about the work-item or the launch."""
    READS = auto()
    """Reads through a pointer or an image."""
    WRITES = auto()
    """Writes through a pointer."""
    ATOMIC = auto()
    OUTPUT = auto()
    """Prints, or writes to an image."""
    BARRIER = auto()
    COMMUNICATES = auto()
    """Lets work-items talk to each other in some way other than a barrier."""


@dataclass(frozen=True, slots=True)
class Builtin:
    """A convergent builtin must be reached by a group's work-items together."""

    signature: Signature = Signature.OTHER
    effect: Effect = Effect.NONE
    convergent: bool = False


CONVERT_VECTOR = "__builtin_convertvector"
"""clang's cast of each lane. In the IR, the call's type stands for the second argument."""
GEOMETRIC = re.compile(r"cross|dot|(fast_)?(distance|length|normalize)")

_LANES = "(2|3|4|8|16)?"
_ROUNDING = "(_rt[ezpn])?"

# Each row is a list of regular expressions, separated by white space.
_TABLE = (
    (
        Builtin(Signature.COMPONENTWISE),
        """a?(cos|sin|tan)(h|pi)? atan2(pi)? cbrt ceil copysign erfc? exp(2|10|m1)? fabs fdim floor
        fma fmax fmin fmod hypot ilogb ldexp lgamma log(2|10|1p|b)? mad maxmag minmag nan nextafter
        pow[nr]? remainder rint rootn round r?sqrt tgamma trunc
        (half|native)_(cos|divide|exp(2|10)?|log(2|10)?|powr|recip|r?sqrt|sin|tan)
        abs(_diff)? (add|sub|mad)_sat r?hadd clamp clz ctz (mad|mul)(_hi|24) max min popcount rotate
        upsample degrees mix radians sign (smooth)?step bitselect""",
    ),
    (
        Builtin(Signature.PREDICATE),
        """is(not)?equal is(greater|less)(equal)? islessgreater isfinite isinf isnan isnormal
        is(un)?ordered signbit""",
    ),
    (
        Builtin(Signature.CONVERSION),
        f"convert_(u?(char|short|int|long)|half|float|double){_LANES}(_sat)?{_ROUNDING}",
    ),
    (
        Builtin(),
        """cross dot (fast_)?(distance|length|normalize) any all select shuffle2?
        get_image_[a-z_]+ to_(global|local|private) get_fence prefetch""",
    ),
    (
        Builtin(effect=Effect.LAUNCH),
        """get_work_dim get_global_(id|size|offset|linear_id) get_local_(id|size|linear_id)
        get_enqueued_local_size get_group_id get_num_groups""",
    ),
    (Builtin(effect=Effect.READS), f"vload{_LANES} vloada?_half{_LANES} read_image(f|h|u?i)"),
    (
        Builtin(effect=Effect.WRITES),
        f"vstore{_LANES} vstorea?_half{_LANES}{_ROUNDING} fract frexp lgamma_r modf remquo sincos",
    ),
    (
        Builtin(effect=Effect.ATOMIC),
        "atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)",
    ),
    (Builtin(effect=Effect.OUTPUT), "printf write_image(f|h|u?i)"),
    (Builtin(effect=Effect.BARRIER, convergent=True), "(work_group_)?barrier"),
    (
        Builtin(effect=Effect.COMMUNICATES, convergent=True),
        r"""(work|sub)_group_\w+ get_\w*sub_group\w* async_work_group_(strided_)?copy
        wait_group_events""",
    ),
    (
        Builtin(effect=Effect.COMMUNICATES),
        r"""(read_|write_)?mem_fence atomic_\w+ \w+_pipe get_pipe_\w+ is_valid_reserve_id
        enqueue_(kernel|marker) get_default_queue ndrange_[123]D get_kernel_\w+ \w+_event
        set_user_event_status capture_event_profiling_info""",
    ),
)


@cache
def lookup(name: str) -> Builtin | None:
    """What is known of the builtin `name`; None for vendors' and compilers' own."""
    for builtin, patterns in _TABLE:
        if re.fullmatch("|".join(patterns.split()), name):
            return builtin
    return None


def gives_size(name: str) -> bool:
    """Whether the builtin `name` returns a `size_t`."""
    is_query = lookup(name) == Builtin(effect=Effect.LAUNCH)
    return name == "get_image_array_size" or (is_query and name != "get_work_dim")
