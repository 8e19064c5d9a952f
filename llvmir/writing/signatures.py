"""The parameter types and attributes with which clang declares a builtin.

A call's arguments have those types already, but for qualifiers and the names of enumerations.
"""

import re
from collections.abc import Sequence

from polycl.ir import types as ty
from polycl.ir.builtins import Effect, lookup
from polycl.ir.types import Type

_ORDER = ty.Enumeration("memory_order", (), ty.UINT)
_SCOPE = ty.Enumeration("memory_scope", (), ty.UINT)
# Names, and the position of their pointer to const.
_READERS = {r"vload\w*": 1, r"async_\w+": 1, r"prefetch|intel_\w+_block_read\w*": 0}
_READERS["enqueue_marker"] = 2
# Names, the position of their first enumeration, and the types from there on.
_ENUMERATIONS = (
    (r"atomic_(load|flag_\w+)_explicit", 1, (_ORDER, _SCOPE)),
    (r"atomic_compare_\w+_explicit", 3, (_ORDER, _ORDER, _SCOPE)),
    (r"atomic_\w+_explicit", 2, (_ORDER, _SCOPE)),
    ("atomic_work_item_fence", 1, (_ORDER, _SCOPE)),
    ("(work|sub)_group_barrier", 1, (_SCOPE,)),
)
_MEMORY = {
    Effect.NONE: "none",
    Effect.LAUNCH: "none",
    Effect.READS: "read",
    Effect.WRITES: "argmem: readwrite",
}


def parameters(name: str, arguments: Sequence[Type], address_bits: int) -> list[Type]:
    params = [_parameter(name, position, t) for position, t in enumerate(arguments)]
    builtin = lookup(name)
    if params and builtin and builtin.effect in (Effect.LAUNCH, Effect.BARRIER):
        params[0] = ty.UINT
    if name.startswith(("vload", "vstore")):
        params[-2] = ty.size_t(address_bits)
    for pattern, first, types in _ENUMERATIONS:
        if re.fullmatch(pattern, name):
            return [*params[:first], *types][: len(params)]
    return params


def attributes(name: str) -> str:
    builtin = lookup(name)
    if builtin and builtin.effect in _MEMORY:
        return f"nounwind willreturn memory({_MEMORY[builtin.effect]})"
    return "convergent nounwind"


def _parameter(name: str, position: int, t: Type) -> Type:
    core = ty.bare(t)
    if not isinstance(core, ty.Pointer):
        return t if isinstance(core, ty.Record) else ty.scalar_of(t) or core
    kind = ty.qualifiers(core.pointee)
    const = any(re.fullmatch(p, name) and at == position for p, at in _READERS.items())
    const = const or (name == "get_fence" and kind.const)
    volatile = name.startswith("atom") and position == 0
    pointee = ty.scalar_of(kind.type) or kind.type
    return ty.Pointer(ty.Qualified(pointee, kind.space, const, volatile))
