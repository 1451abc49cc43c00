"""Labels, identifiers, categories and missing cells, on made-up files shaped like classic ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from qpsvm import InputError, read_data

N = 120
RANDOM = np.random.default_rng(0)
LINE = pd.DataFrame({"x": [-2, -1, 1, 2], "kind": list("aabb")})


def pick(*values):
    return RANDOM.permutation(np.resize(np.array(values, dtype=object), N))


def measured():
    return RANDOM.uniform(1, 9, N).round(3)


def csv(*columns, separator=",", **named):
    frame = pd.DataFrame(named or dict(enumerate(columns)))
    return frame.to_csv(index=False, header=bool(named)).replace(",", separator)


IDS = RANDOM.choice(10**7, N, replace=False)
FLOWERS = csv(measured(), measured(), pick("setosa", "versicolor", "virginica"))
CENSUS = csv(
    pick(*range(17, 60)),
    pick("Private", "State-gov", "?"),
    pick("HS-grad", "11th", "7th-8th", "Masters", "Some-college"),
    pick("<=50K", ">50K"),
    separator=", ",
)
MUSHROOMS = [pick("e", "p"), pick("x", "b", "f"), pick("t", "f", "?"), pick("u", "g", "m", "d")]
BIOPSIES = csv(IDS, pick(*range(1, 11)), pick(*range(1, 11), *range(1, 11), "?"), pick(2, 4))
TUMOURS = csv(id=IDS, diagnosis=pick("M", "B"), radius=measured(), area=measured())
PASSENGERS = pd.DataFrame(
    {
        "PassengerId": range(1, N + 1),
        "Survived": pick(0, 1),
        "Name": [f'Family{i}, Mr. First{i} ("Nick")' for i in range(N)],
        "Sex": pick("male", "female"),
        "Age": pick(22, 38.5, 4, None),
        "Ticket": [f"A/5 {n}" if i % 4 == 0 else n for i, n in enumerate(IDS)],
        "Cabin": [f"C{i}" if i % 4 == 0 else None for i in range(N)],
        "Embarked": pick("S", "C", "Q", "S", None),
    }
).to_csv(index=False)


def test_three_classes(read):
    dataset = read(FLOWERS + "\n")
    assert (dataset.X.shape, len(dataset.schema.classes)) == ((N, 2), 3)


def test_padded_categories_with_question_marks(read):
    dataset = read(CENSUS)
    assert dataset.X.shape == (N, 1 + 3 + 5) and dataset.schema.classes == ("<=50K", ">50K")
    assert dataset.schema.categories[:2] == (None, ("?", "Private", "State-gov"))
    assert (dataset.X[:, 1:].sum(axis=1) == 2).all()
    assert read(CENSUS, missing="drop").X.shape == (N * 2 // 3, 1 + 2 + 5)


def test_a_table_of_words_alone(read):
    named = read(csv(**dict(zip(["class", "cap", "root", "habitat"], MUSHROOMS, strict=True))))
    bare = read(csv(*MUSHROOMS), label=1)
    assert named.y.tolist() == bare.y.tolist() == MUSHROOMS[0].tolist()
    assert named.X.shape == (N, 10) and (named.X == bare.X).all()
    with pytest.raises(InputError, match="`label=1` or `label=4`"):
        read(csv(*MUSHROOMS))


def test_missing_numbers_are_counted_dropped_or_filled(read):
    gaps = BIOPSIES.count("?")
    with pytest.raises(InputError, match=f"{gaps} of {N} rows.*missing='drop'.*missing='mean'"):
        read(BIOPSIES)
    dropped, filled = (read(BIOPSIES, missing=way) for way in ("drop", "mean"))
    complete = np.array(["?" not in line for line in BIOPSIES.split()])
    assert (filled.X[complete] == dropped.X).all() and (filled.y[complete] == dropped.y).all()
    assert filled.X[~complete, 2] == pytest.approx(dropped.X[:, 2].mean())
    assert "identifier, give `drop=1`" in filled.describe()


def test_measurements_are_not_taken_for_classes(read):
    with pytest.raises(InputError, match=r"not classes.*label='diagnosis'.*target='numbers'"):
        read(TUMOURS)
    with_empty_name = TUMOURS.replace("area\n", "area,\n")
    assert read(with_empty_name, label="diagnosis").feature_names == ("radius", "area")
    assert read(TUMOURS, label="diagnosis", keep="id").X[:, 0].tolist() == IDS.tolist()


def test_names_and_tickets_are_left_out(read):
    dataset = read(PASSENGERS, label="Survived", missing="mean")
    ports = tuple(f"Embarked={port}" for port in "?CQS")
    assert dataset.feature_names == ("Sex=female", "Sex=male", "Age", *ports)
    for name in ["PassengerId", "Name", "Ticket", "Cabin"]:
        assert f"({name}), which" in dataset.describe()


@pytest.mark.parametrize(
    "frame",
    [
        LINE,
        LINE.set_axis([0.5, 1.5, 2.5, 3.5]),
        LINE.set_axis([0, 1, 0, 1]),
        LINE.set_axis(list("pqrs")),
        LINE.set_axis(pd.date_range("2024-01-30", periods=4)),
        LINE.set_axis(pd.date_range("2024-01-30", periods=4, freq="h", name="when")),
        LINE.set_axis(pd.MultiIndex.from_product([[1, 2], [7, 8]])),
        LINE.set_axis(pd.MultiIndex.from_product([[1, 2], [7, 8]])).reset_index(),
        LINE.reset_index(),
        LINE.reset_index(names="Unnamed: 0").reset_index(names="Unnamed: 0.1"),
        LINE.rename_axis("User ID"),
        LINE.assign(customerID=["7-A", "9-B", "1-C", "3-D"]),
    ],
)
def test_no_saved_index_or_identifier_becomes_a_feature(read, frame):
    dataset = read(frame.to_csv())
    assert (dataset.X.ravel().tolist(), dataset.y.tolist()) == ([-2, -1, 1, 2], list("aabb"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("paid", [5, 9, 2, 7]),
        ("body mass index", [21, 25, 30, 19]),
        ("index", [1.5, 1.3, 1.4, 1.6]),
    ],
)
def test_a_measurement_with_a_similar_name_stays(read, name, values):
    assert read(LINE.assign(x=values).rename(columns={"x": name}).to_csv()).X.shape == (4, 1)


def test_the_column_named_class_is_the_label(read):
    text = "Class,x,smoker\n0,-2,0\n0,-1,1\n1,1,1\n1,2,0\n"
    assert read(text).y.tolist() == [0, 0, 1, 1]
    assert read(text, label="smoker").y.tolist() == [0, 1, 1, 0]
    with pytest.raises(InputError, match="could be the label"):
        read(text.replace("x", "target"))


def test_one_message_lists_all_columns_with_bad_cells(read):
    a, b = measured().astype(object), measured().astype(object)
    a[3], b[7], b[9] = "1.2.3", "lost", "lost"
    weights = [f"{value} kg" for value in measured()]
    with pytest.raises(InputError, match=r"line 5.*'1.2.3'.*line 9.*'lost'.*kg'.*drop=\[1, 2, 3\]"):
        read(csv(a=a, b=b, c=weights, y=pick(0, 1)))


@pytest.mark.parametrize("form", ["{} kilograms", "$ {}", "EUR {}", "{}°C", "<{}", "{} %"])
def test_a_quantity_is_not_taken_for_text(read, form):
    with pytest.raises(InputError, match="not a finite number"):
        read(csv(x=measured(), amount=list(map(form.format, measured())), y=pick(0, 1)))


def test_a_short_scale_with_a_word_is_categorical_and_numbers_can_be(read):
    text = csv(doors=pick(2, 3, 4, "5more"), zone=pick(1, 2), y=pick(0, 1))
    assert read(text).schema.categories == (("2", "3", "4", "5more"), None)
    assert read(text, categorical="zone").feature_names[-2:] == ("zone=1", "zone=2")


def test_a_first_row_with_a_gap_and_the_word_of_a_short_scale_is_data(read):
    text = "children,age,y\n3+,,0\n" + "0,31,1\n1,45,0\n3+,52,1\n" * 6
    assert read(text, missing="mean").X.shape == (19, 4)


def test_very_many_categories_are_kept_sparse(read):
    dataset = read("code,y\n" + "".join(f"c{i % 3000},{i % 2}\n" for i in range(9000)))
    assert sparse.issparse(dataset.X) and (dataset.X.shape, dataset.X.nnz) == ((9000, 3000), 9000)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    kinds=st.lists(st.sampled_from(["number", "word"]), min_size=1, max_size=5),
    labels=st.sampled_from([("spam", "ham"), (0, 1)]),
    separator=st.sampled_from(",;\t"),
    header=st.booleans(),
    gap=st.sampled_from(["", "?", "NA"]),
)
def test_no_row_with_gaps_is_lost(tmp_path_factory, seed, kinds, labels, separator, header, gap):
    random = np.random.default_rng(seed)
    values = {"number": np.arange(50) / 4, "word": ["red", "dark blue", "size 2"]}
    frame = pd.DataFrame({f"x{j}": random.choice(values[k], 40) for j, k in enumerate(kinds)})
    gaps = random.random(frame.shape) < 0.1
    gaps[0] = random.random(len(kinds)) < 0.5
    frame = frame.mask(gaps).assign(y=np.resize(labels, 40))
    path = tmp_path_factory.getbasetemp() / "table"
    frame.to_csv(path, sep=separator, header=header, index=False, na_rep=gap)
    dataset = read_data(path, missing="mean")
    assert dataset.y.tolist() == frame["y"].tolist()
    assert dataset.schema.n_columns == len(kinds) and (dataset.label_name == "y") == header


def test_numeric_targets(read):
    text = "x;price\n1;2,5\n2;\n3;7\n"
    dataset = read(text, target="numbers", missing="drop")
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1], [3]], [2.5, 7])
    assert "Targets in column 2 (price): from 2.5 to 7." in dataset.describe()
    with pytest.raises(InputError, match=r"line 3.*label is missing"):
        read(text, target="numbers", missing="mean")
    with pytest.raises(InputError, match="regression needs numbers"):
        read(FLOWERS, target="numbers")
    assert read("0.5 1:1\n2 1:3\n", target="numbers").y.tolist() == [0.5, 2]


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "a,b,class\n1,2,0\n3,4,0\n", "1:1 2:2\n1:3 2:4\n"])
def test_no_label(read, text):
    dataset = read(text, target="none")
    assert dataset.y is None and sparse.csr_array(dataset.X).toarray().tolist() == [[1, 2], [3, 4]]
