"""The GPU targets: their architectures, conventions and vendors' libraries."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from glob import glob
from typing import NamedTuple

from polycl.ir.diagnostics import InputError
from polycl.ir.types import Opaque, Pipe, Space
from polycl.llvmir.modules import llvm
from polycl.llvmir.writing.abi import Abi
from polycl.llvmir.writing.builder import Inexpressible

LEVEL = 3
# Told that groups may be so large, a compiler uses no more registers than they can have.
_LARGEST_GROUP = 1024


@dataclass(frozen=True, slots=True)
class Backend:
    """The first of `arches` is the default. `scope` is LLVM's name for the whole device.

    `library` is the vendor's; `places` are patterns of its path, `functions` those of its symbols
    for 32 and 64 bits. `native` has the instructions that LLVM does not choose by itself.
    """

    abi: Abi
    arches: Sequence[str]
    scope: str
    library: str
    places: Sequence[str]
    functions: Mapping[int, str]
    native: Mapping[str, str]

    def arch(self, name: str) -> str:
        if name and name not in self.arches:
            raise InputError.at(None, f"unknown --arch '{name}'; there are {' '.join(self.arches)}")
        return name or self.arches[0]

    def machine(self, arch: str) -> llvm.TargetMachine:
        """Older GPUs get the PTX of CUDA 11.8, which has all that the lowering uses."""
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        arch = self.arch(arch)
        features = "+ptx78" if arch.startswith(("sm_7", "sm_8")) else ""
        target = llvm.Target.from_triple(self.abi.triple)
        return target.create_target_machine(arch, features, LEVEL, "pic", "default")

    def installed(self) -> list[str]:
        """The vendor's library, from the first of the usual places that has it."""
        found = (sorted(glob(os.path.expandvars(place))) for place in self.places)  # noqa: PTH207
        return next(filter(None, found), [])[-1:]


class Description(NamedTuple):
    triple: str
    data_layout: str
    arch: str
    pipeline: str


def describe(format: str, arch: str = "") -> Description:
    """What `format` is compiled for, and by which of LLVM's passes. Raises `InputError`."""
    backend = BACKENDS[format]
    layout = str(backend.machine(arch).target_data)
    return Description(backend.abi.triple, layout, backend.arch(arch), f"default<O{LEVEL}>")


def _no_handle(t: Opaque | Pipe) -> str:
    name = "pipe" if isinstance(t, Pipe) else t.name
    raise Inexpressible(f"'{name}', which PTX and AMDGPU output lack,")


def _nvptx_kernel(size: Sequence[int]) -> Iterator[str]:
    if size:
        yield f'"nvvm.reqntid"="{",".join(map(str, size))}"'
    else:
        yield f'"nvvm.maxntid"="{_LARGEST_GROUP}"'


def _amdgcn_kernel(size: Sequence[int]) -> Iterator[str]:
    least, most = (math.prod(size), math.prod(size)) if size else (1, _LARGEST_GROUP)
    yield f'"amdgpu-flat-work-group-size"="{least},{most}"'


# Private memory is reached through flat pointers, which LLVM narrows again.
_SPACES = {Space.PRIVATE: 0, Space.GENERIC: 0, Space.GLOBAL: 1, Space.LOCAL: 3}
_MACROS = {"__clang__": 1, "__SIZEOF_POINTER__": 8, "cl_khr_fp64": 1}

BACKENDS = {
    "ptx": Backend(
        Abi(
            "nvptx64-nvidia-cuda",
            "",
            64,
            _SPACES | {Space.CONSTANT: 1},
            "ptx_kernel",
            "ccc",
            _MACROS | {"__NVPTX__": 1},
            _no_handle,
            column="nvptx64",
            kernel_attributes=_nvptx_kernel,
            local_offsets=True,
        ),
        [f"sm_{n}" for n in (75, 70, 72, 80, 86, 87, 89, 90, "90a", 100, 103, 110, 120, 121)],
        "device",
        "CUDA's libdevice.10.bc",
        [
            f"{root}/libdevice/libdevice.10.bc"
            for root in (
                *("$CUDA_HOME/nvvm", "$CUDA_PATH/nvvm", "/usr/local/cuda/nvvm"),
                *("/usr/local/cuda-*/nvvm", "/opt/cuda/nvvm", "/usr/lib/nvidia-cuda-toolkit"),
            )
        ],
        {32: "__nv_{}f", 64: "__nv_{}"},
        {"log2": "nvvm.lg2.approx.f", "sin": "nvvm.sin.approx.f", "cos": "nvvm.cos.approx.f"},
    ),
    "amdgcn": Backend(
        Abi(
            "amdgcn-amd-amdhsa",
            "",
            64,
            _SPACES | {Space.CONSTANT: 4},
            "amdgpu_kernel",
            "ccc",
            _MACROS | {"__AMDGCN__": 1},
            _no_handle,
            column="amdgcn",
            kernel_attributes=_amdgcn_kernel,
            local_offsets=True,
            stack_space=5,
            argument_space=4,
            narrow_local=True,
        ),
        [
            f"gfx{n}"
            for n in (
                *("90a", 900, 902, 906, 908, "90c", 942, 950, 1010, 1011, 1012, *range(1030, 1037)),
                *(*range(1100, 1104), *range(1150, 1154), 1200, 1201),
            )
        ],
        "agent",
        "ROCm's ocml.bc",
        [
            f"{root}/amdgcn/bitcode/ocml.bc"
            for root in ("$ROCM_PATH", "/opt/rocm", "/opt/rocm-*", "/usr/lib/*", "/usr/lib64")
        ]
        + ["/usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode/ocml.bc"],
        {32: "__ocml_{}_f32", 64: "__ocml_{}_f64"},
        {},
    ),
}
