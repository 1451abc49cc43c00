"""The pipeline's steps for an SVM."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.backends import Answer, Capabilities, Request
from qpsvm.base.arrays import Floats
from qpsvm.base.inputs import as_vector
from qpsvm.certificate.status import Status
from qpsvm.dual.feasibility import feasible_beta
from qpsvm.machine.threads import serial_blas
from qpsvm.solving.degeneracy import advice_on_nu
from qpsvm.solving.steps import NEAR
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.presolve import Presolve
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.separability import QUICK_RANK, overlap_weights
from qpsvm.svm.verification import certify, polished
from qpsvm.svm.witness import Witness, verify_witness

# A hard margin has no C to go by, so it is rescaled only if K is this many factors of two from 1.
_EXTREME_DOUBLINGS = 24


class Unchanged:
    """Takes the place of `Presolve` for a backend that does its own."""

    centred = True

    def __init__(self, problem: SVMProblem) -> None:
        self.problem = problem

    def inner_alpha(self, alpha: Floats) -> Floats:
        return alpha

    def outer_alpha(self, alpha: Floats) -> Floats:
        return alpha

    def outer_w(self, w: Floats | None) -> Floats | None:
        return w


def _rescaling_helps(problem: SVMProblem) -> bool:
    """Bringing K to 1 multiplies C by as much. That helps only if C then comes near 1 as well.

    Otherwise it trades large features for a large C and a large objective, on which a general
    solver does worse than on the problem as it was stated.
    """
    typical = float(problem.gram.diagonal[problem.bounds > 0].mean())
    if not typical or "C" not in problem.parameters:
        return False
    doublings = abs(math.log2(typical))
    if problem.hard_margin:
        return doublings > _EXTREME_DOUBLINGS
    return abs(math.log2(typical) + math.log2(problem.bounds.max())) <= doublings / 2


class SVMSteps:
    """See `Steps`."""

    def __init__(self, problem: SVMProblem, capabilities: Capabilities, presolve: bool) -> None:
        self.problem, self.capabilities, self.presolve = problem, capabilities, presolve
        self.change: Presolve | Unchanged
        if capabilities.presolves:
            self.change = Unchanged(problem)
        else:  # Without presolve, nothing is changed but that rows of weight zero are dropped.
            merging = presolve and capabilities.merge_duplicates
            self.change = Presolve(
                problem, merging, presolve and _rescaling_helps(problem), presolve
            )
        self.given = self.change.problem
        self.witness: Witness | None = None

    def start(self, start: Any) -> Floats:
        problem = self.problem
        beta = problem.beta_of(as_vector(start, "start", problem.n_rows))
        return self.change.inner_alpha(
            problem.alpha_of(feasible_beta(problem.dual.variables, beta))
        )

    def screen(self, request: Request) -> bool | None:
        if not self.problem.hard_margin:
            return True
        if not self.presolve and not self.capabilities.needs_separable:
            return None
        with serial_blas():
            self._seek_witness(QUICK_RANK, request)
        return self.witness is None

    def checked(self, answer: Answer) -> Answer:
        given, w, b = self.given, answer.w, answer.b
        if (answer.claims or answer.stopped) and not np.size(answer.alpha):
            return answer.but(alpha=np.zeros(given.n_rows), b=None, w=None)
        alpha = as_vector(answer.alpha, "alpha", given.n_rows)
        if w is not None:
            w = as_vector(w, "w", given.n_features, "features") if given.linear else None
        if b is not None:
            b = float(as_vector(np.ravel(b), "b", 1, "intercept")[0])
        return answer.but(alpha=alpha, b=b, w=w)

    def empty_answer(self) -> Answer:
        return Answer(np.zeros(self.given.n_rows))

    def certify(self, answer: Answer, tol: float) -> SVMCertificate:
        alpha, w = self.change.outer_alpha(answer.alpha), self.change.outer_w(answer.w)
        return certify(self.problem, alpha, answer.b, w, tol, self.change.centred, answer.gram)

    def polish(
        self, answer: Answer, certificate: SVMCertificate, request: Request
    ) -> SVMCertificate:
        if self.witness:
            return certificate
        if certificate.ok or all(c.residual <= NEAR for c in certificate.conditions.values()):
            return polished(self.problem, certificate, request.expired)
        # A large C magnifies the primal value of an alpha that is nearly right. So an answer that
        # ran to its end is near also if its dual value, or alpha itself, proves to be near.
        feasible = all(certificate.conditions[name].residual <= NEAR for name in ("box", "balance"))
        if answer.stopped or not feasible or not certificate.alpha.any():
            return certificate
        better = polished(self.problem, certificate, request.expired)
        near_value = abs(better.dual - certificate.dual) <= NEAR * abs(better.dual)
        near_alpha = abs(better.alpha - certificate.alpha).max() <= NEAR * abs(better.alpha).max()
        return better if near_value or near_alpha else certificate

    def disprove(
        self, answer: Answer, certificate: SVMCertificate, request: Request
    ) -> SVMCertificate | None:
        if not self.problem.hard_margin:
            return None
        if self.witness is None:
            self._seek_witness(None, request)
        if self.witness is None and answer.claims is Status.INFEASIBLE:
            self._try_witness(np.maximum(self.change.outer_alpha(answer.alpha), 0))
        if self.witness is None:
            return None
        of_weights = certify(self.problem, self.witness.weights, None, None, certificate.tol)
        return replace(of_weights, witness=self.witness)

    def _seek_witness(self, most_rank: int | None, request: Request) -> None:
        # The search needs centred rows, whatever the backend sees.
        change = Presolve(self.problem, merge_duplicates=True)
        weights = overlap_weights(change.problem, most_rank, request.expired)
        if weights is not None:
            self._try_witness(change.outer_alpha(weights))

    def _try_witness(self, weights: Floats) -> None:
        witness = verify_witness(self.problem, weights)
        self.witness = witness if witness.ok else None

    def proved_status(self, certificate: SVMCertificate) -> Status | None:
        return Status.INFEASIBLE if certificate.witness else None

    def advice(self, certificate: SVMCertificate, request: Request) -> str:
        if certificate.ok:
            return advice_on_nu(self.problem, request.deadline) if certificate.degenerate else ""
        if certificate.extended_precision:
            return "The problem is at the limit of float64: scale the features or lower C."
        return ""
