"""From an experiment to its problems and backends. A grid is walked, and never listed whole."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.backends.registry import get_backend
from qpsvm.base.errors import InputError
from qpsvm.base.storage import expanded
from qpsvm.comparison import STANDARD_BACKENDS, STANDARD_QP_BACKENDS
from qpsvm.comparison.checking import AnyProblem
from qpsvm.data import Dataset, Prepared
from qpsvm.data.building import prepare_rows, row_weights, settings_for
from qpsvm.data.qp_files import read_qp
from qpsvm.data.settings import CLASSIFIERS, Settings, Stage
from qpsvm.qp.problem import QP
from qpsvm.report.naming import problem_title
from qpsvm.report.statistics import STANDARD_ACCURACIES
from qpsvm.runner.experiment import GRID_KEYS, READING_KEYS, Contestant, Experiment, Grid
from qpsvm.runner.sources import DataSet, QPFile, find_sources
from qpsvm.runner.task import SVMInput, build

MOST_RUNS = 1_000_000  # in one grid
_MOST_VARIANTS = 100  # of one backend; agreement compares every pair of them
_VALUES_TRIED = 4  # from each end of each key's values, before the run starts


@dataclass(frozen=True)
class Case:
    """One problem: a QP file, or a data set with the settings that have an effect on it."""

    data: DataSet | QPFile
    settings: Settings | None = None

    @property
    def columns(self) -> dict[str, Any]:
        if self.settings is None:
            return {"data": self.data.name, "type": QP.kind}
        values = self.settings.columns()
        return {"data": self.data.name} | {key: values[key] for key in GRID_KEYS}

    @property
    def kind(self) -> str:
        return QP.kind if self.settings is None else self.settings["type"]

    @property
    def data_digest(self) -> str:
        if isinstance(self.data, QPFile):
            return self.data.digest
        assert self.settings is not None
        return self.data.read(self.settings)[1]

    def __str__(self) -> str:
        return problem_title(self.columns)


@dataclass(frozen=True)
class Cell:
    """One problem of a grid, with the backends and the accuracies that the grid asks for."""

    case: Case
    contestants: list[Contestant]
    tols: list[float]
    goal: float  # the accuracy at which a ladder ends


class Plan:
    """`folders` are searched in order for data files, and `file` is the experiment's own."""

    def __init__(
        self, name: str, experiment: Experiment, folders: Sequence[Path], file: Path | None = None
    ) -> None:
        self.name, self.experiment, self._file = name, experiment, file
        self.sources = find_sources(experiment.data, folders)
        self.members = [member for source in self.sources.values() for member in source.members]
        self.missing = [name for name, source in self.sources.items() if not source.members]
        self._variants = self._checked_contestants()
        self.n_runs = sum(map(self._checked_size, experiment.grid))  # at most
        if not self.n_runs:
            raise InputError(f"None of {', '.join(self.missing)} was found. Give `data_dir`.")
        for grid in experiment.grid:
            self._try_values(grid)

    @property
    def contestants(self) -> list[Contestant]:
        return [one for variants in self._variants.values() for one in variants]

    @property
    def inputs(self) -> list[Path]:
        """The files that the experiment reads."""
        solvers = [self.backend(one).rpartition(":")[0] for one in self.contestants]
        files = [self._file, *(member.path for member in self.members), *solvers]
        return [Path(file) for file in files if file]

    def descriptions(self) -> list[str]:
        """What was read from each data set."""
        data_sets = [member for member in self.members if isinstance(member, DataSet)]
        return list(dict.fromkeys(one.describe() for data in data_sets for one in data.datasets))

    def backend(self, contestant: Contestant) -> str:
        """The name that finds this backend from any working folder."""
        file, _, member = contestant.name.rpartition(":")
        if not file.endswith(".py"):
            return contestant.name
        folders = [self._file.parent, Path()] if self._file else [Path()]
        places = [folder / expanded(file) for folder in folders]
        return f"{next(filter(Path.exists, places), places[0]).resolve()}:{member}"

    def cells(self, most_per_data: int | None = None) -> Iterator[Cell]:
        """Walk the grids. A problem can come more than once."""
        for grid in self.experiment.grid:
            goal = min(grid.tol) if grid.given(["tol"]) else min(STANDARD_ACCURACIES)
            for data in self._data_of(grid):
                contestants = self._contestants_of(grid, data)
                cases = _cases(data, grid.given(GRID_KEYS))
                for case in itertools.islice(cases, most_per_data):
                    yield Cell(case, contestants, grid.tol, goal)

    def _checked_contestants(self) -> dict[str, list[Contestant]]:
        """Each entry of `backends` by its label, with one variant for each of its options."""
        experiment, variants, labels = self.experiment, {}, set[str]()
        names = dict.fromkeys(name for data in self.members for name in _default_backends(data))
        entries = experiment.backends or [Contestant(name=name) for name in names]
        taken = {entry.shown for entry in entries}
        for number, entry in enumerate(entries, 1):
            inherited = {
                switch: getattr(experiment, switch)
                for switch in ("presolve", "polish")
                if getattr(entry, switch) is None
            }
            try:
                own_name = get_backend(self.backend(entry)).name
                contestant = entry.model_copy(update=inherited)
                if _is_unlabelled_file(entry) and own_name not in taken:
                    contestant = contestant.model_copy(update={"label": own_name})
                    taken.add(own_name)
                if entry.shown in variants:
                    raise _stands_twice(entry.shown)
                variants[entry.shown] = _variants_of(contestant, labels)
            except InputError as error:
                raise InputError(f"backends (item {number}): {error}") from None
        return variants

    def _data_of(self, grid: Grid) -> list[DataSet | QPFile]:
        known = {member.name: [member] for member in self.members}
        known = {name: source.members for name, source in self.sources.items()} | known
        return _chosen(grid.data or list(self.sources), known, "data")

    def _contestants_of(self, grid: Grid, data: DataSet | QPFile) -> list[Contestant]:
        known = {one.shown: [one] for one in self.contestants} | self._variants
        everyone = self._variants if self.experiment.backends else _default_backends(data)
        labels = grid.backends or list(everyone)
        by_label = {name: [one.shown for one in group] for name, group in known.items()}
        return [known[label][0] for label in _chosen(labels, by_label, "backends")]

    def _checked_size(self, grid: Grid) -> int:
        combinations = math.prod(len(getattr(grid, key)) for key in GRID_KEYS)
        runs = 0
        for data in self._data_of(grid):
            problems = 1 if isinstance(data, QPFile) else combinations
            runs += problems * len(self._contestants_of(grid, data))
        if runs * len(grid.tol) * self.experiment.repeats > MOST_RUNS:
            raise InputError(f"A grid asks for over {MOST_RUNS:,} solves. Split the experiment.")
        return runs

    def _try_values(self, grid: Grid) -> None:
        """Build a few problems, so that a bad value is refused before the first solve.

        One key varies at a time. A problem that proves impossible later is left out with a note.
        """
        first = {key: values[:1] for key, values in grid.given(GRID_KEYS).items()}
        trials = [first]
        for key, values in grid.given(GRID_KEYS).items():
            trials.append(first | {key: values[:_VALUES_TRIED] + values[-_VALUES_TRIED:]})
        for data in self._data_of(grid):
            if isinstance(data, QPFile) and data.one_of_many:
                continue
            for case in dict.fromkeys(case for axes in trials for case in _cases(data, axes)):
                try:
                    problem_of(case)
                except InputError as error:
                    raise InputError(f"{case}: {error}") from None


@lru_cache(maxsize=1)
def _prepared(dataset: Dataset, settings: Settings) -> Prepared:
    return prepare_rows(dataset, settings)


def rows_of(case: Case) -> Prepared:
    assert isinstance(case.data, DataSet) and case.settings is not None
    settings = case.settings
    subset = Settings(**settings.of(Stage.PREPARING), type=settings["type"])
    if settings["kernel"] == "precomputed":
        subset = subset.replace(kernel="precomputed")
    return _prepared(case.data.read(settings)[0], subset)


@lru_cache(maxsize=2)  # Solves of two problems overlap when several run at a time.
def input_of(case: Case) -> QP | SVMInput:
    if isinstance(case.data, QPFile):
        return read_qp(case.data.path)
    assert case.settings is not None
    rows = rows_of(case)
    if case.kind in CLASSIFIERS and (classes := len(np.unique(np.asarray(rows.y)))) > 2:
        raise InputError(
            f"The rows have {classes} classes, and a comparison takes two. Set one class against "
            "the rest with `positive`."
        )
    return SVMInput(rows.X, rows.y, row_weights(rows, case.settings), case.settings)


@lru_cache(maxsize=2)
def problem_of(case: Case) -> AnyProblem:
    return build(input_of(case))


def forget_problems() -> None:
    """Free the data that the functions above have kept."""
    for function in _prepared, input_of, problem_of:
        function.cache_clear()


def _cases(data: DataSet | QPFile, axes: dict[str, list[Any]]) -> Iterator[Case]:
    if isinstance(data, QPFile):
        yield Case(data)
        return
    for values in itertools.product(*axes.values()):
        given = data.entry.given(READING_KEYS) | dict(zip(axes, values, strict=True))
        dataset, _ = data.read(settings := Settings(**given))
        settings = settings_for(dataset, settings).replace(n=settings["n"] or dataset.X.shape[0])
        yield Case(data, settings.effective())


def _default_backends(data: DataSet | QPFile) -> tuple[str, ...]:
    return STANDARD_QP_BACKENDS if isinstance(data, QPFile) else STANDARD_BACKENDS


def _is_unlabelled_file(entry: Contestant) -> bool:
    return not entry.label and entry.name.rpartition(":")[0].endswith(".py")


def _stands_twice(label: str) -> InputError:
    return InputError(
        f"{label!r} stands twice. Name it once, or give each a label of its own in an "
        "experiment file."
    )


def _variants_of(entry: Contestant, labels: set[str]) -> list[Contestant]:
    """Expand the entry's grid of options, and add the new labels to `labels`."""
    sizes = [len(values) for values in entry.options.values() if isinstance(values, list)]
    if not 0 < math.prod(sizes) <= _MOST_VARIANTS:
        raise InputError(
            f"its options make {math.prod(sizes):,} combinations. Give 1 to {_MOST_VARIANTS:,}."
        )
    variants = list(entry.variants())
    for label in [*{entry.shown} - {one.shown for one in variants}, *(v.shown for v in variants)]:
        if label in labels:
            raise _stands_twice(label)
        labels.add(label)
    return variants


def _chosen(names: list[str], known: dict[str, list[Any]], key: str) -> list[Any]:
    for name in names:
        if name not in known:
            raise InputError(
                f"grid, {key}: {name!r} is not among the file's {key}. Use: {', '.join(known)}."
            )
    return list(dict.fromkeys(member for name in names for member in known[name]))
