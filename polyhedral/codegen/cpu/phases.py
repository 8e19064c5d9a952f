"""Puts a phase's scheduled loops ahead of its plain ones, behind a guard of their own.

    is_done = 0;
    if (the model's assumptions hold) { the scheduled loops;  is_done = 1; }
    if (!is_done) the plain loops

The guard runs each time that the phase does, since its parameters may be anything that is uniform.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from polycl.ir.build import assign, declare, is_integer, literal, negation, ref, when
from polycl.ir.nodes import Block, Comment, Declare, Node, Stmt, Var
from polycl.ir.rewrite import rewrite, variables
from polycl.ir.types import INT
from polycl.polyhedral.codegen.guard import guard
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.codegen.size import require_size
from polycl.polyhedral.codegen.storage import allocate
from polycl.polyhedral.groups.phases import Phase, Phased
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.normalise.form import declared, temporary


@dataclass(frozen=True)
class ScheduledPhase:
    """`code` sets `is_done` if it runs the phase. It may use these `views` of the kernel's."""

    code: list[Stmt]
    is_done: Var
    views: Mapping[Var, Var]


def generate_phase(model: Model, *, force: bool) -> ScheduledPhase:
    with sets.budget("generating loops"):
        loops = IslTree(*allocate(model), model.symbols).code(model.context)
    require_size(loops, model.max_nodes)
    with sets.budget("simplifying the guard"):
        tests = guard(model, force=force)
    known, is_done = declared(*tests.statements), temporary("is_done", INT)
    needed = model.symbols.definitions(loops, known)
    work = [Block((*needed, *loops)), assign(is_done, literal(1))]
    return ScheduledPhase(tests.around(work), is_done, model.kernel.views)


def with_schedules(phased: Phased, scheduled: Mapping[str, ScheduledPhase]) -> Phased:
    """A guard may read a variable ahead of the test under which it is set, so those start as 0."""
    read = {*variables(*(s for own in scheduled.values() for s in own.code))}

    def rule(node: Node) -> Node:
        if isinstance(node, Declare) and node.var in read and is_integer(ref(node.var)):
            return node if node.init else declare(node.var, literal(0))
        if not (isinstance(node, Phase) and (own := scheduled.get(node.name))):
            return node
        plain = when(negation(ref(own.is_done)), [node])
        opening = Comment(f"Phase {node.name}, by its schedule where that is legal.")
        return Block((opening, declare(own.is_done, literal(0)), *own.code, *plain))

    return replace(phased, body=[rewrite(s, rule) for s in phased.body])
