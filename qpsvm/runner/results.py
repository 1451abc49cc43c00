"""From stored solves to tables. Every objective, gap and verdict is recomputed from the data."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from qpsvm.base.errors import InputError
from qpsvm.base.text import strict_json
from qpsvm.certificate import Category
from qpsvm.certificate.status import Status
from qpsvm.comparison import Agreement, Difference, Entry, agreement
from qpsvm.machine.threads import serial_blas
from qpsvm.runner.experiment import Contestant
from qpsvm.runner.plan import Case, Plan
from qpsvm.runner.schedule import Schedule, spread
from qpsvm.runner.store import load
from qpsvm.runner.task import VERIFIED, Outcome
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.verification import verify

PHASES = [f"{phase}_seconds" for phase in ("build", "solve", "polish", "verify")]
RESIDUALS = ["box", "balance", "stationarity", "margin_slackness", "bound_slackness"]
CATEGORIES = {c: c.name.lower() for c in Category if c is not Category.UNWEIGHTED}
_CASE = ["problem", "data", "n", "seed", "scale", "kernel", "gamma", "degree", "coef0", "C", "tol"]
_RUN = [
    *("backend", "status", "solver_status", "objective", "gap", "seconds", "peak_mb", "reason"),
    *("agree", "claims_success", "unpolished_status", "unpolished_objective", "unpolished_gap"),
    *("kkt", "unpolished_kkt", *RESIDUALS, "b", "support_vectors", *CATEGORIES.values()),
    *("held_out_accuracy", "repeats", "seconds_min", "seconds_max", *PHASES, "iterations"),
    *("method", "polish", "options", "threads", "cpu", "versions"),
]
_PAIR = ["first", "second", "quantity", "difference", "verdict", "reason", "at_fault"]
_WHOLE = ["degree", "support_vectors", *CATEGORIES.values(), "iterations"]
_MARGIN_PLOTS = 3


@dataclass(frozen=True, eq=False)
class Judgement:
    """The verdict on one problem. `number` is the column `problem` of both tables."""

    number: int
    case: Case
    agree: bool
    alone: bool  # one backend ran, and its answer is verified
    verdict: str
    at_fault: tuple[str, ...]
    differences: list[Difference]
    traces: dict[str, list[tuple[float, float]]]
    certificate: SVMCertificate | None  # of the best answer; kept for a few problems only


@dataclass(frozen=True, eq=False)
class Results:
    plan: Plan
    runs: pd.DataFrame
    pairs: pd.DataFrame
    problems: list[Judgement]
    environments: list[dict[str, Any]]

    @property
    def agree(self) -> bool:
        return all(problem.agree for problem in self.problems)

    @property
    def passed(self) -> bool:
        return all(problem.agree or problem.alone for problem in self.problems)

    @property
    def backends(self) -> list[str]:
        entered = set(self.runs["backend"])
        return [one.shown for one in self.plan.experiment.backends if one.shown in entered]


@dataclass
class _Tables:
    runs: list[dict[str, Any]] = field(default_factory=list)
    pairs: list[dict[str, Any]] = field(default_factory=list)
    environments: list[dict[str, Any]] = field(default_factory=list)


def collect(schedule: Schedule) -> Results:
    plan, tables = schedule.plan, _Tables()
    plotted = spread(list(plan.cases), _MARGIN_PLOTS)
    with serial_blas():
        problems = [
            _judge(schedule, number, case, case in plotted, tables)
            for number, case in enumerate(plan.cases, 1)
        ]
    runs = pd.DataFrame(tables.runs, columns=_CASE + _RUN).astype(dict.fromkeys(_WHOLE, "Int64"))
    pairs = pd.DataFrame(tables.pairs, columns=_CASE + _PAIR).astype({"degree": "Int64"})
    return Results(plan, runs, pairs, problems, tables.environments)


def _judge(schedule: Schedule, number: int, case: Case, plot: bool, tables: _Tables) -> Judgement:
    plan = schedule.plan
    problem, contestants = plan.problem(case), {one.shown: one for one in plan.cases[case]}
    repeats = {name: list(map(_stored, schedule.repeats[case, name])) for name in contestants}
    worst = {
        name: max(outcomes, key=lambda one: (not one.completed, one.status not in VERIFIED))
        for name, outcomes in repeats.items()
    }
    entries = {name: _entry(outcome) for name, outcome in worst.items()}
    result = agreement(problem, entries, plan.experiment.agreement_tol, gap_tol=case.tol)
    columns, optima = {"problem": number} | case.columns, []
    for name, outcome in worst.items():
        tol = contestants[name].tol or case.tol
        row = columns | {"tol": tol, "agree": result.agree}
        row |= _reported(contestants[name], outcome) | _timed(outcome, repeats[name])
        if final := _final_certificate(problem, outcome, result, name, tol):
            row |= _verified(result.certificates[name], final)
            row["held_out_accuracy"] = _accuracy(plan, case, problem, final)
            optima += [final] * final.ok
        tables.runs.append(row)
        if outcome.environment not in tables.environments:
            tables.environments.append(outcome.environment)
    for d in result.differences:
        plain = {"difference": _rounded(d.difference), "verdict": str(d.verdict)}
        tables.pairs.append(columns | vars(d) | plain)
    ran = [outcome.status for name, outcome in worst.items() if name not in result.skipped]
    traced = {name: schedule.traces.get((case, name)) for name in contestants}
    return Judgement(
        number=number,
        case=case,
        agree=result.agree,
        alone=len(ran) == 1 and ran[0] in VERIFIED,
        verdict=result.verdict,
        at_fault=result.at_fault,
        differences=result.differences,
        traces={name: t for name, path in traced.items() if path and (t := _stored(path).trace)},
        certificate=min(optima, key=lambda c: c.gap, default=None) if plot else None,
    )


def _stored(path: Path) -> Outcome:
    if outcome := load(path):
        return outcome
    raise InputError(f"{path} was removed during the run. Run the same command again.")


def _entry(outcome: Outcome) -> Entry:
    own, final = outcome.own, outcome.polished
    if own is None:
        return Entry(outcome.status, reason=outcome.reason)
    polished = Entry(final.status, final.alpha, final.b, final.w) if final else None
    return Entry(outcome.status, own.alpha, own.b, own.w, polished=polished)


def _final_certificate(
    problem: Problem, outcome: Outcome, result: Agreement, name: str, tol: float
) -> SVMCertificate | None:
    point = outcome.polished or outcome.own
    if point is None or point.status == Status.INFEASIBLE:
        return None
    if point is outcome.own and result.certificates[name].tol == tol:
        return result.certificates[name]
    return verify(problem, point.alpha, point.b, point.w, tol)


def _reported(contestant: Contestant, outcome: Outcome) -> dict[str, Any]:
    where = outcome.environment
    return {
        "backend": contestant.shown,
        "status": outcome.status,
        "solver_status": outcome.solver_status,
        "objective": math.inf if outcome.status == Status.INFEASIBLE else math.nan,
        "reason": outcome.reason,
        "claims_success": outcome.claims_success,
        "unpolished_status": outcome.own.status if outcome.own else outcome.status,
        "iterations": outcome.iterations,
        "method": outcome.method,
        "polish": contestant.polish,
        "options": strict_json(outcome.options or contestant.options, indent=None),
        "threads": where["threads"],
        "cpu": where["cpu"],
        "versions": " ".join(f"{name}={version}" for name, version in where["versions"].items()),
    }


def _timed(worst: Outcome, repeats: list[Outcome]) -> dict[str, Any]:
    counted = repeats if worst.completed else [worst]
    seconds = [one.seconds for one in counted if one.seconds is not None]
    if not seconds:
        return {"repeats": 0}
    figures = {
        "seconds": median(seconds),
        "seconds_min": min(seconds),
        "seconds_max": max(seconds),
        "peak_mb": max(one.peak_mb or 0 for one in counted),
    }
    for phase in worst.phases:
        figures[f"{phase}_seconds"] = median(one.phases[phase] for one in counted)
    return {name: _rounded(value) for name, value in figures.items()} | {"repeats": len(seconds)}


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _verified(own: SVMCertificate, final: SVMCertificate) -> dict[str, Any]:
    counts = final.category_counts
    residuals = [_rounded(c.residual) for name, c in own.conditions.items() if name != "gap"]
    return {
        "objective": final.primal,
        "gap": final.gap,
        "kkt": final.kkt_residual,
        "b": final.b,
        "unpolished_objective": own.primal,
        "unpolished_gap": own.gap,
        "unpolished_kkt": own.kkt_residual,
        **dict(zip(RESIDUALS, residuals, strict=True)),
        "support_vectors": len(final.support),
        **{column: counts[category] for category, column in CATEGORIES.items()},
    }


def _accuracy(plan: Plan, case: Case, problem: Problem, certificate: SVMCertificate) -> float:
    prepared = plan.prepared(case)
    if not len(prepared.held_out_y):
        return math.nan
    predicted = DecisionRule.of(problem, certificate).predict(prepared.held_out_X)
    return float(np.mean(predicted == prepared.held_out_y))
