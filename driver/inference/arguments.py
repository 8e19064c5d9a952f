"""Spells a kernel's arguments as a launch file's entries, for an inferred launch or a blank one."""

from collections.abc import Sequence
from itertools import cycle

from polycl.inference.footprints import Found, Trial
from polycl.ir import types
from polycl.ir.nodes import Var
from polycl.runtime.launchfile.elements import BYTE, Element, Member, Struct, element_of_type
from polycl.runtime.launchfile.pixels import DIMENSIONS

_Table = dict[str, object]
_LOOSE = {types.FLOAT: 1e-2, types.DOUBLE: 1e-10}
"""For kernels that magnify the errors of a vendor's reordered reductions, given random data."""
_UNCERTAIN_BITS = 10
"""For extreme data. It allows several times the error of the least accurate builtins."""
_CHANNELS = {types.INT: "signed_int32", types.UINT: "unsigned_int32"}


def is_describable(param: Var) -> bool:
    match types.bare(param.type):
        case types.Opaque(kind):
            return kind == "sampler_t" or kind in DIMENSIONS
        case types.Pointer():
            return True
    return element_of_type(param.type) is not None


def blank_entry(param: Var) -> object:
    match types.bare(param.type):
        case types.Opaque(kind):
            return {"image": ["?"] * DIMENSIONS[kind]} if kind in DIMENSIONS else {}
        case types.Pointer(pointee):
            return ({} if element_of_type(pointee) else {"type": "uchar"}) | {"count": "?"}
    if isinstance(struct := element_of_type(param.type), Struct):
        return {"fields": {member.name: "?" for member in struct.members}}
    return "?"


def entry_of(param: Var, found: Found) -> object:
    match types.bare(param.type):
        case types.Opaque(kind):
            return _image(param, kind, found) if kind in DIMENSIONS else {}
        case types.Pointer(pointee):
            return _buffer(param, pointee, found)
    element = element_of_type(param.type)
    if isinstance(element, Struct):
        members = {
            m.name: _value(param, m.element, m.offsets, found.trial) for m in element.members
        }
        return {"fields": members}
    assert element
    return _value(param, element, [0], found.trial)


def tolerance_of(found: Found) -> _Table:
    """For all of a launch's buffers."""
    return {"uncertain_bits": _UNCERTAIN_BITS} if found.trial.data.extremes else {}


def _value(param: Var, element: Element, rows: Sequence[int], trial: Trial) -> object:
    """The components of the `element`s that start at `rows`. Those not chosen get defaults."""
    given = {i.offset: value for i, value in trial.values.items() if i.argument is param}
    step = element.scalar.bits // 8
    spare = cycle((1,) if element.scalar.is_integer else (0.5, 0.75, 0.25))
    offsets = (row + lane * step for row in rows for lane in range(element.lanes))
    values = [given.get(offset, next(spare)) for offset in offsets]
    return values if len(set(values)) > 1 else values[0]


def _image(param: Var, kind: str, found: Found) -> _Table:
    entry: _Table = {"image": found.trial.images[param][: DIMENSIONS[kind]]}
    if "depth" in kind:
        entry["order"] = "DEPTH"
    scalar = found.scalars.get(param, types.FLOAT)
    channel = _CHANNELS.get(scalar)
    return entry | ({"channel": channel} if channel else {}) | _fill(param, scalar, found.trial)


def _buffer(param: Var, pointee: types.Type, found: Found) -> _Table:
    entry: _Table = {}
    if not (element := element_of_type(pointee)):
        element = Element(found.scalars[param]) if param in found.scalars else BYTE
        entry["type"] = element.scalar.name
    entry["count"] = count = max(-(-found.footprints.get(param, 0) // element.size), 1)
    if types.qualifiers(pointee).space is types.Space.LOCAL:
        return entry
    if isinstance(element, Element):
        if found.magnifies and element.scalar in _LOOSE:
            entry["tolerance"] = {"relative": _LOOSE[element.scalar], **tolerance_of(found)}
        rows = range(0, element.size, element.size // element.rows)
        return entry | _contents(
            param, Member("", element, tuple(rows)), element.size, count, found
        )
    fields = {m.name: _contents(param, m, element.size, count, found) for m in element.members}
    return entry | {"fields": fields}


def _contents(param: Var, member: Member, size: int, count: int, found: Found) -> _Table:
    """A buffer of settings, such as sizes, gets the numbers that were chosen for them."""
    trial, scalar = found.trial, member.element.scalar
    if not (scalar.is_integer and any(i.argument is param for i in trial.values)):
        return _fill(param, scalar, trial)
    last = max(i.offset for i in trial.values if i.argument is param)
    rows = [at * size + row for at in range(min(count, last // size + 1)) for row in member.offsets]
    return {"fill": _value(param, member.element, rows, trial)}


def _fill(param: Var, scalar: types.Scalar, trial: Trial) -> _Table:
    if not scalar.is_integer:
        shares = trial.data.extremes.get(param)
        return {"range": trial.data.reals} | ({"extremes": dict(shares)} if shares else {})
    span = trial.data.integers(param, scalar)
    return {"range": (span[0], span[1] + 1)} if span else {"fill": "index"}
