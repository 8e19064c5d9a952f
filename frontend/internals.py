"""What libclang's interface hides, read from clang's own nodes.

The offsets are those of clang 18 on a little-endian 64-bit machine. Nothing outside this file
knows them, and `internals()` tries each on a known program before any is relied on.
"""

from collections.abc import Iterator
from ctypes import c_uint32, c_uint64
from dataclasses import dataclass
from functools import cache

from polycl.frontend.libclang import CType, Cursor, Kind, Place, library, take
from polycl.frontend.unit import ClangUnit, Invocation

_CLASS_MASK = 0xFF
_CAST_MASK = 0x7F << 18 | _CLASS_MASK
_HAS_TYPE_OPERAND = 1 << 21
_TYPE_OPERAND, _COMPUTATION_TYPE, _ACCESSOR = 16, 32, 32
_FOR_PARTS = (8, 24, 32)

# Each initialiser is one specimen, named after the field of `Internals` that it determines.
_SPECIMENS = b"""
typedef int pair __attribute__((ext_vector_type(2)));
struct record { int member; };
void specimens(pair v, int i, bool b, char c, int *p) {
    int load = i;
    const int *requalify = p;
    pair bool_to_mask = b;
    int swizzle = v.hi;
    float reinterpret = __builtin_astype(i, float);
    struct record designated = {.member = 1};
    int elvis = i ?: 1;
    int choice = __builtin_choose_expr(1, 2, 3);
    pair shuffle = __builtin_shufflevector(v, v, 1, 0);
    pair convert = __builtin_convertvector(v, pair);
    __constant const char *function_name = __func__;
    unsigned long sized = sizeof(short) + sizeof i;
    char compound = c += 1L;
    for (; i;) {}
    for (i = 0;; i++) {}
}
"""


@dataclass(frozen=True, slots=True)
class Internals:
    """Values of `cast_kind` (the first three) and of `node_class` that tell nodes apart."""

    load: int
    requalify: int
    bool_to_mask: int
    implicit_cast: int
    swizzle: int
    reinterpret: int
    designated: int
    elvis: int
    choice: int
    shuffle: int
    convert: int
    function_name: int


def cast_kind(cursor: Cursor) -> int:
    return c_uint32.from_address(cursor.stmt).value & _CAST_MASK


def node_class(cursor: Cursor) -> int:
    return c_uint32.from_address(cursor.stmt).value & _CLASS_MASK


def accessor(unit: ClangUnit, swizzle: Cursor) -> str:
    """The text after the dot."""
    place = unit.place(swizzle)
    raw = c_uint32.from_address(swizzle.stmt + _ACCESSOR).value
    return unit.token(Place(place.sources, place.language, raw))[0]


def type_operand(sizeof: Cursor) -> CType | None:
    if not c_uint32.from_address(sizeof.stmt).value & _HAS_TYPE_OPERAND:
        return None
    return _type_at(sizeof, _word(sizeof.stmt + _TYPE_OPERAND))


def computation_type(compound_assignment: Cursor) -> CType:
    return _type_at(compound_assignment, compound_assignment.stmt + _COMPUTATION_TYPE)


def for_parts(loop: Cursor) -> list[Cursor | None]:
    """The initialisation, the condition and the step."""
    present = iter(loop.children)
    return [next(present) if _word(loop.stmt + offset) else None for offset in _FOR_PARTS]


def _word(address: int) -> int:
    return c_uint64.from_address(address).value


def _type_at(owner: Cursor, address: int) -> CType:
    unclassified = CType(1, _word(address), owner.unit)
    classified: CType = library().clang_getUnqualifiedType(unclassified)
    return classified


@cache
def internals() -> Internals:
    arguments = ("-x", "cl", "-cl-std=CL1.2", "-cl-no-stdinc", "-target", "spir64", "-w")
    with ClangUnit(Invocation("specimens.cl", {"specimens.cl": _SPECIMENS}, arguments)) as unit:
        function = next(c for c in unit.top_level() if c.kind == Kind.FUNCTION)
        body = unit.expand(function).children[-1].children
        found = {unit.spelling(v): v.children[-1] for v in _variables(body)}
        learned = Internals(
            load=cast_kind(found["load"]),
            requalify=cast_kind(found["requalify"]),
            bool_to_mask=cast_kind(found["bool_to_mask"].children[0]),
            implicit_cast=node_class(found["load"]),
            swizzle=node_class(found["swizzle"].children[0]),
            designated=node_class(found["designated"].children[0]),
            function_name=node_class(found["function_name"].children[0]),
            **{
                name: node_class(found[name])
                for name in ("reinterpret", "elvis", "choice", "shuffle", "convert")
            },
        )
        codes = [getattr(learned, name) for name in learned.__slots__]
        if len(set(codes)) < len(codes) or not _offsets_hold(unit, found, body[-2:]):
            raise ImportError("this libclang is not laid out as expected: install libclang==18.1.1")
    return learned


def _variables(statements: list[Cursor]) -> Iterator[Cursor]:
    return (s.children[0] for s in statements if s.kind == Kind.DECLARATIONS)


def _offsets_hold(unit: ClangUnit, found: dict[str, Cursor], loops: list[Cursor]) -> bool:
    def name(t: CType | None) -> str | None:
        return take(unit.api.clang_getTypeSpelling(t)) if t else None

    return (
        accessor(unit, found["swizzle"].children[0]) == "hi"
        and [[part is not None for part in for_parts(loop)] for loop in loops]
        == [[False, True, False], [True, False, True]]
        and [name(type_operand(size)) for size in found["sized"].children] == ["short", None]
        and name(computation_type(found["compound"])) == "long"
    )
