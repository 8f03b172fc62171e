"""erf and erfc."""

from __future__ import annotations

from typing import Any

from lanewise.library.core import select
from lanewise.library.elementary.exponential import exp_of_sum
from lanewise.library.elementary.primitives import at_most, copysign, exact, fma, polynomial
from lanewise.types.scalars import f32, f64

# erf(x) / x as a polynomial in x^2, for |x| <= 1
_ERF = {
    f32: (
        1.1283791, -0.37612626, 0.11283594, -0.026854211, 0.0051890872, -0.00080168643, 7.875875e-05,
    ),
    f64: (
        1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
        -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
        -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10,
    ),
}  # fmt: skip

# (1 + 2x) exp(x^2) erfc(x) as a polynomial in (x - _CENTRE) / (x + _CENTRE), from 0 to where erfc underflows
_SCALED_ERFC = {
    f32: (
        1.2375126, -0.14024052, 0.003584672, 0.082272954, -0.1087914, 0.092361204, -0.058736823, 0.02803542,
        -0.00991524, 0.0023294939, 0.001104701,
    ),
    f64: (
        1.2375126308378275, -0.14024059858554666, 0.003585415485464203, 0.08227673849011079, -0.10880393014173573,
        0.09230432116156226, -0.05869339858980732, 0.028362277400184002, -0.009746579558925971, 0.0017556260174230976,
        0.0002937137007927457, -0.00029015495463774715, 5.164878280429463e-05, 2.238718167482791e-05,
        -1.144269099272344e-05, -9.799087408908117e-07, 1.7477251828810732e-06, -4.8618558581362054e-08,
        -2.523769022660705e-07, 1.6425516608761883e-08, 3.285991586679284e-08, -1.0426946325267042e-09,
        -2.4673305173398474e-09,
    ),
}  # fmt: skip
_CENTRE = 3.75
_ERFC_IS_ZERO = {f32: 10.3, f64: 27.5}


@exact
def erf(x: Any) -> Any:
    return select(abs(x) <= 1, x * polynomial(x * x, _ERF[x.dtype]), copysign(1 - _upper_tail(abs(x)), x))


@exact
def erfc(x: Any) -> Any:
    tail = _upper_tail(abs(x))
    return select(x < 0, 2 - tail, tail)


@exact
def _upper_tail(size: Any) -> Any:
    x = at_most(size, _ERFC_IS_ZERO[size.dtype])
    square = x * x
    scaled = polynomial((x - _CENTRE) / (x + _CENTRE), _SCALED_ERFC[x.dtype])
    return exp_of_sum(-square, fma(-x, x, square)) * (scaled / (1 + 2 * x))
