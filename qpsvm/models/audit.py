"""Verify a trained decision rule against the problem that it is said to solve.

What is checked is the numbers that the rule predicts with, never a certificate stored beside them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.text import html_block
from qpsvm.data.building import problem_of_kind
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.models.libsvm_layout import coefficients_by_function
from qpsvm.solving.verification import verify
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.one_vs_one import class_pairs
from qpsvm.svm.problem import SVMProblem

_PAIRS_NAMED = 10
# A solver's default tolerance leaves a gap below this, and a wrong problem seldom does.
_NEARLY_OPTIMAL = 0.01
# Other weights are suggested only if they shrink the gap by this factor.
_CLEARLY_BETTER = 20


@dataclass(frozen=True, eq=False)
class Training:
    """The problem that a rule is said to solve. X is scaled, and y is None for one class."""

    kind: str
    parameters: Mapping[str, float]
    kernel: Kernel
    X: Matrix
    y: NDArray[Any] | None
    weights: Floats

    def problem(self, rows: Indices | None = None) -> SVMProblem:
        """The problem on all rows, or on some of them."""
        X, y, weights = self.X, self.y, self.weights
        if rows is not None and y is not None:
            X = X[rows][:, rows] if isinstance(self.kernel, Precomputed) else X[rows]
            y, weights = y[rows], weights[rows]
        return problem_of_kind(self.kind, X, y, self.parameters, self.kernel, weights)

    def __str__(self) -> str:
        parameters = ", ".join(f"{name}={value:g}" for name, value in self.parameters.items())
        return f"{self.kind} on {self.X.shape[0]} x {self.X.shape[1]}, {parameters}, {self.kernel}"


@dataclass(frozen=True, eq=False, repr=False)
class PairCertificates:
    """The certificates of a model of three or more classes, one for each pair.

    Attributes
    ----------
    certificates : dict
        From a pair of labels to its certificate, whose rows count within those two classes.
    ok, gap
        Whether every pair is optimal, and the largest gap.
    """

    certificates: dict[tuple[Any, Any], SVMCertificate]
    hints: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return all(certificate.ok for certificate in self.certificates.values())

    @property
    def gap(self) -> float:
        return max(certificate.gap for certificate in self.certificates.values())

    def __repr__(self) -> str:
        return f"PairCertificates({len(self.certificates)} pairs, ok={self.ok}, gap={self.gap:.1e})"

    def __str__(self) -> str:
        found = self.certificates
        ranked = sorted(found, key=lambda pair: (found[pair].ok, -found[pair].gap))
        failed = [f"{a} and {b}" for a, b in ranked if not found[a, b].ok]
        verdict = f"All {len(found):,} pairs of classes are optimal."
        if failed:
            more = "; ..." if len(failed) > _PAIRS_NAMED else "."
            verdict = (
                f"{len(failed):,} of {len(found):,} pairs of classes are NOT optimal: "
                f"{'; '.join(failed[:_PAIRS_NAMED])}{more}"
            )
        heading = "The worst pair is {} and {}:".format(*ranked[0])
        hints = [f"Hint: {hint}" for hint in self.hints]
        return "\n".join([verdict, heading, str(found[ranked[0]]), *hints])

    def _repr_html_(self) -> str:
        return html_block(str(self))


def audit(
    rule: DecisionRule, training: Training, tol: float, *, check_w: bool = False
) -> SVMCertificate | PairCertificates:
    """Verify a rule whose `support` numbers the training rows and whose `classes` are y's.

    With `check_w`, a linear rule's own w is verified, not the one that its coefficients give.
    """
    found = _certified(rule, training, tol, check_w)
    if found.ok or training.kind != "c-svc":
        return found
    hint = _class_weight_hint(rule, training, found, tol)
    return replace(found, hints=(hint,)) if hint else found


def _certified(
    rule: DecisionRule, training: Training, tol: float, check_w: bool
) -> SVMCertificate | PairCertificates:
    coefficients, b = coefficients_by_function(rule.coefficients, rule.n_support), rule.b
    certificates = {}
    for function, (pair, rows) in enumerate(_functions(rule, training)):
        problem = training.problem(rows)
        by_row = np.zeros(len(training.weights))
        by_row[rule.support] = dense(coefficients[[function]])[0]
        by_row = by_row if rows is None else by_row[rows]
        factor = _factor(problem, by_row, pair)
        alpha = factor * by_row if pair is None else factor * by_row * problem.y
        w = None
        if check_w and problem.linear and rule.w is not None:
            w = factor * dense(rule.w[[function]])[0]
        certificates[pair] = verify(problem, alpha, factor * b[function], w, tol=tol)
    if len(certificates) == 1:
        return next(iter(certificates.values()))
    return PairCertificates(certificates)


def _functions(rule: DecisionRule, training: Training) -> Iterator[tuple[Any, Indices | None]]:
    """Yield each decision function's pair of labels and its rows. None stands for all rows."""
    if rule.classes is None:
        yield None, None
        return
    labels = rule.classes.tolist()
    members = [training.y == label for label in labels]
    for earlier, later in zip(*class_pairs(len(labels)), strict=True):
        in_pair = members[earlier] | members[later]
        yield (labels[earlier], labels[later]), None if in_pair.all() else np.flatnonzero(in_pair)


def _factor(problem: SVMProblem, coefficients: Floats, pair: tuple[Any, Any] | None) -> float:
    """What a rule's function must be multiplied by to be in the problem's sign and scale."""
    sign = -1.0 if pair is not None and pair[0] > pair[1] else 1.0
    if problem.kind != "nu-svc" or not coefficients.any():
        return sign
    # LIBSVM divides the answer of a nu-SVC by its margin. Before that, alpha sums to nu * weights.
    return sign * problem.parameters["nu"] * problem.sample_weight.sum() / abs(coefficients).sum()


def _class_weight_hint(
    rule: DecisionRule, training: Training, found: SVMCertificate | PairCertificates, tol: float
) -> str:
    """Say so if the rule fits much better when each class has the bound that its alpha reaches."""
    assert rule.classes is not None and training.y is not None
    C, weights = training.parameters["C"], training.weights[rule.support]
    if np.isinf(C) or not weights.all():
        return ""
    shares = abs(rule.coefficients).max(axis=0, initial=0) / (C * weights)
    is_short = _classes_short_of_margin(rule, found)
    factors = {}
    for label in rule.classes.tolist():
        largest = shares[training.y[rule.support] == label].max(initial=0)
        # A class with no row inside its margin fits every bound that its alpha stays under.
        factors[label] = float(largest if label in is_short else max(largest, 1))
    if min(factors.values()) == 0 or np.allclose(list(factors.values()), max(factors.values())):
        return ""  # Equal factors are another C, for which the certificate has its own hint.
    by_row = np.array([factors.get(label, 1.0) for label in training.y.tolist()])
    refit = _certified(rule, replace(training, weights=training.weights * by_row), tol, False)
    if not refit.ok and not refit.gap < min(_NEARLY_OPTIMAL, found.gap / _CLEARLY_BETTER):
        return ""
    bounds = ", ".join(f"{C * factor:.6g} in class {label}" for label, factor in factors.items())
    outcome = "it is optimal" if refit.ok else f"its gap is {refit.gap:.1e}"
    return (
        f"This looks like the answer for class weights: C times the weight is {bounds}, and with "
        f"those {outcome}. Verify with the `C` and the `class_weight` that were used to train."
    )


def _classes_short_of_margin(
    rule: DecisionRule, found: SVMCertificate | PairCertificates
) -> set[Any]:
    """The labels that have a row clearly inside the margin, whose alpha is then at its bound."""
    assert rule.classes is not None
    if isinstance(found, PairCertificates):
        certificates = found.certificates
    else:
        certificates = {tuple(rule.classes.tolist()): found}
    return {
        label
        for pair, certificate in certificates.items()
        for label, side in zip(sorted(pair), (-1, 1), strict=True)
        if (certificate.slacks[certificate.y == side] > _NEARLY_OPTIMAL).any()
    }
