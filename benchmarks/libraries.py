"""Times BLAS libraries, in child processes, on the products that some kernels compute.

All get the plain product, without a kernel's scaling by alpha and beta. Times are on the host's
clock, because one CLBlast call enqueues several kernels.
"""

import ctypes
import ctypes.util
import importlib.util
import os
import statistics
import timeit
from collections.abc import Callable
from ctypes import c_double, c_float, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from polycl import Device
from polycl.runtime import query
from polycl.runtime.device import Address
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Array
from polycl.runtime.worker import Worker

_ROUNDS, _TIMEOUT = 15, 300
_ALL_CORES = {"OPENBLAS_NUM_THREADS": str(os.cpu_count())}
_ROW_MAJOR, _AS_IS, _TRANSPOSED, _LOWER = 101, 111, 112, 122


@dataclass(frozen=True, slots=True)
class Product:
    """`batch` products of an m by k matrix and a k by n one: in "syrk", its own transpose."""

    routine: Literal["gemm", "syrk", "gemv", "gevm"]
    m: int
    n: int
    k: int
    batch: int = 1
    dtype: str = "float32"

    def operands(self) -> tuple[Array, Array, Array]:
        random = np.random.default_rng(0).random
        a = random((self.batch, self.m, self.k), self.dtype)
        b = random((self.batch, self.k, self.n), self.dtype)
        c = np.zeros((self.batch, self.m, self.n), self.dtype)
        return a, a.swapaxes(1, 2) if self.routine == "syrk" else b, c


# By benchmark, from the sizes in its launch file.
PRODUCTS: dict[str, Callable[..., Product]] = {
    "samples/matmul": lambda m, n, inner: Product("gemm", m, n, inner),
    "kernels/sgemm": lambda m, n, k: Product("gemm", m, n, k),
    "kernels/dgemm": lambda m, n, k: Product("gemm", m, n, k, dtype="float64"),
    "kernels/matmul_tiled": lambda m, n, k: Product("gemm", m, n, k),
    "kernels/batched_matmul": lambda batch, m, n, k: Product("gemm", m, n, k, batch),
    "kernels/syrk": lambda n, k: Product("syrk", n, n, k),
    "kernels/gemv": lambda m, n: Product("gemv", m, 1, n),
    "kernels/gemv_transposed": lambda m, n: Product("gevm", 1, n, m),
}


def free_openblas() -> None:
    """Lets the children's OpenBLAS suit itself to the processor, whatever the environment says."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def describe_blas() -> str:
    """NumPy's BLAS, with the kernels that it chose."""
    with Worker(_ALL_CORES) as worker:
        return worker.call(_describe_blas, timeout=_TIMEOUT)


def openblas_seconds(product: Product) -> float:
    with Worker(_ALL_CORES) as worker:
        return worker.call(_time_numpy, product, timeout=_TIMEOUT)


def clblast_seconds(product: Product, device: Device) -> float | None:
    """None if CLBlast is not installed. Raises `RunError` if it fails or is wrong."""
    if not (library := ctypes.util.find_library("clblast")):
        return None
    with Worker(device.address.drivers.environment) as worker:
        return worker.call(_time_clblast, library, product, device.address, timeout=_TIMEOUT)


def vendor_seconds(product: Product, timeout: float) -> float | None:
    """cuBLAS or rocBLAS, by way of CuPy, if that is installed. It uses no tensor cores."""
    if not importlib.util.find_spec("cupy"):
        return None
    with Worker({"CUPY_TF32": "0"}) as worker:
        return worker.call(_time_cupy, product, timeout=timeout)


def _time_cupy(product: Product) -> float:
    """Many calls in a row hide what each costs the host."""
    import cupy

    a, b = (cupy.asarray(x[0] if product.batch == 1 else x) for x in product.operands()[:2])
    c = cupy.matmul(a, b)

    def calls() -> None:
        for _ in range(_ROUNDS):
            cupy.matmul(a, b, out=c)
        cupy.cuda.runtime.deviceSynchronize()

    return _median_seconds(calls) / _ROUNDS


def _describe_blas() -> str:
    from threadpoolctl import threadpool_info

    form = "{internal_api} {version}, {architecture} kernels, {num_threads} threads"
    found = [form.format_map(pool) for pool in threadpool_info() if "architecture" in pool]
    return "; ".join(found) or "not OpenBLAS"


def _time_numpy(product: Product) -> float:
    a, b, c = product.operands()
    return _median_seconds(lambda: np.matmul(a, b, out=c))


def _time_clblast(library: str, product: Product, address: Address) -> float:
    import pyopencl as cl

    queue = cl.CommandQueue(query.open_context(address))
    a, b, c = product.operands()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=x.copy()) for x in (a, b, c)]
    name, arguments = _clblast_call(product, *(c_void_p(x.int_ptr) for x in buffers))
    routine = ctypes.CDLL(library)[name]

    def call() -> None:
        if status := routine(*arguments, ctypes.byref(c_void_p(queue.int_ptr)), None):
            raise RunError(f"{name} returned {status}")
        queue.finish()

    seconds = _median_seconds(call)
    cl.enqueue_copy(queue, c, buffers[2])
    if not np.allclose(c, np.tril(a @ b) if product.routine == "syrk" else a @ b, rtol=1e-3):
        raise RunError(f"{name} gave wrong results")
    return seconds


def _clblast_call(p: Product, a: c_void_p, b: c_void_p, c: c_void_p) -> tuple[str, list[Any]]:
    """The C function, and its arguments up to the queue."""
    letter, real = ("S", c_float) if p.dtype == "float32" else ("D", c_double)
    one, zero = real(1), real(0)
    m, n, k = p.m, p.n, p.k
    routine, modes, rest = "gemm", [_AS_IS, _AS_IS], [m, n, k, one, a, 0, k, b, 0, n, zero, c, 0, n]
    match p.routine:
        case "gemm" if p.batch > 1:
            routine = "gemmStridedBatched"
            rest = [m, n, k, one, a, 0, k, m * k, b, 0, n, k * n, zero, c, 0, n, m * n, p.batch]
        case "syrk":
            routine, modes, rest = "syrk", [_LOWER, _AS_IS], [n, k, one, a, 0, k, zero, c, 0, n]
        case "gemv":
            routine, modes, rest = "gemv", [_AS_IS], [m, k, one, a, 0, k, b, 0, 1, zero, c, 0, 1]
        case "gevm":
            routine, modes = "gemv", [_TRANSPOSED]
            rest = [k, n, one, b, 0, n, a, 0, 1, zero, c, 0, 1]
    sized = [c_size_t(x) if isinstance(x, int) else x for x in rest]
    return f"CLBlast{letter}{routine}", [_ROW_MAJOR, *modes, *sized]


def _median_seconds(call: Callable[[], object]) -> float:
    call()
    return statistics.median(timeit.repeat(call, number=1, repeat=_ROUNDS))
