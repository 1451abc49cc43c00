"""SCS, an operator-splitting method for cones, on a homogeneous embedding."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.adapter import NEVER_MET, Ending, Library, answer_of
from qpsvm.backends.libraries.constraints import has_bounds, stacked, upper_triangle
from qpsvm.backends.options import ANYTHING, COUNT, NUMBER, POSITIVE, SWITCH, WHOLE, Values
from qpsvm.backends.protocol import Answer, Request
from qpsvm.qp.problem import QP

# By SCS's exit flags. It makes its "inaccurate" guesses (2, -6 and -7) only at a limit.
ENDINGS = {
    1: Ending.SOLVED,
    2: Ending.ITERATION_LIMIT,
    -1: Ending.UNBOUNDED,
    -2: Ending.INFEASIBLE,
    -5: Ending.INTERRUPTED,
    -6: Ending.UNBOUNDED,
    -7: Ending.INFEASIBLE,
}
_OPTIONS = {
    **dict.fromkeys(["eps_abs", "eps_rel", "eps_infeas", "time_limit_secs"], NUMBER),
    **dict.fromkeys(["alpha", "scale", "rho_x"], POSITIVE),
    **dict.fromkeys(["normalize", "adaptive_scale", "verbose"], SWITCH),
    **dict.fromkeys(["max_iters", "acceleration_interval"], COUNT),
    "acceleration_lookback": WHOLE,
    **dict.fromkeys(["acceleration_regularization", "acceleration_relaxation"], NUMBER),
    **dict.fromkeys(["acceleration_type_1", "adaptive_diag_scale", "linear_solver"], ANYTHING),
    **dict.fromkeys(["log_csv_filename", "write_data_filename"], ANYTHING),
}
_DEFAULT_MAX_ITERS = 100_000


class Scs(Library):
    name = "scs"
    description = "SCS's operator splitting"
    imports = ("scs",)
    practical_primal_rows, practical_dual_rows = 5000, 1000
    time_limit_option = "time_limit_secs"
    has_own_blas = True
    tolerance_share = 1e-2

    def known_options(self) -> dict[str, Values]:
        return _OPTIONS

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        return {"eps_abs": accuracy, "eps_rel": accuracy}

    def tuned(self, request: Request) -> dict[str, Any]:
        tuned = super().tuned(request)
        if request.has_optimum:
            tuned["eps_infeas"] = NEVER_MET
        return tuned

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        n = qp.n_variables
        rows, sides = [qp.A, qp.G], [qp.b, qp.h]
        cone: dict[str, Any] = {"z": qp.n_equalities, "l": qp.n_inequalities}
        # The box cone is (t, s) with t lb <= s <= t ub, here with t = 1 and s = x. A QP with no
        # constraint gets one too, since SCS needs at least one row.
        if has_bounds(qp) or not qp.n_equalities + qp.n_inequalities:
            rows.append(-sp.eye(n + 1, n, -1))
            sides.append(np.r_[1, np.zeros(n)])
            cone |= {"bl": qp.lb, "bu": qp.ub}
        P, A, b = upper_triangle(qp.P), stacked(*rows), np.concatenate(sides)
        return {"P": P, "c": qp.q, "A": A, "b": b}, cone

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import scs

        result = scs.SCS(*built, **({"verbose": False} | options)).solve()
        info = result["info"]
        ending = ENDINGS.get(info["status_val"], Ending.FAILED)
        max_iters = options.get("max_iters", _DEFAULT_MAX_ITERS)
        if ending is Ending.ITERATION_LIMIT and info["iter"] < max_iters:
            ending = Ending.TIME_LIMIT
        # With a ray, SCS fills the other half of its answer with NaN.
        x = None if ending is Ending.INFEASIBLE else result["x"]
        multipliers = np.zeros_like(result["y"]) if ending is Ending.UNBOUNDED else result["y"]
        y, z, of_box = np.split(multipliers, np.cumsum([qp.n_equalities, qp.n_inequalities]))
        z_box = -of_box[1:] if len(of_box) else np.zeros(qp.n_variables)
        return answer_of(ending, info["status"], info["iter"], x=x, y=y, z=z, z_box=z_box)
