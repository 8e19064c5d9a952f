"""Finds schedules: steps that arrange each statement, busiest first, as its best candidate says.

A statement's loops are brought into the order

    other loops, tiles of the parallel loops, tiles of the reduction, [packing], row, vector,
    the reduction

by fission and interchange. A step that is refused is left out, or makes way for a plainer schedule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from polycl.ir.target import Machine
from polycl.polyhedral import steps
from polycl.polyhedral.analysis.access_patterns import AccessPattern
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import ArrayId, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.normalise.form import has_loop
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.candidates import (
    HALO,
    Candidate,
    extent,
    proposed,
    reassociating,
    reduction_loops,
    reduction_tile,
)
from polycl.polyhedral.scheduling.profitability import (
    Estimate,
    Estimator,
    cycles_as,
    estimate_candidate,
    require_common_start,
)
from polycl.polyhedral.scheduling.survey import Survey, surveyed
from polycl.polyhedral.steps import Step
from polycl.polyhedral.steps.recurrences import recurrence
from polycl.polyhedral.steps.split import coupling
from polycl.polyhedral.vectorise.strip_mining import NARROW

MAX_ARRANGED = 4
"""How many statements get more than plain vectorisation."""

MAX_NODES = 24_000
"""The largest nest that is worth its build time. It prints as about 100 KB."""

_OWN_MARGIN, _REDUCING_MARGIN = 1.01, 1.5
"""By how much vectors along a kernel's own loop must win, and those that also reassociate."""

_VERBS: dict[type[Step], str] = {
    steps.Tile: "tiled",
    steps.Skew: "skewed",
    steps.Fuse: "fused",
    steps.Interchange: "interchanged",
    steps.Split: "borders split off",
    steps.Carry: "recurrences kept in registers",
    steps.Fetch: "pixels reused",
    steps.Pack: "operands packed",
    steps.Stage: "tiles staged in local memory",
    steps.Transpose: "reads transposed",
    steps.Promote: "reductions kept in registers",
    steps.Reassociate: "reductions reassociated",
    steps.Vectorise: "vectorised",
    steps.Jam: "register-tiled",
}


@dataclass(frozen=True)
class Schedule:
    """`model` is the result of `steps`. `declined` are the steps that were wanted but not legal."""

    steps: tuple[Step, ...]
    model: Model
    declined: tuple[tuple[Step, Refusal], ...] = ()
    estimate: Estimate | None = None

    @property
    def summary(self) -> str:
        has_points = any(isinstance(step, steps.Spread) and step.points > 1 for step in self.steps)
        return ", ".join(
            ["work-items regrouped", *verbs_for(self.steps), *["register-tiled"] * has_points]
        )


def verbs_for(done: Sequence[Step], *, jams: bool = True) -> list[str]:
    kinds = {type(step) for step in done if jams or not isinstance(step, steps.Jam)}
    return [verb for kind, verb in _VERBS.items() if kind in kinds]


def schedules(
    model: Model, machine: Machine, *, force: bool, estimator: Estimator = estimate_candidate
) -> Iterator[Schedule]:
    """Candidates, most ambitious first. Raises `Refusal` if there is none that is worth having."""
    with sets.budget("scheduling"):
        chooser, surveys = begin(replace(model, max_nodes=model.max_nodes or MAX_NODES), machine)
        originals = surveyed(model) if chooser.schedule.steps else surveys
        best = chooser.candidates(surveys[0])[0]
        candidates = [
            best,
            replace(best, shrink=4),
            replace(best, shrink=4, packed=(), streams=False, images=()),
            Candidate(best.vector, best.lanes, transposed=best.transposed, reduces=best.reduces),
        ]
        if force:
            plain = Candidate(model.work_items[0], best.lanes)
            candidates += [plain, replace(plain, lanes=1)]
    failure = None
    for candidate in dict.fromkeys(candidates):
        try:
            with sets.budget("scheduling"):
                estimate = estimator(originals, surveys, candidate, machine)
                if not force:
                    estimate.require_gain(surveys[0].place.statement.location)
                schedule = replace(chooser.fork().build(surveys, candidate), estimate=estimate)
                if not force:
                    place = schedule.model.place(surveys[0].name)
                    inner = place.iterators[place.iterators.index(candidate.vector) + 1 :]
                    require_common_start(place.statement.domain, candidate.vector, inner)
        except sets.Exhausted:
            raise
        except Refusal as refusal:
            failure = refusal if refusal.reason is Reason.NO_GAIN else failure or refusal
        else:
            yield schedule
    if failure:
        raise failure


def begin(model: Model, machine: Machine) -> tuple["Builder", list[Survey]]:
    """A builder that is ready for a candidate, and the statements in order of weight."""
    builder = Builder(Schedule((), model), machine)
    surveys = surveyed(model)
    if builder.carry(surveys):
        surveys = surveyed(builder.schedule.model)
    return builder, builder.straighten(surveys)


class Builder:
    def __init__(self, schedule: Schedule, machine: Machine) -> None:
        self.schedule, self._machine = schedule, machine
        self._left_scalar: set[StatementId] = set()

    def fork(self) -> "Builder":
        copy = Builder(self.schedule, self._machine)
        copy._left_scalar = set(self._left_scalar)
        return copy

    @property
    def _model(self) -> Model:
        return self.schedule.model

    def apply(self, step: Step) -> list[StatementId]:
        """Returns the names of the statements that `step` adds."""
        known = {s.name for s in statements(self._model.tree)}
        model = step.apply(self._model)
        self.schedule = replace(self.schedule, steps=(*self.schedule.steps, step), model=model)
        return [s.name for s in statements(model.tree) if s.name not in known]

    def _try(self, step: Step) -> list[StatementId] | None:
        try:
            return self.apply(step)
        except Refusal as refusal:
            if refusal.reason is not Reason.BAD_STEP:
                declined = (*self.schedule.declined, (step, refusal))
                self.schedule = replace(self.schedule, declined=declined)
            return None

    def _allows(self, *wanted: Step) -> bool:
        """Whether the last of `wanted` could be applied after the others."""
        trial = self.fork()
        return [trial._try(step) is not None for step in wanted][-1]

    def _loops(self, at: StatementId) -> list[LoopId]:
        return self._model.place(at).iterators

    def carry(self, surveys: list[Survey]) -> bool:
        """Take the recurrences of the busiest statements out of memory. Returns whether any was."""
        for survey in surveys[:MAX_ARRANGED]:
            for loop, array in product(survey.own_loops[-1:], self._written(survey.name)):
                if recurrence(survey.place.statement, array, loop):
                    self._try(steps.Carry(array, loop, survey.name))
        return bool(self.schedule.steps)

    def straighten(self, surveys: list[Survey]) -> list[Survey]:
        """Split off the border first, if the busiest statement then gathers less."""
        loop, at = self._model.work_items[0], surveys[0].name

        def scattered(survey: Survey) -> int:
            return sum(
                survey.pattern(access, loop) is AccessPattern.STRIDED for access in survey.memory
            )

        if not scattered(surveys[0]):
            return surveys
        trial = self.fork()
        trial._split_off_border(loop, at)
        if scattered(Survey(trial._model, at)) >= scattered(surveys[0]):
            return surveys
        self.schedule, self._left_scalar = trial.schedule, trial._left_scalar
        return [Survey(self._model, survey.name) for survey in surveys]

    def candidates(self, survey: Survey) -> list[Candidate]:
        """The candidates that suit a statement, the best first."""
        at, parallel = survey.name, self.parallel(survey)

        def cost(candidate: Candidate) -> float:
            return cycles_as(survey, candidate) * (
                _OWN_MARGIN if candidate.vector in survey.own_loops else 1
            )

        candidates = sorted(proposed(survey, parallel, self._machine), key=cost)
        reducing = reassociating(survey, candidates[0].lanes)
        if (
            reducing
            and reducing.vector not in parallel
            and _REDUCING_MARGIN * cost(reducing) < cost(candidates[0])
        ):
            promotions = (steps.Promote(array, reducing.vector, at) for array in self._written(at))
            if self._allows(*promotions, steps.Reassociate(reducing.vector, reducing.lanes, at)):
                return [reducing, *candidates]
        return candidates

    def parallel(self, survey: Survey) -> list[LoopId]:
        own = survey.own_loops
        return [n for n in survey.loops if n not in own or self._is_parallel(n, survey.name)]

    def _is_parallel(self, loop: LoopId, at: StatementId) -> bool:
        """Whether the iterations of `loop` are independent, in its part that holds `at`."""
        return self._allows(steps.Fission(loop, at), steps.Jam(loop, 2, at))

    def build(self, surveys: list[Survey], candidate: Candidate) -> Schedule:
        """`surveys` are in order of weight, and `candidate` is for the first."""
        busiest = surveys[0]
        for name in () if self._model.box else reversed(self._model.work_items):
            self.apply(steps.Distribute(name, *extent(busiest, candidate, name, self._machine)))
        if candidate.lanes > 1:
            self._follow(busiest, candidate)
            for survey in surveys[1:MAX_ARRANGED]:
                around = self._model.place(survey.name).loops
                if survey.weight >= busiest.weight // 4 and not any(n.interleaves for n in around):
                    self._follow_too(survey, candidate.shrink)
            self._set_apart(surveys)
            self._finish(candidate)
        return self.schedule

    def _follow_too(self, survey: Survey, shrink: int) -> None:
        """Candidate a second busy statement, if that goes with what is done already."""
        before = self.schedule
        try:
            candidate = Builder(Schedule((), survey.model), self._machine).candidates(survey)[0]
            self._follow(survey, replace(candidate, shrink=shrink))
        except Refusal:
            self.schedule = before

    def _follow(self, survey: Survey, candidate: Candidate) -> None:
        at, vector = survey.name, candidate.vector
        if candidate.reduces:
            self.promote(at)
            self.apply(steps.Reassociate(vector, candidate.lanes, at))
        else:
            top = self._arrange(survey, candidate)
            self._stage(survey, candidate, top)
        if candidate.row and self._is_regular(candidate.row, at):
            self._try(steps.Jam(candidate.row, candidate.rows, at))
        if not candidate.reduces:
            self._split_off_border(vector, at)
            self.apply(steps.Vectorise(vector, candidate.lanes, at))
        if candidate.copies > 1:
            self.apply(steps.Jam(vector, candidate.copies, at))
        for array, loop in dict.fromkeys((a.array, loop) for a, loop in candidate.transposed):
            self.apply(steps.Transpose(array, loop, at))

    def _arrange(self, survey: Survey, candidate: Candidate) -> LoopId:
        """Tile and reorder the loops. Returns the outermost loop of the register tile."""
        at, block = survey.name, [name for name in (candidate.row, candidate.vector) if name]
        own, reductions = survey.own_loops, reduction_loops(survey, block)
        crosses = [name for _, name in candidate.transposed if name not in own]
        outer = [name for name in self._loops(at) if name not in (*block, *reductions, *crosses)]
        tiles = []
        for name in reversed(block) if candidate.row or candidate.streams else ():
            size, _ = extent(survey, candidate, name, self._machine)
            chunk = self._model.chunks.get(name)
            tiles += [steps.Tile(name, size, at)] if chunk is None or chunk.size > size else []
        if reductions and (depth := reduction_tile(survey, candidate, reductions)):
            tiles.append(steps.Tile(reductions[0], depth, at))
        for tile in tiles:
            self.apply(tile)
        for name in (name for name in reversed(block) if name in own):
            if not self._allows(steps.Jam(name, 2, at)):
                self.apply(steps.Fission(name, at))
        for depth, name in enumerate([*outer, *(tile.outer for tile in tiles), *block]):
            while (now := self._loops(at).index(name)) > depth:
                parent = self._model.place(at).loops[now - 1]
                if len(parent.body) > 1:
                    self.apply(steps.Fission(parent.name, at))
                self.apply(steps.Interchange(name, at))
        return block[0]

    def _stage(self, survey: Survey, candidate: Candidate, top: LoopId) -> None:
        """Bring what the loops from `top` inwards reuse into private memory."""
        at = survey.name
        for image in candidate.images:
            sides = [self._model.chunks[n].size for n in self._model.work_items] + [1]
            fetch = steps.Fetch(image, self._loops(at)[0], sides[0] + HALO, sides[1] + HALO, at)
            self._left_scalar.update(self.apply(fetch))
        for array in dict.fromkeys(access.array for access in candidate.packed):
            for copy in self._try(steps.Pack(array, top, candidate.vector, at)) or ():
                self._vectorise(copy, candidate.vector, candidate.lanes)
        for s in statements(self._model.loop(top, at).body):
            self.promote(s.name)

    def _split_off_border(self, loop: LoopId, at: StatementId) -> None:
        """A border is narrow. It gets short vectors, or none if its lanes would diverge."""
        border = self._try(steps.Split(loop, at)) or []
        self._left_scalar.update(border)
        if border and not any(self._is_coupled(loop, name) for name in border):
            self._try(steps.Vectorise(loop, NARROW, border[0]))

    def _is_coupled(self, loop: LoopId, at: StatementId) -> bool:
        inner = self._loops(at)[self._loops(at).index(loop) + 1 :]
        return bool(coupling(self._model.place(at).statement.domain, loop, inner))

    def _is_regular(self, loop: LoopId, at: StatementId) -> bool:
        """Whether the loops inside `loop` have the same bounds throughout. Splits it if not."""
        if self._is_coupled(loop, at):
            self._try(steps.Split(loop, at))
        return not self._is_coupled(loop, at)

    def _written(self, at: StatementId) -> list[ArrayId]:
        accesses = self._model.place(at).statement.accesses
        return list(dict.fromkeys(a.array for a in accesses if a.is_memory and a.writes))

    def promote(self, at: StatementId, *, reads: bool = False) -> None:
        """Keep what `at` writes, or also `reads`, in variables across as many loops as possible."""
        own = [n for n in self._loops(at) if self._model.is_own(n)]
        used = (a.array for a in self._model.place(at).statement.accesses if a.is_memory)
        for array in dict.fromkeys(used) if reads else self._written(at):
            for name in own:
                if self._try(steps.Promote(array, name, at)) is not None:
                    break

    def _unvectorised(self) -> Iterator[StatementId]:
        for s in statements(self._model.tree):
            is_scalar = all(loop.lanes == 1 for loop in self._model.place(s.name).loops)
            if is_scalar and s.name not in self._left_scalar:
                yield s.name

    def _set_apart(self, surveys: list[Survey]) -> None:
        """Vectors along the kernel's own loops would keep the loops beside them scalar."""
        left, ids = [*self._unvectorised()], self._model.work_items[0]
        if any(s.name in left and (s.own_loops or has_loop(*s.body)) for s in surveys):
            for s in (s for s in surveys if s.name not in left and ids in self._loops(s.name)):
                if self._model.loop(ids, s.name).lanes == 1:
                    self._try(steps.Fission(ids, s.name))

    def _finish(self, candidate: Candidate) -> None:
        """Vectorise the statements that are left, along the same loop where they have it."""
        for at in self._unvectorised():
            self.promote(at)
        for at in self._unvectorised():
            wanted = (
                n for n in (candidate.vector, *self._model.work_items) if n in self._loops(at)
            )
            any(self._vectorise(at, name, candidate.lanes) for name in wanted)

    def _vectorise(self, at: StatementId, loop: LoopId, lanes: int) -> bool:
        """Vectorise a light statement, with its reads transposed where they cross rows."""
        survey = Survey(self._model, at)
        crossing = survey.crossings(loop)
        if crossing and survey.loops[-1] == loop:
            self._try(steps.Interchange(loop, at))
        if self._try(steps.Vectorise(loop, lanes, at)) is None:
            return False
        for access, name in crossing:
            self._try(steps.Transpose(access.array, name, at))
        return True
