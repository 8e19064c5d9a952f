"""Resolves every pointer and every struct, so that memory is reached only as `array[index]`.

    __global float4 *p = in + i;        p = i;
    x = p[1].y;                         x = (float4)(in1[4 * p + 4], ..., in1[4 * p + 7]).y;
    y = bodies[i].mass;                 y = bodies1[4 * i + 3];

Each lvalue becomes a base and an offset in bytes, which `memory` turns into a subscript. A
statement that uses a pointer with several bases gets one version for each, under a branch.

What is known of pointers and of private objects grows while the kernel is translated, so the
translation is repeated until nothing that it used has changed.

A store of a vector becomes an assignment to a vector literal of elements. That is not C, and lasts
only until `split_vectors`.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from polycl.ir.build import (
    assign,
    binary,
    literal,
    ref,
    truth,
    when,
)
from polycl.ir.nodes import (
    Assign,
    Block,
    Call,
    Declare,
    Evaluate,
    Expr,
    If,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import map_children, variables
from polycl.ir.types import (
    INT,
    Array,
    Pointer,
    Record,
    bare,
)
from polycl.polyhedral.normalise.addresses import Address
from polycl.polyhedral.normalise.form import map_blocks, rename, temporary
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.lvalues import TRANSFER, Lvalues, Undecided, Unset, is_pointer
from polycl.polyhedral.normalise.memory import ArgumentWritten, NullAccess
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.normalise.pointer_values import PointerValue
from polycl.polyhedral.normalise.private import PrivateObject
from polycl.polyhedral.normalise.records import padded_parts_of
from polycl.polyhedral.refusal import Reason, Refusal

MAX_VERSIONS = 16
"""The most versions that one statement may get."""


def resolve_pointers(kernel: Kernel) -> Kernel:
    try:
        return _Resolver(kernel).resolved()
    except ArgumentWritten as written:
        return resolve_pointers(_with_copy(kernel, written.argument))


def _with_copy(kernel: Kernel, argument: Var) -> Kernel:
    copy = Var(argument.name, plain(argument.type))
    body = rename(kernel.body.stmts, {argument: copy})
    return replace(kernel, body=Block((Declare(copy), assign(copy, ref(argument)), *body)))


class _Resolver(Lvalues):
    def resolved(self) -> Kernel:
        while True:
            stmts = self._statements(self._kernel.body.stmts)
            pointers = [p for each in self._pointers.values() for p in each.values()]
            facts: list[PointerValue | PrivateObject] = [*pointers, *self._memory.private.values()]
            stale = [fact for fact in facts if fact.is_stale]
            unset = [pointer for pointer in pointers if not pointer.bases]
            if not stale and not unset:
                break
            for pointer in unset if not stale else ():
                pointer.set(Address(None))
            for fact in stale:
                fact.is_stale = False
        body = Block(tuple(self._declaring(stmts)))
        used = set(variables(body))
        views = {view: whole for view, whole in self._memory.views.items() if view in used}
        return replace(self._kernel, body=body, views=views)

    def _declaring(self, stmts: Iterable[Stmt]) -> Iterable[Stmt]:
        """`stmts` with declarations of what each object has become."""
        for s in stmts:
            if not (isinstance(s, Declare) and (private := self._memory.private.get(s.var))):
                yield map_blocks(s, self._declaring) if isinstance(s, If | While) else s
                continue
            size = self._address_bits // 8
            for start, pointer in self._pointers[s.var].items():
                if private.holds_data_in(range(start, start + size)):
                    raise Refusal(Reason.POINTER, at=s.loc)
                yield from map(Declare, pointer.variables)
            yield from map(Declare, private.arrays)

    def _statements(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> list[Stmt]:
        self._at = s.loc or self._at
        if isinstance(s, Evaluate):
            done = self._versions(partial(self._effect, s))
            return [new if new.loc else replace(new, loc=s.loc) for new in done]
        if not isinstance(s, If | While):
            return [s]
        ahead: list[Stmt] = []
        try:
            test = self._test(s.condition)
        except (Undecided, Unset, NullAccess):
            test = ref(holds := temporary("holds", INT))
            update = assign(holds, truth(s.condition))
            ahead = [Declare(holds), *self._statement(update)]
            s = replace(s, body=Block((*s.body.stmts, update))) if isinstance(s, While) else s
        return [*ahead, replace(map_blocks(s, self._statements), condition=test)]  # type: ignore[call-arg]

    def _versions(self, translate: Callable[[], list[Stmt]], count: int = 1) -> list[Stmt]:
        """What `translate` gives, for each base that the pointers it uses may have."""
        try:
            return translate()
        except (Unset, NullAccess):
            return []
        except Undecided as undecided:
            subject, selector, options = undecided.subject, undecided.selector, undecided.options
        if not 0 < (count := count * len(options)) <= MAX_VERSIONS:
            raise Refusal(Reason.POINTER, at=self._at)
        done: list[Stmt] = []
        for number, option in reversed(options.items()):
            self._assumed[subject] = option
            version = self._versions(translate, count)
            is_chosen = binary("==", selector, number)
            done = when(is_chosen, version, done) if done and version else done or version
        del self._assumed[subject]
        return done

    def _effect(self, s: Evaluate) -> list[Stmt]:
        match s.expr:
            case Assign(target=target, value=value) if is_pointer(target):
                address = self._address(value)
                return self._pointer_at(self._lvalue(target), target).set(address)
            case Assign(target=target, value=value) if isinstance(bare(target.type), Record):
                return self._copy(self._lvalue(target), self._lvalue(value), target)
            case Assign(target=target, value=value) if lanes := self._lanes(target):
                return self._memory.store(lanes, self._value(value), target.loc or s.loc)
            case Call(args=(data, *_)) as call if form := TRANSFER.fullmatch(call.callee):
                first, value = self._transferred(call, data.type), self._value(data)
                if form[3]:
                    name = "vstore_half" + (form[5] or "")
                    return self._memory.store_halves(name, first, value, call.loc)
                return self._memory.store(self._spread(first, data.type), value, call.loc)
        return [map_children(s, self._value)]

    def _copy(self, to: Address, source: Address, whole: Expr) -> list[Stmt]:
        """Copy what has the type of `whole`. All loads come first, so that they can be merged."""
        loads: list[Stmt] = []
        stores: list[Stmt] = []
        to, source = to.pinned(loads), source.pinned(loads)
        for offset, t in padded_parts_of(whole.type, self._address_bits):
            a, b = to.plus(offset), source.plus(offset)
            if isinstance(t, Pointer):
                with suppress(Unset):
                    value_address = self._pointed(b, whole)
                    stores += self._pointer_at(a, whole).set(value_address)
            elif isinstance(t, Array):
                at = temporary("at", INT)
                a, b = (self._element(start, t, ref(at)) for start in (a, b))
                body = self._copy(a, b, replace(whole, type=t.element))
                body.append(assign(at, binary("+", ref(at), 1)))
                loop = While(binary("<", ref(at), t.length or 0), Block(tuple(body)))
                stores += (Declare(at), assign(at, literal(0)), loop)
            else:
                value = self._memory.load(b, t, whole.loc)
                if to.base not in self._memory.private:
                    loads += (Declare(held := temporary("field", t)), assign(held, value))
                    value = ref(held)
                stores += self._memory.store([a], value, whole.loc)
        return loads + stores
