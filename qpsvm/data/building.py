"""From `Settings` to a data set, its prepared rows, a kernel and a problem."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import Label, find_class
from qpsvm.data.preparation import Prepared, prepare
from qpsvm.data.reading import Source, load_dataset
from qpsvm.data.settings import Settings, Stage
from qpsvm.data.wording import listing
from qpsvm.kernels.kinds import Kernel, kernel_named
from qpsvm.svm.classification import Problem


def read_dataset(source: Source, settings: Settings) -> Dataset:
    """Read a file, or the word "spambase", as the type of SVM needs it."""
    reading = settings.of(Stage.FILE) | settings.of(Stage.READING)
    return load_dataset(source, **{k: v for k, v in reading.items() if k in settings.given})


def prepare_rows(dataset: Dataset, settings: Settings) -> Prepared:
    return prepare(dataset, **settings.of(Stage.PREPARING))


def build_kernel(settings: Settings) -> Kernel:
    parameters = settings.of(Stage.KERNEL)
    return kernel_named(parameters.pop("kernel"), **parameters)


def build_problem(X: Matrix, y: Any, settings: Settings, sample_weight: Any = None) -> Problem:
    """The problem on prepared rows. `sample_weight` is what `row_weights` gives for them."""
    if settings["type"] != "c-svc":
        raise InputError("This type is not available.")
    return Problem(X, y, settings["C"], build_kernel(settings), sample_weight)


def row_weights(prepared: Prepared, settings: Settings) -> Floats | None:
    """The weight of each prepared row, or None if all are 1."""
    entries = settings.of(Stage.MODEL).get("class_weight")
    if not entries:
        return None
    classes, codes = np.unique(prepared.y, return_inverse=True)
    names = prepared.dataset.schema.decode(classes).tolist()
    return class_weights(entries, names, np.bincount(codes))[codes]


def class_weights(entries: Sequence[str], names: list[Label], sizes: NDArray[Any]) -> Floats:
    """One weight for each class, from "balanced" or from entries of the form LABEL=WEIGHT."""
    if "balanced" in entries:
        return sizes.sum() / (len(sizes) * sizes)
    weights = np.ones(len(names))
    for entry in entries:
        label, weight = entry.rsplit("=", 1)
        found = find_class(label, names)
        if found is None:
            raise InputError(
                f"`class_weight` names the class {label}, which no row has. Give one of: "
                f"{listing(names, 30)}."
            )
        weights[names.index(found)] = float(weight)
    return weights
