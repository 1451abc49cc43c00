"""One way through: reformulate, run the backend, verify, polish, and award a status."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.backends import Answer, Backend, Request, get_backend
from qpsvm.backends.admission import load_solver, refusal
from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError, NotOptimalWarning
from qpsvm.base.inputs import as_positive, as_tolerance, as_vector
from qpsvm.certificate.status import Status
from qpsvm.dual.feasibility import feasible_alpha
from qpsvm.machine.threads import serial_blas
from qpsvm.solving.solution import Progress, Solution, Timings
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem, check_is_problem
from qpsvm.svm.polishing import no_worse, polished
from qpsvm.svm.presolve import Reformulation
from qpsvm.svm.separability import QUICK_RANK, overlap_weights
from qpsvm.svm.verification import certify
from qpsvm.svm.witness import Witness, verify_witness

_ADVICE = {
    Status.TIME_LIMIT: "The time limit was reached. Allow more time, or pass this alpha as start.",
    Status.ITERATION_LIMIT: "The solver reached its iteration limit.",
    Status.INACCURATE: "The solver stopped short of the optimum.",
}


def solve(
    problem: Problem,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    polish: bool = True,
    *,
    start: Any = None,
    callback: Callable[[Progress], object] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve to a relative duality gap of `tol`, and warn if the status is not `optimal`.

    `start` is an alpha to begin from, and is made feasible first. `callback` receives a
    `Progress` as the solver runs. `options` are the backend's native ones.
    """
    solution = attempt(
        problem, backend, tol, time_limit, polish, start=start, callback=callback, options=options
    )
    warn_unless_optimal(solution)
    return solution


def attempt(
    problem: Problem,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    polish: bool = True,
    *,
    start: Any = None,
    callback: Callable[[Progress], object] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Solution:
    """`solve`, without the warning."""
    run = Run(problem, backend, tol, time_limit, callback)
    return run.conclude(run.ask_backend(start, options), polish)


def warn_unless_optimal(solution: Solution) -> None:
    if solution.status is not Status.OPTIMAL:
        message = f"{solution.backend} ended with the status {solution.status}. {solution.message}"
        warnings.warn(message, NotOptimalWarning, stacklevel=3)


class Run:
    """One solve, in two halves: the backend's work, and the judging of it."""

    def __init__(
        self,
        problem: Problem,
        backend: str | Backend,
        tol: float,
        time_limit: float | None,
        callback: Callable[[Progress], object] | None = None,
        change: Reformulation | None = None,
    ) -> None:
        check_is_problem(problem, " Build one with qpsvm.Problem(X, y, C, kernel).")
        self.problem, self.backend, self.callback = problem, get_backend(backend), callback
        if reason := refusal(problem, self.backend):
            raise InputError(f"{self.backend.name} cannot take this problem: {reason}.")
        load_solver(self.backend)
        allowed = math.inf if time_limit is None else as_positive(time_limit, "time_limit")
        self.request = Request(as_tolerance(tol), deadline=time.monotonic() + allowed)
        self.seconds = dict.fromkeys(vars(Timings()), 0.0)
        self.lap_began = time.perf_counter()
        self.change = change or Reformulation(problem, self.backend.capabilities.merge_duplicates)
        self.witness: Witness | None = None
        self.callback_error: Exception | None = None
        self._lap("build")

    def _lap(self, step: str | None) -> None:
        began, self.lap_began = self.lap_began, time.perf_counter()
        if step:
            self.seconds[step] += self.lap_began - began

    def ask_backend(
        self, start: Any, options: Mapping[str, Any] | None = None, earlier: Answer | None = None
    ) -> Answer:
        """`earlier` is the backend's answer at a somewhat smaller C."""
        if start is not None:
            start = self._inner_start(as_vector(start, "start", self.problem.n_rows))
        if self.problem.hard_margin:
            self._seek_witness(QUICK_RANK)
            if self.witness and self.backend.capabilities.needs_separable:
                return self._no_answer("not run")
        report = self._report if self.callback else None
        self.request = replace(self.request, start=start, callback=report, options=options or {})
        solver = (earlier and earlier.resume) or self.backend.solve
        return self._guarded(lambda: solver(self.change.problem, self.request))

    def _inner_start(self, alpha: Floats) -> Floats:
        return self.change.inner_alpha(feasible_alpha(alpha, self.problem.y, self.problem.bounds))

    def _guarded(self, call: Callable[[], Answer | None]) -> Answer:
        try:
            answer = call()
            if not isinstance(answer, Answer):
                kind = type(answer).__name__
                answer = self._no_answer(f"no answer: solve must return a qpsvm.Answer, not {kind}")
        except InputError:
            raise
        except Exception as error:
            answer = self._no_answer(f"{type(error).__name__}: {error}")
        if self.callback_error:
            raise self.callback_error
        self._lap("solve")
        self.seconds["solve"] -= answer.build_seconds
        self.seconds["build"] += answer.build_seconds
        try:
            return self._checked(answer)
        except InputError as error:
            return self._no_answer(f"{answer.solver_status} (unusable answer: {error})")

    def _checked(self, answer: Answer) -> Answer:
        """Return a copy whose numbers are finite and of the right shapes."""
        inner, w, b = self.change.problem, answer.w, answer.b
        alpha = as_vector(answer.alpha, "alpha", inner.n_rows)
        if w is not None:
            w = as_vector(w, "w", inner.n_features, "features") if inner.linear else None
        b = None if b is None else float(as_vector([b], "b", 1)[0])
        return replace(answer, alpha=alpha, b=b, w=w)

    def _no_answer(self, reason: str) -> Answer:
        alpha = np.zeros(self.change.problem.n_rows)
        return Answer(alpha, solver_status=reason, claims_success=False, stopped=Status.FAILED)

    def _report(self, answer: Answer) -> None:
        assert self.callback
        self._lap("solve")
        kept = replace(answer, alpha=np.array(answer.alpha))
        progress = Progress(
            answer.iterations or 0,
            self.seconds["solve"],
            lambda: self._certify(self._checked(kept)),
        )
        try:
            self.callback(progress)
        except Exception as error:  # It is the caller's, and no failure of the backend.
            self.callback_error = error
            raise
        self._lap(None)

    def _certify(self, answer: Answer, scores: Floats | None = None) -> SVMCertificate:
        alpha, w = self.change.outer_alpha(answer.alpha), self.change.outer_w(answer.w)
        return certify(self.problem, alpha, answer.b, w, self.request.tol, scores=scores)

    def _seek_witness(self, most_rank: int | None) -> None:
        with serial_blas():
            weights = overlap_weights(self.change.problem, most_rank, self.request.expired)
            if weights is not None:
                witness = verify_witness(self.problem, self.change.outer_alpha(weights))
                self.witness = witness if witness.ok else None
        self._lap("verify")

    def conclude(self, answer: Answer, polish: bool, scores: Floats | None = None) -> Solution:
        """`scores` are as in `certify`."""
        first, retry = self._judge(answer, polish, scores), answer.retry
        unfinished = first.status in (Status.INACCURATE, Status.ITERATION_LIMIT)
        if not unfinished or not retry or self.request.options or self.request.expired():
            return first
        second = self._judge(self._guarded(lambda: retry(self._inner_start(first.alpha))), polish)
        improved = second.witness or no_worse(second.certificate, first.certificate)
        return second if improved and second.status is not Status.FAILED else first

    def _judge(self, answer: Answer, polish: bool, scores: Floats | None = None) -> Solution:
        self._lap(None)
        with serial_blas(), np.errstate(all="ignore"):  # What overflows fails its checks.
            own = best = self._certify(answer, scores)
            self._lap("verify")
            usable = answer.stopped is not Status.FAILED and not self.witness
            if polish and usable and not self.request.expired():
                best = polished(self.problem, own, self.request.expired)
                self._lap("polish")
            if self.problem.hard_margin and not best.ok and not self.witness:
                self._seek_witness(None)
            if self.witness:
                of_weights = certify(self.problem, self.witness.weights, None, None, own.tol)
                return self._solution(answer, replace(of_weights, witness=self.witness))
        unpolished = self._solution(answer, own)
        if best is own:
            return unpolished
        return replace(self._solution(answer, best), before_polish=unpolished)

    def _solution(self, answer: Answer, certificate: SVMCertificate) -> Solution:
        stopped = answer.stopped
        if certificate.witness:
            status, message = Status.INFEASIBLE, str(certificate.witness)
        elif certificate.ok:
            status, message = Status.OPTIMAL, ""
        elif stopped is Status.FAILED:
            status, message = stopped, f"The solver reported: {answer.solver_status}"
        else:
            status = stopped if stopped in _ADVICE else Status.INACCURATE
            failed = ", ".join(condition.name for condition in certificate.failures)
            message = f"{_ADVICE[status]} The gap is {certificate.gap:.1e}; failed: {failed}."
            if certificate.extended_precision and status is Status.INACCURATE:
                message += " The problem is at the limit of float64: scale the features or lower C."
        return Solution(
            problem=self.problem,
            certificate=certificate,
            status=status,
            backend=self.backend.name,
            method=answer.method,
            solver_status=answer.solver_status,
            claims_success=answer.claims_success,
            message=message,
            iterations=answer.iterations,
            timings=Timings(**self.seconds),
            options=answer.options,
        )
