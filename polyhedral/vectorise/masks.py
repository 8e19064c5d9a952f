"""Masked loads and stores, gathers and scatters, as small functions of the output.

OpenCL C has no masked accesses, and LLVM's own cannot be declared. But its loop vectoriser makes
them of a plain loop over the lanes, provided that the mask and the values are in private arrays.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from polycl.ir.build import (
    assign,
    binary,
    cast,
    count,
    declare,
    element,
    literal,
    long,
    negation,
    ref,
    when,
)
from polycl.ir.nodes import (
    Block,
    Call,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    Function,
    Index,
    Ref,
    Return,
    Stmt,
    Var,
    VectorLit,
)
from polycl.ir.target import Machine
from polycl.ir.types import (
    INT,
    VOID,
    Array,
    Attribute,
    Pointer,
    Qualified,
    Scalar,
    Space,
    Type,
    Vector,
    bare,
    integer,
    pointee_of,
    qualifiers,
)
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.normalise.form import scale_of, temporary
from polycl.polyhedral.vectorise.operations import (
    UnalignedVectors,
    convert,
    pick,
    ramp,
    reduce_mask,
    resize,
    shape,
    splat,
    vector_of,
)

_AVX512_BYTES = 64


class VectorMemory(UnalignedVectors):
    """`functions` gathers those that are called. Their names start with `prefix`."""

    def __init__(self, prefix: str, specifiers: tuple[str, ...], machine: Machine) -> None:
        super().__init__(prefix)
        self._specifiers, self._machine = specifiers, machine
        self.functions: dict[str, Function] = {}

    def spill(self, vector: Expr, hint: str) -> tuple[Var, list[Stmt]]:
        """A private array, and the statements that put the lanes of `vector` there."""
        array = self.lanes_array(shape(vector).element, shape(vector).lanes, hint)
        return array, [Declare(array), assign(self.whole(array), vector)]

    @staticmethod
    def lanes_array(t: Type, lanes: int, hint: str) -> Var:
        return temporary(hint, Array(Qualified(vector_of(t, lanes).element, Space.PRIVATE), lanes))

    def whole(self, array: Var) -> Expr:
        assert isinstance(array.type, Array) and array.type.length
        return self.at(array, long(0), array.type.length)

    def masked_load(self, first: Expr, mask: Expr) -> Expr:
        """The vector at the pointer `first`, with 0 in the idle lanes."""
        lanes = shape(mask).lanes
        t = vector_of(pointee_of(first.type), lanes)
        zero = literal(0, t.element)

        def moved(start: Ref, active: Ref) -> list[Stmt]:
            flags, spilled = self.spill(resize(active, t.element.bits), "flags")
            values, lane = self.lanes_array(t.element, lanes, "values"), temporary("lane", INT)
            value = element(start.var, ref(lane))
            chosen = Conditional(t.element, element(flags, ref(lane)), value, zero)
            loop = _over_lanes(lane, t, [assign(element(values, ref(lane)), chosen)])
            return [*spilled, Declare(values), loop, Return(self.whole(values))]

        def by_lane(start: Ref, active: Ref) -> list[Stmt]:
            """Idle lanes repeat an active lane's load, since a branch would be mispredicted."""
            at, zeros = temporary("at", active.type), splat(zero, lanes)
            loads = tuple(element(start.var, pick(ref(at), [lane])) for lane in range(lanes))
            return [
                *when(
                    reduce_mask(active, every=True), [Return(self.at(start.var, long(0), lanes))]
                ),
                *when(negation(reduce_mask(active, every=False)), [Return(zeros)]),
                declare(at, self.borrowed(ramp(INT, lanes, 1), active)),
                Return(Conditional(t, resize(active, t.element.bits), VectorLit(t, loads), zeros)),
            ]

        body = moved if self._has_masked_moves(t) else by_lane
        return self._call(
            "load", t, {"start": self._as_plain(first, const=True), "mask": mask}, body
        )

    def masked_store(self, first: Expr, value: Expr, mask: Expr) -> Stmt:
        """Some processors take ten times as long for a masked store, so a full mask is avoided."""
        t = shape(value)

        def partly(start: Ref, vector: Ref, active: Ref) -> list[Stmt]:
            if not self._has_masked_moves(t):
                return self._stores(start, ramp(INT, t.lanes, 1), vector, active)
            flags, spilled_flags = self.spill(resize(active, t.element.bits), "flags")
            (values, spilled), lane = self.spill(vector, "values"), temporary("lane", INT)
            store = assign(element(start.var, ref(lane)), element(values, ref(lane)))
            loop = _over_lanes(lane, t, when(element(flags, ref(lane)), [store]))
            return [*spilled_flags, *spilled, loop]

        def body(start: Ref, vector: Ref, active: Ref) -> list[Stmt]:
            whole = assign(self.at(start.var, long(0), t.lanes), vector)
            return when(reduce_mask(active, every=True), [whole], partly(start, vector, active))

        given = {"start": self._as_plain(first, const=False), "value": value, "mask": mask}
        return Evaluate(self._call("store", VOID, given, body))

    def gather(self, array: Var, indices: Expr, mask: Expr | None, *, may_be_row: bool) -> Expr:
        """The elements of the pointer `array` at `indices`, which are tested if they `may_be_row`.

        They are loaded as volatile. A compiler would otherwise make a gather instruction of them,
        which is slower on many CPUs.
        """
        t = vector_of(pointee_of(array.type), shape(indices).lanes)

        def body(start: Ref, given: Ref, active: Ref | None = None) -> list[Stmt]:
            first = self.address(start.var, pick(given, [0]))
            row = self.masked_load(first, active) if active else self.at_pointer(first, t.lanes)
            out = when(_is_row(given, array), [Return(row)]) if may_be_row else []
            out += [assign(given, self.borrowed(given, active))] if active else []
            kind = replace(qualifiers(pointee_of(start.type)), volatile=True)
            each = replace(start.var, name=f"{PREFIX}each", type=Pointer(kind))
            parts = (element(each, pick(given, [lane])) for lane in range(t.lanes))
            return [*out, declare(each, start), Return(VectorLit(t, tuple(parts)))]

        given = {"start": self._as_plain(ref(array), const=True), "index": indices}
        verb = "rowOrGather" if may_be_row else "gather"
        return self._call(verb, t, given | ({"mask": mask} if mask else {}), body, array)

    def scatter(self, array: Var, indices: Expr, value: Expr, mask: Expr | None) -> Stmt:
        """Stores in the order of the lanes, or as one vector if `indices` turn out to be a row."""
        lanes = shape(indices).lanes

        def body(start: Ref, given: Ref, vector: Ref, active: Ref | None = None) -> list[Stmt]:
            first = self.address(start.var, pick(given, [0]))
            row = assign(self.at_pointer(first, lanes), vector)
            whole = self.masked_store(first, vector, active) if active else row
            return when(_is_row(given, array), [whole], self._stores(start, given, vector, active))

        given = {"start": self._as_plain(ref(array), const=False), "index": indices, "value": value}
        return Evaluate(
            self._call("scatter", VOID, given | ({"mask": mask} if mask else {}), body, array)
        )

    def _stores(self, start: Ref, indices: Expr, vector: Expr, mask: Expr | None) -> list[Stmt]:
        """Idle lanes repeat the last active lane's store, since a branch would be mispredicted."""
        at, own = temporary("at", indices.type), temporary("own", vector.type)
        pairs = ((at, indices), (own, vector))
        out: list[Stmt] = [declare(v, self.borrowed(e, mask) if mask else e) for v, e in pairs]
        for lane in ([n] for n in range(shape(vector).lanes)):
            out.append(assign(element(start.var, pick(ref(at), lane)), pick(ref(own), lane)))
        return out

    def borrowed(self, vector: Expr, mask: Expr) -> Expr:
        """`vector`, with the last active lane's value in the idle ones. There must be one."""
        t = shape(vector)

        def body(own: Ref, active: Ref) -> list[Stmt]:
            out: list[Stmt] = []
            last = binary("&", active, ramp(INT, t.lanes, 1))
            for half in (t.lanes >> step for step in range(1, t.lanes.bit_length())):
                out.append(declare(rest := temporary("lanes", last.type), last))
                low, high = (pick(ref(rest), [*range(at, at + half)]) for at in (0, half))
                last = Conditional(low.type, binary(">", low, high), low, high)
            lent = splat(Index(t.element, own, last), t.lanes)
            mixed = Conditional(t, resize(active, t.element.bits), own, lent)
            return [*when(reduce_mask(active, every=True), [Return(own)]), *out, Return(mixed)]

        return self._call("borrow", t, {"own": vector, "mask": mask}, body)

    def _call(
        self,
        verb: str,
        result: Type,
        given: dict[str, Expr],
        body: Callable[..., Sequence[Stmt]],
        array: Var | None = None,
    ) -> Call:
        """The first of `given` may be an `array`, whose kind of subscripts the function keeps."""
        first, second, *_ = given.values()
        kind = qualifiers(pointee_of(first.type))
        words = [(kind.space or "").strip("_"), vector_of(kind.type, 2).element.name]
        if array:
            words += ["at", shape(second).element.name, "bytes" * (scale_of(array) > 1)]
            words += ["masked" * ("mask" in given)]
        name = f"{self._prefix}{verb}{''.join(map(str.capitalize, words))}{shape(second).lanes}"
        if name not in self.functions:
            params = [temporary(hint, e.type) for hint, e in given.items()]
            if array:
                params[0] = replace(array, name=params[0].name, type=first.type, attributes=())
            block, inline = Block(tuple(body(*map(ref, params)))), (Attribute("always_inline"),)
            self.functions[name] = Function(
                name, result, tuple(params), block, False, self._specifiers, inline
            )
        return Call(result, name, tuple(given.values()), builtin=False)

    def _has_masked_moves(self, t: Vector) -> bool:
        """Only AVX-512 has them for bytes and shorts."""
        return t.element.bits >= INT.bits or self._machine.vector_bytes >= _AVX512_BYTES

    def _as_plain(self, first: Expr, *, const: bool) -> Expr:
        """One function serves all pointers to a type, and views among them may alias anything."""
        kind = replace(qualifiers(pointee_of(first.type)), const=const)
        plain = temporary("start", Pointer(replace(kind, type=bare(kind.type))))
        return cast(first, self.aliasing(plain).type)


def _is_row(indices: Expr, array: Var) -> Expr:
    """A row that would wrap round the end of the indices' type is none."""
    t, scale = shape(indices), scale_of(array)
    first = pick(indices, [0])
    steps = binary("-", convert(indices, _unsigned(t)), splat(cast(first, _unsigned(t)), t.lanes))
    is_even = reduce_mask(binary("==", steps, ramp(_unsigned(t), t.lanes, scale)), every=True)
    return binary("&", is_even, binary("<", first, pick(indices, [t.lanes - 1])))


def _unsigned(t: Vector) -> Scalar:
    return integer(t.element.bits, signed=False)


def _over_lanes(lane: Var, t: Vector, body: list[Stmt]) -> Stmt:
    wanted = f"#pragma clang loop vectorize_width({t.lanes}) unroll(disable)"
    return replace(count(lane, literal(0), literal(t.lanes), body), hints=(wanted,))
