"""From the text of an OpenCL C file to a module of the IR."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polycl.frontend import limits
from polycl.frontend.characters import about_nul, with_cause
from polycl.frontend.directives import Sources
from polycl.frontend.internals import internals
from polycl.frontend.isolation import parse_confined, parse_rehearsed
from polycl.frontend.libclang import encode
from polycl.frontend.linkage import declared_in_headers, read_linkage
from polycl.frontend.macros import MacroRecorder
from polycl.frontend.options import parse_options
from polycl.frontend.predefined import STANDARD_FILE, SYMBOL_PREFIX, USE_OF_MACRO, Setup
from polycl.frontend.toplevel import ModuleReader
from polycl.frontend.unit import ClangUnit, Invocation, Report
from polycl.ir.diagnostics import Diagnostic, InputError, Remark, Severity
from polycl.ir.nodes import Module
from polycl.ir.stack import with_deep_stack
from polycl.ir.target import Dialect

_BASELINE = Dialect()
# `parse_rehearsed` forks, and no other thread may be holding one of libclang's locks then.
_ONE_AT_A_TIME = threading.Lock()
_COMMENT = r"(?:/\*.*?\*/|//(?:\\\n|[^\n])*)"
# Comments with no blank line between them.
_PARAGRAPH = re.compile(rf"\s*{_COMMENT}(?:[ \t]*\n?[ \t]*{_COMMENT})*", re.DOTALL)
_NOTICE = re.compile(
    r"copyright|licen[cs]e|spdx|\(c\)|©|public domain|permission|warrant|rights|author"
    r"|\b(?:MIT|BSD|[AL]?GPL|MPL|Apache)(?:v?\d|\b)",
    re.IGNORECASE,
)
_ENABLE = re.compile(r"OPENCL\s+EXTENSION\s+(cl_\w+)\s*:\s*enable")
_UNFOLDED_INITIALISER = "initializer element is not a compile-time constant"


@dataclass(frozen=True, slots=True)
class Parsed:
    """`includes` are the paths of the files that were read from disk.

    `exported` are the kernels that a header or a prelude declares, each with that file.
    """

    module: Module
    warnings: tuple[Diagnostic, ...] = ()
    remarks: tuple[Remark, ...] = ()
    includes: tuple[str, ...] = ()
    exported: tuple[tuple[str, str], ...] = ()


def parse(
    source: str,
    *,
    filename: str = "<source>",
    options: Sequence[str] = (),
    dialect: Dialect = _BASELINE,
    preludes: Sequence[tuple[str, str]] = (),
    params: Sequence[str] = (),
    predefined: Sequence[str] = (),
    expendable: bool = False,
) -> Parsed:
    """Read OpenCL C as a compiler of `dialect` would under the build `options`.

    `preludes` are (file name, text) pairs that come before the source. `params` name integer macros
    that stay symbolic, and `predefined` further macros of the compiler's. Raises `InputError` if
    the input is not valid or passes a limit.

    An `expendable` process dies instead if clang passes its limits, which saves a fork.
    """
    setup = Setup(dialect, parse_options(options), tuple(dict.fromkeys(params)), tuple(predefined))
    _check_symbols(setup)
    texts = [*preludes, (main := _main(filename), source)]
    files = [(name, _checked(name, text)) for name, text in texts]
    if len(dict(files)) < len(set(files)):
        raise InputError.at(None, "the source and its preludes need different file names")
    with _ONE_AT_A_TIME:
        parsed = with_deep_stack(lambda: _parse(setup, main, files, expendable))
    licence = "\n".join(dict.fromkeys(filter(None, (_licence(text) for _, text in texts))))
    return replace(parsed, module=replace(parsed.module, licence=licence))


def parse_linkage(
    source: str,
    filename: str,
    options: Sequence[str],
    dialect: Dialect,
    preludes: Sequence[tuple[str, str]],
) -> tuple[set[str], set[str], set[str]]:
    """`read_linkage` of a source that is given as to `parse`, in a process that is expendable."""
    setup, main = Setup(dialect, parse_options(options)), _main(filename)
    with _ONE_AT_A_TIME:
        return with_deep_stack(lambda: read_linkage(setup, main, [*preludes, (main, source)]))


def _main(filename: str) -> str:
    return f"./{filename}" if filename.startswith("-") else filename or "<source>"


def _check_symbols(setup: Setup) -> None:
    defaults = {macro.name: macro for macro in setup.options.macros}
    for name in setup.symbols:
        if not (name.isidentifier() and name.isascii()):
            raise InputError.at(None, f"{name!r} cannot stay symbolic: it is not a macro's name")
        if name in defaults and not defaults[name].is_integer:
            raise InputError.at(None, f"'{name}' cannot stay symbolic: -D makes it no integer")


def _checked(name: str, text: str) -> bytes:
    try:
        data = encode(text)
    except UnicodeEncodeError as error:
        raise InputError.in_file(name, f"the text is not valid Unicode: {error.reason}") from None
    if len(data) > limits.SOURCE_BYTES:
        raise InputError.in_file(name, f"the file is larger than {limits.SOURCE_BYTES >> 20} MiB")
    data = data.rstrip(b"\0")  # Hosts often count a C string's terminator.
    if b"\0" in data:
        raise InputError(about_nul(name, data))
    return data


def _licence(text: str) -> str:
    """The opening comments, up to the last paragraph that reads like a legal notice."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    position = end = 0
    while paragraph := _PARAGRAPH.match(text, position):
        position = paragraph.end()
        if _NOTICE.search(paragraph[0]):
            end = position
    return text[:end].strip()


def _parse(setup: Setup, main: str, files: list[tuple[str, bytes]], expendable: bool) -> Parsed:
    internals()
    invocation = setup.invocation(main, files)
    with parse_confined(invocation) if expendable else parse_rehearsed(invocation) as unit:
        sources = Sources(unit)
        reports = list(unit.reports())
        if lacking := _lacking_extensions(unit, sources, reports, setup):
            wider = replace(setup.dialect, extensions=(*setup.dialect.extensions, *lacking))
            parsed = _parse(replace(setup, dialect=wider), main, files, expendable)
            return replace(parsed, warnings=(*lacking.values(), *parsed.warnings))
        environment = MacroRecorder(unit, setup, sources).environment(reports)
        if setup.symbols:
            _judge(unit, [r for r in reports if r.severity is Severity.ERROR], setup)
            # With variables for symbols some errors are expected, and must not hide the others.
            variable = setup.invocation(main, files, constant_symbols=False, error_limit=0)
            warnings = _judge_symbols(variable, setup)
        else:
            warnings = _judge(unit, reports, setup)
        reader = ModuleReader(unit, setup, sources)
        items = reader.items()
    module = Module(items, setup.version, setup.dialect.address_bits, environment=environment)
    includes = [str(Path(name)) for name in sources.files if name not in invocation.files]
    exported = tuple(declared_in_headers(items, main).items())
    return Parsed(module, warnings, tuple(reader.remarks), tuple(includes), exported)


def _lacking_extensions(
    unit: ClangUnit, sources: Sources, reports: list[Report], setup: Setup
) -> dict[str, Diagnostic]:
    """If there are errors, the extensions that the source enables and the device does not have.

    Such a file is valid OpenCL C for another device, so it gets a warning rather than a refusal.
    """
    if all(report.severity is not Severity.ERROR for report in reports):
        return {}
    lacking = {}
    for pragma in (directive for directive in sources.directives if directive.name == "pragma"):
        enabled = _ENABLE.fullmatch(pragma.text)
        if enabled and enabled[1] not in setup.dialect.extensions:
            message = f"the device lacks {enabled[1]}; the output is for one that has it"
            place = unit.place_at(pragma.point)
            lacking[enabled[1]] = unit.diagnostic(Severity.WARNING, message, place)
    return lacking


def _judge(unit: ClangUnit, reports: list[Report], setup: Setup) -> tuple[Diagnostic, ...]:
    """The warnings among `reports`, unless there are errors to raise."""
    flags = setup.options.flags
    reports = [report for report in reports if report.option != USE_OF_MACRO]
    if "-w" in flags:
        reports = [report for report in reports if report.severity is Severity.ERROR]
    if "-Werror" in flags:
        reports = [replace(report, severity=Severity.ERROR) for report in reports]
    if errors := [report for report in reports if report.severity is Severity.ERROR]:
        shown = errors[: limits.REPORTED_ERRORS]
        raise InputError(*(line for error in shown for line in _with_notes(unit, error)))
    return tuple(dict.fromkeys(_diagnostic(unit, report) for report in reports))


def _diagnostic(unit: ClangUnit, report: Report) -> Diagnostic:
    message = report.message.replace(SYMBOL_PREFIX, "")
    return with_cause(unit.diagnostic(report.severity, message, report.place))


def _with_notes(unit: ClangUnit, report: Report) -> list[Diagnostic]:
    """An error, and those of its notes that point somewhere else in the user's files."""
    error = _diagnostic(unit, report)
    notes = [_diagnostic(unit, note) for note in unit.notes(report)]
    return [
        error,
        *(
            note
            for note in notes[: limits.REPORTED_NOTES]
            if note.location and note.location != error.location
            if note.location.file != STANDARD_FILE
        ),
    ]


def _judge_symbols(invocation: Invocation, setup: Setup) -> tuple[Diagnostic, ...]:
    """With variables for symbols, errors mark where values are needed, and warnings are true."""
    with ClangUnit(invocation) as unit:
        reports = list(unit.reports())
        for report in reports:
            if report.severity is Severity.ERROR:
                _refuse_if_folded(_diagnostic(unit, report), setup.symbols)
        return _judge(unit, [r for r in reports if r.severity is not Severity.ERROR], setup)


def _refuse_if_folded(error: Diagnostic, symbols: tuple[str, ...]) -> None:
    """Initialisers and loop hints are printed by name, so the vendor's compiler can fold them."""
    line = error.source_line or ""
    if error.message != _UNFOLDED_INITIALISER and not re.match(r"\s*#\s*pragma", line):
        named = [name for name in symbols if re.search(rf"\b{name}\b", line)]
        subject = " or ".join(f"'{name}'" for name in named or symbols)
        message = f"{subject} cannot stay symbolic, because its value is needed here"
        raise InputError(replace(error, message=message))
