"""Which of our methods runs first, and when the other takes over."""

import math
from dataclasses import replace
from functools import partial

from qpsvm.backends.ipm.central_path import solve_through_factor
from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.smo.search import ONE_BLOCK_ROWS, Search
from qpsvm.base.arrays import Floats, Matrix
from qpsvm.kernels.factor import affordable_rank, explicit_width, factor
from qpsvm.svm.classification import Problem

_WIDEST_LINEAR = 1500
_WIDEST_AT_SMALL_C = 250
_WIDEST_POLYNOMIAL = 150
_FIRST_DOUBT = 3e8  # work, in the units of `smo.block`
_IPM_STEPS = 15  # on all rows, or as many more on fewer


def solve_by_shape(problem: Problem, request: Request) -> Answer:
    if problem.n_rows > ONE_BLOCK_ROWS and _is_narrow(problem):
        answer = solve_through_factor(problem, request)
        retry = partial(_then_smo, problem, request)
        return replace(answer, method="ipm", retry=retry, resume=_smo_first)
    return _smo_first(problem, request)


def _smo_first(problem: Problem, request: Request, earlier: Search | None = None) -> Answer:
    watch = _LowRankWatch(problem, request)
    # With few columns few rows can be free, so Newton steps are cheap. They need float64.
    search = Search(problem, request, watch, earlier, double=_is_narrow(problem))
    answer = search.run()
    if watch.features is not None:
        return _then_ipm(problem, request, answer.alpha, watch.features) or answer
    resume = answer.resume and partial(_smo_first, earlier=search)
    return replace(answer, method="smo", retry=partial(_then_ipm, problem, request), resume=resume)


def _is_narrow(problem: Problem) -> bool:
    widest = _WIDEST_LINEAR
    if not problem.linear:
        widest = min(_WIDEST_POLYNOMIAL, affordable_rank(problem.gram))
    elif problem.bounds.mean() * problem.gram.diagonal.mean() < problem.n_features / 2:
        widest = _WIDEST_AT_SMALL_C  # A small C keeps the dual well conditioned, which suits SMO.
    return explicit_width(problem.gram) <= min(widest, problem.n_rows / 3)


def _then_smo(problem: Problem, request: Request, alpha: Floats) -> Answer:
    return replace(Search(problem, replace(request, start=alpha)).run(), method="ipm, then smo")


def _then_ipm(
    problem: Problem, request: Request, alpha: Floats, features: Matrix | None = None
) -> Answer | None:
    if features is None:
        features = factor(problem.gram, affordable_rank(problem.gram), request.expired)
    if features is None:
        return None
    answer = solve_through_factor(problem, replace(request, start=alpha), features)
    return replace(answer, method="smo, then ipm")


class _LowRankWatch:
    """Once SMO has struggled for as long as `ipm` would need at some rank, look for that rank."""

    def __init__(self, problem: Problem, request: Request) -> None:
        self.gram, self.request = problem.gram, request
        self.next_look = _FIRST_DOUBT
        self.features: Matrix | None = None

    def __call__(self, struggle: float) -> bool:
        if struggle > self.next_look:
            rank = math.isqrt(int(2 * struggle / _IPM_STEPS / len(self.gram.all_rows)))
            most = affordable_rank(self.gram)
            self.next_look = 4 * struggle if rank < most else math.inf
            self.features = factor(self.gram, max(1, min(rank, most)), self.request.expired)
        return self.features is not None
