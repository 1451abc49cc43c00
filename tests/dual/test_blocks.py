"""The methods that solve one block of K, each against a plain computation of the KKT conditions."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm.dual.active_set import newton_scratch, solve_by_newton
from qpsvm.dual.smo import extrapolation, pairs
from qpsvm.dual.smo.conjugate import run_conjugate_gradients
from qpsvm.dual.smo.inner import solve_by_pair_steps
from qpsvm.dual.smo.preconditioner import (
    N_TERMS,
    Preconditioner,
    build_preconditioner,
    precondition,
)
from qpsvm.dual.smo.settings import SETTINGS
from qpsvm.dual.smo.state import line_length
from qpsvm.dual.smo.symmetric import multiply_symmetric
from qpsvm.dual.subproblem import Subproblem
from qpsvm.machine.team import new_team
from qpsvm.machine.vector import padded

quick = settings(max_examples=60, deadline=None, derandomize=True)
blocks = given(
    size=st.sampled_from([2, 5, 33, 150, 250]),
    rank=st.sampled_from([1, 4, 300]),
    n_groups=st.integers(1, 2),
    seed=st.integers(0, 999),
)


def from_python(function):
    """Most compiled functions have no entry for Python, since that would lengthen compilation."""
    return numba.njit(lambda *arguments: function(*arguments))


solve_by_pairs, run_conjugate = map(from_python, (solve_by_pair_steps, run_conjugate_gradients))
symmetric_product, build, apply = map(
    from_python, (multiply_symmetric, build_preconditioner, precondition)
)


def laid_out(matrix, dtype):
    """As in the solver, whatever lies beyond the padding may be anything."""
    size = len(matrix)
    K = np.full((size, line_length(size, np.dtype(dtype).itemsize)), np.nan, dtype)
    K[:, : padded(size, dtype)] = 0.5
    K[:, :size] = matrix
    return K


def gaussian(rng, size, n_features, gamma):
    X = rng.normal(size=(size, n_features))
    return np.exp(-gamma * ((X[:, None] - X) ** 2).sum(axis=2))


def block_on(K, rng, n_groups, width=1.0):
    size = len(K)
    low, high = -width * rng.choice([0, 0.3, 2], size), width * rng.choice([0.5, 1], size)
    group, sizes = rng.integers(n_groups, size=size), K.diagonal().astype(float)
    return Subproblem(rng.normal(size=size), low, high, np.zeros(size), group, sizes, n_groups)


def random_block(size, rank, n_groups, seed, dtype=float):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(size, rank)) / np.sqrt(rank)
    K = laid_out(root @ root.T, dtype)
    return K, block_on(K, rng, n_groups)


def step_in_pairs(K, block, target, most_steps=10**7, **changes):
    lines = np.full(pairs.N_LINES * K.shape[1], np.nan, K.dtype)
    history = np.full(extrapolation.N_LINES * len(K), np.nan)
    chosen = SETTINGS._replace(most_passes=10**4, **changes)
    with new_team() as team:
        steps, _, solved = solve_by_pairs(
            team, K, block, lines, history, chosen, target, most_steps, False
        )
    return steps, solved


def assert_consistent(K, block, first_gradient, error):
    assert block.gradient == pytest.approx(first_gradient - K[:, : len(K)] @ block.step, abs=error)
    assert ((block.low <= block.step) & (block.step <= block.high)).all()
    sums = np.bincount(block.group, block.step)
    assert abs(sums).max() < 1e-12 * max(1, abs(block.step).max())


def assert_solved(K, block, first_gradient, violation):
    assert_consistent(K, block, first_gradient, violation)
    gradient, step = first_gradient - K[:, : len(K)] @ block.step, block.step
    for group in range(block.n_groups):
        inside = block.group == group
        top = gradient[inside & (step < block.high)].max(initial=-np.inf)
        assert top - gradient[inside & (step > block.low)].min(initial=np.inf) <= violation


@quick
@blocks
@pytest.mark.parametrize(("dtype", "target"), [(np.float64, 1e-10), (np.float32, 1e-3)])
def test_pair_steps_solve_a_block(dtype, target, size, rank, n_groups, seed):
    K, block = random_block(size, rank, n_groups, seed, dtype)
    first = block.gradient.copy()
    assert step_in_pairs(K, block, target)[1]
    assert_solved(K, block, first, 1.1 * target)


def test_one_pair_step_is_the_textbooks():
    K, block = random_block(2, 4, 1, seed=0)
    block.gradient[:] = 0.1, -0.1
    block.low[:] = -1
    assert step_in_pairs(K, block, 0.0, most_steps=1)[0] == 1
    length = 0.2 / (K[0, 0] + K[1, 1] - 2 * K[0, 1])
    assert block.step == pytest.approx([length, -length], rel=1e-14)


@quick
@given(seed=st.integers(0, 999), n_groups=st.integers(1, 2), width=st.sampled_from([10, 1e4]))
def test_extrapolation_keeps_the_box_the_sums_and_the_gradient(seed, n_groups, width):
    rng = np.random.default_rng(seed)
    K = laid_out(gaussian(rng, 120, 3, 0.05), float)
    block = block_on(K, rng, n_groups, width)
    first = block.gradient.copy()
    step_in_pairs(K, block, 1e-6, most_steps=20_000, least_burst=5, plain_passes=0.0)
    assert_consistent(K, block, first, 1e-11 * width)


def test_extrapolation_saves_most_steps_on_an_ill_conditioned_block():
    def steps(**changes):
        rng = np.random.default_rng(0)
        K = laid_out(gaussian(rng, 300, 5, 0.1), float)
        count, solved = step_in_pairs(K, block_on(K, rng, 1, 1000), 1e-6, **changes)
        assert solved
        return count

    assert 3 * steps() < steps(least_burst=10**7)


@pytest.mark.parametrize("size", [1, 3, 64, 65, 450, 1000])
@pytest.mark.parametrize("unit", [1e-60, 1.0, 1e60])
def test_the_symmetric_product_is_the_plain_one_on_any_number_of_threads(size, unit):
    rng = np.random.default_rng(size)
    K, x = laid_out(gaussian(rng, size, 2, 1), np.float32), unit * rng.normal(size=size)
    products = np.empty((2, size))
    for out, threads in zip(products, (1, 3), strict=True):
        with qpsvm.configure(threads=threads), new_team() as team:
            symmetric_product(team, K, x, out, 1e9)
    assert products[0].tolist() == products[1].tolist()
    assert products[0] == pytest.approx(K[:, :size] @ x, abs=1e-6 * np.sqrt(size) * unit)


def preconditioner_matrix(K, moving):
    size = len(K)
    G = Preconditioner(np.empty((size, N_TERMS), np.int64), np.empty((size, N_TERMS)))
    with new_team() as team:
        build(team, K, moving, G, 1e9)
    M = np.empty((size, size))
    for unit_vector, out in zip(np.eye(size), M, strict=True):
        apply(G, unit_vector, out)
    return M


def test_the_preconditioner_of_few_variables_is_their_inverse_with_a_ridge():
    K = laid_out(gaussian(np.random.default_rng(0), 70, 3, 0.5), np.float32)
    chosen = [0, 5, 6, 30, 63, 66, 68]
    expected = np.zeros((70, 70))
    square = np.ix_(chosen, chosen)
    expected[square] = np.linalg.inv(K[square] + 1e-3 * np.eye(len(chosen)))
    moving = np.isin(np.arange(70), chosen).astype(float)
    assert preconditioner_matrix(K, moving) == pytest.approx(expected, abs=1e-9)


def test_the_preconditioner_cuts_the_condition_number_of_a_local_kernel():
    matrix = gaussian(np.random.default_rng(0), 300, 3, 5)
    M = preconditioner_matrix(laid_out(matrix, np.float32), np.ones(300))
    eigenvalues = np.linalg.eigvals(M @ matrix).real
    assert eigenvalues.max() / eigenvalues.min() < np.linalg.cond(matrix) / 100


@quick
@given(
    seed=st.integers(0, 999),
    n_groups=st.integers(1, 2),
    width=st.sampled_from([0.1, 3, 1e3]),
    gamma=st.sampled_from([0, 0.01, 1, 30]),
)
def test_conjugate_gradients_never_lose_or_leave_the_feasible_set(seed, n_groups, width, gamma):
    rng = np.random.default_rng(seed)
    K = laid_out(gaussian(rng, 130, 4, gamma), np.float32)
    block = block_on(K, rng, n_groups, width)
    first = block.gradient.copy()
    with new_team() as team:
        run_conjugate(team, K, block, SETTINGS, 1e-5, 1e6)
    assert_consistent(K, block, first, 1e-6 * (1 + np.linalg.norm(block.step)))
    assert (first + block.gradient) @ block.step >= 0


@pytest.mark.parametrize("n_groups", [1, 2])
def test_conjugate_gradients_solve_a_free_block_in_few_steps(n_groups):
    rng = np.random.default_rng(0)
    K = laid_out(gaussian(rng, 400, 6, 1), np.float32)
    block = block_on(K, rng, n_groups, 1e6)
    block.low[:] = -1e6
    first = block.gradient.copy()
    with new_team() as team:
        steps, _ = run_conjugate(team, K, block, SETTINGS, 1e-4, 1e9)
    assert steps < 15
    assert_solved(K, block, first, 1.1e-4)


@quick
@blocks
def test_the_active_set_method_solves_a_block(size, rank, n_groups, seed):
    K, block = random_block(size, rank, n_groups, seed)
    first = block.gradient.copy()
    with new_team() as team:
        solve_by_newton(team, K, block, newton_scratch(size), 1e-12)
    assert_solved(K, block, first, 1e-11)
