"""Which of our two methods suits a dual, and when SMO should hand over to the other."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from qpsvm.base.arrays import Matrix
from qpsvm.dual.problem import DualBatch, Variables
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
    # A solve by `ipm` has a fixed cost of about 2 ms, and SMO ends a small, easy problem sooner.
    # SMO's work grows with the hardness, which is the mean bound times K's mean diagonal.
    least_hardness: float = 3.0  # times the mean target. It is added, as no problem is free.
    most_easy: float = 12_000  # The variables times that sum, up to which SMO is the quicker.
    # In a batch that cost is not shared among threads, so SMO first gets as long as `ipm` needs.
    most_tried: int = 6000  # variables. With more, SMO seldom ends in time.
    trial_work: float = 2e6  # what `ipm` takes on any dual, plus
    trial_work_per_variable: float = 500
    first_look: float = 3e7  # of SMO's work on blocks, beyond that on K, before a rank is sought
    look_growth: float = 4.0  # of that work between two looks, so that they cost little in all
    retry_work: float = 10.0  # times SMO's work, for a second try that seldom does better,
    least_retry_work: float = 2e9  # or this much
    ipm_work: float = 0.75  # per variable and squared rank: fifteen steps at twenty flops a unit


SETTINGS = ChoiceSettings()


class Shape(NamedTuple):
    """What the choice knows of one dual, or of a batch of them."""

    gram: Gram
    duals: Variables | DualBatch
    n_variables: int  # of the smallest dual
    has_step_limit: bool

    @property
    def is_narrow(self) -> bool:
        """Whether phi(x) has so few coordinates that few variables can be free."""
        width, widest = explicit_width(self.gram), SETTINGS.widest_linear
        if width > self.n_variables / SETTINGS.least_variables_per_width:
            return False
        if not self.gram.linear:
            widest = min(SETTINGS.widest_polynomial, affordable_rank(self.gram))
        elif width > SETTINGS.widest_at_small_C and self._hardness < SETTINGS.small_C * width:
            return False
        return width <= widest

    @property
    def _hardness(self) -> float:
        return float(self.duals.bounds.mean() * self.gram.diagonal.mean())

    @property
    def suits_ipm(self) -> bool:
        if self.n_variables <= SMO.most_single_stage or not self.is_narrow:
            return False
        if self.has_step_limit:  # It needs far fewer steps.
            return True
        most_hardness = SETTINGS.most_easy / self.n_variables - SETTINGS.least_hardness
        return most_hardness < 0 or self._hardness > most_hardness * abs(self.duals.target).mean()

    @property
    def smo_trial_work(self) -> float:
        """The work that SMO may spend on each dual of a batch that suits `ipm`; often none."""
        if self.has_step_limit or self.n_variables > SETTINGS.most_tried:
            return 0.0
        return SETTINGS.trial_work + SETTINGS.trial_work_per_variable * self.n_variables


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
