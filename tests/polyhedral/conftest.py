import pytest

from differential import DifferentialPair
from polycl.frontend import parse
from polycl.ir.target import Machine
from polycl.polyhedral import explain


@pytest.fixture
def pair_of(target):
    return lambda source, **settings: DifferentialPair.of(source, target, **settings)


@pytest.fixture
def explained():
    """The explanation of the last kernel, for a machine with 512-bit vectors."""

    def work(source, options=(), machine=Machine(vector_bytes=64), **settings):  # noqa: B008
        return explain(parse(source, options=options).module, machine, **settings)[-1]

    return work
