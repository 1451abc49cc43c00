"""A trained model: the decision rule, and all that is needed to use it on raw rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, dense
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.data.dataset import Dataset
from qpsvm.data.matching import read_for_model
from qpsvm.data.preparation import Prepared
from qpsvm.data.reading import Source
from qpsvm.data.scaling import Scaling
from qpsvm.data.schema import Schema
from qpsvm.kernels import RBF
from qpsvm.solving.solution import Solution
from qpsvm.svm.decision import DecisionRule


@dataclass(frozen=True)
class StoredCertificate:
    """What the verifier found when the model was trained."""

    ok: bool
    gap: float
    primal: float
    dual: float
    tol: float
    residuals: dict[str, float]  # by condition


@dataclass(frozen=True, eq=False)
class Predictions:
    dataset: Dataset
    labels: NDArray[Any]
    decision_values: Floats
    n_correct: int | None  # None if the file has no labels

    @property
    def accuracy(self) -> float | None:
        return None if self.n_correct is None else self.n_correct / len(self.labels)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`rule`, `w` and `b` act on scaled rows; the methods take raw rows, and scale them."""

    rule: DecisionRule
    scaling: Scaling
    schema: Schema
    certificate: StoredCertificate
    status: Status
    backend: str
    C: float
    n_rows: int
    rows: Indices | None = None  # of the data set, if the model was trained on a subset
    sample_weight: Floats | None = None

    @classmethod
    def of(cls, solution: Solution, prepared: Prepared | None = None) -> Self:
        """`prepared` is what the problem was made from; it brings the scaling and the names."""
        problem, rule, proof = solution.problem, solution.rule, solution.certificate
        if prepared is not None and prepared.X.shape != problem.X.shape:
            raise InputError(
                f"The prepared data has shape {prepared.X.shape}, but the solution's has "
                f"{problem.X.shape}. Pass the data that the problem was made from."
            )
        bare = Schema(rule.n_features, rule.feature_names, classes=tuple(rule.classes.tolist()))
        schema = prepared.dataset.schema if prepared else bare
        residuals = {name: condition.residual for name, condition in proof.conditions.items()}
        return cls(
            replace(rule, feature_names=schema.feature_names),
            prepared.scaling if prepared else Scaling(),
            schema,
            StoredCertificate(proof.ok, proof.gap, proof.primal, proof.dual, proof.tol, residuals),
            solution.status,
            solution.backend,
            problem.C,
            problem.n_rows,
            prepared.rows if prepared and len(prepared.held_out_rows) else None,
            problem.sample_weight if (problem.sample_weight != 1).any() else None,
        )

    @property
    def w(self) -> Floats | None:
        return None if self.rule.w is None else dense(self.rule.w)[0]

    @property
    def b(self) -> float:
        return float(self.rule.b[0])

    def decision_function(self, X: Any) -> Floats:
        """Return f for each row of X. A data frame's columns are matched by name."""
        return self.rule.decision_function(self.scaling.apply(self.rule.matched(X)))

    def predict(self, X: Any) -> NDArray[Any]:
        return self.schema.decode(self._classes_for(self.decision_function(X)))

    def predict_file(self, source: Source) -> Predictions:
        """Predict the rows of a data file, and count those that are right if it has labels."""
        dataset, width = read_for_model(source, self.schema), self.rule.n_features
        values = self.decision_function(dataset.X[:, :width])
        if dataset.X.shape[1] > width and isinstance(kernel := self.rule.kernel, RBF):
            # Features that were 0 throughout training add nothing to x.z, but do to |x - z|^2.
            unseen = dataset.X[:, width:]
            unseen = unseen.log1p() if self.scaling.name == "log" else unseen
            fading = np.exp(-float(kernel.gamma) * unseen.multiply(unseen).sum(axis=1))
            values = self.b + (values - self.b) * fading
        y = self._classes_for(values)
        n_correct = None if dataset.y is None else int((y == dataset.y).sum())
        return Predictions(dataset, self.schema.decode(y), values, n_correct)

    def _classes_for(self, values: Floats) -> NDArray[Any]:
        return self.rule.predictions_from(values)

    def __repr__(self) -> str:
        return (
            f"Model({self.rule.kernel}, C={self.C:g}, scale={self.scaling.name!r}, "
            f"{self.status}, gap={self.certificate.gap:.1e})"
        )
