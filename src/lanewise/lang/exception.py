"""Quadrants' names for the classes in `lanewise.errors`."""

from lanewise import errors

QuadrantsAssertionError = errors.KernelAssertionError
QuadrantsCompilationError = errors.CompilationError
QuadrantsIndexError = errors.KernelIndexError
QuadrantsNameError = errors.KernelNameError
QuadrantsRuntimeError = errors.KernelRuntimeError
QuadrantsRuntimeTypeError = errors.ArgumentTypeError
QuadrantsSyntaxError = errors.KernelSyntaxError
QuadrantsTypeError = errors.KernelTypeError
