"""Turns subscripts that count bytes into subscripts that count elements.

    bytes[y * pitch + 4 * x + offset]       ->      floats[y * (pitch / 4) + x + offset / 4]

The guard tests that `pitch` and `offset` are multiples of the element's size.
"""

from dataclasses import replace

from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Var
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.reader import Reader
from polycl.polyhedral.model.symbols import NotAffine
from polycl.polyhedral.normalise import Kernel


class ElementViews:
    """`kernel` has the views that have been asked for."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def of(self, view: Var) -> Var:
        """An ordinary view with the start and the type of the byte view `view`."""
        views = self.kernel.views
        whole = views[view]
        for other in (whole, *(v for v in views if views[v] is whole)):
            if type(other) is Var and other.type == view.type:
                return other
        made = Var(view.name, view.type)
        self.kernel = replace(self.kernel, views=views | {made: whole})
        return made


def in_elements(offset: Poly, size: int, reader: Reader, at: Location | None) -> Poly:
    """`offset / size`. Raises `NotAffine` unless parameters alone decide whether that is exact."""
    symbols = reader.symbols

    def divided(value: Poly) -> Poly:
        whole = Poly.sum(
            (m, factor // size if not m or not factor % size else 0) for m, factor in value.terms
        )
        rest = value - whole * size
        if not rest:
            return whole
        if rest.constant is not None or symbols.varies(rest):
            raise NotAffine
        reader.require(reader.linear(symbols.derived(rest, "&", Poly.of(size - 1))), (0, 0), at)
        return whole + reader.linear(symbols.derived(rest, "/", Poly.of(size)))

    total = Poly()
    for stride, subscript in symbols.delinearise(offset).items():
        if stride.constant is not None or not subscript.content % size:
            total += stride * divided(subscript)
        else:
            total += divided(stride) * subscript
    return total
