"""An answer to a QP: the variables and their multipliers."""

from typing import NamedTuple, Self

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.qp.problem import QP


class Point(NamedTuple):
    """An x with multipliers such that Px + q + A'y + G'z + z_box = 0 at an optimum.

    `z` is at least 0. `z_box` is positive at an upper bound and negative at a lower one. The
    verifier finds each multiplier that is None.
    """

    x: Floats
    y: Floats | None = None
    z: Floats | None = None
    z_box: Floats | None = None


class FullPoint(NamedTuple):
    """A `Point` with all of its multipliers."""

    x: Floats
    y: Floats
    z: Floats
    z_box: Floats

    @classmethod
    def without_multipliers(cls, qp: QP, x: Floats) -> Self:
        """Return x with multipliers of zero."""
        return cls(x, np.zeros(qp.n_equalities), np.zeros(qp.n_inequalities), np.zeros(len(x)))
