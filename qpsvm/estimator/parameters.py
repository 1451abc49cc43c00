"""What each constructor parameter may be.

scikit-learn's own validation is private, and takes as long as a whole fit of 100 rows.
"""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError

_KERNELS = "linear", "poly", "rbf", "sigmoid", "precomputed"
_BOOLEAN, _WHOLE = (bool, np.bool_), (int, np.integer)


def _is_real(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return True
    return isinstance(value, _WHOLE) and abs(int(value)) <= sys.float_info.max


def _is_finite(value: Any) -> bool:
    return _is_real(value) and math.isfinite(value)


def _is_positive(value: Any) -> bool:
    return _is_real(value) and value > 0


def _is_boolean(value: Any) -> bool:
    return isinstance(value, _BOOLEAN)


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


# For each parameter: a test, and the words that complete "... must be".
_ALLOWED: dict[str, tuple[Callable[[Any], object], str]] = {
    "C": (_is_positive, "a positive number"),
    "nu": (lambda v: _is_real(v) and 0 < v <= 1, "above 0 and at most 1"),
    "epsilon": (lambda v: _is_finite(v) and v >= 0, "a finite number of 0 or more"),
    "kernel": (
        lambda v: _is_word(v, *_KERNELS) or callable(v),
        f"a function, or one of {', '.join(map(repr, _KERNELS))}",
    ),
    "degree": (lambda v: _is_finite(v) and v >= 0 and v % 1 == 0, "a whole number"),
    "gamma": (
        lambda v: _is_word(v, "scale", "auto") or (_is_finite(v) and v >= 0),
        "a positive number, 'scale' or 'auto'",
    ),
    "coef0": (_is_finite, "a finite number"),
    "tol": (_is_positive, "a positive number"),
    "gap_tol": (lambda v: _is_real(v) and 0 < v < 1, "a relative error above 0 and below 1"),
    "time_limit": (lambda v: v is None or _is_positive(v), "a positive number of seconds, or None"),
    "max_iter": (lambda v: isinstance(v, _WHOLE) and v >= -1, "a whole number, or -1 for no limit"),
    "cache_size": (_is_positive, "a positive number"),
    "shrinking": (_is_boolean, "True or False"),
    "warm_start": (_is_boolean, "True or False"),
    "break_ties": (_is_boolean, "True or False"),
    # "deprecated" is scikit-learn's default since 1.9, and means False.
    "probability": (lambda v: _is_boolean(v) or _is_word(v, "deprecated"), "True or False"),
    "verbose": (lambda v: isinstance(v, _BOOLEAN + _WHOLE) and v >= 0, "True, False or a level"),
    "decision_function_shape": (lambda v: _is_word(v, "ovr", "ovo"), "'ovr' or 'ovo'"),
    "class_weight": (
        lambda v: v is None or isinstance(v, dict) or _is_word(v, "balanced"),
        "a dict from labels to weights, 'balanced' or None",
    ),
    "random_state": (
        lambda v: (
            v is None
            or isinstance(v, np.random.RandomState)
            or (isinstance(v, _WHOLE) and 0 <= v < 2**32)
        ),
        "a whole number from 0 to 2**32 - 1, a RandomState or None",
    ),
}


def check_parameters(values: Mapping[str, Any]) -> None:
    """Raise `InputError` for the first bad value. Names that are no parameters are passed over."""
    for name, value in values.items():
        if name in _ALLOWED and not _ALLOWED[name][0](value):
            raise InputError(f"{name} must be {_ALLOWED[name][1]}, not {value!r}.")
