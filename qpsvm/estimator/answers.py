"""Read answers out of a batch, in scikit-learn's scaling. A batch may hold those of many fits."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Mask, Matrix
from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status
from qpsvm.estimator.training import ranges
from qpsvm.solving.batch import Batch

Item = TypeVar("Item")

# At the optimum, a one-class model's free support vectors have f = 0, and rounding would decide
# whether they are outliers. Raising b by this share of itself keeps them inside, however the rows
# are stored or batched. It changes the objective by a like share.
_BOUNDARY_ALLOWANCE = 1e-10


def scales(batch: Batch, tasks: Indices | slice) -> Floats:
    """Return the factor on each task's f: 1 / rho for nu-SVC, as in LIBSVM, and otherwise 1.

    It is 0 where w = 0 is optimal, since f is then only rounding error. A solve that was stopped
    early may have no margin yet, and is left as it is.
    """
    factors = np.where(batch.degenerate[tasks], 0.0, 1.0)
    if batch.model.kind != "nu-svc":
        return factors
    rho = batch.rho[tasks]
    return factors / np.where(rho > 0, rho, 1)


def are_certified(batch: Batch) -> Mask:
    """Return for each task whether both tolerances hold, and its model is of any use."""
    return batch.ok & (batch.violations <= batch.max_violation) & ~batch.degenerate


@dataclass(eq=False)
class Answers:
    """The tasks of `batch` that solve the problems of one training set."""

    batch: Batch
    tasks: Indices
    # For nu-SVC, the constant that replaces each problem's f, or 0 to keep it.
    constants: Floats | float = 0.0

    def __post_init__(self) -> None:
        # The problems whose answers miss a tolerance, or have w = 0.
        self.uncertified = (~are_certified(self.batch)[self.tasks]).nonzero()[0].tolist()

    def _scales(self) -> Floats:
        return np.where(self.constants, 0, scales(self.batch, self.tasks))

    def coefficients_and_intercepts(self) -> tuple[Floats, Floats]:
        """The coefficients are concatenated as the training set's rows are."""
        batch, starts = self.batch, self.batch.tasks.starts
        coefficients, intercepts = batch.coefficients, batch.centred_b[self.tasks]
        if len(self.tasks) < len(batch.ok):
            coefficients = coefficients[ranges(starts[self.tasks], np.diff(starts)[self.tasks])]
        if batch.model.kind == "one-class":
            intercepts += _BOUNDARY_ALLOWANCE * abs(intercepts)
        elif batch.model.kind != "nu-svc":
            return coefficients, intercepts
        scale = self._scales()
        coefficients = coefficients * np.repeat(scale, np.diff(starts)[self.tasks])
        return coefficients, intercepts * scale + self.constants

    def w(self) -> Matrix:
        w = self.batch.stacked_w(self.tasks) * self._scales()[:, None]
        return w.tocsr() if sp.issparse(w) else w

    def statuses(self) -> list[Status]:
        return self._own(self.batch.statuses())

    def certificates(self) -> list[Certificate]:
        return list(map(self.batch.certificate, self.tasks.tolist()))

    def summaries(self) -> list[Certificate]:
        return self._own(self.batch.summaries())

    def _own(self, of_all_tasks: list[Item]) -> list[Item]:
        if len(of_all_tasks) == len(self.tasks):
            return of_all_tasks
        return [of_all_tasks[task] for task in self.tasks]
