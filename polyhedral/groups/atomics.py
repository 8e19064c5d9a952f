"""A leader is the only user of its group's `__local` memory, so atomics on that are plain."""

from polycl.ir.build import (
    assign,
    binary,
    cast,
    choose,
    declare,
    literal,
    maximum,
    minimum,
    ref,
    type_of,
    uncast,
)
from polycl.ir.nodes import AddressOf, Assign, Block, Call, Evaluate, Expr, Node
from polycl.ir.types import bare, integer
from polycl.polyhedral.analysis.access_patterns import is_local_atomic
from polycl.polyhedral.normalise.form import temporary

_OPERATORS = {"add": "+", "inc": "+", "sub": "-", "dec": "-", "and": "&", "or": "|", "xor": "^"}


def as_plain(node: Node) -> Node:
    """A rule for `rewrite`. It must come after vectorisation, since lanes may share an element."""
    match node:
        case Evaluate(Call() as call) if place := _local_place(call):
            return assign(place, _updated(call, place))
        case Evaluate(Assign(_, result, Call() as call)) if place := _local_place(call):
            old = temporary("old", call.type)
            update = assign(place, _updated(call, ref(old)))
            return Block((declare(old, place), update, assign(result, ref(old))))
    return node


def _local_place(call: Call) -> Expr | None:
    match is_local_atomic(call) and uncast(call.args[0]):
        case AddressOf(operand=place) if bare(place.type) == bare(call.type):
            return place
    return None


def _updated(call: Call, old: Expr) -> Expr:
    """What the atomic `call` stores in place of `old`."""
    operands = call.args[1:] or (literal(1),)
    value = cast(operands[-1], call.type)
    match call.callee.partition("_")[2]:
        case "min" | "max" as name:
            return (minimum if name == "min" else maximum)(old, value)
        case "cmpxchg":
            return choose(binary("==", old, operands[0]), value, old)
        case name if name in _OPERATORS:
            wrapping = integer(type_of(call).bits, signed=False)
            return binary(_OPERATORS[name], cast(old, wrapping), cast(value, wrapping))
    return value
