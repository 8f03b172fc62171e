from benchmarks import grids


def test_both_forms_of_each_kernel_agree():
    assert [case.name for case in grids.cases() if not grids.agrees(case)] == []
