"""Read an `SVC` that release 0.1 pickled. Those pickles name this module's `PairwiseModel`."""

import math
from dataclasses import fields
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status
from qpsvm.dual.examination import Findings
from qpsvm.dual.problem import Variables
from qpsvm.dual.residuals import Figures
from qpsvm.kernels import Precomputed
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.decision import DecisionRule


class PairwiseModel:
    """It only receives the pickled attributes. In them, the earlier class of a pair is positive."""


def migrated_state(old: dict[str, Any]) -> dict[str, Any]:
    """Return today's attributes for those of release 0.1."""
    state: dict[str, Any] = {"time_limit": None, "warm_start": False} | old
    if "_model" not in state:
        return state
    state["rule_"] = _rule(vars(state.pop("_model")), state)
    state["certificates_"] = [_certificate(one) for one in state["certificates_"]]
    state["statuses_"] = [
        Status.OPTIMAL if certificate.ok else Status.INACCURATE
        for certificate in state["certificates_"]
    ]
    state["_answers"] = None
    return state


def _rule(model: dict[str, Any], state: dict[str, Any]) -> DecisionRule:
    linear, names = model["normals"] is not None, state.get("feature_names_in_")
    w = -model["normals"] if linear else None
    return DecisionRule(
        task="classification",
        kernel=model["kernel"],
        n_features=state["shape_fit_"][1],
        support=model["support"],
        coefficients=-model["dual"],
        intercepts=-model["centred_intercepts" if linear else "intercepts"],
        classes=state["classes_"],
        n_support=model["counts"],
        vectors=None if isinstance(model["kernel"], Precomputed) else model["vectors"],
        w=sp.csr_array(w) if linear and sp.issparse(model["vectors"]) else w,
        origin=model["origin"] if linear else None,
        feature_names=None if names is None else tuple(names),
    )


def _certificate(stored: Certificate) -> SVMCertificate:
    """In release 0.1, `Certificate` itself had the fields that describe the rows."""
    old, n_rows = vars(stored), len(vars(stored)["y"])
    y, values, level = old["y"], old["y"] * old["margins"], old["centred_b"]
    variables = Variables(
        np.arange(n_rows), y, y, old["bounds"], np.zeros(n_rows, np.int64), np.zeros(1), 0.0, False
    )
    # The stored fields hold the verdict. Of the findings, a certificate needs only the scores.
    figures = Figures(*[math.nan] * len(Figures._fields))._replace(degenerate=0)
    findings = Findings(
        beta=y * old["alpha"],
        w=old["w"],
        levels=np.array([level]),
        scores=values - level,
        by_variable=np.empty((0, n_rows)),
        figures=figures,
        tol=old["tol"],
        extended=old["extended_precision"],
    )
    kept = {field.name: old[field.name] for field in fields(SVMCertificate) if field.name in old}
    return SVMCertificate(
        **kept, values=values, unit=1.0, terms=Problem.terms, variables=variables, findings=findings
    )
