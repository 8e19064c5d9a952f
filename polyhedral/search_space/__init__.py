"""The schedules around the cost model's, for a tuner to measure.

A *setting* moves some knobs away from what the cost model chose. Knobs act on the `Candidate`, so
sizes that depend on each other move together, and the scheduler makes checked steps of the result.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from polycl.ir.nodes import Function, Module
from polycl.ir.target import Machine
from polycl.polyhedral.analysis.access_patterns import lanes_for
from polycl.polyhedral.decision import automatic_phase
from polycl.polyhedral.groups.nests import Layout
from polycl.polyhedral.groups.phases import loop_of, split_at_barriers
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.extract import Ambition, extract
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.normalise import Kernel, normal_form
from polycl.polyhedral.refusal import Refusal
from polycl.polyhedral.scheduling.affine_phases import costliest, schedulable
from polycl.polyhedral.scheduling.candidates import REDUCTION, Candidate
from polycl.polyhedral.scheduling.cpu import begin
from polycl.polyhedral.scheduling.phases import as_steps, best_layouts, cycles_under
from polycl.polyhedral.search_space import gpu
from polycl.polyhedral.steps import Jam, Step

Setting: TypeAlias = Mapping[str, float]
Knobs: TypeAlias = dict[str, tuple[float, ...]]
"""The other values of each knob. Knobs and values are in the order of their promise."""

_COUNTS = (1, 2, 3, 4, 6, 8, 12)
_SCALES = (2, 0.5, 4, 0.25)


def propose(
    kernel: Function, module: Module, machine: Machine, reassociate: bool, setting: Setting
) -> tuple[tuple[Step, ...], Knobs] | None:
    """The steps for `setting` and the knobs to try from there, unless it is refused.

    On a CPU, running box by box is one of the choices, and the only one where there is no model.
    """
    try:
        normal = normal_form(kernel, module, machine, reassociate)
        if not normal.cooperates and setting.get("model", 1):
            with suppress(Refusal):
                model = replace(extract(normal, Ambition.SELECTION), may_reassociate=reassociate)
                with sets.budget("scheduling"):
                    return _for_model(model, machine, setting)
        return _for_boxes(normal, machine, reassociate, setting) if machine.kind == "cpu" else None
    except Refusal:
        return None


def _for_model(model: Model, machine: Machine, setting: Setting) -> tuple[tuple[Step, ...], Knobs]:
    if machine.kind == "gpu":
        return gpu.propose(model, machine, setting)
    builder, surveys = begin(model, machine)
    candidates = builder.candidates(surveys[0])
    candidate = candidates[int(setting.get("candidate", 0))]
    rows = [name for name in reversed(builder.parallel(surveys[0])) if name != candidate.vector]
    candidate = _adjusted(candidate, rows, surveys[0].loops, setting)
    steps = builder.build(surveys, candidate).steps
    return steps, _knobs(candidate, len(candidates), bool(rows), model.work_items)


def _for_boxes(
    kernel: Kernel, machine: Machine, reassociate: bool, setting: Setting
) -> tuple[tuple[Step, ...], Knobs]:
    """Each of the costliest phases has knobs of its own: a model's, or those of its plain loops."""
    lanes = lanes_for(kernel.body.stmts, machine)
    phased = split_at_barriers(kernel, lanes)
    layouts, loops = best_layouts(phased, lanes), [*map(loop_of, phased.counters)]
    costs = cycles_under(phased, layouts, lanes)
    knobs: Knobs = {}
    within: list[Step] = []
    for name in costliest(costs):
        with suppress(Refusal):
            model = schedulable(kernel, phased, name, reassociate=reassociate)
            knobs[f"model {name}"] = (1,)  # A model's own knobs replace this with the way back.
            asked = setting.get(f"model {name}")
            if asked is None and not phased.box.tiles:  # Start from what `opt` would do.
                asked = bool(automatic_phase(model, layouts[name], machine, force=False))
            if asked:
                steps, more = _for_phase(name, model, machine, setting)
                within, knobs = [*within, *steps], knobs | more
                continue
        own, jams = layouts[name], [f"jam {loop} {name}" for loop in loops]
        copies = [int(setting.get(jam, n)) for jam, n in zip(jams, own.copies, strict=False)]
        layouts[name] = own = Layout(
            int(setting.get(f"vectorise {name}", own.lanes)), tuple(copies)
        )
        knobs |= {jam: _around(n, 8) for jam, n in zip(jams[:2], copies, strict=False)}
        widths = dict.fromkeys((lanes, 1, min(16, 2 * lanes), max(2, lanes // 2)))
        knobs[f"vectorise {name}"] = tuple(n for n in widths if n != own.lanes)
    # No steps at all would stand for the automatic layouts.
    idle = Jam(loops[0], 1, StatementId(phased.phases[0].name)) if phased.phases else None
    return (*as_steps(phased, layouts), *within) or tuple(filter(None, [idle])), knobs


def _for_phase(
    name: str, model: Model, machine: Machine, setting: Setting
) -> tuple[tuple[Step, ...], Knobs]:
    """Its knobs end with its name."""
    own = {k.removesuffix(f" {name}"): v for k, v in setting.items() if k.endswith(f" {name}")}
    with sets.budget("scheduling"):
        steps, knobs = _for_model(model, machine, own)
    return steps, {f"{knob} {name}": values for knob, values in knobs.items()}


def _around(count: int, most: int) -> tuple[float, ...]:
    others = (n for n in _COUNTS if n != count and n <= most)
    return tuple(sorted(others, key=lambda n: max(n / count, count / n) - n / 100))


def _adjusted(
    candidate: Candidate, rows: list[LoopId], loops: list[LoopId], setting: Setting
) -> Candidate:
    """`rows` are those of the statement's `loops` that could be jammed around the vector loop."""
    height = int(setting.get("rows", candidate.rows))
    row = candidate.row or next(iter(rows), None)
    return replace(
        candidate,
        lanes=max(2, min(16, int(candidate.lanes * setting.get("lanes", 1)))),
        copies=int(setting.get("copies", candidate.copies)),
        row=row if height > 1 else None,
        rows=height if row else 1,
        packed=candidate.packed if setting.get("pack", 1) and height > 1 else (),
        transposed=candidate.transposed if setting.get("transpose", 1) else (),
        images=candidate.images if setting.get("fetch", 1) else (),
        streams=bool(setting.get("stream", candidate.streams)),
        scales=tuple((loop, setting.get(f"tile {loop}", 1)) for loop in (REDUCTION, *loops)),
    )


def _knobs(
    candidate: Candidate, candidates: int, has_rows: bool, work_items: list[LoopId]
) -> Knobs:
    loops = dict.fromkeys(filter(None, (candidate.row, candidate.vector, *work_items)))
    knobs: Knobs = {
        "copies": _around(candidate.copies, 8),
        "rows": _around(candidate.rows, 12) if has_rows else (),
        f"tile {REDUCTION}": _SCALES if candidate.packed or candidate.streams else (),
        **{f"tile {loop}": _SCALES for loop in loops},
        "model": (0,),
        "candidate": tuple(range(1, candidates)),
        "pack": (0,) if candidate.packed else (),
        "stream": () if candidate.packed or candidate.reduces else (not candidate.streams,),
        "lanes": (0.5, 2),
        "transpose": (0,) if candidate.transposed else (),
        "fetch": (0,) if candidate.images else (),
    }
    return {name: values for name, values in knobs.items() if values}
