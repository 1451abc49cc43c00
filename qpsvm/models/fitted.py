"""The answer inside a fitted scikit-learn SVC."""

from typing import Any

import numpy as np

from qpsvm.base.arrays import dense
from qpsvm.base.errors import InputError
from qpsvm.kernels.kinds import Precomputed, kernel_named
from qpsvm.models.vectors import holds_vectors
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.verification import verify


def verify_svc(
    svc: Any, X: Any, y: Any, sample_weight: Any = None, tol: float = 1e-8
) -> SVMCertificate:
    """Check a fitted two-class SVC on the X, y and sample weights that it was fitted with."""
    if not hasattr(svc, "dual_coef_") or not hasattr(svc, "classes_") or not svc.C:
        raise InputError(
            f"This {type(svc).__name__} is not a fitted SVC. Fit it first; for a Pipeline, pass "
            "pipeline[-1] and pipeline[:-1].transform(X)."
        )
    if len(svc.classes_) != 2:
        raise InputError(f"The SVC has {len(svc.classes_)} classes. Verify one pair at a time.")
    if callable(svc.kernel):
        problem = Problem(svc.kernel(X, X), y, svc.C, Precomputed(), sample_weight)
    else:
        gamma = getattr(svc, "_gamma", None) or svc.gamma  # the number that "scale" came to
        kernel = kernel_named(svc.kernel, gamma=gamma, degree=svc.degree, coef0=svc.coef0)
        problem = Problem(X, y, svc.C, kernel, sample_weight)
    if (svc.class_weight_ != 1).any():
        weights = problem.sample_weight * svc.class_weight_[(problem.y > 0).astype(int)]
        problem = Problem(problem.X, y, svc.C, problem.kernel, weights)

    rows = _support_rows(svc, problem)
    alpha = np.zeros(problem.n_rows)
    alpha[rows] = dense(svc.dual_coef_)[0] * problem.y[rows]
    return verify(problem, alpha, b=svc.intercept_[0], tol=tol)


def _support_rows(svc: Any, problem: Problem) -> Any:
    """scikit-learn numbers its support vectors after leaving out the rows of weight zero."""
    if np.array_equal(svc.classes_, problem.classes):
        signs = np.repeat([-1, 1], svc.n_support_)
        for numbering in np.arange(problem.n_rows), np.flatnonzero(problem.bounds):
            if svc.support_.max(initial=0) >= len(numbering):
                continue
            rows = numbering[svc.support_]
            same_rows = holds_vectors(problem, rows, svc.support_vectors_)
            if same_rows and problem.bounds[rows].all() and np.array_equal(problem.y[rows], signs):
                return rows
    raise InputError(
        "The SVC's support vectors are not rows of this X and y. Pass the data and the "
        "sample_weight that it was fitted with, in the same order and scaling."
    )
