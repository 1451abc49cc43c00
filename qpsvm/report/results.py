"""The results of an experiment: four tables, and for a fresh run what its report needs besides."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from qpsvm.base.arrays import Floats
from qpsvm.base.lazy import cached_property
from qpsvm.comparison import Difference
from qpsvm.report.accuracy import accuracy_table


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What `run_experiment` and `load_results` return. Printing it shows solvers by accuracy.

    Attributes
    ----------
    runs : DataFrame
        One row for each problem, tolerance and backend.
    summary : DataFrame
        One row for each backend and tolerance.
    agreement : DataFrame
        One row for each problem, tolerance, pair of backends and quantity.
    traces : DataFrame
        The points of each backend's curve of gap against time.
    name : str
    folder : Path
        Where the tables and the report are.
    """

    runs: pd.DataFrame
    summary: pd.DataFrame
    agreement: pd.DataFrame
    traces: pd.DataFrame
    name: str
    folder: Path

    @property
    def agree(self) -> bool:
        """Whether two or more backends agree on every problem."""
        return bool(self.runs["agree"].all())

    def __repr__(self) -> str:
        return f"Results({self.name!r}, {len(self.runs):,} runs, in {str(self.folder)!r})"

    def __str__(self) -> str:
        return str(accuracy_table(self.summary))

    def _repr_html_(self) -> str:
        return accuracy_table(self.summary).to_html()


@dataclass(frozen=True, eq=False)
class Margins:
    """A sample of a classifier's rows at the optimum."""

    values: Floats  # f(x), with the margins at -1 and +1
    y: Floats
    categories: list[str]


@dataclass(frozen=True, eq=False)
class Judgement:
    """The verdict on one problem at one tolerance."""

    number: int  # the column `problem` of the tables
    columns: dict[str, Any]  # the problem's settings and the grid's tol
    tightest: bool  # no other judgement of this problem has a smaller tol
    traced: bool  # its curves are drawn
    agreement_tol: float
    agree: bool
    alone: bool  # one backend ran, and its answer is verified
    verdict: str
    objections: list[str]
    at_fault: tuple[str, ...]
    differences: list[Difference]
    margins: Margins | None  # kept for a few problems only


@dataclass(frozen=True, eq=False)
class SetUp:
    """How the experiment was run."""

    options: dict[str, Any]  # the keys at the top of the experiment file
    backends: list[dict[str, Any]]  # label, name, options, presolve, polish and tol
    data: list[tuple[str, str, str]]  # name, size and credit
    environments: list[dict[str, Any]]
    notes: list[str]  # on what was left out


@dataclass(frozen=True, eq=False, repr=False)
class DetailedResults(Results):
    """The results of a run that has just ended, from which its report is made."""

    problems: list[Judgement]
    set_up: SetUp
    residuals: list[str]  # the columns of `runs` that hold KKT residuals
    categories: list[str]  # the columns that count rows of each category
    standard_summary: pd.DataFrame  # like `summary`, at the standard accuracies that were reached

    @property
    def passed(self) -> bool:
        return all(problem.agree or problem.alone for problem in self.problems)

    @cached_property
    def backends(self) -> list[str]:
        entered = set(self.runs["backend"])
        return [one["label"] for one in self.set_up.backends if one["label"] in entered]

    @cached_property
    def tightest(self) -> pd.DataFrame:
        """The runs at each problem's tightest tolerance."""
        numbers = [problem.number for problem in self.problems if problem.tightest]
        return self.runs[self.runs["problem"].isin(numbers)]

    @cached_property
    def by_tol(self) -> dict[float, pd.DataFrame]:
        """The runs by the tolerance of their grid, loosest first."""
        tols = self.runs["problem"].map({p.number: p.columns["tol"] for p in self.problems})
        return dict(sorted(self.runs.groupby(tols), key=lambda item: -item[0]))
