"""From a Dataset to the rows that are solved on and the rows that are held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Indices, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.dataset import Dataset
from qpsvm.data.scaling import Scaling
from qpsvm.data.subsets import stratified_rows


@dataclass(frozen=True, eq=False)
class Prepared:
    """A scaled subset. `rows` and `held_out_rows` index the data set, from 0."""

    X: Matrix
    y: NDArray[Any]
    scaling: Scaling
    rows: Indices
    held_out_y: NDArray[Any]
    held_out_rows: Indices
    dataset: Dataset

    @cached_property
    def held_out_X(self) -> Matrix:
        """The other rows, scaled with the subset's statistics. Made only when asked for."""
        return self.scaling.apply(self.dataset.X[self.held_out_rows])


def prepare(dataset: Dataset, n: int | None = None, seed: int = 0, scale: str = "none") -> Prepared:
    """Choose n stratified rows (all, without n) of a two-class data set, and scale them."""
    y = dataset.y
    if y is None:
        raise InputError(" ".join([f"{dataset.source} has no usable labels.", *dataset.notes]))
    rows = stratified_rows(y, n, seed)
    others = np.delete(np.arange(len(y)), rows)
    X = dataset.X[rows] if len(others) else dataset.X
    scaling = Scaling.fit(scale, X)
    scaling.check(dataset.X)  # here, so that a refusal names the data set's row, not the subset's
    return Prepared(scaling.apply(X), y[rows], scaling, rows, y[others], others, dataset)
