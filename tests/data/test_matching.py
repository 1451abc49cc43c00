"""New files and data frames become the features that the training file had."""

import io
import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qpsvm import InputError, read_data
from qpsvm.data import Schema, features_for_model, read_for_model

TRAIN = "id,colour,size,kind\n1,red,1,a\n2,blue,,b\n3,red,5,c\n"
NEW = [[0, 1, 7], [1, 0, 3]]


def stored(schema):
    return Schema.from_dict(json.loads(json.dumps(asdict(schema))))


@pytest.fixture
def schema(read):
    original = read(TRAIN, missing="mean").schema
    assert stored(original) == original
    return stored(original)


@pytest.mark.parametrize(
    "text",
    [
        "size,extra,colour\n7,0,red\n?,0,blue\n",
        "red,7\nblue,?\nred,7\n",
        "8,red,7,a\n9,blue,,b\n10,red,7,a\n",
    ],
)
def test_a_new_file_is_coded_and_filled(write, schema, text):
    assert read_for_model(write(text), schema).X[:2].tolist() == NEW


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"size": [7, None], "id": [8, 9], "colour": ["red", " blue"]}),
        pd.DataFrame({"colour": pd.Categorical(["red", "blue"]), "size": pd.array([7, None])}),
        [["red", 7], ["blue", None]],
        np.array([["red", "7"], ["blue", "nan"]]),
        np.array(NEW),
        pd.DataFrame(NEW, columns=["colour=blue", "colour=red", "size"]),
    ],
)
def test_rows_in_memory_are_coded_and_filled(schema, X):
    assert features_for_model(X, schema).tolist() == NEW


def test_an_unseen_category_is_all_zeros_and_is_pointed_out(write, schema):
    dataset = read_for_model(write("colour,size\ngreen,2\n"), schema)
    assert dataset.X.tolist() == [[0, 0, 2]] and "green in column 1" in dataset.describe()
    with pytest.warns(UserWarning, match="green"):
        assert features_for_model([["green", 2]], schema).tolist() == [[0, 0, 2]]
    with pytest.raises(InputError, match=r"lacks columns.*size"):
        features_for_model(pd.DataFrame({"colour": ["red"]}), schema)


def test_without_means_a_missing_cell_is_refused(read, write):
    schema = read(TRAIN.replace(",,", ",3,")).schema
    with pytest.raises(InputError, match=r"line 3.*train the model with `missing='mean'`"):
        read_for_model(write(TRAIN), schema)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    missing=st.sampled_from(["drop", "mean"]),
    target=st.sampled_from(["classes", "numbers", "none"]),
    values=st.sampled_from([("a", "b c", None), ("yes", "no"), (1, 2, "3+"), ("x", True, 0.5)]),
)
def test_training_rows_come_back_alike(tmp_path_factory, seed, missing, target, values):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "word": random.permutation(np.resize(np.array(values, object), 30)),
            "x": np.where(random.random(30) < 0.2, np.nan, random.integers(9, size=30)),
            "y": np.arange(30) % 3,
        }
    )
    path = tmp_path_factory.getbasetemp() / "table"
    path.write_text(text := frame.to_csv(index=False))
    trained = read_data(path, missing=missing, target=target)
    again = read_for_model(path, stored(trained.schema), missing=missing)
    np.testing.assert_array_equal(again.X, trained.X)
    np.testing.assert_array_equal(again.y, trained.y)
    rows = pd.read_csv(io.StringIO(text))
    rows = rows.dropna() if missing == "drop" else rows
    np.testing.assert_array_equal(features_for_model(rows, trained.schema), trained.X)


@pytest.mark.parametrize(
    ("text", "trained_from", "options", "row"),
    [
        ("# Column indices are zero-based\n1 1:5\n", None, {}, [0, 5, 0]),
        ("1 1:5\n", None, {"first_index": 0}, [0, 5, 0]),
        ("1 1:5\n", None, {"first_index": 1}, [5, 0, 0]),
        ("1 1:5 3:1\n", None, {}, [5, 0, 1]),
        ("1 1:5\n", 0, {}, [0, 5, 0]),
        ("1 1:5\n", 1, {}, [5, 0, 0]),
    ],
)
def test_libsvm_indices_are_not_shifted(write, text, trained_from, options, row):
    schema = Schema(3, classes=(-1, 1), first_index=trained_from)
    assert read_for_model(write(text), schema, **options).X.toarray().tolist() == [row]


@pytest.mark.parametrize(("text", "trained_from"), [("1 1:5 2:1\n", None), ("1 0:5\n", 1)])
def test_a_first_index_in_doubt_is_refused(write, text, trained_from):
    with pytest.raises(InputError, match="first_index=0"):
        read_for_model(write(text), Schema(3, first_index=trained_from))


def test_a_test_file_of_kernel_values(read, write):
    text = "-1 0:2 1:2 2:1\n1 0:1 1:4 2:2\n"
    trained = read(text)
    assert read_for_model(write(text), trained.schema).X.tolist() == trained.X.tolist()
    # Its columns go by serial number, and the training rows were stored in another order.
    new = read_for_model(write("1 0:? 1:7 2:8\n1 0:? 1:9\n"), stored(trained.schema))
    assert new.X.tolist() == [[8, 7], [0, 9]]


REGIONS = "region,size,kind\nNA,1,a\nEU,2,b\nNA,3,b\n,4,a\nEU,NA,a\nAS,6,b\n"


def test_the_account_names_the_columns_of_missing_cells(read):
    dropped = read(REGIONS + "AS,7,\nEU,8,a\n", missing="drop").describe()
    assert "Missing: 3 cells in column 1 (region), 1 cell in column 2 (size), 1 label." in dropped
    filled = read(REGIONS, missing="mean").describe()
    assert "Filled with the training mean: 1 cell in column 2 (size).\n" in filled
    assert "the category '?': 3 cells in column 1 (region)." in filled
    assert "`categorical`" in dropped and "`categorical`" in filled


def test_only_an_empty_cell_is_missing_in_a_column_named_categorical(read, write):
    dataset = read(REGIONS, categorical="region", missing="drop")
    assert dataset.kept.tolist() == [True, True, True, False, False, True]
    schema = stored(dataset.schema)
    assert schema.categories == (("AS", "EU", "NA"), None)
    new = read_for_model(write("size,region\n1,NA\n2,\n3,null\n"), schema, missing="drop")
    assert new.X.tolist() == [[0, 0, 1, 1], [0, 0, 0, 3]]
    schema = read(REGIONS, categorical="region", missing="mean").schema
    frame = pd.DataFrame({"region": pd.array(["NA", None], dtype="string"), "size": [1, 2]})
    assert features_for_model(frame, schema).tolist() == [[0, 0, 0, 1, 1], [1, 0, 0, 0, 2]]
