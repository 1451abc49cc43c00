"""`ipm`: our interior-point method for the linear kernel, and for any other through its factor."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qpsvm.backends.protocol import Answer, Capabilities, Request

if TYPE_CHECKING:
    from qpsvm.svm.classification import Problem


def _memory(problem: Problem) -> float:
    from qpsvm.kernels.factor import explicit_width

    width = explicit_width(problem.gram)
    if problem.linear and width <= problem.n_rows:
        return 8 * 4 * width**2
    return 8 * 3 * problem.n_rows * min(width, problem.n_rows, 4096)


class Ipm:
    name = "ipm"
    capabilities = Capabilities(
        description="qpsvm's primal-dual interior-point method, for few features or low rank",
        memory=_memory,
        stoppable=True,
        warm_start=True,
        needs_separable=True,
        merge_duplicates=True,
        imports=("qpsvm.backends.ipm.central_path",),
    )

    def solve(self, problem: Problem, request: Request) -> Answer:
        from qpsvm.backends.ipm.central_path import solve_through_factor

        return solve_through_factor(problem, request)


BACKENDS = [Ipm()]
