"""Many SVM problems of one model on row views of one Gram, solved and certified together.

Our own SMO solves and examines them in compiled code. A problem that suits another method, or
whose answer that examination does not prove, goes through the pipeline of a single solve.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from qpsvm.backends import Backend, get_backend
from qpsvm.backends.admission import load_solver
from qpsvm.base.arrays import Floats, Indices, Mask
from qpsvm.certificate.status import Status
from qpsvm.dual.batch import Limits
from qpsvm.dual.choice import Shape
from qpsvm.dual.problem import least_beta
from qpsvm.dual.smo.solver import NO_STEP_LIMIT, STEPS
from qpsvm.kernels.gram import Gram
from qpsvm.machine.threads import map_shared, serial_blas
from qpsvm.solving.batch_answers import DEGENERATE, VIOLATION, Batch, Single
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.tasks import Tasks
from qpsvm.svm.verification import certify

__all__ = ["Batch", "Tasks", "solve_batch"]

_OWN = "auto", "smo", "ipm"  # These are safe on several threads.
_COUNTING = (*_OWN, "libsvm", "onedal")  # These have the option max_iter.
_TIGHTER_GAPS = 1e-10, 1e-12, 1e-14  # A small gap can hide one row that is off its margin.
_MOST_GROWTH_FOR_SMO = 4.0  # of C. After more, `ipm` is quicker than a warm start, where it suits.
_AN_INSTANT = 1e-9  # A limit must be positive, so this stands for no time or no steps left.
# On so few rows, the steps down to the rounding error cost less than the call itself. Examples that
# people check by hand then come out exact.
_MOST_EXACT_ROWS, _EXACT_VIOLATION = 64, 1e-12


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
    batch = Batch(model, gram, tasks, tol, max_violation)
    with serial_blas():
        _BatchRun(batch, backend, time_limit, max_iter, progress).solve(start)
    batch.gather_answers()
    return batch


class _BatchRun:
    def __init__(
        self,
        batch: Batch,
        backend: Backend,
        time_limit: float | None,
        max_iter: int | None,
        progress: Callable[[int, int], object] | None,
    ) -> None:
        self.batch, self.solved, self.backend = batch, batch.solved, backend
        self.max_violation = batch.max_violation
        self.deadline = None if time_limit is None else time.monotonic() + time_limit
        self.max_iter, self.progress, self.n_done = max_iter, progress, 0
        self.progress_lock = threading.Lock()

    def solve(self, start: Floats | None) -> None:
        solved, name, everything = self.solved, self.backend.name, np.arange(len(self.batch.tasks))
        start = None if start is None else least_beta(solved.duals.sign, start)
        shape = Shape(solved.gram, solved.duals, int(solved.sizes.min()), self.max_iter is not None)
        suits_ipm = name == "auto" and shape.suits_ipm
        trial_work = shape.smo_trial_work if suits_ipm and len(everything) > 1 else 0.0

        # 1. The tasks that do not suit SMO go through the pipeline. SMO is quick on those that
        # follow them with a somewhat larger C, unless no hard margin may exist.
        is_single = np.isinf(self.batch.tasks.parameters.get("C", np.zeros(len(everything))))
        if name not in ("auto", "smo"):
            is_single[:] = True
        elif suits_ipm and not trial_work:
            is_single |= solved.growths < 1
            self._solve_singly(everything[is_single], start)
            is_single |= (solved.growths > _MOST_GROWTH_FOR_SMO) & ~self._repeats_a_solved_task()
        if is_single.any():
            unsolved = [k for k in everything[is_single] if k not in self.batch.singles]
            self._solve_singly(np.array(unsolved, int), start)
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
        limits = Limits(aim, self._most_steps(), trial_work or math.inf)
        solved.solve(chosen, limits, start, not shape.is_narrow, stop, report)

        # 3. Whatever is not proved yet goes on through the pipeline, from SMO's answer.
        figures = solved.verdicts.figures[chosen]
        is_proved = (solved.verdicts.conclusive[chosen] > 0) & (figures[:, DEGENERATE] == 0)
        is_proved &= figures[:, VIOLATION] <= self.max_violation
        if not is_proved.all():
            self.progress = None
            self._solve_singly(chosen[~is_proved], solved.beta)

    def _repeats_a_solved_task(self) -> Mask:
        """Once no variable is on its bound, a larger C changes nothing."""
        solved = self.solved
        at_bound = (abs(solved.beta) >= solved.duals.bounds) & (solved.beta != 0)
        is_slack = ~np.logical_or.reduceat(at_bound, solved.duals.starts[:-1])
        heads = np.maximum.accumulate(np.where(solved.growths < 1, np.arange(len(is_slack)), 0))
        return is_slack[heads] & (solved.duals.totals[:, 0] == 0)

    def _most_steps(self) -> int:
        if self._expired():
            return 0
        return NO_STEP_LIMIT if self.max_iter is None else self.max_iter

    def _starts_after(self, is_single: Mask, start: Floats | None) -> Floats:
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
            with self.progress_lock:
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
        alpha = None if start is None else problem.alpha_of(start[span])
        solution = self._attempt(problem, self.batch.tol, alpha, steps_before)
        certificate = self._within_max_violation(problem, solution.certificate, steps_before)
        solved.beta[span] = certificate.findings.beta
        solved.counts[k, STEPS] += solution.iterations or 0
        self.batch.singles[k] = Single(
            certificate, solution.status, solution.message, solution.method
        )
        self._report(1)

    def _within_max_violation(
        self, problem: SVMProblem, best: SVMCertificate, steps_before: int
    ) -> SVMCertificate:
        """Solve on to tighter gaps until the worst pair's violation is small enough too."""
        tol = self.batch.tol
        for gap in (gap for gap in _TIGHTER_GAPS if gap < tol):
            if not best.ok or best.degenerate or best.violation <= self.max_violation:
                break
            found = self._attempt(problem, gap, best.alpha, steps_before).certificate
            found = certify(problem, found.alpha, found.centred_b, found.w, tol)
            if found.ok and found.violation < best.violation:
                best = found
        return best

    def _attempt(
        self, problem: SVMProblem, tol: float, start: Floats | None, steps_before: int
    ) -> Solution:
        def solve(**more: Any) -> Solution:
            left = None if self.deadline is None else self.deadline - time.monotonic()
            return attempt(problem, self.backend, tol, left and max(left, _AN_INSTANT), **more)

        if self.max_iter is None or self.backend.name not in _COUNTING:
            return solve(start=start)

        steps: float = self.max_iter
        if self.backend.name in _OWN:
            steps = max(steps - steps_before, _AN_INSTANT)
        # Polishing would take steps beyond the limit, so only a solve that ends by itself gets it.
        first = solve(polish=False, start=start, options={"max_iter": steps})
        if first.status is Status.ITERATION_LIMIT or not first.has_answer:
            return first
        return first if first.certificate.ok else solve(start=start, options={"max_iter": steps})
