"""A backend for SVMs is a QP library times a form: `piqp-dual` hands the dual to PIQP."""

import time
from dataclasses import replace

from qpsvm.backends.libraries.adapter import Library
from qpsvm.backends.libraries.clarabel import Clarabel
from qpsvm.backends.libraries.cvxopt import Cvxopt
from qpsvm.backends.libraries.cvxpy import Cvxpy
from qpsvm.backends.libraries.daqp import Daqp
from qpsvm.backends.libraries.highs import Highs
from qpsvm.backends.libraries.osqp import Osqp
from qpsvm.backends.libraries.piqp import Piqp
from qpsvm.backends.libraries.qpsolvers import ThroughQpsolvers
from qpsvm.backends.libraries.scs import Scs
from qpsvm.backends.libraries.slsqp import Slsqp
from qpsvm.backends.protocol import SVM_KINDS, Answer, Backend, Request
from qpsvm.certificate.status import Status
from qpsvm.formulations import Dual, FactoredDual, Form, Primal
from qpsvm.svm.problem import SVMProblem

LIBRARIES = Piqp(), Clarabel(), Osqp(), Scs(), Highs(), Daqp(), Cvxopt(), Slsqp(), Cvxpy()

# An unbounded dual means an infeasible primal, and the other way round.
_CLAIM_ABOUT_PRIMAL = {Status.UNBOUNDED: Status.INFEASIBLE, Status.INFEASIBLE: Status.UNBOUNDED}


class LibraryOnForm:
    """Turns an SVM into a QP, hands that to a library, and reads the answer back."""

    def __init__(self, library: Library, form: type[Form], label: str, rows: float) -> None:
        self.library, self.form, self.name = library, form, f"{library.name}-{label}"
        self.capabilities = replace(
            library.capabilities,
            description=f"{library.description}, on the {label}",
            kinds=SVM_KINDS,
            practical_rows=rows,
            memory=self._memory,
        )

    def _memory(self, problem: SVMProblem) -> float:
        return self.library.memory(self.form.size(problem))

    def solve(self, problem: SVMProblem, request: Request) -> Answer:
        began = time.perf_counter()
        form = self.form(problem)
        qp, for_library = form.as_qp(), _request_for(form, request)
        build_seconds = time.perf_counter() - began
        answer = _read(form, self.library.solve(qp, for_library))
        return answer.but(build_seconds=answer.build_seconds + build_seconds)


def _request_for(form: Form, request: Request) -> Request:
    if request.start is not None:
        request = replace(request, start=form.start(request.start))
    if report := request.callback:
        request = replace(request, callback=lambda answer: report(_read(form, answer)))
    return request


def _read(form: Form, answer: Answer) -> Answer:
    assert answer.x is not None
    alpha, b, w = form.read(answer.x, answer.z, answer.y)
    claims = answer.claims
    if claims and isinstance(form, Dual):
        claims = _CLAIM_ABOUT_PRIMAL[claims]
    return answer.but(alpha=alpha, b=b, w=w, claims=claims, x=None, y=None, z=None, z_box=None)


def backends_of(library: Library) -> list[Backend]:
    """Return the library itself, which takes QPs, and the library on each form of an SVM."""
    dual = FactoredDual if isinstance(library, Cvxpy) else Dual
    return [
        library,
        LibraryOnForm(library, Primal, "primal", library.practical_primal_rows),
        LibraryOnForm(library, dual, "dual", library.practical_dual_rows),
    ]


def further_backends() -> list[Backend]:
    """Return the backends of the other solvers that qpsolvers finds, which imports them all."""
    import qpsolvers

    names = set(qpsolvers.available_solvers) - {library.name for library in LIBRARIES}
    libraries = (
        ThroughQpsolvers(name, name in qpsolvers.sparse_solvers, name in qpsolvers.dense_solvers)
        for name in sorted(names)
    )
    return [backend for library in libraries for backend in backends_of(library)]


BACKENDS = [backend for library in LIBRARIES for backend in backends_of(library)]
