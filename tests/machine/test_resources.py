"""A container's limits are seen, and working memory is reused and can be given back."""

import numpy as np
import psutil
import pytest

import qpsvm
from qpsvm.machine import resources, workspace


@pytest.mark.parametrize(
    "files",
    [
        {"memory.max": "50000000\n", "memory.stat": "anon 20000000\nfile 9\n"},
        {"memory/memory.limit_in_bytes": "50000000", "memory/memory.stat": "total_rss 20000000"},
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_memory_limit_counts(files, tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    assert (resources.total_memory(), resources.available_memory()) == (50_000_000, 30_000_000)


def test_a_container_without_a_limit_has_the_machines_memory(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    assert resources.total_memory() == psutil.virtual_memory().total


def test_memory_is_lent_again_only_when_its_last_view_is_gone():
    qpsvm.release_memory()
    view = workspace.full((100_000,), 7)[5:]
    address = view.ctypes.data - 40
    other = workspace.full((100_000,), 0)
    assert (view == 7).all() and not np.shares_memory(view, other)
    del view
    assert workspace.empty((100_000,)).ctypes.data == address


def test_little_is_kept_and_all_of_it_can_be_released():
    def resident_mb():
        return psutil.Process().memory_info().rss >> 20

    qpsvm.release_memory()
    before = resident_mb()
    arrays = [workspace.full((mb << 17,), 1) for mb in (30, 40, 50, 100)]
    del arrays
    assert 20 < resident_mb() - before <= 130
    qpsvm.release_memory()
    assert resident_mb() - before < 5


def test_solves_of_different_sizes_share_their_scratch_but_results_do_not_hold_it():
    qpsvm.release_memory()
    large = workspace.scratch((5_000_000,))
    large[:] = 1
    address = large.ctypes.data
    del large
    result = workspace.empty((400_000,))
    assert workspace.scratch((400_000,)).ctypes.data == address != result.ctypes.data


def test_cutting_the_pool_back_leaves_the_arrays_in_use_alone():
    qpsvm.release_memory()
    in_use = workspace.full((3 << 20,), 5)
    for _ in range(2):
        arrays = [workspace.scratch((mb << 17,)) for mb in (70, 90, 130)]
        for array in arrays:
            array[:] = 3
        assert all((array == 3).all() for array in arrays)
        del arrays, array
    assert (in_use == 5).all()
    assert 0 < sum(buffer.resident for buffer in workspace._idle) <= 128 << 20
