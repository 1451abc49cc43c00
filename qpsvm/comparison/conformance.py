"""The test that every backend must pass, built in or plugged in. It judges unpolished answers."""

import math
import traceback
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends import Answer, Backend, Request, get_backend
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.comparison import agreement
from qpsvm.kernels import RBF, Kernel, Linear, Polynomial, Precomputed
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution
from qpsvm.svm.classification import Problem

_ROWS = 40


def _sample(
    kernel: Kernel, C: float = 2.0, apart: float = 0.6, sparse: bool = False, **more: Any
) -> Problem:
    """Two clouds, off centre so that a wrong sign of b shows."""
    y = np.where(np.arange(_ROWS) % 3, 1, -1)
    X = np.random.default_rng(0).normal(0.5, size=(_ROWS, 3)) + apart * y[:, None]
    if isinstance(kernel, Precomputed):
        X = (X @ X.T + 1) ** 2 / 9
    return Problem(sp.csr_array(X * (abs(X) > 0.5)) if sparse else X, y, C, kernel, **more)


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _require_right(solution: Solution) -> None:
    _require(solution.has_answer, solution.message)
    problem = solution.problem
    result = agreement(problem, {"this backend": solution, "reference": attempt(problem, "smo")})
    _require(result.agree, f"{result.verdict}\n{solution.unpolished.certificate}")
    _require(solution.status is Status.OPTIMAL, solution.message)


def _solves(build: Callable[[], Problem], backend: Backend) -> None:
    problem = build()
    if not backend.capabilities.unsupported(problem):
        _require_right(attempt(problem, backend))


def _ordinary(backend: Backend) -> Problem:
    kernels = RBF(0.5), Linear(), Polynomial(2, 0.5, 1), Precomputed()
    return _sample(next(k for k in kernels if k.name in backend.capabilities.kernels))


def _ends_without_a_margin(backend: Backend) -> None:
    problem = _sample(Linear(), math.inf, apart=0)
    if not backend.capabilities.unsupported(problem):
        status = attempt(problem, backend, time_limit=10).status
        _require(status is Status.INFEASIBLE, f"The status is {status}, not infeasible.")


def _repeats_itself(backend: Backend) -> None:
    first, second = (attempt(_ordinary(backend), backend, polish=False) for _ in range(2))
    _require(np.array_equal(first.alpha, second.alpha), "Two runs gave different alpha.")


def _refuses_unknown_options(backend: Backend) -> None:
    try:
        attempt(_ordinary(backend), backend, options={"no_such_option": 1})
    except InputError:
        return
    _require(False, "An unknown option was ignored. Call request.options_over(your=defaults).")


def _stops_in_time(backend: Backend) -> None:
    if backend.capabilities.stoppable:
        status = attempt(_ordinary(backend), backend, time_limit=1e-9).status
        _require(status is Status.TIME_LIMIT, f"Past the deadline, the status is {status}.")


def _uses_its_start(backend: Backend) -> None:
    if backend.capabilities.warm_start:
        cold = attempt(_ordinary(backend), backend)
        warm = attempt(cold.problem, backend, start=cold.alpha)
        _require_right(warm)
        if cold.iterations and warm.iterations:
            _require(warm.iterations < cold.iterations, "A start at the optimum saved no step.")


_PROBLEMS: dict[str, Callable[[], Problem]] = {
    "linear kernel": lambda: _sample(Linear()),
    "polynomial kernel": lambda: _sample(Polynomial(2, 0.5, 1)),
    "RBF kernel": lambda: _sample(RBF(0.5)),
    "precomputed kernel": lambda: _sample(Precomputed()),
    "linear hard margin": lambda: _sample(Linear(), math.inf, apart=2),
    "RBF hard margin": lambda: _sample(RBF(2.0), math.inf),
    "sample weights": lambda: _sample(Linear(), sample_weight=np.arange(_ROWS) % 4 / 2),
    "sparse linear": lambda: _sample(Linear(), sparse=True),
    "sparse RBF": lambda: _sample(RBF(0.5), sparse=True),
}
CHECKS: dict[str, Callable[[Backend], None]] = {
    **{name: partial(_solves, build) for name, build in _PROBLEMS.items()},
    "no hard margin": _ends_without_a_margin,
    "same answer twice": _repeats_itself,
    "unknown option": _refuses_unknown_options,
    "deadline": _stops_in_time,
    "warm start": _uses_its_start,
}


class _Traced:
    """The backend, with errors that tell its author where they arose."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.name, self.capabilities = backend, backend.name, backend.capabilities

    def solve(self, problem: Problem, request: Request) -> Answer:
        try:
            return self.backend.solve(problem, request)
        except InputError:
            raise
        except Exception as error:
            raise RuntimeError(traceback.format_exc()) from error


def check_backend(backend: str | Backend) -> None:
    """Raise AssertionError, with every failed check, unless the backend does what it declares."""
    backend, checks_by_failure = _Traced(get_backend(backend)), defaultdict(list)
    for name, check in CHECKS.items():
        try:
            check(backend)
        except (AssertionError, InputError) as failure:
            checks_by_failure[str(failure)].append(f"[{name}]")
    count = sum(map(len, checks_by_failure.values()))
    failures = [f"{' '.join(names)} {failure}" for failure, names in checks_by_failure.items()]
    heading = f"{backend.name} fails {count} of {len(CHECKS)} checks."
    _require(not failures, "\n\n".join([heading, *failures]))
