"""Optimises each kernel of a module, and puts the results in the originals' places."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from textwrap import wrap

from polycl.ir.diagnostics import InputError, Remark
from polycl.ir.nodes import Call, Comment, FeatureTest, Function, Module, Node, Stmt
from polycl.ir.rewrite import rewrite
from polycl.ir.target import Machine
from polycl.polyhedral.decision import Decision, Settings, decide
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps import Step

_GPU_MACROS = ("__NVPTX__", "__NV_CL_C_VERSION", "__AMDGCN__", "__R600__", "__GPU__")


def optimise(
    module: Module,
    machine: Machine,
    *,
    force: bool = False,
    reassociate: bool = False,
    wanted: Callable[[str], bool] = lambda _: True,
    schedules: Mapping[str, Sequence[Step]] | None = None,
) -> tuple[Module, tuple[Remark, ...]]:
    """The new module, and a remark on each kernel.

    `force` skips the tests of profitability, and `reassociate` allows sums to be reordered.
    `schedules` replace the automatic ones, by kernel; an illegal one raises `InputError`.
    """
    decisions = decide_all(module, Settings(machine, force, reassociate), wanted, schedules or {})
    done = {d.source.name: d for d in decisions if d.rewritten}
    items = _Merger(module, done, machine).items() if done else module.items
    return replace(module, items=items), tuple(d.remark for d in decisions)


def decide_all(
    module: Module,
    settings: Settings,
    wanted: Callable[[str], bool],
    schedules: Mapping[str, Sequence[Step]],
) -> list[Decision]:
    kernels = [i for i in module.items if isinstance(i, Function) and i.is_kernel and i.body]
    for name in schedules:
        if all(kernel.name != name for kernel in kernels):
            raise InputError.at(None, f"there is a schedule for '{name}', but no such kernel")
    return [
        decide(kernel, module, settings, schedules.get(kernel.name))
        if wanted(kernel.name)
        else Decision(kernel, refusal=Refusal(Reason.NOT_CHOSEN))
        for kernel in kernels
    ]


class _Merger:
    """Each new kernel stands behind a feature test, with the original as the alternative.

    Calls of a transformed kernel go to a plain copy of the original.
    """

    def __init__(self, module: Module, done: dict[str, Decision], machine: Machine) -> None:
        self._module, self._done, self._scope = module, done, FileScope(module)
        called = self._scope.called
        self._copies = {
            name: self._scope.prefix(name) + "original" for name in done if name in called
        }
        on_gpu = " || ".join(f"defined({name})" for name in _GPU_MACROS)
        self._test = f"defined(__clang__) && __SIZEOF_POINTER__ == {module.address_bits // 8}"
        is_cpu = machine.kind == "cpu"
        self._test += f" && !({on_gpu})" if is_cpu else " || defined(__NV_CL_C_VERSION)"
        self._items: list[Stmt] = []
        self._late: list[Stmt] = []

    def items(self) -> tuple[Stmt, ...]:
        for item in self._module.items:
            item = self._redirected(item)
            if isinstance(item, Function) and item.name in self._copies:
                copy = Function(self._copies[item.name], item.result, item.params, item.body)
                self._items.append(replace(copy, specifiers=self._scope.internal))
            if isinstance(item, Function) and item.body and item.name in self._done:
                self._replace(item, self._done[item.name])
            else:
                self._items.append(item)
        return (*self._items, *self._late)

    def _redirected(self, item: Stmt) -> Stmt:
        def rule(node: Node) -> Node:
            if isinstance(node, Call) and not node.builtin and node.callee in self._copies:
                return replace(node, callee=self._copies[node.callee])
            return node

        return rewrite(item, rule) if self._copies else item

    def _replace(self, original: Function, decision: Decision) -> None:
        """Code from helpers that are defined later may need what is declared later, too."""
        new, kernel = decision.rewritten, decision.kernel
        assert new and kernel
        helpers: Sequence[Stmt] = (*new.support, *new.helpers)
        defined = {
            item.name
            for item in self._module.items[: self._module.items.index(decision.source)]
            if isinstance(item, Function) and item.body
        }
        if not defined.issuperset(kernel.reach.helpers):
            self._late.append(FeatureTest(self._test, tuple(helpers)))
            helpers = [replace(helper, body=None) for helper in new.helpers]
        self._items.append(Comment(f"{original.name}: {decision.summary}."))
        if decision.schedule:
            self._items += map(
                Comment,
                wrap(
                    "; ".join(map(str, decision.schedule.steps)),
                    94,
                    initial_indent="Schedule: ",
                    subsequent_indent="    ",
                ),
            )
        self._items.append(
            FeatureTest(self._test, (*helpers, self._redirected(new.kernel)), (original,))
        )
