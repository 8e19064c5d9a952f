"""Runs pickled launches with buffers of exactly the given sizes, for Oclgrind to watch."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

from polycl.runtime.launch import Alias, Value

source, name, launches = pickle.loads(Path(sys.argv[1]).read_bytes())
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
assert "Oclgrind" in context.devices[0].name
queue = cl.CommandQueue(context)
# Unoptimised code keeps every access, and has none of the intrinsics that Oclgrind lacks.
kernel = cl.Kernel(cl.Program(context, source).build("-cl-opt-disable", cache_dir=False), name)
for launch in launches:
    args = []
    for arg in launch["args"]:
        if isinstance(arg, np.ndarray):
            arg = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=arg)
        elif isinstance(arg, Value):
            arg = arg.data
        args.append(args[arg.of] if isinstance(arg, Alias) else arg)
    shape = launch["global_size"], launch.get("local_size")
    kernel(queue, *shape, *args, global_offset=launch.get("offset")).wait()
