"""The normal form that analysis works on: its rules, a check of them, and questions about it.

* The statements are `Declare`, `If`, `While`, `For`, and `Evaluate` of a plain assignment, of a
  builtin with effects, or of the assignment of such a builtin's result. Nothing jumps.
* `For` declares its own counter, which only its step changes.
* All other expressions are pure, and all of their parts can be evaluated: nothing that loads or
  divides hides behind `?:`, `&&` or `||`.
* Every conversion is explicit. No function of the user's is called, and no work-item function.
* Variables are scalars or one-dimensional arrays. Memory is reached only as `array[index]`, and as
  `vload_half(index, array)` or `vstore_half(x, index, array)`, where `array` is a variable that
  never changes. The index of a `ByteView` counts bytes.
* Structs occur only as arguments of the kernel, whose members are read.
* Vectors occur only as arguments and results of builtins that mix their components.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from polycl.ir import builtins
from polycl.ir.build import LOGICAL, conjuncts, element, is_integer, long, type_of
from polycl.ir.builtins import Effect
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    Declare,
    Deref,
    Evaluate,
    Expr,
    For,
    If,
    Increment,
    Index,
    IntLit,
    Member,
    Node,
    Ref,
    Stmt,
    StmtExpr,
    Swizzle,
    Unary,
    Var,
    While,
)
from polycl.ir.rewrite import children, map_children, rewrite, walk
from polycl.ir.types import (
    VOID,
    Array,
    Attribute,
    Pointer,
    Qualified,
    Space,
    Type,
    Vector,
    bare,
    pointee_of,
    qualifiers,
    scalar_of,
)
from polycl.polyhedral.launch import PREFIX


@dataclass(frozen=True, eq=False, slots=True)
class ByteView(Var):
    """A pointer to scalars whose subscripts count bytes, for offsets that may be any number."""


def scale_of(array: Var) -> int:
    """By how much a subscript of `array` grows from one element to the next."""
    return type_of(element(array, long(0))).bits // 8 if isinstance(array, ByteView) else 1


def temporary(hint: str, t: Type) -> Var:
    return Var(PREFIX + hint.removeprefix(PREFIX), t)


def buffer_for(var: Var, copies: int, suffix: str) -> Var:
    """A private array with room for `copies` of the scalar or array `var`."""
    t, length = elements_of(var)
    buffer = temporary(var.name + suffix, Array(t, copies * length))
    return replace(buffer, attributes=(Attribute("aligned", "64"),))


def elements_of(var: Var) -> tuple[Type, int]:
    t = bare(var.type)
    return (t.element, t.length or 1) if isinstance(t, Array) else (Qualified(t, Space.PRIVATE), 1)


def is_array(var: Var) -> bool:
    return isinstance(bare(var.type), Array | Pointer)


def effect_of(e: Node) -> Effect:
    """A generated function that takes a pointer loads through it, or stores if it has no result."""
    if not isinstance(e, Call):
        return Effect.NONE
    if not e.builtin and any(isinstance(bare(arg.type), Pointer) for arg in e.args):
        return Effect.OUTPUT if e.type == VOID else Effect.READS
    known = builtins.lookup(e.callee) if e.builtin else None
    return known.effect if known else Effect.NONE


def has_effect(e: Node) -> bool:
    """Whether `e` itself is a call that changes something."""
    return isinstance(e, Call) and effect_of(e) not in (Effect.NONE, Effect.LAUNCH, Effect.READS)


def is_image_size(e: Node) -> bool:
    """Whether `e` asks for a side of an image, which is as invariant as an argument."""
    return isinstance(e, Call) and e.callee in (
        "get_image_width",
        "get_image_height",
        "get_image_depth",
    )


def is_load(e: Node) -> bool:
    return isinstance(e, (Index, Deref)) or (isinstance(e, Call) and effect_of(e) is Effect.READS)


def may_trap(e: Node) -> bool:
    if not (isinstance(e, Binary) and e.op in ("/", "%") and is_integer(e)):
        return False
    return not (isinstance(e.right, IntLit) and e.right.value > 0)


def is_speculatable(*roots: Node) -> bool:
    """Whether `roots` may be run where the program would not have: no memory, and no traps."""
    return not any(is_load(n) or may_trap(n) or has_effect(n) for n in walk(*roots))


def is_product(e: Expr) -> bool:
    """Whether `e` is something that a compiler may fuse with a sum around it."""
    if isinstance(e, Unary) and e.op == "-":
        return is_product(e.operand)
    return isinstance(e, Binary) and e.op == "*" and not is_integer(e)


def subscript(e: Node) -> tuple[Var, Expr] | None:
    """The array and the index, if `e` itself reaches memory."""
    match e:
        case Index(base=Ref(var=array)) if is_array(array):
            return array, e.index
        case Call(args=(*_, index, Ref(var=array))) if e.callee.startswith(HALF_ACCESSES):
            return array, index
    return None


def space_of(e: Node) -> Space | None:
    """The address space, if `e` itself reaches memory and its array names one."""
    found = subscript(e)
    return qualifiers(pointee_of(found[0].type)).space if found else None


HALF_ACCESSES = ("vload_half", "vstore_half")


def with_subscript(e: Expr, array: Var, index: Expr) -> Expr:
    """The access `e`, made to `array[index]` instead."""
    base = Ref(bare(array.type), array)
    if isinstance(e, Call):
        return replace(e, args=(*e.args[:-2], index, base))
    return Index(e.type, base, index, loc=e.loc)


def root(place: Expr) -> Expr:
    """The variable or the element of memory that the lvalue `place` is, or is a part of."""
    while True:
        match place:
            case Member(base=inner) | Swizzle(base=inner):
                place = inner
            case Index(base=Cast(operand=inner)) if isinstance(bare(inner.type), Array):
                place = inner
            case Index(base=inner) if isinstance(bare(inner.type), Vector):
                place = inner
            case _:
                return place


def written_places(*roots: Node) -> Iterator[Expr]:
    """The root of everything that `roots` assign to, or hand to a builtin to write to."""
    for node in walk(*roots):
        if isinstance(node, (Assign, Increment)):
            yield root(node.target)
        elif isinstance(node, AddressOf):
            yield root(node.operand)
        elif isinstance(node, Call) and has_effect(node) and subscript(node):
            yield node


def assigned(*roots: Node) -> dict[Var, None]:
    """The variables that `roots` change as a whole or in part, arrays aside, as an ordered set."""
    return {p.var: None for p in written_places(*roots) if isinstance(p, Ref)}


def declared(*roots: Node) -> dict[Var, None]:
    return {n.var: None for n in walk(*roots) if isinstance(n, Declare)}


def touches_memory(*roots: Node) -> bool:
    """Whether `roots` change anything other than variables."""
    stores = any(not isinstance(p, Ref) for p in written_places(*roots))
    return stores or any(has_effect(n) for n in walk(*roots))


def used_atomics(*roots: Node) -> Iterator[Call]:
    """The atomics whose results are assigned. Those depend on the order of the work-items."""
    values = (n.value for n in walk(*roots) if isinstance(n, Assign))
    return (e for e in values if isinstance(e, Call) and effect_of(e) is Effect.ATOMIC)


def has_barrier(*roots: Node) -> bool:
    return any(effect_of(n) is Effect.BARRIER for n in walk(*roots))


def has_loop(*roots: Node) -> bool:
    return any(isinstance(n, (For, While)) for n in walk(*roots))


def required_clear(test: Expr) -> set[Var]:
    """The scalar variables that must be 0 for `test` to hold."""
    flags = set()
    for part in conjuncts(test):
        match part:
            case Unary(_, "!", Ref(t, var)) | Binary(_, "==", Ref(t, var), IntLit(value=0)):
                flags |= {var} if scalar_of(t) else set()
    return flags


def counter_of(loop: For) -> tuple[Var, Expr]:
    """A loop's counter and its first value."""
    (start,) = loop.init
    assert isinstance(start, Declare) and start.init is not None
    return start.var, start.init


def unblocked(stmts: Iterable[Stmt]) -> Iterator[Stmt]:
    """`stmts`, with each block among them replaced by what it holds."""
    for s in stmts:
        yield from unblocked(s.stmts) if isinstance(s, Block) else [s]


def map_blocks(s: Stmt, change: Callable[[tuple[Stmt, ...]], Iterable[Stmt]]) -> Stmt:
    """`s` with `change` applied to the statements of each of its bodies."""
    if isinstance(s, Block):
        return Block(tuple(change(s.stmts)))
    return map_children(s, lambda c: Block(tuple(change(c.stmts))) if isinstance(c, Block) else c)


def renamed(names: dict[Var, Var], n: Node) -> Node:
    """A rule for `rewrite` that exchanges variables, in declarations too."""
    return replace(n, var=names[n.var]) if isinstance(n, (Ref, Declare)) and n.var in names else n


def rename(stmts: Iterable[Stmt], names: dict[Var, Var]) -> list[Stmt]:
    return [rewrite(s, lambda n: renamed(names, n)) for s in stmts]


def check(body: Block, *, has_pointers: bool = False) -> None:
    """Assert that `body` is in normal form, but for any pointers that are yet to be resolved."""
    for node in walk(body):
        if isinstance(node, Stmt):
            assert isinstance(node, Block | Declare | Evaluate | If | While | For), node
        assert not isinstance(node, Increment | StmtExpr), node
        assert has_pointers or not isinstance(node, Deref), node
        assert not (isinstance(node, Cast) and node.implicit), node
        assert not (isinstance(node, Assign) and node.op), node
        if isinstance(node, Call):
            assert node.builtin and effect_of(node) is not Effect.LAUNCH, node
        if isinstance(node, Conditional):
            assert is_speculatable(node.then, node.otherwise), node
        if isinstance(node, Binary) and node.op in LOGICAL:
            assert is_speculatable(node.right), node
        if isinstance(node, Expr) and not isinstance(node, Assign):
            assert not any(isinstance(c, Assign) or has_effect(c) for c in children(node)), node
