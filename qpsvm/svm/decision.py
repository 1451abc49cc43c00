"""The trained function f(x) = w.phi(x) + b, with only what prediction needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_matrix, column_names
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import shifted
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """f - intercept is (x - origin).w if linear, and otherwise K(x, vectors) @ coefficients."""

    kernel: Kernel
    classes: NDArray[Any]  # the labels for f <= 0 and for f > 0
    n_features: int
    feature_names: tuple[str, ...] | None
    intercept: float
    support: Indices  # the training rows whose alpha is not zero
    coefficients: Floats  # their y * alpha
    vectors: Matrix | None = None  # their features, for the RBF and polynomial kernels
    w: Floats | None = None
    origin: Floats | None = None

    @classmethod
    def of(cls, problem: Problem, certificate: SVMCertificate) -> Self:
        support = np.flatnonzero(certificate.alpha)
        by_vectors = not problem.linear and not isinstance(problem.kernel, Precomputed)
        return cls(
            kernel=problem.kernel,
            classes=problem.classes,
            n_features=problem.n_features,
            feature_names=problem.feature_names,
            intercept=certificate.centred_b,
            support=support,
            coefficients=(problem.y * certificate.alpha)[support],
            vectors=problem.X[support] if by_vectors else None,
            w=certificate.w,
            origin=problem.gram.origin if problem.linear else None,
        )

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.vectors, self.kernel)

    def decision_function(self, X: Any) -> Floats:
        """Return f for each row of X. A data frame's columns are matched by name."""
        X = self.matched(X)
        if self.w is not None and self.origin is not None:
            return shifted(X, self.origin) @ self.w + self.intercept
        if self.vectors is None or not len(self.support):
            return X[:, self.support] @ self.coefficients + self.intercept
        return self._gram.across(X, self.coefficients) + self.intercept

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the caller's label for each row of X."""
        return self.classes[(self.decision_function(X) > 0).astype(np.intp)]

    def matched(self, X: Any) -> Matrix:
        names = column_names(X)
        if names and self.feature_names and names != self.feature_names:
            if missing := [name for name in self.feature_names if name not in names]:
                raise InputError(f"X lacks columns that the model was trained on: {missing}.")
            X = X[list(self.feature_names)]
        matrix = as_matrix(X)
        if matrix.shape[1] != self.n_features:
            raise InputError(
                f"X has {matrix.shape[1]} columns, but the model was trained on {self.n_features}."
            )
        return matrix
