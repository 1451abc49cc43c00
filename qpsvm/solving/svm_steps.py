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


class SVMSteps:
    """See `Steps`."""

    def __init__(self, problem: SVMProblem, capabilities: Capabilities, presolve: bool) -> None:
        self.problem, self.capabilities, self.presolve = problem, capabilities, presolve
        self.change: Presolve | Unchanged
        if capabilities.presolves:
            self.change = Unchanged(problem)
        else:
            merging = presolve and capabilities.merge_duplicates
            self.change = Presolve(problem, merging, as_stated=not presolve)
        self.given = self.change.problem
        self.witness: Witness | None = None
        self._on_nu = ""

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
        if b is not None and not (type(b) is float and math.isfinite(b)):
            b = float(as_vector(b, "b", 1, "intercept", flatten=True)[0])
        return answer.but(alpha=alpha, b=b, w=w)

    def empty_answer(self) -> Answer:
        return Answer(np.zeros(self.given.n_rows))

    def certify(self, answer: Answer, tol: float) -> SVMCertificate:
        alpha, w = self.change.outer_alpha(answer.alpha), self.change.outer_w(answer.w)
        return certify(self.problem, alpha, answer.b, w, tol, self.change.centred, answer.gram)

    def polish(
        self, answer: Answer, certificate: SVMCertificate, request: Request
    ) -> SVMCertificate:
        problem, conditions = self.problem, certificate.conditions
        if self.witness:
            return certificate
        if certificate.ok:
            return polished(problem, certificate, request.expired)
        if zero := self._zero_if_optimal(certificate):
            return zero
        if all(condition.residual <= NEAR for condition in conditions.values()):
            return polished(problem, certificate, request.expired)
        # A large C magnifies the primal value of an alpha that is nearly right. So an answer that
        # ran to its end is near also if its dual value, or alpha itself, proves to be near.
        is_feasible = max(conditions["box"].residual, conditions["balance"].residual) <= NEAR
        if answer.stopped or not is_feasible or not certificate.alpha.any():
            return certificate
        better = polished(problem, certificate, request.expired)
        near_value = abs(better.dual - certificate.dual) <= NEAR * abs(better.dual)
        near_alpha = abs(better.alpha - certificate.alpha).max() <= NEAR * abs(better.alpha).max()
        return better if near_value or near_alpha else certificate

    def _zero_if_optimal(self, certificate: SVMCertificate) -> SVMCertificate | None:
        """If a tube holds every row, then alpha = 0, and no relative residual shows nearness."""
        problem = self.problem
        if problem.terms.task != "regression":
            return None
        if abs(certificate.alpha).max() > NEAR * problem.bounds.max():
            return None
        zero = certify(problem, np.zeros(problem.n_rows), None, None, certificate.tol)
        return zero if zero.ok else None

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
        if certificate.degenerate and certificate.ok:
            # It takes several solves, and a polished answer asks a second time.
            self._on_nu = self._on_nu or advice_on_nu(self.problem, request.deadline)
            return self._on_nu
        if certificate.extended_precision and not certificate.ok:
            return "The problem is at the limit of float64: scale the features or lower C."
        return ""
