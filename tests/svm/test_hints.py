import math

import numpy as np
import pytest

import qpsvm
from qpsvm.backends.textbook import PlattSMO
from tests.samples import clouds

# Four points on a line. Every alpha is at its bound, and w = 0.5.
X, Y = np.array([[1.0], [2.5], [3.5], [5.0]]), np.array([-1, -1, 1, 1])
ALPHA, B, C = np.array([0.1, 0.1, 0.1, 0.1]), -1.5, 0.1


def hints(alpha=ALPHA, b=B, C=C):
    certificate = qpsvm.verify(qpsvm.Problem(X, Y, C=C), alpha, b)
    assert all(hint in str(certificate) for hint in certificate.hints)
    return " ".join(certificate.hints)


def test_a_right_answer_has_no_hints():
    assert qpsvm.verify(qpsvm.Problem(X, Y, C=C), ALPHA, B).ok
    assert hints() == ""


@pytest.mark.parametrize(
    ("slip", "expected"),
    [
        ({"alpha": ALPHA * Y}, "multiplied by y"),
        ({"alpha": -ALPHA * Y}, "multiplied by -y"),
        ({"b": -B}, "sign of b"),
        ({"b": B - 2}, "it should be -1.5"),
        ({"C": 1.0}, "another C: 0.1,"),
        ({"C": 0.01}, "another C: 0.1,"),
        ({"C": math.inf}, "another C: 0.1,"),
    ],
)
def test_one_slip_is_named_alone(slip, expected):
    text = hints(**slip)
    assert expected in text
    assert text.endswith("the answer is optimal.")
    assert sum(word in text for word in ("multiplied", "sign of b", "should be", "another C")) == 1


def test_three_slips_at_once():
    text = hints(alpha=ALPHA * Y, b=-B, C=5.0)
    assert all(word in text for word in ("multiplied by y", "sign of b", "another C"))


def test_a_near_miss_names_a_tolerance_that_passes():
    alpha = ALPHA * (1 - 1e-4)
    tol = float(hints(alpha).split("tol of ")[1].split(". ")[0])
    assert qpsvm.verify(qpsvm.Problem(X, Y, C=C), alpha, B, tol=tol).ok
    assert not qpsvm.verify(qpsvm.Problem(X, Y, C=C), alpha, B, tol=tol / 10).ok


@pytest.mark.parametrize("alpha", [[0.1, 0, 0.02, 0.05], [1e300, 0, 0, 1e300]])
def test_a_plainly_wrong_answer_gets_no_false_hint(alpha):
    assert hints(alpha) == ""


def test_an_alpha_that_never_moved_is_named():
    assert "never moved" in hints([0, 0, 0, 0])


@pytest.mark.parametrize("epsilon", [1e-2, 1e-3])
def test_a_correct_smo_is_told_that_it_meets_its_own_test(epsilon):
    problem = qpsvm.Problem(*clouds(60, 4), 10, qpsvm.RBF(0.3))
    smo = PlattSMO(problem, epsilon)
    for _ in smo.steps():
        pass
    certificate = qpsvm.verify(problem, smo.alpha, smo.b)
    assert f"textbook's KKT test at epsilon = {epsilon:g}:" in certificate.hints[-1]
    assert "textbook" not in " ".join(qpsvm.verify(problem, smo.alpha / 2, smo.b).hints)


def test_libsvms_scaling_of_a_nu_classifier_is_named():
    problem = qpsvm.NuProblem(*clouds(60, 4), 0.6)
    best = qpsvm.solve(problem, tol=1e-11)
    rho = best.certificate.rho
    first, last = qpsvm.verify(problem, best.alpha / rho, best.b / rho).hints
    assert float(first.split("b by ")[1].rstrip(".")) == pytest.approx(rho)
    assert last.endswith("is optimal.")


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (qpsvm.RegressionProblem, "epsilon", 0.4),
        (qpsvm.RegressionProblem, "C", 3),
        (qpsvm.NuRegressionProblem, "nu", 0.3),
        (qpsvm.NuProblem, "nu", 0.7),
    ],
)
def test_the_answer_for_another_parameter_is_named(model, name, value):
    problem = model(*clouds(60, 3), kernel=qpsvm.RBF(0.5))
    other = qpsvm.solve(problem.with_parameters(**{name: value}), tol=1e-11)
    assert f"another {name}: {value}," in qpsvm.verify(problem, other.alpha, other.b).hints[0]
