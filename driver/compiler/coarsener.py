"""Coarsens the kernels that the settings choose, and accounts for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from polycl.compiler.coarsening import Coarsening, NewLaunch
from polycl.compiler.settings import Settings
from polycl.ir.diagnostics import InputError, Remark
from polycl.ir.nodes import Function, Module
from polycl.polyhedral.codegen.coarsening import Shape, coarsen
from polycl.polyhedral.decision import require_unexported
from polycl.polyhedral.explanation import Declined, Explanation
from polycl.polyhedral.refusal import Refusal


@dataclass(frozen=True)
class Account(Explanation):
    """Of a kernel that was to be coarsened. If it was refused, `launch` is as before."""

    launch: NewLaunch = field(default_factory=NewLaunch)


def coarsen_chosen(
    module: Module, settings: Settings, exported: Mapping[str, str]
) -> tuple[Module, dict[str | None, Account]]:
    """The new module, and accounts by kernel. A schedule that is refused raises `InputError`."""
    accounts: dict[str | None, Account] = {}
    for name in [kernel.name for kernel in module.kernels]:
        if how := settings.coarsening_of(name):
            source = next(kernel for kernel in module.kernels if kernel.name == name)
            try:
                require_unexported(source, exported)
                done = coarsen(module, source, Shape(how.factor, how.dimension, how.stride))
            except Refusal as refusal:
                if settings.schedules_of([name]):
                    message = f"the schedule of '{name}' cannot be used because {refusal}"
                    raise InputError.at(refusal.location or source.loc, message) from None
                accounts[name] = _refused(source, refusal)
            else:
                module, accounts[name] = done.module, _done(source, how, done.needs_local_size)
    return module, accounts


def _done(source: Function, how: Coarsening, needs_local_size: bool) -> Account:
    launch = NewLaunch(how.factor, how.dimension, how.factor * how.stride, needs_local_size)
    message = f"coarsened, so the launch changes: {launch}"
    remark = Remark("coarsened", message, source.name, source.loc, transformed=True)
    return Account(remark, schedule=(str(how),), launch=launch)


def _refused(source: Function, refusal: Refusal) -> Account:
    remark, reason = refusal.remark(source.name, source.loc), refusal.reason
    declined = Declined(None, reason.identifier, str(refusal), reason.advice, remark.location)
    remark = replace(remark, message=f"{remark.message}; its launch stays as it was")
    return Account(remark, declined=(declined,))
