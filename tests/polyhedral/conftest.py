import pytest

from differential import DifferentialPair
from polycl.frontend import parse
from polycl.ir.target import Machine
from polycl.polyhedral import Settings, explain


@pytest.fixture
def pair_of(target):
    return lambda source, **settings: DifferentialPair.of(source, target, **settings)


@pytest.fixture
def explained():
    """The explanation of the last kernel, for a machine with 512-bit vectors."""

    def work(source, options=(), machine=Machine(vector_bytes=64), isl=False, **settings):  # noqa: B008
        module = parse(source, options=options).module
        return explain(module, Settings(machine, **settings), isl=isl)[-1]

    return work
