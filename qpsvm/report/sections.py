"""What the report says, in order. Each section defines its own figures."""

from collections.abc import Callable
from functools import partial

from qpsvm.report import plots, settings, tables
from qpsvm.report.blocks import Block, Section, Table, Text
from qpsvm.report.statistics import FAR, SHIFT, solved
from qpsvm.report.verdict import findings, verdict
from qpsvm.runner.results import Results

_BY_SETTING = "setting: the median and the range over the seeds and any setting that is not named."


def sections(results: Results) -> list[Section]:
    parts: dict[str, Callable[[Results], list[Block]]] = {
        "Verdict": _verdict,
        "Agreement": _agreement,
        "KKT residuals": _residuals,
        "Claimed and verified": _claims,
        "Time and memory": _time,
        "Gap against time": _traces,
        "Rows and margins": _rows,
        "Every run": lambda results: [tables.times(results)],
        "Set-up": _set_up,
    }
    return [
        Section(title, [b for b in part(results) if not isinstance(b, Table) or b.rows])
        for title, part in parts.items()
    ]


def _verdict(results: Results) -> list[Block]:
    description = results.plan.experiment.description.strip()
    question = [Text(f"The experiment: {description}")] * bool(description)
    return [verdict(results), *findings(results), *question]


def _agreement(results: Results) -> list[Block]:
    if results.pairs.empty:
        return [Text("No problem has two answers to compare."), tables.objections(results)]
    return [
        Text(
            "Each pair's own answers, before polishing, over all problems. Differences in w and α "
            "are relative, and those in b are in margin units. Up to "
            f"{results.plan.experiment.agreement_tol:g} the pair agrees. ~3 means that on 3 "
            "problems it differs by more, but only along the set of optima: the quantity is not "
            "unique. !3 means that it disagrees on 3, and the answer with the larger gap is at "
            "fault. agreement.csv has every difference and reason."
        ),
        *(tables.agreement_matrix(results, quantity) for quantity in ("w", "b", "alpha")),
        tables.objections(results),
    ]


def _residuals(results: Results) -> list[Block]:
    caption = "One dot for each run; dashes mark the tolerance. Zero is drawn at 1e-17."
    answered = results.runs.dropna(subset="gap")
    own_gaps = partial(plots.by_setting, answered, "unpolished_gap", "gap before polishing")
    return [
        Text(
            "The verifier recomputes everything from the data and from α, w and b. The gap is "
            "(P - D) / P, where P is the primal objective and D the dual. With margins m = y f(x) "
            "and slacks ξ = max(0, 1 - m), the conditions are: box, 0 ≤ α ≤ C; balance, y·α = 0; "
            "stationarity, w = Σ α y x; margin slackness, α (m - 1 + ξ) = 0; and bound slackness, "
            "(C - α) ξ = 0, which for a hard margin is m ≥ 1. Each residual is relative. "
            "Stationarity must hold to the square root of the tolerance, and the rest to the "
            "tolerance. The final answer is the polished one, unless polishing is off."
        ),
        *plots.draw("residuals", caption, plots.residuals, results),
        *plots.draw("own-gaps", f"Each backend's own gap, by {_BY_SETTING}", own_gaps, results),
        tables.residuals(results),
    ]


def _claims(results: Results) -> list[Block]:
    return [
        Text(
            "Claimed: the solver reported success. Verified: its own answer meets every condition "
            "above. Rejected: claimed but not verified. Far off: rejected with a gap or a residual "
            f"above {FAR:g}, or claimed where no hard margin exists. Not run: the verifier had "
            "already proved that none exists, and the solver might never have returned."
        ),
        tables.claims(results),
        tables.own_words(results),
    ]


def _costs(results: Results, name: str, column: str, unit: str) -> list[Block]:
    """Against the rows for a problem that comes in several sizes, and otherwise by setting."""
    series = results.runs["problem"].map(settings.names(results, without=["n", "seed"]))
    grows = results.runs.groupby(series)["n"].transform("nunique") > 1
    growing, single = (results.runs[solved(results.runs) & which] for which in (grows, ~grows))
    return [
        *plots.draw(
            name,
            f"{name.title()} against rows: the median and the range over solved problems.",
            partial(plots.against_rows, growing, column, unit),
            results,
        ),
        *plots.draw(
            f"{name}-by-setting",
            f"{name.title()} for solved problems, by {_BY_SETTING}",
            partial(plots.by_setting, single, column, unit),
            results,
        ),
    ]


def _time(results: Results) -> list[Block]:
    caption = (
        "Dolan-Moré profile: the share of its problems that a backend solved "
        "within a given multiple of the fastest time. Higher is better."
    )
    return [
        Text(
            "A run's time is the median, over its repeats, of building, solving, polishing and "
            "verifying. Imports, compilation and a warm-up solve are left out. A problem counts as "
            "solved only if the final answer is verified and the backend's own was not far off. "
            f"The mean is exp(mean(log(t + s))) - s with s = {1000 * SHIFT:g} ms, where a problem "
            "that is not solved is charged the time limit. It is set against the mean of the best "
            "times on the same problems. Skipped runs, and problems that no backend solved, are "
            "left out."
        ),
        tables.ranks(results),
        *plots.draw("profile", caption, plots.profile, results),
        *_costs(results, "time", "seconds", "seconds"),
        *_costs(results, "memory", "peak_mb", "peak MB"),
        Text(
            "Spread is the range of a run's repeats over their median. Peak memory is the most "
            "resident memory that the problem and its solve added to a warm worker."
        ),
        tables.phases(results),
    ]


def _traces(results: Results) -> list[Block]:
    caption = (
        "The verified gap of each solver's answer so far, from an extra solve that counts in no "
        "other figure. The clock stops while the gap is measured. A solver that does not "
        "report its progress has one point, at its own answer. A gap above 1,000 is drawn at 1,000."
    )
    figures = plots.draw("gap", caption, plots.traces, results)
    return [*figures] or [Text("No solver's progress was recorded in this experiment.")]


def _rows(results: Results) -> list[Block]:
    margins = (
        "Each row's decision value at the optimum, by class; dashes are the margins. Values beyond "
        "±3 stand at the edge, and a large problem shows a sample of its rows."
    )
    return [
        Text(
            "Outside the margin α = 0, and on it 0 < α < C. With α = C a row is inside the margin, "
            "on the separating plane, or misclassified. Support vectors have α > 0. Held-out "
            "accuracy is measured on the rows that a subset leaves out."
        ),
        *plots.draw("margins", margins, plots.margins, results),
        *plots.draw(
            "penalty", "The optimum against C; medians over seeds.", plots.against_C, results
        ),
        tables.separability(results),
        tables.optima(results),
    ]


def _set_up(results: Results) -> list[Block]:
    experiment = results.plan.experiment
    memory = f"{experiment.memory_limit:,g} MB" if experiment.memory_limit else "80% of free memory"
    shared = ", ".join(f"{k} = {v}" for k, v in settings.fixed(results).items()) or "none"
    return [
        Text(
            f"Limits for one solve: {experiment.time_limit:g} s and {memory}. Repeats: "
            f"{experiment.repeats}. Settings that do not vary: {shared}. runs.csv has every run, "
            "with the options that were in effect."
        ),
        tables.backends(results),
        tables.data(results),
        tables.machines(results),
    ]
