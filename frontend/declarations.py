"""clang's declarations to the IR's: variables, functions, typedefs, records and enumerations."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from polycl.frontend import printed
from polycl.frontend.expressions import ExpressionReader
from polycl.frontend.libclang import ATTRIBUTES, EXPRESSIONS, TAGS, Cursor, Kind
from polycl.frontend.predefined import Setup
from polycl.frontend.types import TypeReader, Unsupported, decayed
from polycl.frontend.unit import ClangUnit
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.layout import Layout, LayoutError, layout_of
from polycl.ir.rewrite import walk
from polycl.ir.types import Attribute, Type

_STORAGE: dict[int, Literal["static", "extern"]] = {2: "extern", 3: "static"}
_PACKINGS = (None, 1, 2, 4, 8, 16)
_GNU_VECTOR = 113
_SAMPLER = ty.Opaque("sampler_t")


class DeclarationReader(ExpressionReader):
    """`hoisted` collects tags that are defined inside a statement, to be put before it."""

    def __init__(self, unit: ClangUnit, setup: Setup, types: TypeReader) -> None:
        super().__init__(unit, setup, types)
        self.hoisted: list[ir.Stmt] = []
        self._address_bits = setup.dialect.address_bits
        self._seen_tags: set[int] = set()
        self._kernels: set[str] = set()

    def declaration(self, cursor: Cursor) -> list[ir.Stmt]:
        """What `cursor` declares, after any tags that it defines on the way."""
        outer, self.hoisted = self.hoisted, []
        try:
            own = self._declaration(cursor)
            return [*self.hoisted, own] if own else self.hoisted
        finally:
            self.hoisted = outer

    def _declaration(self, cursor: Cursor) -> ir.Stmt | None:
        if cursor.kind == Kind.VARIABLE:
            return self._variable(cursor)
        if cursor.kind == Kind.FUNCTION:
            return self._function(cursor)
        if cursor.kind == Kind.TYPEDEF:
            return self._typedef(cursor)
        if cursor.kind in TAGS:
            self._tag(cursor)
        elif cursor.kind != Kind.STATIC_ASSERT and self.unit.printed(cursor).strip("; \n"):
            raise Unsupported(f"'{self.unit.printed(cursor).split()[0]}'")
        return None

    def written(self, read: Callable[[], Type], parts: list[Cursor]) -> Type:
        lengths = []
        for part in parts:
            if part.kind in TAGS:
                self._tag(part)
            elif part.kind in EXPRESSIONS:
                lengths.append(part)
        return self._with_lengths(read(), lengths) if lengths else read()

    def _with_lengths(self, t: Type, lengths: list[Cursor]) -> Type:
        """Attach lengths, which come innermost first, unless they are plain arithmetic."""
        match t:
            case ty.Qualified(inner):
                return replace(t, type=self._with_lengths(inner, lengths))
            case ty.Pointer(inner):
                return ty.Pointer(self._with_lengths(inner, lengths))
            case ty.Array(inner, length):
                element = self._with_lengths(inner, lengths)
                if not lengths or self.unit.integer(lengths[0]) != length:
                    return ty.Array(element, length)
                spelled = self.expression(lengths.pop(0))
                named = any(isinstance(n, ir.SizeOf | ir.Constant | ir.Ref) for n in walk(spelled))
                return ty.Array(element, length, spelled if named else None)
        return t

    def _attributes(self, cursor: Cursor) -> tuple[Attribute, ...]:
        if not any(child.kind in ATTRIBUTES for child in cursor.children):
            return ()
        return printed.outline(self.unit.printed(cursor)).attributes

    def _var(self, cursor: Cursor, parts: list[Cursor]) -> ir.Var:
        t = self.written(lambda: self.types.spelled(cursor), parts)
        if cursor.kind == Kind.PARAMETER and isinstance(ty.bare(t), ty.Array):
            t = ty.Qualified(decayed(t), ty.Space.PRIVATE)
        storage = _STORAGE.get(self.api.clang_Cursor_getStorageClass(cursor))
        var = ir.Var(self.unit.spelling(cursor), t, storage, self._attributes(cursor))
        self.values[cursor.decl] = ir.Ref(t, var)
        return var

    def _variable(self, cursor: Cursor) -> ir.Declare:
        parts, init = cursor.children, None
        if self.api.clang_Cursor_getVarDeclInitializer(cursor).stmt:
            *parts, init = parts
        var = self._var(cursor, parts)
        value = self.optional(init)
        if init and isinstance(value, ir.Cast) and ty.bare(value.type) == _SAMPLER:
            self.samplers[init.children[0].stmt] = self.values[cursor.decl]
        return ir.Declare(var, value, loc=self.unit.location(cursor))

    def is_kernel(self, name: str, outline: printed.Outline) -> bool:
        """One declaration with `__kernel` makes kernels of those that follow."""
        if "kernel" in outline.words or "__kernel" in outline.words:
            self._kernels.add(name)
        return name in self._kernels

    def _function(self, cursor: Cursor) -> ir.Function:
        self.functions.add(cursor.decl)
        result = self.written(
            lambda: self.types.read(self.api.clang_getCursorResultType(cursor)), cursor.children
        )
        params = [self._var(c, c.children) for c in cursor.children if c.kind == Kind.PARAMETER]
        bodies = [self.block(child) for child in cursor.children if child.kind == Kind.BLOCK]
        name, head = self.unit.spelling(cursor), self.unit.printed(cursor)
        if params and f"{name}({', '.join(param.name for param in params)})" in head:
            raise Unsupported("an old-style parameter list")
        if self.api.clang_Cursor_getNumArguments(cursor) != len(params):
            raise Unsupported("a typedef of a function")
        outline = printed.outline(head)
        return ir.Function(
            name,
            result,
            tuple(params),
            bodies[0] if bodies else None,
            self.is_kernel(name, outline),
            tuple(word for word in ("static", "extern", "inline") if word in outline.words),
            outline.attributes,
            bool(params and self.api.clang_Cursor_isVariadic(cursor)),
            loc=self.unit.location(cursor),
        )

    def _typedef(self, cursor: Cursor) -> ir.DeclareType:
        underlying = self.api.clang_getTypedefDeclUnderlyingType(cursor)
        target = self.written(lambda: self.types.read(underlying), cursor.children)
        attributes = self._attributes(cursor)
        if underlying.kind == _GNU_VECTOR:
            size = self.api.clang_Type_getSizeOf(underlying)
            attributes = (Attribute("vector_size", str(size)), *attributes)
        named = ty.Named(self.unit.spelling(cursor), target, attributes)
        self.types.declare(cursor, named)
        return ir.DeclareType(named, loc=self.unit.location(cursor))

    def _tag(self, cursor: Cursor, *, in_record: bool = False) -> None:
        """Hoist a struct, union or enum, the first time that it is met."""
        if cursor.decl in self._seen_tags:
            return
        self._seen_tags.add(cursor.decl)
        forward = not self.api.clang_isCursorDefinition(cursor)
        declared: ty.Record | ty.Enumeration
        if cursor.kind != Kind.ENUM:
            declared = self.types.record(cursor)
            if not forward:
                self._define_record(declared, cursor)
            if in_record and declared.tag is None:
                return  # It is defined where its member is.
        elif forward:
            return
        else:
            declared = self._enumeration(cursor)
        self.hoisted.append(ir.DeclareType(declared, forward, loc=self.unit.location(cursor)))

    def _define_record(self, record: ty.Record, cursor: Cursor) -> None:
        record.fields = tuple(self._fields(cursor))
        record.attributes = self._attributes(cursor)
        if self.api.clang_Cursor_hasAttrs(cursor):
            self._find_packing(record, cursor)

    def _fields(self, record: Cursor) -> Iterator[ty.Field]:
        for child in record.children:
            if child.kind in TAGS:
                self._tag(child, in_record=True)
                if self.api.clang_Cursor_isAnonymousRecordDecl(child):
                    yield ty.Field("", self.types.record(child))
            elif child.kind == Kind.FIELD:
                if self.api.clang_Cursor_isBitField(child):
                    raise Unsupported("a bit-field")
                t = self.written(partial(self.types.spelled, child), child.children)
                yield ty.Field(self.unit.spelling(child), t, self._attributes(child))

    def _find_packing(self, record: ty.Record, cursor: Cursor) -> None:
        """`#pragma pack` leaves no trace but the layout, so find the value that explains that."""
        t = self.api.clang_getCursorType(cursor)
        size, alignment = self.api.clang_Type_getSizeOf(t), self.api.clang_Type_getAlignOf(t)
        fields = [child for child in cursor.children if child.kind == Kind.FIELD]
        offsets = [self.api.clang_Cursor_getOffsetOfField(field) // 8 for field in fields]

        def explains(layout: Layout) -> bool:
            pairs = zip(record.fields or (), layout.offsets, strict=True)
            named = [offset for field, offset in pairs if field.name]
            return (layout.size, layout.alignment, named) == (size, alignment, offsets)

        try:
            for record.pack in _PACKINGS:
                if explains(layout_of(record, self._address_bits)):
                    return
            record.pack = None
        except LayoutError:
            # Packing a record to the alignment that it has anyway changes nothing.
            record.pack = alignment if alignment in _PACKINGS else None

    def _enumeration(self, cursor: Cursor) -> ty.Enumeration:
        enumerators = [self._enumerator(c) for c in cursor.children if c.kind == Kind.ENUMERATOR]
        enumeration = ty.Enumeration(
            self.types.tag(cursor),
            tuple(enumerators),
            self.types.underlying(cursor),
            self._attributes(cursor),
        )
        self.types.declare(cursor, enumeration)
        return enumeration

    def _enumerator(self, cursor: Cursor) -> ty.Enumerator:
        name, t = self.unit.spelling(cursor), self.types.of(cursor)
        value = self.api.clang_getEnumConstantDeclValue(cursor)
        if (scalar := ty.scalar_of(t)) and scalar.family is ty.Family.UNSIGNED:
            value = scalar.wrap(value)
        spelled = [self.expression(child) for child in cursor.children if child.kind in EXPRESSIONS]
        self.values[cursor.decl] = ir.Constant(t, name, value)
        return ty.Enumerator(name, value, spelled[0] if spelled else None)
