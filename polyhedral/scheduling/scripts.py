"""Applies the steps that a user has written, and blames any that is refused."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from polycl.ir.diagnostics import InputError
from polycl.ir.nodes import Function
from polycl.ir.target import Machine
from polycl.polyhedral.groups.nests import Layout
from polycl.polyhedral.groups.phases import Phased
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId, phase_of
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import stagings
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.cpu import Schedule
from polycl.polyhedral.scheduling.gpu import usual_spreads
from polycl.polyhedral.scheduling.phases import applied
from polycl.polyhedral.steps import (
    Distribute,
    Fetch,
    Jam,
    Reassociate,
    Spread,
    Stage,
    Step,
    Transpose,
    Vectorise,
)

_CPU_STEPS = (Distribute, Fetch, Jam, Reassociate, Transpose, Vectorise)


@dataclass(frozen=True)
class Script:
    """The `steps` for the kernel `source`. One that is refused is an `InputError`."""

    steps: Sequence[Step]
    source: Function
    machine: Machine

    @property
    def is_for_phases(self) -> bool:
        return all(phase_of(_subject(step)) for step in self.steps)

    @property
    def vector_loop(self) -> LoopId | None:
        """That of the phases' plain loops."""
        return next((s.loop for s in self._for_layouts if isinstance(s, Vectorise)), None)

    def schedule(self, model: Model) -> Schedule:
        """Work-item loops that the steps do not distribute get chunks of a default size."""
        named = {step.loop for step in self.steps if isinstance(step, Distribute | Spread)}
        plain: Sequence[Distribute | Spread]
        if self.machine.kind == "gpu":
            plain = (
                usual_spreads(model) if not named else [Spread(n, 1, 1) for n in model.work_items]
            )
        else:
            ids = enumerate(model.work_items)
            plain = [Distribute(n, 8 if at else 256, 1 if at else 16) for at, n in ids]
        schedule = Schedule((), model)
        for step in (*(step for step in plain if step.loop not in named), *self.steps):
            schedule = self._followed_by(schedule, step)
        return schedule

    def layouts(self, phased: Phased) -> dict[str, Layout]:
        layouts = {phase.name: Layout() for phase in phased.phases}
        for step in self._for_layouts:
            with self._blaming(step):
                layouts = applied(step, phased, layouts)
        return layouts

    def phase_schedules(self, model_of: Callable[[str], Model]) -> dict[str, Schedule]:
        """For each phase that has steps on its statements."""
        schedules: dict[str, Schedule] = {}
        for step in self.steps:
            if name := _phase_around(step):
                with self._blaming(step):
                    before = schedules.get(name) or Schedule((), model_of(name))
                schedules[name] = self._followed_by(before, step)
        return schedules

    @property
    def _for_layouts(self) -> list[Step]:
        return [step for step in self.steps if not _phase_around(step)]

    def _followed_by(self, schedule: Schedule, step: Step) -> Schedule:
        kind, model = self.machine.kind, schedule.model
        with self._blaming(step), sets.budget("checking it"):
            if isinstance(step, _CPU_STEPS if kind == "gpu" else Spread | Stage):
                raise Refusal(Reason.BAD_STEP, f"it is not for a {kind.upper()}")
            if any(stagings(model.tree)) and not isinstance(step, Stage):
                raise Refusal(Reason.BAD_STEP, "only another stage can follow a stage")
            if model.box and isinstance(step, Fetch):
                raise Refusal(Reason.BAD_STEP, "it is not for a phase")
            return Schedule((*schedule.steps, step), step.apply(model))

    @contextmanager
    def _blaming(self, step: Step) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            message = f"'{step}' is refused in '{self.source.name}': {refusal}"
            raise InputError.at(refusal.location or self.source.loc, message) from None


def _subject(step: Step) -> str:
    """The statement or the phase that `step` names, if any."""
    return getattr(step, "at", "")


def _phase_around(step: Step) -> str | None:
    """If `step` names a statement of a phase, rather than a whole one."""
    phase = phase_of(subject := _subject(step))
    return None if phase == subject else phase
