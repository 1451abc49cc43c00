"""`agreement`: every answer is verified afresh, then compared with each of the others."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance
from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import Entry
from qpsvm.comparison.pairs import Difference, Pair, Verdict
from qpsvm.comparison.results import Agreement
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.verification import verify


def agreement(
    problem: Problem, answers: Mapping[str, Any], tol: float = 1e-3, *, gap_tol: float = 1e-8
) -> Agreement:
    """Compare answers in hand, pair by pair, as they were before polishing.

    An answer is a `Solution`, an `Entry`, or a dict with alpha and optionally b and w. Two
    answers agree within `tol`, and at least one must verify within `gap_tol`.
    """
    if not isinstance(answers, Mapping):
        raise InputError("answers must be a dict from a name to each answer.")
    judge = _Judge(problem, answers, as_tolerance(tol), as_tolerance(gap_tol))
    with serial_blas():
        pairs = combinations(judge.certificates, 2)
        differences = [difference for pair in pairs for difference in judge.differences(*pair)]
        proof = next(filter(None, map(judge.proof, judge.certificates)), "")
    return Agreement(problem, judge.tol, judge.entries, judge.certificates, differences, proof)


class _Judge:
    def __init__(
        self, problem: Problem, answers: Mapping[str, Any], tol: float, gap_tol: float
    ) -> None:
        self.problem, self.tol, self.gap_tol = problem, tol, gap_tol
        self.entries = {str(name): Entry.of(answer) for name, answer in answers.items()}
        self.certificates = {
            name: self._verified(name, entry)
            for name, entry in self.entries.items()
            if entry.alpha is not None
        }
        self.infeasible = any(certificate.witness for certificate in self.certificates.values())

    def _verified(self, name: str, entry: Entry) -> SVMCertificate:
        try:
            return verify(self.problem, entry.alpha, entry.b, entry.w, self.gap_tol)
        except InputError as error:
            raise InputError(f"The answer {name!r} does not fit this problem: {error}") from None

    def differences(self, first: str, second: str) -> list[Difference]:
        pair = first, second
        if self.infeasible:
            wrong, reason = Status.OPTIMAL, "it claims an optimum, but no hard margin exists"
        else:
            wrong, reason = Status.INFEASIBLE, "it claims that no hard margin exists, without proof"
        blamed = [name for name in pair if self.entries[name].status == wrong]
        if blamed:
            return [Difference(*pair, "objective", math.inf, Verdict.DISAGREE, reason, blamed[0])]
        if self.infeasible:
            return [Difference(*pair, "objective", 0.0, Verdict.AGREE, "no hard margin exists")]
        answers = {name: self.certificates[name] for name in pair}
        return Pair(self.problem, answers, self.tol).differences()

    def proof(self, name: str) -> str:
        """Say what this answer proves about the problem, if anything."""
        own, polished = self.certificates[name], self.entries[name].polished
        if own.witness:
            return f"the witness of {name} proves that no hard margin exists"
        if own.ok:
            return f"{name} is proved optimal, with a gap of {own.gap:.1e}"
        if polished is None or not (refined := self._verified(name, polished)).ok:
            return ""
        # Polishing can mend a wrong answer, which would then vouch for others as wrong as itself.
        moves = Pair(self.problem, {"own": own, "polished": refined}, self.tol).differences()
        if any(move.verdict is Verdict.DISAGREE for move in moves):
            return ""
        return f"{name} matches its polished answer, proved optimal with a gap of {refined.gap:.1e}"
