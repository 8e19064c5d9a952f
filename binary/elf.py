"""An ELF file as a header and a list of sections.

pyelftools knows the layouts for each class and byte order, but only reads whole files.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from polycl.binary.errors import Malformed
from polycl.ir.diagnostics import InputError

try:
    from elftools.construct import Container
    from elftools.elf.structs import ELFStructs
except ImportError:
    raise InputError.at(None, "ELF files need pyelftools: install polycl's extra 'llvm'") from None

_IDENT_BYTES = 16
_MOST_ALIGNMENT = 4096


@dataclass(frozen=True, slots=True)
class Section:
    """`header` has the fields `sh_*`. Writing the file sets its name, offset and size."""

    name: str
    header: Mapping[str, Any]
    data: bytes

    def having(self, **fields: object) -> "Section":
        return replace(self, header={**self.header, **fields})


@dataclass(frozen=True, slots=True)
class Elf:
    """`ident` is the first 16 bytes, and `header` has the fields `e_*`."""

    ident: bytes
    header: Mapping[str, Any]
    sections: tuple[Section, ...]

    @property
    def bits(self) -> int:
        return 32 * self.ident[4]

    @property
    def structs(self) -> Any:
        return _structs(self.bits, self.ident[5] == 1)

    def having(self, **fields: object) -> "Elf":
        return replace(self, header={**self.header, **fields})


@cache
def _structs(bits: int, little_endian: bool) -> Any:
    structs: Any = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


def unpack(layout: Any, data: bytes) -> list[dict[str, Any]]:
    size = layout.sizeof()
    if len(data) % size:
        raise Malformed("a table of the ELF file ends in the middle of an entry")
    return [dict(layout.parse(data[at : at + size])) for at in range(0, len(data), size)]


def pack(layout: Any, *entries: Mapping[str, Any]) -> bytes:
    return b"".join(layout.build(Container(**entry)) for entry in entries)


def read(data: bytes) -> Elf:
    """Raises `Malformed`."""
    ident = _part(data, 0, _IDENT_BYTES, "header")
    if not {ident[4], ident[5]} <= {1, 2}:
        raise Malformed("the ELF header names no known class or byte order")
    structs = Elf(ident, {}, ()).structs
    (header,) = unpack(structs.Elf_Ehdr, _part(data, 0, structs.Elf_Ehdr.sizeof(), "header"))
    count, size, names = header["e_shnum"], header["e_shentsize"], header["e_shstrndx"]
    if not 0 < names < count or size != structs.Elf_Shdr.sizeof():
        raise Malformed("the ELF header describes no usable table of sections")
    rows = unpack(structs.Elf_Shdr, _part(data, header["e_shoff"], count * size, "section table"))
    contents = list(_contents(data, rows))
    sections = (
        Section(_name(contents[names], row["sh_name"]), row, own)
        for row, own in zip(rows, contents, strict=True)
    )
    return Elf(ident, header, tuple(sections))


def _contents(data: bytes, rows: list[dict[str, Any]]) -> Iterator[bytes]:
    room = len(data)
    for number, row in enumerate(rows):
        size = 0 if row["sh_type"] == "SHT_NOBITS" else row["sh_size"]
        yield _part(data, row["sh_offset"], size, f"section {number}")
        if (room := room - size) < 0:
            raise Malformed("the ELF file's sections overlap")


def _part(data: bytes, offset: int, size: int, what: str) -> bytes:
    if size and offset + size > len(data):
        where = f"its {what} ends at byte {offset + size:,} of {len(data):,}"
        raise Malformed(f"the ELF file is truncated or damaged: {where}")
    return data[offset : offset + size]


def _name(table: bytes, offset: int) -> str:
    if (end := table.find(0, offset)) < 0:
        raise Malformed("a section's name lies outside the ELF file's table of names")
    return table[offset:end].decode(errors="surrogateescape")


def write(elf: Elf) -> bytes:
    """The header, the section table and the contents. Intel's runtime allows no gap among them."""
    structs, sections = elf.structs, _with_names(elf)
    table = structs.Elf_Ehdr.sizeof()
    start = table + len(sections) * structs.Elf_Shdr.sizeof()
    rows, body = [{**sections[0].header, "sh_offset": 0, "sh_size": 0}], bytearray()
    for section in sections[1:]:
        alignment = min(section.header["sh_addralign"], _MOST_ALIGNMENT) or 1
        body += bytes(-(start + len(body)) % alignment)
        row = {**section.header, "sh_offset": start + len(body)}
        rows.append(row if row["sh_type"] == "SHT_NOBITS" else row | {"sh_size": len(section.data)})
        body += section.data
    header = pack(structs.Elf_Ehdr, {**elf.header, "e_shoff": table, "e_shnum": len(rows)})
    return elf.ident + header[_IDENT_BYTES:] + pack(structs.Elf_Shdr, *rows) + body


def _with_names(elf: Elf) -> list[Section]:
    """The sections with a new table of their names, unless symbols share the old one."""
    own, names, sections = elf.header["e_shstrndx"], bytearray(1), []
    if any(section.header["sh_link"] == own for section in elf.sections):
        return list(elf.sections)
    for section in elf.sections:
        sections.append(section.having(sh_name=len(names) if section.name else 0))
        names += section.name.encode(errors="surrogateescape") + b"\0" if section.name else b""
    sections[own] = replace(sections[own], data=bytes(names))
    return sections
