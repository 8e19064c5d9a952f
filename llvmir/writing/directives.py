"""The meaning of build options, pragmas, loop hints and feature tests."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from polycl.ir import nodes as ir
from polycl.llvmir.writing.builder import Inexpressible

_UNSAFE = ("reassoc", "nsz", "arcp", "afn")
_FLAGS = {
    "-cl-finite-math-only": ("nnan", "ninf"),
    "-cl-no-signed-zeros": ("nsz",),
    "-cl-unsafe-math-optimizations": _UNSAFE,
    "-cl-fast-relaxed-math": ("nnan", "ninf", *_UNSAFE),
}
# The first pattern that matches an option of a hint gives its property.
_HINTS = {
    r"nounroll$|unroll ?\(disable\)|unroll(?:_count|_hint)?[ (]+[01]\)*$": 'unroll.disable"',
    r"unroll(?:_count|_hint)?[ (]+(\d+)[uU]?\)*$": r'unroll.count", i32 \1',
    r"unroll ?\(full\)": 'unroll.full"',
    r"unroll(?!_and_jam)": 'unroll.enable"',
    r"vectorize ?\(disable\)": 'vectorize.width", i32 1',
    r"vectorize_width ?\((\d+)": r'vectorize.width", i32 \1',
    r"interleave ?\(disable\)": 'interleave.count", i32 1',
    r"interleave_count ?\((\d+)\)": r'interleave.count", i32 \1',
    r"(?:vectorize|interleave) ?\(": 'vectorize.enable", i1 true',
}


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """`contraction` is "on" (within an expression), "off" or "fast" (anywhere)."""

    relaxations: frozenset[str]
    contraction: str
    default: str

    @classmethod
    def of(cls, options: Sequence[str]) -> "Arithmetic":
        relaxations = frozenset(flag for option in options for flag in _FLAGS.get(option, ()))
        contraction = "fast" if "reassoc" in relaxations else "on"
        return cls(relaxations, contraction, contraction)

    @property
    def flags(self) -> str:
        """LLVM's fast-math flags, each followed by a space."""
        flags = [*sorted(self.relaxations), *["contract"] * (self.contraction == "fast")]
        return "".join(f"{flag} " for flag in flags)

    def after(self, pragma: ir.Pragma) -> "Arithmetic":
        text, new = pragma.text.lower(), self
        if found := re.search(r"\b(?:fp_contract |contract ?\( ?)(on|off|fast|default)", text):
            new = replace(new, contraction=self.default if found[1] == "default" else found[1])
        if found := re.search(r"\breassociate ?\( ?(on|off)", text):
            others = self.relaxations - {"reassoc"}
            new = replace(new, relaxations=others | {"reassoc"} if found[1] == "on" else others)
        return new


def loop_properties(hints: Iterable[str]) -> Iterator[str]:
    for hint in (option for each in hints for option in re.split(r"(?<=\)) +(?=\w)", each)):
        for pattern, text in _HINTS.items():
            if found := re.search(pattern, hint):
                yield f'!"llvm.loop.{found.expand(text)}'
                break


def chosen(stmts: Iterable[ir.Stmt], macros: Mapping[str, int]) -> Iterator[ir.Stmt]:
    """`stmts`, with each feature test replaced by the branch that `macros` select."""
    for stmt in stmts:
        if isinstance(stmt, ir.FeatureTest):
            holds = _holds(stmt.condition, macros)
            yield from chosen(stmt.then if holds else stmt.otherwise, macros)
        else:
            yield stmt


def _holds(condition: str, macros: Mapping[str, int]) -> bool:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.Name(name):
                return macros.get(name, 0)
            case ast.Call(ast.Name("defined"), [ast.Name(name)]):
                return name in macros
            case ast.UnaryOp(ast.Invert(), operand):
                return not value(operand)
            case ast.BoolOp(op, operands):
                return (all if isinstance(op, ast.And) else any)(map(value, operands))
            case ast.Compare(left, [ast.Eq()], [right]):
                return value(left) == value(right)
            case ast.Compare(left, [ast.GtE()], [right]):
                return value(left) >= value(right)
        raise Inexpressible(f"'#if {condition}'")

    # Python's `~` binds as C's `!` does.
    text = re.sub("!(?!=)", "~", condition).replace("&&", " and ").replace("||", " or ")
    return bool(value(ast.parse(text, mode="eval").body))
