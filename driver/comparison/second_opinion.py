"""Runs the reference on another runtime, to tell which side of a mismatch to believe."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from polycl.comparison.checking import Reference
from polycl.comparison.results import SecondOpinion
from polycl.runtime.device import Device
from polycl.runtime.errors import DeviceError, RunError
from polycl.runtime.launch import Outcome


def witnesses(found: Sequence[Device], of_a: Device, of_b: Device) -> list[Device]:
    """The devices of other runtimes than A's: first those that are not B's, nor from A's vendor.

    Mesa's llvmpipe is left out, since it cuts long loops short in silence.
    """
    others = (d for d in found if _runtime(d) != _runtime(of_a) and "llvmpipe" not in d.name)
    return sorted(
        others, key=lambda d: (_runtime(d) == _runtime(of_b), d.platform == of_a.platform)
    )


def second_opinion(
    devices: Sequence[Device], run_a: Callable[[Device], Outcome], a: Reference, b: Outcome
) -> SecondOpinion | None:
    """From the first of `devices` that can run A."""
    for device in devices:
        with suppress(RunError, DeviceError):
            return SecondOpinion(str(device), *a.votes(b, run_a(device)))
    return None


def _runtime(device: Device) -> tuple[str, str]:
    return device.platform, device.driver_version
