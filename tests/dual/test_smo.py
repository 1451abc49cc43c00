"""SMO's rarer routes, reached on small problems by lowering the sizes at which they begin."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV

import qpsvm
from qpsvm.dual.outcome import CONVERGED
from qpsvm.dual.smo.settings import SETTINGS
from qpsvm.dual.smo.solver import Smo
from qpsvm.machine.team import CHECK_INTERVAL
from tests.family import OTHER_KINDS, build
from tests.samples import assert_optimal, clouds

EARLY = SETTINGS._replace(
    most_single_stage=30,
    least_new=20,
    whole_set_extra=5,
    least_mixed=40,
    least_conjugate=40,
    least_free_for_partial=30,
    least_burst=10,
    newton_work=1e6,
)


def problem_of(kind, n, d, seed, C, nu, gamma):
    X, y = clouds(n, d, seed)
    if kind == "c-svc":
        return qpsvm.Problem(X, y, C, qpsvm.RBF(gamma))
    return build(kind, X, y, np.sin(2 * X[:, 0]) + 0.3 * y, C, nu, 0.1, qpsvm.RBF(gamma))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    kind=st.sampled_from(["c-svc", *OTHER_KINDS]),
    d=st.sampled_from([8, 40]),
    seed=st.integers(0, 999),
    C=st.sampled_from([0.3, 30]),
    gamma=st.sampled_from([0.3, 1, 5]),
)
def test_mixed_precision_and_conjugate_gradients_end_with_a_proved_answer(kind, d, seed, C, gamma):
    problem = problem_of(kind, 260, d, seed, C, 0.4, gamma)
    result = Smo(problem.dual, settings=EARLY).run(1e-8, math.inf, None, bool, CHECK_INTERVAL)
    assert result.outcome == CONVERGED
    assert qpsvm.verify(problem, problem.alpha_of(result.beta)).ok


def test_a_tube_of_no_width_is_solved_without_the_polish():
    solution = qpsvm.solve(problem_of("nu-svr", 700, 5, 0, 200, 0.5, 10), polish=False)
    assert solution.status == "optimal"
    assert abs(solution.certificate.epsilon) < 1e-8


def test_an_answer_whose_rows_are_all_on_the_margin_is_not_polished():
    solution = qpsvm.solve(problem_of("one-class", 700, 20, 0, 1, 0.3, 3))
    assert solution.status == "optimal" and solution.alpha.all()
    assert solution.unpolished is solution


def test_the_polish_gives_many_equal_free_rows_equal_multipliers():
    X, y = clouds(40, 2)
    solution = qpsvm.solve(qpsvm.Problem(np.tile(X, (200, 1)), np.tile(y, 200), 0.01), "ipm")
    assert solution.status == "optimal" and solution.unpolished is not solution
    by_copy = solution.alpha.reshape(200, 40)
    assert (by_copy == by_copy[0]).all()
    once = qpsvm.solve(qpsvm.Problem(X, y, 2))
    assert_optimal(once)
    assert by_copy.sum(axis=0) == pytest.approx(once.alpha, abs=1e-7)


def test_a_search_whose_last_path_is_cut_between_threads_has_the_same_scores():
    X, y = clouds(2400, 4)
    scores = []
    for threads in 1, 2:
        with qpsvm.configure(threads=threads):
            search = qpsvm.GridSearchCV(qpsvm.SVC(gamma=0.5), {"C": [0.1, 0.3, 1, 3]}, cv=3)
            scores.append(search.fit(X, y).cv_results_["mean_test_score"].tolist())
    assert scores[0] == scores[1]


def test_a_few_wide_rows_have_their_kernel_evaluated_once():
    n = 96
    solver = Smo(problem_of("c-svc", n, 3000, 0, 10, None, 1 / 3000).dual)
    assert solver.run(1e-8, math.inf, None, lambda: False, CHECK_INTERVAL).outcome == CONVERGED
    assert solver.progress["kernel_work"] < 1.2 * solver.gram.entry_work * n**2 / 2


def test_a_search_that_scores_from_the_examined_products_has_the_scores_of_separate_fits():
    """So many values of C make one product of matrices serve both the verifier and the scorer."""
    X, _ = clouds(500, 5, 0)
    y, grid = 3 + np.sin(2 * X[:, 0]), {"C": np.logspace(-2, 1, 12)}
    ours, separate = (
        search(qpsvm.SVR(gamma=0.3), grid).fit(X, y).cv_results_["mean_test_score"]
        for search in (qpsvm.GridSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours, separate, rtol=0, atol=1e-6)
