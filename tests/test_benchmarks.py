"""The benchmarks still run, and the race judges answers rightly. Their times are not judged."""

import math
import re

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import harness
from benchmarks.__main__ import SECTIONS, main
from benchmarks.race import cases, running
from benchmarks.race.gap import relative_gap
from benchmarks.race.solvers import SOLVERS, Answer, time_solver

LINE = cases.Instance(
    np.array([[-2.0], [-1], [1], [2]]), np.array([-1.0, -1, 1, 1]), "linear", 1, 1
)


# The section of commands spends its time in starting processes.
@pytest.mark.parametrize("name", sorted(SECTIONS.keys() - {"commands"}))
def test_a_section_prints_a_table_of_pairs_of_times(name, monkeypatch):
    monkeypatch.setattr(harness, "_REPEAT_SECONDS", 0)
    result = CliRunner().invoke(main, [name, "--rows", "60"], catch_exceptions=False)
    header, _, *lines = (line for line in result.output.splitlines() if line.startswith("|"))
    assert lines
    for line in lines:
        assert line.count("|") == header.count("|")
        assert re.search(r"\| [\d.,]+ / [\d.,]+ \|", line)


@pytest.mark.parametrize(
    ("alpha", "gap"),
    [([0, 0.5, 0.5, 0], 0), ([0, 0.25, 0.25, 0], 2 / 3), ([0, 0.5, 0.4, 0], math.inf)],
)
def test_the_gap_of_an_answer(alpha, gap):
    # With alpha = 1/4, w is 1/2: the primal is 1/8 + 1, and the dual 1/2 - 1/8.
    assert relative_gap(LINE, Answer(np.array(alpha), 0.0)) == pytest.approx(gap)


@pytest.mark.parametrize(
    ("solver", "kernel"),
    [("qpsvm", "poly"), ("qpsvm", "rbf"), ("LIBSVM", "poly"), ("PIQP", "linear")],
)
def test_each_solver_is_given_the_problem_that_is_judged(solver, kernel):
    problem = cases.load(cases.Case("spambase", True, kernel, 10, ()), "spambase")
    problem = problem.take(np.arange(0, 4601, 20))
    gap = relative_gap(problem, SOLVERS[solver].solve(problem))
    assert running.Run(solver, "dense", 1.0, gap).counts


def test_an_answer_comes_back_in_the_order_of_the_rows():
    _, answer = time_solver("PIQP", LINE, limit=60)
    assert answer.alpha == pytest.approx([0, 0.5, 0.5, 0], abs=1e-6)


def test_only_answers_within_their_gap_count(tmp_path):
    peers = [("oneDAL", 1.0, 0.5), ("LIBSVM", 8.0, 1e-3), ("PIQP", 2.0, math.nan)]
    peers = [running.Run(name, "dense", seconds, gap) for name, seconds, gap in peers]
    good, bad = (
        running.Result(case, (4, 1), running.Run("qpsvm", "dense", 0.5, gap), peers)
        for case, gap in [(cases.CASES[0], 1e-9), (cases.CASES[-1], 1e-7)]
    )
    assert (good.ratio, bad.ratio) == (16, 0)
    running.write([good, bad], tmp_path)
    page = (tmp_path / "race.md").read_text("utf-8")
    assert "16.0× sooner" in page and "does not count on: sms_spam" in page
