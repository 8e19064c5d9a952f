"""`polycl.compare`."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from polycl.comparison import reports
from polycl.comparison.baseline import Baseline
from polycl.comparison.document import as_json
from polycl.comparison.pairs import find_paths
from polycl.comparison.results import Comparison
from polycl.comparison.session import Session
from polycl.compiler.coarsening import Coarsening
from polycl.compiler.files import (
    AnyPath,
    real,
    refuse_to_overwrite,
    require_folder_of,
    write_text,
)
from polycl.compiler.options import FileOptions, check_keywords
from polycl.compiler.settings import Settings, names
from polycl.compiler.targets import find_target, real_device
from polycl.execution.executors import processors
from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.runtime.device import Device

_ONLY_WITHOUT_B = ("params", "kernels", "skip_kernels", "reassociate", "schedules")


def compare(
    a: AnyPath,
    b: AnyPath | None = None,
    *,
    launches: AnyPath | None = None,
    device: Device | str | Sequence[Device | str] | None = None,
    reference_device: Device | str | None = None,
    coarsen: Coarsening | int | None = None,
    exclude: Collection[str] = (),
    time: bool = True,
    timeout: float = 120,
    baseline: AnyPath | None = None,
    slowdown: float = 10,
    json: AnyPath | None = None,
    junit: AnyPath | None = None,
    html: AnyPath | None = None,
    replays: AnyPath | None = None,
    write_launches: bool = False,
    resume: bool = True,
    workers: int | Executor | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **keywords: Unpack[FileOptions],
) -> Comparison:
    """Compare the files or folders `a` and `b`, or without `b`, `a` and its optimised self.

    A file may also be a binary, which the device loads as it is, or LLVM IR (`.ll`, `.bc`), which
    runs as the OpenCL C that it decompiles to.

    B runs on each `device`, and A on `reference_device` or else beside it. Launches come from the
    file `launches`, by default `a` with the suffix `.toml`, or else are inferred; `write_launches`
    then saves them there. `timeout` is the seconds allowed for one run.

    A kernel that fails to build, crashes or hangs is a result, and so is a bad file in a folder.
    Other bad input raises `InputError`, and a bad device `DeviceError`.

    A B that takes `slowdown` per cent longer than A is marked, but passes. With a `baseline`, which
    is an earlier run's `json`, only new failures count, and a B that takes that much longer than
    the baseline's. The reports `json`, `junit` and `html` are written even if the run is
    interrupted; the same call will then `resume`. Failed launches are saved below `replays`.

    `workers` is how many tasks run at once, by default one if anything is timed, or an executor
    that sees the same files and devices. `progress` hears what is being done.

    The files `preludes` come before each version that is not polycl's output, which has them
    already. `params`, `kernels`, `skip_kernels`, `reassociate`, `schedules` and `coarsen` are those
    of `optimize`, and need `b` left out. A coarsened version runs with the launch in its header.
    """
    check_keywords("compare", keywords, FileOptions)
    if b is not None and (coarsen or any(map(keywords.get, _ONLY_WITHOUT_B))):
        raise ValueError("the arguments that choose how to optimise apply only where there is no b")
    other, given, old = (None if path is None else Path(path) for path in (b, launches, baseline))
    preludes = [*map(Path, keywords.get("preludes", ()))]
    paths, spare = find_paths(Path(a), other, given, names(exclude), preludes)
    wanted = [device] if isinstance(device, Device | str) else device or ()
    devices = [*map(real_device, wanted)] or [real_device(None)]
    first = Settings.of_files(device=devices[0], coarsen=coarsen, **keywords)
    settings = {devices[0]: first}
    for d in devices[1:]:
        settings[d] = replace(first, target=find_target(d, keywords.get("target"), first.options))
    first.check()

    formats = ((json, as_json), (junit, reports.as_junit), (html, reports.as_html))
    outputs = [(Path(path), form) for path, form in formats if path is not None]
    inputs = [*(file for pair in paths for file in pair.files), *first.inputs]
    if len({real(path) for path, _ in outputs}) < len(outputs):
        raise InputError.at(None, "each report needs a file of its own")
    for path, _ in outputs:
        refuse_to_overwrite(path, [*inputs, *([str(old)] if old else [])])
        require_folder_of(path)

    session = Session(
        paths,
        settings,
        None if reference_device is None else real_device(reference_device),
        not os.path.isdir(a),
        time,
        timeout,
        slowdown,
        Baseline(old, slowdown, [pair.name for pair in paths], [*settings]) if old else None,
        [path for path, _ in outputs],
        None if replays is None else Path(replays),
        write_launches,
        progress,
    )
    session.warnings += (
        Diagnostic(Severity.WARNING, f"{p} has no counterpart in {a}") for p in spare
    )

    def report() -> Comparison:
        comparison = session.comparison()
        for path, form in outputs if comparison.results else ():
            write_text(path, form(comparison))
        return comparison

    try:
        session.run(workers or (1 if time else processors()), resume=resume)
    except (KeyboardInterrupt, SystemExit):
        report()
        raise
    comparison = report()
    session.forget()
    return comparison
