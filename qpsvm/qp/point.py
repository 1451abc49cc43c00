"""An answer to a QP: the variables and their multipliers."""

from typing import NamedTuple

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.qp.problem import QP


class FullPoint(NamedTuple):
    """An x with multipliers such that Px + q + A'y + G'z + z_box = 0 at an optimum.

    `z` is at least 0. `z_box` is positive at an upper bound and negative at a lower one.
    """

    x: Floats
    y: Floats
    z: Floats
    z_box: Floats


class Point(NamedTuple):
    """A `FullPoint` that may lack some parts. The verifier finds the multipliers that are None."""

    x: Floats | None
    y: Floats | None = None
    z: Floats | None = None
    z_box: Floats | None = None

    def with_zeros(self, qp: QP) -> FullPoint:
        """Return the point with zeros for the parts that it lacks."""
        lengths = qp.n_variables, qp.n_equalities, qp.n_inequalities, qp.n_variables
        parts = zip(self, lengths, strict=True)
        return FullPoint(*(np.zeros(length) if part is None else part for part, length in parts))
