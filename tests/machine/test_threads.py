"""Solves repeat themselves, run side by side, and leave the process as they found it."""

import multiprocessing
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_info, threadpool_limits

import qpsvm
from qpsvm.machine.threads import map_shared
from tests.samples import OWN_BACKENDS, assert_same_optimum, clouds, configured
from tests.test_architecture import MODULES, imports

WIDE_X, WIDE_Y = clouds(1500, 200, density=0.05)
PROBLEMS = [
    qpsvm.Problem(*clouds(2500, 8), 3, qpsvm.RBF(0.3)),
    qpsvm.Problem(*clouds(6000, 30)),
    qpsvm.Problem(*clouds(1200, 150), 3, qpsvm.RBF(0.3)),
    qpsvm.Problem(sp.csr_array(WIDE_X), WIDE_Y, 3, qpsvm.RBF(0.3)),
]


@pytest.fixture(scope="module")
def solutions():
    with configured(threads=2):
        yield [qpsvm.solve(problem) for problem in PROBLEMS]


def test_the_same_input_gives_the_same_bits(solutions):
    for solution in solutions * 2:
        again = qpsvm.solve(solution.problem)
        assert np.array_equal(again.alpha, solution.alpha)
        assert (again.b, again.objective) == (solution.b, solution.objective)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_any_thread_count_gives_the_same_optimum(solutions, threads):
    with configured(threads=threads):
        for solution in solutions:
            assert_same_optimum(qpsvm.solve(solution.problem), solution)


def test_several_threads_solve_and_predict_at_once(solutions):
    def work(solution):
        assert_same_optimum(qpsvm.solve(solution.problem), solution)

    with threadpool_limits(2):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, [solution for solution in solutions for _ in range(3)]))
        assert threadpool_info()[: len(before)] == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process.*multi-threaded:DeprecationWarning")
def test_a_forked_child_solves_after_its_parent_has(solutions):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        answers = pool.map_async(qpsvm.solve, PROBLEMS).get(timeout=60)
    for answer, solution in zip(answers, solutions, strict=True):
        assert_same_optimum(answer, solution)


def test_joblib_workers_solve_from_read_only_memory_maps(solutions):
    parallel = joblib.Parallel(2, max_nbytes=1000, timeout=60)
    answers = parallel(map(joblib.delayed(qpsvm.solve), PROBLEMS))
    for answer, solution in zip(answers, solutions, strict=True):
        assert_same_optimum(answer, solution)


@pytest.mark.parametrize("backend", [*OWN_BACKENDS, "cvxpy-primal", "cvxopt-dual", "slsqp-dual"])
@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(), qpsvm.Precomputed()], ids=str)
def test_the_callers_arrays_and_settings_are_left_alone(backend, kernel):
    X, y = clouds(40, 3)
    X = (X @ X.T if kernel.name == "precomputed" else X) + 100
    arrays = X, y.astype(float), np.arange(40.0) % 3, np.full(40, 7.0)
    copies = [array.copy() for array in arrays]
    qpsvm.solve(qpsvm.Problem(X, y, kernel=kernel), backend)  # Imports may add filters.

    def state():
        return warnings.filters[:], threadpool_info(), np.geterr(), np.random.get_state()[2]

    with threadpool_limits(2):
        before = state()
        problem = qpsvm.Problem(*arrays[:2], 1, kernel, arrays[2])
        qpsvm.solve(problem, backend, start=arrays[3]).predict(X)
        qpsvm.verify(problem, arrays[3])
        assert state() == before
    assert all(map(np.array_equal, arrays, copies))
    assert all(array.flags.writeable for array in arrays)


def test_a_sparse_matrix_keeps_its_duplicates_and_its_order():
    data, columns, starts = [1.0, 2, 3, 0, -1], [1, 0, 1, 0, 1], [0, 3, 5]
    X = sp.csr_array((data, columns, starts))
    assert qpsvm.solve(qpsvm.Problem(X, [1, 0], 10)).decision_function(X) == pytest.approx([1, -1])
    assert (X.data.tolist(), X.indices.tolist(), X.indptr.tolist()) == (data, columns, starts)


def test_blas_is_restored_after_an_error():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            qpsvm.solve(PROBLEMS[0], callback=lambda progress: 1 / 0)
        assert threadpool_info()[: len(before)] == before


def test_a_solve_on_another_thread_leaves_the_callers_blas_limits_working():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(qpsvm.solve, PROBLEMS[1]).result()
        for limit in 1, 2:
            with threadpool_limits(limit):
                pools = [info for info in threadpool_info() if "scipy" in info["prefix"]]
                assert {info["num_threads"] for info in pools} <= {limit}


def test_an_error_on_one_thread_ends_the_compiled_work_of_the_others():
    started, ended = threading.Event(), []
    slow = qpsvm.Problem(*clouds(20_000, 10, apart=0), 1e4, qpsvm.RBF(1.0))

    def work(item):
        if item == "fail":
            started.wait(30)
            raise KeyboardInterrupt
        started.set()
        ended.append(qpsvm.solve(slow, time_limit=20))

    with configured(threads=2), pytest.raises(KeyboardInterrupt):
        map_shared(work, ["fail", "solve"])
    assert not ended


def test_no_module_uses_the_cached_property_whose_lock_hangs_a_fork():
    for module, source in MODULES.items():
        assert "functools.cached_property" not in imports(module, source), module
