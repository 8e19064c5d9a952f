"""`polycl.build`: an optimised program in the caller's own pyopencl context."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

import pyopencl as cl

from polycl.building.optimiser import Build, optimised
from polycl.building.source import Source, choices_of, reason_of
from polycl.compiler.options import Choices, check_keywords
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Limits
from polycl.runtime import in_process
from polycl.runtime.text import source_of, text_of


class Program(cl.Program):
    """A program whose builds are optimised. `polycl` says what became of the latest."""

    def __init__(
        self, context: cl.Context, source: str | bytes, choices: Settings, limits: Limits | None
    ) -> None:
        super().__init__(context, source)
        self.polycl = Build()
        self._given, self._choices, self._limits = source, choices, limits

    def build(self, options: Any = None, devices: Any = None, cache_dir: Any = None) -> Self:
        self.polycl = build_for(self._context, self._given, options, self._choices, self._limits)
        if self.polycl.source is not None:
            super().__init__(self._context, source_of(self.polycl.source))
            try:
                super().build(options, devices, cache_dir)
                return self
            except cl.Error as error:
                fallback = f"the optimised source did not build: {in_process.first_error(error)}"
                self.polycl = replace(self.polycl, source=None, fallback=fallback)
        super().__init__(self._context, self._given)
        super().build(options, devices, cache_dir)
        return self

    def compile(self, *arguments: Any, **named: Any) -> Any:
        """A version holds only for the options that it was made for."""
        super().__init__(self._context, self._given)
        return super().compile(*arguments, **named)

    def get_info(self, arg: Any) -> Any:
        is_replaced = arg == cl.program_info.SOURCE and self.polycl.source is not None
        return text_of(self._given) if is_replaced else super().get_info(arg)

    source = property(partial(get_info, arg=cl.program_info.SOURCE))


def build(
    context: cl.Context,
    source: str | bytes,
    options: str | Sequence[str] | None = None,
    *,
    limits: Limits | None = None,
    **keywords: Unpack[Choices],
) -> Program:
    """`pyopencl.Program(context, source).build(options)`, with its kernels optimised.

    Results are cached on disk. If anything fails the original is built, so errors in the source are
    pyopencl's own. The other arguments are those of `optimize_tree`.
    """
    check_keywords("build", keywords, Choices)
    return Program(context, source, choices_of(keywords), limits).build(options)


def build_for(
    context: cl.Context,
    text: str | bytes,
    options: str | Sequence[str] | None,
    choices: Settings,
    limits: Limits | None,
) -> Build:
    """What to build in `context` in place of `text`. Whatever goes wrong is its `fallback`."""
    device, *others = map(in_process.device_of, context.devices)
    if any(other != device for other in others):
        return Build(fallback="the context has unlike devices")
    try:
        source = Source(text_of(text), in_process.options_of(context, options), Path.cwd())
        probe = partial(in_process.kernel_names, context)
        found = optimised(source, device, probe, choices, limits)
    except Exception as error:
        found = Build(fallback=reason_of(error))
    return replace(found, device=str(device))
