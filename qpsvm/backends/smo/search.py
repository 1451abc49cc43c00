"""The phases of SMO.

The search runs in float32 down to a coarse violation. The finish runs in float64 on the rows near
the margin, and uses |change of f(x)| <= |change of w| |phi(x)| to leave the rest alone.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo.products import Products
from qpsvm.backends.smo.rounds import COARSE, MANY_FEATURES, NEAR, Halt, Rounds
from qpsvm.backends.smo.state import Survey
from qpsvm.base.arrays import Floats
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.classification import Problem

ONE_BLOCK_ROWS = 300


class _Landmark(NamedTuple):
    """A point near the optimum at which t was up to date on every row."""

    C: float
    shares: Floats  # beta over the bounds
    scores: Floats  # K beta


class Search:
    """`earlier` has searched the same rows at a smaller C. `give_up` is as in `Rounds`."""

    def __init__(
        self,
        problem: Problem,
        request: Request,
        give_up: Callable[[float], bool] | None = None,
        earlier: "Search | None" = None,
        double: bool = False,
    ) -> None:
        self.problem, self.request, self.gram = problem, request, problem.gram
        products: Products = earlier.rounds.products if earlier else Products(self.gram)
        self.rounds: Rounds = Rounds(problem, request, products, give_up)
        self.t, self.beta = self.rounds.t, self.rounds.beta
        self.landmark: _Landmark | None = earlier.landmark if earlier else None
        self.small = problem.n_rows <= ONE_BLOCK_ROWS
        if not double and not self.small and self.gram.fits_single:
            self.rounds.dtype = np.float32

    def run(self) -> Answer:
        try:
            with serial_blas(), np.errstate(all="ignore"):  # Divergence ends as a halt.
                self._solve()
        except Halt as halt:
            return self.rounds.answer(halt.word, halt.status)
        return replace(self.rounds.answer("converged", None), resume=self._resume)

    def _resume(self, problem: Problem, request: Request) -> Answer:
        return Search(problem, request, earlier=self).run()

    def _solve(self) -> None:
        rows = self.gram.all_rows
        if mark := self.landmark:
            self.beta[:] = mark.shares * self.problem.bounds
            self._settle_at(mark.scores * (self.problem.C / mark.C))
        elif self.request.start is not None:
            self.beta[:] = self.problem.y * self.request.start
            self._restart()
        # From zero, a small problem gains less from an early wake than the extra round costs.
        first_wake = 15 if len(rows) > 3000 or self.request.start is not None else 1
        while not self.rounds.descend(rows, self._coarse_target, slack=4, first_wake=first_wake):
            self.rounds.dtype = np.float64
            self._restart()
        self.landmark = None
        if self.small:
            self.rounds.descend(rows, self._fine_target)
        else:
            self._finish()

    def _restart(self) -> None:
        self._settle_at(self.rounds.times(self.gram.all_rows, self.beta, self.rounds.dtype))

    def _settle_at(self, scores: Floats) -> None:
        """Set t from K beta. If beta is worse than zero, move to its best multiple."""
        y = self.problem.y
        total, square = y @ self.beta, scores @ self.beta
        multiple = total / square if square > 2 * total else 1
        self.beta *= multiple
        self.t[:] = y - multiple * scores
        self.rounds.state.dual = float(self.beta @ (y + self.t) / 2)

    def _coarse_target(self, survey: Survey) -> float:
        return max(COARSE * min(1, survey.spread), self.rounds.rounding(survey))

    def _fine_target(self, survey: Survey) -> float:
        """A violation of e on the free rows adds about e / 8 times their bounds to the gap."""
        tol, target = self.request.tol, self.request.tol / 4
        if not self.problem.hard_margin:
            width = survey.free_width + 4 * self.problem.bounds.max()
            target = 2 * tol * self.rounds.state.dual / width
        return max(min(target, 100 * tol * min(1, survey.spread)), self.rounds.rounding(survey))

    def _finish(self) -> None:
        rounds, scale = self.rounds, self.gram.rounding_scale
        state, rough_dtype = rounds.state, rounds.dtype
        first = state.survey(self.gram.all_rows)
        first_beta, first_t = self.beta.copy(), self.t.copy()
        first_clearance = state.clearances(self.gram.all_rows, first.level)[0]
        reach = max(first.violation, NEAR * self._coarse_target(first))
        is_near = first_clearance <= max(reach, np.partition(first_clearance, 32)[32])
        near, rounds.dtype = is_near.nonzero()[0], np.float64
        # Mixed steps compute the block again for each residual.
        rounds.may_mix = rough_dtype == np.float32 and self.gram.entry_work < MANY_FEATURES
        rounds.refresh(near)
        near_error = abs(self.t[near] - first_t[near])
        error = 4 * scale * (near_error / (scale[near] + 1e-300)).max()
        if near_error.max() < COARSE / 10:  # The error grows with C, so it must be small now.
            shares, scores = first_beta / self.problem.bounds, self.problem.y - first_t
            self.landmark = _Landmark(self.problem.C, shares, scores)
        first_t[near] = self.t[near]
        while True:
            rounds.descend(near, self._fine_target)
            change, last = self.beta - first_beta, state.survey(near)
            w_change = math.sqrt(abs(change[near] @ (first_t[near] - self.t[near])))
            # With no free row b has room, and any one b in it will do.
            level = sorted([first.level, last.top, last.bottom])[1]
            drift = w_change * self.gram.lengths + error + abs(level - first.level)
            doubtful = (~is_near & (first_clearance < drift)).nonzero()[0]
            self.t[doubtful] = first_t[doubtful] - rounds.times(doubtful, change, rough_dtype)
            clearance = state.clearances(doubtful, level)[0]
            if not (clearance < error[doubtful]).any():
                return
            late = doubtful[clearance < error[doubtful] - 2 * min(0, clearance.min())]
            self.t[late] = self.problem.y[late] - rounds.times(late, self.beta, np.float64)
            is_near[late] = True
            near = is_near.nonzero()[0]
