"""The few sentences that sum up an experiment."""

from collections import Counter

from qpsvm.certificate.status import Status
from qpsvm.comparison import Verdict
from qpsvm.comparison.entry import SKIPPED
from qpsvm.data.wording import count
from qpsvm.report.blocks import Text
from qpsvm.report.statistics import FAR, false_claims, far_off, ranking
from qpsvm.runner.results import Results
from qpsvm.runner.task import VERIFIED


def verdict(results: Results) -> Text:
    """Whether the backends agree, and if not who is at fault."""
    problems, runs, pairs = results.problems, results.runs, results.pairs
    agreed, alone = sum(p.agree for p in problems), sum(p.alone for p in problems)
    compared, tol = len(problems) - alone, results.plan.experiment.agreement_tol
    sentences = []
    if agreed < compared:
        which = f" on {compared - agreed:,} of {count(compared, 'problem')}"
        sentences.append(f"No agreement{which if problems[1:] else ''}.")
    if agreed:
        which = f" on {agreed:,} of {count(len(problems), 'problem')}"
        sentences.append(
            f"The backends agree within {tol:g}{which if problems[1:] else ''}, and the verifier "
            "confirms the answer."
        )
    if overlapping := runs["problem"][runs["status"] == Status.INFEASIBLE].nunique():
        which = f" for {count(overlapping, 'problem')}"
        sentences.append(f"No hard margin exists{which if problems[1:] else ''}; use a finite C.")
    if alone:
        sentences.append(
            f"Only one backend ran on {count(alone, 'problem')}: its answer is verified, but "
            "there is nothing to compare it with."
        )
    unfinished = runs[~runs["status"].isin([*VERIFIED, SKIPPED])]
    free = pairs[pairs["verdict"] == Verdict.NOT_UNIQUE].drop_duplicates(["problem", "quantity"])
    tallies = {
        "At fault": [name for problem in problems for name in problem.at_fault],
        **{f"Ended with {s}": list(names) for s, names in unfinished.groupby("status")["backend"]},
        "Not unique": list(free["quantity"]),
        "Skipped": list(runs["backend"][runs["status"] == SKIPPED]),
    }
    for title, names in tallies.items():
        tally = Counter(names).most_common()
        parts = [f"{name} ({count(n, 'problem')})" if problems[1:] else name for name, n in tally]
        if parts:
            sentences.append(f"{title}: {', '.join(parts)}.")
    return Text(
        " ".join(sentences), "good" if results.agree else "odd" if results.passed else "bad"
    )


def findings(results: Results) -> list[Text]:
    runs = results.runs
    ran = runs[runs["status"] != SKIPPED]
    optimal, infeasible = (int((ran["status"] == status).sum()) for status in VERIFIED)
    proofs = f", and {infeasible:,} with a proof that none exists" * bool(infeasible)
    sentences = [f"Of {count(len(ran), 'run')}, {optimal:,} ended at a verified optimum{proofs}."]
    if rejected := false_claims(ran).sum():
        wrong = f"{far_off(ran).sum():,}" if far_off(ran).any() else "none"
        sentences.append(
            f"Before polishing, the verifier rejects {rejected:,} of the "
            f"{ran['claims_success'].sum():,} claims of success, {wrong} by more than {FAR:g}."
        )
    ranks = ranking(runs, results.plan.experiment.time_limit)
    if len(ranks) > 1:
        first, lead = ranks.iloc[0], ranks["relative"].iloc[1] / ranks["relative"].iloc[0]
        distance = f"{lead:,.1f}× ahead of" if lead > 1.1 else "close to"
        sentences.append(
            f"{ranks.index[0]} ranks first for time, {distance} {ranks.index[1]}, and "
            f"is the fastest on {first['fastest']:,.0f} of its "
            f"{count(int(first['problems']), 'problem')}."
        )
    missing = results.plan.missing
    left_out = [Text(f"Not found, and left out: {', '.join(missing)}.", "odd")] * bool(missing)
    return [Text(" ".join(sentences)), *left_out]
