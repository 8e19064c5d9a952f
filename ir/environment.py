"""What a source file learned from macros that it did not define itself.

The IR has no macros, so it stands for the source only where these facts hold.
"""

import re
from dataclasses import dataclass

_NUMBER = r"-?\s*(?:0[xX][0-9a-fA-F]{1,16}|0[0-7]{0,20}|[1-9][0-9]{0,17})"
_INTEGER = re.compile(rf"{_NUMBER}|\(\s*{_NUMBER}\s*\)")


@dataclass(frozen=True, slots=True)
class Macro:
    """A definition. `parameters` is None unless the macro is function-like."""

    name: str
    body: str
    parameters: tuple[str, ...] | None = None

    @property
    def is_integer(self) -> bool:
        """Whether it stands for just one integer literal without a suffix, perhaps negated."""
        return self.parameters is None and bool(_INTEGER.fullmatch(self.body))

    @property
    def head(self) -> str:
        """The name, with the parameter list if there is one."""
        if self.parameters is None:
            return self.name
        return f"{self.name}({', '.join(self.parameters)})"


@dataclass(frozen=True, slots=True)
class Condition:
    """A preprocessor condition over the macros `names`, and whether it held."""

    text: str
    holds: bool
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Symbol:
    """An integer macro that is left for the host to define."""

    name: str
    default: str | None = None


@dataclass(frozen=True, slots=True)
class Environment:
    """`values` are the macros that were expanded: each must be the same, or left undefined.

    `defined` names every macro of the build options, whether or not it was consulted.
    """

    conditions: tuple[Condition, ...] = ()
    values: tuple[Macro, ...] = ()
    symbols: tuple[Symbol, ...] = ()
    defined: tuple[str, ...] = ()
