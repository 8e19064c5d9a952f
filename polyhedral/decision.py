"""Takes one kernel through the optimiser, and keeps what was found on the way."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import inf
from typing import NamedTuple

from polycl.ir.diagnostics import InputError, Remark
from polycl.ir.nodes import Function, Module
from polycl.ir.target import Machine
from polycl.polyhedral.analysis.access_patterns import lanes_for
from polycl.polyhedral.codegen.cpu.assemble import assemble, assemble_phases
from polycl.polyhedral.codegen.cpu.phases import ScheduledPhase, generate_phase
from polycl.polyhedral.codegen.gpu.assemble import assemble as gpu_assemble
from polycl.polyhedral.codegen.rewritten import Rewritten
from polycl.polyhedral.groups.nests import Layout
from polycl.polyhedral.groups.phases import Phased, split_at_barriers
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.extract import Ambition, extract
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import Kernel, normal_form
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.affine_phases import costliest, schedulable, schedule_for
from polycl.polyhedral.scheduling.cpu import Schedule, schedules, verbs_for
from polycl.polyhedral.scheduling.gpu import schedules as gpu_schedules
from polycl.polyhedral.scheduling.phases import as_steps, best_layouts, cycles_under
from polycl.polyhedral.scheduling.profitability import Estimate, estimate_phases
from polycl.polyhedral.scheduling.scripts import Script
from polycl.polyhedral.steps import (
    Fetch,
    Pack,
    Step,
    Tile,
    Transpose,
)

_FOR_REUSE = (Fetch, Pack, Tile, Transpose)
_SCHEDULE_MARGIN, _LARGE_NODES = 1.25, 1000


@dataclass(frozen=True)
class Settings:
    """All that the optimiser is told, beside the module.

    `force` skips the tests of profitability, and `reassociate` allows reductions to be reordered.
    Only `wanted` kernels are optimised. `schedules` replace the automatic ones, by kernel.
    `exported` are the kernels that other files may call, each with the file that declares it.
    `misfits` say, by kernel, what a GPU's compiler found wrong with each of its first candidates.
    """

    machine: Machine
    force: bool = False
    reassociate: bool = False
    wanted: Callable[[str], bool] = field(default=lambda _: True)
    schedules: Mapping[str, Sequence[Step]] = field(default_factory=dict)
    exported: Mapping[str, str] = field(default_factory=dict)
    misfits: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass
class Decision:
    """Either `rewritten` or `refusal` is set. The other fields are set as far as the work got.

    `unscheduled` is why the kernel went on from the polyhedral model to the phases. Some of
    those may have schedules of their own.
    """

    source: Function
    kernel: Kernel | None = None
    model: Model | None = None
    schedule: Schedule | None = None
    phased: Phased | None = None
    phase_schedules: dict[str, Schedule] = field(default_factory=dict)
    steps: Sequence[Step] = ()
    estimate: Estimate | None = None
    rewritten: Rewritten | None = None
    refusal: Refusal | None = None
    unscheduled: Refusal | None = None

    @property
    def summary(self) -> str:
        if self.schedule:
            return self.schedule.summary
        assert self.kernel and self.phased
        how = "split at barriers" if self.kernel.cooperates else "work-items regrouped"
        return ", ".join([how, *verbs_for(self.steps, jams=bool(self.phase_schedules))])

    @property
    def remark(self) -> Remark:
        name, where = self.source.name, self.source.loc
        if self.refusal:
            return self.refusal.remark(name, where)
        return Remark("optimised", f"optimised: {self.summary}", name, where, transformed=True)


def decide(
    source: Function, module: Module, settings: Settings, steps: Sequence[Step] | None
) -> Decision:
    """With the user's `steps`, a refusal is an `InputError`: they asked for exactly these."""
    decision = Decision(source)
    try:
        _Decider(decision, module, settings).run(steps)
    except Refusal as refusal:
        if steps is not None:
            message = f"the schedule of '{source.name}' cannot be used because {refusal}"
            raise InputError.at(refusal.location or source.loc, message) from None
        decision.refusal, decision.schedule, decision.phased = refusal, None, None
    return decision


def require_unexported(kernel: Function, exported: Mapping[str, str]) -> None:
    """Another file would call the new kernel, whose work-items do each other's work."""
    if kernel.name in exported:
        raise Refusal(Reason.EXPORTED, exported[kernel.name])


def automatic_phase(
    model: Model, layout: Layout, machine: Machine, *, force: bool
) -> tuple[Schedule, ScheduledPhase]:
    """The schedule that beats a phase's plain loops, with its code. Raises `Refusal`."""
    schedule = schedule_for(model, layout, machine)
    return schedule, generate_phase(schedule.model, force=force)


class _Boxes(NamedTuple):
    phased: Phased
    layouts: dict[str, Layout]
    costs: dict[str, float]
    estimate: Estimate


class _Decider:
    def __init__(self, decision: Decision, module: Module, settings: Settings) -> None:
        self._decision, self._module, self._settings = decision, module, settings
        self._machine, self._scope = settings.machine, FileScope(module)
        self._is_gpu, self._to_skip = settings.machine.kind == "gpu", 0

    def run(self, steps: Sequence[Step] | None) -> None:
        source = self._decision.source
        if not self._machine.known:
            is_cpu = self._machine.kind == "cpu"
            raise Refusal(Reason.UNKNOWN_DEVICE, "this CPU runtime" if is_cpu else "an accelerator")
        require_unexported(source, self._settings.exported)
        self._scope.require_replaceable(source)
        kernel = self._normalised()
        script = None if steps is None else Script(steps, source, self._machine)
        if self._is_gpu:
            if kernel.cooperates:
                raise Refusal(Reason.HAND_TILED)
        elif kernel.cooperates or (script and script.is_for_phases):
            return self._in_phases(self._boxed(kernel, script), script)
        if script:
            return self._as_scripted(kernel, script)
        if self._is_gpu:
            return self._for_a_gpu(kernel)
        return self._best_of_both(kernel)

    def _normalised(self, *, keeps_tests: bool = False) -> Kernel:
        source, reassociate = self._decision.source, self._settings.reassociate
        self._decision.kernel = normal_form(
            source, self._module, self._machine, reassociate, keeps_tests=keeps_tests
        )
        return self._decision.kernel

    def _for_a_gpu(self, kernel: Kernel) -> None:
        """Each misfit rules out one more candidate, and the last says why there is none."""
        misfits = self._settings.misfits.get(kernel.source.name, ())
        self._to_skip = len(misfits)
        try:
            self._automatically(self._modelled(kernel), 0)
        except Refusal:
            if misfits:
                raise Refusal(Reason.MISFIT, misfits[-1]) from None
            raise

    def _best_of_both(self, kernel: Kernel) -> None:
        """The estimates leave out the caches. So a schedule that is made for reuse always wins, and
        any other has a margin: in its favour or, if it would multiply much code, against it.

        A box has its group's ids for nothing. A model that divides to get them charges the original
        for that too, so its estimates cannot be trusted.
        """
        margin = _SCHEDULE_MARGIN if kernel.size < _LARGE_NODES else 1 / _SCHEDULE_MARGIN
        boxes = cache(partial(self._boxed, kernel, None))
        try:
            model, to_beat = self._modelled(kernel), 0.0
            with suppress(Refusal):
                if not self._settings.force:
                    gain = boxes().estimate.gain
                    to_beat = inf if model.divides_ids else gain / margin
            self._automatically(model, to_beat)
        except Refusal as refusal:
            self._decision.unscheduled = refusal
            self._in_phases(boxes())

    def _modelled(self, kernel: Kernel, ambition: Ambition = Ambition.SELECTION) -> Model:
        model = extract(kernel, ambition)
        self._decision.model = replace(model, may_reassociate=self._settings.reassociate)
        return self._decision.model

    def _as_scripted(self, kernel: Kernel, script: Script) -> None:
        """A stored schedule may use the names of a less ambitious model."""
        failures: list[Exception] = []
        attempts = [*((False, each) for each in reversed(Ambition)), (True, Ambition.ARGUMENTS)]
        for keeps_tests, ambition in attempts:
            try:
                kernel = self._normalised(keeps_tests=True) if keeps_tests else kernel
                return self._generate(script.schedule(self._modelled(kernel, ambition)))
            except (Refusal, InputError) as failure:
                failures.append(failure)
        raise failures[0]

    def _automatically(self, model: Model, to_beat: float) -> None:
        """Take the scheduler's first candidate with that gain that code can be generated for."""
        failure = None
        propose = gpu_schedules if self._is_gpu else schedules
        try:
            for schedule in propose(model, self._machine, force=self._settings.force):
                reuses = any(isinstance(step, _FOR_REUSE) for step in schedule.steps)
                if schedule.estimate and schedule.estimate.gain < to_beat and not reuses:
                    raise Refusal(Reason.NO_GAIN, "running it box by box is estimated to be faster")
                try:
                    return self._generate(schedule)
                except Refusal as refusal:
                    failure = failure or refusal
                    if isinstance(refusal, sets.Exhausted) and not self._is_gpu:
                        break  # The next candidate has the same domains, and would take as long.
        except Refusal as refusal:
            failure = failure or refusal
        assert failure
        raise failure

    def _generate(self, schedule: Schedule) -> None:
        force, make = self._settings.force, gpu_assemble if self._is_gpu else assemble
        made = make(schedule.model, self._machine, self._scope, force=force)
        if self._to_skip:
            self._to_skip -= 1
            raise Refusal(Reason.MISFIT)
        self._decision.rewritten = made
        self._decision.schedule, self._decision.estimate = schedule, schedule.estimate
        self._decision.steps = schedule.steps

    def _boxed(self, kernel: Kernel, script: Script | None) -> _Boxes:
        """Without any steps, the layouts are the automatic ones."""
        lanes = lanes_for(kernel.body.stmts, self._machine)
        phased = split_at_barriers(kernel, lanes, script.vector_loop if script else None)
        layouts = script.layouts(phased) if script and script.steps else best_layouts(phased, lanes)
        costs = cycles_under(phased, layouts, lanes)
        return _Boxes(phased, layouts, costs, estimate_phases(kernel, phased, costs, self._machine))

    def _in_phases(self, boxes: _Boxes, script: Script | None = None) -> None:
        """A tile of the launch is one phase, for which the whole kernel's model has been tried."""
        kernel, phased, machine = self._decision.kernel, boxes.phased, self._machine
        assert kernel
        model_of = partial(schedulable, kernel, phased, reassociate=self._settings.reassociate)
        force, own = self._settings.force, {}
        if script and script.steps:
            asked = script.phase_schedules(model_of)
            own = {name: (s, generate_phase(s.model, force=force)) for name, s in asked.items()}
            return self._assemble(boxes, own, is_asked_for=True)
        for name in () if phased.box.tiles else costliest(boxes.costs):
            with suppress(Refusal):
                layout = boxes.layouts[name]
                own[name] = automatic_phase(model_of(name), layout, machine, force=force)
        if own:
            with suppress(Refusal):  # The schedules' buffers may be too much for the stack.
                return self._assemble(boxes, own, is_asked_for=bool(script))
        return self._assemble(boxes, {}, is_asked_for=bool(script))

    def _assemble(
        self,
        boxes: _Boxes,
        own: Mapping[str, tuple[Schedule, ScheduledPhase]],
        *,
        is_asked_for: bool,
    ) -> None:
        """Some phases have their `own` schedules."""
        decision, (phased, layouts, costs, estimate) = self._decision, boxes
        assert decision.kernel
        chosen = {name: own[name][0] for name in layouts if name in own}
        if gains := {name: s.estimate.gain for name, s in chosen.items() if s.estimate}:
            costs = {name: cost / gains.get(name, 1) for name, cost in costs.items()}
            estimate = estimate_phases(decision.kernel, phased, costs, self._machine)
        decision.phased, decision.phase_schedules, decision.estimate = phased, chosen, estimate
        if not (self._settings.force or is_asked_for):
            estimate.require_gain(decision.unscheduled.location if decision.unscheduled else None)
        code = {name: own[name][1] for name in chosen}
        decision.rewritten = assemble_phases(
            decision.kernel, phased, layouts, code, self._machine, self._scope
        )
        within = (step for schedule in chosen.values() for step in schedule.steps)
        decision.steps = (*as_steps(phased, layouts), *within)
