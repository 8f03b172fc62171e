import lanewise as lw
from tests.passes.listing import Integers, integers, ops_in

WEIGHTS = (3, 5, 7, 5, 3, 7, 1, -3)


def test_shared_weights_multiply_once():
    @lw.kernel
    def weigh(x: Integers) -> lw.i32:
        total = 11
        for i in lw.static(range(len(WEIGHTS))):
            total += WEIGHTS[i] * x[i]
        return total

    x = integers(len(WEIGHTS)) ** 3
    assert weigh(x) == 11 + x @ WEIGHTS
    assert ops_in(weigh, x)["arith.muli"] == 4
