"""Native options of the solvers that we adapt: the caller's, over our tuned ones."""

import difflib
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from qpsvm.errors import InputError

_KINDS: dict[type, tuple[type, str]] = {
    float: (Real, "a number of 0 or more"),
    int: (Integral, "a whole number of 0 or more"),
    bool: (bool, "true or false"),
    str: (str, "text"),
}


def check_options(backend: str, given: Mapping[str, Any], known: Mapping[str, type]) -> None:
    """Refuse a misspelt option or a value of the wrong kind, which a solver may well ignore."""
    known = {**known, "tuned": bool}
    for name, value in given.items():
        if name not in known:
            guess = "".join(
                f" Did you mean {g!r}?" for g in difflib.get_close_matches(name, known, 1)
            )
            raise InputError(
                f"{backend} has no option {name!r}.{guess} It has: {', '.join(known)}."
            )
        kind, wanted = _KINDS[known[name]]
        if not isinstance(value, kind) or (isinstance(value, Real) and not float(value) >= 0):
            raise InputError(f"The option {name} of {backend} must be {wanted}, not {value!r}.")


def in_effect(given: Mapping[str, Any], tuned: Mapping[str, Any]) -> dict[str, Any]:
    """`tuned=False` leaves the solver at its own defaults, apart from the other options given."""
    native = dict(given)
    return {**(tuned if native.pop("tuned", True) else {}), **native}
