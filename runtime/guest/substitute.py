"""Has `Program.build` build the host's source in place of the user's."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any

import pyopencl as cl

from . import builds, wire
from .builds import ORIGINAL, LeftAlone


def install(socket: str) -> None:
    patch(cl.Program, lambda _: partial(wire.ask, socket))


def patch(kind: Any, host_of: Callable[[Any], wire.Ask]) -> None:
    """Change `kind`, which is `Program` or a subclass, and so its own subclasses too."""
    plain_build, plain_compile, plain_info = kind.build, kind.compile, kind.get_info

    @wraps(plain_build)
    def build(self: Any, options: Any = None, devices: Any = None, *rest: Any, **named: Any) -> Any:
        run = partial(plain_build, self, options, devices, *rest, **named)
        with suppress(Exception):
            _restore(self)
            if _substitute(self, options, devices, run, host_of(self)):
                return self
        return run()

    @wraps(plain_compile)
    def compile(self: Any, *arguments: Any, **named: Any) -> Any:
        _restore(self)
        return plain_compile(self, *arguments, **named)

    @wraps(plain_info)
    def get_info(self: Any, arg: Any) -> Any:
        if arg == cl.program_info.SOURCE and ORIGINAL in vars(self):
            return builds.text_of(vars(self)[ORIGINAL])
        return plain_info(self, arg)

    kind.build, kind.compile, kind.get_info = build, compile, get_info
    kind.source = property(partial(get_info, arg=cl.program_info.SOURCE))


def _restore(program: Any) -> None:
    """An earlier substitute holds only for the options that it was made for."""
    fields = vars(program)
    if ORIGINAL in fields and fields["_prg"] is not None:
        fields["_prg"] = cl._cl._Program(fields["_context"], fields.pop(ORIGINAL))


def _substitute(
    program: Any, options: Any, devices: Any, run: Callable[[], object], ask: wire.Ask
) -> bool:
    """Whether `program` is now built. If not, it is as it was."""
    try:
        context = vars(program).get("_context") or program.context
        request = builds.describe(program, options, context)
        if ORIGINAL in vars(program):
            raise LeftAlone("its source is the output of polycl.build")
        if devices is not None and 0 < len(devices) < len(context.devices):
            raise LeftAlone("the build is for only some of the context's devices")
    except Exception as error:
        ask("left_alone", builds.reason_of(error))
        return False
    ticket, source = ask("optimise", request, probe=partial(builds.kernel_names, context))
    if source is None:
        return False
    try:
        _build_from(source, vars(program), context, run)
    except Exception as error:
        ask("rejected", ticket, builds.reason_of(error))
        return False
    return True


def _build_from(
    source: str, fields: dict[str, Any], context: cl.Context, run: Callable[[], object]
) -> None:
    before = dict(fields)
    original = fields[ORIGINAL] = before["_source"]
    fields.update(_source=builds.source_of(source), _prg=None, _context=context)
    try:
        run()
    except BaseException:
        fields.clear()
        fields.update(before)
        raise
    fields.update(_source=original, _context=context)
