"""QPs go through the same `solve` and `verify` as SVMs."""

import math

import cvxpy as cp
import numpy as np
import pytest
import qpsolvers
from threadpoolctl import threadpool_info

import qpsvm
from qpsvm.backends import get_backend
from qpsvm.backends.forms import LIBRARIES, backends_of
from qpsvm.backends.libraries.qpsolvers import ThroughQpsolvers
from qpsvm.solving.pipeline import attempt
from tests.samples import Canned, clouds, configured

NAMES = [library.name for library in LIBRARIES]
# At the optimum x = (1, 2, 0, 1), one constraint of each kind is active.
ARRAYS = {
    "P": np.eye(4),
    "q": np.array([-4.0, -4, 5, -7]),
    "G": np.array([[0.0, 1, 0, 0], [1, 1, 1, 1]]),
    "h": np.array([2.0, 9]),
    "A": np.array([[1.0, 0, 0, 0]]),
    "b": np.array([1.0]),
    "lb": np.array([-np.inf, -np.inf, 0, 0]),
    "ub": np.array([np.inf, 5, np.inf, 1]),
}
QP = qpsvm.QP(**ARRAYS, constant=1)


@pytest.mark.parametrize("backend", ["auto", *NAMES, ThroughQpsolvers("daqp", False, True)])
def test_each_library_gives_the_multipliers_in_the_documented_signs(backend):
    own = qpsvm.solve(QP, backend).unpolished
    assert own.objective == pytest.approx(-15, rel=1e-7)
    found = np.r_[own.x, own.y, own.z, own.z_box]
    assert found == pytest.approx([1, 2, 0, 1, 3, 2, 0, 0, 0, -5, 6], abs=1e-5)


@pytest.mark.parametrize("backend", NAMES)
def test_each_library_takes_arrays_as_files_give_them(backend):
    spelt_out = np.dtype(float).newbyteorder("<")
    arrays = {name: np.asfortranarray(array).view(spelt_out) for name, array in ARRAYS.items()}
    assert qpsvm.solve(qpsvm.QP(**arrays), backend).objective == pytest.approx(-16)


@pytest.mark.parametrize("backend", NAMES)
def test_each_library_solves_a_linear_programme(backend):
    solution = qpsvm.solve(qpsvm.QP(None, [-1, -2], [[1, 1], [1, 3]], [4, 6], lb=0), backend)
    assert solution.unpolished.x == pytest.approx([3, 1], abs=1e-6)


@pytest.mark.parametrize("backend", ["auto", *NAMES])
@pytest.mark.parametrize(
    ("qp", "status", "objective"),
    [
        (qpsvm.QP(np.eye(2), [0, 0], [[1, 1]], [-1], lb=0), "infeasible", math.inf),
        (qpsvm.QP(np.diag([1, 0]), [0, -1], [[1, -1]], [1], lb=0), "unbounded", -math.inf),
    ],
    ids=["infeasible", "unbounded"],
)
def test_a_qp_without_an_optimum_gets_a_proof_whatever_the_solver_says(
    backend, qp, status, objective
):
    solution = attempt(qp, backend)
    assert (solution.status, solution.objective) == (status, objective)
    assert solution.solved == (solution.claim == status)
    assert solution.solved or backend not in ("auto", "clarabel", "osqp", "scs", "cvxpy")
    assert status in str(solution)


def test_problems_of_qpsolvers_and_cvxpy_are_taken():
    assert qpsvm.solve(qpsolvers.Problem(**ARRAYS)).objective == pytest.approx(-16)
    assert qpsvm.verify(qpsolvers.Problem(**ARRAYS), x=[1, 2, 0, 1]).ok
    x = cp.Variable(2)
    model = cp.Problem(cp.Minimize(cp.sum_squares(x - 3)), [x <= 1])
    assert qpsvm.solve(model).objective == pytest.approx(8)


def test_a_certificate_from_a_backend_is_not_believed():
    liar = Canned(qpsvm.Answer(x=np.zeros(4), certificate=qpsvm.solve(QP).certificate))
    liar.name, liar.capabilities = "auto", qpsvm.Capabilities(kinds=("qp",))
    assert attempt(QP, liar).status == "inaccurate"


def test_auto_is_not_verified_twice_when_it_is_passed_as_an_object(monkeypatch):
    monkeypatch.delattr("qpsvm.solving.qp_steps.certify_qp")
    assert attempt(QP, get_backend("auto", "qp")).status == "optimal"


def test_a_library_with_its_own_blas_runs_on_the_threads_that_are_set(monkeypatch):
    library, seen = type(get_backend("cvxopt")), set()
    run = library.run

    def watched(*arguments):
        pools = threadpool_info()
        seen.update(pool["num_threads"] for pool in pools if "cvxopt" in pool["filepath"])
        return run(*arguments)

    monkeypatch.setattr(library, "run", watched)
    with configured(threads=1):
        assert attempt(QP, "cvxopt").status == "optimal"
    assert seen == {1}


def test_the_names_of_one_kind_of_problem_are_refused_for_the_other():
    svm = qpsvm.Problem(*clouds(10, 2))
    with pytest.raises(AttributeError, match="has x, y, z and z_box"):
        _ = qpsvm.solve(QP).alpha
    with pytest.raises(qpsvm.NoModelError, match="no model"):
        qpsvm.solve(QP).predict([[1]])
    with pytest.raises(qpsvm.InputError, match="`alpha`"):
        qpsvm.verify(svm, x=np.zeros(10))
    with pytest.raises(qpsvm.InputError, match="`z_box`"):
        qpsvm.verify(QP, np.zeros(4), 1.0)
    with pytest.raises(qpsvm.InputError, match="not qp"):
        qpsvm.solve(QP, "libsvm")
    assert qpsvm.solve(svm, "piqp").backend == "piqp-dual"


def test_a_further_solver_of_qpsolvers_takes_svms_too():
    problem = qpsvm.Problem(*clouds(30, 2))
    for backend in backends_of(ThroughQpsolvers("piqp", True, True))[1:]:
        own = qpsvm.solve(problem, backend).unpolished
        assert own.objective == pytest.approx(qpsvm.solve(problem).objective, rel=1e-6)


@pytest.mark.parametrize("library", [each for each in LIBRARIES if each.threads_option])
def test_the_thread_count_binds_a_library_and_can_change_between_solves(library):
    for threads in 2, 1:
        with configured(threads=threads):
            assert library.limits(qpsvm.Request()) == {library.threads_option: threads}
            assert qpsvm.solve(QP, library).status == "optimal"
