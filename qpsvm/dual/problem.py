"""The signed kernel dual, which every SVM model builds:

    maximise    target.beta - beta.K[rows, rows] beta / 2 + constant
    subject to  low <= beta <= high,   and beta sums to totals[g] over each group g.

Each variable points at a row of one `Gram`, and rows may repeat or be left out. Its box is
[0, bound] if its sign is +1 and [-bound, 0] if it is -1. There are one or two groups.

The dual's gradient is target - K beta. The multiplier of a group's sum is called its level: at
the optimum, the gradient of every free variable equals it. With one group, the level is b.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.lazy import cached_property
from qpsvm.kernels.gram import Gram
from qpsvm.machine.jit import subroutine
from qpsvm.machine.signatures import DoubleMatrix, Doubles, Longs, record


@record
class Variables(NamedTuple):
    """One dual, without its kernel."""

    rows: Longs
    target: Doubles
    sign: Doubles
    bounds: Doubles  # 0 for an absent variable. The others are all finite, or all infinite.
    group: Longs
    totals: Doubles
    constant: float
    homogeneous: bool  # The objective is -|w|^2/2 alone, so w = 0 may be optimal at every scale.

    def restricted(self, chosen: Longs) -> "Variables":
        """Return only the chosen variables, with the totals of them all."""
        return self._replace(
            rows=self.rows[chosen],
            target=self.target[chosen],
            sign=self.sign[chosen],
            bounds=self.bounds[chosen],
            group=self.group[chosen],
        )

    def as_one_group(self) -> "Variables":
        """Return the dual that fixes only the sum of all groups. For nu-SVR, epsilon is then 0."""
        return self._replace(group=np.zeros_like(self.group), totals=self.totals.sum(keepdims=True))


@record
class DualBatch(NamedTuple):
    """Many duals end to end. Dual k has the variables from starts[k] up to starts[k + 1]."""

    starts: Longs
    rows: Longs
    target: Doubles
    sign: Doubles
    bounds: Doubles
    group: Longs
    totals: DoubleMatrix  # one line for each dual
    constants: Doubles
    homogeneous: bool


def least_beta(sign: Floats, coefficients: Floats) -> Floats:
    """Give each row's coefficient to the one of its variables that has the same sign."""
    return sign * np.maximum(sign * np.repeat(coefficients, len(sign) // len(coefficients)), 0)


def batch_of_one(dual: Variables) -> DualBatch:
    return DualBatch(
        starts=np.array([0, len(dual.rows)]),
        rows=dual.rows,
        target=dual.target,
        sign=dual.sign,
        bounds=dual.bounds,
        group=dual.group,
        totals=dual.totals[None],
        constants=np.array([dual.constant]),
        homogeneous=dual.homogeneous,
    )


def dual_at(batch: Any, k: int) -> Variables:
    first, end = batch.starts[k], batch.starts[k + 1]
    return Variables(
        batch.rows[first:end],
        batch.target[first:end],
        batch.sign[first:end],
        batch.bounds[first:end],
        batch.group[first:end],
        batch.totals[k],
        batch.constants[k],
        batch.homogeneous,
    )


compiled_dual_at = subroutine(dual_at)


@dataclass(frozen=True, eq=False)
class KernelDual:
    """One dual with its kernel. The fields of `variables` can be read from it directly."""

    gram: Gram
    variables: Variables

    def __getattr__(self, name: str) -> Any:
        if name not in Variables._fields:
            raise AttributeError(name)
        return getattr(self.variables, name)

    @cached_property
    def _has_each_row_once(self) -> bool:
        return self.rows is self.gram.all_rows or np.array_equal(self.rows, self.gram.all_rows)

    def coefficients(self, beta: Floats) -> Floats:
        """Return the weight of each row of the Gram in w. It may be `beta` itself."""
        return beta if self._has_each_row_once else self.gram.per_row(self.rows, beta)

    def by_variable(self, by_row: Floats) -> Floats:
        """Return the value of each variable's row. It may be `by_row` itself."""
        return by_row if self._has_each_row_once else by_row[self.rows]
