"""A `Model` from whatever was trained: a solution, an estimator, a pipeline or a search.

Estimators are known by the names of their classes and by their fitted attributes, so scikit-learn
is never imported here.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_matrix
from qpsvm.certificate.status import Status
from qpsvm.data import Scaling
from qpsvm.kernels import Precomputed, kernel_named
from qpsvm.models.libsvm_layout import rule_from_libsvm_layout
from qpsvm.models.model import Model, StoredCertificate, schema_of
from qpsvm.svm.decision import DecisionRule

# Each estimator's kind of SVM, and the parameters that this kind has.
ESTIMATORS = {
    "SVC": ("c-svc", ("C",)),
    "NuSVC": ("nu-svc", ("nu",)),
    "SVR": ("epsilon-svr", ("C", "epsilon")),
    "NuSVR": ("nu-svr", ("C", "nu")),
    "OneClassSVM": ("one-class", ("nu",)),
}
_SCALERS = "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"


def as_model(trained: Any) -> Model:
    """Return the model of anything that `save_model` takes, or say why it has none."""
    if isinstance(trained, Model):
        return trained
    if _is_a(trained, "Solution") and trained.problem.kind != "qp":
        return Model.of(trained)
    steps = steps_of(trained)
    if callable(getattr(steps[-1], "kernel", None)):
        raise InputError(
            "A kernel that is a Python function cannot be stored. Fit with kernel='precomputed', "
            "and pass the kernel's values to predict."
        )
    model = model_of_estimator(steps[-1])
    if len(steps) == 1:
        return model
    names = getattr(steps[0], "feature_names_in_", None)
    schema = replace(model.schema, feature_names=None if names is None else tuple(names))
    return replace(model, schema=schema, scaling=_scaling_of(steps[:-1], model.rule.n_features))


def model_of_estimator(estimator: Any) -> Model:
    """Return the model inside one of the five estimators, qpsvm's or scikit-learn's."""
    name = next((name for name in ESTIMATORS if _is_a(estimator, name)), None)
    if name is None:
        raise InputError(
            f"A {type(estimator).__name__} is not a trained SVM. Pass an SVM's Solution, a Model, "
            f"or a fitted {', '.join(ESTIMATORS)}, alone or in a pipeline or a search."
        )
    if not hasattr(estimator, "support_"):
        raise InputError(f"This {name} is not fitted. Call its fit method first.")
    kind, parameter_names = ESTIMATORS[name]
    is_ours = hasattr(estimator, "rule_")
    rule = estimator.rule_ if is_ours else _rule_of_scikit_learn(estimator, kind)
    names = getattr(estimator, "feature_names_in_", None)
    # LIBSVM, and so scikit-learn, ignores the class weights of a NuSVC.
    has_class_weights = kind == "c-svc" or (kind == "nu-svc" and is_ours)
    model = Model(
        rule=rule,
        schema=replace(
            schema_of(rule, kind), feature_names=None if names is None else tuple(names)
        ),
        kind=kind,
        parameters={name: float(getattr(estimator, name)) for name in parameter_names},
        break_ties=bool(getattr(estimator, "break_ties", False)),
        n_rows=estimator.shape_fit_[0],
        class_weights=estimator.class_weight_ if has_class_weights else None,
    )
    if not is_ours:
        return model
    shortfalls = [status for status in estimator.statuses_ if status != Status.OPTIMAL]
    return replace(
        model,
        status=shortfalls[0] if shortfalls else Status.OPTIMAL,
        certificate=StoredCertificate.of(estimator.certificates_),
        backend=getattr(estimator.backend, "name", estimator.backend),
    )


def _is_a(thing: Any, class_name: str) -> bool:
    return any(base.__name__ == class_name for base in type(thing).__mro__)


def steps_of(estimator: Any) -> list[Any]:
    """The estimators that a row passes through, with searches and nested pipelines opened."""
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if hasattr(estimator, "refit"):
        raise InputError(
            f"This {type(estimator).__name__} has no best estimator. Fit it, with refit=True."
        )
    if not _is_a(estimator, "Pipeline"):
        return [estimator]
    used = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in used for inner in steps_of(step)]


def _rule_of_scikit_learn(estimator: Any, kind: str) -> DecisionRule:
    if callable(estimator.kernel):
        kernel: Any = Precomputed()
    else:
        kernel = kernel_named(
            estimator.kernel,
            gamma=float(estimator._gamma),  # the number that "scale" came to
            degree=estimator.degree,
            coef0=float(estimator.coef0),
            indefinite=True,
        )
    is_precomputed = isinstance(kernel, Precomputed)
    classes = getattr(estimator, "classes_", None)
    # With two classes, scikit-learn has turned LIBSVM's signs round.
    sign = -1 if classes is not None and len(classes) == 2 else 1
    has_probabilities = classes is not None and len(estimator._probA) > 0
    return rule_from_libsvm_layout(
        kind,
        kernel,
        n_features=estimator.shape_fit_[0 if is_precomputed else 1],
        support=estimator.support_.astype(np.int64),
        vectors=None if is_precomputed else _checked_vectors(estimator.support_vectors_),
        coefficients=sign * dense(estimator.dual_coef_),
        rho=-sign * estimator.intercept_,
        classes=classes,
        n_support=None if classes is None else estimator.n_support_.astype(np.int64),
        platt=(estimator._probA, estimator._probB) if has_probabilities else None,
    )


def _checked_vectors(vectors: Any) -> Matrix:
    return sp.csr_array(vectors) if not vectors.shape[0] else as_matrix(vectors)


def _scaling_of(scalers: list[Any], n_features: int) -> Scaling:
    """One scaling that does what these steps of a pipeline do in turn."""
    if len(scalers) == 1 and getattr(scalers[0], "func", None) is np.log1p:
        return Scaling("log")
    centre, deviation = _centre_and_deviation(scalers[0], n_features)
    offset = np.zeros(n_features)
    for scaler in scalers[1:]:
        next_centre, next_deviation = _centre_and_deviation(scaler, n_features)
        offset, deviation = offset + next_centre * deviation, deviation * next_deviation
    name = "minmax" if _is_a(scalers[-1], "MinMaxScaler") else "standard"
    return Scaling(name, centre, offset, deviation)


def _centre_and_deviation(scaler: Any, n_features: int) -> tuple[Floats, Floats]:
    """The scaler maps x to (x - centre) / deviation."""
    name = next((name for name in _SCALERS if _is_a(scaler, name)), None)
    if name is None or getattr(scaler, "clip", False):
        raise InputError(
            f"The pipeline's step {scaler!r} cannot be stored. Only {', '.join(_SCALERS)} (without "
            "clip) and a lone FunctionTransformer(numpy.log1p) can. Pass pipeline[-1], and "
            "transform the rows with pipeline[:-1] yourself."
        )
    scale = np.ones(n_features) if scaler.scale_ is None else scaler.scale_.astype(float)
    if name == "MinMaxScaler":  # It computes x * scale_ + min_.
        return -scaler.min_ / scale, 1 / scale
    if name == "StandardScaler" and scaler.with_mean:
        return scaler.mean_, scale
    if name == "RobustScaler" and scaler.with_centering:
        return scaler.center_, scale
    return np.zeros(n_features), scale
