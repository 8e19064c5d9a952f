"""What translated code needs declared and enabled ahead of it."""

from collections.abc import Iterator, Sequence

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.rewrite import walk
from polycl.ir.target import Dialect
from polycl.ir.types import Type


def types_in(items: Sequence[ir.Stmt]) -> list[Type]:
    found: dict[Type, None] = {}
    for node in walk(*items):
        match node:
            case ir.Expr(t) | ir.Declare(ir.Var(type=t)):
                found[t] = None
            case ir.Function():
                found |= dict.fromkeys([node.result, *(var.type for var in node.params)])
    return list(found)


def _parts(t: Type) -> Iterator[Type]:
    yield t
    match t:
        case ty.Pointer(inner) | ty.Array(inner) | ty.Qualified(inner) | ty.Named(_, inner):
            yield from _parts(inner)
        case ty.Record(fields=tuple(fields)):
            yield from (part for field in fields for part in _parts(field.type))
        case ty.Vector(element):
            yield element


def language_version(items: Sequence[ir.Stmt], dialect: Dialect) -> int:
    """The device's, unless there are generic pointers."""
    parts = (part for t in types_in(items) for part in _parts(t))
    is_generic = any(isinstance(t, ty.Qualified) and t.space is ty.Space.GENERIC for t in parts)
    return max(dialect.language_version, 200 * is_generic)


def pragmas(items: Sequence[ir.Stmt]) -> list[ir.Stmt]:
    """Fusion is on, since no product stands in a sum unless LLVM allowed it to be fused."""
    types = types_in(items)
    parts = {part for t in types for part in _parts(t)}
    atomics = [n for n in walk(*items) if isinstance(n, ir.Call) and n.callee.startswith("atom_")]
    needs = {
        "cl_khr_fp16": any(ty.element_of(t) is ty.HALF or _holds_halves(t) for t in types),
        "cl_khr_fp64": ty.DOUBLE in parts,
        "cl_khr_3d_image_writes": ty.Opaque("image3d_t", "__write_only") in parts,
        "cl_khr_int64_base_atomics": any(n.type in (ty.LONG, ty.ULONG) for n in atomics),
        "cl_khr_int64_extended_atomics": any(
            n.type in (ty.LONG, ty.ULONG) and n.callee[5:] in ("min", "max", "and", "or", "xor")
            for n in atomics
        ),
    }
    enabled = [
        f"OPENCL EXTENSION {name} : enable" for name, is_needed in needs.items() if is_needed
    ]
    return [ir.Pragma(text) for text in (*enabled, "OPENCL FP_CONTRACT ON")]


def _holds_halves(t: Type) -> bool:
    return isinstance(ty.bare(t), ty.Array | ty.Record) and ty.HALF in _parts(t)
