"""From a file to the features that a stored model expects."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Indices, Mask, Matrix
from qpsvm.base.errors import InputError, argument
from qpsvm.data import missing as gaps
from qpsvm.data.coding import FeatureColumns, filled
from qpsvm.data.dataset import Dataset
from qpsvm.data.formats import libsvm
from qpsvm.data.labels import find_class, read_labels, read_targets
from qpsvm.data.notes import table_notes
from qpsvm.data.options import FileOptions
from qpsvm.data.reading import Source, open_table
from qpsvm.data.schema import Schema
from qpsvm.data.table import Table
from qpsvm.data.wording import count, listing


def read_for_model(
    source: Source, schema: Schema, *, missing: str | None = None, **file_options: Any
) -> Dataset:
    """Read rows to predict: X has the schema's features in its order; y is None without labels.

    Every row of the file gives a row of X, unless `missing` is "drop". Missing numbers are filled
    in if the schema has means. `file_options` are the fields of `FileOptions`.

    A sparse file may use features that the model's own sparse file never did. They come last in X.
    """
    gaps.check_policy(missing)
    options = FileOptions(**file_options)
    with open_table(source, options) as table:
        if table.first_index is not None and schema.precomputed:
            in_order = tuple(range(1, schema.n_features + 1))
            libsvm.keep_kernel_values(table, schema.serial_numbers or in_order)
        elif table.first_index is not None and options.first_index is None:
            _match_indices(table, schema)
        columns, label, expected = _match_columns(table, schema)
        y, labelled = _known_labels(table, label, schema, may_lack_some=missing == "drop")
        rows = np.ones(table.n_rows, bool)
        if missing == "drop":
            rows = gaps.without_incomplete(_feature_columns(table, columns, expected), labelled)
        X, unseen = model_features(table, columns, expected, rows)
        unused = table.data_columns()
        unused = unused[~np.isin(unused, columns) & (unused != label)]
        return Dataset(
            X,
            None if y is None else y[rows[labelled]],
            schema,
            str(source),
            table.format,
            None if label is None else table.column_place(label),
            (*table_notes(table, unused), *unseen),
            None if table.weights is None else table.weights[rows],
            rows,
        )


def model_features(
    table: Table, columns: Indices, schema: Schema, rows: Mask
) -> tuple[Matrix, list[str]]:
    """Some rows and columns, coded and filled as in training, with notes on unseen categories."""
    features = _feature_columns(table, columns, schema)
    if rows.all() and schema.means:
        gaps.note_filled(features)
    elif rows.all():
        gaps.refuse_missing_numbers(features, can_fill=False)
    gaps.note_missing_categories(features, rows)
    X, notes = features.coded(schema.categories, rows)
    return filled(X, schema.means), notes


def _feature_columns(table: Table, columns: Indices, schema: Schema) -> FeatureColumns:
    categorical = [j for j, values in enumerate(schema.categories) if values is not None]
    table.take_literally({int(columns[j]) for j in schema.literal_columns})
    return FeatureColumns.of(table, columns, categorical)


def _match_columns(table: Table, schema: Schema) -> tuple[Indices, int | None, Schema]:
    """The table's feature columns in the model's order, its label, and the schema to code by."""
    if table.labels_apart:
        if schema.categories and table.values.shape[1] != schema.n_columns:
            schema = schema.for_coded_input()
        return _match_matrix(table, schema), None, schema
    if table.names and schema.input_names:
        columns, label = _match_names(table, schema)
    else:
        columns, label = _match_positions(table, schema)
    for index in columns.tolist():  # The model may have kept a saved index as a feature.
        table.set_aside.pop(index, None)
    return columns, None if schema.target == "none" else label, schema


def _match_indices(table: Table, schema: Schema) -> None:
    """Make the indices of a LIBSVM file count as those of the model's data did."""
    n_rows, width = table.values.shape
    if not table.first_index_is_guess:
        if table.first_index == 0 and schema.first_index == 1:
            raise InputError(
                "its indices count from 0, but those of the model's data were read from 1. If both "
                f"files count from 0, train again with {argument('first_index', 0)}. If only this "
                "one does, give that here."
            )
    elif schema.first_index == 0:
        table.values = sparse.hstack([sparse.csr_array((n_rows, 1)), table.values], format="csr")
        table.first_index = 0
    elif schema.first_index is None and width < schema.n_features:
        raise InputError(
            f"it has neither an index 0 nor an index {schema.n_features:,}, so it does not show "
            f"where the model's {count(schema.n_features, 'feature')} are counted from. Give "
            f"{argument('first_index', 1)} (as LIBSVM counts) or {argument('first_index', 0)} "
            "(as scikit-learn does)."
        )


def _match_matrix(table: Table, schema: Schema) -> Indices:
    """LIBSVM, npz and MATLAB files: labels apart, and no names."""
    n_rows, width = table.values.shape
    dropped = list(schema.dropped_positions) if schema.label_position is None else []
    expected = schema.n_columns + len(dropped)
    if not sparse.issparse(table.values):
        if width == schema.n_columns:
            return np.arange(width)
        if width != expected:
            raise _wrong_width(width, schema)
    elif width < expected:
        table.notes.append(f"Features beyond {width:,} never appear, so they are 0.")
        table.values.resize((n_rows, expected))
    elif width > expected:
        if schema.label_position is not None or schema.feature_names or schema.categories:
            raise _wrong_width(width, schema)
        table.notes.append(f"Features beyond {expected:,} were 0 throughout training.")
    return np.delete(np.arange(max(width, expected)), dropped)


def _match_names(table: Table, schema: Schema) -> tuple[Indices, int | None]:
    wanted = schema.input_names or ()
    places: dict[str, list[int]] = {}
    for index in table.data_columns().tolist():
        places.setdefault((table.names or ())[index], []).append(index)
    if schema.label_name in wanted:  # the label shares its name, so names cannot tell them apart
        return _match_positions(table, schema)
    needed = Counter(wanted)
    found = {name: places.get(name) or table.columns_named(name) for name in needed}
    if absent := [repr(name) for name in needed if not found[name]]:
        raise InputError(
            f"the model needs the columns {listing(absent)}, but the file has "
            f"{listing(list(places))}. Add or rename them; without a header, columns go by order."
        )
    for name, columns in found.items():
        if len(columns) != needed[name]:
            raise InputError(
                f"{name!r} names {count(len(columns), 'column')} here and {needed[name]} in the "
                "model. Give each column a name of its own."
            )
    features = np.array([found[name].pop(0) for name in wanted])
    labels = [] if schema.label_name is None else table.columns_named(schema.label_name)
    return features, next((index for index in labels if index not in features), None)


def _match_positions(table: Table, schema: Schema) -> tuple[Indices, int | None]:
    """The training file's columns, with or without its label and its dropped columns."""
    columns = table.data_columns()
    width = schema.n_columns + len(schema.dropped_positions) + 1
    roles = np.full(width, "feature")
    roles[list(schema.dropped_positions)] = "dropped"
    roles[-1 if schema.label_position is None else schema.label_position] = "label"
    fits = {}
    for absent in ([], ["label"], ["dropped"], ["label", "dropped"]):
        present = roles[~np.isin(roles, absent)]
        if len(present) == len(columns):
            label = next(iter(columns[present == "label"].tolist()), None)
            fits[label] = columns[present == "feature"]
    if not fits:
        raise _wrong_width(len(columns), schema)
    label = next((index for index in fits if index is not None), None)
    if label is not None and None in fits:  # one column short: the label, or the dropped one?
        if _could_be_labels(table, label, schema):
            raise InputError(
                f"it has one column fewer than the model's data, and {table.column_place(label)} "
                "could be the label or a feature. Keep both the label and the dropped column, "
                "or neither."
            )
        label = None
    return fits[label], label


def _could_be_labels(table: Table, column: int, schema: Schema) -> bool:
    if schema.target != "classes":
        return schema.target == "numbers"
    texts = table.distinct(column).texts
    return all(find_class(text, schema.classes) is not None for text in texts)


def _wrong_width(width: int, schema: Schema) -> InputError:
    return InputError(
        f"it has {count(width, 'column')}, and the model {count(schema.n_columns, 'feature')}. "
        "Give the columns that it was trained on, in the same order, with or without the label."
    )


def _known_labels(
    table: Table, column: int | None, schema: Schema, may_lack_some: bool
) -> tuple[NDArray[Any] | None, Mask]:
    """The model's y for the rows that have a label, and which rows do.

    A file to predict often has placeholders for labels. Then y is None, and every row counts.
    """
    unusable = None, np.ones(table.n_rows, bool)
    if schema.target == "none" or (column is None and table.labels is None):
        return unusable
    try:
        y, labelled = (read_targets if schema.target == "numbers" else read_labels)(table, column)
    except InputError:
        table.notes.append("The labels are not used, since they are not of the model's kind.")
        return unusable
    if not (labelled.any() if may_lack_some else labelled.all()):
        table.notes.append("The labels are not used, since some or all are missing.")
        return unusable
    known = y if schema.target == "numbers" else _as_known_classes(table, column, schema, y)
    return unusable if known is None else (known, labelled)


def _as_known_classes(
    table: Table, column: int | None, schema: Schema, labels: NDArray[Any]
) -> NDArray[Any] | None:
    distinct, codes = np.unique(labels, return_inverse=True)
    if {tuple(distinct.tolist()), schema.classes} == {(0, 1), (-1, 1)}:
        table.notes.append(f"The label {distinct[0]} was read as the model's {schema.classes[0]}.")
        distinct = np.array(schema.classes)
    classes = set(schema.classes)
    known = [c if c in classes else find_class(c, schema.classes) for c in distinct.tolist()]
    unknown = distinct[[match is None for match in known]].tolist()
    if not unknown:
        return schema.encode(np.array(known))[codes]
    if column is not None and len(unknown) > 2 and not (table.names and schema.input_names):
        raise InputError(
            f"{table.column_place(column)} should be the label, but holds {listing(unknown)}. "
            f"Give the model's {count(schema.n_columns, 'feature')}, with or without the label."
        )
    table.notes.append(
        f"The labels are not used, since the model knows {listing(schema.classes)}, "
        f"but not {listing(unknown)}."
    )
    return None
