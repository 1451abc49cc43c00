"""The sentences that tell a user what was interpreted or left out in reading a file."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import argument
from qpsvm.data.columns import Roles
from qpsvm.data.labels import Label
from qpsvm.data.schema import Schema
from qpsvm.data.table import Table
from qpsvm.data.wording import listing

_ROWS_TO_JUDGE = 10  # Fewer measurements may well rise in steps of 1.
_DISTINCT_SHARE = 0.9  # An identifier may repeat a little, as when a patient comes twice.


def table_notes(table: Table, unused: Indices | None = None) -> list[str]:
    """Everything that was interpreted or left out on the way from the file to X."""
    notes = list(dict.fromkeys(table.notes))
    if table.decimal == ",":
        notes.append("Commas in numbers were read as decimal marks.")
    if table.first_index == 0:
        notes.append("Indices count from 0, so index 0 is column 1.")
    if table.weights is not None:
        notes.append("The rows have weights.")
    notes += [f"Left out: column {j + 1}, which {why}." for j, why in table.set_aside.items()]
    if unused is not None and len(unused):
        notes.append(f"Left out: {table.column_places(unused)}.")
    return notes


def training_notes(table: Table, roles: Roles, schema: Schema) -> list[str]:
    """The whole account of a file that was read to train on."""
    features, labels = _feature_notes(table, roles, schema), _label_notes(roles, schema)
    return [*table_notes(table), *roles.notes, *features, *labels]


def _feature_notes(table: Table, roles: Roles, schema: Schema) -> list[str]:
    notes = []
    if schema.precomputed:
        overrule = argument("first_index", 0)
        notes.append(f"Read as a precomputed kernel. If these are features, give {overrule}.")
    if schema.categories:
        pairs = zip(roles.features.tolist(), schema.categories, strict=True)
        coded = {column: values for column, values in pairs if values}
        sizes = [f"{table.column_place(j)} with {len(values)}" for j, values in coded.items()]
        notes.append(f"Coded as one 0/1 feature for each value: {listing(sizes, 30)}.")
        for values in coded.values():
            notes += _lookalike_notes(values)
    first = int(roles.features[0])
    if not table.labels_apart and first not in roles.categorical and _could_identify(table, first):
        notes.append(
            f"Used as a feature: {table.column_place(first)}, whose whole numbers hardly repeat. "
            f"If it is an identifier, give {argument('drop', first + 1)}."
        )
    return notes


def _label_notes(roles: Roles, schema: Schema) -> list[str]:
    notes = _lookalike_notes(schema.classes)
    if len(schema.classes) > 2 and schema.positive is not None:
        rest = [label for label in schema.classes if label != schema.positive]
        notes.append(f"The rest: {listing(rest, 30)}.")
    elif len(schema.classes) > 2 and roles.label_is_guess:
        notes.append("The last column was taken as the label; `label` chooses another.")
    return notes


def _could_identify(table: Table, index: int) -> bool:
    """Whether a column counts the rows or, having no name to tell by, could identify them."""
    column = table.column(index)
    if index in table.text or len(column) < _ROWS_TO_JUDGE or (column % 1 != 0).any():
        return False
    if table.names:
        return bool((np.diff(column) == 1).all())
    return len(np.unique(column)) >= _DISTINCT_SHARE * len(column)


def _lookalike_notes(values: Sequence[Label]) -> list[str]:
    """Point out values such as spam, Spam and "spam." that may be one."""
    spellings: dict[str, list[str]] = {}
    for label in values:
        if isinstance(label, str):
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            spellings.setdefault(key, []).append(repr(label))
    alike = [group for group in spellings.values() if len(group) > 1]
    return [f"Counted as different values: {listing(group)}." for group in alike[:3]]
