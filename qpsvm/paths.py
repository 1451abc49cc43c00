"""`path`: one problem at many values of C."""

from collections.abc import Iterable

from qpsvm.backends import Backend
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.solving import attempt, warn_unless_optimal


def path(
    problem: Problem, Cs: Iterable[float], backend: str | Backend = "auto", tol: float = 1e-8
) -> list[Solution]:
    solutions, start = [], None
    for C in Cs:
        solutions.append(attempt(problem.with_C(C), backend, tol, start=start))
        warn_unless_optimal(solutions[-1])
        start = solutions[-1].alpha
    return solutions
