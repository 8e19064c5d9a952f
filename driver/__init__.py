"""polycl: a polyhedral optimiser for existing OpenCL C kernels.

    result = polycl.optimize(source, options="-DN=1024")
    program = pyopencl.Program(context, result.source).build("-DN=1024")

`__init__.pyi` lists the names. Each is imported on first use, so that a command loads only the
libraries that it needs.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
