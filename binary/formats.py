"""The formats of vendors' binaries: how each is recognised, and where its IR is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from polycl.binary import bitcode, offload
from polycl.binary.errors import Malformed, blaming
from polycl.ir.diagnostics import InputError

if TYPE_CHECKING:
    from polycl.binary.elf import Elf, Section

_ELF_MAGIC = b"\x7fELF"
_EXECUTABLE = 4  # SHF_EXECINSTR
_IS_A_BUNDLE = "this is a bundle: 'polycl extract' gives the versions in it"


@dataclass(frozen=True, slots=True)
class Format:
    """A file that starts with a `magic` and, if it is ELF, has the IR in `section`.

    The `stale` sections were compiled from that IR, and the runtime would prefer them to new IR.
    So were any executable ones. `elf_type` marks a file that is yet to be compiled.
    """

    name: str
    magic: tuple[bytes, ...] = (_ELF_MAGIC,)
    section: str | None = None
    stale: tuple[str, ...] = ()
    elf_type: int | None = None


@dataclass(frozen=True, slots=True)
class Conventions:
    """How a vendor's IR names things, where that differs from SPIR. `{}` stands for a name.

    A `stub` unpacks a kernel's arguments on a CPU. `annotations` matches the variables that
    describe kernels, of which an `argument_annotation` lists one property. `local` is a kernel's
    `__local` variable, and `handle` the opaque struct of an image or of a `counter`, whose
    extension is `counters`. The builtins are those with unmangled names. The triple and the data
    layout are each container's own.
    """

    triples: str
    gpu_triples: tuple[str, ...]
    kernel: str
    stub: str
    annotations: str
    argument_annotation: str
    local: str
    handle: str
    counter: str
    counters: str
    plain_builtins: tuple[str, ...]
    gpu_builtins: tuple[str, ...]


AMD = Conventions(
    triples=r".*-amdopencl",
    gpu_triples=("amdil",),
    kernel="__OpenCL_{}_kernel",
    stub="__OpenCL_{}_stub",
    annotations=r"llvm\.\w+\.annotations(\..*)?|__OpenCL_\w+_metadata",
    argument_annotation="llvm.{}.annotations.{}",
    local="{}_cllocal_{}",
    handle="struct._{}",
    counter="counter32_t",
    counters="cl_ext_atomic_counters_32",
    plain_builtins=(
        *("get_global_id", "get_global_size", "get_global_offset", "get_work_dim"),
        *("get_local_id", "get_local_size", "get_group_id", "get_num_groups"),
    ),
    gpu_builtins=("barrier",),
)
BITCODE = Format("LLVM bitcode", (bitcode.MAGIC, bitcode.WRAPPER_MAGIC))
BUNDLE = Format("polycl bundle", (offload.MAGIC,))
SPIRV = Format("SPIR-V", (b"\x03\x02\x23\x07",))
FORMATS = (
    Format("AMD APP", section=".llvmir", stale=(".text", ".amdil", ".astext")),
    Format(
        "Intel CPU", section=".ocl.ir", stale=(".ocl.meta", ".ocl.obj", ".ocl.ver"), elf_type=0xFF02
    ),
    Format("ELF"),
    BITCODE,
    SPIRV,
    Format("PoCL", (b"poclbin\0",)),
    BUNDLE,
)


@dataclass(frozen=True, slots=True)
class Binary:
    """`ir` is None if the format has no known place for any."""

    filename: str
    format: Format
    ir: bytes | None
    elf: Elf | None = None

    @property
    def sections(self) -> tuple[Section, ...]:
        return self.elf.sections[1:] if self.elf else ()

    def require_ir(self) -> bytes:
        with blaming(self.filename):
            if self.ir is not None:
                return self.ir
            if self.format is BUNDLE:
                raise Malformed(_IS_A_BUNDLE)
            if self.elf is None:
                raise Malformed(f"a {self.format.name} binary has no IR that polycl can use")
            known = " or ".join(row.section for row in FORMATS if row.section)
            raise Malformed(f"this is a binary file with no section {known}; {_choices(self.elf)}")

    def with_ir(self, ir: bytes) -> bytes:
        """The file with `ir` for its own, and nothing that was compiled from that."""
        self.require_ir()
        if self.elf is None:
            return ir
        from polycl.binary.elf import write
        from polycl.binary.stripping import without

        own, old = self.format.section, self.elf.sections
        sections = tuple(replace(s, data=ir) if s.name == own else s for s in old)
        stale = {number for number, s in enumerate(old) if s.name != own and self._is_stale(s)}
        with blaming(self.filename):
            elf = without(replace(self.elf, sections=sections), stale)
        return write(elf.having(e_type=self.format.elf_type or elf.header["e_type"]))

    def _is_stale(self, section: Section) -> bool:
        return section.name in self.format.stale or bool(section.header["sh_flags"] & _EXECUTABLE)


def is_binary(data: bytes) -> bool:
    return any(data.startswith(row.magic) for row in FORMATS)


def refuse_bundle(data: str | bytes, filename: str) -> None:
    """For where a single program is needed. Raises `InputError`."""
    if isinstance(data, bytes) and data.startswith(BUNDLE.magic):
        raise InputError.in_file(filename, _IS_A_BUNDLE)


def recognise(data: bytes, filename: str, section: str | None = None) -> Binary:
    """`section` says where an ELF file's IR is, whatever its format. Raises `InputError`."""
    rows = [row for row in FORMATS if data.startswith(row.magic)]
    with blaming(filename):
        if data.startswith(_ELF_MAGIC):
            return _in_elf(data, filename, rows, section)
        if not rows:
            raise Malformed("this is neither an ELF file nor LLVM bitcode")
        if section is not None:
            raise Malformed("this is not an ELF file, so it has no sections")
    return Binary(filename, rows[0], data if rows[0] is BITCODE else None)


def _in_elf(data: bytes, filename: str, rows: list[Format], wanted: str | None) -> Binary:
    from polycl.binary.elf import read

    elf = read(data)
    found = {section.name: section for section in elf.sections[1:] if section.name}
    row = next(row for row in rows if row.section in (*found, None))
    name = row.section if wanted is None else wanted
    if name is None:
        return Binary(filename, row, None, elf)
    if name not in found:
        raise Malformed(f"it has no section {name!r}; {_choices(elf)}")
    if found[name].header["sh_type"] in ("SHT_STRTAB", "SHT_SYMTAB", "SHT_NOBITS"):
        raise Malformed(f"the section {name!r} is of a type that cannot hold IR")
    return Binary(filename, replace(row, section=name), found[name].data, elf)


def _choices(elf: Elf) -> str:
    names = ", ".join(repr(section.name) for section in elf.sections if section.name)
    return (
        f"extract and inject can take another by --section: {names}"
        if names
        else "no section has a name"
    )
