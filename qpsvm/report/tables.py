"""The tables, for the terminal and the reports alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from qpsvm.base.text import strict_json
from qpsvm.certificate.status import Status
from qpsvm.comparison import Verdict
from qpsvm.comparison.entry import SKIPPED
from qpsvm.comparison.pairs import by_pair
from qpsvm.report import settings
from qpsvm.report.blocks import Block, Table, Text, Tone, duration, number
from qpsvm.report.statistics import false_claims, far_off, ranking, solved
from qpsvm.runner.results import CATEGORIES, PHASES, RESIDUALS, Judgement, Results
from qpsvm.runner.task import MEMORY_LIMIT, VERIFIED

_TONES: dict[Verdict, Tone] = dict(zip(Verdict, ("good", "odd", "bad"), strict=True))
_NAMED_COLUMNS = 6  # A larger matrix numbers its columns.


def _status(status: str) -> Text:
    return Text(status, "good" if status in VERIFIED else "odd" if status == SKIPPED else "bad")


def _by_backend(
    results: Results, runs: pd.DataFrame, cells: Callable[[pd.DataFrame], list[Any]]
) -> list[list[str | Text]]:
    groups = dict(list(runs.groupby("backend")))
    return [[name, *cells(groups[name])] for name in results.backends if name in groups]


def one_problem(results: Results, problem: Judgement) -> list[Block]:
    """Each backend's answer, each pair's differences, and the reasons for anything amiss."""
    runs = results.runs[results.runs["problem"] == problem.number]
    header = ["backend", "status", "time", "objective", "own gap", "polished", "KKT", "SVs"]
    answers: list[list[str | Text]] = [
        [
            *(run.backend, _status(run.status), duration(run.seconds)),
            number(run.objective, ".10g"),
            *(number(value, ".1e") for value in (run.unpolished_gap, run.gap, run.kkt)),
            *(number(run.support_vectors, "d"), number(run.held_out_accuracy, ".1%")),
        ]
        for run in runs.itertuples()
    ]
    blocks: list[Block] = [Table(str(problem.case), [*header, "held out"], answers, 2)]
    if pairs := by_pair(problem.differences):
        rows: list[list[str | Text]] = []
        for pair, found in pairs.items():
            worst = Verdict.worst(d.verdict for d in found)
            cells = [Text(d.cell, _TONES[d.verdict]) for d in found]
            rows.append([pair, Text(worst, _TONES[worst]), *cells])
        quantities = [d.quantity for d in max(pairs.values(), key=len)]
        width = 2 + len(quantities)  # A pair with an infeasible answer has only its objective.
        rows = [row + [""] * (width - len(row)) for row in rows]
        blocks.append(Table("", ["pair", "verdict", *quantities], rows, 2))
    infeasible = runs["status"] == Status.INFEASIBLE
    notes = [f"{run.backend}: {run.reason}" for run in runs[~infeasible].itertuples() if run.reason]
    notes += [*runs["reason"][infeasible][:1], *(d.note for d in problem.differences if d.note)]
    return blocks + [Text(note) for note in dict.fromkeys(notes)]


def objections(results: Results) -> Table:
    rows: list[list[str | Text]] = [
        [str(problem.number), str(problem.case), problem.verdict.removeprefix("No agreement: ")]
        for problem in results.problems
        if not problem.agree and not problem.alone
    ]
    return Table("Problems without agreement", ["#", "problem", "why"], rows, 3)


def agreement_matrix(results: Results, quantity: str) -> Table:
    pairs, names = results.pairs[results.pairs["quantity"] == quantity], results.backends
    cells: dict[frozenset[str], Text] = {}
    for pair, found in pairs.groupby(["first", "second"]):
        counts = found["verdict"].value_counts()
        tally = " ".join(f"{v.mark}{counts[v]}" for v in Verdict if v.mark and v in counts)
        words = f"{found['difference'].max():.1e}\n{tally}".strip()
        cells[frozenset(pair)] = Text(words, _TONES[Verdict.worst(counts.index)])
    columns = labels = names
    if numbered := len(names) > _NAMED_COLUMNS:
        columns = [str(index) for index in range(1, len(names) + 1)]
        labels = [f"{index}. {name}" for index, name in zip(columns, names, strict=True)]
    rows: list[list[str | Text]] = [
        [
            labels[i],
            *(cells.get(frozenset((a, b)), "") if j < i else "" for j, b in enumerate(names[:-1])),
        ]
        for i, a in enumerate(names)
    ]
    caption = f"Largest difference in {quantity.replace('alpha', 'α')}"
    shown = rows if numbered else rows[1:]  # The first row has only its name.
    return Table(caption, ["", *columns[:-1]], shown if cells else [])


def residuals(results: Results) -> Table:
    columns = [*RESIDUALS, "unpolished_gap", "gap"]
    answered = results.runs.dropna(subset="gap")
    rows = _by_backend(
        results, answered, lambda runs: [number(runs[c].max(), ".1e") for c in columns]
    )
    header = ["backend", *(name.replace("_", " ") for name in RESIDUALS), "own gap", "final gap"]
    return Table("The worst residual of each backend's own answers", header, rows)


def claims(results: Results) -> Table:
    def cells(runs: pd.DataFrame) -> list[Any]:
        rejected, wrong = false_claims(runs).sum(), far_off(runs).sum()
        return [
            *(str(len(runs)), str(runs["claims_success"].sum())),
            str((runs["unpolished_status"] == Status.OPTIMAL).sum()),
            Text(str(rejected), "odd" if rejected else "good"),
            Text(str(wrong), "bad" if wrong else "good"),
            *(str((runs["status"] == status).sum()) for status in statuses),
        ]

    seen = set(results.runs["status"])
    statuses = [str(status) for status in (*Status, MEMORY_LIMIT, SKIPPED) if status in seen]
    header = ["backend", "runs", "claimed", "verified", "rejected", "far off"]
    header += [status.replace("_", " ") for status in statuses]
    caption = "Success as claimed and as verified before polishing, then the final statuses"
    return Table(caption, header, _by_backend(results, results.runs, cells))


def own_words(results: Results) -> Table:
    runs = results.runs[results.runs["solver_status"] != ""]
    keys = ["backend", "solver_status", "unpolished_status"]
    rows: list[list[str | Text]] = [
        [backend, words, _status(status), f"{n:,}"]
        for (backend, words, status), n in runs.groupby(keys).size().items()
    ]
    header = ["backend", "the solver said", "the verifier said", "runs"]
    return Table("Each solver's own words", header, rows, 3)


def separability(results: Results) -> Table:
    hard = results.runs[np.isinf(results.runs["C"])]
    rows: list[list[str | Text]] = []
    for key, runs in hard.groupby(["data", "kernel", "n"]):
        proved = [runs["problem"][runs["status"] == status].nunique() for status in VERIFIED]
        rows.append([*map(str, [*key, *proved, runs["problem"].nunique() - sum(proved)])])
    header = ["data", "kernel", "n", "separable", "not separable", "undecided"]
    return Table("Hard-margin problems, by what was proved", header, rows, 2)


def ranks(results: Results) -> Table:
    rows: list[list[str | Text]] = [
        [
            *(rank.Index, f"{rank.solved} of {rank.problems}", str(rank.fastest)),
            *(duration(rank.mean_when_solved), duration(rank.mean), f"{rank.relative:,.1f}×"),
        ]
        for rank in ranking(results.runs, results.plan.experiment.time_limit).itertuples()
    ]
    header = ["backend", "solved", "fastest", "mean when solved", "mean", "against the best"]
    return Table("Shifted geometric mean of the time", header, rows)


def phases(results: Results) -> Table:
    def cells(runs: pd.DataFrame) -> list[str]:
        repeated = runs[runs["repeats"] > 1]
        spread = (repeated["seconds_max"] - repeated["seconds_min"]) / repeated["seconds"]
        times = [duration(runs[phase].median()) for phase in PHASES]
        return [*times, number(spread.median(), ".0%"), f"{runs['peak_mb'].max():,.1f}"]

    header = ["backend", *(phase.removesuffix("_seconds") for phase in PHASES), "spread", "peak MB"]
    timed = results.runs.dropna(subset=PHASES)
    return Table("Median time of each step", header, _by_backend(results, timed, cells))


def _by_problem(
    results: Results, caption: str, header: list[str], cells: dict[int, list[Any]]
) -> Table:
    varying = settings.varying(results)
    rows = [[str(key), *varying.loc[key], *row] for key, row in cells.items()]
    return Table(caption, ["#", *varying, *header], rows, 1 + varying.shape[1])


def best_answers(results: Results) -> pd.DataFrame:
    """For each problem that has one, the optimal run with the least gap."""
    optimal = results.runs[results.runs["status"] == Status.OPTIMAL]
    return optimal.sort_values(["problem", "gap"]).drop_duplicates("problem")


def optima(results: Results) -> Table:
    counts = ["support_vectors", *CATEGORIES.values()]
    cells = {
        run["problem"]: [
            f"{run['objective']:.10g}",
            *(f"{run[column]:,}" for column in counts),
            number(run["held_out_accuracy"], ".1%"),
        ]
        for run in best_answers(results).to_dict("records")
    }
    header = ["objective", *(column.replace("_", " ") for column in counts), "held out"]
    return _by_problem(results, "The optimum of each problem, and its rows", header, cells)


def times(results: Results) -> Table:
    names = results.backends
    cells: dict[int, list[Any]] = {p.number: [""] * len(names) for p in results.problems}
    runs = results.runs.assign(solved=solved(results.runs))
    best = runs[runs["solved"]].groupby("problem")["seconds"].min()
    for run in runs.itertuples():
        if run.solved:
            ratio = float(run.seconds / best[run.problem])
            shown = ratio > 1 and len(names) <= _NAMED_COLUMNS
            cell = Text(
                duration(run.seconds) + f" ({ratio:,.1f}×)" * shown, "" if ratio > 1 else "good"
            )
        elif run.status in (Status.OPTIMAL, Status.INACCURATE):
            cell = Text(f"gap {run.unpolished_gap:.0e}", "bad")
        elif run.status == Status.INFEASIBLE:
            cell = Text("false claim", "bad") if run.claims_success else Text(run.status, "odd")
        else:
            cell = _status(run.status)
        cells[run.problem][names.index(run.backend)] = cell
    return _by_problem(
        results, "Each run's time against the best, or else its own gap or status", names, cells
    )


def backends(results: Results) -> Table:
    rows: list[list[str | Text]] = [
        [
            *(one.shown, one.name, settings.as_text(one.tol) or "the problem's"),
            "yes" if one.polish else "no",
            strict_json(one.options, indent=None) if one.options else "",
        ]
        for one in results.plan.experiment.backends
    ]
    return Table("Backends", ["label", "backend", "tolerance", "polish", "options"], rows, 5)


def data(results: Results) -> Table:
    rows: list[list[str | Text]] = [
        [name, "{:,} × {:,}".format(*source.dataset.X.shape), source.credit]
        for name, source in results.plan.sources.items()
    ]
    return Table("Data", ["name", "rows × features", "credit"], rows, 3)


def machines(results: Results) -> Table:
    versions: dict[tuple[str, ...], dict[str, None]] = {}
    for where in results.environments:
        machine = where["cpu"], where["system"], f"{where['threads']} on {where['cores']} cores"
        named = (f"{name} {version}" for name, version in where["versions"].items())
        versions.setdefault(machine, {}).update(dict.fromkeys(named))
    rows: list[list[str | Text]] = [[*key, ", ".join(found)] for key, found in versions.items()]
    return Table("Machines", ["CPU", "system", "threads", "versions"], rows, 4)
