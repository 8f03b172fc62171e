import pytest

import lanewise as lw


@pytest.fixture(autouse=True)
def session():
    """Each test starts with the default options, and with the IR checked after every pass."""
    lw.init(arch=lw.cpu, verify_ir=True)
    yield
    lw.reset()
