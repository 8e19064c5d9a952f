"""Puts the host's file together. Nothing of the user's text is changed, only added to.

the prototypes of the regions' functions, and the macros of the command line
the user's text, in which each region has become:  if (!offloaded(...)) { the region }
the runtime, the kernels' source, and each region's function
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from textwrap import indent

from polycl.cbackend.host.functions import definition, prototype
from polycl.ir.constants import string_spelling
from polycl.ir.regions import Offloaded
from polycl.ir.target import Target
from polycl.ir.types import BOOL, Family, Scalar

_RUNTIME = "common", "cache", "device", "choice", "arrays", "calls"
"""Its parts, each of which uses only earlier ones."""
_BOM = b"\xef\xbb\xbf"
_COMMENTS = re.compile(
    r"""(?s)("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?\*/|//(?:\\\r?\n|[^\r\n])*"""
)
_FOR_THE_SITES = """\
#define POLYCL_QUOTE(...) #__VA_ARGS__
#define POLYCL_TEXT(...) POLYCL_QUOTE(__VA_ARGS__)
/* These do not evaluate `x`. */
#define POLYCL_REAL(x, size) (sizeof(x) == size && (__typeof__(x))1 / 2 > 0)
#define POLYCL_INTEGER(x, size) (sizeof(x) == size && !((__typeof__(x))1 / 2 > 0))
#define POLYCL_SIGNED(x, size) (POLYCL_INTEGER(x, size) && (__typeof__(x))-1 < 1)
#define POLYCL_UNSIGNED(x, size) (POLYCL_INTEGER(x, size) && (__typeof__(x))-1 > 1)
#define POLYCL_BOOL(x, size) (sizeof(x) == size && (double)(__typeof__(x))2 == 1)
static void polycl_done(void);
"""


@dataclass(frozen=True)
class Source:
    """A user's file, and the `options` that it was read with.

    `macros` are those that it defines, and `names` what it declares at file scope.
    """

    text: bytes
    filename: str
    options: Sequence[str]
    macros: Sequence[str]
    names: Sequence[str]


def host_program(
    source: Source, regions: Sequence[Offloaded], kernels: str, target: Target
) -> bytes:
    lines = source.text.removeprefix(_BOM).splitlines(keepends=True)
    for each in reversed(regions):
        first, last = each.region.location.line, each.region.last_line - 1
        text = b"".join(lines[first:last]).decode(errors="surrogateescape")
        lines[first:last] = [_encoded(_site(each, text))]
    start = [
        _FOR_THE_SITES if regions else "",
        *(f"{head};\n" for each in regions for head in (_fits_head(each), prototype(each.host))),
        *map(_macro, source.options),
        f"#line 1 {_quoted(source.filename)}\n",
    ]
    end = _runtime(source, regions, kernels, target) if regions else ""
    mark = _BOM * source.text.startswith(_BOM)
    return b"".join([mark, *map(_encoded, start), *lines, _encoded(end)])


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _quoted(text: str) -> str:
    return string_spelling(_encoded(text))


def _macro(option: str) -> str:
    head, has_value, value = option[2:].partition("=")
    name = head.partition("(")[0]
    if option.startswith("-D"):
        return f"#ifndef {name}\n#define {head} {value if has_value else 1}\n#endif\n"
    return f"#undef {name}\n" * option.startswith("-U")


def _has_type(value: str, t: Scalar) -> str:
    kind = {Family.SIGNED: "SIGNED", Family.UNSIGNED: "UNSIGNED"}.get(t.family, "REAL")
    kind = "BOOL" if t == BOOL else kind
    return f"POLYCL_{kind}({value}, {t.bits // 8})"


def _site(each: Offloaded, text: str) -> str:
    """The kernels were made with the region's macros expanded, so those are checked."""
    region = each.region
    code = re.sub(r"(?m)^\s*#.*", "", _COMMENTS.sub(lambda found: found[1] or " ", text))
    code = " ".join(re.sub(r"\\[ \t]*(\r\n?|\n)", "", code).split())
    checks = "\n        && ".join(_has_type(*pair) for pair in region.types.items())
    prologue, epilogue = indent(region.prologue, " " * 6), indent(region.epilogue, " " * 10)
    return f"""\
{{
    int polycl_has_run = 0;
    if ({each.host.name}_fits({checks},
            POLYCL_TEXT({code}))) {{
{prologue}        if ({each.host.name}({", ".join(region.arguments)})) {{
{epilogue}            polycl_has_run = 1;
        }}
    }}
    if (!polycl_has_run) {{
#line {region.location.line + 1}
{text}    }}
    polycl_done();
}}
#line {region.last_line}
"""


def _fits_head(each: Offloaded) -> str:
    return f"static int {each.host.name}_fits(int polycl_has_types, const char *polycl_text)"


def _fits(number: int, each: Offloaded) -> str:
    return f"""
{_fits_head(each)}
{{
  return polycl_fits({number}, polycl_has_types, polycl_text,
    {_quoted(each.region.expansion)});
}}

"""


def _runtime(source: Source, regions: Sequence[Offloaded], kernels: str, target: Target) -> str:
    """The headers that it includes get other names for whatever the user has declared already."""
    runtime = _runtime_for(regions, kernels, target)
    uncached = runtime.replace(_part("cache"), _part("uncached"))
    if (_needed(runtime) - _needed(uncached)).intersection(source.names):
        runtime = uncached
    needed = _needed(runtime)
    parts = [
        '\n\n#line 1 "<polycl>"\n',
        *(f"#undef {name}\n" for name in source.macros),
        *(f"#undef {n}\n#define {n} polycl_not_{n}\n" for n in source.names if n not in needed),
        runtime,
        *(_fits(number, each) + definition(each.host) for number, each in enumerate(regions)),
    ]
    return "".join(parts)


def _part(name: str) -> str:
    return files(__package__).joinpath(f"{name}.c").read_text()


def _needed(code: str) -> set[str]:
    """The functions that it calls, and the members of `struct stat` that it reads."""
    return set(re.findall(r"\w+(?=\()|\bst_\w+", _COMMENTS.sub(" ", code)))


def builder(regions: Sequence[Offloaded], kernels: str, target: Target) -> bytes:
    """A program that only builds the kernels, and so leaves them in the cache."""
    main = "\nint main(void) { return !polycl_start(); }\n"
    return _encoded(_runtime_for(regions, kernels, target) + main)


def _runtime_for(regions: Sequence[Offloaded], kernels: str, target: Target) -> str:
    functions = [kernel for each in regions for kernel in each.kernels]
    names = ", ".join(_quoted(kernel.name) for kernel in functions)
    locations = (each.region.location for each in regions)
    places = ", ".join(_quoted(f"{at.file.rpartition('/')[2]}:{at.line}") for at in locations)
    parts = [
        f"#define POLYCL_KIND CL_DEVICE_TYPE_{target.machine.kind.upper()}\n",
        f"#define POLYCL_MOST_ARGUMENTS {max(len(kernel.params) for kernel in functions)}\n",
        f"#define POLYCL_MOST_ARRAYS {max(each.arrays for each in regions)}\n",
        f"static const char polycl_made_for[] = {_quoted(target.device or '')};\n",
        f'static const char polycl_digest[] = "{sha256(_encoded(kernels)).hexdigest()[:32]}";\n',
        f"static const char *const polycl_places[] = {{{places}}};\n",
        f"static const char *const polycl_names[] = {{{names}}};\n",
        "static const char *polycl_source[] = {\n",
        *(f"    {_quoted(line)},\n" for line in kernels.splitlines(keepends=True)),
        "};\n\n",
        *map(_part, _RUNTIME),
    ]
    return "".join(parts)
