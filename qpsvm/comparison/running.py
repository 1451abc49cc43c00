"""`compare`: solve one problem with several backends, and judge the answers."""

from collections.abc import Iterable, Mapping
from typing import Any

from qpsvm.backends import Backend, get_backend
from qpsvm.backends.admission import refusal, size_of
from qpsvm.base.errors import InputError
from qpsvm.comparison.checking import AnyProblem
from qpsvm.comparison.entry import SKIPPED, Entry
from qpsvm.comparison.judging import agreement_tolerance, judge
from qpsvm.comparison.results import Comparison
from qpsvm.qp.problem import QP
from qpsvm.solving.pipeline import as_problem, attempt

STANDARD_BACKENDS = "cvxpy-primal", "cvxopt-dual", "slsqp-dual", "smo"
STANDARD_QP_BACKENDS = "piqp", "clarabel", "highs", "daqp"
_PRACTICAL_BYTES = 1 << 30


def skip_reason(problem: AnyProblem, backend: str | Backend) -> str | None:
    """Return why `compare` leaves this backend out, if it does."""
    backend = get_backend(backend, problem.kind)
    capabilities, size = backend.capabilities, size_of(problem)
    if size > capabilities.practical_rows:
        unit = "variables" if isinstance(problem, QP) else "rows"
        return f"{size:,} {unit} are above its practical size of {capabilities.practical_rows:,.0f}"
    if reason := refusal(problem, backend):
        return reason
    # A kernel or many features can make few rows a large QP.
    if capabilities.memory and (need := capabilities.memory(problem)) > _PRACTICAL_BYTES:
        return f"its matrices would take {need / 2**30:,.1f} GiB, above the practical size of 1 GiB"
    return None


def compare(
    problem: Any,
    backends: Iterable[str | Backend] | None = None,
    *,
    tol: float = 1e-8,
    time_limit: float | None = None,
    agreement_tol: float | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    presolve: bool = False,
    polish: bool = False,
) -> Comparison:
    """Solve with each backend, and compare their own answers. One that fails stops no other.

    Parameters
    ----------
    problem : an SVM problem or a QP
    backends : list of names or backends, optional
        The default is cvxpy-primal, cvxopt-dual, slsqp-dual and smo for an SVM, and piqp,
        clarabel, highs and daqp for a QP.
    tol : float
        The accuracy that each backend is asked for, and at which its answer is verified.
    time_limit : float, optional
        Seconds for each solve.
    agreement_tol : float, optional
        Two answers agree within this. The default is 10 * sqrt(tol).
    options : dict, optional
        From a backend's name to its native options.
    presolve, polish : bool
        Give each backend the help that `solve` gives. Without it, a backend gets the problem as it
        was stated, and its status is that of its own answer.

    Returns
    -------
    Comparison
        With `agree`, `at_fault`, `verdict`, `solutions` and `to_frame()`.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem(*qpsvm.load_spambase(n=50, scale="standard"))
    >>> qpsvm.compare(problem, ["cvxopt-dual", "smo"]).agree
    True
    """
    problem = as_problem(problem)
    if backends is None:
        backends = STANDARD_QP_BACKENDS if isinstance(problem, QP) else STANDARD_BACKENDS
    chosen = [backends] if isinstance(backends, str) else list(backends)
    names, options = [get_backend(backend).name for backend in chosen], options or {}
    if len(set(names)) < len(names):
        raise InputError(
            f"A backend is named twice in {names}. To compare one with itself, solve twice and "
            "pass both solutions to qpsvm.agreement."
        )
    if strays := [name for name in options if name not in names]:
        raise InputError(f"options must be keyed by backend name, but {strays} are not in {names}.")
    agreement_tolerance(agreement_tol, tol)  # Refuse a bad one before the solves.
    solutions, answers = {}, dict[str, Any]()
    for name, backend in zip(names, chosen, strict=True):
        if reason := skip_reason(problem, backend):
            answers[name] = Entry(SKIPPED, reason=reason)
        else:
            answers[name] = solutions[name] = attempt(
                problem,
                backend,
                tol,
                time_limit,
                polish,
                presolve=presolve,
                options=options.get(name),
            )
    result = judge(problem, answers, agreement_tol, tol)
    help_given = tuple(name for name, on in {"presolve": presolve, "polish": polish}.items() if on)
    return Comparison(**vars(result), solutions=solutions, help_given=help_given)
