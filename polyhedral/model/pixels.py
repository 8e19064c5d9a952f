"""The reads of images in a statement, where they are as good as reads of an array."""

from dataclasses import dataclass

from polycl.ir.nodes import (
    Assign,
    Call,
    Cast,
    Declare,
    Evaluate,
    Expr,
    Index,
    IntLit,
    Ref,
    Stmt,
    Var,
    VectorLit,
)
from polycl.ir.types import Vector, bare
from polycl.polyhedral.model.handles import ArrayId
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import Affine
from polycl.polyhedral.model.tree import Statement
from polycl.polyhedral.normalise.form import declared


@dataclass(frozen=True)
class Pixel:
    """`box[0] = call`, which reads `image` at the whole-number coordinates `position`."""

    box: Var
    call: Call
    image: ArrayId
    position: tuple[Poly, ...]

    @property
    def source(self) -> tuple[object, ...]:
        """All that the pixel depends on, but for its position. Float coordinates are filtered."""
        *others, coordinates = self.call.args
        return self.call.callee, *others, coordinates.type


def pixels(s: Statement) -> list[Pixel]:
    """The reads of 2-D images that every instance of `s` makes, at affine coordinates."""
    found, own = [], declared(*s.body)
    for part in s.body:
        match part:
            case Evaluate(
                Assign(value=Call(args=(Ref(var=image), *_, VectorLit(_, (x, y)))) as call)
            ):
                box, across, down = box_in(part), _poly(x), _poly(y)
                is_read = call.callee.startswith("read_image") and box in own
                if is_read and box and across is not None and down is not None:
                    found.append(Pixel(box, call, ArrayId(image.name), (across, down)))
    return found


def _poly(e: Expr) -> Poly | None:
    if isinstance(e, IntLit):
        return Poly.of(e.value)
    return e.operand.poly if isinstance(e, Cast) and isinstance(e.operand, Affine) else None


def box_of(e: Expr) -> Var | None:
    """The array of one vector whose element `e` is."""
    match e:
        case Index(base=Ref(var=box)) if isinstance(bare(e.type), Vector):
            return box
    return None


def box_in(s: Stmt) -> Var | None:
    """The variable that `s` declares, or the box that it fills."""
    if isinstance(s, Evaluate) and isinstance(s.expr, Assign):
        return box_of(s.expr.target)
    return s.var if isinstance(s, Declare) else None
