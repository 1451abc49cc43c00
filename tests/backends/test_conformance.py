"""What holds for every backend."""

from dataclasses import replace

import numpy as np
import pytest

import qpsvm
from qpsvm.backends import get_backend
from qpsvm.backends.admission import missing_package
from qpsvm.solving.pipeline import attempt
from tests.cases import CASES, build

TEXTBOOK = "lihang_example_7_1", "lihang_exercise_7_2", "xor_quadratic"
VALID = [name for name, case in CASES.items() if case["expect"]["status"] != "invalid"]
# These solvers spend seconds on each hard case before they reach their own caps.
QUICK = {
    "libsvm": {"max_iter": 100_000},
    "onedal": {"max_iter": 100},
    "osqp": {"max_iter": 2000},
    "scs": {"max_iters": 1000},
    "smo-textbook": {"max_iter": 1000},
    "highs": {"qp_iteration_limit": 2000},
    "daqp": {"iter_limit": 2000},
}


def installed(name):
    backend = get_backend(name)
    if backend.capabilities.extra and (reason := missing_package(backend.capabilities)):
        pytest.skip(reason)
    return backend


# The libraries share the two forms, so the primal is tried with only three of them.
ON_PRIMAL = "piqp-primal", "cvxopt-primal", "cvxpy-primal"
NAMES = [name for name in qpsvm.backend_names("c-svc") if not name.endswith("-primal")]


@pytest.fixture(params=[*NAMES, *ON_PRIMAL])
def backend(request):
    return installed(request.param)


@pytest.mark.parametrize("name", qpsvm.backend_names())
def test_conformance(name):
    qpsvm.check_backend(installed(name))


def test_auto_conforms_on_qps():
    qpsvm.check_backend(get_backend("auto", "qp"))


@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_answers_come_from_the_backend_itself(backend, name):
    expect = CASES[name]["expect"]
    solution = qpsvm.solve(build(CASES[name]), backend)
    own = solution.unpolished
    assert solution.status == "optimal"
    assert own.objective == pytest.approx(expect["objective"], rel=1e-6)
    assert own.alpha == pytest.approx(expect["alpha"], abs=1e-5)
    assert own.b == pytest.approx(expect["b_interval"][0], abs=1e-5)
    assert own.w == (pytest.approx(expect["w"], abs=1e-5) if "w" in expect else None)


@pytest.mark.parametrize("name", VALID)
def test_right_or_not_optimal(backend, name):
    case, problem = CASES[name], build(CASES[name])
    expect = case["expect"]
    library = backend.name.removesuffix("-primal").removesuffix("-dual")
    solution = attempt(problem, backend, options=QUICK.get(library))
    assert (solution.status == "infeasible") == (expect["status"] == "infeasible")
    for answer in solution, solution.unpolished:
        if answer.status != "optimal":
            assert answer.message
            continue
        assert answer.objective == pytest.approx(expect["objective"], rel=1e-6, abs=0)
        low, high = expect["b_interval"]
        errors = answer.decision_function(problem.X) - expect["decision_at_b_mid"]
        assert abs(errors).max() <= (high - low) / 2 + 1e-3
        assert np.ptp(errors) <= 1e-3
        if expect["alpha_unique"]:
            assert answer.alpha == pytest.approx(expect["alpha"], abs=1e-3 * max(expect["alpha"]))


class Spoilt:
    """SLSQP with one slip of the kind that an adapter's author makes."""

    name = "spoilt"

    def __init__(self, spoil_answer=lambda a: a, spoil_request=lambda r: r, kind="c-svc"):
        self.inner, kernels = get_backend("slsqp", kind), ("linear", "poly", "rbf")
        self.capabilities = replace(self.inner.capabilities, kinds=(kind,), kernels=kernels)
        self.spoil_answer, self.spoil_request = spoil_answer, spoil_request

    def solve(self, problem, request):
        return self.spoil_answer(self.inner.solve(problem, self.spoil_request(request)))


@pytest.mark.parametrize(
    ("backend", "failed"),
    [
        (Spoilt(lambda a: replace(a, b=-a.b)), "linear kernel"),
        (Spoilt(lambda a: replace(a, alpha=a.alpha * 1.01)), "RBF kernel"),
        (Spoilt(lambda a: replace(a, alpha=abs(a.alpha)), kind="nu-svr"), "nu-svr: RBF kernel"),
        (Spoilt(lambda a: replace(a, y=-a.y), kind="qp"), "qp: equalities"),
        (Spoilt(lambda a: replace(a, claims_success=True), kind="qp"), "qp: infeasible"),
        (Spoilt(spoil_request=lambda r: replace(r, options={})), "unknown option"),
        (Spoilt(spoil_request=lambda r: replace(r, deadline=np.inf)), "deadline"),
        (Spoilt(spoil_request=lambda r: replace(r, start=None)), "warm start"),
        (Spoilt(spoil_request=lambda r: replace(r, options={"ftoll": 1})), "sparse RBF"),
    ],
)
def test_conformance_can_fail(backend, failed):
    with pytest.raises(AssertionError, match=rf"\[{failed}\]"):
        qpsvm.check_backend(backend)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [(lambda a: a.beta, 'test_conformance.py", line'), (lambda a: a.alpha, "Answer, not ndarray")],
)
def test_a_crash_is_explained_once_with_its_place(spoil, complaint):
    with pytest.raises(AssertionError, match=r"\[linear kernel\] \[polynomial kernel\]") as caught:
        qpsvm.check_backend(Spoilt(spoil))
    assert complaint in str(caught.value)


def test_a_failure_names_the_solvers_limit_and_the_threshold():
    short = Spoilt(lambda a: replace(a, alpha=a.alpha / 2, stopped=qpsvm.Status.ITERATION_LIMIT))
    with pytest.raises(AssertionError, match=r"stopped at its iteration limit.* at most 0\.001"):
        qpsvm.check_backend(short)
