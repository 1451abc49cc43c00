import math

import numpy as np
import pytest

import qpsvm
from qpsvm.backends.textbook import PlattSMO
from qpsvm.solving.pipeline import attempt
from tests.samples import assert_same_optimum, clouds, plain_kernel


def test_the_one_step_of_the_textbook_example():
    (step,) = PlattSMO(qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], math.inf)).steps()
    assert step == (2, 0, 1, -1, 8, 0, math.inf, 0.25, 0.25, -2)


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.5)], ids=str)
def test_each_step_is_what_the_formulas_give_and_raises_the_dual(kernel):
    X, y = clouds(30, 3)
    problem = qpsvm.Problem(np.r_[X, X[:3]] + 2, np.r_[y, -y[:3]], 1, kernel, np.arange(33) % 3)
    K, y, smo = plain_kernel(problem), problem.y, PlattSMO(problem, 1e-10)
    alpha, b, duals = np.zeros(33), 0, [0]
    for step in smo.steps():
        i, j, errors = step.i, step.j, K @ (alpha * y) + b - y
        assert (step.E_i, step.E_j) == pytest.approx((errors[i], errors[j]), abs=1e-9)
        assert step.eta == pytest.approx(K[i, i] + K[j, j] - 2 * K[i, j], abs=1e-9)
        assert step.L - 1e-9 <= step.alpha_j <= step.H + 1e-9
        alpha[[i, j]], b = (step.alpha_i, step.alpha_j), step.b
        duals.append(alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2)
    assert np.diff(duals).min() > -1e-12
    assert qpsvm.verify(problem, alpha, b).ok


def test_as_a_backend_it_reports_each_step_and_keeps_to_its_cap():
    problem, seen = qpsvm.Problem(*clouds(40, 3), 3, qpsvm.RBF(0.5)), []
    solution = attempt(problem, "smo-textbook", polish=False, callback=seen.append)
    assert len(seen) == solution.iterations
    assert_same_optimum(solution, qpsvm.solve(problem))
    assert attempt(problem, "smo-textbook", options={"max_iter": 3}).status == "iteration_limit"
