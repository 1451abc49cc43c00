"""`compare`: solve one problem with several backends, and judge the answers."""

from collections.abc import Iterable, Mapping
from typing import Any

from qpsvm.backends import Backend, get_backend
from qpsvm.backends.admission import refusal
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance
from qpsvm.comparison.entry import SKIPPED, Entry
from qpsvm.comparison.judging import agreement
from qpsvm.comparison.results import Comparison
from qpsvm.solving.pipeline import attempt
from qpsvm.svm.classification import Problem

STANDARD_BACKENDS = "cvxpy-primal", "cvxopt-dual", "slsqp-dual", "smo"
_PRACTICAL_BYTES = 1 << 30


def skip_reason(problem: Problem, backend: str | Backend) -> str | None:
    """Return why `compare` leaves this backend out, if it does."""
    backend = get_backend(backend)
    capabilities, rows = backend.capabilities, int((problem.bounds > 0).sum())
    if rows > capabilities.practical_rows:
        return f"{rows:,} rows are above its practical size of {capabilities.practical_rows:,.0f}"
    if reason := refusal(problem, backend):
        return reason
    # A kernel or many features can make few rows a large QP.
    if capabilities.memory and (size := capabilities.memory(problem)) > _PRACTICAL_BYTES:
        return f"its matrices would take {size / 2**30:,.1f} GiB, above the practical size of 1 GiB"
    return None


def compare(
    problem: Problem,
    backends: Iterable[str | Backend] = STANDARD_BACKENDS,
    *,
    tol: float = 1e-8,
    time_limit: float | None = None,
    agreement_tol: float = 1e-3,
    options: Mapping[str, Mapping[str, Any]] | None = None,
) -> Comparison:
    """Solve with each backend, and compare their own answers. One that fails stops no other.

    `tol` and `time_limit` hold for each solve. `options` has native options by backend name.
    """
    chosen = list(map(get_backend, [backends] if isinstance(backends, str) else backends))
    names, options = [backend.name for backend in chosen], options or {}
    if len(set(names)) < len(names):
        raise InputError(
            f"A backend is named twice in {names}. To compare one with itself, solve twice and "
            "pass both solutions to qpsvm.agreement."
        )
    if strays := [name for name in options if name not in names]:
        raise InputError(f"options must be keyed by backend name, but {strays} are not in {names}.")
    agreement_tol = as_tolerance(agreement_tol)
    solutions, answers = {}, dict[str, Any]()
    for name, backend in zip(names, chosen, strict=True):
        if reason := skip_reason(problem, backend):
            answers[name] = Entry(SKIPPED, reason=reason)
        else:
            answers[name] = solutions[name] = attempt(
                problem, backend, tol, time_limit, options=options.get(name)
            )
    result = agreement(problem, answers, agreement_tol, gap_tol=tol)
    return Comparison(**vars(result), solutions=solutions)
