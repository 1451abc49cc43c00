"""From an experiment to its list of problems, each checked before anything runs."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.data import Dataset, Prepared, load_dataset, prepare
from qpsvm.kernels import Kernel
from qpsvm.kernels.kinds import kernel_named
from qpsvm.runner.digest import digest
from qpsvm.runner.experiment import Contestant, Data, Experiment, Grid
from qpsvm.runner.task import Task
from qpsvm.svm.classification import Problem

MOST_SOLVES = 1_000_000
SPAMBASE_CREDIT = (
    "Hopkins, Reeber, Forman and Suermondt (Hewlett-Packard Labs, 1999); "
    "UCI Machine Learning Repository, CC BY 4.0"
)


@dataclass(frozen=True)
class Case:
    """One point of a grid. The kernel holds only the parameters that it uses."""

    data: str
    n: int
    seed: int
    scale: str
    kernel: Kernel
    C: float
    tol: float

    @property
    def columns(self) -> dict[str, Any]:
        kernel = {"kernel": self.kernel.name, "gamma": None, "degree": None, "coef0": None}
        subset = {"data": self.data, "n": self.n, "seed": self.seed, "scale": self.scale}
        return subset | kernel | asdict(self.kernel) | {"C": self.C, "tol": self.tol}

    def __str__(self) -> str:
        parameters = " ".join(f"{name}={value}" for name, value in asdict(self.kernel).items())
        return ", ".join(
            [
                f"{self.data}, n={self.n}, seed={self.seed}, scale={self.scale}",
                f"{self.kernel.name} {parameters}".strip(),
                "hard margin" if math.isinf(self.C) else f"C={self.C:g}",
                *[f"tol={self.tol:g}"] * (self.tol != 1e-8),
            ]
        )


@dataclass(frozen=True, eq=False)
class Source:
    dataset: Dataset
    credit: str
    digest: str


class Plan:
    """`folders` are searched in order for the data files."""

    def __init__(self, name: str, experiment: Experiment, folders: Sequence[Path]) -> None:
        self.name, self.experiment = name, experiment
        self.sources: dict[str, Source] = {}
        self.missing: list[str] = []  # optional data sets that were not found
        self.cases: dict[Case, list[Contestant]] = {}
        for shown, data in _named(experiment.data).items():
            if source := _read(data, folders):
                self.sources[shown] = source
            else:
                self.missing.append(shown)
        for grid in experiment.grid:
            self._add(grid)
        if not self.cases:
            raise InputError(f"None of {', '.join(self.missing)} was found. Give --data-dir.")
        for case in self.cases:
            try:
                self.problem(case)
            except InputError as error:
                raise InputError(f"{case}: {error}") from None

    def prepared(self, case: Case) -> Prepared:
        return _prepared(self.sources[case.data].dataset, case.n, case.seed, case.scale)

    def problem(self, case: Case) -> Problem:
        prepared = self.prepared(case)
        return Problem(prepared.X, prepared.y, case.C, case.kernel)

    def task(self, case: Case, contestant: Contestant, trace: bool = False) -> Task:
        prepared, experiment = self.prepared(case), self.experiment
        return Task(
            X=prepared.X,
            y=prepared.y,
            C=case.C,
            kernel=case.kernel,
            backend=contestant.name,
            options=contestant.options,
            polish=contestant.polish,
            tol=contestant.tol or case.tol,
            time_limit=experiment.time_limit,
            memory_limit=experiment.memory_limit,
            threads=experiment.threads,
            skip_impractical=experiment.skip_impractical,
            trace=trace,
        )

    def identity(self, case: Case, contestant: Contestant) -> dict[str, Any]:
        """Everything but the machine that a solve depends on."""
        shared = {"time_limit", "memory_limit", "skip_impractical"}
        return {
            "problem": case.columns,
            "data_digest": self.sources[case.data].digest,
            "backend": contestant.model_dump(),
            **self.experiment.model_dump(include=shared),
        }

    def _add(self, grid: Grid) -> None:
        contestants = {contestant.shown: contestant for contestant in self.experiment.backends}
        names = _chosen(grid.data, [*self.sources, *self.missing], "data")
        labels = _chosen(grid.backends, list(contestants), "backends")
        axes = [values for key, values in grid if key not in ("data", "backends")]
        if math.prod(map(len, [*axes, names, labels])) * self.experiment.repeats > MOST_SOLVES:
            raise InputError(f"A grid asks for over {MOST_SOLVES:,} solves. Split the experiment.")
        for name in filter(self.sources.__contains__, names):
            for case in _cases(grid, name, self.sources[name].dataset.X.shape[0]):
                entered = self.cases.setdefault(case, [])
                entered += [contestants[x] for x in labels if contestants[x] not in entered]


@lru_cache(maxsize=1)  # The cases of one subset follow each other.
def _prepared(dataset: Dataset, n: int, seed: int, scale: str) -> Prepared:
    return prepare(dataset, n, seed, scale)


def _cases(grid: Grid, data: str, n_rows: int) -> Iterator[Case]:
    kernels = [
        kernel_named(name, gamma=gamma, degree=degree, coef0=coef0)
        for name, gamma, degree, coef0 in itertools.product(
            grid.kernel, grid.gamma, grid.degree, grid.coef0
        )
    ]
    sizes = [n or n_rows for n in grid.n]
    for values in itertools.product(sizes, grid.seed, grid.scale, kernels, grid.C, grid.tol):
        yield Case(data, *values)


def _chosen(names: list[str] | None, known: list[str], key: str) -> list[str]:
    for name in names or ():
        if name not in known:
            raise InputError(
                f"grid, {key}: {name!r} is not among the file's {key}. Use: {', '.join(known)}."
            )
    return list(dict.fromkeys(names or known))


def _named(entries: list[Data]) -> dict[str, Data]:
    """A file goes by its name without folders, so that results can be published as they are."""
    short = Counter(Path(data.path).name for data in entries if not data.name)
    named: dict[str, Data] = {}
    for data in entries:
        name = data.name or (data.path if short[Path(data.path).name] > 1 else Path(data.path).name)
        if name in named:
            raise InputError(f"data: {name!r} stands twice. Give each a name of its own.")
        named[name] = data
    return named


def _read(data: Data, folders: Sequence[Path]) -> Source | None:
    places = list(dict.fromkeys(folder / Path(data.path).expanduser() for folder in folders))
    built_in = data.path == "spambase"
    found = data.path if built_in else next(filter(Path.exists, places), None)
    if found is None:
        if data.optional:
            return None
        remedy = ", or give its folder with --data-dir" if len(folders) > 1 else ""
        raise InputError(
            f"There is no data file {' or '.join(map(str, places))}. Check the path{remedy}."
        )
    dataset = load_dataset(found, label=data.label, positive=data.positive, drop=data.drop)
    credit = data.credit or (SPAMBASE_CREDIT if built_in else "")
    return Source(dataset, credit, digest(dataset.X, np.asarray(dataset.y).tolist()))
