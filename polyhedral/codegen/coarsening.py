"""Thread coarsening: one new work-item does several old ones, under a smaller launch.

With a factor F and a stride S, the work-item at position p of its group does those that were at
p / S * S * F + p % S + c * S, for c from 0 to F - 1. Groups keep their number and their work.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from polycl.ir.build import binary, cast, declare, ref
from polycl.ir.nodes import AddressOf, Block, Declare, Expr, Function, Module, Stmt, Var
from polycl.ir.rewrite import variables
from polycl.ir.target import Machine
from polycl.ir.types import Attribute, Pointer, bare
from polycl.polyhedral.codegen.helpers import Helpers, excessive_array, moved_local
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.names import FileScope, redirected
from polycl.polyhedral.normalise import Kernel, normalise
from polycl.polyhedral.normalise.form import declared, rename, temporary
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.jam import in_lockstep

_REQUIRED, _HINT = "reqd_work_group_size", "work_group_size_hint"


class Shape(NamedTuple):
    factor: int
    dimension: int
    stride: int


@dataclass(frozen=True)
class Coarsened:
    """A kernel that knows its groups `needs_local_size`: the runtime must not choose one."""

    module: Module
    needs_local_size: bool


def coarsen(module: Module, source: Function, shape: Shape) -> Coarsened:
    """`module` with its kernel `source` coarsened. Raises `Refusal`."""
    scope = FileScope(module)
    scope.require_replaceable(source)
    kernel = normalise(source, module)
    if kernel.launch.axes[shape.dimension] not in kernel.axes:
        raise Refusal(Reason.NOT_COARSENED, f"it asks for no id in dimension {shape.dimension}")
    builder = _Builder(kernel, Machine(), scope, ())
    new = _resized(builder.entry(shape), shape)
    items = _placed(module, kernel, scope, shape, (*builder.support(), new))
    return Coarsened(replace(module, items=items), _knows_groups(kernel))


def _knows_groups(kernel: Kernel) -> bool:
    asked = (v for a in kernel.launch.axes for v in (*a.ids[1:], a.local_size, a.num_groups))
    return kernel.cooperates or not set(asked).isdisjoint(variables(kernel.body))


class _Builder(Helpers):
    """The code stays in the kernel, with its barriers, but is tidied as a helper's would be."""

    def entry(self, shape: Shape) -> Function:
        kernel = self._kernel
        body = _merged(kernel, shape)
        if name := excessive_array(declared(*body), kernel.launch.size_type.bits):
            raise Refusal(Reason.PRIVATE_MEMORY, name.rpartition("_")[0])
        unrestricted = {pointer: Var(pointer.name, bare(pointer.type)) for pointer in kernel.shared}
        body = rename((*_local_memory(kernel), *self._with_constants(body)), unrestricted)
        block = Block((kernel.reach.contraction, *body))
        return self._tidier.tidy(replace(kernel.source, body=block))


def _merged(kernel: Kernel, shape: Shape) -> list[Stmt]:
    """The new work-item, after declarations of what the work-item functions told the old ones."""
    launch, axis = kernel.launch, kernel.launch.axes[shape.dimension]
    old = dict(launch.queries)
    for size in (axis.global_size, axis.local_size):
        old[size] = binary("*", old[size], shape.factor)
    start = old[axis.global_offset]
    place = _first(binary("-", old[axis.global_id], start), shape)
    old[axis.global_id] = binary("+", start, place)
    old[axis.local_id] = _first(old[axis.local_id], shape)
    own = (axis.global_id, axis.local_id)
    ids = [
        {var: temporary(f"{var.name}_{at}", var.type) if at else var for var in own}
        for at in range(shape.factor)
    ]
    values = {
        copy: binary("+", ref(var), at * shape.stride)
        for at, names in enumerate(ids[1:], 1)
        for var, copy in names.items()
    }
    body = in_lockstep(kernel.body, ids)
    for given in (values, old):
        used = variables(*body)
        body = [*(declare(var, value) for var, value in given.items() if var in used), *body]
    return body


def _first(position: Expr, shape: Shape) -> Expr:
    """The first of the old positions that the new `position` stands for."""
    if shape.stride == 1:
        return binary("*", position, shape.factor)
    run = binary("*", binary("/", position, shape.stride), shape.stride * shape.factor)
    return binary("+", run, binary("%", position, shape.stride))


def _local_memory(kernel: Kernel) -> list[Stmt]:
    """The `__local` variables, and the pointers through which the normal form reaches them."""
    stmts: list[Stmt] = []
    for pointer, var in kernel.shared.items():
        memory = moved_local(var, f"{PREFIX}{var.name}_memory")
        start = cast(AddressOf(Pointer(memory.type), ref(memory)), bare(pointer.type))
        stmts += (Declare(memory), Declare(pointer, start))
    return stmts


def _resized(function: Function, shape: Shape) -> Function:
    """`function` with its group size divided. A hint that does not divide is dropped."""
    attributes = []
    for attribute in function.attributes:
        name, sizes = attribute.name.strip("_"), (attribute.arguments or "").split(",")
        if name not in (_REQUIRED, _HINT):
            attributes.append(attribute)
            continue
        size, multiple = sizes[shape.dimension].strip(), shape.factor * shape.stride
        if size.isdigit() and int(size) % multiple == 0:
            sizes[shape.dimension] = str(int(size) // shape.factor)
            attributes.append(Attribute(attribute.name, ", ".join(map(str.strip, sizes))))
        elif name == _REQUIRED:
            why = f"its required group size, {size}, is not a multiple of {multiple}"
            raise Refusal(Reason.NOT_COARSENED, why)
    return replace(function, attributes=tuple(attributes))


def _placed(
    module: Module, kernel: Kernel, scope: FileScope, shape: Shape, new: tuple[Stmt, ...]
) -> tuple[Stmt, ...]:
    """Calls go to a plain copy of the original. `new` comes last if a helper follows the kernel."""
    source, copies = kernel.source, scope.copies([kernel.source.name])
    later = module.items[module.items.index(source) :]
    is_late = any(helper is item for helper in kernel.reach.helpers.values() for item in later)
    items: list[Stmt] = []
    for item in module.items:
        if not (isinstance(item, Function) and item.name == source.name):
            items.append(redirected(item, copies))
            continue
        if copy := copies.get(source.name):
            items.append(Function(copy, item.result, item.params, item.body, False, scope.internal))
        if item.body is None:
            items.append(_resized(item, shape))
        elif not is_late:
            items += new
    return (*items, *(new if is_late else ()))
