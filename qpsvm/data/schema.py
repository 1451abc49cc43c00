"""What a model must remember of its data file in order to read another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qpsvm.data.labels import Label


@dataclass(frozen=True)
class Schema:
    """Positions count from 0, over the features, the label and the dropped columns together."""

    n_features: int
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    label_position: int | None = None  # None where labels are not a column (LIBSVM, npz)
    dropped_positions: tuple[int, ...] = ()
    classes: tuple[Label, ...] = ()  # the file's own labels, sorted
    positive: Label | None = None  # if set, y is +1 for this class and -1 for the rest
    first_index: int | None = None  # where a LIBSVM file counted its features from

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        restored: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
        }
        return cls(**restored)

    def encode(self, labels: NDArray[Any]) -> NDArray[Any]:
        """From the file's own labels to the y that is solved for."""
        return labels if self.positive is None else np.where(labels == self.positive, 1, -1)

    def decode(self, y: ArrayLike) -> NDArray[Any]:
        """From y, or predictions of it, to the user's words. Many other classes are "not X"."""
        if self.positive is None:
            return np.asarray(y)
        rest = [label for label in self.classes if label != self.positive]
        names = (
            [rest[0], self.positive] if len(rest) == 1 else [f"not {self.positive}", self.positive]
        )
        return np.array(names)[(np.asarray(y) > 0).astype(int)]
