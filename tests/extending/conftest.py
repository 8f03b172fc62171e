import pytest

from lanewise.frontend import overloads


@pytest.fixture(autouse=True)
def own_overloads():
    """What a test registers ends with it, or its overloads of operators would show in other tests' errors."""
    earlier = {candidate for known in overloads._candidates.values() for candidate in known}
    yield
    for known in overloads._candidates.values():
        known[:] = [candidate for candidate in known if candidate in earlier or not candidate.is_users]
