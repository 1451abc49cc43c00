"""The thread count and the memory budget."""

import math
import os
import subprocess
import sys
import tracemalloc

import pytest
import scipy.sparse as sp

import qpsvm
from qpsvm.machine import workspace
from tests.samples import assert_same_optimum, clouds, configured


def test_configure_changes_what_is_given_and_returns_what_held():
    with configured(threads=3, memory_mb=50):
        before = qpsvm.configure(memory_mb=70)
        assert (before.threads, before.memory_mb) == (3, 50)
        assert (qpsvm.settings().threads, qpsvm.settings().memory_mb) == (3, 70)


@pytest.mark.parametrize("name", ["threads", "memory_mb"])
@pytest.mark.parametrize("value", [0, -1, 1.5, "2"])
def test_a_bad_setting_is_refused_and_changes_nothing(name, value):
    before = qpsvm.settings()
    with pytest.raises(qpsvm.InputError, match=name):
        qpsvm.configure(**{name: value})
    assert qpsvm.settings() == before


def test_a_with_block_puts_the_settings_back_even_after_an_error():
    before = qpsvm.settings()
    with pytest.raises(ZeroDivisionError), qpsvm.configure(threads=7):
        assert qpsvm.settings().threads == 7
        raise ZeroDivisionError
    assert qpsvm.settings() == before


def test_the_environment_gives_the_first_settings():
    code = "import qpsvm; print(qpsvm.settings().threads, qpsvm.settings().memory_mb)"
    given = {"QPSVM_THREADS": "5", "OMP_NUM_THREADS": "3", "QPSVM_MEMORY_MB": "17"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | given)
    assert printed.split() == [b"5", b"17"]


@pytest.mark.parametrize(
    ("d", "density", "kernel"),
    [
        (5, 1, qpsvm.RBF(0.3)),
        (120, 1, qpsvm.RBF(0.3)),
        (3000, 0.004, qpsvm.RBF(0.1)),
        (3000, 0.004, qpsvm.Linear()),
    ],
)
def test_a_small_budget_holds_and_gives_the_same_optimum(d, density, kernel, monkeypatch):
    X, y = clouds(3000, d, apart=2, density=density)
    problem = qpsvm.Problem(X if density == 1 else sp.csr_array(X), y, 1, kernel)
    roomy = qpsvm.solve(problem)
    monkeypatch.setattr(workspace, "_LEAST_POOLED", math.inf)  # tracemalloc cannot see the pool.
    with configured(memory_mb=2, threads=2):
        tracemalloc.start()
        try:
            tight = qpsvm.solve(problem)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert_same_optimum(tight, roomy)
    # K would take 72 MB, and so would the sparse X if it were made dense.
    assert peak < 10e6 + 3 * 8 * problem.X.size
