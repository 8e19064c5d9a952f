"""Loads and stores that go through whole vectors of memory and a shuffle in registers."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from polycl.ir.build import assign, binary, chain, element, long, type_of, when
from polycl.ir.nodes import Declare, Expr, Index, Reinterpret, Var, VectorLit
from polycl.ir.types import (
    INT,
    LONG,
    VECTOR_LANES,
    Array,
    Qualified,
    Scalar,
    Space,
    Vector,
    integer,
)
from polycl.polyhedral.analysis.access_patterns import array_of, index_of
from polycl.polyhedral.normalise.form import scale_of, temporary
from polycl.polyhedral.vectorise.accesses import Accessor
from polycl.polyhedral.vectorise.operations import convert, pick, shape, vector_of


class Shuffler(Accessor):
    def _rows(self, access: Expr) -> list[Expr]:
        """For each lane, the vector of memory that starts at its element."""
        starts = (self.in_lane(index_of(access), lane) for lane in range(self.lanes))
        return [self.contiguous(access, start) for start in starts]

    def new_block(self, access: Expr) -> Var:
        """An array of as many vectors as there are lanes."""
        row = Qualified(vector_of(access.type, self.lanes), Space.PRIVATE)
        block = temporary("block", Array(row, self.lanes))
        self.out.append(Declare(block))
        return block

    def load_transposed(self, access: Expr) -> Var:
        """A block whose vector `t` holds each lane's element `t` places after `access`."""
        block, rows = self.new_block(access), self._rows(access)
        columns = (
            self._transpose_by_quads(rows) if self._is_quads(rows[:4]) else self._transpose(rows)
        )
        self.out += (assign(element(block, long(t)), column) for t, column in enumerate(columns))
        return block

    def store_transposed(self, access: Expr, block: Var) -> None:
        rows = self._transpose([element(block, long(t)) for t in range(self.lanes)])
        self.out += map(assign, self._rows(access), rows)

    def _transpose(self, rows: list[Expr]) -> list[Expr]:
        """Each round sends the even lanes of two neighbouring rows to the top half and the odd
        lanes to the bottom half, which rotates the bits of an element's number by one.
        """
        t = shape(rows[0])
        halves = [list(range(parity, t.lanes, 2)) for parity in (0, 1)]
        for _ in range(t.lanes.bit_length() - 1):
            rows = [self.keep(row, "row") for row in rows]
            pairs = list(zip(rows[::2], rows[1::2], strict=True))
            rows = [
                VectorLit(t, (pick(a, half), pick(b, half))) for half in halves for a, b in pairs
            ]
        return rows

    def _transpose_by_quads(self, rows: list[Expr]) -> list[Expr]:
        """Loads of 128 bits do the work of the shuffles that would cross between them."""
        rows, lanes = [self.keep(row, "row") for row in rows], range(self.lanes)
        blocks = (
            [_select(rows, [(n - n % 4 + row, first + n % 4) for n in lanes]) for row in range(4)]
            for first in lanes[::4]
        )
        return [column for block in blocks for column in self._transpose_quads(block)]

    def _span(self, group: Sequence[Expr]) -> list[Expr]:
        """The vectors of memory that an interleave group covers, over all lanes."""
        first = long(self.in_lane(index_of(group[0]), 0))
        length = self.lanes * scale_of(array_of(group[0]))
        return [
            self.contiguous(group[0], binary("+", first, at * length)) for at in range(len(group))
        ]

    def load_interleaved(self, group: Sequence[Expr]) -> dict[Expr, Expr]:
        """The vector for each access of `group`."""
        if word := _word_for(group):
            return self._unpacked(group, self._words(group, word))
        return dict(zip(group, self.separated(self._span(group)), strict=True))

    def _words(self, group: Sequence[Expr], word: Scalar) -> Expr:
        first = self.memory.address(array_of(group[0]), self.in_lane(index_of(group[0]), 0))
        return self.memory.words_at(first, Vector(word, self.lanes))

    def _unpacked(self, group: Sequence[Expr], words: Expr) -> dict[Expr, Expr]:
        words, t = self.keep(words, "packed"), type_of(group[0])
        shifted = (binary(">>", words, at * t.bits) if at else words for at in range(len(group)))
        return {
            e: self.keep(convert(own, t), "member") for e, own in zip(group, shifted, strict=True)
        }

    def _packed(self, values: Sequence[Expr], word: Scalar) -> Expr:
        bits = word.bits // len(values)
        own = (convert(convert(self.value(e), integer(bits, signed=False)), word) for e in values)
        return chain("|", (binary("<<", e, at * bits) if at else e for at, e in enumerate(own)))

    def load_records(self, group: Sequence[Expr]) -> dict[Expr, Expr]:
        """Likewise, where each lane's elements are neighbours but the lanes are anywhere."""
        t, records = vector_of(group[0].type, self.lanes), self._records(group, self.active)
        if word := _word_for(group):
            words = tuple(Reinterpret(word, record) for record in records)
            return self._unpacked(group, VectorLit(Vector(word, self.lanes), words))
        each = self.lanes // len(group)
        span = [VectorLit(t, tuple(records[at : at + each])) for at in range(0, self.lanes, each)]
        return dict(zip(group, self.separated(span), strict=True))

    def store_records(self, group: Sequence[Expr], values: Sequence[Expr]) -> None:
        lanes, size = range(self.lanes), len(group)
        if word := _word_for(group):
            words, t = (
                self.keep(self._packed(values, word), "packed"),
                vector_of(group[0].type, size),
            )
            own: list[Expr] = [Reinterpret(t, pick(words, [lane])) for lane in lanes]
        else:
            members = [self.keep(self.value(value), "member") for value in values]
            span = [self.keep(vector, "interleaved") for vector in self.interleaved(members)]
            places = (divmod(lane * size, self.lanes) for lane in lanes)
            own = [pick(span[which], [*range(first, first + size)]) for which, first in places]
        for lane, store in enumerate(map(assign, self._records(group, None), own)):
            self.out += when(pick(self.active, [lane]), [store]) if self.active else [store]

    def _records(self, group: Sequence[Expr], mask: Expr | None) -> list[Expr]:
        starts = self.each_index(index_of(group[0]), mask)
        return [self.memory.at(array_of(group[0]), start, len(group)) for start in starts]

    def separated(self, span: Sequence[Expr]) -> list[Expr]:
        """A vector for each field of the records that lie in `span`."""
        t, lanes = shape(span[0]).element, range(self.lanes)
        span, step = [self.keep(_widened(vector), "interleaved") for vector in span], len(span)
        if self._is_quads(span):
            rows = [_select(span, [divmod(c, self.lanes) for c in row]) for row in self._quads()]
            members = self._transpose_quads(rows)
        else:
            places = (
                [divmod(lane * step + at, self.lanes) for lane in lanes] for at in range(step)
            )
            members = [self.keep(_select(span, own), "member") for own in places]
        return [convert(own, t) for own in members]

    def store_interleaved(self, group: Sequence[Expr], values: Sequence[Expr]) -> None:
        if word := _word_for(group):
            packed = self._packed(values, word)
            self.out.append(assign(self._words(group, word), packed))
            return
        members = [self.keep(self.value(value), "member") for value in values]
        self.out += map(assign, self._span(group), self.interleaved(members))

    def interleaved(self, members: list[Expr]) -> Iterator[Expr]:
        places = [divmod(c, len(members))[::-1] for c in range(len(members) * self.lanes)]
        t, members = shape(members[0]).element, [self.keep(_widened(e), "wide") for e in members]
        if self._is_quads(members):
            members = self._transpose_quads(members)
            for which, row in enumerate(self._quads()):
                for lane, cell in enumerate(row):
                    places[cell] = which, lane
        for at in range(0, len(places), self.lanes):
            yield convert(_select(members, places[at : at + self.lanes]), t)

    def _is_quads(self, vectors: Sequence[Expr]) -> bool:
        """Shuffles within 128 bits are the cheapest, and suit records of four 32-bit values."""
        return len(vectors) == 4 < self.lanes and shape(vectors[0]).element.bits == 32

    def _quads(self) -> list[list[int]]:
        """Four rows of places in memory: row `r` has the records of lanes `r`, `r + 4`, ..."""
        lanes = range(self.lanes)
        return [[4 * (lane - lane % 4 + row) + lane % 4 for lane in lanes] for row in range(4)]

    def _transpose_quads(self, rows: Sequence[Expr]) -> list[Expr]:
        """Transposes each block of four lanes of the four `rows`.

        The second round moves 64-bit lanes, or Intel's compiler would merge both into slower ones.
        """

        def unpacked(pair: Sequence[Expr], t: Vector, half: int) -> Expr:
            """One `half` of each 128 bits of the `pair`, in alternate lanes of type `t`."""
            each = 64 // t.element.bits
            lanes = (lane for lane in range(t.lanes) if lane // each % 2 == half)
            both = [e if shape(e) == t else Reinterpret(t, e) for e in pair]
            return self.keep(_select(both, [(at, n) for n in lanes for at in (0, 1)]), "member")

        rows, t = [self.keep(row, "row") for row in rows], shape(rows[0])
        halves = [[unpacked(pair, t, half) for pair in (rows[:2], rows[2:])] for half in (0, 1)]
        wide = Vector(LONG, t.lanes // 2)
        return [Reinterpret(t, unpacked(pair, wide, half)) for pair in halves for half in (0, 1)]


def _widened(vector: Expr) -> Expr:
    """On AMD's cores, Intel's compiler shuffles narrow lanes with SSE4a instructions, each of which
    stalls the vectors around it for over a hundred cycles.
    """
    t = shape(vector).element
    return convert(vector, INT) if t.is_integer and t.bits < INT.bits else vector


def _word_for(group: Sequence[Expr]) -> Scalar | None:
    """The integer that holds a whole record of narrow ones, which shifts then take apart."""
    t, is_plain = type_of(group[0]), isinstance(group[0], Index)
    is_narrow = is_plain and t.is_integer and t.bits < INT.bits and len(group) in (2, 4)
    return integer(t.bits * len(group), signed=False) if is_narrow else None


def _select(vectors: list[Expr], sources: list[tuple[int, int]]) -> Expr:
    """The vector of the given (vector, lane) pairs."""
    parts = []
    for which, run in groupby(sources, key=lambda source: source[0]):
        lanes = [lane for _, lane in run]
        pieces = [lanes] if len(lanes) in VECTOR_LANES else [[lane] for lane in lanes]
        parts += [pick(vectors[which], piece) for piece in pieces]
    return VectorLit(shape(vectors[0]), tuple(parts))
