"""clang's types to the IR's."""

import re
from dataclasses import replace

from polycl.frontend.libclang import CType, Cursor, Kind, take
from polycl.frontend.standard import ELEMENTS, VECTORS
from polycl.frontend.unit import ClangUnit
from polycl.ir import types as ty
from polycl.ir.types import Family, Qualified, Scalar, Space, Type

# CXTypeKind
_POINTER, _RECORD, _ENUM, _TYPEDEF, _ELABORATED, _PIPE, _ATOMIC = 101, 105, 106, 107, 119, 120, 177
_ARRAY, _OPEN_ARRAY, _VECTORS = 112, 114, (113, 176)
_BUILTIN: dict[int, Type] = {
    2: ty.VOID,
    3: ty.BOOL,
    5: ty.Named("unsigned char", ty.UCHAR),
    8: ty.Named("unsigned short", ty.USHORT),
    9: ty.Named("unsigned int", ty.UINT),
    10: ty.Named("unsigned long", ty.ULONG),
    11: Scalar("unsigned long long", Family.UNSIGNED, 128),
    13: ty.CHAR,
    14: ty.Named("signed char", ty.CHAR),
    16: ty.SHORT,
    17: ty.INT,
    18: ty.LONG,
    19: Scalar("long long", Family.SIGNED, 128),
    21: ty.FLOAT,
    22: ty.DOUBLE,
    23: Scalar("long double", Family.FLOAT, 128),
    31: ty.HALF,
    32: Scalar("_Float16", Family.FLOAT, 16),
}
_UNSIGNED = {5: ty.UCHAR, 8: ty.USHORT, 9: ty.UINT, 10: ty.ULONG}
_SPACES = {1: Space.GLOBAL, 2: Space.LOCAL, 3: Space.CONSTANT, 4: Space.PRIVATE, 5: Space.GENERIC}
_HANDLE = re.compile(r"(?:(__read_only|__write_only|__read_write) )?(\w+_t)$")
_PIPE_SPELLING = re.compile(r"(read_only|write_only) pipe (?:(?:const|volatile|__\w+) )*(.*)")


class Unsupported(Exception):
    """The IR has no form for a construct. The message names it."""


def decayed(t: Type) -> Type:
    """A pointer to the first element if `t` is an array; otherwise `t`."""
    array = ty.bare(t)
    if not isinstance(array, ty.Array):
        return t
    outer, inner = ty.qualifiers(t), ty.qualifiers(array.element)
    element = array.element
    if inner.space is None or (outer.const, outer.volatile) != (inner.const, inner.volatile):
        plain = element.type if isinstance(element, Qualified) else element
        element = replace(outer, type=plain, space=outer.space or Space.PRIVATE)
    return ty.Pointer(element)


class TypeReader:
    """`declared` maps declarations, by `key`, to the types that they introduce."""

    def __init__(self, unit: ClangUnit, default_space: Space) -> None:
        self.unit, self.api, self.default_space = unit, unit.api, default_space
        self.declared: dict[int, Type] = {}
        self._unreadable: set[int] = set()
        self._known: dict[int, Type] = {}
        self._by_spelling: dict[str, Type] = {**ty.SCALARS, **VECTORS}
        self._by_spelling |= {f"unsigned {n[1:]}": t for n, t in ty.SCALARS.items() if n[0] == "u"}

    def of(self, expression: Cursor) -> Type:
        t = self.api.clang_getCursorType(expression)
        known = self._known.get(t.identity) or self.read(t)
        return _UNSIGNED[t.kind] if t.kind in _UNSIGNED and known is _BUILTIN[t.kind] else known

    def spelled(self, cursor: Cursor) -> Type:
        """The type of a declaration or a cast, in which `unsigned int` does not become `uint`."""
        return self.read(self.api.clang_getCursorType(cursor))

    def read(self, t: CType) -> Type:
        if t.identity not in self._known:
            self._known[t.identity] = self._qualify(t, self._unqualified(t))
        return self._known[t.identity]

    def key(self, declaration: Cursor) -> int:
        """The same number for all declarations of one tag; a typedef's own otherwise."""
        if declaration.kind == Kind.TYPEDEF:
            return declaration.decl
        first: Cursor = self.api.clang_getCanonicalCursor(declaration)
        return first.decl

    def declare(self, declaration: Cursor, t: Type) -> None:
        self.declared[self.key(declaration)] = t
        spelling = self.api.clang_getTypeSpelling(self.api.clang_getCursorType(declaration))
        self._by_spelling[take(spelling)] = t

    def forget(self, declaration: Cursor) -> None:
        """From now on, any type that mentions what `declaration` declares is `Unsupported`."""
        self._unreadable.add(self.key(declaration))
        self._known.clear()

    def tag(self, declaration: Cursor) -> str | None:
        # clang spells a struct without a tag by its typedef's name, but points at its keyword.
        name = self.unit.spelling(declaration)
        return name if self.unit.token(self.unit.place(declaration))[0] == name else None

    def record(self, declaration: Cursor) -> ty.Record:
        """The record that `declaration` declares. It has no fields until it is defined."""
        record = self.declared.get(self.key(declaration))
        if not isinstance(record, ty.Record):
            record = ty.Record(self.tag(declaration), declaration.kind == Kind.UNION)
            self.declare(declaration, record)
        return record

    def underlying(self, enumeration: Cursor) -> Scalar:
        return ty.scalar_of(self.read(self.api.clang_getEnumDeclIntegerType(enumeration))) or ty.INT

    def _qualify(self, t: CType, plain: Type) -> Type:
        space = _SPACES.get(self.api.clang_getAddressSpace(t))
        if space is ty.qualifiers(plain).space:
            space = None
        const = bool(self.api.clang_isConstQualifiedType(t))
        volatile = bool(self.api.clang_isVolatileQualifiedType(t))
        restrict = bool(self.api.clang_isRestrictQualifiedType(t))
        if space or const or volatile or restrict:
            return Qualified(plain, space, const, volatile, restrict)
        return plain

    def _unqualified(self, t: CType) -> Type:
        api, kind = self.api, t.kind
        if kind in _BUILTIN:
            return _BUILTIN[kind]
        if kind == _ELABORATED:
            return self._unqualified(api.clang_Type_getNamedType(t))
        if kind in (_TYPEDEF, _RECORD, _ENUM):
            return self._declared_by(api.clang_getTypeDeclaration(t))
        if kind == _POINTER:
            return ty.Pointer(self._with_space(self.read(api.clang_getPointeeType(t))))
        if kind in (_ARRAY, _OPEN_ARRAY):
            length = api.clang_getNumElements(t) if kind == _ARRAY else None
            return ty.Array(self.read(api.clang_getElementType(t)), length)
        if kind in _VECTORS:
            element = ty.scalar_of(self.read(api.clang_getElementType(t)))
            return ty.Vector(element or ty.INT, api.clang_getNumElements(t))
        if kind == _ATOMIC:
            return ty.Atomic(ty.bare(self.read(api.clang_Type_getValueType(t))))
        return self._by_name(t)

    def _with_space(self, pointee: Type) -> Type:
        if ty.qualifiers(pointee).space:
            return pointee
        if isinstance(pointee, Qualified):
            return replace(pointee, space=self.default_space)
        return Qualified(pointee, self.default_space)

    def _by_name(self, t: CType) -> Type:
        """Pipes, handles and `typeof`, which libclang does not take apart."""
        spelling = take(self.api.clang_getTypeSpelling(t))
        pipe = _PIPE_SPELLING.search(spelling) if t.kind == _PIPE else None
        if pipe and pipe[2] in self._by_spelling:
            return ty.Pipe(self._by_spelling[pipe[2]], f"__{pipe[1]}")
        canonical = self.api.clang_getCanonicalType(t)
        if canonical.kind != t.kind:
            return self.read(canonical)
        if t.kind != _PIPE and (handle := _HANDLE.search(spelling)):
            return ty.Opaque(handle[2], handle[1])
        raise Unsupported("a block" if "^" in spelling else f"the type '{spelling}'")

    def _declared_by(self, declaration: Cursor) -> Type:
        key = self.key(declaration)
        if key in self._unreadable:
            raise Unsupported(f"the type '{self.unit.spelling(declaration)}'")
        if key in self.declared:
            return self.declared[key]
        if declaration.kind in (Kind.STRUCT, Kind.UNION):
            return self.record(declaration)
        if declaration.kind == Kind.ENUM:
            return self.underlying(declaration)
        # What remains is a typedef of the language's own.
        name = self.unit.spelling(declaration)
        target = self.read(self.api.clang_getTypedefDeclUnderlyingType(declaration))
        is_basic = name in ELEMENTS or name in VECTORS or isinstance(target, ty.Opaque)
        return ty.bare(target) if is_basic else ty.Named(name, ty.bare(target))
