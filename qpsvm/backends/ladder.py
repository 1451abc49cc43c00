"""Ladders: the settings at which a solver is run to find its time to each accuracy.

Solvers mean different things by a tolerance, so giving them all the same one is not fair. Each is
run from loose settings to tight ones, and is credited with its quickest run that verifies. The
method is that of benchopt (Moreau et al., 2022).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from qpsvm.backends.options import is_tuned

if TYPE_CHECKING:
    from qpsvm.backends.protocol import Backend


@dataclass(frozen=True)
class Rung:
    """One run of a ladder.

    Parameters
    ----------
    aim : float, optional
        The `tol` of the backend's request. By default it is the tolerance of the verifier.
    options : mapping
        Native options, such as the solver's own tolerances or a cap on its iterations.
    capped : bool
        The options cap the iterations, so a run that ends at its limit does not end the ladder.

    Examples
    --------
    >>> ladder = tuple(Rung(options={"max_iter": 4**k}, capped=True) for k in range(2, 9))
    """

    aim: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    capped: bool = False


# For a backend that declares no ladder. It goes well below 1e-9, since a solver's own measure of
# error can be far smaller than its duality gap.
DEFAULT_LADDER = tuple(Rung(float(f"1e-{digits}")) for digits in (1, 3, 5, 6, 8, 9, 11, 13))


def rungs(backend: Backend, options: Mapping[str, Any] | None = None) -> list[Rung]:
    """Return the backend's distinct runs, loosest first, with the caller's options on top."""
    options = dict(options or {})
    if not is_tuned(options):
        return [Rung(options=options)]
    distinct: list[Rung] = []
    for rung in backend.capabilities.ladder:
        merged = Rung(rung.aim, {**rung.options, **options}, rung.capped)
        if merged not in distinct:
            distinct.append(merged)
    return distinct or [Rung(options=options)]
