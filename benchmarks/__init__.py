"""Times lanewise against Quadrants and Numba. Run `python -m benchmarks --help`."""
