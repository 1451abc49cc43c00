"""Answers that are kept in files: a list of numbers, or the x and multipliers of a QP."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.base.storage import ArchiveFormat, FilePath, expanded, read_arrays
from qpsvm.data.notes import table_notes
from qpsvm.data.reading import Source, open_table
from qpsvm.data.wording import count

if TYPE_CHECKING:
    from qpsvm.solving.solution import Solution

QP_SOLUTION_FILE = ArchiveFormat("a solution of a QP", "qpsvm_qp_solution", version=1)
_POINT_ARRAYS = "x", "y", "z", "z_box"


def read_vector(source: Source, length: int, name: str, per: str) -> tuple[Floats, list[str]]:
    """Read one column or one row of numbers in any data format. Return what was left out too."""
    with open_table(source) as table:
        columns = table.data_columns()
        shape = table.values.shape[0], len(columns)
        if shape not in ((length, 1), (1, length)):
            raise InputError(
                f"it holds {count(shape[0], 'row')} of {count(shape[1], 'value')}, but the problem "
                f"has {count(length, per)}. Give one {name} for each {per}, zeros included."
            )
        return np.ravel(table.features(columns)), table_notes(table, columns[:0])


def save_qp_solution(solution: Solution, path: FilePath) -> None:
    header = {"status": solution.status, "objective": solution.objective}
    QP_SOLUTION_FILE.write(path, header, {name: getattr(solution, name) for name in _POINT_ARRAYS})


def read_qp_point(path: FilePath, n_variables: int) -> tuple[dict[str, Any], list[str]]:
    """Read x and any multipliers from our file or another solver's npz, or x alone from a list."""
    if QP_SOLUTION_FILE.holds(path):
        with QP_SOLUTION_FILE.read(path) as (_, arrays):
            return {name: arrays[name] for name in _POINT_ARRAYS}, []
    if zipfile.is_zipfile(expanded(path)):
        arrays = read_arrays(path, _POINT_ARRAYS)
        if "x" not in arrays:
            raise InputError(f"{path} has no array x. Write it with numpy.savez(path, x=x).")
        return arrays, []
    x, notes = read_vector(Path(path), n_variables, "value of x", "variable")
    return {"x": x}, notes
