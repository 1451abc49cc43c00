"""From a Dataset to the rows that are solved on and the rows that are held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.base.lazy import cached_property
from qpsvm.data.dataset import Dataset
from qpsvm.data.scaling import Scaling
from qpsvm.data.subsets import random_rows, stratified_rows


@dataclass(frozen=True, eq=False)
class Prepared:
    """A scaled subset of a data set.

    Attributes
    ----------
    X, y, sample_weight : arrays
        The rows to solve on. y is None without labels, and sample_weight without weights.
    held_out_X, held_out_y : arrays
        The other rows, scaled with the subset's statistics.
    rows, held_out_rows : arrays of int
        Where both lie in the data set, from 0.
    scaling : Scaling
        As fitted on the subset.
    precomputed : bool
        Whether X holds kernel values, with one column for each of `rows`.
    """

    X: Matrix
    y: Any
    scaling: Scaling
    rows: Indices
    held_out_y: Any
    held_out_rows: Indices
    dataset: Dataset
    sample_weight: Floats | None = None
    precomputed: bool = False

    @cached_property
    def held_out_X(self) -> Matrix:
        X = self.dataset.X[self.held_out_rows]
        return dense(X[:, self.rows]) if self.precomputed else self.scaling.apply(X)


def prepare(
    dataset: Dataset,
    n: int | None = None,
    seed: int = 0,
    scale: str = "none",
    *,
    precomputed: bool = False,
) -> Prepared:
    """Choose some rows of a data set, and scale them.

    Parameters
    ----------
    dataset : Dataset
        From `qpsvm.read_data`.
    n : int, optional
        The number of rows to draw, with the classes in proportion. By default, all rows.
    seed : int
        Chooses the rows. For one seed, a smaller subset lies within a larger one.
    scale : {"none", "standard", "minmax", "log"}
        The scaling, which is fitted on the rows drawn.
    precomputed : bool
        Whether X is a kernel matrix. A kernel file in LIBSVM's format is known to be one.

    Returns
    -------
    Prepared

    Examples
    --------
    >>> from qpsvm.data import load_dataset
    >>> prepared = prepare(load_dataset("spambase"), n=100, scale="minmax")
    >>> prepared.X.shape, prepared.held_out_X.shape
    ((100, 57), (4501, 57))
    """
    y, n_rows = dataset.y, dataset.X.shape[0]
    if y is None and dataset.schema.target != "none":
        raise InputError(" ".join([f"{dataset.source} has no usable labels.", *dataset.notes]))
    if y is not None and dataset.schema.target == "classes":
        rows = stratified_rows(y, n, seed)
    else:
        rows = random_rows(n_rows, n, seed)
    others = np.delete(np.arange(n_rows), rows)
    X = dataset.X[rows] if len(others) else dataset.X

    precomputed = precomputed or dataset.precomputed
    if precomputed:
        _check_kernel(dataset, scale)
        X = dense(X[:, rows] if len(others) else X)
    scaling = Scaling.fit(scale, X)
    scaling.check(dataset.X)  # here, so that a refusal names the data set's row, not the subset's
    return Prepared(
        scaling.apply(X),
        None if y is None else y[rows],
        scaling,
        rows,
        None if y is None else y[others],
        others,
        dataset,
        None if dataset.sample_weight is None else dataset.sample_weight[rows],
        precomputed,
    )


def _check_kernel(dataset: Dataset, scale: str) -> None:
    n_rows, n_columns = dataset.X.shape
    if n_rows != n_columns:
        raise InputError(
            f"A precomputed kernel is square, but {dataset.source} has {n_rows:,} rows and "
            f"{n_columns:,} columns of values."
        )
    if scale != "none":
        raise InputError("A precomputed kernel has no features to scale. Leave `scale` out.")
