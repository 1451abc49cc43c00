"""The grid that `qpsvm tune` searches unless the user lists values.

Each range is set relative to the data, so that the units of the features and of the targets do not
matter. The values are powers of two, in steps of 4, as in LIBSVM's grid.py.
"""

import math
from typing import Any

import numpy as np

from qpsvm.data import Prepared
from qpsvm.data.building import kernel_for_rows
from qpsvm.data.settings import REGRESSORS, Settings

# Exponents of 2. Beyond these ranges scores seldom improve, and the fits get much slower.
_C_EXPONENTS = range(-3, 10, 2)
_LINEAR_C_EXPONENTS = range(-9, 6, 2)
_REGRESSION_C_EXPONENTS = range(-5, 6, 2)  # Nearly every row is a support vector, which is slow.
_GAMMA_EXPONENTS = range(-6, 5, 2)  # about the gamma that "scale" comes to
_EPSILON_EXPONENT = -3  # of the targets' standard deviation
_NU_VALUES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7


def default_grid(prepared: Prepared, settings: Settings) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    target_unit = 1.0
    if settings["type"] in REGRESSORS:
        target_unit = float(np.std(prepared.y)) or 1.0
    if settings.applies("epsilon"):
        grid["epsilon"] = _powers(target_unit, [_EPSILON_EXPONENT])
    if settings["kernel"] == "rbf":
        grid["gamma"] = _powers(_scale_gamma(prepared), _GAMMA_EXPONENTS)
    if settings["type"] == "nu-svc":
        grid["nu"] = _feasible_nus(prepared)
    elif settings["kernel"] == "linear":
        inverse_variance = _scale_gamma(prepared) * prepared.X.shape[1]
        grid["C"] = _powers(target_unit * inverse_variance, _LINEAR_C_EXPONENTS)
    elif settings["type"] in REGRESSORS:
        grid["C"] = _powers(target_unit, _REGRESSION_C_EXPONENTS)
    else:
        grid["C"] = _powers(1.0, _C_EXPONENTS)
    return grid


def _powers(unit: float, exponents: Any) -> list[float]:
    nearest = round(math.log2(unit))
    return [2.0 ** (nearest + exponent) for exponent in exponents]


def _scale_gamma(prepared: Prepared) -> float:
    kernel: Any = kernel_for_rows(prepared.X, Settings(kernel="rbf"), None)
    return kernel.gamma


def _feasible_nus(prepared: Prepared) -> list[float]:
    """A pair of classes has no answer above nu = 2 min(n+, n-) / (n+ + n-)."""
    sizes = np.unique(prepared.y, return_counts=True)[1]
    limit = float(2 * sizes.min() / (sizes.min() + sizes.max()))
    return [nu for nu in _NU_VALUES if nu < limit] or [limit / 4, limit / 2]
