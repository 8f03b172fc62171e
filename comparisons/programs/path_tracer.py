"""A path tracer made of structs with methods, with its own hash for random numbers."""

import enum

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, default_fp=lw.f64)  # f64 keeps rounding from sending a ray down another path

vec3 = lw.math.vec3
WIDTH, HEIGHT, SAMPLES, BOUNCES = 31, 19, 4, 6


class Finish(enum.IntEnum):
    MATTE = 0
    MIRROR = 1
    GLASS = 2
    LAMP = 3


Material = lw.types.struct(finish=lw.i32, albedo=vec3)
Hit = lw.types.struct(t=float, normal=vec3, material=Material)


@lw.dataclass
class Generator:
    state: lw.u32

    @lw.func
    def uniform(self):
        self.state = self.state * lw.u32(747796405) + lw.u32(2891336453)
        word = ((self.state >> ((self.state >> 28) + 4)) ^ self.state) * lw.u32(277803737)
        return ((word >> 22) ^ word) / 4294967296.0

    @lw.func
    def direction(self):
        z = 2 * self.uniform() - 1
        angle = 2 * lw.math.pi * self.uniform()
        return vec3(lw.sqrt(1 - z * z) * lw.math.vec2(lw.cos(angle), lw.sin(angle)), z)


@lw.dataclass
class Ray:
    origin: vec3
    direction: vec3

    @lw.func
    def at(self, t):
        return self.origin + t * self.direction


@lw.dataclass
class Sphere:
    centre: vec3
    radius: float
    material: Material

    @lw.func
    def intersect(self, ray, nearest: lw.template()):
        away = ray.origin - self.centre
        half_b = lw.math.dot(away, ray.direction)
        discriminant = half_b**2 - away.norm_sqr() + self.radius**2
        if discriminant > 0:
            t = -half_b - lw.sqrt(discriminant)
            if t < 1e-4:
                t = -half_b + lw.sqrt(discriminant)
            if 1e-4 < t < nearest.t:
                nearest = Hit(t, lw.math.normalize(ray.at(t) - self.centre), self.material)


spheres = Sphere.field(shape=5)
spheres[0] = Sphere(vec3(0, -100.5, -1), 100, Material(Finish.MATTE, vec3(0.7)))
spheres[1] = Sphere(vec3(-1, 0, -1.5), 0.5, Material(Finish.MIRROR, vec3(0.9, 0.8, 0.5)))
spheres[2] = Sphere(centre=vec3(0, 0, -1.2), radius=0.5, material=Material(Finish.GLASS, vec3(1)))
spheres[3] = Sphere(vec3(1, 0, -1.5), 0.5, Material(albedo=vec3(0.8, 0.2, 0.2)))
spheres[4].centre, spheres[4].radius = [0, 2, -1], 0.7
spheres[4].material.finish, spheres[4].material.albedo = Finish.LAMP, vec3(4, 4, 3)
image = vec3.field(shape=(WIDTH, HEIGHT))
bounces = lw.field(lw.i32, shape=BOUNCES + 1)


@lw.func
def through_glass(direction, normal, index=1.5):
    entering = direction.dot(normal) < 0
    facing = normal if entering else -normal
    bent = lw.math.refract(direction, facing, 1 / index if entering else index)
    return bent if lw.math.length(bent) > 0 else lw.math.reflect(direction, facing)


@lw.func
def trace(ray: Ray, generator: lw.template()) -> vec3:
    light, carried, depth = vec3(0), vec3(1), 0
    while depth < BOUNCES:
        hit = Hit(t=lw.math.inf)
        for s in range(spheres.shape[0]):
            spheres[s].intersect(ray, hit)
        if lw.math.isinf(hit.t):
            light = carried * lw.math.mix(vec3(1), vec3(0.5, 0.7, 1), 0.5 * ray.direction.y + 0.5)
            break
        carried *= hit.material.albedo
        ray.origin = ray.at(hit.t)
        if hit.material.finish == Finish.LAMP:
            light = carried
            break
        elif hit.material.finish == Finish.MIRROR:
            ray.direction = lw.math.reflect(ray.direction, hit.normal)
        elif hit.material.finish == Finish.GLASS:
            ray.direction = through_glass(ray.direction, hit.normal)
        else:
            ray.direction = (hit.normal + generator.direction()).normalized()
        depth += 1
    bounces[depth] += 1
    return light


@lw.kernel
def render(eye: vec3, field_of_view: float):
    spread = lw.tan(lw.math.radians(field_of_view) / 2)
    for u, v in image:
        generator = Generator(lw.u32(u * 7919 + v))
        for _ in range(SAMPLES):
            x = (2 * (u + generator.uniform()) - WIDTH) / HEIGHT
            y = (2 * (v + generator.uniform()) - HEIGHT) / HEIGHT
            image[u, v] += trace(Ray(eye, vec3(x * spread, y * spread, -1).normalized()), generator)
        image[u, v] = lw.pow(image[u, v] / SAMPLES, 1 / 2.2)


render(vec3(0, 0.2, 0.8), 60)
record("image", image, error=1e-9)
record("bounces", bounces)
record("scene", spheres)
record("pixel", image[15, 9].to_numpy().astype(np.float32))
