"""How the answer to a dual reads in a model's own terms."""

from collections.abc import Callable
from dataclasses import dataclass

from qpsvm.base.arrays import Floats
from qpsvm.certificate.categories import Category


def fixed_margin(y: Floats, leads: Floats, levels: Floats) -> float:
    return 1.0


def found_margin(y: Floats, leads: Floats, levels: Floats) -> float:
    return max(0.0, float(levels[0] - levels[1]) / 2)


def spread_of_targets(y: Floats, leads: Floats, levels: Floats) -> float:
    return float(abs(y - y.mean()).mean())


def spread_of_values(y: Floats, leads: Floats, levels: Floats) -> float:
    return float(abs(leads).mean())


@dataclass(frozen=True)
class Terms:
    task: str  # "classification", "regression" or "one-class"
    # The formulas of box, balance, stationarity, margin slackness and bound slackness.
    formulas: tuple[str, str, str, str, str]
    # The categories of a row whose alpha is 0, is free, and is at its bound.
    places: tuple[Category, Category, Category]
    # The natural size of f, from y, the rows' leads and the dual's levels. 0 means unknown.
    unit: Callable[[Floats, Floats, Floats], float]
    half_distance: str = ""  # With two groups: the name of half the first level less the second.

    def alpha_of(self, beta: Floats, y: Floats) -> Floats:
        """Return one alpha for each row."""
        # Adding 0 turns -0 into 0.
        return (beta[::2] + beta[1::2] if self.task == "regression" else y * beta) + 0.0
