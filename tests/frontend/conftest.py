import pytest

from polycl.cbackend import print_module
from polycl.frontend import parse
from polycl.ir.verify import verify


@pytest.fixture(scope="session")
def regenerate():
    """Source to source, checking that the IR is sound and that the output is valid."""

    def run(source, **settings):
        module = parse(source, **settings).module
        verify(module)
        output = print_module(module)
        settings.pop("preludes", None)
        if not settings.pop("params", None):
            verify(parse(output, **settings).module)
        return output

    return run
