"""Read a QP from a QPS or MPS file, or from a MATLAB file in the layout of qpbenchmark."""

from __future__ import annotations

import gzip
import os
import zlib
from typing import TYPE_CHECKING

from qpsvm.base.errors import InputError
from qpsvm.base.storage import expanded

if TYPE_CHECKING:
    from qpsvm.qp.problem import QP

QP_SUFFIXES = (".qps", ".mps", ".qps.gz", ".mps.gz", ".mat")


def is_qp_file(path: str | os.PathLike[str]) -> bool:
    """Whether the name ends as a QP file's does. A MATLAB file must also hold P and q."""
    name = os.fspath(path).lower()
    if not name.endswith(".mat"):
        return name.endswith(QP_SUFFIXES)

    import scipy.io

    try:
        return {"P", "q"} <= {variable for variable, *_ in scipy.io.whosmat(expanded(path))}
    except Exception:  # `read_qp` will say what is wrong with the file.
        return True


def read_qp(path: str | os.PathLike[str]) -> QP:
    """Read a convex QP or a linear programme from a file.

    Parameters
    ----------
    path : str or path
        A `.mat` file with P, q, r, A, l and u, as qpbenchmark keeps them. Any other file is read
        as QPS or MPS, in fixed or free format, and may be compressed as `.gz`.

    Returns
    -------
    QP
        It has the file's names. Rows with equal limits form A. G has the other rows' upper
        limits, and then their lower limits, negated.

    Raises
    ------
    InputError
        If the file is malformed, has integer variables, or is not convex.

    Examples
    --------
    >>> qp = read_qp("HS21.QPS")  # doctest: +SKIP
    """
    from qpsvm.data.qp_formats import mat, mps

    path = expanded(path)
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".gz":
            content = gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from error
    try:
        return mat.parse(content) if path.suffix.lower() == ".mat" else mps.parse(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
