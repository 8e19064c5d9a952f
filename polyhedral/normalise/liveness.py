"""Removes computations that nothing needs, and gives each variable the smallest scope it can have.

A variable that is used afresh in two places becomes two variables. Small scopes matter: what is
declared inside a loop carries nothing from one iteration to the next.
"""

from collections.abc import Sequence
from dataclasses import replace

from polycl.ir.build import when
from polycl.ir.nodes import Assign, Block, Declare, Evaluate, For, If, Node, Ref, Stmt, Var, While
from polycl.ir.rewrite import children, variables, walk
from polycl.polyhedral.normalise.form import declared, has_effect, is_array, map_blocks, rename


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
    rest = [s for s in stmts if not isinstance(s, Declare)]
    users: dict[Var, list[int]] = {}
    for at, s in enumerate(rest):
        for var in variables(s):
            users.setdefault(var, []).append(at)
    ahead: dict[int, list[Stmt]] = {}
    for var in (s.var for s in stmts if isinstance(s, Declare)):
        for run in _lifetimes(var, users.get(var, []), rest):
            own = Var(var.name, var.type)
            for at in run:
                (rest[at],) = rename([rest[at]], {var: own})
            if len(run) == 1 and _can_move_inside(own, rest[run[0]]):
                rest[run[0]] = map_blocks(rest[run[0]], lambda inner: (Declare(own), *inner))  # noqa: B023
            else:
                ahead.setdefault(run[0], []).append(Declare(own))
    return [
        new
        for at, s in enumerate(rest)
        for new in (*ahead.get(at, []), map_blocks(s, narrow_scopes))
    ]


def _lifetimes(var: Var, users: list[int], stmts: list[Stmt]) -> list[list[int]]:
    """The positions in `users`, in runs between which `var` is dead."""
    if is_array(var):
        return [users] if users else []
    runs: list[list[int]] = []
    needed = False
    for at in reversed(users):
        runs = [[at, *runs[0]], *runs[1:]] if needed else [[at], *runs]
        reads, sets = _first_use(var, [stmts[at]])
        needed = reads or (needed and not sets)
    return runs


def _first_use(var: Var, stmts: Sequence[Stmt]) -> tuple[bool, bool]:
    """Whether `stmts` may read the value that `var` had, and whether they surely replace it."""
    for s in stmts:
        if var in variables(*_header(s)):
            return True, False
        uses = [_first_use(var, c.stmts) for c in children(s) if isinstance(c, Block)]
        if any(reads for reads, _ in uses):
            return True, False
        if _plain_target(s) is var or (isinstance(s, If) and all(sets for _, sets in uses)):
            return False, True
    return False, False


def _can_move_inside(var: Var, s: Stmt) -> bool:
    if not isinstance(s, If | While | For) or var in variables(*_header(s)):
        return False
    return isinstance(s, If) or not (is_array(var) or _first_use(var, s.body.stmts)[0])
