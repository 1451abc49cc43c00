"""The scores of a search as a heat map."""

from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.base.storage import atomic_write, check_destination, check_replaceable, expanded
from qpsvm.cli.cross_validation import GridScores

# It is written into each picture's metadata, so that only such a picture is ever replaced.
_CREATOR = "qpsvm tune"
_FORMATS = ".png", ".svg", ".pdf"
_CELL_INCHES = 0.85, 0.5  # room for a score of five characters
# The colours span the better scores only, since a few hopeless settings would flatten the rest.
_SHARE_COLOURED = 0.75


def checked_plot_path(plot: str | None, model_path: Path) -> Path | None:
    """Where to draw. By default that is nowhere if the model goes to a device."""
    if plot is None and model_path.exists() and not model_path.is_file():
        return None
    path = expanded(plot) if plot else model_path.with_suffix(".grid.png")
    if path.suffix.lower() not in _FORMATS or path.resolve() == model_path.resolve():
        raise InputError(f"`plot` needs a file of its own that ends in {', '.join(_FORMATS)}.")
    check_destination(path)
    check_replaceable(path, "a heat map from qpsvm", lambda p: _CREATOR.encode() in p.read_bytes())
    return path


def draw_heat_map(scores: GridScores, path: Path, source: str) -> None:
    """Draw the grid's two longest axes, with any others held at their best values."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    names, best = list(scores.grid), scores.best_place
    drawn = sorted(np.argsort([-size for size in scores.values.shape], kind="stable")[:2])
    section = tuple(slice(None) if axis in drawn else best[axis] for axis in range(len(names)))
    table = np.atleast_2d(scores.values[section].T)  # The first axis drawn runs across.

    height, width = table.shape
    size = max(5.5, 2.2 + _CELL_INCHES[0] * width), 1.6 + _CELL_INCHES[1] * height
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    merit = -table if scores.lower_is_better else table
    low, high = np.nanquantile(merit, [1 - _SHARE_COLOURED, 1])
    axes.imshow(merit, cmap="Blues", vmin=low, vmax=high, origin="lower", aspect="auto")
    for (row, column), value in np.ndenumerate(table):
        is_dark = merit[row, column] > (low + high) / 2
        colour, text = "white" if is_dark else "black", _score_text(float(value))
        axes.text(column, row, text, color=colour, ha="center", va="center", fontsize=9)
    column, row = [*(best[axis] for axis in drawn), 0][:2]
    outline = Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, color="darkorange", lw=3)
    axes.add_patch(outline).set(clip_on=False, zorder=3)

    axes.set_yticks([])
    for axis, side in zip(drawn, (axes.xaxis, axes.yaxis), strict=False):
        values = scores.grid[names[axis]]
        side.set_ticks(range(len(values)), [_short(value) for value in values])
        side.set_label_text(names[axis])
    setting = ", ".join(f"{name} = {_short(value)}" for name, value in scores.point(best).items())
    title = f"{Path(source).name}: {scores.measure} over {scores.folds} folds\nBest: {setting}"
    axes.set_title(title, parse_math=False, fontsize=11)
    with atomic_write(path, "wb") as file:
        figure.savefig(
            file, format=path.suffix[1:].lower(), dpi=150, metadata={"Creator": _CREATOR}
        )


def _score_text(value: float) -> str:
    if np.isnan(value):
        return "failed"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:#.4g}"


def _short(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"
