"""A trained model: the decision rule, and all that is needed to use it on raw rows.

Nothing here imports a solver or scikit-learn, so a process that only predicts starts quickly.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.data import Dataset, Prepared, Scaling, Schema, features_for_model, read_for_model
from qpsvm.data.reading import Source
from qpsvm.data.settings import TARGETS
from qpsvm.kernels import RBF, Precomputed
from qpsvm.models.scores import Accuracy, Score, score
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.one_vs_one import class_scores

if TYPE_CHECKING:
    from qpsvm.certificate import Certificate
    from qpsvm.solving.solution import Solution

UNVERIFIED = "unverified"  # the status of a model that another tool trained


@dataclass(frozen=True)
class StoredCertificate:
    """What the verifier found when the model was trained. The default stands for no check."""

    ok: bool = False
    gap: float = np.nan
    primal: float = np.nan
    dual: float = np.nan
    tol: float = np.nan
    residuals: dict[str, float] = field(default_factory=dict)  # by condition
    notes: tuple[str, ...] = ()  # limits of the proof, as for an indefinite kernel

    @classmethod
    def of(cls, certificates: Sequence[Certificate]) -> Self:
        """Keep the worst of the certificates, of which there is one for each pair of classes."""
        worst = max(certificates, key=lambda certificate: (not certificate.ok, certificate.gap))
        residuals = {name: condition.residual for name, condition in worst.conditions.items()}
        notes = tuple(dict.fromkeys(note for each in certificates for note in each.notes))
        return cls(worst.ok, worst.gap, worst.primal, worst.dual, worst.tol, residuals, notes)


@dataclass(frozen=True, eq=False)
class Predictions:
    """What `Model.predict_file` returns. `score` is None if the file has no usable labels."""

    dataset: Dataset
    labels: NDArray[Any]
    decision_values: Floats
    probabilities: Floats | None
    score: Score | None

    @property
    def n_correct(self) -> int | None:
        return self.score.n_correct if isinstance(self.score, Accuracy) else None

    @property
    def accuracy(self) -> float | None:
        return None if self.n_correct is None else self.n_correct / len(self.labels)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """A trained SVM that predicts from raw rows. `load_model` returns one.

    The methods take an array, a sparse matrix or a data frame, whose columns are matched by name.
    They code categories, fill missing cells and scale as in training. For a precomputed kernel
    they take K(new rows, rows of the training data).

    Attributes
    ----------
    kind : str
        "c-svc", "nu-svc", "epsilon-svr", "nu-svr" or "one-class".
    parameters : dict
        Those of C, nu and epsilon that the kind has. A LIBSVM file holds none.
    status : str
        How training ended, or "unverified" if another tool trained the model.
    certificate : StoredCertificate
        `ok`, `gap`, `primal`, `dual`, `tol`, `residuals` and `notes`, of the worst pair of classes.
    classes : array, or None
        The labels, in the order of the columns of `decision_function` and `predict_proba`.
    rule, w, b
        The decision rule, which acts on scaled rows.

    Examples
    --------
    >>> import qpsvm
    >>> solution = qpsvm.solve(qpsvm.Problem([[-1], [1]], ["no", "yes"]))
    >>> qpsvm.Model.of(solution).predict([[3]]).tolist()
    ['yes']
    """

    rule: DecisionRule
    schema: Schema
    kind: str
    parameters: Mapping[str, float] = field(default_factory=dict)
    scaling: Scaling = field(default_factory=Scaling)
    status: str = UNVERIFIED
    certificate: StoredCertificate = field(default_factory=StoredCertificate)
    backend: str = "libsvm"
    break_ties: bool = False  # a tied vote goes to the class with the larger decision values
    # The remaining fields let `qpsvm verify` pose the training problem again.
    n_rows: int | None = None
    rows: Indices | None = None  # of the data set, if the model was trained on a subset
    sample_weight: Floats | None = None
    class_weights: Floats | None = None  # in the order of `classes`, on top of `sample_weight`

    @classmethod
    def of(cls, solution: Solution, prepared: Prepared | None = None) -> Model:
        """Return a solution's model. `prepared` is the data that its problem was made from."""
        rule, problem = solution.rule, solution.problem
        model = cls(
            rule=rule,
            schema=schema_of(rule, problem.kind),
            kind=problem.kind,
            parameters=dict(problem.parameters),
            status=solution.status,
            certificate=StoredCertificate.of([solution.certificate]),
            backend=solution.backend,
            n_rows=problem.n_rows,
            sample_weight=problem.sample_weight if (problem.sample_weight != 1).any() else None,
        )
        return model if prepared is None else model.trained_on(prepared)

    def trained_on(self, prepared: Prepared) -> Self:
        """Return a copy that has the scaling, the names and the subset of its training data."""
        if prepared.X.shape != (self.n_rows, self.rule.n_features):
            raise InputError(
                f"The prepared data has shape {prepared.X.shape}, but the model was trained on "
                f"{(self.n_rows, self.rule.n_features)}. Pass the data that it was trained on."
            )
        if self.scaling.name != "none":
            raise InputError("The model has a scaling of its own. Leave `prepared` out.")
        rows = prepared.rows if len(prepared.held_out_rows) else None
        return replace(self, schema=prepared.dataset.schema, scaling=prepared.scaling, rows=rows)

    @property
    def classes(self) -> NDArray[Any] | None:
        return None if self.rule.classes is None else self.schema.decode(self.rule.classes)

    @property
    def support_rows(self) -> Indices:
        """Where the support vectors lie in the training data, before any subset was drawn."""
        return self.rule.support if self.rows is None else self.rows[self.rule.support]

    @property
    def w(self) -> Floats | None:
        """The linear kernel's w, or one line for each pair of three or more classes."""
        if self.rule.w is None:
            return None
        return dense(self.rule.w)[0] if len(self.rule.intercepts) == 1 else dense(self.rule.w)

    @property
    def b(self) -> float | Floats:
        return float(self.rule.b[0]) if len(self.rule.intercepts) == 1 else self.rule.b

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label, a target, or +1 for an inlier and -1 for an outlier, for each row."""
        return self.schema.decode(self.rule.map_values(self._predictions, self._scaled(X)))

    def decision_function(self, X: Any) -> Floats:
        """Return f for each row; with three or more classes, scikit-learn's score of each class."""
        return self.rule.map_values(self._decision_values, self._scaled(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability for each row, if the model was trained to give them."""
        return self.rule.predict_proba(self._scaled(X))

    def predict_file(self, source: Source, **options: Any) -> Predictions:
        """Predict the rows of a data file, and score the predictions if it has labels.

        `options` are `missing`, and those of `read_data` that overrule a guess, such as `header`.
        """
        dataset = read_for_model(source, self.schema, **options)
        width = self.schema.n_features
        rule, Z = self.rule, self._scaled(dataset.X[:, :width])
        if dataset.X.shape[1] > width and isinstance(rule.kernel, RBF):
            rule, Z = self._with_unseen_features(Z, dataset.X[:, width:])
        has_probabilities = rule.sigmoids is not None

        def outputs(values: Floats) -> NDArray[Any]:
            # One record for each row, so that a single pass over the kernel gives all three.
            columns = [self._predictions(values), self._decision_values(values)]
            if has_probabilities:
                columns.append(rule.probabilities_from(values))
            layout = [("", column.dtype, column.shape[1:]) for column in columns]
            return np.rec.fromarrays(columns, dtype=layout)

        records = rule.map_values(outputs, Z)
        predicted, values = records["f0"], records["f1"]
        probabilities = records["f2"] if has_probabilities else None
        scored = score(rule.task, predicted, dataset.y)
        return Predictions(dataset, self.schema.decode(predicted), values, probabilities, scored)

    def class_weight_of_rows(self, y: NDArray[Any] | None, n_rows: int) -> Floats:
        weights = np.ones(n_rows)
        if self.class_weights is not None and self.rule.classes is not None:
            for label, weight in zip(self.rule.classes, self.class_weights, strict=True):
                weights[y == label] = weight
        return weights

    def _scaled(self, X: Any) -> Matrix:
        X = features_for_model(X, self.schema)
        if isinstance(self.rule.kernel, Precomputed) and self.rows is not None:
            X = X[:, self.rows]
        return self.rule.matched(self.scaling.apply(X))

    def _with_unseen_features(self, Z: Matrix, unseen: Matrix) -> tuple[DecisionRule, Matrix]:
        """Features that were 0 throughout training add nothing to x.z, but do add to |x - z|^2.

        Only their norm counts, so one more column stands for all of them.
        """
        assert self.rule.vectors is not None
        unseen = sp.csr_array(unseen)
        if self.scaling.name == "log":
            unseen = self.scaling.apply(unseen)
        norms = np.sqrt(unseen.multiply(unseen).sum(axis=1))
        vectors = _with_column(self.rule.vectors, np.zeros(len(self.rule.support)))
        rule = replace(self.rule, vectors=vectors, n_features=self.rule.n_features + 1)
        return rule, rule.matched(_with_column(Z, norms))

    def _predictions(self, values: Floats) -> NDArray[Any]:
        if self.break_ties and values.ndim == 2 and self.rule.classes is not None:
            return self.rule.classes[self._decision_values(values).argmax(axis=1)]
        return self.rule.predictions_from(values)

    def _decision_values(self, values: Floats) -> Floats:
        if values.ndim == 1 or self.rule.classes is None:
            return values
        return class_scores(values, len(self.rule.classes))

    def __repr__(self) -> str:
        parameters = [f"{name}={value:g}" for name, value in self.parameters.items()]
        parts = [self.kind, str(self.rule.kernel), *parameters, f"scale={self.scaling.name!r}"]
        gap = "" if self.status == UNVERIFIED else f", gap={self.certificate.gap:.1e}"
        return f"Model({', '.join(parts)}, {self.status}{gap})"


def schema_of(rule: DecisionRule, kind: str) -> Schema:
    """The schema of a model that was trained on arrays, and knows no file."""
    return Schema(
        rule.n_features,
        rule.feature_names,
        classes=() if rule.classes is None else tuple(sorted(rule.classes.tolist())),
        target=TARGETS[kind],
        precomputed=isinstance(rule.kernel, Precomputed),
    )


def _with_column(X: Matrix, column: Floats) -> Matrix:
    if sp.issparse(X):
        return sp.hstack([X, sp.csr_array(column[:, None])], format="csr")
    return np.column_stack([X, column])
