"""What `QP` takes, and what it refuses."""

import cvxpy
import numpy as np
import pytest
import qpsolvers
import scipy.sparse as sp

import qpsvm
from qpsvm import QP, InputError

GOOD = {"P": [[2, 1], [1, 2]], "q": [1, -1]}


@pytest.mark.parametrize("stored", [np.array, sp.coo_array])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"P": [[2, 1], [0, 2]]}, "P is triangular"),
        ({"P": [[2, 1], [0.5, 2]]}, r"P is not symmetric: P\[., .\]"),
        ({"P": [[1, 2], [2, 1]]}, "not convex"),
        ({"P": [[1e5, 2], [2, 1e-5]]}, "not convex"),
        ({"P": [[1, 0], [0, -1e-9]]}, r"not convex.*x\[1\]"),
        ({"P": [[0, 1], [1, 0]]}, r"not convex.*x\[0\]"),
        ({"P": [[1, np.nan], [np.nan, 1]]}, r"P\[., .\] is NaN"),
        ({"P": np.eye(3)}, r"P must have the shape \(2, 2\)"),
        ({"q": [1, np.inf]}, r"q\[1\] is infinite"),
        ({"q": ["a", "b"]}, "q must be an array of real numbers"),
        ({"G": [[1, 1]]}, "G is given without h"),
        ({"b": [1]}, "b is given without A"),
        ({"A": [[1, 1, 1]], "b": [1]}, "A needs one column for each of the 2 variables"),
        ({"G": [[1, 1]], "h": [1, 2]}, "h needs one value for each of the 1 rows of G"),
        ({"G": [[1, 1]], "h": [np.nan]}, r"h\[0\] is NaN"),
        ({"lb": [0, 3], "ub": [1, 2]}, r"bounds of x\[1\] cross"),
        ({"lb": [0, None]}, r"lb\[1\] is NaN or None"),
        ({"constant": np.nan}, "constant"),
    ],
)
def test_bad_input_is_refused_by_name(change, words, stored):
    arguments = GOOD | change
    with pytest.raises(InputError, match=words):
        QP(**arguments | {"P": stored(np.array(arguments["P"]))})


def test_a_large_sparse_p_is_tested_for_convexity():
    second_difference = sp.diags([1.0, -2.0, 1.0], [0, 1, 2], shape=(998, 1000))
    singular = second_difference.T @ second_difference
    assert QP(singular, np.zeros(1000)).sparse
    with pytest.raises(InputError, match="negative eigenvalue"):
        QP(singular - 1e-3 * sp.identity(1000), np.zeros(1000))


def test_a_singular_covariance_in_float32_counts_as_convex():
    returns = np.random.default_rng(0).normal(size=(10, 60)).astype(np.float32)
    P = returns.T @ returns
    assert np.linalg.eigvalsh(P.astype(float))[0] < 0
    assert not QP(P, np.zeros(60)).is_lp


def test_the_usual_shorthands_are_taken():
    qp = QP(None, [[-1], [-2]], G=[[1, 1], [5, 5]], h=[1, np.inf], A=[1, 0], b=0.25, lb=0, ub=1e30)
    solution = qpsvm.solve(qp)
    assert qp.is_lp
    assert solution.x == pytest.approx([0.25, 0.75])
    assert solution.z == pytest.approx([2, 0], abs=1e-7)


def test_the_arrays_are_copied():
    P, q = np.eye(2), np.ones(2)
    qp = QP(P, q)
    P[0, 0] = q[0] = 7
    assert qp.objective([1, 0]) == 1.5


def test_a_problem_of_qpsolvers_is_taken():
    problem = qpsolvers.Problem(np.eye(2), -np.ones(2), A=np.ones((1, 2)), b=np.ones(1))
    assert qpsvm.solve(problem).x == pytest.approx([0.5, 0.5])


def test_a_cvxpy_problem_keeps_its_sense_its_constant_and_its_variables():
    W, t = cvxpy.Variable((2, 2), name="W"), cvxpy.Variable(name="t", nonneg=True)
    target = np.array([[1.0, 2.0], [3.0, 4.0]])
    objective = cvxpy.Maximize(5 - cvxpy.sum_squares(W - target) - cvxpy.abs(t + 1))
    solution = qpsvm.solve(cvxpy.Problem(objective, [W[1, 1] <= 3]))
    assert solution.objective == pytest.approx(3)
    assert solution.x[:5] == pytest.approx([1, 2, 3, 3, 0], abs=1e-7)
    assert solution.problem.names.variables[1] == "W[0, 1]"


def test_a_cvxpy_problem_that_is_no_qp_is_refused():
    x, k = cvxpy.Variable(2), cvxpy.Variable(integer=True)
    with pytest.raises(InputError, match="not a convex QP"):
        qpsvm.solve(cvxpy.Problem(cvxpy.Minimize(cvxpy.norm(x))))
    with pytest.raises(InputError, match="integer"):
        qpsvm.solve(cvxpy.Problem(cvxpy.Minimize(k**2)))
