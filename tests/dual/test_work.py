"""The solvers count their steps and work, so a heuristic that breaks fails here, with no clock."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import qpsvm
from qpsvm.dual.smo.solver import Smo
from qpsvm.machine.team import CHECK_INTERVAL
from tests.samples import clouds

SLACK = 1.5  # Another vector width rounds differently, and so takes a somewhat different path.


def spam(C, kernel, n=None, scale="standard"):
    return qpsvm.Problem(*qpsvm.load_spambase(n=n, scale=scale), C, kernel)


def sparse(C, kernel):
    X, y = clouds(1500, 2000, density=0.01)
    return qpsvm.Problem(sp.csr_array(X), y, C, kernel)


def wave(n):
    X, y = clouds(n, 6)
    return X, np.sin(2 * X[:, 0]) + 0.3 * y


def effort(problem):
    """The method that `auto` takes, its steps, and SMO's count of work in about microseconds."""
    solution, work = qpsvm.solve(problem), 0
    assert solution.status == "optimal" and solution.unpolished.status == "optimal"
    if solution.method == "smo":
        smo = Smo(problem.dual)
        smo.run(1e-8, math.inf, None, bool, CHECK_INTERVAL)
        work = round((smo.progress["block_work"] + smo.progress["kernel_work"]) / 1000)
    return solution.method, solution.iterations, work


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
    "regression": lambda: qpsvm.RegressionProblem(*wave(3000), 1, 0.1, qpsvm.RBF()),
    "nu regression": lambda: qpsvm.NuRegressionProblem(*wave(3000), 1, 0.3, qpsvm.RBF()),
    "one class": lambda: qpsvm.OneClassProblem(wave(3000)[0], 0.2, qpsvm.RBF()),
    "linear": lambda: spam(1, qpsvm.Linear()),
    "linear, unscaled": lambda: spam(1, qpsvm.Linear(), scale="none"),
}
PINNED = {
    "small": ("smo", 460, 75),
    "rbf": ("smo", 3_942, 5_912),
    "rbf, large C": ("smo", 14_062, 5_522),
    "rbf, most rows free": ("smo", 7_351, 13_292),
    "polynomial": ("smo", 8_845, 2_720),
    "few features": ("smo", 34_788, 20_850),
    "many features": ("smo", 1_448, 5_479),
    "hard margin": ("smo", 2_639, 629),
    "sparse linear": ("smo", 9_731, 4_451),
    "regression": ("smo", 6_879, 5_629),
    "nu regression": ("smo", 6_716, 5_093),
    "one class": ("smo", 771, 1_282),
    "linear": ("ipm", 28, 0),
    "linear, unscaled": ("ipm", 31, 0),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_takes_no_more_than_its_pinned_effort(name):
    (method, steps, work), pinned = effort(PROBLEMS[name]()), PINNED[name]
    assert method == pinned[0]
    assert steps <= SLACK * pinned[1]
    assert work <= SLACK * pinned[2]
