"""The picture of an SVM's answer: its boundary or curve, its margins and its support vectors."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from qpsvm.base.arrays import Floats, Mask, dense
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.kernels import Precomputed
from qpsvm.solving.solution import Solution
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.rows import BLUE, INK, ORANGE, marker_area, new_axes

_GRID_POINTS = 300
_PADDING = 0.12  # of the rows' span, on each side
_CROWD = 200  # Above this many rings, heavy lines would hide the rows.
_SOLID: dict[str, Any] = {"color": INK, "linewidth": 1.6}
_DASHED: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": "--"}


def plot(solution: Any, ax: Any = None, *, problem: SVMProblem | None = None) -> Any:
    """Draw an SVM's answer among its rows, or a certificate's KKT conditions row by row.

    Parameters
    ----------
    solution : Solution or Certificate
        A solution needs two features, or for regression one or two. If no hard margin exists, the
        rows of its witness are ringed. A certificate can have any number of features.
    ax : matplotlib.axes.Axes, optional
        By default a new figure is made.
    problem : an SVM problem, optional
        With a certificate, the problem that it was made for. Its answer is then drawn among the
        rows, as a solution's is.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> qpsvm.plot(qpsvm.solve(problem)).get_title()
    'linear kernel, C = 1: optimal'
    """
    if isinstance(solution, SVMCertificate):
        if problem is None:
            return solution.plot(ax)
        solution = _as_solution(solution, problem)
    if not isinstance(solution, Solution) or not isinstance(solution.problem, SVMProblem):
        raise InputError("Only the solution or the certificate of an SVM can be plotted.")
    problem = solution.problem
    _check_drawable(problem)
    rule = None if solution.witness else solution.rule  # A failed solve raises here.
    is_degenerate = rule is not None and solution.certificate.degenerate
    ax = new_axes() if ax is None else ax

    X, used = dense(problem.X), problem.bounds > 0
    names = list(problem.feature_names or [f"feature {j}" for j in range(problem.n_features)])
    points = X
    if problem.n_features == 1:
        points, names = np.column_stack([X, problem.y]), [*names, "y"]
    handles = _draw_rows(ax, problem, points, used)
    if not is_degenerate:
        handles += _ring_rows(ax, solution, points, used)
    if rule and not is_degenerate:
        draw = _draw_tube if problem.n_features == 1 else _draw_levels
        handles += draw(ax, solution, X[used])

    settings = ", ".join(f"{name} = {value:g}" for name, value in problem.parameters.items())
    settings = "hard margin" if problem.hard_margin else settings
    ax.set(xlabel=_plain(names[0]), ylabel=_plain(names[1]))
    verdict = "w = 0, no boundary" if is_degenerate else solution.status
    ax.set_title(f"{problem.kernel.name} kernel, {settings}: {verdict}")
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _as_solution(certificate: SVMCertificate, problem: SVMProblem) -> Solution:
    if not isinstance(problem, SVMProblem) or not np.array_equal(certificate.y, problem.y):
        raise InputError("`problem` is not the one that this certificate was made for.")
    status = Status.OPTIMAL if certificate.ok else Status.INACCURATE
    return Solution(problem, certificate, Status.INFEASIBLE if certificate.witness else status, "")


def _check_drawable(problem: SVMProblem) -> None:
    is_regression = problem.terms.task == "regression"
    widths, wanted = ((1, 2), "one or two") if is_regression else ((2,), "two")
    if problem.n_features not in widths or isinstance(problem.kernel, Precomputed):
        raise InputError(
            f"Only a problem with {wanted} features can be plotted, not {problem}. Solve on "
            f"{wanted} columns of X with a kernel other than the precomputed one, or plot "
            "solution.certificate."
        )


def _plain(text: object) -> str:
    """Matplotlib reads dollars as mathematics, and hides a label that starts with `_`."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def _draw_rows(ax: Any, problem: SVMProblem, points: Floats, used: Mask) -> list[Any]:
    style = {"s": marker_area(int(used.sum())), "zorder": 3}
    if problem.classes is not None:
        sides = zip((-1, 1), (BLUE, ORANGE), "o^", problem.classes, strict=True)
        return [
            ax.scatter(
                *points[used & (problem.y == y)].T, c=c, marker=m, label=_plain(label), **style
            )
            for y, c, m, label in sides
        ]
    if problem.terms.task == "regression" and problem.n_features == 2:
        rows = ax.scatter(*points[used].T, c=problem.y[used], label="rows", **style)
        ax.figure.colorbar(rows, ax=ax, label="y and f", location="bottom", shrink=0.6)
        return [rows]
    return [ax.scatter(*points[used].T, c=BLUE, label="rows", **style)]


def _marked_rows(solution: Solution) -> dict[str, tuple[Mask, str]]:
    if solution.witness:
        return {"witness of overlap": (solution.witness.weights > 0, "o")}
    problem, (at_zero, at_bound) = solution.problem, solution.certificate.on_bounds
    alpha = "|α|" if problem.terms.task == "regression" else "α"
    bound = "C" if "C" in problem.parameters else "1"
    return {
        f"support, 0 < {alpha} < {bound}": (~at_zero & ~at_bound, "o"),
        f"support, {alpha} = {bound}": (at_bound, "s"),
    }


def _ring_rows(ax: Any, solution: Solution, points: Floats, used: Mask) -> list[Any]:
    area, handles = 4 * marker_area(int(used.sum())), []
    for label, (rows, marker) in _marked_rows(solution).items():
        if count := int(rows.sum()):
            width = 0.2 if count > _CROWD else 0.8
            style = {"facecolors": "none", "edgecolors": INK, "linewidths": width, "zorder": 4}
            label = f"{label} ({count})"
            handles.append(ax.scatter(*points[rows].T, area, marker=marker, label=label, **style))
    return handles


def _grid_axes(X: Floats) -> Floats:
    """Return, for each feature, evenly spaced values that reach a little beyond the rows."""
    spans = np.ptp(X, axis=0)
    pads = _PADDING * np.where(spans > 0, spans, 1)
    return np.linspace(X.min(axis=0) - pads, X.max(axis=0) + pads, _GRID_POINTS).T


def _draw_tube(ax: Any, solution: Solution, X: Floats) -> list[Any]:
    (across,) = _grid_axes(X)
    f = solution.decision_function(across[:, None])
    epsilon = solution.problem.parameters.get("epsilon", solution.certificate.epsilon)
    ax.fill_between(across, f - epsilon, f + epsilon, color=ORANGE, alpha=0.13, linewidth=0)
    ax.plot(across, f - epsilon, **_DASHED)
    curve = ax.plot(across, f, label="f", zorder=5, **_SOLID)
    return curve + ax.plot(across, f + epsilon, label=f"tube, f ± {epsilon:.3g}", **_DASHED)


def _draw_levels(ax: Any, solution: Solution, X: Floats) -> list[Any]:
    across, up = _grid_axes(X)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    f = solution.decision_function(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    problem, margin = solution.problem, solution.certificate.unit
    if problem.terms.task == "regression":
        y = problem.y[problem.bounds > 0]
        ax.pcolormesh(across, up, f, vmin=y.min(), vmax=y.max(), alpha=0.35, rasterized=True)
        return []
    handles = [Line2D([], [], label="boundary, f = 0", **_SOLID)]
    if problem.terms.task == "one-class":
        ax.contourf(across, up, (f / margin).clip(-1, 1), [0, 2], colors=[(BLUE, 0.13)])
        ax.contour(across, up, f, [0], colors=INK, linewidths=_SOLID["linewidth"], zorder=5)
        return handles
    shades = [(BLUE, 0.13), (BLUE, 0.04), (ORANGE, 0.04), (ORANGE, 0.13)]
    ax.contourf(across, up, (f / margin).clip(-2, 2), [-3, -1, 0, 1, 3], colors=shades)
    widths = [style["linewidth"] for style in (_DASHED, _SOLID, _DASHED)]
    lines = {"linestyles": ["--", "-", "--"], "linewidths": widths, "colors": INK}
    ax.contour(across, up, f / margin, [-1, 0, 1], zorder=5, **lines)
    return [*handles, Line2D([], [], label=f"margins, f = ±{margin:.3g}", **_DASHED)]
