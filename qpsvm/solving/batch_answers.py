"""The answers to a batch of tasks: as arrays at once, and as certificates when they are read."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status
from qpsvm.dual.batch import SolvedDuals
from qpsvm.dual.problem import dual_at
from qpsvm.dual.residuals import Figures
from qpsvm.dual.smo.solver import STEPS
from qpsvm.kernels.gram import Gram
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.decision import stacked_w
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.reading import read_findings, summary_of
from qpsvm.svm.tasks import Tasks

# Two columns of the verdicts' figures.
VIOLATION, DEGENERATE = Figures._fields.index("violation"), Figures._fields.index("degenerate")


class Single(NamedTuple):
    """What is kept of a task that went through the pipeline."""

    certificate: SVMCertificate
    status: Status
    message: str
    method: str


class Batch:
    """The answers to some `Tasks`.

    Attributes
    ----------
    coefficients, fitted_values : arrays
        Each row's weight in f, and f itself, aligned with `tasks.rows`.
    centred_b, b : arrays
        Each task's intercept about the Gram's origin, and about zero.
    rho : array
        Half the distance between the two levels of a nu model: its margin or its epsilon.
    ok, degenerate, violations, iterations : arrays
        Whether each answer is proved optimal, whether its w is 0, its worst pair's KKT violation,
        and the solver's count of steps.
    """

    def __init__(
        self, model: type[SVMProblem], gram: Gram, tasks: Tasks, tol: float, max_violation: float
    ) -> None:
        self.model, self.gram, self.tasks = model, gram, tasks
        self.tol, self.max_violation = tol, max_violation
        # These outlive `release`.
        self.origin, self.convexity, self.linear = gram.origin, gram.convexity, gram.linear
        self.solved = SolvedDuals(gram, model.build_duals(gram, tasks), tol)
        self.target_offset = model.target_offset(tasks.y)
        self.singles: dict[int, Single] = {}

    def gather_answers(self) -> None:
        """Gather the answers of the compiled route and of the pipeline into arrays."""
        solved, verdicts = self.solved, self.solved.verdicts
        first, last = verdicts.levels[:, 0], verdicts.levels[:, -1]
        self.centred_b = (first + last) / 2 + self.target_offset
        self.rho = (first - last) / 2
        self.ok = verdicts.conclusive > 0
        self.degenerate = verdicts.figures[:, DEGENERATE] > 0
        self.violations = verdicts.figures[:, VIOLATION].copy()
        self.iterations = solved.counts[:, STEPS].astype(int)
        self._per_row = len(solved.beta) // len(self.tasks.rows)  # Regression has two variables.
        beta = solved.beta
        self.coefficients = beta if self._per_row == 1 else beta[::2] + beta[1::2]
        for k, single in self.singles.items():
            certificate = single.certificate
            self.centred_b[k] = certificate.centred_b
            self.rho[k] = certificate.rho or certificate.epsilon or 0
            self.ok[k] = certificate.ok
            self.degenerate[k] = certificate.degenerate
            self.violations[k] = certificate.violation

    @property
    def fitted_values(self) -> Floats:
        duals = self.solved.duals
        # A homogeneous dual has a target only where a linear one-class model has put its offset.
        scores = self.solved.scores - duals.target if duals.homogeneous else self.solved.scores
        values = scores[:: self._per_row] + self.tasks.spread(self.centred_b)
        for k, single in self.singles.items():
            values[self.tasks.span(k)] = single.certificate.values
        return values

    @property
    def b(self) -> Floats:
        if not self.linear or not self.origin.any():
            return self.centred_b
        return self.centred_b - np.array([self.w(k) @ self.origin for k in range(len(self.tasks))])

    def w(self, k: int) -> Floats:
        """Return the w of task k, for the linear kernel."""
        if k in self.singles:
            w = self.singles[k].certificate.w
            assert w is not None
            return w
        offset = self._w_offset(k)
        return self._dual_w(k) if offset is None else self._dual_w(k) + offset

    def stacked_w(self, chosen: Indices) -> Matrix:
        """Return the w of each chosen task as a line of one matrix, which is sparse if X is."""
        X, tasks = self.gram.X, self.tasks
        has_own_w = not self.singles.keys().isdisjoint(chosen.tolist())
        if len(chosen) == 1 or has_own_w or self._w_offset(chosen[0]) is not None:
            return stacked_w(map(self.w, chosen.tolist()), X)
        shape = len(tasks), X.shape[0]
        return sp.csr_array((self.coefficients, tasks.rows, tasks.starts), shape)[chosen] @ X

    def _dual_w(self, k: int) -> Floats:
        span = self.tasks.span(k)
        support = np.flatnonzero(self.coefficients[span])
        return self.gram.X[self.tasks.rows[span][support]].T @ self.coefficients[span][support]

    def _w_offset(self, k: int) -> Floats | None:
        return self.model.w_offset(self.gram, self.solved.duals.totals[k]) if self.linear else None

    def values(self, rows: Indices, tasks: slice | Indices = slice(None)) -> Floats:
        """Return f of some tasks on these rows of the Gram, one line for each task."""
        chosen = np.arange(len(self.tasks))[tasks]
        known = self.solved.all_products
        if known is not None and self.singles.keys().isdisjoint(chosen.tolist()):
            return known[tasks].take(rows, axis=1) + self.centred_b[chosen, None]
        with serial_blas():
            if self.linear:
                sums = dense(self.stacked_w(chosen) @ self.gram.X[rows].T)
            else:
                sums = self.solved.products(rows, chosen, self.solved.beta)
        return sums + self.centred_b[chosen, None]

    def release(self) -> None:
        """Let go of K and, unless the kernel is linear, of X. `values` no longer works then."""
        del self.solved.gram, self.solved.all_products
        if not self.linear:
            del self.gram

    def status(self, k: int) -> Status:
        return self.singles[k].status if k in self.singles else Status.OPTIMAL

    def statuses(self) -> list[Status]:
        statuses = [Status.OPTIMAL] * len(self.tasks)
        for k, single in self.singles.items():
            statuses[k] = single.status
        return statuses

    def message(self, k: int) -> str:
        return self.singles[k].message if k in self.singles else ""

    def certificate(self, k: int) -> SVMCertificate:
        """Return the certificate of task k, with its rows in the task's order."""
        if k in self.singles:
            return self.singles[k].certificate
        findings = self.solved.findings(k, self._dual_w(k) if self.linear else None)
        variables, y = dual_at(self.solved.duals, k), self.tasks.y[self.tasks.span(k)]
        return read_findings(
            self.model.terms,
            variables,
            findings,
            y,
            self.target_offset,
            self._w_offset(k),
            self.origin,
            self.convexity,
        )

    def summaries(self) -> list[Certificate]:
        """Return each task's certificate without its rows."""
        hard = np.isinf(self.tasks.parameters.get("C", np.zeros(len(self.tasks)))).tolist()
        return [
            self.singles[k].certificate.summary()
            if k in self.singles
            else summary_of(self.model.terms, Figures(*figures), self.tol, hard[k], self.convexity)
            for k, figures in enumerate(self.solved.verdicts.figures.tolist())
        ]

    def problem(self, k: int) -> SVMProblem:
        """Return task k as a problem of its own."""
        gram, span = self.gram, self.tasks.span(k)
        rows = self.tasks.rows[span]
        if not np.array_equal(rows, gram.all_rows):
            X = gram.given_X[np.ix_(rows, rows)] if gram.precomputed else gram.given_X[rows]
            gram = gram.changed(X, gram.kernel, origin=gram.origin)
        parameters = {name: float(values[k]) for name, values in self.tasks.parameters.items()}
        classes = np.array([-1, 1]) if self.model.terms.task == "classification" else None
        return self.model.on_gram(
            gram, self.tasks.y[span], self.tasks.weights[span], parameters, classes
        )
