import io
import random
import re
import shutil
import struct
import subprocess
from contextlib import suppress

import pytest
from elftools.elf.elffile import ELFFile
from llvmlite import binding as llvm

import vendor_files as vendor
from polycl.binary.bitcode import MAGIC, WRAPPER_MAGIC, Producer, producer_of
from polycl.binary.errors import Malformed
from polycl.binary.formats import recognise
from polycl.ir.diagnostics import InputError

OLD, NEW = vendor.bitcode(vendor.amd_text()), vendor.bitcode(vendor.amd_text("fadd")) + bytes(4)
LAYOUTS = pytest.mark.parametrize("bits, order", [(32, "<"), (64, "<"), (32, ">")])


@LAYOUTS
def test_only_the_ir_and_the_machine_code_change(bits, order):
    old = vendor.amd_binary(OLD, bits, order=order)
    found = recognise(old, "amd.bin")
    assert (found.format.name, found.ir) == ("AMD APP", OLD)
    new = found.with_ir(NEW)
    elf = ELFFile(io.BytesIO(new))
    sections = {section.name: section for section in elf.iter_sections()}
    assert [*sections] == ["", ".shstrtab", ".strtab", ".symtab", ".llvmir", ".comment", ".rodata"]
    contents = [sections[name].data() for name in (".llvmir", ".comment", ".rodata")]
    assert contents == [NEW, vendor.OPTIONS, vendor.RODATA]
    assert vendor.MACHINE_CODE not in new
    assert new[:24] == old[:24]
    assert sections[".rodata"]["sh_offset"] % 16 == sections[".symtab"]["sh_info"] == 0
    assert recognise(new, "new.bin").with_ir(NEW) == new


@LAYOUTS
def test_readelf_finds_the_other_symbols_in_their_sections(bits, order, tmp_path):
    old, new = tmp_path / "old.bin", tmp_path / "new.bin"
    old.write_bytes(vendor.amd_binary(OLD, bits, order=order))
    new.write_bytes(recognise(old.read_bytes(), "old.bin").with_ir(NEW))
    before, after = (vendor.readelf(path, "-a") for path in (old, new))
    assert after.returncode == 0
    assert set(after.stderr.splitlines()) <= set(before.stderr.splitlines())
    names = dict(re.findall(r"\[ *(\d+)\] (\.\w+)", after.stdout))
    symbols = re.findall(r"(\w+) +(\d+) OBJECT .* (\d+) __OpenCL_(\w+)", after.stdout)
    assert [(name, names[home], int(at, 16), int(size)) for at, size, home, name in symbols] == [
        ("compile_options", ".comment", 0, len(vendor.OPTIONS)),
        ("scale_metadata", ".rodata", 0, 32),
        ("scale_header", ".rodata", 32, 32),
    ]
    assert "scale_kernel" in before.stdout and "scale_kernel" not in after.stdout


def test_relocations_follow_their_symbols(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    source = """int code(void) { return 1; } int datum = 2; int *pointer = &datum;
        const char ir[] __attribute__((section(".ir"))) = "old";"""
    path = tmp_path / "a.o"
    subprocess.run(["cc", "-xc", "-c", "-", "-o", path], input=source, text=True, check=True)
    path.write_bytes(recognise(path.read_bytes(), "a.o", ".ir").with_ir(NEW))
    listing = vendor.readelf(path, "-Ssr")
    assert not listing.stderr
    assert not re.search(r"\.text|code", listing.stdout)
    assert re.findall(r"R_\w+ +\w+ (\w+) \+ 0", listing.stdout) == ["datum"]


def test_another_section_must_be_named():
    data = vendor.amd_binary(OLD, section=".other")
    with pytest.raises(
        InputError, match=r"no section \.llvmir or \.ocl\.ir; .* --section.*\.other"
    ):
        recognise(data, "a.bin").require_ir()
    assert recognise(data, "a.bin", ".other").ir == OLD
    for name, why in ((".nothing", "no section '.nothing'"), (".symtab", "cannot hold IR")):
        with pytest.raises(InputError, match=why):
            recognise(data, "a.bin", name)


def test_the_producer_is_read_from_the_bitcode():
    own = Producer("LLVM{}.{}.{}".format(*llvm.llvm_version_info))
    wrapped = WRAPPER_MAGIC + struct.pack("<4I", 0, 20, len(OLD), 0) + OLD
    assert producer_of(OLD) == producer_of(wrapped) == own
    nameless = MAGIC + OLD[12 + 4 * OLD[8] :]
    assert str(producer_of(nameless)) == "an LLVM before 3.8"


@pytest.mark.parametrize(
    "reader, writer, can",
    [
        ("LLVM15.0.6", "LLVM15.0.7", True),
        ("LLVM15.0.6", "LLVM9.0.0", True),
        ("LLVM15.0.6", "LLVM16.0.0git", False),
        ("LLVM3.8.0", "LLVM3.9.1", False),
        ("LLVM3.8.0", "", True),
        ("", "", True),
        ("", "LLVM3.8.0", False),
        ("", "Vendor.2026", False),
        ("Vendor.2026", "LLVM22.1.0", True),
    ],
)
def test_no_llvm_reads_a_newer_one(reader, writer, can):
    assert Producer(reader).reads(Producer(writer)) == can


@LAYOUTS
def test_damaged_files_are_refused_or_rewritten(bits, order):
    whole, rng, refused = vendor.amd_binary(OLD, bits, order=order), random.Random(bits), 0
    for _ in range(400):
        try:
            new = recognise(vendor.damaged(whole, rng), "a.bin").with_ir(NEW)
        except InputError:
            refused += 1
        else:
            assert recognise(new, "new.bin").ir == NEW
    assert 100 < refused < 400


def test_damaged_bitcode_is_refused_or_named():
    rng = random.Random(0)
    for _ in range(2000):
        with suppress(Malformed):
            assert str(producer_of(vendor.damaged(OLD, rng))).isprintable()
    for size in range(len(MAGIC), len(OLD) // 2):
        with pytest.raises(Malformed, match="truncated"):
            producer_of(OLD[:size])
