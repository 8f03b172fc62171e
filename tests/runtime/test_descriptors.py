import lanewise as lw
from lanewise.runtime.descriptors import method_descriptor


def test_a_call_skips_binding_and_a_read_does_not():
    bindings = []

    @method_descriptor
    class Echo:
        def __get__(self, instance, owner=None):
            bindings.append(instance)
            return lambda *args: self(instance, *args)

        def __call__(self, *args):
            return args

    class Owner:
        echo = Echo()

    owner = Owner()
    called = owner.echo(1)
    assert (called, bindings) == ((owner, 1), [])
    bound = owner.echo
    assert (bound(2), bindings) == ((owner, 2), [owner])


def test_a_kernel_binds_as_a_function_does():
    @lw.data_oriented
    class Base:
        offset = 10

        @lw.kernel
        def add(self, n: int) -> int:
            return self.offset + n

        @staticmethod
        @lw.kernel
        def negate(n: lw.i32) -> int:
            return -n

    class Derived(Base):
        def add(self, n):
            return 2 * super().add(n)

    base = Base()
    base.kept = Base.add  # not bound, because it belongs to the instance
    results = [base.add(1), base.add(n=2), Base.add(base, 3), base.kept(base, 4), Derived().add(5), base.negate(6)]
    assert results == [11, 12, 13, 14, 30, -6]
