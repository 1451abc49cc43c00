"""Our own backends call the solvers of `qpsvm.dual` here. It is imported on first use."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import Floats, Matrix
from qpsvm.certificate.status import Status
from qpsvm.dual import outcome
from qpsvm.dual.choice import LowRankWatch, Shape, rank_worth_a_retry
from qpsvm.dual.ipm.central_path import CentralPath
from qpsvm.dual.ipm.settings import SETTINGS as IPM
from qpsvm.dual.outcome import Result
from qpsvm.dual.smo.solver import NO_STEP_LIMIT, Smo
from qpsvm.kernels.factor import check_has_factor, factor
from qpsvm.machine.team import CHECK_INTERVAL, new_team
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.problem import SVMProblem

ACCOUNTS = {
    outcome.RUNNING: ("running", None),
    outcome.CONVERGED: ("converged", None),
    outcome.STOPPED: ("time limit", Status.TIME_LIMIT),
    outcome.STEP_LIMIT: ("iteration limit", Status.ITERATION_LIMIT),
    outcome.WORK_LIMIT: ("iteration limit", Status.ITERATION_LIMIT),
    outcome.STALLED: ("stalled", None),
}
_DEADLINE_CHECKS = 20  # at least, before a deadline


def _answer(problem: SVMProblem, result: Result, options: Mapping[str, Any]) -> Answer:
    word, stopped = ACCOUNTS[result.outcome]
    w, w_offset = result.w, problem.w_offset(problem.gram, problem.dual.totals)
    return Answer(
        problem.alpha_of(result.beta),
        None if result.levels is None else problem.intercept_of(result.levels),
        w if w is None or w_offset is None else w + w_offset,
        solver_status=word,
        claims_success=result.outcome == outcome.CONVERGED,
        stopped=stopped,
        iterations=result.steps,
        options=options,
        gram=result.gram,
    )


def _start(problem: SVMProblem, request: Request) -> Floats | None:
    return None if request.start is None else problem.beta_of(request.start)


def run_smo(
    problem: SVMProblem, request: Request, smo: Smo | None = None, watch: LowRankWatch | None = None
) -> Answer:
    options, smo = request.options_over(max_iter=NO_STEP_LIMIT), smo or Smo(problem.dual)
    reported_steps = 0

    def should_stop() -> bool:
        nonlocal reported_steps
        if request.callback and smo.steps > reported_steps:
            reported_steps = smo.steps
            request.callback(_answer(problem, smo.result_so_far(), options))
        return request.expired() or bool(watch and watch.has_found_factor(smo.progress))

    # Work is counted in about nanoseconds. A callback hears of every round.
    interval = min(CHECK_INTERVAL, 1e9 * max(0, request.seconds_left) / _DEADLINE_CHECKS)
    with serial_blas():
        result = smo.run(
            request.tol,
            options["max_iter"],
            _start(problem, request),
            should_stop,
            0 if request.callback else int(interval),
        )
    if request.callback and result.steps > reported_steps:
        request.callback(_answer(problem, result._replace(outcome=outcome.RUNNING), options))
    return _answer(problem, result, options)


def run_ipm(problem: SVMProblem, request: Request, features: Matrix | None = None) -> Answer:
    options = request.options_over(max_iter=IPM.most_steps)
    check_has_factor(problem.gram)

    def report(result: Result) -> None:
        assert request.callback
        request.callback(_answer(problem, result, options))

    with serial_blas(), np.errstate(all="ignore"):  # Divergence overflows, and ends as a stall.
        if features is None:
            features = factor(problem.gram, stop=request.expired)
        if features is None:
            return _answer(
                problem, Result(np.zeros(len(problem.dual.rows)), outcome.STOPPED, 0), options
            )
        with new_team() as team:
            path = CentralPath(
                team,
                problem.dual,
                features,
                request.tol,
                options["max_iter"],
                request.expired,
                report if request.callback else None,
            )
            return _answer(problem, path.run(_start(problem, request)), options)


def run_auto(problem: SVMProblem, request: Request) -> Answer:
    """Choose by the problem's shape. The other method is offered as a second try."""
    variables = problem.dual.variables
    shape = Shape(problem.gram, variables, len(variables.rows), bool(request.options))
    if shape.suits_ipm:
        return run_ipm(problem, request).but(
            method="ipm", retry=partial(_then_smo, problem, request)
        )
    # With few columns few variables can be free, so Newton steps are cheap. They need float64.
    smo = Smo(problem.dual, single=not shape.is_narrow)
    watch = LowRankWatch(problem.gram, request.expired)
    # The two methods' steps are of different kinds, so a limit on them rules out a change.
    answer = run_smo(problem, request, smo, None if request.options else watch)
    if watch.features is not None:
        second = _then_ipm(problem, request, watch.features, answer.alpha)
        return second.but(iterations=(answer.iterations or 0) + (second.iterations or 0))
    retry = partial(_retry_by_ipm, problem, request, smo.progress)
    return answer.but(method="smo", retry=retry)


def _then_smo(problem: SVMProblem, request: Request, alpha: Floats) -> Answer:
    answer = run_smo(problem, replace(request, start=alpha), Smo(problem.dual, single=False))
    return answer.but(method="ipm, then smo")


def _then_ipm(problem: SVMProblem, request: Request, features: Matrix, alpha: Floats) -> Answer:
    return run_ipm(problem, replace(request, start=alpha), features).but(method="smo, then ipm")


def _retry_by_ipm(
    problem: SVMProblem, request: Request, progress: Any, alpha: Floats
) -> Answer | None:
    features = factor(problem.gram, rank_worth_a_retry(problem.gram, progress), request.expired)
    return None if features is None else _then_ipm(problem, request, features, alpha)
