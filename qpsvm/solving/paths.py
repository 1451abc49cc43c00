"""`path`: one problem at many values of C."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from qpsvm.backends import Answer, Backend
from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.solving.pipeline import Run, warn_unless_optimal
from qpsvm.solving.solution import Solution
from qpsvm.svm.classification import Problem, check_is_problem
from qpsvm.svm.verification import kernel_scores

_WIDEST_STEP = 4  # After a larger factor in C, the last answer is no better a start than zero.


def path(
    problem: Problem, Cs: Iterable[float], backend: str | Backend = "auto", tol: float = 1e-8
) -> list[Solution]:
    """Return a solution for each C, in the order given. The problem's own C is not used.

    The values are solved from the smallest up, each from the answer before it. One pass over K
    then serves all the certificates.
    """
    check_is_problem(problem)
    if not isinstance(Cs, Iterable):
        raise InputError(f"Cs must be a list of values of C, not {Cs!r}.")
    problems = [problem.with_C(C) for C in Cs]
    rising = sorted({each.C: each for each in problems}.values(), key=lambda each: each.C)
    solutions = _solve_in_turn(rising, backend, tol)
    for solution in solutions.values():
        warn_unless_optimal(solution)
    return [solutions[each.C] for each in problems]


def _solve_in_turn(
    rising: list[Problem], backend: str | Backend, tol: float
) -> dict[float, Solution]:
    solutions: dict[float, Solution] = {}
    waiting: list[tuple[Run, Answer, Floats]] = []
    run: Run | None = None
    answer, shares = None, np.zeros(0)
    for problem in rising:
        near = run is not None and problem.C / run.problem.C <= _WIDEST_STEP
        run = Run(problem, backend, tol, None, change=run.steps.change.at(problem) if run else None)
        # Once no bound is reached, a larger C changes nothing.
        if answer and answer.claims_success and 0 < shares.max() < 0.99 and not problem.hard_margin:
            answer = replace(answer, iterations=0)
        elif near:
            answer = run.ask_backend(shares * problem.bounds, earlier=answer)
        else:
            answer = run.ask_backend(None)
        alpha = run.steps.change.outer_alpha(answer.alpha)
        # An interior point has no row on a bound until it is polished, and would be a poor start.
        if problem.linear or np.count_nonzero(alpha) == np.count_nonzero(problem.bounds):
            solutions[problem.C] = run.conclude(answer, polish=True)
            alpha = solutions[problem.C].alpha
        else:
            waiting.append((run, replace(answer, resume=None), alpha))
        shares = alpha / np.where(problem.bounds > 0, problem.bounds, 1)
    if waiting:
        shared = kernel_scores(rising[0], [alpha for *_, alpha in waiting])
        for (run, answer, _), scores in zip(waiting, shared, strict=True):
            run.steps.scores = scores
            solutions[run.problem.C] = run.conclude(answer, polish=True)
    return solutions
