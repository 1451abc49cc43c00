"""The columns of runs.csv that come from one backend's solves and their certificates."""

import math
from statistics import median
from typing import Any

import numpy as np

from qpsvm.base.text import strict_json
from qpsvm.certificate import Category
from qpsvm.certificate.status import Status
from qpsvm.comparison.checking import AnyCertificate
from qpsvm.comparison.entry import NO_OPTIMUM
from qpsvm.data import Prepared
from qpsvm.report.statistics import far_off_level, rounded
from qpsvm.runner.run import BackendRun, Grade, Solve, Step
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.problem import SVMProblem

_PHASES = "build", "solve", "polish", "verify"


def status_at(solve: Solve, tol: float, grade: Grade) -> str:
    """The worker verified at one tolerance only, so the status at any other is derived here."""
    status = solve.outcome.status
    if not solve.outcome.completed or status in NO_OPTIMUM:
        return status
    if grade.accuracy <= tol:
        return str(Status.OPTIMAL)
    at_limit = solve.outcome.at_iteration_limit or status == Status.ITERATION_LIMIT
    return str(Status.ITERATION_LIMIT if at_limit else Status.INACCURATE)


def scored(run: BackendRun, step: Step, tol: float, has_optimum: bool) -> dict[str, Any]:
    """All that a summary needs. `has_optimum` says that some backend's answer verifies."""
    solve = step.worst(tol)
    if solve.outcome.claim == Status.OPTIMAL:
        can_be_false = run.asks_for(step, tol)
    else:  # That qpsvm found no proof of a solver's verdict does not make the verdict wrong.
        can_be_false = has_optimum or solve.outcome.status in NO_OPTIMUM
    false_claim = can_be_false and solve.claim_fails(tol)
    return {
        "tol": tol,
        "backend": run.contestant.shown,
        "status": status_at(solve, tol, solve.final),
        "ran": solve.outcome.ran,
        "solved": solve.solves(tol),
        "false_claim": false_claim,
        "far_off": false_claim and solve.claim_fails(far_off_level(tol)),
        "presolve": bool(run.contestant.presolve),
        "polish": bool(run.contestant.polish),
    } | timed(step, solve)


def timed(step: Step, shown: Solve) -> dict[str, Any]:
    counted = [shown.outcome]
    if shown.outcome.completed:
        counted = [one.outcome for one in step.solves if one.outcome.completed]
    seconds = [one.seconds for one in counted if one.seconds is not None]
    if not seconds or not shown.outcome.ran:
        return {"seconds": math.nan, "repeats": 0}
    figures = {
        "seconds": median(seconds),
        "seconds_min": min(seconds),
        "seconds_max": max(seconds),
        "peak_mb": max(one.peak_mb or 0 for one in counted),
    }
    if shown.outcome.phases:
        for phase in _PHASES:
            figures[f"{phase}_seconds"] = median(one.phases[phase] for one in counted)
    return {name: rounded(value) for name, value in figures.items()} | {"repeats": len(seconds)}


def reported(step: Step, tol: float) -> dict[str, Any]:
    """What the solver said, and where it ran."""
    solve = step.worst(tol)
    outcome, where = solve.outcome, solve.outcome.environment
    status = status_at(solve, tol, solve.final)
    return {
        "solver_status": outcome.solver_status,
        "claim": outcome.claim,
        "claims_success": outcome.claim == Status.OPTIMAL,
        "reason": "" if status == Status.OPTIMAL else outcome.reason,
        "objective": math.inf if status == Status.INFEASIBLE else math.nan,
        "unpolished_status": status_at(solve, tol, solve.own),
        "aim": step.rung.aim,
        "iterations": outcome.iterations,
        "method": outcome.method,
        "options": strict_json(outcome.options or step.rung.options, indent=None),
        "threads": where["threads"],
        "cpu": where["cpu"],
        "versions": " ".join(f"{name}={version}" for name, version in where["versions"].items()),
    }


def verified(own: AnyCertificate, final: AnyCertificate) -> dict[str, Any]:
    columns = {
        "objective": final.primal,
        "gap": final.gap,
        "kkt": rounded(final.kkt_residual),
        "unpolished_objective": own.primal,
        "unpolished_gap": own.gap,
        "unpolished_kkt": rounded(own.kkt_residual),
    }
    if isinstance(final, SVMCertificate):
        columns |= {"b": final.b, "support_vectors": len(final.support)}
    return columns


def residuals(own: AnyCertificate) -> dict[str, float]:
    conditions = (one for name, one in own.conditions.items() if name != "gap")
    return {one.name.replace(" ", "_"): rounded(one.residual) for one in conditions}


def categories(final: AnyCertificate) -> dict[str, int]:
    if not isinstance(final, SVMCertificate):
        return {}
    counts = final.category_counts.items()
    return {kind.name.lower(): rows for kind, rows in counts if kind is not Category.UNWEIGHTED}


def held_out(problem: SVMProblem, final: SVMCertificate, rows: Prepared) -> dict[str, float]:
    """The score on the rows that the subset leaves out, if there are any and they have labels."""
    truth = rows.held_out_y
    if truth is None or not len(truth):
        return {}
    rule = DecisionRule.of(problem, final)
    predicted = rule.predict(rows.held_out_X)
    if rule.task == "classification":
        return {"held_out_accuracy": float(np.mean(predicted == truth))}
    if rule.task == "regression" and truth.var() > 0:
        return {"held_out_r2": rounded(1 - np.mean((predicted - truth) ** 2) / truth.var())}
    return {}
