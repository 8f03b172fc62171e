"""Memory that the threads of a block share."""

from lanewise.numba.cuda.cooperation import unsupported

array = unsupported("shared.array", "shared memory")
