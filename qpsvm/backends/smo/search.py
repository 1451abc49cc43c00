"""The outer level of SMO.

A round takes the free rows and some violators, solves their block, and updates t on the other
active rows by one tiled product. Rows far from violating are parked, and brought up to date once
at the end. The search runs in float32 down to a coarse violation. The finish runs in float64 on
the rows near the margin, and uses |change of f(x)| <= |change of w| |phi(x)| to leave the rest.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from qpsvm.arrays import Floats, Indices
from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo.block import solve_block
from qpsvm.backends.smo.products import Products
from qpsvm.backends.smo.state import State, Survey
from qpsvm.duality import EPS
from qpsvm.machine.simd import TAG_LIMIT
from qpsvm.machine.threads import serial_blas
from qpsvm.problem import Problem
from qpsvm.status import Status
from qpsvm.subproblem import block_capacity

ONE_BLOCK_ROWS = 300
_NEW_ROWS = 800
_COARSE = 3e-3  # the violation at which the search hands over to the finish
_FIRST_WAKE = 15  # parked rows are first brought up to date at so many times that violation
_NEAR = 3  # the finish takes rows whose clearance is within so many times that
_BLOCK_REDUCTION = 0.25  # a block is solved until its violation has fallen to this share
_FRUITLESS_ROUNDS = 5
_SINGLE_ROUNDING = 2e-7
_SINGLE_REDUCTION = 5e-5  # float32 steps can reduce a violation so far
_LEAST_MIXED_ROWS = 1200


class _Landmark(NamedTuple):
    """A point near the optimum at which t was up to date on every row."""

    C: float
    shares: Floats  # beta over the bounds
    scores: Floats  # K beta
    dtype: Any


class _Halt(Exception):
    def __init__(self, word: str, status: Status | None = None) -> None:
        self.word, self.status = word, status


class Search:
    """`give_up` may end the search. It is told by how much the blocks have outweighed the rest."""

    def __init__(
        self, problem: Problem, request: Request, give_up: Callable[[float], bool] | None = None
    ) -> None:
        self.problem, self.request, self.give_up = problem, request, give_up
        self.options = request.options_over(max_iter=10**12)
        self.gram, self.products, self.state = problem.gram, Products(problem.gram), State(problem)
        self.t, self.beta = self.state.t, self.state.beta
        self.steps, self.block_work = 0, 0.0
        self.most_work = 3e11 + 100 * problem.n_rows**2 * self.gram.entry_work
        self.may_mix = False
        self.small = problem.n_rows <= ONE_BLOCK_ROWS
        self.dtype: Any = np.float32 if not self.small and self.gram.fits_single else np.float64

        self.landmark: _Landmark | None = None

    def run(self) -> Answer:
        try:
            with serial_blas(), np.errstate(all="ignore"):  # Divergence ends as a halt.
                self._solve()
        except _Halt as halt:
            return self._answer(halt.word, halt.status)
        resume = None if self.problem.hard_margin else self._resume
        return replace(self._answer("converged", None), resume=resume)

    def _resume(self, problem: Problem, request: Request) -> Answer:
        return Search(problem, request).following(self).run()

    def following(self, earlier: "Search") -> Self:
        """Start from what a search of the same rows at a smaller C has found and cached."""
        self.products, self.landmark = earlier.products, earlier.landmark
        self.products.work, self.dtype = 0, self.landmark.dtype if self.landmark else self.dtype
        return self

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
        if mark := self.landmark:
            self.beta[:] = mark.shares * self.problem.bounds
            self._settle_at(mark.scores * (self.problem.C / mark.C))
        elif self.request.start is not None:
            self.beta[:] = self.problem.y * self.request.start
            self._restart()
        while not self._descend(rows, self._coarse_target, slack=4, first_wake=_FIRST_WAKE):
            self.dtype = np.float64
            self._restart()
        shares, scores = self.beta / self.problem.bounds, self.problem.y - self.t
        self.landmark = _Landmark(self.problem.C, shares, scores, self.dtype)
        if self.small:
            self._descend(rows, self._fine_target)
        else:
            self._finish()

    def _restart(self) -> None:
        self._settle_at(self._times(self.gram.all_rows, self.beta, self.dtype))

    def _settle_at(self, scores: Floats) -> None:
        """Set t from K beta. If beta is worse than zero, move to its best multiple."""
        y = self.problem.y
        total, square = y @ self.beta, scores @ self.beta
        multiple = total / square if square > 2 * total else 1
        self.beta *= multiple
        self.t[:] = y - multiple * scores
        self.state.dual = float(self.beta @ (y + self.t) / 2)

    def _times(self, rows: Indices, coefficients: Floats, dtype: Any) -> Floats:
        sources = (coefficients != 0).nonzero()[0]
        return self.products.times(rows, sources, coefficients[sources], dtype)

    def _rounding(self, survey: Survey) -> float:
        """The likely error of t, in the working precision."""
        unit = _SINGLE_ROUNDING if self.dtype == np.float32 else EPS
        return unit * survey.size * self.gram.typical_rounding_scale + 8 * EPS

    def _coarse_target(self, survey: Survey) -> float:
        return max(_COARSE * min(1, survey.spread), self._rounding(survey))

    def _fine_target(self, survey: Survey) -> float:
        """A violation of e on the free rows adds about e / 8 times their bounds to the gap."""
        tol, target = self.request.tol, self.request.tol / 4
        if not self.problem.hard_margin:
            target = 2 * tol * self.state.dual / (survey.free_width + 4 * self.problem.bounds.max())
        return max(min(target, 100 * tol * min(1, survey.spread)), self._rounding(survey))

    def _descend(
        self, rows: Indices, aim: Callable[[Survey], float], slack: float = 1, first_wake: float = 1
    ) -> bool:
        """Optimise over these rows. Return False if float32 is too coarse to go on."""
        state, active, single = self.state, rows, self.dtype == np.float32
        parked: list[tuple[Indices, Floats]] = []
        survey, fruitless, best = state.survey(rows), 0, math.inf
        while True:
            target, rounding = aim(survey), self._rounding(survey)
            if single and rounding > 0.02 * min(1, survey.spread) > 0:
                return False
            if rounding > 0.1:
                raise _Halt("rounding swamps the gradient")
            # Parked rows are first woken early, so that no fine work is undone by their return.
            if not survey.violation > target * (first_wake if parked else 1):
                if not parked:
                    return True
                for sleepers, then in parked:
                    self.t[sleepers] -= self._times(sleepers, self.beta - then, self.dtype)
                active, parked, survey, best = rows, [], state.survey(rows), math.inf
                target, first_wake = aim(survey), 1
                if not survey.violation > slack * target:
                    return True
            far = max(survey.violation / 2, _NEAR * target)
            clearance, n_far = state.clearances(active, survey.level, far)
            if n_far > max(200, len(active) / 4):
                is_near = clearance <= far
                parked.append((active.compress(~is_near), self.beta.copy()))
                active, clearance = active.compress(is_near), clearance.compress(is_near)
            dual, target = state.dual, target * (first_wake if parked else 1)
            if not self._round(active, clearance, survey, target) and single:
                return False
            survey, fruitless = state.survey(active), fruitless + 1
            if survey.violation < best or state.dual > dual * (1 + 100 * EPS):
                best, fruitless = min(best, survey.violation), 0
            self._check_in(fruitless, done=not survey.violation > target)

    def _check_in(self, fruitless: int, done: bool) -> None:
        if self.request.callback:
            self.request.callback(self._answer("running", None))
        if self.request.expired():
            raise _Halt("time limit", Status.TIME_LIMIT)
        work = self.block_work + self.products.work
        if not done and (self.steps >= self.options["max_iter"] or work > self.most_work):
            raise _Halt("iteration limit", Status.ITERATION_LIMIT)
        struggle = self.block_work - self.products.work
        if fruitless > _FRUITLESS_ROUNDS or (not done and self.give_up and self.give_up(struggle)):
            raise _Halt("stalled")

    def _round(self, active: Indices, clearance: Floats, survey: Survey, target: float) -> bool:
        """Solve one block and update t. Return whether pair steps were enough."""
        capacity = min(block_capacity(np.dtype(self.dtype).itemsize), TAG_LIMIT - 64)
        new_rows = max(min(_NEW_ROWS, 100 + len(active) // 9), survey.n_free // 3)
        size, rows, others = min(survey.n_free + new_rows, capacity), active, active[:0]
        if len(active) > min(1.25 * size + 100, capacity):
            split = self.state.working_set(active, clearance, survey, size, self.products.caches)
            rows, others = split
        mixed = self._mixes(len(rows))
        if len(others):
            # The fewer rows are left out, the less of a thorough solve they can undo.
            reduction = min(max(0.08, len(others) / 15_000), _BLOCK_REDUCTION)
            target = max(target, reduction * survey.violation)
        elif not survey.spread:  # At beta = 0 the target has no scale yet.
            target = _COARSE
        elif mixed:  # An early stop lets the rows that stay on their bounds be parked.
            reduction = 0.05 if survey.n_free < 0.75 * len(rows) else _SINGLE_REDUCTION
            target = max(target, reduction * survey.violation)
        rows, K = self.products.block(rows, np.float32 if mixed else self.dtype)
        block = self.state.subproblem(K, rows, survey.level)
        most_steps, precise = self.options["max_iter"] - self.steps, self.dtype == np.float64
        effort = solve_block(block, 0.9 * target, most_steps, self.request.expired, precise)
        self.steps += max(1, effort.steps)
        self.block_work += effort.work + 1e6
        if mixed:
            self.may_mix = effort.reached
            change = self.products.times(rows, rows, block.step, np.float64, len(rows))
            block.t[:] = self.t[rows] - survey.level - change
        self.state.commit(block, rows, survey.level)
        if len(others):
            moved = block.step.nonzero()[0]
            change = self.products.times(others, rows[moved], block.step[moved], self.dtype)
            self.t[others] -= change
        return effort.reached

    def _mixes(self, size: int) -> bool:
        """Steps on a large block wait for memory, so even the finish takes them in float32."""
        return self.may_mix and size > _LEAST_MIXED_ROWS

    def _refresh(self, rows: Indices) -> None:
        """Compute t in float64. If the rows' own block is needed next, it serves here too."""
        outside, size = self.beta.copy(), len(rows)
        outside[rows] = 0
        if size <= block_capacity(8) and not self._mixes(size):
            own = self.products.block(rows, np.float64)[1][:, :size] @ self.beta[rows]
        else:
            own = self.products.times(rows, rows, self.beta[rows], np.float64, size)
        self.t[rows] = self.problem.y[rows] - own - self._times(rows, outside, np.float64)

    def _finish(self) -> None:
        state, rough_dtype, scale = self.state, self.dtype, self.gram.rounding_scale
        first, first_beta, first_t = (
            state.survey(self.gram.all_rows),
            self.beta.copy(),
            self.t.copy(),
        )
        first_clearance = state.clearances(self.gram.all_rows, first.level)[0]
        reach = max(first.violation, _NEAR * self._coarse_target(first))
        is_near = first_clearance <= max(reach, np.partition(first_clearance, 32)[32])
        near, self.dtype = is_near.nonzero()[0], np.float64
        self.may_mix = rough_dtype == np.float32 and not self.products.caches
        self._refresh(near)
        error = 4 * scale * (abs(self.t[near] - first_t[near]) / (scale[near] + 1e-300)).max()
        first_t[near] = self.t[near]
        while True:
            self._descend(near, self._fine_target)
            change, last = self.beta - first_beta, state.survey(near)
            w_change = math.sqrt(abs(change[near] @ (first_t[near] - self.t[near])))
            # With no free row b has room, and any one b in it will do.
            level = sorted([first.level, last.top, last.bottom])[1]
            drift = w_change * self.gram.lengths + error + abs(level - first.level)
            doubtful = (~is_near & (first_clearance < drift)).nonzero()[0]
            self.t[doubtful] = first_t[doubtful] - self._times(doubtful, change, rough_dtype)
            clearance = state.clearances(doubtful, level)[0]
            if not (clearance < error[doubtful]).any():
                return
            late = doubtful[clearance < error[doubtful] - 2 * min(0, clearance.min())]
            self.t[late] = self.problem.y[late] - self._times(late, self.beta, np.float64)
            is_near[late] = True
            near = is_near.nonzero()[0]
