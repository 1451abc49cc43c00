"""SMO's entry: it solves a run of duals from a batch. One dual is a batch of one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.dual.outcome import (
    CONVERGED,
    NO_TUBE,
    RUNNING,
    Result,
)
from qpsvm.dual.problem import (
    DualBatch,
    KernelDual,
    Variables,
    batch_of_one,
    compiled_dual_at,
    least_beta,
)
from qpsvm.dual.smo.settings import SETTINGS, SmoSettings
from qpsvm.dual.smo.stages import run_stages
from qpsvm.dual.smo.start import bound_growth, read_beta, start_afresh, start_from_last
from qpsvm.dual.smo.state import Goal, State, new_state
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.operator import Operator
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import (
    NO_DOUBLES,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
)
from qpsvm.machine.team import Team, new_team

STEPS, WORK, OUTCOME, N_COUNTS = range(4)  # the columns of `counts`
NO_STEP_LIMIT = 10**12
_FIRST = np.zeros(1, np.int64)
_LEAST_WORK_CAP = 3e10  # half a minute
_MOST_PASSES = 500  # over all of K. The hardest problems that end well take a few dozen.


@compiled
def solve_duals(
    team: Team,
    K: Operator,
    state: State,
    batch: DualBatch,
    chosen: Longs,
    goal: Goal,
    start: Doubles,
    beta: DoublesOut,
    counts: DoubleMatrixOut,
) -> None:
    """Solve the chosen duals in turn, and write their part of `beta` and their line of `counts`.

    A dual that is the one before it with larger bounds starts from that one's answer. Any other
    starts from its part of `start`, or cold if that is empty.
    """
    progress, growth = state.progress[0], 0.0
    for position in range(len(chosen)):
        k = chosen[position]
        dual, first, end = compiled_dual_at(batch, k), batch.starts[k], batch.starts[k + 1]
        if not growth:  # The variables are others, so the block in memory is of no use.
            progress.block_size = 0
        if not (growth and start_from_last(team, K, state, dual, growth)):
            start_afresh(team, K, state, dual, start[first:end])
        growth = 0.0
        if position + 1 < len(chosen):
            growth = bound_growth(dual, compiled_dual_at(batch, chosen[position + 1]))
        progress.keep_gradient = 1 <= growth <= state.settings.most_bound_growth
        outcome = run_stages(team, K, state, dual, goal)
        read_beta(state, dual, beta[first:end])
        counts[k, STEPS], counts[k, OUTCOME] = progress.steps, outcome
        counts[k, WORK] = progress.block_work + progress.kernel_work
        if outcome != CONVERGED:
            growth = 0.0


def most_work(gram: Gram, n_variables: int) -> float:
    """A cap that ends every solve, and that only a hopeless one reaches."""
    return _LEAST_WORK_CAP + _MOST_PASSES * n_variables**2 * gram.entry_work


def has_two_stages(n_variables: int, settings: SmoSettings = SETTINGS) -> bool:
    """Whether a dual of this size may begin in float32."""
    return n_variables > settings.most_single_stage


def is_worth_caching(gram: Gram) -> bool:
    """Whether one solve gains from keeping the lines of K that it computes."""
    return gram.entry_work >= SETTINGS.least_cached_work and gram.can_cache and not gram.linear


class Smo:
    """A solve of one dual, whose progress can be read while it runs."""

    def __init__(
        self, dual: KernelDual, single: bool = True, settings: SmoSettings = SETTINGS
    ) -> None:
        self.variables = dual.variables
        single = single and has_two_stages(len(dual.rows), settings)
        self.gram = dual.gram.for_solver(is_worth_caching(dual.gram), single)
        self.state = new_state(self.gram, len(dual.rows), settings, single)
        self._earlier_steps = 0

    @property
    def progress(self) -> Any:
        return self.state.progress[0]

    @property
    def steps(self) -> int:
        return self._earlier_steps + int(self.progress["steps"])

    def result_so_far(self) -> Result:
        beta = np.empty(len(self.variables.rows))
        read_beta(self.state, self.variables, beta)
        return Result(beta, RUNNING, self.steps)

    def run(
        self,
        tol: float,
        most_steps: float,
        start: Floats | None,
        watch: Callable[[], bool],
        interval: int,
    ) -> Result:
        goal = Goal(
            tol=tol,
            most_violation=np.inf,
            most_steps=int(min(most_steps, NO_STEP_LIMIT)),
            most_work=most_work(self.gram, len(self.variables.rows)),
            most_block_work=np.inf,
        )
        with new_team(watch, interval) as team:
            result = self._solve(team, self.variables, goal, NO_DOUBLES if start is None else start)
            if result.outcome == NO_TUBE:
                result = self._solve_without_tube(team, goal, result.beta)
        return result

    def _solve_without_tube(self, team: Team, goal: Goal, start: Floats) -> Result:
        """Solve a nu-SVR as the regression with epsilon = 0, unless its totals then fall short.

        Both variables of a row would be free, and pair steps are slow to find their useless common
        part. In the beta that is returned, only the sum of each row's two variables counts.
        """
        given = self.variables
        start = least_beta(given.sign, start[::2] + start[1::2])
        result = self._solve(team, given.as_one_group(), goal, start)
        if result.outcome != CONVERGED or abs(result.beta).sum() <= abs(given.totals).sum():
            return result
        return self._solve(team, given, goal._replace(stops_without_tube=False), result.beta)

    def _solve(self, team: Team, variables: Variables, goal: Goal, start: Floats) -> Result:
        self._earlier_steps, batch = self.steps, batch_of_one(variables)
        goal = goal._replace(most_steps=goal.most_steps - self._earlier_steps)
        beta, counts = np.empty(len(variables.rows)), np.empty((1, N_COUNTS))
        solve_duals(team, self.gram.operator, self.state, batch, _FIRST, goal, start, beta, counts)
        return Result(beta, int(counts[0, OUTCOME]), self.steps, gram=self.gram)
