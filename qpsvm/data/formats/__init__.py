"""One module for each file format. A file's content, never its name, says which it is."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from qpsvm.base.errors import InputError
from qpsvm.data.formats import arff, delimited, libsvm, npz, parquet, workbook
from qpsvm.data.formats.limits import check_size
from qpsvm.data.table import Table

_NPY = b"\x93NUMPY"
_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_DAMAGED = "the file is damaged ({}). Copy or save it again."
_HOW_TO_SAVE = (
    'Save it as UTF-8 (in Excel, "CSV UTF-8"), or as xlsx, Parquet or npz. '
    "Of compressed files, only gzip is read."
)


def read_table(path: Path, first_index: int | None = None) -> Table:
    """Read any supported file. `first_index` says where a LIBSVM file counts its features from."""
    content = _read_bytes(path)
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist() if content[:4] == _ZIP else []
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(_DAMAGED.format(error)) from error
    check_size(sum(member.file_size for member in members))
    if any(member.filename.endswith(".npy") for member in members):
        return npz.read(content)
    if content.startswith(_NPY):
        return npz.read_array(content)
    if members or content.startswith(_OLD_EXCEL):
        return workbook.read(content)
    if content.startswith(_PARQUET) and (content.endswith(_PARQUET) or b"\0" in content):
        return parquet.read(content)
    text = _decode(content)
    del content
    if arff.recognises(text):
        return arff.read(text)
    return libsvm.read(text, first_index) if libsvm.recognises(text) else delimited.read(text)


def read_text(path: Path) -> str:
    return _decode(_read_bytes(path))


def _read_bytes(path: Path) -> bytes:
    try:
        check_size(path.expanduser().stat().st_size)
        with path.expanduser().open("rb") as file:
            content = _read_within_limit(file)
        if content.startswith(_GZIP):
            return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(_DAMAGED.format(error)) from error
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a file.") from error
    return content


def _read_within_limit(file: io.BufferedIOBase) -> bytes:
    """Pipes and gzip streams do not tell their size beforehand."""
    content = io.BytesIO()
    while chunk := file.read(2**24):
        content.write(chunk)
        check_size(content.tell())
    return content.getvalue()


def _decode(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. {_HOW_TO_SAVE}") from error
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL byte, so it is not plain text. {_HOW_TO_SAVE}")
    return text
