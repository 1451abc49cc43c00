"""From a data frame or an array to the features that a stored model expects."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Matrix
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_matrix, column_names
from qpsvm.data.cells import cell_text
from qpsvm.data.matching import model_features
from qpsvm.data.schema import Schema
from qpsvm.data.table import Table


def features_for_model(X: Any, schema: Schema) -> Matrix:
    """Raw rows as a matrix of the model's features, not yet scaled.

    A data frame's columns are matched by name. Categories are coded and missing cells filled as
    in training. Rows that are coded already, such as those of `Dataset.X`, pass as they are.
    """
    names = column_names(X)
    if schema.categories and _is_coded(X, names, schema):
        schema = schema.for_coded_input()
    if names and schema.input_names and names != schema.input_names:
        spelled = {cell_text(name): name for name in names}  # as a file's header is read
        found = [name if name in names else spelled.get(name) for name in schema.input_names]
        if absent := [
            name for name, match in zip(schema.input_names, found, strict=True) if match is None
        ]:
            raise InputError(f"X lacks columns that the model was trained on: {absent}.")
        X = X[found]

    if sparse.issparse(X) or not (schema.categories or schema.means):
        matrix = as_matrix(X)
        _check_width(matrix.shape[1], schema.n_features)
        return matrix
    table = _as_table(X, schema)
    matrix, notes = model_features(table, table.data_columns(), schema, np.ones(table.n_rows, bool))
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return matrix


def _is_coded(X: Any, names: tuple[str, ...] | None, schema: Schema) -> bool:
    if names and schema.feature_names:
        return set(schema.feature_names) <= set(names)
    if sparse.issparse(X):
        return True
    array = np.asarray(X)
    return array.dtype.kind in "biuf" and array.shape[1:] == (schema.n_features,)


def _as_table(X: Any, schema: Schema) -> Table:
    if hasattr(X, "iloc"):  # Column by column, so that numbers do not become objects.
        columns = [column.to_numpy() for _, column in X.items()]
    else:
        array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        if array.ndim != 2:
            raise InputError(f"X must have rows and columns, but its shape is {array.shape}.")
        columns = list(array.T)
    _check_width(len(columns), schema.n_columns)
    return Table.from_columns(
        "array",
        columns,
        names=schema.input_names,
        decimal=".",
        row_place=lambda row: f"row {row} of X (counting from 0)",
    )


def _check_width(width: int, expected: int) -> None:
    if width != expected:
        raise InputError(f"X has {width} columns, but the model was trained on {expected}.")
