import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler

from qpsvm import InputError, load_spambase
from qpsvm.data import Scaling, load_dataset, prepare
from qpsvm.data.subsets import stratified_rows
from tests.samples import configured


def test_spambase_is_whole():
    X, y = load_spambase()
    assert X.shape == (4601, 57)
    assert (y == 1).sum() == 1813 and (y == -1).sum() == 2788
    assert X[0, [1, 54, 55, 56]].tolist() == [0.64, 3.756, 61, 278]


def test_subsets_are_seeded_stratified_and_nested():
    dataset = load_dataset("spambase")
    small, large = prepare(dataset, 100, seed=3), prepare(dataset, 200, seed=3)
    assert (large.y == 1).sum() == round(200 * 1813 / 4601)
    assert set(small.rows) < set(large.rows)
    assert set(small.rows) != set(prepare(dataset, 100, seed=4).rows)
    np.testing.assert_array_equal(large.X, load_spambase(200, seed=3)[0])


def test_held_out_rows_use_the_statistics_of_the_subset():
    dataset = load_dataset("spambase")
    prepared = prepare(dataset, 300, scale="standard")
    assert sorted([*prepared.rows, *prepared.held_out_rows]) == list(range(4601))
    used, others = dataset.X[prepared.rows], dataset.X[prepared.held_out_rows]
    expected = (others - used.mean(axis=0)) / used.std(axis=0)
    np.testing.assert_allclose(prepared.held_out_X, expected, atol=1e-11)


def test_standard_scaling_of_constant_offset_and_huge_columns():
    steps = np.array([0.0, 1, 2])
    X = np.column_stack([np.full(3, 0.1), steps + 1e9, steps * 1e200])
    unit = (steps - 1) * 1.5**0.5
    scaled = Scaling.fit("standard", X).apply(X)
    np.testing.assert_allclose(scaled, np.column_stack([np.zeros(3), unit, unit]), atol=1e-15)


def test_minmax_maps_the_training_range_to_minus_one_and_one():
    X = np.random.default_rng(0).normal(5, 3, (30, 4))
    scaling = Scaling.fit("minmax", X[:20])
    expected = MinMaxScaler((-1, 1)).fit(X[:20]).transform(X)
    np.testing.assert_allclose(scaling.apply(X), expected, atol=1e-14)
    edges = sparse.csr_array([[7, 0, -1e300], [7, 4, 1e300]])
    assert Scaling.fit("minmax", edges).apply(edges).tolist() == [[0, -1, -1], [0, 1, 1]]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(sizes=st.lists(st.integers(1, 30), min_size=2, max_size=6))
def test_subsets_of_many_classes_are_nested_and_hold_every_class(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    smaller = set()
    for n in range(len(sizes), len(y) + 1):
        rows = stratified_rows(y, n, seed=1)
        assert len(rows) == n and smaller < set(rows) and len(set(y[rows])) == len(sizes)
        assert abs(np.bincount(y[rows]) - n * np.array(sizes) / len(y)).max() < len(sizes)
        smaller = set(rows)


def test_subsets_for_regression_and_one_class():
    prepared = prepare(load_dataset("spambase", target="numbers", label="capitalTotal"), 10)
    assert prepared.y.tolist() == prepared.dataset.y[prepared.rows].tolist()
    prepared = prepare(load_dataset("spambase", target="none"), 10)
    assert (prepared.X.shape, prepared.y, prepared.held_out_y) == ((10, 57), None, None)


def test_a_scaling_without_a_shift_keeps_sparsity():
    scaling = Scaling("standard", [0, 0], [0, 0], [2, 4])
    assert scaling.apply(sparse.csr_array([[0, 2], [1, 0]])).data.tolist() == [0.5, 0.5]


def test_log_scaling_keeps_sparsity_and_refuses_what_it_cannot_take():
    scaled = Scaling("log").apply(sparse.csr_array([[0, np.e - 1]]))
    np.testing.assert_allclose(scaled.toarray(), [[0, 1]])
    with pytest.raises(InputError, match="row 2, feature 1"):
        Scaling("log").apply(np.array([[0.0], [-1.0]]))


@pytest.mark.parametrize(
    "options", [{"n": 1}, {"n": 4602}, {"n": 2.5}, {"seed": -1}, {"scale": "z"}]
)
def test_bad_options(options):
    with pytest.raises(InputError):
        load_spambase(**options)


def test_sparse_data_is_made_dense_only_within_the_memory_budget():
    X = sparse.eye_array(600, format="csr")
    with configured(memory_mb=2), pytest.raises(InputError, match="QPSVM_MEMORY_MB"):
        Scaling.fit("standard", X)
    with configured(memory_mb=3):
        assert Scaling.fit("standard", X).apply(X).std(axis=0) == pytest.approx(np.ones(600))
