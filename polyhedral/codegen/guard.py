"""Turns the model's assumptions into one test.

It reads only arguments, sizes of the launch and invariant loads, so every work-group gets the same
answer. It cannot overflow: each value is held to 32 bits before anything is computed from it in 64.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import islpy as isl

from polycl.ir.build import (
    COMPARISONS,
    LOGICAL,
    all_of,
    any_of,
    binary,
    cast,
    declare,
    literal,
    long,
    negation,
    ref,
    type_of,
    when,
)
from polycl.ir.nodes import (
    Binary,
    Cast,
    Comment,
    Conditional,
    Expr,
    IntLit,
    Ref,
    Return,
    SizeOf,
    Stmt,
    Unary,
    Var,
)
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import BOOL, LONG, ULONG, Family, pointee_of
from polycl.polyhedral.codegen.isl_tree import expression
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Apart, Excluded, Footprint
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import LIMIT, Derived, Given, Loaded
from polycl.polyhedral.model.tree import places, statements
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.strip_mining import NARROW

_Part: TypeAlias = Stmt | Expr
_MODEST_SIZE = LIMIT // 4


@dataclass(frozen=True)
class Guard:
    """Its `parts` are conditions that must hold, and between them the statements that they need.

    Each part may be evaluated only if all conditions before it hold. If it `is_formality`, only
    launches with huge ids, idle dimensions or rows too short for a vector fail it.
    """

    parts: tuple[_Part, ...]
    is_formality: bool = False

    @property
    def statements(self) -> list[Stmt]:
        return [part for part in self.parts if isinstance(part, Stmt)]

    def returning_false(self) -> list[Stmt]:
        """Code that returns false unless the guard holds."""
        fail = [Return(literal(0, BOOL))]
        return [
            s
            for part in self.parts
            for s in ([part] if isinstance(part, Stmt) else when(negation(part), fail))
        ]

    def as_function(self) -> list[Stmt]:
        return [*self.returning_false(), Return(literal(1, BOOL))]

    def around(self, work: list[Stmt]) -> list[Stmt]:
        """Code that does `work` if the guard holds."""
        for part in reversed(self.parts):
            work = [part, *work] if isinstance(part, Stmt) else when(part, work)
        return work


def guard(model: Model, *, force: bool) -> Guard:
    """Unless `force`d, it also turns away launches that are too narrow to fill a vector."""
    pairs = [a for a in model.assumptions if isinstance(a, Apart)]
    spans = _spans([f for pair in pairs for f in (pair.one, pair.other)])
    excluded = [a for a in model.assumptions if isinstance(a, Excluded)]
    names = [*model.parameters, *(n for a in excluded for n in sets.names_in(a.values))]
    names += (n for s in statements(model.tree) for n in sets.names_in(s.domain))
    names += (n for span in spans.values() for end in span for n in end.symbols)
    names = model.symbols.closure(names)
    (parameters, exclusions), *later = _stages(model, names, excluded)
    widths = {} if force else _least_widths(model)
    parts = (
        *_require("The launch has the expected shape.", [] if model.box else _launch_tests(model)),
        *parameters,
        *_require("There is a vector's worth of work-items.", _width_tests(model, widths)),
        *exclusions,
        *(s for stage in later for part in stage for s in part),
        *_overlaps(model, pairs, spans),
    )
    if any(isinstance(n, Expr) and _magnitude(n) > LONG.limits[1] for n in walk(*parts)):
        raise Refusal(Reason.TOO_LARGE, "the constants in its subscripts are too big")
    fills_rows = not widths or model.work_items[0] in widths
    return Guard(parts, fills_rows and not pairs and _excludes_only_huge(model, names, excluded))


def tests_of_arguments(model: Model, code: list[Stmt]) -> list[Stmt]:
    """For a host: returns false unless the assumptions hold, and defines what `code` needs."""
    excluded = [a for a in model.assumptions if isinstance(a, Excluded)]
    used, parameters = variables(*code), model.symbols.parameters
    names = [*model.parameters, *(n for a in excluded for n in sets.names_in(a.values))]
    names += (n for s in statements(model.tree) for n in sets.names_in(s.domain))
    names += (n for n, p in parameters.items() if isinstance(p, Derived) and p.var in used)
    parts = *_parameters(model, model.symbols.closure(names)), *_exclusions(model, excluded)
    return Guard(parts).returning_false()


def _stages(
    model: Model, names: list[str], excluded: list[Excluded]
) -> Iterator[tuple[list[_Part], list[_Part]]]:
    """The parameters and the exclusions that need no load, and then those that each load allows.

    Only the assumptions that come before a load show that the original makes it too.
    """
    symbols = model.symbols
    loads = [n for n, p in symbols.parameters.items() if isinstance(p, Loaded) and n in names]

    def stage(some: list[str]) -> int:
        return max((loads.index(n) + 1 for n in symbols.closure(some) if n in loads), default=0)

    for at in range(len(loads) + 1):
        due = [a for a in excluded if not loads or stage(sets.names_in(a.values)) == at]
        defined = [name for name in names if stage([name]) == at]
        yield [*_parameters(model, defined)], [*_exclusions(model, due)]


def _require(comment: str | None, tests: list[Expr]) -> list[_Part]:
    test = all_of(dict.fromkeys(tests))
    if isinstance(test, IntLit) and test.value:
        return []
    return [Comment(comment), test] if comment else [test]


def _launch_tests(model: Model) -> list[Expr]:
    """Unused dimensions must be 1 and, if groups matter, all must have one size.

    The local size times the number of groups is the global size in all groups or in none, so all
    groups get the same answer.
    """
    kernel, tests = model.kernel, []
    used = variables(kernel.body)
    for axis in kernel.launch.axes:
        if axis not in kernel.axes:
            tests.append(binary("==", ref(axis.global_size), 1))
        elif any(var in used for var in (axis.local_id, axis.group_id, axis.local_size)):
            tests.append(axis.groups_are_alike)
    return tests


def _least_widths(model: Model) -> dict[LoopId, int]:
    """A phase's plain loops have narrower vectors, so its schedule needs a whole one."""
    loops = (loop for place in places(model.tree) for loop in place.loops if loop.lanes >= NARROW)
    least: dict[LoopId, int] = {}
    for loop in loops:
        least[loop.name] = max(least.get(loop.name, NARROW), loop.lanes if model.box else NARROW)
    return {name: least[name] for name in model.launched if name in least}


def _width_tests(model: Model, widths: dict[LoopId, int]) -> list[Expr]:
    lengths = {name: end - first for name, (first, end) in model.launched.items()}
    tests = [binary(">=", model.symbols.code(lengths[name]), n) for name, n in widths.items()]
    return [any_of(tests)] if tests else []


def _excludes_only_huge(model: Model, names: list[str], excluded: list[Excluded]) -> bool:
    """Whether any arguments pass, as long as the launch's sizes and offsets are modest."""
    symbols, queries = model.symbols, model.kernel.launch.queries
    modest = model.context & symbols.ranges(names)
    for name in names:
        match symbols.parameters[name]:
            case Given(Ref(var=var)) if var in queries:
                modest &= sets.compare(Poly.of(name), "<=", _MODEST_SIZE)
            case Given(value) if not _fits(value):
                pass
            case _:
                return False
    return all((assumption.values & modest).is_empty() for assumption in excluded)


def _fits(value: Expr) -> list[Expr]:
    t = type_of(value)
    low = [binary(">=", value, -LIMIT)] if t.family is Family.SIGNED and t.bits > 32 else []
    return low + [binary("<=", value, LIMIT)] * (t.limits[1] > LIMIT)


def _parameters(model: Model, names: list[str]) -> Iterator[_Part]:
    symbols = model.symbols
    given = [p for name in names if isinstance(p := symbols.parameters[name], Given)]
    yield from _require(
        "Sizes and subscripts fit in an int.", [t for p in given for t in _fits(p.value)]
    )
    for loaded in (p for name in names if isinstance(p := symbols.parameters[name], Loaded)):
        yield from symbols.loading(loaded)
        yield from _require(None, _fits(ref(loaded.var)))
    pending: dict[Var, list[Expr]] = {}
    for derived in (p for name in names if isinstance(p := symbols.parameters[name], Derived)):
        value = symbols.definition(derived)
        due = [test for var in variables(value) for test in pending.pop(var, [])]
        if derived.op in ("/", "%"):
            due.append(binary("!=", symbols.code(derived.right or Poly()), 0))
        elif derived.op in ("<<", ">>"):
            yield from _require(None, due)
            due = [binary("<=", cast(symbols.code(derived.right or Poly()), ULONG), 30)]
        yield from _require(None, due)
        yield declare(derived.var, value)
        pending[derived.var] = _fits(ref(derived.var))
    yield from _require(None, [test for tests in pending.values() for test in tests])


def _exclusions(model: Model, excluded: list[Excluded]) -> Iterator[_Part]:
    """isl simplifies each assumption, given what holds of any launch that has come this far."""
    claims: dict[Expr, str] = {}
    for assumption in {str(a.values): a for a in excluded}.values():
        known = model.context & model.symbols.ranges(sets.names_in(assumption.values))
        values = assumption.values.gist(known).compute_divs()
        build = isl.AstBuild.from_context(isl.Set.universe(values.get_space()))
        test = expression(build.expr_from_set(values), model.symbols.value)
        claims.setdefault(negation(test), assumption.claim)
    for test, claim in claims.items():
        yield from _require(f"Assumed: {claim}.", [test])


def _spans(footprints: list[Footprint]) -> dict[Var, tuple[Poly, Poly]]:
    """For each array, one run that holds all of its `footprints`."""
    return {
        array: (
            extreme("min", (f.first for f in footprints if f.array is array)),
            extreme("max", (f.last for f in footprints if f.array is array)),
        )
        for array in dict.fromkeys(f.array for f in footprints)
    }


def _overlaps(
    model: Model, pairs: list[Apart], spans: dict[Var, tuple[Poly, Poly]]
) -> Iterator[_Part]:
    ends: dict[Var, tuple[Expr, Expr]] = {}
    if pairs:
        yield Comment("What is written does not overlap what is read or written out of order.")
    for array, (first, last) in spans.items():
        address = long(Cast(model.kernel.launch.size_type, ref(array)))
        size = SizeOf(model.kernel.launch.size_type, "sizeof", plain(pointee_of(array.type)))
        made = temporary(array.name + "_from", ULONG), temporary(array.name + "_to", ULONG)
        for var, index in zip(made, (first, last + 1), strict=True):
            offset = binary("*", cast(model.symbols.code(index), ULONG), size)
            yield declare(var, binary("+", cast(address, ULONG), offset))
        ends[array] = ref(made[0]), ref(made[1])
    order = list(spans)
    for one, other in dict.fromkeys(
        tuple(sorted((p.one.array, p.other.array), key=order.index)) for p in pairs
    ):
        before = (binary("<=", ends[a][1], ends[b][0]) for a, b in ((one, other), (other, one)))
        yield from _require(None, [any_of(before)])


def _magnitude(e: Expr) -> int:
    """A bound on the magnitude of `e`, given that every variable fits in 32 bits."""
    match e:
        case IntLit():
            return abs(e.value)
        case Binary(t, op, left, right) if t == LONG and op not in COMPARISONS + LOGICAL:
            a, b = _magnitude(left), _magnitude(right)
            return {"*": a * b, "<<": a << 30, ">>": a, "/": a, "%": a}.get(op, a + b)
        case Unary(type=t) if t == LONG:
            return _magnitude(e.operand)
        case Conditional():
            return max(_magnitude(e.then), _magnitude(e.otherwise))
    return LIMIT + 1
