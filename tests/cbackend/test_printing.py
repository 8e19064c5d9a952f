"""IR that no source gave rise to."""

import pytest

from polycl.cbackend import print_module, print_type
from polycl.cbackend.statements import StatementPrinter
from polycl.frontend import parse
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.verify import verify

FLOAT8 = ty.Vector(ty.FLOAT, 8)


def print_expr(expr):
    return StatementPrinter(120, {}).expression(expr)


def ref(name, t=ty.INT):
    return ir.Ref(t, ir.Var(name, t))


def kernel(*stmts, attributes=()):
    return ir.Function("k", ty.VOID, (), ir.Block(stmts), True, attributes=attributes)


@pytest.mark.parametrize(
    ("t", "value", "text"),
    [
        (ty.INT, -5, "-5"),
        (ty.INT, -(2**31), "(-2147483647 - 1)"),
        (ty.UINT, 2**32 - 1, "4294967295u"),
        (ty.LONG, -(2**63), "(-9223372036854775807L - 1)"),
        (ty.size_t(64), 2**64 - 1, "18446744073709551615UL"),
        (ty.CHAR, -128, "(char)-128"),
        (ty.USHORT, 65535, "(ushort)65535"),
        (ty.BOOL, 1, "true"),
        (ty.Vector(ty.INT, 4), -1, "(int4)(-1)"),
    ],
)
def test_integer_keeps_its_type_and_value(t, value, text):
    assert print_expr(ir.IntLit(t, value)) == text
    statement = parse(f"void f(void) {{ {text}; }}").module.items[0].body.stmts[0]
    assert ty.bare(statement.expr.type) == ty.bare(t)


def test_signs_do_not_fuse():
    minus_one = ir.IntLit(ty.INT, -1)
    assert print_expr(ir.Unary(ty.INT, "-", minus_one)) == "-(-1)"
    assert print_expr(ir.Binary(ty.INT, "-", ref("a"), minus_one)) == "a - -1"


def test_swizzle_of_a_splat():
    splat = ir.Cast(FLOAT8, ir.FloatLit(ty.FLOAT, "1.0f"))
    assert print_expr(ir.Swizzle(ty.Vector(ty.FLOAT, 2), splat, (7, 0))) == "((float8)(1.0f)).s70"


def test_declarator():
    row = ty.Array(ty.Qualified(ty.FLOAT, ty.Space.GLOBAL, const=True), 4)
    rows = ty.Array(ty.Qualified(ty.Pointer(row), restrict=True), 2)
    assert print_type(rows, "r") == "__global const float (*restrict r[2])[4]"


def test_feature_test_with_two_versions_of_a_kernel():
    loose = ty.Named("loose", FLOAT8, (ty.Attribute("aligned", "4"), ty.Attribute("may_alias")))
    fast = kernel(ir.Comment("tiled"), attributes=(ty.Attribute("vec_type_hint", "float8"),))
    test = ir.FeatureTest("defined(__clang__)", (ir.DeclareType(loose), fast), (kernel(),))
    module = ir.Module((test,))
    verify(module)
    assert print_module(module) == (
        "#if defined(__clang__)\n"
        "typedef float8 loose __attribute__((aligned(4))) __attribute__((may_alias));\n\n"
        "__kernel __attribute__((vec_type_hint(float8))) void k(void) {\n    // tiled\n}\n"
        "#else\n__kernel void k(void) {}\n#endif\n"
    )


def test_loop_with_variables_of_two_types():
    init = tuple(ir.Declare(ir.Var(name, t)) for name, t in (("i", ty.INT), ("j", ty.LONG)))
    text = print_module(ir.Module((kernel(ir.For(init, None, None, ir.Block())),)))
    assert " ".join(text.split()) == "__kernel void k(void) { { int i; long j; for (;;) {} } }"


def test_type_without_a_tag_gets_one_if_it_must_be_named():
    record = ty.Record(None, fields=(ty.Field("n", ty.INT),))
    module = ir.Module((ir.DeclareType(record), kernel(ir.Declare(ir.Var("r", record)))))
    assert "struct polycl_tag_0 r;" in print_module(module)
    parse(print_module(module))


@pytest.mark.parametrize("line", ["a\nint x", "a\rint x", "a \\", "a \\ ", "a ??/", "*/ int x\0"])
def test_header_stays_a_comment(line):
    text = print_module(ir.Module((kernel(),)), header=[line, line])
    assert [item.name for item in parse(text.replace("\n\n", "\n")).module.items] == ["k"]


def test_long_lines_break_between_arguments():
    names = [f"argument_number_{n}" for n in range(12)]
    inner = tuple(ir.Call(ty.INT, "min", (ref(name), ref("x"))) for name in names)
    lines = print_module(ir.Module((kernel(ir.Evaluate(ir.Call(ty.INT, "f", inner))),))).split("\n")
    assert max(map(len, lines)) <= 100
    assert all(line.endswith(("x),", "x));")) for line in lines[1:-2])
