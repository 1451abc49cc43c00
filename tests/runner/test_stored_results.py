import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import qpsvm
from tests.runner.support import solved_here

# Release 0.1 wrote this folder.
FORMAT_1 = Path(__file__).parent / "format-1"
TABLES = "runs", "summary", "agreement", "traces"


def run(out):
    backends = [{"name": "smo", "label": "=1"}, {"name": "ipm", "label": "NA"}]
    with solved_here():
        return qpsvm.run_experiment({"backends": backends, "grid": {"n": 30, "scale": "log"}}, out)


def test_results_come_back_as_they_were_returned(tmp_path):
    fresh, stored = run(tmp_path), qpsvm.load_results(tmp_path)
    for name in TABLES:
        tables = [getattr(results, name).astype(object) for results in (fresh, stored)]
        filled = [table.where(table.notna(), "") for table in tables]
        pd.testing.assert_frame_equal(*filled, rtol=1e-14, atol=0)
    assert str(fresh) == str(stored)


def test_format_1_opens_whole():
    results = qpsvm.load_results(FORMAT_1)
    for name in "runs", "agreement":
        written = pd.read_csv(FORMAT_1 / f"{name}.csv")
        numbers = written.select_dtypes("number").dropna(axis=1)
        assert set(written) <= set(getattr(results, name))
        assert (getattr(results, name)[numbers.columns] == numbers).all(axis=None)
    # The loose solver's answers were polished to optimal, but they are not its own work.
    assert set(results.runs["status"]) == {"optimal"}
    assert results.summary.set_index("backend")["solved"].to_dict() == {"smo": 2, "=loose": 0}
    assert set(results.traces["backend"]) == {"smo"}
    assert set(results.traces["problem"]) == {2}


def test_a_new_run_in_a_folder_of_format_1_keeps_its_results(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "out")
    (tmp_path / "trial.toml").write_text("backends = 'smo'\n[grid]\nn = 20")
    with solved_here():
        qpsvm.run_experiment(tmp_path / "trial.toml", tmp_path / "out")
    earlier = qpsvm.load_results(tmp_path / "out/earlier/1")
    assert earlier.runs.equals(qpsvm.load_results(FORMAT_1).runs)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.txt", "", "has no runs.csv"),
        ("runs.csv", "", "damaged"),
        ("runs.csv", "a,b\n1,2", "does not hold results"),
        ("experiment.json", json.dumps({"format": 9, "name": "", "definition": {}}), "Upgrade"),
    ],
)
def test_what_is_no_result_is_refused(tmp_path, name, content, message):
    shutil.copy(FORMAT_1 / "agreement.csv", tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.load_results(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"experiment": {"grid": {"C": [1, -1]}}}, r"grid, C \(item 2\)"),
        ({"experiment": 3}, "a path or a dict"),
        ({"experiment": {}, "jobs": 0}, "jobs"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.run_experiment(**arguments, out=tmp_path)
