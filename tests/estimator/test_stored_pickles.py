"""Pickles are small and plain, and those of every release go on loading."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer

import qpsvm
from qpsvm.backends import get_backend
from qpsvm.base.arrays import dense
from tests.estimator.support import NAMES, data_for, values

FIXTURES = Path(__file__).parent / "fixtures"
RELEASE_0_1 = json.loads((FIXTURES / "svc-0.1-expected.json").read_text())
VERSION_2 = json.loads((FIXTURES / "version-2-expected.json").read_text())


def loaded_with_names(stored):
    """Return the object, and the names of qpsvm's that its pickle refers to."""
    names = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("qpsvm"):
                names.add(f"{module}.{name}")
            return super().find_class(module, name)

    return Watching(io.BytesIO(stored)).load(), names


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", RELEASE_0_1)
def test_a_pickle_of_release_0_1_opens_whole(name):
    old, then = pickle.loads((FIXTURES / f"svc-0.1-{name}.pickle").read_bytes()), RELEASE_0_1[name]
    for certificate in old.certificates_:
        assert sum(certificate.category_counts.values()) == len(certificate.alpha)
        assert str(certificate).startswith("Optimal")
    assert not hasattr(clone(old), "support_")
    again, names = loaded_with_names(pickle.dumps(old))
    assert names == {"qpsvm.SVC"}
    rows = np.array(then["rows"])
    for model in old, again:
        assert model.decision_function(rows) == pytest.approx(np.array(then["decisions"]), abs=1e-9)
        assert model.predict(rows).tolist() == then["labels"]
        assert [certificate.gap for certificate in model.certificates_] == then["gaps"]
        assert all(certificate.ok for certificate in model.certificates_)


@pytest.mark.parametrize("name", NAMES)
def test_a_pickle_of_version_2_opens_whole(name):
    model, then = (
        pickle.loads((FIXTURES / f"version-2-{name}.pickle").read_bytes()),
        VERSION_2[name],
    )
    rows = np.array(then["rows"])
    assert values(model, rows) == pytest.approx(np.array(then["values"]), abs=1e-9)
    assert [certificate.gap for certificate in model.certificates_] == then["gaps"]
    if "probabilities" in then:
        assert model.predict_proba(rows) == pytest.approx(np.array(then["probabilities"]))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_pickle_names_only_the_public_class_and_keeps_every_attribute(name, kernel):
    X, y = data_for(name)
    model = getattr(qpsvm, name)(kernel=kernel, backend=get_backend("smo")).fit(X + 50, y)
    loaded, names = loaded_with_names(pickle.dumps(model))
    assert names == {f"qpsvm.{name}"} and loaded.backend == "smo"
    assert np.array_equal(values(loaded, X + 50), values(model, X + 50))
    for attribute in {a for a in vars(model) if a.endswith("_")} - {"rule_"}:
        assert np.array_equal(dense(getattr(loaded, attribute)), dense(getattr(model, attribute)))
    for summary, whole in zip(loaded.certificates_, model.certificates_, strict=True):
        assert str(summary) == str(whole.summary()) and not hasattr(summary, "alpha")


def test_a_later_version_asks_for_an_upgrade():
    state = qpsvm.SVC().__getstate__() | {"_qpsvm_version": 99}
    with pytest.raises(qpsvm.InputError, match="Upgrade"):
        qpsvm.SVC().__setstate__(state)


def test_a_pickle_is_as_small_as_its_vectors():
    X = HashingVectorizer().transform([f"topic{i % 5} word{i}" for i in range(50)])
    assert len(pickle.dumps(qpsvm.SVC(kernel="linear").fit(X, np.arange(50) % 5))) < 20_000
    X = np.linspace(-1, 1, 5000)[:, None]
    assert len(pickle.dumps(qpsvm.SVC().fit(X + np.sign(X), X[:, 0] > 0))) < 5000
