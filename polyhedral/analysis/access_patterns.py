"""Accesses that are far apart from lane to lane, but together cover whole vectors of memory."""

from collections.abc import Iterable

from polycl.ir.build import binary, cast, holds, is_integer
from polycl.ir.nodes import Assign, Binary, Block, Cast, Evaluate, Expr, IntLit, Stmt, Var
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import BOOL, Family, scalar_of
from polycl.polyhedral.analysis.uniformity import Stride, Uniformity
from polycl.polyhedral.normalise.form import assigned, declared, is_load, subscript, written_places

MAX_INTERLEAVE = 4


def array_of(access: Expr) -> Var:
    found = subscript(access)
    assert found
    return found[0]


def index_of(access: Expr) -> Expr:
    found = subscript(access)
    assert found
    return found[1]


def _is_plain(e: Expr, uniformity: Uniformity, changing: dict[Var, None]) -> bool:
    """Whether `e` is a whole scalar in memory, at an index that can be computed ahead."""
    if not subscript(e) or scalar_of(e.type) in (None, BOOL):
        return False
    index = index_of(e)
    is_invariant = changing.keys().isdisjoint(variables(index)) and not any(
        map(is_load, walk(index))
    )
    return is_invariant and not uniformity.depends_on_data(index)


def interleave_groups(
    accesses: Iterable[Expr], uniformity: Uniformity, changing: dict[Var, None]
) -> list[list[Expr]]:
    """Sets like a[4x], a[4x + 1], a[4x + 2], a[4x + 3], each in the order of memory."""
    groups: dict[tuple[Var, Expr, int], dict[int, Expr]] = {}
    for access in accesses:
        slope = (
            uniformity.slope(index_of(access)) if _is_plain(access, uniformity, changing) else None
        )
        if slope and slope.sure and 2 <= slope.step <= MAX_INTERLEAVE:
            base, offset = _split_constant(index_of(access))
            groups.setdefault((array_of(access), base, slope.step), {})[offset] = access
    found = []
    for (_, _, step), members in groups.items():
        for first in sorted(members):
            if all(first + at in members for at in range(step)):
                found.append([members.pop(first + at) for at in range(step)])
    return found


def _split_constant(e: Expr) -> tuple[Expr, int]:
    """`e` as something plus a constant, looking only through arithmetic that cannot wrap."""
    t = scalar_of(e.type)
    match e:
        case Binary(_, "+" | "-", left, right) if t and (t.family is Family.SIGNED or t.bits == 64):
            (a, x), (b, y) = _split_constant(left), _split_constant(right)
            return binary(e.op, a, b), x + y if e.op == "+" else x - y
        case Cast(operand=inner) if t and (source := scalar_of(inner.type)) and is_integer(inner):
            if holds(t, source) or source.bits == t.bits == 64:
                base, offset = _split_constant(inner)
                return cast(base, t), offset
        case IntLit():
            return IntLit(e.type, 0), e.value
    return e, 0


def crossings(
    body: Block, counter: Var, arrays: tuple[Var, ...], across: Uniformity
) -> tuple[list[Expr], list[Expr]]:
    """The reads and the writes of `arrays` that adjoin the last turn's, but not the next lane's.

    Every turn of the loop over `counter` makes them, and never uses an element after writing it.
    """
    along, changing = Uniformity((), counter), {**assigned(body), **declared(body)}

    def crosses(e: Expr) -> bool:
        if not (_is_plain(e, across, changing) and array_of(e) in arrays):
            return False
        slope = across.slope(index_of(e))
        return along.slope(index_of(e)) == Stride(1) and (slope is None or abs(slope.step) > 1)

    stmts = _flat(body)
    reads, writes, spoiled = [], [], set()
    for at, s in enumerate(stmts):
        change = s.expr if isinstance(s, Evaluate) and isinstance(s.expr, Assign) else None
        if change:
            reads += [n for n in walk(change.value) if isinstance(n, Expr) and crosses(n)]
        for place in written_places(s):
            is_last = all(n != place for n in walk(*stmts[at + 1 :]))
            if change and place == change.target and is_last and crosses(place):
                writes.append(place)
            else:
                spoiled.add(place)
    return [e for e in dict.fromkeys(reads) if e not in spoiled], [
        e for e in writes if e not in spoiled
    ]


def _flat(s: Stmt) -> list[Stmt]:
    return [inner for part in s.stmts for inner in _flat(part)] if isinstance(s, Block) else [s]
