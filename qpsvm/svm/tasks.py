"""Many problems of one model, each on some rows of one data set."""

from dataclasses import dataclass

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.problem import DualBatch


@dataclass(frozen=True, eq=False)
class Tasks:
    """The tasks end to end: task k has the entries from starts[k] up to starts[k + 1].

    Nothing here is checked. Every task needs a row with weight, and a classifier one of each class.
    """

    starts: Indices
    rows: Indices  # of the Gram, in any order
    y: Floats  # -1 or +1, or the targets; +1 for a one-class model
    weights: Floats
    parameters: dict[str, Floats]  # one value for each task

    def __len__(self) -> int:
        return len(self.starts) - 1

    def span(self, k: int) -> slice:
        return slice(self.starts[k], self.starts[k + 1])

    def spread(self, values: Floats) -> Floats:
        """Give each entry the value of its task."""
        return values if len(values) == 1 else np.repeat(values, np.diff(self.starts))

    def sums(self, values: Floats) -> Floats:
        """Return each task's sum of the values of its entries."""
        return np.add.reduceat(values, self.starts[:-1])

    def bounds(self, C: Floats) -> Floats:
        """Return C times the weights, where a weight of 0 gives 0 even if C is infinite."""
        if C.max() < np.inf:
            return self.spread(C) * self.weights
        bounds = np.zeros(len(self.weights))
        return np.multiply(self.spread(C), self.weights, out=bounds, where=self.weights > 0)

    def duals(
        self,
        target: Floats,
        sign: Floats,
        bounds: Floats,
        group: Indices | None = None,
        totals: Floats | None = None,
        constants: Floats | None = None,
        homogeneous: bool = False,
    ) -> DualBatch:
        """Return the duals with these variables, of which each row has one or two in a row.

        By default there is one group, and it sums to 0.
        """
        per_row = len(sign) // len(self.rows)
        return DualBatch(
            self.starts * per_row,
            self.rows if per_row == 1 else np.repeat(self.rows, per_row),
            target,
            sign,
            bounds,
            np.zeros(len(sign), np.int64) if group is None else group,
            np.zeros((len(self), 1)) if totals is None else totals,
            np.zeros(len(self)) if constants is None else constants,
            homogeneous,
        )
