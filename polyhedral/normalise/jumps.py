"""Turns jumps, `switch` and forward `goto` included, into flags and `if`s, and loops into `while`.

if (i >= n) return;             if (i >= n) returned = 1;
for (k = 0; k < n; k++) {       else {
    if (a[k]) break;                k = 0;
    sum += k;                       while (!left && k < n) {
}                                       if (a[k]) left = 1; else sum += k;
                                        if (!left) k++;
                                    }
                                }
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from polycl.ir.build import (
    COMPARISONS,
    all_of,
    any_of,
    assign,
    binary,
    declare,
    literal,
    negation,
    ref,
    uncast,
)
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Break,
    Call,
    Case,
    Continue,
    Declare,
    Deref,
    DoWhile,
    Evaluate,
    Expr,
    For,
    Goto,
    If,
    Increment,
    Index,
    Label,
    Loop,
    Node,
    Ref,
    Return,
    Stmt,
    StmtExpr,
    Switch,
    Var,
    While,
)
from polycl.ir.rewrite import children, rewrite, variables, walk
from polycl.ir.types import INT, Space, bare, qualifiers
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.refusal import Reason, Refusal

_Jump = Break | Continue | Goto | Return


@dataclass(frozen=True)
class _Exits:
    """The flag that each kind of jump sets, where it can be made. See `Kernel.keeps_tests`."""

    result: Var | None = None
    returned: Var | None = None
    left: Var | None = None
    skipped: Var | None = None
    labels: Mapping[str, Var] = field(default_factory=dict)
    keeps_tests: bool = False


@dataclass(frozen=True, slots=True)
class _Ahead(Stmt):
    """The statements that lead up to a `label`, from the first that may jump to it."""

    label: str
    body: Block


@dataclass(frozen=True)
class _Code:
    """Statements without jumps, and the flags that they may set."""

    stmts: tuple[Stmt, ...] = ()
    flags: tuple[Var, ...] = ()

    def then(self, rest: "_Code") -> "_Code":
        """This code, and then `rest` unless a flag is set."""
        later = rest.stmts
        if self.flags and later:
            later = (If(_clear(self.flags), Block(later), loc=later[0].loc),)
        return _Code(self.stmts + later, tuple(dict.fromkeys(self.flags + rest.flags)))

    def owning(self, flag: Var) -> "_Code":
        """This code with `flag` declared ahead of it: the jump that sets it ends here."""
        if flag not in self.flags:
            return self
        others = tuple(f for f in self.flags if f is not flag)
        return _Code((declare(flag, literal(0)), *self.stmts), others)


def remove_jumps(body: Block, result: Var | None, *, keeps_tests: bool) -> Block:
    """A function's `body` without jumps. What it returned is assigned to `result`."""
    returned = temporary("returned", INT)
    exits = _Exits(result, returned, keeps_tests=keeps_tests)
    code = _sequence(rewrite(body, _prepare).stmts, exits)
    return Block(code.owning(returned).stmts)


def _prepare(node: Node) -> Node:
    if isinstance(node, Block) and any(isinstance(s, Label) for s in node.stmts):
        return Block(tuple(_with_stretches(node.stmts)))
    if isinstance(node, StmtExpr):
        return replace(node, body=Block(_sequence(node.body.stmts, _Exits()).stmts))
    return node


def _with_stretches(stmts: Sequence[Stmt]) -> list[Stmt]:
    """`stmts` with an `_Ahead` for each label. What is needed past it is declared before it."""
    done: list[Stmt] = []
    for at, label in enumerate(stmts):
        if not isinstance(label, Label):
            done.append(label)
            continue
        jumps = (n for n, s in enumerate(done) if Goto(label.name) in walk(s))
        first, later = next(jumps, len(done)), set(variables(*stmts[at:]))
        stretch: list[Stmt] = []
        done, skipped = done[:first], done[first:]
        for s in skipped:
            if isinstance(s, Declare) and s.var in later and not _is_static(s.var):
                done.append(Declare(s.var, loc=s.loc))
                stretch += [assign(s.var, s.init)] if s.init else []
            else:
                (done if isinstance(s, Declare) and s.var in later else stretch).append(s)
        done.append(_Ahead(label.name, Block(tuple(stretch))))
    return done


def _is_static(var: Var) -> bool:
    return qualifiers(var.type).space is Space.CONSTANT


def _clear(flags: Iterable[Var]) -> Expr:
    return all_of(negation(ref(flag)) for flag in flags)


def _always_jumps(block: Block) -> bool:
    last = block.stmts[-1] if block.stmts else None
    return _always_jumps(last) if isinstance(last, Block) else isinstance(last, _Jump)


def _sequence(stmts: Sequence[Stmt], exits: _Exits) -> _Code:
    done: list[Stmt] = []
    for at, s in enumerate(stmts):
        rest = tuple(stmts[at + 1 :])
        if isinstance(s, If) and _always_jumps(s.then):
            s, rest = replace(s, otherwise=Block(s.otherwise.stmts + rest)), ()
        elif isinstance(s, If) and _always_jumps(s.otherwise):
            s, rest = replace(s, then=Block(s.then.stmts + rest)), ()
        elif isinstance(s, _Jump):
            rest = ()
        code = _statement(s, exits)
        if code.flags or not rest:
            return _Code((*done, *code.stmts), code.flags).then(_sequence(rest, exits))
        done += code.stmts
    return _Code()


def _statement(s: Stmt, exits: _Exits) -> _Code:
    match s:
        case Block():
            return _sequence(s.stmts, exits)
        case If():
            yes, no = _sequence(s.then.stmts, exits), _sequence(s.otherwise.stmts, exits)
            branch = replace(s, then=Block(yes.stmts), otherwise=Block(no.stmts))
            return _Code((branch,), tuple(dict.fromkeys(yes.flags + no.flags)))
        case DoWhile(body, test) if not any(
            isinstance(n, Break | Continue | DoWhile) for n in walk(body)
        ):
            return _sequence((body, While(test, body, loc=s.loc)), exits)
        case For() | While() | DoWhile():
            return _loop(s, exits)
        case Switch():
            left = temporary("left", INT)
            return _sequence(_cases(s), replace(exits, left=left)).owning(left)
        case Return(value):
            jump = _jump(s, exits.returned)
            if value is None:
                return jump
            give = assign(exits.result, value) if exits.result else Evaluate(value)
            return _Code((give,)).then(jump)
        case Break():
            return _jump(s, exits.left)
        case Continue():
            return _jump(s, exits.skipped)
        case _Ahead(label, body):
            flag = temporary(label, INT)
            inner = replace(exits, labels={**exits.labels, label: flag})
            return _sequence(body.stmts, inner).owning(flag)
        case Goto(label):
            if label not in exits.labels:
                raise Refusal(Reason.UNSUPPORTED, "a goto that leads back or into a block", s.loc)
            return _jump(s, exits.labels[label])
    return _Code((s,))


def _jump(s: Stmt, flag: Var | None) -> _Code:
    if flag is None:
        raise Refusal(Reason.UNSUPPORTED, "a jump out of a statement expression", s.loc)
    return _Code((assign(flag, literal(1)),), (flag,))


def _loop(loop: Loop, exits: _Exits) -> _Code:
    start: tuple[Stmt, ...] = ()
    step: tuple[Stmt, ...] = ()
    test, stmts = loop.condition or literal(1), loop.body.stmts
    if isinstance(loop, For):
        start, step = loop.init, (Evaluate(loop.step, loc=loop.loc),) if loop.step else ()
    elif isinstance(loop, DoWhile):
        again = temporary("again", INT)
        start, step = (declare(again, literal(1)),), (assign(again, negation(negation(test))),)
        test = ref(again)
    end: tuple[Stmt, ...] = ()
    if found := _counting(test):
        change, test = Evaluate(found[0]), found[1]
        if found[0].prefix:
            start, step = (*start, change), (*step, change)
        else:
            stmts, end = (change, *stmts), (change,)
    belongs_in_body = (lambda _: False) if exits.keeps_tests else _loads
    match stmts:
        case (If(stop, Block((Break(),)), Block(())), *_) if not (found or belongs_in_body(stop)):
            test, stmts = binary("&&", test, negation(stop)), stmts[1:]
    match test:
        case Binary(_, "&&", first, then) if (
            not found and belongs_in_body(then) and not _loads(first)
        ):
            test, stmts = first, (If(negation(then), Block((Break(),)), loc=then.loc), *stmts)

    left, skipped = temporary("left", INT), temporary("skipped", INT)
    body = _sequence(stmts, replace(exits, left=left, skipped=skipped)).owning(skipped)
    iteration = body.then(_Code(step))
    test = binary("&&", _clear(iteration.flags), test) if iteration.flags else test
    whole = _Code((*start, While(test, Block(iteration.stmts), loc=loop.loc)), iteration.flags)
    return whole.then(_Code(end)).owning(left)


def _loads(test: Expr) -> bool:
    """As part of a loop's own test, a load would be made in two places, and so never be hoisted."""
    return any(isinstance(n, Deref | Index) for n in walk(test))


def _counting(test: Expr) -> tuple[Increment, Expr] | None:
    """For a test such as `n--` or `++i < n`: the increment, and the test without it."""
    side = uncast(test.left if isinstance(test, Binary) and test.op in COMPARISONS else test)
    if not (isinstance(side, Increment) and isinstance(side.target, Ref)):
        return None
    rest = rewrite(Evaluate(test), lambda n: side.target if n == side else n).expr
    is_pure = not any(
        isinstance(n, Assign | Increment | Call | StmtExpr | Deref | Index) for n in walk(rest)
    )
    return (side, rest) if is_pure and sum(n == side.target for n in walk(rest)) == 1 else None


@dataclass
class _Arm:
    """The statements that follow some `labels` of a switch, up to the next label."""

    labels: list[Case]
    stmts: list[Stmt]


def _cases(switch: Switch) -> list[Stmt]:
    """The switch as a balanced tree of `if`s. Each leaf is a run of arms that fall through."""
    subject = temporary("subject", bare(switch.subject.type))
    head: list[Stmt] = [declare(subject, switch.subject)]
    arms: list[_Arm] = []
    for s in switch.body.stmts:
        if isinstance(s, Case):
            if not arms or arms[-1].stmts:
                arms.append(_Arm([], []))
            arms[-1].labels.append(s)
        elif isinstance(s, Declare):
            head.append(Declare(s.var, loc=s.loc))
            if s.init and arms:
                arms[-1].stmts.append(assign(s.var, s.init))
        elif _hides_case(s):
            raise Refusal(Reason.UNSUPPORTED, "a case label inside another statement", switch.loc)
        elif arms:
            arms[-1].stmts.append(s)
    runs: list[list[_Arm]] = [[]]
    for arm in arms:
        runs[-1].append(arm)
        runs += [[]] * _always_jumps(Block(tuple(arm.stmts)))
    values = [label.value for arm in arms for label in arm.labels if label.value]

    def is_in(some: Iterable[_Arm]) -> Expr:
        labels = [label for arm in some for label in arm.labels]
        own = [label.value for label in labels if label.value]
        if len(own) < len(labels):
            return negation(any_of(binary("==", ref(subject), v) for v in values if v not in own))
        return any_of(binary("==", ref(subject), value) for value in own)

    def tree(runs: list[list[_Arm]]) -> list[Stmt]:
        if len(runs) == 1:
            *before, last = runs[0] or [_Arm([], [])]
            tests = (is_in(before[: at + 1]) for at in range(len(before)))
            early = (If(t, Block(tuple(arm.stmts))) for t, arm in zip(tests, before, strict=True))
            return [*early, *_without_break(last.stmts)]
        first, rest = runs[: len(runs) // 2], runs[len(runs) // 2 :]
        test = is_in(arm for run in first for arm in run)
        return [If(test, Block(tuple(tree(first))), Block(tuple(tree(rest))), loc=switch.loc)]

    runs = sorted(filter(None, runs), key=_has_default)
    return head + tree(runs if any(map(_has_default, runs)) else [*runs, []])


def _hides_case(node: Node) -> bool:
    inner = () if isinstance(node, Switch | Expr) else children(node)
    return isinstance(node, Case) or any(map(_hides_case, inner))


def _has_default(run: list[_Arm]) -> bool:
    return any(label.value is None for arm in run for label in arm.labels)


def _without_break(stmts: Sequence[Stmt]) -> list[Stmt]:
    match stmts:
        case [*first, Break()]:
            return first
        case [*first, Block(inner)]:
            return [*first, Block(tuple(_without_break(inner)))]
    return list(stmts)
