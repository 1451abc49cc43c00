"""A solver has one colour and one marker, in every figure and in every report."""

import itertools
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

Style: TypeAlias = dict[str, Any]  # keywords of a Matplotlib line
Legend: TypeAlias = dict[str, Style]

# The first seven colours are Okabe and Ito's, which colour-blind readers can tell apart.
_LIBRARIES = {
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
_SPARE = [*itertools.product(["#e7298a", "#332288", "#44aa99", "#a6761d", "#882255"], "os^D")]
_VARIANTS = [("-", "full"), ("--", "none"), (":", "left"), ("-.", "bottom")]  # line and filling
_VARIANT_OF_FORM = {"": 0, "dual": 0, "primal": 1}  # Any other form has the third.


def backend_styles(backends: Iterable[Mapping[str, Any]]) -> Legend:
    """Colour and marker tell the library, and line and filling the form.

    A backend whose look is taken, because it stands twice, gets the next free one.
    """
    styles, taken = {}, set()
    for backend in backends:
        library, _, form = backend["name"].partition("-")
        own = _LIBRARIES.get(library, _SPARE[zlib.crc32(library.encode()) % len(_SPARE)])
        first = _VARIANT_OF_FORM.get(form, 2)
        looks = [*itertools.product([own, *_SPARE], _VARIANTS[first:] + _VARIANTS[:first])]
        look = next((look for look in looks if look not in taken), looks[0])
        taken.add(look)
        styles[backend["label"]] = _style(*look)
    return styles


def series_styles(names: Iterable[str]) -> Legend:
    """For lines that are not solvers."""
    looks = (_style(look, _VARIANTS[0]) for look in itertools.cycle(_LIBRARIES.values()))
    return dict(zip(names, looks, strict=False))


def _style(colour_and_marker: tuple[str, str], variant: tuple[str, str]) -> Style:
    keys = "color", "marker", "linestyle", "fillstyle"
    return dict(zip(keys, colour_and_marker + variant, strict=True))
