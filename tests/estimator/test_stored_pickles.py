"""Estimators that release 0.1 pickled still load, and predict what they predicted then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FIXTURES / "svc-0.1-expected.json").read_text())


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", EXPECTED)
def test_a_pickle_of_release_0_1_opens_whole(name):
    model, then = pickle.loads((FIXTURES / f"svc-0.1-{name}.pickle").read_bytes()), EXPECTED[name]
    rows = np.array(then["rows"])
    assert model.decision_function(rows) == pytest.approx(np.array(then["decisions"]), abs=1e-9)
    assert model.predict(rows).tolist() == then["labels"]
    assert [certificate.gap for certificate in model.certificates_] == then["gaps"]
    assert all(certificate.ok for certificate in model.certificates_)
