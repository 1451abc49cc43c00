"""From a file to a Dataset to train on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Mask, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data import labels, spambase
from qpsvm.data import missing as gaps
from qpsvm.data.coding import FeatureColumns, coded_names, column_means, filled
from qpsvm.data.columns import Column, Columns, Roles, assign_roles
from qpsvm.data.dataset import Dataset
from qpsvm.data.formats import libsvm, read_table
from qpsvm.data.labels import Label
from qpsvm.data.notes import training_notes
from qpsvm.data.options import FileOptions
from qpsvm.data.schema import TARGETS, Schema
from qpsvm.data.table import Table
from qpsvm.data.wording import listing

Source: TypeAlias = str | os.PathLike[str]


def read_data(
    path: Source,
    *,
    target: str = "classes",
    label: Column | None = None,
    positive: Label | None = None,
    drop: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    missing: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    first_index: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a CSV, TSV, LIBSVM, ARFF, xlsx, Parquet, npz or MATLAB file, packed or not.

    A column is given by its name, or by its number from 1. The arguments from `header` on
    overrule what the reader would guess.

    Parameters
    ----------
    path : str or path
        The file. Its content, not its name, says which format it has.
    target : {"classes", "numbers", "none"}
        What y holds: class labels, the targets of a regression, or nothing (for one-class).
    label : str or int, optional
        The column of y. By default it is the one named class, label or target, or else the last.
    positive : str or number, optional
        A class to set against the rest. y is then +1 and -1.
    drop : column or list of columns
        Columns to leave out.
    keep : column or list of columns
        Columns to use although they look like identifiers, dates or free text.
    categorical : column or list of columns
        Columns to code as categories although they hold numbers. In them, a word such as NA is a
        category like any other, and only an empty cell is missing.
    missing : {None, "drop", "mean"}
        Refuse missing numbers, leave out the rows with missing cells, or fill in column means.
    header : bool or int, optional
        The line of the column names, from 1. True is the first row, and False or 0 is none.
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    first_index : {0, 1}, optional
        The index of the first feature in a LIBSVM file.
    sheet : str or int, optional
        The sheet of a workbook, by name or by number from 1.
    encoding : str, optional
        The encoding of a text file, such as "cp1251".

    Returns
    -------
    Dataset
        `X` and `y`, with `describe()` for an account of all that was left out or interpreted.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("fruit.csv").write_text("id,mass,skin,class\\n7,150,red,apple\\n9,95,green,lime")
    >>> dataset = read_data("fruit.csv")
    >>> dataset.feature_names
    ('mass', 'skin=green', 'skin=red')
    >>> dataset.y.tolist()
    ['apple', 'lime']
    """
    return load_dataset(
        Path(path),
        target=target,
        label=label,
        positive=positive,
        drop=drop,
        keep=keep,
        categorical=categorical,
        missing=missing,
        header=header,
        separator=separator,
        decimal=decimal,
        first_index=first_index,
        sheet=sheet,
        encoding=encoding,
    )


def load_dataset(
    source: Source,
    *,
    target: str = "classes",
    label: Column | None = None,
    positive: Label | None = None,
    drop: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    missing: str | None = None,
    **file_options: Any,
) -> Dataset:
    """As `qpsvm.read_data`, but the string "spambase" stands for the built-in set."""
    if target not in TARGETS:
        raise InputError(f"`target` is {target!r}. Give one of: {', '.join(TARGETS)}.")
    if positive is not None and target != "classes":
        raise InputError("`positive` chooses a class, and only a classifier has any. Leave it out.")
    gaps.check_policy(missing)
    options = FileOptions(**file_options)
    with open_table(source, options) as table:
        serials = libsvm.serial_numbers(table) if options.first_index is None else ()
        if serials:
            libsvm.keep_kernel_values(table, serials)
        roles = assign_roles(table, target != "none", label, drop, keep, categorical)
        if serials and (roles.dropped or roles.categorical):
            raise InputError("it holds a precomputed kernel, whose columns must stay as they are.")
        schema = replace(_schema_of_columns(table, roles, serials), target=target, missing=missing)

        y, labelled = None, np.ones(table.n_rows, bool)
        if target == "numbers":
            y, labelled = labels.read_targets(table, roles.label)
        elif target == "classes":
            y, labelled = labels.read_labels(table, roles.label)
            _check_labels(table, roles, y, positive)
        if missing != "drop":
            gaps.refuse_missing_labels(table, roles.label, labelled)

        X, rows, schema = _read_features(table, roles, labelled, schema)
        y = None if y is None else y[rows[labelled]]
        if y is not None and target == "classes":
            schema = _with_classes(table, roles, schema, y, positive)
            y = schema.encode(y)
        return Dataset(
            X,
            y,
            schema,
            str(source),
            table.format,
            None if roles.label is None else table.column_place(roles.label),
            tuple(training_notes(table, roles, schema)),
            None if table.weights is None else table.weights[rows],
            rows,
        )


@contextmanager
def open_table(source: Source, options: FileOptions | None = None) -> Iterator[Table]:
    """The source's table. Every InputError raised inside the block is given the source's name."""
    with naming(source):
        if source == "spambase":
            table = spambase.table()
        else:
            table = read_table(Path(source), options or FileOptions())
        if 0 in table.values.shape:
            raise InputError("there is no data. Save or export the file again.")
        yield table


@contextmanager
def naming(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


def _schema_of_columns(table: Table, roles: Roles, serials: tuple[int, ...]) -> Schema:
    def position(column: int) -> int:
        return column - sum(index < column for index in table.set_aside)

    names = table.names
    return Schema(
        n_features=len(roles.features),
        feature_names=names and tuple(names[index] for index in roles.features),
        label_name=names[roles.label] if names and roles.label is not None else None,
        label_position=None if roles.label is None else position(roles.label),
        dropped_positions=tuple(map(position, roles.dropped)),
        first_index=table.first_index,
        precomputed=bool(serials),
        serial_numbers=serials,
    )


def _check_labels(table: Table, roles: Roles, y: NDArray[Any], positive: Label | None) -> None:
    """A wrong label column comes first among the errors, since it may be the cause of others."""
    if len(y) and positive is None:
        classes = np.unique(y)
        labels.check_classes(table, roles.label, classes, len(y))
        if roles.label is not None and roles.label_is_guess:
            labels.check_last_column(table, int(roles.features[0]), roles.label, classes)


def _read_features(
    table: Table, roles: Roles, labelled: Mask, schema: Schema
) -> tuple[Matrix, Mask, Schema]:
    """X, the rows of the table that it holds, and the schema with their categories and means."""
    positions = np.searchsorted(roles.features, sorted(roles.categorical)).tolist()
    features = FeatureColumns.of(table, roles.features, positions, remedies=True)
    rows = labelled
    if schema.missing == "drop":
        rows = gaps.without_incomplete(features, labelled)
    elif schema.missing == "mean":
        gaps.note_filled(features)
    else:
        gaps.refuse_missing_numbers(features)

    gaps.note_missing_categories(features, rows)
    categories = features.categories(rows)
    X, _ = features.coded(categories, rows)
    if categories:
        names = schema.feature_names
        schema = replace(
            schema,
            n_features=X.shape[1],
            feature_names=names and coded_names(names, categories),
            column_names=names,
            categories=categories,
            literal_columns=tuple(j for j in positions if roles.features[j] in table.literal),
        )
    # A sparse file may have millions of features. Their means are stored only if it needs them.
    if schema.missing and (not sparse.issparse(table.values) or np.isnan(X.data).any()):
        means = column_means(X)
        X, schema = filled(X, means), replace(schema, means=tuple(means.tolist()))
    return X, rows, schema


def _with_classes(
    table: Table, roles: Roles, schema: Schema, y: NDArray[Any], positive: Label | None
) -> Schema:
    distinct = np.unique(y)
    if len(distinct) < 2:
        labels.check_classes(table, roles.label, distinct, len(y))
    classes = tuple(distinct.tolist())
    if positive is None:
        return replace(schema, classes=classes)
    found = labels.find_class(positive, classes)
    if found is None:
        raise InputError(f"no row has the label {positive}. Give one of: {listing(classes, 30)}.")
    return replace(schema, classes=classes, positive=found)
