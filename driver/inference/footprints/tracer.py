"""Runs a kernel's statements on symbols, once for all work-items, and records what they touch."""

from collections.abc import Iterable
from dataclasses import replace

from polycl.inference.footprints.conditions import ALWAYS, NEVER, Condition, every, opposite, tested
from polycl.inference.footprints.faults import Fault, Flaw, Meter
from polycl.inference.footprints.places import WRITE
from polycl.inference.footprints.reals import Interval
from polycl.inference.footprints.solver import Solver
from polycl.inference.footprints.survey import Survey, is_image_access
from polycl.inference.footprints.symbols import ANYTHING
from polycl.inference.footprints.trace import Access, Hazard, Trace
from polycl.inference.footprints.trial import Trial
from polycl.inference.footprints.values import Known, Values
from polycl.ir.build import is_integer, type_of
from polycl.ir.builtins import Effect
from polycl.ir.layout import size_of
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Constant,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    Node,
    Ref,
    Stmt,
    Var,
    VectorLit,
    While,
)
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import LONG, scalar_of
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.normalise import form

EPOCH = Var("epoch", LONG)
"""Counts the barriers that have been passed."""

ENDLESS_GROUPS = 1 << 30
PIXEL_PITCH = 1 << 16


class Tracer:
    """With `probing`, there are `ENDLESS_GROUPS` along each axis, and integers do not wrap.

    `iterations` is about how often a work-item comes to the current statement, and `tests` are the
    conditions around that. `loops` has the subclass that runs loops.
    """

    def __init__(self, survey: Survey, trial: Trial, meter: Meter, *, probing: bool) -> None:
        self.survey = survey
        self.values = Values(survey, trial, meter, wrapping=not probing)
        self.symbols = self.values.symbols
        self.iterations = 1.0
        self.tests: tuple[Node, ...] = ()
        groups, lanes = zip(*(self._axis(at, probing) for at in range(3)), strict=True)
        self.trace = Trace(Solver(self.symbols, meter), groups, lanes)
        self.values.known[survey.kernel.launch.work_dim] = Poly.of(survey.dimensions)
        self.values.known[EPOCH] = Poly()

    def _axis(self, number: int, probing: bool) -> tuple[Poly, Poly]:
        """The group id and the local id. If groups do not matter, each work-item is a group."""
        grid, axis = self.values.trial.grid, self.survey.kernel.launch.axes[number]
        size, local, offset = 1, 1, 0
        if is_used := number < len(grid.size):
            size, offset = grid.size[number], grid.offset[number]
            local = grid.local[number] if self.survey.has_groups else 1
        counts = (ENDLESS_GROUPS if probing and is_used else size // local, local)
        group, lane = (self.symbols.root((0, n - 1)) if n > 1 else Poly() for n in counts)
        ids = group * local + lane + offset, lane, group
        sizes = (Poly.of(n) for n in (offset, size, local, size // local))
        self.values.known.update(zip(axis.ids + axis.sizes, (*ids, *sizes), strict=True))
        return group, lane

    @property
    def epoch(self) -> Poly:
        epoch = self.values.known[EPOCH]
        assert isinstance(epoch, Poly)
        return epoch

    # Statements

    def run(self, stmts: Iterable[Stmt]) -> None:
        for s in stmts:
            match s:
                case Block():
                    self.run(s.stmts)
                case If():
                    self._branch(s)
                case For() | While():
                    self.loop(s)
                case _:
                    self._simple(s)

    def loop(self, loop: For | While) -> None:
        raise NotImplementedError

    def _simple(self, s: Stmt) -> None:
        node = s.expr if isinstance(s, Evaluate) else s
        self.visit(node)
        match node:
            case Assign(target=Ref(var=var), value=value) | Declare(var, Expr() as value):
                if var in self.survey.steering[0] and scalar_of(var.type):
                    self.values.known[var] = self.values.of(value)
            case Declare(var):
                self.values.known.pop(var, None)
            case Call() as call if form.effect_of(call) is Effect.BARRIER:
                self._barrier(s)

    def _barrier(self, s: Stmt) -> None:
        roots = self.symbols.roots(*tested(self.values.when))
        if ANYTHING in roots or roots & self.symbols.roots(*self.trace.lanes):
            self._forbid(ALWAYS, Flaw.DIVERGENT, "", s)
        self.values.known[EPOCH] = self.epoch + 1

    def _branch(self, s: If) -> None:
        self.visit(s.condition)
        values, tests, first = self.values, self.tests, len(self.trace.accesses)
        test, outer, before = values.condition(s.condition), values.when, values.known
        self.tests, ends = (*tests, s.condition), []
        for holds, block in ((test, s.then), (opposite(test), s.otherwise)):
            values.known, values.when = dict(before), every(outer, holds)
            self.run(block.stmts if holds != NEVER else ())
            ends.append(values.known)
        self.tests, values.when, values.known = tests, outer, self.merged(test, *ends)
        if test not in (ALWAYS, NEVER):
            self._join_writes(self.trace.accesses[first:], test)

    def merged(self, test: Condition, yes: Known, no: Known) -> Known:
        if test in (ALWAYS, NEVER):
            return yes if test == ALWAYS else no
        known: Known = {}
        for var in {**yes, **no}:
            a, b = yes.get(var), no.get(var)
            if isinstance(a, Interval) and isinstance(b, Interval):
                known[var] = a.hull(b)
            elif isinstance(a, Poly) and isinstance(b, Poly):
                known[var] = a if a is b else self.symbols.choose(test, a, b)
            elif isinstance(a, Poly) or isinstance(b, Poly):
                junk = self.symbols.unknown(type_of(var).limits)
                sides = (side if isinstance(side, Poly) else junk for side in (a, b))
                known[var] = self.symbols.choose(test, *sides)
        return known

    def _join_writes(self, accesses: list[Access], test: Condition) -> None:
        """What both branches write is written for certain, whatever `test` is."""
        outer = self.values.when
        yes, no = (
            {replace(a, when=outer, causes=()): a for a in accesses if a.when == every(outer, side)}
            for side in (test, opposite(test))
        )
        both = (a for key, a in yes.items() if key in no and a.mode == WRITE)
        self.trace.accesses += [replace(a, when=outer) for a in both]

    # Expressions

    def visit(self, node: Node) -> None:
        """Record what evaluating `node` does."""
        effects = self.survey.effects(node)
        self.trace.work += self.iterations * effects.work
        self.trace.loads += self.iterations * effects.loads
        for e, place, mode in effects.accesses:
            array = self.survey.whole(place.var)
            self._record(array, self.values.address(place), size_of(place.type), mode, e)
        for e in effects.risks:
            if isinstance(e, Binary):
                self._forbid(opposite(self.values.condition(e.right)), Flaw.ZERO, "", e)
            elif isinstance(e, Call) and is_image_access(e):
                self._pixel(e)

    def _record(self, array: Var, start: Poly, width: int, mode: str, e: Node) -> None:
        when, causes = self.values.when, (e, *self.tests)
        self.trace.accesses.append(Access(array, start, width, mode, when, self.epoch, causes))

    def _pixel(self, call: Call) -> None:
        """A written image is an array with a byte to a pixel."""
        image, writes = variables(call.args[0])[0], call.callee.startswith("write")
        if not writes and self._has_safe_sampler(call):
            return
        position, start = call.args[1 if writes else -1], Poly()
        parts = position.parts if isinstance(position, VectorLit) else (position,)
        sides = self.values.trial.images[image]
        for at, (part, side) in enumerate(zip(parts, sides, strict=False)):
            value = self.values.integer(part if is_integer(part) else Cast(LONG, part))
            self._forbid(self.symbols.outside(value, (0, side - 1)), Flaw.OVERRUN, image.name, call)
            start += value * PIXEL_PITCH**at
        if writes:
            self._record(image, start, 1, WRITE, call)

    def _has_safe_sampler(self, call: Call) -> bool:
        """Whether every position gives a defined colour."""
        for var in variables(*call.args[1:-1]):
            nodes = walk(self.survey.tables[var]) if var in self.survey.tables else ()
            names = {n.name for n in nodes if isinstance(n, Constant)}
            clamps = any(n.startswith("CLK_ADDRESS") and not n.endswith("NONE") for n in names)
            if clamps or var in self.survey.kernel.source.params:
                return True
        return False

    def _forbid(self, test: Condition, flaw: Flaw, culprit: str, at: Node) -> None:
        if test != NEVER:
            fault = Fault(flaw, culprit, (at, *self.tests))
            self.trace.hazards.append(Hazard(every(self.values.when, test), fault))
