"""What is particular to a target."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from polycl.ir.types import SPACES, Opaque, Pipe, Space

SPIR_SPACES = {space: number for number, space in enumerate(SPACES)}
_ALIGNMENTS = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_ACCESS = {None: 0, "__read_only": 0, "__write_only": 1, "__read_write": 2}
_HANDLES = {
    "sampler_t": "Sampler",
    "event_t": "Event",
    "clk_event_t": "DeviceEvent",
    "queue_t": "Queue",
    "reserve_id_t": "ReserveId",
}


@dataclass(frozen=True, slots=True)
class Abi:
    """`macros` answer feature tests. `handle` gives the LLVM type of an image, a sampler or such.

    `column` is the target's in `lowering`, and `kernel_attributes` are for a required group size,
    which may be (). With `local_offsets`, a kernel's `__local` argument is an offset into the
    launch's dynamic memory. A kernel's structs arrive in `argument_space`, if that is not 0.
    `narrow_local` pointers have 32 bits, and 0 is not their null.
    """

    triple: str
    data_layout: str
    address_bits: int
    spaces: Mapping[Space, int]
    kernel_convention: str
    function_convention: str
    macros: Mapping[str, int]
    handle: Callable[[Opaque | Pipe], str]
    column: str = "spir64"
    kernel_attributes: Callable[[Sequence[int]], Iterable[str]] = lambda size: ()
    local_offsets: bool = False
    stack_space: int = 0
    argument_space: int = 0
    narrow_local: bool = False


def spir(address_bits: int) -> Abi:
    is_wide = address_bits == 64
    return Abi(
        "spir64" if is_wide else "spir",
        f"e-{'' if is_wide else 'p:32:32-'}{_ALIGNMENTS}-G1",
        address_bits,
        SPIR_SPACES,
        "spir_kernel",
        "spir_func",
        {"__clang__": 1, "__SPIR__": 1, "cl_khr_fp64": 1, "__SIZEOF_POINTER__": address_bits // 8},
        _spir_handle,
    )


def spirv(address_bits: int) -> Abi:
    return replace(spir(address_bits), triple=f"spirv{address_bits}", column="spirv64")


def _spir_handle(t: Opaque | Pipe) -> str:
    if isinstance(t, Pipe):
        return f'target("spirv.Pipe", {_ACCESS[t.access]})'
    if not t.name.startswith("image"):
        return f'target("spirv.{_HANDLES.get(t.name, t.name)}")'
    dimension = 5 if "buffer" in t.name else int(t.name[5]) - 1
    traits = ", ".join(str(int(trait in t.name)) for trait in ("depth", "array", "msaa"))
    return f'target("spirv.Image", void, {dimension}, {traits}, 0, 0, {_ACCESS[t.access]})'
