"""The outer level of SMO.

A round takes the free rows and some violators, solves their block, and updates t on the other
active rows by one tiled product. Rows far from violating are parked, and brought up to date later.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo.block import solve_block
from qpsvm.backends.smo.products import Products
from qpsvm.backends.smo.state import State, Survey
from qpsvm.base.arrays import Floats, Indices
from qpsvm.certificate.status import Status
from qpsvm.dual.feasibility import EPS
from qpsvm.dual.subproblem import block_capacity
from qpsvm.machine.simd import TAG_LIMIT
from qpsvm.svm.classification import Problem

COARSE = 3e-3  # the violation at which the search hands over to the finish
MANY_FEATURES = 150  # in multiply-adds for one entry of K
NEAR = 3  # a row is near if its clearance is within so many times the target
_NEW_ROWS = 800
_BLOCK_REDUCTION = 0.25  # a block is solved until its violation has fallen to this share, or less
_FRUITLESS_ROUNDS = 5
_SINGLE_ROUNDING = 2e-7
_SINGLE_REDUCTION = 5e-5  # float32 steps can reduce a violation so far
_LEAST_MIXED_ROWS = 1200


class Halt(Exception):
    def __init__(self, word: str, status: Status | None = None) -> None:
        self.word, self.status = word, status


class Rounds:
    """`give_up` may halt them. It is told by how much the blocks have outweighed the rest."""

    def __init__(
        self,
        problem: Problem,
        request: Request,
        products: Products,
        give_up: Callable[[float], bool] | None,
    ) -> None:
        self.problem, self.request, self.give_up = problem, request, give_up
        self.options = request.options_over(max_iter=10**12)
        self.gram, self.products, self.state = problem.gram, products, State(problem)
        self.t, self.beta = self.state.t, self.state.beta
        self.steps, self.block_work, products.work = 0, 0.0, 0.0
        self.most_work = 3e11 + 100 * problem.n_rows**2 * self.gram.entry_work
        self.dtype: Any = np.float64
        self.may_mix = False

    def answer(self, word: str, stopped: Status | None) -> Answer:
        return Answer(
            abs(self.beta),
            solver_status=word,
            claims_success=word == "converged",
            stopped=stopped,
            iterations=self.steps,
            options=self.options,
        )

    def times(self, rows: Indices, coefficients: Floats, dtype: Any) -> Floats:
        sources = (coefficients != 0).nonzero()[0]
        return self.products.times(rows, sources, coefficients[sources], dtype)

    def rounding(self, survey: Survey) -> float:
        """The likely error of t, in the working precision."""
        unit = _SINGLE_ROUNDING if self.dtype == np.float32 else EPS
        return unit * survey.size * self.gram.typical_rounding_scale + 8 * EPS

    def descend(
        self, rows: Indices, aim: Callable[[Survey], float], slack: float = 1, first_wake: float = 1
    ) -> bool:
        """Optimise over these rows. Return False if float32 is too coarse to go on.

        Parked rows first return at `first_wake` times the target, so that they undo no fine work.
        With all rows back, `slack` times the target is enough.
        """
        state, active, single = self.state, rows, self.dtype == np.float32
        parked: list[tuple[Indices, Floats]] = []
        survey, fruitless, best = state.survey(rows), 0, math.inf
        while True:
            target, rounding = aim(survey), self.rounding(survey)
            if single and rounding > 0.02 * min(1, survey.spread) > 0:
                return False
            if rounding > 0.1:
                raise Halt("rounding swamps the gradient")
            if not survey.violation > target * (first_wake if parked else 1):
                if not parked:
                    return True
                for sleepers, then in parked:
                    self.t[sleepers] -= self.times(sleepers, self.beta - then, self.dtype)
                active, parked, survey, best = rows, [], state.survey(rows), math.inf
                target, first_wake = aim(survey), 1
                if not survey.violation > slack * target:
                    return True
            far = max(survey.violation / 2, NEAR * target)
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
            self.request.callback(self.answer("running", None))
        if self.request.expired():
            raise Halt("time limit", Status.TIME_LIMIT)
        work = self.block_work + self.products.work
        if not done and (self.steps >= self.options["max_iter"] or work > self.most_work):
            raise Halt("iteration limit", Status.ITERATION_LIMIT)
        struggle = self.block_work - self.products.work
        if fruitless > _FRUITLESS_ROUNDS or (not done and self.give_up and self.give_up(struggle)):
            raise Halt("stalled")

    def _round(self, active: Indices, clearance: Floats, survey: Survey, target: float) -> bool:
        """Solve one block and update t. Return whether pair steps were enough."""
        capacity = min(block_capacity(np.dtype(self.dtype).itemsize), TAG_LIMIT - 64)
        new_rows = max(min(_NEW_ROWS, 150 + len(active) // 9), survey.n_free // 3)
        size, rows, others = min(survey.n_free + new_rows, capacity), active, active[:0]
        if len(active) > min(1.25 * size + 100, capacity):
            worst_first = self.gram.entry_work >= MANY_FEATURES
            rows, others = self.state.working_set(active, clearance, survey, size, worst_first)
        mixed = self._mixes(len(rows))
        if len(others):
            # The fewer rows are left out, the less of a thorough solve they can undo.
            reduction = min(max(0.05, len(others) / 15_000), _BLOCK_REDUCTION)
            target = max(target, reduction * survey.violation)
        elif not survey.spread:  # At beta = 0 the target has no scale yet.
            target = COARSE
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

    def refresh(self, rows: Indices) -> None:
        """Compute t in float64. If the rows' own block is needed next, it serves here too."""
        outside, size = self.beta.copy(), len(rows)
        outside[rows] = 0
        if size <= block_capacity(8) and not self._mixes(size):
            own = self.products.block(rows, np.float64)[1][:, :size] @ self.beta[rows]
        else:
            own = self.products.times(rows, rows, self.beta[rows], np.float64, size)
        self.t[rows] = self.problem.y[rows] - own - self.times(rows, outside, np.float64)
