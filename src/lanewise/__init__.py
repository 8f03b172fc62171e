"""A pure-Python compiler for parallel kernels."""
