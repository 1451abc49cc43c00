"""Prediction."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import qpsvm
from tests.samples import clouds, plain_kernel


@pytest.mark.parametrize(
    "kernel", [qpsvm.Linear(), qpsvm.RBF(), qpsvm.Polynomial(3, 0.2, 1)], ids=str
)
@pytest.mark.parametrize("trained_on", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("d", "density"), [(4, 1), (150, 0.05)])
def test_values_are_the_kernel_sum_for_any_batch_in_any_storage(kernel, trained_on, d, density):
    X, y = clouds(1400, d, density=density)
    solution = qpsvm.solve(qpsvm.Problem(trained_on(X[:350]), y[:350], kernel=kernel))
    expected = plain_kernel(solution.problem, X) @ (solution.alpha * y[:350]) + solution.b
    for store in np.asarray, sp.csr_matrix:
        for size in 0, 1, 7, 1400:
            values = solution.decision_function(store(X[:size]))
            assert values == pytest.approx(expected[:size], abs=1e-8)
        assert np.array_equal(solution.predict(store(X)), np.sign(expected))


def test_a_precomputed_kernel_predicts_from_its_columns():
    X, y = clouds(100, 3)
    weights = np.arange(60) % 4
    direct = qpsvm.solve(qpsvm.Problem(X[:60], y[:60], 1, qpsvm.RBF(0.5), weights))
    K = plain_kernel(direct.problem, X)
    solution = qpsvm.solve(qpsvm.Problem(K[:60], y[:60], 1, qpsvm.Precomputed(), weights))
    assert solution.decision_function(K) == pytest.approx(direct.decision_function(X), abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_far_from_all_rows_an_rbf_model_is_its_intercept():
    solution = qpsvm.solve(qpsvm.Problem(*clouds(50, 2), kernel=qpsvm.RBF(1.0)))
    values = solution.decision_function([[1e3, 0], [0, -1e12], [1e100, 1e100]])
    assert values == pytest.approx([solution.b] * 3, abs=1e-12)


def test_a_frames_columns_are_matched_by_name():
    X, y = clouds(50, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    solution = qpsvm.solve(qpsvm.Problem(frame, pd.Series(y).map({1: "yes", -1: "no"})))
    values = solution.decision_function(frame[["c", "a", "b"]])
    assert values == pytest.approx(X @ solution.w + solution.b)
    assert solution.predict(X).tolist() == np.where(values > 0, "yes", "no").tolist()
    with pytest.raises(qpsvm.InputError, match=r"lacks.*'b'"):
        solution.predict(frame.rename(columns={"b": "z"}))


@pytest.mark.parametrize(
    ("X", "message"),
    [([[1, 2]], "2 columns.*3"), ([1, 2, 3], "reshape"), ([[1, np.nan, 3]], "NaN in row 0")],
)
def test_bad_rows_are_refused(X, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.solve(qpsvm.Problem(*clouds(20, 3))).predict(X)


def test_a_prediction_that_overflows_is_refused():
    solution = qpsvm.solve(qpsvm.Problem(*clouds(30, 2), kernel=qpsvm.Polynomial()))
    with pytest.raises(qpsvm.InputError, match=r"row 1 .*overflows"):
        solution.predict([[0, 0], [1e120, -1e120]])


def test_a_value_of_zero_goes_to_the_later_class():
    solution = qpsvm.solve(qpsvm.Problem([[-1], [1]], ["a", "b"]))
    assert solution.decision_function([[0]]) == 0
    assert solution.predict([[0]]).tolist() == ["b"]
