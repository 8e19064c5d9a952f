"""Makes functions of generated code.

For a CPU they are never inlined and call no work-item function: some runtimes would otherwise give
each work-item its own copy of their buffers. For a GPU they are always inlined.

PoCL 5 and later inline a function despite `noinline` if it uses vectors that are wider than the
processor's. So the kernel calls a holder, which uses no vectors and only calls the real function.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from polycl.ir.build import assign, cast, declare, fold_casts, long, ref
from polycl.ir.diagnostics import Location
from polycl.ir.layout import size_of
from polycl.ir.nodes import (
    AddressOf,
    Binary,
    Block,
    Call,
    Cast,
    Comment,
    Declare,
    Deref,
    Evaluate,
    Expr,
    Function,
    HintMacro,
    Index,
    Node,
    Pragma,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.rewrite import rewrite, substitute, variables, walk
from polycl.ir.target import Machine
from polycl.ir.types import (
    INT,
    LONG,
    UCHAR,
    VOID,
    Array,
    Attribute,
    Pointer,
    Qualified,
    Space,
    Type,
    bare,
    pointee_of,
    qualifiers,
)
from polycl.polyhedral.codegen.rows import hoist_rows
from polycl.polyhedral.codegen.subexpressions import name_subexpressions
from polycl.polyhedral.codegen.tidy import Tidier
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import ByteView, rename, temporary
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.loops import AS_WRITTEN, NOT_VECTORISED
from polycl.polyhedral.vectorise.masks import VectorMemory
from polycl.polyhedral.vectorise.maths import Library

MAX_PRIVATE_BYTES = 128 * 1024
_HINT_MACROS = (
    HintMacro("POLYCL_LOOP", AS_WRITTEN),
    HintMacro("POLYCL_SHORT_LOOP", NOT_VECTORISED),
)
_QUIET_ABOUT_WIDTHS = Pragma('clang diagnostic ignored "-Wpsabi"')
"""clang warns of calls with vectors that are wider than the processor's, and `-Werror` minds."""


class Helpers:
    """The functions that serve one kernel. Besides its own, they may take the variables `extra`."""

    def __init__(
        self, kernel: Kernel, machine: Machine, scope: FileScope, extra: Sequence[Var]
    ) -> None:
        self._kernel, self._machine, self._extra = kernel, machine, extra
        self.prefix, self.specifiers = scope.prefix(kernel.source.name), scope.internal
        self._tidier = Tidier(self.prefix, scope, extremes=[LONG, *[INT] * (machine.kind == "gpu")])
        self._library = Library(self.prefix, scope.internal)
        self.memory = VectorMemory(self.prefix, scope.internal, machine)
        self.functions: list[Function] = []
        self.tables = {
            d.var: replace(d.var, name=f"{self.prefix}constant{at}")
            for at, d in enumerate(kernel.constants.values())
            if qualifiers(d.var.type).space is Space.CONSTANT
        }

    def support(self) -> tuple[Stmt, ...]:
        """The types, tables and small functions that `functions` need."""
        tables = rename(
            (d for d in self._kernel.constants.values() if d.var in self.tables), self.tables
        )
        small = (*self.memory.functions.values(), *self._library.functions.values())
        builtins = [self._tidier.tidy(rewrite(function, _in_bytes)) for function in small]
        return (
            *_HINT_MACROS * (self._machine.kind == "cpu"),
            *[_QUIET_ABOUT_WIDTHS] * bool(builtins),
            *self.memory.typedefs(),
            *tables,
            *self._tidier.support.values(),
            *builtins,
        )

    def add(
        self, role: str, result: Type, body: Sequence[Stmt], *, signed: bool = True, spare: int = 0
    ) -> Expr:
        """Make a function of `body`, taking whatever it uses, and return a call of it.

        If `signed`, it takes the launch's sizes as `long`s, as isl's loops want them. Its
        arrays may exceed the usual limit by `spare` bytes.
        """
        kernel, body = self._kernel, self._with_constants(body)
        is_cpu = self._machine.kind == "cpu"
        attributes: tuple[Attribute, ...] = (Attribute("noinline" if is_cpu else "always_inline"),)
        if result == VOID:
            own = (n.var for n in walk(*body) if isinstance(n, Declare))
            if name := excessive_array(own, kernel.launch.size_type.bits, spare):
                raise Refusal(Reason.PRIVATE_MEMORY, name)
            body = [kernel.reach.contraction, *body]
        used = variables(*body)
        inputs = (*kernel.source.params, *kernel.launch.queries, *self._extra)
        params = {var: self._parameter(var, signed=signed) for var in inputs if var in used}
        values = {var: cast(ref(param), bare(var.type)) for var, param in params.items()}
        block = rewrite(substitute(Block(tuple(body)), values), fold_casts)
        function = Function(self.prefix + role, result, tuple(params.values()), block)
        function = replace(function, specifiers=self.specifiers, attributes=attributes)
        if is_cpu:
            function = self._holder_of(function) if result == VOID else function
            function = self._hiding_offsets(function, params)
        self.functions.append(self._tidier.tidy(function))
        args = (cast(ref(var), bare(param.type)) for var, param in params.items())
        return Call(result, function.name, tuple(args), builtin=False)

    def _holder_of(self, function: Function) -> Function:
        """Add `function` under another name, and return one of its own name that calls it."""
        width = Attribute("min_vector_width", str(8 * self._machine.vector_bytes))
        assert function.body
        body = Block(tuple(name_subexpressions(hoist_rows(function.body.stmts))))
        work = replace(function, name=function.name + "Work", body=body)
        work = replace(work, attributes=(*function.attributes, width))
        self.functions.append(self._tidier.tidy(self._library.lower(work)))
        call = Call(VOID, work.name, tuple(map(ref, function.params)), builtin=False)
        return replace(function, body=Block((Evaluate(call),)))

    def _hiding_offsets(self, function: Function, params: dict[Var, Var]) -> Function:
        """PoCL 7 takes a small launch's offset to be small too, and would fold the code to suit.

        So the offset passes through a volatile variable. PoCL sees through one that is set only
        once, and one in the kernel itself would cost every idle work-item time.
        """
        offsets = (axis.global_offset for axis in self._kernel.launch.axes)
        hidden = [params[var] for var in offsets if var in params]
        if not hidden or not function.body:
            return function
        opaque = temporary("opaque", Qualified(LONG, volatile=True))
        passes = (s for var in hidden for s in (assign(opaque, ref(var)), assign(var, ref(opaque))))
        opening = (Comment("Keep the compiler from guessing the offset."), declare(opaque, long(0)))
        return replace(function, body=Block((*opening, *passes, *function.body.stmts)))

    def _parameter(self, var: Var, *, signed: bool) -> Var:
        """A helper spans many work-items, of which the user's `restrict` promises nothing."""
        if var in self._kernel.source.params and qualifiers(var.type).restrict:
            return Var(var.name, bare(var.type))
        return Var(var.name, LONG if signed and var in self._kernel.launch.queries else var.type)

    def _with_constants(self, body: Sequence[Stmt]) -> list[Stmt]:
        """`body` after the declarations of the views and the private constants that it uses."""
        kernel, used = self._kernel, variables(*body)
        starts = {view: _first(whole) for view, whole in kernel.views.items()}
        aliases = {view: self.memory.aliasing(view) for view in starts if view in used}
        views = [declare(new, starts[view]) for view, new in aliases.items()]
        used += variables(*views)
        constants = [
            d for d in kernel.constants.values() if d.var in used and d.var not in self.tables
        ]
        stmts = rename((*constants, *views, *body), self.tables | aliases)
        return [rewrite(s, _in_bytes) for s in stmts]


def _in_bytes(node: Node) -> Node:
    """C's spelling of an element of a `ByteView`."""
    match node:
        case Index(t, Ref(var=ByteView() as view) as start, offset):
            bytes_ = Pointer(replace(qualifiers(pointee_of(view.type)), type=UCHAR))
            address = Binary(bytes_, "+", Cast(bytes_, start), offset)
            return Deref(t, Cast(bare(view.type), address), loc=node.loc)
    return node


def _first(array: Var) -> Expr:
    """A pointer, or one to the start of an array or of any other object."""
    t = bare(array.type)
    if isinstance(t, Pointer):
        return ref(array)
    if not isinstance(t, Array):
        return AddressOf(Pointer(array.type), ref(array))
    space = qualifiers(array.type).space or Space.PRIVATE
    return Cast(Pointer(Qualified(t.element, space)), ref(array), implicit=True)


def excessive_array(own: Iterable[Var], address_bits: int, spare: int = 0) -> str | None:
    """The name of the largest array among `own`, if together they take too much memory."""
    arrays = (var for var in own if isinstance(bare(var.type), Array))
    sizes = [(size_of(var.type, address_bits), var.name) for var in arrays]
    if sum(size for size, _ in sizes) < MAX_PRIVATE_BYTES + spare:
        return None
    return max(sizes)[1].removeprefix(PREFIX)


def moved_local(var: Var, name: str, at: Location | None = None) -> Var:
    """A copy of the `__local` variable `var` that can be declared at the top of the kernel."""
    if any(c.isalpha() for a in var.attributes for c in a.arguments or ""):
        raise Refusal(Reason.UNSUPPORTED, "a __local variable that cannot be moved", at)
    return Var(name, plain(var.type, qualified=True), None, var.attributes)
