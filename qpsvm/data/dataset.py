"""A data set as it was read, and an account of the reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Matrix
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

    def summary(self) -> dict[str, Any]:
        """The same account, fit for JSON."""
        return {
            "source": self.source,
            "format": self.format,
            "n_rows": self.X.shape[0],
            "n_features": self.X.shape[1],
            "label": self.label_place,
            "class_counts": self._class_counts(),
            "notes": self.notes,
        }

    def _class_counts(self) -> dict[Any, int]:
        if self.y is None:
            return {}
        classes, sizes = np.unique(self.y, return_counts=True)
        return dict(zip(self.schema.decode(classes).tolist(), sizes.tolist(), strict=True))

    def _describe_labels(self) -> str:
        if not (sizes := self._class_counts()):
            return "No labels to score by."
        counts = [f"{name} ({count(size, 'row')})" for name, size in sizes.items()]
        place = f" in {self.label_place}" if self.label_place else ""
        known = len(sizes) == 2 and (
            self.schema.positive is not None or len(self.schema.classes) == 2
        )
        positive = self.schema.classes[-1] if self.schema.positive is None else self.schema.positive
        return f"Labels{place}: {listing(counts)}." + f" The positive class is {positive}." * known
