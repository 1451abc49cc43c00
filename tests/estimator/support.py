"""Small data sets, and our estimators fitted beside scikit-learn's."""

import numpy as np
from sklearn import svm

import qpsvm

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def clouds(n_classes, n_rows=90):
    rng = np.random.default_rng(n_classes)
    labels = rng.integers(n_classes, size=n_rows)
    X = rng.normal(size=(n_rows, 5)) + rng.normal(size=(n_classes, 5))[labels]
    return X, np.array(["pear", "fig", "apple", "lime"])[labels]


def data_for(name, n_classes=3, n_rows=90):
    """Return rows, and the kind of y that this estimator takes."""
    X, labels = clouds(n_classes, n_rows)
    if name.endswith("SVR"):
        return X, np.sin(X[:, 0]) + 0.3 * X[:, 1] + 0.2 * np.cos(37 * X[:, 2])
    return X, labels if name.endswith("SVC") else None


def both(name, X, y, sample_weight=None, **parameters):
    kinds = getattr(qpsvm, name)(**parameters), getattr(svm, name)(tol=1e-9, **parameters)
    return [model.fit(X, y, sample_weight) for model in kinds]


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)
