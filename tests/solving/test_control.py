"""Time limits, Ctrl-C, callbacks, starts, and the refusal of what would not fit in memory."""

import signal
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

import qpsvm
from tests.samples import OWN_BACKENDS, assert_optimal, assert_same_optimum, clouds, solve_quietly


@pytest.fixture(scope="module", params=[qpsvm.Linear(), qpsvm.RBF(0.2)], ids=str)
def problem(request):
    return qpsvm.Problem(*clouds(1500, 3), 10, request.param)


@pytest.fixture(scope="module")
def best(problem):
    return qpsvm.solve(problem)


@pytest.fixture(scope="module")
def long_problem():
    """Pure noise, of full rank, with thousands of free support vectors."""
    return qpsvm.Problem(*clouds(12_000, 12, apart=0), 1e4, qpsvm.RBF(0.5))


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_time_limit_returns_the_answer_so_far_with_its_true_gap(problem, best, backend):
    with pytest.warns(qpsvm.NotOptimalWarning, match="time limit"):
        solution = qpsvm.solve(problem, backend, time_limit=1e-9)
    again = qpsvm.verify(problem, solution.alpha, solution.b, solution.w)
    assert solution.status == "time_limit"
    assert solution.gap == pytest.approx(again.gap, rel=1e-6)
    assert again.dual <= best.objective <= again.primal
    assert len(solution.predict(problem.X)) == problem.n_rows
    assert_same_optimum(qpsvm.solve(problem, backend, start=solution.alpha), best)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_time_limit_ends_a_long_solve(long_problem, backend):
    began = time.monotonic()
    solution = solve_quietly(long_problem, backend, time_limit=0.3)
    assert time.monotonic() - began < 5
    assert solution.status == "time_limit"
    assert backend == "ipm" or solution.certificate.dual > 0


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_ctrl_c_stops_a_long_solve_within_a_second(long_problem, problem, best, backend):
    delay = 0.4
    timer = threading.Timer(delay, signal.raise_signal, [signal.SIGINT])
    before, began = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            qpsvm.solve(long_problem, backend, time_limit=20)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - began < delay + 1
    assert np.array_equal(qpsvm.solve(problem).alpha, best.alpha)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_an_iteration_limit_is_a_status(problem, backend):
    solution = solve_quietly(problem, backend, polish=False, options={"max_iter": 2})
    assert solution.status == "iteration_limit"
    assert solution.gap > 1e-3


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_callback_sees_bounds_that_hold_and_close(problem, best, backend):
    seen = []
    solution = qpsvm.solve(problem, backend, callback=seen.append)
    assert len(seen) > 1
    assert 0 < seen[0].iteration < seen[-1].iteration
    assert all(a.seconds <= b.seconds for a, b in pairwise(seen))
    for progress in seen:  # Read late: each must have kept its own alpha.
        assert progress.lower <= best.objective * (1 + 1e-12)
        assert progress.upper >= best.objective * (1 - 1e-8)
    assert seen[-1].gap < seen[0].gap / 100
    assert_same_optimum(solution, best)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_an_error_in_the_callback_reaches_the_caller(problem, backend):
    with pytest.raises(ZeroDivisionError):
        qpsvm.solve(problem, backend, callback=lambda progress: 1 / 0)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_start_at_the_optimum_saves_steps(problem, best, backend):
    cold, warm = (qpsvm.solve(problem, backend, start=start) for start in (None, best.alpha))
    assert warm.iterations < cold.iterations
    assert_same_optimum(warm, best)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("size", [0, 1, -1e12])
def test_any_start_leads_to_the_optimum(problem, backend, size):
    start = size * np.random.default_rng(0).normal(size=problem.n_rows)
    assert_optimal(qpsvm.solve(problem, backend, start=start))


@pytest.mark.parametrize(
    "backend", [name for name in qpsvm.backend_names("c-svc") if name.startswith(("cvx", "slsqp"))]
)
def test_dense_matrices_that_cannot_fit_are_refused_with_the_estimate(backend):
    problem = qpsvm.Problem(*clouds(1_000_000, 1), kernel=qpsvm.RBF(1.0))
    with pytest.raises(qpsvm.InputError, match=r"need about [\d,]+\.\d GB.*auto or smo"):
        qpsvm.solve(problem, backend)
