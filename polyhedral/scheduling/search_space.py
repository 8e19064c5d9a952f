"""The schedules around the cost model's, for a tuner to measure.

A *setting* moves some knobs away from what the cost model chose. Knobs act on the `Shape`, so sizes
that depend on each other move together, and the scheduler makes checked steps of the result.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

from polycl.ir.nodes import Function, Module
from polycl.ir.target import Machine
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.extract import ambition_for, extract
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.normalise import normalise
from polycl.polyhedral.refusal import Refusal
from polycl.polyhedral.scheduling import gpu_search_space
from polycl.polyhedral.scheduling.cost import REDUCTION, Shape
from polycl.polyhedral.scheduling.cpu import begin
from polycl.polyhedral.steps import Step

Setting: TypeAlias = Mapping[str, float]
Knobs: TypeAlias = dict[str, tuple[float, ...]]
"""The other values of each knob. Knobs and values are in the order of their promise."""

_COUNTS = (1, 2, 3, 4, 6, 8, 12)
_SCALES = (2, 0.5, 4, 0.25)


def propose(
    kernel: Function, module: Module, machine: Machine, reassociate: bool, setting: Setting
) -> tuple[tuple[Step, ...], Knobs] | None:
    """The steps for `setting` and the knobs to try from there, unless it is refused.

    On a CPU, the empty schedule is one of the choices, and the only one where there is no model.
    """
    unscheduled: tuple[tuple[Step, ...], Knobs] | None = ((), {}) if machine.kind == "cpu" else None
    try:
        is_strict = machine.kind == "cpu" and not reassociate
        normal = normalise(kernel, module, strict=is_strict)
        if normal.cooperates or not setting.get("model", 1):
            return unscheduled
        model = replace(extract(normal, ambition_for(machine)), may_reassociate=reassociate)
        with sets.budget("scheduling"):
            if machine.kind == "gpu":
                return gpu_search_space.propose(model, machine, setting)
            builder, surveys = begin(model, machine)
            shapes = builder.shapes(surveys[0])
            shape = shapes[int(setting.get("shape", 0))]
            rows = [name for name in reversed(builder.parallel(surveys[0])) if name != shape.vector]
            shape = _adjusted(shape, rows, surveys[0].loops, setting)
            steps = builder.build(surveys, shape).steps
    except Refusal:
        return None if setting else unscheduled
    return steps, _knobs(shape, len(shapes), bool(rows), model.work_items)


def _adjusted(shape: Shape, rows: list[LoopId], loops: list[LoopId], setting: Setting) -> Shape:
    """`rows` are those of the statement's `loops` that could be jammed around the vector loop."""
    height = int(setting.get("rows", shape.rows))
    row = shape.row or next(iter(rows), None)
    return replace(
        shape,
        lanes=max(2, min(16, int(shape.lanes * setting.get("lanes", 1)))),
        copies=int(setting.get("copies", shape.copies)),
        row=row if height > 1 else None,
        rows=height if row else 1,
        packed=shape.packed if setting.get("pack", 1) and height > 1 else (),
        transposed=shape.transposed if setting.get("transpose", 1) else (),
        images=shape.images if setting.get("fetch", 1) else (),
        streams=bool(setting.get("stream", shape.streams)),
        scales=tuple((loop, setting.get(f"tile {loop}", 1)) for loop in (REDUCTION, *loops)),
    )


def _knobs(shape: Shape, shapes: int, has_rows: bool, work_items: list[LoopId]) -> Knobs:
    def around(count: int, most: int) -> tuple[float, ...]:
        others = (n for n in _COUNTS if n != count and n <= most)
        return tuple(sorted(others, key=lambda n: max(n / count, count / n) - n / 100))

    loops = dict.fromkeys(filter(None, (shape.row, shape.vector, *work_items)))
    knobs: Knobs = {
        "copies": around(shape.copies, 8),
        "rows": around(shape.rows, 12) if has_rows else (),
        f"tile {REDUCTION}": _SCALES if shape.packed or shape.streams else (),
        **{f"tile {loop}": _SCALES for loop in loops},
        "model": (0,),
        "shape": tuple(range(1, shapes)),
        "pack": (0,) if shape.packed else (),
        "stream": () if shape.packed or shape.reduces else (not shape.streams,),
        "lanes": (0.5, 2),
        "transpose": (0,) if shape.transposed else (),
        "fetch": (0,) if shape.images else (),
    }
    return {name: values for name, values in knobs.items() if values}
