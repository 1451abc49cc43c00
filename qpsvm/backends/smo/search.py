"""The outer level of SMO, which stores no more of K than one block.

A round takes the free rows and the worst violators, solves their block, and updates t on the
other active rows by one tiled product. Rows far from violating are parked, and brought up to date
once at the end. The search runs in float32 down to a coarse violation. The finish runs in float64
on the rows near the margin, and uses |change of f(x)| <= |change of w| |phi(x)| to leave the rest.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from qpsvm.arrays import Floats, Indices
from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo.block import solve_block
from qpsvm.backends.smo.survey import Survey, clearances, least, look_over
from qpsvm.duality import EPS
from qpsvm.machine.simd import TAG_LIMIT
from qpsvm.machine.threads import serial_blas
from qpsvm.problem import Problem
from qpsvm.status import Status
from qpsvm.subproblem import Subproblem, block_capacity, signed_box

import os

T = lambda k, d: float(os.environ.get(k, d))
ONE_BLOCK_ROWS = 300
_NEW_ROWS = int(T("NEW", 384))
_COARSE = T("COARSE", 2e-3)
_BAND = T("BAND", 5)
_PARK = T("PARK", 0.5)
_INNER = T("INNER", 0.1)
TRACE = T("TRACE", 0)
_FRUITLESS_ROUNDS = 5
_SINGLE_ROUNDING = 2e-7


class _Halt(Exception):
    def __init__(self, word: str, status: Status | None = None) -> None:
        self.word, self.status = word, status


class Search:
    """`give_up` may end the search. It is told by how much the blocks have outweighed the rest."""

    def __init__(
        self, problem: Problem, request: Request, give_up: Callable[[float], bool] | None = None
    ) -> None:
        self.problem, self.gram, self.request, self.give_up = (
            problem,
            problem.gram,
            request,
            give_up,
        )
        self.options = request.options_over(max_iter=10**12)
        self.low, self.high = signed_box(problem)
        self.beta, self.t = np.zeros(problem.n_rows), problem.y.copy()
        self.dual = self.work = self.block_work = 0.0
        self.steps = 0
        self.most_work = 3e11 + 100 * problem.n_rows**2 * self.gram.entry_work
        self.last_block: tuple[Indices, Floats] | None = None
        self.dtype: Any = np.float64
        if problem.n_rows > ONE_BLOCK_ROWS and self.gram.fits_single:
            self.dtype = np.float32

    def run(self) -> Answer:
        try:
            with serial_blas(), np.errstate(all="ignore"):  # Divergence ends as a halt.
                self._solve()
        except _Halt as halt:
            return self._answer(halt.word, halt.status)
        return self._answer("converged", None)

    def _answer(self, word: str, stopped: Status | None) -> Answer:
        return Answer(
            abs(self.beta),
            solver_status=word,
            claims_success=word == "converged",
            stopped=stopped,
            iterations=self.steps,
            options=self.options,
        )

    def _solve(self) -> None:
        rows = self.gram.all_rows
        if self.request.start is not None:
            self.beta = self.problem.y * self.request.start
            self._restart()
        while not self._descend(rows, self._coarse_target, slack=10):
            self.dtype = np.float64
            self._restart()
        if len(rows) <= ONE_BLOCK_ROWS:
            self._descend(rows, self._fine_target)
        else:
            self._finish()

    def _restart(self) -> None:
        """Compute t afresh, and move to the best multiple of beta up to 1."""
        y = self.problem.y
        self._refresh(self.gram.all_rows)
        total, square = y @ self.beta, (y - self.t) @ self.beta
        if square > 2 * total:  # worse than beta = 0
            self.beta *= total / square
            self.t = y - (y - self.t) * (total / square)
        self.dual = float(self.beta @ (y + self.t) / 2)

    def _refresh(self, rows: Indices) -> None:
        self.t[rows] = self.problem.y[rows] - self._times(rows, self.beta, self.dtype)

    def _times(self, rows: Indices, coefficients: Floats, dtype: Any) -> Floats:
        sources = np.flatnonzero(coefficients)
        return self._times_sources(rows, sources, coefficients[sources], dtype)

    def _times_sources(self, rows: Indices, sources: Indices, values: Floats, dtype: Any) -> Floats:
        self.work += len(rows) * len(sources) * self.gram.entry_work / 10
        if TRACE:
            print(
                f"   times {len(rows)} x {len(sources)} = {len(rows) * len(sources) / 1e6:.1f}M {dtype.__name__}"
            )
        return self.gram.times(rows, sources, values, dtype)

    def _survey(self, rows: Indices) -> Survey:
        return Survey(*look_over(rows, self.t, self.beta, self.low, self.high, self.gram.diagonal))

    def _clearances(self, rows: Indices, level: float) -> Floats:
        return clearances(rows, self.t, self.beta, self.low, self.high, level)

    def _rounding(self, survey: Survey) -> float:
        """The likely error of t, in the working precision."""
        unit = _SINGLE_ROUNDING if self.dtype == np.float32 else EPS
        return unit * survey.size * self.gram.typical_rounding_scale + 8 * EPS

    def _coarse_target(self, survey: Survey) -> float:
        return max(_COARSE * min(1, survey.spread), self._rounding(survey))

    def _fine_target(self, survey: Survey) -> float:
        """A violation of e on each free row adds about e times its bound to the gap."""
        tol, target = self.request.tol, self.request.tol / 4
        if not self.problem.hard_margin:
            target = tol * self.dual / (survey.free_width + self.problem.bounds.max())
        return max(min(target, 100 * tol * min(1, survey.spread)), self._rounding(survey))

    def _descend(self, rows: Indices, aim: Callable[[Survey], float], slack: float = 1) -> bool:
        """Optimise over these rows. Return False if float32 is too coarse to go on."""
        active, parked = rows, []
        survey, fruitless, best = self._survey(rows), 0, math.inf
        while True:
            target = aim(survey)
            if self._rounding(survey) > 0.02 * min(1, survey.spread) > 0 and self.steps:
                if self.dtype == np.float32:
                    return False
                if self._rounding(survey) > 0.1:
                    raise _Halt("rounding swamps the gradient")
            if not survey.violation > target:
                if not parked:
                    return True
                for sleepers, then in parked:
                    self.t[sleepers] -= self._times(sleepers, self.beta - then, self.dtype)
                active, parked, survey, best = rows, [], self._survey(rows), math.inf
                if not survey.violation > slack * target:
                    return True
            clearance = self._clearances(active, survey.level)
            far = clearance > max(_PARK * survey.violation, _BAND * target)
            if np.count_nonzero(far) > max(200, len(active) / 4):
                parked.append((active[far], self.beta.copy()))
                active, clearance = active[~far], clearance[~far]
            dual = self.dual
            if not self._round(active, clearance, survey, target) and self.dtype == np.float32:
                return False
            survey, fruitless = self._survey(active), fruitless + 1
            if survey.violation < best or self.dual > dual * (1 + 100 * EPS):
                best, fruitless = min(best, survey.violation), 0
            self._check_in(fruitless)

    def _check_in(self, fruitless: int) -> None:
        if self.request.callback:
            self.request.callback(self._answer("running", None))
        if self.request.expired():
            raise _Halt("time limit", Status.TIME_LIMIT)
        if self.steps >= self.options["max_iter"] or self.work > self.most_work:
            raise _Halt("iteration limit", Status.ITERATION_LIMIT)
        if fruitless > _FRUITLESS_ROUNDS or (
            self.give_up and self.give_up(2 * self.block_work - self.work)
        ):
            raise _Halt("stalled")

    def _working_set(self, active: Indices, clearance: Floats, survey: Survey) -> Any:
        """Return a mask of the free rows, and of the worst violators each way."""
        capacity = min(block_capacity(np.dtype(self.dtype).itemsize), TAG_LIMIT - 64)
        size = min(survey.n_free + max(_NEW_ROWS, survey.n_free // 3), capacity)
        if len(active) <= min(1.25 * size, capacity):
            return np.ones(len(active), bool)
        beta, high = self.beta[active], self.high[active]
        if survey.n_free < 0.8 * capacity:
            chosen = (self.low[active] < beta) & (beta < high)
            rising, size = beta < high, size - survey.n_free
        else:
            chosen = np.zeros(len(active), bool)
            rising = np.where(clearance < 0, self.t[active] > survey.level, beta < high)
        if not self.steps:  # All rows tie at first, and neighbours in a file are often alike.
            clearance = clearance + 1e-3 * survey.violation * (active * 0.6180339887498949 % 1)
        for side in np.flatnonzero(rising & ~chosen), np.flatnonzero(~rising & ~chosen):
            chosen[side[least(clearance[side], size // 2)]] = True
        return chosen

    def _round(self, active: Indices, clearance: Floats, survey: Survey, target: float) -> bool:
        """Solve one block and update t. Return whether pair steps were enough."""
        chosen = self._working_set(active, clearance, survey)
        rows, others = active[chosen], active[~chosen]
        beta, low, high = self.beta[rows], self.low[rows], self.high[rows]
        before = self.t[rows] - survey.level
        block = Subproblem.about(self._block(rows), before.copy(), beta, low, high)
        if len(others) or len(rows) > max(ONE_BLOCK_ROWS, 1.5 * survey.n_free + 200):
            target = max(target, _INNER * survey.violation)
        most_steps = self.options["max_iter"] - self.steps
        effort = solve_block(block, 0.9 * target, most_steps, self.request.expired)
        if TRACE:
            print(
                f"active {len(active)} block {len(rows)} free {survey.n_free} viol {survey.violation:.1e} target {target:.1e} {effort} {self.dtype.__name__}"
            )
        self.steps += max(1, effort.steps)
        self.block_work += effort.work
        self.work += effort.work + 1e6 + 100 * len(active)
        self.dual += float(block.step @ (before + block.t)) / 2
        self.beta[rows], self.t[rows] = block.moved(beta, low, high), block.t + survey.level
        if len(others):
            moved = np.flatnonzero(block.step)
            self.t[others] -= self._times_sources(
                others, rows[moved], block.step[moved], self.dtype
            )
        return effort.reached

    def _block(self, rows: Indices) -> Floats:
        if self.last_block:
            held, K = self.last_block
            if K.dtype == self.dtype and np.array_equal(held, rows):
                return K
            self.last_block = K = None  # Free it first: the budget is for one block.
        self.work += len(rows) ** 2 * self.gram.entry_work / 10
        self.last_block = rows, self.gram.padded_block(rows, rows, self.dtype)
        return self.last_block[1]

    def _finish(self) -> None:
        rows, rough_dtype, scale = self.gram.all_rows, self.dtype, self.gram.rounding_scale
        survey, first_beta, first_t = self._survey(rows), self.beta.copy(), self.t.copy()
        first_level, first_clearance = survey.level, self._clearances(rows, survey.level)
        is_near = first_clearance <= max(survey.violation, _BAND * self._coarse_target(survey))
        is_near[least(first_clearance, 32)] = True
        near, self.dtype = np.flatnonzero(is_near), np.float64
        self._refresh(near)
        error = 4 * scale * (abs(self.t - first_t)[near] / (scale[near] + 1e-300)).max()
        first_t[near] = self.t[near]
        while True:
            self._descend(near, self._fine_target)
            change, end = self.beta - first_beta, self._survey(near)
            w_change = math.sqrt(abs(change[near] @ (first_t - self.t)[near]))
            # With no free row b has room, and any one b in it will do.
            level = min(max(first_level, min(end.top, end.bottom)), max(end.top, end.bottom))
            reach = w_change * self.gram.lengths + error + abs(level - first_level)
            doubtful = np.flatnonzero(~is_near & (first_clearance < reach))
            self.t[doubtful] = first_t[doubtful] - self._times(doubtful, change, rough_dtype)
            clearance = self._clearances(doubtful, level)
            late = doubtful[clearance < error[doubtful]]
            if TRACE:
                print(
                    f"finish near {len(near)} w_change {w_change:.1e} error {error.mean():.1e} doubtful {len(doubtful)} late {len(late)}"
                )
            if not len(late):
                return
            late = doubtful[clearance < error[doubtful] - 2 * min(0, clearance.min())]
            self._refresh(late)
            is_near[late] = True
            near = np.flatnonzero(is_near)
