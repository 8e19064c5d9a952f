"""The plans around the cost model's, for a tuner to measure."""

from collections.abc import Mapping
from dataclasses import replace

from polycl.ir.target import Machine
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.scheduling.gpu import build, plans
from polycl.polyhedral.scheduling.survey import surveyed
from polycl.polyhedral.steps import Step


def propose(
    model: Model, machine: Machine, setting: Mapping[str, float]
) -> tuple[tuple[Step, ...], dict[str, tuple[float, ...]]]:
    """The steps for `setting`, and the other values of each knob. Raises `Refusal`."""
    found = plans(surveyed(model)[0])
    plan = found[int(setting.get("loops", 0))]

    def scaled(knob: str, sizes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(max(1, int(n * setting.get(f"{knob} {at}", 1))) for at, n in enumerate(sizes))

    plan = replace(
        plan,
        threads=scaled("threads", plan.threads),
        points=scaled("points", plan.points),
        staged=plan.staged if setting.get("stage", 1) else (),
        depth=plan.depth and max(1, int(plan.depth * setting.get("depth", 1))),
    )
    along = range(len(plan.loops))
    knobs: dict[str, tuple[float, ...]] = {
        **{f"points {at}": (2, 0.5, 4, 8) for at in reversed(along)},
        "depth": (2, 0.5, 4) if plan.depth and plan.staged else (),
        "stage": (0,) if plan.staged else (),
        **{f"threads {at}": (0.5, 2, 0.25) for at in along},
        "loops": tuple(range(1, len(found))),
    }
    return build(model, machine, plan).steps, {name: own for name, own in knobs.items() if own}
