"""Matches a planned launch with its kernel's signature, and makes the arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from polycl.ir import types
from polycl.ir.nodes import Function, Module, Var
from polycl.runtime.launch import Alias, Argument, Array, Image, Launch, Local, Sampler, Value
from polycl.runtime.launchfile import pixels
from polycl.runtime.launchfile.data import CONTENTS, Data, allow
from polycl.runtime.launchfile.document import Key, Mistake, suggestion
from polycl.runtime.launchfile.elements import BYTE, Element, Struct, element_of_type, rows_of
from polycl.runtime.launchfile.plan import Plan
from polycl.runtime.launchfile.schema import Entry, Tolerance


@dataclass(frozen=True, slots=True)
class Buffer:
    """What checking needs to know of a buffer, or of an `image`.

    Its array has one scalar, one vector or the bytes of one struct to a row.
    """

    name: str
    initial: Array
    element: Element | Struct
    tolerance: Tolerance
    image: Image | None = None


@dataclass(frozen=True, slots=True)
class Case:
    """A launch that is ready to run, and its buffers by argument number."""

    launch: Launch
    buffers: Mapping[int, Buffer]


def kernel_of(plan: Plan, module: Module) -> Function:
    kernels = {kernel.name: kernel for kernel in module.kernels}
    key, name = plan.kernel
    if name is None and len(kernels) == 1:
        return next(iter(kernels.values()))
    with plan.document.reporting():
        if name is None or name not in kernels:
            fault = "missing" if name is None else f"there is no kernel '{name}'"
            raise Mistake(key, f"{fault}; the source has: {', '.join(kernels) or 'no kernel'}")
    return kernels[name]


def check_names(launches: Sequence[tuple[Plan, Function]]) -> None:
    """Every entry must name a parameter of a launch that sees it, or it is probably misspelt."""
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


def case_of(launch: Launch, parameters: Sequence[Var]) -> Case:
    """For a launch whose memory is raw bytes, with the default tolerances."""
    arguments, buffers = list(launch.arguments), {}
    for number, (argument, parameter) in enumerate(zip(arguments, parameters, strict=True)):
        if isinstance(argument, Image):
            pixel = pixels.pixel(argument.order, argument.channel)
            arguments[number] = image = replace(argument, pixels=rows_of(argument.pixels, pixel))
            buffers[number] = Buffer(parameter.name, image.pixels, pixel, Tolerance(), image)
        elif isinstance(argument, np.ndarray):
            element = element_of_type(types.pointee_of(parameter.type)) or BYTE
            arguments[number] = initial = rows_of(argument, element)
            buffers[number] = Buffer(parameter.name, initial, element, Tolerance())
    return Case(replace(launch, arguments=tuple(arguments)), buffers)


class _Maker:
    def __init__(self, plan: Plan, kernel: Function, max_buffer_bytes: int) -> None:
        self._plan, self._kernel, self._sizes = plan, kernel, plan.sizes
        self._data = Data(plan, max_buffer_bytes)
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
        if isinstance(element_of_type(parameter.type), Element) and (size := self._data.size(name)):
            return size
        raise Mistake((*plan.key, "args", name), f"missing; '{self._kernel.name}' needs it")

    def _argument(self, number: int, parameter: Var) -> Argument:
        key, entry = self._entry(parameter)
        match types.bare(parameter.type):
            case types.Pointer(pointee):
                return self._pointer(number, key, entry, pointee)
            case types.Opaque("sampler_t"):
                allow(key, entry, "a sampler", "addressing", "filter", "normalized")
                return Sampler(entry.addressing, entry.filter, entry.normalized)
            case types.Opaque(kind) if kind in pixels.DIMENSIONS:
                return self._image(number, key, entry, kind)
        if element := element_of_type(parameter.type):
            return Value(self._data.value(key, entry, element))
        raise Mistake(key, "a launch file cannot describe an argument of this type")

    def _pointer(self, number: int, key: Key, entry: Entry, pointee: types.Type) -> Argument:
        if entry.value is not None:
            raise Mistake(key, "is a pointer, and needs a table such as { count = 1024 }")
        if types.qualifiers(pointee).space is types.Space.LOCAL:
            allow(key, entry, "local memory", "type", "count")
            element = _pointee(key, entry, pointee)
            return Local(self._data.count(key, entry, element) * element.size)
        if entry.null:
            allow(key, entry, "a null pointer", "null")
            return None
        if entry.alias is not None:
            return self._alias(key, entry, pointee)
        allow(key, entry, "a buffer", "type", "count", "fields", "tolerance", *CONTENTS)
        element = _pointee(key, entry, pointee)
        initial = self._data.contents(key, entry, element)
        self._buffers[number] = Buffer(str(key[-1]), initial, element, self._tolerance(entry))
        return initial

    def _image(self, number: int, key: Key, entry: Entry, kind: str) -> Argument:
        if entry.alias is not None:
            allow(key, entry, "an alias of an image", "alias")
            return Alias(self._aliased(key, entry, is_image=True))
        allow(key, entry, "an image", "image", "order", "channel", "tolerance", *CONTENTS)
        if len(entry.image) != (sides := pixels.DIMENSIONS[kind]):
            raise Mistake((*key, "image"), f"an {kind} needs {sides} sizes, the width first")
        _require_one_of((*key, "order"), entry.order, list(pixels.ORDERS))
        _require_one_of((*key, "channel"), entry.channel, list(pixels.CHANNELS))
        shape = tuple(self._sizes.extent((*key, "image"), side, 1) for side in entry.image)
        pixel = pixels.pixel(entry.order, entry.channel)
        self._data.require_room((*key, "image"), prod(shape) * pixel.size)
        initial = self._data.contents(key, entry.model_copy(update={"count": prod(shape)}), pixel)
        image = Image(initial, shape, entry.order, entry.channel, kind)
        self._buffers[number] = Buffer(str(key[-1]), initial, pixel, self._tolerance(entry), image)
        return image

    def _tolerance(self, entry: Entry) -> Tolerance:
        return entry.tolerance or self._plan.tolerance

    def _alias(self, key: Key, entry: Entry, pointee: types.Type) -> Alias:
        allow(key, entry, "an alias", "alias", "type", "offset", "count")
        number = self._aliased(key, entry, is_image=False)
        if entry.model_fields_set == {"alias"}:
            return Alias(number)
        element = _pointee(key, entry, pointee)
        offset = self._sizes.extent((*key, "offset"), entry.offset, 0) * element.size
        size = None if entry.count is None else self._data.count(key, entry, element) * element.size
        if offset + (size or element.size) > self._buffers[number].initial.nbytes:
            raise Mistake(key, f"reaches past the end of '{entry.alias}'")
        return Alias(number, offset, size)

    def _aliased(self, key: Key, entry: Entry, *, is_image: bool) -> int:
        for number, buffer in self._buffers.items():
            if buffer.name == entry.alias and (buffer.image is not None) == is_image:
                return number
        wanted = "an image" if is_image else "a buffer"
        raise Mistake((*key, "alias"), f"'{entry.alias}' is not an argument with {wanted}")


def _pointee(key: Key, entry: Entry, pointee: types.Type) -> Element | Struct:
    t = pointee if entry.type is None else types.NUMBERS.get(entry.type)
    if t and (element := element_of_type(t)):
        return element
    raise Mistake((*key, "type"), 'needs a scalar or vector type, such as "int" or "float4"')


def _require_one_of(key: Key, word: str, known: list[str]) -> None:
    if word not in known:
        raise Mistake(key, f"expected one of {', '.join(known)}")
