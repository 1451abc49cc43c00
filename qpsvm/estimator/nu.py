"""The nu that each pair of classes gets in `NuSVC`.

A pair has an answer only up to nu = twice the smaller class's share of its weight. One nu must
serve all pairs, and class weights move those limits.
"""

import numpy as np

from qpsvm.base.arrays import EPS, Floats, Mask

_ROUNDING = 8 * EPS  # so that the limit itself is feasible, however the caller computed it
# At the limit itself every row of one class is on its bound, and b is no longer determined.
_SHARE_OF_LIMIT = 0.999


def nu_limit(one_class: Floats, other_class: Floats) -> Floats:
    """Return the largest feasible nu for pairs of classes with these total weights."""
    return 2 * np.minimum(one_class, other_class) / (one_class + other_class)


def is_feasible(nu: Floats | float, limit: Floats | float) -> Mask:
    return np.less_equal(nu, limit * (1 + _ROUNDING))


def feasible_nu(nu: Floats, limit: Floats) -> Floats:
    """Return nu where it is feasible, and elsewhere a value just below the limit."""
    return np.where(is_feasible(nu, limit), nu, _SHARE_OF_LIMIT * limit)
