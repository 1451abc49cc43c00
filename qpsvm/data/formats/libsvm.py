"""The LIBSVM format, `label index:value ...`, kept sparse.

scikit-learn has a parser for it, but importing that takes longer than predicting a file, and it
does not say which line is wrong.
"""

import re
from itertools import islice, takewhile

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.formats.limits import MAX_CELLS, check_cells, check_sparse_width
from qpsvm.data.formats.lines import content_lines, line_finder, lines
from qpsvm.data.table import Table
from qpsvm.data.wording import quote

_LOOKS_LIKE_ROW = re.compile(r"([^\s:]+\s+)?(qid:\d+\s+)?\d+:[^\s,;:]+(\s+\d+:|\s*#|$)")
_NUMBER = r"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:nan|inf))"
_ROW = re.compile(
    rf"(?:(?P<label>{_NUMBER})(?:[ \t]++|$))?(?:qid:\d++[ \t]*+)?"
    rf"(?P<pairs>(?:\d{{1,15}}+:{_NUMBER}(?![^ \t])[ \t]*+)*+)",
    re.ASCII,
)
_PRINTED_ROUNDING = 1e-4  # K[i, j] and K[j, i] may differ in the last of the digits printed.


def recognises(text: str) -> bool:
    if ":" not in text:
        return False
    # A label alone is a row of zeros, and tells nothing.
    telling = (line for _, line in content_lines(text, "#") if re.search(r"[\s:,;]", line))
    head = list(islice(telling, 20))
    return 2 * sum(_LOOKS_LIKE_ROW.match(line) is not None for line in head) >= max(len(head), 1)


def read(text: str, first_index: int | None = None) -> Table:
    """Parse the text. Without `first_index`, the file itself says where its indices start."""
    # LIBSVM's own examples have "0:?" in a test file of kernel values.
    X, y = _parse(text.replace(" 0:?", " 0:0"))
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
        sparse.csr_array((X.data, indices, indptr), shape=(X.shape[0], width)),
        labels=y,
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
    is_symmetric = np.isfinite(K).all() and abs(K - K.T).max() <= _PRINTED_ROUNDING * abs(K).max()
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


def _parse(text: str) -> tuple[Matrix, Floats | None]:
    """The rows, with each value in the column of its index, and the labels if there are any."""
    numbers, labels, pairs = [], [], []
    for number, line in content_lines(text, "#"):
        content = line.partition("#")[0]
        row = _ROW.match(content)
        assert row is not None  # Every part of the pattern is optional.
        if row.end() < len(content):
            raise _bad_line(number, f"it has {quote(content[row.end() :])}")
        numbers.append(number)
        labels.append(row["label"])
        pairs.append(row["pairs"])
    if None in labels and any(labels):
        raise _bad_line(numbers[labels.index(None)], "it has no label")

    row_ends = np.cumsum([0, *(row.count(":") for row in pairs)])
    check_cells(len(pairs), row_ends[-1])
    entries = np.fromstring(" ".join(pairs).replace(":", " ").strip(), sep=" ").reshape(-1, 2)
    indices = entries[:, 0].astype(np.int64)
    # Only at the start of a row may an index be no larger than the one before it.
    out_of_order = np.setdiff1d(np.flatnonzero(np.diff(indices) <= 0) + 1, row_ends)
    if len(out_of_order):
        first = np.searchsorted(row_ends, out_of_order[0]) - 1
        raise _bad_line(numbers[first], f"its index {indices[out_of_order[0]]} is out of order")
    shape = len(pairs), int(indices.max(initial=0)) + 1
    X = sparse.csr_array((entries[:, 1].copy(), indices, row_ends), shape)
    return X, None if None in labels else np.array(labels, dtype=float)


def _bad_line(number: int, cause: str) -> InputError:
    return InputError(
        f"line {number} is not in LIBSVM format: {cause}. Write a numeric label, then index:value "
        "pairs with rising indices."
    )
