"""How accesses move through memory from lane to lane, and which together cover whole vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from math import gcd

from polycl.ir.build import is_integer
from polycl.ir.builtins import Effect
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Evaluate,
    Expr,
    Index,
    IntLit,
    Node,
    Var,
)
from polycl.ir.rewrite import variables, walk
from polycl.ir.target import Machine
from polycl.ir.types import BOOL, Array, Pointer, Space, bare, pointee_of, qualifiers, scalar_of
from polycl.polyhedral.analysis.strides import Stride, is_linear, split_constant, stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.form import is_load, root, scale_of, subscript

MAX_INTERLEAVE = 4


class AccessPattern(Enum):
    """Where an access goes from one iteration of a loop to the next."""

    UNIFORM = auto()
    UNIT_STRIDE = auto()
    INTERLEAVED = auto()
    STRIDED = auto()
    GATHER = auto()


_APART = AccessPattern.STRIDED, AccessPattern.GATHER


def array_of(access: Expr) -> Var:
    found = subscript(access)
    assert found
    return found[0]


def index_of(access: Expr) -> Expr:
    found = subscript(access)
    assert found
    return found[1]


def element_stride(access: Expr, uniformity: Uniformity) -> Stride | None:
    """The stride of the subscript of `access`, in elements."""
    stride, scale = stride_of(index_of(access), uniformity), scale_of(array_of(access))
    return (
        replace(stride, step=stride.step // scale) if stride and not stride.step % scale else None
    )


def is_own(access: Expr, uniformity: Uniformity) -> bool:
    """Whether every lane, active or not, has a private copy of its own there."""
    array = array_of(access)
    kind = qualifiers(pointee_of(array.type))
    is_private = isinstance(bare(array.type), Array) and kind.space in (Space.PRIVATE, None)
    return is_private and not kind.const and element_stride(access, uniformity) == Stride(1)


def may_be_row(access: Expr, uniformity: Uniformity) -> bool:
    """Whether the lanes may well be neighbours in memory, although no stride shows it.

    So it is with reflected borders, and with ids that are taken apart and put together again.
    """
    return uniformity.remembered(_may_be_row, access)


def _may_be_row(access: Expr, uniformity: Uniformity) -> bool:
    index = index_of(access)
    if stride_of(index, uniformity) or is_linear(index, uniformity):
        return False
    is_dense = 0 < _factor(index, uniformity) <= scale_of(array_of(access))
    return is_dense and not uniformity.depends_on_memory(index)


def _factor(e: Expr, uniformity: Uniformity) -> int:
    """A number that usually divides the differences between the lanes' values of `e`."""
    match e:
        case _ if not uniformity.varies(e):
            return 0
        case Cast(operand=inner):
            return _factor(inner, uniformity)
        case Binary(_, "/", left, IntLit(value=by)) if by >= 16 and stride_of(left, uniformity):
            return 0
        case Binary(_, "+" | "-", left, right):
            return gcd(_factor(left, uniformity), _factor(right, uniformity))
        case Binary(_, "*", IntLit(value=by), other) | Binary(_, "*", other, IntLit(value=by)):
            return abs(by) * _factor(other, uniformity)
    return 1


def is_local_atomic(e: Call) -> bool:
    is_atomic = form.effect_of(e) is Effect.ATOMIC
    return is_atomic and qualifiers(pointee_of(e.args[0].type)).space is Space.LOCAL


def pattern_of(access: Expr, uniformity: Uniformity) -> AccessPattern:
    return uniformity.remembered(_pattern, access)


def _pattern(access: Expr, uniformity: Uniformity) -> AccessPattern:
    index = index_of(root(access))
    if not uniformity.varies(index):
        return AccessPattern.UNIFORM
    stride = element_stride(root(access), uniformity)
    if stride and abs(stride.step) == 1 and root(access) is access:
        return AccessPattern.UNIT_STRIDE
    return AccessPattern.GATHER if uniformity.depends_on_data(index) else AccessPattern.STRIDED


def element_bytes(body: Iterable[Node]) -> int:
    """The size of the widest data that `body` computes with; at least that of an `int`."""
    return max([4, *_data_bytes(body)])


def _data_bytes(body: Iterable[Node]) -> Iterator[int]:
    exprs = (n for n in walk(*body) if isinstance(n, Expr))
    data = (scalar_of(e.type) for e in exprs if is_load(e) or not is_integer(e))
    return (t.bits // 8 for t in data if t)


def lanes_for(body: Iterable[Node], machine: Machine) -> int:
    """A few wide values among narrow ones take two registers each."""
    sizes = [*_data_bytes(body)]
    is_wide = 3 * sum(size > 4 for size in sizes) > len(sizes)
    return max(2, min(16, machine.vector_bytes // (8 if is_wide else 4)))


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
    """Groups like a[4x], a[4x + 1], a[4x + 2], a[4x + 3], each in the order of memory."""
    groups: dict[tuple[Var, Expr, int], dict[int, Expr]] = {}
    for access in accesses:
        stride = _is_plain(access, uniformity, changing) and element_stride(access, uniformity)
        if stride and stride.sure and 2 <= stride.step <= MAX_INTERLEAVE:
            base, offset = split_constant(index_of(access))
            groups.setdefault((array_of(access), base, stride.step), {})[offset] = access
    return [run for (array, _, step), some in groups.items() for run in _runs(some, step, array)]


def records(accesses: Iterable[Expr], uniformity: Uniformity, lanes: int) -> list[list[Expr]]:
    """Groups like a[2j], a[2j + 1] that go lane by lane, but are one short vector in each lane."""
    groups: dict[tuple[Var, Expr], dict[int, Expr]] = {}
    for access in accesses:
        is_scalar = isinstance(access, Index) and scalar_of(access.type) not in (None, BOOL)
        if is_scalar and subscript(access) and isinstance(bare(array_of(access).type), Pointer):
            is_apart = pattern_of(access, uniformity) in _APART
            if is_apart and not may_be_row(access, uniformity):
                base, offset = split_constant(index_of(access))
                groups.setdefault((array_of(access), base), {})[offset] = access
    sizes = [size for size in (4, 2) if size <= lanes]
    return [
        run for (array, _), some in groups.items() for n in sizes for run in _runs(some, n, array)
    ]


def _runs(members: dict[int, Expr], length: int, array: Var) -> Iterator[list[Expr]]:
    """Takes out of `members`, which go by their offsets, each `length` neighbours in a row."""
    for first in sorted(members):
        places = [first + at * scale_of(array) for at in range(length)]
        if all(place in members for place in places):
            yield [members.pop(place) for place in places]


def transposable(
    body: Block, counter: Var, arrays: tuple[Var, ...], across: Uniformity
) -> tuple[list[Expr], list[Expr]]:
    """The reads and writes of `arrays` with unit stride along `counter`, but not `across` lanes.

    Every iteration makes them, and none uses an element after writing it.
    """
    along, changing = Uniformity((), counter), {**form.assigned(body), **form.declared(body)}

    def crosses(e: Expr) -> bool:
        if not (_is_plain(e, across, changing) and array_of(e) in arrays):
            return False
        stride = element_stride(e, across)
        return element_stride(e, along) == Stride(1) and (stride is None or abs(stride.step) > 1)

    stmts = [*form.unblocked(body.stmts)]
    reads, writes, spoiled = [], [], set()
    for at, s in enumerate(stmts):
        change = s.expr if isinstance(s, Evaluate) and isinstance(s.expr, Assign) else None
        if change:
            reads += [n for n in walk(change.value) if isinstance(n, Expr) and crosses(n)]
        for place in form.written_places(s):
            is_last = all(n != place for n in walk(*stmts[at + 1 :]))
            if change and place == change.target and is_last and crosses(place):
                writes.append(place)
            else:
                spoiled.add(place)
    reads = [e for e in dict.fromkeys(reads) if e not in spoiled]
    return reads, [e for e in writes if e not in spoiled]
