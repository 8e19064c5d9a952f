"""polycl: a polyhedral optimiser for existing OpenCL C kernels.

    result = polycl.optimize(source, options="-DN=1024")
    program = pyopencl.Program(context, result.source).build("-DN=1024")

Names are imported on first use, so that each command loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

_EXPORTS = {
    "polycl.batch.api": ("optimize_tree",),
    "polycl.bundles.contents": ("Version",),
    "polycl.bundles.loading": ("Choice", "load"),
    "polycl.bundles.making": ("Bundle", "bundle"),
    "polycl.bundles.recipes": ("For",),
    "polycl.comparison.api": ("compare",),
    "polycl.comparison.results": ("Comparison", "LaunchResult", "Mismatch", "Verdict"),
    "polycl.comparison.timing": ("Timing",),
    "polycl.binaries.extraction": ("Extraction", "extract"),
    "polycl.hosting.building": ("build",),
    "polycl.hosting.capturing": ("Capture", "capture"),
    "polycl.hosting.optimiser": ("Build",),
    "polycl.hosting.running": ("Run", "run"),
    "polycl.binaries.injection": ("Injection", "inject"),
    "polycl.ir.diagnostics": ("Diagnostic", "InputError", "Remark"),
    "polycl.ir.target": ("Target",),
    "polycl.compiler.coarsening": ("Coarsening", "NewLaunch"),
    "polycl.offloading.api": ("Offload", "offload"),
    "polycl.compiler.pipeline": ("emit", "explain", "optimize"),
    "polycl.compiler.report": ("Report",),
    "polycl.compiler.results": ("Batch", "FileResult", "Result", "Status"),
    "polycl.runtime.device": ("Device",),
    "polycl.runtime.discovery": ("devices",),
    "polycl.runtime.errors": ("DeviceError",),
    "polycl.execution.sandbox": ("Limits",),
    "polycl.compiler.targets": ("find_target",),
    "polycl.tuning.api": ("tune",),
    "polycl.tuning.results": ("TunedFile", "TunedKernel", "Tuning"),
}

__all__ = [
    "Batch",
    "Build",
    "Bundle",
    "Capture",
    "Choice",
    "Coarsening",
    "Comparison",
    "Device",
    "DeviceError",
    "Diagnostic",
    "Extraction",
    "FileResult",
    "For",
    "Injection",
    "InputError",
    "LaunchResult",
    "Limits",
    "Mismatch",
    "NewLaunch",
    "Offload",
    "Remark",
    "Report",
    "Result",
    "Run",
    "Status",
    "Target",
    "Timing",
    "TunedFile",
    "TunedKernel",
    "Tuning",
    "Verdict",
    "Version",
    "build",
    "bundle",
    "capture",
    "compare",
    "devices",
    "emit",
    "explain",
    "extract",
    "find_target",
    "inject",
    "load",
    "offload",
    "optimize",
    "optimize_tree",
    "run",
    "tune",
]

if TYPE_CHECKING:
    from polycl.batch.api import optimize_tree
    from polycl.binaries.extraction import Extraction, extract
    from polycl.binaries.injection import Injection, inject
    from polycl.bundles.contents import Version
    from polycl.bundles.loading import Choice, load
    from polycl.bundles.making import Bundle, bundle
    from polycl.bundles.recipes import For
    from polycl.comparison.api import compare
    from polycl.comparison.results import Comparison, LaunchResult, Mismatch, Verdict
    from polycl.comparison.timing import Timing
    from polycl.compiler.coarsening import Coarsening, NewLaunch
    from polycl.compiler.pipeline import emit, explain, optimize
    from polycl.compiler.report import Report
    from polycl.compiler.results import Batch, FileResult, Result, Status
    from polycl.compiler.targets import find_target
    from polycl.execution.sandbox import Limits
    from polycl.hosting.building import build
    from polycl.hosting.capturing import Capture, capture
    from polycl.hosting.optimiser import Build
    from polycl.hosting.running import Run, run
    from polycl.ir.diagnostics import Diagnostic, InputError, Remark
    from polycl.ir.target import Target
    from polycl.offloading.api import Offload, offload
    from polycl.runtime.device import Device
    from polycl.runtime.discovery import devices
    from polycl.runtime.errors import DeviceError
    from polycl.tuning.api import tune
    from polycl.tuning.results import TunedFile, TunedKernel, Tuning
else:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'polycl' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
