"""Finds the functions that a kernel reaches, and refuses kernels whose work-items may talk."""

from dataclasses import dataclass

from polycl.ir import builtins, nodes
from polycl.ir.build import uncast
from polycl.ir.builtins import Effect
from polycl.ir.diagnostics import Location
from polycl.ir.nodes import (
    AddressOf,
    Block,
    Call,
    Cast,
    Declare,
    DeclareType,
    Deref,
    Evaluate,
    Expr,
    Function,
    Index,
    Member,
    Module,
    Node,
    Pragma,
    Ref,
    Swizzle,
)
from polycl.ir.rewrite import children
from polycl.ir.types import (
    VECTOR_LANES,
    VOID,
    Array,
    Opaque,
    Pipe,
    Record,
    Scalar,
    Space,
    Type,
    Vector,
    bare,
    element_of,
    is_integral,
    pointee_of,
    qualifiers,
)
from polycl.polyhedral.normalise.contraction import clangs_setting, contraction_after
from polycl.polyhedral.normalise.form import root
from polycl.polyhedral.normalise.records import may_be_unaligned
from polycl.polyhedral.refusal import Reason, Refusal

_UNDERSTOOD = (
    *(nodes.IntLit, nodes.FloatLit, nodes.StringLit, nodes.Constant, Ref, nodes.SizeOf),
    *(nodes.Unary, nodes.Binary, nodes.Conditional, Cast, nodes.Reinterpret, Call),
    *(nodes.Assign, nodes.Increment, AddressOf, Deref, Index, Member, Swizzle),
    *(nodes.VectorLit, nodes.Designated, nodes.InitList, nodes.CompoundLit, nodes.StmtExpr),
    *(Block, Declare, DeclareType, Evaluate, nodes.If, nodes.For, nodes.While, nodes.DoWhile),
    *(nodes.Switch, nodes.Case, nodes.Break, nodes.Continue, nodes.Return, nodes.Label),
    *(nodes.Goto, Pragma, nodes.Comment),
)


HINTS = ("__builtin_assume", "__builtin_expect", "__builtin_unreachable")
"""Builtins that only tell a compiler something."""


@dataclass(frozen=True)
class Reach:
    """The helpers that a kernel calls, by name, and what holds of all of that code.

    It `contracts` if any of it may fuse. If only some may, `mixed` has the setting with which each
    function starts. It `packs` if it has types whose scalars may be unaligned. `needs_strictness`
    is the refusal for a compiler that would fuse or reassociate across statements. `may_signal` is
    the one for work-items that talk through fences or volatile `__local` data, if it has either.
    """

    helpers: dict[str, Function]
    contracts: bool
    mixed: dict[str, bool]
    packs: bool
    needs_strictness: Refusal | None
    may_signal: Refusal | None

    @property
    def contraction(self) -> Pragma:
        """What gives generated code the same setting."""
        return Pragma(f"OPENCL FP_CONTRACT {'DEFAULT' if self.contracts else 'OFF'}")


def is_local_fence(call: Call) -> bool:
    if not (call.builtin and call.callee.endswith("mem_fence")):
        return False
    flags = uncast(call.args[0])
    return isinstance(flags, nodes.Constant) and flags.name == "CLK_LOCAL_MEM_FENCE"


def reach(kernel: Function, module: Module) -> Reach:
    survey = _Survey(module)
    survey.function(kernel, ())
    for pragma in (item for item in module.items if isinstance(item, Pragma)):
        if clangs_setting(pragma) is not None:
            survey.note_clangs(pragma)
        elif "fp" in pragma.text.lower().split()[:2] or pragma.text.startswith(
            ("STDC", "float_control")
        ):
            raise Refusal(Reason.UNSUPPORTED, f"#pragma {pragma.text}", pragma.loc)
    _check_extensions(kernel, list(survey.helpers.values()), module)
    is_mixed = len(survey.contraction) > 1
    return Reach(
        survey.helpers,
        survey.contraction != {False},
        survey.starts if is_mixed else {},
        any(map(may_be_unaligned, survey.types)),
        Refusal(Reason.MIXED_CONTRACTION) if is_mixed else survey.needs_strictness,
        survey.may_signal,
    )


def _check_extensions(kernel: Function, helpers: list[Function], module: Module) -> None:
    """Inlined code goes just ahead of the kernel, or last if a helper follows the kernel."""
    used = [
        at for at, item in enumerate(module.items) if any(item is f for f in (kernel, *helpers))
    ]
    end = used[-1] if module.items[used[-1]] is kernel else None
    for item in module.items[used[0] : end]:
        if isinstance(item, Pragma) and "EXTENSION" in item.text and item.text.endswith("disable"):
            raise Refusal(Reason.UNSUPPORTED, "an extension that is disabled again", item.loc)


class _Survey:
    def __init__(self, module: Module) -> None:
        self.helpers: dict[str, Function] = {}
        self.contraction: set[bool] = set()
        self.starts: dict[str, bool] = {}
        self.types: set[Type] = set()
        self.needs_strictness: Refusal | None = None
        self.may_signal: Refusal | None = None
        self._at: Location | None = None
        self._definitions: dict[str, list[tuple[Function, bool]]] = {}
        contracts = True
        for item in module.items:
            contracts = contraction_after(item, contracts)
            if isinstance(item, Function) and item.body:
                self._definitions.setdefault(item.name, []).append((item, contracts))

    def function(self, function: Function, callers: tuple[str, ...]) -> None:
        assert function.body
        for param in function.params:
            t = bare(param.type)
            if isinstance(t, Pipe) or (isinstance(t, Opaque) and "read_write" in (t.access or "")):
                raise Refusal(Reason.COMMUNICATION, f"'{param.name}'", function.loc)
        contracts = self.starts[function.name] = self._definitions[function.name][0][1]
        self._visit(function.body, function, contracts, (*callers, function.name))

    def _visit(self, node: Node, parent: Node, contracts: bool, callers: tuple[str, ...]) -> None:
        self._at = node.loc or self._at
        if isinstance(node, Pragma) and clangs_setting(node) is not None:
            self.note_clangs(node)
            return
        if isinstance(node, Call) and is_local_fence(node):
            refusal = Refusal(Reason.COMMUNICATION, node.callee, node.loc)
            self.may_signal = self.may_signal or refusal
            return
        _check(node, parent, self._at)
        if isinstance(node, Ref | Index | Deref | Member):
            self._lvalue(node, parent)
        if isinstance(node, nodes.Binary | nodes.Assign) and node.op in ("+", "-"):
            operands = [element_of(c.type) for c in children(node) if isinstance(c, Expr)]
            if any(t and not t.is_integer for t in operands):
                self.contraction.add(contracts)
        if isinstance(node, Call) and not node.builtin:
            self._call(node, callers)
        discards = isinstance(node, Cast) and node.type == VOID
        for child in children(node):
            contracts = contraction_after(child, contracts)
            gives_value = isinstance(parent, nodes.StmtExpr) and child is children(node)[-1]
            if gives_value and isinstance(child, Evaluate):
                self._visit(child.expr, parent, contracts, callers)
            else:
                self._visit(child, parent if discards else node, contracts, callers)

    def note_clangs(self, pragma: Pragma) -> None:
        """Other compilers ignore clang's pragma, and fast-math changes what it departs from."""
        self.needs_strictness = Refusal(Reason.UNSUPPORTED, f"#pragma {pragma.text}", pragma.loc)

    def _lvalue(self, e: Expr, parent: Node) -> None:
        """Only its own work-item sees private data, so `volatile` there just keeps an order."""
        if not isinstance(e.type, Scalar):
            self.types.add(e.type)
        match e:
            case Index(base=pointer) | Deref(pointer=pointer):
                self.types.add(pointee_of(pointer.type))
        if isinstance(parent, AddressOf | Member) or not (space := _volatile_space(e)):
            return
        if space is Space.LOCAL:
            self.may_signal = self.may_signal or Refusal(Reason.VOLATILE, at=self._at)
        elif space is not Space.PRIVATE:
            raise Refusal(Reason.VOLATILE, at=self._at)
        if not is_integral(e.type):
            self.needs_strictness = self.needs_strictness or Refusal(Reason.VOLATILE, at=self._at)

    def _call(self, call: Call, callers: tuple[str, ...]) -> None:
        if call.callee in callers:
            raise Refusal(Reason.RECURSION, call.callee, call.loc)
        if len(found := self._definitions.get(call.callee, [])) != 1:
            raise Refusal(Reason.UNKNOWN_FUNCTION, call.callee, call.loc)
        if call.callee not in self.helpers:
            self.function(found[0][0], callers)
            self.helpers[call.callee] = found[0][0]


def _check(node: Node, parent: Node, at: Location | None) -> None:
    if what := _unsupported(node):
        raise Refusal(Reason.UNSUPPORTED, what, at)
    if isinstance(node, Call) and node.builtin and node.callee not in HINTS:
        _check_builtin(node, used=not isinstance(parent, Evaluate))


def _unsupported(node: Node) -> str | None:
    """What the user would call `node`, if the normal form has no place for it."""
    match node:
        case nodes.Case(last=Expr()):
            return "a range of cases"
        case Pragma(text) if text.split()[0] in ("clang", "STDC", "float_control"):
            return f"#pragma {text}"
        case nodes.SizeOf(op=op) if "align" in op.lower():
            return op
        case Cast(t, operand) if isinstance(bare(operand.type), Vector) and bare(t) not in (
            VOID,
            bare(operand.type),
        ):
            return "a cast between vector types"
        case Ref(var=var) if qualifiers(var.type).space is Space.GLOBAL:
            if not isinstance(bare(var.type), Opaque):
                return f"the global variable '{var.name}'"
    t = bare(node.type) if isinstance(node, Expr) else VOID
    if (isinstance(t, Vector) and t.lanes not in VECTOR_LANES) or (
        isinstance(t, Scalar) and t.bits > 64
    ):
        return "a type that OpenCL C does not have"
    return None if isinstance(node, _UNDERSTOOD) else type(node).__name__.lower()


def _check_builtin(call: Call, *, used: bool) -> None:
    known = builtins.lookup(call.callee)
    if known is None:
        raise Refusal(Reason.UNKNOWN_FUNCTION, call.callee, call.loc)
    if known.effect is Effect.COMMUNICATES:
        raise Refusal(Reason.COMMUNICATION, call.callee, call.loc)
    is_used_atomic = known.effect is Effect.ATOMIC and used
    if is_used_atomic and qualifiers(pointee_of(call.args[0].type)).space is not Space.LOCAL:
        raise Refusal(Reason.ATOMIC_RESULT, call.callee, call.loc)


def _volatile_space(e: Expr) -> Space | None:
    """Where `e` lies, if it is a volatile object or part of one. Naming an array reads nothing."""
    if isinstance(bare(e.type), Array):
        return None
    match root(e):
        case Ref(var=var):
            whole = var.type
        case Index(base=pointer) | Deref(pointer=pointer):
            whole = pointee_of(pointer.type)
        case _:
            return None
    if not _has_volatile(e.type) and not qualifiers(whole).volatile:
        record = bare(e.base.type) if isinstance(e, Member) else None
        if not (record and _has_volatile(record)):
            return None
    return qualifiers(whole).space or Space.PRIVATE


def _has_volatile(t: Type) -> bool:
    record = bare(t)
    fields = (record.fields or ()) if isinstance(record, Record) else ()
    return qualifiers(t).volatile or any(_has_volatile(field.type) for field in fields)
