"""The problems of the race, and where their data is published."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.data import load_dataset

COLLECTIONS = {
    "UCI": "https://archive.ics.uci.edu",
    "LIBSVM": "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/",
}
SOURCES = {
    "spambase": "Built in. UCI: Spambase (Hopkins, Reeber, Forman and Suermondt).",
    "htru2": "UCI: HTRU2 (Lyon et al.).",
    "magic": "UCI: MAGIC Gamma Telescope (Bock and Savicky).",
    "letter": "UCI: Letter Recognition (Slate).",
    "usps": "LIBSVM: usps, the training file (Le Cun et al.).",
    "madelon": "UCI: Madelon, the training and validation rows (Guyon).",
    "cod_rna": "LIBSVM: cod-rna, the training file (Uzilov, Keegan and Mathews).",
    "skin": "UCI: Skin Segmentation (Bhatt and Dhall).",
    "a9a": "LIBSVM: a9a, the training file (Becker and Kohavi; encoded by Platt).",
    "w8a": "LIBSVM: w8a, the training file (Platt).",
    "sms_spam": "UCI: SMS Spam Collection (Almeida and Gomez Hidalgo), as counts of words and "
    "word pairs.",
}
DEGREE, COEF0 = 3, 1.0  # of the polynomial kernel


class Case(NamedTuple):
    data: str
    standardised: bool
    kernel: str
    C: float
    # The likeliest winner comes first, so that the others can be stopped early. A peer that is
    # known to be far from the fastest is not listed.
    peers: tuple[str, ...]

    def __str__(self) -> str:
        scale = "" if self.standardised else " unscaled"
        return f"{self.data}{scale} {self.kernel} C={self.C:g}"


_LIBSVM_FIRST, _ONEDAL_FIRST = ("LIBSVM", "oneDAL"), ("oneDAL", "LIBSVM")
CASES = [
    Case("spambase", True, "rbf", 1, _LIBSVM_FIRST),
    Case("spambase", True, "rbf", 100, _LIBSVM_FIRST),
    Case("spambase", True, "poly", 10, _LIBSVM_FIRST),
    Case("htru2", True, "rbf", 10, _LIBSVM_FIRST),
    Case("magic", True, "rbf", 1, _ONEDAL_FIRST),
    Case("magic", True, "rbf", 100, _ONEDAL_FIRST),
    Case("letter", True, "rbf", 10, _ONEDAL_FIRST),
    Case("usps", False, "rbf", 10, _ONEDAL_FIRST),
    Case("madelon", True, "rbf", 1, _ONEDAL_FIRST),
    Case("cod_rna", True, "rbf", 1, _ONEDAL_FIRST),
    Case("skin", True, "rbf", 10, _LIBSVM_FIRST),
    Case("a9a", False, "rbf", 1, _ONEDAL_FIRST),
    Case("w8a", False, "rbf", 10, ("oneDAL",)),
    Case("sms_spam", False, "rbf", 10, _ONEDAL_FIRST),
    Case("spambase", True, "linear", 1, ("LIBSVM", "PIQP", "oneDAL")),
    Case("spambase", True, "linear", 100, ("PIQP",)),
    Case("spambase", False, "linear", 1, ("PIQP",)),
    Case("magic", True, "linear", 1, ("PIQP", "oneDAL")),
    Case("cod_rna", True, "linear", 1, ("PIQP",)),
    Case("skin", True, "linear", 1, ("PIQP",)),
    Case("usps", False, "linear", 1, ("oneDAL", "PIQP")),
    Case("a9a", False, "linear", 1, ("PIQP", "oneDAL")),
    Case("sms_spam", False, "linear", 1, ("oneDAL", "LIBSVM", "PIQP")),
]


class Instance(NamedTuple):
    """A case with its data. y is -1 or +1."""

    X: Matrix
    y: Floats
    kernel: str
    C: float
    gamma: float

    def take(self, rows: np.ndarray) -> "Instance":
        return self._replace(X=self.X[rows], y=self.y[rows])


def find_data(name: str, folder: Path | None) -> str | Path | None:
    """The built-in set, or the file in the folder that has this name before its first dot."""
    if name == "spambase":
        return name
    files = sorted(folder.iterdir()) if folder else []
    return next((file for file in files if file.name.split(".")[0] == name), None)


def load(case: Case, source: str | Path) -> Instance:
    """Of more than two classes, the later half is positive. gamma is scikit-learn's "scale"."""
    dataset = load_dataset(source)
    X, classes = dataset.X, dataset.schema.classes
    y = np.where(np.isin(dataset.y, classes[len(classes) // 2 :]), 1.0, -1.0)
    if case.standardised:
        X = dense(X)
        X = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    variance = (X * X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return Instance(X, y, case.kernel, case.C, float(1 / (X.shape[1] * variance)))
