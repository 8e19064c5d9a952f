"""Runs loops: all iterations at once if they can be counted, and else one by one.

Each variable's recurrence is guessed, and then proved by induction over one iteration.
"""

from dataclasses import dataclass, replace

from polycl.inference.footprints.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    NonNegative,
    every,
    opposite,
    split,
    tested,
)
from polycl.inference.footprints.faults import Fault, Flaw, Meter
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.symbols import factors, hull
from polycl.inference.footprints.trace import Trace
from polycl.inference.footprints.tracer import EPOCH, Tracer
from polycl.inference.footprints.trial import Span, Trial
from polycl.inference.footprints.values import Known
from polycl.ir.build import binary, is_integer, ref, type_of
from polycl.ir.nodes import Assign, Block, Evaluate, Expr, For, If, IntLit, Ref, Stmt, Var, While
from polycl.ir.rewrite import variables
from polycl.ir.types import integer
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.counters import step_of

MAX_ITERATIONS = 40
"""The most iterations that are run one by one."""


def trace(survey: Survey, trial: Trial, meter: Meter, *, probing: bool = False) -> Trace:
    tracer = _LoopTracer(survey, trial, meter, probing=probing)
    tracer.run(survey.kernel.body.stmts)
    return tracer.trace


class _LoopTracer(Tracer):
    def loop(self, loop: For | While) -> None:
        assert loop.condition
        body, tests = loop.body.stmts, self.tests
        if isinstance(loop, For):
            assert loop.step
            self.run(loop.init)
            body = (*body, Evaluate(loop.step))
        self.visit(loop.condition)
        if self.values.condition(loop.condition) != NEVER:
            self.tests = (*tests, loop.condition)
            _Loop(self, loop, self._test_of(loop.condition, body), body).run()
            self.tests = tests

    def _test_of(self, test: Expr, body: tuple[Stmt, ...]) -> Expr:
        """The normal form keeps `k < n && a[k]` in a flag. This brings `k < n` back."""
        match test, body:
            case Ref(), (
                *_,
                If(guard, then, Block((Evaluate(Assign(_, holds, IntLit(value=0))),))),
                Evaluate(Assign(_, flag, value)),
            ) if (flag, value) == (test, holds):
                changed = form.assigned(then, body[-1])
                starts = every(self.values.when, self.values.condition(test))
                fails = every(starts, opposite(self.values.condition(guard)))
                is_invariant = form.is_speculatable(guard) and changed.keys().isdisjoint(
                    variables(guard)
                )
                if is_invariant and not self.trace.solver.is_possible(fails):
                    return binary("&&", guard, test)
        return test


@dataclass(frozen=True)
class _Recurrence:
    """An induction variable, which `steps`, grows by something within `span` in each iteration.

    Any other variable stays within `span` itself.
    """

    steps: bool
    span: Span


@dataclass(frozen=True)
class _Trips:
    """Iteration `t` does not run if `room < t * step` for some (room, step) of `limits`.

    If the count is `exact`, all other iterations do run.
    """

    limits: tuple[tuple[Poly, int], ...]
    iterations: Poly
    exact: bool


class _Loop:
    def __init__(
        self, tracer: Tracer, loop: For | While, test: Expr, body: tuple[Stmt, ...]
    ) -> None:
        self._tracer, self._loop, self._test, self._body = tracer, loop, test, body
        self._values, self._symbols, self._trace = tracer.values, tracer.symbols, tracer.trace
        self._outer, self._entry, self._epoch = self._values.when, self._values.known, tracer.epoch
        self._marks = len(self._trace.accesses), len(self._trace.hazards)
        self._counts = self._trace.work, self._trace.loads
        self._changed = tracer.survey.carried(loop)
        self._first = {v: self._now(v) for v in self._changed if is_integer(ref(v))}
        self._outside = set(self._symbols.table)

    def run(self) -> None:
        guesses = self._guessed()
        for attempt in range(len(self._first) + 2):
            if guesses is None or not (count := self._counted(guesses)):
                break
            if not (revised := self._attempt(guesses, count, give_up=attempt > 0)):
                if self._ends(guesses, count):
                    return
                break
            guesses = guesses | revised
        self._one_by_one()

    def _now(self, var: Var) -> Poly:
        return self._values.integer(ref(var))

    def _enter(self, heads: dict[Var, Poly]) -> None:
        known = {var: value for var, value in self._entry.items() if var not in self._changed}
        self._values.known, self._values.when = known | heads, self._outer

    def _forget(self) -> None:
        """Undo all that has been recorded of this loop."""
        accesses, hazards = self._marks
        self._trace.work, self._trace.loads = self._counts
        del self._trace.accesses[accesses:], self._trace.hazards[hazards:]

    def _iteration(self, test: Condition) -> None:
        self._values.when = every(self._values.when, test)
        self._tracer.run(self._body)
        self._tracer.visit(self._test)

    # Guesses

    def _guessed(self) -> dict[Var, _Recurrence] | None:
        """Guess from one iteration. None if the iterations had better be run one by one."""
        guesses = self._stepped()
        heads = {v: self._symbols.root(self._symbols.span(a)) for v, a in self._first.items()}
        if not (others := [var for var in heads if var not in guesses]):
            return guesses
        count = self._counted(guesses)
        iteration = self._symbols.root((0, self._most(count) - 1 if count else 0))
        self._enter(heads | self._heads(guesses, iteration))
        self._iteration(ALWAYS)
        self._forget()
        is_short = count is not None and self._most(count) <= MAX_ITERATIONS
        for var in others:
            after = self._now(var)
            change = after - heads[var]
            if not change.involves(heads[var].symbols):
                guesses[var] = _Recurrence(True, self._step_span(change))
                continue
            low, high = self._symbols.span(after)
            if is_short and low == high:
                return None
            guesses[var] = _Recurrence(False, hull((low, high), self._symbols.span(heads[var])))
        return guesses

    def _step_span(self, change: Poly) -> Span:
        """An iteration that breaks out of the loop may skip its step, and does not count."""
        low, high = self._symbols.span(change)
        if low == high or low * high:
            return low, high
        again = every(self._values.when, self._values.condition(self._test))
        stalls = self._trace.solver.is_possible(every(again, self._symbols.equal(change, 0)))
        return (low, high) if stalls else (low or 1, high or -1)

    def _stepped(self) -> dict[Var, _Recurrence]:
        """The counter, if its step is a number."""
        if not (isinstance(self._loop, For) and isinstance(self._loop.step, Assign)):
            return {}
        counter = form.counter_of(self._loop)[0]
        step = step_of(self._loop.step.value, counter)
        if step is None or (size := self._values.integer(step).constant) is None:
            return {}
        size = integer(type_of(counter).bits, signed=True).wrap(size)
        return {counter: _Recurrence(True, (size, size))}

    def _counted(self, guesses: dict[Var, _Recurrence]) -> _Trips | None:
        iteration, wrapping = self._symbols.root((0, 1 << 40)), self._values.wrapping
        slowest = {v: min(g.span, key=abs) for v, g in guesses.items() if g.steps}
        self._enter({v: self._first[v] + iteration * step for v, step in slowest.items()})
        self._values.wrapping = False
        parts = split("and", self._values.condition(self._test))
        self._values.wrapping = wrapping
        limits = tuple(limit for part in parts if (limit := self._limit(part, iteration)))
        if not limits:
            return None
        iterations, *others = (self._symbols.floor(room, step) + 1 for room, step in limits)
        for other in others:
            iterations = self._symbols.extreme(False, iterations, other)
        compared = (guesses[var] for var in variables(self._test) if var in guesses)
        is_even = all(guess.steps and guess.span[0] == guess.span[1] for guess in compared)
        exact = len(limits) == len(parts) and is_even
        return _Trips(limits, self._symbols.extreme(True, iterations, Poly()), exact)

    def _limit(self, part: Condition, iteration: Poly) -> tuple[Poly, int] | None:
        """A bound on `iteration`. Of `i < n or i > n`, it is the side that `i` steps towards."""
        (name,) = factors(iteration)
        for side in split("or", part):
            if isinstance(side, NonNegative) and (step := -factors(side.value).get(name, 0)) > 0:
                room = side.value + iteration * step
                if name not in self._symbols.roots(room):
                    return room, step
        return None

    def _most(self, count: _Trips) -> int:
        return max(self._symbols.span(count.iterations, self._outer)[1], 1)

    # Proofs

    def _heads(self, guesses: dict[Var, _Recurrence], iteration: Poly) -> dict[Var, Poly]:
        """The variables' values at the start of `iteration`."""
        last, heads = self._symbols.span(iteration)[1], {}
        for var, guess in guesses.items():
            low, high = guess.span
            if not guess.steps:
                heads[var] = self._symbols.unknown(guess.span)
                continue
            slowest = low if low > 0 else min(high, 0)
            more = self._symbols.unknown(((low - slowest) * last, (high - slowest) * last))
            heads[var] = self._first[var] + iteration * slowest + more
        return heads

    def _attempt(
        self, guesses: dict[Var, _Recurrence], count: _Trips, *, give_up: bool
    ) -> dict[Var, _Recurrence]:
        """Run the loop on `guesses`, and return wider ones for those that do not hold."""
        self._forget()
        symbols, tracer, outer_iterations = self._symbols, self._tracer, self._tracer.iterations
        iteration = symbols.root((0, self._most(count) - 1))
        self._enter(heads := self._heads(guesses, iteration))
        limits = [symbols.at_least(room, iteration * step) for room, step in count.limits]
        self._values.when = every(self._outer, *limits)
        test = self._values.condition(self._test)
        tracer.iterations *= (max(symbols.span(count.iterations)[0], 1) + self._most(count)) / 2
        self._iteration(
            test if count.exact else every(test, symbols.maybe([iteration, *tested(test)]))
        )
        tracer.iterations = outer_iterations
        again = every(self._values.when, self._values.condition(self._test))
        seen = {v: self._now(v) - (heads[v] if guesses[v].steps else 0) for v in guesses}
        revised = {
            var: self._widened(var, guess, seen[var], give_up)
            for var, guess in guesses.items()
            if guess != _Recurrence(False, type_of(var).limits)
            and self._trace.solver.is_possible(every(again, symbols.outside(seen[var], guess.span)))
        }
        if not revised:
            self._leave(guesses, seen, count, iteration)
        return revised

    def _widened(self, var: Var, guess: _Recurrence, seen: Poly, give_up: bool) -> _Recurrence:
        limits, span = type_of(var).limits, hull(guess.span, self._symbols.span(seen))
        if give_up or span[1] - span[0] >= limits[1] // 2:
            return _Recurrence(False, limits)
        return _Recurrence(guess.steps, span)

    def _ends(self, guesses: dict[Var, _Recurrence], count: _Trips) -> bool:
        known = self._values.known
        self._enter(self._heads(guesses, count.iterations))
        goes_on = every(self._outer, self._values.condition(self._test))
        self._values.known = known
        return not self._trace.solver.is_possible(goes_on)

    # After the loop

    def _leave(
        self, guesses: dict[Var, _Recurrence], seen: dict[Var, Poly], count: _Trips, iteration: Poly
    ) -> None:
        symbols, most, ends = self._symbols, self._most(count), {}
        for var, guess in guesses.items():
            low, high = symbols.span(seen[var], self._values.when)
            is_closed_form = self._outside.issuperset({*seen[var].symbols} - {*iteration.symbols})
            if not guess.steps and count.exact and is_closed_form:
                last = seen[var].substitute({iteration.symbols[0]: count.iterations - 1})
                ends[var] = symbols.choose(
                    symbols.at_least(count.iterations, 1), last, self._first[var]
                )
            elif not guess.steps:
                ends[var] = symbols.unknown(hull(guess.span, (low, high)))
            elif count.exact and low == high:
                ends[var] = self._first[var] + count.iterations * low
            else:
                total = symbols.unknown((min(low, 0) * most, max(high, 0) * most))
                ends[var] = self._first[var] + total
        self._enter(ends | {EPOCH: self._epoch_after(count, iteration)})

    def _epoch_after(self, count: _Trips, iteration: Poly) -> Poly:
        """Also sets the accesses' epochs. Barriers count only if all iterations have as many."""
        each = (self._tracer.epoch - self._epoch).constant
        if each != 0:
            inside = self._trace.accesses[self._marks[0] :]
            self._trace.accesses[self._marks[0] :] = [
                replace(a, epoch=a.epoch + iteration * each if each else self._epoch)
                for a in inside
            ]
        taken = count.iterations if count.exact else self._symbols.unknown((0, self._most(count)))
        return self._epoch + taken * (each or 0)

    def _one_by_one(self) -> None:
        self._forget()
        values, exits = self._values, list[tuple[Condition, Known]]()
        values.known, values.when = dict(self._entry), self._outer
        while (test := values.condition(self._test)) != NEVER:
            if len(exits) == MAX_ITERATIONS:
                raise Fault(Flaw.ENDLESS, "", (replace(self._test, loc=self._loop.loc),))
            exits.append((test, dict(values.known)))
            self._iteration(test)
        values.when = self._outer
        for test, known in reversed(exits):
            values.known = self._tracer.merged(test, values.known, known)
