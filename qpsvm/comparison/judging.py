"""`agreement`: every answer is verified afresh, then compared with each of the others."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance
from qpsvm.certificate.status import Status
from qpsvm.comparison.checking import (
    AnyCertificate,
    AnyProblem,
    after_polishing,
    by_quality,
    check,
    check_foreign,
    largest_error,
    refutation,
)
from qpsvm.comparison.differences import Difference, Verdict
from qpsvm.comparison.entry import LIMITS, NO_OPTIMUM, Entry
from qpsvm.comparison.qp_pairs import QPPair
from qpsvm.comparison.results import Agreement, no_optimum
from qpsvm.comparison.svm_pairs import SVMPair
from qpsvm.machine.threads import serial_blas
from qpsvm.qp.problem import QP
from qpsvm.solving.pipeline import as_problem


def agreement(
    problem: Any, answers: Mapping[str, Any], tol: float | None = None, *, gap_tol: float = 1e-8
) -> Agreement:
    """Compare answers in hand, pair by pair, as they were before any polishing.

    Parameters
    ----------
    problem : an SVM problem or a QP
    answers : dict
        From a name to a `Solution`, or to a dict. For an SVM the dict has `alpha`, and optionally
        `b` and `w`. For a QP it has `x`, and optionally `y`, `z` and `z_box`.
    tol : float, optional
        Two answers agree within this. The default is 10 * sqrt(gap_tol).
    gap_tol : float
        The tolerance at which an answer verifies. At least one must.

    Returns
    -------
    Agreement
        With `agree`, `at_fault`, `verdict` and `to_frame()`.

    Examples
    --------
    >>> import qpsvm
    >>> qp = qpsvm.QP([[2.0]], [-4.0], ub=1)
    >>> qpsvm.agreement(qp, {"right": {"x": [1.0]}, "wrong": {"x": [0.5]}}).at_fault
    ('wrong',)
    """
    if not isinstance(answers, Mapping):
        raise InputError("`answers` must be a dict from a name to each answer.")
    return judge(as_problem(problem), answers, tol, gap_tol, own_solves=False)


def agreement_tolerance(tol: float | None, gap_tol: float) -> float:
    """A gap of g leaves w free to about sqrt(g), and the other quantities ten times more."""
    if tol is not None:
        return as_tolerance(tol)
    return float(f"{10 * math.sqrt(as_tolerance(gap_tol)):.1g}")


def judge(
    problem: AnyProblem,
    answers: Mapping[str, Any],
    tol: float | None,
    gap_tol: float,
    own_solves: bool = True,
) -> Agreement:
    """With `own_solves`, the arrays need no checks, and an answer may be polished for a proof."""
    entries = {str(name): Entry.of(answer) for name, answer in answers.items()}
    tol = agreement_tolerance(tol, gap_tol)
    with serial_blas():
        panel = _Judge(problem, entries, tol, as_tolerance(gap_tol), own_solves)
        differences = [_with_limit(one, entries) for one in panel.differences()]
        if not own_solves:
            entries = {name: replace(e, status=panel.status(name)) for name, e in entries.items()}
        return Agreement(problem, tol, entries, panel.certificates, differences, panel.proof())


def _with_limit(difference: Difference, entries: Mapping[str, Entry]) -> Difference:
    if not difference.at_fault:
        return difference
    return replace(difference, limit=LIMITS.get(entries[difference.at_fault].status, ""))


class _Judge:
    def __init__(
        self,
        problem: AnyProblem,
        entries: dict[str, Entry],
        tol: float,
        gap_tol: float,
        own_solves: bool,
    ) -> None:
        self.problem, self.entries, self.tol, self.gap_tol = problem, entries, tol, gap_tol
        self.own_solves = own_solves
        self.certificates: dict[str, AnyCertificate] = {}
        self.refuted: Status | None = None  # infeasible or unbounded, if that is proved
        for name, entry in entries.items():
            try:
                self._verify(name, entry)
            except InputError as error:
                message = f"The answer {name!r} does not fit this problem: {error}"
                raise InputError(message) from None

    def _verify(self, name: str, entry: Entry) -> None:
        if entry.answer is None:
            return
        if entry.status not in NO_OPTIMUM:
            verifier = check if self.own_solves else check_foreign
            self.certificates[name] = verifier(
                self.problem, entry.answer, entry.tol or self.gap_tol
            )
        elif not self.refuted:
            self.refuted = refutation(self.problem, entry.answer, entry.status)

    def status(self, name: str) -> str:
        """The verifier's status for an answer in hand, whatever status came with it."""
        entry, certificate = self.entries[name], self.certificates.get(name)
        if not entry.finished or entry.status == self.refuted:
            return entry.status
        if certificate is not None and certificate.ok:
            return Status.OPTIMAL
        return entry.status if entry.status in LIMITS else Status.INACCURATE

    def _best_first(self) -> list[str]:
        return sorted(self.certificates, key=lambda name: by_quality(self.certificates[name]))

    def differences(self) -> list[Difference]:
        answered = [name for name, entry in self.entries.items() if entry.answer is not None]
        found = [one for pair in combinations(answered, 2) for one in self._between(*pair)]
        if self.refuted or not self.certificates:
            return found
        # An answer that matches the best one is not to blame for the looseness of a third.
        best = self._best_first()[0]
        guilty = {one.at_fault for one in found if best in (one.first, one.second)}
        reason = f"both match {best} as closely as their gaps allow"
        return [
            replace(one, verdict=Verdict.IMPRECISE, reason=reason, at_fault="")
            if one.at_fault and one.at_fault not in guilty
            else one
            for one in found
        ]

    def _between(self, first: str, second: str) -> list[Difference]:
        pair = first, second
        if not self.refuted and all(name in self.certificates for name in pair):
            return self._compared({name: self.certificates[name] for name in pair})
        faults = [
            Difference(*pair, "objective", math.inf, Verdict.DISAGREE, reason, name)
            for name in pair
            if (reason := self._wrong_claim(self.entries[name]))
        ]
        if faults or not all(self.entries[name].claim for name in pair):
            return faults  # A solver that reached no verdict neither agrees nor disagrees.
        assert self.refuted
        reason = no_optimum(self.problem, self.refuted)
        return [Difference(*pair, "objective", 0.0, Verdict.AGREE, reason)]

    def _wrong_claim(self, entry: Entry) -> str:
        if not self.refuted:
            if entry.status in NO_OPTIMUM:
                return f"it claims that {no_optimum(self.problem, entry.status)}, without proof"
            return ""
        if entry.claim == Status.OPTIMAL:
            return f"it claims an optimum, but {no_optimum(self.problem, self.refuted)}"
        return ""

    def _compared(self, pair: Mapping[str, Any]) -> list[Difference]:
        if isinstance(self.problem, QP):
            return QPPair(self.problem, pair, self.tol).differences()
        return SVMPair(self.problem, pair, self.tol).differences()

    def proof(self) -> str:
        """Say what the answers prove about the problem, if anything."""
        if self.refuted:
            return f"a verified witness proves that {no_optimum(self.problem, self.refuted)}"
        best_first = self._best_first()
        for name in best_first:
            if (own := self.certificates[name]).ok:
                return f"{name} is proved optimal, with a gap of {own.gap:.1e}"
        for name in best_first:
            refined = self._polished(name, may_polish=self.own_solves and name == best_first[0])
            if refined and refined.ok and self._matches(self.certificates[name], refined):
                gap = f"{refined.gap:.1e}"
                return f"{name} matches its polished answer, proved optimal with a gap of {gap}"
        return ""

    def _polished(self, name: str, may_polish: bool) -> AnyCertificate | None:
        own = self.certificates[name]
        if answer := self.entries[name].polished:
            return check(self.problem, answer, self.gap_tol)
        if may_polish and len(self.certificates) > 1 and largest_error(own) <= self.tol:
            return after_polishing(self.problem, own)
        return None

    def _matches(self, own: AnyCertificate, refined: AnyCertificate) -> bool:
        """Polishing can mend a wrong answer, which would then vouch for others as wrong."""
        moves = self._compared({"own": own, "polished": refined})
        return all(move.verdict is not Verdict.DISAGREE for move in moves)
