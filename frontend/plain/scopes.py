"""Finds the declarations that are visible at a token, and has pycparser read those that matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pycparser import CParser, c_ast
from pycparser.c_parser import ParseError

from polycl.frontend.plain.flow import walk
from polycl.frontend.plain.preprocessing import Program, Token
from polycl.ir.regions import Unfit

_STARTERS = """typedef extern static auto register inline const volatile restrict void char short
    int long float double signed unsigned _Bool _Complex struct union enum __extension__ _Alignas
    __attribute__ _Atomic _Thread_local __thread typeof __typeof__ __inline __inline__"""
_NOISE = ("__extension__", "__restrict", "__restrict__", "__inline", "__inline__")
_NOISE_WITH_ARGUMENTS = ("__attribute__", "__asm__", "asm", "_Alignas")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


def closer_of(words: Sequence[str], start: int) -> int:
    """Where the bracket that opens at `start` closes; `start` if none opens there."""
    depth = 0
    for at in range(start, len(words)):
        depth += (words[at] in _OPENERS) - (words[at] in _CLOSERS)
        if depth <= 0:
            return at
    return len(words) - 1


def end_of_statement(words: Sequence[str], at: int) -> int:
    """The last token of the statement that starts `at`."""
    if at >= len(words) or words[at] == "{":
        return closer_of(words, at)
    if words[at] in ("for", "while", "switch", "if"):
        end = end_of_statement(words, closer_of(words, at + 1) + 1)
        has_else = words[at] == "if" and "else" in words[end + 1 : end + 2]
        return end_of_statement(words, end + 2) if has_else else end
    if words[at] == "do" or words[at][0] == "#":
        end = end_of_statement(words, at + 1)
        return end_of_statement(words, end + 1) if words[at] == "do" else end
    while at < len(words) - 1 and words[at] != ";":
        at = closer_of(words, at) + 1
    return at


@dataclass(frozen=True)
class Declaration:
    """`node` is pycparser's. A variable that `is_automatic` ends with its function."""

    node: Any
    is_automatic: bool
    is_parameter: bool


@dataclass(frozen=True)
class _Text:
    """A declaration without its initialisers. It is visible up to the token `end`."""

    words: list[str]
    end: int
    is_local: bool
    is_parameters: bool = False


@dataclass
class Scope:
    """What is declared at the token `goal`. `function` is the range of the function around it, and
    `declaring` are the positions of the names that are declared in that.
    """

    tokens: list[Token]
    goal: int
    system: frozenset[str]
    function: range = range(0)
    declaring: set[int] = field(default_factory=set)
    _texts: list[_Text] = field(default_factory=list)
    typedefs: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.words = [token.text for token in self.tokens]
        self._scan(0, len(self.words), is_local=False)

    def _scan(self, at: int, end: int, *, is_local: bool) -> None:
        """The declarations from `at` to `end`, and inside the statements that hold the goal."""
        words = self.words
        while at < min(end, len(words)) and (is_local or at <= self.goal):
            if not is_local or words[at] in _STARTERS.split() or words[at] in self.typedefs:
                at = self._declaration(at, end, is_local=is_local) + 1
            elif words[at] == "{":
                self._scan(at + 1, last := closer_of(words, at), is_local=True)
                at = last + 1
            elif words[at] == "for":
                self._scan(at + 2, last := end_of_statement(words, at) + 1, is_local=True)
                at = last
            else:
                at = closer_of(words, at) + 1

    def _declaration(self, start: int, end: int, *, is_local: bool) -> int:
        """Returns its last token."""
        words, kept, at, is_initialiser = self.words, list[int](), start, False
        while at < len(words) and words[at] != ";" and words[at][0] != "#":
            last = closer_of(words, at)
            if words[at] in _NOISE_WITH_ARGUMENTS:
                at = closer_of(words, at + 1) + 1
                continue
            if words[at] == "{" and kept and words[kept[-1]] == ")" and not is_initialiser:
                self._definition(kept, at, last)
                return last
            is_initialiser = words[at] == "=" or (is_initialiser and words[at] != ",")
            kept += () if is_initialiser else range(at, last + 1)
            self.declaring.update([at] * (not is_initialiser))
            at = last + 1
        text = _plain([words[k] for k in kept])
        if start < self.goal:
            self._texts.append(_Text(text, end, is_local))
        if "typedef" in text:
            self.typedefs.update(_declared_names(text))
        return at

    def _definition(self, head: list[int], opener: int, closer: int) -> None:
        if opener < self.goal < closer:
            self.function = range(opener, closer)
            self._texts.append(_Text(_plain([self.words[k] for k in head]), closer, True, True))
            self._scan(opener + 1, closer, is_local=True)

    def parse(self, words: Sequence[str], text: str) -> list[Any]:
        """The items of `text`, in which `words` may be types. Raises `ParseError`."""
        stubs = [f"typedef int {name};" for name in sorted(self.typedefs.intersection(words))]
        return list(CParser().parse("\n".join([*stubs, text])).ext[len(stubs) :])

    def is_from_the_system(self, name: str) -> bool:
        """Whether a system header is the first to mention `name`, and no variable hides that."""
        is_hidden = any(name in t.words and t.is_local and t.end >= self.goal for t in self._texts)
        return self.tokens[self.words.index(name)].file in self.system and not is_hidden

    def lookup(
        self, name: str, before: int | None = None, *, is_tag: bool = False
    ) -> tuple[Declaration, int]:
        """The declaration, and its number for looking up what it mentions."""
        for number in reversed(range(len(self._texts) if before is None else before)):
            text = self._texts[number]
            if name not in text.words or text.end < self.goal:
                continue
            try:
                nodes = self.parse(text.words, " ".join(text.words) + ";")
            except ParseError:
                raise Unfit(f"polycl cannot read the declaration of '{name}'") from None
            for node in _entities(nodes, parameters=text.is_parameters):
                if node.name == name and isinstance(node, c_ast.Enum) == is_tag:
                    lasts = {"static", "extern"}.intersection(getattr(node, "storage", ()))
                    return Declaration(
                        node, text.is_local and not lasts, text.is_parameters
                    ), number
        raise Unfit(f"'{name}' is not declared")


def global_names(program: Program) -> list[str]:
    """The names that only the user's own files have at file scope, and some more of theirs."""
    words, is_users, at = [token.text for token in program.tokens], dict[str, bool](), 0
    while at < len(words):
        word = words[at]
        if word.isidentifier() and word not in _STARTERS.split():
            is_own = program.tokens[at].file not in program.system
            is_users[word] = is_own and is_users.get(word, True)
        is_body = word == "{" and "enum" not in words[at - 2 : at]
        is_list = word == "(" and words[at + 1 : at + 2] != ["*"]
        at = (closer_of(words, at) if is_body or is_list or word == "[" else at) + 1
    found = (name for name in is_users if is_users[name])
    return [name for name in found if name not in ("sizeof", "asm", "defined") and name[0] != "_"]


def _plain(words: list[str]) -> list[str]:
    """Without the GNU spellings that pycparser does not know."""
    kept, at = [], 0
    while at < len(words):
        if words[at] in _NOISE_WITH_ARGUMENTS:
            at = closer_of(words, at + 1)
        elif words[at] not in _NOISE:
            kept.append(words[at])
        at += 1
    return kept


def _declared_names(words: list[str]) -> Iterator[str]:
    at = 0
    while at < len(words):
        if words[at : at + 2] == ["(", "*"]:
            yield from (word for word in words[at + 2 : at + 3] if word.isidentifier())
        follower = words[at + 1] if at + 1 < len(words) else ","
        is_last = follower in ",[" or (follower == "(" and words[at + 2] != "*")
        if words[at].isidentifier() and words[at] not in _STARTERS.split() and is_last:
            yield words[at]
        at = closer_of(words, at) + 1


def _entities(nodes: list[Any], *, parameters: bool) -> Iterator[Any]:
    for node in nodes:
        if parameters:
            arguments = getattr(node.type, "args", None)
            yield from (
                p for p in (arguments.params if arguments else ()) if isinstance(p, c_ast.Decl)
            )
        elif isinstance(node, c_ast.Decl | c_ast.Typedef):
            yield node
            for inner in walk(node):
                if isinstance(inner, c_ast.Enum) and inner.values:
                    yield from (inner, *inner.values.enumerators)
