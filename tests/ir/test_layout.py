import pytest

from polycl.frontend import parse
from polycl.ir import types as ty
from polycl.ir.layout import LayoutError, align_of, offset_of, size_of
from polycl.ir.target import Dialect


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    "declaration",
    [
        "typedef float3 T[2];",
        "typedef __global int *T;",
        "typedef float8 T __attribute__((aligned(4)));",
        "typedef struct { char c; size_t n; short s; } T;",
        "typedef union { char c[5]; int i; } T;",
        "typedef struct __attribute__((packed)) { char c; int4 v; } T;",
        "typedef struct { char c; char d __attribute__((aligned(8))); } T;",
        "typedef struct { char c; } __attribute__((aligned)) T;",
        "#pragma pack(2)\ntypedef struct { char c; long l; } T;",
        "typedef enum { A } T;",
    ],
)
def test_agrees_with_clang(declaration, bits):
    source = declaration + "enum { SIZE = sizeof(T), ALIGNMENT = __alignof__(T) };"
    *_, named, answers = parse(source, dialect=Dialect(address_bits=bits)).module.items
    expected = [member.value for member in answers.declared.enumerators]
    assert [size_of(named.declared, bits), align_of(named.declared, bits)] == expected


def test_offset_inside_an_anonymous_member():
    record = parse("struct S { char c; struct { short s; int i; }; };").module.items[0].declared
    assert [offset_of(record, name) for name in "csi"] == [0, 4, 8]


def test_incomplete_type():
    with pytest.raises(LayoutError):
        size_of(ty.Record("Unknown"))
