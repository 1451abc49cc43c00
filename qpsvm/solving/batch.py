"""Many SVM problems of one model on row views of one Gram, solved and certified together.

Our own SMO solves and examines them in compiled code. A problem that suits another method, or
whose answer that examination does not prove, goes through the pipeline of a single solve.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpsvm.backends import Backend, get_backend
from qpsvm.backends.admission import load_solver
from qpsvm.base.arrays import Floats, Indices
from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status
from qpsvm.dual.batch import SolvedDuals
from qpsvm.dual.choice import is_narrow, suits_ipm
from qpsvm.dual.problem import dual_at
from qpsvm.dual.residuals import Figures
from qpsvm.dual.smo.settings import SETTINGS as SMO
from qpsvm.dual.smo.solver import STEPS
from qpsvm.kernels.gram import Gram
from qpsvm.machine.threads import map_shared, serial_blas
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.reading import read_findings, summary_of
from qpsvm.svm.tasks import Tasks
from qpsvm.svm.verification import certify

__all__ = ["Batch", "Tasks", "solve_batch"]

_OWN = "auto", "smo", "ipm"  # These are safe on several threads.
_TIGHTER_GAPS = 1e-10, 1e-12, 1e-14  # A small gap can hide one row that is off its margin.
_VIOLATION, _DEGENERATE = Figures._fields.index("violation"), Figures._fields.index("degenerate")
_NO_STEP_LIMIT = 2**62
# On so few rows, the steps down to the rounding error cost less than the call itself. Examples that
# people check by hand then come out exact.
_MOST_EXACT_ROWS, _EXACT_VIOLATION = 64, 1e-12


class _Single(NamedTuple):
    """What is kept of a task that went through the pipeline."""

    certificate: SVMCertificate
    status: Status
    message: str
    method: str


class Batch:
    """The answers to some `Tasks`.

    Attributes
    ----------
    coefficients, fitted_values : arrays
        Each row's weight in f, and f itself, aligned with `tasks.rows`.
    centred_b, b : arrays
        Each task's intercept about the Gram's origin, and about zero.
    rho : array
        Half the distance between the two levels of a nu model: its margin or its epsilon.
    ok, degenerate, violations, iterations : arrays
        Whether each answer is proved optimal, whether its w is 0, its worst pair's KKT violation,
        and the solver's count of steps.
    """

    def __init__(self, model: type[SVMProblem], gram: Gram, tasks: Tasks, tol: float) -> None:
        self.model, self.tasks, self.tol = model, tasks, tol
        self.gram, self.origin, self.convexity, self.linear = (
            gram,
            gram.origin,
            gram.convexity,
            gram.linear,
        )
        self.solved = SolvedDuals(gram, model.build_duals(gram, tasks), tol)
        self.target_offset = model.target_offset(tasks.y)
        self.singles: dict[int, _Single] = {}

    def _finish(self) -> None:
        """Gather the answers of both routes into arrays."""
        solved, tasks, verdicts = self.solved, self.tasks, self.solved.verdicts
        first, last = verdicts.levels[:, 0], verdicts.levels[:, -1]
        self.centred_b, self.rho = (first + last) / 2 + self.target_offset, (first - last) / 2
        self.ok, self.iterations = verdicts.conclusive > 0, solved.counts[:, STEPS].astype(int)
        self.violations, self.degenerate = (
            verdicts.figures[:, _VIOLATION].copy(),
            verdicts.figures[:, _DEGENERATE] > 0,
        )
        self._per_row = len(solved.beta) // len(tasks.rows)
        self.coefficients = (
            solved.beta if self._per_row == 1 else solved.beta[::2] + solved.beta[1::2]
        )
        for k, (certificate, *_) in self.singles.items():
            self.ok[k], self.degenerate[k], self.violations[k] = (
                certificate.ok,
                certificate.degenerate,
                certificate.violation,
            )
            self.centred_b[k], self.rho[k] = (
                certificate.centred_b,
                certificate.rho or certificate.epsilon or 0,
            )

    @property
    def fitted_values(self) -> Floats:
        duals = self.solved.duals
        scores = self.solved.scores - duals.target if duals.homogeneous else self.solved.scores
        values = scores[:: self._per_row] + self.tasks.spread(self.centred_b)
        for k, single in self.singles.items():
            values[self.tasks.span(k)] = single.certificate.values
        return values

    @property
    def b(self) -> Floats:
        if not self.linear or not self.origin.any():
            return self.centred_b
        return self.centred_b - np.array([self.w(k) @ self.origin for k in range(len(self.tasks))])

    def w(self, k: int) -> Floats:
        """Return the w of task k, for the linear kernel."""
        if k in self.singles:
            w = self.singles[k].certificate.w
            assert w is not None
            return w
        offset = self._w_offset(k)
        return self._dual_w(k) if offset is None else self._dual_w(k) + offset

    def _dual_w(self, k: int) -> Floats:
        span = self.tasks.span(k)
        support = np.flatnonzero(self.coefficients[span])
        return self.gram.X[self.tasks.rows[span][support]].T @ self.coefficients[span][support]

    def _w_offset(self, k: int) -> Floats | None:
        return self.model.w_offset(self.gram, self.solved.duals.totals[k]) if self.linear else None

    def values(self, rows: Indices, tasks: slice | Indices = slice(None)) -> Floats:
        """Return f of some tasks on these rows of the Gram, one line for each task."""
        chosen = np.arange(len(self.tasks))[tasks]
        with serial_blas():
            if self.linear:
                X = self.gram.X[rows]
                return np.array([X @ self.w(k) for k in chosen]) + self.centred_b[chosen, None]
            return (
                self.solved.products(rows, chosen, self.solved.beta) + self.centred_b[chosen, None]
            )

    def release(self) -> None:
        """Let go of K and, unless the kernel is linear, of X. `values` no longer works then."""
        del self.solved.gram
        if not self.linear:
            del self.gram

    def status(self, k: int) -> Status:
        return self.singles[k].status if k in self.singles else Status.OPTIMAL

    def message(self, k: int) -> str:
        return self.singles[k].message if k in self.singles else ""

    def certificate(self, k: int) -> SVMCertificate:
        """Return the certificate of task k, with its rows in the task's order."""
        if k in self.singles:
            return self.singles[k].certificate
        findings = self.solved.findings(k, self._dual_w(k) if self.linear else None)
        variables, y = dual_at(self.solved.duals, k), self.tasks.y[self.tasks.span(k)]
        return read_findings(
            self.model.terms,
            variables,
            findings,
            y,
            self.target_offset,
            self._w_offset(k),
            self.origin,
            self.convexity,
        )

    def summaries(self) -> list[Certificate]:
        """Return each task's certificate without its rows."""
        hard = np.isinf(self.tasks.parameters.get("C", np.zeros(len(self.tasks)))).tolist()
        return [
            self.singles[k].certificate.summary()
            if k in self.singles
            else summary_of(self.model.terms, Figures(*figures), self.tol, hard[k], self.convexity)
            for k, figures in enumerate(self.solved.verdicts.figures.tolist())
        ]

    def problem(self, k: int) -> SVMProblem:
        """Return task k as a problem of its own."""
        gram, span = self.gram, self.tasks.span(k)
        rows = self.tasks.rows[span]
        if not np.array_equal(rows, gram.all_rows):
            X = gram.given_X[np.ix_(rows, rows)] if gram.precomputed else gram.given_X[rows]
            gram = gram.changed(X, gram.kernel, origin=gram.origin)
        parameters = {name: float(values[k]) for name, values in self.tasks.parameters.items()}
        classes = np.array([-1, 1]) if self.model.terms.task == "classification" else None
        return self.model.on_gram(
            gram, self.tasks.y[span], self.tasks.weights[span], parameters, classes
        )


def solve_batch(
    model: type[SVMProblem],
    gram: Gram,
    tasks: Tasks,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    max_violation: float = math.inf,
    time_limit: float | None = None,
    max_iter: int | None = None,
    start: Floats | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Batch:
    """Solve every task. One that fails or is infeasible raises nothing, but has its status.

    A task that is the one before it with a larger C starts from that one's answer. Otherwise
    `start`, which is like `Batch.coefficients`, serves. `max_violation` bounds the worst pair's
    KKT violation, in the units of f. `time_limit` holds for all tasks together, and `max_iter`
    for each. `progress` gets the counts of finished tasks and of all, on any thread.
    """
    backend = get_backend(backend)
    load_solver(backend)
    batch = Batch(model, gram, tasks, tol)
    with serial_blas():
        _BatchRun(batch, backend, max_violation, time_limit, max_iter, progress).solve(start)
    batch._finish()
    return batch


class _BatchRun:
    def __init__(
        self,
        batch: Batch,
        backend: Backend,
        max_violation: float,
        time_limit: float | None,
        max_iter: int | None,
        progress: Callable[[int, int], object] | None,
    ) -> None:
        self.batch, self.solved, self.backend, self.max_violation = (
            batch,
            batch.solved,
            backend,
            max_violation,
        )
        self.deadline = None if time_limit is None else time.monotonic() + time_limit
        self.max_iter, self.progress, self.n_done = max_iter, progress, 0

    def solve(self, start: Floats | None) -> None:
        solved, name, everything = self.solved, self.backend.name, np.arange(len(self.batch.tasks))
        start = None if start is None else self._beta_of(start)
        shape = solved.gram, int(solved.sizes.min()), float(solved.duals.bounds.mean())

        # 1. The tasks that do not suit SMO go through the pipeline. SMO is quick on those that
        # follow them with a somewhat larger C, unless no hard margin may exist.
        is_single = np.isinf(self.batch.tasks.parameters.get("C", np.zeros(len(everything))))
        if name not in ("auto", "smo"):
            is_single[:] = True
        elif name == "auto" and suits_ipm(*shape):
            is_single |= (solved.growths < 1) | (solved.growths > SMO.most_bound_growth)
        if is_single.any():
            self._solve_singly(everything[is_single], start)
            start = self._starts_after(is_single, start)

        # 2. SMO solves and examines the others.
        chosen = everything[~is_single]
        if not len(chosen):
            return
        stop = None if self.deadline is None else self._expired
        report = self._report if self.progress else None
        aim = self.max_violation
        if len(solved.gram.all_rows) <= _MOST_EXACT_ROWS:
            aim = min(aim, _EXACT_VIOLATION)
        solved.solve(chosen, aim, self._most_steps(), start, not is_narrow(*shape), stop, report)

        # 3. Whatever is not proved yet goes on through the pipeline, from SMO's answer.
        figures = solved.verdicts.figures[chosen]
        is_proved = (solved.verdicts.conclusive[chosen] > 0) & (figures[:, _DEGENERATE] == 0)
        is_proved &= figures[:, _VIOLATION] <= self.max_violation
        if not is_proved.all():
            self.progress = None
            self._solve_singly(chosen[~is_proved], solved.beta)

    def _most_steps(self) -> int:
        if self._expired():
            return 0
        return _NO_STEP_LIMIT if self.max_iter is None else self.max_iter

    def _beta_of(self, coefficients: Floats) -> Floats:
        sign = self.solved.duals.sign
        return sign * np.maximum(sign * np.repeat(coefficients, len(sign) // len(coefficients)), 0)

    def _starts_after(self, is_single: Floats, start: Floats | None) -> Floats:
        """Each task that follows a solved one begins from its answer, grown with its bounds."""
        solved, starts = self.solved, self.solved.duals.starts
        start = np.zeros(len(solved.beta)) if start is None else start.copy()
        for k in np.flatnonzero(is_single[:-1] & ~is_single[1:] & (solved.growths[1:] > 0)):
            start[starts[k + 1] : starts[k + 2]] = (
                solved.growths[k + 1] * solved.beta[starts[k] : starts[k + 1]]
            )
            solved.growths[k + 1] = 0
        return start

    def _expired(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def _report(self, n_new: int) -> None:
        if self.progress:
            self.n_done += n_new
            self.progress(self.n_done, len(self.batch.tasks))

    def _solve_singly(self, chosen: Indices, start: Floats | None) -> None:
        if self.backend.name in _OWN:
            map_shared(lambda k: self._solve_one(k, start), chosen.tolist())
        else:
            for k in chosen.tolist():
                self._solve_one(k, start)

    def _solve_one(self, k: int, start: Floats | None) -> None:
        solved, problem = self.solved, self.batch.problem(k)
        span, steps_before = slice(*solved.duals.starts[k : k + 2]), int(solved.counts[k, STEPS])
        solution = self._attempt(
            problem,
            self.batch.tol,
            None if start is None else problem.alpha_of(start[span]),
            steps_before,
        )
        certificate = solution.certificate
        for gap in _TIGHTER_GAPS:
            if (
                gap < self.batch.tol
                and certificate.ok
                and not certificate.degenerate
                and certificate.violation > self.max_violation
            ):
                found = self._attempt(problem, gap, certificate.alpha, steps_before).certificate
                found = certify(problem, found.alpha, found.centred_b, found.w, self.batch.tol)
                certificate = (
                    found if found.ok and found.violation < certificate.violation else certificate
                )
        solved.beta[span] = certificate.findings.beta
        solved.counts[k, STEPS] += solution.iterations or 0
        self.batch.singles[k] = _Single(
            certificate, solution.status, solution.message, solution.method
        )
        self._report(1)

    def _attempt(
        self, problem: SVMProblem, tol: float, start: Floats | None, steps_before: int
    ) -> Solution:
        seconds = None if self.deadline is None else max(self.deadline - time.monotonic(), 1e-9)
        if self.max_iter is None or self.backend.name not in (*_OWN, "libsvm", "onedal"):
            return attempt(problem, self.backend, tol, seconds, start=start)
        # Polishing would take steps beyond the limit. A budget below one step allows none.
        options = {
            "max_iter": max(self.max_iter - steps_before, 0.5)
            if self.backend.name in _OWN
            else self.max_iter
        }
        first = attempt(
            problem, self.backend, tol, seconds, polish=False, start=start, options=options
        )
        if first.status is Status.ITERATION_LIMIT or not first.has_answer:
            return first
        return replace(
            attempt(problem, self.backend, tol, seconds, start=first.alpha),
            iterations=first.iterations,
        )
