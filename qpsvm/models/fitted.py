"""Verify a fitted estimator on its training data."""

from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_matrix, as_vector
from qpsvm.models.audit import PairCertificates, Training, audit
from qpsvm.models.conversion import model_of_estimator, steps_of
from qpsvm.models.vectors import located_by_number
from qpsvm.svm.certificate import SVMCertificate


def verify_svc(
    svc: Any, X: Any, y: Any = None, sample_weight: Any = None, tol: float = 1e-8
) -> SVMCertificate | PairCertificates:
    """Check a fitted SVM estimator against the KKT conditions and the duality gap.

    Parameters
    ----------
    svc : fitted estimator
        An SVC, NuSVC, SVR, NuSVR or OneClassSVM of scikit-learn or of qpsvm. It may stand at the
        end of a pipeline, or be the best estimator of a search.
    X, y, sample_weight
        What it was fitted with. A OneClassSVM needs no y.
    tol : float
        The relative gap and residual that count as optimal.

    Returns
    -------
    Certificate
        With three or more classes, an object that has `ok`, the largest `gap`, and `certificates`,
        a dict from each pair of labels to its certificate.

    Examples
    --------
    >>> import qpsvm
    >>> from sklearn.svm import SVR
    >>> X, y = [[0], [1], [2]], [0.0, 1.0, 4.0]
    >>> qpsvm.verify_svc(SVR(kernel="linear").fit(X, y), X, y).ok
    True
    """
    *transformers, estimator = steps_of(svc)
    model = model_of_estimator(estimator)
    for transformer in transformers:
        X = transformer.transform(X)
    X = as_matrix(estimator.kernel(X, X) if callable(estimator.kernel) else X)
    n_rows = X.shape[0]
    y = None if model.kind == "one-class" else np.ravel(y)
    if y is not None and len(y) != n_rows:
        raise InputError(f"y needs one value for each of the {n_rows} rows of X.")
    weights = np.ones(n_rows)
    if sample_weight is not None:
        weights = as_vector(sample_weight, "sample_weight", n_rows)
    rule = located_by_number(model.rule, X, y, weights)
    if rule is None:
        raise InputError(
            "The estimator's support vectors are not rows of this X and y. Pass the data and the "
            "sample_weight that it was fitted with, in the same order and scaling."
        )
    weights = weights * model.class_weight_of_rows(y, n_rows)
    return audit(rule, Training(model.kind, model.parameters, rule.kernel, X, y, weights), tol)
