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
    "rbf, huge C": lambda: spam(32768, qpsvm.RBF(0.0005)),
    "thousands free": lambda: qpsvm.Problem(*clouds(2600, 10), 10, qpsvm.RBF(5.0)),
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
    "small": ("smo", 169, 47),
    "rbf": ("smo", 3_868, 5_378),
    "rbf, large C": ("smo", 8_000, 4_126),
    "rbf, most rows free": ("smo", 8_257, 7_194),
    "rbf, huge C": ("smo", 46_007, 38_369),
    "thousands free": ("smo", 904, 9_615),
    "polynomial": ("smo", 6_654, 2_852),
    "few features": ("smo", 22_371, 19_565),
    "many features": ("smo", 1_565, 6_642),
    "hard margin": ("smo", 2_589, 635),
    "sparse linear": ("smo", 9_315, 4_756),
    "regression": ("smo", 6_293, 5_537),
    "nu regression": ("smo", 6_081, 4_985),
    "one class": ("smo", 771, 1_245),
    "linear": ("ipm", 28, 0),
    "linear, unscaled": ("ipm", 31, 0),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_takes_no_more_than_its_pinned_effort(name):
    (method, steps, work), pinned = effort(PROBLEMS[name]()), PINNED[name]
    assert method == pinned[0]
    assert steps <= SLACK * pinned[1]
    assert work <= SLACK * pinned[2]
