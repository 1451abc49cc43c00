"""The one-class SVM, which separates most of the rows from the origin of the feature space."""

from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.certificate.categories import Category
from qpsvm.dual.problem import DualBatch
from qpsvm.kernels import Kernel
from qpsvm.kernels.gram import Gram
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.tasks import Tasks
from qpsvm.svm.terms import Terms, spread_of_values


class OneClassProblem(SVMProblem):
    """Minimise |w|^2/2 + nu S b + sum of weight[i] max(0, -f(x_i)), with f = w.phi + b.

    S is the sum of the weights. A row with f < 0 is an outlier, and is predicted as -1.

    Parameters
    ----------
    X, kernel, sample_weight, copy
        As for `Problem`.
    nu : float, default 0.5
        At most this share of the rows are outliers, and at least this share are support vectors.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.OneClassProblem([[0], [0.1], [0.2], [0.3]], kernel=qpsvm.RBF(1.0))
    >>> qpsvm.solve(problem).predict([[0.15], [3]]).tolist()
    [1, -1]
    """

    kind, parameter_names = "one-class", ("nu",)
    terms = Terms(
        task="one-class",
        formulas=(
            "0 <= alpha <= 1",
            "sum alpha = nu n",
            "w = sum alpha x",
            "alpha max(0, f) = 0",
            "(1 - alpha) xi = 0",
        ),
        places=(Category.INLIER, Category.ON_BOUNDARY, Category.OUTLIER),
        unit=spread_of_values,
    )
    nu: float

    def __init__(
        self,
        X: Any,
        nu: float = 0.5,
        kernel: Kernel | None = None,
        sample_weight: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        self._set_up(X, None, kernel, sample_weight, copy, nu=nu)

    @classmethod
    def _read_y(cls, y: Any, weights: Floats) -> tuple[None, Floats]:
        return None, np.ones(len(weights))

    @classmethod
    def largest_nu(cls, y: Floats, weights: Floats) -> float:
        return 1.0

    @classmethod
    def build_duals(cls, gram: Gram, tasks: Tasks) -> DualBatch:
        """A linear Gram holds x' = x - origin, and beta does not sum to 0, so the shift matters.

        With T = sum beta, w = sum beta x' + T origin. Its square gives a target and a constant.
        """
        totals = tasks.parameters["nu"] * tasks.sums(tasks.weights)
        target, constants = np.zeros(len(tasks.y)), None
        if gram.linear and gram.origin.any():
            target = -tasks.spread(totals) * (gram.X @ gram.origin)[tasks.rows]
            constants = -(totals**2) * (gram.origin @ gram.origin) / 2
        return tasks.duals(
            target,
            tasks.y,
            tasks.weights,
            totals=totals[:, None],
            constants=constants,
            homogeneous=True,
        )

    @classmethod
    def w_offset(cls, gram: Gram, totals: Floats) -> Floats | None:
        return totals[0] * gram.origin if gram.linear and gram.origin.any() else None
