"""Writes a launch file for kernels that have none, or one to fill in. See docs/inference.md."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import tomli_w

from polycl.inference.arguments import blank_entry, entry_of, is_describable, tolerance_of
from polycl.inference.footprints import Fault, Found, find_launches
from polycl.ir.diagnostics import Remark
from polycl.ir.layout import LayoutError
from polycl.ir.nodes import Function, Module, Verbatim
from polycl.polyhedral.refusal import Refusal
from polycl.runtime.launchfile.schema import VERSION


@dataclass(frozen=True)
class Inferred:
    """`text` is a launch file, or empty if it would have no launch.

    `refused` has a remark for each kernel that is not in it, and `template` is the same file with
    a launch to fill in for each of those.
    """

    text: str
    refused: tuple[Remark, ...]
    template: str


def infer(module: Module, wanted: Callable[[str], bool], *, relaxed: bool = False) -> Inferred:
    """Launches for the kernels whose names are `wanted`, under `relaxed` or strict arithmetic."""
    launches: list[str] = []
    blanks: list[str] = []
    refused: list[Remark] = []
    for item in module.items:
        for name in filter(wanted, _kernels_in(item)):
            try:
                launches += _launches(item, module, relaxed)
            except (Fault, Refusal, _Obstacle) as obstacle:
                message = f"no launch can be inferred because {obstacle}"
                refused.append(Remark("no-launch", message, name, obstacle.location or item.loc))
                blanks.append(_blank(name, item, refused[-1]))
    head = f"version = {VERSION}\n"
    text = "\n".join([head, *launches]) if launches else ""
    return Inferred(text, tuple(refused), "\n".join([head, *launches, *blanks]))


class _Obstacle(Exception):
    location = None


def _kernels_in(item: object) -> tuple[str, ...]:
    if isinstance(item, Function) and item.is_kernel and item.body:
        return (item.name,)
    return item.kernels if isinstance(item, Verbatim) else ()


def _launches(kernel: object, module: Module, relaxed: bool) -> list[str]:
    if not isinstance(kernel, Function):
        raise _Obstacle("it is written in a way that polycl only passes through")
    for param in kernel.params:
        if not is_describable(param):
            raise _Obstacle(f"a launch file cannot describe its argument '{param.name}'")
    try:
        found = find_launches(kernel, module, relaxed=relaxed)
    except LayoutError:
        raise _Obstacle("it uses a type whose size is not known") from None
    tables = (_launch(kernel, *each, timed=not at) for at, each in enumerate(found.items()))
    return list(filter(None, tables))


def _launch(kernel: Function, name: str, found: Found, *, timed: bool) -> str | None:
    """None if it is meant to test extreme floats, but no argument can hold any."""
    grid = found.trial.grid
    keys: dict[str, object] = {"kernel": kernel.name, "name": name, "global": grid.size}
    keys |= {"local": grid.local} if grid.local else {}
    keys |= {"offset": grid.offset} if any(grid.offset) else {}
    keys |= {} if timed else {"time": False}
    keys |= {"tolerance": tolerance} if (tolerance := tolerance_of(found)) else {}
    entries = {param.name: entry_of(param, found) for param in kernel.params}
    if found.trial.data.extremes and not _has_extremes(entries):
        return None
    return _table(keys, entries)


def _has_extremes(table: object) -> bool:
    return isinstance(table, dict) and (
        {"range", "extremes"} <= table.keys() or any(map(_has_extremes, table.values()))
    )


def _blank(name: str, kernel: object, remark: Remark) -> str:
    params = kernel.params if isinstance(kernel, Function) else ()
    line = f" (line {remark.location.line})" if remark.location else ""
    note = f'{name}: {remark.message}{line}. Replace each "?" with a number.'
    comment = textwrap.fill(note, 100, initial_indent="# ", subsequent_indent="# ")
    entries = {param.name: blank_entry(param) for param in params}
    return f"{comment}\n{_table({'kernel': name, 'global': ['?']}, entries)}"


def _table(keys: Mapping[str, object], entries: Mapping[str, object]) -> str:
    lines = [f"{key} = {_inline(value)}" for key, value in keys.items()]
    lines += [f"args.{_key(name)} = {_inline(entry)}" for name, entry in entries.items()]
    return "\n".join(["[[launch]]", *lines, ""])


def _inline(value: object) -> str:
    """`value` in TOML, on one line."""
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key(key)} = {_inline(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def _key(name: str) -> str:
    return name if re.fullmatch(r"\w+", name, re.ASCII) else _inline(name)
