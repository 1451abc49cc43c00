"""`ipm`: our interior-point method for the linear kernel, and for any other through its factor."""

from dataclasses import replace
from typing import Any

from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo import Smo

_MOST_RANK = 4096  # A factor of higher rank is rare, so the estimate of memory stops here.


def _memory(problem: Any) -> float:
    from qpsvm.kernels.factor import explicit_width

    width = explicit_width(problem.gram)
    if problem.linear and width <= problem.n_rows:
        return 8 * 4 * width**2  # The normal matrix, and the parts that threads add to it.
    return 8 * 3 * problem.n_rows * min(width, problem.n_rows, _MOST_RANK)


class Ipm:
    name = "ipm"
    capabilities = replace(
        Smo.capabilities,
        description="qpsvm's primal-dual interior-point method, for few features or low rank",
        kernels=("linear", "poly", "rbf", "precomputed"),
        memory=_memory,
    )

    def solve(self, problem: Any, request: Request) -> Answer:
        from qpsvm.backends.own_methods import run_ipm

        return run_ipm(problem, request)


BACKENDS = [Ipm()]
