"""`polycl.inject`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from polycl.binaries.containers import Container
from polycl.binaries.interfaces import with_llvm
from polycl.binary.bitcode import is_bitcode, producer_of
from polycl.binary.errors import Malformed, blaming
from polycl.binary.formats import SPIRV, recognise, refuse_bundle
from polycl.compiler import files
from polycl.compiler.files import AnyPath
from polycl.compiler.options import FileOptions, check_keywords
from polycl.compiler.settings import Settings
from polycl.compiler.targets import NO_DEVICE, real_device
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import Diagnostic, Location, Remark, Severity
from polycl.ir.target import Target
from polycl.runtime.device import Device


@dataclass(frozen=True, slots=True)
class Injection:
    """The new `binary`, and the container's sections that were `removed` from it.

    Only OpenCL C is compiled, so only that has a `target` and `remarks`.
    """

    binary: bytes
    format: str
    removed: tuple[str, ...]
    target: Target | None
    remarks: tuple[Remark, ...]
    warnings: tuple[Diagnostic, ...]


def inject(
    file: AnyPath,
    output: AnyPath | None = None,
    *,
    into: AnyPath | None = None,
    section: str | None = None,
    unchecked: bool = False,
    device: Device | str | None = None,
    level: int = 2,
    llvm_passes: str = "",
    limits: Limits | None = None,
    **keywords: Unpack[FileOptions],
) -> Injection:
    """Write to `output` a copy of the binary `into` that holds `file`, and none of its old code.

    Without `into`, the container comes from `device`. `section` says where its IR is. OpenCL C is
    compiled first, with the arguments of `optimize`. The IR is written as bitcode that the vendor's
    LLVM reads, and refused if the vendor could not use it. `unchecked` does neither. Raises
    `InputError` or `DeviceError`.
    """
    check_keywords("inject", keywords, FileOptions)
    path = Path(file)
    inputs = [*map(str, filter(None, (file, into, *keywords.get("preludes", ()))))]
    name, source = files.name_of(path), files.read_source(path)
    container = (
        Container.of_device(real_device(device), section)
        if into is None
        else Container(recognise(files.read_bytes(Path(into)), files.name_of(Path(into)), section))
    )
    container.binary.require_ir()
    result, cautions = None, []
    with Sandbox(limits) as sandbox:
        is_unknown = section is not None and not is_bitcode(container.binary.ir or b"")
        own = None if unchecked or is_unknown else container.interface(sandbox)
        if isinstance(source, bytes) or path.suffix.lower() in files.LLVM_SUFFIXES:
            bitcode = _as_bitcode(source, name, sandbox)
            if llvm_passes or any(keywords.values()):
                cautions.append("IR goes in as it is, so options do nothing")
        else:
            is_amds = bool(own and own.is_amds and device in (None, NO_DEVICE))
            chosen = NO_DEVICE if is_amds else container.device or device
            kind = keywords.get("target")
            keywords["target"] = kind or ("gpu" if is_amds else None)
            settings = Settings.of_files(
                device=chosen, level=level, llvm_passes=llvm_passes, **keywords
            )
            if own and is_amds:
                settings = replace(settings, target=own.target(kind))
            settings = settings.for_file(path)
            job = jobs.Job(name, settings, source, "bitcode")
            result = settings.with_unmatched(jobs.run(job, sandbox))
            assert result.bitcode
            bitcode = result.bitcode
            inputs += (str(files.options_file(Path(name))), *settings.inputs, *result.includes)
        if is_unknown:
            cautions.append(f"not checked, since {section} holds no bitcode")
        elif own:
            bitcode = container.fitted(bitcode, name, own, sandbox)
    binary = container.binary.with_ir(bitcode)
    if output is not None:
        files.refuse_to_overwrite(Path(output), inputs)
        files.write_bytes(Path(output), binary)
    left = {s.name for s in recognise(binary, name).sections}
    removed = tuple(s.name for s in container.binary.sections if s.name not in left)
    target, remarks = (result.target, result.remarks) if result else (None, ())
    added = (Diagnostic(Severity.WARNING, caution, Location(name, 1, 1)) for caution in cautions)
    warnings = (*(result.warnings if result else ()), *added)
    return Injection(binary, container.binary.format.name, removed, target, remarks, warnings)


def _as_bitcode(ir: str | bytes, filename: str, sandbox: Sandbox) -> bytes:
    if isinstance(ir, str):
        return with_llvm(_assemble, ir, filename, sandbox)
    refuse_bundle(ir, filename)
    with blaming(filename):
        if ir.startswith(SPIRV.magic):
            raise Malformed("this is SPIR-V, which no container takes: inject its OpenCL C")
        if not is_bitcode(ir):
            raise Malformed("this is a binary: give it to --into, or 'polycl extract' its IR")
        producer_of(ir)
    return ir


def _assemble(ir: str | bytes, filename: str) -> bytes:
    from polycl.llvmir.modules import load

    return bytes(load(ir, filename).as_bitcode())
