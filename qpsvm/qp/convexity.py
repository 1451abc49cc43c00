"""Refuse a P that is clearly not positive semidefinite."""

from collections.abc import Callable

import numpy as np

from qpsvm.base.arrays import Matrix
from qpsvm.base.errors import InputError


def check_convex(P: Matrix, name_of: Callable[[int], str]) -> None:
    diagonal = P.diagonal()
    for j in np.flatnonzero(diagonal < 0)[:1]:
        raise InputError(f"P is not convex: its diagonal is {diagonal[j]:g} at {name_of(j)}.")
