"""A solver has one colour and one marker, in every figure and in every report."""

import itertools
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

Style: TypeAlias = dict[str, Any]  # keywords of a Matplotlib line
Legend: TypeAlias = dict[str, Style]

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
_LIBRARY_COLOURS = {
    "smo": "#0072b2",
    "cvxpy": "#d55e00",
    "cvxopt": "#009e73",
    "slsqp": "#cc79a7",
    "piqp": "#e69f00",
    "ipm": "#56b4e9",
    "auto": "#000000",
    "clarabel": "#7b3294",
    "osqp": "#8c564b",
    "scs": "#999933",
    "highs": "#117733",
    "daqp": "#c0392b",
    "libsvm": "#777777",
    "onedal": "#17becf",
}
_OTHER_COLOURS = "#e7298a", "#332288", "#44aa99", "#a6761d", "#882255"
_SHAPES = [*zip("os^DvP*X<>", itertools.cycle(["-", "--", "-.", ":"]))]
_SHAPE_OF_FORM = {"": 0, "dual": 0, "primal": 1}  # Any other form has the third shape.


def backend_styles(backends: Iterable[Mapping[str, Any]]) -> Legend:
    """The colour tells the library, and the shape the form. A clash takes the next free shape."""
    styles, taken = {}, set()
    for backend in backends:
        library, _, form = backend["name"].partition("-")
        other = _OTHER_COLOURS[zlib.crc32(library.encode()) % len(_OTHER_COLOURS)]
        colour, first = _LIBRARY_COLOURS.get(library, other), _SHAPE_OF_FORM.get(form, 2)
        shapes = _SHAPES[first:] + _SHAPES[:first]
        choices = itertools.product([colour, *_OTHER_COLOURS, *_LIBRARY_COLOURS.values()], shapes)
        look = next((look for look in choices if look not in taken), (colour, shapes[0]))
        taken.add(look)
        styles[backend["label"]] = _style(*look)
    return styles


def series_styles(names: Iterable[str]) -> Legend:
    """For lines that are not solvers."""
    looks = map(_style, itertools.cycle(_LIBRARY_COLOURS.values()), itertools.cycle(_SHAPES))
    return dict(zip(names, looks, strict=False))


def _style(colour: str, shape: tuple[str, str]) -> Style:
    return {"color": colour, "marker": shape[0], "linestyle": shape[1]}
