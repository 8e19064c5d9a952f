"""Builds binaries to vendors' documented layouts, with none of polycl's own code."""

import shutil
import struct
import subprocess

import pytest
from llvmlite import binding as llvm

MACHINE_CODE = b"stale machine code" * 3
OPTIONS = b"-cl-mad-enable"
RODATA = b";ARGSTART:__OpenCL_scale_kernel\n" + bytes(32)
_CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"


def spir_text(operation="fmul", factor="float"):
    """`scale` multiplies each element by `f`, or does another `operation`."""
    operand = "%f" if factor == "float" else "2.0"
    return f"""
target triple = "spir64-unknown-unknown"
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_kernel void @scale(ptr addrspace(1) %a, {factor} %f) !kernel_arg_addr_space !0
    !kernel_arg_access_qual !1 !kernel_arg_type !2 !kernel_arg_base_type !2
    !kernel_arg_type_qual !3 !kernel_arg_name !4 {{
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %p = getelementptr float, ptr addrspace(1) %a, i64 %i
  %x = load float, ptr addrspace(1) %p
  %y = {operation} float %x, {operand}
  store float %y, ptr addrspace(1) %p
  ret void
}}
!opencl.ocl.version = !{{!5}}
!opencl.spir.version = !{{!5}}
!0 = !{{i32 1, i32 0}}
!1 = !{{!"none", !"none"}}
!2 = !{{!"float*", !"{"float" if factor == "float" else "long"}"}}
!3 = !{{!"", !""}}
!4 = !{{!"a", !"f"}}
!5 = !{{i32 1, i32 2}}
"""


def amd_text(operation="fmul", bits=32, name="scale", factor="float", space=1):
    """The same kernel, in AMD APP's conventions."""
    operand, size, pointer = "%f" if factor == "float" else "2.0", f"i{bits}", f"addrspace({space})"
    return f"""
target triple = "amdil{"64" * (bits == 64)}-pc-unknown-amdopencl"
@sgv = internal constant [1 x i8] zeroinitializer
@llvm.global.annotations = appending global [1 x {{ ptr, ptr, ptr, ptr, i32 }}]
    [{{ ptr, ptr, ptr, ptr, i32 }} {{ ptr @__OpenCL_{name}_kernel, ptr @sgv, ptr @sgv, ptr @sgv,
    i32 0 }}], section "llvm.metadata"
declare {size} @get_global_id(i32)
define void @__OpenCL_{name}_kernel(ptr {pointer} %a, {factor} %f) {{
  %i = call {size} @get_global_id(i32 0)
  %p = getelementptr float, ptr {pointer} %a, {size} %i
  %x = load float, ptr {pointer} %p
  %y = {operation} float %x, {operand}
  store float %y, ptr {pointer} %p
  ret void
}}
"""


def amd_annotated(bits=32):
    """An empty kernel `blend`, whose arguments' types only its annotations tell."""
    types = ["float*", "float*", "uint", "image2d_t", "sampler_t", "counter32_t"]
    strings = {"a": "a", "picture": "picture", **{f"t{n}": t for n, t in enumerate(types)}}
    lines = [f'target datalayout = "e-p:{bits}:{bits}:{bits}"']
    lines.append(f'target triple = "amdil{"64" * (bits == 64)}-pc-unknown-amdopencl"')
    for name, text in strings.items():
        lines.append(f'@{name} = internal constant [{len(text) + 1} x i8] c"{text}\\00"')
    lists = {
        "argtypename": ("ptr", [f"@t{n}" for n in range(len(types))]),
        "argtypeconst": ("ptr", ["@a"]),
        "image": ("{ ptr, i32 }", ["{ ptr @picture, i32 1 }"]),
    }
    for kind, (t, items) in lists.items():
        lines.append(
            f"@llvm.{kind}.annotations.__OpenCL_blend_kernel = global [{len(items)} x {t}] "
            f'[{", ".join(f"{t} {item}" for item in items)}], section "llvm.metadata"'
        )
    entry = "{ ptr, ptr, ptr, ptr, i32 }"
    return (
        "\n".join(lines)
        + f"""
@empty = internal constant [1 x i8] zeroinitializer
@locals = internal constant [0 x ptr] zeroinitializer
@llvm.global.annotations = appending global [1 x {entry}] [{entry} {{ ptr @__OpenCL_blend_kernel,
    ptr @empty, ptr @empty, ptr @locals, i32 0 }}], section "llvm.metadata"
define void @__OpenCL_blend_kernel(ptr addrspace(1) %a, ptr addrspace(1) %b, i32 %n,
        ptr addrspace(1) %picture, i32 %how, ptr %count) {{
  ret void
}}
"""
    )


def bitcode(text, producer=None):
    """With a `producer` such as "LLVM3.9.1x", it claims to come from that older LLVM."""
    data = llvm.parse_assembly(text).as_bitcode()
    if producer is None:
        return data
    own = "LLVM{}.{}.{}".format(*llvm.llvm_version_info)
    assert len(producer) == len(own)
    old, new = (sum(_CHAR6.index(c) << 6 * i for i, c in enumerate(s)) for s in (own, producer))
    head, mask = int.from_bytes(data[:32], "little"), (1 << 6 * len(own)) - 1
    (shift,) = (at for at in range(256) if head >> at & mask == old)
    return (head ^ (old ^ new) << shift).to_bytes(32, "little") + data[32:]


def amd_binary(ir, bits=32, section=".llvmir", order="<"):
    """`.text` comes early, so that removing it gives other sections new numbers."""
    symbols = [
        ("", 0, 0, 0, 0),
        ("__OpenCL_scale_kernel", 0, len(MACHINE_CODE), 2, 5),
        ("__OpenCL_compile_options", 0, len(OPTIONS), 1, 6),
        ("__OpenCL_scale_metadata", 0, 32, 1, 7),
        ("__OpenCL_scale_header", 32, 32, 1, 7),
    ]
    strings, starts = _table(symbol[0] for symbol in symbols)
    table = b"".join(
        struct.pack(order + "IIIBBH", starts[name], value, size, kind, 0, home)
        if bits == 32
        else struct.pack(order + "IBBHQQ", starts[name], kind, 0, home, value, size)
        for name, value, size, kind, home in symbols
    )
    sections = [  # name, type, flags, link, alignment, entry size, contents
        ("", 0, 0, 0, 0, 0, b""),
        (".shstrtab", 3, 0x20, 0, 1, 0, None),
        (".strtab", 3, 0x20, 0, 1, 0, strings),
        (".symtab", 2, 0, 2, bits // 8, len(table) // len(symbols), table),
        (section, 1, 0, 0, 1, 0, ir),
        (".text", 1, 6, 0, 1, 0, MACHINE_CODE),
        (".comment", 1, 0, 0, 1, 0, OPTIONS),
        (".rodata", 1, 2, 0, 16, 0, RODATA),
    ]
    return _elf(sections, bits, order)


def _elf(sections, bits, order):
    names, starts = _table(section[0] for section in sections)
    word = "I" if bits == 32 else "Q"
    head = struct.Struct(f"{order}16sHHI3{word}I6H")
    row = struct.Struct(f"{order}II4{word}II2{word}")
    body, rows = b"", b""
    for name, kind, flags, link, alignment, entry, data in sections:
        data = names if data is None else data
        body += bytes(-(head.size + len(body)) % 16)
        at = head.size + len(body) if name else 0
        rows += row.pack(starts[name], kind, flags, 0, at, len(data), link, 0, alignment, entry)
        body += data
    ident = b"\x7fELF" + bytes([bits // 32, 1 if order == "<" else 2, 1])
    sizes = (head.size, 0, 0, row.size, len(sections), 1)
    return head.pack(ident, 0, 1022, 1, 0, 0, head.size + len(body), 0, *sizes) + body + rows


def _table(names):
    data, starts = b"", {}
    for name in names:
        starts[name] = len(data)
        data += name.encode() + b"\0"
    return data, starts


def readelf(path, *options):
    if not shutil.which("readelf"):
        pytest.skip("readelf is not installed")
    return subprocess.run(["readelf", "-W", *options, path], capture_output=True, text=True)


def damaged(data, rng):
    """`data` cut short, or with a few bytes changed."""
    if rng.random() < 0.25:
        return data[: rng.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        near_an_end = rng.randrange(-min(600, len(data)), min(400, len(data)))
        at = near_an_end if rng.random() < 0.7 else rng.randrange(len(data))
        changed[at] = rng.choice([0, 1, 0xFF, rng.randrange(256)])
    return bytes(changed)
