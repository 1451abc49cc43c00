import math
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_equal

from qpsvm import Answer, InputError
from qpsvm.runner import imports, store
from qpsvm.runner.task import Outcome

OUTCOME = Outcome(
    status="optimal",
    solver_status="solved",
    claim="optimal",
    iterations=7,
    options={"limit": math.inf},
    seconds=0.1,
    phases={"build": 0.01, "solve": 0.07, "polish": 0.01, "verify": 0.01},
    peak_mb=1.5,
    own=Answer(np.array([0.1 + 0.2, 0, 1 / 3]), -1.9),
    polished=Answer(np.array([0.25, 0, 0.25]), -2.0, np.array([0.5, 0.5])),
    trace=[(0.01, math.inf), (0.07, 1e-9)],
    environment={"cpu": "any", "threads": 2},
)


def plain(outcome):
    return {k: vars(v) if isinstance(v, Answer) else v for k, v in vars(outcome).items()}


def saved(folder, outcome=OUTCOME):
    return store.Store(folder, imports.unchanged).save({}, outcome)


@pytest.mark.parametrize("own", [OUTCOME.own, Answer(x=np.ones(2), z_box=np.zeros(2)), None])
def test_a_solve_comes_back_exactly(tmp_path, own):
    outcome = replace(OUTCOME, own=own)
    assert_equal(plain(store.read_solve(saved(tmp_path, outcome))[0]), plain(outcome))


def test_format_1_still_opens():
    assert_equal(plain(store.read_solve(Path(__file__).parent / "format-1.npz")[0]), plain(OUTCOME))


def test_a_later_format_is_refused(tmp_path):
    with mock.patch.object(store, "SOLVE", replace(store.SOLVE, version=99)):
        path = saved(tmp_path)
    with pytest.raises(InputError, match="Upgrade qpsvm"):
        store.read_solve(path)


def test_a_file_cut_short_anywhere_counts_as_missing(tmp_path):
    whole = (path := saved(tmp_path)).read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        assert store.read_solve(path) is None


def test_a_damaged_bit_in_any_byte_is_noticed_or_harmless(tmp_path):
    whole = (path := saved(tmp_path)).read_bytes()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        if found := store.read_solve(path):
            assert repr(plain(found[0])) == repr(plain(OUTCOME) | {"trace": found[0].trace})


@pytest.mark.parametrize("in_a_library", [False, True])
def test_a_solve_is_found_only_while_its_imports_are_unchanged(tmp_path, in_a_library):
    def found():
        return store.Store(tmp_path, imports.unchanged).find({}, OUTCOME.environment)

    module = tmp_path / "module.py"
    module.write_text("x = 1")
    with mock.patch.object(imports, "_LIBRARY_FOLDERS", (str(tmp_path),) if in_a_library else ()):
        saved(tmp_path, replace(OUTCOME, imports={str(module): imports._signature(module)}))
        assert found()
        module.write_text("x = 22")
        assert not found()
