"""The solvers count their steps and work, so a heuristic that breaks fails here, with no clock."""

import math

import pytest
import scipy.sparse as sp

import qpsvm
from tests.samples import clouds

SLACK = 1.5  # Another vector width rounds differently, and so takes a somewhat different path.


def spam(C, kernel, n=None, scale="standard"):
    return qpsvm.Problem(*qpsvm.load_spambase(n=n, scale=scale), C, kernel)


def sparse(C, kernel):
    X, y = clouds(1500, 2000, density=0.01)
    return qpsvm.Problem(sp.csr_array(X), y, C, kernel)


PROBLEMS = {
    "small": lambda: spam(1, qpsvm.RBF(), 200),
    "rbf": lambda: spam(1, qpsvm.RBF()),
    "rbf, large C": lambda: spam(1000, qpsvm.RBF(), 2000),
    "rbf, most rows free": lambda: spam(8, qpsvm.RBF(2.0), 1500),
    "polynomial": lambda: spam(10, qpsvm.Polynomial(coef0=1.0), 2000),
    "few features": lambda: qpsvm.Problem(*clouds(8000, 3), 10, qpsvm.RBF()),
    "many features": lambda: qpsvm.Problem(*clouds(1200, 400), 1, qpsvm.RBF()),
    "hard margin": lambda: qpsvm.Problem(*clouds(600, 10), math.inf, qpsvm.RBF(0.5)),
    "sparse linear": lambda: sparse(1, qpsvm.Linear()),
    "linear": lambda: spam(1, qpsvm.Linear()),
    "linear, unscaled": lambda: spam(1, qpsvm.Linear(), scale="none"),
}
PINNED = {  # method, steps
    "small": ("smo", 440),
    "rbf": ("smo", 3_879),
    "rbf, large C": ("smo", 13_555),
    "rbf, most rows free": ("smo", 9_181),
    "polynomial": ("smo", 11_101),
    "few features": ("smo", 38_236),
    "many features": ("smo", 1_582),
    "hard margin": ("smo", 2_623),
    "sparse linear": ("smo", 9_845),
    "linear": ("ipm", 30),
    "linear, unscaled": ("ipm", 27),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_takes_no_more_than_its_pinned_effort(name):
    solution, (method, steps) = qpsvm.solve(PROBLEMS[name]()), PINNED[name]
    assert (solution.status, solution.method) == ("optimal", method)
    assert solution.iterations <= SLACK * steps
