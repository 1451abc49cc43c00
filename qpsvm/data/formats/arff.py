"""Weka's ARFF, dense or sparse.

SciPy's reader takes neither strings nor sparse rows and cannot say where it failed, so the
declarations are read here and dense rows go to the CSV parser.
"""

import re
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.data.cells import cell_text, is_word, parse_number
from qpsvm.data.formats.delimited import read_body
from qpsvm.data.formats.grid import Grid
from qpsvm.data.formats.limits import check_cells
from qpsvm.data.formats.lines import content_lines, line_finder
from qpsvm.data.table import Table
from qpsvm.data.wording import quote

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_VALUE = rf"""{_QUOTED}|[^\s,{{}}][^,{{}}]*"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_ENTRY = re.compile(rf"(?<!\d)(\d{{1,9}})\s+({_VALUE})")
# A quote opens a value only at the value's start. The one in O'Hare is a letter.
_QUOTED_OR_COMMENT = re.compile(rf"(?<![^\s,{{])({_QUOTED})|%.*")
_WEIGHT = re.compile(r",\s*\{\s*([^\s{}]+)\s*\}\s*$")


@dataclass
class _Attributes:
    names: list[str] = field(default_factory=list)
    nominal: dict[int, list[str]] = field(default_factory=dict)  # the declared values, by column
    strings: set[int] = field(default_factory=set)
    dates: set[int] = field(default_factory=set)

    def add(self, name: str, kind: str) -> None:
        column = len(self.names)
        self.names.append(_unquote(name))
        if kind.startswith("{"):
            listed = re.findall(_VALUE, _normalised(kind).rpartition("}")[0])
            self.nominal[column] = [_unquote(value) for value in listed]
        elif kind.lower().startswith("date"):
            self.dates.add(column)
        elif kind.lower().startswith("string"):
            self.strings.add(column)


def recognises(text: str) -> bool:
    head = islice(content_lines(text, "%"), 1)
    return any(line.lower().startswith(("@relation", "@attribute")) for _, line in head)


def read(text: str) -> Table:
    attributes = _Attributes()
    remaining = content_lines(text, "%")
    for number, line in remaining:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            attributes.add(match[1], match[2])
        elif not line.lower().startswith("@relation"):
            raise InputError(f"line {number} is {quote(line)}. Expected @attribute or @data.")
    first_line, first_row = next(remaining, (0, ""))
    if not first_row:
        raise InputError("this ARFF file has no rows below @data. Add the data.")
    if not attributes.names:
        raise InputError(
            f"this ARFF file has no @attribute lines before its data on line {first_line}. "
            "Declare each column, or delete the @ lines to read it as CSV."
        )

    body = _normalised(Grid(text, ",").from_line(first_line).text)
    body, weights = _split_weights(body, first_line)
    if first_row.startswith("{"):
        table = _read_sparse(body, first_line, attributes)
    else:
        separator = next((s for s in ",\t" if s in first_row), " ")
        grid = Grid(body, separator, escape="\\", first_line=first_line)
        table = read_body("ARFF", grid, len(attributes.names), ".", missing=["", "?"])
    table.names = tuple(attributes.names)
    table.nominal, table.dates, table.weights = attributes.nominal, attributes.dates, weights
    return table


def _unquote(value: str) -> str:
    value = cell_text(value)
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _normalised(text: str) -> str:
    """The text without comments, and with double quotes only: a CSV parser knows one kind."""

    def rewrite(match: re.Match[str]) -> str:
        if match[1] is None:
            return ""
        return '"' + _unquote(match[1]).replace("\\", "\\\\").replace('"', '\\"') + '"'

    return _QUOTED_OR_COMMENT.sub(rewrite, text) if "'" in text or "%" in text else text


def _split_weights(body: str, first_line: int) -> tuple[str, Floats | None]:
    """Take the instance weights, such as ", {2.5}", off the rows. None if all are 1."""
    if not re.search(r",\s*\{", body):
        return body, None
    lines, weights = body.split("\n"), []
    for index, line in enumerate(lines):
        if match := _WEIGHT.search(line):
            lines[index] = line[: match.start()]
            weights.append(parse_number(match[1]))
            if not 0 <= weights[-1] < np.inf:
                raise InputError(
                    f"line {first_line + index} has the weight {quote(match[1])}. Give a number "
                    "of 0 or more."
                )
        elif line.replace(",", "").strip():
            weights.append(1.0)
    return "\n".join(lines), None if set(weights) == {1.0} else np.array(weights)


def _read_sparse(body: str, first_line: int, attributes: _Attributes) -> Table:
    rows = [(first_line + number - 1, line) for number, line in content_lines(body, "%")]
    width = len(attributes.names)
    # An entry that is left out stands for 0, or for the first of the declared values.
    defaults = dict.fromkeys(attributes.strings | attributes.dates, "") | {
        column: values[0]
        for column, values in attributes.nominal.items()
        if values and (values[0] != "0" or any(map(is_word, values)))
    }
    check_cells(len(rows), len(rows) * len(defaults))
    text = {column: np.full(len(rows), value, dtype=object) for column, value in defaults.items()}
    numbers, columns, row_ends = [], [], [0]
    for row, (number, line) in enumerate(rows):
        for column, value in sorted(_entries(number, line, width).items()):
            if column in text:
                text[column][row] = _unquote(value)
                continue
            numbers.append(parse_number(value.strip(' "')))
            columns.append(column)
            if np.isnan(numbers[-1]) and value.strip() != "?":
                raise InputError(f"line {number}: {quote(value)} is not a number. Correct it.")
        row_ends.append(len(columns))
    values = sparse.csr_array((numbers, columns, row_ends), (len(rows), width), dtype=np.float64)
    return Table("sparse ARFF", values, text, row_place=line_finder(lambda: rows))


def _entries(number: int, line: str, width: int) -> dict[int, str]:
    entries = {int(column): value for column, value in _ENTRY.findall(line)}
    skeleton = "".join(_ENTRY.sub("", line).split())
    if skeleton != "{" + "," * (len(entries) - 1) + "}" or max(entries, default=0) >= width:
        raise InputError(
            f"line {number} is {quote(line)}. Write sparse rows as {{index value, ...}}, "
            f"with each index once, from 0 to {width - 1}."
        )
    return entries
