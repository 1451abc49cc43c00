"""Weka's ARFF, dense or sparse.

SciPy's reader takes neither strings nor sparse rows and cannot say where it failed, so the
declarations are read here and dense rows go to the CSV parser.
"""

import re
from itertools import islice

import numpy as np
from scipy import sparse

from qpsvm.base.errors import InputError
from qpsvm.data.cells import cell_text, is_word, parse_number
from qpsvm.data.formats.delimited import Grid, read_body
from qpsvm.data.formats.lines import content_lines, line_finder
from qpsvm.data.table import Table
from qpsvm.data.wording import listing, quote

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = rf"""{_QUOTED}|[^\s,{{}}][^,{{}}]*"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_ENTRY = re.compile(rf"(\d+)\s+({_VALUE})")
_COMMENT = re.compile(rf"({_QUOTED})|%.*")


def recognises(text: str) -> bool:
    head = islice(content_lines(text, "%"), 1)
    return any(line.lower().startswith(("@relation", "@attribute")) for _, line in head)


def read(text: str) -> Table:
    names: list[str] = []
    nominal: dict[int, list[str]] = {}
    remaining = content_lines(text, "%")
    for number, line in remaining:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            if match[2].startswith("{"):
                listed = re.findall(_VALUE, match[2].rpartition("}")[0])
                nominal[len(names)] = [_unquote(value) for value in listed]
            names.append(_unquote(match[1]))
        elif not line.lower().startswith("@relation"):
            raise InputError(f"line {number} is {quote(line)}. Expected @attribute or @data.")
    first_line, first_row = next(remaining, (0, ""))
    if not first_row:
        raise InputError("this ARFF file has no rows below @data. Add the data.")
    if not names:
        raise InputError(
            f"this ARFF file has no @attribute lines before its data on line {first_line}. "
            "Declare each column, or delete the @ lines to read it as CSV."
        )

    if first_row.startswith("{"):
        table = _read_sparse([(first_line, first_row), *remaining], len(names), nominal)
    else:
        body = Grid(text, ",").from_line(first_line).text
        if "%" in body:
            body = _COMMENT.sub(lambda match: match[1] or "", body)
        separator = next((s for s in ",\t" if s in first_row), " ")
        grid = Grid(body, separator, "'" if "'" in body else '"', "\\", first_line)
        table = read_body("ARFF", grid, len(names), ".")
    table.names = tuple(names)
    coded = [names[j] for j, v in nominal.items() if len(v) > 2 and not any(map(is_word, v))]
    if coded:
        table.notes.append(f"Declared as categories, read as numbers: {listing(coded)}.")
    return table


def _unquote(value: str) -> str:
    value = cell_text(value)
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _read_sparse(rows: list[tuple[int, str]], width: int, nominal: dict[int, list[str]]) -> Table:
    # An entry that is left out stands for 0, or for the first of the declared values.
    text = {
        column: np.full(len(rows), values[0], dtype=object)
        for column, values in nominal.items()
        if values and (values[0] != "0" or any(map(is_word, values)))
    }
    numbers, columns, row_ends = [], [], [0]
    for row, (number, line) in enumerate(rows):
        line = _COMMENT.sub(lambda match: match[1] or "", line)
        entries = {int(column): value for column, value in _ENTRY.findall(line)}
        skeleton = "".join(_ENTRY.sub("", line).split())
        if skeleton != "{" + "," * (len(entries) - 1) + "}" or max(entries, default=0) >= width:
            raise InputError(
                f"line {number} is {quote(line)}. Write sparse rows as {{index value, ...}}, "
                f"with each index once, from 0 to {width - 1}, and no row weight."
            )
        for column, value in sorted(entries.items()):
            if column in text:
                text[column][row] = _unquote(value)
            else:
                numbers.append(parse_number(value.strip(" '\"")))
                columns.append(column)
        row_ends.append(len(columns))
    values = sparse.csr_array((numbers, columns, row_ends), (len(rows), width), dtype=np.float64)
    return Table("sparse ARFF", values, text, row_place=line_finder(lambda: rows))
