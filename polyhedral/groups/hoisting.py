"""Has a leader work out only once what is costly, and the same in each of the groups that it runs.

    s = sin(l * angle);     ->      if (is_repeat) s = table[l];
                                    else table[l] = s = sin(l * angle);

Inside loops, each iteration takes the next row of the table, for as long as there is room.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from polycl.ir.build import assign, binary, element, long, ref, type_of, when
from polycl.ir.nodes import Block, Call, Declare, Evaluate, Expr, For, Node, Stmt, Var, While
from polycl.ir.rewrite import exchange, variables
from polycl.ir.types import INT, LONG, scalar_of
from polycl.polyhedral.analysis.costs import Usually, is_costly
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import buffer_for, map_blocks, temporary

_ROW, _ROWS = 512, 4
"""The entries of a table, and how many times as many it has inside a loop."""
_PADDING, _MOST_BYTES = 16, 48 * 1024


@dataclass
class Tables:
    """`arrays` last from group to group, and `is_repeat` holds in all groups but the first."""

    arrays: list[Var] = field(default_factory=list)
    is_repeat: Var = field(default_factory=lambda: temporary("is_repeat", INT))


def hoist(
    body: Block, counters: Sequence[Var], of_group: Sequence[Var], item: Expr, items: Expr
) -> tuple[Block, Tables]:
    """Work-item `item` of `items` has `counters`, and groups differ in the variables `of_group`."""
    memory = [var for var in variables(body) if not scalar_of(var.type)]
    across_groups = Uniformity(body.stmts, of_group[0], also=[*of_group, *memory])
    within_group = Uniformity(body.stmts, counters[0], also=counters)
    hoister = _Hoister(across_groups, within_group, item, items)
    stmts = hoister.statements(body.stmts, in_loop=False)
    return Block((*hoister.opening, *stmts)), hoister.tables


class _Hoister:
    """It enters only the control flow that is the same for all work-items of all groups."""

    def __init__(self, across: Uniformity, within: Uniformity, item: Expr, items: Expr) -> None:
        self._across, self._within, self._item, self._items = across, within, item, items
        self.tables, self._room = Tables(), _MOST_BYTES
        self.opening: list[Stmt] = []

    def statements(self, stmts: Iterable[Stmt], *, in_loop: bool) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s, in_loop=in_loop)]

    def _statement(self, s: Stmt, *, in_loop: bool) -> list[Stmt]:
        if isinstance(s, Evaluate):
            ahead: list[Stmt] = []
            new = exchange(s, lambda node: self._remembered(node, ahead, in_loop=in_loop))
            return [*ahead, new]
        if self._across.diverges(s) or self._within.diverges(s):
            return [s]
        in_loop |= isinstance(s, For | While)
        return [map_blocks(s, lambda body: self.statements(body, in_loop=in_loop))]

    def _remembered(self, e: Node, out: list[Stmt], *, in_loop: bool) -> Expr | None:
        if not (isinstance(e, Call) and scalar_of(e.type) and is_costly(e)):
            return None
        entries = _ROW * (_ROWS if in_loop else 1)
        size = entries * type_of(e).bits // 8
        if self._across.varies(e) or not self._within.varies(e) or size > self._room:
            return None
        self._room -= size
        value, row = temporary(e.callee, e.type), long(0)
        self.tables.arrays.append(table := buffer_for(value, entries + _PADDING, "_table"))
        if in_loop:
            row = ref(cursor := temporary("row", LONG))
            self.opening += (Declare(cursor), assign(cursor, long(0)))
        place, onwards = element(table, binary("+", row, self._item)), binary("+", row, self._items)
        fits = binary("<=", onwards, entries)
        afresh = Block((assign(value, e), *when(fits, [assign(place, ref(value))])))
        is_known = binary("&&", ref(self.tables.is_repeat), fits)
        out += (Declare(value), Usually(is_known, Block((assign(value, place),)), afresh))
        out += [assign(row, onwards)] * in_loop
        return ref(value)
