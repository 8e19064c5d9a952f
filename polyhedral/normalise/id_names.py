"""Finds the user's names for the ids, such as `row` in `row = get_global_id(1)`."""

from dataclasses import replace

from polycl.ir.nodes import Assign, Cast, Ref, Var
from polycl.ir.rewrite import walk
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.normalise.kernel import Kernel


def name_ids(kernel: Kernel) -> Kernel:
    names: dict[Var, str] = {}
    for node in walk(kernel.body):
        if isinstance(node, Assign) and isinstance(node.target, Ref):
            value = node.value.operand if isinstance(node.value, Cast) else node.value
            is_users = not node.target.var.name.startswith(PREFIX)
            if isinstance(value, Ref) and value.var in kernel.launch.queries and is_users:
                names.setdefault(value.var, node.target.var.name)
    return replace(kernel, id_names=names)
