"""What is particular to ARFF, workbooks, MATLAB and LIBSVM files, and the limits."""

import datetime
import gzip
import io
import tracemalloc

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from qpsvm import InputError
from qpsvm.base.arrays import dense
from qpsvm.data import prepare
from qpsvm.data.formats import libsvm, limits

HEAD = "@relation r\n@attribute x numeric\n@attribute c {NA,yes}\n@data\n"
KERNEL = "-1 0:2 1:2 2:1 3:-1\n-1 0:1 1:4 2:2 3:-2\n1 0:3 1:-2 2:-1 3:1\n"


def test_arff_weights_and_a_class_named_na(read):
    dataset = read(HEAD + "1,NA,{2.5}\n% a comment\n?,NA,{9}\n2,yes\n", missing="drop")
    assert dataset.y.tolist() == ["NA", "yes"]
    assert prepare(dataset).sample_weight.tolist() == [2.5, 1]
    assert read(HEAD + "{0 1},{3}\n{0 2,1 yes}\n").sample_weight.tolist() == [3, 1]
    assert read(HEAD + "1,NA,{1}\n2,yes\n").sample_weight is None


def test_arff_quotes_of_both_kinds(read):
    head = HEAD.replace("@attribute x", "@attribute town string\n@attribute x")
    rows = "\"O'Hare\",1,\"yes\"\n'5% \\'a\\', b',2,'yes' % it's\nD'Arcy,3,NA\n"
    dataset = read(head + rows)
    assert dataset.y.tolist() == ["yes", "yes", "NA"]
    assert dataset.schema.categories[0] == ("5% 'a', b", "D'Arcy", "O'Hare")


def test_arff_declarations_decide(read):
    dataset = read(
        "@relation r\n@attribute day date yyyyMMdd\n@attribute grade {1,2,3}\n"
        "@attribute windy {TRUE, FALSE}\n@attribute hormone real\n@attribute play {yes, no}\n"
        "@data\n20240131,1,TRUE,?,yes\n20240201,3,FALSE,?,no\n"
    )
    assert dataset.feature_names == ("grade=1", "grade=3", "windy")
    assert dataset.X.tolist() == [[1, 0, 1], [0, 1, 0]]
    assert "(day), which holds dates" in dataset.describe()


def test_sparse_arff_with_categories_and_gaps(read):
    head = HEAD.replace("@attribute x", "@attribute colour {red,blue}\n@attribute x")
    dataset = read(head + "{1 4}\n{0 blue, 1 ?, 2 yes}\n{2 yes}\n", missing="mean")
    assert dataset.X.toarray().tolist() == [[0, 1, 4], [1, 0, 2], [0, 1, 0]]


def workbook(*rows, hidden=()):
    book = openpyxl.Workbook()
    old = book.create_sheet("old")
    old.sheet_state = "hidden"
    for sheet, content in (book.active, rows), (old, hidden):
        for row in content:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_hidden_sheet_is_read_only_on_request(read):
    content = workbook([1, "a"], [2, "b"], hidden=[[7, 8, "a"], [9, 10, "b"]])
    assert read(content).X.tolist() == [[1], [2]]
    for sheet in "old", 2:
        assert read(content, sheet=sheet).X.tolist() == [[7, 8], [9, 10]]
    with pytest.raises(InputError, match="Sheet, old"):
        read(content, sheet="new")


def test_a_row_of_error_cells_does_not_vanish(read):
    with pytest.raises(InputError, match=r"row 3.*missing \('#DIV/0!'\)"):
        read(workbook(["x", "c"], [1, "a"], ["#DIV/0!", "#DIV/0!"], [2, "b"], [3, "a"]))


def test_a_numeric_cell_beside_text_keeps_its_value(read):
    content = workbook([1.234, "a"], ["2,5", "b"], ["1.000,5", "a"], ["3,25", "b"])
    assert read(content).X.ravel().tolist() == [1.234, 2.5, 1000.5, 3.25]


def test_dates_in_a_workbook(read):
    day = datetime.date(2024, 5, 1)
    assert read(workbook(["on", "x", "c"], [day, 1, "a"], [day, 2, "b"])).X.tolist() == [[1], [2]]
    with pytest.raises(InputError, match=r"row 2.*2024-05-01"):
        read(workbook([1.4, "a"], [day, "b"], [1.6, "a"]))


@pytest.mark.parametrize(
    "variables",
    [
        {"X": [[1, 2], [3, 4], [5, 6]], "y": [0, 1, 1]},
        {"fea": sparse.csc_array([[1, 2], [3, 4], [5, 6.0]]), "gnd": [[0], [1], [1]]},
        {"meas": [[1, 2], [3, 4], [5, 6]], "species": np.array(list("011"), object), "note": "hi"},
        {"data": [[1, 2, 0], [3, 4, 1], [5, 6, 1]]},
    ],
)
def test_matlab(read, variables):
    savemat(buffer := io.BytesIO(), variables, do_compression=True)
    dataset = read(buffer.getvalue())
    assert dense(dataset.X).tolist() == [[1, 2], [3, 4], [5, 6]]
    assert dataset.y.astype(int).tolist() == [0, 1, 1]
    with pytest.raises(InputError):
        read(buffer.getvalue()[:-9])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(arrays(float, (4, 5), elements=st.just(0.0) | st.floats(-1e300, 1e300)), st.booleans())
def test_libsvm_rows_are_parsed_as_scikit_learn_parses_them(rows, with_qid):
    qid = [1, 1, 2, 2] if with_qid else None
    dump_svmlight_file(rows[:, 1:], rows[:, 0], buffer := io.BytesIO(), query_id=qid)
    X, y = load_svmlight_file(io.BytesIO(buffer.getvalue()), zero_based=True)
    table = libsvm.read(buffer.getvalue().decode().replace("\n", "# note\n", 1), first_index=0)
    assert table.values.toarray().tolist() == X.toarray().tolist()
    assert table.labels.tolist() == y.tolist()


def test_a_precomputed_kernel_follows_its_serial_numbers(read):
    dataset = read(KERNEL)
    K = np.outer([-1, -2, 1], [-1, -2, 1])
    assert dataset.precomputed and dataset.X.tolist() == K.tolist()
    prepared = prepare(dataset, n=2)
    assert prepared.X.tolist() == K[np.ix_(prepared.rows, prepared.rows)].tolist()
    assert prepared.held_out_X.tolist() == K[np.ix_(prepared.held_out_rows, prepared.rows)].tolist()
    with pytest.raises(InputError, match="no features to scale"):
        prepare(dataset, scale="standard")
    assert read(KERNEL, first_index=0).X.shape == (3, 4)
    assert not read(KERNEL.replace("3:-1", "3:7")).precomputed


HEAVY = {
    "commas": ("1,2,0\n3,4,1\n" * 3000 + "1,2,0" + "," * 100_000 + "\n", None),
    "commas first": ("1,2,0" + "," * 100_000 + "\n" + "1,2,0\n3,4,1\n" * 3000, None),
    "long label": ("1,a\n2,b\n" * 25_000 + "1," + "z" * 100_000, "100,000 characters"),
    "long ARFF index": (HEAD + "{" + "1" * 60_000 + "}\n", "Write sparse rows"),
    "huge LIBSVM index": ("1 1:1 50000000:1\n-1 1:-1\n", "Renumber"),
    "packed rows": (gzip.compress(b"1,0\n" * 2**20) * 200, "5,000,000 rows"),
}


@pytest.mark.parametrize("name", HEAVY)
def test_a_small_file_takes_little_memory(read, name):
    content, refusal = HEAVY[name]
    read("1 1:1\n0 1:2\n"), read("1,0\n2,1\n")  # The imports are not to be counted.
    tracemalloc.start()
    try:
        if refusal is None:
            assert read(content).X.shape == (6001, 2)
        else:
            with pytest.raises(InputError, match=refusal):
                read(content)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_CELLS"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limits_count_what_is_unpacked(read, monkeypatch, limit, pack):
    monkeypatch.setattr(limits, limit, 150)
    with pytest.raises(InputError, match="the limit"):
        read(pack(b"1,2,0\n3,4,1\n" * 100))
