"""One way through for every problem: presolve, run the backend, verify, polish, award a status."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.backends import Answer, Backend, Request, get_backend
from qpsvm.backends.admission import load_solver, refusal
from qpsvm.backends.protocol import QP_KIND
from qpsvm.backends.registry import AutoForQP
from qpsvm.base.errors import InputError, NotOptimalWarning
from qpsvm.base.inputs import as_positive, as_tolerance
from qpsvm.certificate.status import Status
from qpsvm.machine.threads import serial_blas
from qpsvm.qp.problem import QP
from qpsvm.solving.solution import Progress, Solution, Timings
from qpsvm.solving.statuses import status_of, with_plain_fields
from qpsvm.solving.steps import Steps
from qpsvm.solving.svm_steps import SVMSteps
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.verification import no_worse


def solve(
    problem: Any,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    polish: bool = True,
    *,
    presolve: bool = True,
    start: Any = None,
    callback: Callable[[Progress], object] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve an SVM or a convex QP, and verify the answer. Warn unless it is optimal.

    Parameters
    ----------
    problem : an SVM problem, a QP, a qpsolvers.Problem, or a cvxpy.Problem that is a QP
    backend : str or Backend
        One of `backend_names()`, "file.py:Name", or an object of your own.
    tol : float
        The relative duality gap and residuals that count as optimal.
    time_limit : float, optional
        Seconds, not counting imports and compilation. The last step and the certificate come on
        top. Only backends that declare themselves `stoppable` keep to it.
    polish : bool
        Refine an answer that is already near the optimum. `solution.unpolished` is the backend's.
    presolve : bool
        Centre and scale an SVM's rows for the backend, and look first for a proof that no hard
        margin exists. Without it, the backend sees the problem as it was stated.
    start : array, optional
        An alpha to begin from, which is made feasible first; for a QP, an x.
    callback : callable, optional
        Receives a `Progress` as the solver runs. An exception in it ends the solve.
    options : mapping, optional
        The backend's native options. `{"tuned": False}` leaves a library at its own defaults.

    Returns
    -------
    Solution
        Its status is `optimal` only if its certificate holds, whatever the solver claims.

    Raises
    ------
    InputError
        If an argument is wrong, or the backend cannot take the problem on this machine.

    Examples
    --------
    >>> import qpsvm
    >>> solution = qpsvm.solve(qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> print(solution.status, solution.w.round(6))
    optimal [0.5 0.5]
    """
    run = Run(problem, backend, tol, time_limit, callback, presolve=presolve)
    solution = run.conclude(run.ask_backend(start, options), polish)
    warn_unless_optimal(solution)
    return solution


def attempt(
    problem: Any,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    polish: bool = True,
    *,
    presolve: bool = True,
    start: Any = None,
    callback: Callable[[Progress], object] | None = None,
    options: Mapping[str, Any] | None = None,
    aim: float | None = None,
) -> Solution:
    """`solve`, without the warning. The backend aims at `aim`, and is verified at `tol`."""
    run = Run(problem, backend, tol, time_limit, callback, presolve=presolve)
    return run.conclude(run.ask_backend(start, options, aim=aim), polish)


def warn_unless_optimal(solution: Solution) -> None:
    if solution.status is not Status.OPTIMAL or solution.message:
        message = f"{solution.backend} ended with the status {solution.status}. {solution.message}"
        warnings.warn(message, NotOptimalWarning, stacklevel=3)


def as_problem(problem: Any, remedy: str = "") -> Any:
    """Return one of our problems as it is, and one of qpsolvers or cvxpy as a `QP`."""
    if isinstance(problem, SVMProblem | QP):
        return problem
    from qpsvm.qp.conversion import as_qp

    if (qp := as_qp(problem)) is not None:
        return qp
    remedy = remedy or "Build one with qpsvm.Problem(X, y, C, kernel) or qpsvm.QP(P, q, G, h)."
    raise InputError(f"Expected a qpsvm.Problem or QP, not a {type(problem).__name__}. {remedy}")


class Run:
    """One solve, in two halves: `ask_backend` for the answer, and `conclude` to judge it."""

    def __init__(
        self,
        problem: Any,
        backend: str | Backend,
        tol: float,
        time_limit: float | None,
        callback: Callable[[Progress], object] | None = None,
        presolve: bool = True,
    ) -> None:
        self.problem = problem = as_problem(problem)
        self.backend = get_backend(backend, problem.kind)
        if reason := refusal(problem, self.backend):
            raise InputError(f"{self.backend.name} cannot take this problem: {reason}.")
        if callback is not None and not callable(callback):
            raise InputError(f"`callback` must be a function of one argument, not {callback!r}.")
        self.tol, self.callback = as_tolerance(tol), callback
        allowed = math.inf if time_limit is None else as_positive(time_limit, "time_limit")
        self.callback_error: Exception | None = None
        self.ran, self.error = True, ""
        self.seconds = {"build": 0.0, "solve": 0.0, "polish": 0.0, "verify": 0.0}
        self.steps: Steps
        load_solver(self.backend)
        if problem.kind == QP_KIND:
            from qpsvm.solving.qp_steps import QPSteps

            self.steps = QPSteps(problem, verifies_itself=type(self.backend) is AutoForQP)
            self._start_clock(allowed)
        else:
            self._start_clock(allowed)
            self.steps = SVMSteps(problem, self.backend.capabilities, presolve)
            self._lap("build")

    def _start_clock(self, allowed: float) -> None:
        self.request = Request(self.tol, deadline=time.monotonic() + allowed)
        self.lap_began = time.perf_counter()

    def _lap(self, step: str | None) -> None:
        """Add the time since the last lap to this step, or to none."""
        began, self.lap_began = self.lap_began, time.perf_counter()
        if step:
            self.seconds[step] += self.lap_began - began

    def ask_backend(
        self,
        start: Any = None,
        options: Mapping[str, Any] | None = None,
        aim: float | None = None,
    ) -> Answer:
        """Return the backend's answer, checked."""
        if options is not None and not isinstance(options, Mapping):
            raise InputError(f"`options` must be a dict of names and values, not {options!r}.")
        start = None if start is None else self.steps.start(start)
        has_optimum = self.steps.screen(self.request)
        self._lap("verify")
        if has_optimum is False:
            self.ran = False
            return self._no_answer("not run")
        self.request = Request(
            aim or self.tol,
            start,
            self.request.deadline,
            self._report if self.callback else None,
            options or {},
            bool(has_optimum),
        )
        return self._guarded(lambda: self.backend.solve(self.steps.given, self.request))

    def _guarded(self, call: Callable[[], Answer | None]) -> Answer:
        """Call the backend. Whatever it returns or raises becomes an answer that can be judged."""
        try:
            answer = call()
        except (InputError, KeyboardInterrupt, SystemExit, CancelledError):
            raise
        except BaseException as error:  # A panic in a Rust library is no Exception.
            self.error = type(error).__name__
            answer = self._no_answer(f"{self.error}: {error}")
        if self.callback_error:
            raise self.callback_error
        self._lap("solve")
        if not isinstance(answer, Answer):
            kind = type(answer).__name__
            return self._no_answer(f"no answer: solve must return a qpsvm.Answer, not {kind}")
        try:
            answer = with_plain_fields(answer)
        except (ArithmeticError, TypeError, ValueError) as error:
            return self._no_answer(f"unusable answer: {error}")
        built = min(answer.build_seconds, self.seconds["solve"])
        self.seconds["solve"] -= built
        self.seconds["build"] += built
        try:
            return self.steps.checked(answer)
        except (ArithmeticError, TypeError, ValueError) as error:
            failure = self._no_answer(f"{answer.solver_status} (unusable answer: {error})".strip())
            return failure.but(claims=answer.claims, iterations=answer.iterations)

    def _no_answer(self, reason: str) -> Answer:
        empty = self.steps.empty_answer()
        return empty.but(solver_status=reason, claims_success=False, stopped=Status.FAILED)

    def _report(self, answer: Answer) -> None:
        """Pass the answer so far to the caller's callback, off the clock."""
        assert self.callback
        self._lap("solve")
        # The backend goes on writing to its arrays, and the bounds may be read much later.
        arrays = {name: v.copy() for name, v in vars(answer).items() if isinstance(v, np.ndarray)}
        kept = answer.but(**arrays)
        progress = Progress(
            answer.iterations or 0,
            self.seconds["solve"],
            lambda: self.steps.certify(self.steps.checked(kept), self.tol),
        )
        try:
            self.callback(progress)
        except Exception as error:  # It is the caller's, and no failure of the backend.
            self.callback_error = error
            raise
        self._lap(None)

    def conclude(self, answer: Answer, polish: bool) -> Solution:
        """Judge the answer. If it falls short and the backend offers another try, judge that."""
        first, retry = self._judge(answer, polish), answer.retry
        unfinished = first.status in (Status.INACCURATE, Status.ITERATION_LIMIT)
        if not unfinished or not retry or self.request.options or self.request.expired():
            return first
        start = self.steps.start(first.x if self.problem.kind == QP_KIND else first.alpha)
        second = self._judge(self._guarded(lambda: retry(start)), polish)
        if second.status is Status.FAILED:
            return first
        if not second.has_answer or no_worse(second.certificate, first.certificate):
            return second
        return first

    def _judge(self, answer: Answer, polish: bool) -> Solution:
        steps = self.steps
        self._lap(None)
        with serial_blas(), np.errstate(all="ignore"):  # What overflows fails its checks.
            own = best = steps.certify(answer, self.tol)
            self._lap("verify")
            is_point = answer.stopped is not Status.FAILED and not answer.claims
            if polish and is_point and not self.request.expired():
                best = self._polished(answer, own)
                self._lap("polish")
            if not best.ok:
                proof = steps.disprove(answer, best, self.request)
                self._lap("verify")
                if proof:
                    return self._solution(answer, proof)
        if best is own:
            return self._solution(answer, own)
        unpolished = self._solution(answer, own)
        unpolished = replace(unpolished, timings=replace(unpolished.timings, polish=0.0))
        return self._solution(answer, best, unpolished)

    def _polished(self, answer: Answer, certificate: Any) -> Any:
        try:
            return self.steps.polish(answer, certificate, self.request)
        except CancelledError:
            raise
        except Exception:  # Polishing is a gain if it works, and must never cost the answer.
            return certificate

    def _solution(
        self, answer: Answer, certificate: Any, before_polish: Solution | None = None
    ) -> Solution:
        status, message = status_of(answer, certificate, self.steps, self.request)
        return Solution(
            problem=self.problem,
            certificate=certificate,
            status=status,
            backend=self.backend.name,
            method=answer.method,
            solver_status=answer.solver_status,
            claim=answer.claims or (Status.OPTIMAL if answer.claims_success else None),
            message=message,
            iterations=answer.iterations,
            timings=Timings(**self.seconds),
            options=answer.options,
            before_polish=before_polish,
            ran=self.ran,
            error=self.error,
        )
