"""Memory is a base, a byte offset and a type, however a kernel spells its addresses."""

import numpy as np
import pytest

from differential import data, ints
from polycl.frontend import parse
from polycl.polyhedral.normalise import form, normalise
from polycl.runtime.launch import Value

KERNEL = """
typedef struct {{ uchar tag; short pair[2]; float weight; int3 at; }} item;
typedef struct {{ int size; float scale; int taps[40]; int2 corner; }} settings;
typedef struct {{ __global const uchar *first; int pitch; __global int *unset; }} picture;
__constant item known[2] = {{{{1, {{2, 3}}, 4, (int3)(5)}}, {{6, {{7, 8}}, 9, (int3)(10)}}}};
__constant item single = {{3, {{1, 4}}, 1, (int3)(5, 9, 2)}};
picture lower(picture p, int by) {{ p.first += by * p.pitch; return p; }}
int take(__global const uchar **p) {{ return *(*p)++; }}
int tap(const settings *s, int at) {{ return s->taps[at] + s->corner.y; }}
int maybe(__global const uchar *p) {{ return p ? *p : -1; }}
__kernel void k(__global const uchar *in, __global uchar *out, __global item *items,
        settings given, int pitch, int start) {{
    int x = get_global_id(0), y = get_global_id(1), at = y * 37 + x;
    __global uint *mine = (__global uint *)(out + mad24(y, pitch, mad24(x, 8, start)));
    uint r = in[at];
    {body}
    *mine += r;
}}"""

BODIES = {
    "pitch": "r = ((__global const uint *)(in + y * pitch + start))[x];",
    "stepped by bytes": """__global const uchar *p = in + start + 2 * x;
        for (int j = 0; j < y + 2; j++, p += pitch) r += *(__global const ushort *)p;""",
    "vectors": """ushort3 v = vload3(x, (__global const ushort *)(in + y * pitch));
        *(__global uchar4 *)(mine + 1) = convert_uchar4(v.zyxx); r = v.y;""",
    "two views": "mine[1] = r; ((__global uchar *)mine)[5] = x; r = mine[1]; atomic_inc(mine);",
    "void": "r = *(__global const int *)((__global const void *)in + 4 * at);",
    "fields": """items[at].pair[x & 1] += r; items[at].at.zx = (int2)(x, y);
        items[at].weight = items[at].tag; r = items[at].at.y + known[x & 1].pair[y & 1];""",
    "whole structs": """item a = items[at], b[2] = {single, known[y & 1]};
        b[x & 1].at += a.at; b[r & 1].pair[y & 1] = a.tag; a.weight = b[1].pair[1];
        items[at + 111] = a; r = b[0].at.z + single.pair[x & 1];""",
    "copy that moves its source": """struct { int next, v; } t[2] = {{1, x}, {0, y}};
        t[t[0].next - 1] = t[t[0].next]; r = t[0].v * 2 + t[0].next;""",
    "struct argument": "r = tap(&given, x) * given.size + given.scale;",
    "changed struct argument": """given.taps[x] = r; settings own = given; own.size += y;
        r = tap(&own, x) * own.size;""",
    "bytes of private words": """uint w[3] = {r, 0xdeadbeef, x}; ((uchar *)w)[x % 12] = y;
        ((short *)w)[y] = -x; r = w[0] + w[1] * w[2] + ((char *)w)[r % 12];""",
    "words of private bytes": """uchar b[16] __attribute__((aligned(8)));
        vstore16(vload16(0, in + at), 0, b); *(uint *)(b + 4 * (x & 3)) += r << 7;
        vstore2((ushort2)(x, r), y, (ushort *)b); r = ((ulong *)b)[x & 1] >> 20 ^ b[y];""",
    "union": """union { float f; uchar b[4]; struct { short lo, hi; }; } u = {r}, v;
        u.b[x & 1] ^= 3; v = u; v.lo += y; r = as_uint(v.f) + u.hi;""",
    "struct over an array": """union { struct { int a, b, c; } s; int all[3]; } u = {{x, y, r}};
        u.all[x % 3] *= 5; r = u.s.b + u.s.c;""",
    "chosen": """__global const uchar *p = x & 1 ? in + at : (__global uchar *)mine;
        for (int j = 0; p[j] > 60 && j < 3; j++) r += p[j];""",
    "chosen variables": "int a[2] = {x, y}, b = r, *p = r & 1 ? a + 1 : &b; *p += 9; r = a[1] * b;",
    "null": """__global const uchar *p = 0; if (x & 2) p = in + x;
        r = maybe(p) + maybe(in) + maybe(0) + (p != 0);""",
    "pointers in a struct": """picture p = {in + x, pitch}; p = lower(p, y);
        r = take(&p.first); r += 3 * take(&p.first) + (p.first - in);""",
    "array of pointers": """__global const uchar *rows[3] = {in, in + 9, (__global uchar *)mine};
        rows[y & 1] += x; r = rows[x % 3][1];""",
    "private table": "const item own[2] = {{1, {2, 3}}, {4, {5}}}; r += own[x & 1].pair[y & 1];",
    "test of alignment": "r += (size_t)(in + at) & 3;",
}


def source_of(name):
    return KERNEL.format(body=BODIES[name])


def arguments():
    given = Value(np.arange(44, dtype=np.int32).tobytes())
    items = data("b", 222 * 32, 64).view(np.int32)
    return [data("b", 2000, 256), data("b", 1000, 256), items, given, *ints(308, 12)]


@pytest.mark.parametrize("name", BODIES)
def test_same_results(pair_of, run_kernel, name):
    assert pair_of(source_of(name)).agree(run_kernel, [37, 3], None, arguments())


def views_of(body):
    text = "kernel void k(global uchar *a, int n, uint u) { int x = get_global_id(0); %s }"
    module = parse(text % body).module
    return [type(view) for view in normalise(module.kernels[0], module).views]


@pytest.mark.parametrize(
    ("offset", "in_bytes"),
    [
        ("4 * x + 8", False),
        ("sizeof(int) * (x + n)", False),
        ("4 * x + n", True),
        ("4 * x + 2", True),
        ("4 * u", True),
        ("(short)(4 * x)", True),
    ],
)
def test_only_a_proven_multiple_counts_elements(offset, in_bytes):
    (kind,) = views_of(f"*(global int *)(a + ({offset})) = x;")
    assert (kind is form.ByteView) == in_bytes
