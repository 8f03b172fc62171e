"""Scalar, matrix, struct and tensor types, and the annotations of parameters."""

from builtins import float, int  # noqa: UP029 (exported)

from lanewise.types.arrays import Array
from lanewise.types.base import Conversion, Signature, Type, ValueType
from lanewise.types.literals import (
    BaseTuple,
    BooleanLiteral,
    Complex,
    Container,
    CPointer,
    Function,
    IntegerLiteral,
    Literal,
    NoneType,
    NumberClass,
    Omitted,
    StringLiteral,
    Tuple,
    TypeRef,
    UnicodeType,
    UniTuple,
    literal,
    none,
)
from lanewise.types.matrices import MatrixPattern, MatrixType, matrix, vector
from lanewise.types.parameters import NDArray, Template
from lanewise.types.patterns import Any, VarArg
from lanewise.types.scalars import (
    Boolean,
    Float,
    Integer,
    Scalar,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    u1,
    u8,
    u16,
    u32,
    u64,
)
from lanewise.types.structs import StructType, struct

Number = Scalar
void = none
intp, uintp = i64, u64
bool = boolean = uint1 = u1
int8, int16, int32, int64 = i8, i16, i32, i64
uint8, uint16, uint32, uint64 = u8, u16, u32, u64
float16, float32, float64 = f16, f32, f64

ndarray = NDArray
template = Template

__all__ = [
    "Any",
    "Array",
    "BaseTuple",
    "Boolean",
    "BooleanLiteral",
    "CPointer",
    "Complex",
    "Container",
    "Conversion",
    "Float",
    "Function",
    "Integer",
    "IntegerLiteral",
    "Literal",
    "MatrixPattern",
    "MatrixType",
    "NDArray",
    "NoneType",
    "Number",
    "NumberClass",
    "Omitted",
    "Scalar",
    "Signature",
    "StringLiteral",
    "StructType",
    "Template",
    "Tuple",
    "Type",
    "TypeRef",
    "UniTuple",
    "UnicodeType",
    "ValueType",
    "VarArg",
    "bool",
    "boolean",
    "f16",
    "f32",
    "f64",
    "float",
    "float16",
    "float32",
    "float64",
    "i8",
    "i16",
    "i32",
    "i64",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "intp",
    "literal",
    "matrix",
    "ndarray",
    "none",
    "struct",
    "template",
    "u1",
    "u8",
    "u16",
    "u32",
    "u64",
    "uint1",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintp",
    "vector",
    "void",
]
