"""Random kernels, run by the interpreter and by compiled code, which must agree bit for bit.

`kernels` writes a program from `statements`, `expressions` and `indices`. No result may depend on the order of a
parallel loop: `sharing` sees to that. `compare` runs a program and `shrink` makes a failing one small.
"""
