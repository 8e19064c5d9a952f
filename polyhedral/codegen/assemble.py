"""Puts the new kernel together.

    static bool guard(arguments, sizes) { ... }
    static void fast(arguments, sizes, group, groups) { private buffers; this group's tiles }
    static void fallback(arguments, ids, sizes) { this group's work-items }
    __kernel void name(arguments) {
        if (this work-item leads its group)
            if (guard(...)) fast(...); else fallback(...);
    }

A kernel whose work-items cooperate keeps its own body as the fallback:

    __kernel void name(arguments) {
        if (guard) { if (this work-item leads its group) fast(...); } else { original body }
    }
"""

from dataclasses import dataclass, replace

from polycl.ir.build import all_of, binary, cast, declare, ref, when
from polycl.ir.nodes import AddressOf, Block, Declare, Evaluate, Expr, Function, Stmt
from polycl.ir.rewrite import N, substitute
from polycl.ir.target import Machine
from polycl.ir.types import BOOL, ULONG, VOID, Attribute, Pointer, Qualified, bare
from polycl.polyhedral.codegen.fallback import fallback
from polycl.polyhedral.codegen.fast import fast_path
from polycl.polyhedral.codegen.guard import guard
from polycl.polyhedral.codegen.helpers import Helpers
from polycl.polyhedral.codegen.interleave import interleave
from polycl.polyhedral.codegen.phases import Phased
from polycl.polyhedral.codegen.tidy import hide_conversions
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import rename, temporary
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.refusal import Reason, Refusal


@dataclass(frozen=True)
class Rewritten:
    """`support` declares what `helpers` need, and they are what `kernel` needs."""

    support: tuple[Stmt, ...]
    helpers: tuple[Function, ...]
    kernel: Function


def assemble(model: Model, machine: Machine, fallback_lanes: int, scope: FileScope) -> Rewritten:
    kernel = model.kernel
    group, groups = temporary("group", ULONG), temporary("groups", ULONG)
    helpers = Helpers(kernel, machine, scope, (group, groups))
    with sets.budget("simplifying the guard"):
        holds = helpers.add("guard", BOOL, guard(model))
    fast = helpers.add("fast", VOID, fast_path(model, machine, group, groups, helpers.loose))
    slow = helpers.add(
        "fallback", VOID, fallback(kernel, fallback_lanes, helpers.loose), signed=False
    )
    body = Block(tuple(when(_leads(kernel), when(holds, [Evaluate(fast)], [Evaluate(slow)]))))
    body = substitute(body, dict(zip((group, groups), _numbering(kernel), strict=True)))
    return _rewritten(kernel, helpers, _with_queries(kernel, body))


def assemble_phases(
    kernel: Kernel, phased: Phased, machine: Machine, scope: FileScope
) -> Rewritten:
    """`__local` variables must be declared outermost, so they move ahead of the guard.

    Their addresses pass through volatile pointers. A compiler that saw them as constants would put
    them into the helper, where PoCL gives all groups the same memory.
    """
    source, shared = kernel.source, kernel.shared
    assert source.body
    moved = {var: replace(var, type=plain(var.type, qualified=True)) for var in shared.values()}
    kept = [s for s in source.body.stmts if not (isinstance(s, Declare) and s.var in moved)]
    is_outermost = len(kept) + len(moved) == len(source.body.stmts)
    if not is_outermost or any(var.name in scope.names for var in moved):
        raise Refusal(Reason.UNSUPPORTED, "a __local variable that is declared so", source.loc)
    veiled = {p: temporary(p.name, Qualified(bare(p.type), volatile=True)) for p in shared}
    veils = [
        declare(veiled[pointer], AddressOf(Pointer(moved[var].type), ref(moved[var])))
        for pointer, var in shared.items()
    ]
    helpers = Helpers(kernel, machine, scope, tuple(shared))
    fast = Evaluate(helpers.add("fast", VOID, interleave(phased.body, helpers.loose)))
    by_leader = Block(tuple(when(_leads(kernel), [*veils, *rename([fast], veiled)])))
    holds, by_leader = _with_queries(kernel, phased.guard), _with_queries(kernel, by_leader)
    choice = when(holds, by_leader.stmts, rename(kept, moved))
    return _rewritten(kernel, helpers, Block((*map(Declare, moved.values()), *choice)))


def _leads(kernel: Kernel) -> Expr:
    """Spelled so that the other work-items cost next to nothing."""
    return all_of(binary("<", ref(axis.local_id), 1) for axis in kernel.launch.axes)


def _numbering(kernel: Kernel) -> tuple[Expr, Expr]:
    """This group's number, and how many there are."""
    *lower, top = kernel.launch.axes
    group, groups = cast(ref(top.group_id), ULONG), cast(ref(top.num_groups), ULONG)
    for axis in reversed(lower):
        group = binary("+", binary("*", group, ref(axis.num_groups)), ref(axis.group_id))
        groups = binary("*", groups, ref(axis.num_groups))
    return group, groups


def _with_queries(kernel: Kernel, node: N) -> N:
    return hide_conversions(substitute(node, kernel.launch.queries))


def _rewritten(kernel: Kernel, helpers: Helpers, body: Block) -> Rewritten:
    """The hint stops a vendor's vectoriser from making slow, masked copies of the helpers."""
    attributes = [a for a in kernel.source.attributes if a.name != "vec_type_hint"]
    attributes.append(Attribute("vec_type_hint", "float8"))
    entry = replace(kernel.source, body=body, attributes=tuple(attributes))
    return Rewritten(helpers.support(), tuple(helpers.functions), entry)
