"""Lays out a module as LLVM 3.2's records."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from polycl.ir import types as ty
from polycl.ir.types import Type
from polycl.llvmir.legacy.bitstream import Block, Record, packed
from polycl.llvmir.legacy.functions import Body, Callee
from polycl.llvmir.legacy.tables import Constants, Slot, Types, space_of
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.demangling import demangled
from polycl.llvmir.reading.llvm import Inexpressible, Value
from polycl.llvmir.reading.signatures import declared_type
from polycl.llvmir.reading.simplify import HINTS
from polycl.llvmir.reading.text import BodyParser, Text

Node: TypeAlias = Sequence["Value | str | Node"]

_MODULE, _ATTRIBUTES, _NAMES, _METADATA = 8, 9, 14, 15
_VERSION, _TRIPLE, _LAYOUT, _SECTION, _VARIABLE, _FUNCTION = 1, 2, 3, 5, 7, 8
_ENTRY, _STRING, _NAME, _KIND, _NODE, _NAMED_NODE = 1, 1, 4, 6, 8, 10
_CONVENTIONS = {"spir_func": 75, "spir_kernel": 76}
_LINKAGES = {"appending": 2, "internal": 3, "private": 9, "linkonce_odr": 11}
_BITS = {"zeroext": 0, "signext": 1, "sret": 4, "noalias": 6, "byval": 7}
_FUNCTION_BITS = {"nounwind": 5, "memory(none)": 9, "memory(read)": 10}
_FUNCTION_BITS |= {"noinline": 11, "alwaysinline": 12}
_THE_FUNCTION = 0xFFFFFFFF
_COPIES = re.compile(r"llvm\.mem(cpy|move|set)\..*")
_INTRINSICS = re.compile(
    r"llvm\.(trap|(fmuladd|fma|sqrt|fabs|floor|pow|sin|cos|exp2?|log(2|10)?|ctpop|c[lt]tz|bswap)\..*)"
)


@dataclass
class Contents:
    """`texts` has each function's own module, by its name. `handle` gives the type that stands for
    an image or the like. Only LLVM 3.9 and later read the metadata that is `attached` to functions.
    """

    triple: str
    data_layout: str
    variables: list[llvm.Global]
    texts: dict[str, Text]
    handle: Callable[[ty.Opaque], Type]
    metadata: Mapping[str, Sequence[Node]] = field(default_factory=dict)
    attached: Mapping[str, Mapping[str, Node]] = field(default_factory=dict)

    def function(self, name: str) -> llvm.Function:
        """With its body, less the calls that are only hints."""
        function = self.texts[name].function(name)
        if function.lines and not function.blocks:
            BodyParser(function, self.texts[name].names).parse()
            for block in function.blocks:
                block.instructions = [i for i in block.instructions if not i.word.startswith(HINTS)]
        return function


def bitcode(contents: Contents) -> bytes:
    """Raises `Inexpressible`."""
    return packed(_Writer(contents).block())


class _Writer:
    def __init__(self, contents: Contents) -> None:
        self._contents, self.types = contents, Types()
        self.constants = Constants(self.types, self._address)
        self._variables = {
            var: Slot(self.types.pointer(self.types.of(var.holds), space_of(var)))
            for var in contents.variables
        }
        self._callees: dict[str, Callee] = {}
        self._attributes: dict[tuple[int, ...], int] = {}
        self._nodes: list[tuple[int, list[int | Slot]]] = []
        self._loops: dict[str, int] = {}
        self._text: Text | None = None

    def block(self) -> Block:
        contents = self._contents
        defined = [name for name, text in contents.texts.items() if name in text.heads]
        bodies = {}
        for name in defined:
            self._text = contents.texts[name]
            bodies[name] = Body(contents.function(name), self)
        inits = {
            v: self.constants.typed(v.init, self.types.of(v.holds)) if v.init else None
            for v in self._variables
        }
        named = {name: [*map(self._node, nodes)] for name, nodes in contents.metadata.items()}
        kinds = [
            *dict.fromkeys(["llvm.loop", *(k for own in contents.attached.values() for k in own)])
        ]
        for name, own in contents.attached.items():
            bodies[name].attached = [n for k in own for n in (kinds.index(k), self._node(own[k]))]
        slots = [*self._variables.values(), *(c.slot for c in self._callees.values())]
        for number, slot in enumerate(slots := slots + self.constants.slots):
            slot.number = number
        lists = (Record(_ENTRY, attributes) for attributes in self._attributes)
        return Block(
            _MODULE,
            [
                Record(_VERSION, [1]),
                Block(_ATTRIBUTES, lists),
                self.types.block(),
                Record(_TRIPLE, contents.triple.encode()),
                Record(_LAYOUT, contents.data_layout.encode()),
                *self._declarations(inits),
                self.constants.block(),
                Block(_METADATA, self._metadata(named)),
                Block(_METADATA, (Record(_KIND, [n, *k.encode()]) for n, k in enumerate(kinds))),
                Block(_NAMES, self._symbols()),
                *(bodies[name].block(len(slots)) for name in self._callees if name in bodies),
            ],
        )

    def callee(self, name: str) -> Callee:
        if name not in self._callees:
            function = self._contents.texts[name].function(name)
            is_copy = bool(_COPIES.fullmatch(name))
            if name.startswith("llvm.") and not (is_copy or _INTRINSICS.fullmatch(name)):
                raise Inexpressible(f"the intrinsic {name}")
            result, parameters = self.types.of(function.result), [*self._parameters(function)]
            parameters[-1:-1] = [self.types.of(ty.INT)] * is_copy  # The alignment.
            t = self.types.function(result, parameters, variadic="..." in function.words)
            self._callees[name] = Callee(
                Slot(self.types.pointer(t)),
                result,
                parameters,
                _one_of(_CONVENTIONS, function.words),
                self._attributes_of(function) * (not is_copy),
                (llvm.Number(ty.INT, 1),) * is_copy,
            )
        return self._callees[name]

    def loop(self, token: str) -> int:
        assert self._text
        if token not in self._loops:
            hints = [*map(self._node, self._text.loop_properties(token))]
            self._loops[token] = self._node_of([len(self._nodes), *hints])
        return self._loops[token]

    def _address(self, found: llvm.Global) -> Slot:
        return self.callee(found.name).slot if found.is_function else self._variables[found]

    def _parameters(self, function: llvm.Function) -> Iterator[int]:
        """A kernel's metadata and a builtin's name say what their pointers point to."""
        contents, count = self._contents, len(function.parameters)
        mangled = demangled(function.name, count).parameters if not function.lines else None
        for at, parameter in enumerate(function.parameters):
            told = declared_type(function, at, contents.texts[function.name])
            if isinstance(told, ty.Named):
                told = ty.Opaque(told.name)
            told = ty.bare(told or (mangled[at] if mangled and len(mangled) == count else ty.VOID))
            t = parameter.type
            if held := parameter.copied or parameter.words.get("sret"):
                assert not isinstance(held, int)
                t = ty.Pointer(ty.Qualified(held, ty.Space.PRIVATE))
            elif isinstance(t, ty.Pointer) and (to := self._pointee(told)):
                t = ty.Pointer(ty.Qualified(to, space_of(parameter)))
            yield self.types.of(t)

    def _pointee(self, told: Type) -> Type | None:
        if isinstance(told, ty.Opaque):
            return self._contents.handle(told)
        to = ty.bare(told.pointee) if isinstance(told, ty.Pointer) else None
        if isinstance(to, ty.Opaque):
            return ty.Pointer(ty.Qualified(self._contents.handle(to), ty.Space.PRIVATE))
        return to if isinstance(to, ty.Scalar | ty.Vector | ty.Record) and to != ty.BOOL else None

    def _attributes_of(self, function: llvm.Function) -> int:
        """0 stands for none."""
        returned = function.words & {"zeroext", "signext"}
        each = [(0, _mask(_BITS, returned))]
        for at, parameter in enumerate(function.parameters, 1):
            align = parameter.words.get("align") if parameter.copied else 0
            assert isinstance(align, int | None)
            each.append((at, _mask(_BITS, parameter.words) | (align or 0) << 16))
        each.append((_THE_FUNCTION, _mask(_FUNCTION_BITS, function.words)))
        flat = tuple(number for pair in each if pair[1] for number in pair)
        return self._attributes.setdefault(flat, len(self._attributes) + 1) if flat else 0

    def _declarations(self, inits: Mapping[llvm.Global, Slot | None]) -> Iterator[Record]:
        sections = [*dict.fromkeys(var.section for var in self._variables if var.section)]
        yield from (Record(_SECTION, name.encode()) for name in sections)
        for var, slot in self._variables.items():
            init, section = inits[var], sections.index(var.section) + 1 if var.section else 0
            kind = "constant" in var.words, init.number + 1 if init else 0
            how = _one_of(_LINKAGES, var.words), var.align.bit_length(), section
            yield Record(_VARIABLE, [slot.type, *kind, *how])
        for name, callee in self._callees.items():
            function = self._contents.texts[name].function(name)
            how = callee.convention, not function.lines, _one_of(_LINKAGES, function.words)
            yield Record(_FUNCTION, [callee.slot.type, *how, callee.attributes, 0, 0, 0, 0, 0])

    def _symbols(self) -> Iterator[Record]:
        """Variables from two modules may have one name."""
        taken = set(self._callees)
        for var, slot in self._variables.items():
            taken.add(name := f"{var.name}.{slot.number}" if var.name in taken else var.name)
            yield Record(_ENTRY, [slot.number, *name.encode()])
        for name, callee in self._callees.items():
            typed = re.sub(r"\.p\d+", r"\g<0>i8", name) if _COPIES.fullmatch(name) else name
            yield Record(_ENTRY, [callee.slot.number, *typed.encode()])

    def _node(self, node: "Node | str") -> int:
        if isinstance(node, str):
            self._nodes.append((_STRING, [*node.encode()]))
            return len(self._nodes) - 1
        items = (self.constants.of(x) if isinstance(x, Value) else self._node(x) for x in node)
        return self._node_of([*items])

    def _node_of(self, items: Sequence[int | Slot]) -> int:
        pairs = ((x.type if isinstance(x, Slot) else self.types.metadata(), x) for x in items)
        self._nodes.append((_NODE, [x for pair in pairs for x in pair]))
        return len(self._nodes) - 1

    def _metadata(self, named: Mapping[str, list[int]]) -> Iterator[Record]:
        for code, operands in self._nodes:
            yield Record(code, (x.number if isinstance(x, Slot) else x for x in operands))
        for name, nodes in named.items():
            yield from (Record(_NAME, name.encode()), Record(_NAMED_NODE, nodes))


def _one_of(codes: Mapping[str, int], words: Collection[str]) -> int:
    return next((code for word, code in codes.items() if word in words), 0)


def _mask(bits: Mapping[str, int], words: Collection[str]) -> int:
    return sum(1 << bit for word, bit in bits.items() if word in words)
