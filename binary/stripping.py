"""Removes sections from an ELF file, with the symbols and relocations that point to them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from polycl.binary.elf import Elf, Section, pack, unpack
from polycl.binary.errors import Malformed

_RELOCATIONS = {"SHT_REL": "Elf_Rel", "SHT_RELA": "Elf_Rela"}
_LINKER_HINTS = "SHT_LLVM_ADDRSIG", 0x6FFF4C03  # They list symbols by number, and are optional.


def without(elf: Elf, unwanted: Collection[int]) -> Elf:
    """Sections go by number. Raises `Malformed`."""
    kinds = {section.header["sh_type"] for section in elf.sections}
    if elf.header["e_phnum"] or kinds & {"SHT_GROUP", "SHT_SYMTAB_SHNDX"}:
        raise Malformed("polycl cannot rewrite an ELF file that has segments or section groups")
    kept = [
        number
        for number, section in enumerate(elf.sections)
        if number in (0, elf.header["e_shstrndx"])
        or not (number in unwanted or _is_obsolete(section, unwanted))
    ]
    places = {old: new for new, old in enumerate(kept)}
    sections = {number: elf.sections[number] for number in kept}
    for number in kept:
        if sections[number].header["sh_type"] == "SHT_SYMTAB":
            sections[number], symbols = _symbol_table(elf, sections[number], places)
            sections |= {
                other: _relocations(elf, section, symbols, places)
                for other, section in sections.items()
                if section.header["sh_type"] in _RELOCATIONS and section.header["sh_link"] == number
            }
    linked = (s.having(sh_link=places.get(s.header["sh_link"], 0)) for s in sections.values())
    return replace(elf, sections=tuple(linked)).having(e_shstrndx=places[elf.header["e_shstrndx"]])


def _is_obsolete(section: Section, unwanted: Collection[int]) -> bool:
    kind = section.header["sh_type"]
    return kind in _LINKER_HINTS or (kind in _RELOCATIONS and section.header["sh_info"] in unwanted)


def _symbol_table(
    elf: Elf, table: Section, places: Mapping[int, int]
) -> tuple[Section, dict[int, int]]:
    """The symbols that remain, and their new numbers. `sh_info` counts the local ones."""
    kept: dict[int, dict[str, Any]] = {}
    for number, symbol in enumerate(unpack(elf.structs.Elf_Sym, table.data)):
        home = symbol["st_shndx"]
        if home not in range(len(elf.sections)):
            kept[number] = symbol
        elif home in places:
            kept[number] = symbol | {"st_shndx": places[home]}
    table = table.having(sh_info=sum(number < table.header["sh_info"] for number in kept))
    numbers = {old: new for new, old in enumerate(kept)}
    return replace(table, data=pack(elf.structs.Elf_Sym, *kept.values())), numbers


def _relocations(
    elf: Elf, table: Section, symbols: Mapping[int, int], places: Mapping[int, int]
) -> Section:
    layout = getattr(elf.structs, _RELOCATIONS[table.header["sh_type"]])
    shift = 8 if elf.bits == 32 else 32
    kept = (
        entry | {"r_info": symbols[entry["r_info_sym"]] << shift | entry["r_info_type"]}
        for entry in unpack(layout, table.data)
        if entry["r_info_sym"] in symbols
    )
    table = table.having(sh_info=places.get(table.header["sh_info"], 0))
    return replace(table, data=pack(layout, *kept))
