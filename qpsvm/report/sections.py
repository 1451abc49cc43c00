"""What the report says, in order: the answer to its question first, and then the details."""

from collections.abc import Callable
from functools import partial

from qpsvm.base.tables import Table, Text
from qpsvm.report import naming, plots, tables
from qpsvm.report.accuracy import accuracy_table
from qpsvm.report.blocks import Block, Figure, Section
from qpsvm.report.drawing import Panel, picture
from qpsvm.report.results import DetailedResults
from qpsvm.report.sentences import overview, verdict
from qpsvm.report.statistics import SHIFT

_MEDIAN_AND_RANGE = "A marker is the median, and its bar the range over what is not named."
_FIGURES: dict[str, tuple[Callable[[DetailedResults], list[Panel]], str]] = {
    "profile": (
        plots.profiles,
        "The share of its problems that a backend solves within a given multiple of the quickest "
        "time (a Dolan-Moré profile). Higher is better.",
    ),
    "gap": (
        plots.curves,
        "The verified gap against time; dashes mark the tolerance. Each marker is a solve at one "
        "of the backend's own settings, and one that a quicker solve beats is left out. A line "
        "without markers follows the progress of one extra solve.",
    ),
    "time": (plots.times, f"The time on solved problems. {_MEDIAN_AND_RANGE}"),
    "memory": (
        partial(plots.against_rows, column="peak_mb", unit="peak MB"),
        f"The peak memory on solved problems. {_MEDIAN_AND_RANGE}",
    ),
    "own-gaps": (
        plots.own_gaps,
        f"The gap of each backend's own answer. {_MEDIAN_AND_RANGE} Gaps are drawn between "
        f"{plots.FLOOR:g} and {plots.CEILING:g}.",
    ),
    "margins": (
        plots.margins,
        "Each row's decision value at the optimum, by class; dashes are the margins. Values beyond "
        "±3 stand at the edge, and a large problem shows a sample of its rows.",
    ),
    "penalty": (plots.against_C, "The optimum against C, as medians over the seeds."),
}
_FEWEST_FOR_A_PROFILE = 10  # problems


def sections(results: DetailedResults) -> list[Section]:
    names = [name for name in _FIGURES if name != "profile" or _wants_profile(results)]
    figures = {name: _figure(name, results) for name in names}
    first = figures.pop(_first_figure(results, figures))

    def shown(*names: str) -> list[Block]:
        return [figures[name] for name in names if name in figures]

    parts: dict[str, list[Block]] = {
        "Findings": [*_first_section(results), first],
        "Time and memory": _time(results) + shown("gap", "profile", "time", "memory"),
        "Claims": _claims(results),
        "Agreement": _agreement(results),
        "Residuals": _residuals(results) + shown("own-gaps"),
        "Optima": shown("penalty", "margins") + _optima(results),
        "Every run": [tables.times(results)],
        "Set-up": _set_up(results),
    }
    kept = {title: list(filter(_has_content, blocks)) for title, blocks in parts.items()}
    return [Section(title, blocks) for title, blocks in kept.items() if blocks]


def _has_content(block: Block) -> bool:
    if isinstance(block, Table):
        return bool(block.rows)
    return bool(block.pictures if isinstance(block, Figure) else block.words)


def _figure(name: str, results: DetailedResults) -> Figure:
    plot, caption = _FIGURES[name]
    panels = enumerate(plot(results), 1)
    return Figure(caption, [picture(f"{name}-{index}", panel) for index, panel in panels])


def _wants_profile(results: DetailedResults) -> bool:
    many = results.tightest["problem"].nunique() >= _FEWEST_FOR_A_PROFILE
    return many or results.set_up.options["figure"] == "profile"


def _first_figure(results: DetailedResults, figures: dict[str, Figure]) -> str:
    wishes = [results.set_up.options["figure"], "profile", "gap", "time"]
    return next((name for name in wishes if name in figures and figures[name].pictures), "own-gaps")


def _first_section(results: DetailedResults) -> list[Block]:
    return [
        *overview(results),
        Text(verdict(results).words),
        accuracy_table(results.summary),
        Text(
            "A problem is solved if the answer passes the verifier at that accuracy. The time is a "
            "mean over the problems that the backend solved, and × sets it against the quickest "
            "backend on each of those. A false claim is a report of success, or of infeasibility, "
            "that the verifier rejects; red marks those that are far off."
        ),
        tables.separability(results),
    ]


def _time(results: DetailedResults) -> list[Block]:
    method = "Each backend is asked once for each tolerance."
    if results.set_up.options["ladder"]:
        method = (
            "Each backend runs at a ladder of its own settings, from loose to tight, and is "
            "credited with its quickest solve that verifies."
        )
    standard = results.standard_summary
    if set(standard["tol"]) <= set(results.summary["tol"]):
        standard = standard[:0]
    return [
        Text(
            f"{method} Its time is that of building its input and solving, and of polishing where "
            "that is on. Verifying, imports and compilation are left out. A mean is "
            f"exp(mean(log(t + s))) - s with s = {1000 * SHIFT:g} ms. In the charged mean, an "
            "unsolved problem counts as the time limit; it is set against the best times on the "
            "same problems. Below, whatever names no tolerance is at each problem's tightest."
        ),
        accuracy_table(standard, "At the standard accuracies"),
        tables.ranks(results),
        tables.phases(results),
        Text(
            "Spread is the range of a solve's repeats over their median. Peak memory is the most "
            "resident memory that the problem and its solve added to a warm worker."
        ),
    ]


def _claims(results: DetailedResults) -> list[Block]:
    return [
        Text(
            "A claim is the solver's own report of success, infeasibility or unboundedness. It is "
            "false if the solver was asked for this accuracy, or ran at its defaults, and its own "
            "answer does not verify. It is far off if the answer fails even at ten times the "
            "tolerance and at 1e-3, or if the solver is wrong about whether an optimum exists. A "
            "solver that would never return is not run where no hard margin exists."
        ),
        tables.claims(results),
        tables.own_words(results),
    ]


def _agreement(results: DetailedResults) -> list[Block]:
    if results.agreement.empty:
        return [Text("No problem has two answers to compare."), tables.objections(results)]
    limits = sorted({problem.agreement_tol for problem in results.problems if problem.tightest})
    limit = " or ".join(f"{value:g}" for value in limits)
    return [
        Text(
            "Each pair's own answers, over all problems. Differences in b and in the decision "
            "values are in units of the margin, or of the targets' spread, and the others are "
            f"relative. A pair agrees up to {limit}. Beyond "
            "that, ~3 means that on 3 problems it differs only along the set of optima, so the "
            "quantity is not unique. ?3 means that both answers verify, so they are imprecise and "
            "nobody is at fault. !3 means that the worse answer does not verify: it is "
            "at fault, or its solver stopped at a limit."
        ),
        *tables.agreement_matrices(results),
        tables.objections(results),
    ]


def _residuals(results: DetailedResults) -> list[Block]:
    text = "The verifier recomputes each condition from the problem and the backend's own answer."
    if (results.runs["type"] != "qp").any():
        text += (
            " For an SVM, the gap is the relative distance between the primal and the dual "
            "objective. Box and balance say that α is feasible, stationarity that w is built from "
            "α, and slackness that each row lies where its α demands. Stationarity must hold to "
            "the square root of the tolerance, and the rest to the tolerance."
        )
    if (results.runs["type"] == "qp").any():
        text += (
            " For a QP, each relative residual must be within the tolerance. The gap adds up what "
            "the residuals change in the objective."
        )
    return [Text(text), tables.residuals(results)]


def _optima(results: DetailedResults) -> list[Block]:
    optima = tables.optima(results)
    if not optima.rows or not results.categories:
        return [optima]
    text = (
        "The table counts the support vectors, and the rows by where they lie at the optimum. "
        "Held-out scores are measured on the rows that a subset leaves out."
    )
    return [Text(text), optima]


def _set_up(results: DetailedResults) -> list[Block]:
    options = results.set_up.options
    memory = f"{options['memory_limit']:,g} MB" if options["memory_limit"] else "80% of free memory"
    shared = ", ".join(f"{k} = {v}" for k, v in naming.fixed(results).items()) or "none"
    return [
        Text(
            f"Limits for one solve: {options['time_limit']:g} s and {memory}. Repeats: "
            f"{options['repeats']}. Settings that do not vary: {shared}. runs.csv has every run, "
            "with the options that were in effect."
        ),
        tables.backends(results),
        tables.data(results),
        tables.machines(results),
    ]
