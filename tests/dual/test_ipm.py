"""The interior-point method's compiled products, against their plain formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm.dual.ipm.design import Design
from qpsvm.dual.ipm.products import SQUARE_MARGIN, weighted_square
from qpsvm.dual.ipm.step import new_step
from qpsvm.dual.problem import Variables
from qpsvm.kernels.points import Points
from qpsvm.machine.team import new_team
from tests.samples import clouds


def variables_of(n, n_groups, rng):
    rows, group = rng.integers(n, size=n), rng.integers(n_groups, size=n)
    sign, ones = rng.choice([-1.0, 1.0], n), np.ones(n)
    return Variables(rows, ones, sign, ones, group, np.zeros(n_groups), 0.0, False)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    n=st.sampled_from([1, 31, 33, 385, 3000]),
    d=st.sampled_from([1, 4, 7, 8, 30, 125]),
    n_groups=st.sampled_from([1, 2]),
    sparse=st.booleans(),
    seed=st.integers(0, 99),
)
def test_the_products_of_chosen_rows_match_the_plain_formulas(n, d, n_groups, sparse, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.4)
    dual, chosen = variables_of(n, n_groups, rng), rng.permutation(n)[: n - seed % 3 * n // 3]
    A = (dual.sign[:, None] * np.c_[X[dual.rows], np.eye(n_groups)[dual.group]])[chosen]
    (n_rows, width), points = A.shape, Points.of(sp.csr_array(X) if sparse else X)
    z, weights = rng.normal(size=width), rng.random(n_rows)

    with new_team() as team:
        everything = Design(team, points, dual, np.arange(n))
        design, step = everything.of_variables(chosen), new_step(everything.A)
        step.weights[:] = step.squares[:] = np.nan  # Reused memory may hold anything.
        weighted_square(team, design.A, weights, step.weights, step.squares)
        np.testing.assert_allclose(design.times(z), A @ z, rtol=0, atol=1e-13)
        found = design.transposed_times(weights)
    np.testing.assert_allclose(found, A.T @ weights, rtol=0, atol=1e-14 * n)
    square = step.squares[0].reshape(width + SQUARE_MARGIN, -1)[:width, :width]
    np.testing.assert_allclose(np.tril(square), np.tril(A.T * weights @ A), rtol=0, atol=1e-14 * n)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_an_answer_has_the_same_bits_at_any_thread_count(form):
    X, y = clouds(6000, 40, 0)
    problem, answers = qpsvm.Problem(form(X * (abs(X) > 1)), y), []
    for threads in 1, 3:
        with qpsvm.configure(threads=threads):
            answers.append(qpsvm.solve(problem, "ipm"))
    assert answers[0].status == "optimal"
    assert np.array_equal(answers[0].alpha, answers[1].alpha)
