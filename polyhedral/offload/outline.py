"""Writes a region's kernels, and the host function that launches them.

That function speaks to the host's runtime through calls of builtins that only it has:
`unforeseen`, `open`, `array`, `touch`, `fill`, `upload`, `first`, `buffer`, `integer`, `real`,
`launch`, `finish`, `min` and `max`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import islpy as isl

from polycl.ir import builtins
from polycl.ir.build import binary, call, declare, is_integer, literal, long, negation, ref, when
from polycl.ir.identifiers import is_reserved
from polycl.ir.layout import size_of
from polycl.ir.nodes import Block, Declare, Expr, For, Function, Module, Node, Return, Stmt, Var
from polycl.ir.regions import Offloaded, Region, Unfit
from polycl.ir.rewrite import rewrite, variables
from polycl.ir.types import INT, LONG, UINT, VOID, pointee_of, size_t
from polycl.polyhedral.codegen.guard import tests_of_arguments
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.codegen.tidy import Tidier
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.extract import extract_sequential
from polycl.polyhedral.model.handles import AUXILIARY, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import NotAffine, affine
from polycl.polyhedral.model.tree import Loop, Statement, Tree, nest, places, statements
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import normalise
from polycl.polyhedral.normalise.form import (
    declared,
    is_array,
    subscript,
    temporary,
    with_subscript,
)
from polycl.polyhedral.offload.clusters import Cluster
from polycl.polyhedral.offload.mapping import HostLoop, Launch, Plan
from polycl.polyhedral.offload.planning import planned, require_gain
from polycl.polyhedral.offload.transfers import Transfers, require_affine, runtime_call
from polycl.polyhedral.refusal import Refusal
from polycl.polyhedral.vectorise.loops import Planned

_LIKE_A_MACRO = re.compile(r"_[A-Z]\w*|[A-Z]+_[A-Z0-9_]+")


def outline(region: Region, first_kernel: int, *, force: bool) -> Offloaded:
    """The program's earlier regions have `first_kernel` kernels. Raises `Unfit`."""
    try:
        model = extract_sequential(normalise(region.function, Module((region.function,))))
        require_affine(model)
        model, plan = planned(model)
        require_gain(plan, force=force)
        with sets.budget("generating its code"):
            return _Writer(region, model, first_kernel).written(plan)
    except Refusal as refusal:
        raise Unfit(str(refusal), refusal.location) from None
    except NotAffine:
        raise Unfit("a subscript is not affine") from None


class _Writer:
    def __init__(self, region: Region, model: Model, first_kernel: int) -> None:
        self._region, self._model, self._symbols = region, model, model.symbols
        used = variables(*(part for s in statements(model.tree) for part in s.body))
        self._arrays = [var for var in region.function.params if is_array(var) and var in used]
        self._homeless = [var for var in used if is_array(var) and var not in self._arrays]
        self._buffers = [*self._arrays, *self._homeless]
        self._first_kernel, self._kernels = first_kernel, list[Function]()

    def written(self, plan: Plan) -> Offloaded:
        region, symbols = self._region, self._symbols
        transfers = Transfers(self._model, self._buffers, {*region.lengths, *self._homeless})
        loops = IslTree(self._host(plan, ()), {}, symbols).code(sets.everything())
        watched = [*self._buffers, *region.watched]
        body = [
            *when(negation(call("open", INT, literal(len(watched)))), [Return(literal(0))]),
            *(self._announced(number, var) for number, var in enumerate(watched)),
            *transfers.touches,
            *(
                runtime_call("touch", at, 0, 0, 0, 1)
                for at in range(len(self._buffers), len(watched))
            ),
            *when(call("upload", INT, literal(len(self._buffers))), loops),
            Return(call("finish", INT)),
        ]
        model = self._model.assuming(transfers.assumptions)
        body = [*(rewrite(s, _saying_why) for s in tests_of_arguments(model, body)), *body]
        host = replace(region.function, result=INT, body=Block(tuple(body)))
        return Offloaded(region, _tidy(host), tuple(self._kernels), _summary(plan))

    def _announced(self, number: int, var: Var) -> Stmt:
        """Scalars in memory and copies of scratch arrays have no home on the host."""
        home = literal(0) if var in self._homeless else ref(var)
        length = ref(self._region.lengths[var]) if var in self._region.lengths else 0
        return runtime_call("array", number, home, size_of(pointee_of(var.type)), length)

    def _host(self, plan: Plan, outer: tuple[LoopId, ...]) -> Tree:
        name = self._symbols.companion(AUXILIARY.companion(f"step{len(outer)}"), "iteration")
        return tuple(
            Loop(name, self._host(step.body, (*outer, name)))
            if isinstance(step, HostLoop)
            else self._launch(step, outer)
            for step in plan
        )

    def _launch(self, launch: Launch, outer: tuple[LoopId, ...]) -> Statement:
        """The ids start at `firsts`, so that the NDRange is just the box around the band."""
        symbols = self._symbols
        ids = [
            symbols.companion(AUXILIARY, f"{letter}_id") for letter in "ijk"[: launch.dimensions]
        ]
        order = _fixed(launch.order, [*outer, *ids])
        points = order.domain().params()
        iterations = sets.eliminate(points, ids)
        boxes = [_range(sets.eliminate(points, set(ids) - {name}), name) for name in reversed(ids)]
        values: dict[Var, Expr] = {}
        opening: list[Stmt] = []
        inside = IslTree(self._tree_of(launch.clusters), {}, symbols).code(iterations, order)
        for depth, name in enumerate(outer):
            if symbols.iterators[name] in variables(*inside):
                values[given := temporary(f"step{depth}", LONG)] = affine(Poly.of(name))
                opening.append(declare(symbols.iterators[name], ref(given)))
        for axis, (name, (first, _)) in enumerate(zip(reversed(ids), boxes, strict=True)):
            position = long(call("get_global_id", size_t(64), literal(axis, UINT)))
            if first.constant is None:
                values[given := temporary(f"first{axis}", LONG)] = affine(first)
            start = affine(first) if first.constant is not None else ref(given)
            opening.append(declare(symbols.iterators[name], binary("+", position, start)))
        kernel = self._kernel([*opening, *inside], values)
        sizes = [*(affine(last - first + 1) for first, last in boxes), *[long(1)] * 3][:3]
        calls = [self._passed(var, values) for var in kernel.params]
        self._kernels.append(_tidy(kernel))
        number = self._first_kernel + len(self._kernels) - 1
        calls.append(runtime_call("launch", number, launch.dimensions, *sizes))
        return Statement(StatementId(f"K{number}"), iterations, tuple(calls))

    def _tree_of(self, clusters: Sequence[Cluster]) -> Tree:
        """Each cluster as one statement, whose body has its own loops in their original order."""
        symbols, nodes = self._symbols, list[Loop | Statement]()
        for cluster in clusters:
            body = statements(cluster.body)[0].body
            if len(cluster.body) > 1 or isinstance(cluster.body[0], Loop):
                scopes = _scopes(self._model, cluster)
                inner = IslTree(cluster.body, scopes, symbols).code(cluster.domain)
                known = (
                    declare(symbols.iterators[n], affine(Poly.of(n))) for n in cluster.iterators
                )
                body = (*known, *inner)
            else:
                body = (*map(Declare, cluster.private), *body)
            nodes += nest(cluster.iterators, (Statement(cluster.name, cluster.domain, body),))
        return tuple(nodes)

    def _kernel(self, body: list[Stmt], values: dict[Var, Expr]) -> Function:
        """A buffer holds only a run of its array, so subscripts count from the first of that."""
        starts = {array: temporary(f"{array.name}_first", LONG) for array in self._buffers}

        def rule(node: Node) -> Node:
            if isinstance(node, Expr) and (found := subscript(node)) and found[0] in starts:
                return with_subscript(node, found[0], binary("-", found[1], ref(starts[found[0]])))
            return node

        block = rewrite(Block((*self._symbols.definitions(body), *body)), rule)
        values |= {
            start: call("first", LONG, literal(self._buffers.index(a)))
            for a, start in starts.items()
        }
        used, function = variables(block), self._region.function
        params = tuple(var for var in (*function.params, *self._homeless, *values) if var in used)
        return Function(
            f"{function.name}_{len(self._kernels)}", VOID, params, block, True, loc=function.loc
        )

    def _passed(self, var: Var, values: dict[Var, Expr]) -> Stmt:
        if is_array(var):
            return runtime_call("buffer", self._buffers.index(var))
        value = values.get(var, ref(var))
        return runtime_call("integer" if is_integer(ref(var)) else "real", value, size_of(var.type))


def _saying_why(node: Node) -> Node:
    return Return(call("unforeseen", INT)) if isinstance(node, Return) else node


def _range(values: isl.Set, name: LoopId) -> tuple[Poly, Poly]:
    """The first and the last `name` among `values`; by their hull if possible: it is simpler."""
    for each in (values.simple_hull().to_set(), values):
        if ends := sets.bounds(each, Poly.of(name), [name]):
            return ends
    raise Unfit("a parallel loop has no bounds")


def _fixed(order: isl.UnionMap, names: list[LoopId]) -> isl.UnionMap:
    """`order` with its first dimensions as the parameters `names`."""
    parts: list[isl.Map] = []
    order.foreach_map(parts.append)
    fixed = isl.UnionMap("{}")
    for part in parts:
        for at, name in enumerate(names):
            part = part.set_dim_name(isl.dim_type.out, at, name)
        count = part.dim(isl.dim_type.param)
        fixed = fixed.union(
            part.move_dims(isl.dim_type.param, count, isl.dim_type.out, 0, len(names))
        )
    return fixed


def _scopes(model: Model, cluster: Cluster) -> dict[tuple[int, ...], list[Var]]:
    """Each private variable is declared in the loop that the source declared it in."""
    scopes: dict[tuple[int, ...], list[Var]] = {}
    for var in cluster.private:
        user = next(p for p in places(cluster.body) if var in variables(*p.statement.body))
        scopes.setdefault(
            user.positions[: len(model.private[var]) - len(cluster.iterators)], []
        ).append(var)
    return scopes


def _tidy(function: Function) -> Function:
    def plain(n: Node) -> Node:
        return For(n.init, n.condition, n.step, n.body) if isinstance(n, Planned) else n

    scope = FileScope(Module(()))
    if function.is_kernel:
        names = {var.name for var in (*function.params, *declared(function))}
        scope.names |= {n for n in names if is_reserved(n) or builtins.lookup(n)}
        scope.names |= set(filter(_LIKE_A_MACRO.fullmatch, names))
    tidier = Tidier("", scope, extremes=() if function.is_kernel else [LONG])
    return tidier.tidy(rewrite(function, plain))


def _summary(plan: Plan) -> str:
    def words(step: HostLoop | Launch) -> str:
        if isinstance(step, HostLoop):
            return f"a loop on the host around [{_summary(step.body)}]"
        return f"a {step.dimensions}-D launch" if step.dimensions else "one work-item"

    runs = ((text, len(list(run))) for text, run in groupby(map(words, plan)))
    return ", ".join(text + f" {count} times" * (count > 1) for text, count in runs)
