"""`auto` for SVMs: it chooses between `smo` and `ipm`, and switches if one stalls."""

from dataclasses import replace
from typing import Any

from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo import Smo


class Auto:
    name = "auto"
    capabilities = replace(
        Smo.capabilities, description="smo or ipm, by the problem's shape; switches if one stalls"
    )

    def solve(self, problem: Any, request: Request) -> Answer:
        from qpsvm.backends.own_methods import run_auto

        return run_auto(problem, request)


BACKENDS = [Auto()]
