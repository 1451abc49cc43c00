"""Why an answer fails: the usual slips, each confirmed by undoing it and verifying again."""

import math
from collections.abc import Callable
from contextlib import suppress

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem

_NEARLY_OPTIMAL = 0.01  # a solver's default tolerance leaves residuals below this
_CLEARLY_BETTER = 20  # undoing a slip must shrink the largest residual by this factor


def find_slips(
    problem: SVMProblem,
    certificate: SVMCertificate,
    check: Callable[[SVMProblem, Floats, float | None], SVMCertificate],
    b: float | None,
) -> tuple[str, ...]:
    """Hints for a failed certificate. `check(problem, alpha, b)` certifies; b is as given."""
    hints, alpha = [], certificate.alpha
    signings = ("y", alpha * problem.y), ("-y", -alpha * problem.y)
    for name, signed in signings if problem.terms.task == "classification" else ():
        if signed.min() > -1e-3 * signed.max() and alpha.min() < -1e-3 * signed.max():
            hints.append(
                f"alpha seems to be multiplied by {name}, like LIBSVM's coefficients and "
                "scikit-learn's dual_coef_. Pass its absolute values."
            )
            alpha = signed
            certificate = check(problem, alpha, b)

    # With b left free, a wrong b cannot hide a wrong C.
    free = certificate if b is None else check(problem, alpha, None)
    used = problem.bounds > 0
    C = float((abs(alpha[used]) / problem.sample_weight[used]).max())
    own_C = problem.parameters.get("C")
    if own_C and not free.ok and not math.isclose(C, own_C, rel_tol=1e-4):
        with suppress(InputError):  # no problem can have such a C
            other = problem.with_C(C)
            refit = check(other, alpha, None)
            separated = refit.slacks[used].max() < _NEARLY_OPTIMAL  # then any larger C fits too
            if _mends(refit, free) and not (separated and own_C > C):
                or_more = " or more" if separated else ""
                hints.append(
                    f"This looks like the answer for another C: {C:.6g}{or_more}, not "
                    f"{own_C:g}. Verify with the C that was used to solve."
                )
                problem, free = other, refit
                certificate = free if b is None else check(problem, alpha, b)

    if b is not None and not certificate.ok:
        if _mends(flipped := check(problem, alpha, -b), certificate):
            hints.append(
                f"The sign of b seems to be wrong: {-b:.8g} fits. Here f(x) = w.x + b, so b is "
                "minus LIBSVM's rho."
            )
            certificate = flipped
        elif _mends(free, certificate):
            hints.append(f"alpha fits, but b does not: it should be {free.b:.8g}, not {b:.8g}.")
            certificate = free

    if certificate.ok:
        return (*hints, "With that mended, the answer is optimal.") if hints else ()
    if (worst := _worst(certificate)) <= _NEARLY_OPTIMAL:
        hints.append(
            f"{'With that mended, the' if hints else 'The'} answer is close: it would pass at a "
            f"tol of {10.0 ** math.ceil(math.log10(worst)):g}. Tighten the solver's tolerance, "
            "and save every digit."
        )
    return tuple(hints)


def _worst(certificate: SVMCertificate) -> float:
    """The least tol at which every condition holds. Stationarity is held to sqrt(tol)."""
    residuals = [
        c.residual * c.residual if name == "stationarity" else c.residual
        for name, c in certificate.conditions.items()
    ]
    return math.inf if any(map(math.isnan, residuals)) else max(residuals)


def _mends(after: SVMCertificate, before: SVMCertificate) -> bool:
    return after.ok or _worst(after) < min(_NEARLY_OPTIMAL, _worst(before) / _CLEARLY_BETTER)
