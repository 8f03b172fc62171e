"""The command line: `python -m lanewise`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import lanewise as lw
from lanewise.demo.film import film, save_gif


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m lanewise", description="Parallel Python kernels in SIMD lanes.")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "simulate a 2-D fluid and write an animated GIF"
    demo = commands.add_parser("demo", help=summary, description=summary)
    demo.add_argument(
        "--output", type=_writable_path, default="fluid.gif", metavar="PATH", help="the GIF (default: %(default)s)"
    )
    demo.add_argument(
        "--frames", type=_positive_integer, default=150, metavar="N", help="at 25 a second (default: %(default)s)"
    )
    arguments = parser.parse_args(argv)
    try:
        _run_demo(arguments.output, arguments.frames)
    except KeyboardInterrupt:
        sys.exit(130)


def _run_demo(output: Path, frames: int) -> None:
    lw.init(arch=lw.cpu)
    footage = film(frames)
    print(f"Simulated {footage.particles:,} particles at {footage.steps_per_second:,.0f} steps per second.")
    try:
        save_gif(footage, output)
    except OSError as error:
        sys.exit(_cannot_write(output, error))
    print(f"Wrote {output.resolve()}")


def _writable_path(text: str) -> Path:
    """Try the path now, so that a mistake does not cost a whole simulation. What is there stays as it is."""
    path = Path(text)
    try:
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.resolve().unlink()
    except OSError as error:
        raise argparse.ArgumentTypeError(_cannot_write(path, error)) from None
    return path


def _cannot_write(path: Path, error: OSError) -> str:
    return f"cannot write to {path}: {error.strerror or error}"


def _positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)
