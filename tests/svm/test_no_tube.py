"""Regressions whose tube has no width, so that both variables of a row are on their margin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm

import qpsvm
from qpsvm.dual.smo.solver import Smo
from qpsvm.machine.team import CHECK_INTERVAL
from tests.family import exact_values

KERNEL = qpsvm.RBF(1.0)


def waves(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    return X, np.sin(X[:, 0]) + 0.3 * rng.normal(size=n)


def test_smo_has_one_variable_for_each_row_if_epsilon_is_zero():
    smo = Smo(qpsvm.RegressionProblem(*waves(700), 10, 0, KERNEL).dual)
    result = smo.run(1e-8, np.inf, None, bool, CHECK_INTERVAL)
    assert smo.progress["size"] == 700 and result.steps < 10 * 700
    assert (result.beta[::2] >= 0).all() and (result.beta[1::2] <= 0).all()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0, 0.5]), st.sampled_from([0.05, 1, 20]))
def test_equal_rows_with_whole_targets_give_libsvms_function(seed, epsilon, C):
    # At epsilon = 0.5, one copy's upper edge is another's lower edge, and those merge too.
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(60, 2)) * 1.0, rng.integers(4, size=60) * 1.0
    weights = rng.uniform(0.2, 3, 60)
    solution = qpsvm.solve(qpsvm.RegressionProblem(X, y, C, epsilon, KERNEL, weights), "smo")
    peer = svm.SVR(C=C, epsilon=epsilon, gamma=1.0, tol=1e-9).fit(X, y, weights)
    assert solution.status == "optimal"
    ours, theirs = solution.predict(X) - solution.b, peer.predict(X) - peer.intercept_
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("C", [10, 1e4, 1e6])
@pytest.mark.parametrize("nu", [0.5, 1])
def test_nu_svr_is_proved_even_where_C_dwarfs_alpha(C, nu):
    X, y = waves(60)
    problem = qpsvm.NuRegressionProblem(X, y, C, nu, KERNEL)
    solution = qpsvm.solve(problem)
    assert solution.status == "optimal" and solution.certificate.epsilon == 0
    primal, dual = map(float, exact_values(solution))
    assert primal - dual <= (1e-8 + solution.certificate.allowance) * primal
    np.testing.assert_allclose(solution.predict(X), y, atol=1e-7)
    assert qpsvm.verify(problem, solution.alpha, solution.b).ok
    assert not qpsvm.verify(problem, 1.001 * solution.alpha).ok


@pytest.mark.parametrize("share", [0.9, 0.999, 0.999_999, 1.001, 1.9, 2.1])
def test_nu_svr_is_right_on_both_sides_of_the_nu_at_which_its_tube_closes(share):
    X, y = waves(200)
    closed = qpsvm.solve(qpsvm.RegressionProblem(X, y, 50, 0, KERNEL))
    total = share * abs(closed.alpha).sum()
    problem = qpsvm.NuRegressionProblem(X, y, 50, total / (50 * len(y)), KERNEL)
    solution = qpsvm.solve(problem, "smo")
    assert solution.status == "optimal" and abs(solution.alpha).sum() <= total * (1 + 1e-9)
    assert (solution.certificate.epsilon > 1e-8) == (share < 1)
    assert qpsvm.verify(problem, closed.alpha).ok == (share > 1)


def test_steps_are_counted_and_limited_across_the_closing_of_the_tube():
    problem, seen = qpsvm.NuRegressionProblem(*waves(400), 50, 0.5, KERNEL), []
    steps = qpsvm.solve(problem, "smo", callback=lambda p: seen.append(p.iteration)).iterations
    assert seen == sorted(set(seen)) and seen[-1] == steps
    with pytest.warns(qpsvm.NotOptimalWarning):
        cut = qpsvm.solve(problem, "smo", polish=False, options={"max_iter": steps * 3 // 4})
    assert cut.iterations == steps * 3 // 4
