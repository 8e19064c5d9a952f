"""Brings a kernel into the normal form of `form`, so that its spelling no longer matters."""

from dataclasses import dataclass
from itertools import islice

from polycl.ir.nodes import Assign, Block, Cast, Declare, Expr, Function, Module, Ref, Stmt, Var
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import Space, pointee_of, qualifiers
from polycl.polyhedral.launch import PREFIX, Axis, Launch
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.counters import find_counters
from polycl.polyhedral.normalise.eligibility import Reach, reach
from polycl.polyhedral.normalise.flatten import Flattener
from polycl.polyhedral.normalise.liveness import narrow_scopes, remove_dead_code, scalarise_arrays
from polycl.polyhedral.normalise.pointers import PointerResolver
from polycl.polyhedral.normalise.propagate import propagate
from polycl.polyhedral.normalise.tested_loads import reuse_tested_loads
from polycl.polyhedral.normalise.unroll import unroll
from polycl.polyhedral.normalise.vectors import split_vectors
from polycl.polyhedral.refusal import Reason, Refusal

MAX_NODES = 5_000
"""The size of the largest normal form that code is generated for."""


@dataclass(frozen=True)
class Kernel:
    """What one work-item of `source` does, in normal form.

    Besides its own variables, `body` refers to the parameters of `source`, the variables of
    `launch`, the `constants` that functions declare, the pointers to `shared` (`__local`)
    variables, the `views` of other arrays, the `shifted` arrays, and constants at file scope.
    `id_names` has the user's names for the ids.
    """

    source: Function
    body: Block
    launch: Launch
    constants: dict[Var, Declare]
    shared: dict[Var, Var]
    views: dict[Var, Var]
    shifted: dict[Var, Expr]
    reach: Reach
    id_names: dict[Var, str]

    @property
    def cooperates(self) -> bool:
        """Whether the work-items of a group meet at barriers or share `__local` memory."""
        arrays = (var for var in variables(self.body) if form.is_array(var))
        is_shared = any(qualifiers(pointee_of(var.type)).space is Space.LOCAL for var in arrays)
        return is_shared or form.has_barrier(self.body)

    @property
    def invariant(self) -> set[Var]:
        """The variables that are the same throughout a launch."""
        sizes = (size for axis in self.launch.axes for size in axis.sizes)
        return {*self.source.params, self.launch.work_dim, *sizes}

    @property
    def axes(self) -> list[Axis]:
        """The dimensions along which work-items differ."""
        used = variables(self.body)
        return [axis for axis in self.launch.axes if any(var in used for var in axis.ids)]


def normalise(source: Function, module: Module) -> Kernel:
    """Raises `Refusal` if the work-items may not be reordered, or the code not be followed."""
    reached, launch = reach(source, module), Launch(module.address_bits)
    flattener = Flattener(reached.helpers, launch)
    stmts = flattener.kernel(source)
    resolver = PointerResolver(stmts, source.params)
    stmts = propagate(split_vectors(resolver.statements(stmts)), {})
    id_names = _id_names(stmts, launch)
    stmts = propagate(find_counters(_in_variables(stmts)), {})
    stmts = _in_variables(propagate(unroll(stmts, form.declared(*stmts)), {}))
    stmts = reuse_tested_loads(stmts)
    body = Block(tuple(narrow_scopes(remove_dead_code(stmts, set()))))
    if next(islice(walk(body), MAX_NODES, None), None):
        raise Refusal(Reason.TOO_LARGE, f"more than {MAX_NODES} operations")
    form.check(body)
    for place in form.written_places(body):
        found = form.subscript(place)
        if found and qualifiers(pointee_of(found[0].type)).const:
            raise Refusal(Reason.UNSUPPORTED, "a store through a const pointer", place.loc)
    constants, shared, views = flattener.constants, flattener.shared, resolver.views
    return Kernel(
        source, body, launch, constants, shared, views, resolver.shifted, reached, id_names
    )


def _in_variables(stmts: list[Stmt]) -> list[Stmt]:
    return propagate(scalarise_arrays(Block(tuple(stmts))).stmts, {})


def _id_names(stmts: list[Stmt], launch: Launch) -> dict[Var, str]:
    names: dict[Var, str] = {}
    for node in walk(*stmts):
        if isinstance(node, Assign) and isinstance(node.target, Ref):
            value = node.value.operand if isinstance(node.value, Cast) else node.value
            is_users = not node.target.var.name.startswith(PREFIX)
            if isinstance(value, Ref) and value.var in launch.queries and is_users:
                names.setdefault(value.var, node.target.var.name)
    return names
