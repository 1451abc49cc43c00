import json
import math

import numpy as np
import pytest

from qpsvm.base.storage import atomic_write
from qpsvm.base.text import csv_cell, printable, strict_json


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new folder" / "file"
    with atomic_write(path) as file:
        file.write("old")
    with pytest.raises(OSError) as caught, atomic_write(path) as file:
        file.write("half")
        raise OSError(28, "No space left on device")
    assert caught.value.filename == str(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_only_formulas_are_marked_as_text():
    for formula in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]:
        assert csv_cell(formula) == "'" + formula
    for value in ["spam", "-1", "+1.5e3", "-", "a=b", -1, None]:
        assert csv_cell(value) == value


def test_terminal_controls_are_spelt_out():
    assert printable("a\x1b[2Jé\n") == "a\\x1b[2Jé\n"


def test_json_is_strict():
    document = {"a": np.array([1.5, math.nan, -math.inf]), "b": np.True_}
    assert json.loads(strict_json(document)) == {"a": [1.5, None, "-inf"], "b": True}
