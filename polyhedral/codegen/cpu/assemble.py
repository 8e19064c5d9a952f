"""Puts the new kernel together.

    static bool guard(arguments, sizes) { ... }
    static void fast(arguments, sizes, worker, workers) { private buffers; this worker's tiles }
    static void fallback(arguments, sizes, worker, workers) { likewise, in the original order }
    __kernel void name(arguments) {
        if (this work-item leads its group, and is a worker)
            if (guard(...)) fast(...); else fallback(...);
    }

Where work-items cooperate, every leader runs its own group, unless it pays to run several.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from polycl.ir.build import all_of, binary, cast, declare, long, ref, when
from polycl.ir.nodes import (
    AddressOf,
    Block,
    Call,
    Declare,
    Evaluate,
    Expr,
    FeatureTest,
    Return,
    Stmt,
    Unary,
)
from polycl.ir.rewrite import rewrite, substitute, walk
from polycl.ir.target import Machine
from polycl.ir.types import BOOL, INT, VOID, Attribute, Pointer, Qualified, Space, bare, qualifiers
from polycl.polyhedral.codegen.cpu.bit_fields import WITH_AVX512, BitFields
from polycl.polyhedral.codegen.cpu.extremes import hide_extremes, if_called, unknown_zero
from polycl.polyhedral.codegen.cpu.fallback import fallback, fallback_lanes
from polycl.polyhedral.codegen.cpu.fast import fast_path
from polycl.polyhedral.codegen.cpu.inductions import hide_inductions
from polycl.polyhedral.codegen.cpu.large_loops import fence_large_loops
from polycl.polyhedral.codegen.cpu.partition import Cut, Workers
from polycl.polyhedral.codegen.cpu.phases import ScheduledPhase, with_schedules
from polycl.polyhedral.codegen.guard import guard
from polycl.polyhedral.codegen.helpers import Helpers, moved_local
from polycl.polyhedral.codegen.rewritten import Rewritten
from polycl.polyhedral.codegen.tidy import hide_conversions
from polycl.polyhedral.groups.atomics import as_plain
from polycl.polyhedral.groups.nests import Layout, lowered
from polycl.polyhedral.groups.phases import (
    FALLBACK_BYTES,
    FAST_BYTES,
    Phased,
    fallback_phases,
    is_bound_to_groups,
)
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import declared, rename, temporary
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.maths.library import ON_INTELS_CPU_RUNTIME
from polycl.polyhedral.vectorise.strip_mining import strip_mine

_ON_RECENT_POCL = "defined(POCL_DEVICE_ADDRESS_BITS) && __clang_major__ >= 19"
_INTELS_BLOCK = 16
"""Intel's runtime takes a wider grid of groups in blocks, which defeats the prefetcher."""


def assemble(model: Model, machine: Machine, scope: FileScope, *, force: bool) -> Rewritten:
    kernel, workers = model.kernel, Workers(machine.compute_units)
    helpers = Helpers(kernel, machine, scope, (workers.number, workers.total))
    with sets.budget("simplifying the guard"):
        tests = guard(model, force=force)
    holds = helpers.add("guard", BOOL, tests.as_function())
    fast = Evaluate(helpers.add("fast", VOID, fast_path(model, workers, helpers.memory)))
    is_needed = is_bound_to_groups(kernel) or not tests.is_formality
    lanes = fallback_lanes(kernel, machine) if is_needed else 1  # Vectors take long to build.
    plain_path = fallback(kernel, lanes, workers, helpers.memory)
    slow = Evaluate(helpers.add("fallback", VOID, plain_path, signed=False))
    if is_bound_to_groups(kernel):
        choice = when(holds, _if_elected(kernel, workers, fast), [slow])
        return _rewritten(kernel, helpers, _in_leaders(kernel, choice))
    return _rewritten(kernel, helpers, _in_workers(kernel, workers, when(holds, [fast], [slow])))


def assemble_phases(
    kernel: Kernel,
    phased: Phased,
    layouts: Mapping[str, Layout],
    scheduled: Mapping[str, ScheduledPhase],
    machine: Machine,
    scope: FileScope,
) -> Rewritten:
    views = {view: whole for own in scheduled.values() for view, whole in own.views.items()}
    kernel, phased = replace(kernel, views=kernel.views | views), with_schedules(phased, scheduled)
    make = _by_tiles if phased.box.tiles else _by_groups
    return make(kernel, phased, *lowered(phased, layouts), machine, scope)


def _by_tiles(
    kernel: Kernel, phased: Phased, test: Expr, work: list[Stmt], machine: Machine, scope: FileScope
) -> Rewritten:
    """Only a launch with huge ids or idle dimensions fails the guard, so the fallback is scalar."""
    workers = Workers(machine.compute_units)
    helpers = Helpers(kernel, machine, scope, (workers.number, workers.total))
    holds = helpers.add("guard", BOOL, [Return(cast(test, BOOL))], signed=False)
    cuts = [
        Cut(
            a.letter,
            long(ref(a.global_offset)),
            long(ref(a.global_size)),
            t.size,
            t.unit,
            t.begin,
            t.end,
        )
        for a, t in phased.box.tiles.items()
    ]
    tiles = workers.partition(cuts, strip_mine(work, helpers.memory))
    fast = helpers.add("fast", VOID, tiles, spare=FAST_BYTES)
    slow = helpers.add("fallback", VOID, fallback(kernel, 1, workers, helpers.memory), signed=False)
    choice = when(holds, [Evaluate(fast)], [Evaluate(slow)])
    return _rewritten(kernel, helpers, _in_workers(kernel, workers, choice))


def _by_groups(
    kernel: Kernel, phased: Phased, test: Expr, work: list[Stmt], machine: Machine, scope: FileScope
) -> Rewritten:
    """`__local` variables must be declared outermost, so they stay in the kernel.

    Their addresses pass through volatile pointers. A compiler that saw them as constants would put
    them into the helper, where PoCL gives all groups the same memory.
    """
    source, shared = kernel.source, kernel.shared
    workers, tables = Workers(machine.compute_units), phased.tables
    helpers = Helpers(kernel, machine, scope, (*shared, workers.number, workers.total))
    if tables.arrays:
        work = [
            *map(Declare, tables.arrays),
            *workers.each_group(kernel.launch, tables.is_repeat, work),
        ]
    taken = {n.callee for n in walk(source) if isinstance(n, Call)} | scope.names
    taken |= {parameter.name for parameter in source.params}
    moved = {}
    for at, var in enumerate(shared.values()):
        name = f"{PREFIX}{var.name}_{at}" if var.name in taken else var.name
        moved[var] = moved_local(var, name, source.loc)
        taken.add(name)
    called = (var for helper in kernel.reach.helpers.values() for var in declared(helper))
    if any(qualifiers(var.type).space is Space.LOCAL for var in called):
        raise Refusal(Reason.UNSUPPORTED, "a __local variable that cannot be moved", source.loc)
    hidden = {p: temporary(p.name + "_at", Qualified(bare(p.type), volatile=True)) for p in shared}
    hide = [
        declare(hidden[pointer], AddressOf(Pointer(moved[var].type), ref(moved[var])))
        for pointer, var in shared.items()
    ]
    holds = helpers.add("guard", BOOL, [Return(cast(test, BOOL))], signed=False)

    def generated(body: list[Stmt]) -> list[Stmt]:
        return [rewrite(s, as_plain) for s in strip_mine(body, helpers.memory)]

    fast, slow = (
        helpers.add(role, VOID, generated(body), signed=signed, spare=spare)
        for role, body, signed, spare in (
            ("fast", work, True, FAST_BYTES),
            ("fallback", lowered(fallback_phases(kernel), {})[1], False, FALLBACK_BYTES),
        )
    )
    ours: list[Stmt] = [Evaluate(fast)]
    if tables.arrays:
        ours = _if_elected(kernel, workers, Evaluate(fast))
    elif machine.vectorises and len(kernel.axes) > 1:
        rows = Evaluate(helpers.add("rows", VOID, workers.each_group(kernel.launch, None, ours)))
        is_wide = binary(">", ref(kernel.launch.axes[0].num_groups), _INTELS_BLOCK)
        ours = when(is_wide, _if_elected(kernel, workers, rows), ours)
    choice = rename(when(holds, ours, [Evaluate(slow)]), hidden)
    body = [*map(Declare, moved.values()), *_in_leaders(kernel, [*hide, *choice])]
    return _rewritten(kernel, helpers, body)


def _in_workers(kernel: Kernel, workers: Workers, work: list[Stmt]) -> list[Stmt]:
    may_work, election, works = workers.elect(kernel.launch)
    return _in_leaders(kernel, [*election, *when(works, work)], _leave_unless(may_work))


def _if_elected(kernel: Kernel, workers: Workers, work: Stmt) -> list[Stmt]:
    may_work, election, works = workers.elect(kernel.launch)
    return when(may_work, [*election, *when(works, [work])])


def _leave_unless(test: Expr) -> tuple[Stmt, ...]:
    return tuple(when(Unary(INT, "!", test), [Return()]))


def _in_leaders(kernel: Kernel, work: list[Stmt], opening: Sequence[Stmt] = ()) -> list[Stmt]:
    """`work` for one work-item of each group, chosen so that the others cost next to nothing.

    Most compilers make a bound of the test for the first. Intel's pays for each such bound in every
    group, so dimensions that the kernel does not use get none. PoCL 7 runs through all work-items
    after the first, but skips to the last.
    """
    axes, bounded = kernel.launch.axes, kernel.dimensions
    firsts = [binary("<", ref(a.local_id), 1) for a in axes]
    lasts = [binary("==", binary("+", ref(a.local_id), 1), ref(a.local_size)) for a in axes]
    last, usual = (_leave_unless(all_of(t)) for t in (lasts, firsts[:bounded] + lasts[bounded:]))
    stmts = (*opening, FeatureTest(_ON_RECENT_POCL, last, usual), *work)
    return [hide_conversions(substitute(s, kernel.launch.queries)) for s in stmts]


def _rewritten(kernel: Kernel, helpers: Helpers, body: list[Stmt]) -> Rewritten:
    """The hint stops a vendor's vectoriser from making slow, masked copies of the helpers."""
    attributes = [a for a in kernel.source.attributes if a.name != "vec_type_hint"]
    attributes.append(Attribute("vec_type_hint", "float8"))
    entry = replace(kernel.source, body=Block(tuple(body)), attributes=tuple(attributes))
    zero = unknown_zero(helpers.prefix + "zero", helpers.specifiers, ON_INTELS_CPU_RUNTIME)
    no_bits = unknown_zero(helpers.prefix + "noBits", helpers.specifiers, WITH_AVX512)
    support = [hide_extremes(item, zero) for item in helpers.support()]
    functions = [hide_inductions(hide_extremes(f, zero), zero) for f in helpers.functions]
    functions = [*map(fence_large_loops, functions)]
    fields = BitFields((*support, *functions), no_bits)
    support, functions = [*map(fields.hide, support)], [*map(fields.hide, functions)]
    zeros = (f for each in (zero, no_bits) for f in if_called(each, *support, *functions))
    return Rewritten((*zeros, *support), tuple(functions), entry)
