"""Op builders for code generators, under the names of MLIR's Python bindings. They build lanewise's own IR.

So what an intrinsic emits is optimised and vectorised like any other code. docs/extending.md lists the ops.
"""

from lanewise.dialects import arith, cf, ir, llvm, lowering_utilities, math, memref, scf, types, vector

__all__ = ["arith", "cf", "ir", "llvm", "lowering_utilities", "math", "memref", "scf", "types", "vector"]
