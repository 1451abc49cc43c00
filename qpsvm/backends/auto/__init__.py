"""`auto`: chooses between `smo` and `ipm` by the problem's shape, and switches on a stall."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo import Smo

if TYPE_CHECKING:
    from qpsvm.svm.classification import Problem


class Auto:
    name = "auto"
    capabilities = replace(
        Smo.capabilities,
        description="smo or ipm, by the problem's shape; switches if one stalls",
        imports=("qpsvm.backends.auto.policy",),
    )

    def solve(self, problem: Problem, request: Request) -> Answer:
        from qpsvm.backends.auto.policy import solve_by_shape

        return solve_by_shape(problem, request)


BACKENDS = [Auto()]
