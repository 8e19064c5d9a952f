"""Removes computations that nothing needs, and gives each variable the smallest scope it can have.

A variable that is used afresh in two places becomes two variables. Small scopes matter: what is
declared inside a loop carries nothing from one iteration to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from polycl.ir.build import when
from polycl.ir.nodes import Assign, Block, Declare, Evaluate, For, If, Node, Ref, Stmt, Var, While
from polycl.ir.rewrite import children, map_children, rewrite, variables, walk
from polycl.polyhedral.normalise.form import declared, has_effect, is_array, renamed


def _plain_target(s: Stmt) -> Var | None:
    match s:
        case Evaluate(Assign(target=Ref(var=var))):
            return var
    return None


def _header(s: Stmt) -> list[Node]:
    """The parts of `s` that it reads, its bodies aside."""
    if isinstance(s, Evaluate) and isinstance(s.expr, Assign) and _plain_target(s):
        return [s.expr.value]
    return [c for c in children(s) if not isinstance(c, Block)]


def remove_dead_code(stmts: Sequence[Stmt], live: set[Var]) -> list[Stmt]:
    """`stmts` without assignments that nothing reads.

    `live` comes in as the variables that are live after them, and ends as those live before.
    """
    kept: list[Stmt] = []
    for s in reversed(stmts):
        if isinstance(s, If):
            live_if_not = set(live)
            yes = remove_dead_code(s.then.stmts, live)
            no = remove_dead_code(s.otherwise.stmts, live_if_not)
            live |= live_if_not
            if _does_nothing(yes + no):
                continue
            (s,) = when(s.condition, yes, [] if _does_nothing(no) else no)
        elif isinstance(s, While | For):
            before = set(live)
            s = _live_loop(s, before)
            if isinstance(s, For) and _does_nothing(s.body.stmts):
                continue
            live |= before
        elif var := _plain_target(s):
            if var not in live and not any(map(has_effect, walk(s))):
                continue
            live.discard(var)
        live.update(variables(*_header(s)))
        kept.append(s)
    return kept[::-1]


def _does_nothing(stmts: Sequence[Stmt]) -> bool:
    return all(isinstance(s, Declare) for s in stmts)


def _live_loop(loop: While | For, live: set[Var]) -> While | For:
    live.update(variables(*_header(loop)))
    while True:
        before = set(live)
        body = remove_dead_code(loop.body.stmts, before)
        before -= set(declared(loop.body))
        if before <= live:
            return replace(loop, body=Block(tuple(body)))
        live |= before


def narrow_scopes(stmts: Sequence[Stmt]) -> list[Stmt]:
    """`stmts` with each declaration just ahead of the first statement that needs it."""
    return _Scopes().narrow(stmts, [])


@dataclass
class _Use:
    """Of some code: what it `mentions`, may read before it sets it, and surely `sets`."""

    mentions: set[Var]
    reads: set[Var]
    sets: set[Var]


class _Scopes:
    def __init__(self) -> None:
        self._uses: dict[int, _Use] = {}
        self._names: dict[Var, Var] = {}

    def narrow(self, stmts: Sequence[Stmt], moved_in: list[Var]) -> list[Stmt]:
        rest = [s for s in stmts if not isinstance(s, Declare)]
        own = [*reversed(moved_in), *(s.var for s in stmts if isinstance(s, Declare))]
        users: dict[Var, list[int]] = {var: [] for var in own}
        for at, s in enumerate(rest):
            for var in self._use(s).mentions & users.keys():
                users[var].append(at)
        ahead: dict[int, list[Var]] = {}
        inside: dict[int, list[Var]] = {}
        for var in own:
            for first, last in self._lifetimes(var, users[var], rest):
                moves = first == last and self._can_move_inside(var, rest[first])
                (inside if moves else ahead).setdefault(first, []).append(var)
        done: list[Stmt] = []
        for at, s in enumerate(rest):
            for var in ahead.get(at, ()):
                self._names[var] = Var(var.name, var.type)
                done.append(Declare(self._names[var]))
            done.append(map_children(s, partial(self._part, moved_in=inside.get(at, []))))
        return done

    def _part(self, node: Node, moved_in: list[Var]) -> Node:
        if isinstance(node, Block):
            return Block(tuple(self.narrow(node.stmts, moved_in)))
        return rewrite(node, partial(renamed, self._names))

    def _lifetimes(self, var: Var, users: list[int], stmts: list[Stmt]) -> list[tuple[int, int]]:
        """The first and the last of `users` in each run between which `var` is dead."""
        runs: list[tuple[int, int]] = []
        needed = False
        for at in reversed(users):
            runs.append((at, runs.pop()[1] if needed else at))
            use = self._use(stmts[at])
            needed = is_array(var) or var in use.reads or (needed and var not in use.sets)
        return runs

    def _can_move_inside(self, var: Var, s: Stmt) -> bool:
        if not isinstance(s, If | While | For) or var in variables(*_header(s)):
            return False
        return isinstance(s, If) or not (is_array(var) or var in self._use(s.body).reads)

    def _use(self, s: Stmt) -> _Use:
        if id(s) in self._uses:
            return self._uses[id(s)]
        use = self._uses[id(s)] = _Use(set(), set(), set())
        if isinstance(s, Block):
            for each in map(self._use, s.stmts):
                use.mentions |= each.mentions
                use.reads |= each.reads - use.sets
                use.sets |= each.sets
            return use
        bodies = [self._use(c) for c in children(s) if isinstance(c, Block)]
        use.reads = set(variables(*_header(s))).union(*(body.reads for body in bodies))
        if isinstance(s, If):
            use.sets = bodies[0].sets & bodies[1].sets
        elif target := _plain_target(s):
            use.sets = {target}
        use.mentions = use.reads.union(use.sets, *(body.mentions for body in bodies))
        return use
