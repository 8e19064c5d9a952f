"""SPIR 1.2: LLVM 3.2's bitcode, with kernels described by named metadata."""

import re

from polycl.ir import types as ty
from polycl.llvmir.legacy.modules import Contents, Node, bitcode
from polycl.llvmir.modules import load
from polycl.llvmir.passes import run_passes
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.pointees import MAKES_SAMPLER
from polycl.llvmir.reading.signatures import kernel_names
from polycl.llvmir.reading.text import Text
from polycl.llvmir.reading.tokens import pointer_to

_LAYOUT = (
    "e-p:{0}:{0}:{0}-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v16:16:16"
    "-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128-v192:256:256-v256:256:256"
    "-v512:512:512-v1024:1024:1024"
)
_VECTOR = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_SAMPLER = 'target("spirv.Sampler")'
_ACCESSES: dict[str | None, str] = {
    "__read_only": "_ro",
    "__write_only": "_wo",
    "__read_write": "_rw",
}
_VERSION: list[Node] = [[llvm.Number(ty.INT, 1), llvm.Number(ty.INT, 2)]]
_FEATURES = {"cl_doubles": r"\bdouble\b", "cl_images": r"ocl_image|\"image\w+_t\""}
_EXTENSIONS = {"cl_khr_fp16": r"= f\w+ (\w+ )*(<\d+ x )?half\b"}


def in_old_terms(ir: str, filename: str) -> str:
    """With the handles and the mangled names of SPIR 1.2, where a sampler is its bits."""
    ir = _with_pointers(ir.replace(_SAMPLER, "i32"))
    ir = re.sub(rf"(?m)^declare .*@{MAKES_SAMPLER}.*", "", ir)
    ir = re.sub(rf"(tail )?call .*@{MAKES_SAMPLER}\(i32 [^%\d]*(.*?)\).*", r"or i32 \2, 0", ir)
    module = load(re.sub(r"@_Z\w+", lambda found: _remangled(found[0]), ir), filename)
    run_passes(module, "sccp")  # Puts each sampler's bits where they are used.
    return str(module)


def _with_pointers(ir: str) -> str:
    """Up to LLVM 16, a handle was a pointer to an opaque struct."""
    ir = re.sub(r'target\("spirv\.Image"[^)]*\)', "ptr addrspace(1)", ir)
    return ir.replace(_SAMPLER, "ptr addrspace(2)").replace('target("spirv.Event")', "ptr")


def _remangled(symbol: str) -> str:
    """Qualifiers came before the address space. An image had no access, and no substitution."""

    def image(found: re.Match[str]) -> str:
        name = "ocl_" + found[1].replace("_", "")
        return f"{len(name)}{name}{found[2].replace('S0_', 'S_')}"

    symbol = re.sub(r"(U3AS\d)(r?V?K?)", r"\2\1", symbol)
    return re.sub(r"\d\docl_(image\w+?)_(?:r[ow]|wo)(.*)", image, symbol)


def as_spir(ir: str, filename: str, *, is_standard: bool) -> bytes:
    """`ir` is for spir or spir64. Unless it `is_standard`, handles, builtins and kernels'
    metadata are as clang has had them since 4.0, which is what runtimes built with it expect.
    """
    printed = in_old_terms(ir, filename) if is_standard else str(load(_with_pointers(ir), filename))
    text = Text(printed)
    bits = text.module.address_bits

    def handle(t: ty.Opaque) -> ty.Type:
        access = "" if is_standard else _ACCESSES.get(t.access, "")
        return ty.Opaque(f"opencl.{t.name.removesuffix('_t')}{access}_t")

    def used(patterns: dict[str, str]) -> list[Node]:
        return [[name for name, pattern in patterns.items() if re.search(pattern, printed)]]

    kernels = [*map(text.function, kernel_names(text))]
    metadata: dict[str, list[Node]] = {
        **({"opencl.kernels": [*map(_described, kernels)]} if is_standard else {}),
        **({"opencl.enable.FP_CONTRACT": []} if "llvm.fmuladd" in printed else {}),
        **dict.fromkeys(("opencl.spir.version", "opencl.ocl.version"), _VERSION),
        "opencl.used.extensions": used(_EXTENSIONS),
        "opencl.used.optional.core.features": used(_FEATURES),
        "opencl.compiler.options": [[]],
    }
    triple, texts = f"spir{'64' * (bits == 64)}-unknown-unknown", dict.fromkeys(text.symbols, text)
    contents = Contents(triple, _LAYOUT.format(bits), text.variables(), texts, handle, metadata)
    if not is_standard:
        contents.attached = {kernel.name: _notes(kernel) for kernel in kernels}
    return bitcode(contents)


def _notes(kernel: llvm.Function) -> dict[str, Node]:
    return {
        key: [_VECTOR.sub(r"\1", x) if isinstance(x, str) else x for x in values]
        for key, values in kernel.metadata.items()
        if key != "dbg"
    }


def _described(kernel: llvm.Function) -> Node:
    address = llvm.Global(pointer_to(ty.Space.PRIVATE), kernel.name, is_function=True)
    return [address, *([key, *values] for key, values in _notes(kernel).items())]
