"""Puts a GPU's kernel together.

    static inline bool guard(arguments, sizes) { ... }
    static inline void fast(arguments, ids, sizes, tiles) { this group's tiles }
    __kernel void name(arguments) {
        __local float tile[...];
        if (guard(...)) fast(...); else { original body }
    }

The guard has one answer for the whole launch, so all work-items reach the barriers, or none does.
"""

from dataclasses import replace

from polycl.ir.build import all_of, binary, cast, literal, ref, when
from polycl.ir.layout import size_of
from polycl.ir.nodes import Block, Cast, Declare, Evaluate, Expr, Stmt, Var
from polycl.ir.rewrite import substitute
from polycl.ir.target import Machine
from polycl.ir.types import BOOL, ULONG, VOID, Array, Pointer, Space, bare, pointee_of, qualifiers
from polycl.polyhedral.codegen.chunks import product
from polycl.polyhedral.codegen.gpu.fences import either
from polycl.polyhedral.codegen.gpu.narrowing import narrowed
from polycl.polyhedral.codegen.gpu.nest import Nest
from polycl.polyhedral.codegen.gpu.registers import points_of, require_registers
from polycl.polyhedral.codegen.gpu.selected import row_lists, selected
from polycl.polyhedral.codegen.gpu.tiles import Tiles
from polycl.polyhedral.codegen.guard import guard
from polycl.polyhedral.codegen.helpers import Helpers
from polycl.polyhedral.codegen.rewritten import Rewritten
from polycl.polyhedral.codegen.tidy import hide_conversions
from polycl.polyhedral.launch import WARP
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import stagings
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import declared, has_barrier, rename
from polycl.polyhedral.refusal import Reason, Refusal

_RESERVED_BYTES = 1024
"""Some runtimes keep a little `__local` memory for themselves."""


def assemble(model: Model, machine: Machine, scope: FileScope, *, force: bool) -> Rewritten:
    kernel, source = model.kernel, model.kernel.source
    with sets.budget("bounding the ids"):
        tiles = Tiles(model)
    arrays = _local_arrays(model, machine, scope)
    helpers = Helpers(kernel, machine, scope, tuple(arrays))
    with sets.budget("simplifying the guard"):
        holds = helpers.add("guard", BOOL, guard(model, force=True).as_function())

    def generate(version: Model) -> list[Stmt]:
        code = (nest := Nest(version, tiles)).code()
        require_registers(version, has_own_loops=nest.has_loops_for_points)
        return code

    with sets.budget("generating loops"):
        body = tiles.partition(selected(model, tiles.thread, generate))
    fits, definitions = tiles.fits(), model.symbols.definitions
    holds = all_of([holds, helpers.add("fits", BOOL, definitions(fits) + fits)])
    fast = Evaluate(helpers.add("fast", VOID, definitions(body) + narrowed(body, tiles.ranges)))
    starts: dict[Var, Expr] = {p: Cast(p.type, ref(a), implicit=True) for p, a in arrays.items()}
    holds = all_of([*_launch_tests(model, tiles, machine, force=force), holds])
    queries = kernel.launch.queries | starts
    holds = hide_conversions(substitute(holds, queries))
    fast = hide_conversions(substitute(fast, queries))
    choice = (either if has_barrier(*body) else when)(
        holds, [fast], _original_body(kernel, helpers)
    )
    entry = replace(source, body=Block((*map(Declare, arrays.values()), *choice)))
    return Rewritten(helpers.support(), tuple(helpers.functions), entry)


def _original_body(kernel: Kernel, helpers: Helpers) -> list[Stmt]:
    """The source's body, less the declarations of its tables, which are now at file scope."""
    assert kernel.source.body
    stmts, tables = kernel.source.body.stmts, helpers.tables
    moved = {var: tables[d.var] for var, d in kernel.constants.items() if d.var in tables}
    return rename((s for s in stmts if not (isinstance(s, Declare) and s.var in moved)), moved)


def _launch_tests(model: Model, tiles: Tiles, machine: Machine, *, force: bool) -> list[Expr]:
    """All groups are alike, and large enough. Unless `force`d, enough of them get a tile."""
    axes = model.kernel.launch.axes
    tests = [axis.groups_are_alike for axis in axes]
    least = tiles.row if force else max(tiles.row, WARP)
    tests.append(binary(">=", product(cast(ref(a.local_size), ULONG) for a in axes), least))
    if not force and (points := points_of(model)) > 1:
        busy = literal(points * 2 * WARP * machine.compute_units, ULONG)
        tests.append(binary(">=", product(cast(ref(a.global_size), ULONG) for a in axes), busy))
    return tests


def _local_arrays(model: Model, machine: Machine, scope: FileScope) -> dict[Var, Var]:
    """The kernel's array for each tile's pointer."""
    source, prefix = model.kernel.source, scope.prefix(model.kernel.source.name)
    arrays = {
        s.tile: Var(f"{prefix}tile{at}", Array(pointee_of(s.tile.type), s.size))
        for at, s in enumerate(stagings(model.tree))
    }
    for rows, length in row_lists(model).items():
        arrays[rows] = Var(prefix + rows.name, Array(pointee_of(rows.type), length))
    types = (var.type for var in (*source.params, *declared(source)))
    own = (t.pointee if isinstance(t := bare(whole), Pointer) else whole for whole in types)
    if any(qualifiers(t).space is Space.LOCAL for t in own):
        raise Refusal(Reason.HAND_TILED)
    needed = sum(size_of(a.type) for a in arrays.values())
    room = machine.local_bytes - _RESERVED_BYTES
    if arrays and not machine.local_bytes:
        raise Refusal(Reason.LOCAL_MEMORY, "the device only emulates it in global memory")
    if arrays and needed > room:
        raise Refusal(Reason.LOCAL_MEMORY, f"{needed:,} bytes, and the device has {room:,}")
    return arrays
