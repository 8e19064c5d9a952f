"""Puts the host's file together. Nothing of the user's text is changed, only added to.

the macros of the command line
the user's text, in which each region has become:  if (!offloaded(...)) { the region }
the runtime, the kernels' source, and each region's function
"""

import re
from collections.abc import Sequence
from importlib.resources import files

from polycl.cbackend.host.functions import definition, prototype
from polycl.ir.regions import Offloaded
from polycl.ir.target import Target

_BOM = b"\xef\xbb\xbf"
_COMMENTS = re.compile(
    r"""(?s)("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?\*/|//(?:\\\r?\n|[^\r\n])*"""
)


def host_program(
    source: bytes,
    filename: str,
    regions: Sequence[Offloaded],
    kernels: str,
    target: Target,
    options: Sequence[str],
    macros: Sequence[str],
) -> bytes:
    """`options` are those that `source` was read with, and `macros` those that it defines."""
    lines = source.removeprefix(_BOM).splitlines(keepends=True)
    for each in reversed(regions):
        first, last = each.region.location.line, each.region.last_line - 1
        text = b"".join(lines[first:last]).decode(errors="surrogateescape")
        lines[first:last] = [_encoded(_site(each, text))]
    start = "".join(map(_macro, options)) + f"#line 1 {_quoted(filename)}\n"
    end = _runtime(regions, kernels, target, macros) if regions else ""
    return _BOM * source.startswith(_BOM) + b"".join([_encoded(start), *lines, _encoded(end)])


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _quoted(text: str) -> str:
    plain = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in _encoded(text)
    )
    return '"' + "".join(plain).replace("\\012", "\\n") + '"'


def _macro(option: str) -> str:
    head, has_value, value = option[2:].partition("=")
    name = head.partition("(")[0]
    if option.startswith("-D"):
        return f"#ifndef {name}\n#define {head} {value if has_value else 1}\n#endif\n"
    return f"#undef {name}\n" * option.startswith("-U")


def _site(each: Offloaded, text: str) -> str:
    """The kernels were made with the region's macros expanded, so those are checked."""
    region = each.region
    code = re.sub(r"(?m)^\s*#.*", "", _COMMENTS.sub(lambda found: found[1] or " ", text))
    checks = "\n        && ".join([*region.checks, "1"][: max(1, len(region.checks))])
    return f"""\
#define POLYCL_QUOTE(...) #__VA_ARGS__
#define POLYCL_TEXT(...) POLYCL_QUOTE(__VA_ARGS__)
{{
    extern {prototype(each.host)};
    extern int {each.host.name}_fits(int, const char *);
    if ({each.host.name}_fits({checks},
            POLYCL_TEXT({" ".join(code.split())}))
        && {each.host.name}({", ".join(region.arguments)})) {{
{region.epilogue}    }} else {{
#line {region.location.line + 1}
{text}    }}
}}
#line {region.last_line}
"""


def _runtime(
    regions: Sequence[Offloaded], kernels: str, target: Target, macros: Sequence[str]
) -> str:
    names = [kernel.name for each in regions for kernel in each.kernels]
    parts = [
        '\n\n#line 1 "<polycl>"\n',
        *(f"#undef {name}\n" for name in macros),
        f"#define POLYCL_KIND CL_DEVICE_TYPE_{target.machine.kind.upper()}\n",
        f"static const char polycl_made_for[] = {_quoted(target.device or '')};\n",
        f"static const char *const polycl_names[] = {{{', '.join(map(_quoted, names))}}};\n",
        "static const char *polycl_source[] = {\n",
        *(f"    {_quoted(line)},\n" for line in kernels.splitlines(keepends=True)),
        "};\n\n",
        files(__package__).joinpath("runtime.c").read_text(),
    ]
    for each in regions:
        place = _quoted(
            f"{each.region.location.file.rpartition('/')[2]}:{each.region.location.line}"
        )
        parts += [
            f"\nint {each.host.name}_fits(int has_types, const char *text)\n{{\n",
            f"  return polycl_fits({place}, has_types, text,\n",
            f"    {_quoted(each.region.expansion)});\n}}\n\n",
            definition(each.host),
        ]
    return "".join(parts)
