"""The interior-point method's tuning constants.

All of them are guesses about speed, since the verifier judges every answer. Leads are in units of
the targets, which is the margin for a classifier.
"""

from typing import NamedTuple


class IpmSettings(NamedTuple):
    most_steps: int = 600  # Most problems need 15 to 50.

    # The start.
    hard_start_mu: float = 100.0  # over K's mean diagonal. It is easier to come down than to grow.
    least_start_surplus: float = 0.01  # of a hard margin's rows, which keeps the start interior
    least_warm_gap: float = 1e-4  # of the sum of alpha. Nearer to the boundary, steps are blocked.
    least_weight: float = 0.25  # of the mean bound. Very light variables would jam the path.
    lead_per_size: float = 0.05  # Without targets, a lead is about this share of its terms' size.

    # The step.
    boundary_fraction: float = 0.99  # of the longest step that stays interior
    least_centring_base: float = 0.1  # mu falls by at most the cube of this in one step
    second_order_trust: float = 1.5  # times the predictor's length; a short one overshoots
    hard_mu_floor: float = 0.01  # of |w|^2 while a hard margin does not hold, since w still grows

    # The end.
    nearly_there: float = 1e-5  # relative gap, below which the true error is worth computing
    tol_share: float = 0.1  # of tol, which leaves room for putting alpha on its bounds
    w_gap_share: float = 1e-3  # of the gap over |w|^2, as the verifier's test of w demands
    least_w_square: float = 1e-7  # of the objective. A smaller w may well be zero.
    lost_gap: float = 1e-5  # of the true error. With a smaller nominal gap, rounding rules.
    most_fruitless_steps: int = 5  # of that kind

    # Shrinking: variables far from their margin are fixed on their bounds, and leave the system.
    near_bound: float = 0.25  # of its size. A variable may leave when it is this near to a bound.
    least_shrinking_work: float = 300_000  # multiply-adds in a step, below which it does not pay
    variable_work: float = 200  # multiply-adds that take as long as one variable's own arithmetic
    most_staying: float = 0.75  # of the active variables; otherwise copying A does not pay
    spare_staying: int = 8  # beyond the width, so that the system keeps its rank
    returning_distance: float = 0.25  # of the undecided lead. So near ones return with the rest.
    returning_alpha: float = 0.2  # of the typical alpha: how far from its bound one returns
    returning_product: float = 0.3  # of alpha times its lead: the least complementary product
    most_returns: int = 15  # Then no more leave, and after as many again all come back for good.
    progress_between_returns: float = 4.0  # A fall of mu by this factor makes a return harmless.


SETTINGS = IpmSettings()
