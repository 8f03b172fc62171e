"""Draws the fluid as a picture whose pixels are indices into one fixed palette, as GIF wants them."""

import math

import numpy as np

import lanewise as lw
from lanewise.demo.fluid import HEIGHT, PARTICLE_MASS, WALL, WIDTH, Fluid, wheel_distance
from lanewise.math import clamp, smoothstep

ZOOM = 4  # pixels in a grid cell
SPLAT_RADIUS = 4  # pixels
FOAM_SPEED = 170.0  # water this fast is drawn white

NIGHT, AMBER = (11, 15, 30), (255, 178, 62)
WATER = (NIGHT, (16, 52, 128), (18, 104, 196), (36, 164, 226), (128, 220, 244), (250, 254, 255))
WATER_SHADES, WHEEL_SHADES = 96, 16


def _ramp(colours: tuple[tuple[int, int, int], ...], shades: int) -> bytes:
    stops = np.linspace(0, shades - 1, len(colours))
    channels = [np.interp(range(shades), stops, channel) for channel in zip(*colours, strict=True)]
    return np.stack(channels, axis=1).astype(np.uint8).tobytes()


PALETTE = _ramp(WATER, WATER_SHADES) + _ramp((NIGHT, AMBER), WHEEL_SHADES)


@lw.data_oriented
class Camera:
    """Blurs the particles into a surface, and shades it by speed and by how much air is mixed in."""

    def __init__(self, fluid: Fluid) -> None:
        self.fluid = fluid
        self.density = lw.field(lw.f32, (WIDTH * ZOOM, HEIGHT * ZOOM))
        self.flux = lw.field(lw.f32, self.density.shape)  # density times speed
        self.picture = lw.field(lw.u8, ((HEIGHT - 2 * WALL) * ZOOM, (WIDTH - 2 * WALL) * ZOOM))

    def shoot(self) -> np.ndarray:
        self.draw(self.fluid.time)
        return np.asarray(self.picture.to_numpy())

    @lw.kernel
    def draw(self, time: float):
        for pixel in lw.grouped(self.density):
            self.density[pixel] = 0.0
            self.flux[pixel] = 0.0
        for p in self.fluid.position:
            self.splat(self.fluid.position[p] * ZOOM, self.fluid.velocity[p].norm())
        for row, column in self.picture:
            pixel = lw.Vector([WALL * ZOOM + column, (HEIGHT - WALL) * ZOOM - row])
            self.picture[row, column] = self.shade(pixel, time)

    @lw.func
    def splat(self, centre, speed):
        reach = lw.static((1 - SPLAT_RADIUS, 1 + SPLAT_RADIUS))
        peak = ZOOM**2 * PARTICLE_MASS * 3 / (math.pi * SPLAT_RADIUS**2)  # makes water at rest come out as 1
        for offset in lw.grouped(lw.ndrange(reach, reach)):
            pixel = lw.cast(centre, lw.i32) + offset
            density = peak * max(1 - (pixel - centre).norm_sqr() / SPLAT_RADIUS**2, 0.0) ** 2
            self.density[pixel] += density
            self.flux[pixel] += density * speed

    @lw.func
    def shade(self, pixel, time):
        density = self.density[pixel]
        speed = self.flux[pixel] / max(density, 1e-6)
        spray = 1 - smoothstep(0.2, 0.7, density)
        brightness = smoothstep(0.08, 0.22, density) * min(0.22 + 0.78 * speed / FOAM_SPEED + 0.4 * spray, 1.0)
        index = brightness * (WATER_SHADES - 1)
        wheel = clamp(0.5 - ZOOM * wheel_distance(pixel / ZOOM, time), 0.0, 1.0)
        if wheel > 0:
            index = WATER_SHADES + wheel * (WHEEL_SHADES - 1)
        return lw.cast(index, lw.u8)
