"""Advice on a nu so small that w = 0: the range of nu that works."""

from typing import Any

import numpy as np

from qpsvm.backends import Request, get_backend
from qpsvm.svm.verification import certify

_BISECTIONS = 6  # They find the least nu that works to within 2% of the range.
_ROUGH_TOL = 1e-4


def _works(problem: Any, nu: float, deadline: float) -> bool:
    """A negative primal value proves that w = 0, whose value is 0, is not optimal."""
    other = problem.with_parameters(nu=nu)
    answer = get_backend("auto").solve(other, Request(_ROUGH_TOL, deadline=deadline))
    certificate = certify(other, answer.alpha, answer.b, answer.w, _ROUGH_TOL)
    return certificate.primal < certificate.dual / 2 < 0


def advice_on_nu(problem: Any, deadline: float) -> str:
    """Say why a nu-SVC or a one-class model is degenerate, and which values of nu are not."""
    cause = "the origin lies inside the data" if problem.classes is None else "the classes overlap"
    head = f"nu = {problem.nu:g} is degenerate: {cause} so much that the optimum has w = 0."
    low, largest = problem.nu, problem.largest_nu(problem.y, problem.sample_weight)
    high = largest
    with np.errstate(all="ignore"):
        if not _works(problem, high, deadline):
            return f"{head} No nu up to {largest:.3g} works either. Try a sharper kernel."
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (low, middle) if _works(problem, middle, deadline) else (middle, high)
    return f"{head} A nu from {high:.3g} to {largest:.3g} works."
