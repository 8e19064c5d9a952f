"""Puts the new kernel together.

    static bool guard(arguments, sizes) { ... }
    static void fast(arguments, sizes, group, groups) { private buffers; this group's tiles }
    static void fallback(arguments, ids, sizes) { this group's work-items }
    __kernel void name(arguments) {
        if (this work-item leads its group)
            if (guard(...)) fast(...); else fallback(...);
    }

The helpers are never inlined and call no work-item function: some runtimes would otherwise give
each work-item its own copy of their buffers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from polycl.ir.build import all_of, binary, cast, declare, literal, ref, when
from polycl.ir.layout import size_of
from polycl.ir.nodes import (
    Block,
    Call,
    Cast,
    Declare,
    Evaluate,
    Expr,
    Function,
    Pragma,
    Stmt,
    Var,
)
from polycl.ir.rewrite import substitute, variables, walk
from polycl.ir.target import Machine
from polycl.ir.types import (
    BOOL,
    ULONG,
    VOID,
    Array,
    Attribute,
    Pointer,
    Qualified,
    Space,
    Type,
    bare,
    qualifiers,
)
from polycl.polyhedral.codegen.fallback import fallback
from polycl.polyhedral.codegen.fast import fast_path
from polycl.polyhedral.codegen.guard import guard
from polycl.polyhedral.codegen.tidy import tidy
from polycl.polyhedral.codegen.wide import LooseVectors
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise.form import rename, temporary
from polycl.polyhedral.refusal import Reason, Refusal

MAX_PRIVATE_BYTES = 128 * 1024


@dataclass(frozen=True)
class Rewritten:
    """`support` declares what `helpers` need, and they what `kernel` needs."""

    support: tuple[Stmt, ...]
    helpers: tuple[Function, ...]
    kernel: Function


def assemble(model: Model, machine: Machine, fallback_lanes: int, scope: FileScope) -> Rewritten:
    return _Assembler(model, machine, scope).build(fallback_lanes)


class _Assembler:
    def __init__(self, model: Model, machine: Machine, scope: FileScope) -> None:
        self._model, self._machine, self._scope = model, machine, scope
        self._kernel = model.kernel
        self._prefix = scope.prefix(self._kernel.source.name)
        self._group, self._groups = temporary("group", ULONG), temporary("groups", ULONG)
        self._helpers: list[Function] = []
        self._tables = {
            d.var: replace(d.var, name=f"{self._prefix}constant{at}")
            for at, d in enumerate(self._kernel.constants)
            if qualifiers(d.var.type).space is Space.CONSTANT
        }

    def build(self, fallback_lanes: int) -> Rewritten:
        kernel, loose = self._kernel, LooseVectors(self._prefix)
        with sets.budget("simplifying the guard"):
            holds = self._helper("guard", BOOL, guard(self._model))
        fast = fast_path(self._model, self._machine, self._group, self._groups, loose)
        choice = when(
            holds,
            [Evaluate(self._helper("fast", VOID, fast))],
            [Evaluate(self._helper("fallback", VOID, fallback(kernel, fallback_lanes, loose)))],
        )
        leads = all_of(
            binary("<", kernel.launch.queries[a.local_id], 1) for a in kernel.launch.axes
        )
        body = when(
            leads,
            [substitute(substitute(s, self._numbering()), kernel.launch.queries) for s in choice],
        )
        attributes = [a for a in kernel.source.attributes if a.name != "vec_type_hint"]
        attributes.append(Attribute("vec_type_hint", "float8"))
        entry = replace(kernel.source, body=Block(tuple(body)), attributes=tuple(attributes))
        tables = rename((d for d in kernel.constants if d.var in self._tables), self._tables)
        return Rewritten((*loose.typedefs(), *tables), tuple(self._helpers), entry)

    def _numbering(self) -> dict[Var, Expr]:
        group, groups = literal(0, ULONG), literal(1, ULONG)
        for axis in reversed(self._kernel.launch.axes):
            count = ref(axis.num_groups)
            group = binary(
                "+",
                binary("*", group, count) if group != literal(0, ULONG) else group,
                ref(axis.group_id),
            )
            groups = binary("*", groups, count)
        return {self._group: group, self._groups: groups}

    def _helper(self, role: str, result: Type, body: Sequence[Stmt]) -> Expr:
        """Make a function of `body`, taking whatever it uses, and return a call of it."""
        kernel = self._kernel
        used = variables(*body)
        views = [
            declare(view, _viewed(view, whole))
            for view, whole in kernel.views.items()
            if view in used
        ]
        used += variables(*views)
        constants = [d for d in kernel.constants if d.var in used and d.var not in self._tables]
        body = rename((*constants, *views, *body), self._tables)
        if result == VOID:
            _check_private_memory(body, kernel.launch.size_type.bits)
            body.insert(
                0, Pragma(f"OPENCL FP_CONTRACT {'DEFAULT' if kernel.reach.contracts else 'OFF'}")
            )
        inputs = (*kernel.source.params, *kernel.launch.queries, self._group, self._groups)
        params = [var for var in inputs if var in used]
        bare_params = {var: Var(var.name, _without_restrict(var.type)) for var in params}
        width = Attribute("min_vector_width", str(8 * self._machine.vector_bytes))
        function = Function(
            self._prefix + role,
            result,
            tuple(bare_params.values()),
            Block(tuple(rename(body, bare_params))),
            specifiers=self._scope.internal,
            attributes=(Attribute("noinline"), width)
            if result == VOID
            else (Attribute("noinline"),),
        )
        self._helpers.append(tidy(function, self._scope.names))
        return Call(result, function.name, tuple(map(ref, params)), builtin=False)


def _without_restrict(t: Type) -> Type:
    """A helper spans many work-items, of which `restrict` promises nothing."""
    return bare(t) if qualifiers(t).restrict else t


def _viewed(view: Var, whole: Var) -> Expr:
    pointer: Expr = ref(whole)
    if isinstance(t := bare(whole.type), Array):
        pointer = Cast(
            Pointer(Qualified(t.element, qualifiers(t).space or qualifiers(whole.type).space)),
            pointer,
            implicit=True,
        )
    return cast(pointer, view.type)


def _check_private_memory(body: Sequence[Stmt], address_bits: int) -> None:
    arrays = [
        n.var for n in walk(*body) if isinstance(n, Declare) and isinstance(bare(n.var.type), Array)
    ]
    sizes = [size_of(var.type, address_bits) for var in arrays]
    if sum(sizes) >= MAX_PRIVATE_BYTES:
        raise Refusal(
            Reason.PRIVATE_MEMORY, arrays[sizes.index(max(sizes))].name.removeprefix(PREFIX)
        )
