"""`emit --print-after`: the IR between the normalising passes."""

from collections.abc import Iterable

from polycl.compiler.settings import Settings
from polycl.ir.diagnostics import InputError, Remark
from polycl.ir.dump import dump
from polycl.ir.nodes import Module
from polycl.polyhedral.normalise import PASSES, stages
from polycl.polyhedral.refusal import Refusal

_ALL = "all"


def check_passes(names: Iterable[str]) -> None:
    known = [*dict.fromkeys(each.name for each in PASSES), _ALL]
    for name in names:
        if name not in known:
            raise InputError.at(None, f"there is no pass {name!r}: use {', '.join(known)}")


def after_passes(module: Module, settings: Settings) -> tuple[str, tuple[Remark, ...]]:
    """The body of each chosen kernel after each pass of `print_after`, and any refusals."""
    check_passes(wanted := settings.print_after)
    dumps, remarks = [], []
    for kernel in (kernel for kernel in module.kernels if settings.wants(kernel.name)):
        try:
            for number, (name, now) in enumerate(stages(kernel, module), 1):
                if name in wanted or _ALL in wanted:
                    dumps.append(f"// {kernel.name} after pass {number}, {name}\n{dump(now.body)}")
        except Refusal as refusal:
            remarks.append(refusal.remark(kernel.name, kernel.loc))
    return "\n".join(dumps), tuple(remarks)
