"""Options, limits and callbacks of the solvers that we adapt."""

import math
import subprocess
import sys
import warnings

import numpy as np
import pytest

import qpsvm
from qpsvm.solving.pipeline import attempt
from tests.cases import CASES, build


@pytest.fixture(scope="module")
def problem():
    return qpsvm.Problem(*qpsvm.load_spambase(n=60, seed=0, scale="standard"), C=1.0)


@pytest.mark.parametrize("solver", ["OSQP", "SCS", "highs", "CLARABEL"])
@pytest.mark.parametrize("backend", ["cvxpy-primal", "cvxpy-dual", "cvxpy-hinge"])
def test_cvxpy_runs_the_solver_that_is_named(backend, solver):
    problem = build(CASES["bounded_vectors_bias_b"])
    solution = qpsvm.solve(problem, backend, time_limit=20, options={"solver": solver})
    assert solution.method == solution.options["solver"] == solver.upper()
    assert solution.unpolished.objective == pytest.approx(5.625, rel=1e-5)


@pytest.mark.parametrize(
    ("backend", "options", "message"),
    [
        ("cvxopt-dual", {"maxiter": 5}, "Did you mean 'maxiters'"),
        ("cvxopt-dual", {"reltol": "tight"}, "must be a number"),
        ("cvxopt-dual", {"maxiters": 0}, "maxiters"),
        ("cvxopt-primal", {"kktsolver": "qr"}, "must be one of"),
        ("slsqp-primal", {"maxiter": 2.5}, "whole number"),
        ("slsqp-dual", {"tuned": "no"}, "true or false"),
        ("libsvm", {"tol": 0}, "tol"),
        ("cvxpy-dual", {"solver": "OSPQ"}, "installed solvers"),
        ("cvxpy-dual", {"tuned": "no"}, "true or false"),
        ("cvxpy-primal", {"tol_gap": 1e-9}, "tol_gap"),
        *(("cvxpy-hinge", {"solver": s, "epz": 1}, "epz") for s in ("OSQP", "SCS", "HIGHS")),
    ],
)
def test_bad_options_are_refused(problem, backend, options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        attempt(problem, backend, options=options)


@pytest.mark.parametrize("backend", ["cvxpy-primal", "cvxopt-dual", "slsqp-dual", "libsvm"])
def test_a_solver_at_its_own_defaults_stops_sooner(problem, backend):
    tuned = attempt(problem, backend, polish=False)
    plain = attempt(problem, backend, polish=False, options={"tuned": False})
    assert plain.claims_success
    assert plain.iterations < tuned.iterations
    assert not any("tol" in name for name in plain.options)


@pytest.mark.parametrize(
    ("backend", "option"),
    [
        ("cvxpy-primal", "max_iter"),
        ("cvxopt-primal", "maxiters"),
        ("slsqp-dual", "maxiter"),
        ("libsvm", "max_iter"),
    ],
)
def test_an_iteration_limit_is_a_status_and_no_foreign_warning(problem, backend, option):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        solution = attempt(problem, backend, polish=False, options={option: 2})
    assert solution.status == "iteration_limit"
    assert not solution.claims_success
    assert solution.options[option] == 2


def test_libsvm_has_a_cap_even_at_its_own_defaults(problem):
    assert attempt(problem, "libsvm", options={"tuned": False}).options["max_iter"] == 10_000_000


@pytest.mark.parametrize("backend", ["slsqp-primal", "slsqp-dual"])
def test_slsqp_reports_bounds_that_hold(problem, backend):
    seen = []
    solution = qpsvm.solve(problem, backend, callback=lambda p: seen.append((p.lower, p.upper)))
    lower, upper = np.array(seen).T
    assert len(seen) > 3
    assert lower.max() <= solution.objective * (1 + 1e-9)
    assert upper.min() == pytest.approx(solution.objective, rel=1e-4)


def test_the_hinge_form_raises_its_penalty_until_the_margin_is_hard():
    problem = qpsvm.Problem([[-1], [0], [1e-3], [1]], [0, 0, 1, 1], C=math.inf)
    own = qpsvm.solve(problem, "cvxpy-hinge").unpolished
    assert own.w == pytest.approx([2000], rel=1e-6)
    assert own.alpha == pytest.approx([0, 2e6, 2e6, 0], rel=1e-5)


def test_listing_the_backends_imports_no_slow_package():
    code = (
        "import sys, qpsvm; qpsvm.backend_names();"
        "print({'cvxpy', 'sklearn', 'sklearnex', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
