"""The command line: `python -m lanewise`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import lanewise as lw
from lanewise.cache.store import Store
from lanewise.demo.film import film, save_gif
from lanewise.runtime.settings import read_cache_options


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
    summary = "show or empty the disk cache of compiled kernels"
    cache = commands.add_parser("cache", help=summary, description=summary)
    cache.add_argument("action", choices=("info", "clear"))
    cache.add_argument("--path", help="what `init` is given as offline_cache_file_path (default: as for `init`)")
    arguments = parser.parse_args(argv)
    try:
        if arguments.command == "demo":
            _run_demo(arguments.output, arguments.frames)
        else:
            _manage_cache(arguments.action, arguments.path)
    except KeyboardInterrupt:
        sys.exit(130)


def _manage_cache(action: str, path: str | None) -> None:
    try:
        options = read_cache_options({} if path is None else {"offline_cache_file_path": path})
        store = Store(options)
    except (ValueError, RuntimeError) as error:
        sys.exit(str(error))
    files = store.files()
    contents = f"{len(files):,} entries, {_mebibytes(sum(file.size for file in files))}"
    if action == "info":
        is_refused = os.path.lexists(store.directory) and not store.is_usable
        state = "" if options.offline_cache and not is_refused else ". The cache is turned off"
        print(f"{store.directory}: {contents} of at most {_mebibytes(store.limit)}{state}")
    elif left := store.clear():
        sys.exit(f"cannot remove {left:,} of the entries in {store.directory}")
    else:
        print(f"Removed {contents} from {store.directory}")


def _mebibytes(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB"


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
