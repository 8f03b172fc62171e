"""Runs the fluid, photographs it and writes the GIF."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lanewise.demo.camera import PALETTE, Camera
from lanewise.demo.fluid import DT, Fluid

FRAME_MILLISECONDS = 40
STEPS_PER_FRAME = round(FRAME_MILLISECONDS / 1000 / DT)


class Footage(NamedTuple):
    pictures: list[np.ndarray]
    particles: int
    steps_per_second: float  # of the simulation alone, without compiling and drawing


def film(frames: int) -> Footage:
    from tqdm import trange

    fluid = Fluid()
    camera = Camera(fluid)
    fluid.advance(1)  # compiles the step
    pictures, seconds = [], 0.0
    for _ in trange(frames, desc="Simulating", unit="frame"):
        start = time.perf_counter()
        fluid.advance(STEPS_PER_FRAME)
        seconds += time.perf_counter() - start
        pictures.append(camera.shoot())
    return Footage(pictures, fluid.count, frames * STEPS_PER_FRAME / seconds)


def save_gif(footage: Footage, path: Path) -> None:
    from PIL import Image

    first, *rest = images = [Image.fromarray(picture) for picture in footage.pictures]
    for image in images:
        image.putpalette(PALETTE)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0, optimize=False)
