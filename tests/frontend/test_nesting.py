"""Each kind of member in each kind of container, and the programs of the manual's page on them."""

import dataclasses
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw


@dataclasses.dataclass
class Bundle:
    n: int


@lw.data_oriented
class Object:
    def __init__(self, **members):
        vars(self).update(members)


@lw.dataclass
class Cell:
    n: int


def filled(tensor, n):
    tensor.fill(n)
    return tensor


@lw.func
def element(member):
    return member[0]


@lw.func
def itself(member):
    return member


@lw.func
def attribute(member):
    return member.n


# The annotation of a member, a function that makes one that holds `n`, and a func that reads `n` back.
MEMBERS = {
    "ndarray": (lw.types.NDArray[int, 1], lambda n: filled(lw.ndarray(int, 2), n), element),
    "field": (lw.Template, lambda n: filled(lw.field(int, 2), n), element),
    "tensor": (lw.Tensor, lambda n: filled(lw.tensor(int, 2, backend=list(lw.Backend)[n % 2]), n), element),
    "primitive": (int, int, itself),
    "dataclass": (Bundle, Bundle, attribute),
    "data_oriented": (Object, lambda n: Object(n=n), attribute),
    "struct": (Cell, Cell, attribute),
}


def check_reads_and_rebinding(kind, annotation, contain):
    _, make, read = MEMBERS[kind]

    @lw.kernel
    def get(container: annotation) -> int:
        return read(container.member)

    container = contain(member=make(1))
    assert (get(container), get(contain(member=make(2)))) == (1, 2)
    object.__setattr__(container, "member", make(4))
    assert get(container) == 4


@pytest.mark.parametrize("frozen", [False, True], ids=["mutable", "frozen"])
@pytest.mark.parametrize("kind", [kind for kind in MEMBERS if kind != "data_oriented"])
def test_in_a_dataclass(kind, frozen):
    cls = dataclasses.make_dataclass("Outer", [("member", MEMBERS[kind][0])], frozen=frozen)
    check_reads_and_rebinding(kind, cls, cls)


def test_data_oriented_in_a_dataclass_is_refused_or_deprecated():
    cls = dataclasses.make_dataclass("Outer", [("member", Object)])
    with pytest.raises(lw.KernelSyntaxError, match=r"`container\.member` is declared as Object"):
        check_reads_and_rebinding("data_oriented", cls, cls)
    with pytest.warns(DeprecationWarning):
        check_reads_and_rebinding("data_oriented", lw.Template, cls)


@pytest.mark.parametrize("options", [{}, {"stable_members": True}, {"template_primitives": False}], ids=str)
@pytest.mark.parametrize("kind", MEMBERS)
def test_in_a_data_oriented_object(kind, options):
    cls = lw.data_oriented(**options)(type("Outer", (Object,), {"_qd_stable_members": True}))
    check_reads_and_rebinding(kind, lw.Template, cls)


@pytest.mark.parametrize("kind", ["primitive", "struct"])
def test_in_a_struct(kind):
    annotation, make, read = MEMBERS[kind]
    outer = lw.types.struct(member=annotation)

    @lw.kernel
    def get(container: outer) -> int:
        return read(container.member)

    assert [get(outer(make(n))) for n in (1, 2)] == [1, 2]


@pytest.mark.parametrize("kind", ["ndarray", "field", "tensor", "dataclass", "data_oriented"])
def test_a_struct_holds_only_values(kind):
    with pytest.raises(lw.KernelTypeError, match="member 'member' of a struct"):
        lw.types.struct(member=MEMBERS[kind][0])
    with pytest.raises(lw.KernelTypeError, match="member 'member' of Outer"):
        lw.dataclass(type("Outer", (), {"__annotations__": {"member": MEMBERS[kind][0]}}))


def test_a_struct_cannot_be_a_base_class():
    with pytest.raises(lw.KernelTypeError, match="cannot inherit from the struct type Cell"):

        class Heavy(Cell): ...


@pytest.mark.parametrize("container", [Bundle, Object])
def test_a_container_is_not_an_element(container):
    with pytest.raises(lw.KernelTypeError, match="expected a scalar, vector, matrix or struct type"):
        lw.field(container, 2)


@pytest.mark.parametrize("layout", [lw.Layout.AOS, lw.Layout.SOA])
def test_a_member_can_be_an_ndarray_of_structs_or_a_structured_array(layout):
    pair = lw.types.struct(cell=Cell, v=lw.math.vec2)
    cls = dataclasses.make_dataclass("Outer", [("pairs", lw.types.NDArray[pair, 1])])

    @lw.kernel
    def spread(outer: cls):
        for i in outer.pairs:
            outer.pairs[i].v += outer.pairs[i].cell.n

    records, ours = np.zeros(3, pair.numpy), pair.ndarray(3, layout=layout)
    records["cell"]["n"] = [1, 2, 3]
    spread(cls(records))
    ours.from_numpy(records)
    spread(cls(ours))
    assert np.asarray(ours)["v"].tolist() == [[2, 2], [4, 4], [6, 6]]


def test_an_ndarray_member_can_change_its_dtype_rank_and_layout():
    @lw.data_oriented(stable_members=True)
    class Grid:
        @lw.kernel(fastcache=True)
        def weighted(self) -> float:
            total = 0.0
            for index in lw.grouped(self.cells):
                total += self.cells[index] * index[0]
            return total

    grid = Grid()
    kinds = [(lw.i32, (6,), None), (lw.f64, (6,), None), (lw.f64, (2, 3), None), (lw.f64, (2, 3), (1, 0))]
    for dtype, shape, layout in kinds * 2:
        values = np.arange(6).reshape(shape)
        grid.cells = lw.tensor(dtype, shape, backend=lw.Backend.NDARRAY, layout=layout)
        grid.cells.from_numpy(values)
        assert grid.weighted() == (values * np.indices(shape)[0]).sum()
    assert Grid.weighted.variant_count == len(kinds)


def test_the_programs_of_the_manual_print_what_it_says(tmp_path, capsys):
    page = (Path(__file__).parents[2] / "docs" / "compound-types.md").read_text(encoding="utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    (tmp_path / "page.py").write_text(program, encoding="utf-8")
    runpy.run_path(str(tmp_path / "page.py"))
    promised = re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
