"""PIQP, a proximal interior-point method. It has a dense solver and a sparse one."""

from typing import Any

from qpsvm.backends.libraries.adapter import Ending, Library, answer_of, public_attributes
from qpsvm.backends.options import Values, one_of, values_like
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.errors import InputError
from qpsvm.qp.problem import QP

_ENDINGS = {
    "PIQP_SOLVED": Ending.SOLVED,
    "PIQP_MAX_ITER_REACHED": Ending.ITERATION_LIMIT,
    "PIQP_PRIMAL_INFEASIBLE": Ending.INFEASIBLE,
    "PIQP_DUAL_INFEASIBLE": Ending.UNBOUNDED,
    "PIQP_NUMERICS": Ending.STALLED,
}


class Piqp(Library):
    name = "piqp"
    description = "PIQP's proximal interior-point method"
    imports = ("piqp",)
    practical_primal_rows, practical_dual_rows = 50_000, 5000
    bytes_per_entry = 60
    stoppable = False
    threads_option = "num_threads"

    def known_options(self) -> dict[str, Values]:
        import piqp

        defaults = public_attributes(piqp.SparseSolver().settings)
        return values_like(defaults) | {"kkt_solver": one_of(*piqp.KKTSolver.__members__)}

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        names = "eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"
        return dict.fromkeys(names, accuracy)

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        return qp.P, qp.q, qp.A, qp.b, qp.G, None, qp.h, qp.lb, qp.ub

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        import piqp

        solver = piqp.SparseSolver() if qp.sparse else piqp.DenseSolver()
        if "kkt_solver" in options:
            options["kkt_solver"] = piqp.KKTSolver.__members__[options["kkt_solver"]]
        for name, value in options.items():
            setattr(solver.settings, name, value)
        solver.setup(*built)
        status, result = solver.solve().name, solver.result
        if status == "PIQP_INVALID_SETTINGS":
            raise InputError(f"PIQP refuses the values of the options {dict(request.options)}.")
        return answer_of(
            _ENDINGS.get(status, Ending.FAILED),
            status,
            result.info.iter,
            # The result's arrays are views that would keep the solver's factors alive.
            x=result.x.copy(),
            y=result.y.copy(),
            z=result.z_u.copy(),
            z_box=result.z_bu - result.z_bl,
        )
