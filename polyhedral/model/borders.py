"""Takes the clamps, mirrors and wrap-arounds out of subscripts, and says when that is right."""

import islpy as isl

from polycl.ir.build import cast, fold_casts, is_integer
from polycl.ir.nodes import Binary, Conditional, Expr, Node, Stmt
from polycl.ir.rewrite import rewrite
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, within
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Atom, Extreme, Poly
from polycl.polyhedral.model.reader import Reader
from polycl.polyhedral.model.symbols import LIMIT, Affine, NotAffine, affine

LEAST_PERIOD = 64
"""A remainder by a smaller constant is a pattern, not a wrap-around at a border."""

LONGEST_STEP = 4
"""The most elements between the pixels of neighbours."""


class Straightener:
    """Rewrites code that runs throughout `domain`, to give subscripts unit stride along `loop`.

    The result is right wherever all `tests` are at least 0, given the `assumptions` and that the
    parameters `used` are in range.
    """

    def __init__(self, model: Model, domain: isl.Set, loop: str) -> None:
        self._model, self._domain, self._loop = model, domain, loop
        self.tests: list[Poly] = []
        self.assumptions: list[Assumption] = []
        self.used: list[str] = []

    def straighten(self, s: Stmt) -> Stmt:
        return rewrite(s, self._rule)

    def _rule(self, node: Node) -> Node:
        if isinstance(node, Affine):
            return affine(node.poly.map_atoms(self._unclamp))
        is_border = isinstance(node, Conditional) or (isinstance(node, Binary) and node.op == "%")
        if not (isinstance(node, Expr) and is_border and is_integer(node)):
            return fold_casts(node)
        model = self._model
        reader = Reader(model.symbols, {}, model.kernel.invariant, self._domain & model.context)
        try:
            value, tests = (
                self._unfold(node, reader)
                if isinstance(node, Conditional)
                else self._unwrap(node, reader)
            )
            self._accept(reader, tests)
        except NotAffine:
            return node
        return value

    def _unclamp(self, atom: Atom) -> Poly:
        """Take the side that moves with the loop or, of two that do, the one going forwards."""
        if not isinstance(atom, Extreme):
            return Poly.of(atom)

        def rank(side: Poly) -> tuple[bool, bool]:
            return side.involves([self._loop]), side.coefficient(self._loop) == Poly.of(1)

        limit, moving = sorted((atom.left, atom.right), key=rank)
        if rank(limit) == rank(moving):
            return Poly.of(atom)
        self.tests.append(moving - limit if atom.op == "max" else limit - moving)
        return moving

    def _follows(self, e: Expr, reader: Reader) -> bool:
        trial = Reader(reader.symbols, {}, self._model.kernel.invariant, reader.domain)
        try:
            return trial.modular(e).coefficient(self._loop) == Poly.of(1)
        except NotAffine:
            return False

    def _unfold(self, e: Conditional, reader: Reader) -> tuple[Expr, list[Poly]]:
        """Take the one arm that has unit stride along the loop."""
        follows = [self._follows(arm, reader) for arm in (e.then, e.otherwise)]
        if all(follows):
            return self._neighbour(e, reader)
        if not any(follows):
            raise NotAffine
        taken = reader.condition(e.condition)
        pieces = (taken if follows[0] else taken.complement()).coalesce().get_basic_sets()
        if len(pieces) != 1 or pieces[0].dim(isl.dim_type.div):
            raise NotAffine
        return e.then if follows[0] else e.otherwise, sets.constraints(pieces[0])

    def _neighbour(self, e: Conditional, reader: Reader) -> tuple[Expr, list[Poly]]:
        """`x == 0 ? c : c - 1` and `x < n - 1 ? c + 1 : c` step towards a border, unless at it."""
        gap = (reader.modular(e.then) - reader.modular(e.otherwise)).constant
        if not gap or abs(gap) > LONGEST_STEP:
            raise NotAffine
        holds = reader.condition(e.condition)
        for arm, where, step in ((e.then, holds, gap), (e.otherwise, holds.complement(), -gap)):
            for piece in where.coalesce().get_basic_sets():
                tests = sets.constraints(piece)
                if len(tests) != 1 or piece.dim(isl.dim_type.div):
                    continue
                direction = tests[0].factor(self._loop)
                edge = tests[0] - Poly.of(self._loop) * direction
                is_near = edge.constant is not None and abs(edge.constant) < LEAST_PERIOD
                is_border = direction == (1 if is_near else -1) and not reader.symbols.varies(edge)
                if is_border and step * direction < 0:
                    return arm, tests
        raise NotAffine

    def _unwrap(self, e: Expr, reader: Reader) -> tuple[Expr, list[Poly]]:
        """`(x + n) % n` is `x` from 0 to `n`."""
        assert isinstance(e, Binary)
        value, period = reader.exact(e.left), reader.exact(e.right)
        is_long = period and (period.constant is None or period.constant >= LEAST_PERIOD)
        if not is_long or reader.symbols.varies(period) or not self._follows(e.left, reader):
            raise NotAffine
        iterations, rest = value.divide(period)
        if iterations.constant is None or iterations.constant < 0:
            raise NotAffine
        rest, period = reader.linear(rest), reader.linear(period)
        return cast(affine(rest), e.type), [rest, period - rest - 1]

    def _accept(self, reader: Reader, tests: list[Poly]) -> None:
        """Where an unsigned value must not be negative, that is a test and not an assumption."""
        symbols, assumptions = reader.symbols, []
        for need in reader.needs:
            low, high = need.limits
            if low == 0:
                tests.append(reader.linear(need.value))
            limits = (low or -LIMIT - 1, high)
            assumptions += within(
                symbols, need.value, limits, self._domain & need.where, need.location
            )
        self.tests += tests
        self.assumptions += assumptions
        self.used += reader.used
