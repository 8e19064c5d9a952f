"""A recipe says what role each input has. With the sizes of a shape, it gives a trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import cycle

from polycl.inference.footprints.faults import Fault, Flaw
from polycl.inference.footprints.roles import ArgumentRoles
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.trial import Data, Grid, Input, Span, Trial
from polycl.ir.nodes import Var

SCALES = (256, 64, 16, 8)

_REALS = (1.5, 0.75, 1.25, 0.5, 1.75, 0.375)
_CHOICES: tuple[Span | None, ...] = ((0, 99), (0, 7), (1, 7), None, (0, 1), (1, 1))
_MARGINS = (1, 2, 4, 8, 16)


class Role(Enum):
    SIZE = auto()
    SMALL = auto()
    DOUBLE = auto()
    SQUARE = auto()

    def value_for(self, size: int, shape: "Shape") -> int:
        top = max(shape.sizes)
        return {Role.SIZE: size, Role.SMALL: shape.small, Role.DOUBLE: 2 * top}.get(self, top * top)


@dataclass(frozen=True)
class Shape:
    """`sizes` go round-robin to the inputs that are sizes, and likewise to the axes."""

    sizes: tuple[int, ...]
    small: int = 5
    offset: tuple[int, ...] = (0, 0, 0)
    signed: bool = False
    capped: bool = False


@dataclass(frozen=True)
class Recipe:
    """`roles` has a role, or a number, for each steering integer and each image.

    Ids start at `margin`, and sizes at `scale`. `strides` are as in `ArgumentRoles`, and `choices`
    as in `Data`.
    """

    roles: tuple[tuple[Input | Var, Role | int], ...]
    local: tuple[int, ...]
    strides: tuple[int | None, ...]
    choices: Span | None = _CHOICES[0]
    margin: int = 0
    scale: int = SCALES[0]

    def with_role(self, subject: Input | Var, new: Role | int) -> "Recipe":
        return replace(self, roles=tuple((s, new if s == subject else r) for s, r in self.roles))

    def trial(self, survey: Survey, shape: Shape) -> Trial:
        """Its global size is only the one to fall back on."""
        reals, sizes = cycle(_REALS), cycle(shape.sizes)
        values = {i: 3 if i.type.is_integer else next(reals) for i in survey.inputs}
        sides = (shape.sizes * 3)[:3]
        images = {}
        for subject, role in self.roles:
            if isinstance(subject, Var):
                images[subject] = tuple(side * (1 + (role is Role.DOUBLE)) for side in sides)
            else:
                size = next(sizes) if role is Role.SIZE else 0
                values[subject] = role if isinstance(role, int) else role.value_for(size, shape)
        for given in (i for i in values if i.type.is_integer):
            values[given] = max(min(values[given], given.type.limits[1]), given.type.limits[0])
        units = self.local if survey.has_groups else (1,) * len(self.local)
        axes = zip(sides, units, self.strides, strict=False)
        size_of = tuple(max(n // (stride or unit), 1) * unit for n, unit, stride in axes)
        offset = tuple(self.margin + at for at in shape.offset[: len(units)])
        data = Data(frozenset(survey.steering[0]), self.choices, shape.signed)
        return Trial(Grid(size_of, self.local, offset), values, images, data)


def first_recipe(survey: Survey, guessed: ArgumentRoles) -> Recipe:
    roles: list[tuple[Input | Var, Role | int]] = [(image, Role.SIZE) for image in survey.images]
    for given in (i for i in survey.inputs if i.type.is_integer):
        if given in guessed.flags:
            roles.append((given, guessed.named[given][0] or 1))
        elif given in survey.steering[1]:
            roles.append((given, Role.SMALL if given in guessed.small else Role.SIZE))
    return Recipe(tuple(roles), guessed.groups[0], guessed.strides)


def remedies(
    survey: Survey, guessed: ArgumentRoles, recipe: Recipe, fault: Fault
) -> Iterator[Recipe]:
    """Recipes that differ in one thing that has a part in `fault`, the likeliest first."""
    variables, inputs = survey.sources(fault.causes)
    if fault.flaw is not Flaw.IDLE and any(map(survey.is_filled_with_integers, variables)):
        yield from (replace(recipe, choices=choices) for choices in _CHOICES)
    if survey.has_groups and fault.flaw not in (Flaw.UNKNOWN, Flaw.ENDLESS, Flaw.SLOW):
        yield from (replace(recipe, local=local) for local in guessed.groups)
    subjects = [s for s, _ in recipe.roles if s in inputs or s in variables]
    for role in _roles_against(fault.flaw, recipe):
        for subject in reversed(subjects):
            if role is Role.DOUBLE or (isinstance(subject, Input) and _may(guessed, subject, role)):
                yield recipe.with_role(subject, role)
    if fault.flaw in (Flaw.NEGATIVE, Flaw.OVERRUN, Flaw.ZERO):
        yield from (replace(recipe, margin=margin) for margin in _MARGINS)
    if fault.flaw in (Flaw.OVERRUN, Flaw.RACE):
        yield from (replace(recipe, scale=scale) for scale in SCALES[1:3])
    for subject in (s for s in subjects if isinstance(s, Input)):
        numbers = (n for n in (*guessed.named.get(subject, ()), 0) if _may(guessed, subject, n))
        yield from (recipe.with_role(subject, n) for n in numbers)


def _may(guessed: ArgumentRoles, given: Input, role: Role | int) -> bool:
    """A bound may not be 0 or 1: so short a loop or axis would hide a fault, not cure it."""
    return role not in (0, 1) or given not in guessed.bounds


def _roles_against(flaw: Flaw, recipe: Recipe) -> Sequence[Role | int]:
    growing: list[Role | int] = [Role.SIZE, Role.DOUBLE, Role.SQUARE]
    if flaw is Flaw.UNKNOWN:
        return [Role.SMALL]
    if flaw is Flaw.RACE:
        return [*growing, recipe.local[0], 16, Role.SMALL, 1]
    if flaw in (Flaw.IDLE, Flaw.NEGATIVE, Flaw.ZERO):
        return [Role.SMALL, *growing, 1]
    return [recipe.local[0], 16, 8, Role.SMALL, 4, 2, *growing, 1]
