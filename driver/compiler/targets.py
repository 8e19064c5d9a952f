"""Decides what to compile for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from polycl.ir.target import Kind, Machine, Target
from polycl.runtime.device import Device
from polycl.runtime.errors import DeviceError, NoDeviceError
from polycl.runtime.options import split_options

NO_DEVICE = "none"


def find_target(
    device: Device | str | None = None, kind: Kind | None = None, options: str | Sequence[str] = ()
) -> Target:
    """The target for `device`: one of `devices()`, its id, part of its name, or pyopencl's choice.

    `kind` overrides the kind of schedule. It is required where `device` is "none" or no runtime is
    installed; the language is then OpenCL C 1.2. Of the build `options`, `-cl-std` matters,
    since a device's macros vary with it. Raises `DeviceError`.
    """
    if kind not in (None, "cpu", "gpu"):
        raise ValueError(f"the target must be 'cpu' or 'gpu', not {kind!r}")
    if device == NO_DEVICE:
        return _baseline(kind, "there is no device")

    from polycl.runtime.target import target_of

    words = split_options(options)
    try:
        target = target_of(real_device(device), words)
    except NoDeviceError as error:
        if device is not None:
            raise
        return _baseline(kind, str(error))
    if kind is None or kind == target.machine.kind:
        return target
    return replace(target, machine=Machine(kind), is_at_hand=False)


def gpu_target(
    device: Device | str | None, target: Target | Kind | None, options: str | Sequence[str]
) -> Target:
    """For PTX and AMDGPU: a GPU unless told otherwise, and no device unless one is named."""
    if device is None and not isinstance(target, Target):
        device = NO_DEVICE
    return resolve_target(device, target or "gpu", split_options(options))


def real_device(device: Device | str | None) -> Device:
    """A device to run on, named as for `find_target`."""
    if device == NO_DEVICE:
        raise DeviceError("running kernels needs a device")

    from polycl.runtime.discovery import choose

    return device if isinstance(device, Device) else choose(device)


def resolve_target(
    device: Device | str | None, target: Target | Kind | None, options: Sequence[str]
) -> Target:
    """As `find_target`, but a `target` that has been found already stands."""
    if not isinstance(target, Target):
        return find_target(device, target, options)
    if device is not None:
        raise ValueError("a Target already names its device")
    return target


@cache
def with_options(target: Target, options: tuple[str, ...]) -> Target:
    """`target` with the dialect that its device has under other `options`, if it is at hand."""
    if target.device is None:
        return target

    from polycl.runtime.discovery import devices

    same = (
        find_target(device, None, options) for device in devices() if str(device) == target.device
    )
    return replace(target, dialect=next(same, target).dialect)


def _baseline(kind: Kind | None, reason: str) -> Target:
    if kind is None:
        raise DeviceError(f"--target cpu or --target gpu is required, because {reason}")
    return Target(machine=Machine(kind))
