"""Types as C spells them: specifiers, and a declarator around the name."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import TypeAlias

from polycl.ir import types as ty
from polycl.ir.nodes import Expr, IntLit
from polycl.ir.types import Attribute, Qualified, Space, Type

Tagged: TypeAlias = ty.Record | ty.Enumeration

INDENT = "    "


def indent(text: str) -> str:
    return INDENT + text.replace("\n", "\n" + INDENT)


def attributes(entries: Iterable[Attribute]) -> str:
    """Each entry as an `__attribute__`, with a space before it."""
    return "".join(
        f" __attribute__(({a.name}{'' if a.arguments is None else f'({a.arguments})'}))"
        for a in entries
    )


def qualified_base(t: Type) -> tuple[Qualified, bool]:
    """What the specifiers of a declaration of `t` say, and whether that is pointed to."""
    held, is_pointee = Qualified(t), False
    while isinstance(t, Qualified | ty.Pointer | ty.Array):
        if isinstance(t, Qualified):
            held, t = _merged(held, t), t.type
        elif isinstance(t, ty.Pointer):
            held, t, is_pointee = Qualified(t), t.pointee, True
        else:
            t = t.element
    return Qualified(t, held.space, held.const, held.volatile, held.restrict), is_pointee


def base_of(t: Type) -> Type:
    return qualified_base(t)[0].type


def keyword(t: Tagged) -> str:
    if isinstance(t, ty.Enumeration):
        return "enum"
    return "union" if t.is_union else "struct"


class TypePrinter(ABC):
    """`tags` are made-up tags for types that have none and yet must be named.

    A type that turns out to need one is added to `nameless`; the caller then prints again.
    """

    def __init__(self, language_version: int, tags: Mapping[Tagged, str]) -> None:
        self.nameless: dict[Tagged, None] = {}
        self.aliases: dict[Tagged, str] = {}
        self.defined: set[Tagged] = set()
        self._tags = tags
        self._private_is_default = language_version < 200

    @abstractmethod
    def operand(self, expr: Expr) -> str:
        """An expression, in parentheses if it is a comma expression."""

    def declaration(self, t: Type, name: str = "", *, define: bool = False) -> str:
        """A declaration of `name`, or a type name. `define` spells out the tag that it mentions."""
        specifiers, declarator = self.specifiers(t, define=define), self.declarator(t, name)
        return specifiers + " " * (declarator[:1] not in ("", "[")) + declarator

    def specifiers(self, t: Type, *, define: bool = False) -> str:
        held, is_pointee = qualified_base(t)
        if isinstance(held.type, ty.Named) and ty.qualifiers(held.type).space:
            held = replace(held, space=None)
        return " ".join([*self._qualifiers(held, is_pointee), self._base(held.type, define)])

    def declarator(self, t: Type, name: str) -> str:
        held, is_pointee = Qualified(t), False
        while isinstance(t, Qualified | ty.Pointer | ty.Array):
            if isinstance(t, Qualified):
                held, t = _merged(held, t), t.type
            elif isinstance(t, ty.Pointer):
                words = " ".join([*self._qualifiers(held, is_pointee), name]).rstrip()
                name, held, is_pointee, t = f"*{words}", Qualified(t), True, t.pointee
            else:
                name = f"({name})" if name.startswith("*") else name
                length = self.operand(t.spelled) if t.spelled else t.length
                name, t = f"{name}[{'' if length is None else length}]", t.element
        return name

    def _qualifiers(self, held: Qualified, is_pointee: bool) -> list[str]:
        words = []
        if held.space is Space.PRIVATE:
            if is_pointee and not self._private_is_default:
                words.append(held.space.value)
        elif held.space and held.space is not Space.GENERIC:
            words.append(held.space.value)
        return words + [word for word in ("const", "volatile", "restrict") if getattr(held, word)]

    def _base(self, t: Type, define: bool) -> str:
        match t:
            case ty.Scalar(name) | ty.Named(name):
                return name
            case ty.Vector(element, lanes):
                if lanes in ty.VECTOR_LANES and element.name in ty.SCALARS:
                    return f"{element.name}{lanes}"
                return f"{element.name} __attribute__((ext_vector_type({lanes})))"
            case ty.Record() | ty.Enumeration():
                return self.definition(t) if define else self.reference(t)
            case ty.Opaque(name, access):
                return f"{access} {name}" if access else name
            case ty.Pipe(element, access):
                return f"{access or '__read_only'} pipe {self.declaration(element)}"
            case ty.Atomic(value):
                return f"atomic_{self.declaration(value)}"
        return "void"

    def reference(self, t: Tagged) -> str:
        if tag := t.tag or self._tags.get(t):
            return f"{keyword(t)} {tag}"
        if t not in self.aliases:
            self.nameless[t] = None
        return self.aliases.get(t, f"{keyword(t)} <unnamed>")

    def definition(self, t: Tagged) -> str:
        self.defined.add(t)
        head = f"{keyword(t)}{attributes(t.attributes)} {t.tag or self._tags.get(t, '')}".rstrip()
        if isinstance(t, ty.Enumeration):
            members = ",\n".join(self._enumerators(t))
        else:
            members = "\n".join(self._fields(t.fields or ()))
        return f"{head} {{\n{indent(members)}\n}}" if members else f"{head} {{}}"

    def _fields(self, fields: tuple[ty.Field, ...]) -> Iterator[str]:
        """A line for each field. Fields of one record without a tag have to share a line."""
        for (base, _), group in groupby(fields, lambda field: qualified_base(field.type)):
            run, t = list(group), base.type
            is_inner = isinstance(t, ty.Record) and t.tag is None and t not in self.defined
            specifiers = self.specifiers(run[0].type, define=is_inner)
            names = [self.declarator(f.type, f.name) + attributes(f.attributes) for f in run]
            for declarators in [", ".join(names)] if is_inner else names:
                yield f"{specifiers} {declarators}".rstrip() + ";"

    def _enumerators(self, t: ty.Enumeration) -> Iterable[str]:
        implied = 0
        for member in t.enumerators:
            if member.spelled is None and member.value == implied:
                yield member.name
            else:
                value = member.spelled or IntLit(t.underlying, member.value)
                yield f"{member.name} = {self.operand(value)}"
            implied = member.value + 1


def _merged(outer: Qualified, inner: Qualified) -> Qualified:
    return Qualified(
        inner.type,
        outer.space or inner.space,
        outer.const or inner.const,
        outer.volatile or inner.volatile,
        outer.restrict or inner.restrict,
    )
