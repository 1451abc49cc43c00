"""A backend's native options: the caller's, checked, over our tuned ones."""

import difflib
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from qpsvm.base.errors import InputError


class Kind(NamedTuple):
    """The values that an option takes."""

    description: str
    accepts: Callable[[Any], bool]


POSITIVE = Kind("a number above 0", lambda value: isinstance(value, Real) and float(value) > 0)
COUNT = Kind("a whole number above 0", lambda value: isinstance(value, Integral) and int(value) > 0)
SWITCH = Kind("true or false", lambda value: isinstance(value, bool))


def one_of(*choices: Any) -> Kind:
    return Kind(f"one of {', '.join(map(repr, choices))}", choices.__contains__)


def check_options(backend: str, given: Mapping[str, Any], known: Mapping[str, Kind]) -> None:
    """Refuse a misspelt option or a value of the wrong kind, which a solver may well ignore."""
    for name, value in given.items():
        if name not in known:
            guesses = difflib.get_close_matches(str(name), known, 1)
            raise InputError(
                f"{name!r} is not an option of {backend}."
                + "".join(f" Did you mean {guess!r}?" for guess in guesses)
                + f" Its options are: {', '.join(known) or 'none'}."
            )
        if not known[name].accepts(value):
            wanted = known[name].description
            raise InputError(f"The option {name} of {backend} must be {wanted}, not {value!r}.")


def in_effect(
    backend: str,
    given: Mapping[str, Any],
    tuned: Mapping[str, Any],
    known: Mapping[str, Kind] | None = None,
) -> dict[str, Any]:
    """Return the options to run with. `tuned=False` leaves the solver at its own defaults.

    Without `known`, it is for the solver to refuse what it does not know.
    """
    native = dict(given)
    use_tuned = native.pop("tuned", True)
    check_options(backend, {"tuned": use_tuned}, {"tuned": SWITCH})
    if known is not None:
        check_options(backend, native, {**known, "tuned": SWITCH})
    return {**(tuned if use_tuned else {}), **native}
