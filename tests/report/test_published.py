"""What results/README.md says must follow from each experiment's runs."""

import re
import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest

import qpsvm
from qpsvm.report.accuracy import accuracy_table
from qpsvm.report.statistics import summarise

REPOSITORY = Path(__file__).parents[2]
README = (REPOSITORY / "results/README.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## \[(.+?)\](.*?)(?=^## |\Z)", README, re.MULTILINE | re.DOTALL))
RACE = re.compile(
    r"At an accuracy of ([\de.-]+)[, ].*?\. "
    r"(.+) is the quickest on (\d+) of (\d+) solved problems?; "
    r"it is (?:([\d.,]+) times sooner than|[\d.,]+ times later than|level with) (.+), its closest"
)


def test_the_page_is_the_generated_one_and_the_results_are_small():
    assert runpy.run_path(str(REPOSITORY / "experiments/regenerate.py"))["readme"]() == README
    assert sum(file.stat().st_size for file in REPOSITORY.glob("results/**/*.*")) < 10e6


@pytest.mark.parametrize("name", SECTIONS)
def test_the_table_and_the_leads_follow_from_the_runs(name):
    runs = qpsvm.load_results(REPOSITORY / "results" / name).runs
    experiment = tomllib.loads((REPOSITORY / f"experiments/{name}.toml").read_text("utf-8"))
    assert accuracy_table(summarise(runs, experiment["time_limit"])).to_markdown() in SECTIONS[name]

    races = RACE.findall(SECTIONS[name])
    assert races
    for tol, first, wins, total, factor, second in races:
        problems = runs["problem"][runs["tol"] == float(tol)]
        solved = runs[runs["solved"] & runs["problem"].isin(problems)]
        times = solved.pivot(index="problem", columns="backend", values="seconds")
        assert (int(wins), int(total)) == ((times[first] == times.min(axis=1)).sum(), len(times))
        if factor:
            lead = np.exp(np.log(times[second] / times[first]).mean())
            assert float(factor.replace(",", "")) == round(lead, 1 if "." in factor else 0)
