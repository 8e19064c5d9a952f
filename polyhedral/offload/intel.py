"""Steers plain kernels clear of faults in Intel's CPU runtime; see also `codegen.cpu.extremes`.

It turns a kernel's opening tests into bounds on its loop over work-items, and gets them wrong for
many sums of an id and arguments. It does not try where a side effect comes before the tests.
"""

from dataclasses import replace

from polycl.ir.build import declare, literal
from polycl.ir.nodes import Block, FeatureTest, Function, Module, Stmt
from polycl.ir.target import Machine
from polycl.ir.types import INT, Qualified
from polycl.polyhedral.codegen.cpu.extremes import hide_extremes, if_called, unknown_zero
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.vectorise.maths.library import ON_INTELS_CPU_RUNTIME


def shield_plain_kernels(module: Module, machine: Machine) -> Module:
    """Kernels that are optimised for a CPU need none of this, and are left alone."""
    zero = unknown_zero("polycl_zero", FileScope(module).internal, ON_INTELS_CPU_RUNTIME)

    def shielded(item: Stmt) -> Stmt:
        if isinstance(item, FeatureTest):
            then = item.then if machine.kind == "cpu" else tuple(map(shielded, item.then))
            return replace(item, then=then, otherwise=tuple(map(shielded, item.otherwise)))
        item = hide_extremes(item, zero)
        if not (isinstance(item, Function) and item.is_kernel and item.body):
            return item
        effect = declare(temporary("keep_tests", Qualified(INT, volatile=True)), literal(0))
        first = FeatureTest(ON_INTELS_CPU_RUNTIME, (effect,))
        return replace(item, body=Block((first, *item.body.stmts)))

    items = tuple(map(shielded, module.items))
    return replace(module, items=(*if_called(zero, *items), *items))
