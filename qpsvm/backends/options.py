"""A backend's native options: the caller's, checked, on top of our settings."""

import difflib
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from qpsvm.base.errors import InputError


class Values(NamedTuple):
    """The values that an option takes."""

    description: str
    accepts: Callable[[Any], bool]


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


POSITIVE = Values("a number above 0", lambda value: _is_number(value) and value > 0)
NUMBER = Values("a number", _is_number)
COUNT = Values("a whole number above 0", lambda value: _is_number(value, Integral) and value > 0)
WHOLE = Values("a whole number", lambda value: isinstance(value, Integral))
SWITCH = Values("true or false", lambda value: isinstance(value, bool))
ANYTHING = Values("anything", lambda value: True)


def one_of(*choices: Any) -> Values:
    return Values(f"one of {', '.join(map(repr, choices))}", choices.__contains__)


def values_like(defaults: Mapping[str, Any]) -> dict[str, Values]:
    """Infer what each option takes from the type of a solver's own default."""
    by_type = {bool: SWITCH, int: WHOLE, float: NUMBER}
    return {name: by_type.get(type(value), ANYTHING) for name, value in defaults.items()}


def check_options(backend: str, given: Mapping[str, Any], known: Mapping[str, Values]) -> None:
    """Refuse a misspelt option or a value of the wrong kind, which a solver may well ignore."""
    for name, value in given.items():
        if name not in known:
            message = f"{name!r} is not an option of {backend}."
            if guesses := difflib.get_close_matches(str(name), known, 1):
                message += f" Did you mean {guesses[0]!r}?"
            raise InputError(f"{message} Its options are: {', '.join(known) or 'none'}.")
        if not known[name].accepts(value):
            wanted = known[name].description
            raise InputError(f"The option {name} of {backend} must be {wanted}, not {value!r}.")


def is_tuned(given: Mapping[str, Any]) -> bool:
    """Whether our settings apply. `tuned=False` leaves a solver at its own defaults."""
    return bool(given.get("tuned", True))


def in_effect(
    backend: str, given: Mapping[str, Any], tuned: Mapping[str, Any], known: Mapping[str, Values]
) -> dict[str, Any]:
    """Check the options given, and return them on top of our `tuned` settings, if those apply."""
    check_options(backend, given, {**known, "tuned": SWITCH})
    native = {name: value for name, value in given.items() if name != "tuned"}
    return {**tuned, **native} if is_tuned(given) else native
