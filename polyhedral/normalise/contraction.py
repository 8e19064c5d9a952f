"""Follows `#pragma OPENCL FP_CONTRACT`, and spells its effect without it."""

from polycl.ir.nodes import Binary, Block, Call, Declare, Evaluate, Node, Pragma, Ref, StmtExpr
from polycl.ir.rewrite import N, map_children, walk
from polycl.ir.types import Space, is_integral, qualifiers

_CLANGS = {"clangfpcontract(on)": True, "clangfpcontract(off)": False}


def clangs_setting(item: Node) -> bool | None:
    """What `item` sets, if it is clang's own spelling of the pragma."""
    return _CLANGS.get(item.text.replace(" ", "")) if isinstance(item, Pragma) else None


def contraction_after(item: Node, before: bool) -> bool:
    if isinstance(item, Pragma) and item.text.split()[1:2] == ["FP_CONTRACT"]:
        return item.text.split()[-1] != "OFF"
    return before if (setting := clangs_setting(item)) is None else setting


def unfused(node: N, contracts: bool) -> N:
    """`node` with each product that must not be fused in a statement of its own.

    `contracts` is the setting where it starts. A compiler folds products of literals first.
    """

    def visit(child: Node) -> Node:
        nonlocal contracts
        contracts = contraction_after(child, contracts)
        if isinstance(child, Declare) and qualifiers(child.var.type).space is Space.CONSTANT:
            return child
        new = unfused(child, contracts)
        if contracts or not isinstance(new, Binary) or new.op != "*" or is_integral(new.type):
            return new
        is_computed = any(isinstance(n, Ref | Call) for n in walk(new))
        return StmtExpr(new.type, Block((Evaluate(new),)), loc=new.loc) if is_computed else new

    return map_children(node, visit)
