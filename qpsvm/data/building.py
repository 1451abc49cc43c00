"""From `Settings` to a data set, its prepared rows, a kernel and a problem."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import find_class
from qpsvm.data.preparation import Prepared, prepare
from qpsvm.data.reading import Source, load_dataset
from qpsvm.data.settings import ONE_CLASS, TARGETS, Settings, Stage
from qpsvm.data.wording import listing
from qpsvm.kernels.kinds import Kernel, kernel_named
from qpsvm.kernels.validity import with_numeric_gamma
from qpsvm.svm.catalogue import PROBLEM_TYPES
from qpsvm.svm.problem import SVMProblem


def read_dataset(source: Source, settings: Settings) -> Dataset:
    """Read a file, or the word "spambase", as the type of SVM needs it."""
    reading = settings.of(Stage.FILE) | settings.of(Stage.READING)
    return load_dataset(source, target=TARGETS[settings["type"]], **reading)


def prepare_rows(dataset: Dataset, settings: Settings) -> Prepared:
    precomputed = settings["kernel"] == "precomputed"
    return prepare(dataset, **settings.of(Stage.PREPARING), precomputed=precomputed)


def settings_for(dataset: Dataset, settings: Settings) -> Settings:
    """A file that says that it holds a kernel's values sets the kernel."""
    if not dataset.precomputed:
        return settings
    if settings.given.get("kernel", "precomputed") != "precomputed":
        raise InputError(f"{dataset.source} holds a precomputed kernel. Leave `kernel` out.")
    return settings.replace(kernel="precomputed")


def build_kernel(settings: Settings) -> Kernel:
    parameters = settings.of(Stage.KERNEL)
    return kernel_named(parameters.pop("kernel"), **parameters)


def kernel_for_rows(X: Matrix, settings: Settings, sample_weight: Floats | None) -> Kernel:
    """The kernel with a number for gamma, on which class weights have no effect."""
    if sample_weight is None or settings["class_weight"]:
        sample_weight = np.ones(X.shape[0])
    return with_numeric_gamma(build_kernel(settings), X, sample_weight)


def parameters_of(settings: Settings) -> dict[str, float]:
    """Those of C, nu and epsilon that the type of SVM has."""
    return {name: settings[name] for name in PROBLEM_TYPES[settings["type"]].parameter_names}


def build_problem(
    X: Matrix, y: Any, settings: Settings, sample_weight: Floats | None = None
) -> SVMProblem:
    """The problem on prepared rows. `sample_weight` is what `row_weights` gives for them."""
    kernel = kernel_for_rows(X, settings, sample_weight)
    return problem_of_kind(settings["type"], X, y, parameters_of(settings), kernel, sample_weight)


def problem_of_kind(
    kind: str, X: Matrix, y: Any, parameters: Mapping[str, float], kernel: Kernel, weights: Any
) -> SVMProblem:
    data = (X,) if kind == ONE_CLASS else (X, y)
    problem_type: Any = PROBLEM_TYPES[kind]  # Each has its own signature.
    return problem_type(*data, **parameters, kernel=kernel, sample_weight=weights)


def row_weights(prepared: Prepared, settings: Settings) -> Floats | None:
    """Each prepared row's own weight times that of its class, or None if all are 1."""
    if not settings.of(Stage.MODEL).get("class_weight"):
        return prepared.sample_weight
    weights = class_weights(prepared, settings)[np.unique(prepared.y, return_inverse=True)[1]]
    return weights if prepared.sample_weight is None else weights * prepared.sample_weight


def class_weights(prepared: Prepared, settings: Settings) -> Floats:
    """The weight of each class of `prepared.y`, in sorted order."""
    classes, codes = np.unique(prepared.y, return_inverse=True)
    if "balanced" in settings["class_weight"]:
        sizes = np.bincount(codes, prepared.sample_weight)
        return sizes.sum() / (len(sizes) * np.where(sizes > 0, sizes, np.inf))
    weights, names = np.ones(len(classes)), prepared.dataset.schema.decode(classes).tolist()
    for entry in settings["class_weight"]:
        label, weight = entry.rsplit("=", 1)
        found = find_class(label, names)
        if found is None:
            raise InputError(
                f"`class_weight` names the class {label}, which no row has. Give one of: "
                f"{listing(names, 30)}."
            )
        weights[names.index(found)] = float(weight)
    return weights
