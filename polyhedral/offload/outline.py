"""Writes a region's kernels, and the host function that launches them.

That function speaks to the host's runtime through calls of builtins that only it has:
`unforeseen`, `open`, `array`, `touch`, `fill`, `cost`, `begin`, `first`, `buffer`, `integer`,
`real`, `launch`, `finish`, `min` and `max`.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import islpy as isl

from polycl.ir import builtins
from polycl.ir.build import binary, call, declare, is_integer, literal, long, negation, ref, when
from polycl.ir.identifiers import is_reserved
from polycl.ir.layout import size_of
from polycl.ir.nodes import Block, Expr, For, Function, Module, Node, Return, Stmt, Var
from polycl.ir.regions import Offloaded, Region, Unfit
from polycl.ir.rewrite import rewrite, variables, walk
from polycl.ir.target import Machine
from polycl.ir.types import INT, LONG, UINT, VOID, Attribute, Pointer, bare, pointee_of, size_t
from polycl.polyhedral.codegen.guard import tests_of_arguments
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.codegen.tidy import Tidier
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.extract import extract_sequential
from polycl.polyhedral.model.handles import AUXILIARY, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import NotAffine, affine
from polycl.polyhedral.model.tree import Loop, Statement, Tree, statements
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import normalise
from polycl.polyhedral.normalise.form import (
    declared,
    is_array,
    subscript,
    temporary,
    with_subscript,
)
from polycl.polyhedral.offload import estimates, orders
from polycl.polyhedral.offload.mapping import HostLoop, Launch, Plan
from polycl.polyhedral.offload.nests import Nests
from polycl.polyhedral.offload.planning import planned
from polycl.polyhedral.offload.transfers import Transfers, runtime_call
from polycl.polyhedral.refusal import Refusal
from polycl.polyhedral.vectorise.loops import Elementwise, Planned

TILE_BY_TILE = Attribute("reqd_work_group_size", "1, 1, 1"), Attribute("vec_type_hint", "float8")
"""Of a kernel whose work-items are tiles. There is nothing to gain across those."""
_GROUPS = (1, 1), (64, 1), (64, 4), (64, 4)
"""By a launch's dimensions."""
_LIKE_A_MACRO = re.compile(r"_[A-Z]\w*|[A-Z]+_[A-Z0-9_]+")


def outline(
    region: Region, earlier: Sequence[Offloaded], machine: Machine, *, force: bool
) -> Offloaded:
    """Regions and kernels are numbered on from the program's `earlier` ones. Raises `Unfit`."""
    try:
        model = extract_sequential(normalise(region.function, Module((region.function,))))
        form, (*ambitious, plain) = planned(model, machine, force=force)

        def written(plan: Plan) -> Offloaded:
            with sets.budget("generating its code"):
                writer = _Writer(region, form, earlier, machine)
                return writer.written(plan, estimates.original_cycles(model, machine))

        for plan in ambitious:
            with suppress(Refusal, Unfit):
                return written(plan)
        return written(plain)
    except Refusal as refusal:
        raise Unfit(str(refusal), refusal.location) from None
    except NotAffine:
        raise Unfit("a subscript is not affine") from None


class _Writer:
    def __init__(
        self, region: Region, model: Model, earlier: Sequence[Offloaded], machine: Machine
    ) -> None:
        self._region, self._model, self._symbols = region, model, model.symbols
        self._nests = Nests(model, machine)
        used = variables(*(part for s in statements(model.tree) for part in s.body))
        arrays = [var for var in used if isinstance(bare(var.type), Pointer)]
        self._arrays = [var for var in region.function.params if var in arrays]
        self._homeless = [var for var in arrays if var not in self._arrays]
        self._buffers = [*self._arrays, *self._homeless]
        self._number, self._first_kernel = len(earlier), sum(len(e.kernels) for e in earlier)
        self._kernels, self._support, self._costs = list[Function](), list[Function](), list[Stmt]()

    def written(self, plan: Plan, original_cycles: Expr) -> Offloaded:
        region, symbols, number = self._region, self._symbols, literal(self._number)
        transfers = Transfers(self._model, self._buffers, {*region.lengths, *self._homeless})
        loops = IslTree(self._host(plan, ()), {}, symbols).code(sets.everything())
        watched = [*self._buffers, *region.watched]
        counts = literal(len(self._buffers)), literal(len(watched))
        body = [
            *when(negation(call("open", INT, number, original_cycles)), [Return(literal(0))]),
            *(self._announced(number, var) for number, var in enumerate(watched)),
            *transfers.touches,
            *(
                runtime_call("touch", at, 0, 0, 0, 1)
                for at in range(len(self._buffers), len(watched))
            ),
            *self._costs,
            *when(call("begin", INT, *counts), loops),
            Return(call("finish", INT)),
        ]
        refusal = Return(call("unforeseen", INT, number))
        tests = tests_of_arguments(self._model.assuming(transfers.assumptions), body)
        tests = [rewrite(s, lambda n: refusal if isinstance(n, Return) else n) for s in tests]
        host = replace(region.function, result=INT, body=Block((*tests, *body)))
        return Offloaded(
            region,
            _tidy(host)[-1],
            tuple(self._kernels),
            tuple(self._support),
            len(watched),
            _summary(plan),
        )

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
        symbols, ids = self._symbols, self._nests.ids(launch)
        points = orders.fixed(launch.order, [*outer, *ids]).domain().params()
        points = _loosely(points) if launch.tiles else points
        iterations = sets.eliminate(points, ids)
        iterations = _loosely(iterations) if launch.tiles else iterations
        boxes = [_range(sets.eliminate(points, set(ids) - {name}), name) for name in reversed(ids)]
        values: dict[Var, Expr] = {}
        opening: list[Stmt] = []
        inside = self._nests.work_item(launch, outer, iterations)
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
        *support, kernel = _tidy(replace(kernel, attributes=TILE_BY_TILE * bool(launch.tiles)))
        self._support += support
        self._kernels.append(kernel)
        number = self._first_kernel + len(self._kernels) - 1
        group = _GROUPS[0 if launch.tiles else launch.dimensions]
        calls.append(runtime_call("launch", number, *group, *sizes))
        self._add_cost(launch, points, [*outer, *ids], inside)
        return Statement(StatementId(f"K{number}"), iterations, tuple(calls))

    def _add_cost(
        self, launch: Launch, points: isl.Set, loops: list[LoopId], inside: list[Stmt]
    ) -> None:
        """A tile's loops are vectorised, if at all, within its work-item."""
        cycles = estimates.scalar_cycles(self._model, launch, lanes := self._nests.lanes(launch))
        extents = estimates.count(
            points, loops, self._symbols, launch.outer if launch.tiles else None
        )
        launches, work_items = map(
            estimates.product, (extents[: launch.outer], extents[launch.outer :])
        )
        if launch.tiles:
            is_vectorised = any(isinstance(n, Elementwise) for n in walk(*inside))
            cycles, lanes = binary("/", cycles, lanes if is_vectorised else 1), 1
            work_items = binary("/", estimates.tiles(self._model, launch), binary("+", launches, 1))
        self._costs.append(runtime_call("cost", launches, work_items, cycles, lanes))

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


def _loosely(points: isl.Set) -> isl.Set:
    """A simpler superset. A tile that is empty costs next to nothing."""
    return points.remove_divs().coalesce()


def _range(values: isl.Set, name: LoopId) -> tuple[Poly, Poly]:
    """The first and the last `name` among `values`; by their hull if possible: it is simpler."""
    for each in (values.simple_hull().to_set(), values):
        if ends := sets.bounds(each, Poly.of(name), [name]):
            return ends
    raise Unfit("a parallel loop has no bounds")


def _tidy(function: Function) -> list[Function]:
    """With the functions that it calls first. The optimiser wants its minima spelled out."""

    def plain(n: Node) -> Node:
        return For(n.init, n.condition, n.step, n.body) if isinstance(n, Planned) else n

    scope = FileScope(Module(()))
    if function.is_kernel:
        names = {var.name for var in (*function.params, *declared(function))}
        scope.names |= {n for n in names if is_reserved(n) or builtins.lookup(n)}
        scope.names |= set(filter(_LIKE_A_MACRO.fullmatch, names))
    is_final = not function.is_kernel or function.attributes == TILE_BY_TILE
    tidier = Tidier("polycl_" * function.is_kernel, scope, extremes=[LONG] * is_final)
    function = tidier.tidy(rewrite(function, plain))
    return [*tidier.support.values(), function]


def _summary(plan: Plan) -> str:
    def words(step: HostLoop | Launch) -> str:
        if isinstance(step, Launch) and step.tiles:
            return "a wavefront of tiles"
        if isinstance(step, HostLoop):
            return f"a loop on the host around [{_summary(step.body)}]"
        return f"a {step.dimensions}-D launch" if step.dimensions else "one work-item"

    runs = ((text, len(list(run))) for text, run in groupby(map(words, plan)))
    return ", ".join(text + f" {count} times" * (count > 1) for text, count in runs)
