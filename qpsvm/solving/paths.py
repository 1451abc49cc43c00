"""`path`: one problem at many values of C, or of nu."""

import time
from collections.abc import Iterable

import numpy as np

from qpsvm.backends import Backend, get_backend
from qpsvm.backends.admission import load_solver
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance
from qpsvm.certificate.status import Status
from qpsvm.solving.batch import solve_batch
from qpsvm.solving.pipeline import attempt, warn_unless_optimal
from qpsvm.solving.solution import Solution, Timings
from qpsvm.svm.problem import SVMProblem, check_is_problem
from qpsvm.svm.tasks import Tasks


def path(
    problem: SVMProblem,
    Cs: Iterable[float] | None = None,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    *,
    nus: Iterable[float] | None = None,
) -> list[Solution]:
    """Solve one problem at many values of C, or of nu.

    With `auto` and `smo`, the values are solved from the smallest up. Each C starts from the
    answer before it where that helps, and one pass over K serves all the certificates.

    Parameters
    ----------
    problem : any of the five SVM problems
        Its own value of the parameter is not used.
    Cs : list of float
        The values of C. A model without a C takes them as its values of nu.
    backend, tol
        As for `solve`.
    nus : list of float, optional
        The values of nu, in place of `Cs`.

    Returns
    -------
    list of Solution
        One for each value, in the order given. Those solved together share their time equally.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[-1], [1]], [0, 1])
    >>> [round(point.objective, 6) for point in qpsvm.path(problem, Cs=[0.25, 1])]
    [0.375, 0.5]
    """
    check_is_problem(problem)
    name, values = ("nu", nus) if Cs is None else (problem.parameter_names[0], Cs)
    if not isinstance(values, Iterable) or (Cs is not None and nus is not None):
        raise InputError(
            f"Cs must be a list of values of C, or else nus one of nu, not {values!r}."
        )
    problems = [problem.with_parameters(**{name: value}) for value in values]
    by_value = dict(sorted({each.parameters[name]: each for each in problems}.items()))
    rising, backend = list(by_value.values()), get_backend(backend)
    if backend.name in ("auto", "smo") and rising:
        found = _solve_together(rising, backend, as_tolerance(tol))
    else:
        found = [attempt(each, backend, tol) for each in rising]
    for solution in found:
        warn_unless_optimal(solution)
    solutions = dict(zip(by_value, found, strict=True))
    return [solutions[each.parameters[name]] for each in problems]


def _solve_together(rising: list[SVMProblem], backend: Backend, tol: float) -> list[Solution]:
    first, count = rising[0], len(rising)
    first.check_unchanged()
    load_solver(backend)
    began = time.perf_counter()
    tasks = Tasks(
        first.n_rows * np.arange(count + 1),
        np.tile(first.gram.all_rows, count),
        np.tile(first.y, count),
        np.tile(first.sample_weight, count),
        {name: np.array([each.parameters[name] for each in rising]) for name in first.parameters},
    )
    batch = solve_batch(type(first), first.gram, tasks, backend, tol)
    timings = Timings(solve=(time.perf_counter() - began) / count)
    return [
        Solution(
            problem=each,
            certificate=batch.certificate(k),
            status=batch.status(k),
            backend=backend.name,
            method=batch.singles[k].method if k in batch.singles else "smo",
            solver_status="converged" if batch.ok[k] else "",
            claim=Status.OPTIMAL if batch.ok[k] else None,
            message=batch.message(k),
            iterations=int(batch.iterations[k]),
            timings=timings,
        )
        for k, each in enumerate(rising)
    ]
