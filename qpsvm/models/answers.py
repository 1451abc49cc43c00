"""Verify an answer that is kept in a file: a list of alpha, LIBSVM's model, or our own."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.dataset import Dataset
from qpsvm.data.preparation import prepare
from qpsvm.data.reading import Source, open_table, table_notes
from qpsvm.data.wording import count
from qpsvm.models.model import Model
from qpsvm.models.vectors import holds_vectors
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.verification import verify


def read_alpha(source: Source, n_rows: int) -> tuple[Floats, list[str]]:
    """One column or one row of numbers, in any data format, and what was left out of it."""
    with open_table(source) as table:
        columns = table.data_columns()
        shape = table.values.shape[0], len(columns)
        if shape not in ((n_rows, 1), (1, n_rows)):
            raise InputError(
                f"it holds {count(shape[0], 'row')} of {count(shape[1], 'value')}, but the problem "
                f"has {count(n_rows, 'row')}. Give one alpha for each row, zeros included."
            )
        return np.ravel(table.features(columns)), table_notes(table, columns[:0])


def training_data(
    model: Model, dataset: Dataset, n: int | None, seed: int, scale: str
) -> tuple[Matrix, NDArray[Any]]:
    """The rows that the model chose, scaled as it scales them, unless n or scale say otherwise."""
    if n is None and model.rows is not None and dataset.y is not None:
        if model.rows.max() >= len(dataset.y):
            raise InputError(f"{dataset.source} lacks rows that the model was trained on.")
        dataset = replace(dataset, X=dataset.X[model.rows], y=dataset.y[model.rows])
    if scale != model.scaling.name:
        prepared = prepare(dataset, n, seed, scale)
        return prepared.X, prepared.y
    prepared = prepare(dataset, n, seed)
    return model.scaling.apply(prepared.X), prepared.y


def verify_model(problem: Problem, model: Model, tol: float) -> SVMCertificate:
    """Check the numbers that the model predicts with, not the certificate stored beside them."""
    rule = model.rule
    if problem.X.shape != (model.n_rows, rule.n_features):
        raise InputError(
            f"The model was trained on {model.n_rows:,} × {rule.n_features:,} values, but the data "
            f"has {problem.n_rows:,} × {problem.n_features:,}. Give the data it was trained on."
        )
    alpha = np.zeros(problem.n_rows)
    alpha[rule.support] = rule.coefficients[0] * problem.y[rule.support]
    certificate = verify(problem, alpha, model.b, model.w if problem.linear else None, tol)
    if certificate.ok and not holds_vectors(problem, rule.support, rule.vectors):
        raise InputError(
            "The model's support vectors are not these rows. Give the data it was trained on."
        )
    return certificate
