"""Finds schedules: lists of steps that give the statements, busiest first, the shapes that suit them.

A statement's loops are brought into the order

    other loops, tiles of the parallel loops, tiles of the sum, [packing], row, vector, the sum

by fission and interchange. A step that is refused is left out, or makes way for a plainer schedule.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from polycl.ir.target import Machine
from polycl.polyhedral.cost import PACK_BYTES, Shape, best_shape, lanes_for, require_gain
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.refusal import Refusal
from polycl.polyhedral.steps import (
    Distribute,
    Fission,
    Interchange,
    Jam,
    Pack,
    Promote,
    Split,
    Step,
    Tile,
    Transpose,
    Vectorise,
)
from polycl.polyhedral.steps.split import coupling
from polycl.polyhedral.survey import UNKNOWN_TRIPS, Survey, Walk

MAX_SHAPED = 4
"""How many statements get more than plain vectorisation."""

STREAM_ROWS = 8
STREAM_BYTES = 4096


@dataclass(frozen=True)
class Schedule:
    """`model` is the result of `steps`."""

    steps: tuple[Step, ...]
    model: Model
    fallback_lanes: int

    @property
    def summary(self) -> str:
        verbs = {
            Tile: "tiled",
            Interchange: "interchanged",
            Split: "borders split off",
            Pack: "operands packed",
            Transpose: "reads transposed",
            Promote: "sums kept in registers",
            Vectorise: "vectorised",
            Jam: "register-tiled",
        }
        done = [
            verb for kind, verb in verbs.items() if any(isinstance(s, kind) for s in self.steps)
        ]
        return ", ".join(["work-items regrouped", *done])


def schedules(model: Model, machine: Machine, *, force: bool) -> Iterator[Schedule]:
    """Proposals, most ambitious first. Raises `Refusal` if there is none that is worth having."""
    with sets.budget("scheduling"):
        surveys = sorted(
            (Survey(model, s.name) for s in statements(model.tree)), key=lambda s: -s.weight
        )
        shape = _Builder(model, machine).choose(surveys[0])
        if not force:
            require_gain(surveys[0], shape)
    plain = Shape(
        shape.vector if shape.vector in model.work_items else model.work_items[0], shape.lanes
    )
    attempts = [(shape, 1), (shape, 4), (replace(shape, packed=(), streams=False), 4)]
    attempts += [(plain, 1), (replace(plain, lanes=1), 1)] * force
    failure = None
    for first, shrink in dict.fromkeys(attempts):
        try:
            with sets.budget("scheduling"):
                schedule = _Builder(model, machine).build(surveys, first, shrink)
        except Refusal as refusal:
            failure = refusal
        else:
            yield schedule
    if failure:
        raise failure


class _Builder:
    def __init__(self, model: Model, machine: Machine) -> None:
        self._model, self._machine = model, machine
        self._steps: list[Step] = []
        self._borders: set[str] = set()

    def _apply(self, step: Step) -> None:
        self._model = step.apply(self._model)
        self._steps.append(step)

    def _try(self, step: Step) -> bool:
        try:
            self._apply(step)
        except Refusal:
            return False
        return True

    def _loops(self, at: str) -> list[str]:
        return self._model.place(at).iterators

    def choose(self, survey: Survey) -> Shape:
        def is_parallel(name: str) -> bool:
            return _Builder(self._model, self._machine)._try(Jam(name, 2, survey.name))

        parallel = [
            name for name in survey.loops if name not in survey.own_loops or is_parallel(name)
        ]
        return best_shape(survey, parallel, self._machine)[0]

    def build(self, surveys: list[Survey], shape: Shape, shrink: int) -> Schedule:
        """`surveys` are in order of weight, and `shape` is for the first."""
        self._distribute(surveys[0], shape, shrink)
        if shape.lanes > 1:
            self._shape(surveys[0], shape, shrink)
            for survey in surveys[1:MAX_SHAPED]:
                if survey.weight >= surveys[0].weight // 4 and self._is_free(survey.name):
                    self._shape_too(survey, shrink)
            self._finish(shape)
        return Schedule(
            tuple(self._steps),
            self._model,
            lanes_for(surveys[0], self._machine) if shape.lanes > 1 else 1,
        )

    def _distribute(self, survey: Survey, shape: Shape, shrink: int) -> None:
        for name in reversed(self._model.work_items):
            size, unit = self._extent(survey, shape, name, shrink)
            self._apply(Distribute(name, size, unit))

    def _extent(self, survey: Survey, shape: Shape, loop: str, shrink: int) -> tuple[int, int]:
        """The length of a tile along `loop`, and what that should be a multiple of."""
        crosses = [name for _, name in shape.transposed]
        if loop == shape.row:
            return shape.rows * max(1, 44 // shrink), shape.rows
        if loop == shape.vector and shape.streams:
            return max(shape.width, STREAM_BYTES // survey.element_bytes // shrink), shape.width
        if loop == shape.vector and (shape.packed or crosses):
            return max(shape.width, 64 if crosses else 0), shape.width
        if loop == shape.vector:
            return max(shape.width, 1024 // shrink), shape.width
        return (64, shape.lanes) if loop in crosses else (max(1, 8 // shrink), 1)

    def _is_free(self, at: str) -> bool:
        return not any(loop.interleaves for loop in self._model.place(at).loops)

    def _shape_too(self, survey: Survey, shrink: int) -> None:
        """Shape a second busy statement, if that goes with what is done already."""
        before = self._model, list(self._steps)
        try:
            shape = _Builder(survey.model, self._machine).choose(survey)
            self._shape(survey, shape, shrink)
        except Refusal:
            self._model, self._steps = before

    def _shape(self, survey: Survey, shape: Shape, shrink: int) -> None:
        at = survey.name
        block = [name for name in (shape.row, shape.vector) if name]
        own = [name for name in block if name in survey.own_loops]
        deepest = max((survey.own_loops.index(name) + 1 for name in own), default=0)
        sums = survey.own_loops[deepest:]
        crosses = [name for _, name in shape.transposed if name not in survey.own_loops]
        outer = [name for name in self._loops(at) if name not in (*block, *sums, *crosses)]

        tiles = []
        if shape.row or shape.streams:
            for name in reversed(block):
                size = self._extent(survey, shape, name, shrink)[0]
                share = self._model.shares.get(name)
                if share is None or share.size > size:
                    tiles.append(self._tile(name, size, at))
        if sums and (depth := self._sum_tile(survey, shape, sums)):
            tiles.append(self._tile(sums[0], depth, at))
        self._arrange([*outer, *tiles, *block], at)

        for array in dict.fromkeys(access.target.name for access in shape.packed):
            known = {s.name for s in statements(self._model.tree)}
            if self._try(Pack(array, block[0], shape.vector, at)):
                for s in statements(self._model.tree):
                    if s.name not in known:
                        self._vectorise(s.name, shape.vector, shape.lanes)
        self._promote_under(block[0], at)
        if shape.row and self._is_regular(shape.row, at):
            self._try(Jam(shape.row, shape.rows, at))
        self._split(shape.vector, at)
        self._apply(Vectorise(shape.vector, shape.lanes, at))
        if shape.copies > 1:
            self._apply(Jam(shape.vector, shape.copies, at))
        for access, loop in shape.transposed:
            self._try(Transpose(access.target.name, loop, at))

    def _tile(self, loop: str, size: int, at: str) -> str:
        step = Tile(loop, size, at)
        self._apply(step)
        return step.outer

    def _sum_tile(self, survey: Survey, shape: Shape, sums: list[str]) -> int | None:
        """How many turns of the outermost sum to take at a time, if not all."""
        if shape.streams:
            return STREAM_ROWS
        if not shape.packed or any(survey.trips[name] >= UNKNOWN_TRIPS for name in sums[1:]):
            return None
        depth = PACK_BYTES // (shape.width * survey.element_bytes * len(shape.packed))
        for name in sums[1:]:
            depth //= survey.trips[name]
        return None if survey.trips[sums[0]] <= min(depth, UNKNOWN_TRIPS - 1) else max(depth, 1)

    def _arrange(self, order: list[str], at: str) -> None:
        """Make `order` the outermost loops around `at`."""
        for depth, name in enumerate(order):
            while (now := self._loops(at).index(name)) > depth:
                parent = self._model.place(at).loops[now - 1]
                if len(parent.body) > 1:
                    self._apply(Fission(parent.name, at))
                self._apply(Interchange(name, at))

    def _split(self, loop: str, at: str) -> None:
        known = {s.name for s in statements(self._model.tree)}
        if self._try(Split(loop, at)):
            self._borders |= {s.name for s in statements(self._model.tree)} - known

    def _is_regular(self, loop: str, at: str) -> bool:
        """Whether the loops inside `loop` are the same in all its turns, after a split if need be."""

        def is_coupled() -> bool:
            place = self._model.place(at)
            inner = place.iterators[place.iterators.index(loop) + 1 :]
            return bool(coupling(place.statement.domain, loop, inner))

        if is_coupled():
            self._try(Split(loop, at))
        return not is_coupled()

    def _promote_under(self, loop: str, at: str) -> None:
        for s in statements(self._model.loop(loop, at).body):
            self._promote(s.name)

    def _promote(self, at: str) -> None:
        """Keep what `at` writes in variables, across as many of its own loops as possible."""
        place = self._model.place(at)
        for array in dict.fromkeys(
            a.target.name for a in place.statement.accesses if a.is_memory and a.writes
        ):
            own = [n for n in place.iterators if "__" not in n and n not in self._model.work_items]
            any(self._try(Promote(array, name, at)) for name in own)

    def _finish(self, shape: Shape) -> None:
        """Vectorise the statements that are left, along the same loop where they have it."""
        for s in statements(self._model.tree):
            if s.name not in self._borders and not any(
                n.lanes > 1 for n in self._model.place(s.name).loops
            ):
                self._promote(s.name)
        for s in statements(self._model.tree):
            if s.name not in self._borders and not any(
                n.lanes > 1 for n in self._model.place(s.name).loops
            ):
                loops = self._loops(s.name)
                for name in (n for n in (shape.vector, *self._model.work_items) if n in loops):
                    if self._vectorise(s.name, name, shape.lanes):
                        break

    def _vectorise(self, at: str, loop: str, lanes: int) -> bool:
        """Vectorise a light statement, with its reads transposed if it is a plain copy across rows."""
        survey = Survey(self._model, at)
        others = [name for name in survey.loops if name != loop][-1:]
        far = [a for a in survey.memory if not a.writes and survey.walk(a, loop) is Walk.FAR]
        crossing = [(a, n) for a in far for n in others if survey.walk(a, n) is Walk.NEXT]
        if crossing and survey.loops[-1] == loop:
            self._try(Interchange(loop, at))
        if not self._try(Vectorise(loop, lanes, at)):
            return False
        for access, name in crossing:
            self._try(Transpose(access.target.name, name, at))
        return True
