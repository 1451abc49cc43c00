import math

import pandas as pd
import pytest

from qpsvm.report.statistics import SHIFT, performance_ratios, ranking, verified_times

RUNS = pd.DataFrame(
    [
        (1, "honest", "optimal", 2.0),
        (1, "hasty", "inaccurate", 0.001),
        (1, "small", "optimal", 4.0),
        (2, "honest", "optimal", 8.0),
        (2, "hasty", "optimal", 1.0),
        (2, "small", "skipped", math.nan),
        (3, "honest", "infeasible", 0.5),
        (3, "hasty", "failed", 0.5),
    ],
    columns=["problem", "backend", "status", "seconds"],
).assign(unpolished_status="inaccurate", unpolished_gap=1e-6, unpolished_kkt=1e-6)


def test_an_unverified_answer_is_never_the_fastest():
    ratios = performance_ratios(verified_times(RUNS))
    assert ratios["honest"].to_dict() == {1: 1, 2: 8}
    assert ratios["hasty"].to_dict() == {1: math.inf, 2: 1}
    assert ratios["small"].dropna().to_dict() == {1: 2}


def test_an_unverified_answer_is_charged_the_time_limit():
    ranks = ranking(RUNS, time_limit=100)
    assert list(ranks.index) == ["small", "honest", "hasty"]
    expected = math.sqrt((100 + SHIFT) * (1 + SHIFT)) - SHIFT
    assert ranks.loc["hasty", "mean"] == pytest.approx(expected)
    assert ranks.loc["hasty", "mean_when_solved"] == pytest.approx(1)
    assert ranks.loc["honest", "relative"] == pytest.approx(4 / math.sqrt(2), rel=1e-3)


def test_a_wrong_answer_that_polishing_mended_is_not_ranked():
    runs = RUNS.copy()
    runs.loc[runs["backend"] == "hasty", "unpolished_gap"] = 0.5
    assert ranking(runs, time_limit=100)["fastest"].to_dict() == {
        "honest": 2,
        "small": 0,
        "hasty": 0,
    }


def test_nobody_is_ranked_without_an_optimum():
    assert ranking(RUNS[RUNS["problem"] == 3], time_limit=100).empty
