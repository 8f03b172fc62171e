import pytest

from lanewise import types
from lanewise.errors import KernelTypeError
from lanewise.tensors import ndarray
from lanewise.types import NDArray, Template, f32, f64, i32, matrix, vector
from lanewise.types.parameters import is_template
from lanewise.types.resolution import defaults


def test_spellings():
    assert NDArray[f32, 2] == types.ndarray(dtype=f32, ndim=2)
    assert NDArray[f32] == types.ndarray(f32)
    assert is_template(Template) and is_template(types.template()) and not is_template(f32)


def test_an_annotation_follows_later_defaults(monkeypatch):
    annotation = NDArray[float, 1]
    monkeypatch.setattr(defaults, "fp", f64)
    assert annotation.element is f64


@pytest.mark.parametrize(
    ("annotation", "fits", "does_not"),
    [
        (NDArray[f32], f32, i32),
        (NDArray[f32], f32, vector(2, f32)),
        (NDArray[vector(2, f32)], vector(2, f32), vector(3, f32)),
        (NDArray[vector(2)], vector(2, i32), matrix(2, 1, i32)),
        (NDArray(element_dim=2), matrix(2, 2, f32), f32),
        (NDArray(f32, element_dim=1), vector(5, f32), vector(5, i32)),
    ],
)
def test_the_element_is_checked(annotation, fits, does_not):
    annotation.check(ndarray(fits, 3).kernel_type, "x")
    with pytest.raises(TypeError, match="x is declared"):
        annotation.check(ndarray(does_not, 3).kernel_type, "x")


def test_the_rank_is_checked():
    with pytest.raises(ValueError, match="it has ndim=1"):
        NDArray[f32, 2].check(ndarray(f32, 3).kernel_type, "x")


@pytest.mark.parametrize(
    "options", [{"dtype": "f32"}, {"ndim": -1}, {"element_dim": 3}, {"dtype": vector(2, f32), "element_dim": 2}]
)
def test_bad_annotations(options):
    with pytest.raises(KernelTypeError):
        types.ndarray(**options)
