"""Life on a torus in u8 cells, with wrap-around by `%`, a rule table, and a census by atomics."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, check_out_of_bound=True)

ROWS, COLUMNS = 37, 53
BIRTH, SURVIVAL = [3], [2, 3]
alive = lw.field(lw.u8, shape=(ROWS, COLUMNS))
count = lw.field(lw.u8, shape=(ROWS, COLUMNS))
ever_alive = lw.field(lw.u1, shape=(ROWS, COLUMNS))
bounds = lw.Vector.field(2, lw.i32, shape=2)


@lw.func
def listed(number, choices: lw.template()) -> bool:
    found = False
    for choice in lw.static(choices):
        found = found or number == choice
    return found


@lw.kernel
def generation():
    for i, j in alive:
        total = 0
        for di in range(-1, 2):
            for dj in range(-1, 2):
                if di != 0 or dj != 0:
                    total += alive[(i + di) % ROWS, (j + dj) % COLUMNS]
        count[i, j] = lw.cast(total, lw.u8)
    for i, j in alive:
        if alive[i, j]:
            alive[i, j] = listed(count[i, j], SURVIVAL)
            ever_alive[i, j] = True
        else:
            alive[i, j] = listed(count[i, j], BIRTH)


@lw.kernel
def census() -> int:
    population = 0
    bounds[0], bounds[1] = [ROWS, COLUMNS], [-1, -1]
    for cell in lw.grouped(alive):
        if not alive[cell]:
            continue
        population += 1
        lw.atomic_min(bounds[0], cell)
        lw.atomic_max(bounds[1], cell)
    return population


@lw.kernel
def magnify(picture: lw.types.ndarray(dtype=lw.types.vector(3, lw.u8), ndim=2), zoom: int):
    for y, x in picture:
        picture[y, x] = (lw.Vector([255, 128, y]) * alive[y // zoom, x // zoom]).cast(lw.u8)


soup = np.zeros((ROWS, COLUMNS), np.uint8)
soup[:20, 30:] = np.random.default_rng(2).random((20, 23)) < 0.4
alive.from_numpy(soup)
history = []
for _ in range(40):
    history.append([census(), *bounds.to_numpy().ravel()])
    generation()
picture = np.zeros((3 * ROWS, 3 * COLUMNS, 3), np.uint8)
magnify(picture, 3)
record("history", history)
record("ever_alive", ever_alive)
record("picture", picture)
