"""The binary that IR is injected into, and whether its vendor could use that IR."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from polycl.binaries.interfaces import Interface, interface_of, objections, with_llvm
from polycl.binary.bitcode import Producer
from polycl.binary.formats import BITCODE, Binary, is_binary, recognise
from polycl.execution.sandbox import Sandbox
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity
from polycl.runtime.binaries import binary_of
from polycl.runtime.device import Device
from polycl.runtime.errors import DeviceError, RunError
from polycl.runtime.launch import Program

_PLACEHOLDER = Program("__kernel void placeholder(__global int *a) { *a = 1; }")
_OVERRIDE = Diagnostic(Severity.NOTE, "--unchecked injects it all the same")


@dataclass(frozen=True, slots=True)
class Container:
    """One that comes from a `device` has only a placeholder for a kernel."""

    binary: Binary
    device: Device | None = None

    @classmethod
    def of_device(cls, device: Device, section: str | None) -> Self:
        """Its own kind of binary if that has a place for IR, and else plain bitcode."""
        name = f"device {device.id}"
        try:
            data = binary_of(device, _PLACEHOLDER)
        except RunError as error:
            raise DeviceError(f"{name} gives no binary: a small program {error}") from None
        if is_binary(data) and (found := recognise(data, name, section)).ir is not None:
            return cls(found, device)
        if "cl_khr_spir" in device.extensions:
            return cls(Binary(name, BITCODE, b""), device)
        why = "its binaries have no known place for IR, and it does not load bitcode (cl_khr_spir)"
        raise DeviceError(f"nothing can be injected for {device}: {why}")

    def interface(self, sandbox: Sandbox) -> Interface:
        if self.device and not self.binary.ir:
            llvm = re.search(r"LLVM [\d.]+", self.device.platform_version)
            triple = "spir64" if self.device.address_bits == 64 else "spir"
            return Interface(Producer(llvm[0] if llvm else self.device.platform), triple)
        found = interface_of(self.binary.require_ir(), self.binary.filename, sandbox)
        return replace(found, kernels={}) if self.device else found

    def fitted(self, bitcode: bytes, filename: str, own: Interface, sandbox: Sandbox) -> bytes:
        """`bitcode` in a form that the container's LLVM reads. `own` is the container's interface.

        Raises `InputError` if the IR does not fit, or if the device cannot build the result.
        """
        new = interface_of(bitcode, filename, sandbox)
        is_grafted = own.is_amds and new.triple == f"spir{'64' * (own.address_bits == 64)}"
        reasons = [
            *objections(
                replace(new, triple=own.triple) if is_grafted else new, own, self.binary.filename
            )
        ]
        if not reasons and (is_grafted or not own.producer.reads(new.producer)):
            container = self.binary.require_ir() if is_grafted else b""
            work = partial(_old_bitcode, container=container, is_standard=not own.producer.name)
            bitcode = with_llvm(work, bitcode, filename, sandbox)
        if self.device and not reasons:
            try:
                binary_of(self.device, Program(self.binary.with_ir(bitcode)))
            except RunError as error:
                reasons.append(f"on {self.binary.filename}, the result {error}")
        if reasons:
            start = Location(filename, 1, 1)
            raise InputError(*(Diagnostic(Severity.ERROR, r, start) for r in reasons), _OVERRIDE)
        return bitcode


def _old_bitcode(ir: str | bytes, filename: str, *, container: bytes, is_standard: bool) -> bytes:
    from polycl.llvmir.legacy import old_bitcode

    return old_bitcode(ir, filename, container=container, is_standard=is_standard)
