"""The pairs' answers in LIBSVM's layout, and their decision values.

Support vectors are grouped by class, and each is stored once. For the pair (i, j) with i < j,
class i is positive; its coefficients are in line j - 1 of `dual`, and those of class j in line i.
"""

from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.estimator.training import PairFit, Training
from qpsvm.kernels import Linear, Precomputed
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import shifted
from qpsvm.machine.threads import map_shared, serial_blas

_BLOCK_ENTRIES = 1 << 20  # of K, held by each thread


class PairwiseModel:
    def __init__(self, training: Training, fits: list[PairFit]) -> None:
        labels, n_classes = training.labels, len(training.classes)
        self.kernel = training.kernel
        self.first, self.second = np.array(list(combinations(range(n_classes), 2))).T
        dual = np.zeros((n_classes - 1, len(labels)))
        for i, j, fit in zip(self.first, self.second, fits, strict=True):
            support = (fit.certificate.alpha != 0).nonzero()[0]
            y, alpha = fit.certificate.y[support], fit.certificate.alpha[support]
            dual[np.where(y < 0, j - 1, i), fit.rows[support]] = -y * alpha
        used = np.flatnonzero(dual.any(axis=0))
        self.support = used[np.argsort(labels[used], kind="stable")]
        self.counts = np.bincount(labels[used], minlength=n_classes)
        self.dual = dual.take(self.support, axis=1)
        self.intercepts = np.array([-fit.certificate.b for fit in fits])
        precomputed = isinstance(self.kernel, Precomputed)
        self.vectors = np.empty((0, 0)) if precomputed else training.X[self.support]
        self.normals = None
        if isinstance(self.kernel, Linear):
            self.normals = -np.array([fit.certificate.w for fit in fits])
            # Values are taken about one origin, since b about zero loses digits to an offset.
            self.origin = fits[0].origin
            moves = self.origin - np.array([fit.origin for fit in fits])
            centred = np.array([fit.certificate.centred_b for fit in fits])
            self.centred_intercepts = (self.normals * moves).sum(axis=1) - centred

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.vectors, self.kernel)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_gram"}

    def decisions(self, Z: Matrix) -> Floats:
        """Return each pair's value for each row, in an array of shape (rows, pairs)."""
        if self.normals is not None:
            return shifted(Z, self.origin) @ self.normals.T + self.centred_intercepts
        if not len(self.support):
            return np.tile(self.intercepts, (Z.shape[0], 1))
        if len(self.intercepts) == 1 and not isinstance(self.kernel, Precomputed):
            return self._gram.across(Z, self.dual[0])[:, None] + self.intercepts
        values = np.empty((Z.shape[0], len(self.intercepts)))
        step = max(1, _BLOCK_ENTRIES // len(self.support) // 64) * 64

        def fill(top: int) -> None:
            values[top : top + step] = self._sums(Z[top : top + step]).T + self.intercepts

        with serial_blas():
            map_shared(fill, range(0, Z.shape[0], step))
        return values

    def _sums(self, Z: Matrix) -> Floats:
        """Each kernel value is computed once, and serves every pair that its vector is in."""
        stored = isinstance(self.kernel, Precomputed)
        block = Z[:, self.support].T if stored else self._gram.against(Z)
        edges = pairwise([0, *self.counts.cumsum()])
        by_class = np.array([self.dual[:, a:b] @ block[a:b] for a, b in edges])
        return by_class[self.first, self.second - 1] + by_class[self.second, self.first]

    def votes(self, decisions: Floats) -> Indices:
        """How many pairs each class wins, for each row. A value of 0 goes to the later class."""
        winners = self.second + (decisions > 0) * (self.first - self.second)
        n_rows, n_classes = len(decisions), len(self.counts)
        winners += n_classes * np.arange(n_rows)[:, None]
        return np.bincount(winners.ravel(), minlength=n_rows * n_classes).reshape(n_rows, n_classes)

    def class_scores(self, decisions: Floats) -> Floats:
        """scikit-learn's "ovr" values: the votes, plus less than a third for the confidence."""
        identity = np.eye(len(self.counts))
        sums = decisions @ (identity[self.first] - identity[self.second])
        return self.votes(decisions) + sums / (3 * (abs(sums) + 1))
