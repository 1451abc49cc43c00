import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from qpsvm import InputError, read_data
from qpsvm.base.arrays import dense

FRAME = pd.DataFrame(
    {
        "größe": [0.5, -1.25, 3.0, 1e-7, 0.1 + 0.2, 2.0],
        "age in years": [31, 4, 58, 0, 19, 77],
        "income": [1234.5, 80.0, 1_200_300.25, 999.0, 5000.0, 12.75],
        "class": ["spam", "not, spam", "not, spam", "spam", "spam", "not, spam"],
    }
)
X = FRAME.iloc[:, :-1].to_numpy()
Y = FRAME["class"].tolist()
CSV = FRAME.to_csv(index=False, lineterminator="\n")
ARFF_HEAD = (
    "% a comment\n@RELATION mail\n@attribute größe real\n@attribute 'age in years' integer\n"
    "@attribute income numeric\n@attribute class {spam,'not, spam'}\n@data\n"
)


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


TEXTS = {
    "plain": CSV,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "thousands": FRAME.assign(income=FRAME.income.map("{:,}".format)).to_csv(index=False),
    "BOM and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "blank rows": "\n" + CSV.replace("\n", "\n\n,,,\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "title": "Mail in 2024\n\n" + CSV,
    "padded title": "Mail in 2024,,,\n" + CSV,
    "a few units": CSV.replace("\n", "\n,years,,\n", 1),
    "pandas index": FRAME.to_csv(),
    "R's write.table": FRAME.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "single quotes": FRAME.to_csv(index=False, quotechar="'", quoting=csv.QUOTE_ALL),
    "Windows": CSV.encode("cp1252"),
    "UTF-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "bz2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip from a Mac": zipped(**{"mail.csv": CSV, "__MACOSX/._mail.csv": "\0"}),
    "gzip": gzip.compress(CSV.encode()),
    "ARFF": ARFF_HEAD + FRAME.to_csv(index=False, header=False, quotechar="'"),
}


def assert_is_the_table(dataset):
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.y.tolist() == Y
    assert dataset.feature_names == tuple(FRAME.columns[:-1])


@pytest.mark.parametrize("form", TEXTS)
def test_every_text_form_gives_the_same_table(read, form):
    assert_is_the_table(read(TEXTS[form]))


@pytest.mark.parametrize("index", [False, True])
def test_parquet(read, index):
    pytest.importorskip("pyarrow")
    days = pd.to_datetime(["2024-01-31", None] * 3)
    assert_is_the_table(read(FRAME.assign(day=days).to_parquet(index=index)))


@pytest.mark.parametrize("layout", [{"index": False}, {}, {"startrow": 2, "startcol": 1}])
def test_xlsx(tmp_path, layout):
    FRAME.to_excel(tmp_path / "t.xlsx", **layout)
    dataset = read_data(tmp_path / "t.xlsx")
    np.testing.assert_allclose(dataset.X, X, rtol=1e-15)  # the writer keeps 16 digits
    assert dataset.y.tolist() == Y


@pytest.mark.parametrize("names", [("X", "y"), ("data", "target"), ("arr_0", "arr_1")])
def test_npz(tmp_path, names):
    np.savez(tmp_path / "t.npz", **dict(zip(names, (X, Y), strict=True)))
    dataset = read_data(tmp_path / "t.npz")
    assert (dataset.X.tolist(), dataset.y.tolist()) == (X.tolist(), Y)


def test_npz_objects_are_not_unpickled(tmp_path):
    np.savez(tmp_path / "t.npz", X=X, y=np.array(Y, dtype=object))
    with pytest.raises(InputError, match="never loaded"):
        read_data(tmp_path / "t.npz")


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_stays_sparse_and_keeps_empty_rows(tmp_path, zero_based):
    rows = np.array([[0, 0, 0], [1.5, 0, 2], [0, -3, 0]])
    dump_svmlight_file(rows, [1, -1, 1], str(tmp_path / "t"), zero_based=zero_based, comment="hi")
    dataset = read_data(tmp_path / "t")
    assert sparse.issparse(dataset.X)
    assert (dataset.X.toarray().tolist(), dataset.y.tolist()) == (rows.tolist(), [1, -1, 1])


def test_sparse_arff(read):
    dataset = read(ARFF_HEAD + "{0 0.5, 3 'not, spam'}\n{2 7}\n")
    assert dataset.X.toarray().tolist() == [[0.5, 0, 0], [0, 0, 7]]
    assert dataset.y.tolist() == ["not, spam", "spam"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    shape=st.tuples(st.sampled_from([4, 7, 30, 150]), st.integers(1, 9)),
    digits=st.sampled_from([0, 1, 2, 17]),
    classes=st.sampled_from([(0, 1), (-1, 1), (2, 4), ("a", "b"), ("+", "-"), (False, True)]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    top=st.sampled_from(["nothing", "header", "index", "title"]),
)
def test_any_table_reads_back_exactly(tmp_path_factory, seed, shape, digits, classes, marks, top):
    random = np.random.default_rng(seed)
    values = (random.normal(size=shape) * 10).round(digits)
    frame = pd.DataFrame(values if digits else values.astype(int)).add_prefix("x")
    labels = random.permutation(np.resize(classes, shape[0]))
    text = frame.assign(y=labels).to_csv(
        sep=marks[0], decimal=marks[1], header=top != "nothing", index=top == "index"
    )
    path = tmp_path_factory.getbasetemp() / "table"
    path.write_text(
        "Results of the third trial as they were measured on the two old benches\n"
        * (top == "title")
        + text
    )
    dataset = read_data(path)
    np.testing.assert_array_equal(dataset.X, values)
    assert dataset.y.astype(str).tolist() == labels.astype(str).tolist()


@pytest.mark.parametrize("header", ["0,1,2,3", "1,2,3,4", "0,1,2,label", "400,450,500,label"])
def test_a_header_of_numbers_is_no_row(read, header):
    dataset = read(header + "\n" + "0.5,0.7,0.1,0\n0.2,0.9,0.3,1\n" * 10)
    assert dataset.X.shape == (20, 3)
    assert "line 1" in dataset.describe()


def test_spaces_within_the_labels_of_a_tsv(read):
    assert read("1\t0\tclass 2\n3\t1\tclass 1\n").y.tolist() == ["class 2", "class 1"]


def test_columns_padded_with_tabs(read):
    dataset = read("15.26\t14.84\t1\n5\t\t14.57\t2\n" + "14.29\t14.09\t1\n" * 30)
    assert dataset.X[:2].tolist() == [[15.26, 14.84], [5, 14.57]]


def test_a_first_row_of_a_rare_class_is_no_header(read):
    assert read("0.1,0.5,0.7,rare\n" + "0.2,0.9,0.3,common\n" * 150).X.shape == (151, 3)


def test_the_account_names_all_that_was_left_out(read):
    account = read("Mail\n" + FRAME.to_csv(), drop="income").describe()
    for part in ["6 rows, 2 features", "column 5 (class)", "spam (3 rows)", "title: line 1"]:
        assert part in account
    assert "column 1, which holds row names" in account
    assert "column 4 (income)" in account


def test_a_column_that_counts_rows_is_kept_and_pointed_out(read):
    dataset = read("".join(f"{row},0.5,{row % 2}\n" for row in range(12)))
    assert dataset.X.shape == (12, 2)
    assert "`drop=1`" in dataset.describe()


def test_label_positive_and_drop(read):
    text = "kind,id,x\ncat,a,1\ndog,b,2\nowl,c,3\n"
    for label, drop in [("kind", ["id"]), (1, 2), ("1", "2")]:
        dataset = read(text, label=label, drop=drop, positive="dog")
        assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1], [2], [3]], [-1, 1, -1])
    assert dataset.schema.decode([1, -1]).tolist() == ["dog", "not dog"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b,y\n1,2,0\n\n3,,1\n", {}, r"line 4, column 2 \(b\): the value is missing"),
        ("1,2,0\n3,oops,1\n5,6,0\n", {}, "line 2, column 2: 'oops'"),
        ("1,?,0\n3,4,1\n5,6,0\n", {}, "line 1, column 2: the value is missing"),
        ("1,2,0\n3,inf,1\n", {}, "line 2, column 2: 'inf'"),
        ("a,b,y\n1,2,0\n3,4,\n5,6,1\n7,8,1\n", {}, r"line 3, column 3 \(y\): the label is missing"),
        ("1,2,0\n3,1\n5,6,0\n7,8,1\n", {}, "line 2 has 2 cells"),
        ("1,2,0\n3,1,1,1\n5,6,0\n7,8,1\n", {}, "line 2 has 4 cells"),
        ("1,2,0\n" * 200 + "3,4,1,9\n", {}, "line 201 has 4 cells"),
        ('x,y\n0.5,0\n"1,234",1\n', {}, "line 3, column 1.*thousands"),
        ("a,b,y\nkg,m,name\n1,2,0\n3,4,1\n", {}, "lines 1 and 2 both look like column names"),
        ("1 1:2\n-1 1:x\n1 2:1\n", {}, "line 2 is not in LIBSVM format: it has '1:x'"),
        ("1 1:2\n0\n\n-1 2:1 2:3\n", {}, "line 4 .* index 2 is out of order"),
        ("1 1:2\n1:2 3:4\n0 1:1\n", {}, "line 2 .* no label"),
        ("1 1:2\n0 1:2:3 4\n0 1:1\n", {}, "line 2 .* '1:2:3 4'"),
        ("1 1:2\n-1 2:nan\n", {}, "line 2, column 2"),
        ("@relation r\n@data\n1,2\n", {}, "no @attribute"),
        (ARFF_HEAD + "1,2,3,spam\n1,?,3,'not, spam'\n", {}, "line 9, column 2"),
        ("1,257\t0\n3,100\t1\n", {}, "line 1, column 1.*thousands"),
        ("", {}, "no data"),
        ("a,b\n", {}, "no rows"),
        ("1,2,0\n3,4,0\n", {}, "two classes"),
        (CSV.encode("utf-16-le"), {}, "NUL byte.*encoding"),
        (zipped(train=CSV, test=CSV), {}, "holds train, test"),
        (bz2.compress(CSV.encode())[:-20], {}, "damaged"),
        (lzma.compress(CSV.encode())[:-20], {}, "damaged"),
        ('x,y\n1,a\n2,b\n3,a\n4,"b\nc\n', {}, "line 5 opens a quote"),
        (CSV, {"separator": "::"}, "one ASCII character"),
        (CSV, {"encoding": "morse"}, "not allowed"),
        (CSV, {"missing": "median"}, "not allowed"),
        ("\n" + CSV, {"header": 1}, "line 1 is empty"),
        (gzip.compress(CSV.encode())[:-20], {}, "damaged"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (CSV, {"label": "colour"}, "`label='colour'` is no column"),
        (CSV, {"positive": "ham"}, "no row has the label ham"),
    ],
)
def test_a_refusal_names_the_cause_and_the_place(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("1,5,0\n2,7,1\n3,9,0\n", {"header": True}, [[2, 7], [3, 9]]),
        ("0,1,2,3,4,5\n0,0,0,0,0,1\n", {"header": False}, [[0, 1, 2, 3, 4], [0, 0, 0, 0, 0]]),
        ("a,b,y\nkg,m,kind\n1,2,0\n3,4,1\n", {"header": 2}, [[1, 2], [3, 4]]),
        ("1:2:0\n3:4:1\n", {"separator": ":"}, [[1, 2], [3, 4]]),
        ("1,257\t0\n3,100\t1\n", {"decimal": ",", "separator": "tab"}, [[1.257], [3.1]]),
        ("1,257\t0\n3,100\t1\n", {"decimal": "."}, [[1257], [3100]]),
        ("1.257;0\n3.100;1\n", {"decimal": ","}, [[1257], [3100]]),
        ("1 1:5\n0 1:6\n", {"first_index": 0}, [[0, 5], [0, 6]]),
        ("# Column indices are zero-based\n1 1:5\n0 1:6\n", {}, [[0, 5], [0, 6]]),
    ],
)
def test_each_guess_can_be_overruled(read, content, options, rows):
    assert dense(read(content, **options).X).tolist() == rows


def test_another_encoding(read):
    content = "1,да\n2,нет\n".encode("cp1251")
    assert read(content, encoding="cp1251").y.tolist() == ["да", "нет"]
    assert "windows-1252" in read(content).describe()


@pytest.mark.parametrize("separator", "\t,")
def test_stray_quotes_swallow_no_rows(read, separator):
    text = 'part,x,y\n"big,1,a\nnut,2,b\nnut,3,a\npipe 5",4,b\n"nut",5,a\n'
    dataset = read(text.replace(",", separator), drop="part")
    assert dataset.X.ravel().tolist() == [1, 2, 3, 4, 5]


def test_a_cell_of_several_lines_is_one_cell(read):
    dataset = read('x,note,y\n1,"one, two\nthree",a\n2,four,b\n3,five,a\n', drop="note")
    assert dataset.X.ravel().tolist() == [1, 2, 3]


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~mail.csv").write_text(CSV, "utf-8")
    assert_is_the_table(read_data("~mail.csv"))
