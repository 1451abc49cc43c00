"""The few sentences that sum up an experiment."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from qpsvm.base.tables import Text, Tone
from qpsvm.base.text import listed
from qpsvm.certificate.status import Status
from qpsvm.comparison import Verdict
from qpsvm.comparison.entry import LIMITS, NO_OPTIMUM, SKIPPED, UNFINISHED
from qpsvm.data.wording import count
from qpsvm.report.blocks import factor, tolerance
from qpsvm.report.results import DetailedResults
from qpsvm.report.statistics import lead, verified_times
from qpsvm.report.trends import trends

_CLOSE = 1.1  # A smaller lead is within the noise of the timing.
_LEAST_SHARED = 0.5  # of the problems that the quickest backend solves
_MOST_NAMED = 4  # More backends than this are counted instead.


def overview(results: DetailedResults) -> list[Text]:
    """Who solved the problems and how soon, who claimed too much, and what was left out."""
    extremes = dict.fromkeys([max(results.by_tol), min(results.by_tol)])
    races = [Text(_race(results.by_tol[tol], tol)) for tol in extremes]
    paragraphs = [Text(trends(results)), *races, false_claims(results)]
    paragraphs += [Text(note, "odd") for note in results.set_up.notes]
    return [paragraph for paragraph in paragraphs if paragraph.words]


def key_to_comparison(results: DetailedResults) -> list[Text]:
    """What a newcomer needs to read the tables of `qpsvm compare`."""
    runs, options = results.runs, results.set_up.options
    tol = tolerance(runs["tol"].min())
    sentences = []
    if runs["gap"].notna().any():
        sentences.append(
            "The gap says how far an answer may be from the optimum, and KKT is its largest "
            f"residual in the optimality conditions. An answer is optimal if both pass at {tol}."
        )
    if (runs["status"].isin(NO_OPTIMUM) & ~runs["solved"]).any():
        sentences.append(
            "A solver has no verdict if it ended without saying that no optimum exists, and is "
            "not run if it would never end."
        )
    if (runs["status"] == Status.INACCURATE).any():
        sentences.append("An inaccurate answer stopped short of that, and may still be close.")
    if runs["held_out_accuracy"].notna().any():
        sentences.append("SVs are support vectors, and held out is the accuracy on the other rows.")
    if help_given := [name for name in ("presolve", "polish") if options[name]]:
        sentences.append(f"Each backend had qpsvm's {listed(help_given)}.")
    return [Text(" ".join(sentences)), *(Text(note, "odd") for note in results.set_up.notes)]


def _race(runs: pd.DataFrame, tol: float) -> str:
    times = verified_times(runs)
    times = times[[name for name in runs["backend"].unique() if name in times]]
    if times.empty:
        return ""
    solved, entered = np.isfinite(times).sum(), times.notna().sum()
    exceptions = [
        f" (or {tolerance(own_tol)} for {listed(own['backend'].unique())})"
        for own_tol, own in runs[runs["tol"] != tol].groupby("tol")
    ]
    at = f"At an accuracy of {tolerance(tol)}{''.join(exceptions)},"
    if not solved.any():
        return f"{at} no backend solves a problem."
    if complete := list(solved.index[solved == entered]):
        who = listed(complete)
        if len(complete) > _MOST_NAMED:
            some = "all" if len(complete) == len(solved) else f"{len(complete)} of the"
            who = f"{some} {len(solved)} backends"
        verb, pronoun = ("solve", "they") if complete[1:] else ("solves", "it")
        what = "the problem" if len(times) == 1 else f"all {len(times):,} problems"
        if (entered[complete] < len(times)).any():
            what = f"every problem that {pronoun} ran on"
        sentences = [f"{at} {who} {verb} {what}."]
    else:
        leaders = list(solved.index[solved == solved.max()])
        verb = "solve" if leaders[1:] else "solves"
        count = f"{solved.max()} of {entered[leaders].max()}"
        sentences = [f"{at} {listed(leaders)} {verb} the most problems, {count}."]
    sentences.append(_quickest(times))
    return " ".join(filter(None, sentences))


def _quickest(times: pd.DataFrame) -> str:
    times = times[np.isfinite(times).any(axis=1)]
    wins = times.idxmin(axis=1).value_counts()
    first = wins.index[0]
    # A backend that solves only a few easy problems is no rival.
    solved = np.isfinite(times)
    shared = solved[solved[first]].mean().drop(first)
    rivals = shared.index[shared >= _LEAST_SHARED]
    leads = pd.Series({name: lead(times, first, name) for name in rivals})
    if leads.empty:
        return ""
    second, ahead = leads.idxmin(), leads.min()
    if ahead > _CLOSE:
        distance = f"{factor(ahead)} times sooner than"
    elif ahead < 1 / _CLOSE:
        distance = f"{factor(1 / ahead)} times later than"
    else:
        distance = "level with"
    if len(times) == 1:
        return f"{first} is {distance} {second}, its closest rival."
    return (
        f"{first} is the quickest on {wins[first]:,} of {count(len(times), 'solved problem')}; "
        f"it is {distance} {second}, its closest rival, on those that both solve."
    )


def false_claims(results: DetailedResults) -> Text:
    """Red only for a claim that is far from the truth."""
    runs = results.runs
    wrong, near = runs[runs["far_off"]], runs[runs["false_claim"] & ~runs["far_off"]]
    if not wrong.empty:
        return Text(f"False claims, far from the truth: {_tally(results, wrong)}.", "bad")
    if not near.empty:
        return Text(
            "No claim of success is far from the truth, but some miss the accuracy that was asked "
            f"for: {_tally(results, near)}."
        )
    return Text("")


def verdict(results: DetailedResults) -> Text:
    """Whether the backends agree, and if not who is at fault."""
    runs, pairs = results.runs, results.agreement
    sentences = [*_agreement(results), *_without_optimum(results)]
    at_limit = runs["status"] == Status.ITERATION_LIMIT
    tallies = {
        "At fault": _tally(results, runs[runs["at_fault"] & ~runs["status"].isin(list(LIMITS))]),
        "Stopped at the iteration limit": _tally(results, runs[at_limit]),
    }
    for status, title in zip(UNFINISHED, ["Failed", "Out of time", "Out of memory"], strict=True):
        tallies[title] = _tally(results, runs[runs["status"] == status])
    for kind in Verdict.IMPRECISE, Verdict.NOT_UNIQUE:
        found = pairs[pairs["verdict"] == kind].drop_duplicates(["problem", "quantity"])
        tallies[kind.capitalize()] = _counted(results, found["quantity"])
    tallies["Skipped"] = _tally(results, runs[runs["status"] == SKIPPED])
    sentences += [f"{title}: {tally}." for title, tally in tallies.items() if tally]
    tone: Tone = "bad" if runs["far_off"].any() else "good" if results.agree else "odd"
    return Text(" ".join(sentences), tone)


def _agreement(results: DetailedResults) -> list[str]:
    problems, unit = results.problems, _unit(results)
    agreed, alone = sum(p.agree for p in problems), sum(p.alone for p in problems)
    ran = results.runs[results.runs["status"] != SKIPPED]
    if ran.empty:
        return ["No backend ran."]
    sentences = []
    if agreed == len(problems) and ran["status"].isin(NO_OPTIMUM).all():
        sentences.append("No backend contradicts the verifier.")
    elif agreed:
        limits = {problem.agreement_tol for problem in problems}
        within = f" within {limits.pop():g}" if len(limits) == 1 else ""
        if (results.agreement["verdict"] == Verdict.IMPRECISE).any():
            within = ", as closely as their tolerance allows,"
        where = f" on {agreed:,} of {count(len(problems), unit)}" if problems[1:] else ""
        agree = f"The backends agree{within}{where}".removesuffix(",")
        sentences.append(f"{agree}, and the verifier confirms the answer.")
    elif not ran["status"].isin([Status.OPTIMAL, *NO_OPTIMUM]).any():
        sentences.append("No backend reaches a verified answer.")
    elif alone < len(problems):
        sentences.append("The backends do not all reach one verified answer.")
    if alone:
        sentences.append(
            f"Only one backend ran on {count(alone, unit)}: its answer is verified, but there is "
            "nothing to compare it with."
        )
    return sentences


def _without_optimum(results: DetailedResults) -> list[str]:
    runs = results.tightest[results.tightest["status"].isin(NO_OPTIMUM)]
    sentences = []
    for (is_qp, status), found in runs.groupby([runs["type"] == "qp", "status"]):
        where = ""
        if results.problems[1:]:
            where = f" for {count(found['problem'].nunique(), 'problem')}"
        if is_qp:
            cause = "no point is feasible" if status == Status.INFEASIBLE else "it is unbounded"
            sentences.append(f"No optimum exists{where}, because {cause}.")
        else:
            sentences.append(f"No hard margin exists{where}; use a finite C.")
    return sentences


def _unit(results: DetailedResults) -> str:
    """With several tolerances, each problem is compared several times."""
    return "problem" if all(problem.tightest for problem in results.problems) else "comparison"


def _tally(results: DetailedResults, runs: pd.DataFrame) -> str:
    return _counted(results, runs["backend"])


def _counted(results: DetailedResults, names: Iterable[str]) -> str:
    tally = Counter(names).most_common()
    if len(results.problems) == 1:
        return ", ".join(name for name, _ in tally)
    # The unit is named once, as in "a (3 problems), b (1)".
    parts = [f"{name} ({count(times, _unit(results))})" for name, times in tally[:1]]
    return ", ".join(parts + [f"{name} ({times:,})" for name, times in tally[1:]])
