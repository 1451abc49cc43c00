"""The detailed tables, for the terminal and the reports alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from qpsvm.base.tables import Row, Table, Text
from qpsvm.base.text import strict_json
from qpsvm.certificate.status import Status
from qpsvm.comparison import Verdict
from qpsvm.comparison.differences import pairs_table
from qpsvm.comparison.entry import NO_OPTIMUM, SKIPPED
from qpsvm.report import naming
from qpsvm.report.blocks import Block, duration, factor, number, tolerance
from qpsvm.report.results import DetailedResults, Judgement

_NAMED_COLUMNS = 6  # A larger matrix numbers its columns.
_PHASES = "build", "solve", "polish", "verify"


def _status(run: Any) -> Text:
    if run.far_off:
        return Text("false claim", "bad")
    if not run.ran:
        return Text(SKIPPED if run.status == SKIPPED else "not run")
    if run.status in NO_OPTIMUM and not run.solved:
        return Text("no verdict", "odd")  # The proof is the verifier's, and not the solver's.
    return Text(run.status, "good" if run.solved else "odd")


def _by_backend(
    results: DetailedResults, runs: pd.DataFrame, cells: Callable[[pd.DataFrame], list[Any]]
) -> list[Row]:
    groups = dict(list(runs.groupby("backend")))
    return [[name, *cells(groups[name])] for name in results.backends if name in groups]


def one_problem(results: DetailedResults, problem: Judgement) -> list[Block]:
    """Each backend's answer, each pair's differences, and the reasons for anything amiss."""
    runs = results.runs[results.runs["problem"] == problem.number]
    header = ["backend", "status", "time", "objective", "gap", "KKT", "SVs", "held out", "R²"]
    answers: list[Row] = [
        [
            *(run.backend, _status(run), duration(run.seconds)),
            number(run.objective, ".10g"),
            *(number(run.gap, ".1e"), number(run.kkt, ".1e"), number(run.support_vectors, "d")),
            *(number(run.held_out_accuracy, ".1%"), number(run.held_out_r2, ".3f")),
        ]
        for run in runs.itertuples()
    ]
    title = naming.problem_title(problem.columns)
    blocks: list[Block] = [Table(title, header, answers, 2), pairs_table(problem.differences)]
    refuted = runs["status"].isin(NO_OPTIMUM)
    unexplained = runs[~refuted & (runs["status"] != Status.INACCURATE)]
    notes = [f"{run.backend}: {run.reason}" for run in unexplained.itertuples() if run.reason]
    notes += [*runs["reason"][refuted][:1], *(d.note for d in problem.differences if d.note)]
    return blocks + [Text(note) for note in dict.fromkeys(notes)]


def ranks(results: DetailedResults) -> Table:
    rows: list[Row] = [
        [
            *(tolerance(row.tol), row.backend, f"{row.solved} of {row.problems}", str(row.fastest)),
            *(duration(row.seconds_when_solved), duration(row.seconds), f"{factor(row.relative)}×"),
        ]
        for row in results.summary.query("problems > 0").itertuples()
    ]
    header = ["tol", "backend", "solved", "quickest", "when solved", "charged", "against the best"]
    return Table("Mean time", header, rows, 2)


def phases(results: DetailedResults) -> Table:
    def cells(runs: pd.DataFrame) -> list[str]:
        repeated = runs[runs["repeats"] > 1]
        spread = (repeated["seconds_max"] - repeated["seconds_min"]) / repeated["seconds"]
        medians = [runs[f"{phase}_seconds"].median() for phase in _PHASES]
        times = [duration(seconds) if seconds else "" for seconds in medians]
        return [*times, number(spread.median(), ".0%"), f"{runs['peak_mb'].median():,.1f}"]

    timed = results.tightest[results.tightest["ran"]].dropna(subset="solve_seconds")
    header = ["backend", *_PHASES, "spread", "peak MB"]
    return Table("Medians of each step", header, _by_backend(results, timed, cells))


def claims(results: DetailedResults) -> Table:
    rows: list[Row] = []
    statuses = [str(status) for status in results.runs["status"].unique()]
    for (tol, backend), runs in results.runs.groupby(["tol", "backend"], sort=False):
        false, far = runs["false_claim"].sum(), runs["far_off"].sum()
        rows.append(
            [
                *(tolerance(tol), backend, str((runs["claim"] != "").sum())),
                *(Text(str(false), "odd" if false else ""), Text(str(far), "bad" if far else "")),
                *(str((runs["status"] == status).sum()) for status in statuses),
            ]
        )
    rows.sort(key=lambda row: -float(str(row[0])))
    header = ["tol", "backend", "claims", "false", "far off"]
    return Table("Claims and statuses", header + [s.replace("_", " ") for s in statuses], rows, 2)


def own_words(results: DetailedResults) -> Table:
    runs = results.tightest[results.tightest["solver_status"] != ""]
    counts = runs.groupby(["backend", "solver_status", "unpolished_status"]).size()
    rows: list[Row] = [[*words, f"{times:,}"] for words, times in counts.items()]
    header = ["backend", "the solver said", "the verifier said", "runs"]
    return Table("Each solver's own words", header, rows, 3)


def separability(results: DetailedResults) -> Table:
    hard = results.tightest[results.tightest["C"] == np.inf]
    rows: list[Row] = []
    for key, runs in hard.groupby(["data", "kernel", "n"]):
        separable = runs["problem"][runs["status"] == Status.OPTIMAL].nunique()
        overlapping = runs["problem"][runs["status"] == Status.INFEASIBLE].nunique()
        undecided = runs["problem"].nunique() - separable - overlapping
        rows.append([*map(str, [*key, separable, overlapping, undecided])])
    header = ["data", "kernel", "n", "separable", "not separable", "undecided"]
    return Table("Hard-margin problems, by what was proved", header, rows, 2)


def objections(results: DetailedResults) -> Table:
    rows: list[Row] = [
        [str(one.number), naming.problem_title(one.columns), "; ".join(one.objections)]
        for one in results.problems
        if one.tightest and not one.agree and not one.alone
    ]
    return Table("Problems without agreement", ["#", "problem", "why"], rows, 3)


def agreement_matrices(results: DetailedResults) -> list[Table]:
    pairs = results.agreement[results.agreement["problem"].isin(results.tightest["problem"])]
    groups = pairs.groupby("quantity", sort=False)
    return [_matrix(results.backends, quantity, found) for quantity, found in groups]


def _matrix(names: list[str], quantity: str, pairs: pd.DataFrame) -> Table:
    """The lower triangle: each pair's largest difference, and how often it has each mark."""
    cells: dict[frozenset[str], Text] = {}
    for pair, found in pairs.groupby(["first", "second"]):
        counts = found["verdict"].value_counts()
        tally = " ".join(f"{v.mark}{counts[v]}" for v in Verdict if v.mark and v in counts)
        words = f"{found['difference'].max():.1e}\n{tally}".strip()
        cells[frozenset(pair)] = Text(words, Verdict.worst(counts.index).tone)
    columns, labels, first_row = names, names, 1  # The first row would have only its name.
    if len(names) > _NAMED_COLUMNS:
        columns, first_row = [str(index) for index in range(1, len(names) + 1)], 0
        labels = [f"{index}. {name}" for index, name in zip(columns, names, strict=True)]
    rows: list[Row] = []
    for i in range(first_row, len(names)):
        filled = [cells.get(frozenset((names[i], other)), Text("")) for other in names[:i]]
        rows.append([labels[i], *filled, *[""] * (len(names) - i)])
    return Table(f"Largest difference in {quantity.replace('alpha', 'α')}", ["", *columns], rows)


def residuals(results: DetailedResults) -> Table:
    columns = [*results.residuals, "unpolished_gap"]
    answered = results.tightest.dropna(subset="gap")
    rows = _by_backend(
        results, answered, lambda runs: [number(runs[c].max(), ".1e") for c in columns]
    )
    header = ["backend", *(name.replace("_", " ") for name in results.residuals), "gap"]
    return Table("Largest residuals", header, rows)


def best_answers(results: DetailedResults) -> pd.DataFrame:
    """For each problem that has one, the optimal run with the least gap."""
    optimal = results.tightest[results.tightest["status"] == Status.OPTIMAL]
    return optimal.sort_values(["problem", "gap"]).drop_duplicates("problem")


def _by_problem(
    results: DetailedResults, caption: str, header: list[str], cells: dict[int, Row]
) -> Table:
    settings = naming.varying(results, without=["tol"])
    values = dict(zip(settings.index, settings.to_numpy().tolist(), strict=True))
    rows = [[str(problem), *values[problem], *row] for problem, row in cells.items()]
    return Table(caption, ["#", *settings, *header], rows, 1 + settings.shape[1])


def optima(results: DetailedResults) -> Table:
    counts = ["support_vectors", *results.categories]
    cells: dict[int, Row] = {
        run["problem"]: [
            f"{run['objective']:.10g}",
            *(number(run[column], ",") for column in counts),
            *(number(run["held_out_accuracy"], ".1%"), number(run["held_out_r2"], ".3f")),
        ]
        for run in best_answers(results).to_dict("records")
    }
    header = ["objective", *(name.replace("_", " ") for name in counts), "held out", "held-out R²"]
    return _by_problem(results, "The optimum of each problem", header, cells)


def times(results: DetailedResults) -> Table:
    cells: dict[int, Row] = {}
    for problem, runs in results.tightest.groupby("problem"):
        best = runs["seconds"][runs["solved"]].min()
        by_backend = {run.backend: _time_or_status(run, best) for run in runs.itertuples()}
        cells[problem] = [by_backend.get(name, "") for name in results.backends]
    return _by_problem(results, "Time, or else gap or status", results.backends, cells)


def _time_or_status(run: Any, best: float) -> Text:
    if run.solved:
        return Text(duration(run.seconds), "good" if run.seconds == best else "")
    if run.status == Status.INACCURATE and not pd.isna(run.gap):
        return Text(f"gap {run.gap:.0e}", _status(run).tone)
    return _status(run)


def backends(results: DetailedResults) -> Table:
    rows: list[Row] = [
        [
            *(one["label"], one["name"], tolerance(one["tol"]) if one["tol"] else ""),
            *("yes" if one[switch] else "no" for switch in ("presolve", "polish")),
            strict_json(one["options"], indent=None) if one["options"] else "",
        ]
        for one in results.set_up.backends
    ]
    return Table("Backends", ["label", "backend", "tol", "presolve", "polish", "options"], rows, 6)


def data(results: DetailedResults) -> Table:
    return Table("Data", ["name", "size", "credit"], results.set_up.data, 3)


def machines(results: DetailedResults) -> Table:
    versions: dict[tuple[str, ...], dict[str, None]] = {}
    for where in results.set_up.environments:
        machine = where["cpu"], where["system"], f"{where['threads']} on {where['cores']} cores"
        named = (f"{name} {version}" for name, version in where["versions"].items())
        versions.setdefault(machine, {}).update(dict.fromkeys(named))
    rows: list[Row] = [[*machine, ", ".join(found)] for machine, found in versions.items()]
    return Table("Machines", ["CPU", "system", "threads", "versions"], rows, 4)
