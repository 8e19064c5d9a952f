"""Which values and branches differ between the turns of a loop, when those run side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from polycl.ir.build import as_extreme, holds, is_integer, ref
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Cast,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    IntLit,
    Node,
    Ref,
    Stmt,
    Unary,
    Var,
    While,
)
from polycl.ir.rewrite import children, variables, walk
from polycl.ir.types import BOOL, INT, ULONG, Array, Family, bare, scalar_of
from polycl.polyhedral.normalise.form import has_effect, is_load, root


@dataclass(frozen=True)
class Stride:
    """From one turn to the next, a value grows by `step`.

    Unless that is `sure`, the step is 1, but the value may wrap or be `clamped`. It has then done
    neither over a run of turns exactly if it has grown by one less than their number.
    """

    step: int
    sure: bool = True
    clamped: bool = False


class Uniformity:
    """`iteration` is the variable that tells the turns apart; `body` is what each of them runs.
    `counter` is the loop's counter in terms of `iteration`, and fits in an `int`. `also` are other
    variables that differ from the start.

    A variable varies if it is given a varying value, or is assigned under a varying condition
    that its declaration is not under. `masked` are those of the second kind.
    """

    def __init__(
        self,
        body: Iterable[Stmt],
        iteration: Var,
        counter: Expr | None = None,
        also: Iterable[Var] = (),
    ) -> None:
        self.iteration = iteration
        self._counter = counter or ref(iteration)
        self.varying: dict[Var, None] = dict.fromkeys((iteration, *also))
        self.masked: dict[Var, None] = {}
        self._depths: dict[Var, int] = {}
        self._answers: dict[int, tuple[Node, bool]] = {}
        body, known = list(body), -1
        while known < len(self.varying):
            known = len(self.varying)
            self._answers.clear()
            self._visit(body, 0)

    def varies(self, *roots: Node | None) -> bool:
        return any(map(self._varies, filter(None, roots)))

    def _varies(self, node: Node) -> bool:
        """Answers are kept by the node's identity, and so the node is kept too."""
        if isinstance(node, Ref):
            return node.var in self.varying
        if id(node) not in self._answers:
            self._answers[id(node)] = node, any(map(self._varies, children(node)))
        return self._answers[id(node)][1]

    def depends_on_data(self, e: Expr) -> bool:
        """Whether `e` varies for some other reason than the turn itself."""
        loads = any(is_load(n) and self.varies(n) for n in walk(e))
        return loads or any(
            var in self.varying and var is not self.iteration for var in variables(e)
        )

    def diverges(self, s: Stmt) -> bool:
        """Whether the turns may take different ways through `s` itself."""
        return isinstance(s, If | While | For) and self.varies(s.condition)

    def _visit(self, stmts: Iterable[Stmt], depth: int) -> None:
        for s in stmts:
            inner = depth + self.diverges(s)
            match s:
                case Declare(var, init):
                    self._depths[var] = depth
                    if isinstance(bare(var.type), Array) or self.varies(init):
                        self.varying[var] = None
                case Evaluate(Assign(target=target) as change):
                    if isinstance(whole := root(target), Ref):
                        self._assign(whole.var, change, depth)
                case If():
                    self._visit((*s.then.stmts, *s.otherwise.stmts), inner)
                case For():
                    self._visit(
                        (*s.init, *s.body.stmts, *([Evaluate(s.step)] if s.step else [])), inner
                    )
                case While():
                    self._visit(s.body.stmts, inner)
                case Block():
                    self._visit(s.stmts, depth)

    def _assign(self, var: Var, change: Assign, depth: int) -> None:
        if depth > self._depths.get(var, 0):
            self.masked[var] = None
        if var in self.masked or self.varies(change) or any(map(has_effect, walk(change))):
            self.varying[var] = None

    def is_linear(self, e: Expr) -> bool:
        """Whether the integer `e` surely grows by the same from each turn to the next."""
        t = scalar_of(e.type)
        if (stride := self.stride(e)) or t is None or not t.is_integer:
            return bool(stride and stride.sure)
        match e:
            case Cast(operand=inner) if (source := scalar_of(inner.type)) and is_integer(inner):
                return (holds(t, source) or t.bits == 64) and self.is_linear(inner)
            case Binary(_, "+" | "-" | "*", left, right) if (
                t.family is Family.SIGNED or t.bits == 64
            ):
                is_square = e.op == "*" and self.varies(left) and self.varies(right)
                return not is_square and self.is_linear(left) and self.is_linear(right)
        return False

    def stride(self, e: Expr) -> Stride | None:
        """How the integer `e` changes, if it does so regularly."""
        t = scalar_of(e.type)
        if not self.varies(e):
            return Stride(0)
        if t is None or not t.is_integer or t == BOOL:
            return None
        wraps = t.family is Family.UNSIGNED and t.bits < 64
        match e:
            case Ref() if e.var is self.iteration:
                return Stride(1)
            case Cast(operand=inner) if (source := scalar_of(inner.type)) and is_integer(inner):
                keeps = holds(t, source) or t.bits == 64 or (t == INT and inner == self._counter)
                return _through(self.stride(inner), wraps=not keeps)
            case Unary(op="-"):
                return _through(_scaled(self.stride(e.operand), -1), wraps=wraps)
            case Binary(_, "*", IntLit(value=factor), other) | Binary(
                _, "*", other, IntLit(value=factor)
            ):
                return _through(_scaled(self.stride(other), factor), wraps=wraps)
            case Binary(_, "+" | "-", left, right):
                a, b = self.stride(left), _scaled(self.stride(right), -1 if e.op == "-" else 1)
                return _through(_sum(a, b), wraps=wraps)
            case Conditional() if t != ULONG and (found := as_extreme(e)):
                moving = [self.stride(side) for side in found[1:] if self.varies(side)]
                if len(moving) == 1 and moving[0] and moving[0].step == 1:
                    return Stride(1, sure=False, clamped=True)
        return None


def _scaled(stride: Stride | None, factor: int) -> Stride | None:
    if stride is None or not (stride.sure or factor == 1):
        return None
    return replace(stride, step=stride.step * factor)


def _sum(a: Stride | None, b: Stride | None) -> Stride | None:
    if a is None or b is None:
        return None
    if a.sure and b.sure:
        return Stride(a.step + b.step)
    return a if b == Stride(0) else b if a == Stride(0) else None


def _through(stride: Stride | None, *, wraps: bool) -> Stride | None:
    """The stride after an operation that may wrap."""
    if stride is None or not wraps:
        return stride
    return Stride(1, sure=False) if stride.step == 1 and not stride.clamped else None
