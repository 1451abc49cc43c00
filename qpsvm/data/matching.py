"""From a file to the features that a stored model expects."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import InputError
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import find_class, read_labels
from qpsvm.data.reading import Source, open_table, table_notes
from qpsvm.data.schema import Schema
from qpsvm.data.table import Table
from qpsvm.data.wording import count, listing


def read_for_model(source: Source, schema: Schema) -> Dataset:
    """Read rows to predict: X has the schema's features in its order; y is None without labels.

    A sparse file may use features that the model's own sparse file never did. They come last in X.
    """
    with open_table(source, schema.first_index) as table:
        label = None
        if table.labels_apart:
            features = _match_matrix(table, schema)
        elif table.names and schema.feature_names:
            features, label = _match_names(table, schema)
        else:
            features, label = _match_positions(table, schema)
        X = table.features(features)
        y = _known_labels(table, label, schema)
        columns = table.data_columns()
        notes = table_notes(table, columns[~np.isin(columns, features) & (columns != label)])
        place = None if label is None else table.column_place(label)
        return Dataset(X, y, schema, str(source), table.format, place, tuple(notes))


def _match_matrix(table: Table, schema: Schema) -> Indices:
    """LIBSVM and npz files: labels apart, and no names."""
    n_rows, width = table.values.shape
    dropped = list(schema.dropped_positions) if schema.label_position is None else []
    expected = schema.n_features + len(dropped)
    if not sparse.issparse(table.values):
        if width == schema.n_features:
            return np.arange(width)
        if width != expected:
            raise _wrong_width(width, schema)
    elif width < expected:
        table.notes.append(f"Features beyond {width:,} never appear, so they are 0.")
        table.values.resize((n_rows, expected))
    elif width > expected:
        if schema.label_position is not None or schema.feature_names:
            raise _wrong_width(width, schema)
        table.notes.append(f"Features beyond {expected:,} were 0 throughout training.")
    return np.delete(np.arange(max(width, expected)), dropped)


def _match_names(table: Table, schema: Schema) -> tuple[Indices, int | None]:
    wanted = schema.feature_names or ()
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
    width = schema.n_features + len(schema.dropped_positions) + 1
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
        if all(find_class(cell, schema.classes) is not None for cell in set(table.column(label))):
            raise InputError(
                f"it has one column fewer than the model's data, and {table.column_place(label)} "
                "could be the label or a feature. Keep both the label and the dropped column, "
                "or neither."
            )
        label = None
    return fits[label], label


def _wrong_width(width: int, schema: Schema) -> InputError:
    return InputError(
        f"it has {count(width, 'column')}, and the model {count(schema.n_features, 'feature')}. "
        "Give the columns that it was trained on, in the same order, with or without the label."
    )


def _known_labels(table: Table, column: int | None, schema: Schema) -> NDArray[Any] | None:
    """The labels as the model's y, or None if they cannot score it. Placeholders are common."""
    if column is None and table.labels is None:
        return None
    try:
        distinct, codes = np.unique(read_labels(table, column), return_inverse=True)
    except InputError:
        table.notes.append("The labels are not used, since some or all are missing.")
        return None
    if {tuple(distinct.tolist()), schema.classes} == {(0, 1), (-1, 1)}:
        table.notes.append(f"The label {distinct[0]} was read as the model's {schema.classes[0]}.")
        distinct = np.array(schema.classes)
    known = [find_class(label, schema.classes) for label in distinct.tolist()]
    unknown = distinct[[match is None for match in known]].tolist()
    if not unknown:
        return schema.encode(np.array(known))[codes]
    if column is not None and len(unknown) > 2 and not (table.names and schema.feature_names):
        raise InputError(
            f"{table.column_place(column)} should be the label, but holds {listing(unknown)}. "
            f"Give the model's {count(schema.n_features, 'feature')}, with or without the label."
        )
    table.notes.append(
        f"The labels are not used, since the model knows {listing(schema.classes)}, "
        f"but not {listing(unknown)}."
    )
    return None
