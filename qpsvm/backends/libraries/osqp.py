"""OSQP, an operator-splitting (ADMM) method."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.adapter import (
    NEVER_MET,
    Ending,
    Library,
    answer_of,
    public_attributes,
)
from qpsvm.backends.libraries.constraints import has_bounds, stacked, upper_triangle
from qpsvm.backends.options import Values, values_like
from qpsvm.backends.protocol import Answer, Request
from qpsvm.qp.problem import QP

# By the values of osqp.SolverStatus.
ENDINGS = {
    1: Ending.SOLVED,
    2: Ending.ITERATION_LIMIT,  # "solved inaccurate": at its cap, ten times looser tests hold
    3: Ending.INFEASIBLE,
    4: Ending.INFEASIBLE,
    5: Ending.UNBOUNDED,
    6: Ending.UNBOUNDED,
    7: Ending.ITERATION_LIMIT,
    8: Ending.TIME_LIMIT,
    10: Ending.INTERRUPTED,
}
_MAX_ITERATIONS = 200_000  # Its own cap of 4,000 suits only its own tolerance of 1e-3.


class Osqp(Library):
    name = "osqp"
    description = "OSQP's ADMM"
    imports = ("osqp",)
    practical_primal_rows, practical_dual_rows = 5000, 1000
    time_limit_option = "time_limit"
    tolerance_share = 1e-2

    def known_options(self) -> dict[str, Values]:
        import osqp

        return values_like(public_attributes(osqp.OSQP().ext.OSQPSettings()))

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        return {"eps_abs": accuracy, "eps_rel": accuracy}

    def tuned(self, request: Request) -> dict[str, Any]:
        tuned = super().tuned(request) | {"max_iter": _MAX_ITERATIONS}
        if request.has_optimum:
            tuned |= {"eps_prim_inf": NEVER_MET, "eps_dual_inf": NEVER_MET}
        return tuned

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        blocks = [(qp.G, np.full(qp.n_inequalities, -np.inf), qp.h), (qp.A, qp.b, qp.b)]
        if has_bounds(qp):
            blocks.append((sp.eye(qp.n_variables), qp.lb, qp.ub))
        rows, lower, upper = zip(*blocks, strict=True)
        sides = np.concatenate(lower), np.concatenate(upper)
        return upper_triangle(qp.P), qp.q, stacked(*rows), *sides

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import osqp

        solver = osqp.OSQP()
        solver.setup(*built, **({"verbose": False} | options))
        result = solver.solve(raise_error=False)
        ending = ENDINGS.get(result.info.status_val, Ending.FAILED)
        if ending is Ending.ITERATION_LIMIT and result.info.iter < solver.settings.max_iter:
            ending = Ending.TIME_LIMIT
        x, multipliers = result.x, result.y
        if ending is Ending.INFEASIBLE:
            x, multipliers = None, result.prim_inf_cert
        elif ending is Ending.UNBOUNDED:
            x, multipliers = result.dual_inf_cert, np.zeros_like(multipliers)
        z, y, z_box = np.split(multipliers, np.cumsum([qp.n_inequalities, qp.n_equalities]))
        z_box = z_box if len(z_box) else np.zeros(qp.n_variables)
        return answer_of(ending, result.info.status, result.info.iter, x=x, y=y, z=z, z_box=z_box)
