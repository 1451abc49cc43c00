"""Which of our two methods gets a linear problem."""

import numpy as np
import pytest
from sklearn import svm

import qpsvm
from qpsvm.dual import choice
from qpsvm.solving import batch
from tests.estimator.support import clouds as classes
from tests.samples import clouds


@pytest.fixture
def methods(monkeypatch):
    """Lists the method of each task that left a batch for the pipeline."""
    found = []

    def spy(*arguments, original=batch.attempt, **options):
        solution = original(*arguments, **options)
        found.append(solution.method)
        return solution

    monkeypatch.setattr(batch, "attempt", spy)
    return found


@pytest.mark.parametrize(
    ("n", "C", "options", "method"),
    [
        (500, 0.1, {}, "smo"),
        (500, 100, {}, "ipm"),
        (5000, 0.001, {}, "ipm"),
        (500, 0.1, {"max_iter": 50}, "ipm"),
    ],
)
def test_only_a_small_and_easy_problem_goes_to_smo(n, C, options, method):
    solution = qpsvm.solve(qpsvm.Problem(*clouds(n, 5, 0), C), options=options)
    assert (solution.status, solution.method) == ("optimal", method)


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_pairs_of_classes_stay_in_the_batch_unless_smo_is_slow(is_cut_short, methods, monkeypatch):
    if is_cut_short:
        brief = choice.SETTINGS._replace(trial_work=1.0, trial_work_per_variable=0)
        monkeypatch.setattr(choice, "SETTINGS", brief)
    X, y = classes(4, 1200)
    model = qpsvm.SVC(kernel="linear", C=5).fit(X, y)
    assert methods == ["ipm"] * 6 * is_cut_short and model.fit_status_ == 0
    peer = svm.SVC(kernel="linear", C=5, tol=1e-7).fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-3)
