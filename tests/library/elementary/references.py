"""Elementary functions in decimal arithmetic, far more precise than an f64 and independent of the C library."""

import decimal
import functools
from decimal import Decimal

DIGITS = 50
WIDE_DIGITS = 400  # enough to reduce the largest f64 by pi / 2


def precise(function):
    @functools.wraps(function)
    def at_precision(*numbers):
        with decimal.localcontext(prec=DIGITS):
            return function(*map(Decimal, numbers))

    return at_precision


def _series(term, next_term):
    total, n = 0, 0
    while total + term != total:
        total, n = total + term, n + 1
        term = next_term(term, n)
    return Decimal(total)


def _atan(t):
    """Euler's series, after two halvings of the angle."""
    for _ in range(2):
        t /= 1 + (1 + t * t).sqrt()
    ratio = t * t / (1 + t * t)
    return 4 * _series(t / (1 + t * t), lambda term, n: term * ratio * 2 * n / (2 * n + 1))


with decimal.localcontext(prec=WIDE_DIGITS):
    HALF_PI = 2 * _atan(Decimal(1))


def _sin(x, extra_quarters):
    with decimal.localcontext(prec=WIDE_DIGITS):
        quarters = round(x / HALF_PI)
        r = x - quarters * HALF_PI
    quarters += extra_quarters
    odd = quarters % 2
    value = _series(Decimal(1) if odd else +r, lambda term, n: -term * r * r / ((2 * n - odd) * (2 * n + 1 - odd)))
    return -value if quarters % 4 >= 2 else value


@precise
def atan2(y, x):
    angle = _atan(abs(y / x)) if x else HALF_PI
    return (2 * HALF_PI - angle if x < 0 else angle).copy_sign(y)


sin = precise(lambda x: _sin(x, 0))
cos = precise(lambda x: _sin(x, 1))
tan = precise(lambda x: _sin(x, 0) / _sin(x, 1))
asin = precise(lambda x: atan2(x, (1 - x * x).sqrt()))
acos = precise(lambda x: atan2((1 - x * x).sqrt(), x))
exp = precise(lambda x: x.exp())
log = precise(lambda x: x.ln())
log2 = precise(lambda x: x.ln() / Decimal(2).ln())
rsqrt = precise(lambda x: 1 / x.sqrt())
power = precise(lambda x, y: (+x) ** y)


@precise
def tanh(x):
    if abs(x) < Decimal("1e-15"):
        return x
    decay = (-2 * abs(x)).exp()
    return ((1 - decay) / (1 + decay)).copy_sign(x)
