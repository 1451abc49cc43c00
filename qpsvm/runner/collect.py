"""From stored solves to tables. Every objective, gap and verdict is recomputed from the data."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.base.text import listed
from qpsvm.certificate.status import Status
from qpsvm.comparison import Agreement, Entry
from qpsvm.comparison.checking import AnyCertificate, check
from qpsvm.comparison.entry import NO_OPTIMUM, SKIPPED
from qpsvm.comparison.judging import judge
from qpsvm.data.wording import count
from qpsvm.machine.threads import serial_blas
from qpsvm.qp.problem import QP
from qpsvm.report.results import DetailedResults, Judgement, Margins, SetUp
from qpsvm.report.statistics import STANDARD_ACCURACIES, rounded, summarise
from qpsvm.runner import run_rows
from qpsvm.runner.columns import PAIR, RUN, TRACE, as_frame
from qpsvm.runner.plan import Case, Plan, problem_of, rows_of
from qpsvm.runner.run import BackendRun
from qpsvm.runner.schedule import Schedule, spread
from qpsvm.runner.sources import DataSet, Source
from qpsvm.runner.store import read_solve
from qpsvm.svm.certificate import SVMCertificate

_MARGIN_PLOTS = 3
_MARGIN_ROWS = 500  # in one plot
_NOTES_IN_FULL = 5  # Further problems that were left out are only counted.


def collect(schedule: Schedule, folder: Path) -> DetailedResults:
    if not schedule.runs:
        raise InputError(" ".join(["No problem could be built.", *_notes(schedule)]))
    collector, plan = _Collector(schedule), schedule.plan
    with serial_blas():
        for case, runs in schedule.runs.items():
            collector.add(case, runs)
    residuals, categories = list(collector.residuals), list(collector.categories)
    runs = as_frame(collector.runs, RUN + residuals, whole=categories)
    time_limit = plan.experiment.time_limit
    return DetailedResults(
        runs=runs,
        summary=summarise(runs, time_limit),
        agreement=as_frame(collector.pairs, PAIR),
        traces=as_frame(collector.traces, TRACE),
        name=plan.name,
        folder=folder,
        problems=collector.problems,
        set_up=_set_up(plan, collector.environments, _notes(schedule)),
        residuals=residuals,
        categories=categories,
        standard_summary=summarise(as_frame(collector.standard, RUN), time_limit),
    )


class _Collector:
    def __init__(self, schedule: Schedule) -> None:
        self._experiment, self._traced = schedule.plan.experiment, set(schedule.traced)
        classifiers = [case for case in schedule.runs if case.kind == "c-svc"]
        self._plotted = set(spread(classifiers, _MARGIN_PLOTS))
        self._has_optimum = False  # of the problem that is being added
        self.problems: list[Judgement] = []
        self.runs: list[dict[str, Any]] = []
        self.standard: list[dict[str, Any]] = []  # like runs, at the standard accuracies
        self.pairs: list[dict[str, Any]] = []
        self.traces: list[dict[str, Any]] = []
        self.environments: list[dict[str, Any]] = []
        self.residuals: dict[str, Any] = {}  # Its keys are the names of columns, in order.
        self.categories: dict[str, Any] = {}

    def add(self, case: Case, runs: dict[str, BackendRun]) -> None:
        """Judge one problem at each of its tolerances, the tightest last."""
        solves = (step.first for run in runs.values() for step in run.steps)
        self._has_optimum = any(solve.final.accuracy < math.inf for solve in solves)
        tols = sorted({tol for run in runs.values() for tol in run.tols}, reverse=True)
        for tol in tols:
            entered = {label: run for label, run in runs.items() if tol in run.tols}
            self._judge(case, entered, tol, tightest=tol == tols[-1])
        columns = {"problem": len(self.problems)} | case.columns
        for run in runs.values():
            self.traces += [columns | point for point in _trace_points(run)]
            for level in STANDARD_ACCURACIES if run.rungs else ():
                if level >= run.goal:
                    problem = {"problem": f"{len(self.problems)} at {level}"}
                    self.standard.append(
                        problem
                        | run_rows.scored(run, run.step_for(level), level, self._has_optimum)
                    )

    def _judge(self, case: Case, runs: dict[str, BackendRun], tol: float, tightest: bool) -> None:
        problem, number = problem_of(case), len(self.problems) + 1
        entries = {label: _entry(run, run.own_tol(tol)) for label, run in runs.items()}
        result = judge(problem, entries, self._experiment.agreement_tol, tol)
        columns = {"problem": number} | case.columns | {"tol": tol}
        if isinstance(problem, QP):
            columns["n"] = problem.n_variables
        for run in runs.values():
            self.runs.append(columns | self._run_row(case, run, run.own_tol(tol), result))
        for one in result.differences:
            plain = {"difference": rounded(one.difference), "verdict": str(one.verdict)}
            self.pairs.append(columns | vars(one) | plain)
        ran = [entry.status for entry in entries.values() if entry.status != SKIPPED]
        self.problems.append(
            Judgement(
                number=number,
                columns=case.columns | {"tol": tol},
                tightest=tightest,
                traced=tightest and case in self._traced,
                agreement_tol=result.tol,
                agree=result.agree,
                alone=len(ran) == 1 and ran[0] in (Status.OPTIMAL, *NO_OPTIMUM),
                verdict=result.verdict,
                objections=result.objections(),
                at_fault=result.at_fault,
                differences=result.differences,
                margins=_margins(result) if tightest and case in self._plotted else None,
            )
        )

    def _run_row(
        self, case: Case, run: BackendRun, tol: float, result: Agreement
    ) -> dict[str, Any]:
        label, step = run.contestant.shown, run.step_for(tol)
        row = run_rows.scored(run, step, tol, self._has_optimum) | run_rows.reported(step, tol)
        row |= {"agree": result.agree, "at_fault": label in result.at_fault}
        if (where := step.first.outcome.environment) not in self.environments:
            self.environments.append(where)
        if label not in result.certificates:
            return row
        own = final = result.certificates[label]
        if polished := result.entries[label].polished:
            final = check(result.problem, polished, tol)
        residuals, categories = run_rows.residuals(own), run_rows.categories(final)
        self.residuals |= residuals
        self.categories |= categories
        return row | run_rows.verified(own, final) | residuals | categories | _score(case, final)


def _entry(run: BackendRun, tol: float) -> Entry:
    solve = run.step_for(tol).worst(tol)
    stored = read_solve(solve.path)
    if stored is None:
        raise InputError(f"{solve.path} was removed during the run. Run the same command again.")
    outcome, status = stored[0], run_rows.status_at(solve, tol, solve.final)
    reason = "" if outcome.own else outcome.reason
    return Entry(status, outcome.own, reason, outcome.claim, outcome.polished, tol)


def _score(case: Case, final: AnyCertificate) -> dict[str, float]:
    problem = problem_of(case)
    if isinstance(final, SVMCertificate) and not isinstance(problem, QP):
        with suppress(InputError):  # The predictions of a wild answer overflow.
            return run_rows.held_out(problem, final, rows_of(case))
    return {}


def _trace_points(run: BackendRun) -> Iterator[dict[str, Any]]:
    label = run.contestant.shown
    for step in run.steps:
        solve, outcome = step.first, step.first.outcome
        if outcome.ran:
            yield {
                "backend": label,
                "source": "solve",
                "seconds": run_rows.timed(step, solve)["seconds"],
                "gap": rounded(solve.final.gap),
                "error": rounded(solve.final.error),
                "aim": step.rung.aim,
                "iterations": outcome.iterations,
                "solver_status": outcome.solver_status,
            }
    for seconds, gap in run.progress:
        point = {"seconds": rounded(seconds), "gap": rounded(gap)}
        yield {"backend": label, "source": "progress"} | point


def _margins(result: Agreement) -> Margins | None:
    optimal = [one for one in result.certificates.values() if one.ok]
    best = min(optimal, key=lambda one: one.gap, default=None)
    if not isinstance(best, SVMCertificate):
        return None
    rows = np.random.default_rng(0).permutation(len(best.y))[:_MARGIN_ROWS]
    return Margins((best.y * best.margins)[rows], best.y[rows], list(best.categories[rows]))


def _notes(schedule: Schedule) -> list[str]:
    notes = []
    if missing := schedule.plan.missing:
        notes.append(f"Not found, and left out: {listed(missing)}.")
    impossible = list(schedule.impossible.items())
    for case, reason in impossible[:_NOTES_IN_FULL]:
        if case.data.path:  # The results name no folder, so that they can be published.
            reason = reason.replace(str(case.data.path), case.data.name)
        notes.append(f"Left out: {case}. {reason.removeprefix(f'{case}: ')}")
    if more := len(impossible[_NOTES_IN_FULL:]):
        notes.append(f"Left out for such reasons: another {count(more, 'problem')}.")
    return notes


def _set_up(plan: Plan, environments: list[dict[str, Any]], notes: list[str]) -> SetUp:
    backends = [one.model_dump() | {"name": Path(one.name).name} for one in plan.contestants]
    sources = plan.sources.items()
    return SetUp(
        options=plan.experiment.model_dump(exclude={"data", "backends", "grid"}),
        backends=backends,
        data=[(name, size, source.credit) for name, source in sources if (size := _size(source))],
        environments=environments,
        notes=notes,
    )


def _size(source: Source) -> str:
    """Nothing for data that no problem used."""
    first = next(iter(source.members), None)
    if isinstance(first, DataSet):
        return next(("{:,} × {:,}".format(*one.X.shape) for one in first.datasets), "")
    return count(len(source.members), "QP") if first else ""
