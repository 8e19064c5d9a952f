"""`polycl.extract`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from polycl.binaries.interfaces import with_llvm
from polycl.binary import offload
from polycl.binary.bitcode import is_bitcode, producer_of
from polycl.binary.errors import blaming
from polycl.binary.formats import BUNDLE, recognise
from polycl.compiler import files
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import InputError

if TYPE_CHECKING:
    from polycl.bundles.contents import Version


@dataclass(frozen=True, slots=True)
class Extraction:
    """What a binary holds. `sections` are (name, size) pairs, and `section` is the one with `ir`.

    `ir` is None where none was found. `producer` is the LLVM that wrote it, if it is bitcode.
    A bundle has only `versions`.
    """

    format: str
    sections: tuple[tuple[str, int], ...]
    section: str | None
    ir: bytes | None
    producer: str | None = None
    triple: str | None = None
    versions: tuple[Version, ...] = ()


def extract(
    binary: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    section: str | None = None,
    unchecked: bool = False,
    limits: Limits | None = None,
) -> Extraction:
    """Find the IR in the file `binary`, or in its `section`, and write it to `output`.

    An output called `.ll` gets text, and any other the IR byte for byte. LLVM must accept the IR,
    unless that is `unchecked`. Raises `InputError`.

    A bundle is unpacked into the folder `output`, unless `section` names one version for that file.
    """
    data, out = files.read_bytes(Path(binary)), None if output is None else Path(output)
    if data.startswith(offload.MAGIC):
        return _unpack(data, Path(binary), out, section)
    found = recognise(data, files.name_of(Path(binary)), section)
    if out:
        files.refuse_to_overwrite(out, [str(binary)])
        found.require_ir()
    ir, as_text = found.ir, out is not None and out.suffix.lower() == ".ll"
    producer = triple = None
    if ir is not None and not unchecked and (section is None or is_bitcode(ir)):
        with blaming(found.filename):
            producer = str(producer_of(ir))
    if ir is not None and (producer or as_text):
        with Sandbox(limits) as sandbox:
            triple, text = with_llvm(_disassemble, ir, found.filename, sandbox)
        ir = text.encode() if as_text else ir
    if out and ir is not None:
        files.write_bytes(out, ir)
    sections = tuple((s.name, s.header["sh_size"]) for s in found.sections)
    name = f"{found.format.name} (ELF{found.elf.bits})" if found.elf else found.format.name
    return Extraction(name, sections, found.format.section, found.ir, producer, triple)


def _unpack(data: bytes, path: Path, out: Path | None, wanted: str | None) -> Extraction:
    from polycl.bundles import contents

    versions = contents.read(data, files.name_of(path))
    modules = {version.name: version.data for version in versions}
    needs_one = wanted is not None or (out and files.is_standard_output(out))
    if needs_one and wanted not in modules:
        message = f"--section must name one of {', '.join(map(repr, modules))}"
        raise InputError.in_file(files.name_of(path), message)
    if out:
        parts = contents.as_files(versions) if wanted is None else {Path(): modules[wanted]}
        for name in parts:
            files.refuse_to_overwrite(out / name, [str(path)])
            is_version = len(name.parts) == 1 and name.suffix == ".cl"
            if is_version and os.path.isfile(out / name) and not files.is_generated(out / name):
                message = "unpacking would overwrite this file, which polycl did not write"
                raise InputError.in_file(out / name, message)
        for name, part in parts.items():
            files.make_folder((out / name).parent)
            files.write_bytes(out / name, part)
    return Extraction(BUNDLE.name, (), wanted, None, versions=versions)


def _disassemble(ir: str | bytes, filename: str) -> tuple[str, str]:
    from polycl.llvmir.modules import load

    module = load(ir, filename)
    return module.triple, str(module)
