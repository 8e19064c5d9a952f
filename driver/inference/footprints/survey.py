"""What holds of a kernel under any launch: its inputs, and which of its values matter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from polycl.inference.footprints.places import READ, Place, has_union, uses
from polycl.inference.footprints.trial import Input
from polycl.ir.build import is_zero
from polycl.ir.layout import align_of, size_of
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Declare,
    Deref,
    Expr,
    For,
    If,
    Index,
    Module,
    Node,
    Ref,
    Var,
    While,
)
from polycl.ir.rewrite import children, variables, walk
from polycl.ir.types import (
    Opaque,
    Pointer,
    Record,
    Scalar,
    Type,
    Vector,
    bare,
    element_of,
    pointee_of,
    scalar_of,
)
from polycl.polyhedral.normalise import Kernel, form
from polycl.polyhedral.normalise.plain import leaf_of

_PRINTING = 1_000_000
"""The work that `printf` counts as, so that launches print little."""


def is_image(var: Var) -> bool:
    t = bare(var.type)
    return isinstance(t, Opaque) and t.name.startswith("image")


def is_image_access(e: Node) -> bool:
    return isinstance(e, Call) and e.callee.startswith(("read_image", "write_image"))


@dataclass(frozen=True)
class Effects:
    """Of a statement or a condition. `risks` are its divisions and its uses of images."""

    accesses: list[tuple[Node, Place, str]]
    risks: list[Node]
    work: int
    loads: int


class Survey:
    """`tables` gives the initialiser of each constant."""

    def __init__(self, kernel: Kernel, module: Module) -> None:
        self.kernel, self.address_bits = kernel, module.address_bits
        self.nodes = list(walk(kernel.body))
        declarations = (*module.items, *kernel.constants.values())
        self.tables = {d.var: d.init for d in declarations if isinstance(d, Declare) and d.init}
        self.images = [param for param in kernel.source.params if is_image(param)]
        self.tests = tuple(
            n.condition for n in self.nodes if isinstance(n, If | For | While) and n.condition
        )
        self._used = set(variables(kernel.body))
        self._uses = list(uses(kernel.body))
        self.written = {self.whole(p.var) for _, p, mode in self._uses if mode != READ}
        self._effects: dict[int, Effects] = {}
        self._carried: dict[int, list[Var]] = {}

    def effects(self, node: Node) -> Effects:
        if id(node) not in self._effects:
            accesses = [
                (e, place, mode)
                for e, place, mode in uses(node)
                if form.is_array(place.var) and not isinstance(e, Ref)
            ]
            risks = [n for n in walk(node) if form.may_trap(n) or is_image_access(n)]
            loads = sum(mode == READ for *_, mode in accesses) + sum(map(is_image_access, risks))
            self._effects[id(node)] = Effects(accesses, risks, _work(node), loads)
        return self._effects[id(node)]

    def carried(self, loop: For | While) -> list[Var]:
        """The loop-carried variables, of those that are `steering`."""
        if id(loop) not in self._carried:
            inner, steering = form.declared(loop.body), self.steering[0]
            changed = form.assigned(loop)
            self._carried[id(loop)] = [v for v in changed if v in steering and v not in inner]
        return self._carried[id(loop)]

    def whole(self, var: Var) -> Var:
        """The variable that the user declared for the memory that `var` reaches."""
        var = self.kernel.views.get(var, var)
        return self.kernel.shared.get(var, var)

    def is_field(self, var: Var) -> bool:
        """Whether `var` is a view of structs that reaches only fields of its own type."""
        return var in self._fields

    @cached_property
    def _fields(self) -> set[Var]:
        code = walk(self.kernel.source, *self.kernel.reach.helpers.values())
        if any(isinstance(n, Cast) and _recasts_a_struct(n) for n in code):
            return set()
        leaves = {view: _leaf_behind(whole.type) for view, whole in self.kernel.views.items()}
        return {view for view, t in leaves.items() if isinstance(t, Record) and not has_union(t)}

    def is_buffer(self, var: Var) -> bool:
        return var in self.kernel.source.params and form.is_array(var)

    def is_filled_with_integers(self, var: Var) -> bool:
        if not self.is_buffer(var) or var in self.written:
            return False
        t = element_of(pointee_of(var.type))
        return t is None or t.is_integer

    def is_dense(self, buffer: Var) -> bool:
        """Whether its components follow each other with no gaps."""
        t = bare(pointee_of(buffer.type))
        return scalar_of(t) is not None or (isinstance(t, Vector) and t.lanes != 3)

    def length(self, var: Var) -> int | None:
        """The size in bytes of an array that is no argument."""
        return None if var in self.kernel.source.params else size_of(var.type)

    @cached_property
    def scalars(self) -> dict[Var, Scalar]:
        """The type as which each image, and each buffer that has a view, is used."""
        found = {
            whole: scalar_of(pointee_of(view.type)) for view, whole in self.kernel.views.items()
        }
        for call in (n for n in self.nodes if isinstance(n, Call) and is_image_access(n)):
            colour = call if call.callee.startswith("read") else call.args[-1]
            found[variables(call.args[0])[0]] = element_of(colour.type)
        return {var: t for var, t in found.items() if t}

    # The launch

    @cached_property
    def dimensions(self) -> int:
        used = self._used
        asked = [a.number for a in self.kernel.launch.axes if used.intersection(a.ids + a.sizes)]
        needed = [at for at, side in enumerate(self.kernel.required_sides) if side > 1]
        return max(asked + needed, default=0) + 1

    def asks_along(self, axis: int) -> bool:
        """Whether work-items that differ only along `axis` can tell."""
        return not self._used.isdisjoint(self.kernel.launch.axes[axis].ids)

    def spreads_along(self, axis: int) -> bool:
        """Whether groups that differ only along `axis` can tell."""
        ids = self.kernel.launch.axes[axis]
        return not self._used.isdisjoint((ids.global_id, ids.group_id))

    @cached_property
    def has_groups(self) -> bool:
        """Whether it matters how the work-items are grouped."""
        used, axes = self._used, self.kernel.launch.axes
        asks = any(used & {a.local_id, a.group_id, a.local_size, a.num_groups} for a in axes)
        return asks or self.kernel.cooperates or bool(self.kernel.required_sides)

    # Inputs

    def input_at(self, place: Place) -> Input | None:
        var = self.whole(place.var) if self.is_field(place.var) else place.var
        t = scalar_of(place.type)
        if t is None or place.subscripts or place.punned or var not in self.kernel.source.params:
            return None
        is_setting = var in self._settings and t.is_integer
        return Input(var, place.offset, t) if is_setting or not form.is_array(var) else None

    @cached_property
    def inputs(self) -> list[Input]:
        """Those that the kernel reads, in the order of its signature."""
        found = {i for _, place, _ in self._uses if (i := self.input_at(place))}
        params = self.kernel.source.params
        return sorted(found, key=lambda i: (params.index(i.argument), i.offset, i.type.name))

    @cached_property
    def _settings(self) -> set[Var]:
        """Buffers whose integers are only read, and at fixed places."""
        indexed = {
            self.whole(place.var)
            for _, place, _ in self._uses
            if (place.var in self.kernel.views and not self.is_field(place.var))
            or (place.subscripts and _int(place))
        }
        return set(self.kernel.source.params) - self.written - indexed

    # What decides where the kernel goes

    def sources(self, roots: Iterable[Node]) -> tuple[set[Var], set[Input]]:
        """The variables, buffers and inputs that the values `roots` may come from."""
        found: set[Var] = set()
        inputs: set[Input] = set()
        pending = list(roots)
        for root in pending:
            for _, place, _ in uses(root):
                if known := self.input_at(place):
                    inputs.add(known)
                elif (var := self.whole(place.var)) not in found:
                    found.add(var)
                    pending += self._causes.get(var, ())
        return found, inputs

    @cached_property
    def _causes(self) -> dict[Var, list[Node]]:
        """For each variable, its values and the conditions under which it gets them."""
        causes: dict[Var, list[Node]] = {}

        def visit(node: Node, tests: tuple[Node, ...]) -> None:
            if isinstance(node, If | For | While) and node.condition:
                tests = (*tests, node.condition)
            match node:
                case Assign(target=Ref(var=var), value=value) | Declare(var, Expr() as value):
                    causes.setdefault(var, []).extend((value, *tests))
                case _ if not isinstance(node, Expr):
                    for child in children(node):
                        visit(child, tests)

        visit(self.kernel.body, ())
        return causes

    @cached_property
    def steering(self) -> tuple[set[Var], set[Input]]:
        """All that subscripts, divisors and the conditions around those depend on."""
        return self.sources(root for node in self.nodes for root in _steered_by(node))

    @cached_property
    def alignments(self) -> dict[object, int]:
        """If pointers are cast to wider types, the alignment of each access to a vector.

        They go by source position, since the normal form has only scalars.
        """
        nodes = list(walk(self.kernel.source, *self.kernel.reach.helpers.values()))
        if not any(isinstance(n, Cast) and _points_to_vector(n) for n in nodes):
            return {}
        places = (n for n in nodes if isinstance(n, Index | Deref) and n.loc)
        return {n.loc: align_of(n.type) for n in places if isinstance(bare(n.type), Vector)}


def _work(node: Node) -> int:
    """Operations, other than those that compute subscripts."""
    if form.subscript(node):
        return 4 if isinstance(node, Call) else 1
    own = int(isinstance(node, Binary | Assign))
    if isinstance(node, Call):
        own = _PRINTING if node.callee == "printf" else 40 if is_image_access(node) else 10
    return own + sum(map(_work, children(node)))


def _steered_by(node: Node) -> Iterator[Node]:
    match node:
        case For(condition=Expr() as test) | While(condition=test):
            yield test
        case If() if _may_go_wrong(node.then, node.otherwise):
            yield node.condition
        case Index():
            yield node.index
        case Binary() if form.may_trap(node):
            yield node.right
        case Call() if is_image_access(node):
            yield node.args[1 if node.callee.startswith("write") else -1]
        case _ if found := form.subscript(node):
            yield found[1]


def _may_go_wrong(*blocks: Block) -> bool:
    return form.has_loop(*blocks) or not form.is_speculatable(*blocks)


def _int(place: Place) -> bool:
    t = scalar_of(place.type)
    return t is None or t.is_integer


def _leaf_behind(t: Type) -> Type:
    return bare(leaf_of(pointee_of(t) if isinstance(bare(t), Pointer) else t))


def _recasts_a_struct(cast: Cast) -> bool:
    """Whether it makes a pointer to structs of another pointer, or the reverse."""
    new, old = (_leaf_behind(e.type) for e in (cast, cast.operand))
    is_pointer = isinstance(bare(cast.type), Pointer) and not is_zero(cast)
    return is_pointer and new != old and any(isinstance(t, Record) for t in (new, old))


def _points_to_vector(cast: Cast) -> bool:
    if not (isinstance(bare(cast.type), Pointer) and isinstance(bare(cast.operand.type), Pointer)):
        return False
    new, old = (bare(pointee_of(e.type)) for e in (cast, cast.operand))
    return isinstance(new, Vector) and new != old
