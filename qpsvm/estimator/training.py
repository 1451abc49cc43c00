"""One against one: a certified binary problem for each pair of classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from qpsvm.backends import Backend
from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.base.errors import InputError, NoModelError
from qpsvm.kernels import Kernel
from qpsvm.kernels.points import restricted
from qpsvm.machine.threads import map_shared, serial_blas
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.verification import certify

_THREAD_SAFE = "auto", "smo", "ipm"
_LEAST_SHARED_WORK = 2e8  # Threads that fit smaller pairs mostly wait for the GIL.
_TIGHTER_GAPS = 1e-10, 1e-12, 1e-14


@dataclass(frozen=True, eq=False)
class PairFit:
    """The later of the two classes is positive."""

    rows: Indices
    certificate: SVMCertificate
    origin: Floats
    iterations: int
    shortfall: str  # which tolerance does not hold; empty if both do


def pair_violation(certificate: SVMCertificate) -> float:
    """LIBSVM's stopping measure: the KKT violation of the worst pair of rows, in margin units."""
    return certificate.violation


@dataclass(frozen=True, eq=False)
class Training:
    X: Matrix
    labels: Indices  # each row's place in `classes`, or -1 if its class has no weight
    classes: list[Any]
    weights: Floats
    C: float
    kernel: Kernel
    backend: Backend
    tol: float
    gap_tol: float

    @cached_property
    def _members(self) -> list[Indices]:
        return [np.flatnonzero(self.labels == label) for label in range(len(self.classes))]

    def fit_pairs(self) -> list[PairFit]:
        """In the order (0, 1), (0, 2), ..., (1, 2), ..."""
        pairs = list(combinations(range(len(self.classes)), 2))
        if self.backend.name not in _THREAD_SAFE:
            return list(map(self._fit_pair, pairs))
        work = (2 * len(self.labels) / len(self.classes)) ** 2 * (self.X.size / len(self.labels))
        with serial_blas():
            if len(pairs) == 1 or work < _LEAST_SHARED_WORK:
                return list(map(self._fit_pair, pairs))
            return map_shared(self._fit_pair, pairs)

    def _fit_pair(self, pair: tuple[int, int]) -> PairFit:
        rows = np.sort(np.concatenate([self._members[label] for label in pair]), kind="stable")
        X, y = restricted(self.X, self.kernel, rows), self.labels[rows] == pair[1]
        problem = Problem(X, y, self.C, self.kernel, self.weights[rows], copy=X is self.X)
        solution = attempt(problem, self.backend, self.gap_tol)
        place = f"Classes {self.classes[pair[0]]!r} and {self.classes[pair[1]]!r}"
        if witness := solution.witness:
            positive, negative = rows[witness.positive_rows], rows[witness.negative_rows]
            witness = replace(witness, positive_rows=positive, negative_rows=negative)
            raise InputError(f"{place}: {witness}")
        if not solution.has_answer:
            raise NoModelError(f"{place}: {solution.backend} failed. {solution.message}")
        certificate, violation = self._within_tol(solution)
        shortfall = solution.message
        if not shortfall and violation > self.tol:
            shortfall = f"The gap holds, but the KKT violation stays at {violation:.1e}. Raise tol."
        iterations = max(1, solution.iterations or 0)
        return PairFit(
            rows,
            certificate,
            problem.gram.origin,
            iterations,
            shortfall and f"{place}: {shortfall}",
        )

    def _within_tol(self, solution: Solution) -> tuple[SVMCertificate, float]:
        """A small gap can hide one row that is off its margin, so go on until `tol` holds too."""
        problem, best = solution.problem, solution.certificate
        violation = pair_violation(best)
        for gap in (gap for gap in _TIGHTER_GAPS if gap < self.gap_tol):
            if violation <= self.tol or not best.ok:
                break
            found = attempt(problem, self.backend, gap, start=best.alpha).certificate
            found = certify(problem, found.alpha, found.centred_b, found.w, self.gap_tol)
            if found.ok and pair_violation(found) < violation:
                best, violation = found, pair_violation(found)
        return best, violation
