"""Sphere tracing of a signed-distance scene with soft shadows: calls, branches and loops that end early."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 448, 5
MARCH_STEPS, SHADOW_STEPS = 96, 32
HIT, FAR, NUDGE, BLEND = 1e-3, 20.0, 2e-3, 0.3
EYE, SUN = (0.0, 1.6, 4.0), (0.48, 0.8, 0.36)
SKY, CLAY = (0.6, 0.75, 0.95), (0.9, 0.6, 0.4)

# Normals are differences of nearby distances, which costs about three digits. A ray that grazes an edge may hit in
# one library and miss in another.
TOLERANCE = Tolerance(error=2e-3, outliers=0.002)


def inputs(size):
    return {"n": size}


def with_kernels(lw, n):
    vec2, vec3 = lw.math.vec2, lw.math.vec3
    image = lw.Vector.field(3, lw.f32, shape=(n, n))

    @lw.func
    def smooth_union(a, b):
        overlap = max(BLEND - abs(a - b), 0.0)
        return min(a, b) - overlap * overlap * (0.25 / BLEND)

    @lw.func
    def scene(p):
        ball = (p - vec3(-0.7, 0.9, 0.0)).norm() - 0.7
        q = abs(p - vec3(0.7, 0.5, 0.0)) - 0.45
        box = max(q, 0.0).norm() + min(q.max(), 0.0) - 0.05
        ring = vec2(p.xz.norm() - 1.7, p.y - 0.25).norm() - 0.18
        ground = p.y - 0.05 * lw.sin(2.0 * p.x) * lw.sin(2.0 * p.z)
        return min(smooth_union(ball, box), ring, ground)

    @lw.func
    def normal_at(p):
        x, y, z = vec3(NUDGE, 0.0, 0.0), vec3(0.0, NUDGE, 0.0), vec3(0.0, 0.0, NUDGE)
        return (vec3(scene(p + x), scene(p + y), scene(p + z)) - scene(p)).normalized()

    @lw.func
    def march(origin, direction):
        t = 0.0
        for _ in range(MARCH_STEPS):
            distance = scene(origin + t * direction)
            if distance < HIT or t > FAR:
                break
            t += distance
        return t

    @lw.func
    def sunlight(p):
        light, t = 1.0, 0.05
        for _ in range(SHADOW_STEPS):
            distance = scene(p + t * vec3(SUN))
            light = min(light, 8.0 * distance / t)
            t += max(distance, 0.02)
            if light < 0.0 or t > 4.0:
                break
        return max(light, 0.0)

    @lw.kernel
    def render():
        for row, column in image:
            direction = vec3((column + 0.5) / n - 0.5, 0.25 - (row + 0.5) / n, -1.0).normalized()
            t = march(vec3(EYE), direction)
            colour = vec3(SKY)
            if t < FAR:
                p = vec3(EYE) + t * direction
                light = 0.15 + max(normal_at(p).dot(vec3(SUN)), 0.0) * sunlight(p)
                colour = lw.math.mix(colour, vec3(CLAY) * light, lw.exp(-0.01 * t * t))
            image[row, column] = colour

    return Program(render, lambda: {"image": image.to_numpy()})


def with_numba(n):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    image = np.zeros((n, n, 3), f32)

    @nt.inline
    def smooth_union(a, b):
        overlap = max(f32(BLEND) - abs(a - b), f32(0))
        return min(a, b) - overlap * overlap * f32(0.25 / BLEND)

    @nt.inline
    def scene(p):
        x, y, z = p
        ball = nt.norm(nt.sub(p, nt.vec(-0.7, 0.9, 0))) - f32(0.7)
        qx, qy, qz = abs(x - f32(0.7)) - f32(0.45), abs(y - f32(0.5)) - f32(0.45), abs(z) - f32(0.45)
        outside = nt.norm((max(qx, f32(0)), max(qy, f32(0)), max(qz, f32(0))))
        box = outside + min(max(qx, qy, qz), f32(0)) - f32(0.05)
        across, up = np.sqrt(x * x + z * z) - f32(1.7), y - f32(0.25)
        ring = np.sqrt(across * across + up * up) - f32(0.18)
        ground = y - f32(0.05) * np.sin(f32(2) * x) * np.sin(f32(2) * z)
        return min(smooth_union(ball, box), ring, ground)

    @nt.inline
    def normal_at(p):
        x, y, z = p
        here, nudge = scene(p), f32(NUDGE)
        nearby = scene((x + nudge, y, z)), scene((x, y + nudge, z)), scene((x, y, z + nudge))
        return nt.normalized(nt.sub(nearby, (here, here, here)))

    @nt.inline
    def march(origin, direction):
        t = f32(0)
        for _ in range(MARCH_STEPS):
            distance = scene(nt.add_scaled(origin, direction, t))
            if distance < f32(HIT) or t > f32(FAR):
                break
            t += distance
        return t

    @nt.inline
    def sunlight(p):
        light, t = f32(1), f32(0.05)
        for _ in range(SHADOW_STEPS):
            distance = scene(nt.add_scaled(p, nt.vec(*SUN), t))
            light = min(light, f32(8) * distance / t)
            t += max(distance, f32(0.02))
            if light < f32(0) or t > f32(4):
                break
        return max(light, f32(0))

    @nt.inline
    def shade(row, column):
        x, y = (f32(column) + f32(0.5)) / f32(n) - f32(0.5), f32(0.25) - (f32(row) + f32(0.5)) / f32(n)
        direction = nt.normalized((x, y, f32(-1)))
        t = march(nt.vec(*EYE), direction)
        colour = nt.vec(*SKY)
        if t < f32(FAR):
            p = nt.add_scaled(nt.vec(*EYE), direction, t)
            light = f32(0.15) + max(nt.dot(normal_at(p), nt.vec(*SUN)), f32(0)) * sunlight(p)
            colour = nt.add_scaled(colour, nt.sub(nt.scale(nt.vec(*CLAY), light), colour), np.exp(f32(-0.01) * t * t))
        return colour

    @nt.parallel
    def render(pixels):
        for row in nt.prange(n):
            for column in range(n):
                nt.store(pixels, row * n + column, shade(row, column))

    def run():
        with nt.parallel_chunksize(4):  # rows differ in cost
            render(image.ravel())

    return Program(run, lambda: {"image": image})
