"""Any other solver that the qpsolvers package finds installed.

qpsolvers reports only whether a solver claims success, so these have no status of their own and
no iteration count, and some return no point when they fail.
"""

import warnings
from typing import Any

import scipy.sparse as sp

from qpsvm.backends.libraries.adapter import Ending, Library, answer_of
from qpsvm.backends.libraries.constraints import has_bounds
from qpsvm.backends.options import ANYTHING, Values, in_effect
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import dense
from qpsvm.formulations import Size
from qpsvm.qp.problem import QP

# What each solver calls its tolerances. One that is not listed runs at its own defaults.
_TOLERANCES = {
    "ecos": ("abstol", "reltol", "feastol"),
    "gurobi": ("BarConvTol",),
    "kvxopt": ("abstol", "reltol"),
    "proxqp": ("eps_abs",),
    "qpalm": ("eps_abs", "eps_rel"),
}


class ThroughQpsolvers(Library):
    imports = ("qpsolvers",)
    practical_primal_rows = practical_dual_rows = 2000
    stoppable = False
    has_own_blas = True

    def __init__(self, name: str, takes_sparse: bool, takes_dense: bool) -> None:
        self.name, self.description = name, f"{name}, through qpsolvers"
        self.takes_sparse, self.takes_dense = takes_sparse, takes_dense
        if not takes_sparse:
            self.practical_variables = self.practical_dual_rows
        super().__init__()

    def memory(self, size: Size) -> float:
        if self.takes_sparse:
            return super().memory(size)
        return 8 * 4 * size.variables * (size.variables + size.constraints)

    def known_options(self) -> dict[str, Values]:
        return {}

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        return dict.fromkeys(_TOLERANCES.get(self.name, ()), accuracy)

    def options(self, request: Request) -> dict[str, Any]:
        """The options go to the solver unchecked, since qpsolvers does not list them."""
        known = dict.fromkeys(request.options, ANYTHING)
        return in_effect(self.name, request.options, self.tuned(request), known)

    def build(self, qp: QP, options: dict[str, Any]) -> Any:
        import qpsolvers

        as_sparse = self.takes_sparse and (qp.sparse or not self.takes_dense)
        convert = sp.csc_matrix if as_sparse else lambda matrix: dense(matrix).copy()
        arrays = {"P": convert(qp.P), "q": qp.q.copy()}
        if qp.n_inequalities:
            arrays |= {"G": convert(qp.G), "h": qp.h.copy()}
        if qp.n_equalities:
            arrays |= {"A": convert(qp.A), "b": qp.b.copy()}
        if has_bounds(qp):
            arrays |= {"lb": qp.lb.copy(), "ub": qp.ub.copy()}
        return qpsolvers.Problem(**arrays)

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import qpsolvers

        with warnings.catch_warnings(action="ignore"):  # It warns of what the status says.
            found = qpsolvers.solve_problem(built, self.name, **options)
        if found.x is None:
            return answer_of(Ending.FAILED, "not found")
        # qpsolvers gives an empty array for multipliers that it does not have.
        multipliers: dict[str, Any] = {"y": found.y, "z": found.z, "z_box": found.z_box}
        point = {name: v for name, v in multipliers.items() if v is not None and len(v)}
        ending, word = (Ending.SOLVED, "found") if found.found else (Ending.STALLED, "not found")
        return answer_of(ending, word, x=found.x, **point)
