"""`smo-textbook`: sequential minimal optimisation as Platt gave it, written to be read.

J. Platt, "Sequential Minimal Optimization: A Fast Algorithm for Training Support Vector Machines"
(1998). The names are the textbooks', and f(x) = sum alpha y K + b, where Platt has -b.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from qpsvm.backends.options import COUNT, POSITIVE, in_effect
from qpsvm.backends.protocol import Answer, Capabilities, Request
from qpsvm.base.arrays import Floats, Indices, dense
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.svm.classification import Problem

_LEAST_STEP = 1e-12  # A relative change of alpha below this is rounding, and no progress.
_MAX_STEPS = 1_000_000  # Where it stalls, it would otherwise run for days.
_OPTIONS = {"epsilon": POSITIVE, "max_iter": COUNT}


class Step(NamedTuple):
    """One step on the pair of rows (i, j). alpha and b are as they stand after it."""

    i: int
    j: int
    E_i: float  # the errors f(x) - y before the step
    E_j: float
    eta: float  # the curvature along the pair's line, K_ii + K_jj - 2 K_ij
    L: float  # alpha_j has to stay in [L, H]
    H: float
    alpha_i: float
    alpha_j: float
    b: float


class PlattSMO:
    """Platt's SMO on a two-class problem. It holds all of K.

    Parameters
    ----------
    problem : Problem
    epsilon : float
        A row passes the KKT test if its margin is within this of what its alpha demands.

    Examples
    --------
    >>> smo = PlattSMO(Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> for step in smo.steps():
    ...     print(step.i, step.j, step.eta, step.alpha_j, step.b)
    2 0 8.0 0.25 -2.0
    """

    def __init__(self, problem: Problem, epsilon: float = 1e-3) -> None:
        if not isinstance(problem, Problem):
            raise InputError(f"Platt's SMO solves a qpsvm.Problem, not a {type(problem).__name__}.")
        self.K = _kernel_matrix(problem)
        self.y, self.C, self.epsilon = problem.y, problem.bounds, epsilon
        self.alpha, self.b = np.zeros(problem.n_rows), 0.0
        self.E = -self.y  # the cache of errors f(x) - y, with f = 0 at the start
        self.random = np.random.default_rng(0)

    def steps(self) -> Iterator[Step]:
        """The outer loop: pass over all rows, then over the free ones until none changes."""
        examine_all = True
        while True:
            changed = False
            rows = np.flatnonzero(self.C) if examine_all else self.free_rows()
            for j in rows.tolist():
                if self.violates_kkt(j) and (step := self.examine(j)):
                    changed = True
                    yield step
            if examine_all and not changed:
                return
            examine_all = not changed

    def free_rows(self) -> Indices:
        return np.flatnonzero((self.alpha > 0) & (self.alpha < self.C))

    def violates_kkt(self, j: int) -> bool:
        """alpha < C demands a margin of at least 1, and alpha > 0 one of at most 1."""
        surplus = self.y[j] * self.E[j]  # y f(x) - 1
        too_near = surplus < -self.epsilon and self.alpha[j] < self.C[j]
        too_far = surplus > self.epsilon and self.alpha[j] > 0
        return too_near or too_far

    def examine(self, j: int) -> Step | None:
        """Take a step with the first partner of row j that makes progress."""
        for i in self.partners(j):
            if step := self.take_step(i, j):
                return step
        return None

    def partners(self, j: int) -> Iterator[int]:
        """First the free row whose error differs most, then the free rows, then all rows."""
        free = self.free_rows()
        if len(free) > 1:
            yield int(free[np.argmax(abs(self.E[free] - self.E[j]))])
        for rows in free, np.flatnonzero(self.C):
            yield from np.roll(rows, self.random.integers(len(self.y))).tolist()

    def take_step(self, i: int, j: int) -> Step | None:
        """Maximise the dual over alpha_i and alpha_j, keeping y.alpha = 0."""
        K, y, C, alpha = self.K, self.y, self.C, self.alpha
        old_i, old_j, E_i, E_j = alpha[i], alpha[j], self.E[i], self.E[j]
        if y[i] == y[j]:
            L, H = max(0, old_j + old_i - C[i]), min(C[j], old_j + old_i)
        else:
            L, H = max(0, old_j - old_i), min(C[j], C[i] + old_j - old_i)
        eta, slope = K[i, i] + K[j, j] - 2 * K[i, j], y[j] * (E_i - E_j)
        if i == j or L >= H or slope == 0:
            return None
        if eta > 0:
            new_j = min(max(old_j + slope / eta, L), H)
        elif slope > 0:  # The rows are the same point, so the dual is linear along their line.
            new_j = H
        else:
            new_j = L
        if abs(new_j - old_j) <= _LEAST_STEP * (new_j + old_j):
            return None
        new_i = old_i + y[i] * y[j] * (old_j - new_j)
        alpha[i] = _snapped(new_i, C[i], size=old_i + old_j + new_j)
        alpha[j] = _snapped(new_j, C[j], size=old_i + old_j + new_j)
        self.E += y[i] * (alpha[i] - old_i) * K[i] + y[j] * (alpha[j] - old_j) * K[j]

        # b puts a free row of the pair on its margin. If neither is free, it goes half way.
        free = [row for row in (i, j) if 0 < alpha[row] < C[row]]
        shift = self.E[free[0]] if free else (self.E[i] + self.E[j]) / 2
        self.b -= shift
        self.E -= shift
        return Step(i, j, *map(float, (E_i, E_j, eta, L, H, alpha[i], alpha[j], self.b)))


def _snapped(alpha: float, C: float, size: float) -> float:
    """Rounding must not leave a multiplier just off its bound, where it would count as free."""
    if alpha < _LEAST_STEP * size:
        return 0.0
    return C if alpha > C - _LEAST_STEP * size else alpha


def _kernel_matrix(problem: Problem) -> Floats:
    """K of the rows as they were given. A problem's own linear K is that of centred rows."""
    return dense(problem.X @ problem.X.T) if problem.linear else problem.gram.matrix()


class SmoTextbook:
    """`PlattSMO` as a backend. Untuned, it has Platt's epsilon of 0.001."""

    name = "smo-textbook"
    capabilities = Capabilities(
        "Platt's SMO as the textbooks give it, in plain NumPy",
        practical_rows=1000,
        memory=lambda problem: 8 * problem.n_rows**2,
        stoppable=True,
        needs_separable=True,
    )

    def solve(self, problem: Problem, request: Request) -> Answer:
        options: dict[str, Any] = {"epsilon": 1e-3, "max_iter": _MAX_STEPS}
        options |= in_effect(self.name, request.options, {"epsilon": request.tol / 10}, _OPTIONS)
        smo, count, stopped = PlattSMO(problem, options["epsilon"]), 0, None
        for count, _ in enumerate(smo.steps(), 1):
            if request.callback:
                request.callback(Answer(smo.alpha, smo.b, iterations=count))
            if count >= options["max_iter"] or request.expired():
                stopped = Status.TIME_LIMIT if request.expired() else Status.ITERATION_LIMIT
                break
        return Answer(
            smo.alpha,
            smo.b,
            solver_status="stopped" if stopped else "no pair makes progress",
            claims_success=not stopped,
            stopped=stopped,
            iterations=count,
            options=options,
        )


BACKENDS = [SmoTextbook()]
