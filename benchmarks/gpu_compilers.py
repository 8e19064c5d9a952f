"""Asks three vendors' GPU compilers what each kernel of a source needs. None needs a GPU."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polycl
from polycl.llvmir.targets import BACKENDS
from polycl.runtime.limits import group_for, registers_in

NVIDIA = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")
AMD = ("gfx906", "gfx90a", "gfx1030")
INTEL = ("skl", "tgllp", "dg2-g10")


class Rejected(Exception):
    """The compiler has found an error."""


@dataclass(frozen=True, slots=True)
class Needs:
    """`spilled` and `local` are bytes, and `width` is the work-items in a hardware thread."""

    registers: int
    spilled: int
    width: int
    local: int
    largest_group: int

    def faults_beside(self, original: "Needs") -> Iterator[str]:
        if self.spilled > original.spilled:
            yield f"it spills {self.spilled} bytes"
        if self.largest_group < original.largest_group:
            yield f"its largest group fell from {original.largest_group} to {self.largest_group}"


Compiler = Callable[[str], dict[str, Needs]]


def installed() -> dict[str, Compiler]:
    """By architecture."""
    has_rocm = BACKENDS["amdgcn"].installed() and _newest_clang()
    return {
        **{arch: partial(_ptxas, arch) for arch in NVIDIA if shutil.which("ptxas")},
        **{arch: partial(_clang, arch) for arch in AMD if has_rocm},
        **{arch: partial(_ocloc, arch) for arch in INTEL if shutil.which("ocloc")},
    }


def _ptxas(arch: str, source: str) -> dict[str, Needs]:
    """OpenCL C cannot limit registers as PTX does, so that limit is taken out."""
    ptx = polycl.emit(source, "ptx", level=0, arch=arch).source.replace(".maxntid", "//")
    log, _ = _run(["ptxas", "-v", f"-arch={arch}", "in"], ptx)
    found, used = {}, registers_in(log)
    for name, text in _sections(r"Compiling entry function '(\w+)'", log):
        spilled, local = (_number(rf"(\d+) bytes {it}", text) for it in ("spill stores", "smem"))
        found[name] = Needs(used[name], spilled, 32, local, min(1024, group_for(used[name])))
    return found


def _newest_clang() -> str:
    """It must not be older than the libraries' bitcode."""
    return next(filter(shutil.which, (f"clang-{n}" for n in range(30, 14, -1))), "")


def _clang(arch: str, source: str) -> dict[str, Needs]:
    """The compiler spills rather than lower the largest group."""
    libraries = f"--rocm-device-lib-path={Path(BACKENDS['amdgcn'].installed()[0]).parent}"
    command = [
        _newest_clang(),
        "-x",
        "cl",
        "-target",
        "amdgcn-amd-amdhsa",
        f"-mcpu={arch}",
        "-mcode-object-version=4",  # Older libraries have no later one.
        libraries,
    ]
    assembly, _ = _run([*command, "-cl-std=CL1.2", "-O3", "-S", "-o", "-", "in"], source)
    found = {}
    for _, text in _sections(r"(?m)^  - (\.)", assembly):
        own = dict(re.findall(r"(?m)^ {4}\.(\w+): +(\w+)$", text))
        keys = ("wavefront_size", "group_segment_fixed_size", "max_flat_workgroup_size")
        spilled = 4 * int(own["vgpr_spill_count"])
        found[own["name"]] = Needs(int(own["vgpr_count"]), spilled, *(int(own[k]) for k in keys))
    return found


def _ocloc(arch: str, source: str) -> dict[str, Needs]:
    """A group has at most 64 hardware threads."""
    command = ["ocloc", "compile", "-device", arch, "--format", "zebin", "-file", "in"]
    _, binary = _run([*command, "-output", "out", "-output_no_suffix"], source)
    found = {}
    for name, text in _sections(r"(?m)^  - name: +(\w+)\n    (?:execution_env|user_attr)", binary):
        registers, width, local = (
            _number(rf"{key}: +(\d+)", text) for key in ("grf_count", "simd_size", "slm_size")
        )
        spilled = _number(r"type: +scratch\s+usage: +(?:single|spill)\w+\s+size: +(\d+)", text)
        most = {"skl": 256, "tgllp": 512}.get(arch, 1024)
        found[name] = Needs(registers, spilled, width, local, min(most, 64 * width))
    return found


def _run(command: list[str], text: str) -> tuple[str, str]:
    """What `command` prints for the file `in`, and writes to any named `out`."""
    with TemporaryDirectory() as folder:
        Path(folder, "in").write_text(text)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Rejected(f"{command[0]} failed: {done.stdout}{done.stderr}")
        written = (path.read_text("latin-1") for path in Path(folder).glob("out*"))
        return done.stdout + done.stderr, "".join(written)


def _sections(heading: str, text: str) -> Iterator[tuple[str, str]]:
    parts = re.split(heading, text)
    return zip(parts[1::2], parts[2::2], strict=True)


def _number(pattern: str, text: str) -> int:
    return int(found[1]) if (found := re.search(pattern, text)) else 0
