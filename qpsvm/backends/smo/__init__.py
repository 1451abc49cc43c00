"""`smo`: our two-level sequential minimal optimisation, with a Newton finish on the free rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qpsvm.backends.protocol import Answer, Capabilities, Request

if TYPE_CHECKING:
    from qpsvm.svm.classification import Problem


class Smo:
    name = "smo"
    capabilities = Capabilities(
        description="qpsvm's two-level SMO on the dual",
        stoppable=True,
        warm_start=True,
        needs_separable=True,
        merge_duplicates=True,
        imports=("qpsvm.backends.smo.search",),
    )

    def solve(self, problem: Problem, request: Request) -> Answer:
        from qpsvm.backends.smo.search import Search

        return Search(problem, request).run()


BACKENDS = [Smo()]
