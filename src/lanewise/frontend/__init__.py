"""From Python source to the IR, by partial evaluation.

`kernels.trace_kernel` is the way in. It walks the syntax tree once: what is known while compiling is computed by Python
and noted in the `record`, and the rest becomes ops. `values` lists what an expression can evaluate to.
"""
