"""The pipeline neither credits a backend with our work nor blames it for ours."""

import math
import signal
import threading

import numpy as np
import pytest

import qpsvm
from qpsvm.backends.protocol import ALL_KINDS
from qpsvm.solving.pipeline import attempt
from tests.samples import Canned, clouds

PROBLEM = qpsvm.Problem(*clouds(60, 3), kernel=qpsvm.RBF(0.5))
OVERLAP = qpsvm.Problem(*clouds(40, 2, apart=0), math.inf)


def fair(problem, backend, **more):
    return attempt(problem, backend, polish=False, presolve=False, **more)


class Idle:
    name = "idle"
    capabilities = qpsvm.Capabilities(kinds=ALL_KINDS)

    def solve(self, problem, request):
        self.seen = problem
        if problem.kind == "qp":
            return qpsvm.Answer(x=np.zeros(problem.n_variables))
        return qpsvm.Answer(np.zeros(problem.n_rows))


@pytest.mark.parametrize(
    "problem",
    [
        PROBLEM,
        PROBLEM.with_C(1e-6),
        qpsvm.OneClassProblem(PROBLEM.X, kernel=qpsvm.RBF(1e-4)),
        qpsvm.RegressionProblem(PROBLEM.X, PROBLEM.X[:, 0]),
        qpsvm.QP(np.eye(2), [-1, -2], ub=1),
        qpsvm.QP(np.eye(2), [-1, -2], ub=1, constant=1e6),
    ],
    ids=str,
)
def test_polishing_does_not_solve_the_problem_for_an_idle_backend(problem):
    solution = attempt(problem, Idle())
    assert solution.status == "inaccurate"
    assert solution.claims_success and not solution.solved


def test_a_polished_answer_says_how_far_the_backend_itself_came():
    solution = qpsvm.solve(PROBLEM, "libsvm", options={"tol": 1e-2})
    assert (solution.status, solution.unpolished.status) == ("optimal", "inaccurate")
    assert not solution.solved
    assert f"libsvm itself reached a gap of {solution.unpolished.gap:.1e}" in str(solution)
    assert solution.unpolished.timings.polish == 0 < solution.timings.polish


@pytest.mark.parametrize("backend", ["piqp-dual", "piqp-primal", "cvxpy-hinge"])
def test_an_answer_near_an_optimum_of_zero_is_polished(backend):
    wide_tube = qpsvm.RegressionProblem(*clouds(40, 3), epsilon=10)
    assert not qpsvm.solve(wide_tube, backend).alpha.any()


def test_without_presolve_the_backend_sees_the_problem_as_it_was_stated():
    X, y = qpsvm.load_spambase(n=80)
    weights = np.arange(80) % 3
    fair(qpsvm.Problem(X + 100, y, 3, sample_weight=weights), idle := Idle())
    used = (X + 100)[weights > 0]
    assert idle.seen.C == 3
    assert np.array_equal(idle.seen.X, used)
    assert np.array_equal(idle.seen.sample_weight, weights[weights > 0])
    assert np.allclose(idle.seen.gram.matrix(), used @ used.T, rtol=1e-12)


def test_presolve_does_not_trade_large_features_for_a_large_C():
    X, y = qpsvm.load_spambase(n=80)
    attempt(qpsvm.Problem(X, y, 1), idle := Idle())
    assert idle.seen.C == 1
    attempt(qpsvm.Problem(1e6 * X, y, 1e-17), idle)
    assert 0.1 < idle.seen.C < 100


@pytest.mark.parametrize("library", ["clarabel", "osqp", "scs", "cvxpy"])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_a_solver_says_for_itself_that_no_hard_margin_exists(library, form):
    own = fair(OVERLAP, f"{library}-{form}")
    assert own.status == own.claim == "infeasible"
    assert own.ran and own.solved and own.witness.ok


def test_our_witness_is_not_credited_to_a_backend():
    not_run, idle = fair(OVERLAP, "libsvm"), fair(OVERLAP, Idle())
    assert not_run.status == idle.status == "infeasible"
    assert not (not_run.ran or not_run.solved or idle.solved)
    assert idle.ran and idle.claim == "optimal"


@pytest.mark.parametrize("problem", [PROBLEM, qpsvm.QP([[1]], [0], lb=0)], ids=str)
def test_a_claim_that_no_optimum_exists_needs_a_proof(problem):
    liar = Canned(qpsvm.Answer(claims=qpsvm.Status.INFEASIBLE))
    liar.capabilities = Idle.capabilities
    solution = attempt(problem, liar)
    assert (solution.status, solution.claim) == ("failed", "infeasible")
    assert "no proof" in solution.message


@pytest.mark.parametrize(
    ("library", "option"),
    [
        ("piqp", "max_iter"),
        ("clarabel", "max_iter"),
        ("osqp", "max_iter"),
        ("scs", "max_iters"),
        ("highs", "qp_iteration_limit"),
        ("daqp", "iter_limit"),
        ("cvxopt", "maxiters"),
        ("slsqp", "maxiter"),
        ("cvxpy", "max_iter"),
    ],
)
def test_a_stopped_solver_keeps_its_last_point(library, option):
    cap = fair(PROBLEM, f"{library}-dual").iterations // 2
    stopped = fair(PROBLEM, f"{library}-dual", options={option: cap})
    assert stopped.status == "iteration_limit"
    assert stopped.claim is None
    assert stopped.certificate.dual > 0.2 * qpsvm.solve(PROBLEM).objective


@pytest.mark.parametrize("library", ["osqp", "scs"])
@pytest.mark.parametrize("through_cvxpy", [False, True])
def test_ctrl_c_gets_through_the_solvers_that_catch_it(library, through_cvxpy):
    options = {"eps_abs": 1e-300, "eps_rel": 1e-300, "max_iters": 10**9}
    if library == "osqp":
        options["max_iter"] = options.pop("max_iters")
    backend = f"{library}-dual"
    if through_cvxpy:
        backend, options["solver"] = "cvxpy-dual", library
    attempt(PROBLEM, "cvxpy-dual")  # The imports must be over before the signal comes.
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            attempt(PROBLEM, backend, time_limit=20, options=options)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


ALPHA = qpsvm.solve(PROBLEM).alpha


@pytest.mark.parametrize(
    "fields",
    [
        {"alpha": [[1, 2], [3]]},
        {"alpha": "text"},
        {"alpha": None},
        {"alpha": {0: 1}},
        {"alpha": [10**400] * 60},
        {"alpha": ALPHA + 1j},
        {"b": [1, [2]]},
        {"b": "rho"},
        {"iterations": "many"},
        {"iterations": math.inf},
        {"stopped": True},
        {"claims": "optimal"},
        {"claims_success": np.ones(2)},
        {"build_seconds": "long"},
        {"options": 3},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_an_unusable_answer_is_a_failure_and_no_crash(fields):
    solution = attempt(PROBLEM, Canned(qpsvm.Answer(**{"alpha": ALPHA} | fields)))
    assert solution.status == "failed"
    assert "unusable answer" in str(solution)


def test_an_answer_in_other_types_is_understood():
    b = np.array([qpsvm.solve(PROBLEM).b])
    fields = {"solver_status": 1, "iterations": np.int8(3), "build_seconds": math.nan}
    answer = qpsvm.Answer(ALPHA[:, None].tolist(), b, stopped="time_limit", options=None, **fields)
    solution = attempt(PROBLEM, Canned(answer))
    assert (solution.status, solution.solver_status, solution.iterations) == ("optimal", "1", 3)
    assert solution.timings.total > 0


def test_an_error_in_polishing_leaves_the_backends_answer(monkeypatch):
    def overflow(*arguments):
        raise FloatingPointError

    monkeypatch.setattr("qpsvm.solving.svm_steps.polished", overflow)
    solution = attempt(PROBLEM, Canned(qpsvm.Answer(ALPHA * (1 - 1e-4))))
    assert solution.status == "inaccurate"
    assert np.array_equal(solution.alpha, ALPHA * (1 - 1e-4))
