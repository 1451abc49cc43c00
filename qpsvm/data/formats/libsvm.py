"""The LIBSVM format, `label index:value ...`, kept sparse."""

import io
import re
from itertools import islice
from typing import Any

from scipy import sparse

from qpsvm.base.errors import InputError
from qpsvm.data.formats.limits import MAX_FEATURES
from qpsvm.data.formats.lines import content_lines, line_finder
from qpsvm.data.table import Table
from qpsvm.data.wording import quote

_ROW = re.compile(r"([^\s:]+\s+)?(qid:\d+\s+)?\d+:[^\s,;:]+(\s+\d+:|\s*#|$)")
_STARTS_WITH_PAIR = re.compile(r"\d+:")


def recognises(text: str) -> bool:
    if ":" not in text:
        return False
    # A label alone is a row of zeros, and tells nothing.
    telling = (line for _, line in content_lines(text, "#") if re.search(r"[\s:,;]", line))
    head = list(islice(telling, 20))
    return 2 * sum(_ROW.match(line) is not None for line in head) >= max(len(head), 1)


def read(text: str, first_index: int | None = None) -> Table:
    has_labels = not all(_STARTS_WITH_PAIR.match(line) for _, line in content_lines(text, "#"))
    source = text if has_labels else re.sub(r"(?m)^(?=[ \t]*\d)", "0 ", text)
    try:
        X, y = _parse(source)
    except (ValueError, OverflowError) as error:
        raise _first_bad_line(source) from error

    notes = ["Left out: the qid of each row."] if "qid:" in text else []
    has_index_0 = X.nnz > 0 and X.indices.min() == 0
    if has_index_0 and first_index == 1:
        raise InputError(
            "it has a feature 0, but the model's data counted from 1. Number both files alike."
        )
    if first_index is None:
        first_index = 0 if has_index_0 else 1
    if first_index == 0:
        notes.append("Indices count from 0, so index 0 is column 1.")
    width = X.shape[1] - first_index
    if width > MAX_FEATURES:
        raise InputError(
            f"it has {width:,} features; the limit is {MAX_FEATURES:,}. Renumber them."
        )
    index_type = sparse.get_index_dtype(maxval=max(X.nnz, width))
    indices, indptr = (X.indices - first_index).astype(index_type), X.indptr.astype(index_type)
    return Table(
        "LIBSVM format",
        sparse.csr_array((X.data, indices, indptr), shape=(len(y), width)),
        labels=y if has_labels else None,
        labels_apart=True,
        first_index=first_index,
        notes=notes,
        row_place=line_finder(lambda: content_lines(text, "#")),
    )


def _parse(text: str) -> Any:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)


def _first_bad_line(text: str) -> InputError:
    """The parser does not say where it failed, so bisect with it."""
    suspects = list(content_lines(text, "#"))
    while len(suspects) > 1:
        half = len(suspects) // 2
        try:
            _parse("\n".join(line for _, line in suspects[:half]))
            suspects = suspects[half:]
        except (ValueError, OverflowError):
            suspects = suspects[:half]
    number, line = suspects[0]
    cause = "it holds a character that is not a plain space"
    try:
        _parse(line)
    except (ValueError, OverflowError) as error:
        cause = str(error).rstrip(".")
    return InputError(
        f"line {number} ({quote(line)}) is not in LIBSVM format: {cause}. Write a numeric label, "
        "then index:value pairs with rising indices."
    )
