"""The LIBSVM format, `label index:value ...`, kept sparse."""

import io
import re
from itertools import islice, takewhile
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.base.errors import InputError
from qpsvm.data.formats.limits import MAX_CELLS, check_cells, check_sparse_width
from qpsvm.data.formats.lines import content_lines, line_finder, lines
from qpsvm.data.table import Table
from qpsvm.data.wording import quote

_ROW = re.compile(r"([^\s:]+\s+)?(qid:\d+\s+)?\d+:[^\s,;:]+(\s+\d+:|\s*#|$)")
_STARTS_WITH_PAIR = re.compile(r"\d+:")
_PRINTED_ROUNDING = 1e-4  # K[i, j] and K[j, i] may differ in the last of the digits printed.


def recognises(text: str) -> bool:
    if ":" not in text:
        return False
    # A label alone is a row of zeros, and tells nothing.
    telling = (line for _, line in content_lines(text, "#") if re.search(r"[\s:,;]", line))
    head = list(islice(telling, 20))
    return 2 * sum(_ROW.match(line) is not None for line in head) >= max(len(head), 1)


def read(text: str, first_index: int | None = None) -> Table:
    """Parse the text. Without `first_index`, the file itself says where its indices start."""
    has_labels = not all(_STARTS_WITH_PAIR.match(line) for _, line in content_lines(text, "#"))
    source = text if has_labels else re.sub(r"(?m)^(?=[ \t]*\d)", "0 ", text)
    if " 0:?" in source:  # LIBSVM's own examples put this in a test file of kernel values.
        source = source.replace(" 0:?", " 0:0")
    try:
        X, y = _parse(source)
    except (ValueError, OverflowError) as error:
        raise _first_bad_line(source) from error

    shown = 0 if X.nnz > 0 and X.indices.min() == 0 else _stated_first_index(text)
    if first_index is None:
        first_index = shown
    elif first_index == 1 and X.nnz > 0 and X.indices.min() == 0:
        raise InputError("it has an index 0, so its indices cannot count from 1.")
    start = 1 if first_index is None else first_index
    width = X.shape[1] - start
    check_sparse_width(width, X.nnz)
    index_type = sparse.get_index_dtype(maxval=max(X.nnz, width))
    indices, indptr = (X.indices - start).astype(index_type), X.indptr.astype(index_type)
    return Table(
        "LIBSVM format",
        sparse.csr_array((X.data, indices, indptr), shape=(len(y), width)),
        labels=y if has_labels else None,
        labels_apart=True,
        first_index=start,
        first_index_is_guess=first_index is None,
        notes=["Left out: the qid of each row."] if "qid:" in text else [],
        row_place=line_finder(lambda: content_lines(text, "#")),
    )


def serial_numbers(table: Table) -> tuple[int, ...]:
    """The rows' serial numbers if the table is LIBSVM's file of a precomputed kernel, or ().

    In such a file, index 0 holds the row's serial number, and index j its kernel value with the
    row whose serial number is j.
    """
    n_rows, width = table.values.shape
    if table.first_index != 0 or width <= n_rows or n_rows**2 > MAX_CELLS:
        return ()
    serials = table.column(0)
    if len(np.intersect1d(serials, np.arange(1, width))) != n_rows:
        return ()
    K = table.values[:, serials.astype(int)].toarray()
    is_symmetric = abs(K - K.T).max() <= _PRINTED_ROUNDING * abs(K).max()
    return tuple(serials.astype(int).tolist()) if is_symmetric else ()


def keep_kernel_values(table: Table, serials: tuple[int, ...]) -> None:
    """Leave in the table one dense column of kernel values for each of these serial numbers."""
    n_rows, width = table.values.shape
    check_cells(n_rows, n_rows * len(serials))
    columns = np.array(serials) - table.first_index
    table.values.resize((n_rows, max(width, columns.max() + 1)))
    table.values, table.first_index = table.values[:, columns].toarray(), None


def _stated_first_index(text: str) -> int | None:
    """The first index according to the comment that scikit-learn writes above the rows."""
    comments = takewhile(lambda line: line.startswith("#"), lines(text))
    match = re.search(r"indices are (zero|one)-based", "".join(comments))
    return None if match is None else ("zero", "one").index(match[1])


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
