"""What someone who swaps an optimised kernel for its original must know of it."""

from dataclasses import dataclass

from polycl.ir import builtins
from polycl.ir.builtins import Signature
from polycl.ir.nodes import Call, Expr, Function, Module, Node, Var
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import element_of
from polycl.polyhedral.normalise import form, normalise
from polycl.polyhedral.vectorise.maths.library import TRUSTED


@dataclass(frozen=True, slots=True)
class Traits:
    """`read` and `written` are the numbers of the parameters whose memory it may read and write.

    It `approximates` if it calls a builtin whose last bits the optimiser may change. It
    `depends_on_order` if it uses an atomic's result, which another order of work-items may change.
    """

    read: frozenset[int]
    written: frozenset[int]
    has_floats: bool
    approximates: bool
    depends_on_groups: bool
    depends_on_order: bool


def traits_of(source: Function, module: Module) -> Traits:
    """Raises `Refusal` for a kernel that has no normal form."""
    kernel = normalise(source, module, strict=True, has_leader=True)
    code = [*walk(source, *kernel.reach.helpers.values())]
    stores = {id(place) for place in form.written_places(kernel.body)}
    read: set[Var] = set()
    written: set[Var] = set()
    for node in walk(kernel.body):
        if found := form.subscript(node):
            array = kernel.views.get(found[0], found[0])
            if form.is_array(array):
                (written if id(node) in stores else read).add(array)
        elif isinstance(node, Call) and node.callee.startswith(("read_image", "write_image")):
            (written if form.has_effect(node) else read).update(variables(node.args[0]))
    of_groups = {
        var
        for axis in kernel.launch.axes
        for var in (axis.local_id, axis.group_id, axis.local_size, axis.num_groups)
    }
    return Traits(
        frozenset(at for at, parameter in enumerate(source.params) if parameter in read),
        frozenset(at for at, parameter in enumerate(source.params) if parameter in written),
        any(map(_is_float, code)),
        any(map(_approximates, code)),
        kernel.cooperates or not of_groups.isdisjoint(variables(kernel.body)),
        any(form.used_atomics(kernel.body)),
    )


def _is_float(node: Node) -> bool:
    element = element_of(node.type) if isinstance(node, Expr) else None
    return element is not None and not element.is_integer


def _approximates(node: Node) -> bool:
    if not (isinstance(node, Call) and node.builtin and _is_float(node)):
        return False
    known = builtins.lookup(node.callee)
    if node.callee.startswith(("sincos", "half_", "native_")):
        return True
    if known and known.signature is Signature.COMPONENTWISE:
        return not TRUSTED.fullmatch(node.callee)
    return bool(builtins.GEOMETRIC.fullmatch(node.callee))
