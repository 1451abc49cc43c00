"""QPS, MPS and MATLAB files give the QP that they state, or a message."""

import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import qpsvm
from qpsvm import InputError, read_qp
from qpsvm.data.qp_files import is_qp_file

# Maximise 1 + 8a + 2b - a^2 - ab - b^2 with 1 <= a + b <= 2 and b >= -0.5: 14.75 at (2.5, -0.5).
FREE = """\
NAME shop
OBJSENSE
    MAX
ROWS
 N profit
 L hours
COLUMNS
 apples profit 8 hours 1
 beans profit 2 hours 1
RHS
 rhs profit -1 hours 2
RANGES
 range hours 1
BOUNDS
 LO bound beans -0.5
QUADOBJ
 apples apples -2
 apples beans -1
 beans beans -2
ENDATA
"""
# Minimise x1^2 + x2^2 with x1 + x2 = 4 and x1 - x2 = 2: 10. Even the name of the RHS is a row's.
FIXED = """\
NAME          NUMBERS
ROWS
 N  COST
 E  1
 E  2
COLUMNS
    1         1         1.0            2         1.0
    2         1         1.0            2         -1.0
RHS
    1         1         4.0
    1         2         2.0
QUADOBJ
    1         1         2.0
    2         2         2.0
ENDATA
"""


def written(tmp_path, content, name="problem.qps"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (FREE, "shop.MPS"),
        (FREE.replace("\n", "\r\n").encode("utf-8-sig"), "shop.qps"),
        (gzip.compress(FREE.encode(), mtime=0), "shop.mps.gz"),
        (FREE.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE"), "shop.qps"),
        (FREE.replace("beans", "name"), "shop.qps"),
    ],
    ids=["plain", "from Windows", "compressed", "sense on one line", "a keyword as a name"],
)
def test_a_file_that_maximises_gives_its_maximum(tmp_path, content, name):
    path = written(tmp_path, content, name)
    qp = read_qp(path)
    solution = qpsvm.solve(qp)
    assert is_qp_file(path)
    assert solution.objective == pytest.approx(14.75)
    assert solution.x == pytest.approx([2.5, -0.5])
    assert qp.names.variables in (("apples", "beans"), ("apples", "name"))
    assert qp.names.inequalities == ("hours (upper limit)", "hours (lower limit)")


@pytest.mark.parametrize("text", [FIXED, FIXED.replace("COST", "MY COST")])
def test_fixed_format_may_have_numbers_and_spaces_in_names(tmp_path, text):
    assert qpsvm.solve(read_qp(written(tmp_path, text))).objective == pytest.approx(10)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("LO bound beans -0.5", "BV bound beans", "beans is integer"),
        ("LO bound beans", "LO bound baens", "baens, which COLUMNS does not"),
        ("LO bound beans", "UP bound beans", "bounds of beans cross"),
        ("2 hours 1", "2 huors 1", "huors"),
        ("beans beans -2", "beans beans 2", "not convex.*beans"),
        ("ENDATA", "", "cut short"),
        (FREE, "1,2,3\n4,5,6\n", "not a QPS or MPS file"),
        (FREE, "ENDATA\n", "no variables"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, old, new, words):
    with pytest.raises(InputError, match=f"problem.qps: .*{words}"):
        read_qp(written(tmp_path, FREE.replace(old, new)))


def test_small_entries_are_kept_or_else_reported(tmp_path):
    qp = read_qp(written(tmp_path, FREE.replace("2 hours 1", "2 hours 1e-11")))
    assert qp.G[0, 1] == 1e-11
    with pytest.warns(UserWarning, match="entries below 1e-12"):
        read_qp(written(tmp_path, FREE.replace("2 hours 1", "2 hours 1e-13")))


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        read_qp(tmp_path / "absent.qps")


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_a_matlab_file_may_end_with_the_bounds_or_not(tmp_path, order):
    rows = np.array([[1, 1], [1, 0], [0, 1]])
    low, high = np.array([2, 0, 0], np.uint8), np.array([1e20, 0.5, 1e20])
    arrays = {"P": sp.identity(2), "q": np.zeros(2, np.uint8), "r": 3}
    arrays |= {"A": sp.csc_matrix(rows[order]), "l": low[order], "u": high[order]}
    scipy.io.savemat(tmp_path / "small.mat", arrays)
    qp = read_qp(tmp_path / "small.mat")
    assert is_qp_file(tmp_path / "small.mat")
    assert qp.n_inequalities == (1 if order[0] == 0 else 4)
    assert qpsvm.solve(qp).objective == pytest.approx(3 + (0.5**2 + 1.5**2) / 2)


def test_other_matlab_files_are_refused(tmp_path):
    scipy.io.savemat(tmp_path / "data.mat", {"X": np.eye(2), "A": np.eye(2)})
    assert not is_qp_file(tmp_path / "data.mat")
    with pytest.raises(InputError, match="lacks P, q, l, u"):
        read_qp(tmp_path / "data.mat")
    with pytest.raises(InputError, match="not a MATLAB file"):
        read_qp(written(tmp_path, "text", "text.mat"))
