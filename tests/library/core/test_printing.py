import pytest

import lanewise as lw


def test_values_print_by_their_type(capfd):
    @lw.kernel
    def show(x: float, n: int):
        print("a", x, lw.f64(0.1), n, n > 0, 1.5, None)
        print(lw.Matrix([[1, 2], [3, n]]), [x, n], lw.Struct(a=n, v=[x]), sep="|", end="!\n")
        print()

    show(2.5, 3)
    assert capfd.readouterr().out.splitlines() == [
        "a 2.500000 0.100000000000 3 1 1.500000 None",
        "[[1, 2], [3, 3]]|[2.500000, 3]|{'a': 3, 'v': [2.500000]}!",
        "",
    ]


def test_every_way_of_formatting(capfd):
    @lw.kernel
    def show(x: float, n: int):
        print(f"{x:.2f} {n:>{2 + 2}x} {lw.Vector([x, 1]):.1f} {1.5} {'a'!r} {{}}")
        print("%5.1f%% of %s" % (x, n), "%d" % n)  # noqa: UP031
        print("{} {last:03d} {}".format(n, "and", last=n), "n=" + str(n))

    show(2.5, 26)
    assert capfd.readouterr().out.splitlines() == [
        "2.50   1a [2.5, 1.0] 1.5 'a' {}",
        "  2.5% of 26 26",
        "26 026 and n=26",
    ]


def test_printing_a_number_that_changes_recompiles_once(capfd):
    t = 0.0

    @lw.kernel
    def show():
        print(f"t={t}", "%.1f" % t)  # noqa: UP031

    for t in 0.5, 1.25, 2.0:
        show()
        assert capfd.readouterr().out == f"t={t} {t:.1f}\n"
    assert show.variant_count == 2


def test_static_print_runs_while_compiling(capfd):
    @lw.kernel
    def show(x: float):
        lw.static_print("size", 2 * 3, x)

    show(1)
    show(2)
    assert capfd.readouterr().out == "size 6 <f32>\n"


def test_the_message_of_an_assert_is_evaluated_only_on_failure():
    lw.init(debug=True)
    x = lw.field(int, 1)

    @lw.kernel
    def check(n: int):
        assert n != 0, f"{x[n]} is first"

    check(5)
    with pytest.raises(AssertionError, match="0 is first"):
        check(0)


def test_assert_is_checked_only_in_debug_mode():
    @lw.kernel
    def check(n: int):
        assert n != 0
        assert n > 0, f"n is {n}"

    check(0)
    lw.init(debug=True)
    check(1)
    with pytest.raises(lw.QuadrantsAssertionError, match="`n != 0` is false"):
        check(0)
    with pytest.raises(AssertionError, match="in check: n is -2"):
        check(-2)
