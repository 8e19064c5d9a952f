"""Reads the declarations and instructions of LLVM's text. llvmlite's own view shows too little."""

import re
from collections.abc import KeysView
from dataclasses import replace
from functools import cache

from polycl.ir import types as ty
from polycl.ir.types import Type
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.llvm import Block, Inexpressible, Instruction, Value
from polycl.llvmir.reading.numbers import like
from polycl.llvmir.reading.tokens import BINARIES, CASTS, Names, Tokens, name_of, pointer_to

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_NO_VECTORS = '!{!"llvm.loop.vectorize.width", i32 1}'


class Text:
    """Everything is parsed when it is first needed, so what no kernel uses cannot be refused."""

    def __init__(self, text: str) -> None:
        self.names = Names(cache(self._struct), lambda token, _: self._global(token))
        self._definitions = dict(re.findall(rf"(?m)^(?:attributes )?([%@!#]{_NAME}) = (.*)", text))
        self._heads = {
            name_of(name): (head, body)
            for head, name, body in re.findall(
                rf"(?m)^((?:define|declare) [^@\n]*(@{_NAME}).*)\n((?:(?<=\{{\n)(?s:.*?)^\}})?)",
                text,
            )
        }
        triple = re.search(r'(?m)^target triple = "(.*)"', text)
        is_narrow = re.search(r'(?m)^target datalayout = ".*\bp0?:32', text)
        self.module = llvm.Module(triple[1] if triple else "", 32 if is_narrow else 64)

    @property
    def heads(self) -> dict[str, str]:
        """The first line of each function that is defined, by its name."""
        return {name: head for name, (head, body) in self._heads.items() if body}

    @property
    def symbols(self) -> KeysView[str]:
        """The names of all functions."""
        return self._heads.keys()

    def variables(self) -> list[llvm.Global]:
        return [self._global(token) for token in self._definitions if token[0] == "@"]

    def variable(self, name: str) -> llvm.Global | None:
        return self._global(token) if (token := f"@{name}") in self._definitions else None

    def loop_properties(self, token: str) -> list[llvm.Metadata]:
        """The hints in a loop's metadata, whose first entry is itself."""
        hints = map(self._metadata, re.findall(r"!\d+", self._definitions[token])[1:])
        return [hint for hint in hints if hint and str(hint[0]).startswith("llvm.loop.")]

    def struct_named(self, name: str) -> Type | None:
        tokens = (f"%{kind}.{name}" for kind in ("struct", "union"))
        return next((self.names.struct(t) for t in tokens if t in self._definitions), None)

    def function(self, name: str) -> llvm.Function:
        if name not in self.module.functions:
            self.module.functions[name] = self._function(name, *self._heads[name])
        return self.module.functions[name]

    def _struct(self, token: str) -> Type:
        definition = self._definitions[token].removeprefix("type ")
        shape = ty.Record(None) if definition == "opaque" else Tokens(definition, self.names).type()
        assert isinstance(shape, ty.Record)
        return replace(shape, tag=re.sub(r"^(struct|union)\.", "", name_of(token)))

    def _global(self, token: str) -> llvm.Global:
        if token not in self._definitions:
            return llvm.Global(pointer_to(ty.Space.PRIVATE), name_of(token), is_function=True)
        if token not in self.module.globals:
            line = Tokens(definition := self._definitions[token], self.names)
            words = line.words(("global", "constant", "alias", "ifunc").__contains__)
            if (kind := line.take()) not in ("global", "constant"):
                raise Inexpressible(f"the {kind} '{name_of(token)}'")
            space = line.space(words.get("addrspace") or 0)
            self.module.globals[token] = found = llvm.Global(pointer_to(space), name_of(token))
            found.holds, found.words = line.type(), frozenset((*words, kind))
            found.space = ty.Space.CONSTANT if kind == "constant" else space
            if "external" not in words:
                found.init = line.value(found.holds)
            section = re.search(r', section "([^"]*)"[^"]*$', definition)
            found.section, found.align = section[1] if section else "", _alignment(line)
        return self.module.globals[token]

    def _function(self, name: str, head: str, body: str) -> llvm.Function:
        line = Tokens(head, self.names)
        words, result, _ = line.words_before_type(), line.type(), line.take()
        listed = line.listed(lambda: _parameter(line))
        parameters, words = [*filter(None, listed)], words | {"..." for p in listed if not p}
        metadata = self._listed_metadata(name)
        while line.next:
            if (token := line.take())[0] == "!" and line.next[1:].isdigit():
                metadata[token[1:]] = self._metadata(line.take())
        lines = re.sub(r"\n {2}(\]| {2})", r" \1", body).splitlines()[:-1]
        for group in re.findall(r" (#\d+)", head):
            words |= frozenset(self._definitions.get(group, "").split())
        stays_scalar = any(
            _NO_VECTORS in self._definitions.get(hint, "")
            for loop in re.findall(r", !llvm\.loop (!\d+)", body)
            for hint in re.findall(r"!\d+", self._definitions.get(loop, ""))
        )
        return llvm.Function(name, result, parameters, words, metadata, lines, stays_scalar)

    def _listed_metadata(self, name: str) -> dict[str, llvm.Metadata]:
        """SPIR 1.2 has a list of kernels, each with nodes that start with their own names."""
        for entry in re.findall(r"!\d+", self._definitions.get("!opencl.kernels", "")):
            if (listed := self._definitions[entry]).startswith(
                (f"!{{ptr @{name},", f"!{{ptr @{name}}}")
            ):
                nodes = filter(None, map(self._metadata, re.findall(r"!\d+", listed)))
                return {str(key): tuple(values) for key, *values in nodes}
        return {}

    def _metadata(self, token: str) -> llvm.Metadata:
        """A list of strings and constants. Any other node is of no use here."""

        def item() -> Value | str:
            return (
                name_of(line.take())
                if line.next[0] == "!" or line.next == "null"
                else line.operand()
            )

        definition = self._definitions[token]
        line = Tokens(definition[1:], self.names)
        return tuple(line.listed(item)) if definition.startswith("!{") else ()


def _parameter(line: Tokens) -> llvm.Parameter | None:
    if line.accept("..."):
        return None
    t, words = line.type(), line.words(lambda token: token[0] in "%,)")
    copied = words.get("byval")
    assert not isinstance(copied, int)
    name = line.take() if line.next[0] == "%" else ""
    return llvm.Parameter(t, name, copied, "zeroext" in words, words)


def _alignment(line: Tokens) -> int:
    while line.next and not line.accept("align"):
        line.skip()
    return int(line.next or 0)


class BodyParser:
    """`parse` fills in `function.blocks`."""

    def __init__(self, function: llvm.Function, names: Names) -> None:
        self._function, self._outer = function, names
        self._names = replace(names, value=self._value)
        self._values: dict[str, Value] = {p.name: p for p in function.parameters}
        self._blocks: dict[str, Block] = {}

    def parse(self) -> None:
        """The first block may have no label, and then has the number after the last parameter's."""
        unnamed = sum(p.name[1:].isdigit() for p in self._function.parameters)
        label, blocks = f"%{unnamed}", self._function.blocks
        for text in self._function.lines:
            if found := re.match(f"({_NAME}):", text):
                label = f"%{found[1]}"
            elif text.strip() and not text.lstrip().startswith(("#dbg", ";", "uselistorder")):
                block = self._block(label)
                blocks += [block] * (not block.instructions)
                block.instructions.append(
                    instruction := self._instruction(Tokens(text, self._names))
                )
                instruction.block = block

    def _value(self, token: str, t: Type) -> Value:
        """An instruction that is used ahead of its line is filled in when that comes."""
        if token[0] == "@":
            return self._outer.value(token, t)
        return self._values.setdefault(token, Instruction(t, "", [], token))

    def _block(self, label: str) -> Block:
        return self._blocks.setdefault(label, Block())

    def _instruction(self, line: Tokens) -> Instruction:
        made = Instruction(ty.VOID, "", [])
        if line.next[0] == "%":
            known, _ = self._value(line.take(), ty.VOID), line.take()
            assert isinstance(known, Instruction)
            made = known
        while line.next in ("tail", "notail", "musttail"):
            line.take()
        made.op = line.take()
        if made.op in ("fence", "unreachable"):
            return made
        if made.op in ("br", "switch"):
            self._branch(made, line)
            return made
        made.flags = line.words_before_type()
        self._operands(made, line)
        return made

    def _branch(self, made: Instruction, line: Tokens) -> None:
        while line.next and line.next[0] != "!":
            if line.accept("label"):
                made.blocks.append(self._block(line.take()))
            elif line.next in ",[]":
                line.take()
            else:
                made.operands.append(line.operand())
        while line.next:
            made.word = line.take() if line.take() == "!llvm.loop" else made.word
        made.numbers = [llvm.integer_of(case) or 0 for case in made.operands[1:]]
        del made.operands[1:]

    def _operands(self, made: Instruction, line: Tokens) -> None:
        match made.op:
            case "call":
                self._call(made, line)
            case "phi":
                made.type = line.type()
                while line.next == "[":
                    line.take()
                    made.operands.append(line.value(made.type))
                    line.take()
                    made.blocks.append(self._block(line.take()))
                    line.take()
                    line.accept(",")
            case "ret":
                made.operands = [] if line.next == "void" else [line.operand()]
            case op if op in (*BINARIES, "icmp", "fcmp"):
                left = line.operand()
                line.take()
                made.operands = [left, line.value(left.type)]
                made.type = left.type if op in BINARIES else like(left.type, ty.BOOL)
            case op if op in CASTS:
                made.operands, _, made.type = [line.operand()], line.take(), line.type()
            case _:
                self._others(made, line)

    def _call(self, made: Instruction, line: Tokens) -> None:
        made.type = line.type()
        if line.next == "(":
            line.skip()
        if line.next[0] != "@":
            raise Inexpressible("inline assembly" if line.next == "asm" else "a call by pointer")
        made.word = name_of(line.take())
        made.operands = line.listed(line.operand)

    def _others(self, made: Instruction, line: Tokens) -> None:
        if made.op in ("alloca", "load", "getelementptr"):
            made.subject = line.type()
            line.accept(",")
        while line.next and line.next[0] != "!" and line.next != "align":
            if line.next.isdigit():
                made.numbers.append(int(line.take()))
            else:
                made.operands.append(line.operand())
            line.words(",".__eq__)
            line.accept(",")
        made.align, made.type = _alignment(line), _result(made)


def _result(made: Instruction) -> Type:
    types = [operand.type for operand in made.operands]
    match made.op, types:
        case "alloca", _:
            return pointer_to(ty.Space.PRIVATE)
        case "load", _:
            return made.subject
        case "store", _:
            return ty.VOID
        case "select" | "atomicrmw", _:
            return types[1]
        case "cmpxchg", _:
            return ty.Record(None, fields=(ty.Field("m0", types[1]), ty.Field("m1", ty.BOOL)))
        case "extractelement", [ty.Vector(element), _]:
            return element
        case "shufflevector", [ty.Vector(element), _, mask]:
            return like(mask, element)
        case "extractvalue", [t]:
            for index in made.numbers:
                t = ty.member_type(t, index)
            return t
        case "getelementptr" | "fneg" | "freeze" | "insertelement" | "insertvalue", _:
            return types[0]
    raise Inexpressible(f"the instruction '{made.op}'")
