"""What `Problem` accepts, and what it refuses by name."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import qpsvm
from tests.samples import assert_optimal, clouds

X, Y = clouds(12, 3)
K = X @ X.T


def changed(array, place, value):
    array = np.array(array, float)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": changed(X, (4, 2), np.nan)}, "NaN in row 4, column 2"),
        ({"X": changed(X, (7, 0), -np.inf)}, "infinity in row 7, column 0"),
        ({"X": sp.csc_array(changed(X, (4, 2), np.nan))}, "NaN in row 4, column 2"),
        ({"X": np.ma.masked_greater(X, 1)}, "missing"),
        ({"X": X[:, 0]}, "reshape"),
        ({"X": X[:, :0]}, "at least one column"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": [["a"]] * 12}, "real numbers"),
        ({"X": [[1, 2]] * 11 + [[1]]}, "real numbers"),
        ({"X": X[:0], "y": []}, "two classes|rows"),
        ({"y": np.ones(12)}, "only one class"),
        ({"y": np.arange(12) % 3}, "3 classes.*SVC"),
        ({"y": Y[1:]}, "12 rows.*11"),
        ({"y": changed(Y, 5, np.nan)}, "NaN in row 5"),
        ({"y": ["a", None] * 6}, "missing label"),
        *(({"C": C}, "C must be a positive") for C in (0, -1, -math.inf, math.nan, "1", None)),
        ({"C": 1e300}, "overflows"),
        ({"sample_weight": changed(np.ones(12), 3, -1)}, "negative.*row 3"),
        ({"sample_weight": changed(np.ones(12), 3, np.inf)}, "infinity in row 3"),
        ({"sample_weight": np.ones(11)}, "12 rows.*11"),
        ({"sample_weight": Y > 0}, "class -1"),
        ({"kernel": "rbf"}, "kernel must be"),
        ({"X": X * 1e160}, "overflows"),
        ({"X": X * 1e-170}, "underflows"),
        ({"X": X * 1e200, "kernel": qpsvm.RBF()}, "overflows"),
        ({"X": X * 1e6, "kernel": qpsvm.Polynomial(30, 1.0)}, "overflows.*degree"),
        ({"kernel": qpsvm.Precomputed()}, "square"),
        ({"X": changed(K, (2, 5), 9), "kernel": qpsvm.Precomputed()}, r"not symmetric: K\[2, 5\]"),
        ({"X": K - 1e-6 * np.eye(12), "kernel": qpsvm.Precomputed()}, "indefinite"),
        ({"X": -K, "kernel": qpsvm.Precomputed()}, "indefinite"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.Problem(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (qpsvm.Polynomial, {"coef0": -1}, "indefinite"),
        (qpsvm.Polynomial, {"degree": 2.5}, "degree"),
        (qpsvm.Polynomial, {"degree": 0}, "degree"),
        (qpsvm.Polynomial, {"gamma": -1}, "gamma"),
        (qpsvm.RBF, {"gamma": 0}, "gamma"),
        (qpsvm.RBF, {"gamma": math.inf}, "gamma"),
        (qpsvm.RBF, {"gamma": "wide"}, "gamma"),
    ],
)
def test_bad_kernel_parameters_are_refused(kind, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        kind(**arguments)
    assert caught.type is qpsvm.InputError


def test_a_gram_matrix_rounded_to_float32_is_not_called_indefinite():
    X, y = clouds(80, 3)
    problem = qpsvm.Problem((X @ X.T).astype(np.float32), y, kernel=qpsvm.Precomputed())
    linear = qpsvm.solve(qpsvm.Problem(X, y))
    assert qpsvm.solve(problem).objective == pytest.approx(linear.objective, rel=1e-5)


@pytest.mark.parametrize(
    "store",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        pd.DataFrame,
        *(sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_matrix),
    ],
)
def test_any_container_holds_the_same_problem(store):
    solution, plain = (qpsvm.solve(qpsvm.Problem(data, Y)) for data in (store(X), X))
    assert_optimal(solution)
    assert solution.w == pytest.approx(plain.w, abs=1e-6)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("ham", "spam"), (2.5, 7.0), (-2, -1)])
def test_the_later_label_is_positive(labels):
    problem = qpsvm.Problem([[1], [-1]], labels[::-1])
    assert problem.y.tolist() == [1, -1]
    assert qpsvm.solve(problem).predict([[-3], [3]]).tolist() == list(labels)


@pytest.mark.parametrize(("C", "bounds"), [(2, [2, 0, 6]), (math.inf, [math.inf, 0, math.inf])])
def test_a_bound_is_C_times_the_weight_and_zero_without_weight(C, bounds):
    problem = qpsvm.Problem([[0], [1], [2]], [0, 0, 1], C, sample_weight=[1, 0, 3])
    assert problem.bounds.tolist() == bounds


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_gamma_scale_counts_a_weight_as_repeated_rows(store):
    data, counts = X * (X > 0), np.arange(12) % 3
    problem = qpsvm.Problem(store(data), Y, kernel=qpsvm.RBF("scale"), sample_weight=counts)
    assert problem.kernel.gamma == pytest.approx(1 / (3 * data.repeat(counts, axis=0).var()))


def test_a_problem_cannot_be_changed_from_outside():
    data = X.copy()
    problem = qpsvm.Problem(data, Y)
    data[:] = 0
    assert np.array_equal(problem.X, X)
    with pytest.raises(AttributeError, match="immutable"):
        problem.C = 2
    with pytest.raises(ValueError, match="read-only"):
        problem.X[0, 0] = 1
    assert (problem.with_C(3).bounds.max(), problem.bounds.max()) == (3, 1)
