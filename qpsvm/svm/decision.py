"""The decision rule: what prediction needs of a trained SVM, whichever model it is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_matrix, column_names
from qpsvm.base.lazy import cached_property
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import sample_of, shifted
from qpsvm.machine.threads import map_shared, serial_blas
from qpsvm.svm.one_vs_one import by_pair, pair_sums, winners
from qpsvm.svm.probability import class_probabilities

if TYPE_CHECKING:
    from qpsvm.svm.certificate import SVMCertificate
    from qpsvm.svm.problem import SVMProblem

Task = Literal["classification", "regression", "one-class"]

# Rows are predicted in chunks, so that each thread holds about this many kernel or pair values.
_CHUNK_ENTRIES = 1 << 19
# A chunk is a multiple of this many rows, which fills whole vector registers.
_CHUNK_ROWS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class DecisionRule:
    """One decision function f, or one for each pair of three or more classes.

    f(x) is (x - origin).w + intercept for the linear kernel, and otherwise
    K(x, vectors) @ coefficients + intercept. `qpsvm.svm.one_vs_one` describes the order of the
    pairs and the layout of their coefficients.

    Attributes
    ----------
    task : "classification", "regression" or "one-class"
    kernel : Kernel
        With a number for gamma.
    n_features : int
        The number of columns to predict from: for a precomputed kernel, of training rows.
    support : array of shape (vectors,)
        The training rows that have a coefficient.
    coefficients : array of shape (1, vectors), or (classes - 1, vectors)
    intercepts : array of shape (functions,)
    classes : array of shape (classes,), for classification
        The labels. In each pair, the later one is predicted where f >= 0.
    n_support : array of shape (classes,)
        How many vectors each class has. With two classes it may be left out.
    vectors : dense or CSR array of shape (vectors, n_features)
        None for a precomputed kernel. The linear kernel does not need them.
    w : dense or CSR array of shape (functions, n_features), for the linear kernel
    origin : array of shape (n_features,), or None for zero
        An intercept about a point among the data loses no digits to the data's offset.
    sigmoids : array of shape (functions, 2), or None
        Platt's A and B: the later class has the probability 1 / (1 + exp(A f + B)).
    feature_names : tuple of str, or None
    """

    task: Task
    kernel: Kernel
    n_features: int
    support: Indices
    coefficients: Floats
    intercepts: Floats
    classes: NDArray[Any] | None = None
    n_support: Indices | None = None
    vectors: Matrix | None = None
    w: Matrix | None = None
    origin: Floats | None = None
    sigmoids: Floats | None = None
    feature_names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, problem: SVMProblem, certificate: SVMCertificate) -> Self:
        """Return the rule of the answer that a certificate describes."""
        coefficients = problem.coefficients(certificate.alpha)
        support = np.flatnonzero(coefficients)
        needs_vectors = not problem.linear and not isinstance(problem.kernel, Precomputed)
        return cls(
            task=cast(Task, problem.terms.task),
            kernel=problem.kernel,
            n_features=problem.n_features,
            support=support,
            coefficients=coefficients[None, support],
            intercepts=np.array([certificate.centred_b]),
            classes=problem.classes,
            vectors=problem.X[support] if needs_vectors else None,
            w=None if certificate.w is None else stacked_w([certificate.w], problem.X),
            origin=problem.gram.origin if problem.linear and problem.gram.origin.any() else None,
            feature_names=problem.feature_names,
        )

    @property
    def b(self) -> Floats:
        """The intercepts about zero."""
        if self.w is None or self.origin is None:
            return self.intercepts
        return self.intercepts - self.w @ self.origin

    def decision_function(self, X: Any) -> Floats:
        """Return f for each row of X: (rows,), or (rows, pairs) with three or more classes."""
        return self.map_values(lambda values: values, self.matched(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label, a target, or +1 for an inlier and -1 for an outlier, for each row."""
        return self.map_values(self.predictions_from, self.matched(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, in an array of shape (rows, classes)."""
        return self.map_values(self.probabilities_from, self.matched(X))

    def predictions_from(self, values: Floats) -> NDArray[Any]:
        """Return what `predict` does, given what `decision_function` returned."""
        if self.classes is None:
            return values if self.task == "regression" else np.where(values > 0, 1, -1)
        return self.classes[winners(values, len(self.classes))]

    def probabilities_from(self, values: Floats) -> Floats:
        """Return what `predict_proba` does, given what `decision_function` returned."""
        if self.sigmoids is None or self.classes is None:
            raise InputError("This model has no probabilities. Train it with `probability=True`.")
        values = values.reshape(len(values), len(self.sigmoids))
        return class_probabilities(values, self.sigmoids, len(self.classes))

    def matched(self, X: Any) -> Matrix:
        """Return X as a checked matrix. A data frame's columns are matched by name."""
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

    def map_values(self, convert: Callable[[Floats], NDArray[Any]], Z: Matrix) -> NDArray[Any]:
        """Return `convert` of the decision values of the matched rows Z.

        With many classes the values of all pairs far outweigh the result, so they are converted
        chunk by chunk.
        """
        if len(self.intercepts) == 1:
            return convert(self._values(Z, 0)[:, 0])
        per_row = max(len(self.intercepts), len(self.support) if self.w is None else 0)
        step = max(1, _CHUNK_ENTRIES // per_row // _CHUNK_ROWS) * _CHUNK_ROWS
        if Z.shape[0] <= step:
            return convert(self._values(Z, 0))

        def predict_chunk(top: int) -> NDArray[Any]:
            return convert(self._values(Z[top : top + step], top))

        with serial_blas():
            return np.concatenate(map_shared(predict_chunk, range(0, Z.shape[0], step)))

    def _values(self, Z: Matrix, first_row: int) -> Floats:
        """Return f of shape (rows, functions). `first_row` is Z's place among the caller's rows."""
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._sums(Z) + self.intercepts
        if not np.isfinite(values).all():
            row = first_row + np.isfinite(values).all(axis=1).argmin()
            raise InputError(
                f"The prediction for row {row} (counting from 0) overflows float64. Its features "
                "are far larger than those of the training rows: scale both alike."
            )
        return values

    def _sums(self, Z: Matrix) -> Floats:
        """Return f less the intercept, in an array of shape (rows, functions)."""
        if self.w is not None:
            return dense((Z if self.origin is None else shifted(Z, self.origin)) @ self._w_columns)
        if not len(self.support) or not Z.shape[0]:
            return np.zeros((Z.shape[0], len(self.intercepts)))
        if len(self.intercepts) > 1:
            return self._pair_sums(Z).T
        if self.vectors is None:
            return Z[:, self.support] @ self.coefficients.T
        return self._gram.across(Z, self.coefficients[0], self._unit)[:, None]

    def _pair_sums(self, Z: Matrix) -> Floats:
        """Each kernel value is computed once, and serves every pair that its vector is in."""
        if self.vectors is None:
            return pair_sums(self._by_pair, dense(Z[:, self.support]).T)
        sums = pair_sums(self._by_pair, self._gram.against(Z))
        rows = self._gram.imprecise(Z, self._largest_coefficients).nonzero()[0]
        if len(rows):  # `across` computes these in extended precision.
            for pair in range(len(sums)):
                coefficients = self._by_pair[[pair]].toarray()[0]
                sums[pair, rows] = self._gram.across(Z[rows], coefficients)
        return sums

    @cached_property
    def _by_pair(self) -> Matrix:
        assert self.n_support is not None
        return by_pair(self.coefficients, self.n_support)

    @cached_property
    def _unit(self) -> float:
        """The natural size of f, against which the rounding of a prediction is judged."""
        if self.task == "classification":
            return 1.0
        if self.task == "one-class":
            return abs(float(self.intercepts[0]))
        assert self.vectors is not None
        sample = sample_of(self.vectors, np.arange(len(self.support)))
        return float(np.ptp(self._gram.across(sample, self.coefficients[0], unit=np.inf)))

    @cached_property
    def _largest_coefficients(self) -> Floats:
        return abs(self.coefficients).max(axis=0)

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.vectors, self.kernel)

    @cached_property
    def _w_columns(self) -> Matrix:
        assert self.w is not None
        return self.w.T.tocsr() if sp.issparse(self.w) else self.w.T


def stacked_w(normals: Any, X: Matrix) -> Matrix:
    """Stack each function's dense w into one matrix, which is sparse if the training rows X are."""
    if sp.issparse(X):
        return sp.vstack([sp.csr_array(w[None]) for w in normals], format="csr")
    return np.array(list(normals))
