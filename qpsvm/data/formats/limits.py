"""How large a file may be. Reading takes several times its size in memory."""

from qpsvm.base.errors import InputError

MAX_BYTES = 2**30
MAX_FEATURES = 50_000_000


def check_size(unpacked_bytes: int) -> None:
    if unpacked_bytes > MAX_BYTES:
        raise InputError(
            f"the file holds more than {MAX_BYTES >> 20:,} MB, the limit. Use fewer rows, or load "
            "it in Python and pass the arrays to qpsvm.Problem."
        )
