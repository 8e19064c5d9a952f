"""Matches a planned launch with its kernel's signature, and makes the arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polycl.ir import types
from polycl.ir.nodes import Function, Module, Var
from polycl.runtime.launch import Alias, Argument, Array, Launch, Local, Value
from polycl.runtime.launchfile import fills
from polycl.runtime.launchfile.document import Key, Mistake, suggestion
from polycl.runtime.launchfile.elements import Element, element_named, element_of_type
from polycl.runtime.launchfile.plan import Plan
from polycl.runtime.launchfile.schema import Entry, Tolerance


@dataclass(frozen=True, slots=True)
class Buffer:
    """What checking needs to know of a buffer. Its array has one scalar or vector to a row."""

    name: str
    initial: Array
    lanes: int
    tolerance: Tolerance


@dataclass(frozen=True, slots=True)
class Case:
    """A launch that is ready to run, and its buffers by argument number."""

    launch: Launch
    buffers: Mapping[int, Buffer]


def kernel_of(plan: Plan, module: Module) -> Function:
    kernels = {
        item.name: item
        for item in module.items
        if isinstance(item, Function) and item.is_kernel and item.body is not None
    }
    key, name = plan.kernel
    if name is None and len(kernels) == 1:
        return next(iter(kernels.values()))
    with plan.document.reporting():
        if name is None or name not in kernels:
            fault = "missing" if name is None else f"there is no kernel '{name}'"
            raise Mistake(key, f"{fault}; the source has: {', '.join(kernels) or 'no kernel'}")
    return kernels[name]


def check_names(launches: Sequence[tuple[Plan, Function]]) -> None:
    """Every entry must name a parameter of a launch that sees it, or it is a slip of the pen."""
    known: dict[Key, list[str]] = {}
    for plan, kernel in launches:
        for key, _ in plan.entries.values():
            known.setdefault(key, []).extend(parameter.name for parameter in kernel.params)
    with launches[0][0].document.reporting():
        for key, names in known.items():
            if key[-1] not in names:
                raise Mistake(key, f"no such argument{suggestion(str(key[-1]), names)}")


def make_case(plan: Plan, kernel: Function, max_buffer_bytes: int) -> Case:
    with plan.document.reporting():
        return _Maker(plan, kernel, max_buffer_bytes).case()


class _Maker:
    def __init__(self, plan: Plan, kernel: Function, max_buffer_bytes: int) -> None:
        self._plan, self._kernel, self._max_bytes = plan, kernel, max_buffer_bytes
        self._sizes = plan.sizes
        self._buffers: dict[int, Buffer] = {}

    def case(self) -> Case:
        plan, parameters = self._plan, list(enumerate(self._kernel.params))
        aliases_last = sorted(parameters, key=lambda p: self._entry(p[1])[1].alias is not None)
        made = {number: self._argument(number, parameter) for number, parameter in aliases_last}
        arguments = tuple(made[number] for number, _ in parameters)
        name = self._kernel.name
        launch = Launch(name, plan.global_size, plan.local_size, plan.offset, arguments)
        return Case(launch, self._buffers)

    def _entry(self, parameter: Var) -> tuple[Key, Entry]:
        name, plan = parameter.name, self._plan
        if name in plan.entries:
            return plan.entries[name]
        if name in self._sizes.definitions and element_of_type(parameter.type):
            key, expression = self._sizes.definitions[name]
            return key, Entry.model_validate({"value": expression})
        raise Mistake((*plan.key, "args", name), f"missing; '{self._kernel.name}' needs it")

    def _argument(self, number: int, parameter: Var) -> Argument:
        key, entry = self._entry(parameter)
        t = types.bare(parameter.type)
        if not isinstance(t, types.Pointer):
            return self._value(key, entry, element_of_type(t))
        if entry.value is not None:
            raise Mistake(key, "is a pointer, and needs a table such as { count = 1024 }")
        if types.qualifiers(t.pointee).space is types.Space.LOCAL:
            _allow(key, entry, "local memory", "type", "count")
            element = _pointee(key, entry, t.pointee)
            return Local(self._count(key, entry, element) * element.size)
        if entry.null:
            _allow(key, entry, "a null pointer", "null")
            return None
        if entry.alias is not None:
            return self._alias(key, entry, t.pointee)
        self._buffers[number] = self._buffer(key, entry, _pointee(key, entry, t.pointee))
        return self._buffers[number].initial

    def _value(self, key: Key, entry: Entry, element: Element | None) -> Value:
        if element is None:
            raise Mistake(key, "a launch file can describe only scalars, vectors and pointers")
        _allow(key, entry, "an argument that is not a pointer", "value")
        values = fills.listed(key, entry.value or [], element, self._sizes)
        if values.size not in (1, element.lanes):
            raise Mistake(key, f"has {values.size} values, but its type holds {element.lanes}")
        return Value(fills.padded(np.resize(values, element.lanes), element).tobytes())

    def _buffer(self, key: Key, entry: Entry, element: Element) -> Buffer:
        _allow(key, entry, "a buffer", "type", "count", "fill", "range", "seed", "tolerance")
        if entry.fill != "random":
            _allow(key, entry, "a fill that is not random", "type", "count", "fill", "tolerance")
        if entry.count is None and isinstance(entry.fill, list) and len(entry.fill) > 1:
            count = -(-len(entry.fill) // (element.rows * element.lanes))
        else:
            count = self._count(key, entry, element)
        initial = fills.filled(key, entry, element, count, self._sizes, self._plan.seed)
        return Buffer(str(key[-1]), initial, element.lanes, entry.tolerance or self._plan.tolerance)

    def _alias(self, key: Key, entry: Entry, pointee: types.Type) -> Alias:
        _allow(key, entry, "an alias", "alias", "type", "offset", "count")
        numbers = {buffer.name: number for number, buffer in self._buffers.items()}
        if entry.alias is None or entry.alias not in numbers:
            raise Mistake((*key, "alias"), f"'{entry.alias}' is not an argument with a buffer")
        number = numbers[entry.alias]
        if entry.model_fields_set == {"alias"}:
            return Alias(number)
        element = _pointee(key, entry, pointee)
        offset = self._sizes.extent((*key, "offset"), entry.offset, 0) * element.size
        size = None if entry.count is None else self._count(key, entry, element) * element.size
        if offset + (size or element.size) > self._buffers[number].initial.nbytes:
            raise Mistake(key, f"reaches past the end of '{entry.alias}'")
        return Alias(number, offset, size)

    def _count(self, key: Key, entry: Entry, element: Element) -> int:
        key = (*key, "count")
        if entry.count is None:
            raise Mistake(key, "missing; give the number of elements")
        count = self._sizes.extent(key, entry.count, 1)
        if (size := count * element.size) > self._max_bytes:
            raise Mistake(key, f"needs {size:,} bytes, and the device allows {self._max_bytes:,}")
        return count


def _pointee(key: Key, entry: Entry, pointee: types.Type) -> Element:
    if element := element_of_type(pointee) if entry.type is None else element_named(entry.type):
        return element
    raise Mistake((*key, "type"), 'needs a scalar or vector type, such as "int" or "float4"')


def _allow(key: Key, entry: Entry, subject: str, *allowed: str) -> None:
    for field in sorted(entry.model_fields_set - set(allowed)):
        raise Mistake((*key, field), f"does not apply to {subject}")
