"""Looks for a recipe whose launches are valid, and then for several shapes of it."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import count
from math import prod

from polycl.inference.footprints.extents import fitted
from polycl.inference.footprints.extremes import may_be_negative, shares
from polycl.inference.footprints.faults import Exhausted, Fault, Flaw, Meter
from polycl.inference.footprints.loops import trace
from polycl.inference.footprints.recipes import SCALES, Recipe, Role, Shape, first_recipe, remedies
from polycl.inference.footprints.roles import guess_roles
from polycl.inference.footprints.safety import footprints
from polycl.inference.footprints.sharing import check_sharing
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.trial import Trial
from polycl.ir.nodes import Function, Module, Var
from polycl.ir.types import Scalar
from polycl.polyhedral.model import sets
from polycl.polyhedral.normalise import normalise
from polycl.polyhedral.normalise.form import ByteView
from polycl.polyhedral.refusal import Reason, Refusal

TIMED_WORK, UNTIMED_WORK, MAX_WORK = 6e8, 5e7, 3e9
TIMED_BYTES, UNTIMED_BYTES = 32 << 20, 8 << 20
SEARCH_EFFORT, SHAPE_EFFORT = 60_000, 25_000
"""In the units of `Meter`: for finding a recipe, and for each launch after that."""

_LADDER = (
    *(8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 320, 384, 448, 512, 640, 768),
    *(n << shift for shift in range(9, 23) for n in (2, 3)),
)
_PRIMES = [n for n in range(1, 1200, 2) if all(n % d for d in range(3, min(n, 35)))]
_TOO_MUCH = (Flaw.LARGE, Flaw.SLOW)


@dataclass(frozen=True)
class Found:
    """A valid launch. `footprints` has the bytes that it uses of each buffer, from the start.

    `scalars` has the type as which the kernel uses an image, or a buffer that it casts. A kernel
    `magnifies` rounding errors if its results feed later ones. A work-item makes about so many
    `loads`.
    """

    trial: Trial
    footprints: dict[Var, int]
    scalars: dict[Var, Scalar]
    work: float
    magnifies: bool
    loads: float

    def fits(self, work: float, size: int) -> bool:
        pictures = (16 * prod(sides[:2]) for sides in self.trial.images.values())
        return self.work <= work and max([0, *self.footprints.values(), *pictures]) <= size


def find_launches(kernel: Function, module: Module, *, relaxed: bool = False) -> dict[str, Found]:
    """By name. The first is the one to time. Raises `Refusal` or `Fault` if there is none.

    Under `relaxed` arithmetic, only ordinary floats and zeros have defined results.
    """
    normal = normalise(kernel, module, strict=True)
    if any(isinstance(view, ByteView) for view in normal.views):
        raise Refusal(Reason.UNSUPPORTED, "an offset in bytes", kernel.loc)
    search = _Search(Survey(normal, module), relaxed=relaxed)
    found = {"large": search.large()}
    for name, shapes in search.untimed():
        launch = search.first_valid(shapes)
        if launch and all(launch.trial != other.trial for other in found.values()):
            found[name] = launch
    model = next(found[name] for name in ("odd", "offset", "tiny", "large") if name in found)
    if launch := search.with_extremes(model):
        found["extremes"] = launch
    return found


class _Search:
    def __init__(self, survey: Survey, *, relaxed: bool) -> None:
        self._survey, self._guessed, self._relaxed = survey, guess_roles(survey), relaxed
        self._meter = Meter(SEARCH_EFFORT)
        self._recipe, self._shape, self._base = self._first_recipe()

    def _analyse(self, recipe: Recipe, shape: Shape, *, whole: bool = True) -> Found:
        """Raises `Fault`. Unless the analysis is `whole`, it does not look for races."""
        trial = recipe.trial(self._survey, shape)
        with self._budget():
            grid = fitted(self._survey, trial, self._meter, recipe.margin, shape.capped)
            if recipe.margin and grid.items == 1:
                raise Fault(Flaw.IDLE, causes=self._survey.tests)
            return self._proved(replace(trial, grid=grid), whole=whole)

    def _proved(self, trial: Trial, *, whole: bool = True) -> Found:
        survey = self._survey
        done = trace(survey, trial, self._meter)
        sizes, work = footprints(survey, done), done.work * trial.grid.items
        found = Found(trial, sizes, survey.scalars, work, self._guessed.feeds_back, done.loads)
        if not found.fits(MAX_WORK, 4 * TIMED_BYTES):
            raise Fault(Flaw.SLOW, causes=survey.tests)
        if whole:
            check_sharing(survey, done)
        return found

    @contextmanager
    def _budget(self) -> Iterator[None]:
        try:
            with sets.budget("the analysis"):
                yield
        except Refusal:
            self._meter.spend(SHAPE_EFFORT)
            raise Fault(Flaw.INTRICATE) from None

    # The recipe

    def _first_recipe(self) -> tuple[Recipe, Shape, Found]:
        """A best-first search, which goes on from the recipes that passed the most checks."""
        first, order = first_recipe(self._survey, self._guessed), count()
        pending, seen = [((0, 0, 0), next(order), first)], {first}
        best = Fault(Flaw.INTRICATE)
        with suppress(Exhausted):
            while pending:
                recipe = heappop(pending)[-1]
                try:
                    return recipe, *self._at_some_scale(recipe)
                except Fault as fault:
                    if fault.flaw is not Flaw.IDLE or recipe is first:
                        best = max(best, fault, key=lambda each: each.progress)
                    rank, line, column = fault.progress
                    for new in remedies(self._survey, self._guessed, recipe, fault):
                        if new not in seen:
                            seen.add(new)
                            heappush(pending, ((-rank, -line, -column), next(order), new))
        raise best

    def _at_some_scale(self, recipe: Recipe) -> tuple[Shape, Found]:
        """Shrinks the sizes, and then the NDRange alone, until the launch is not too large."""
        faults: list[Fault] = []
        scales = [scale for scale in SCALES if scale <= recipe.scale]
        for shape in (Shape((n,), capped=capped) for capped in (False, True) for n in scales):
            try:
                return shape, self._analyse(recipe, shape)
            except Fault as fault:
                faults.append(fault)
                if fault.flaw not in _TOO_MUCH:
                    break
        raise max(faults, key=lambda each: each.progress)

    # The timed launch

    def large(self) -> Found:
        """The largest that is not too large. Windows grow if memory runs out before work does."""
        best = self._base
        for small in (5, 15):
            self._meter = Meter(SHAPE_EFFORT)
            with suppress(Exhausted):
                found = self._largest(replace(self._shape, small=small))
                if found and (found.work > best.work or not best.fits(TIMED_WORK, TIMED_BYTES)):
                    best = found
            if best.work > TIMED_WORK / 4 or Role.SMALL not in dict(self._recipe.roles).values():
                break
        return best

    def _largest(self, shape: Shape) -> Found | None:
        def at(size: int, *, whole: bool) -> Found | None:
            with suppress(Fault):
                found = self._analyse(self._recipe, replace(shape, sizes=(size,)), whole=whole)
                return found if found.fits(TIMED_WORK, TIMED_BYTES) else None
            return None

        start = _LADDER.index(shape.sizes[0]) + 1
        ends = (start, len(_LADDER)) if self._base.fits(TIMED_WORK, TIMED_BYTES) else (0, start)
        too_large = bisect_left(_LADDER, True, *ends, key=lambda size: not at(size, whole=False))
        size = _LADDER[max(too_large - 1, 0)]
        return at(size, whole=True) or at(1 << (size - 1).bit_length() - 1, whole=True)

    # The other launches

    def untimed(self) -> Iterator[tuple[str, Iterator[list[list[Shape]]]]]:
        signed = may_be_negative(self._survey, relaxed=self._relaxed)
        signed, capped = signed and not self._guessed.divides_by_data, self._shape.capped
        levels = [n for n in (331, 131, 67, 19, 7, 3) if n < 1.5 * self._shape.sizes[0]]
        yield "odd", self._shapes(levels, Shape((), 3, signed=signed, capped=capped))
        shifted = Shape((), 2, (3, 2, 1), capped=capped)
        yield "offset", self._shapes([n for n in levels if n < 100], shifted, descending=True)
        yield "tiny", self._shapes([3, 7, 19], Shape((), 1, capped=True))

    def with_extremes(self, model: Found) -> Found | None:
        """`model` on data with extreme values. Buffers that steer get them only if that is safe."""
        survey, trial = self._survey, model.trial
        group = prod(trial.grid.local) if survey.kernel.cooperates else 1
        every = shares(survey, max(model.loads, group), relaxed=self._relaxed)
        passive = {var: own for var, own in every.items() if var not in survey.steering[0]}
        for extremes in filter(None, (every, passive)):
            self._meter = Meter(SHAPE_EFFORT)
            with suppress(Fault, Exhausted), self._budget():
                found = self._proved(replace(trial, data=replace(trial.data, extremes=extremes)))
                if found.footprints == model.footprints or found.fits(UNTIMED_WORK, UNTIMED_BYTES):
                    return found
        return None

    def _shapes(
        self, levels: list[int], model: Shape, *, descending: bool = False
    ) -> Iterator[list[list[Shape]]]:
        """Sizes that are primes times a granule: by granule, by level, and in three orders."""
        wanted = max(sum(role is Role.SIZE for _, role in self._recipe.roles), 3)
        side = max(self._recipe.local) if self._survey.has_groups else 16

        def orders(level: int, granule: int) -> list[Shape]:
            up = tuple(n * granule for n in _PRIMES if n * granule >= level)[:wanted]
            both = (up[::-1], up) if descending else (up, up[::-1])
            return [replace(model, sizes=sizes) for sizes in (*both, up[:1])]

        for granule in dict.fromkeys((1, 4, side, 64)):
            yield [orders(level, granule) for level in levels]

    def first_valid(self, families: Iterator[list[list[Shape]]]) -> Found | None:
        self._meter = Meter(SHAPE_EFFORT)
        with suppress(Exhausted):
            for levels in families:
                if found := self._first_of(levels):
                    return found
        return None

    def _first_of(self, levels: list[list[Shape]]) -> Found | None:
        """Another level may help only if this one does too much, or nothing."""
        costly = None
        for orders in levels:
            try:
                found = self._any_order(orders)
            except Fault as fault:
                if fault.flaw in (*_TOO_MUCH, Flaw.IDLE, Flaw.OVERRUN):
                    continue
                break
            if found.fits(UNTIMED_WORK, UNTIMED_BYTES):
                return found
            costly = found
        return costly

    def _any_order(self, orders: list[Shape]) -> Found:
        for shape in orders[:-1]:
            try:
                return self._analyse(self._recipe, shape)
            except Fault as fault:
                if fault.flaw in _TOO_MUCH:
                    raise
        return self._analyse(self._recipe, orders[-1])
