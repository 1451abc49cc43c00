"""SciPy's SLSQP, a general method for smooth problems, on the primal or the dual."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.backends.options import COUNT, POSITIVE, SWITCH, in_effect
from qpsvm.backends.protocol import Answer, Capabilities, Request
from qpsvm.base.arrays import Floats, dense
from qpsvm.certificate.status import Status
from qpsvm.formulations import Dual, Form, Primal, feature_count
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.classification import Problem

_OPTIONS = {"ftol": POSITIVE, "maxiter": COUNT, "disp": SWITCH}
_STOPS = {9: Status.ITERATION_LIMIT, 99: Status.TIME_LIMIT}  # 99: our callback stopped it


@dataclass(frozen=True)
class Slsqp:
    name: str
    form: Callable[[Problem], Form]
    capabilities: Capabilities

    def solve(self, problem: Problem, request: Request) -> Answer:
        from scipy.optimize import Bounds, minimize

        tuned = {"ftol": request.tol**2, "maxiter": 2000}
        options = in_effect(self.name, request.options, tuned, _OPTIONS)

        began = time.perf_counter()
        qp = self.form(problem)
        P, minus_G = qp.P, -dense(qp.G)
        constraints = [
            {"type": "eq", "fun": lambda x: qp.A @ x, "jac": lambda x: qp.A},
            {"type": "ineq", "fun": lambda x: qp.h + minus_G @ x, "jac": lambda x: minus_G},
        ]
        build_seconds, iterations = time.perf_counter() - began, 0

        def objective(x: Floats) -> tuple[float, Floats]:
            curvature = P @ x
            return float(x @ (curvature / 2 + qp.q)), curvature + qp.q

        def after_step(intermediate_result: Any) -> None:  # SciPy goes by this parameter's name.
            nonlocal iterations
            iterations += 1
            if request.callback:
                request.callback(Answer(*qp.read(intermediate_result.x), iterations=iterations))
            if request.expired():
                raise StopIteration

        with serial_blas():  # Its products are small: threads slow them, by 10 on busy cores.
            result = minimize(
                objective,
                np.zeros(len(qp.q)) if request.start is None else qp.start(request.start),
                jac=True,
                method="SLSQP",
                bounds=Bounds(qp.lower, qp.upper),
                constraints=constraints,
                callback=after_step,
                options=options,
            )
        minus_nu, z = np.split(result.multipliers, [len(qp.A)])
        return Answer(
            *qp.read(result.x, z, -minus_nu),
            solver_status=result.message,
            claims_success=bool(result.success),
            stopped=_STOPS.get(result.status),
            iterations=result.nit,
            build_seconds=build_seconds,
            options=options,
        )


def _capabilities(form: str, rows: int, memory: Callable[[Problem], float]) -> Capabilities:
    return Capabilities(
        f"SciPy's SLSQP on the {form}",
        practical_rows=rows,
        memory=memory,
        stoppable=True,
        warm_start=True,
        needs_separable=True,
        imports=("scipy.optimize",),
    )


def _primal_memory(problem: Problem) -> float:
    return 8 * 13.5 * (problem.n_rows + feature_count(problem)) ** 2


BACKENDS = (
    Slsqp("slsqp-primal", Primal, _capabilities("primal", 300, _primal_memory)),
    Slsqp("slsqp-dual", Dual, _capabilities("dual", 500, lambda p: 8 * 10.5 * p.n_rows**2)),
)
