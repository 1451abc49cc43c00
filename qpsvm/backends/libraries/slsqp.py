"""SciPy's SLSQP, a general method for smooth problems. It gets exact gradients."""

from typing import Any

import numpy as np

from qpsvm.backends.libraries.adapter import Ending, Library, answer_of
from qpsvm.backends.options import COUNT, POSITIVE, SWITCH, Values
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import Floats, dense
from qpsvm.formulations import Size
from qpsvm.machine.threads import serial_blas
from qpsvm.qp.problem import QP

_OPTIONS = {"ftol": POSITIVE, "maxiter": COUNT, "disp": SWITCH}
# By SciPy's exit modes. 99 means that our callback stopped it.
_ENDINGS = {0: Ending.SOLVED, 9: Ending.ITERATION_LIMIT, 99: Ending.TIME_LIMIT}
_MAX_ITERATIONS = 2000  # It learns P step by step, so its own 100 is few for hundreds of variables.


class Slsqp(Library):
    name = "slsqp"
    description = "SciPy's SLSQP"
    imports = ("scipy.optimize",)
    practical_variables, practical_primal_rows, practical_dual_rows = 500, 300, 500
    warm_start = True
    tolerance_share = 1
    ladder_digits = (1, 2, 3, 4, 5, 6, 8)

    def memory(self, size: Size) -> float:
        return 8 * size.variables * (11 * size.variables + 3 * size.constraints)

    def known_options(self) -> dict[str, Values]:
        return _OPTIONS

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        # ftol bounds the objective's change, which goes as the square of the error in x.
        return {"ftol": float(f"{accuracy**2:g}")}

    def tuned(self, request: Request) -> dict[str, Any]:
        return super().tuned(request) | {"maxiter": _MAX_ITERATIONS}

    def build(self, qp: QP, options: dict[str, Any]) -> list[dict[str, Any]]:
        A, minus_G = dense(qp.A), -dense(qp.G)
        return [
            {"type": "eq", "fun": lambda x: A @ x - qp.b, "jac": lambda x: A},
            {"type": "ineq", "fun": lambda x: qp.h + minus_G @ x, "jac": lambda x: minus_G},
        ]

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        from scipy.optimize import Bounds, minimize

        iterations = 0

        def objective(x: Floats) -> tuple[float, Floats]:
            Px = qp.P @ x
            return float(x @ (Px / 2 + qp.q)), Px + qp.q

        def after_step(intermediate_result: Any) -> None:  # SciPy goes by this parameter's name.
            nonlocal iterations
            iterations += 1
            if request.callback:
                request.callback(Answer(x=intermediate_result.x, iterations=iterations))
            if request.expired():
                raise StopIteration

        # Threads slow its small products down. On an unbounded QP its points overflow.
        with serial_blas(), np.errstate(all="ignore"):
            result = minimize(
                objective,
                np.zeros(qp.n_variables) if request.start is None else request.start,
                jac=True,
                method="SLSQP",
                bounds=Bounds(qp.lb, qp.ub),
                constraints=built,
                callback=after_step,
                options=options,
            )
        if "multipliers" not in result:  # Every variable is fixed, so SciPy did not run it.
            ending = Ending.SOLVED if result.success else Ending.INFEASIBLE
            return answer_of(ending, result.message, 0, x=result.x)
        # It does not report the multipliers of the bounds.
        minus_y, z = np.split(result.multipliers, [qp.n_equalities])
        ending = _ENDINGS.get(result.status, Ending.STALLED)
        return answer_of(ending, result.message, result.nit, x=result.x, y=-minus_y, z=z)
