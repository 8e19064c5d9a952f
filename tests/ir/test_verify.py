import pytest

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.verify import VerificationError, verify

INT4 = ty.Vector(ty.INT, 4)
N, OTHER_N, X, V = (
    ir.Var(name, t) for name, t in (("n", ty.INT), ("n", ty.INT), ("x", ty.FLOAT), ("v", INT4))
)
n, x, v = (ir.Ref(var.type, var) for var in (N, X, V))
ONE = ir.IntLit(ty.INT, 1)


def function(*stmts):
    return ir.Function("f", ty.INT, (N, X, V), ir.Block(stmts))


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        (ir.IntLit(ty.CHAR, 200), "out of range"),
        (ir.Ref(ty.LONG, N), "another type"),
        (ir.Binary(ty.FLOAT, "+", x, n), "the result's type"),
        (ir.Binary(INT4, "*", v, n), "the result's type"),
        (ir.Binary(ty.FLOAT, "%", x, x), "needs integers"),
        (ir.Binary(ty.INT, "<", v, v), "mask"),
        (ir.Conditional(ty.INT, n, n, x), "branches"),
        (ir.Assign(ty.INT, ONE, n), "lvalue"),
        (ir.Assign(ty.FLOAT, x, n), "target's type"),
        (ir.Assign(ty.INT, n, n, "+"), "computes in"),
        (ir.Index(ty.INT, n, n), "pointer or a vector"),
        (ir.Swizzle(ty.INT, v, (4,)), "out of range"),
        (ir.VectorLit(INT4, (n, n)), "add up"),
        (ir.Member(ty.INT, n, "a"), "no such member"),
    ],
)
def test_ill_typed_expression(expr, message):
    with pytest.raises(VerificationError, match=message):
        verify(expr)


@pytest.mark.parametrize(
    ("stmts", "message"),
    [
        ([ir.Break()], "nothing encloses"),
        ([ir.Switch(n, ir.Block((ir.Continue(),)))], "nothing encloses"),
        ([ir.Case(ONE)], "nothing encloses"),
        ([ir.Goto("away")], "no such label"),
        ([ir.Label("a"), ir.Label("a")], "defined twice"),
        ([ir.Return(x)], "result type"),
        ([ir.If(v, ir.Block())], "scalar"),
        ([ir.Declare(OTHER_N)], "declared twice"),
        ([ir.Declare(ir.Var("y", ty.FLOAT), n)], "initialiser"),
        ([ir.Block((ir.Declare(OTHER_N), ir.Return(n)))], "another variable"),
        ([ir.Return(ir.Ref(ty.INT, ir.Var("m", ty.INT)))], "not in scope"),
        ([ir.Return(ir.Call(ty.INT, "g", (), builtin=False))], "not declared"),
        ([ir.Return(ir.Call(ty.INT, "f", (n, n, v), builtin=False))], "types of 'f'"),
    ],
)
def test_malformed_function(stmts, message):
    with pytest.raises(VerificationError, match=f"in 'f': .*{message}"):
        verify(ir.Module((function(*stmts),)))


def test_scope_ends_with_its_block():
    verify(ir.Module((function(ir.Block((ir.Declare(OTHER_N),)), ir.Return(n)),)))


def test_fragment_may_have_free_variables_and_jumps():
    verify(ir.If(n, ir.Block((ir.Break(),))))


def test_only_a_feature_test_may_define_a_function_twice():
    verify(ir.Module((ir.FeatureTest("A", (function(),), (function(),)),)))
    with pytest.raises(VerificationError, match="defined twice"):
        verify(ir.Module((ir.FeatureTest("A", (function(),)), function())))
