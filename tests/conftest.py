import pytest

import lanewise as lw


@pytest.fixture(scope="session", autouse=True)
def no_disk_cache(tmp_path_factory):
    """Every test compiles, and so do the programs that it starts. One that turns the cache on has a temporary one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LW_OFFLINE_CACHE", "0")
        patch.setenv("LW_OFFLINE_CACHE_FILE_PATH", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def session():
    """Each test starts with the default options, and with the IR checked after every pass."""
    lw.init(arch=lw.cpu, verify_ir=True)
    yield
    lw.reset()
