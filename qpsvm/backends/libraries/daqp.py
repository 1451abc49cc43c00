"""DAQP, a dense dual active-set method."""

from typing import Any

import numpy as np

from qpsvm.backends.libraries.adapter import Ending, Library, answer_of
from qpsvm.backends.libraries.constraints import has_bounds
from qpsvm.backends.options import Values, values_like
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import dense
from qpsvm.formulations import Size
from qpsvm.qp.problem import QP

# DAQP has only exit flags. The words are those of its header file.
_EXITS = {
    1: (Ending.SOLVED, "optimal"),
    -1: (Ending.INFEASIBLE, "infeasible"),
    -2: (Ending.FAILED, "cycling"),
    -3: (Ending.UNBOUNDED, "unbounded"),
    -4: (Ending.ITERATION_LIMIT, "iteration limit"),
    -5: (Ending.FAILED, "nonconvex"),
    -6: (Ending.FAILED, "overdetermined initial working set"),
    -7: (Ending.TIME_LIMIT, "time limit"),
}
_INFINITY = 1e30  # DAQP's own
_EQUALITY = 5  # its `sense` of a constraint that is active and stays so
_MAX_ITERATIONS = 100_000  # Each changes one constraint, so its own 10,000 is few for a large QP.


class Daqp(Library):
    name = "daqp"
    description = "DAQP's dense dual active-set method"
    imports = ("daqp",)
    practical_variables, practical_primal_rows, practical_dual_rows = 2000, 1000, 2000
    time_limit_option = "time_limit"
    tolerance_share = 1e-2
    ladder_digits = 3, 6, 9, 12  # An active-set method gains little from a loose tolerance.

    def memory(self, size: Size) -> float:
        return 8 * size.variables * (4 * size.variables + 3 * size.constraints)

    def known_options(self) -> dict[str, Values]:
        import daqp

        model = daqp.Model()  # It shows its settings only once it has a problem.
        model.setup(np.eye(1), np.ones(1), np.eye(1), np.ones(1))
        return values_like(model.settings)

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        # The second ends the proximal iterations that a singular P needs.
        return {"primal_tol": accuracy, "eta_prox": accuracy}

    def tuned(self, request: Request) -> dict[str, Any]:
        return super().tuned(request) | {"iter_limit": _MAX_ITERATIONS}

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        # Sides beyond the rows' number are read as bounds on the variables, and come first.
        lb, ub = (qp.lb, qp.ub) if has_bounds(qp) else (np.zeros(0), np.zeros(0))
        lower = np.concatenate([lb, np.full(qp.n_inequalities, -np.inf), qp.b]).clip(-_INFINITY)
        upper = np.concatenate([ub, qp.h, qp.b]).clip(max=_INFINITY)
        sense = np.zeros(len(upper), np.intc)
        sense[len(upper) - qp.n_equalities :] = _EQUALITY
        rows = np.ascontiguousarray(np.vstack([dense(qp.G), dense(qp.A)]))
        # Its binding takes only arrays that are writable and in C order.
        P = np.require(dense(qp.P), requirements=["C", "W"])
        return P, qp.q.copy(), rows, upper, lower, sense

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import daqp

        x, _, flag, info = daqp.solve(*built, **options)
        ending, word = _EXITS.get(flag, (Ending.FAILED, f"exit flag {flag}"))
        if ending in (Ending.FAILED, Ending.INFEASIBLE, Ending.UNBOUNDED):
            return answer_of(ending, word, info["iterations"])
        n_bounds = len(info["lam"]) - qp.n_inequalities - qp.n_equalities
        z_box, z, y = np.split(info["lam"], [n_bounds, n_bounds + qp.n_inequalities])
        z_box = z_box if n_bounds else np.zeros(qp.n_variables)
        return answer_of(ending, word, info["iterations"], x=x, y=y, z=z, z_box=z_box)
