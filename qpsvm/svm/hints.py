"""Why an answer fails: the usual slips, each confirmed by undoing it and verifying again."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem

_NEARLY_OPTIMAL = 0.01  # A solver's default tolerance leaves residuals below this.
_CLEARLY_BETTER = 20  # Undoing a slip must shrink the largest residual by this factor.
_NEGLIGIBLE_SHARE = 1e-3  # of the largest alpha; a smaller one says nothing by its sign
_SAME_SCALE = 1e-4  # Two values of a parameter that are this near are the same.
_LOOSEST_KKT_TEST = 0.1  # in margins; no textbook stops further off
_FEASIBLE = 1e-6  # An SMO keeps its constraints to rounding, and a file to about six digits.

Check = Callable[[SVMProblem, Floats, float | None], SVMCertificate]


@dataclass(frozen=True)
class _Candidate:
    """The user's answer, with the slips that have been found so far undone."""

    check: Check
    problem: SVMProblem
    alpha: Floats
    b: float | None
    certificate: SVMCertificate

    def but(self, **changes: Any) -> "_Candidate":
        changed = replace(self, **changes)
        return replace(changed, certificate=self.check(changed.problem, changed.alpha, changed.b))

    def with_best_b(self) -> "_Candidate":
        """With b left free, a wrong b cannot hide another slip."""
        return self if self.b is None else self.but(b=None)

    @property
    def worst(self) -> float:
        """The least tol at which every condition holds. Stationarity is held to sqrt(tol)."""
        residuals = [
            c.residual * c.residual if name == "stationarity" else c.residual
            for name, c in self.certificate.conditions.items()
        ]
        return math.inf if any(map(math.isnan, residuals)) else max(residuals)

    def mends(self, before: "_Candidate") -> bool:
        limit = min(_NEARLY_OPTIMAL, before.worst / _CLEARLY_BETTER)
        return self.certificate.ok or self.worst < limit


_Slip = tuple[str, _Candidate] | None


def find_slips(
    problem: SVMProblem,
    certificate: SVMCertificate,
    check: Check,
    b: float | None,
    alpha_is_ours: bool = False,
) -> tuple[str, ...]:
    """Return hints for a failed certificate. `check(problem, alpha, b)` certifies any answer.

    If the user gave only w and b, then `alpha_is_ours`, and nothing is said about it.
    """
    if not alpha_is_ours and not certificate.alpha.any():
        return (
            "alpha never moved: every value is 0. Look at the test that selects a row, at the "
            "limits L and H, and at whether the new alpha is stored.",
        )
    candidate, hints = _Candidate(check, problem, certificate.alpha, b, certificate), []
    slips_of_alpha = [] if alpha_is_ours else [_signed_alpha, _scaled_alpha, _other_parameter]
    for find in *slips_of_alpha, _wrong_b:
        if not candidate.certificate.ok and (slip := find(candidate)):
            hint, candidate = slip
            hints.append(hint)
    if candidate.certificate.ok:
        return (*hints, "With that mended, the answer is optimal.")
    subject = "With that mended, the answer" if hints else "The answer"
    if remark := _how_close(candidate):
        hints.append(f"{subject} {remark}")
    if not alpha_is_ours and (remark := _textbook_test(candidate.certificate)):
        hints.append(f"{subject} {remark}")
    return tuple(hints)


def _signed_alpha(given: _Candidate) -> _Slip:
    if given.problem.terms.task != "classification":
        return None
    for name, sign in ("y", 1), ("-y", -1):
        unsigned = sign * given.problem.y * given.alpha
        if given.alpha.min() < -_NEGLIGIBLE_SHARE * unsigned.max() < unsigned.min():
            return (
                f"alpha seems to be multiplied by {name}, like LIBSVM's coefficients and "
                "scikit-learn's dual_coef_. Pass its absolute values."
            ), given.but(alpha=unsigned)
    return None


def _scaled_alpha(given: _Candidate) -> _Slip:
    """Books and libraries scale the answers of nu-SVC and one-class models in several ways."""
    problem = given.problem
    if "C" in problem.parameters or given.alpha.sum() <= 0:
        return None
    total = problem.parameters["nu"] * float(problem.sample_weight.sum())
    factor = total / float(given.alpha.sum())
    if math.isclose(factor, 1, rel_tol=_SAME_SCALE):
        return None
    scaled = given.but(alpha=factor * given.alpha, b=None if given.b is None else factor * given.b)
    if not scaled.with_best_b().mends(given.with_best_b()):
        return None
    return (
        f"The answer seems to be in another scaling. Here alpha sums to nu n = {total:g}, so "
        f"multiply alpha and b by {factor:.8g}."
    ), scaled


def _other_parameter(given: _Candidate) -> _Slip:
    problem, before = given.problem, given.with_best_b()
    if before.certificate.ok:
        return None
    for name, stated in problem.parameters.items():
        value = _IMPLIED[name](problem, given.certificate)
        if math.isclose(value, stated, rel_tol=_SAME_SCALE):
            continue
        try:
            other = given.but(problem=problem.with_parameters(**{name: value}))
        except InputError:  # No problem can have such a value.
            continue
        after = other.with_best_b()
        # If no row has slack, any larger C has the same answer.
        least_margin = after.certificate.margins[problem.bounds > 0].min()
        or_more = name == "C" and least_margin > 1 - _NEARLY_OPTIMAL
        if after.mends(before) and not (or_more and stated > value):
            found = f"{value:.6g} or more" if or_more else f"{value:.6g}"
            return (
                f"This looks like the answer for another {name}: {found}, not {stated:g}. Verify "
                f"with the {name} that was used to solve."
            ), other
    return None


def _implied_C(problem: SVMProblem, certificate: SVMCertificate) -> float:
    used = problem.bounds > 0
    return float((abs(certificate.alpha[used]) / problem.sample_weight[used]).max())


def _implied_nu(problem: SVMProblem, certificate: SVMCertificate) -> float:
    return float(abs(certificate.alpha).sum() / problem.bounds.sum())


def _implied_epsilon(problem: SVMProblem, certificate: SVMCertificate) -> float:
    """The support vectors nearest to f lie on the two edges of the tube."""
    errors, alpha = problem.y - certificate.values, certificate.alpha
    least = _NEGLIGIBLE_SHARE * abs(alpha).max()
    upper, lower = errors[alpha > least], errors[alpha < -least]
    return float(upper.min(initial=math.inf) - lower.max(initial=-math.inf)) / 2


_IMPLIED = {"C": _implied_C, "nu": _implied_nu, "epsilon": _implied_epsilon}


def _wrong_b(given: _Candidate) -> _Slip:
    if given.b is None:
        return None
    if (flipped := given.but(b=-given.b)).mends(given):
        return (
            f"The sign of b seems to be wrong: {-given.b:.8g} fits. Here f(x) = w.x + b, so b is "
            "minus LIBSVM's rho."
        ), flipped
    if (best := given.with_best_b()).mends(given):
        right = best.certificate.b
        return f"Only b does not fit: it should be {right:.8g}, not {given.b:.8g}.", best
    return None


def _power_of_ten_above(value: float) -> float:
    return 10.0 ** math.ceil(math.log10(value))


def _how_close(candidate: _Candidate) -> str:
    if candidate.worst > _NEARLY_OPTIMAL:
        return ""
    return (
        f"is close: it would pass at a tol of {_power_of_ten_above(candidate.worst):g}. Tighten "
        "the solver's tolerance, and save every digit."
    )


def _textbook_test(certificate: SVMCertificate) -> str:
    """A correct SMO stops by this test, and its gap can then still be far above `tol`."""
    conditions, epsilon = certificate.conditions, certificate.kkt_epsilon
    is_feasible = max(conditions["box"].residual, conditions["balance"].residual) <= _FEASIBLE
    is_consistent = conditions["stationarity"].ok
    if not (is_feasible and is_consistent and 0 < epsilon <= _LOOSEST_KKT_TEST * certificate.unit):
        return ""
    return (
        f"meets the textbook's KKT test at epsilon = {_power_of_ten_above(epsilon):g}: no row's "
        f"margin is off by more than {epsilon:.2g}. An SMO that stops there is right; a smaller "
        "epsilon closes the gap."
    )
