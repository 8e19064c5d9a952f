"""Random LLVM functions give the same results on a device as under LLVM's own JIT."""

import ctypes
import random

import numpy as np
import pytest

import polycl
from fuzz.check import case_for, is_intel
from polycl.llvmir.modules import llvm, load
from polycl.llvmir.passes import run_passes

WIDTHS = (1, 2, 5, 8, 16, 24, 32, 33, 64, 65, 128, 130)
EDGES = [0, 1, -1, 127, -128, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63), 0xFF00FF]
INPUTS = np.array(EDGES + np.random.default_rng(0).integers(-(2**63), 2**63, 22).tolist())
BITWISE = ("add", "sub", "mul", "and", "or", "xor")
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = ("oeq", "one", "olt", "oge", "ord", "uno", "ueq", "une", "ult", "uge")
BINARY_INTRINSICS = ("smin", "smax", "umin", "umax", "sadd.sat", "usub.sat", "uadd.sat", "ssub.sat")


class Writer:
    """The body of `i64 (i64 %a, i64 %b)`."""

    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.pick = self.random.choice

    def let(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def resized(self, value, old, new, shape="{}"):
        op = "trunc" if new < old else self.pick(("zext", "sext"))
        a, b = shape.format(f"i{old}"), shape.format(f"i{new}")
        return value if old == new else self.let(f"{op} {a} {value} to {b}")

    def operation(self, bits, x, y, lanes=0):
        shape = f"<{lanes} x {{}}>" if lanes else "{}"
        t, truth, let = shape.format(f"i{bits}"), shape.format("i1"), self.let
        suffix = f"v{lanes}i{bits}" if lanes else f"i{bits}"

        def constant(value):
            return f"splat (i{bits} {value})" if lanes else value

        kinds = ["bitwise", "select", "compare"] + ["shift"] * (bits > 2) + ["binary"]
        kinds += ["divide", "unary", "funnel"] * (2 < bits <= 64) + ["order"] * (bits > 2)
        kinds += ["float"] * (bits in (8, 16, 32, 64)) + ["overflow"] * (not lanes)
        match self.pick(kinds):
            case "bitwise":
                return let(f"{self.pick(BITWISE)} {t} {x}, {self.pick((y, y, constant(-1)))}")
            case "select":
                test = let(f"icmp {self.pick(PREDICATES)} {t} {x}, {y}")
                return let(f"select {truth} {test}, {t} {y}, {t} {x}")
            case "compare":
                test = self.resized(
                    let(f"icmp {self.pick(PREDICATES)} {t} {x}, {y}"), 1, bits, shape
                )
                return let(f"xor {t} {test}, {x}")
            case "shift":
                below = constant((1 << bits.bit_length() - 1) - 1)
                count = self.pick((let(f"and {t} {y}, {below}"), constant(bits // 2)))
                return let(f"{self.pick(('shl', 'lshr', 'ashr'))} {t} {x}, {count}")
            case "divide":
                divisor = let(f"or {t} {let(f'and {t} {y}, {constant(-4)}')}, {constant(2)}")
                return let(f"{self.pick(('sdiv', 'udiv', 'srem', 'urem'))} {t} {x}, {divisor}")
            case "binary":
                return let(
                    f"call {t} @llvm.{self.pick(BINARY_INTRINSICS)}.{suffix}({t} {x}, {t} {y})"
                )
            case "unary":
                name = self.pick(
                    ["abs", "ctlz", "cttz", "ctpop", "bitreverse"] + ["bswap"] * (bits % 16 == 0)
                )
                flag = ", i1 false" * (name in ("abs", "ctlz", "cttz"))
                return let(f"call {t} @llvm.{name}.{suffix}({t} {x}{flag})")
            case "funnel":
                name, low = self.pick(("fshl", "fshr")), self.pick((x, y))
                return let(f"call {t} @llvm.{name}.{suffix}({t} {x}, {t} {low}, {t} {y})")
            case "order":
                return let(
                    f"call {t} @llvm.{self.pick('su')}cmp.{suffix}.{suffix}({t} {x}, {t} {y})"
                )
            case "overflow":
                name, pair = self.pick("su") + self.pick(("add", "sub", "mul")), f"{{{t}, i1}}"
                both = let(f"call {pair} @llvm.{name}.with.overflow.{t}({t} {x}, {t} {y})")
                result, flag = (let(f"extractvalue {pair} {both}, {at}") for at in (0, 1))
                return let(f"select i1 {flag}, {t} {x}, {t} {result}")
        real = shape.format("float")
        words = (self.resized(v, bits, 32, shape) for v in (x, y))
        a, b = (let(f"bitcast {shape.format('i32')} {word} to {real}") for word in words)
        test = let(f"fcmp {self.pick(FLOAT_PREDICATES)} {real} {a}, {b}")
        if self.pick((True, False)):
            mask = self.random.randrange(256) * 4 + self.pick((0, 3))
            kind = f"v{lanes}f32" if lanes else "f32"
            test = let(f"call {truth} @llvm.is.fpclass.{kind}({real} {a}, i32 {mask})")
        return let(f"select {truth} {test}, {t} {y}, {t} {x}")

    def scalars(self):
        x, y = "%a", "%b"
        for _ in range(4):
            bits = self.pick(WIDTHS)
            z = self.operation(bits, *(self.resized(v, 64, bits) for v in (x, y)))
            x, y = self.let(f"add i64 {self.resized(z, bits, 64)}, {y}"), x
        return [*self.lines, f"ret i64 {x}"]

    def vectors(self):
        lanes = self.pick((2, 4, 8))
        bits, let = 64 // lanes, self.let
        t = f"<{lanes} x i{bits}>"
        x, y = (let(f"bitcast i64 {name} to {t}") for name in ("%a", "%b"))
        for _ in range(3):
            mask = ", ".join(f"i32 {self.random.randrange(2 * lanes)}" for _ in range(lanes))
            mixed = let(f"shufflevector {t} {x}, {t} {y}, <{lanes} x i32> <{mask}>")
            at = self.pick((1, let(f"and i64 %b, {lanes - 1}")))
            lane = let(f"extractelement {t} {y}, i64 {at}")
            y, x = (
                x,
                self.operation(
                    bits, mixed, let(f"insertelement {t} {x}, i{bits} {lane}, i64 {at}"), lanes
                ),
            )
        signs = let(
            f"bitcast <{lanes} x i1> {let(f'icmp slt {t} {x}, zeroinitializer')} to i{lanes}"
        )
        verb = self.pick(("add", "xor", "umax", "smin"))
        total = let(f"call i{bits} @llvm.vector.reduce.{verb}.v{lanes}i{bits}({t} {y})")
        extra = let(f"add i64 {self.resized(signs, lanes, 64)}, {self.resized(total, bits, 64)}")
        return [
            *self.lines,
            f"%r = bitcast {t} {x} to i64",
            f"%s = xor i64 %r, {extra}",
            "ret i64 %s",
        ]

    def odd_vectors(self):
        """Lengths and lanes that OpenCL C lacks."""
        lanes, bits, let = self.pick((1, 3, 5, 7, 32)), self.pick((2, 5, 8)), self.let
        t, whole = f"<{lanes} x i{bits}>", lanes * bits
        x, y = (let(f"bitcast i{whole} {self.resized(v, 64, whole)} to {t}") for v in ("%a", "%b"))
        for _ in range(2):
            mask = ", ".join(f"i32 {self.random.randrange(2 * lanes)}" for _ in range(lanes))
            mixed = let(f"shufflevector {t} {x}, {t} {y}, <{lanes} x i32> <{mask}>")
            y, x = x, self.operation(bits, mixed, y, lanes)
        total = let(f"call i{bits} @llvm.vector.reduce.add.v{lanes}i{bits}({t} {y})")
        packed = self.resized(let(f"bitcast {t} {x} to i{whole}"), whole, 64)
        result = let(f"add i64 {packed}, {self.resized(total, bits, 64)}")
        return [*self.lines, f"ret i64 {result}"]

    def memory(self):
        """Values of any type at any offset of one variable."""
        t = self.pick(("[3 x i64]", "{i8, i32, <4 x i16>, [2 x float]}", "[2 x <3 x i32>]"))
        self.lines += [f"%m = alloca {t}, align 16", "%p0 = getelementptr i8, ptr %m, i64 3"]
        self.lines += [
            f"store i64 %{name}, ptr {self.at(k)}"
            for k, name in zip((0, 8, 16), "aba", strict=True)
        ]
        self.lines.append(
            f"call void @llvm.memmove.p0.p0.i64(ptr {self.at(self.pick((0, 4, 7)))}, "
            "ptr %p0, i64 12, i1 false)"
        )
        result = "%a"
        for _ in range(3):
            bits, offset = self.pick((8, 16, 24, 32, 64)), self.pick((0, 1, 4, 8, 12, 14, 16))
            kind = self.pick([f"i{bits}"] + [f"<{bits // 8} x i8>"] * (bits > 8))
            align = min(offset & -offset or 8, 8)
            value = self.let(f"load {kind}, ptr {self.at(offset)}, align {align}")
            self.lines.append(f"store {kind} {value}, ptr {self.at(self.pick((2, 8)))}, align 2")
            whole = self.resized(self.let(f"bitcast {kind} {value} to i{bits}"), bits, 64)
            result = self.let(f"add i64 {self.let(f'mul i64 {result}, 31')}, {whole}")
        return [*self.lines, f"ret i64 {result}"]

    def at(self, offset):
        return self.let(f"getelementptr i8, ptr %m, i64 {offset}")

    def branches(self):
        """Any graph at all. Fuel ends its loops."""
        count, let, lines = self.random.randrange(3, 11), self.let, self.lines
        for name, value in (("x", "%a"), ("y", "%b"), ("fuel", 20)):
            lines += [f"%{name} = alloca i64", f"store i64 {value}, ptr %{name}"]
        lines.append("br label %b0")
        for block in range(count):
            lines.append(f"b{block}:")
            x, y, fuel = (let(f"load i64, ptr %{name}") for name in ("x", "y", "fuel"))
            new = let(f"add i64 {let(f'mul i64 {x}, 6364136223846793005')}, {block}")
            first, second = self.pick(((new, y), (y, x), (y, new), (x, y)))
            lines += [f"store i64 {first}, ptr %x", f"store i64 {second}, ptr %y"]
            ahead = [f"label %b{self.random.randrange(block, count) + 1}" for _ in range(2)]
            digit = let(f"and i64 {let(f'lshr i64 {x}, {40 + block}')}, 3")
            test = let(f"icmp ugt i64 {digit}, {self.pick((0, 1))}")
            match self.pick(("if", "if", "back", "back", "switch")):
                case "if":
                    lines.append(f"br i1 {test}, {ahead[0]}, label %b{block + 1}")
                case "back":
                    lines.append(f"store i64 {let(f'add nsw i64 {fuel}, -1')}, ptr %fuel")
                    again = let(f"and i1 {test}, {let(f'icmp sgt i64 {fuel}, 0')}")
                    lines.append(
                        f"br i1 {again}, label %b{self.random.randrange(block + 1)}, {ahead[0]}"
                    )
                case "switch":
                    cases = f"i64 0, {ahead[0]} i64 2, {ahead[1]}"
                    lines.append(f"switch i64 {digit}, label %b{block + 1} [{cases}]")
        lines.append(f"b{count}:")
        x, y = (let(f"load i64, ptr %{name}") for name in "xy")
        return [*lines, f"%r = sub i64 {x}, {y}", "ret i64 %r"]


def natively(functions, count):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(functions), machine)
    engine.finalize_object()
    kind = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)
    calls = [kind(engine.get_function_address(f"f{k}")) for k in range(count)]
    return [[f(a, b) for f in calls] for a, b in zip(INPUTS, INPUTS[::-1], strict=True)]


def check(kind, seeds, passes, target, run_kernel):
    bodies = ("\n".join(getattr(Writer(seed), kind)()) for seed in seeds)
    functions = "".join(
        f"define i64 @f{k}(i64 %a, i64 %b) noinline {{\n{body}\n}}\n"
        for k, body in enumerate(bodies)
    )
    calls = "".join(
        f"%r{k} = call i64 @f{k}(i64 %a, i64 %b)\n"
        f"%o{k} = getelementptr [{len(seeds)} x i64], ptr addrspace(1) %out, i64 %id, i64 {k}\n"
        f"store i64 %r{k}, ptr addrspace(1) %o{k}\n"
        for k in range(len(seeds))
    )
    module = load(
        f"""{functions} declare i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
        %id = call i64 @_Z13get_global_idj(i32 0)
        %other = sub i64 {len(INPUTS) - 1}, %id
        %p = getelementptr i64, ptr addrspace(1) %in, i64 %id
        %q = getelementptr i64, ptr addrspace(1) %in, i64 %other
        %a = load i64, ptr addrspace(1) %p, align 8
        %b = load i64, ptr addrspace(1) %q, align 8
        {calls} ret void }}""",
        "k.ll",
    )
    run_passes(module, passes)
    source = polycl.optimize(module.as_bitcode(), target=target, level=0).source
    out = np.zeros((len(INPUTS), len(seeds)), np.int64)
    plain = ["-cl-opt-disable"] * is_intel(target)
    _, found = run_kernel(source, "k", [len(INPUTS)], [1], [INPUTS, out], options=plain)
    wrong = (found != natively(functions, len(seeds))).any(axis=0)
    assert not wrong.any(), np.array(seeds)[wrong]
    return source


@pytest.mark.parametrize("kind", ["scalars", "vectors", "odd_vectors", "memory"])
def test_instructions(kind, target, run_kernel):
    check(kind, range(60), "dce", target, run_kernel)


@pytest.mark.parametrize("passes", ["dce", "sroa,simplifycfg", "O2"])
def test_control_flow(passes, target, run_kernel):
    source = check("branches", range(280, 340), passes, target, run_kernel)
    assert 0 < sum("goto" in function for function in source.split("\nlong f")) < 30


@pytest.mark.parametrize("seed", range(3))
def test_kernels_survive_llvms_optimiser_and_then_ours(seed, target, run_kernel):
    case = case_for(seed, target)
    source = polycl.optimize(case.source, target=target, llvm_passes="O2", force=True).source
    assert "goto" not in source
    for launch in case.launches[:2]:
        plain = ["-cl-opt-disable"] * is_intel(target)
        expected = run_kernel(case.source, "k", options=plain, **launch)
        np.testing.assert_equal(run_kernel(source, "k", **launch), expected)
