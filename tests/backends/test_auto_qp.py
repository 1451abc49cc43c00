"""`auto` on general QPs: optima, rays, and the choice of a library."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings

import qpsvm
from qpsvm import QP, Answer, Request
from qpsvm.backends.libraries.piqp import Piqp
from qpsvm.backends.qp_rays import find_ray
from qpsvm.qp import rays
from qpsvm.qp.fill import predicted_fill
from qpsvm.qp.problem import Names
from qpsvm.qp.scaling import Rescaled
from qpsvm.qp.structure import structure_of
from qpsvm.qp.verification import certify_qp
from qpsvm.solving.pipeline import attempt
from tests.planted import planted, planted_qps

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@seeded
@given(planted_qps())
def test_a_planted_optimum_is_found(case):
    solution = qpsvm.solve(case.qp, tol=1e-9)
    assert solution.status == "optimal"
    assert case.error(solution.objective) < 1e-7


@seeded
@given(planted_qps("infeasible"))
def test_infeasibility_comes_with_a_farkas_proof(case):
    qp, solution = case.qp, attempt(case.qp)
    assert solution.status == "infeasible"
    _, y, z, z_box = solution.certificate.ray.point
    terms = abs(qp.A).T @ abs(y) + abs(qp.G).T @ z
    bounds = np.select([z_box > 0, z_box < 0], [qp.ub, qp.lb])
    assert (z >= 0).all()
    assert (abs(qp.A.T @ y + qp.G.T @ z + z_box) <= 1e-12 * terms).all()
    assert qp.b @ y + qp.h @ z + bounds @ z_box < 0


@seeded
@given(planted_qps("unbounded"))
def test_unboundedness_comes_with_a_feasible_point_and_a_direction(case):
    qp, solution = case.qp, attempt(case.qp)
    assert solution.status == "unbounded"
    assert solution.objective == -np.inf
    ray = solution.certificate.ray
    for matrix in qp.P, qp.A, -qp.A, qp.G:
        assert (matrix @ ray.direction <= 1e-12 * (abs(matrix) @ abs(ray.direction))).all()
    assert qp.q @ ray.direction < 0
    assert certify_qp(qp, ray.point, 1e-8).feasible


@seeded
@given(planted_qps())
def test_a_qp_with_an_optimum_has_no_ray(case):
    lie = Answer(**case.optimum._asdict(), claims=qpsvm.Status.INFEASIBLE)
    assert find_ray(case.qp, Request(), lie) is None


def test_the_message_names_only_the_constraints_that_conflict():
    G = [[1, 1, 0], [0, 0, 1], [-1, 0, 0], [0, 1, 1]]
    names = Names(("a", "b", "c"), (), ("budget", "spare", "demand", "other"))
    solution = attempt(QP(np.eye(3), np.zeros(3), G, [1, 4, -2, 9], lb=0, names=names))
    assert solution.certificate.ray.names == ("budget", "demand", "b >= 0")
    assert "budget, demand, b >= 0" in solution.message


def test_a_descending_direction_does_not_make_an_infeasible_qp_unbounded():
    assert attempt(QP(None, [-1, 0], G=[[0, 1], [0, -1]], h=[0, -1])).status == "infeasible"


def test_an_empty_row_can_be_the_conflict():
    assert attempt(QP([[1]], [0], A=[0], b=1)).certificate.ray.names == ("A[0]",)


def test_noise_in_the_data_is_no_ray():
    noisy_side = QP(np.eye(3), -np.ones(3), A=[[1, 1, 0], [0, 1, 1]], b=[-1e-16, 2], lb=0)
    noisy_slope = QP(None, [1, -1e-17], G=[-1, -1], h=-1, lb=0)
    for qp in noisy_side, noisy_slope:
        assert find_ray(qp, Request()) is None
        assert qpsvm.solve(qp).status == "optimal"


def test_a_ray_that_is_only_nearly_one_is_refused():
    feasible_far_away = QP(None, [0, 0], G=[[1, -1], [-1, 1 + 1e-10]], h=[-1, 0])
    assert rays.conflicting_weights(feasible_far_away, np.zeros(0), np.ones(2)) is None
    slightly_curved = QP([[1e-14]], [-1])
    assert rays.improving_direction(slightly_curved, np.ones(1)) is None
    assert qpsvm.solve(slightly_curved).x == pytest.approx([1e14])


@pytest.mark.parametrize("word", [{}, {"claims": qpsvm.Status.INFEASIBLE}])
def test_a_library_that_is_wrong_is_replaced(monkeypatch, word):
    monkeypatch.setattr(Piqp, "solve", lambda _, qp, __: Answer(x=np.full(len(qp.q), 9.0), **word))
    case = planted(1)
    solution = qpsvm.solve(case.qp)
    assert "piqp" not in solution.method
    assert case.error(solution.objective) < 1e-7


def test_a_library_that_raises_is_replaced(monkeypatch):
    monkeypatch.setattr(Piqp, "solve", lambda *_: 1 / 0)
    assert qpsvm.solve(planted(1).qp).method.startswith("clarabel")


@pytest.mark.parametrize("stored", [np.array, sp.csc_array])
@pytest.mark.parametrize("huge", [1e10, 1e15, 1e19])
def test_huge_limits_that_stand_for_infinity_do_no_harm(huge, stored):
    qp = QP(stored(np.eye(2)), [-1, -1], G=[[1, 1], [1, 0]], h=[1, huge], lb=-huge, ub=huge)
    solution = qpsvm.solve(qp)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(-0.75)


def test_a_huge_limit_that_is_reached_is_kept():
    assert qpsvm.solve(QP(None, [-1], ub=1e12)).objective == pytest.approx(-1e12)


def test_a_time_limit_ends_the_trials():
    assert attempt(planted(1, n=30).qp, time_limit=1e-9).status == "time_limit"


def test_rescaling_undoes_a_change_of_units():
    plain, skewed = (Rescaled(planted(3, decades=decades).qp).qp for decades in (0, 6))
    assert abs(np.log2(skewed.G / plain.G)).max() <= 2


def test_the_factorisation_follows_the_structure_and_not_the_storage():
    random = np.random.default_rng(0)
    full = random.normal(size=(150, 150))
    band = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(1000, 1000))
    scattered = sp.random(5000, 10_000, density=5e-4, random_state=random)
    assert not structure_of(QP(sp.csc_array(full @ full.T), np.ones(150))).sparse
    assert structure_of(QP(band.toarray(), np.ones(1000)))[:2] == (True, False)
    assert structure_of(QP(None, np.ones(10_000), A=scattered, b=np.ones(5000))).supernodal


def test_the_fill_of_a_band_and_of_a_full_matrix_is_counted():
    band = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(50, 50))
    assert predicted_fill(QP(band, np.ones(50))).entries == 49
    assert predicted_fill(QP(sp.csc_array(np.ones((50, 50))), np.ones(50))).entries == 50 * 49 / 2


def test_bounds_that_are_written_as_rows_get_their_multipliers():
    n = 60
    target = np.linspace(-2, 3, n)
    G = np.vstack([-np.eye(n), -2 * np.eye(n), np.eye(n), np.ones(n)])
    h = np.concatenate([np.zeros(2 * n), np.full(n, 2), [1000]])
    solution = qpsvm.solve(QP(np.eye(n) + 1e-9, -target, G, h, ub=np.tile([1, 5], n // 2)))
    assert solution.method == "piqp"
    assert solution.z[:n] + 2 * solution.z[n : 2 * n] == pytest.approx(
        -target.clip(max=0), abs=1e-6
    )
    assert solution.x == pytest.approx(target.clip(0, np.tile([1, 2], n // 2)), abs=1e-6)
