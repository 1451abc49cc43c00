"""HiGHS: an active-set method for QPs, and the simplex method for linear programmes."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.adapter import Ending, Library, answer_of, public_attributes
from qpsvm.backends.libraries.constraints import stacked
from qpsvm.backends.options import Values, values_like
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.errors import InputError
from qpsvm.formulations import Size
from qpsvm.qp.problem import QP

_ENDINGS = {
    "kOptimal": Ending.SOLVED,
    "kInfeasible": Ending.INFEASIBLE,
    "kUnbounded": Ending.UNBOUNDED,
    "kTimeLimit": Ending.TIME_LIMIT,
    "kIterationLimit": Ending.ITERATION_LIMIT,
}
# HiGHS has no cap of its own, and its QP method can cycle. This one holds even untuned.
ITERATION_CAP = {"qp_iteration_limit": 100_000}
_TIGHTEST_TOLERANCE = 1e-10  # HiGHS refuses anything smaller.
_LARGEST_NULL_SPACE = 4000  # It keeps a dense factor of the reduced Hessian, up to this order.


def reset_threads() -> None:
    """HiGHS's pool of threads outlives a solve, and it will not run with one of another size."""
    import highspy

    highspy.Highs.resetGlobalScheduler(True)


class Highs(Library):
    name = "highs"
    description = "HiGHS's active-set method"
    imports = ("highspy",)
    practical_primal_rows = practical_dual_rows = 2000
    time_limit_option = "time_limit"
    threads_option = "threads"
    tolerance_share = 1e-2
    ladder_digits = 4, 7, 10  # An active-set method gains little from a loose tolerance.

    def memory(self, size: Size) -> float:
        return super().memory(size) + 8 * min(size.variables, _LARGEST_NULL_SPACE) ** 2

    def known_options(self) -> dict[str, Values]:
        import highspy

        return values_like(public_attributes(highspy.HighsOptions()))

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        # It adds the last of these to P's diagonal, which limits its accuracy too.
        names = (
            "primal_feasibility_tolerance",
            "dual_feasibility_tolerance",
            "qp_regularization_value",
        )
        return dict.fromkeys(names, max(accuracy, _TIGHTEST_TOLERANCE))

    def options(self, request: Request) -> dict[str, Any]:
        return ITERATION_CAP | super().options(request)

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        import highspy

        rows, P = stacked(qp.G, qp.A), sp.tril(qp.P, format="csc")
        lower, upper = np.r_[np.full(qp.n_inequalities, -np.inf), qp.b], np.r_[qp.h, qp.b]
        counts = qp.n_variables, rows.shape[0], rows.nnz, P.nnz
        formats = int(highspy.MatrixFormat.kColwise), int(highspy.HessianFormat.kTriangular)
        objective = int(highspy.ObjSense.kMinimize), 0.0, qp.q
        matrices = rows.indptr, rows.indices, rows.data, P.indptr, P.indices, P.data
        continuous = np.zeros(qp.n_variables, np.int32)
        return *counts, *formats, *objective, qp.lb, qp.ub, lower, upper, *matrices, continuous

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import highspy

        solver = highspy.Highs()
        for name, value in ({"output_flag": False} | options).items():
            if solver.setOptionValue(name, value) == highspy.HighsStatus.kError:
                raise InputError(f"HiGHS refuses the value {value!r} for its option {name}.")
        reset_threads()
        solver.passModel(*built)
        solver.run()
        status, solution, info = solver.getModelStatus(), solver.getSolution(), solver.getInfo()
        point: dict[str, Any] = {}
        if solution.value_valid:
            point["x"] = np.array(solution.col_value)
        if solution.dual_valid:
            point["z"], point["y"] = np.split(-np.array(solution.row_dual), [qp.n_inequalities])
            point["z_box"] = -np.array(solution.col_dual)
        counts = info.qp_iteration_count, info.simplex_iteration_count, info.ipm_iteration_count
        return answer_of(
            _ENDINGS.get(status.name, Ending.STALLED if point else Ending.FAILED),
            solver.modelStatusToString(status),
            sum(max(count, 0) for count in counts),
            **point,
        )
