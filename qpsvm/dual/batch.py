"""Solve a batch of duals with SMO, and examine the answers, in compiled code on all threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.batch_examination import SCRATCH_LINES, Verdicts, compute_scores, examine_duals
from qpsvm.dual.examination import Findings
from qpsvm.dual.problem import DualBatch
from qpsvm.dual.residuals import N_LINES, Figures
from qpsvm.dual.smo.settings import SETTINGS as SMO
from qpsvm.dual.smo.solver import N_COUNTS, has_two_stages, is_worth_caching, most_work, solve_duals
from qpsvm.dual.smo.start import measure_growths
from qpsvm.dual.smo.state import Goal, new_state
from qpsvm.kernels.full_cache import fully_stored, is_worth_storing
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.matrix_product import times_matrix
from qpsvm.kernels.operator import product_scratch
from qpsvm.kernels.stored import READ_WORK
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import (
    NO_DOUBLES,
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
)
from qpsvm.machine.team import CHECK_INTERVAL, new_team
from qpsvm.machine.threads import free_threads, map_shared, raise_if_cancelled, share


class BatchSettings(NamedTuple):
    """Guesses about speed. Work is in about nanoseconds."""

    pieces_per_thread: int = 16  # so that the threads finish together
    least_piece_variables: int = 5000  # Smaller pieces would mostly wait for the GIL.
    least_shared_variables: int = 1000  # in all. Fewer are solved before a helper would wake.
    # SMO's work on blocks, beyond that on K, after which the dual is left to `auto`, which can
    # look for a low rank: this much, plus what some factorisations of a block would take.
    least_block_work: float = 3e7
    factorisations_work: float = 0.01  # times the cube of the variables, up to
    most_factorised: int = 3000
    matrix_product_work: float = 0.03  # of one multiply-add in a product of matrices
    matrix_start_work: float = 2e5  # of setting such a product up
    most_matrix_entries: int = 1 << 23  # of coefficients or values at a time


SETTINGS = BatchSettings()


class Limits(NamedTuple):
    """The most that each dual may end with, or take."""

    violation: float
    steps: int
    work: float


class SolvedDuals:
    """The duals of a batch, their beta, and once they are examined, the verdicts on them."""

    def __init__(self, gram: Gram, duals: DualBatch, tol: float) -> None:
        self.duals, self.tol, count = duals, tol, len(duals.starts) - 1
        self.sizes = duals.starts[1:] - duals.starts[:-1]
        self.largest = int(self.sizes.max())
        self.gram, self.lengths, self.rounding_scale = gram, gram.lengths, gram.rounding_scale
        self.beta, self.scores = workspace.full((2, len(duals.rows)), 0)
        self.counts = np.zeros((count, N_COUNTS))
        figures = np.zeros((count, len(Figures._fields)))
        self.verdicts = Verdicts(figures, np.zeros(duals.totals.shape), np.zeros(count))
        # K @ beta of every dual on all rows, if the examination has computed that in one piece.
        self.all_products: Floats | None = None
        # The factor by which each dual's bounds exceed those of the one before it, if that is all.
        self.growths = np.zeros(count)
        if count > 1:
            measure_growths(duals, self.growths)

    def solve(
        self,
        chosen: Indices,
        limits: Limits,
        start: Floats | None,
        single: bool,
        stop: Callable[[], bool] | None,
        report: Callable[[int], None] | None,
    ) -> None:
        """Solve and examine the chosen duals. `report` gets each count of newly finished ones."""
        single = single and has_two_stages(self.largest)
        gram = self.gram = self._prepared_gram(chosen, single)
        block_work = (
            SETTINGS.least_block_work
            + SETTINGS.factorisations_work * min(self.largest, SETTINGS.most_factorised) ** 3
        )
        all_work = min(limits.work, most_work(gram, self.largest))
        goal = Goal(self.tol, limits.violation, limits.steps, all_work, block_work)
        start, pieces = NO_DOUBLES if start is None else start, self._pieces(chosen)
        unclaimed, together = iter(pieces), self._may_share_products(chosen)

        def work() -> None:
            state = new_state(gram, self.largest, SMO, single)
            for piece in unclaimed:
                raise_if_cancelled()
                with new_team(stop, 0 if stop and stop() else CHECK_INTERVAL) as team:
                    solve_duals(
                        team,
                        gram.operator,
                        state,
                        self.duals,
                        piece,
                        goal,
                        start,
                        self.beta,
                        self.counts,
                    )
                    if not together:
                        self._compute_scores(team, piece)
                        self._examine(piece)
                if report:
                    report(len(piece))

        share(work, len(pieces))
        if together:
            self._compute_scores_together(chosen)
            map_shared(self._examine, pieces)

    def _prepared_gram(self, chosen: Indices, single: bool) -> Gram:
        if (len(chosen) > 1 or self.gram.table) and is_worth_storing(self.gram, self.sizes[chosen]):
            return fully_stored(self.gram, self.duals.rows, single)
        return self.gram.for_solver(len(chosen) == 1 and is_worth_caching(self.gram), single)

    def _pieces(self, chosen: Indices) -> list[Indices]:
        """Split the duals between runs of warm starts, which one thread must solve in turn."""
        if len(chosen) == 1 or len(self.duals.rows) < SETTINGS.least_shared_variables:
            return [chosen]
        heads, threads = np.flatnonzero(self.growths[chosen] == 0), free_threads()
        per_thread = min(
            SETTINGS.pieces_per_thread,
            1 + len(self.duals.rows) // SETTINGS.least_piece_variables // threads,
        )
        stride = 1 + (len(heads) - 1) // (per_thread * threads)
        pieces = [piece for piece in np.split(chosen, heads[::stride]) if len(piece)]
        n_last = len(pieces) % threads
        is_large = self.sizes[pieces[-1]].sum() > SETTINGS.least_piece_variables
        if stride > 1 or len(pieces) == 1 or not (n_last and is_large):
            return pieces
        # The last runs would leave threads idle, so they are cut, at the price of some cold starts.
        parts = (np.array_split(piece, threads // n_last) for piece in pieces[-n_last:])
        return pieces[:-n_last] + [part for many in parts for part in many if len(part)]

    def _may_share_products(self, chosen: Indices) -> bool:
        """Whether one product of matrices is quicker than a product with K for each dual."""
        if len(chosen) == 1 or self.gram.linear:
            return False
        entry_work = READ_WORK if len(self.gram.operator.stored.lines) else self.gram.entry_work
        n_rows, rows_each = (
            len(self.gram.all_rows),
            np.minimum(self.sizes[chosen], len(self.gram.all_rows)),
        )
        together = n_rows * (
            2 * n_rows * entry_work + SETTINGS.matrix_product_work * rows_each.sum()
        )
        return bool(together + SETTINGS.matrix_start_work < entry_work * (rows_each**2).sum() / 2)

    def _compute_scores(self, team: Indices, chosen: Indices) -> None:
        gram, scratch = self.gram, product_scratch(len(self.gram.all_rows), self.largest)
        compute_scores(
            team,
            gram.operator,
            gram.first_copy,
            self.duals,
            chosen,
            self.beta,
            self.scores,
            scratch,
        )

    def _compute_scores_together(self, chosen: Indices) -> None:
        step = 1 + SETTINGS.most_matrix_entries // len(self.gram.all_rows)
        for first in range(0, len(chosen), step):
            part = chosen[first : first + step]
            values = self.products(self.gram.all_rows, part, self.beta)
            _gather_scores(self.duals, part, values, self.scores)
            if len(part) == len(self.sizes):
                self.all_products = values

    def products(self, rows: Indices, chosen: Indices, beta: Floats) -> Floats:
        """Return K[rows] @ beta of each chosen dual, one line for each."""
        coefficients = workspace.empty((len(chosen), len(self.gram.all_rows)))
        _scatter_beta(self.duals, chosen, beta, coefficients)
        return times_matrix(self.gram, rows, coefficients)

    def _examine(self, chosen: Indices) -> Floats:
        scratch = np.empty(SCRATCH_LINES * self.largest)
        examine_duals(
            self.duals,
            chosen,
            self.beta,
            self.scores,
            self.lengths,
            self.rounding_scale,
            self.tol,
            scratch,
            self.verdicts,
        )
        return scratch

    def findings(self, k: int, w: Floats | None) -> Findings:
        """Return what the examination of dual k found, variable by variable. It needs no K."""
        span, size = slice(*self.duals.starts[k : k + 2]), self.sizes[k]
        by_variable = self._examine(np.array([k]))[: N_LINES * size].reshape(N_LINES, size).copy()
        figures = Figures(*self.verdicts.figures[k].tolist())
        return Findings(
            self.beta[span],
            w,
            self.verdicts.levels[k],
            self.scores[span],
            by_variable,
            figures,
            self.tol,
            False,
        )


@compiled
def _scatter_beta(duals: DualBatch, chosen: Longs, beta: Doubles, by_row: DoubleMatrixOut) -> None:
    for line in range(len(chosen)):
        for row in range(by_row.shape[1]):
            by_row[line, row] = 0
        for i in range(duals.starts[chosen[line]], duals.starts[chosen[line] + 1]):
            by_row[line, duals.rows[i]] += beta[i]


@compiled
def _gather_scores(
    duals: DualBatch, chosen: Longs, by_row: DoubleMatrix, scores: DoublesOut
) -> None:
    for line in range(len(chosen)):
        for i in range(duals.starts[chosen[line]], duals.starts[chosen[line] + 1]):
            scores[i] = by_row[line, duals.rows[i]]
