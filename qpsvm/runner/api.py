"""`run_experiment` and `load_results`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.base.storage import FilePath, expanded
from qpsvm.report.results import Results
from qpsvm.runner.experiment import key_path, parse_experiment, read_experiment
from qpsvm.runner.folder import DEFAULT
from qpsvm.runner.plan import Plan
from qpsvm.runner.stored_results import read_results


def run_experiment(
    experiment: FilePath | Mapping[str, Any],
    out: FilePath | None = None,
    *,
    data_dir: FilePath | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Results:
    """Run an experiment, write its tables and its report, and return the tables.

    Each solve runs in a worker process and is stored as it finishes, so a second call solves only
    what is new.

    Parameters
    ----------
    experiment : path or dict
        A TOML file, or a dict with the same keys.
    out : path, optional
        The folder for the results. The default is qpsvm-out.
    data_dir : path, optional
        Look for data files here first.
    jobs : int
        How many solves run at a time.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the solves.

    Returns
    -------
    Results
        With the data frames `runs`, `summary`, `agreement` and `traces`.

    Examples
    --------
    >>> experiment = {"backends": ["smo", "piqp-dual"], "grid": {"n": 100, "tol": [1e-3, 1e-9]}}
    >>> results = run_experiment(experiment, out="out")  # doctest: +SKIP
    >>> results.summary[["backend", "tol", "solved", "seconds"]]  # doctest: +SKIP
    """
    from qpsvm.runner.execution import execute  # It loads Matplotlib, which reading does not need.

    if not isinstance(jobs, int) or jobs < 1:
        raise InputError(f"`jobs` must be a whole number of 1 or more, not {jobs!r}.")
    if scheduler and jobs > 1:
        raise InputError("Give `jobs` or `scheduler`. A cluster's workers set its jobs.")
    plan = plan_for(experiment, data_dir)
    return execute(plan, None if out is None else Path(out), jobs, scheduler).results


def load_results(folder: FilePath = DEFAULT) -> Results:
    """Read the tables of an experiment that has been run, by this release or an earlier one.

    Parameters
    ----------
    folder : path
        The experiment's output folder.

    Returns
    -------
    Results
        With the data frames `runs`, `summary`, `agreement` and `traces`.

    Examples
    --------
    >>> load_results("results/agreement").summary  # doctest: +SKIP
    """
    return read_results(expanded(folder))


def plan_for(experiment: FilePath | Mapping[str, Any], data_dir: FilePath | None = None) -> Plan:
    """Check an experiment, and find its data and its solvers."""
    first = [] if data_dir is None else [expanded(data_dir)]
    if isinstance(experiment, Mapping):
        document = _as_toml_would_give(experiment)
        parsed = parse_experiment(document, lambda keys: key_path(keys, document))
        return Plan("experiment", parsed, [*first, Path()])
    if not isinstance(experiment, str | os.PathLike):
        raise InputError(f"`experiment` must be a path or a dict, not {type(experiment).__name__}.")
    file = expanded(experiment)
    return Plan(file.stem, read_experiment(file), [*first, file.parent, Path()], file)


def _as_toml_would_give(value: Any) -> Any:
    """Turn tuples, ranges, arrays and paths into lists, numbers and text."""
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _as_toml_would_give(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_toml_would_give(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
