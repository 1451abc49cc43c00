"""cvxopt's interior-point method, on the primal or the dual."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.options import COUNT, POSITIVE, SWITCH, in_effect, one_of
from qpsvm.backends.protocol import Answer, Capabilities, Request
from qpsvm.base.arrays import Matrix, dense
from qpsvm.certificate.status import Status
from qpsvm.formulations import Dual, Form, Primal, feature_count, feature_entries
from qpsvm.svm.classification import Problem

_OPTIONS = {
    **dict.fromkeys(["abstol", "reltol", "feastol"], POSITIVE),
    "maxiters": COUNT,
    "refinement": one_of(*range(6)),
    "kktsolver": one_of("chol2", "chol", "ldl", "ldl2"),
    "show_progress": SWITCH,
}
_DEFAULT_MAXITERS = 100
_DENSE_SHARE = 0.015  # a matrix with more entries than this is multiplied sooner by BLAS


@dataclass(frozen=True)
class Cvxopt:
    name: str
    form: Callable[[Problem], Form]
    capabilities: Capabilities

    def solve(self, problem: Problem, request: Request) -> Answer:
        import cvxopt

        tuned = {"abstol": 1e-30, "reltol": 1e-3 * request.tol, "feastol": 1e-7}
        options = in_effect(self.name, request.options, tuned, _OPTIONS)

        began = time.perf_counter()
        qp = self.form(problem)
        # cvxopt has no bounds on x, and takes no infinity in h.
        low, high = np.isfinite(qp.lower), np.isfinite(qp.upper)
        identity = sp.eye_array(len(qp.q), format="csr")
        G = sp.vstack([qp.G, -identity[low], identity[high]])
        P, G, A = _converted(qp.P), _converted(G), _converted(qp.A)
        q, h = cvxopt.matrix(qp.q), cvxopt.matrix(np.r_[qp.h, -qp.lower[low], qp.upper[high]])
        build_seconds = time.perf_counter() - began

        result = cvxopt.solvers.coneqp(
            *(P, q, G, h),
            A=A,
            b=cvxopt.matrix(0.0, (len(qp.A), 1)),
            kktsolver=_stoppable_kkt_solver(options.get("kktsolver", "chol2"), P, G, A, request),
            options={"show_progress": False, **options},
        )
        x, z, nu = (np.array(result[name]).ravel() for name in "xzy")
        success, stopped = result["status"] == "optimal", None
        if not success and request.expired():
            stopped = Status.TIME_LIMIT
        elif result["iterations"] == options.get("maxiters", _DEFAULT_MAXITERS):
            stopped = Status.ITERATION_LIMIT
        return Answer(
            *qp.read(x, z[: len(qp.h)], nu),
            solver_status=result["status"],
            claims_success=success,
            stopped=stopped,
            iterations=result["iterations"],
            build_seconds=build_seconds,
            options=options,
        )


def _converted(matrix: Matrix) -> Any:
    import cvxopt

    n_rows, n_columns = matrix.shape
    if not n_rows:
        return cvxopt.spmatrix([], [], [], matrix.shape)
    if not sp.issparse(matrix) or matrix.nnz > _DENSE_SHARE * n_rows * n_columns:
        return cvxopt.matrix(dense(matrix))
    entries = matrix.tocsc().tocoo()
    rows, columns = (index.astype(np.int64) for index in entries.coords)
    return cvxopt.spmatrix(entries.data, rows, columns, matrix.shape)


def _stoppable_kkt_solver(method: str, P: Any, G: Any, A: Any, request: Request) -> Any:
    """cvxopt's own KKT solver, which fails once the deadline has passed.

    cvxopt has no time limit, but from its second step on it answers a failed factorisation by
    returning its current point.
    """
    from cvxopt import misc

    factorise = getattr(misc, f"kkt_{method}")(G, {"l": G.size[0], "q": [], "s": []}, A)
    calls = 0

    def kkt_solver(scaling: Any) -> Any:
        nonlocal calls
        calls += 1
        if calls > 2 and request.expired():
            raise ArithmeticError
        return factorise(scaling, P)

    return kkt_solver


def _primal_memory(problem: Problem) -> float:
    n_rows, width, entries = problem.n_rows, feature_count(problem), feature_entries(problem)
    size = n_rows + width
    if entries < _DENSE_SHARE * 2 * n_rows * size:
        return 160 * entries + 24 * width**2
    return 16 * size * (size + 5 * n_rows)


def _capabilities(form: str, rows: int, memory: Callable[[Problem], float]) -> Capabilities:
    return Capabilities(
        f"cvxopt's interior-point method on the {form}",
        practical_rows=rows,
        memory=memory,
        stoppable=True,
        needs_separable=True,
        imports=("cvxopt", "cvxopt.misc", "cvxopt.cholmod"),
    )


BACKENDS = (
    Cvxopt("cvxopt-primal", Primal, _capabilities("primal", 2000, _primal_memory)),
    Cvxopt("cvxopt-dual", Dual, _capabilities("dual", 5000, lambda p: 8 * 4 * p.n_rows**2)),
)
