"""One module for each file format. A file's content, never its name, says which it is."""

from pathlib import Path

from qpsvm.data.formats import arff, delimited, libsvm, matlab, npz, parquet, workbook
from qpsvm.data.formats.content import decode, is_npz, read_bytes, zip_members
from qpsvm.data.options import FileOptions
from qpsvm.data.table import Table

_NPY, _PARQUET, _OLD_EXCEL = b"\x93NUMPY", b"PAR1", b"\xd0\xcf\x11\xe0"


def read_table(path: Path, options: FileOptions) -> Table:
    """Read a file of any supported format."""
    content = read_bytes(path)
    members = zip_members(content)
    if is_npz(members):
        return npz.read(content)
    if content.startswith(_NPY):
        return npz.read_array(content)
    if members or content.startswith(_OLD_EXCEL):
        return workbook.read(content, options)
    if content.startswith(_PARQUET) and (content.endswith(_PARQUET) or b"\0" in content):
        return parquet.read(content)
    if matlab.recognises(content):
        return matlab.read(content)

    text, encoding = decode(content, options.encoding)
    del content
    if arff.recognises(text):
        table = arff.read(text)
    elif options.separator is None and libsvm.recognises(text):
        table = libsvm.read(text, options.first_index)
    else:
        table = delimited.read(text, options)
    if not encoding.startswith("utf"):
        table.notes.append(f"The text was read as {encoding}; `encoding` names another.")
    return table


def read_text(path: Path) -> str:
    """The unpacked and decoded text of a file."""
    return decode(read_bytes(path))[0]
