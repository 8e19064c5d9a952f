"""A leader is the only user of its group's `__local` memory, so atomics on that are plain."""

from polycl.ir.build import assign, binary, cast, choose, literal, maximum, minimum, type_of, uncast
from polycl.ir.nodes import AddressOf, Call, Evaluate, Node
from polycl.ir.types import bare, integer
from polycl.polyhedral.analysis.access_patterns import is_local_atomic

_OPERATORS = {"add": "+", "inc": "+", "sub": "-", "dec": "-", "and": "&", "or": "|", "xor": "^"}


def as_plain(node: Node) -> Node:
    """A rule for `rewrite`. It must come after vectorisation, since lanes may share an element."""
    call = node.expr if isinstance(node, Evaluate) else None
    if not (isinstance(call, Call) and is_local_atomic(call)):
        return node
    address, operands = uncast(call.args[0]), call.args[1:] or (literal(1),)
    if not (isinstance(address, AddressOf) and bare(address.operand.type) == bare(call.type)):
        return node
    place, value = address.operand, cast(operands[-1], call.type)
    match call.callee.partition("_")[2]:
        case "min" | "max" as name:
            value = (minimum if name == "min" else maximum)(place, value)
        case "cmpxchg":
            value = choose(binary("==", place, operands[0]), value, place)
        case name if name in _OPERATORS:
            wrapping = integer(type_of(call).bits, signed=False)
            value = binary(_OPERATORS[name], cast(place, wrapping), cast(value, wrapping))
    return assign(place, value)
