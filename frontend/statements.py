"""clang's statements to the IR's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from polycl.frontend import internals, limits, printed
from polycl.frontend.declarations import DeclarationReader
from polycl.frontend.libclang import EXPRESSIONS, Cursor, Kind
from polycl.frontend.pragmas import Pragmas
from polycl.frontend.predefined import SYMBOL_PREFIX, Setup
from polycl.frontend.types import TypeReader, Unsupported
from polycl.frontend.unit import ClangUnit
from polycl.ir import nodes as ir

_LOOPS = (Kind.FOR, Kind.WHILE, Kind.DO)


class StatementReader(DeclarationReader):
    def __init__(self, unit: ClangUnit, setup: Setup, types: TypeReader, pragmas: Pragmas) -> None:
        super().__init__(unit, setup, types)
        self._pragmas = pragmas
        self._depth = 0
        self._hints: Iterator[tuple[str, ...]] | None = None
        self._assembly: Iterator[tuple[str, ...]] | None = None
        self._statement_readers: dict[int, Callable[[Cursor], Sequence[ir.Stmt]]] = {
            Kind.DECLARATIONS: lambda c: [s for d in c.children for s in self.declaration(d)],
            Kind.BLOCK: lambda c: [self.block(c)],
            Kind.IF: self._if,
            Kind.FOR: self._for,
            Kind.WHILE: lambda c: self._headed(ir.While, c),
            Kind.DO: self._do,
            Kind.SWITCH: lambda c: self._headed(ir.Switch, c),
            Kind.CASE: self._marked,
            Kind.DEFAULT: self._marked,
            Kind.LABEL: self._marked,
            Kind.GOTO: lambda c: [ir.Goto(unit.spelling(c.children[0]), loc=unit.location(c))],
            Kind.BREAK: lambda c: [ir.Break(loc=unit.location(c))],
            Kind.CONTINUE: lambda c: [ir.Continue(loc=unit.location(c))],
            Kind.RETURN: self._return,
            Kind.ASM: self._asm,
            Kind.EMPTY: lambda c: [],
            Kind.UNEXPOSED_STMT: self._attributed,
        }

    def top_level(self, cursor: Cursor) -> list[ir.Stmt]:
        self.root, self._hints, self._assembly = self.unit.expand(cursor), None, None
        self._depth = 0
        return self.declaration(cursor)

    def block(self, cursor: Cursor, *, is_else: bool = False) -> ir.Block:
        # A chain of `else if` does not read as nesting, and is not indented.
        nests = cursor.kind != Kind.IF or not is_else
        self._depth += nests
        if self._depth > limits.BRACKET_DEPTH:
            message = f"statements are nested more than {limits.BRACKET_DEPTH} levels deep"
            raise self.unit.error(cursor, message)
        outer, self.hoisted = self.hoisted, []
        stmts = self._statements(cursor)
        self.hoisted = outer
        self._depth -= nests
        return ir.Block(tuple(stmts))

    def _statements(self, cursor: Cursor) -> list[ir.Stmt]:
        stmts: list[ir.Stmt] = []
        for child in cursor.children if cursor.kind == Kind.BLOCK else [cursor]:
            if cursor.kind == Kind.BLOCK:
                stmts += self._pragmas.before(child)
            own = self._statement(child)
            stmts += [*self.hoisted, *own]
            self.hoisted.clear()
        if cursor.kind == Kind.BLOCK:
            stmts += self._pragmas.inside(cursor)
        return stmts

    def _statement(self, cursor: Cursor) -> Sequence[ir.Stmt]:
        if cursor.kind in EXPRESSIONS:
            return [ir.Evaluate(self.expression(cursor), loc=self.unit.location(cursor))]
        if cursor.kind not in self._statement_readers:
            raise Unsupported("a computed 'goto'")
        return self._statement_readers[cursor.kind](cursor)

    def _if(self, cursor: Cursor) -> list[ir.Stmt]:
        condition = self.expression(cursor.children[0])
        then = self.block(cursor.children[1])
        otherwise = [self.block(branch, is_else=True) for branch in cursor.children[2:]]
        return [ir.If(condition, then, *otherwise, loc=self.unit.location(cursor))]

    def _for(self, cursor: Cursor) -> list[ir.Stmt]:
        init, condition, step = internals.for_parts(cursor)
        loop = ir.For(
            tuple(self._statement(init)) if init else (),
            self.optional(condition),
            self.optional(step),
            self.block(cursor.children[-1]),
            loc=self.unit.location(cursor),
        )
        return [loop]

    def _headed(self, kind: type[ir.While | ir.Switch], cursor: Cursor) -> list[ir.Stmt]:
        head, body = cursor.children
        return [kind(self.expression(head), self.block(body), loc=self.unit.location(cursor))]

    def _do(self, cursor: Cursor) -> list[ir.Stmt]:
        body, condition = cursor.children
        loc = self.unit.location(cursor)
        return [ir.DoWhile(self.block(body), self.expression(condition), loc=loc)]

    def _return(self, cursor: Cursor) -> list[ir.Stmt]:
        value = self.expression(cursor.children[0]) if cursor.children else None
        return [ir.Return(value, loc=self.unit.location(cursor))]

    def _marked(self, cursor: Cursor) -> list[ir.Stmt]:
        """A run of labels and cases, each of which clang nests in the one before."""
        marks: list[ir.Stmt] = []
        while cursor.kind in (Kind.LABEL, Kind.CASE, Kind.DEFAULT):
            loc = self.unit.location(cursor)
            if cursor.kind == Kind.LABEL:
                marks.append(ir.Label(self.unit.spelling(cursor), loc=loc))
            else:
                first, last, *_ = (*map(self.expression, cursor.children[:-1]), None, None)
                marks.append(ir.Case(first, last, loc=loc))
            cursor = cursor.children[-1]
        return [*marks, *self._statement(cursor)]

    def _attributed(self, cursor: Cursor) -> Sequence[ir.Stmt]:
        """Of a statement's attributes, only the hints of a loop matter."""
        inner = cursor.children[-1]
        if inner.kind not in _LOOPS:
            return self._statement(inner)
        self._hints = self._hints or printed.loop_hints(self.unit.printed(self.root, whole=True))
        hints = tuple(hint.replace(SYMBOL_PREFIX, "") for hint in next(self._hints, ()))
        (loop,) = self._statement(inner)
        assert isinstance(loop, ir.For | ir.While | ir.DoWhile)
        return [replace(loop, hints=hints)]

    def _asm(self, cursor: Cursor) -> list[ir.Stmt]:
        self._assembly = self._assembly or printed.assembly(
            self.unit.printed(self.root, whole=True)
        )
        pieces = next(self._assembly, ())
        if len(pieces) != len(cursor.children) + 1 or pieces[0].startswith("__asm__ goto"):
            raise Unsupported("this form of 'asm'")
        operands = tuple(map(self.expression, cursor.children))
        return [ir.Asm(pieces, operands, loc=self.unit.location(cursor))]
