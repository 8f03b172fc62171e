"""What `print` writes for each kind of value and each way of formatting."""

import lanewise as lw

lw.init(arch=lw.cpu)

LABEL = "step"
grid = lw.field(lw.i32, (2, 3))


@lw.func
def report(name: lw.template(), value):
    print(name, "=", value)


@lw.kernel
def announce():
    lw.static_print("compiling for", grid.shape)


@lw.kernel
def values(x: lw.f32, precise: lw.f64, n: lw.i32):
    print("plain", 1, 2.5, LABEL)
    print(x, precise, n, -n, x > 1, x < 1)
    print(lw.cast(n, lw.u8), lw.cast(-n, lw.i8), lw.cast(-n, lw.u32), lw.cast(n, lw.i64) << 40, lw.cast(-n, lw.u64))
    print(x * 1e10, x * 1e-10, x / 0, -x / 0)
    print(lw.Vector([n, 2, 3]), lw.Vector([x, 0.5]), lw.Matrix([[x, 1], [2, n]]), lw.Matrix([[n, 1, 2]]))
    print(n, x, n, sep=", ")
    print("no newline", end="; ")
    print(n, end="!\n")
    report("half", x / 2)


@lw.kernel
def formats(x: lw.f32, precise: lw.f64, n: lw.i32):
    print(f"{LABEL} {n}: x={x}, next={n + 1}, vector={lw.Vector([x, n])}")
    print(f"{x:.2f} {x:.0f} {precise:.15f} {x:e} {x:.3e} {n:d} {lw.Vector([x, 1]):.1f}")
    print("{} and {}, {:.3f}".format(n, x, precise))  # noqa: UP032
    print("{1} before {0}, {name}".format(n, x, name=precise))  # noqa: UP032
    print("%s of %d" % (LABEL, 3), n)  # noqa: UP031
    print("100% of {braces}", n)


@lw.kernel
def in_order():
    lw.loop_config(serialize=True)
    for i, j in lw.ndrange(2, 3):
        grid[i, j] = 10 * i + j
        if j != 1:
            print(i, j, grid[i, j])
    for i in range(100):
        if i == 77:
            print("only one iteration prints:", i)
    for k in lw.static(range(2)):
        print("unrolled", k)


announce()
values(1.5, 1 / 3, 200)
formats(2.71828, 2 / 3, 255)
in_order()
lw.sync()
