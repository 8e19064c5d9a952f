"""Puts the new kernel together.

    static bool guard(arguments, sizes) { ... }
    static void fast(arguments, sizes, worker, workers) { private buffers; this worker's tiles }
    static void fallback(arguments, sizes, worker, workers) { likewise, in the original order }
    __kernel void name(arguments) {
        if (this work-item leads its group, and is a worker)
            if (guard(...)) fast(...); else fallback(...);
    }

A kernel whose work-items cooperate keeps its own body as the fallback (see also `fences`):

    __kernel void name(arguments) {
        if (guard) { if (this work-item leads its group) fast(...); } else { original body }
    }
"""

from dataclasses import replace

from polycl.ir.build import all_of, binary, declare, ref, when
from polycl.ir.nodes import AddressOf, Block, Call, Declare, Evaluate, Expr, Var
from polycl.ir.rewrite import N, substitute, walk
from polycl.ir.target import Machine
from polycl.ir.types import BOOL, VOID, Attribute, Pointer, Qualified, bare
from polycl.polyhedral.analysis.access_patterns import lanes_for
from polycl.polyhedral.codegen.cpu.fallback import fallback, is_bound_to_groups
from polycl.polyhedral.codegen.cpu.fast import fast_path
from polycl.polyhedral.codegen.cpu.partition import Workers
from polycl.polyhedral.codegen.cpu.phases import Phased
from polycl.polyhedral.codegen.fences import BARRIER, either
from polycl.polyhedral.codegen.guard import guard
from polycl.polyhedral.codegen.helpers import Helpers
from polycl.polyhedral.codegen.rewritten import Rewritten, original_body
from polycl.polyhedral.codegen.tidy import hide_conversions
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import has_barrier, rename, temporary
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.strip_mining import strip_mine


def assemble(model: Model, machine: Machine, scope: FileScope, *, force: bool) -> Rewritten:
    kernel, workers = model.kernel, Workers(machine.compute_units)
    helpers = Helpers(kernel, machine, scope, (workers.number, workers.total))
    with sets.budget("simplifying the guard"):
        holds = helpers.add("guard", BOOL, guard(model, force=force))
    fast = Evaluate(helpers.add("fast", VOID, fast_path(model, workers, helpers.unaligned)))
    plain_path = fallback(kernel, lanes_for(kernel.body.stmts, machine), workers, helpers.unaligned)
    slow = Evaluate(helpers.add("fallback", VOID, plain_path, signed=False))
    election, works = workers.elect(kernel.launch)
    if is_bound_to_groups(kernel):
        choice = when(holds, when(works, [fast]), [slow])
    else:
        choice = when(works, when(holds, [fast], [slow]))
    body = Block(tuple(when(_leads(kernel), [*election, *choice])))
    return _rewritten(kernel, helpers, _with_queries(kernel, body))


def assemble_phases(
    kernel: Kernel, phased: Phased, machine: Machine, scope: FileScope
) -> Rewritten:
    """`__local` variables must be declared outermost, so they move ahead of the guard, and
    `__constant` ones to file scope.

    Their addresses pass through volatile pointers. A compiler that saw them as constants would put
    them into the helper, where PoCL gives all groups the same memory.
    """
    source, shared = kernel.source, kernel.shared
    helpers = Helpers(kernel, machine, scope, tuple(shared))
    assert source.body
    mentioned = {n.callee for n in walk(source) if isinstance(n, Call)} | scope.names
    moved = {
        var: Var(
            PREFIX * (var.name in mentioned) + var.name,
            plain(var.type, qualified=True),
            None,
            var.attributes,
        )
        for var in shared.values()
    }
    outermost = [s.var for s in source.body.stmts if isinstance(s, Declare)]
    arguments = "".join(a.arguments or "" for var in moved for a in var.attributes)
    if any(var not in outermost for var in moved) or any(c.isalpha() for c in arguments):
        raise Refusal(Reason.UNSUPPORTED, "a __local variable that cannot be moved", source.loc)
    hidden = {p: temporary(p.name + "_at", Qualified(bare(p.type), volatile=True)) for p in shared}
    hide = [
        declare(hidden[pointer], AddressOf(Pointer(moved[var].type), ref(moved[var])))
        for pointer, var in shared.items()
    ]
    fast = Evaluate(helpers.add("fast", VOID, strip_mine(phased.body, helpers.unaligned)))
    by_leader = Block(tuple(when(_leads(kernel), [*hide, *rename([fast], hidden)])))
    holds, by_leader = _with_queries(kernel, phased.guard), _with_queries(kernel, by_leader)
    original = original_body(kernel, helpers, moved)
    if has_barrier(kernel.body):
        choice = either(holds, by_leader.stmts, [BARRIER, *original])
    else:
        choice = when(holds, by_leader.stmts, original)
    return _rewritten(kernel, helpers, Block((*map(Declare, moved.values()), *choice)))


def _leads(kernel: Kernel) -> Expr:
    """Spelled so that the other work-items cost next to nothing."""
    return all_of(binary("<", ref(axis.local_id), 1) for axis in kernel.launch.axes)


def _with_queries(kernel: Kernel, node: N) -> N:
    return hide_conversions(substitute(node, kernel.launch.queries))


def _rewritten(kernel: Kernel, helpers: Helpers, body: Block) -> Rewritten:
    """The hint stops a vendor's vectoriser from making slow, masked copies of the helpers."""
    attributes = [a for a in kernel.source.attributes if a.name != "vec_type_hint"]
    attributes.append(Attribute("vec_type_hint", "float8"))
    entry = replace(kernel.source, body=body, attributes=tuple(attributes))
    return Rewritten(helpers.support(), tuple(helpers.functions), entry)
