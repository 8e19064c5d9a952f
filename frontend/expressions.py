"""clang's expressions to the IR's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from polycl.frontend import internals, printed
from polycl.frontend.libclang import Cursor, Kind, library, take
from polycl.frontend.predefined import STANDARD_FILE, SYMBOL_PREFIX, Setup
from polycl.frontend.types import TypeReader, Unsupported, decayed
from polycl.frontend.unit import ClangUnit, Point
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.builtins import CONVERT_VECTOR, gives_size
from polycl.ir.types import Type, bare

# CXUnaryOperatorKind
_INCREMENTS = {1: ("++", False), 2: ("--", False), 3: ("++", True), 4: ("--", True)}
_ADDRESS_OF, _DEREFERENCE, _EXTENSION = 5, 6, 13
_UNARY = {7: "+", 8: "-", 9: "~", 10: "!"}

_FROM_MACRO = 1 << 31
_SIZE_OPERATORS = {
    "sizeof": "sizeof",
    "vec_step": "vec_step",
    **dict.fromkeys(("__alignof__", "__alignof", "_Alignof"), "__alignof__"),
}


@cache
def _binary_operator(kind: int) -> str:
    return take(library().clang_getBinaryOperatorKindSpelling(kind))


@cache
def components(accessor: str, lanes: int) -> tuple[int, ...]:
    """The lanes that an accessor selects. A vector of three halves as if it had four."""
    whole = range(lanes + lanes % 2)
    half = len(whole) // 2
    halves = {"lo": whole[:half], "hi": whole[half:], "even": whole[::2], "odd": whole[1::2]}
    if accessor in halves:
        return tuple(halves[accessor])
    if accessor[0] in "sS":
        return tuple(int(digit, 16) for digit in accessor[1:])
    return tuple("xyzwrgba".index(letter) % 4 for letter in accessor)


class ExpressionReader(ABC):
    """`values` holds what a reference to each declaration reads as, by the node's address.

    clang replaces a use of a program-scope sampler by its initialiser; `samplers` maps it back.
    """

    def __init__(self, unit: ClangUnit, setup: Setup, types: TypeReader) -> None:
        self.unit, self.api, self.types = unit, unit.api, types
        self.values: dict[int, ir.Expr] = {}
        self.samplers: dict[int, ir.Expr] = {}
        self.functions: set[int] = set()
        self.unreadable: set[int] = set()
        self.root = Cursor()
        self._size_t = ty.size_t(setup.dialect.address_bits)
        start = unit.place_at(Point(STANDARD_FILE, 0)).raw
        self._constants = {start + at: name for at, name in setup.header.constants.items()}
        self._fixed = setup.header.fixed
        self._known = known = internals.internals()
        self._readers: dict[int, Callable[[Cursor], ir.Expr]] = {
            Kind.UNEXPOSED_EXPR: self._unexposed,
            Kind.REFERENCE: self._reference,
            Kind.MEMBER: self._member,
            Kind.CALL: self._call,
            Kind.INTEGER: self._integer,
            Kind.CHARACTER: self._integer,
            Kind.FLOAT: lambda c: ir.FloatLit(types.of(c), self._token(c)),
            Kind.STRING: lambda c: ir.StringLit(types.of(c), unit.spelling(c)),
            Kind.BOOLEAN: lambda c: ir.Constant(ty.BOOL, self._token(c), unit.integer(c)),
            Kind.PARENTHESES: self._parentheses,
            Kind.UNARY: self._unary,
            Kind.SUBSCRIPT: self._subscript,
            Kind.BINARY: self._binary,
            Kind.COMPOUND_ASSIGN: self._compound_assignment,
            Kind.CONDITIONAL: lambda c: ir.Conditional(self._value_type(c), *self._all(c)),
            Kind.CAST: self._cast,
            Kind.COMPOUND_LITERAL: self._compound_literal,
            Kind.INIT_LIST: lambda c: ir.InitList(types.of(c), self._all(c)),
            Kind.STATEMENT_EXPR: lambda c: ir.StmtExpr(types.of(c), self.block(c.children[0])),
            Kind.SIZEOF: self._sizeof,
        }
        self._hidden_readers: dict[int, Callable[[Cursor], ir.Expr]] = {
            known.implicit_cast: self._implicit_cast,
            known.swizzle: self._swizzle,
            known.reinterpret: self._reinterpret,
            known.designated: self._designated,
            known.choice: self._choice,
            known.shuffle: lambda c: ir.Call(types.of(c), "__builtin_shufflevector", self._all(c)),
            known.convert: lambda c: ir.Call(
                types.of(c), CONVERT_VECTOR, (self.expression(c.children[-1]),)
            ),
            known.function_name: lambda c: self.expression(c.children[0]),
        }

    @abstractmethod
    def block(self, cursor: Cursor) -> ir.Block:
        """A statement, as a block."""

    @abstractmethod
    def written(self, read: Callable[[], Type], parts: list[Cursor]) -> Type:
        """The type that `read` gives, after defining any tags among the `parts` that spell it."""

    def expression(self, cursor: Cursor) -> ir.Expr:
        return self._readers.get(cursor.kind, self._unsupported)(cursor)

    def optional(self, cursor: Cursor | None) -> ir.Expr | None:
        return self.expression(cursor) if cursor else None

    def _unsupported(self, cursor: Cursor) -> ir.Expr:
        self.types.of(cursor)  # A block is better named by its type than by its first token.
        if internals.node_class(cursor) == self._known.elvis:
            raise Unsupported("'?:' without a middle operand")
        raise Unsupported(f"'{self._token(cursor)}'")

    def _all(self, cursor: Cursor) -> tuple[ir.Expr, ...]:
        return tuple([self.expression(child) for child in cursor.children])

    def _token(self, cursor: Cursor) -> str:
        return self.unit.token(self.unit.place(cursor))[0]

    def _value_type(self, cursor: Cursor) -> Type:
        # libclang gives a parameter written as an array, and values made from it, that array type.
        t = self.types.of(cursor)
        return t if t.__class__ is ty.Scalar else decayed(t)

    def _unexposed(self, cursor: Cursor) -> ir.Expr:
        kind = internals.cast_kind(cursor)
        if kind == self._known.load or kind == self._known.requalify:
            return self.expression(cursor.children[0])
        return self._hidden_readers.get(internals.node_class(cursor), self._unsupported)(cursor)

    def _implicit_cast(self, cursor: Cursor) -> ir.Expr:
        if sampler := self.samplers.get(cursor.children[0].stmt):
            return sampler
        t, operand = self._value_type(cursor), self.expression(cursor.children[0])
        if internals.cast_kind(cursor) == self._known.bool_to_mask:
            # True fills a vector with -1.
            mask = ir.Unary(ty.INT, "-", ir.Cast(ty.INT, operand, implicit=True))
            return mask if bare(t) == ty.INT else ir.Cast(t, mask)
        return operand if bare(t) == bare(operand.type) else ir.Cast(t, operand, True)

    def _cast(self, cursor: Cursor) -> ir.Expr:
        t = self.written(lambda: self.types.spelled(cursor), cursor.children[:-1])
        return ir.Cast(t, self.expression(cursor.children[-1]))

    def _reinterpret(self, cursor: Cursor) -> ir.Expr:
        return ir.Reinterpret(self.types.of(cursor), self.expression(cursor.children[-1]))

    def _integer(self, cursor: Cursor) -> ir.Expr:
        spelling, spelled_at = self.unit.token(self.unit.place(cursor))
        if spelled_at in self._constants:  # clang strips the parentheses off a sampler's value.
            return self._constant(cursor, self._constants[spelled_at])
        is_decimal = spelling.isdigit() and (spelling[0] != "0" or spelling == "0")
        value = int(spelling) if is_decimal else self.unit.integer(cursor)
        return ir.IntLit(self.types.of(cursor), value or 0, spelling)

    def _parentheses(self, cursor: Cursor) -> ir.Expr:
        place = self.unit.place(cursor)
        if place.raw & _FROM_MACRO and (name := self._constants.get(self.unit.token(place)[1])):
            return self._constant(cursor, name)
        return self.expression(cursor.children[0])

    def _constant(self, cursor: Cursor, name: str) -> ir.Expr:
        value = self.unit.integer(cursor) if name in self._fixed else None
        return ir.Constant(self.types.of(cursor), name, value)

    def _reference(self, cursor: Cursor) -> ir.Expr:
        declaration = self.api.clang_getCursorReferenced(cursor)
        if value := self.values.get(declaration.decl):
            return value
        name = self.unit.spelling(declaration)
        if declaration.kind != Kind.ENUMERATOR or declaration.decl in self.unreadable:
            self.types.of(cursor)
            raise Unsupported(f"'{name}'")
        return ir.Constant(self.types.of(cursor), name.removeprefix(SYMBOL_PREFIX))

    def _unary(self, cursor: Cursor) -> ir.Expr:
        kind = self.api.clang_getCursorUnaryOperatorKind(cursor)
        operand = self.expression(cursor.children[0])
        if kind in _UNARY:
            return ir.Unary(self.types.of(cursor), _UNARY[kind], operand)
        if kind in _INCREMENTS:
            op, prefix = _INCREMENTS[kind]
            return ir.Increment(self._value_type(cursor), op, operand, prefix)
        if kind == _DEREFERENCE:
            return ir.Deref(ty.pointee_of(operand.type), operand, loc=self.unit.location(cursor))
        if kind == _ADDRESS_OF:
            is_variable = isinstance(operand, ir.Ref) and ty.qualifiers(operand.type).space
            t = ty.Pointer(operand.type) if is_variable else self.types.of(cursor)
            return ir.AddressOf(t, operand)
        return operand if kind == _EXTENSION else self._unsupported(cursor)

    def _binary(self, cursor: Cursor) -> ir.Expr:
        op = _binary_operator(self.api.clang_getCursorBinaryOperatorKind(cursor))
        left, right = self.expression(cursor.children[0]), self.expression(cursor.children[1])
        if op == "=":
            return ir.Assign(self._value_type(cursor), left, right)
        return ir.Binary(self._value_type(cursor), op, left, right)

    def _compound_assignment(self, cursor: Cursor) -> ir.Expr:
        op = _binary_operator(self.api.clang_getCursorBinaryOperatorKind(cursor))[:-1]
        computed_in = decayed(self.types.read(internals.computation_type(cursor)))
        target, value = self._all(cursor)
        return ir.Assign(self._value_type(cursor), target, value, op, computed_in)

    def _subscript(self, cursor: Cursor) -> ir.Expr:
        base, index = self._all(cursor)
        if isinstance(bare(index.type), ty.Pointer):
            base, index = index, base
        return ir.Index(self.types.of(cursor), base, index, loc=self.unit.location(cursor))

    def _aggregate(self, cursor: Cursor) -> ir.Expr:
        """What stands before a `.`, or what the pointer before a `->` points to."""
        base = self.expression(cursor.children[0])
        pointer = bare(base.type)
        return ir.Deref(pointer.pointee, base) if isinstance(pointer, ty.Pointer) else base

    def _member(self, cursor: Cursor) -> ir.Expr:
        base, name = self._aggregate(cursor), self.unit.spelling(cursor)
        is_anonymous = not name or " " in name  # clang may spell it "union (anonymous at ...)".
        return base if is_anonymous else ir.Member(self.types.of(cursor), base, name)

    def _swizzle(self, cursor: Cursor) -> ir.Expr:
        base, accessor = self._aggregate(cursor), internals.accessor(self.unit, cursor)
        lanes = ty.lanes_of(base.type)
        return ir.Swizzle(self.types.of(cursor), base, components(accessor, lanes), accessor)

    def _call(self, cursor: Cursor) -> ir.Expr:
        callee, *arguments = cursor.children
        while callee.kind in (Kind.UNEXPOSED_EXPR, Kind.PARENTHESES) and callee.children:
            callee = callee.children[0]
        function = self.api.clang_getCursorReferenced(callee)
        if function.kind != Kind.FUNCTION:
            raise Unsupported("a block")
        name, builtin = self.unit.spelling(function), function.decl not in self.functions
        # clang declares builtins with the integer type that `size_t` stands for.
        t = self._size_t if builtin and gives_size(name) else self.types.of(cursor)
        args = tuple([self.expression(argument) for argument in arguments])
        return ir.Call(t, name, args, builtin, loc=self.unit.location(cursor))

    def _compound_literal(self, cursor: Cursor) -> ir.Expr:
        t = self.written(lambda: self.types.of(cursor), cursor.children[:-1])
        items = self._all(cursor.children[-1])
        is_flat = items and not any(isinstance(item, ir.InitList) for item in items)
        if isinstance(bare(t), ty.Vector) and is_flat:
            return ir.VectorLit(t, items)
        return ir.CompoundLit(t, ir.InitList(t, items))

    def _designated(self, cursor: Cursor) -> ir.Expr:
        *designators, last = cursor.children
        path = [
            self.unit.spelling(part) if part.kind == Kind.MEMBER_NAME else self.expression(part)
            for part in designators
        ]
        # The ends of a range look just like two subscripts.
        ambiguous = any(
            not isinstance(a, str) and not isinstance(b, str) for a, b in pairwise(path)
        )
        if ambiguous and printed.has_range(self.unit.printed(self.root, whole=True)):
            raise Unsupported("a range in a designator")
        value = self.expression(last)
        named = [part for part in path if not isinstance(part, str) or part.isidentifier()]
        return ir.Designated(value.type, tuple(named), value)

    def _choice(self, cursor: Cursor) -> ir.Expr:
        condition, first, second = cursor.children
        return self.expression(first if self.unit.integer(condition) else second)

    def _sizeof(self, cursor: Cursor) -> ir.Expr:
        op = _SIZE_OPERATORS.get(self._token(cursor))
        if op is None:
            return self._unsupported(cursor)
        if named := internals.type_operand(cursor):
            t = self.written(lambda: self.types.read(named), cursor.children)
            return ir.SizeOf(self._size_t, op, t)
        return ir.SizeOf(self._size_t, op, self.expression(cursor.children[0]))
