"""An estimator's state as it is pickled: versioned plain arrays, which name no internal class.

Every version that was ever written must stay readable. tests/estimator/fixtures holds each.
Version 1 is that of release 0.1, which has no version number and holds internal objects.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.certificate import Certificate, Condition
from qpsvm.certificate.status import Status
from qpsvm.estimator.model import migrated_state
from qpsvm.svm.decision_arrays import from_arrays, to_arrays

VERSION = 2
_VERSION_KEY = "_qpsvm_version"
# These follow from the rule, or hold the training rows.
_LEFT_OUT = {
    "_answers",
    "dual_coef_",
    "gamma_",
    "intercept_",
    "n_support_",
    "support_",
    "support_vectors_",
}


def stored_state(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Return what to pickle of an estimator with these attributes."""
    state = {name: value for name, value in attributes.items() if name not in _LEFT_OUT}
    state[_VERSION_KEY] = VERSION
    if getattr(state["backend"], "__module__", "").startswith("qpsvm."):
        state["backend"] = state["backend"].name
    if "rule_" in state:
        rule, answers = state["rule_"], attributes["_answers"]
        if rule.classes is not None:  # `classes_` holds the labels, which may be any objects.
            rule = replace(rule, classes=np.arange(len(rule.classes)))
        state["rule_"] = to_arrays(rule)
        state["statuses_"] = [status.value for status in state["statuses_"]]
        certificates = answers.summaries() if answers else state["certificates_"]
        state["certificates_"] = _summary_arrays(certificates)
    return state


def restored_state(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the attributes that were pickled, but for those that follow from the rule."""
    state = dict(stored)
    version = state.pop(_VERSION_KEY, 1)
    if version == 1:
        return migrated_state(state)
    if version > VERSION:
        raise InputError(
            f"This estimator was pickled in version {version} of the format, and this qpsvm reads "
            f"up to version {VERSION}. Upgrade qpsvm."
        )
    if "rule_" in state:
        state["rule_"] = replace(from_arrays(state["rule_"]), classes=state.get("classes_"))
        state["statuses_"] = [Status(value) for value in state["statuses_"]]
        state["certificates_"] = _summaries_from(state["certificates_"])
        state["_answers"] = None
    return state


def _summary_arrays(certificates: list[Certificate]) -> dict[str, Any]:
    """Each condition has a column, and NaN for its limit in a certificate that lacks it."""
    formulas = {name: c.formula for one in certificates for name, c in one.conditions.items()}
    column = {name: place for place, name in enumerate(formulas)}
    residuals, limits = np.full((2, len(certificates), len(formulas)), np.nan)
    for line, certificate in enumerate(certificates):
        for name, condition in certificate.conditions.items():
            residuals[line, column[name]] = condition.residual
            limits[line, column[name]] = condition.limit
    return {
        "primal_dual_gap_tol": np.array([(c.primal, c.dual, c.gap, c.tol) for c in certificates]),
        "notes": [certificate.notes for certificate in certificates],
        "formulas": formulas,
        "residuals": residuals,
        "limits": limits,
    }


def _summaries_from(arrays: Mapping[str, Any]) -> list[Certificate]:
    certificates = []
    lines = (arrays[name].tolist() for name in ("primal_dual_gap_tol", "residuals", "limits"))
    for numbers, residuals, limits, notes in zip(*lines, arrays["notes"], strict=True):
        primal, dual, gap, tol = numbers
        columns = zip(arrays["formulas"].items(), residuals, limits, strict=True)
        conditions = {
            name: Condition(name, formula, residual, limit)
            for (name, formula), residual, limit in columns
            if not math.isnan(limit)
        }
        certificates.append(Certificate(primal, dual, gap, tol, conditions, notes=notes))
    return certificates
