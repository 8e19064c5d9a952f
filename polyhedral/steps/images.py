"""Reads of an image as reads of an array."""

from dataclasses import dataclass, replace

import islpy as isl

from polycl.ir.build import assign, cast, element, long
from polycl.ir.nodes import (
    Assign,
    Call,
    Cast,
    Declare,
    Evaluate,
    Expr,
    Index,
    IntLit,
    Node,
    Ref,
    Stmt,
    Swizzle,
    Var,
    VectorLit,
)
from polycl.ir.rewrite import map_children, variables, walk
from polycl.ir.types import INT, Array, Qualified, Space, Vector, bare, element_of
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import Affine, affine
from polycl.polyhedral.model.tree import Statement, map_statements, nest, places, splice, statements
from polycl.polyhedral.normalise.form import declared, temporary
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import Step

MAX_SIDE = 1 << 12


@dataclass(frozen=True)
class Pixel:
    """`box[0] = read_image(..., (x, y))` at the top of a statement. `source` is the call less (x, y)."""

    box: Var
    call: Call
    position: tuple[Poly, ...]

    @property
    def source(self) -> tuple[object, ...]:
        return self.call.callee, *self.call.args[:-1]

    @property
    def image(self) -> str:
        return variables(self.call.args[0])[0].name


def pixels(s: Statement) -> list[Pixel]:
    """The reads of 2-D images that every instance of `s` makes, at affine coordinates."""
    found, own = [], declared(*s.body)
    for part in s.body:
        match part:
            case Evaluate(
                Assign(
                    _, Index(base=Ref(var=box)), Call(args=(Ref(), *_, VectorLit(_, xy))) as call
                )
            ):
                position = [_poly(coordinate) for coordinate in xy]
                is_read = call.callee.startswith("read_image") and box in own
                if is_read and len(xy) == 2 and None not in position:
                    found.append(Pixel(box, call, tuple(p for p in position if p is not None)))
    return found


def _poly(e: Expr) -> Poly | None:
    if isinstance(e, IntLit):
        return Poly.of(e.value)
    return e.operand.poly if isinstance(e, Cast) and isinstance(e.operand, Affine) else None


@dataclass(frozen=True)
class Fetch(Step):
    """Read each pixel that a loop needs of `image` once, ahead of it, into one plane a channel.

        for y, x, v, u: S(read(x + u, y + v))   ->  for each such (b, a): t[b][a] = read(a, b)
                                                    for y, x, v, u: S(t[y + v][x + u])

    Where the pixels' extent is not bounded, it is assumed to be at most `width` by `height`. An
    image that is read cannot be written, so nothing can depend on the order.
    """

    image: str
    loop: str
    width: int
    height: int
    at: str

    def apply(self, model: Model) -> Model:
        loop, around = model.loop(self.loop, self.at), model.place(self.at).iterators
        chosen = [p for p in pixels(model.place(self.at).statement) if p.image == self.image]
        if (
            not chosen
            or not 0 < min(self.width, self.height) <= max(self.width, self.height) <= MAX_SIDE
        ):
            raise Refusal(Reason.BAD_STEP, f"{self.at} reads no window of the image '{self.image}'")
        outer, first = around[: around.index(self.loop)], chosen[0]
        reads = {
            s: [p for p in pixels(s) if p.source == first.source] for s in statements(loop.body)
        }
        inner = [name for place in places((loop,)) for name in place.iterators]
        names = [model.symbols.companion("the", axis) for axis in ("column", "row")]
        area = sets.union(
            sets.eliminate(
                s.domain
                & sets.intersection(
                    sets.compare(Poly.of(n), "==", c)
                    for n, c in zip(names, p.position, strict=True)
                ),
                inner,
            )
            for s, found in reads.items()
            for p in found
        )
        (left, width, needs), (top, height, more) = (
            _side(model, area, names, name, limit)
            for name, limit in zip(names, (self.width, self.height), strict=True)
        )
        channels = sorted(
            {c for s, found in reads.items() for c in _channels(s, [p.box for p in found])}
        )
        t = element_of(first.call.type)
        assert t is not None
        planes = temporary(
            self.image, Array(Qualified(t, Space.PRIVATE), len(channels) * width * height)
        )

        def cell(position: tuple[Poly, ...], channel: int) -> Expr:
            row = position[1] - top + channels.index(channel) * height
            return element(planes, affine(row * width + position[0] - left))

        def change(s: Statement) -> Statement:
            at = {p.box: p.position for p in reads[s]}

            def visit(node: Node) -> Node:
                if isinstance(node, Swizzle) and (box := _box(node.base)) in at and box:
                    return cell(at[box], node.components[0])
                return map_children(node, visit)

            kept = (part for part in s.body if _filled(part) not in at)
            return replace(s, body=tuple(map_children(part, visit) for part in kept))

        here, box = tuple(map(Poly.of, names)), replace(first.box)
        whole = element(box, long(0))
        xy = VectorLit(Vector(INT, 2), tuple(cast(affine(c), INT) for c in here))
        body = [Declare(box), assign(whole, replace(first.call, args=(*first.call.args[:-1], xy)))]
        body += (assign(cell(here, c), Swizzle(t, whole, (c,))) for c in channels)
        fetch = Statement(model.new_name("fetch"), area, tuple(body), first.call.loc)
        tree = splice(
            model.tree, loop, (*nest(reversed(names), (fetch,)), *map_statements((loop,), change))
        )
        return replace(model, tree=tree, private={**model.private, planes: tuple(outer)}).assuming(
            needs + more
        )


def _side(
    model: Model, area: isl.Set, names: list[str], name: str, limit: int
) -> tuple[Poly, int, list[Assumption]]:
    """Where `area` starts along `name`, how long it is at most, and what that takes for granted."""
    found = sets.bounds(area, Poly.of(name), names)
    if found is None:
        raise Refusal(Reason.BAD_STEP, "the pixels have no bounds")
    offset = Poly.of(name) - found[0]
    last = sets.greatest(area, offset)
    if last is not None and last < limit:
        return found[0], last + 1, []
    needs = never(
        model.symbols,
        area & sets.compare(offset, ">=", limit),
        f"a tile reads at most {limit} pixels across",
    )
    if rules_out(model.symbols, needs, area):
        raise Refusal(Reason.BAD_STEP, f"the pixels are more than {limit} across")
    return found[0], limit, needs


def _box(e: Expr) -> Var | None:
    return (
        e.base.var
        if isinstance(e, Index) and isinstance(e.base, Ref) and isinstance(bare(e.type), Vector)
        else None
    )


def _filled(s: Stmt) -> Var | None:
    """The box that `s` declares or fills."""
    if isinstance(s, Evaluate) and isinstance(s.expr, Assign):
        return _box(s.expr.target)
    return s.var if isinstance(s, Declare) else None


def _channels(s: Statement, boxes: list[Var]) -> list[int]:
    return [
        n.components[0] for n in walk(*s.body) if isinstance(n, Swizzle) and _box(n.base) in boxes
    ]
