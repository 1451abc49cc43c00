"""How large a file may be. Reading takes several times its size in memory.

A small file can describe a huge table, so rows and cells are limited as well as bytes.
"""

from qpsvm.base.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000  # 800 MB as float64
MAX_LABEL_LENGTH = 250  # NumPy gives every label the room of the longest.

# A weight vector is dense, so a sparse file costs memory in proportion to its largest index.
# 2^24 is the widest hashing space in common use. A wider file must have entries to match.
MAX_FEATURES = 50_000_000
MAX_FEATURES_OF_A_SMALL_FILE = 2**24
FEATURES_PER_ENTRY = 10


def check_size(unpacked_bytes: int) -> None:
    _check(unpacked_bytes, MAX_BYTES, f"{MAX_BYTES >> 20:,} MB")


def check_cells(n_rows: int, n_cells: int = 0) -> None:
    _check(n_rows, MAX_ROWS, f"{MAX_ROWS:,} rows")
    _check(n_cells, MAX_CELLS, f"{MAX_CELLS:,} cells")


def check_sparse_width(n_features: int, n_entries: int) -> None:
    limit = min(max(MAX_FEATURES_OF_A_SMALL_FILE, FEATURES_PER_ENTRY * n_entries), MAX_FEATURES)
    if n_features > limit:
        raise InputError(
            f"it has {n_features:,} features, and the limit for a file with {n_entries:,} entries "
            f"is {limit:,}. Renumber the features without gaps."
        )


def _check(amount: int, limit: int, limit_in_words: str) -> None:
    if amount > limit:
        raise InputError(
            f"the file holds more than {limit_in_words}, the limit. Use fewer rows, or load it in "
            "Python and pass the arrays to qpsvm."
        )
