import sys

import pytest

from polycl.ir.diagnostics import InputError
from polycl.ir.stack import with_deep_stack


def depth(n):
    return n and 1 + depth(n - 1)


def test_deep_recursion_leaves_the_limit_as_it_was():
    before = sys.getrecursionlimit()
    assert with_deep_stack(lambda: with_deep_stack(lambda: depth(100_000))) == 100_000
    assert sys.getrecursionlimit() == before


def test_endless_recursion_is_a_refusal():
    with pytest.raises(InputError, match="nested too deeply"):
        with_deep_stack(lambda: depth(-1))
