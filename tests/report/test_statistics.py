import math

import pandas as pd
import pytest

from qpsvm.report.accuracy import accuracy_table
from qpsvm.report.statistics import SHIFT, lead, performance_ratios, summarise, verified_times

RUNS = pd.DataFrame(
    [
        (1, "honest", True, True, 2.0),
        (1, "hasty", True, False, 0.001),
        (1, "small", True, True, 4.0),
        (2, "honest", True, True, 8.0),
        (2, "hasty", True, True, 1.0),
        (2, "small", False, False, math.nan),
        (3, "honest", False, False, math.nan),
    ],
    columns=["problem", "backend", "ran", "solved", "seconds"],
).assign(tol=1e-8, false_claim=False, far_off=False, presolve=False, polish=False)


def test_an_unverified_answer_is_never_the_quickest():
    times = verified_times(RUNS)
    ratios = performance_ratios(times)
    assert ratios["honest"].to_dict() == {1: 1, 2: 8}
    assert ratios["hasty"].to_dict() == {1: math.inf, 2: 1}
    assert ratios["small"].dropna().to_dict() == {1: 2}
    assert lead(times, "hasty", "honest") == pytest.approx(8)


def test_an_unverified_answer_is_charged_the_time_limit():
    summary = summarise(RUNS, time_limit=100).set_index("backend")
    assert list(summary.index) == ["small", "honest", "hasty"]
    expected = math.sqrt((100 + SHIFT) * (1 + SHIFT)) - SHIFT
    assert summary.loc["hasty", "seconds"] == pytest.approx(expected, rel=1e-4)
    assert summary.loc["hasty", "seconds_when_solved"] == pytest.approx(1)
    assert summary.loc["honest", "slowdown"] == pytest.approx(math.sqrt(8), rel=1e-4)


def test_a_problem_on_which_a_backend_did_not_run_is_not_counted_for_it():
    summary = summarise(RUNS, time_limit=100).set_index("backend")
    assert summary["problems"].to_dict() == {"honest": 2, "hasty": 2, "small": 1}


def test_tolerances_are_never_pooled():
    loose = RUNS.assign(tol=1e-3, problem=RUNS["problem"] + 3, solved=RUNS["ran"])
    table = accuracy_table(summarise(pd.concat([RUNS, loose], ignore_index=True), 100))
    assert table.header == ["backend", "at 1e-3", "at 1e-8"]
    assert [cell.words.split()[0] for cell in table.rows[-1]] == ["hasty", "2/2", "1/2"]
