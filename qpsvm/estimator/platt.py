"""Fit Platt's sigmoid to the cross-validated values of every pair of classes at once.

The method is that of Lin, Lin and Weng (2007), "A note on Platt's probabilistic outputs for
support vector machines": Newton steps with backtracking on the log-loss of smoothed targets.
"""

import numpy as np
from scipy.special import expit

from qpsvm.base.arrays import Floats, Indices

_MOST_STEPS = 100
_MOST_HALVINGS = 30
# A pair is done when a Newton step would lower its mean log-loss by less than this.
_LEAST_DECREASE = 1e-10
# The share of the predicted decrease that a step must achieve (Armijo's rule).
_SUFFICIENT_DECREASE = 1e-4
# Added to the Hessian's diagonal, which is singular where all values of a pair are equal.
_RIDGE = 1e-12


def fit_sigmoids(values: Floats, y: Floats, weights: Floats, starts: Indices) -> Floats:
    """Return (A, B) for each pair, such that P(y = +1) is about 1 / (1 + exp(A f + B)).

    `values`, `y` and `weights` are concatenated: pair k has those from starts[k] to starts[k + 1].
    """
    lengths = np.diff(starts)

    def total(terms: Floats) -> Floats:
        return np.add.reduceat(terms, starts[:-1])

    def spread(per_pair: Floats) -> Floats:
        return np.repeat(per_pair, lengths)

    # Targets short of 0 and 1 keep the sigmoid finite where the values separate the classes.
    n_positive, n_negative = (total(1.0 * ((y == sign) & (weights > 0))) for sign in (1, -1))
    targets = np.where(y > 0, 1 - spread(1 / (n_positive + 2)), spread(1 / (n_negative + 2)))
    shares = weights / spread(total(weights))

    def log_loss(A: Floats, B: Floats) -> Floats:
        z = spread(A) * values + spread(B)
        return total(shares * (np.maximum(z, 0) + np.log1p(np.exp(-abs(z))) + (targets - 1) * z))

    A, B = np.zeros(len(lengths)), np.log((n_negative + 1) / (n_positive + 1))
    loss, active = log_loss(A, B), np.ones(len(lengths), bool)
    for _ in range(_MOST_STEPS):
        p = expit(-(spread(A) * values + spread(B)))
        slope, curvature = shares * (targets - p), shares * p * (1 - p)
        gradient_A, gradient_B = total(slope * values), total(slope)
        AA, BB = total(curvature * values**2) + _RIDGE, total(curvature) + _RIDGE
        AB = total(curvature * values)
        determinant = np.maximum(AA * BB - AB**2, _RIDGE**2)
        step_A = (AB * gradient_B - BB * gradient_A) / determinant
        step_B = (AB * gradient_A - AA * gradient_B) / determinant
        decrease = -(gradient_A * step_A + gradient_B * step_B)
        active &= decrease > _LEAST_DECREASE
        if not active.any():
            break

        length = np.where(active, 1.0, 0.0)
        for _ in range(_MOST_HALVINGS):
            trial = log_loss(A + length * step_A, B + length * step_B)
            too_long = trial > loss - _SUFFICIENT_DECREASE * length * decrease
            if not too_long.any():
                break
            length[too_long] /= 2
        active &= ~too_long
        length[too_long] = 0
        A, B, loss = A + length * step_A, B + length * step_B, np.where(too_long, loss, trial)
    return np.column_stack([A, B])
