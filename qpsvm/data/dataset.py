"""A data set as it was read, and an account of the reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.arrays import Matrix
from qpsvm.data.schema import Schema
from qpsvm.data.wording import count, listing


@dataclass(frozen=True, eq=False)
class Dataset:
    """X is a float64 array or a CSR array, and y the file's own labels.

    Where a positive class was chosen, y is +1 and -1, and `schema.decode` gives the names back.
    y is None only for a file without labels that was read for prediction.
    """

    X: Matrix
    y: NDArray[Any] | None
    schema: Schema
    source: str
    format: str
    label_place: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.schema.feature_names

    @property
    def label_name(self) -> str | None:
        return self.schema.label_name

    def describe(self) -> str:
        """What was read, and everything that was left out or interpreted."""
        rows, features = self.X.shape
        size = f"{count(rows, 'row')}, {count(features, 'feature')}"
        storage = ", sparse" if sparse.issparse(self.X) else ""
        first = f"{self.source} ({self.format}): {size}{storage}."
        return "\n".join([first, self._describe_labels(), *self.notes])

    def _describe_labels(self) -> str:
        if self.y is None:
            return "No labels."
        classes, sizes = np.unique(self.y, return_counts=True)
        names = self.schema.decode(classes).tolist()
        counts = [f"{name} ({count(size, 'row')})" for name, size in zip(names, sizes, strict=True)]
        place = f" in {self.label_place}" if self.label_place else ""
        positive = f" The positive class is {names[1]}." if len(names) == 2 else ""
        return f"Labels{place}: {listing(counts)}.{positive}"
