"""`smo`: our two-level sequential minimal optimisation, with Newton steps on the free rows."""

from typing import Any

from qpsvm.backends.protocol import SVM_KINDS, Answer, Capabilities, Request


class Smo:
    name = "smo"
    capabilities = Capabilities(
        "qpsvm's two-level SMO on the dual",
        kernels=("linear", "poly", "rbf", "precomputed", "sigmoid"),
        kinds=SVM_KINDS,
        stoppable=True,
        warm_start=True,
        needs_separable=True,
        presolves=True,
        imports=("qpsvm.backends.own_methods",),
    )

    def solve(self, problem: Any, request: Request) -> Answer:
        from qpsvm.backends.own_methods import run_smo

        return run_smo(problem, request)


BACKENDS = [Smo()]
