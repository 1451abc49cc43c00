"""A solver has one colour and one marker, in every figure and in every report."""

import itertools
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

Style: TypeAlias = dict[str, Any]  # keywords of a Matplotlib line
Legend: TypeAlias = dict[str, Style]

# The first seven colours are Okabe and Ito's, which colour-blind readers can tell apart.
_LIBRARIES: dict[str, tuple[str, Any]] = {
    "smo": ("#0072b2", "o"),
    "cvxpy": ("#d55e00", "s"),
    "cvxopt": ("#009e73", "^"),
    "slsqp": ("#cc79a7", "v"),
    "piqp": ("#e69f00", "D"),
    "ipm": ("#56b4e9", "p"),
    "auto": ("#000000", "*"),
    "clarabel": ("#7b3294", "<"),
    "osqp": ("#8c564b", ">"),
    "scs": ("#999933", "P"),
    "highs": ("#117733", "X"),
    "daqp": ("#c0392b", "d"),
    "libsvm": ("#777777", "h"),
    "onedal": ("#17becf", "H"),
}
# No library has these markers. Each is a star, in Matplotlib's form (points, 1, angle).
_STARS = [(4, 1, 0), (3, 1, 0), (6, 1, 0), (4, 1, 45), (3, 1, 180)]
_STAR_SIZE = 7  # points; at the usual size, a star looks like a dot
_SPARE = [*itertools.product(["#e7298a", "#332288", "#44aa99", "#a6761d", "#882255"], _STARS)]
_VARIANTS = [("-", "full"), ("--", "none"), (":", "left"), ("-.", "bottom")]  # line and filling
_VARIANT_OF_FORM = {"": 0, "dual": 0, "primal": 1}  # Any other form has the third.


def backend_styles(backends: Iterable[Mapping[str, Any]]) -> Legend:
    """Colour and marker tell the library, and line and filling the form.

    A backend whose look is taken, because it stands twice, gets the next free one.
    """
    styles, taken = {}, set()
    library_of: dict[Any, str] = {}  # by marker
    for backend in backends:
        library, _, form = backend["name"].partition("-")
        own = _LIBRARIES.get(library, _SPARE[zlib.crc32(library.encode()) % len(_SPARE)])
        first = _VARIANT_OF_FORM.get(form, 2)
        looks = [*itertools.product([own, *_SPARE], _VARIANTS[first:] + _VARIANTS[:first])]
        # A marker that another library already has in this report is the last choice.
        looks.sort(key=lambda look: library_of.get(look[0][1], library) != library)
        look = next((look for look in looks if look not in taken), looks[0])
        library_of.setdefault(look[0][1], library)
        taken.add(look)
        styles[backend["label"]] = _style(*look)
    return styles


def series_styles(names: Iterable[str]) -> Legend:
    """For lines that are not solvers."""
    looks = (_style(look, _VARIANTS[0]) for look in itertools.cycle(_LIBRARIES.values()))
    return dict(zip(names, looks, strict=False))


def _style(colour_and_marker: tuple[str, Any], variant: tuple[str, str]) -> Style:
    keys = "color", "marker", "linestyle", "fillstyle"
    style = dict(zip(keys, colour_and_marker + variant, strict=True))
    if style["marker"] in _STARS:
        style["markersize"] = _STAR_SIZE
    return style
