"""OpenCL's build options, as `clBuildProgram` takes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from polycl.ir.diagnostics import InputError
from polycl.ir.environment import Macro

VERSIONS = {"CL1.0": 100, "CL1.1": 110, "CL1.2": 120, "CL2.0": 200, "CL3.0": 300}

# These change types or predefined macros, so clang has to see them.
LANGUAGE_FLAGS = ("-cl-single-precision-constant", "-cl-fast-relaxed-math", "-cl-finite-math-only")
# These concern only the vendor's code generator.
CODE_FLAGS = (
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-g",
)
_VENDOR_FLAG = re.compile(r"-cl-(nv|intel|amd|arm|qcom|img|ext)-[\w=.-]+")
_DEFINITION = re.compile(r"([A-Za-z_]\w*)(?:\(([\w\s,.]*)\))?(?:=(.*))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class BuildOptions:
    """`flags` are the options that take no value. `language_version` is that of `-cl-std`."""

    macros: tuple[Macro, ...] = ()
    undefined: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    language_version: int | None = None
    flags: tuple[str, ...] = ()

    @property
    def allows_reassociation(self) -> bool:
        return not {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"}.isdisjoint(self.flags)


def parse_options(words: Sequence[str]) -> BuildOptions:
    """Read options. `-D`, `-U` and `-I` take their value from the same word or from the next."""
    macros: dict[str, Macro] = {}
    undefined, include_dirs, flags, version = [], [], [], None
    remaining = iter(words)
    for word in remaining:
        if word[:2] in ("-D", "-U", "-I"):
            value = word[2:].lstrip() or next(remaining, "")
            if not value:
                raise InputError.at(None, f"build option '{word}' needs a value")
            if word[1] == "I":
                include_dirs.append(value.strip('"'))
            elif word[1] == "D":
                macro = _definition(value)
                macros[macro.name] = macro
            else:
                undefined.append(_definition(value).name)
                macros.pop(undefined[-1], None)
        elif word.startswith("-cl-std="):
            version = _version(word.partition("=")[2])
        elif word in (*LANGUAGE_FLAGS, *CODE_FLAGS, "-w", "-Werror") or _VENDOR_FLAG.match(word):
            flags.append(word)
        else:
            raise InputError.at(None, f"unknown build option '{word}'")
    return BuildOptions(
        tuple(macros.values()), tuple(undefined), tuple(include_dirs), version, tuple(flags)
    )


def _definition(text: str) -> Macro:
    match = _DEFINITION.fullmatch(text)
    if not match or text.endswith("\\") or "\0" in text:
        raise InputError.at(None, f"{text!r} is not a macro definition: use NAME or NAME=VALUE")
    name, parameters, body = match.groups()
    names = None if parameters is None else tuple(re.findall(r"[\w.]+", parameters))
    return Macro(name, "1" if body is None else body.strip(), names)


def _version(name: str) -> int:
    if name.upper() not in VERSIONS:
        raise InputError.at(None, f"-cl-std must be one of {', '.join(VERSIONS)}, not '{name}'")
    return VERSIONS[name.upper()]
