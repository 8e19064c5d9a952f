"""What a version is asked to be, and the record from which it can be made again."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal, TypeAlias

from polycl.compiler.files import read_preludes
from polycl.compiler.results import GPU_FORMATS
from polycl.compiler.schedules import Schedules, gather, refuse_coarsening
from polycl.compiler.settings import Settings, names
from polycl.compiler.targets import NO_DEVICE, find_target
from polycl.ir.diagnostics import InputError
from polycl.ir.target import Kind, Target
from polycl.runtime.device import Device
from polycl.runtime.options import split_options

Format: TypeAlias = Literal["neutral", "opencl", "bitcode", "spirv", "ptx", "amdgcn"]

_FORMATS: dict[str, Format] = {
    "spir64": "bitcode",
    "spirv": "spirv",
    "ptx": "ptx",
    "amdgcn": "amdgcn",
}
_KINDS: dict[str, Kind] = {"cpu": "cpu", "gpu": "gpu", "ptx": "gpu", "amdgcn": "gpu"}


@dataclass(frozen=True, slots=True)
class For:
    """A target, by its `name`, and arguments of `optimize` that apply to it alone.

    Lists add to the bundle's own, and other values replace them. `target` is the kind of schedule,
    which only spir64, spirv and devices leave open. `libraries` are those of `emit`.
    """

    name: Device | str
    options: str | Sequence[str] = ()
    target: Kind | None = None
    level: int | None = None
    force: bool = False
    preludes: Sequence[str | os.PathLike[str]] = ()
    params: Collection[str] = ()
    kernels: Collection[str] = ()
    skip_kernels: Collection[str] = ()
    reassociate: bool = False
    schedules: Schedules = None
    llvm_passes: str = ""
    libraries: Sequence[str | os.PathLike[str]] = ()

    @property
    def label(self) -> str:
        return self.name.id if isinstance(self.name, Device) else self.name

    @property
    def format(self) -> Format:
        return _FORMATS.get(self._family, "opencl")

    @property
    def arch(self) -> str:
        """The default is spelled out, since a later polycl may have another."""
        if self.format not in GPU_FORMATS:
            return ""
        from polycl.llvmir.targets import describe

        return describe(self.format, self.label.partition(":")[2]).arch

    @property
    def _family(self) -> str:
        family = self.label.partition(":")[0]
        return family if family in GPU_FORMATS else self.label

    def find_target(self, kind: Kind | None, options: Sequence[str]) -> Target:
        """`kind` is the whole bundle's, if it has one."""
        if self.label in ("", NO_DEVICE):
            raise InputError.at(None, f"{self.label!r} is no target: use cpu or gpu")
        if (fixed := _KINDS.get(self._family)) and self.target not in (None, fixed):
            raise InputError.at(None, f"'{self.label}' cannot have a {self.target}'s schedule")
        if self.libraries and self.format not in GPU_FORMATS:
            raise InputError.at(None, "only ptx and amdgcn take a --library")
        if fixed or self.format != "opencl":
            return find_target(NO_DEVICE, fixed or self.target or kind or "cpu")
        return find_target(self.name, self.target or kind, options)

    def settings(self, common: For, file: Path) -> Settings:
        """The settings for `file`, with the `common` ones. Their target is not yet set."""
        level = next(level for level in (self.level, common.level, 2) if level is not None)
        own, shared = (gather(choices.schedules) for choices in (self, common))
        refuse_coarsening((*own, *shared), "so versions could not stand in for each other")
        both = (common, self)
        settings = Settings(
            options=tuple(word for choices in both for word in split_options(choices.options)),
            level=level,
            force=self.force or common.force,
            preludes=read_preludes([*common.preludes, *self.preludes]),
            params=_joined(common.params, self.params),
            kernels=_joined(common.kernels, self.kernels),
            skip_kernels=_joined(common.skip_kernels, self.skip_kernels),
            reassociate=self.reassociate or common.reassociate,
            schedules=shared if self.schedules is None else own,
            llvm_passes=self.llvm_passes or common.llvm_passes,
            arch=self.arch,
            libraries=tuple(map(str, self.libraries)),
        ).for_file(file)
        settings.check()
        return settings


def _joined(first: Collection[str], second: Collection[str]) -> tuple[str, ...]:
    """Sorted, since a set has no order."""
    return tuple(sorted({*names(first), *names(second)}))


@dataclass(frozen=True, slots=True)
class Recipe:
    """`Settings` as plain data, without any path. The neutral form has no `target`."""

    format: Format
    target: Target | None = None
    options: tuple[str, ...] = ()
    level: int = 2
    force: bool = False
    params: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    skip_kernels: tuple[str, ...] = ()
    reassociate: bool = False
    schedules: dict[str, tuple[str, ...] | str] = field(default_factory=dict, hash=False)
    llvm_passes: str = ""
    arch: str = ""

    @classmethod
    def of(cls, format: Format, target: Target | None, settings: Settings) -> Recipe:
        options = tuple(word for word in settings.options if not word.startswith("-I"))
        schedules = {own.kernel: own.entry for own in settings.schedules}
        shared = {name: getattr(settings, name) for name in _SHARED}
        return cls(format, target, options, schedules=schedules, **shared)

    def settings(self) -> Settings:
        shared = {name: getattr(self, name) for name in _SHARED}
        schedules = gather(self.schedules)
        return Settings(self.target or Target(), self.options, schedules=schedules, **shared)

    @property
    def words(self) -> list[str]:
        """The options as a command line has them, but for the schedules."""
        lists = {"param": self.params, "kernel": self.kernels, "skip-kernel": self.skip_kernels}
        lists["llvm-passes"] = (self.llvm_passes,) * bool(self.llvm_passes)
        flags = ["--force"] * self.force + ["--reassociate"] * self.reassociate
        valued = (f"--{key}={value}" for key, values in lists.items() for value in values)
        return [f"-O{self.level}", *flags, *valued, *self.options]


_SHARED = {f.name for f in fields(Recipe)} - {"format", "target", "options", "schedules"}
