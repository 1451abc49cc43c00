"""cvxopt's interior-point method."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.adapter import Ending, Library, answer_of
from qpsvm.backends.libraries.constraints import Inequalities
from qpsvm.backends.options import COUNT, POSITIVE, SWITCH, Values, one_of
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.formulations import Size
from qpsvm.qp.problem import QP

_OPTIONS = {
    **dict.fromkeys(["abstol", "reltol", "feastol"], POSITIVE),
    "maxiters": COUNT,
    "refinement": one_of(*range(6)),
    "kktsolver": one_of("chol2", "chol", "ldl", "ldl2"),
    "show_progress": SWITCH,
}
_DEFAULT_MAXITERS = 100
_DEFAULT_FEASTOL = 1e-7  # Rounding keeps its residuals from going much lower.
_DENSE_SHARE = 0.015  # A matrix with more entries than this is multiplied sooner by BLAS.


class Cvxopt(Library):
    name = "cvxopt"
    description = "cvxopt's interior-point method"
    imports = "cvxopt", "cvxopt.misc", "cvxopt.cholmod"
    practical_variables, practical_primal_rows, practical_dual_rows = 5000, 2000, 5000
    bytes_per_entry = 160
    has_own_blas = True

    def memory(self, size: Size) -> float:
        if size.entries < _DENSE_SHARE * size.variables * (size.variables + size.constraints):
            return super().memory(size)
        return 8 * size.variables * (4 * size.variables + 8 * size.constraints)

    def known_options(self) -> dict[str, Values]:
        return _OPTIONS

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        # Either test of the gap ends the run. The absolute one is only for an optimum of 0.
        feastol = max(accuracy, _DEFAULT_FEASTOL)
        return {"abstol": accuracy**2, "reltol": accuracy, "feastol": feastol}

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        rows = Inequalities(qp)
        q, h, b = (_converted_array(vector[:, None]) for vector in (qp.q, rows.h, qp.b))
        return _converted(qp.P), q, _converted(rows.G), h, _converted(qp.A), b, rows

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import cvxopt

        P, q, G, h, A, b, rows = built
        kkt_solver = _stoppable_kkt_solver(options.get("kktsolver", "chol2"), P, G, A, request)
        result = cvxopt.solvers.coneqp(
            P, q, G, h, A=A, b=b, kktsolver=kkt_solver, options={"show_progress": False} | options
        )
        if result["status"] == "optimal":
            ending = Ending.SOLVED
        elif request.expired():
            ending = Ending.TIME_LIMIT
        elif result["iterations"] == options.get("maxiters", _DEFAULT_MAXITERS):
            ending = Ending.ITERATION_LIMIT
        else:
            ending = Ending.STALLED
        x, y, z = (np.array(result[name]).ravel() for name in "xyz")
        return answer_of(ending, result["status"], result["iterations"], x=x, y=y, **rows.split(z))


def _converted_array(array: Floats) -> Any:
    import cvxopt

    # It refuses a dtype that spells out its byte order, as those from SciPy's loadmat do.
    return cvxopt.matrix(array.view(float), array.shape)


def _converted(matrix: Matrix) -> Any:
    import cvxopt

    n_rows, n_columns = matrix.shape
    if not n_rows:
        return cvxopt.spmatrix([], [], [], matrix.shape)
    if not sp.issparse(matrix) or matrix.nnz > _DENSE_SHARE * n_rows * n_columns:
        return _converted_array(dense(matrix))
    entries = matrix.tocoo()
    rows, columns = (index.astype(np.int64) for index in entries.coords)
    return cvxopt.spmatrix(_converted_array(entries.data[:, None]), rows, columns, matrix.shape)


def _stoppable_kkt_solver(
    method: str, P: Any, G: Any, A: Any, request: Request
) -> Callable[[Any], Any]:
    """Return cvxopt's own KKT solver, made to fail once the deadline has passed.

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
