"""Facts about the dual that the verifier and the solvers share."""

import numpy as np

from qpsvm.base.arrays import Floats, Mask

EPS = float(np.finfo(float).eps)


def feasible_alpha(alpha: Floats, y: Floats, bounds: Floats) -> Floats:
    """Return a nearby alpha that is inside the box and has y.alpha = 0."""
    alpha = np.minimum(np.maximum(alpha, 0), bounds)
    excess = float(y @ alpha)
    if abs(excess) <= EPS * alpha.sum():
        return alpha
    room = np.minimum(alpha, bounds - alpha)
    if room.sum() > 2 * abs(excess):
        return alpha - y * room * (excess / room.sum())
    heavier = y * excess > 0
    return np.where(heavier, alpha * (alpha[~heavier].sum() / alpha[heavier].sum()), alpha)


def best_intercepts(scores: Floats, y: Floats, bounds: Floats) -> tuple[float, float]:
    """Return the interval of the b that minimise the primal, given scores = w.phi(x).

    For a hard margin it holds the b that keep every margin at 1 or more. If there is none, it
    shrinks to the b that comes nearest.
    """
    kinks, positive = y - scores, y > 0
    if not bounds.all():
        kinks, positive, bounds = kinks[bounds > 0], positive[bounds > 0], bounds[bounds > 0]
    if np.isinf(bounds[0]):
        low, high = float(kinks[positive].max()), float(kinks[~positive].min())
        return (low, high) if low <= high else ((low + high) / 2,) * 2
    if bounds.min() == bounds.max():
        count = np.count_nonzero(positive)
        kinks.partition(count)
        return float(kinks[:count].max()), float(kinks[count])
    order = kinks.argsort()
    kinks, positive, bounds = kinks[order], positive[order], bounds[order]
    # Between kinks k and k + 1 the slope is rising[k] - falling[k].
    rising = np.where(positive, 0, bounds).cumsum()
    falling = np.append(np.where(positive, bounds, 0)[:0:-1].cumsum()[::-1], 0)
    slope, tie = rising - falling, 1e-13 * (rising + falling)
    return float(kinks[(slope >= -tie).argmax()]), float(kinks[(slope > tie).argmax()])


def alpha_scale(alpha: Floats, bounds: Floats) -> Floats:
    """The size against which each alpha counts as small or large."""
    return np.minimum(bounds, abs(alpha).max())


def on_bounds(alpha: Floats, bounds: Floats, margins: Floats) -> tuple[Mask, Mask]:
    """Return which alpha are meant to be 0, and which at their bound.

    An interior-point answer has no exact zeros, and no fixed threshold finds them. Of a
    multiplier and its margin's surplus, the smaller is the one that is going to zero.
    """
    surplus = (margins - 1) * alpha_scale(alpha, bounds)
    at_zero = (alpha <= 0) | ((alpha < surplus) & (2 * alpha < bounds))
    room = bounds - alpha
    return at_zero, ~at_zero & ((room <= 0) | ((room < -surplus) & (room < alpha)))
