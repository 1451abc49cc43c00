"""How well a model predicts rows whose labels or targets are known."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Accuracy:
    n_correct: int
    n_rows: int

    def summary(self) -> dict[str, float]:
        return {"accuracy": self.n_correct / self.n_rows}

    def __str__(self) -> str:
        percent = 100 * self.n_correct / self.n_rows
        return f"accuracy: {percent:.5g}% ({self.n_correct}/{self.n_rows})"


@dataclass(frozen=True)
class RegressionError:
    rmse: float
    r2: float  # NaN if the targets are all equal

    def summary(self) -> dict[str, float]:
        return {"rmse": self.rmse, "r2": self.r2}

    def __str__(self) -> str:
        return f"root mean squared error: {self.rmse:.6g} (R^2 = {self.r2:.4f})"


@dataclass(frozen=True)
class Outliers:
    n_outliers: int
    n_rows: int

    def summary(self) -> dict[str, float]:
        return {"outliers": self.n_outliers / self.n_rows}

    def __str__(self) -> str:
        percent = 100 * self.n_outliers / self.n_rows
        return f"outliers: {percent:.5g}% ({self.n_outliers}/{self.n_rows})"


Score: TypeAlias = Accuracy | RegressionError | Outliers


def score(task: str, predicted: NDArray[Any], y: NDArray[Any] | None) -> Score | None:
    """Score predictions in the terms of their task. Return None if that needs y and it is None."""
    if task == "one-class":
        return Outliers(int((predicted < 0).sum()), len(predicted))
    if y is None:
        return None
    if task == "classification":
        return Accuracy(int((predicted == y).sum()), len(y))
    mean_square, variance = float(np.mean((predicted - y) ** 2)), float(np.var(y))
    r2 = 1 - mean_square / variance if variance else math.nan
    return RegressionError(math.sqrt(mean_square), r2)
