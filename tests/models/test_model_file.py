import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import qpsvm
from qpsvm import InputError, load_model, save_model

FIXTURES = Path(__file__).parent / "fixtures"
X = np.random.default_rng(0).normal(size=(30, 3))
Y = X[:, 0] + X[:, 1] ** 2 > 0.5


@pytest.fixture
def path(tmp_path):
    save_model(qpsvm.solve(qpsvm.Problem(X, Y, kernel=qpsvm.RBF())), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("data", "labels", "kernel"),
    [
        (X + 1e9, Y, qpsvm.Linear()),
        (sparse.csr_array(X), Y * 2.5, qpsvm.RBF()),
        (X, pd.Series(np.where(Y, "ja", "né")), qpsvm.Polynomial(2, np.float32(0.5), 1)),
        (X @ X.T, Y.astype(np.uint8), qpsvm.Precomputed()),
    ],
)
def test_a_loaded_model_predicts_exactly_as_the_solution(tmp_path, data, labels, kernel):
    solution = qpsvm.solve(qpsvm.Problem(data, labels, kernel=kernel))
    save_model(solution, tmp_path / "model")
    save_model(load_model(tmp_path / "model"), tmp_path / "again")
    model = load_model(tmp_path / "again")
    np.testing.assert_array_equal(model.decision_function(data), solution.decision_function(data))
    assert model.predict(data).tolist() == solution.predict(data).tolist()
    assert model.certificate.ok and (model.certificate.gap, model.b) == (solution.gap, solution.b)


def test_format_1_stays_readable():
    """The rows (3, 3), (4, 3) and (1, 1), with a hard margin, standardised."""
    model = load_model(FIXTURES / "format-1.qpsvm")
    rows = pd.DataFrame({"height": [3, 1], "note": ["a", "b"], "width": [3, 1]})
    assert model.decision_function(rows) == pytest.approx([1, -1])
    assert model.predict(rows).tolist() == ["yes", "no"]
    assert (model.parameters["C"], model.status, model.certificate.ok) == (np.inf, "optimal", True)


def test_format_1_with_sparse_vectors_stays_readable():
    """Two rows, (1, 0) and (0, 1), with RBF at gamma = 1 and C = 1: both alpha are 1."""
    model = load_model(FIXTURES / "format-1-sparse.qpsvm")
    assert model.decision_function([[2, 0]]) == pytest.approx([np.exp(-1) - np.exp(-5)])


def test_format_2_stays_readable():
    """The rows 0, 2 and 4 of three classes, with a hard margin, scaled to [-1, 1]."""
    model = load_model(FIXTURES / "format-2.qpsvm")
    rows = pd.DataFrame({"size": [0.9, 1.1, 2.9, 3.1]})
    assert model.predict(rows).tolist() == ["low", "middle", "middle", "top"]
    assert model.w.ravel() == pytest.approx([2, 1, 2]) and model.b == pytest.approx([1, 0, -1])
    assert (model.parameters, model.status) == ({"C": np.inf}, "optimal")


def test_format_2_with_sparse_vectors_stays_readable():
    """One class of the rows (1, 0) and (0, 1), with RBF at gamma = 1 and nu = 1/2."""
    model = load_model(FIXTURES / "format-2-sparse.qpsvm")
    expected = (np.exp(-1) + np.exp(-5) - 1 - np.exp(-2)) / 2
    assert model.decision_function([[2, 0]]) == pytest.approx([expected])


def test_damage_is_refused_or_harmless(path):
    content, expected = path.read_bytes(), load_model(path).decision_function(X)
    for place in range(0, len(content), 23):
        path.write_bytes(content[:place])
        with pytest.raises(InputError, match="damaged"):
            load_model(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            model = load_model(path)
        except InputError:
            continue
        np.testing.assert_array_equal(model.decision_function(X), expected)


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"format": 3}, {}, "Upgrade qpsvm"),
        ({"n_rows": 2}, {}, "out of range"),
        ({"certificate": None}, {}, "damaged"),
        ({}, {"rule_coefficients": np.ones(1)}, "wrong shape"),
        ({}, {"rule_classes": np.array([0, 1], dtype=object)}, "damaged"),
    ],
)
def test_an_edited_file(path, header, arrays, message):
    with np.load(path) as archive:
        stored = dict(archive) | arrays
    stored["qpsvm_model"] = json.dumps(json.loads(stored["qpsvm_model"].item()) | header)
    with path.open("wb") as file:
        np.savez(file, **stored)
    with pytest.raises(InputError, match=message):
        load_model(path)
