"""Optimises each kernel of a module, and puts the results in the originals' places."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from polycl.ir.diagnostics import Remark
from polycl.ir.nodes import Call, Comment, FeatureTest, Function, Module, Node, Stmt, Verbatim
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.target import Machine
from polycl.polyhedral.codegen.assemble import Rewritten, assemble
from polycl.polyhedral.model.extract import extract
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import normalise
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduler import Schedule, schedules

_GPU_MACROS = (
    "__NVPTX__ __NV_CL_C_VERSION __AMDGCN__ __R600__ __GPU__ cl_nv_pragma_unroll cl_amd_media_ops"
)


def optimise(
    module: Module,
    machine: Machine,
    *,
    force: bool = False,
    wanted: Callable[[str], bool] = lambda _: True,
) -> tuple[Module, tuple[Remark, ...]]:
    """The new module, and a remark on each kernel. `force` skips the tests of profitability."""
    scope, remarks = FileScope(module), []
    done: dict[str, tuple[Schedule, Rewritten]] = {}
    for item in module.items:
        if isinstance(item, Function) and item.is_kernel and item.body:
            try:
                if not wanted(item.name):
                    raise Refusal(Reason.NOT_CHOSEN)
                done[item.name] = _optimise_kernel(item, module, machine, scope, force=force)
            except Refusal as refusal:
                remarks.append(refusal.remark(item.name, item.loc))
            else:
                message = f"optimised: {done[item.name][0].summary}"
                remarks.append(Remark("optimised", message, item.name, item.loc, transformed=True))
    return replace(module, items=tuple(_merge(module, done, scope))), tuple(remarks)


def _optimise_kernel(
    source: Function, module: Module, machine: Machine, scope: FileScope, *, force: bool
) -> tuple[Schedule, Rewritten]:
    """The first of the scheduler's proposals that code can be generated for."""
    if machine.kind != "cpu":
        raise Refusal(Reason.GPU_TARGET)
    if any(isinstance(item, Verbatim) and source.name in item.mentions for item in module.items):
        raise Refusal(Reason.UNSUPPORTED, "a caller")
    model = extract(normalise(source, module))
    failure = None
    for schedule in schedules(model, machine, force=force):
        try:
            return schedule, assemble(schedule.model, machine, schedule.fallback_lanes, scope)
        except Refusal as refusal:
            failure = refusal
    assert failure
    raise failure


def _merge(
    module: Module, done: dict[str, tuple[Schedule, Rewritten]], scope: FileScope
) -> list[Stmt]:
    """Calls of a transformed kernel go to a plain copy of the original."""
    calls = (
        {n.callee for n in walk(*module.items) if isinstance(n, Call) and not n.builtin}
        if done
        else set()
    )
    copies = {name: scope.prefix(name) + "original" for name in done if name in calls}

    def redirect(node: Node) -> Node:
        is_redirected = isinstance(node, Call) and not node.builtin and node.callee in copies
        return (
            replace(node, callee=copies[node.callee])
            if isinstance(node, Call) and is_redirected
            else node
        )

    items: list[Stmt] = []
    late: list[Stmt] = []
    for item in module.items:
        item = rewrite(item, redirect) if copies else item
        if isinstance(item, Function) and item.name in copies:
            items.append(
                replace(
                    item,
                    name=copies[item.name],
                    is_kernel=False,
                    specifiers=scope.internal,
                    attributes=(),
                )
            )
        if not (isinstance(item, Function) and item.body and item.name in done):
            items.append(item)
            continue
        schedule, new = done[item.name]
        helpers: Sequence[Stmt] = (*new.support, *new.helpers)
        defined = {i.name for i in items if isinstance(i, Function) and i.body}
        if not defined.issuperset(schedule.model.kernel.reach.helpers):
            late.append(FeatureTest(_is_cpu_clang(module), tuple(helpers)))
            helpers = [replace(helper, body=None) for helper in new.helpers]
        notes = (
            f"{item.name}: {schedule.summary}.",
            "Schedule: " + "; ".join(map(str, schedule.steps)),
        )
        items += map(Comment, notes)
        items.append(FeatureTest(_is_cpu_clang(module), (*helpers, new.kernel), (item,)))
    return items + late


def _is_cpu_clang(module: Module) -> str:
    """The generated code uses clang's attributes, and would be very slow on a GPU."""
    on_gpu = " || ".join(f"defined({name})" for name in _GPU_MACROS.split())
    return f"defined(__clang__) && __SIZEOF_POINTER__ == {module.address_bits // 8} && !({on_gpu})"
