"""Checks that stop the output from compiling where the source would have meant something else."""

import re
from collections.abc import Iterator
from itertools import accumulate

from polycl.ir.environment import Condition, Environment, Macro, Symbol

_DEFINED = re.compile(r"defined\(\w+\)")
_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_ADVICE = "run polycl again"
# Only clang is known to compare strings at compile time. Others compare their lengths.
_TEXT_HELPERS = """\
#ifdef __clang__
#define polycl_compare(a, b) __builtin_strcmp(#a, #b)
#else
#define polycl_compare(a, b) (sizeof(#a) != sizeof(#b))
#endif
#define polycl_differ(a, b) polycl_compare(a, b)"""


def guards(environment: Environment, code: str) -> str:
    """The lines that go before `code`."""
    # Equal values are not enough for a `-D`: `4u` has another type, `2+2` binds differently, an
    # identifier counts as 0 in `#if`, and `0x4` pastes into another name.
    textual = [m for m in environment.values if m.name in environment.defined or not m.is_integer]
    checks = [
        *map(_condition, environment.conditions),
        *(_integer(macro) for macro in environment.values if macro.is_integer),
        *([_TEXT_HELPERS] if textual else []),
        *(line for macro in textual for line in _text(macro)),
        *(line for symbol in environment.symbols for line in _symbol(symbol)),
    ]
    if checks:
        checks.insert(0, "// This file stands for its source only under these macros.")
    # The host will pass its options again, and they must not act on code that is expanded already.
    used = set(re.findall(r"\w+", code)) if environment.defined else set()
    return "\n".join([*checks, *(f"#undef {name}" for name in environment.defined if name in used)])


def _error(condition: str, fact: str) -> str:
    return f'#if {condition}\n#error "polycl: generated {fact}; {_ADVICE}"\n#endif'


def _condition(condition: Condition) -> str:
    text, holds = condition.text, condition.holds
    if _DEFINED.fullmatch(text):
        state = "defined" if holds else "undefined"
        return _error("!" * holds + text, f"with {condition.names[0]} {state}")
    shown = re.sub(r'["\\]', "", text)
    return _error(f"!({text})" if holds else text, f"where {shown} was {str(holds).lower()}")


def _integer(macro: Macro) -> str:
    name = macro.name
    return _error(f"defined({name}) && ({name}) != {macro.body}", f"with {name}={macro.body}")


def _text(macro: Macro) -> Iterator[str]:
    """Compare spellings, which the preprocessor cannot do: types, floats and code."""
    unquoted = _QUOTED.sub("", macro.body)
    depths = list(accumulate((c == "(") - (c == ")") for c in unquoted)) or [0]
    if min(depths) < 0 or depths[-1]:
        return  # It cannot be passed to a macro.
    name, use = macro.name, macro.head.replace("...", "rest")
    yield f"#ifdef {name}"
    yield f"#define polycl_was_{macro.head} {macro.body}".rstrip()
    differs = f"polycl_differ(({use}), (polycl_was_{use}))"
    yield f"typedef char polycl_{name}_differs[{differs} ? -1 : 1];"
    yield f"#undef polycl_was_{name}"
    yield "#endif"


def _symbol(symbol: Symbol) -> Iterator[str]:
    name = symbol.name
    yield f"#ifndef {name}"
    if symbol.default is None:
        yield f'#error "polycl: build with -D{name}=<integer>"'
    else:
        yield f"#define {name} {symbol.default}"
    yield "#endif"
    is_int = f"(sizeof(({name}) | 0) == sizeof(int)) & (0 * ({name}) - 1 < 0)"
    yield f"typedef char polycl_{name}_must_be_an_int[{is_int} ? 1 : -1];"
