"""Breaks long lines of code, at the outermost commas and operators that will do."""

import re
from collections.abc import Iterator

from polycl.cbackend.declarators import INDENT

WIDTH = 100

_LANDMARK = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|([(\[{])|([)\]}])"""
    r"|([,;]|(?<= )[-+*/|&^]?=) | (?=(\|\||&&|[?:]|[-+]|[|^&]|[*/%]) )"
)
# Within one pair of brackets, a lower number is a better place to break.
_RELUCTANCE = {";": 0, ",": 1, "?": 2, ":": 2, "||": 3, "&&": 4, "|": 5, "^": 5, "+": 6, "-": 6}
_PER_BRACKET = 8


def wrap(text: str) -> str:
    lines = text.split("\n")
    return "\n".join([line if len(line) <= WIDTH else "\n".join(_pieces(line)) for line in lines])


def _breaks(code: str) -> list[tuple[int, int]]:
    """The spaces where a line may end, each with the cost of ending it there."""
    found, depth = [], 0
    for mark in _LANDMARK.finditer(code):
        opening, closing, separator, operator = mark.groups()
        if separator or operator:
            cost = depth * _PER_BRACKET + _RELUCTANCE.get(separator or operator, _PER_BRACKET - 1)
            found.append((mark.end() - 1, cost))
        else:
            depth += bool(opening) - bool(closing)
    return found


def _pieces(line: str) -> Iterator[str]:
    code = line.lstrip()
    margin = line[: len(line) - len(code)]
    if code.startswith(("#", "//")):
        yield line
        return
    is_table = not code.endswith((";", "{", ":")) and code[0] not in "{."
    continued = margin if is_table else margin + INDENT * (2 if code.endswith("{") else 1)
    breaks, first, start = _breaks(code), 0, 0
    room = max(WIDTH - len(margin), WIDTH // 2)
    while len(code) - start > room and first < len(breaks):
        first = _best(breaks, first, start, room)
        yield margin + code[start : breaks[first][0]]
        start, first, margin = breaks[first][0] + 1, first + 1, continued
        room = max(WIDTH - len(margin), WIDTH // 2)
    yield margin + code[start:]


def _best(breaks: list[tuple[int, int]], first: int, start: int, room: int) -> int:
    """The last of the cheapest breaks that fit and leave no stub; failing that, the next one."""
    best = first
    for index in range(first + 1, len(breaks)):
        position, cost = breaks[index]
        if position - start > room:
            break
        if cost <= breaks[best][1] or breaks[best][0] - start < room // 4:
            best = index
    return best
