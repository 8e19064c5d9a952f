"""Optimises each kernel of a module, and puts the results in the originals' places."""

import re
from collections.abc import Sequence
from dataclasses import replace
from textwrap import wrap

from polycl.ir.diagnostics import InputError, Remark
from polycl.ir.nodes import Comment, Expr, FeatureTest, Function, Module, Node, Stmt
from polycl.ir.rewrite import walk
from polycl.ir.target import CPU_COMPILERS, CPU_MACRO, Machine
from polycl.ir.types import DOUBLE, element_of
from polycl.polyhedral.decision import Decision, Settings, decide
from polycl.polyhedral.names import FileScope, redirected
from polycl.polyhedral.refusal import Reason, Refusal

_CHOICE_OF_COMPILERS = (
    f"The optimised kernels are for: {', '.join(CPU_COMPILERS)}. They are not known to run right "
    f"elsewhere, so any other compiler takes the originals, unless {CPU_MACRO} is defined."
)


def optimise(module: Module, settings: Settings) -> tuple[Module, tuple[Remark, ...]]:
    """The new module, and a remark on each kernel. An illegal schedule raises `InputError`."""
    decisions = decide_all(module, settings)
    done = {d.source.name: d for d in decisions if d.rewritten}
    if done:
        # The output undefines the options' macros that it mentions, and this one must reach it.
        defined = tuple(name for name in module.environment.defined if name != CPU_MACRO)
        items = _Merger(module, done, settings.machine).items()
        module = replace(
            module, items=items, environment=replace(module.environment, defined=defined)
        )
    return module, tuple(d.remark for d in decisions)


def decide_all(module: Module, settings: Settings) -> list[Decision]:
    for name in settings.schedules:
        if all(kernel.name != name for kernel in module.kernels):
            raise InputError.at(None, f"there is a schedule for '{name}', but no such kernel")
    return [
        decide(kernel, module, settings, settings.schedules.get(kernel.name))
        if settings.wanted(kernel.name)
        else Decision(kernel, refusal=Refusal(Reason.NOT_CHOSEN))
        for kernel in module.kernels
    ]


def _feature_test(machine: Machine, address_bits: int) -> str:
    """Which compilers take the new kernels."""
    clang = f"defined(__clang__) && __SIZEOF_POINTER__ == {address_bits // 8}"
    if machine.kind != "cpu":
        return f"{clang} || defined(__NV_CL_C_VERSION)"
    known = (" && ".join(signs) for signs in ((CPU_MACRO,), *CPU_COMPILERS.values()))
    tests = (re.sub(r"\w+", r"defined(\g<0>)", signs) for signs in known)
    lines = (line for test in tests for line in wrap(f"|| {test}", 90, subsequent_indent="   "))
    return f"{clang} && (" + " \\\n    ".join(lines).removeprefix("|| ") + ")"


def _is_double(node: Node) -> bool:
    """A GPU without doubles takes a literal such as 0.5 for a float, but not what is made of it."""
    return isinstance(node, Expr) and element_of(node.type) == DOUBLE


class _Merger:
    """Each new kernel stands behind a feature test, with the original as the alternative.

    Calls of a transformed kernel go to a plain copy of the original.
    """

    def __init__(self, module: Module, done: dict[str, Decision], machine: Machine) -> None:
        self._module, self._done, self._scope = module, done, FileScope(module)
        self._copies = self._scope.copies(done)
        self._test = _feature_test(machine, module.address_bits)
        self._is_gpu = machine.kind == "gpu"
        self._items: list[Stmt] = []
        if machine.kind == "cpu":
            self._items += map(Comment, wrap(_CHOICE_OF_COMPILERS, 94))
        self._late: list[Stmt] = []

    def items(self) -> tuple[Stmt, ...]:
        for item in self._module.items:
            item = redirected(item, self._copies)
            if isinstance(item, Function) and item.name in self._copies:
                copy = Function(self._copies[item.name], item.result, item.params, item.body)
                self._items.append(replace(copy, specifiers=self._scope.internal))
            if isinstance(item, Function) and item.body and item.name in self._done:
                self._replace(item, self._done[item.name])
            else:
                self._items.append(item)
        return (*self._items, *self._late)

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
        test = self._test
        if self._is_gpu and any(map(_is_double, walk(*helpers))):
            test = f"({test}) && defined(cl_khr_fp64)"
        if not defined.issuperset(kernel.reach.helpers):
            self._late.append(FeatureTest(test, tuple(helpers)))
            helpers = [replace(helper, body=None) for helper in new.helpers]
        self._items.append(Comment(f"{original.name}: {decision.summary}."))
        if decision.steps:
            self._items += map(
                Comment,
                wrap(
                    "; ".join(map(str, decision.steps)),
                    94,
                    initial_indent="Schedule: ",
                    subsequent_indent="    ",
                ),
            )
        self._items.append(
            FeatureTest(test, (*helpers, redirected(new.kernel, self._copies)), (original,))
        )
