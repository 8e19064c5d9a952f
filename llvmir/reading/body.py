"""Translates a function's instructions into a graph of statements, and leaves SSA form."""

from collections.abc import Callable

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import any_of, assign, binary, call, ref
from polycl.ir.builtins import Effect
from polycl.ir.nodes import Expr, Var
from polycl.ir.rewrite import substitute, variables
from polycl.llvmir.reading import calls, intrinsics, llvm, memory, numbers, scalars, vectors
from polycl.llvmir.reading.flow import Piece
from polycl.llvmir.reading.llvm import Block, Inexpressible, Instruction, Value
from polycl.llvmir.reading.placement import find_statements
from polycl.llvmir.reading.pointees import EVENT, held_by, is_pointer
from polycl.llvmir.reading.scope import Scope, aligned
from polycl.llvmir.reading.tokens import CASTS

_COPIES = ("llvm.memcpy", "llvm.memmove", "llvm.memset")
_UNSIGNED_OPS = ("udiv", "urem", "lshr")
_RULES: dict[str, Callable[[Scope, Instruction], Expr]] = {
    **dict.fromkeys(scalars.ARITHMETIC, scalars.arithmetic),
    **dict.fromkeys(("and", "or", "xor"), scalars.bitwise),
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv", "frem", "fneg"), scalars.floating),
    **dict.fromkeys(CASTS, scalars.conversion),
    **dict.fromkeys(("atomicrmw", "cmpxchg"), memory.atomic),
    "icmp": scalars.compare_integers,
    "fcmp": scalars.compare_floats,
    "select": scalars.select,
    "extractelement": vectors.extract,
    "insertelement": vectors.insert,
    "shufflevector": vectors.shuffle,
    "extractvalue": vectors.extract_value,
    "insertvalue": vectors.insert_value,
    "address": memory.address,
    "load": memory.load,
}


def translate(scope: Scope, i: Instruction) -> Expr:
    if i.op == "call":
        return (intrinsics if i.word.startswith("llvm.") else calls).translate(scope, i)  # type: ignore[no-any-return]
    return _RULES[i.op](scope, i)


class Body:
    """`scope` knows the parameters. `arrays` declares the variables that live in memory."""

    def __init__(self, function: llvm.Function, scope: Scope, result: ty.Type) -> None:
        self._function, self._scope, self._result = function, scope, result
        self._statements = find_statements(function, self._effect_of)
        self._pieces = {block: Piece() for block in function.blocks}
        self._feeds: dict[Value, Var] = {}
        self.arrays: list[ir.Stmt] = []

    def pieces(self) -> Piece:
        """The entry."""
        scope = self._scope
        for i in self._function.instructions():
            if i.op == "alloca":
                t = held_by(i)
                var = Var(scope.names.fresh(i.name), t, None, aligned(t, i.align))
                scope.places[i] = ref(var)
                self.arrays.append(ir.Declare(var))
            elif i.op == "phi":
                scope.held[i] = var = scope.new_variable(i.name, self._type_of_phi(i))
                self._feeds |= dict.fromkeys(i.operands, var)
        for block, piece in self._pieces.items():
            scope.out = piece.stmts
            for i in block.instructions[:-1]:
                if i in self._statements:
                    self._statement(i)
            self._leave(block, piece)
        return self._pieces[self._function.blocks[0]]

    def _effect_of(self, i: Instruction) -> Effect:
        if i.word.startswith("llvm."):
            return Effect.WRITES if i.type == ty.VOID else Effect.NONE
        return calls.effect_of(self._scope, i)

    def _type_of_phi(self, phi: Instruction) -> ty.Type:
        if is_pointer(phi):
            if (t := self._scope.unit.pointees.type_of(phi)) != EVENT and isinstance(t, ty.Opaque):
                raise Inexpressible("a choice between images or samplers")
            return t
        made = [v for v in phi.operands if isinstance(v, Instruction)]
        wraps = any(v.op in ("add", "sub", "mul") and "nsw" not in v.flags for v in made)
        return numbers.holder(
            phi.type, signed=not (wraps or any(v.op in _UNSIGNED_OPS for v in made))
        )

    def _statement(self, i: Instruction) -> None:
        scope = self._scope
        if i.op == "store":
            memory.store(scope, i)
        elif i.word.startswith(_COPIES):
            memory.fill_or_copy(scope, i)
        elif i.op == "fence":
            both = (ir.Constant(ty.UINT, f"CLK_{kind}_MEM_FENCE") for kind in ("LOCAL", "GLOBAL"))
            scope.out.append(ir.Evaluate(call("mem_fence", ty.VOID, binary("|", *both))))
        elif i.type == ty.VOID:
            scope.out.append(ir.Evaluate(translate(scope, i)))
        else:
            e = translate(scope, i)
            t = self._feeds[i].type if i in self._feeds and not is_pointer(i) else e.type
            scope.held[i] = scope.new_variable(i.name, t)
            scope.store(i, e)

    def _leave(self, block: Block, piece: Piece) -> None:
        scope, last = self._scope, block.instructions[-1]
        if last.op in ("ret", "unreachable"):
            values = last.operands or [llvm.Zero(self._function.result)] * (self._result != ty.VOID)
            piece.stmts.append(ir.Return(*(scope.typed(value, self._result) for value in values)))
            return
        subject = scope.expr(last.operands[0]) if last.operands else None
        if subject is None or last.op == "br":
            piece.condition = subject if len(block.successors) > 1 else None
            piece.successors = [self._edge(block, target) for target in block.successors]
            return
        subject, t = scope.atom(subject), last.operands[0].type
        cases: dict[Block, list[Expr]] = {}
        for value, target in zip(last.numbers, last.blocks[1:], strict=True):
            label = scope.typed(llvm.Number(t, value), subject.type)
            cases.setdefault(target, []).append(binary("==", subject, label))
        cases.pop(last.blocks[0], None)
        for target, tests in cases.items():
            piece.condition, piece.successors = any_of(tests), [self._edge(block, target), Piece()]
            piece = piece.successors[1]
        piece.successors = [self._edge(block, last.blocks[0])]

    def _edge(self, source: Block, target: Block) -> Piece:
        """The way to `target`, on which its phis all take their values at once."""
        scope, piece = self._scope, Piece(successors=[self._pieces[target]], is_edge=True)
        scope.out = piece.stmts
        pending = {
            (var := scope.held[phi]): scope.typed(phi.operands[phi.blocks.index(source)], var.type)
            for phi in target.phis
        }
        while pending:
            needed = {v for var, e in pending.items() for v in variables(e) if v is not var}
            var = min(pending, key=needed.__contains__)
            if var in needed:
                piece.stmts.append(assign(old := scope.new_variable("", var.type), ref(var)))
                pending = {v: substitute(e, {var: ref(old)}) for v, e in pending.items()}
            piece.stmts.append(ir.Evaluate(ir.Assign(var.type, ref(var), pending.pop(var))))
        return piece
