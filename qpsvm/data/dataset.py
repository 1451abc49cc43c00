"""A data set as it was read, and an account of the reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Floats, Mask, Matrix
from qpsvm.data.schema import Schema
from qpsvm.data.wording import count, listing


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of a data file, as `qpsvm.read_data` returns them.

    Attributes
    ----------
    X : float64 array or CSR array
        The features, or the kernel matrix if `precomputed` is true.
    y : array or None
        The file's own labels or targets, or None if it has none. Where a positive class was
        chosen, y is +1 and -1, and `schema.decode` gives the names back.
    sample_weight : array or None
        The instance weights of an ARFF file.
    feature_names : tuple of str or None
        One for each column of X, if the file has names.
    kept : array of bool or None
        For each row of the file, whether X holds it. Only `missing="drop"` leaves rows out.
    schema : Schema
        What a model must remember in order to read another file.
    """

    X: Matrix
    y: NDArray[Any] | None
    schema: Schema
    source: str
    format: str
    label_place: str | None = None
    notes: tuple[str, ...] = ()
    sample_weight: Floats | None = None
    kept: Mask | None = None

    @property
    def precomputed(self) -> bool:
        return self.schema.precomputed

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
        if self.y is None or self.schema.target != "classes":
            return {}
        classes, sizes = np.unique(self.y, return_counts=True)
        return dict(zip(self.schema.decode(classes).tolist(), sizes.tolist(), strict=True))

    def _describe_labels(self) -> str:
        if self.y is None:
            return "No labels." if self.schema.target == "none" else "No labels to score by."
        place = f" in {self.label_place}" if self.label_place else ""
        if self.schema.target == "numbers":
            return f"Targets{place}: from {self.y.min():g} to {self.y.max():g}."
        counts = [f"{name} ({count(size, 'row')})" for name, size in self._class_counts().items()]
        sentence = f"Labels{place}: {listing(counts)}."
        positive = self.schema.positive
        if positive is None and len(self.schema.classes) == 2:
            positive = self.schema.classes[-1]
        if positive is None or len(counts) != 2:
            return sentence
        return f"{sentence} The positive class is {positive}."
