"""From a path to the file's unpacked bytes, and from bytes to text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from qpsvm.base.errors import InputError, argument
from qpsvm.base.storage import expanded
from qpsvm.data.formats.limits import check_cells, check_size
from qpsvm.data.wording import listing

_CHUNK_BYTES = 2**22
_ZIP = b"PK\x03\x04"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # of xlsx, and of ods
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {  # by the pattern that a file starts with
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_CELL_ENDS = list(b",;\t| ")


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzip, bz2, xz or a zip archive of one file."""
    path = expanded(path)
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            content = _read_within_limits(file)
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a file.") from error
    with _unpacking():
        for start, opener in _OPENERS.items():
            if re.match(start, content):
                return _read_within_limits(opener(io.BytesIO(content)), count_cells=True)
        names = zip_members(content)
        if not names or is_npz(names) or _WORKBOOK_MEMBERS.intersection(names):
            return content
        if len(names) > 1:
            raise InputError(f"it holds {listing(names)}. Unpack it, and give one of these files.")
        with zipfile.ZipFile(io.BytesIO(content)).open(names[0]) as member:
            return _read_within_limits(member, count_cells=True)


def zip_members(content: bytes) -> list[str]:
    """The files in a zip archive, without those that macOS adds. Empty for other content."""
    if not content.startswith(_ZIP):
        return []
    with _unpacking():
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_size(sum(member.file_size for member in members))
    names = [member.filename for member in members]
    return [name for name in names if not re.search(r"^__MACOSX/|\.DS_Store$|/$", name)]


def is_npz(members: list[str]) -> bool:
    return any(name.endswith(".npy") for name in members)


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, with newlines only at its line ends, and the encoding that it was read in.

    A byte order mark decides. Without one, what is not UTF-8 is Western Windows text.
    """
    from bs4.dammit import UnicodeDammit

    if not content:
        return "", "utf-8"
    known = [encoding] if encoding else []
    decoded = UnicodeDammit(content, known, user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = decoded.unicode_markup or ""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"line {line} holds a NUL byte, so it is not plain text. Save it as CSV, xlsx, Parquet "
            f"or npz. For UTF-16 without a byte order mark, give {argument('encoding', 'utf-16')}."
        )
    check_cells(text.count("\n"))
    return text, decoded.original_encoding or "utf-8"


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,  # a password, or an unknown method
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"the file is damaged ({error}). Copy or save it again.") from error


def _read_within_limits(file: IO[bytes], count_cells: bool = False) -> bytes:
    """Read a pipe or a packed stream, which cannot tell its size, and stop at the first limit."""
    content = io.BytesIO()
    counts = np.zeros(256, np.int64)  # of each byte
    while chunk := file.read(_CHUNK_BYTES):
        content.write(chunk)
        check_size(content.tell())
        if count_cells and b"\0" not in chunk:  # Only in text do these bytes end rows and cells.
            counts += np.bincount(np.frombuffer(chunk, np.uint8), minlength=256)
            check_cells(counts[ord("\n")], counts[_CELL_ENDS].max())
    return content.getvalue()
