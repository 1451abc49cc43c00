"""Which of our two methods suits a dual, and when SMO should hand over to the other."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from qpsvm.base.arrays import Matrix
from qpsvm.dual.smo.settings import SETTINGS as SMO
from qpsvm.kernels.factor import affordable_rank, explicit_width, factor
from qpsvm.kernels.gram import Gram


class ChoiceSettings(NamedTuple):
    """Guesses about speed. Widths count the coordinates of phi(x), and work is in nanoseconds."""

    widest_linear: int = 1500  # The interior-point method's step grows with the width's square.
    widest_at_small_C: int = 250  # A small C keeps the dual well conditioned, which suits SMO.
    small_C: float = 0.5  # The mean bound times the mean square of a feature is below this.
    widest_polynomial: int = 150  # Its features must be written out first.
    least_variables_per_width: float = 3.0  # With fewer, a block of K is smaller than A.
    first_look: float = 3e7  # of SMO's work on blocks, beyond that on K, before a rank is sought
    look_growth: float = 4.0  # of that work between two looks, so that they cost little in all
    retry_work: float = 10.0  # times SMO's work, for a second try that seldom does better,
    least_retry_work: float = 2e9  # or this much
    ipm_work: float = 0.75  # per variable and squared rank: fifteen steps at twenty flops a unit


SETTINGS = ChoiceSettings()


def is_narrow(gram: Gram, n_variables: int, mean_bound: float) -> bool:
    """Whether phi(x) has so few coordinates that few variables can be free."""
    width, widest = explicit_width(gram), SETTINGS.widest_linear
    if width > n_variables / SETTINGS.least_variables_per_width:
        return False
    if not gram.linear:
        widest = min(SETTINGS.widest_polynomial, affordable_rank(gram))
    elif mean_bound * gram.diagonal.mean() < SETTINGS.small_C * width:
        widest = SETTINGS.widest_at_small_C
    return width <= widest


def suits_ipm(gram: Gram, n_variables: int, mean_bound: float) -> bool:
    return n_variables > SMO.most_single_stage and is_narrow(gram, n_variables, mean_bound)


def _rank_for(work: float, progress: Any) -> int:
    """The rank at which the interior-point method takes this much work."""
    return max(1, math.isqrt(int(work / SETTINGS.ipm_work / progress["size"])))


def rank_worth_a_retry(gram: Gram, progress: Any) -> int:
    """The highest rank at which to try the interior-point method if SMO's answer fails."""
    work = SETTINGS.retry_work * (progress["block_work"] + progress["kernel_work"])
    return min(_rank_for(max(work, SETTINGS.least_retry_work), progress), affordable_rank(gram))


class LowRankWatch:
    """Once SMO has spent on blocks what `ipm` would need at some rank, seek that rank."""

    def __init__(self, gram: Gram, stop: Callable[[], bool]) -> None:
        self.gram, self.stop, self.next_look = gram, stop, SETTINGS.first_look
        self.features: Matrix | None = None

    def has_found_factor(self, progress: Any) -> bool:
        surplus_work = progress["block_work"] - progress["kernel_work"]
        if surplus_work > self.next_look:
            rank, most = _rank_for(surplus_work, progress), affordable_rank(self.gram)
            self.next_look = SETTINGS.look_growth * surplus_work if rank < most else math.inf
            self.features = factor(self.gram, min(rank, most), self.stop)
        return self.features is not None
