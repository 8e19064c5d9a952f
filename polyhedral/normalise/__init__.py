"""Brings a kernel into the normal form of `form`, so that its spelling no longer matters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from polycl.ir.layout import LayoutError
from polycl.ir.nodes import Block, Function, Module, Stmt
from polycl.ir.target import Machine
from polycl.ir.types import pointee_of, qualifiers
from polycl.polyhedral.launch import Launch
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.alignment import align_views
from polycl.polyhedral.normalise.counters import find_counters
from polycl.polyhedral.normalise.early_exits import share_counters
from polycl.polyhedral.normalise.eligibility import reach
from polycl.polyhedral.normalise.flatten import flatten
from polycl.polyhedral.normalise.id_names import name_ids
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.liveness import narrow_scopes, remove_dead_code
from polycl.polyhedral.normalise.lockstep import require_no_lockstep
from polycl.polyhedral.normalise.pointers import resolve_pointers
from polycl.polyhedral.normalise.propagate import propagate
from polycl.polyhedral.normalise.scalarise import scalarise_arrays
from polycl.polyhedral.normalise.tested_loads import reuse_tested_loads
from polycl.polyhedral.normalise.unroll import unroll
from polycl.polyhedral.normalise.vectors import split_vectors
from polycl.polyhedral.normalise.waiting import require_no_waiting
from polycl.polyhedral.refusal import Reason, Refusal

__all__ = ["PASSES", "Kernel", "Pass", "normal_form", "normalise", "stages"]

MAX_NODES = 50_000
"""The size of the largest normal form that code is generated for."""


@dataclass(frozen=True)
class Pass:
    """`run` returns a kernel that does the same, or raises `Refusal`."""

    name: str
    run: Callable[[Kernel], Kernel]

    @staticmethod
    def on_body(name: str, change: Callable[[tuple[Stmt, ...]], Iterable[Stmt]]) -> "Pass":
        """A pass that needs nothing but the kernel's statements."""
        return Pass(name, lambda k: replace(k, body=Block(tuple(change(k.body.stmts)))))


_PROPAGATE = Pass.on_body("propagate", lambda stmts: propagate(stmts, {}))
_SCALARISE = Pass.on_body("scalarise-arrays", scalarise_arrays)
_REMOVE_DEAD_CODE = Pass.on_body("remove-dead-code", lambda stmts: remove_dead_code(stmts, set()))

PASSES = (
    Pass("flatten", flatten),
    Pass("resolve-pointers", resolve_pointers),
    Pass.on_body("split-vectors", split_vectors),
    _PROPAGATE,
    Pass("name-ids", name_ids),
    _REMOVE_DEAD_CODE,
    _SCALARISE,
    _PROPAGATE,
    Pass("find-counters", find_counters),
    _PROPAGATE,
    Pass.on_body("unroll", lambda stmts: unroll(stmts, form.declared(*stmts))),
    _PROPAGATE,
    _SCALARISE,
    Pass.on_body("share-counters", share_counters),
    _PROPAGATE,
    Pass.on_body("reuse-tested-loads", reuse_tested_loads),
    _REMOVE_DEAD_CODE,
    Pass("align-views", align_views),
    Pass.on_body("narrow-scopes", narrow_scopes),
)
"""In the order in which they run. A pass that runs several times has the same name each time."""

_MEASURED = ("flatten", "split-vectors", "name-ids", PASSES[-1].name)
"""The passes after which a kernel that is too large is given up, before it costs more time."""


def stages(
    source: Function, module: Module, *, keeps_tests: bool = False
) -> Iterator[tuple[str, Kernel]]:
    """Each pass's name, and the kernel after it. Raises `Refusal` where a pass does.

    `propagate` is not run again on a body that it has left as it was.
    """
    assert source.body
    try:
        launch, reached = Launch(module.address_bits), reach(source, module)
        kernel = Kernel(source, source.body, launch, reached, keeps_tests=keeps_tests)
        settled = None
        for each in PASSES:
            if each is not _PROPAGATE:
                kernel = each.run(kernel)
            elif kernel.body != settled:
                settled, kernel = kernel.body, each.run(kernel)
            yield each.name, kernel
    except LayoutError:
        raise Refusal(Reason.UNSUPPORTED, "a type whose layout is not known") from None


def normalise(
    source: Function,
    module: Module,
    *,
    strict: bool = False,
    has_leader: bool = False,
    keeps_tests: bool = False,
) -> Kernel:
    """Raises `Refusal` if the work-items may not be reordered, or the code not be followed.

    Under `strict` arithmetic, nothing is fused or reassociated across statements. Only then can a
    plain variable stand for a `volatile` one, or for `FP_CONTRACT OFF`. Only if each group
    `has_leader` may it use the result of an atomic on `__local` memory.
    """
    for name, kernel in stages(source, module, keeps_tests=keeps_tests):
        if not strict and kernel.reach.needs_strictness:
            raise kernel.reach.needs_strictness
        if name in _MEASURED and kernel.size > MAX_NODES:
            raise Refusal(Reason.TOO_LARGE, f"more than {MAX_NODES} operations")
    form.check(kernel.body)
    require_no_lockstep(kernel)
    if atomic := next(form.used_atomics(kernel.body), None):
        if not has_leader:
            raise Refusal(Reason.ATOMIC_RESULT, atomic.callee, atomic.loc)
        require_no_waiting(kernel)
    for place in form.written_places(kernel.body):
        found = form.subscript(place)
        if found and qualifiers(pointee_of(found[0].type)).const:
            raise Refusal(Reason.UNSUPPORTED, "a store through a const pointer", place.loc)
    return kernel


def normal_form(
    source: Function,
    module: Module,
    machine: Machine,
    reassociate: bool,
    *,
    keeps_tests: bool = False,
) -> Kernel:
    """As `normalise`, with the arithmetic that the compilers for `machine` have."""
    is_cpu = machine.kind != "gpu"
    strict = is_cpu and not reassociate
    return normalise(source, module, strict=strict, has_leader=is_cpu, keeps_tests=keeps_tests)
