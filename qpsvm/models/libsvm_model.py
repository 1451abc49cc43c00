"""The model file that LIBSVM's svm-train writes.

It holds f(x) = sum coefficient K(x, vector) - rho, which is positive for the first of its labels.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.formats import libsvm, read_text
from qpsvm.data.labels import find_class
from qpsvm.data.reading import Source, naming
from qpsvm.data.schema import Schema
from qpsvm.kernels.kinds import Kernel, kernel_named
from qpsvm.models.vectors import match_vectors
from qpsvm.svm.classification import Problem

_KERNELS = {"linear": "linear", "polynomial": "poly", "rbf": "rbf", "sigmoid": "sigmoid"}


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    kernel: Kernel
    labels: tuple[float, float]
    rho: float
    sides: Floats  # +1 for a vector of the first label, and -1 for the second
    coefficients: Floats
    vectors: Matrix

    @classmethod
    def read(cls, path: Source, first_index: int = 1) -> Self:
        """`first_index` is where the training file counted its features from."""
        with naming(path):
            head, *body = re.split(r"(?m)^SV[ \t]*$", read_text(Path(path)), maxsplit=1)
            fields = {words[0]: words[1:] for words in map(str.split, head.split("\n")) if words}
            try:
                kernel = _kernel(fields)
                (rho,) = map(float, fields["rho"])
                first, second = map(float, fields["label"])
                n_first, n_second = map(int, fields["nr_sv"])
                # Blank lines stand in for the header, so that messages name the right line.
                table = libsvm.read("\n" * head.count("\n") + body[0], first_index)
            except InputError:
                raise
            except (LookupError, ValueError) as error:
                raise InputError(
                    f"it is damaged, or is neither a LIBSVM nor a qpsvm model ({error!r}). Write "
                    "it again with svm-train or qpsvm solve."
                ) from error
            if table.labels is None or not 0 <= n_first <= n_first + n_second == len(table.labels):
                raise InputError(
                    f"it declares {n_first + n_second:,} support vectors, but holds "
                    f"{table.values.shape[0]:,}. Copy or write it again."
                )
        sides = np.repeat([1.0, -1.0], [n_first, n_second])
        return cls(kernel, (first, second), rho, sides, table.labels, table.values)

    def answer(self, problem: Problem, schema: Schema) -> tuple[Floats, float]:
        """Return alpha for the problem's rows, and b for its positive class."""
        named = schema.decode(problem.classes).tolist()
        found = [find_class(label, named) for label in self.labels]
        if set(found) == set(named):
            signs = [1 if found[0] == named[1] else -1]
        else:  # The labels were renumbered for LIBSVM, so only the rows can tell which is which.
            signs = [1, -1] if self.labels[0] > self.labels[1] else [-1, 1]
        matches = {sign: match_vectors(problem, self.vectors, sign * self.sides) for sign in signs}
        sign, rows = min(matches.items(), key=lambda match: (match[1] < 0).sum())
        if len(lost := np.flatnonzero(rows < 0)):
            raise InputError(
                f"{len(lost):,} of the model's {len(rows):,} support vectors match no row of the "
                f"data with the same label; the first is number {lost[0] + 1}. Give the file that "
                "LIBSVM was trained on (after svm-scale, the scaled one)."
            )
        alpha = np.zeros(problem.n_rows)
        alpha[rows] = self.sides * self.coefficients
        return alpha, -sign * self.rho


def _kernel(fields: dict[str, list[str]]) -> Kernel:
    (kind,), (n_classes,), (name,) = fields["svm_type"], fields["nr_class"], fields["kernel_type"]
    if kind != "c_svc" or n_classes != "2" or name not in _KERNELS:
        raise InputError(
            f"it is a {kind} model of {n_classes} classes with the {name} kernel. Train a "
            "two-class c_svc (-s 0) with the linear, polynomial or RBF kernel."
        )
    needed = {"polynomial": ("gamma", "degree", "coef0"), "rbf": ("gamma",)}.get(name, ())
    parameters: dict = {key: float(fields[key][0]) for key in needed}
    return kernel_named(_KERNELS[name], **parameters)
