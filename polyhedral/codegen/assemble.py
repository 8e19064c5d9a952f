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
    Node,
    Pragma,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.rewrite import rewrite, substitute, variables, walk
from polycl.ir.target import Machine
from polycl.ir.types import (
    BOOL,
    LONG,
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
from polycl.polyhedral.codegen.tidy import Tidier, hide_conversions
from polycl.polyhedral.codegen.wide import LooseVectors
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise.form import rename, temporary
from polycl.polyhedral.refusal import Reason, Refusal

MAX_PRIVATE_BYTES = 128 * 1024
_CONTRACTION = {True: "DEFAULT", False: "OFF"}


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
        self._tidier = Tidier(self._prefix, scope)
        self._helpers: list[Function] = []
        self._tables = {
            d.var: replace(d.var, name=f"{self._prefix}constant{at}")
            for at, d in enumerate(self._kernel.constants)
            if qualifiers(d.var.type).space is Space.CONSTANT
        }

    def build(self, fallback_lanes: int) -> Rewritten:
        kernel, loose = self._kernel, LooseVectors(self._prefix)
        with sets.budget("simplifying the guard"):
            holds = self._helper("guard", BOOL, guard(self._model), signed=True)
        fast = fast_path(self._model, self._machine, self._group, self._groups, loose)
        choice = when(
            holds,
            [Evaluate(self._helper("fast", VOID, fast, signed=True))],
            [Evaluate(self._helper("fallback", VOID, fallback(kernel, fallback_lanes, loose), signed=False))],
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
        entry = replace(kernel.source, body=hide_conversions(Block(tuple(body))), attributes=tuple(attributes))
        tables = rename((d for d in kernel.constants if d.var in self._tables), self._tables)
        return Rewritten((*loose.typedefs(), *tables, *self._tidier.support.values()), tuple(self._helpers), entry)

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

    def _helper(self, role: str, result: Type, body: Sequence[Stmt], *, signed: bool) -> Expr:
        """Make a function of `body`, taking whatever it uses, and return a call of it.

        If `signed`, it takes the launch's sizes as `long`s, as isl's loops want them.
        """
        kernel = self._kernel
        body = self._with_constants(body)
        attributes = [Attribute("noinline")]
        if result == VOID:
            _check_private_memory(body, kernel.launch.size_type.bits)
            body = [Pragma(f"OPENCL FP_CONTRACT {_CONTRACTION[kernel.reach.contracts]}"), *body]
            attributes.append(Attribute("min_vector_width", str(8 * self._machine.vector_bytes)))
        used = variables(*body)
        inputs = (*kernel.source.params, *kernel.launch.queries, self._group, self._groups)
        sizes = kernel.launch.queries if signed else {}
        params = {
            var: Var(var.name, LONG if var in sizes else _without_restrict(var.type))
            for var in inputs
            if var in used
        }

        def rule(node: Node) -> Node:
            if isinstance(node, Ref) and node.var in params:
                return cast(ref(params[node.var]), node.type)
            return cast(node.operand, node.type) if isinstance(node, Cast) else node

        block = rewrite(Block(tuple(body)), rule)
        name, specifiers = self._prefix + role, self._scope.internal
        function = Function(name, result, (*params.values(),), block, False, specifiers, (*attributes,))
        self._helpers.append(self._tidier.tidy(function))
        args = (cast(ref(var), bare(param.type)) for var, param in params.items())
        return Call(result, name, tuple(args), builtin=False)

    def _with_constants(self, body: Sequence[Stmt]) -> list[Stmt]:
        """`body` after the declarations of the views and the private constants that it uses."""
        kernel, used = self._kernel, variables(*body)
        views = [declare(v, _viewed(v, whole)) for v, whole in kernel.views.items() if v in used]
        used += variables(*views)
        constants = [d for d in kernel.constants if d.var in used and d.var not in self._tables]
        return rename((*constants, *views, *body), self._tables)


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
