"""A certificate row by row: as a table, and as a picture of the KKT conditions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.base.errors import InputError

if TYPE_CHECKING:
    from qpsvm.svm.certificate import SVMCertificate

INK, BLUE, ORANGE = "#222222", "#0072B2", "#D55E00"  # These differ for colour-blind readers too.


def new_axes() -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(7.5, 4.8), layout="constrained")[1]


def marker_area(n_rows: int) -> float:
    """Return an area in square points that shrinks as the rows crowd the figure."""
    return float(np.clip(4000 / n_rows, 4, 30))


def row_table(certificate: SVMCertificate) -> Any:
    import pandas as pd

    columns = {
        "y": certificate.y,
        "alpha": certificate.alpha,
        "bound": certificate.bounds,
        "f": certificate.values,
        "margin": certificate.margins,
        "slack": certificate.slacks,
        "violation": certificate.violations,
        "category": [str(category) for category in certificate.categories],
    }
    if certificate.terms.task != "classification":
        del columns["margin"]
    if certificate.terms.task == "one-class":
        del columns["y"]
    return pd.DataFrame(columns).rename_axis("row")


def plot_rows(certificate: SVMCertificate, ax: Any = None) -> Any:
    """Draw each row's alpha against its margin. At the optimum, all rows lie on one step."""
    if certificate.witness:
        raise InputError("No hard margin exists, so there are no margins to plot.")
    ax = new_axes() if ax is None else ax
    used, is_hard = np.flatnonzero(certificate.bounds), np.isinf(certificate.bounds).any()
    across, threshold, across_label = _position(certificate)
    up = abs(certificate.alpha) if certificate.terms.task == "regression" else certificate.alpha
    up, across = up[used] if is_hard else up[used] / certificate.bounds[used], across[used]

    violates = certificate.violations[used] > np.sqrt(certificate.tol)
    styles = (~violates, "meet them", BLUE, "o"), (violates, "break them", ORANGE, "x")
    for rows, label, colour, marker in styles:
        if rows.any():
            style = {"marker": marker, "label": f"rows that {label} ({rows.sum()})", "zorder": 3}
            ax.scatter(across[rows], up[rows], marker_area(len(used)), colour, **style)
    for rank, row in enumerate(certificate.worst_rows):
        if violates[at := np.searchsorted(used, row)]:
            offset = 0, 6 + 10 * rank  # The worst rows often lie side by side.
            ax.annotate(str(row), (across[at], up[at]), offset, textcoords="offset points")

    left, right = min(across.min(), threshold), max(across.max(), threshold)
    if is_hard:  # No bound stops alpha, so no row may be left of the margin.
        corners = [threshold, threshold, right], [1.05 * up.max(), 0, 0]
    else:
        corners = [left, threshold, threshold, right], [1, 1, 0, 0]
    ax.plot(*corners, color=INK, linewidth=1, label="where they hold")
    verdict = "optimal" if certificate.ok else "not optimal"
    ax.set(xlabel=across_label, ylabel="α" if is_hard else "α as a share of its bound")
    ax.set_title(f"KKT conditions by row: {verdict}, gap {certificate.gap:.1e}")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _position(certificate: SVMCertificate) -> tuple[Any, float, str]:
    """Return how far each row is from having a loss, where the loss begins, and an axis label."""
    lead = certificate.unit * (certificate.margins - 1)
    if certificate.terms.task == "classification":
        return lead + certificate.unit, certificate.unit, "margin, y f(x)"
    if certificate.terms.task == "regression":
        return lead, 0.0, "depth inside the tube, ε - |y - f(x)|"
    return lead, 0.0, "f(x)"
