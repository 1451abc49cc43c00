"""Read the findings on a dual as a certificate in a model's own terms."""

import math
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.certificate import Certificate, Condition
from qpsvm.dual.examination import Findings
from qpsvm.dual.problem import Variables
from qpsvm.dual.residuals import BOUND_TERMS, MARGIN_TERMS, OUTSIDE_BOX, Figures
from qpsvm.dual.verifier import w_error_limit
from qpsvm.kernels.gram import Convexity
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.terms import Terms

_DEGENERATE = "The optimum has w = 0, so this model tells no row from another."


def conditions_of(
    terms: Terms, figures: Figures, tol: float, hard_margin: bool, by_row: Floats | None = None
) -> dict[str, Condition]:
    box, balance, stationarity, margin, bound = terms.formulas
    last = ("primal feasibility", "m >= 1") if hard_margin else ("bound slackness", bound)
    outside_box = margin_terms = bound_terms = None
    if by_row is not None:
        outside_box, margin_terms = by_row[OUTSIDE_BOX], by_row[MARGIN_TERMS]
        bound_terms = by_row[BOUND_TERMS]
    limit = tol + figures.allowance
    conditions = [
        Condition("box", box, figures.box, tol, outside_box),
        Condition("balance", balance, figures.balance, tol),
        Condition("stationarity", stationarity, figures.stationarity, math.sqrt(tol)),
        Condition("margin slackness", margin, figures.margin_slackness, limit, margin_terms),
        Condition(*last, figures.bound_slackness, limit, bound_terms),
        Condition("gap", "P = D", figures.gap, limit),
    ]
    return {condition.name: condition for condition in conditions}


def notes_of(figures: Figures, convexity: Convexity) -> tuple[str, ...]:
    return tuple(
        note for note in (convexity.value, _DEGENERATE if figures.degenerate else "") if note
    )


def summary_of(
    terms: Terms, figures: Figures, tol: float, hard_margin: bool, convexity: Convexity
) -> Certificate:
    """Return the certificate without its rows."""
    conditions = conditions_of(terms, figures, tol, hard_margin)
    return Certificate(
        figures.primal,
        figures.dual,
        figures.gap,
        tol,
        conditions,
        notes=notes_of(figures, convexity),
    )


def read_findings(
    terms: Terms,
    variables: Variables,
    findings: Findings,
    y: Floats,
    target_offset: float,
    w_offset: Floats | None,
    origin: Floats,
    convexity: Convexity,
) -> SVMCertificate:
    """The offsets are those that the model has taken out of its dual's targets and w."""
    figures, levels, tol = findings.figures, findings.levels, findings.tol
    per_row = len(findings.beta) // len(y)  # Regression has two variables for each row.
    leads, by_row, bounds = findings.leads, findings.by_variable, variables.bounds[::per_row]
    if per_row == 2:
        leads, by_row = np.minimum(leads[::2], leads[1::2]), by_row[:, ::2] + by_row[:, 1::2]
    conditions = conditions_of(terms, figures, tol, math.isinf(bounds.max()), by_row)
    if findings.measured_w_error is not None:
        conditions["w error"] = Condition(
            "w error", "w = w*", findings.measured_w_error, w_error_limit(tol)
        )

    w = findings.w if findings.w is None or w_offset is None else findings.w + w_offset
    level = float(levels[0] + levels[-1]) / 2
    centred_b, unit = level + target_offset, terms.unit(y, leads, levels) or 1.0
    values = findings.scores[::per_row] + centred_b
    if w_offset is not None:
        values = leads  # The offset's part of f is in the target, and a one-class lead is f.
    found: dict[str, Any] = {}
    if terms.half_distance:
        found[terms.half_distance] = float(levels[0] - levels[-1]) / 2
    alpha, margins = terms.alpha_of(findings.beta, y), leads / unit + 1
    for array in alpha, margins, values, w:
        if array is not None:
            array.setflags(write=False)
    return SVMCertificate(
        primal=figures.primal,
        dual=figures.dual,
        gap=figures.gap,
        tol=tol,
        conditions=conditions,
        notes=notes_of(figures, convexity),
        allowance=figures.allowance,
        extended_precision=findings.extended,
        alpha=alpha,
        w=w,
        b=centred_b if w is None else centred_b - float(origin @ w),
        centred_b=centred_b,
        w_norm=figures.w_norm if w is None or w_offset is None else math.sqrt(w @ w),
        margins=margins,
        values=values,
        unit=unit,
        y=y,
        bounds=bounds,
        terms=terms,
        variables=variables,
        findings=findings,
        **found,
    )
