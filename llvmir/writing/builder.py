"""Values, names, and the instructions of one function."""

import re
from dataclasses import dataclass


class Inexpressible(Exception):
    """The module holds something that is not written as LLVM IR. The message names it."""


@dataclass(frozen=True, slots=True)
class Value:
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


NOTHING = Value("void", "")


def quoted(data: str | bytes) -> str:
    raw = data.encode(errors="surrogateescape") if isinstance(data, str) else data
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in raw)
    return f'"{"".join(plain)}"'


def identifier(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_.][\w.]*", name, re.ASCII) else quoted(name)


class Names:
    """Hands out each name once, and then with a number after a dot."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def fresh(self, wish: str) -> str:
        count = self._uses[wish] = self._uses.get(wish, -1) + 1
        return identifier(f"{wish}.{count}" if count else wish)


class Builder:
    """Instructions that follow a terminator go to a new block, which nothing reaches."""

    def __init__(self) -> None:
        self.names = Names()
        self.block = ""
        self._allocas: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self.is_open = False

    def lines(self) -> list[str]:
        return [self._lines[0], *self._allocas, *self._lines[1:]]

    def label(self, wish: str) -> str:
        return self.names.fresh(wish)

    def start(self, label: str) -> None:
        """Begin a block, which the current one falls into."""
        self.jump(label)
        self._lines.append(f"{label}:")
        self.block, self.is_open = label, True

    def do(self, instruction: str) -> None:
        if not self.is_open:
            self.start(self.label("dead"))
        self._lines.append(f"  {instruction}")

    def compute(self, t: str, instruction: str) -> Value:
        self._count += 1
        self.do(f"%{self._count} = {instruction}")
        return Value(t, f"%{self._count}")

    def end(self, terminator: str) -> None:
        self.do(terminator)
        self.is_open = False

    def jump(self, label: str, metadata: str = "") -> None:
        if self.is_open:
            self.end(f"br label %{label}{metadata}")

    def branch(self, test: Value, yes: str, no: str) -> None:
        self.end(f"br {test}, label %{yes}, label %{no}")

    def alloca(self, wish: str, t: str, alignment: int, space: int = 0) -> str:
        """The result is a pointer in address space 0, whichever `space` has the stack."""
        name = f"%{self.names.fresh(wish)}"
        if not space:
            self._allocas.append(f"  {name} = alloca {t}, align {alignment}")
            return name
        slot = f"%{self.names.fresh(f'{wish}.slot')}"
        self._allocas.append(f"  {slot} = alloca {t}, align {alignment}, addrspace({space})")
        self._allocas.append(f"  {name} = addrspacecast ptr addrspace({space}) {slot} to ptr")
        return name
