import math
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_equal

from qpsvm import InputError
from qpsvm.runner import store
from qpsvm.runner.task import Outcome, Point

OUTCOME = Outcome(
    status="optimal",
    solver_status="solved",
    claims_success=True,
    iterations=7,
    options={"limit": math.inf},
    seconds=0.1,
    phases={"build": 0.01, "solve": 0.07, "polish": 0.01, "verify": 0.01},
    peak_mb=1.5,
    own=Point("inaccurate", np.array([0.1 + 0.2, 0, 1 / 3]), -1.9),
    polished=Point("optimal", np.array([0.25, 0, 0.25]), -2.0, np.array([0.5, 0.5])),
    trace=[(0.01, math.inf), (0.07, 1e-9)],
    environment={"cpu": "any", "threads": 2},
)


def test_a_solve_comes_back_exactly(tmp_path):
    assert_equal(asdict(store.load(store.Store(tmp_path).save({}, OUTCOME))), asdict(OUTCOME))


def test_format_1_still_opens():
    assert_equal(asdict(store.load(Path(__file__).parent / "format-1.npz")), asdict(OUTCOME))


def test_a_later_format_is_refused(tmp_path):
    with mock.patch.object(store, "FORMAT", store.FORMAT + 1):
        path = store.Store(tmp_path).save({}, OUTCOME)
    with pytest.raises(InputError, match="later qpsvm"):
        store.load(path)


def test_a_file_cut_short_anywhere_counts_as_missing(tmp_path):
    path = store.Store(tmp_path).save({}, OUTCOME)
    whole = path.read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        assert store.load(path) is None
