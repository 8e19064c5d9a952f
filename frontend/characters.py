"""Names the characters that get into sources by accident, and that a reader cannot see."""

import codecs
import re
import unicodedata
from dataclasses import replace

from polycl.ir.diagnostics import Diagnostic, Location, Severity

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_ESCAPE = "\x1b"
_UNDECODED = range(0xDC80, 0xDD00)


def about_nul(name: str, data: bytes) -> Diagnostic:
    """Some hosts would end the source at a NUL and others read on, so it has no one meaning."""
    lines = (data[: data.index(b"\0")] + b"\0").splitlines()
    message = "there is a NUL byte here, so this is a binary file, not OpenCL C"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        message = "the file is in UTF-16, which OpenCL compilers do not read; save it as UTF-8"
    return Diagnostic(Severity.ERROR, message, Location(name, len(lines), len(lines[-1])))


def with_cause(diagnostic: Diagnostic) -> Diagnostic:
    """An error says what odd character it points at. No quoted line can drive the terminal."""
    line, place = diagnostic.source_line, diagnostic.location
    if line is None or place is None:
        return diagnostic
    message, culprit = diagnostic.message, line[place.column - 1 : place.column]
    if diagnostic.severity is Severity.ERROR and culprit and not " " <= culprit <= "~":
        message += f" (found {_described(culprit)})"
    return replace(diagnostic, message=message, source_line=_CONTROL.sub("\ufffd", line))


def _described(character: str) -> str:
    if character == _ESCAPE:
        return "a terminal's colour code; save the text without colours"
    if ord(character) in _UNDECODED:
        return f"the byte 0x{ord(character) & 0xFF:02X}, which is not UTF-8"
    return f"U+{ord(character):04X} {unicodedata.name(character, 'control character').lower()}"
