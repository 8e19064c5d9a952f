"""Constructors that work out types, insert C's conversions and fold integer constants."""

from collections.abc import Iterable
from functools import reduce

from polycl.ir.constants import operate
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    Index,
    IntLit,
    Node,
    Ref,
    Stmt,
    Unary,
    Var,
)
from polycl.ir.types import (
    BOOL,
    INT,
    LONG,
    Family,
    Scalar,
    Type,
    Vector,
    bare,
    integer,
    pointee_of,
    scalar_of,
)

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LOGICAL = ("&&", "||")
SHIFTS = ("<<", ">>")

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def literal(value: int, t: Type = INT) -> Expr:
    """`value` as type `t`, wrapped into its range if `t` is an integer type."""
    scalar = scalar_of(t)
    if scalar is None or not scalar.is_integer:
        return Cast(t, IntLit(INT, value))
    return IntLit(scalar, scalar.wrap(value))


def ref(var: Var) -> Ref:
    return Ref(bare(var.type), var)


def type_of(e: Expr | Var) -> Scalar:
    """The type of `e`, which must be a scalar."""
    t = scalar_of(e.type)
    assert t is not None, e
    return t


def is_integer(e: Expr) -> bool:
    return (t := scalar_of(e.type)) is not None and t.is_integer


def holds(wide: Scalar, narrow: Scalar) -> bool:
    """Whether every value of the integer type `narrow` is a value of `wide`."""
    return wide.limits[0] <= narrow.limits[0] and narrow.limits[1] <= wide.limits[1]


def cast(e: Expr, t: Type) -> Expr:
    """`e` converted to `t`, with no more conversions than it takes."""
    if bare(e.type) == bare(t):
        return e
    source, goal = scalar_of(e.type), scalar_of(t)
    if source and goal and source.is_integer and goal.is_integer:
        if isinstance(e, IntLit):
            return literal(e.value, goal)
        inner = scalar_of(e.operand.type) if isinstance(e, Cast) else None
        if isinstance(e, Cast) and inner and inner.is_integer:
            truncates = BOOL not in (source, goal) and goal.bits <= source.bits
            if truncates or holds(source, inner):
                return cast(e.operand, t)
    return Cast(t, e, loc=e.loc)


def fold_casts(node: Node) -> Node:
    """A rule for `rewrite` that drops the conversions which a substitution has made needless."""
    return cast(node.operand, node.type) if isinstance(node, Cast) and not node.implicit else node


def uncast(e: Expr) -> Expr:
    """`e` without the conversions around it."""
    return uncast(e.operand) if isinstance(e, Cast) else e


def is_zero(e: Expr) -> bool:
    """Whether `e` is the literal 0, converted to whatever type."""
    return isinstance(inner := uncast(e), IntLit) and inner.value == 0


def promoted(t: Scalar) -> Scalar:
    return INT if t.is_integer and t.bits < INT.bits else t


def common_type(a: Scalar, b: Scalar) -> Scalar:
    """The type in which C does arithmetic on an `a` and a `b`."""
    return max(
        promoted(a),
        promoted(b),
        key=lambda t: (not t.is_integer, t.bits, t.family is Family.UNSIGNED),
    )


def mask_type(t: Vector) -> Vector:
    """The type that comparing two `t`s gives."""
    return Vector(integer(t.element.bits, signed=True), t.lanes)


def binary(op: str, left: Expr, right: Expr | int) -> Expr:
    """`left op right` on two scalars, or on a vector and a vector or scalar."""
    kind = bare(left.type)
    if isinstance(kind, Vector):
        right = literal(right, kind.element) if isinstance(right, int) else right
        result = mask_type(kind) if op in COMPARISONS + LOGICAL else kind
        return Binary(result, op, left, cast(right, kind), loc=left.loc)
    if isinstance(right, int):
        right = literal(right, INT if INT.limits[0] <= right <= INT.limits[1] else LONG)
    if op in LOGICAL:
        return _logical(op, left, right)
    a, b = type_of(left), type_of(right)
    t = promoted(a) if op in SHIFTS else common_type(a, b)
    left, right = cast(left, t), cast(right, promoted(b) if op in SHIFTS else t)
    if t.is_integer and (folded := _fold(op, left, right, t)):
        return folded
    return Binary(INT if op in COMPARISONS else t, op, left, right, loc=left.loc or right.loc)


def _fold(op: str, left: Expr, right: Expr, t: Scalar) -> Expr | None:
    a = left.value if isinstance(left, IntLit) else None
    b = right.value if isinstance(right, IntLit) else None
    if a is not None and b is not None and (op not in ("/", "%") or (a >= 0 and b > 0)):
        return literal(int(operate(op, a, b, t.bits)), INT if op in COMPARISONS else t)
    if (b == 0 and op in ("+", "-")) or (b == 1 and op in ("*", "/")):
        return left
    if (a == 0 and op == "+") or (a == 1 and op == "*"):
        return right
    return None


def _logical(op: str, left: Expr, right: Expr) -> Expr:
    neutral = op == "&&"
    if isinstance(left, IntLit):
        return truth(right) if bool(left.value) == neutral else literal(not neutral)
    if isinstance(right, IntLit) and bool(right.value) == neutral:
        return truth(left)
    return Binary(INT, op, left, right, loc=left.loc or right.loc)


def is_truth(e: Expr) -> bool:
    """Whether the scalar `e` is a comparison or a logical operation, and so 0 or 1."""
    return isinstance(e, Binary | Unary) and e.op in (*COMPARISONS, *LOGICAL, "!")


def truth(e: Expr) -> Expr:
    """1 where the scalar or pointer `e` is true, else 0."""
    if scalar_of(e.type) is None:
        return Unary(INT, "!", Unary(INT, "!", e))
    return e if is_truth(e) else binary("!=", e, 0)


def negation(e: Expr) -> Expr:
    """`!e` for a scalar `e`."""
    match e:
        case IntLit():
            return literal(not e.value)
        case Unary(op="!") if scalar_of(e.operand.type):
            return truth(e.operand)
        case Binary(_, op, left, right) if op in COMPARISONS and is_integer(left):
            return binary(_OPPOSITES[op], left, right)
        case Binary(_, "&&" | "||" as op, left, right):
            return binary("||" if op == "&&" else "&&", negation(left), negation(right))
    return Unary(INT, "!", e, loc=e.loc)


def negative(e: Expr) -> Expr:
    """`-e` for a vector or a promoted scalar."""
    return literal(-e.value, e.type) if isinstance(e, IntLit) else Unary(e.type, "-", e, loc=e.loc)


def chain(op: str, operands: Iterable[Expr]) -> Expr:
    """`a op b op ...`, from the left. There must be an operand."""
    return reduce(lambda a, b: binary(op, a, b), operands)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return chain("&&", [literal(1), *conditions])


def conjuncts(e: Expr) -> list[Expr]:
    if isinstance(e, Binary) and e.op == "&&":
        return conjuncts(e.left) + conjuncts(e.right)
    return [e]


def any_of(conditions: Iterable[Expr]) -> Expr:
    return chain("||", [literal(0), *conditions])


def choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`condition ? then : otherwise` on two scalars. The result has the type of `then`."""
    if isinstance(condition, IntLit):
        return then if condition.value else cast(otherwise, then.type)
    a, b = type_of(then), type_of(otherwise)
    t = common_type(a, b)
    return cast(Conditional(t, condition, cast(then, t), cast(otherwise, t), loc=condition.loc), a)


def as_extreme(e: Expr) -> tuple[str, Expr, Expr] | None:
    """("min" or "max", a, b) if the integer `e` picks the lesser or the greater of two values."""
    match e:
        case Conditional(_, Binary(_, "<" | "<=" | ">" | ">=" as op, a, b), then, otherwise):
            if is_integer(a) and (then, otherwise) in ((a, b), (b, a)):
                return "min" if op.startswith("<") == (then == a) else "max", a, b
    return None


def minimum(a: Expr, b: Expr) -> Expr:
    return a if a == b else choose(binary("<", a, b), a, b)


def maximum(a: Expr, b: Expr) -> Expr:
    return a if a == b else choose(binary(">", a, b), a, b)


def element(array: Var, index: Expr) -> Index:
    """`array[index]` for a pointer or an array, whose decay is left out."""
    return Index(bare(pointee_of(array.type)), ref(array), index, loc=index.loc)


def call(name: str, result: Type, *args: Expr) -> Call:
    """A call of a builtin."""
    return Call(result, name, args)


def assign(target: Expr | Var, value: Expr) -> Stmt:
    place = ref(target) if isinstance(target, Var) else target
    return Evaluate(Assign(place.type, place, cast(value, place.type)), loc=place.loc or value.loc)


def declare(var: Var, value: Expr) -> Declare:
    return Declare(var, cast(value, bare(var.type)))


def when(condition: Expr, then: Iterable[Stmt], otherwise: Iterable[Stmt] = ()) -> list[Stmt]:
    """An `if` statement, or as little of it as is needed."""
    yes, no = tuple(then), tuple(otherwise)
    at = next((s.loc for s in (*yes, *no) if s.loc), condition.loc)
    if isinstance(condition, IntLit):
        return list(yes if condition.value else no)
    if not yes:
        return [If(negation(condition), Block(no), loc=at)] if no else []
    return [If(condition, Block(yes), Block(no), loc=at)]


def advance(counter: Var, step: int) -> Expr:
    """`counter += step`."""
    place = ref(counter)
    return Assign(place.type, place, literal(step, place.type), "+", place.type)


def count(counter: Var, start: Expr, end: Expr, body: Iterable[Stmt], step: int = 1) -> For:
    """`for (counter = start; counter < end; counter += step) body`."""
    test = binary("<", ref(counter), end)
    return For((declare(counter, start),), test, advance(counter, step), Block(tuple(body)))


def long(e: Expr | int) -> Expr:
    return literal(e, LONG) if isinstance(e, int) else cast(e, LONG)
