"""Hands the schedule tree to isl, and reads the loops that isl generates for it back as IR."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import islpy as isl

from polycl.ir.build import (
    advance,
    binary,
    choose,
    declare,
    long,
    maximum,
    minimum,
    negative,
    ref,
    when,
)
from polycl.ir.nodes import Binary, Block, Comment, Conditional, Declare, Expr, IntLit, Stmt, Var
from polycl.ir.types import LONG
from polycl.polyhedral.codegen.storage import Scopes
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import AUXILIARY, StatementId
from polycl.polyhedral.model.symbols import Symbols, floor_division
from polycl.polyhedral.model.tree import Loop, Place, Statement, Tree, places
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.vectorise.loops import Planned
from polycl.polyhedral.vectorise.reductions import partial_sums

_OPERATORS = {
    **dict.fromkeys(("and_", "and_then"), "&&"),
    **dict.fromkeys(("or_", "or_else"), "||"),
    **dict.fromkeys(("div", "pdiv_q"), "/"),
    **dict.fromkeys(("pdiv_r", "zdiv_r"), "%"),
    "add": "+",
    "sub": "-",
    "mul": "*",
    "eq": "==",
    "le": "<=",
    "lt": "<",
    "ge": ">=",
    "gt": ">",
}


class IslTree:
    """`schedule` is `tree` as isl has it: a band for each loop, under a mark that names it."""

    def __init__(self, tree: Tree, scopes: Scopes, symbols: Symbols) -> None:
        self._scopes, self._symbols = scopes, symbols
        self._places = {place.statement.name: place for place in places(tree)}
        self._loops: dict[str, tuple[Loop, int]] = {}
        self._declarations: dict[str, list[Var]] = {}
        self.schedule = self._sequence(tree, ())

    def _sequence(self, tree: Tree, positions: tuple[int, ...]) -> isl.Schedule:
        parts = (self._node(node, (*positions, at)) for at, node in enumerate(tree))
        schedule = reduce(isl.Schedule.sequence, parts)
        if positions in self._scopes:
            label = f"variables {len(self._declarations)}"
            self._declarations[label] = self._scopes[positions]
            return _marked(schedule, label)
        return schedule

    def _node(self, node: Loop | Statement, positions: tuple[int, ...]) -> isl.Schedule:
        if isinstance(node, Statement):
            domain = sets.instances(node.domain, node.name, self._places[node.name].iterators)
            return isl.Schedule.from_domain(isl.UnionSet.from_set(domain))
        inside = (self._places[place.statement.name] for place in places(node.body))
        pieces = "; ".join(f"{_instance(place)} -> [({node.name})]" for place in inside)
        band = isl.MultiUnionPwAff(f"[{{ {pieces} }}]")
        schedule = self._sequence(node.body, positions).insert_partial_schedule(band)
        label = f"loop {node.name} {len(self._loops)}"
        self._loops[label] = node, len(positions) - 1
        return _marked(schedule, label)

    def code(self, context: isl.Set, order: isl.UnionMap | None = None) -> list[Stmt]:
        """The loops, for parameters that lie in `context`; with an `order`, not the tree's own.

        isl must keep the statements of one iteration together, since they share its variables.
        """
        isl.DEFAULT_CONTEXT.set_ast_build_group_coscheduled(1)
        depth = max(len(place.loops) for place in self._places.values())
        names = isl.IdList.alloc(isl.DEFAULT_CONTEXT, depth)
        for at in range(depth):
            names = names.add(isl.Id(_counter(at)))
        build = isl.AstBuild.from_context(context).set_iterators(names)
        if order is not None:
            return self._statements(build.node_from_schedule_map(order), {}, {})
        return self._statements(build.node_from_schedule(self.schedule), {}, {})

    def _statements(
        self, node: isl.AstNode, loops: dict[str, Loop], values: dict[str, Expr]
    ) -> list[Stmt]:
        def value(e: isl.AstExpr) -> Expr:
            return expression(e, lambda name: values.get(name) or self._symbols.value(name))

        match isl.ast_node_type(node.get_type()).name:
            case "block":
                nodes = node.block_get_children()
                inside = (nodes.get_at(at) for at in range(nodes.n_ast_node()))
                return [s for child in inside for s in self._statements(child, loops, values)]
            case "mark":
                label, comment = node.mark_get_id().get_name(), ""
                if label in self._loops:
                    loop, depth = self._loops[label]
                    comment = "" if any(map(_purpose, loops.values())) else _purpose(loop)
                    loops = {**loops, _counter(depth): loop}
                body = self._statements(node.mark_get_node(), loops, values)
                body = [Comment(comment), *body] if comment else body
                variables = self._declarations.get(label)
                return [Block((*map(Declare, variables), *body))] if variables else body
            case "if_":
                yes = self._statements(node.if_get_then_node(), loops, values)
                has_else = node.if_has_else_node()
                no = self._statements(node.if_get_else_node(), loops, values) if has_else else []
                return when(value(node.if_get_cond()), yes, no)
            case "for_":
                return self._for(node, loops, values, value)
        call = node.user_get_expr()
        place = self._places[StatementId(call.get_op_arg(0).get_id().get_name())]
        arguments = (value(call.get_op_arg(at)) for at in range(1, call.get_op_n_arg()))
        bound = dict[str, Expr](zip(place.iterators, arguments, strict=True))
        body = [self._symbols.lower(s, bound) for s in place.statement.body]
        return [Block(tuple(body))] if any(isinstance(s, Declare) for s in body) else body

    def _for(
        self,
        node: isl.AstNode,
        loops: dict[str, Loop],
        values: dict[str, Expr],
        value: Callable[[isl.AstExpr], Expr],
    ) -> list[Stmt]:
        name = node.for_get_iterator().get_id().get_name()
        loop, start = loops.get(name, Loop(AUXILIARY, ())), value(node.for_get_init())
        if node.for_is_degenerate():
            return self._statements(node.for_get_body(), loops, {**values, name: start})
        counter = replace(self._symbols.iterators.get(loop.name) or temporary("iteration", LONG))
        body = Block(
            tuple(self._statements(node.for_get_body(), loops, {**values, name: ref(counter)}))
        )
        test, stride = node.for_get_cond(), node.for_get_inc().get_val().to_python()
        assert _operator(test) in ("lt", "le") and test.get_op_arg(0).is_equal(
            node.for_get_iterator()
        )
        end = value(test.get_op_arg(1))
        end = _successor(end) if _operator(test) == "le" else end
        header = (
            (declare(counter, start),),
            binary("<", ref(counter), end),
            advance(counter, stride),
        )
        planned = Planned(*header, body, (), stride, loop.lanes, loop.copies, loop.transposed)
        return [
            Block(tuple(partial_sums(planned, loop.reductions))) if loop.reductions else planned
        ]


def _purpose(loop: Loop) -> str:
    """That of the statements in `loop`, if they all have the same."""
    purposes = {place.statement.purpose for place in places(loop.body)}
    return purposes.pop() if len(purposes) == 1 else ""


def _operator(e: isl.AstExpr) -> str:
    return isl.ast_expr_op_type(e.get_op_type()).name


def _counter(depth: int) -> str:
    return AUXILIARY.companion(f"counter{depth}")


def _instance(place: Place) -> str:
    return f"{place.statement.name}[{', '.join(place.iterators)}]"


def _marked(schedule: isl.Schedule, label: str) -> isl.Schedule:
    return schedule.get_root().child(0).insert_mark(isl.Id(label)).get_schedule()


def _successor(e: Expr) -> Expr:
    """`e + 1`, with the 1 folded into a constant or into both sides of a minimum."""
    match e:
        case Binary(_, "+" | "-", left, IntLit(value=value)):
            total = (value if e.op == "+" else -value) + 1
            return binary("+" if total > 0 else "-", left, abs(total))
        case Conditional(_, Binary(_, "<", a, b), then, otherwise) if (a, b) == (then, otherwise):
            return minimum(_successor(a), _successor(b))
    return binary("+", e, 1)


def condition(holds: isl.Set, context: isl.Set, symbols: Symbols) -> Expr:
    """Whether the symbols' values are among `holds`, given that they are in `context`."""
    holds = holds.gist(context).compute_divs().coalesce()
    build = isl.AstBuild.from_context(isl.Set.universe(holds.get_space()))
    return expression(build.expr_from_set(holds), symbols.value)


def expression(e: isl.AstExpr, value: Callable[[str], Expr]) -> Expr:
    """`e` in `long` arithmetic; `value` gives the expression for each name."""
    kind = isl.ast_expr_type(e.get_type()).name
    if kind == "id":
        return value(e.get_id().get_name())
    if kind == "int":
        return long(e.get_val().to_python())
    op = _operator(e)
    args = [expression(e.get_op_arg(at), value) for at in range(e.get_op_n_arg())]
    match op:
        case "min" | "max":
            return reduce(minimum if op == "min" else maximum, args)
        case "minus":
            return negative(args[0])
        case "cond" | "select":
            return choose(*args)
        case "fdiv_q":
            assert isinstance(args[1], IntLit)
            return floor_division(args[0], args[1].value)
    return binary(_OPERATORS[op], *args)
