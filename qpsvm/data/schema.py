"""What a model must remember of its data file in order to read another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qpsvm.data.coding import Categories
from qpsvm.data.labels import Label

TARGETS = ("classes", "numbers", "none")


@dataclass(frozen=True)
class Schema:
    """The columns of a training file, and how they became features.

    Model files store these fields, so a new one needs a default that is right for older files.
    A column is one of the file's, and a feature one of X's: a categorical column gives several.
    Positions count from 0, over the feature columns, the label and the dropped columns together.
    """

    n_features: int
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    label_position: int | None = None  # None where labels are not a column (LIBSVM, npz)
    dropped_positions: tuple[int, ...] = ()
    classes: tuple[Label, ...] = ()  # the file's own labels, sorted
    positive: Label | None = None  # if set, y is +1 for this class and -1 for the rest
    first_index: int | None = None  # where a LIBSVM file counted its features from
    target: str = "classes"  # one of TARGETS
    precomputed: bool = False  # X is a kernel matrix
    serial_numbers: tuple[int, ...] = ()  # of the rows, if it came from a file in LIBSVM's format
    missing: str | None = None  # what was done about missing cells: "drop" or "mean"
    column_names: tuple[str, ...] | None = None  # of the feature columns, if any is categorical
    categories: Categories = ()  # of each feature column, if any is categorical
    means: tuple[float, ...] = ()  # of each feature, if `missing` is set
    literal_columns: tuple[int, ...] = ()  # the feature columns in which NA is a category, from 0

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict` followed by a trip through JSON."""
        return cls(**{key: _with_tuples(value) for key, value in fields.items()})

    @property
    def n_columns(self) -> int:
        """The number of feature columns that a file needs."""
        return len(self.categories) or self.n_features

    @property
    def input_names(self) -> tuple[str, ...] | None:
        """The names of the feature columns that a file needs."""
        return self.column_names if self.categories else self.feature_names

    def for_coded_input(self) -> Self:
        """The schema of data whose categories are columns of 0 and 1 already."""
        return replace(self, categories=(), column_names=None, literal_columns=())

    def encode(self, labels: NDArray[Any]) -> NDArray[Any]:
        """From the file's own labels to the y that is solved for."""
        return labels if self.positive is None else np.where(labels == self.positive, 1, -1)

    def decode(self, y: ArrayLike) -> NDArray[Any]:
        """From y, or predictions of it, to the user's words. Many other classes are "not X"."""
        if self.positive is None:
            return np.asarray(y)
        rest = [label for label in self.classes if label != self.positive]
        negative = rest[0] if len(rest) == 1 else f"not {self.positive}"
        return np.array([negative, self.positive])[(np.asarray(y) > 0).astype(int)]


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
