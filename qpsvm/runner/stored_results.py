"""Read the results in an output folder, whichever release wrote them."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from qpsvm.base.errors import DamagedFileError, InputError
from qpsvm.base.text import from_csv_cell
from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import SKIPPED
from qpsvm.report import layout
from qpsvm.report.results import Results
from qpsvm.report.statistics import far_off_level, summarise
from qpsvm.runner.columns import TEXT, TRACE, as_frame, with_types
from qpsvm.runner.folder import FORMAT, SOLVES, read_manifest
from qpsvm.runner.store import read_solve

_FORMAT_1_SETTINGS = "data", "n", "seed", "scale", "kernel", "gamma", "degree", "coef0", "C", "tol"


def read_results(folder: Path) -> Results:
    manifest = read_manifest(folder)
    if manifest.get("format", FORMAT) > FORMAT:
        raise InputError(f"{folder} has results of format {manifest['format']}. Upgrade qpsvm.")
    name = manifest.get("name", folder.resolve().name)
    runs, pairs = _read_table(folder, layout.RUNS), _read_table(folder, layout.AGREEMENT)
    if "solved" in runs:
        summary, traces = _read_table(folder, layout.SUMMARY), _read_table(folder, layout.TRACES)
        return Results(runs, summary, pairs, traces, name, folder)
    try:
        runs = _with_verdicts(runs, pairs)
        time_limit = float(manifest["definition"]["time_limit"]) if manifest else math.inf
        # These results had qpsvm's polish, so only the backends' own part of the time counts.
        own = runs.assign(seconds=runs["build_seconds"] + runs["solve_seconds"], polish=False)
        return Results(runs, summarise(own, time_limit), pairs, _traces(folder, runs), name, folder)
    except (KeyError, TypeError) as error:
        raise DamagedFileError(f"{folder} does not hold results of qpsvm ({error!r}).") from None


def _read_table(folder: Path, name: str) -> pd.DataFrame:
    """A table may have been compressed with gzip, as the largest published ones are."""
    path = next(filter(Path.is_file, [folder / name, folder / f"{name}.gz"]), None)
    if path is None:
        raise InputError(f"{folder} has no {name}. Give the folder that an experiment wrote to.")
    text_columns = [*TEXT, "at_fault"] if name == layout.AGREEMENT else TEXT
    try:
        # Only an empty cell is missing: NA may be a user's label.
        types = dict.fromkeys(text_columns, str)
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
        texts = {name: table[name].fillna("").map(from_csv_cell) for name in types if name in table}
        return with_types(table.assign(**texts))
    except (ValueError, TypeError, EOFError) as error:
        raise DamagedFileError(f"{path} is damaged ({error}). Run the experiment again.") from None


def _with_verdicts(runs: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Add to format 1 the columns that say what each backend itself did."""
    ran = (runs["status"] != SKIPPED) & (runs["solver_status"] != "not run")
    verifies = runs["unpolished_status"] == Status.OPTIMAL
    false_claim = runs["claims_success"] & ~verifies
    error = runs[["unpolished_gap", "unpolished_kkt"]].max(axis=1)
    blamed = set(zip(pairs["problem"], pairs["at_fault"], strict=True))
    return runs.assign(
        type="c-svc",
        ran=ran,
        solved=verifies & (runs["status"] != Status.TIME_LIMIT),
        claim=runs["claims_success"].map({True: str(Status.OPTIMAL), False: ""}),
        false_claim=false_claim,
        far_off=false_claim & ~(error <= runs["tol"].map(far_off_level)),
        at_fault=[key in blamed for key in zip(runs["problem"], runs["backend"], strict=True)],
        presolve=True,
    )


def _traces(folder: Path, runs: pd.DataFrame) -> pd.DataFrame:
    """Format 1 keeps its curves among the stored solves, beside those of earlier experiments."""
    curves: dict[tuple[Any, ...], list[tuple[float, float]]] = defaultdict(list)
    for path in sorted((folder / SOLVES).glob("*.npz"), key=lambda path: path.stat().st_mtime):
        outcome, record = read_solve(path) or (None, {})
        if outcome and outcome.trace and record["format"] == 1:
            backend, problem = record["identity"]["backend"], record["identity"]["problem"]
            problem["tol"] = backend["tol"] or problem["tol"]
            curves[backend["label"] or backend["name"], _key(problem)] = outcome.trace
    points = [
        run | {"source": "progress", "seconds": seconds, "gap": gap}
        for run in runs[["problem", "backend", "type", *_FORMAT_1_SETTINGS]].to_dict("records")
        for seconds, gap in curves[run["backend"], _key(run)]
    ]
    return as_frame(points, TRACE)


def _key(problem: dict[str, Any]) -> tuple[Any, ...]:
    """Equal for one problem's settings, whether they come from JSON or from CSV."""

    def plain(value: Any) -> Any:
        try:
            return None if pd.isna(value) else float(value)
        except ValueError:
            return value

    return tuple(plain(problem[name]) for name in _FORMAT_1_SETTINGS)
