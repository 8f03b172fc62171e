import pytest

import lanewise as lw
from lanewise.runtime import session


@lw.kernel
def third() -> float:
    return 1 / 3


@lw.kernel
def draw() -> float:
    return lw.random()


def test_init_recompiles_with_the_new_defaults_and_reset_restores_them():
    single = third()
    lw.init(default_fp=lw.f64)
    assert single != third() == 1 / 3
    lw.reset()
    assert third() == single


def test_random_numbers_differ_by_launch_and_seed_and_repeat_after_init():
    def draws(**options):
        lw.init(**options)
        return [draw(), draw()]

    assert draws() == draws()
    assert len({*draws(), *draws(random_seed=1), *draws(random_seed=-1)}) == 6


def test_options_come_from_keywords_then_the_environment(monkeypatch):
    for name, value in {"QD_FAST_MATH": "0", "QD_RANDOM_SEED": "1", "LW_RANDOM_SEED": "2", "LW_DEBUG": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("QD_DEFAULT_FP", "64")
    monkeypatch.setenv("QD_ARCH", "python")
    lw.init(arch=lw.cpu, debug=False)
    options = session.current().options
    assert (options.fast_math, options.random_seed, options.debug) == (False, 2, False)
    assert (session.current().arch, third()) == (lw.python, 1 / 3)


def test_debug_mode_checks_bounds():
    lw.init(debug=True, check_out_of_bound=False)
    assert session.current().options.check_out_of_bound


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"fastmath": True}, KeyError, "no option fastmath. Did you mean fast_math"),
        ({"default_fp": lw.i32}, ValueError, "default_fp cannot be i32: it must be one of f32, f64"),
        ({"cpu_lanes": 3}, ValueError, "cpu_lanes cannot be 3"),
        ({"cpu_max_num_threads": 0}, ValueError, "at least 1"),
        ({"cpu_model": "z80"}, ValueError, "cpu_model must be None or one of"),
        ({"debug": "perhaps"}, ValueError, "true or false"),
        ({"arch": "abacus"}, ValueError, "arch must be cpu, gpu or one of"),
        ({"arch": lw.metal, "enable_fallback": False}, lw.QuadrantsRuntimeError, "cannot run on metal"),
    ],
)
def test_a_bad_option_is_refused_and_changes_nothing(options, error, text):
    before = session.current()
    with pytest.raises(error, match=text):
        lw.init(**options)
    assert session.current() is before


def test_an_unavailable_target_falls_back_with_one_line(caplog):
    lw.init(arch=lw.gpu)
    assert session.current().arch is lw.cpu
    assert caplog.messages == ["lanewise cannot run on cuda or metal or vulkan or amdgpu here, so it runs on the CPU"]
    lw.init(arch=lw.vulkan, log_level=lw.ERROR)
    assert len(caplog.messages) == 1
