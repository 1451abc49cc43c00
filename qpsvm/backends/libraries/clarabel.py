"""Clarabel, an interior-point method for cones, on a homogeneous embedding."""

from typing import Any

import numpy as np

from qpsvm.backends.libraries.adapter import (
    NEVER_MET,
    Ending,
    Library,
    answer_of,
    public_attributes,
)
from qpsvm.backends.libraries.constraints import Inequalities, stacked, upper_triangle
from qpsvm.backends.options import Values, values_like
from qpsvm.backends.protocol import Answer, Request
from qpsvm.qp.problem import QP

_ENDINGS = {
    "Solved": Ending.SOLVED,
    "PrimalInfeasible": Ending.INFEASIBLE,
    "AlmostPrimalInfeasible": Ending.INFEASIBLE,
    "DualInfeasible": Ending.UNBOUNDED,
    "AlmostDualInfeasible": Ending.UNBOUNDED,
    "MaxIterations": Ending.ITERATION_LIMIT,
    "MaxTime": Ending.TIME_LIMIT,
}
# Its own 1e-8 limits the gap at a large C, and 1e-12 stalls on the singular P of a regression.
_REGULARISATION = 1e-10


class Clarabel(Library):
    name = "clarabel"
    description = "Clarabel's interior-point method"
    imports = ("clarabel",)
    practical_primal_rows, practical_dual_rows = 50_000, 3000
    time_limit_option = "time_limit"
    threads_option = "max_threads"
    tolerance_share = 1e-4

    def known_options(self) -> dict[str, Values]:
        import clarabel

        return values_like(public_attributes(clarabel.DefaultSettings()))

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        # Either test of the gap ends the run, and the absolute one means little below 1.
        return {"tol_gap_abs": accuracy / 100, "tol_gap_rel": accuracy, "tol_feas": accuracy}

    def tuned(self, request: Request) -> dict[str, Any]:
        # A stopped run that meets the reduced tests returns a ray in place of its last point.
        tuned = super().tuned(request)
        tuned |= {"reduced_tol_infeas_abs": NEVER_MET, "reduced_tol_infeas_rel": NEVER_MET}
        if request.has_optimum:
            # Large multipliers would look like a ray.
            tuned |= {"tol_infeas_abs": NEVER_MET, "tol_infeas_rel": NEVER_MET}
            tuned["static_regularization_constant"] = _REGULARISATION
        return tuned

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        rows = Inequalities(qp)
        return upper_triangle(qp.P), stacked(qp.A, rows.G), np.concatenate([qp.b, rows.h]), rows

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import clarabel

        P, A, b, rows = built
        chosen = clarabel.DefaultSettings()
        for name, value in ({"verbose": False} | options).items():
            setattr(chosen, name, value)
        cones = [clarabel.ZeroConeT(qp.n_equalities), clarabel.NonnegativeConeT(len(rows.h))]
        result = clarabel.DefaultSolver(P, qp.q, A, b, cones, chosen).solve()
        status = str(result.status)
        ending = _ENDINGS.get(status, Ending.STALLED)
        # At a limit it says "AlmostSolved" if its reduced tolerances hold.
        if ending is Ending.STALLED and result.iterations >= chosen.max_iter:
            ending = Ending.ITERATION_LIMIT
        elif ending is Ending.STALLED and request.expired():
            ending = Ending.TIME_LIMIT
        y, z = np.split(np.array(result.z), [qp.n_equalities])
        x = np.array(result.x)
        return answer_of(ending, status, result.iterations, x=x, y=y, **rows.split(z))
