"""Random functions with branches, loops and early exits give what Python gives."""

import random
import runpy

import numpy as np
import pytest

from lanewise.numba import cuda

NAMES = "abcd"


def expression(rng):
    x, y = rng.choice(NAMES), rng.choice(NAMES)
    return rng.choice([x, "2", "0.5", f"{x} + {y}", f"{x} - 1", f"({x} + {y}) / 2", f"int({x}) % 5", f"i + {x}"])


def block(rng, depth, in_loop):
    lines = []
    for _ in range(rng.randint(1, 3)):
        x, y = rng.sample(NAMES, 2)
        test = f"{x} {rng.choice('<>')} {expression(rng)}"
        kind = rng.choice(["=", "+=", "swap", "leave", *["if", "if", "for", "while"] * (depth > 0)])
        if kind in ("=", "+="):
            lines.append(f"{x} {kind} {expression(rng)}")
        elif kind == "swap":
            lines.append(f"{x}, {y} = {y}, {x}")
        elif kind == "leave":
            lines += [f"if {test}:", "    " + rng.choice(["break", "continue"] if in_loop else [f"return {y}"])]
        elif kind == "if":
            lines += [f"if {test}:", *block(rng, depth - 1, in_loop), "else:", *block(rng, depth - 1, in_loop)]
        elif kind == "for":
            lines += [f"for i in range(int({x}) % 4):", *block(rng, depth - 1, True)]
        else:
            head = [f"n{depth} = 0", f"while n{depth} < 3 and {test}:", f"    n{depth} += 1"]
            lines += [*head, *block(rng, depth - 1, True)]
    return ["    " + line for line in lines]


@pytest.mark.parametrize("seed", range(20))
def test_against_python(tmp_path, seed):
    rng = random.Random(seed)
    body = [*block(rng, 3, False), *block(rng, 2, False)]
    lines = ["def f(a, b):", "    c, d, i = 0, 1, 0", *body, "    return a + 3 * b + 5 * c + 7 * d + 11 * i"]
    (tmp_path / "program.py").write_text("\n".join(lines))
    function = runpy.run_path(str(tmp_path / "program.py"))["f"]
    compiled = cuda.jit(function, device=True)

    @cuda.jit
    def kernel(out):
        x, y = cuda.grid(2)
        out[y, x] = compiled(x - 9, y)

    out = np.zeros((4, 19))
    kernel[1, (19, 4)](out)
    np.testing.assert_allclose(out, [[function(x - 9, y) for x in range(19)] for y in range(4)], rtol=1e-12)
