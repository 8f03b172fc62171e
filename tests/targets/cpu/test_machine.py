import numpy as np
import pytest

import lanewise as lw
from lanewise.targets.cpu.machine import MODELS, machine_for
from lanewise.targets.cpu.support import support_module
from lanewise.targets.cpu.toolchain import compile_object

POINTS = np.random.default_rng(0).random((203, 3), np.float32)


@lw.kernel
def survey(
    points: lw.types.NDArray[lw.math.vec3, 1], flags: lw.types.NDArray[lw.u8, 1], bins: lw.types.ndarray()
) -> float:
    total = 0.0
    for i in points:
        p = points[(7 * i) % points.shape[0]]
        while p.x < 2:
            p.x += 0.25 + p.y
        if p.z > 0.5:
            flags[i] = lw.cast(i // (1 + i % 3), lw.u8)
            total += lw.sin(p.x)
        bins[int(p.y * 4)] += 1
    return total


def arguments():
    return POINTS, np.zeros(len(POINTS), np.uint8), np.zeros(4, np.int64)


@pytest.mark.parametrize(
    ("model", "register"), [("x86-64-v2", "%xmm"), ("x86-64-v3", "%ymm"), ("x86-64-v4", "%zmm"), ("aarch64", ".4s")]
)
def test_every_model_compiles_to_its_widest_registers(model, register):
    lw.init(arch=lw.cpu, cpu_model=model)
    assert register in survey.inspect(*arguments(), stage="asm")
    assert compile_object(support_module(machine_for(model)), machine_for(model), optimise=False)


@pytest.mark.parametrize("model", MODELS)
def test_model_runs_like_the_interpreter_or_is_refused(model):
    lw.init(arch=lw.python)
    expected = arguments()
    total = survey(*expected)
    lw.init(arch=lw.cpu, cpu_model=model)
    got = arguments()
    if machine_for(model).can_run_here():
        assert survey(*got) == pytest.approx(total, rel=1e-5)
        assert all(map(np.array_equal, got, expected))
    else:
        with pytest.raises(lw.QuadrantsCompilationError, match="cannot run"):
            survey(*got)


@pytest.mark.skipif(not machine_for("x86-64-v2").can_run_here(), reason="it needs an x86 processor")
def test_f16_works_without_instructions_for_it():
    @lw.kernel
    def scale(x: lw.types.NDArray[lw.f16, 1], factor: lw.f16):
        for i in x:
            x[i] *= factor

    lw.init(arch=lw.cpu, cpu_model="x86-64-v2")
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        expected = x * np.float16(1.3)
    scale(x, 1.3)
    assert np.array_equal(x, expected, equal_nan=True)
