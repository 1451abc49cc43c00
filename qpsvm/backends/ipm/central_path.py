"""Mehrotra's predictor-corrector method, on the normal equations.

With A = y (x, 1), z = (w, b) and E = diag(1, ..., 1, 0), each step solves

    (E + A^T D A) dz = A^T (alpha + D h) - E z

twice with one factor; `rows` gives D and h.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from qpsvm.backends.ipm import rows as R
from qpsvm.backends.ipm.design import Design
from qpsvm.backends.ipm.iterate import Iterate
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import Floats, Matrix
from qpsvm.certificate.status import Status
from qpsvm.dual.feasibility import EPS, best_intercepts
from qpsvm.kernels.factor import factor
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.classification import Problem

_FRUITLESS_STEPS = 5
_NEARLY_THERE = 1e-5  # below this gap, the true error is worth computing


def solve_through_factor(
    problem: Problem, request: Request, features: Matrix | None = None
) -> Answer:
    # Divergence overflows, and then ends as a stall.
    with serial_blas(), np.errstate(all="ignore"):
        if features is None:
            features = factor(problem.gram, stop=request.expired)
        if features is None:
            zero = np.zeros(problem.n_rows)
            return Answer(zero, None, None, "time limit", False, Status.TIME_LIMIT)
        return CentralPath(problem, features, request).run()


class CentralPath:
    def __init__(self, problem: Problem, features: Matrix, request: Request) -> None:
        self.problem, self.request = problem, request
        self.options = request.options_over(max_iter=600)
        self.owns_w = features is problem.gram.X
        self.design = Design.of(features, problem.y)
        self.steps = 0

    def run(self) -> Answer:
        """A warm start and settled rows are bets. If they stall, start again without them."""
        start = self.request.start
        point = self._cold() if start is None or not start.any() else self._warm(start)
        answer, error = self._follow(point)
        if answer.solver_status == "stalled" and (
            start is not None or point.design is not self.design
        ):
            point = self._cold()
            point.recalls_left = 0
            second, second_error = self._follow(point)
            answer = second if second.stopped or second_error <= error else answer
        return replace(answer, iterations=self.steps)

    def _cold(self) -> Iterate:
        mu = 100 / (self.problem.gram.diagonal.mean() or 1) if self.problem.hard_margin else 1.0
        return Iterate(self.design, self.problem.bounds, np.zeros(self.design.width), mu)

    def _warm(self, alpha: Floats) -> Iterate:
        """Start from this alpha's w, at the mu that its gap suggests."""
        y, bounds = self.problem.y, self.problem.bounds
        z = self.design.transposed @ alpha
        z[-1] = 0
        scores = y * (self.design.A @ z)
        z[-1] = sum(best_intercepts(scores, y, bounds)) / 2
        lead = y * (scores + z[-1]) - 1
        if self.problem.hard_margin:
            return Iterate(self.design, bounds, z, alpha.max() * max(-lead.min(), 0.01))
        gap = alpha @ np.maximum(lead, 0) + (bounds - alpha) @ np.maximum(-lead, 0)
        mu = max(gap, 1e-4 * alpha.sum()) / bounds.sum()
        return Iterate(self.design, bounds, z, mu) if mu < 1 else self._cold()

    def _answer(self, point: Iterate, word: str, stopped: Status | None = None) -> Answer:
        w, b = (point.z[:-1], float(point.z[-1])) if self.owns_w else (None, None)
        done = word == "converged"
        return Answer(point.alpha, b, w, word, done, stopped, self.steps, options=self.options)

    def _follow(self, point: Iterate) -> tuple[Answer, float]:
        """Return the best answer on the way, and its error."""
        request, best, least, fruitless = self.request, None, math.inf, 0
        while fruitless < _FRUITLESS_STEPS and not point.thrashing:
            if request.expired():
                return self._answer(point, "time limit", Status.TIME_LIMIT), least
            if self.steps >= self.options["max_iter"]:
                return self._answer(point, "iteration limit", Status.ITERATION_LIMIT), least
            predicted_dm = _step(point)
            if predicted_dm is None:
                break
            self.steps += 1
            if request.callback:
                request.callback(self._answer(point, "running"))
            if point.recall():
                continue
            point.settle(predicted_dm)
            if point.products < _NEARLY_THERE * point.primal:
                error = _error(point)
                if error <= request.tol / 10:
                    return self._answer(point, "converged"), error
                fruitless += bool(point.products < 1e-5 * error * point.primal)
                if error < least:
                    best, least = self._answer(point, "stalled"), error
        return best or self._answer(point, "stalled"), least


def _error(point: Iterate) -> float:
    """The relative gap, with what else the certificate and an accurate w demand."""
    point.refresh()
    residual = point.residual(point.state[R.ALPHA])
    gap = point.true_products + residual[:-1] @ residual[:-1] / 2
    return max(
        float(gap / point.primal + abs(residual[-1]) / point.total_alpha),
        # Where the slacks are most of the objective, the gap says little about w.
        float(1e-3 * gap / max(point.w_square, 1e-7 * point.primal)),
        0 if point.soft else 1 - float(point.state[R.MARGIN].min()),
    )


def _factorised(point: Iterate) -> Floats | None:
    square = point.design.weighted_square(point.state[R.D])
    diagonal, ridge = square.diagonal() + 1, 4 * EPS
    diagonal[-1] = square[-1, -1]
    while ridge < 1:
        square.flat[:: len(square) + 1] = diagonal * (1 + ridge)
        upper, failed = lapack.dpotrf(square.T, clean=False)
        if not failed:
            return upper
        ridge *= 100
    return None


def _direction(point: Iterate, upper: Floats) -> tuple[Floats, Floats, float, float]:
    """Return dz, dm, the longest step along them, and the products' second-order term."""
    dz = lapack.dpotrs(upper, point.residual(point.state[R.PULL]))[0]
    dm = point.design.A @ dz
    second_order = R.direct(point.state, dm, point.soft)
    return dz, dm, 1 / max(float(point.state[R.RATIO].max()), 0.1), second_order


def _step(point: Iterate) -> Floats | None:
    """Take one step and return the predictor's dm, or None if rounding forbids a step."""
    upper = _factorised(point)
    if upper is None or not 1e-250 < point.products < 1e250:
        return None
    _, predicted_dm, reach, second_order = _direction(point, upper)
    reach = min(1.0, reach)
    left = min(1.0, max(0.1, 1 - reach + reach**2 * second_order / point.products))
    mu = max(left**3 * point.mu, point.least_mu)
    # After a short predictor its second-order term overshoots, so only part of it is used.
    R.correct(point.state, mu, min(1.0, 1.5 * reach), point.soft)
    dz, dm, length, second_order = _direction(point, upper)
    if not math.isfinite(second_order):
        return None
    point.advance(dz, dm, min(1.0, 0.99 * length))
    return predicted_dm
