"""Inlines helpers and gives every side effect a statement of its own.

    out[i++] += twice(x);           x1 = x; result = x1 + x1;
                                    old = i; i = i + 1;
                                    out[old] = out[old] + result;

Operands are evaluated from left to right, and an assignment's value before its target, as clang
does. A product is an addition's operand exactly where it was one, so it is fused as before.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from polycl.ir.build import (
    LOGICAL,
    assign,
    binary,
    cast,
    choose,
    literal,
    negation,
    ref,
    truth,
    when,
)
from polycl.ir.builtins import Effect
from polycl.ir.layout import size_of
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    CompoundLit,
    Conditional,
    Constant,
    Declare,
    DeclareType,
    Deref,
    Evaluate,
    Expr,
    Function,
    If,
    Increment,
    Index,
    InitList,
    IntLit,
    Member,
    Node,
    Ref,
    Reinterpret,
    SizeOf,
    Stmt,
    StmtExpr,
    Swizzle,
    Unary,
    Var,
    VectorLit,
    While,
)
from polycl.ir.rewrite import children, map_children, rewrite, variables, walk
from polycl.ir.types import (
    INT,
    VOID,
    Array,
    Opaque,
    Pointer,
    Qualified,
    Record,
    Space,
    Type,
    Vector,
    bare,
    element_of,
    is_integral,
    lanes_of,
    qualifiers,
    scalar_of,
)
from polycl.polyhedral.launch import PREFIX, Launch
from polycl.polyhedral.normalise.contraction import unfused
from polycl.polyhedral.normalise.eligibility import HINTS, Reach, is_local_fence
from polycl.polyhedral.normalise.emitter import Emitter
from polycl.polyhedral.normalise.form import (
    assigned,
    effect_of,
    has_effect,
    is_product,
    is_speculatable,
    temporary,
)
from polycl.polyhedral.normalise.initialisers import initialise
from polycl.polyhedral.normalise.jumps import remove_jumps
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.plain import leaf_of, plain
from polycl.polyhedral.normalise.propagate import evaluate
from polycl.polyhedral.normalise.records import as_scalars
from polycl.polyhedral.normalise.second_results import WITH_SECOND_RESULT, emit_call
from polycl.polyhedral.refusal import Reason, Refusal

_NOTHING = literal(0)


def flatten(kernel: Kernel) -> Kernel:
    flattener = _Flattener(kernel.reach, kernel.launch, kernel.keeps_tests)
    body = Block(tuple(flattener.kernel(kernel.source)))
    return replace(kernel, body=body, constants=flattener.constants, shared=flattener.shared)


@dataclass
class _Flattener:
    """`constants` gathers the samplers and constant tables that functions declare.

    `shared` gives, for the pointer that stands for it, each `__local` variable.
    """

    reach: Reach
    launch: Launch
    keeps_tests: bool
    constants: dict[Var, Declare] = field(default_factory=dict)
    shared: dict[Var, Var] = field(default_factory=dict)
    _out: Emitter = field(default_factory=Emitter)
    _names: dict[Var, Expr] = field(default_factory=dict)
    _local_types: set[Type] = field(default_factory=set)

    def kernel(self, kernel: Function) -> list[Stmt]:
        """The kernel's body. It changes copies of its parameters, but for structs."""
        assert kernel.body
        changed = assigned(kernel.body)
        for param in kernel.params:
            if param in changed and not isinstance(bare(param.type), Record):
                self._bind(param, Ref(plain(param.type), param))
        self._body(kernel, None)
        return self._out.stmts

    # Statements

    def _body(self, function: Function, result: Var | None) -> None:
        assert function.body
        body = function.body
        self._out.escaped |= assigned(*(n for n in walk(body) if isinstance(n, AddressOf)))
        self._local_types |= {n.declared for n in walk(body) if isinstance(n, DeclareType)}
        if self.reach.mixed:
            body = unfused(body, self.reach.mixed[function.name])
        self._statements(remove_jumps(body, result, keeps_tests=self.keeps_tests).stmts)

    def _block(self, block: Block) -> list[Stmt]:
        return self._out.aside(lambda: self._statements(block.stmts))[0]

    def _statements(self, stmts: Sequence[Stmt]) -> None:
        for s in stmts:
            self._out.at = s.loc or self._out.at
            match s:
                case Declare():
                    self._declare(s)
                case Evaluate(e):
                    self._value(e, used=False)
                case If(condition, then, otherwise):
                    test = self._value(condition)
                    self._out.emit(*when(test, self._block(then), self._block(otherwise)))
                case While():
                    self._loop(s)

    def _loop(self, loop: While) -> None:
        before, test = self._out.aside(lambda: truth(self._value(loop.condition)))
        if before:
            again = temporary("again", INT)
            update = assign(again, truth(loop.condition))
            self._out.emit(Declare(again), *before, assign(again, test))
            loop, test = replace(loop, body=Block((*loop.body.stmts, update))), ref(again)
        self._out.emit(While(test, Block(tuple(self._block(loop.body))), loc=loop.loc))

    def _declare(self, s: Declare) -> None:
        kind = qualifiers(s.var.type)
        if s.var.storage == "extern":
            raise Refusal(Reason.UNSUPPORTED, "an extern declaration in a function", s.loc)
        is_local_type = bare(leaf_of(s.var.type)) in self._local_types
        if is_local_type and kind.space is Space.CONSTANT:
            raise Refusal(Reason.UNSUPPORTED, "a table of structs of a function's own", s.loc)
        if s.init and _is_constant_data(s) and not is_local_type:
            self._names[s.var] = self._constant(s)
        elif kind.space is Space.LOCAL:
            self._share(s)
        elif isinstance(kind.type, Opaque):
            self._bind(s.var, self._value(s.init) if s.init else None)
        else:
            place = self._bind(s.var, None)
            if s.init:
                self._initialise(place, s.init)
            is_fixed = kind.const and not kind.volatile
            match self._out.stmts[-1]:
                case Evaluate(Assign(_, target, value)) if is_fixed and target == place:
                    known = evaluate(value, {})
                    if isinstance(known, IntLit) and s.var not in self._out.escaped:
                        self._names[s.var] = known

    def _constant(self, s: Declare) -> Expr:
        assert s.init
        init = rewrite(s.init, self._resolve)
        if any(qualifiers(v.type).space is not Space.CONSTANT for v in variables(init)):
            raise Refusal(Reason.UNSUPPORTED, "a table or a sampler made of variables", s.loc)
        var = Var(s.var.name, plain(s.var.type, qualified=True))
        return ref(self.constants.setdefault(s.var, Declare(var, init)).var)

    def _share(self, s: Declare) -> None:
        """Reach a `__local` variable through a pointer, as if it were an argument."""
        t = plain(s.var.type, qualified=True)
        memory, leaf = s.var, leaf_of(t)
        if isinstance(bare(leaf), Record):
            scalars = as_scalars(s.var.type, self.launch.size_type.bits)
            if bare(leaf) in self._local_types:
                kind = Array(Qualified(scalars.element, Space.LOCAL), scalars.length)
                memory = replace(memory, type=kind)
            leaf = scalars.element
        start = Pointer(Qualified(leaf, Space.LOCAL))
        pointer = Var(s.var.name, Qualified(start, restrict=True))
        self.shared[pointer] = memory
        self._names[s.var] = Deref(plain(t), cast(ref(pointer), Pointer(t)))

    def _resolve(self, node: Node) -> Node:
        """A part of a constant's initialiser, without the names that only its function knows."""
        if isinstance(node, Ref | Constant | SizeOf):
            return self._value(node)
        return replace(node, type=plain(node.type)) if isinstance(node, Cast | VectorLit) else node

    def _bind(self, var: Var, value: Expr | None) -> Expr:
        """Make this instance of the user's `var`. A handle just becomes a name for `value`."""
        if isinstance(bare(var.type), Opaque):
            if value is None:
                raise Refusal(Reason.UNSUPPORTED, f"the handle '{var.name}'")
            self._names[var] = value
            return value
        fresh = Var(var.name, plain(var.type))
        if var in self._out.escaped:
            self._out.escaped[fresh] = None
        self._names[var] = ref(fresh)
        self._out.emit(Declare(fresh), *([assign(fresh, value)] if value else []))
        return ref(fresh)

    def _initialise(self, place: Expr, init: Expr) -> None:
        for part, value in initialise(place, init):
            self._out.emit(assign(part, self._value(value)))

    # Expressions

    def _value(self, e: Expr, *, used: bool = True) -> Expr:
        """Emit the side effects of `e`, and return what is left of it."""
        t = plain(e.type)
        match e:
            case Ref():
                return replace(self._names.get(e.var, Ref(t, e.var)), loc=e.loc)
            case Constant(value=int(value)) | IntLit(value=value):
                return literal(value, t)
            case SizeOf(subject=subject):
                kind = subject.type if isinstance(subject, Expr) else subject
                if e.op != "sizeof":
                    return literal(lanes_of(kind) + (lanes_of(kind) == 3), t)
                return literal(size_of(kind, self.launch.size_type.bits), t)
            case Assign():
                return self._assign(e, used=used)
            case Increment():
                return self._increment(e, used=used)
            case Binary(op=","):
                self._value(e.left, used=False)
                return self._value(e.right, used=used)
            case Binary() if e.op in LOGICAL and not isinstance(t, Vector):
                return self._logical(e)
            case Conditional() if not isinstance(bare(e.condition.type), Vector):
                return self._conditional(e, t)
            case Cast() if isinstance(t, Opaque) and not isinstance(bare(e.operand.type), Opaque):
                sampler = Var(PREFIX + "sampler", Qualified(t, const=True))
                return self._constant(Declare(sampler, replace(e, implicit=True), loc=e.loc))
            case Cast():
                operand = self._value(e.operand, used=t != VOID)
                return _NOTHING if t == VOID else cast(operand, t)
            case Reinterpret() if plain(e.operand.type) == t:
                return self._value(e.operand)
            case Unary(op="+"):
                return self._value(e.operand)
            case Call():
                return self._call(e, t, used=used)
            case CompoundLit() | InitList():
                var = temporary("literal", t)
                self._out.emit(Declare(var))
                self._initialise(ref(var), e.init if isinstance(e, CompoundLit) else e)
                return ref(var)
            case StmtExpr(body=Block((*first, Evaluate(last)))):
                self._statements(first)
                return (
                    self._out.keep(self._value(last))
                    if t != VOID
                    else self._value(last, used=False)
                )
            case StmtExpr():
                self._statements(e.body.stmts)
                return _NOTHING
        operands = iter(self._operands([c for c in children(e) if isinstance(c, Expr)]))
        return replace(map_children(e, lambda _: next(operands)), type=t)

    def _operands(self, operands: Sequence[Expr]) -> list[Expr]:
        """The values of `operands`, each saved before a later one's effects can change it."""
        values: list[Expr] = []
        for operand in operands:
            effects, value = self._out.aside(lambda: self._value(operand))  # noqa: B023
            if effects:
                values = [
                    self._out.hold(v) if self._out.disturbs(effects, v) else v for v in values
                ]
                self._out.stmts += effects
            values.append(value)
        return values

    def _assign(self, e: Assign, *, used: bool) -> Expr:
        if isinstance(e.value, InitList):
            self._initialise(self._value(e.target), e.value)
            return _NOTHING
        value, target = self._operands([e.value, e.target])
        if e.op:
            value = _combine(e.op, cast(target, plain(e.computed_in or e.type)), value)
        value = cast(value, target.type)
        value = self._out.keep(value) if used else value
        self._store(target, value, e)
        return value

    def _store(self, target: Expr, value: Expr, source: Expr) -> None:
        self._out.emit(replace(assign(target, value), loc=source.loc))

    def _increment(self, e: Increment, *, used: bool) -> Expr:
        target = self._value(e.target)
        old = self._out.keep(target) if used and not e.prefix else target
        new = cast(_combine(e.op[0], old, literal(1)), target.type)
        new = self._out.keep(new) if used and e.prefix else new
        self._store(target, new, e)
        return new if e.prefix else old

    def _logical(self, e: Binary) -> Expr:
        left = truth(self._value(e.left))
        effects, right = self._out.aside(lambda: truth(self._value(e.right)))
        if not effects and self._is_speculatable(right):
            return binary(e.op, left, right)
        var = temporary("holds", INT)
        undecided = left if e.op == "&&" else negation(left)
        decided = [assign(var, literal(e.op == "||"))]
        self._out.emit(Declare(var), *when(undecided, [*effects, assign(var, right)], decided))
        return ref(var)

    def _conditional(self, e: Conditional, t: Type) -> Expr:
        """A compiler takes just one arm if the test is a constant, and only then may fuse it."""
        test = evaluate(truth(self._value(e.condition)), {})
        if isinstance(test, IntLit):
            return self._value(e.then if test.value else e.otherwise, used=t != VOID)
        yes, then = self._out.aside(lambda: self._value(e.then, used=t != VOID))
        no, otherwise = self._out.aside(lambda: self._value(e.otherwise, used=t != VOID))
        if t == VOID:
            self._out.emit(*when(test, yes, no))
            return _NOTHING
        if scalar_of(t) and not yes and not no and self._is_speculatable(then, otherwise):
            choice = Conditional(t, test, then, otherwise, loc=e.loc)
            return self._out.keep(choice) if is_product(then) or is_product(otherwise) else choice
        if isinstance(t, Opaque):
            raise Refusal(Reason.UNSUPPORTED, "a choice between handles", e.loc)
        var = temporary("choice", t)
        self._out.emit(
            Declare(var), *when(test, [*yes, assign(var, then)], [*no, assign(var, otherwise)])
        )
        return ref(var)

    def _is_speculatable(self, *values: Expr) -> bool:
        """Like `is_speculatable`, but also of what later passes turn into loads or statements."""
        return is_speculatable(*values) and not any(
            isinstance(n, Member | Swizzle | Deref | Index)
            or (isinstance(n, Ref) and n.var in self._out.escaped)
            or (isinstance(n, Expr) and isinstance(bare(n.type), Vector))
            for n in walk(*values)
        )

    def _call(self, e: Call, t: Type, *, used: bool) -> Expr:
        if e.builtin and e.callee in HINTS:
            return cast(self._operands(e.args)[0], t) if t != VOID else _NOTHING
        args = tuple(self._operands(e.args))
        if not e.builtin:
            return self._inline(self.reach.helpers[e.callee], args, t)
        if e.callee == "prefetch" or is_local_fence(e):
            return _NOTHING
        if effect_of(e) is Effect.LAUNCH:
            return cast(self._query(e, args[0] if args else literal(0)), t)
        call = Call(t, e.callee, args, loc=e.loc)
        if e.callee in WITH_SECOND_RESULT:
            return emit_call(call, self._out)
        if not has_effect(call):
            return call
        if used and t != VOID:
            return self._out.keep(call)
        self._out.emit(Evaluate(call, loc=e.loc))
        return _NOTHING

    def _query(self, e: Call, dimension: Expr) -> Expr:
        """A work-item function. Past the last dimension, sizes are 1 and all else is 0."""
        answers = [self.launch.answer(e.callee, number) for number in range(3)]
        if not isinstance(dimension, IntLit):
            dimension = self._out.keep(dimension)
        value = literal(e.callee.endswith(("size", "groups")), plain(e.type))
        for number, answer in reversed(list(enumerate(answers))):
            if answer is None:
                raise Refusal(Reason.UNSUPPORTED, e.callee, e.loc)
            value = choose(binary("==", dimension, number), replace(answer, loc=e.loc), value)
        return value

    def _inline(self, helper: Function, args: tuple[Expr, ...], t: Type) -> Expr:
        assert helper.body
        if isinstance(t, Opaque):
            raise Refusal(Reason.UNSUPPORTED, "a function that returns a handle", helper.loc)
        result = None if t == VOID else temporary(helper.name, t)
        self._out.emit(*([Declare(result)] if result else []))
        self._out.escaped |= assigned(*(n for n in walk(helper.body) if isinstance(n, AddressOf)))
        changed = assigned(helper.body)
        for param, arg in zip(helper.params, args, strict=True):
            is_real = element_of(arg.type) and not is_integral(arg.type)
            is_own = isinstance(arg, Ref) and arg.var not in self._out.escaped
            if is_real and is_own and param not in changed:
                self._names[param] = arg
            else:
                self._bind(param, arg)
        self._body(helper, result)
        return ref(result) if result else _NOTHING


def _is_constant_data(s: Declare) -> bool:
    """Whether `s` declares a sampler or a table that is the same for every work-item."""
    assert s.init
    kind = qualifiers(s.var.type)
    if kind.space is Space.CONSTANT:
        return True
    is_table = kind.const and isinstance(kind.type, Array)
    computed = variables(s.init) or any(isinstance(n, Call | StmtExpr) for n in walk(s.init))
    return (is_table or isinstance(kind.type, Opaque)) and not computed


def _combine(op: str, left: Expr, right: Expr) -> Expr:
    if isinstance(bare(left.type), Pointer | Vector):
        return Binary(left.type, op, left, right, loc=left.loc)
    return binary(op, left, right)
