"""From a file to a Dataset to train on."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import InputError
from qpsvm.data import spambase
from qpsvm.data.dataset import Dataset
from qpsvm.data.formats import read_table
from qpsvm.data.labels import Label, find_class, lookalike_notes, read_labels
from qpsvm.data.schema import Schema
from qpsvm.data.table import Table
from qpsvm.data.wording import listing

Source: TypeAlias = str | os.PathLike[str]
Column: TypeAlias = str | int


def read_data(
    path: Source,
    *,
    label: Column | None = None,
    positive: Label | None = None,
    drop: Iterable[Column] | Column = (),
) -> Dataset:
    """Read a CSV, TSV, LIBSVM, ARFF, xlsx, Parquet or npz file, gzipped or not.

    Columns are given by name or by number from 1; the label is the last unless `label` says
    otherwise. `positive` sets one class against the rest, and y is then +1 and -1.
    """
    return load_dataset(Path(path), label=label, positive=positive, drop=drop)


def load_dataset(
    source: Source,
    *,
    label: Column | None = None,
    positive: Label | None = None,
    drop: Iterable[Column] | Column = (),
) -> Dataset:
    """As `read_data`, but the string "spambase" stands for the built-in set."""
    with open_table(source) as table:
        drop = [drop] if isinstance(drop, str | int) else drop
        dropped = sorted({table.find(column, "--drop") for column in drop})
        label_column = _label_column(table, label, dropped)
        if label_column is not None:
            table.set_aside.pop(label_column, None)
        columns = table.data_columns()
        is_dropped = np.isin(columns, dropped)
        features = columns[~is_dropped & (columns != label_column)]
        if len(features) == 0:
            raise InputError(
                "no feature column is left beside the label. Separate the columns with commas, "
                "semicolons, tabs or spaces, and keep at least one feature."
            )
        X = table.features(features)
        labels = read_labels(table, label_column)
        classes = tuple(np.unique(labels).tolist())
        label_place = None if label_column is None else table.column_place(label_column)
        if len(classes) < 2:
            raise InputError(
                f"every label in {label_place or 'the file'} is {classes[0]}, and an SVM needs two "
                "classes. Add rows of the other, or choose another column with --label."
            )
        names = table.names
        schema = Schema(
            n_features=len(features),
            feature_names=names and tuple(names[index] for index in features),
            label_name=names[label_column] if names and label_column is not None else None,
            label_position=None if label_column is None else columns.tolist().index(label_column),
            dropped_positions=tuple(np.flatnonzero(is_dropped).tolist()),
            classes=classes,
            positive=None if positive is None else _positive_class(positive, classes),
            first_index=table.first_index,
        )
        notes = [*table_notes(table, columns[is_dropped]), *lookalike_notes(classes)]
        if label_column is not None and _counts_rows(table.column(features[0])):
            notes.append(
                f"Used as a feature: {table.column_place(features[0])}, which counts the rows. "
                f"If it is an ID, give --drop {features[0] + 1}."
            )
        if positive is not None and len(classes) > 2:
            notes.append(f"The rest: {listing([c for c in classes if c != schema.positive], 30)}.")
        y = schema.encode(labels)
        return Dataset(X, y, schema, str(source), table.format, label_place, tuple(notes))


@contextmanager
def open_table(source: Source, first_index: int | None = None) -> Iterator[Table]:
    """The source's table. Every InputError raised inside the block is given the source's name."""
    with naming(source):
        table = spambase.table() if source == "spambase" else read_table(Path(source), first_index)
        if 0 in table.values.shape:
            raise InputError("there is no data. Save or export the file again.")
        yield table


@contextmanager
def naming(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


def table_notes(table: Table, unused: Indices) -> list[str]:
    """Everything that was interpreted or left out on the way from the file to X."""
    notes = list(table.notes)
    if table.decimal == ",":
        notes.append("Commas in numbers were read as decimal marks.")
    notes += [f"Left out: column {j + 1}, which {why}." for j, why in table.set_aside.items()]
    if len(unused):
        notes.append(f"Left out: {listing([table.column_place(j) for j in unused.tolist()], 30)}.")
    return notes


def _label_column(table: Table, label: Column | None, dropped: list[int]) -> int | None:
    if table.labels_apart:
        if label is not None:
            raise InputError(f"{table.format} keeps labels apart from columns. Leave --label out.")
        if table.labels is None:
            raise InputError("it has no labels. Add them: first on each line, or as y in an npz.")
        return None
    if label is None:
        kept = np.setdiff1d(table.data_columns(), dropped)
        if len(kept) == 0:
            raise InputError("every column is dropped. Keep a label and at least one feature.")
        return int(kept[-1])
    column = table.find(label, "--label")
    if column in dropped:
        raise InputError(f"{table.column_place(column)} is the label. Take it out of --drop.")
    return column


def _counts_rows(column: NDArray[Any]) -> bool:
    return column.dtype.kind == "f" and len(column) >= 10 and bool((np.diff(column) == 1).all())


def _positive_class(positive: Label, classes: tuple[Label, ...]) -> Label:
    found = find_class(positive, classes)
    if found is None:
        raise InputError(f"no row has the label {positive}. Give one of: {listing(classes, 30)}.")
    return found
