"""A certificate row by row: as a table, and as a picture of the KKT conditions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.base.arrays import Floats, Mask
from qpsvm.base.errors import InputError

if TYPE_CHECKING:
    from qpsvm.svm.certificate import SVMCertificate

INK, BLUE, ORANGE = "#222222", "#0072B2", "#D55E00"  # These differ for colour-blind readers too.
_LINE_HEIGHT = 12  # points between the numbers of rows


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
    if certificate.degenerate:
        raise InputError("This answer has w = 0, so there are no margins to plot.")
    ax = new_axes() if ax is None else ax
    used, is_hard = np.flatnonzero(certificate.bounds), np.isinf(certificate.bounds).any()
    across, threshold, across_label = _position(certificate)
    up = abs(certificate.alpha) if certificate.terms.task == "regression" else certificate.alpha
    up, across = up[used] if is_hard else up[used] / certificate.bounds[used], across[used]

    violates = _breaking_rows(certificate)[used]
    styles = (~violates, "meet them", BLUE, "o"), (violates, "break them", ORANGE, "x")
    for rows, label, colour, marker in styles:
        if rows.any():
            style = {"marker": marker, "label": f"rows that {label} ({rows.sum()})", "zorder": 3}
            ax.scatter(across[rows], up[rows], marker_area(len(used)), colour, **style)
    worst = np.searchsorted(used, certificate.worst_rows)
    worst = worst[violates[worst]]
    _number_rows(ax, used[worst], across[worst], up[worst], up.max() / 2)

    left, right = min(across.min(), threshold), max(across.max(), threshold)
    if is_hard:  # No bound stops alpha, so no row may be left of the margin.
        corners = [threshold, threshold, right], [1.05 * up.max(), 0, 0]
    else:
        corners = [left, threshold, threshold, right], [1, 1, 0, 0]
    ax.plot(*corners, color=INK, linewidth=1, label="where they hold")
    verdict = "optimal" if certificate.ok else "not optimal"
    ax.set(xlabel=across_label, ylabel="α" if is_hard else "α as a share of its bound")
    ax.set_title(f"KKT conditions by row: {verdict}, gap {certificate.gap:.1e}")
    failed = None
    if not certificate.ok:  # Some conditions, such as the balance, are no single row's fault.
        failed = "\n".join(f"failed: {condition.name}" for condition in certificate.failures)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, title=failed)
    return ax


def _breaking_rows(certificate: SVMCertificate) -> Mask:
    """Return the rows that are off their margin, or that alone would fail a condition."""
    if certificate.ok:  # A gap of tol leaves the margins an error of about its root.
        return certificate.violations > np.sqrt(certificate.tol)
    rows = certificate.violations > certificate.tol
    for condition in certificate.failures:
        if (parts := condition.by_row) is not None:
            rows |= condition.residual * parts > condition.limit * parts.sum()
    return rows


def _number_rows(ax: Any, rows: Any, across: Floats, up: Floats, middle: float) -> None:
    """Tie each number to its point by a line. The points often crowd, so the heights differ."""
    line = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0}
    is_high, rank = up > middle, across.argsort().argsort()
    for k, row in enumerate(rows):
        n_to_the_right = np.count_nonzero((is_high == is_high[k]) & (rank > rank[k]))
        height = _LINE_HEIGHT * (1 + n_to_the_right)
        offset = _LINE_HEIGHT / 2, -height if is_high[k] else height
        style = {"textcoords": "offset points", "va": "center", "arrowprops": line}
        ax.annotate(str(row), (across[k], up[k]), offset, **style)


def _position(certificate: SVMCertificate) -> tuple[Any, float, str]:
    """Return how far each row is from having a loss, where the loss begins, and an axis label."""
    lead = certificate.unit * (certificate.margins - 1)
    if certificate.terms.task == "classification":
        return lead + certificate.unit, certificate.unit, "margin, y f(x)"
    if certificate.terms.task == "regression":
        return lead, 0.0, "depth inside the tube, ε - |y - f(x)|"
    return lead, 0.0, "f(x)"
