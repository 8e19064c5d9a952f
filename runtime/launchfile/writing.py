"""The launch file that gives exactly some launches: the reverse of `arguments`."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import tomli_w

from polycl.ir import types
from polycl.ir.nodes import Var
from polycl.runtime.launch import Alias, Array, Image, Launch, Local, Sampler, Value
from polycl.runtime.launchfile import pixels
from polycl.runtime.launchfile.elements import BYTE, Element, Struct, element_of_type, rows_of
from polycl.runtime.launchfile.schema import VERSION, Tolerance

_Table = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Recorded:
    """Buffers may be raw bytes, since `parameters` give their types.

    `elements` replace those types, and `tolerances` the default, by the argument's number.
    """

    launch: Launch
    parameters: tuple[Var, ...]
    name: str | None = None
    idle: bool = False
    elements: Mapping[int, Element | Struct] = field(default_factory=dict)
    tolerances: Mapping[int, Tolerance] = field(default_factory=dict)


def written(launches: Sequence[Recorded], folder: str) -> tuple[str, dict[str, Array]]:
    """The file's text, and the arrays that it wants saved, by their paths below `folder`."""
    writer = _Writer(folder)
    tables = [writer.launch(recorded) for recorded in launches]
    return tomli_w.dumps({"version": VERSION, "launch": tables}), writer.arrays


class _Writer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.arrays: dict[str, Array] = {}

    def launch(self, recorded: Recorded) -> _Table:
        launch = recorded.launch
        table = {
            "name": recorded.name,
            "kernel": launch.kernel,
            "global": launch.global_size,
            "local": launch.local_size,
            "offset": launch.offset,
            "idle": recorded.idle or None,
            "args": {p.name: self._entry(recorded, at) for at, p in enumerate(recorded.parameters)},
        }
        return {key: value for key, value in table.items() if value is not None}

    def _entry(self, recorded: Recorded, number: int) -> object:
        argument, t = recorded.launch.arguments[number], recorded.parameters[number].type
        tolerance = recorded.tolerances.get(number, Tolerance()).model_dump(exclude_none=True)
        checked = {"tolerance": tolerance} if tolerance else {}
        match argument:
            case np.ndarray():
                declared = element_of_type(types.pointee_of(t))
                return self._buffer(argument, declared, recorded.elements.get(number)) | checked
            case Image(contents, shape, order, channel):
                file = self._file(contents, pixels.pixel(order, channel))
                return {"image": shape, "order": order, "channel": channel, "file": file, **checked}
            case Alias(of, offset, size):
                part = {"type": "uchar", "offset": offset} | ({"count": size} if size else {})
                return {"alias": recorded.parameters[of].name, **(part if offset or size else {})}
            case Local(size):
                return {"type": "uchar", "count": size}
            case Sampler():
                return asdict(argument)
            case Value(data):
                return _value(data, element_of_type(t))
            case np.generic():
                return _value(argument.tobytes(), element_of_type(t))
        return {"null": True}

    def _buffer(
        self, contents: Array, declared: Element | Struct | None, chosen: Element | Struct | None
    ) -> _Table:
        element = chosen or declared or BYTE
        table = {"file": self._file(contents, element)}
        if isinstance(element, Element) and element != declared:
            table["type"] = element.scalar.name + (str(element.lanes) if element.lanes > 1 else "")
        return table

    def _file(self, contents: Array, element: Element | Struct) -> str:
        array = rows_of(contents, element).reshape(-1)
        name = f"{self._folder}/{hashlib.sha256(array.data).hexdigest()[:16]}.{array.dtype}.npy"
        self.arrays[name] = array
        return name


def _value(data: bytes, element: Element | Struct | None) -> object:
    """Numbers, where they give the same bits again."""
    if isinstance(element, Element) and element.size == len(data):
        numbers = np.frombuffer(data, element.dtype)[: element.lanes].tolist()
        if not any(math.isnan(number) or number >= 1 << 63 for number in numbers):
            return numbers if element.lanes > 1 else numbers[0]
    return {"bytes": data.hex()}
