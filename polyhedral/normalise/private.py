"""Keeps a work-item's own objects in arrays of scalars.

A struct is cut into *cells*, one for each run of bytes that accesses tie together. Any other object
is one cell. A cell has one element type, and other types are reached with shifts and masks:

    uint w[4];
    c = ((uchar *)w)[k];            c = (uchar)(w[k >> 2] >> (k & 3) * 8);
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd

from polycl.ir.build import assign, binary, cast, element, literal, ref, type_of
from polycl.ir.layout import size_of
from polycl.ir.nodes import Declare, Expr, Stmt, Var
from polycl.ir.types import INT, Array, Qualified, Scalar, Space, scalar_of
from polycl.polyhedral.normalise import bits
from polycl.polyhedral.normalise.addresses import Address, Offset
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.normalise.plain import leaf_of
from polycl.polyhedral.normalise.records import names_at


@dataclass(frozen=True, eq=False)
class _Cell:
    """`array` holds the bytes `span` of an object, as `word`s."""

    span: range
    word: Scalar
    array: Var

    def pieces(self, offset: Offset, t: Scalar) -> Iterator[tuple[Expr, Expr, Scalar]]:
        """The `t` at `offset`, in pieces that each lie in one word: that word, a shift, a type."""
        offset, size = offset.plus(-self.span.start), size_of(self.word)
        width = gcd(size, size_of(t), offset.divisor)
        piece = t if width == size_of(t) else bits.unsigned(8 * width)
        for at in (offset.plus(start) for start in range(0, size_of(t), width)):
            if at.step % size == 0:
                index, shift = at.counted_in(size), literal(at.constant % size * 8)
            else:
                count, each = at.counted_in(width), size // width
                index = binary(">>", count, each.bit_length() - 1)
                shift = binary("*", cast(binary("&", count, each - 1), INT), 8 * width)
            yield element(self.array, index), shift, piece


class PrivateObject:
    """Cells grow as accesses come. `is_stale` says that one has been replaced since it was used."""

    def __init__(self, var: Var, address_bits: int) -> None:
        self._var, self._address_bits = var, address_bits
        self._whole = range(size_of(var.type, address_bits))
        self._cells: dict[int, _Cell] = {}
        self._only: _Cell | None = None
        self.is_stale = False
        if word := scalar_of(leaf_of(var.type)):
            self._only = _new_cell(self._whole, word, var.name)

    @property
    def arrays(self) -> list[Var]:
        cells = [self._only] if self._only else (self._cells[at] for at in sorted(self._cells))
        return [cell.array for cell in dict.fromkeys(cells)]

    def holds_data_in(self, span: range) -> bool:
        return self._only is not None or any(at in self._cells for at in span)

    def element(self, address: Address, t: Scalar) -> Expr | None:
        """The lvalue of the `t` at `address`, if it is one whole element."""
        cell = self._cell(address, t)
        (word, _, piece), *_ = cell.pieces(address.offset, t)
        return word if piece == t == cell.word else None

    def load(self, address: Address, t: Scalar) -> Expr:
        pieces = self._cell(address, t).pieces(address.offset, t)
        return bits.joined([bits.extracted(*piece) for piece in pieces], t)

    def store(self, address: Address, value: Expr) -> list[Stmt]:
        t = type_of(value)
        cell, done = self._cell(address, t), list[Stmt]()
        pieces = list(cell.pieces(address.offset, t))
        if len(pieces) > 1:
            held = temporary("stored", t)
            done += (Declare(held), assign(held, value))
            value, pieces = ref(held), list(cell.pieces(address.pinned(done).offset, t))
        for at, (word, shift, piece) in enumerate(pieces):
            part = bits.extracted(value, literal(at * piece.bits), piece)
            done.append(assign(word, bits.inserted(word, shift, part)))
        return done

    def _cell(self, address: Address, t: Scalar) -> _Cell:
        """The cell with all the bytes that a `t` at `address` may take."""
        if self._only:
            return self._only
        start = address.offset.constant
        span = range(start, start + size_of(t))
        if address.offset.terms:
            span = address.within or self._whole or span
        cell = self._cells.get(span.start)
        if cell and span.stop <= cell.span.stop and (cell.span != span or t.bits <= cell.word.bits):
            return cell
        met = dict.fromkeys(self._cells[at] for at in span if at in self._cells)
        self.is_stale |= bool(met)
        runs = [*((cell.span, cell.word) for cell in met), (span, t)]
        _, word = max(runs, key=lambda run: (len(run[0]), run[1].bits))
        span = range(min(run.start for run, _ in runs), max(run.stop for run, _ in runs))
        path = names_at(self._var.type, span, self._address_bits)
        cell = _new_cell(span, word, temporary("_".join([self._var.name, *path]), word).name)
        self._cells |= dict.fromkeys(span, cell)
        return cell


def _new_cell(span: range, word: Scalar, name: str) -> _Cell:
    length = -(-len(span) // size_of(word))
    return _Cell(span, word, Var(name, Array(Qualified(word, Space.PRIVATE), length)))
