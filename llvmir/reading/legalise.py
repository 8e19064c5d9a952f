"""Splits the integers and vectors that OpenCL C lacks, as a back end's type legaliser does.

    %p = mul i65 %a, %b             ->      two limbs, of 64 bits and of 1
    %s = add <5 x i32> %a, %b       ->      five scalars

An intrinsic on an odd width is done in a wider one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate

from polycl.ir import types as ty
from polycl.ir.types import BOOL, Scalar, Type, Vector
from polycl.llvmir.reading.llvm import (
    Aggregate,
    Block,
    Function,
    Inexpressible,
    Instruction,
    Number,
    Value,
    Zero,
    integer_of,
    intrinsic_name,
)
from polycl.llvmir.reading.numbers import element, is_odd, width
from polycl.llvmir.reading.tokens import integer_type

_LIMB = 64
_ON_ANY_WIDTH = ("smin", "smax", "umin", "umax", "abs", "ctpop")
_WIDE_OPERATIONS = (
    *("zext", "sext", "trunc", "add", "sub", "mul", "and", "or", "xor", "select"),
    *("shl", "lshr", "ashr"),
)


@dataclass(eq=False)
class _Split(Value):
    """The lanes of a vector, the limbs of an integer from the lowest on, or a result and a flag."""

    parts: list[Value]


def is_illegal(t: Type) -> bool:
    if isinstance(t, Vector):
        return t.lanes not in ty.VECTOR_LANES or is_odd(t.element)
    return isinstance(t, Scalar) and t.bits > _LIMB


def legalise(function: Function) -> None:
    """The blocks must be in an order in which definitions come before their uses."""
    if any(map(_needs_work, function.instructions())):
        _Legaliser().run(function)


def _needs_work(i: Instruction) -> bool:
    types = [i.type, *(operand.type for operand in i.operands)]
    if i.op == "bitcast" and any(ty.lanes_of(t) == 3 for t in types):
        return ty.lanes_of(types[0]) != ty.lanes_of(types[1])
    if i.op == "extractvalue" and isinstance(i.operands[0], _Split):
        return True
    if i.word.startswith("llvm.") and intrinsic_name(i) not in _ON_ANY_WIDTH:
        has_bits = any(ty.element_of(t) is BOOL for t in types[:2])
        is_test = intrinsic_name(i).startswith(("is.", "vector.reduce", "trap"))
        if any(map(is_odd, types)) or (has_bits and not is_test):
            return True
    return any(map(is_illegal, types))


def _part_types(t: Type) -> list[Type]:
    if isinstance(t, Vector):
        return [t.element] * t.lanes
    return [integer_type(min(_LIMB, width(t) - at)) for at in range(0, width(t), _LIMB)]


def _number(t: Type, value: int) -> Value:
    half = 1 << width(t) - 1
    return Number(t, (value + half) % (2 * half) - half)


class _Legaliser:
    def __init__(self) -> None:
        self._new: dict[Value, Value] = {}
        self._block = Block()
        self._out: list[Instruction] = []

    def run(self, function: Function) -> None:
        phis = [(i, block) for block in function.blocks for i in block.phis]
        for phi, _ in phis:
            self._new[phi] = self._blank(phi, phi.type)
        for self._block in function.blocks:
            self._out = [new for phi in self._block.phis for new in self._phis(self._new[phi])]
            for i in (i for i in self._block.instructions if i.op != "phi"):
                operands = [self._new.get(operand, operand) for operand in i.operands]
                self._new[i] = self._emit(replace(i, operands=operands))
            self._block.instructions = self._out
        for phi, _ in phis:
            sources = (self._leaves(self._new.get(value, value)) for value in phi.operands)
            for new, *values in zip(self._phis(self._new[phi]), *sources, strict=True):
                new.operands = values

    def _blank(self, phi: Instruction, t: Type) -> Value:
        if is_illegal(t):
            return _Split(t, [self._blank(phi, part) for part in _part_types(t)])
        return replace(phi, type=t)

    def _phis(self, value: Value) -> list[Instruction]:
        return [leaf for leaf in self._leaves(value) if isinstance(leaf, Instruction)]

    def _leaves(self, value: Value) -> list[Value]:
        if not is_illegal(value.type):
            return [value]
        return [leaf for part in self._parts(value) for leaf in self._leaves(part)]

    def _parts(self, value: Value) -> list[Value]:
        types = _part_types(value.type)
        match value:
            case _Split(_, parts) | Aggregate(_, parts):
                return list(parts)
            case Zero():
                return [*map(Zero, types)]
            case Number(_, whole):
                return [_number(t, whole >> _LIMB * at) for at, t in enumerate(types)]
        if is_illegal(value.type):
            raise Inexpressible(f"an argument or a constant of {width(value.type)}-bit lanes")
        if not isinstance(value.type, Vector):
            return [value]
        return [
            self._op("extractelement", t, value, Number(ty.INT, at)) for at, t in enumerate(types)
        ]

    def _joined(self, t: Type, parts: list[Value]) -> Value:
        if is_illegal(t):
            return _Split(t, parts)
        whole: Value = Zero(t)
        for at, part in enumerate(parts if isinstance(t, Vector) else ()):
            whole = self._op("insertelement", t, whole, part, Number(ty.INT, at))
        return whole if isinstance(t, Vector) else parts[0]

    def _op(self, op: str, t: Type, *operands: Value | int, how: str = "") -> Value:
        """A number has the type of the first operand. `how` is a predicate or an intrinsic."""
        model = next(o.type for o in operands if isinstance(o, Value))
        values = [o if isinstance(o, Value) else _number(model, o) for o in operands]
        word, flags = (f"llvm.{how}", []) if op == "call" else ("", [how] * bool(how))
        return self._emit(Instruction(t, op, values, flags=frozenset(flags), word=word))

    def _do(self, op: str, left: Value, right: Value | int) -> Value:
        return self._op(op, left.type, left, right)

    def _test(self, how: str, left: Value, right: Value | int) -> Value:
        return self._op("icmp", BOOL, left, right, how=how)

    def _resized(self, value: Value, t: Type, extension: str = "zext") -> Value:
        change = width(t) - width(value.type)
        return self._op(extension if change > 0 else "trunc", t, value) if change else value

    def _emit(self, i: Instruction) -> Value:
        types = [i.type, *(operand.type for operand in i.operands)]
        if not _needs_work(i):
            i.block = self._block
            self._out.append(i)
            return i
        if i.op in ("load", "store"):
            return self._access(i)
        if i.op == "extractvalue" and isinstance(pair := i.operands[0], _Split):
            return pair.parts[i.numbers[0]]
        if i.op == "freeze":
            return i.operands[0]
        if i.op == "bitcast":
            return self._from_bits(self._as_bits(i.operands[0]), i.type)
        if i.op == "call" and not i.word.startswith("llvm."):
            raise Inexpressible(f"a call of '{i.word}' with a type that OpenCL lacks")
        if any(isinstance(t, Vector) for t in types):
            return self._by_lane(i)
        return self._intrinsic(i) if i.op == "call" else self._wide(i)

    # Vectors and memory

    def _by_lane(self, i: Instruction) -> Value:
        each = [self._parts(o) if isinstance(o.type, Vector) else None for o in i.operands]
        lanes, last = each[0] or [], i.operands[-1]
        if i.op == "shufflevector":
            both = lanes + (each[1] or [])
            return self._joined(i.type, [both[integer_of(at) or 0] for at in each[2] or ()])
        if i.op in ("extractelement", "insertelement"):
            chosen = [self._test("eq", last, at) for at in range(len(lanes))]
            if i.op == "insertelement":
                new = (
                    self._choice(c, i.operands[1], x) for c, x in zip(chosen, lanes, strict=True)
                )
                return self._joined(i.type, [*new])
            pairs = zip(chosen, lanes, strict=True)
            return reduce(lambda rest, pair: self._choice(pair[0], pair[1], rest), pairs, lanes[0])
        if not isinstance(i.type, Vector):
            return self._reduction(i, each[-1] or [])
        rows = (
            [own[at] if own else whole for own, whole in zip(each, i.operands, strict=True)]
            for at in range(i.type.lanes)
        )
        lane = i.type.element
        return self._joined(i.type, [self._emit(replace(i, type=lane, operands=r)) for r in rows])

    def _reduction(self, i: Instruction, lanes: list[Value]) -> Value:
        kind, _, verb = intrinsic_name(i).rpartition(".")
        if kind != "vector.reduce":
            raise Inexpressible(f"'{i.word or i.op}' on a vector that OpenCL lacks")
        if verb[1:] in ("min", "max"):
            verb += "num" * (verb[0] == "f")
            how = verb.removeprefix("f")
            return reduce(lambda a, b: self._op("call", i.type, a, b, how=how), lanes)
        return reduce(lambda a, b: self._do(verb, a, b), [*i.operands[:-1], *lanes])

    def _choice(self, test: Value, then: Value, otherwise: Value) -> Value:
        match test:
            case Instruction(op="icmp", operands=[a, b]) if "eq" in test.flags:
                if None not in (known := (integer_of(a), integer_of(b))):
                    return then if known[0] == known[1] else otherwise
        return self._op("select", then.type, test, then, otherwise)

    def _as_bits(self, value: Value) -> Value:
        if not isinstance(value.type, Vector):
            t = integer_type(width(value.type))
            return value if element(value.type).is_integer else self._op("bitcast", t, value)
        bits, lanes = width(value.type), self._parts(value)
        whole = integer_type(bits * len(lanes))
        wide = (self._resized(self._as_bits(lane), whole) for lane in lanes)
        placed = (self._do("shl", lane, bits * at) if at else lane for at, lane in enumerate(wide))
        return reduce(lambda a, b: self._do("or", a, b), placed)

    def _from_bits(self, whole: Value, t: Type) -> Value:
        if not isinstance(t, Vector):
            return whole if element(t).is_integer else self._op("bitcast", t, whole)
        bits = width(t)
        shifted = (self._do("lshr", whole, bits * at) if at else whole for at in range(t.lanes))
        lanes = (self._resized(lane, integer_type(bits)) for lane in shifted)
        return self._joined(t, [self._from_bits(lane, t.element) for lane in lanes])

    def _access(self, i: Instruction) -> Value:
        t, place = i.operands[0].type if i.op == "store" else i.type, i.operands[-1]
        types, done = _part_types(t), []
        if isinstance(t, Vector) and width(t) % 8:
            raise Inexpressible(f"a vector of {width(t)}-bit lanes in memory")
        stored = self._parts(i.operands[0]) if i.op == "store" else []
        offsets = accumulate((width(part) // 8 for part in types), initial=0)
        for at, (part, offset) in enumerate(zip(types, offsets, strict=False)):
            address = Instruction(place.type, "getelementptr", [place, Number(ty.INT, offset)])
            address.subject, align = ty.CHAR, min(i.align, offset & -offset or i.align)
            own = replace(i, operands=[*stored[at : at + 1], self._emit(address)], align=align)
            done.append(self._emit(own if stored else replace(own, type=part, subject=part)))
        return _Split(t, done)

    # Integers

    def _limbs(self, value: Value, count: int, extension: str = "zext") -> list[Value]:
        """`count` whole limbs of `value`, extended."""
        limbs = [self._resized(part, ty.LONG, extension) for part in self._parts(value)[:count]]
        above = self._do("ashr", limbs[-1], _LIMB - 1) if extension == "sext" else Zero(ty.LONG)
        return limbs + [above] * (count - len(limbs))

    def _of_limbs(self, t: Type, limbs: Sequence[Value]) -> Value:
        return self._joined(t, [*map(self._resized, limbs, _part_types(t))])

    def _wide(self, i: Instruction) -> Value:
        t, (first, *others) = i.type, i.operands
        if i.op == "icmp":
            (how,) = i.flags - {"samesign"}
            return self._compared(how, first, others[0])
        if i.op not in _WIDE_OPERATIONS:
            raise Inexpressible(f"'{i.op}' on integers of more than 64 bits")
        count = len(_part_types(t))
        if i.op == "select":
            pairs = zip(*map(self._parts, others), strict=True)
            return _Split(t, [self._choice(first, *pair) for pair in pairs])
        if i.op in ("shl", "lshr", "ashr"):
            return self._shifted(i.op, first, others[0])
        a = self._limbs(first, count, "sext" if i.op == "sext" else "zext")
        if not others:
            return self._of_limbs(t, a)
        b = self._limbs(others[0], count)
        if i.op == "mul":
            return self._of_limbs(t, reduce(self._sum, self._products(a, b)))
        if i.op == "sub":
            return self._of_limbs(t, self._sum(a, [self._do("xor", x, -1) for x in b], 1))
        limbs = self._sum(a, b) if i.op == "add" else [*map(self._do, [i.op] * count, a, b)]
        return self._of_limbs(t, limbs)

    def _sum(self, a: list[Value], b: list[Value], first: int = 0) -> list[Value]:
        done, carry = [], _number(ty.LONG, first)
        for x, y in zip(a, b, strict=True):
            done.append(self._do("add", part := self._do("add", x, y), carry))
            wraps = self._do("or", self._test("ult", part, x), self._test("ult", done[-1], part))
            carry = self._resized(wraps, ty.LONG)
        return done

    def _products(self, a: list[Value], b: list[Value]) -> Iterator[list[Value]]:
        """Rows whose sum is the product. Halves of limbs cannot overflow one."""
        x, y = (
            [self._do(op, n, by) for n in v for op, by in (("and", 2**32 - 1), ("lshr", 32))]
            for v in (a, b)
        )
        for at, left in enumerate(x):
            for place, right in enumerate(y[: len(x) - at], at):
                row: list[Value] = [Zero(ty.LONG)] * (len(a) + 1)
                row[place // 2] = product = self._do("mul", left, right)
                if place % 2:
                    halves = self._do("shl", product, 32), self._do("lshr", product, 32)
                    row[place // 2 : place // 2 + 2] = halves
                yield row[:-1]

    def _shifted(self, op: str, value: Value, by: Value) -> Value:
        if (amount := integer_of(by)) is None:
            for bit in (1 << n for n in range((width(value.type) - 1).bit_length())):
                is_set = self._test("ne", self._do("and", self._parts(by)[0], bit), 0)
                value = self._choice(is_set, self._do(op, value, bit), value)
            return value
        count, amount = len(_part_types(value.type)), amount % width(value.type)
        below: list[Value] = [Zero(ty.LONG)] * count
        limbs = below + self._limbs(value, 2 * count + 1, "sext" if op == "ashr" else "zext")
        whole, rest = divmod(_LIMB * count + (-amount if op == "shl" else amount), _LIMB)
        pairs = zip(limbs[whole : whole + count], limbs[whole + 1 :], strict=False)
        moved = (
            self._do("or", self._do("lshr", low, rest), self._do("shl", high, _LIMB - rest))
            if rest
            else low
            for low, high in pairs
        )
        return self._of_limbs(value.type, [*moved])

    def _compared(self, how: str, left: Value, right: Value) -> Value:
        """The highest limbs that differ decide. Only the top one has a sign."""
        first, *others = zip(self._parts(left), self._parts(right), strict=True)
        unsigned = how if how in ("eq", "ne") else f"u{how[1:]}"
        result = self._test(unsigned, *first)
        for pair in others:
            own = self._test(how if pair is others[-1] else unsigned, *pair)
            result = self._op("select", BOOL, self._test("ne", *pair), own, result)
        return result

    def _intrinsic(self, i: Instruction) -> Value:
        name, a = intrinsic_name(i), i.operands[0]
        is_signed = name.startswith(("s", "fptosi"))
        extension, sign = ("sext", "s") if is_signed else ("zext", "u")
        if name.startswith("fpto") and width(i.type) < _LIMB:
            return self._saturated(self._op("call", ty.LONG, a, how=name), i.type, sign)
        if not element(a.type).is_integer:
            raise Inexpressible(f"{i.word}, on integers of more than 64 bits")
        bits, b = width(a.type), i.operands[min(1, len(i.operands) - 1)]
        double = integer_type(max(32, 1 << (2 * bits).bit_length()))
        match name.split("."):
            case ["smin" | "smax" | "umin" | "umax"]:
                return self._choice(
                    self._test(sign + ("lt" if "min" in name else "gt"), a, b), a, b
                )
            case ["abs"]:
                return self._choice(self._test("slt", a, 0), self._op("sub", a.type, 0, a), a)
            case ["scmp" | "ucmp"]:
                ways = (self._resized(self._test(sign + how, a, b), i.type) for how in ("gt", "lt"))
                return self._do("sub", *ways)
            case [verb, "sat"] | [verb, "with", "overflow"]:
                exact = self._do(verb[1:], *(self._resized(x, double, extension) for x in (a, b)))
                if name.endswith("sat"):
                    least = self._op("call", double, exact, 0, how="smax")
                    return self._saturated(exact if is_signed else least, a.type, sign)
                result = self._resized(exact, a.type)
                return _Split(
                    i.type,
                    [result, self._test("ne", self._resized(result, double, extension), exact)],
                )
            case ["fshl" | "fshr"] if bits <= _LIMB or bits.bit_count() == 1:
                high, low, count = (self._resized(x, double) for x in i.operands)
                both = self._do("or", self._do("shl", high, bits), low)
                count = self._resized(self._do("urem", self._resized(count, ty.LONG), bits), double)
                by = count if name == "fshr" else self._op("sub", double, bits, count)
                return self._resized(self._do("lshr", both, by), a.type)
            case ["ctlz" | "cttz" | "bitreverse" | "bswap"] if bits < _LIMB:
                wide, spare = self._resized(a, ty.LONG), _LIMB - bits
                wide = self._do("or", wide, 1 << bits) if name == "cttz" else wide
                found = self._op("call", ty.LONG, wide, *i.operands[1:], how=name)
                fix = {"ctlz": ("sub", spare), "cttz": ("sub", 0)}.get(name, ("lshr", spare))
                return self._resized(self._do(fix[0], found, fix[1]), a.type)
        raise Inexpressible(f"{i.word}, on integers of {bits} bits")

    def _saturated(self, value: Value, t: Type, sign: str) -> Value:
        top = 1 << width(t) - (sign == "s")
        value = self._op("call", value.type, value, top - 1, how=f"{sign}min")
        value = self._op("call", value.type, value, -top, how="smax") if sign == "s" else value
        return self._resized(value, t)
