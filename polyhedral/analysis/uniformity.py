"""Which values are uniform and which branches diverge, when iterations run side by side."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from polycl.ir.build import is_integer, ref
from polycl.ir.nodes import (
    Assign,
    Block,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    Node,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import children, variables, walk
from polycl.ir.types import Array, bare
from polycl.polyhedral.normalise.form import assigned, has_effect, is_load, root

_Answer = TypeVar("_Answer")


class Uniformity:
    """`iteration` is the variable that numbers the iterations, each of which runs `body`.
    `counter` is the loop's counter in terms of `iteration`, and fits in an `int`. `also` are other
    variables that vary from the start.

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
        self.counter = counter or ref(iteration)
        self.varying: dict[Var, None] = dict.fromkeys((iteration, *also))
        self.masked: dict[Var, None] = {}
        self._depths: dict[Var, int] = {}
        self._answers: dict[int, tuple[Node, bool]] = {}
        self._findings: dict[tuple[object, int], tuple[Expr, Any]] = {}
        self._body, known = list(body), -1
        while known < len(self.varying):
            known = len(self.varying)
            self._answers.clear()
            self._visit(self._body, 0)

    def varies(self, *roots: Node | None) -> bool:
        return any(map(self._varies, filter(None, roots)))

    def _varies(self, node: Node) -> bool:
        """The cache goes by `id`, so it holds the node too, lest that id be used again."""
        if isinstance(node, Ref):
            return node.var in self.varying
        if not (answer := self._answers.get(id(node))):
            answer = self._answers[id(node)] = node, any(map(self._varies, children(node)))
        return answer[1]

    def remembered(self, ask: "Callable[[Expr, Uniformity], _Answer]", e: Expr) -> _Answer:
        """`ask(e, self)`, which is worked out only once for each node."""
        if (key := (ask, id(e))) not in self._findings:
            self._findings[key] = e, ask(e, self)
        answer: _Answer = self._findings[key][1]
        return answer

    def depends_on_data(self, e: Expr) -> bool:
        """Whether `e` varies through a load or a variable, and not just with the iteration."""
        loads = any(is_load(n) and self.varies(n) for n in walk(e))
        return loads or any(
            var in self.varying and var is not self.iteration for var in variables(e)
        )

    def depends_on_memory(self, e: Expr) -> bool:
        """Whether `e` varies with what is loaded, directly, through variables or through tests."""
        return any(
            (isinstance(n, Ref) and n.var in self._loaded) or (is_load(n) and self.varies(n))
            for n in walk(e)
        )

    @cached_property
    def _loaded(self) -> set[Var]:
        self._loaded = loaded = set[Var]()
        known = -1
        while known < len(loaded):
            known = len(loaded)
            for node in walk(*self._body):
                match node:
                    case Assign(_, Ref(var=var), value) | Declare(var, Expr() as value):
                        is_data = not is_integer(value) and self.varies(value)
                        loaded |= {var} if is_data or self.depends_on_memory(value) else set()
                    case If(test) if self.depends_on_memory(test):
                        loaded |= assigned(node).keys() & self.masked.keys()
        return loaded

    def diverges(self, s: Stmt) -> bool:
        """Whether `s` is a branch or a loop whose condition or counter varies."""
        if isinstance(s, For):
            return self.varies(s.condition, *s.init, s.step)
        return isinstance(s, (If, While)) and self.varies(s.condition)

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
        if var in self.varying:
            return
        if var in self.masked or self.varies(change) or any(map(has_effect, walk(change))):
            self.varying[var] = None
