"""A decision rule survives its trip through plain arrays, and damaged arrays are refused."""

import io
import json

import numpy as np
import pytest
import scipy.sparse as sp

import qpsvm
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.decision_arrays import from_arrays, to_arrays
from tests.samples import clouds


def three_classes(store=np.asarray):
    rng = np.random.default_rng(0)
    return DecisionRule(
        task="classification",
        kernel=qpsvm.RBF(0.5),
        n_features=2,
        support=np.arange(6),
        coefficients=rng.normal(size=(2, 6)),
        intercepts=rng.normal(size=3),
        classes=np.array(["a", "b", "c"], dtype=object),
        n_support=np.array([1, 3, 2]),
        vectors=store(rng.normal(size=(6, 2))),
        sigmoids=np.array([[-1.0, 0], [-2, 0.1], [-3, 0]]),
        feature_names=("u", "v"),
    )


def through_a_file(rule):
    np.savez(file := io.BytesIO(), **to_arrays(rule))
    file.seek(0)
    return from_arrays(np.load(file, allow_pickle=False))


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_classes_and_probabilities_come_back(store):
    rule, Z = three_classes(store), clouds(20, 2)[0]
    loaded = through_a_file(rule)
    assert loaded.feature_names == ("u", "v")
    assert loaded.predict(Z).tolist() == rule.predict(Z).tolist()
    assert np.array_equal(loaded.predict_proba(Z), rule.predict_proba(Z))


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.Polynomial(2, 0.1, 1)], ids=str)
def test_a_solutions_rule_comes_back(kernel, store):
    X, y = clouds(40, 3)
    X[:, 0] += 100
    rule = qpsvm.solve(qpsvm.Problem(store(X), y, kernel=kernel)).rule
    assert np.array_equal(through_a_file(rule).decision_function(X), rule.decision_function(X))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_support", np.array([1, 3, 3])),
        ("n_support", np.array([7, -3, 2])),
        ("coefficients", np.zeros((2, 5))),
        ("intercepts", np.array([0, np.nan, 0])),
        ("vectors_indices", np.full(12, 2, np.int32)),
        ("classes", np.arange(4)),
        ("header", np.array(b"[]")),
    ],
)
def test_damage_is_refused(name, value):
    with pytest.raises(qpsvm.InputError, match="damaged"):
        from_arrays(to_arrays(three_classes(sp.csr_array)) | {name: value})


def test_a_later_version_asks_for_an_upgrade():
    with pytest.raises(qpsvm.InputError, match="Upgrade"):
        from_arrays({"header": np.array(json.dumps({"version": 99}))})
