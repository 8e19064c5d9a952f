"""Runs a kernel called `k` beside its optimised self."""

import re
from dataclasses import dataclass

import numpy as np

from polycl.cbackend import print_module
from polycl.frontend import parse
from polycl.ir.diagnostics import Remark
from polycl.ir.stack import with_deep_stack
from polycl.ir.verify import verify
from polycl.polyhedral import Settings, optimise, parse_step
from polycl.runtime import query
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Launch, Program

_DTYPES = {"f": np.float32, "d": np.float64, "i": np.int32, "u": np.uint32, "b": np.uint8}


def ints(*values):
    return [np.int32(value) for value in values]


def data(kind, count, below=8):
    """Seeded small whole numbers, so that sums of them are exact in any order."""
    return np.random.default_rng(count).integers(0, below, count).astype(_DTYPES[kind])


def run_on(runner, source, name, global_size, local_size=None, args=(), offset=None, options=()):
    """The arrays among `args` as the kernel leaves them, in order. `args` do not change.

    Other arguments are NumPy scalars, or the classes of `launch`. A write
    outside a buffer is a `RunError`.
    """
    launch = Launch(
        name,
        tuple(global_size),
        tuple(local_size) if local_size else None,
        tuple(offset) if offset else None,
        tuple(args),
    )
    outcome = runner.run(Program(source, tuple(options)), launch)
    for stray in outcome.stray_writes:
        raise RunError(f"wrote outside argument {stray.argument}, at byte {stray.offset}")
    return list(outcome.buffers.values())


@dataclass
class DifferentialPair:
    original: str
    optimised: str
    remark: Remark

    @classmethod
    def of(cls, source, target, *, steps=None, options=(), **settings):
        """`steps` is a schedule, with `;` between steps. Forces unless told otherwise."""

        def work():
            module = parse(source, dialect=target.dialect, options=options).module
            schedules = {"k": [parse_step(step) for step in steps.split(";")]} if steps else {}
            choices = {"force": True, "schedules": schedules, **settings}
            module, remarks = optimise(module, Settings(target.machine, **choices))
            verify(module)
            return cls(source, print_module(module), next(r for r in remarks if r.kernel == "k"))

        return with_deep_stack(work)

    def watched(self):
        """The optimised source, with a last argument that the fast path sets."""
        head, call = r"(void k\([^{;]*?)\) \{", r"(?m)^( +)(pcl_(?:\d+_)?k_(?:fast|rows)\()"
        start = re.search(head, self.optimised).start()
        text, calls = re.subn(call, r"\1atomic_or(pcl_ran, 1), \2", self.optimised[start:])
        assert calls in (1, 2), self.remark
        return self.optimised[:start] + re.sub(head, r"\1, __global int *pcl_ran) {", text)

    def agree(self, run_kernel, global_size, local_size=None, args=(), plain=(), **launch):
        """Assert the same results, bit for bit. Returns whether the fast path ran.

        `plain` are build options for the original alone.
        """
        reference = {"options": plain, **launch}
        expected = run_kernel(self.original, "k", global_size, local_size, args, **reference)
        watching = [*args, np.zeros(1, np.int32)]
        *found, ran = run_kernel(self.watched(), "k", global_size, local_size, watching, **launch)
        for want, got in zip(expected, found, strict=True):
            np.testing.assert_array_equal(got, want, f"fast path: {bool(ran[0])}")
        return bool(ran[0])


def fast_path(pair):
    return pair.optimised[pair.optimised.index("k_fastWork(") : pair.optimised.index("k_fallback")]


def run_on_images(address, source, picture, scalars):
    """In a child process: the image that `k` makes of `picture`, and whether the fast path ran."""
    import pyopencl as cl

    context, size = query.open_context(address), picture.shape[1::-1]
    queue, flags = cl.CommandQueue(context), cl.mem_flags.COPY_HOST_PTR
    rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    result, ran = np.zeros_like(picture), np.zeros(1, np.int32)
    images = [cl.create_image(context, flags, rgba, size, hostbuf=a) for a in (picture, result)]
    flag = cl.Buffer(context, flags, hostbuf=ran)
    kernel = cl.Kernel(query.build(address, source, ()), "k")
    kernel(queue, (size[0] + 10, size[1]), None, *[*images, *scalars, flag][: kernel.num_args])
    cl.enqueue_copy(queue, result, images[1], origin=(0, 0), region=size)
    cl.enqueue_copy(queue, ran, flag)
    return result, bool(ran[0])
