"""The keyword arguments that polycl's functions share. `Settings.of` turns them into one object."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict

from polycl.compiler.coarsening import Coarsening
from polycl.compiler.files import AnyPath
from polycl.compiler.schedules import Schedules
from polycl.ir.target import Kind, Target
from polycl.runtime.device import Device


class Choices(TypedDict, total=False):
    """Which kernels to optimise, and how freely. A running program decides all the rest."""

    force: bool
    reassociate: bool
    kernels: Collection[str]
    skip_kernels: Collection[str]
    schedules: Schedules


class BuildOptions(Choices, total=False):
    options: str | Sequence[str]
    params: Collection[str]


class FileOptions(BuildOptions, total=False):
    """For functions that read files, and choose devices in a way of their own."""

    target: Kind | None
    preludes: Sequence[AnyPath]


class CompilerOptions(BuildOptions, total=False):
    device: Device | str | None
    target: Target | Kind | None
    llvm_passes: str
    coarsen: Coarsening | int | None


class SourceOptions(CompilerOptions, total=False):
    preludes: Sequence[tuple[str, str]]


class TreeOptions(CompilerOptions, total=False):
    preludes: Sequence[AnyPath]


def check_keywords(function: str, given: Mapping[str, object], known: type) -> None:
    """Python itself does not hold `**keywords` to their `TypedDict`."""
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument '{name}'")
