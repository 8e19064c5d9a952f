"""Builds the OpenCL layer. Everything else is in setup.cfg."""

import sys
from pathlib import Path

from setuptools import Extension, setup

FOLDER = Path("runtime", "layer")

# An ICD loader opens it, not Python, so one build serves every version of Python.
layer = Extension(
    "polycl.runtime.layer.native",
    sources=sorted(map(str, FOLDER.glob("*.c"))),
    depends=sorted(map(str, FOLDER.glob("*.h"))),
    libraries=["dl", "pthread"],
    extra_compile_args=["-std=gnu11", "-fvisibility=hidden"],
    extra_link_args=["-Wl,-z,nodelete"],  # A runtime may call back after the loader has closed it.
    py_limited_api=True,
    optional=True,
)

setup(
    ext_modules=[layer] if sys.platform == "linux" else [],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
