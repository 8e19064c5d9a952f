"""Runs several iterations of a loop at once, one in each lane, whatever the body is.

    t = 0;                              float8 t = 0;
    for k: t += a[k] * b[k][x];         for k: t += (float8)(a[k]) * b[k][x..x+7];

Where the lanes diverge, they go on under a mask. An idle lane has no effect, and cannot trap. What
has no vector form runs lane by lane, between vectors. So does a loop that is faster that way.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from polycl.ir.build import (
    advance,
    all_of,
    assign,
    binary,
    cast,
    conjuncts,
    count,
    declare,
    element,
    is_integer,
    is_truth,
    literal,
    long,
    ref,
    uncast,
    when,
)
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Block,
    Call,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    Index,
    IntLit,
    Node,
    Ref,
    Stmt,
    Unary,
    Var,
    While,
)
from polycl.ir.rewrite import children, rewrite, substitute, variables, walk
from polycl.ir.types import INT, LONG, Array, bare, scalar_of
from polycl.polyhedral.analysis.access_patterns import (
    MAX_INTERLEAVE,
    interleave_groups,
    records,
    transposable,
)
from polycl.polyhedral.analysis.costs import is_better_by_lane
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import (
    assigned,
    counter_of,
    declared,
    has_effect,
    has_loop,
    is_array,
    is_load,
    is_speculatable,
    map_blocks,
    subscript,
    temporary,
    touches_memory,
    with_subscript,
)
from polycl.polyhedral.vectorise.loops import UNROLL, Idling, Planned
from polycl.polyhedral.vectorise.masks import VectorMemory
from polycl.polyhedral.vectorise.operations import reduce_mask, resize, shape, splat
from polycl.polyhedral.vectorise.packs import Shuffle, in_memory_order
from polycl.polyhedral.vectorise.shuffles import Shuffler

_LOOK_AHEAD = 12
"""How many statements are searched for the other elements of a record."""


def vectorise(
    body: Sequence[Stmt], counter: Var, stride: int, lanes: int, memory: VectorMemory
) -> list[Stmt]:
    """`body` for `counter`, `counter + stride` and so on, all of which must fit in an `int`."""
    lane = temporary("lane", LONG)
    position = binary("+", ref(counter), cast(binary("*", ref(lane), stride), bare(counter.type)))
    arrays = {
        var: replace(var, type=Array(t.element, (t.length or 1) * lanes))
        for var in declared(*body)
        if isinstance(t := bare(var.type), Array)
    }

    def rule(node: Node) -> Node:
        """Interleave the lanes' copies of each private array."""
        if isinstance(node, Ref) and node.var is counter:
            return position
        if isinstance(node, Declare) and node.var in arrays:
            return Declare(arrays[node.var])
        if isinstance(node, Expr) and (found := subscript(node)) and found[0] in arrays:
            index = binary("+", binary("*", long(found[1]), lanes), ref(lane))
            return with_subscript(node, arrays[found[0]], index)
        return node

    stmts = [rewrite(s, rule) for s in body]
    stmts, uniformity = in_memory_order(stmts, Uniformity(stmts, lane, position), lanes)
    vectoriser = _Vectoriser(uniformity, lanes, memory)
    vectoriser.flags = _flags(stmts) & uniformity.varying.keys()
    return vectoriser.block(stmts, None)


def _flags(stmts: Sequence[Stmt]) -> set[Var]:
    """The integers that `stmts` declare, and set only to 0, 1, a test or another such integer."""
    flags = {var for var in declared(*stmts) if is_integer(ref(var))}
    copies: list[tuple[Var, Var]] = []
    for node in walk(*stmts):
        match node:
            case Assign(_, Ref(var=var), value, None) | Declare(var, Expr() as value):
                if isinstance(inner := uncast(value), Ref):
                    copies.append((var, inner.var))
                elif not (inner.value in (0, 1) if isinstance(inner, IntLit) else is_truth(inner)):
                    flags.discard(var)
            case Assign(target=place) | AddressOf(operand=place) if isinstance(place, Ref):
                flags.discard(place.var)
            case Shuffle():
                flags -= {*variables(*node.targets)}
    while others := {var for var, source in copies if var in flags and source not in flags}:
        flags -= others
    return flags


class _Vectoriser(Shuffler):
    """A mask is a variable. What is not speculatable runs only if some lane is active.

    `_dead` are the variables that nothing uses after the current statement. If that is a loop, the
    lanes that have left it need not keep their values: `_unblended` has them by the loop's mask.
    """

    def __init__(self, uniformity: Uniformity, lanes: int, memory: VectorMemory) -> None:
        super().__init__(uniformity, lanes, memory)
        self._dead: list[Var] = []
        self._unblended: dict[Expr, list[Var]] = {}

    def block(self, stmts: Iterable[Stmt], mask: Expr | None) -> list[Stmt]:
        def work() -> None:
            rest = list(stmts)
            own = [s.var for s in rest if isinstance(s, Declare)] if has_loop(*rest) else []
            while rest:
                done = self._grouped_stores(rest, mask) or self._straight_run(rest, mask)
                if not done:
                    self._dead = [var for var in own if var not in variables(*rest[1:])]
                    self._statement(rest[0], mask)
                del rest[: done or 1]

        return self._aside(work)

    def _straight_run(self, stmts: list[Stmt], mask: Expr | None) -> int:
        """Take the leading assignments, up to the first store, loading groups of elements whole."""
        run: list[Stmt] = []
        for s in takewhile(lambda s: isinstance(s, Declare | Evaluate), stmts):
            run += [s] * (not run or not _plain_store(s))
            if touches_memory(s):
                break
        outer, may_group = dict(self.ready), not any(map(has_effect, walk(*run)))
        if may_group and not mask:
            changing = {**assigned(*run), **declared(*run)}
            for group in interleave_groups(_loads(run), self.uniformity, changing):
                self.ready |= self.load_interleaved(group)
        for at, s in enumerate(run):
            if may_group and (due := {*_loads([s])} - self.ready.keys()):
                self._load_records(due, run[at : at + _LOOK_AHEAD], mask)
            self._statement(s, mask)
            if self.ready and (changed := assigned(s).keys()):
                kept = (e for e in self.ready if e in outer or changed.isdisjoint(variables(e)))
                self.ready = {e: self.ready[e] for e in kept}
        self.ready = outer
        return len(run)

    def _load_records(self, due: set[Expr], ahead: list[Stmt], mask: Expr | None) -> None:
        """Load the records that a `due` load is part of, if the rest of them comes just `ahead`."""
        changing = {*assigned(*ahead), *declared(*ahead)}
        loads = (e for e in _loads(ahead) if changing.isdisjoint(variables(e)))
        self.active = mask
        for group in records(
            (e for e in loads if e not in self.ready), self.uniformity, self.lanes
        ):
            if not due.isdisjoint(group):
                self.ready |= self.load_records(group)
        self.active = None

    def _grouped_stores(self, stmts: list[Stmt], mask: Expr | None) -> int:
        """Take the leading stores, if they load nothing and are an interleave group or a record."""
        leading = [*takewhile(bool, map(_plain_store, stmts[:MAX_INTERLEAVE]))]
        for length in range(len(leading), 1, -1):
            stores = {change.target: change.value for change in leading[:length] if change}
            whole = [] if mask else interleave_groups(stores, self.uniformity, {})
            for group in whole or records(stores, self.uniformity, self.lanes):
                if len(group) == length and not self.pending:
                    self.active = mask
                    store = self.store_interleaved if whole else self.store_records
                    store(group, [stores[target] for target in group])
                    self.active = None
                    return length
        return 0

    def _aside(self, work: Callable[[], object]) -> list[Stmt]:
        """The statements that `work` emits."""
        outer, self.out = self.out, []
        work()
        inner, self.out = self.out, outer
        return inner

    def _statement(self, s: Stmt, mask: Expr | None) -> None:
        outer = self.changing
        if isinstance(s, For | While):
            self.changing = {*assigned(s), *declared(s)}
        self._dispatch(s, mask)
        self.changing = outer

    def _dispatch(self, s: Stmt, mask: Expr | None) -> None:
        match s:
            case Declare(var, init) if var in self.uniformity.varying and not is_array(var):
                wide = self.variable(var)
                blends = var in self.uniformity.masked or mask is not None
                self.out.append(
                    declare(wide, literal(0, shape(ref(wide)).element)) if blends else Declare(wide)
                )
                if init:
                    self._evaluate(assign(var, init), mask)
            case Evaluate():
                self._evaluate(s, mask)
            case Shuffle(targets, sources):
                vectors = {e: self.keep(self.value(e), "member") for e in dict.fromkeys(sources)}
                shuffle = self.interleaved if s.into else self.separated
                new = shuffle([vectors[e] for e in sources])
                self.out += [*map(assign, map(self.value, targets), new)]
            case If() if self.uniformity.diverges(s):
                self._branch(s, mask)
            case For() | While() if self._suits_scalars(s):
                self.active = mask
                self.in_each_lane(s)
                self.active = None
            case For() | While() if self.uniformity.diverges(s):
                self._loop(s, mask)
            case Planned(stride=1, lanes=1, copies=1, transposed=(_, *_)) if mask is None:
                self._transposing(s)
            case _:
                self.out.append(map_blocks(s, lambda inner: self.block(inner, mask)))

    def _suits_scalars(self, loop: For | While) -> bool:
        may_be = self.uniformity.diverges(loop) and not self.pending
        return may_be and is_better_by_lane(loop, self.uniformity, self.lanes)

    def _transposing(self, loop: Planned) -> None:
        """Run `loop` in strips of `lanes` iterations, through transposed blocks of its arrays."""
        counter, start = counter_of(loop)
        reads, writes = transposable(loop.body, counter, loop.transposed, self.uniformity)
        iteration = temporary("iteration", LONG)
        later = {counter: binary("+", ref(counter), ref(iteration))}

        def cells(blocks: dict[Expr, Var]) -> dict[Expr, Expr]:
            return {substitute(e, later): element(var, ref(iteration)) for e, var in blocks.items()}

        def strip() -> None:
            loaded = {e: self.load_transposed(e) for e in reads}
            stored = {e: self.new_block(e) for e in writes}
            self.ready, self.pending = cells(loaded), cells(stored)
            body = self.block(substitute(loop.body, later).stmts, None)
            self.ready, self.pending = {}, {}
            self.out.append(
                replace(count(iteration, long(0), long(self.lanes), body), hints=UNROLL)
            )
            for e, var in stored.items():
                self.store_transposed(e, var)

        fits = binary("<", binary("+", ref(counter), self.lanes - 1), loop.end)
        strips = For((), fits, advance(counter, self.lanes), Block(tuple(self._aside(strip))))
        rest = For((), loop.condition, loop.step, Block(tuple(self.block(loop.body.stmts, None))))
        self.out.append(Block((declare(counter, start), *[strips] * bool(reads or writes), rest)))

    def _evaluate(self, s: Stmt, mask: Expr | None) -> None:
        assert isinstance(s, Evaluate)
        e, self.active = s.expr, mask
        match e:
            case Assign(target=Ref(var=var)) if var not in self.uniformity.varying:
                self.out.append(s)
            case Assign(target=Ref(var=var)) if var in self.flags:
                self.out.append(assign(self.variable(var), self._flag_after(var, uncast(e.value))))
            case Assign(target=Ref(var=var)):
                wide, plain = ref(self.variable(var)), _plain(e)
                value = self.by_lane(plain) if any(map(has_effect, walk(e))) else self.value(plain)
                is_dead = mask is None or var in self._unblended.get(mask, ())
                blends = var in self.uniformity.masked and not is_dead
                self.out.append(assign(wide, self.blended(value, wide) if blends else value))
            case Assign() if scalar_of(e.type) and not any(map(has_effect, walk(e))):
                self.store(e.target, e.value)
            case _ if not (isinstance(e, Call) and self.store_half(e)):
                self.lane_by_lane(e)
        self.active = None

    def _flag_after(self, flag: Var, value: Expr) -> Expr:
        """Plain logic, since a compiler would take a choice between masks apart into bits."""
        old, mask = ref(self.variable(flag)), self.active
        if isinstance(value, IntLit):
            new = splat(literal(-value.value), self.lanes)
        else:
            new = resize(self.mask(value), INT.bits)
        if mask is None or flag not in self.uniformity.masked:
            return new
        kept = binary("&", old, Unary(mask.type, "~", mask))
        if isinstance(value, IntLit):
            return binary("|", old, mask) if value.value else kept
        return binary("|", kept, binary("&", new, mask))

    def _test(self, condition: Expr, mask: Expr | None) -> Expr:
        """The lanes of `mask` in which `condition` holds."""
        self.active = mask
        holds = resize(self.mask(condition), INT.bits)
        self.active = None
        return binary("&", mask, holds) if mask else holds

    def _branch(self, s: If, mask: Expr | None) -> None:
        test = self._test(s.condition, mask)
        # A copy even of a plain flag, since the arms may assign that.
        self.out.append(declare(then := temporary("then", test.type), test))
        yes = ref(then)
        self._under(s.then, yes)
        if s.otherwise.stmts:
            no: Expr = Unary(yes.type, "~", yes)
            self._under(s.otherwise, self.keep(binary("&", mask, no) if mask else no, "else"))

    def _under(self, body: Block, mask: Expr) -> None:
        stmts = self.block(body.stmts, mask)
        is_cheap = (
            is_speculatable(body)
            and not has_loop(body)
            and not any(isinstance(n, Call) for n in walk(body))
        )
        self.out += (
            [Block(tuple(stmts))] if is_cheap else when(reduce_mask(mask, every=False), stmts)
        )

    def _loop(self, loop: For | While, mask: Expr | None) -> None:
        assert loop.condition
        condition, body, dead = loop.condition, list(loop.body.stmts), self._dead
        if isinstance(loop, For):
            self.out += self.block(loop.init, mask)
            body += [Evaluate(loop.step)] if loop.step else []
        kind = Idling if is_speculatable(loop) and not has_loop(loop.body) else While
        tests = conjuncts(condition)  # Those that are uniform need no mask.
        shared = [t for t in tests if not self.uniformity.varies(t) and is_speculatable(t)]
        if shared and len(shared) < len(tests):
            condition = all_of(test for test in tests if test not in shared)
        first = self._test(condition, mask)
        active = temporary("active", first.type)
        outer, ahead = self.ready, self._aside(lambda: self._load_ahead(loop, ref(active)))
        again = self._aside(
            lambda: self.out.append(assign(active, self._test(condition, ref(active))))
        )
        self._unblended[ref(active)] = dead
        iteration, self.ready = Block((*self.block(body, ref(active)), *again)), outer
        goes_on = all_of([*shared, reduce_mask(ref(active), every=False)])
        whole = [*ahead, kind(goes_on, iteration)]
        self.out += [declare(active, first), *(when(goes_on, whole) if ahead else whole)]

    def _load_ahead(self, loop: For | While, mask: Expr) -> None:
        """Load once what every iteration would. A compiler cannot, since the mask changes."""
        if touches_memory(loop):
            return
        assert loop.condition and self.changing is not None
        tests = [loop.condition, *(s.condition for s in loop.body.stmts if isinstance(s, If))]
        sure = [*map(Evaluate, tests), *(s for s in loop.body.stmts if isinstance(s, Evaluate))]
        self.active = mask
        for e in _loads(sure):
            is_invariant = self.changing.isdisjoint(variables(e)) and e not in self.ready
            if is_invariant and subscript(e) and scalar_of(e.type) and self.uniformity.varies(e):
                self.ready = self.ready | {e: self.keep(self.value(e), "invariant")}
        self.active = None


def _loads(stmts: Iterable[Stmt]) -> list[Expr]:
    values = (c.value if isinstance(c, Assign) else c for s in stmts for c in children(s))
    return [n for n in walk(*values) if isinstance(n, Expr) and is_load(n)]


def _plain_store(s: Stmt) -> Assign | None:
    """The assignment, if `s` stores an element and loads nothing."""
    match s:
        case Evaluate(Assign(_, Index(index=index), value) as change):
            return change if is_speculatable(index, value) else None
    return None


def _plain(e: Assign) -> Expr:
    """The value that `e` assigns. Only a counter's step has an operator."""
    return binary(e.op, e.target, e.value) if e.op else e.value
