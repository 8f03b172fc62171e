"""Values and tensors in host scope, and their passage to kernels."""

from lanewise.tensors import values
from lanewise.tensors.allocation import Backend, field, ndarray, tensor
from lanewise.tensors.base import Field, Ndarray, Tensor
from lanewise.tensors.kinds import MatrixField, MatrixNdarray, ScalarField, ScalarNdarray, StructField, StructNdarray
from lanewise.tensors.matrices import Matrix, Vector
from lanewise.tensors.placement import axes, i, ij, ijk, ijkl, ijl, ik, ikl, il, j, jk, jkl, jl, k, kl, l, root
from lanewise.tensors.storage import Layout
from lanewise.tensors.values import Struct
from lanewise.types.base import ValueType

__all__ = [
    "Backend",
    "Field",
    "Layout",
    "Matrix",
    "MatrixField",
    "MatrixNdarray",
    "Ndarray",
    "ScalarField",
    "ScalarNdarray",
    "Struct",
    "StructField",
    "StructNdarray",
    "Tensor",
    "Vector",
    "axes",
    "field",
    "i",
    "ij",
    "ijk",
    "ijkl",
    "ijl",
    "ik",
    "ikl",
    "il",
    "j",
    "jk",
    "jkl",
    "jl",
    "k",
    "kl",
    "l",
    "ndarray",
    "root",
    "tensor",
]


class _Host:
    construct = staticmethod(values.construct)
    is_instance = staticmethod(values.is_instance)
    field = staticmethod(field)
    ndarray = staticmethod(ndarray)
    tensor = staticmethod(tensor)


ValueType.host = _Host()
