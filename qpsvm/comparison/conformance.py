"""The test that every backend must pass, built in or plugged in. It judges unpolished answers."""

import math
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends import Answer, Backend, Request, get_backend
from qpsvm.backends.admission import missing_package
from qpsvm.backends.protocol import ALL_KINDS, QP_KIND
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import LIMITS
from qpsvm.kernels import RBF, Kernel, Linear, Polynomial, Precomputed
from qpsvm.qp.problem import QP
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution
from qpsvm.svm.catalogue import PROBLEM_TYPES

_ROWS, _VARIABLES = 40, 8
# A solver at a loose tolerance comes this near the optimum. A slip in an adapter does not.
_ACCURACY = 1e-3
_PATIENCE_SECONDS = 10  # for a problem that has no optimum
_PARAMETERS = {"C": 2.0, "nu": 0.5, "epsilon": 0.2}
_KERNELS: dict[str, Kernel] = {
    "linear": Linear(),
    "polynomial": Polynomial(2, 0.5, 1),
    "RBF": RBF(0.5),
    "precomputed": Precomputed(),
}

Check = Callable[[Backend], None]


def _svm(kind: str, kernel: Kernel, apart: float = 0.6, sparse: bool = False, **more: Any) -> Any:
    """Two clouds, off centre so that a wrong sign of b shows."""
    labels = np.where(np.arange(_ROWS) % 3, 1, -1)
    X = np.random.default_rng(0).normal(0.5, size=(_ROWS, 3)) + apart * labels[:, None]
    if kind == "one-class":
        X += 2  # With the origin among the rows, a linear model would be zero.
    y = 2 + np.sin(X[:, 0]) + X[:, 1] / 2 if kind.endswith("svr") else labels
    if isinstance(kernel, Precomputed):
        X = (X @ X.T + 1) ** 2 / 9
    if sparse:
        X = sp.csr_array(X * (abs(X) > 0.5))
    model: Any = PROBLEM_TYPES[kind]
    arguments = {name: _PARAMETERS[name] for name in model.parameter_names} | more
    return model(*([X] if kind == "one-class" else [X, y]), kernel=kernel, **arguments)


def _qp(*parts: str, sparse: bool = False, **replaced: Any) -> QP:
    """A strictly convex QP with these of "G", "A" and "bounds". Some of each kind are active."""
    random, n = np.random.default_rng(0), _VARIABLES
    root, G, A = (random.normal(size=(rows, n)) for rows in (2 * n, 5, 2))
    store = sp.csc_array if sparse else np.asarray
    P, q = store(root.T @ root / n), 3 * random.normal(size=n)
    arrays: dict[str, Any] = {"P": P, "q": q, "constant": 1.0}
    if "G" in parts:
        arrays |= {"G": store(G), "h": np.full(len(G), 0.5)}
    if "A" in parts:
        arrays |= {"A": store(A), "b": np.array([0.3, -0.2])}
    if "bounds" in parts:
        arrays |= {"lb": np.r_[-np.inf, -np.ones(n - 1)], "ub": np.r_[np.ones(n - 1), np.inf]}
    return QP(**(arrays | replaced))


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _require_right(solution: Solution) -> None:
    _require(solution.has_answer, solution.message)
    own = solution.unpolished.certificate
    is_near = all(condition.residual <= _ACCURACY for condition in own.conditions.values())
    complaint = (
        "Its own answer is too far from the optimum. To pass, the gap and each residual must be "
        f"at most {_ACCURACY:g}, whatever limit the certificate shows."
    )
    if limit := LIMITS.get(solution.unpolished.status):
        complaint = f"The solver reported that it stopped at its {limit}. {complaint}"
    _require(is_near, f"{complaint}\n{own}")
    _require(solution.status is Status.OPTIMAL, solution.message)


def _solves(problem: Any, backend: Backend, presolve: bool = True) -> None:
    _require_right(attempt(problem, backend, presolve=presolve))


def _claims_nothing_false(problem: Any, backend: Backend) -> None:
    """A solver may fail on such a problem, but its `claims_success` must say so."""
    solution = attempt(problem, backend, time_limit=_PATIENCE_SECONDS, presolve=False)
    if solution.claim not in (None, solution.status):
        raise AssertionError(f"It claims {solution.claim}, but the status is {solution.status}.")


def _ends_without_a_margin(problem: Any, backend: Backend) -> None:
    status = attempt(problem, backend, time_limit=_PATIENCE_SECONDS).status
    _require(status is Status.INFEASIBLE, f"The status is {status}, not infeasible.")


def _point(solution: Solution) -> Any:
    return solution.x if solution.problem.kind == QP_KIND else solution.alpha


def _repeats_itself(problem: Any, backend: Backend) -> None:
    first, second = (_point(attempt(problem, backend, polish=False)) for _ in range(2))
    _require(np.array_equal(first, second), "Two runs gave different answers.")


def _refuses_unknown_options(problem: Any, backend: Backend) -> None:
    try:
        attempt(problem, backend, options={"no_such_option": 1})
    except InputError:
        return
    raise AssertionError("An unknown option was ignored. Call request.options_over(your=defaults).")


def _stops_in_time(problem: Any, backend: Backend) -> None:
    status = attempt(problem, backend, time_limit=1e-9).status
    _require(status is Status.TIME_LIMIT, f"Past the deadline, the status is {status}.")


def _uses_its_start(problem: Any, backend: Backend) -> None:
    cold = attempt(problem, backend)
    warm = attempt(problem, backend, start=_point(cold))
    _require_right(warm)
    if cold.iterations and warm.iterations:
        _require(warm.iterations < cold.iterations, "A start at the optimum saved no step.")


def _svm_checks(kind: str, simplest: Kernel) -> Iterator[tuple[str, Any, Any]]:
    for name, kernel in _KERNELS.items():
        yield f"{name} kernel", _solves, _svm(kind, kernel)
    yield "sample weights", _solves, _svm(kind, simplest, sample_weight=np.arange(_ROWS) % 4 / 2)
    yield "without presolve", partial(_solves, presolve=False), _svm(kind, simplest)
    yield "sparse linear", _solves, _svm(kind, Linear(), sparse=True)
    yield "sparse RBF", _solves, _svm(kind, RBF(0.5), sparse=True)
    if kind == "c-svc":
        yield "linear hard margin", _solves, _svm(kind, Linear(), apart=2, C=math.inf)
        yield "RBF hard margin", _solves, _svm(kind, RBF(2.0), C=math.inf)
        yield "no hard margin", _ends_without_a_margin, _svm(kind, Linear(), apart=0, C=math.inf)


def _qp_checks() -> Iterator[tuple[str, Any, Any]]:
    yield "no constraints", _solves, _qp()
    yield "equalities", _solves, _qp("A")
    yield "inequalities", _solves, _qp("G")
    yield "bounds", _solves, _qp("bounds")
    yield "all constraints", _solves, _qp("A", "G", "bounds")
    yield "sparse", _solves, _qp("A", "G", "bounds", sparse=True)
    yield "linear programme", _claims_nothing_false, _qp("A", "G", P=None, lb=-1, ub=1)
    yield "infeasible", _claims_nothing_false, _qp(G=np.ones((1, _VARIABLES)), h=[-1], lb=0)


def _checks_for(backend: Backend, kind: str) -> dict[str, Check]:
    """Return, by name, the checks of all that the backend declares for this kind of problem."""
    declared = backend.capabilities
    kernels = [kernel for kernel in _KERNELS.values() if kernel.name in declared.kernels]
    if kind == QP_KIND:
        cases, ordinary = list(_qp_checks()), _qp("A", "G", "bounds")
    else:
        _require(kernels, f"It declares no kernel that qpsvm has: {declared.kernels!r}.")
        # The RBF problem takes every solver enough steps for a start or a deadline to show.
        ordinary = _svm(kind, _KERNELS["RBF"] if "rbf" in declared.kernels else kernels[0])
        cases = list(_svm_checks(kind, kernels[0]))
    cases.append(("same answer twice", _repeats_itself, ordinary))
    cases.append(("unknown option", _refuses_unknown_options, ordinary))
    if declared.stoppable:
        cases.append(("deadline", _stops_in_time, ordinary))
    if declared.warm_start:
        cases.append(("warm start", _uses_its_start, ordinary))
    return {
        name if kind == "c-svc" else f"{kind}: {name}": partial(check, problem)
        for name, check, problem in cases
        if not declared.unsupported(problem)
    }


class _Traced:
    """The backend, with errors that tell its author where they arose."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.name, self.capabilities = backend, backend.name, backend.capabilities

    def solve(self, problem: Any, request: Request) -> Answer:
        try:
            return self.backend.solve(problem, request)
        except InputError:
            raise
        except Exception as error:
            raise RuntimeError(traceback.format_exc()) from error


def check_backend(backend: str | Backend) -> None:
    """Check that a backend does what its capabilities declare, on small problems of each kind.

    Parameters
    ----------
    backend : str or Backend
        A name, "file.py:Name", or the object.

    Raises
    ------
    AssertionError
        With every failed check, and its certificate or traceback.

    Examples
    --------
    >>> check_backend("piqp")
    """
    traced = _Traced(get_backend(backend))
    declared = traced.capabilities
    if reason := missing_package(declared):
        raise InputError(f"{traced.name} cannot be checked: {reason}.")
    _require(
        declared.kinds and set(declared.kinds) <= set(ALL_KINDS),
        f"Its kinds must be a tuple of some of {', '.join(ALL_KINDS)}, not {declared.kinds!r}.",
    )
    checks: dict[str, Check] = {}
    for kind in declared.kinds:
        checks |= _checks_for(traced, kind)
    names_by_failure = defaultdict(list)
    for name, check in checks.items():
        try:
            check(traced)
        except (AssertionError, InputError) as failure:
            names_by_failure[str(failure)].append(f"[{name}]")
    count = sum(map(len, names_by_failure.values()))
    failures = [f"{' '.join(names)} {failure}" for failure, names in names_by_failure.items()]
    heading = f"{traced.name} fails {count} of {len(checks)} checks."
    _require(not failures, "\n\n".join([heading, *failures]))
