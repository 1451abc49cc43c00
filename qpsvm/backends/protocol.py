"""What a backend is given, and what it returns. It never judges or polishes its own answer."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from qpsvm.backends.ladder import DEFAULT_LADDER, Rung
from qpsvm.backends.options import POSITIVE, check_options
from qpsvm.base.arrays import Floats
from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status

QP_KIND = "qp"
SVM_KINDS = "c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"
ALL_KINDS = *SVM_KINDS, QP_KIND


@dataclass(frozen=True)
class Capabilities:
    """What a backend supports, and what it costs.

    Parameters
    ----------
    description : str
        One line for the list of backends.
    kernels : tuple of str
        The kernels that it takes.
    hard_margin : bool
        Whether it takes an infinite C.
    practical_rows : float
        Above this many rows of an SVM, or variables of a QP, `compare` skips it.
    memory : callable, optional
        Takes the problem, and returns the bytes of the matrices that it would build.
    stoppable : bool
        It watches the request's deadline.
    warm_start : bool
        It uses the request's start.
    needs_separable : bool
        It would not return on a hard margin that does not exist, so it is not run on one.
    merge_duplicates : bool
        Presolve may merge equal rows into one, with the sum of their bounds.
    imports : tuple of str
        Heavy modules, which are loaded before the clock starts.
    extra : str
        The extra of qpsvm that installs those modules, if they are optional.
    kinds : tuple of str
        The problems that it takes, out of "c-svc", "nu-svc", "epsilon-svr", "nu-svr",
        "one-class" and "qp".
    ladder : tuple of Rung
        Its settings from loose to tight. The default ladder varies the request's `tol`.
    presolves : bool
        It solves `problem.dual` as it is, rows of weight zero included, and its b is the
        intercept about `problem.gram.origin`. Our own backends do.

    Examples
    --------
    >>> capabilities = Capabilities("My solver", kinds=("c-svc", "epsilon-svr"), stoppable=True)
    """

    description: str = ""
    kernels: tuple[str, ...] = ("linear", "poly", "rbf", "precomputed")
    hard_margin: bool = True
    practical_rows: float = math.inf
    memory: Callable[[Any], float] | None = None
    stoppable: bool = False
    warm_start: bool = False
    needs_separable: bool = False
    merge_duplicates: bool = False
    imports: tuple[str, ...] = ()
    extra: str = ""
    kinds: tuple[str, ...] = ("c-svc",)
    ladder: tuple[Rung, ...] = DEFAULT_LADDER
    presolves: bool = False

    def unsupported(self, problem: Any) -> str | None:
        """Return why the backend cannot take this problem at any size, if it cannot."""
        if problem.kind not in self.kinds:
            return f"it takes only {', '.join(self.kinds)} problems, not {problem.kind}"
        if problem.kind == QP_KIND:
            return None
        if problem.kernel.name not in self.kernels:
            return f"it does not support the {problem.kernel.name} kernel"
        if problem.hard_margin and not self.hard_margin:
            return "it does not support a hard margin"
        return None


@dataclass(frozen=True, eq=False)
class Answer:
    """A backend's own answer to the problem that it was given. Only `alpha`, or `x`, is needed.

    Parameters
    ----------
    alpha : array of shape (n_rows,)
        An SVM's multipliers: 0 or more, but signed for regression.
    b : float, optional
        By default the verifier takes the best intercept for w.
    w : array of shape (n_features,), optional
        For the linear kernel only. By default it is built from alpha.
    solver_status : str
        The solver's own word. It is shown, and nothing is decided by it.
    claims_success : bool
        Whether that word means that the problem is solved.
    stopped : Status, optional
        `TIME_LIMIT` or `ITERATION_LIMIT` if a limit ended the run, `FAILED` if there is no answer.
    iterations : int, optional
    method : str
        What ran, for a backend that has several methods.
    build_seconds : float
        The part of the time that went into building the solver's input.
    options : mapping
        The native options in effect.
    retry : callable, optional
        Makes another try from a given alpha. It is called if this answer does not verify.
    gram : Gram, optional
        A copy of `problem.gram` that has cached lines of K, which spares the verifier their work.
    x, y, z, z_box : arrays, optional
        A QP's variables and multipliers. The verifier finds the multipliers that are left out.
    claims : Status, optional
        `INFEASIBLE` or `UNBOUNDED`, if the solver says so. The arrays may then hold its ray.
    certificate : Certificate, optional
        For qpsvm's `auto`, which verifies as it goes. That of any other backend is ignored.

    Examples
    --------
    >>> answer = Answer(np.array([0.25, 0, 0.25]), b=-2.0, solver_status="converged")
    >>> answer = Answer(x=np.array([0.0, 1.0]), iterations=7)
    """

    alpha: Floats = field(default_factory=lambda: np.zeros(0))
    b: float | None = None
    w: Floats | None = None
    solver_status: str = ""
    claims_success: bool = True
    stopped: Status | None = None
    iterations: int | None = None
    method: str = ""
    build_seconds: float = 0.0
    options: Mapping[str, Any] = field(default_factory=dict)
    retry: Callable[[Floats], Answer | None] | None = None
    gram: Any = None
    x: Floats | None = None
    y: Floats | None = None
    z: Floats | None = None
    z_box: Floats | None = None
    claims: Status | None = None
    certificate: Certificate | None = None

    def but(self, **changes: Any) -> Answer:
        """Return a copy with some fields changed. `dataclasses.replace` takes five times longer."""
        other = object.__new__(Answer)
        vars(other).update(vars(self), **changes)
        return other


@dataclass(frozen=True, eq=False)
class Request:
    """What the caller asks of a backend.

    Attributes
    ----------
    tol : float
        The relative gap to aim for.
    start : array or None
        A feasible alpha for an SVM, or any x for a QP.
    deadline : float
        When to stop, on the clock of `time.monotonic`.
    callback : callable or None
        Takes the `Answer` so far.
    options : mapping
        The caller's native options, which go on top of the backend's own.
    has_optimum : bool
        The problem is believed to have an optimum, so tests of infeasibility can be turned off.
    """

    tol: float = 1e-8
    start: Floats | None = None
    deadline: float = math.inf
    callback: Callable[[Answer], None] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    has_optimum: bool = False

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def options_over(self, **defaults: float) -> dict[str, Any]:
        """Return the defaults, replaced by the options given, which must be positive numbers."""
        if self.options:
            check_options("this backend", self.options, dict.fromkeys(defaults, POSITIVE))
        return defaults | dict(self.options)

    def expired(self) -> bool:
        """Whether the deadline has passed."""
        return time.monotonic() >= self.deadline


@runtime_checkable
class Backend(Protocol):
    """Any object with these members. An SVM that it gets has no row of weight zero.

    `InputError` from `solve` reaches the caller; any other exception becomes the status `failed`.
    """

    @property
    def name(self) -> str: ...

    @property
    def capabilities(self) -> Capabilities: ...

    def solve(self, problem: Any, request: Request) -> Answer: ...
