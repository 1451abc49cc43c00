"""Agreement on the four models besides C-SVC."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm

BACKENDS = ["smo", "piqp-dual", "clarabel-dual"]
MODELS = {
    "nu-svc": lambda X, y, kernel: qpsvm.NuProblem(X, y > np.median(y), 0.6, kernel),
    "epsilon-svr": lambda X, y, kernel: qpsvm.RegressionProblem(X, y, kernel=kernel),
    "nu-svr": lambda X, y, kernel: qpsvm.NuRegressionProblem(X, y, kernel=kernel),
    "one-class": lambda X, y, kernel: qpsvm.OneClassProblem(X + 3, kernel=kernel),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
each_kernel = pytest.mark.parametrize("kernel", [None, qpsvm.RBF(0.5)], ids=["linear", "rbf"])


def rows(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(41, 3))
    return X, X[:, 0] + 0.3 * rng.normal(size=41)


@each_model
@each_kernel
def test_right_answers_agree_and_wrong_ones_are_at_fault(model, kernel):
    problem = model(*rows(), kernel)
    comparison = qpsvm.compare(problem, BACKENDS)
    assert comparison.agree, str(comparison)
    right = comparison.solutions["smo"]
    shifted = {"alpha": right.alpha, "b": right.b + 0.2 * right.certificate.unit}
    for wrong in shifted, {"alpha": 0.9 * right.alpha}:
        assert qpsvm.agreement(problem, {"right": right, "wrong": wrong}).at_fault == ("wrong",)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_unit_of_the_targets_changes_no_difference(unit):
    def differences(unit):
        X, y = rows()
        problem = qpsvm.RegressionProblem(X, unit * y, C=unit, epsilon=0.1 * unit)
        right = qpsvm.solve(problem, tol=1e-12)
        wrong = {"alpha": 0.9 * right.alpha, "b": right.b + 0.1 * unit}
        return list(qpsvm.agreement(problem, {"a": right, "b": wrong}).to_frame()["difference"])

    assert differences(unit) == pytest.approx(differences(1.0), rel=1e-4)


def test_an_optimum_of_zero_leaves_nobody_at_fault():
    comparison = qpsvm.compare(qpsvm.RegressionProblem(*rows(), epsilon=10), BACKENDS)
    assert comparison.agree, str(comparison)


@each_model
@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.booleans())
def test_exact_solvers_agree_on_lattices(model, seed, linear):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (14, 2))
    y = X[:, 0] + rng.permutation(14) / 20
    comparison = qpsvm.compare(model(X, y, None if linear else qpsvm.RBF(0.5)), BACKENDS[:2])
    assert comparison.agree, str(comparison)
