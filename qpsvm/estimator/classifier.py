"""What `SVC` and `NuSVC` share: one against one, the vote, and probabilities."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.base.errors import InputError
from qpsvm.estimator.answers import Answers
from qpsvm.estimator.base import BaseSVM, FitWarning
from qpsvm.estimator.calibration import Calibration
from qpsvm.estimator.inputs import as_class_labels
from qpsvm.estimator.nu import is_feasible
from qpsvm.estimator.training import ClassPairs, TrainingSet
from qpsvm.kernels.gram import Gram
from qpsvm.svm.classification import infeasible_nu
from qpsvm.svm.one_vs_one import class_scores, winners


def asks_for_probabilities(estimator: BaseSVM) -> bool:
    return getattr(estimator, "probability", False) not in (False, "deprecated")


def _offers_probabilities(classifier: BaseSVM) -> bool:
    if not asks_for_probabilities(classifier):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


def _check_nu(nu: float, training: ClassPairs) -> None:
    """Refuse a nu that no pair can take, and warn if some pairs must do with less."""
    limits = training.largest_nu()
    infeasible = ~is_feasible(nu, limits)
    if not infeasible.any():
        return
    message = training.where(int(limits.argmin())) + infeasible_nu(nu, limits.min())
    if training.lost_pairs(nu).any():
        outcome = "A class that weighs less than any one row of another now loses that pair."
    elif infeasible.all():
        raise InputError(message)
    else:
        outcome = f"{infeasible.sum()} of {len(limits)} pairs were fitted just below their limit."
    warnings.warn(f"{message} {outcome}", FitWarning, stacklevel=4)


class BaseClassifier(ClassifierMixin, BaseSVM):
    probability: bool
    class_weight: Any
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def _checked_targets(self, y: Any, n_rows: int) -> NDArray[Any]:
        return as_class_labels(y, n_rows)

    def _training_set(self, y: NDArray[Any], sample_weight: Floats) -> ClassPairs:
        return ClassPairs.of(y, sample_weight, self.class_weight)

    def _solve(self, gram: Gram, training: TrainingSet) -> tuple[Answers, Floats | None]:
        assert isinstance(training, ClassPairs)
        constants: Floats | float = 0.0
        if "nu" in self._setting:
            _check_nu(self._setting["nu"], training)
            constants = training.lost_pairs(self._setting["nu"])
        start = self._start(training)
        if not asks_for_probabilities(self):
            batch = self._solve_tasks(gram, self._tasks(training), start)
            return Answers(batch, np.arange(training.n_problems), constants), None

        calibration = Calibration(training, check_random_state(self.random_state))
        tasks = calibration.with_folds_held_out(self._tasks(training, Calibration.TASKS_PER_PAIR))
        start = None if start is None else start[calibration.entries]
        batch = self._solve_tasks(gram, tasks, start)
        answers = Answers(batch, calibration.full_tasks, constants)
        return answers, calibration.sigmoids(answers)

    def _adopt(
        self, training: TrainingSet, X: Matrix, answers: Answers, sigmoids: Floats | None = None
    ) -> None:
        assert isinstance(training, ClassPairs)
        super()._adopt(training, X, answers, sigmoids)
        self.classes_, self.class_weight_ = training.classes, training.class_weight

    @property
    def probA_(self) -> Floats:
        """Platt's A for each pair, as LIBSVM stores it. It is empty without `probability`."""
        return self._sigmoids[:, 0].copy()

    @property
    def probB_(self) -> Floats:
        """Platt's B for each pair, as LIBSVM stores it: for the earlier class."""
        return -self._sigmoids[:, 1]

    @property
    def _sigmoids(self) -> Floats:
        return np.empty((0, 2)) if self.rule_.sigmoids is None else self.rule_.sigmoids

    def decision_function(self, X: Any) -> Floats:
        """Return a value for each row of X with two classes, and otherwise one for each class.

        With `decision_function_shape="ovo"` it is one for each pair of classes.
        """
        rows = self._rows_to_predict(X)
        rule, n_classes = self.rule_, len(self.classes_)
        if n_classes == 2:
            return rule.decision_function(rows)
        if self.decision_function_shape == "ovo":
            return rule.map_values(np.negative, rule.matched(rows))
        return rule.map_values(lambda values: class_scores(values, n_classes), rule.matched(rows))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with most votes. A tie goes to the first, unless `break_ties` is set."""
        rows = self._rows_to_predict(X)
        rule, n_classes = self.rule_, len(self.classes_)
        places = rule.map_values(
            lambda values: self._winners(values, n_classes), rule.matched(rows)
        )
        return self.classes_[places]

    def _winners(self, values: Floats, n_classes: int) -> Indices:
        """Return each row's place in the classes, given the rule's decision values."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self.break_ties and n_classes > 2:
            return class_scores(values, n_classes).argmax(axis=1)
        return winners(values, n_classes)

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, in an array of shape (rows, classes).

        As in scikit-learn, the likeliest class may differ from that of `predict` near a boundary.
        """
        rows = self._rows_to_predict(X)
        if self.rule_.sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self.rule_.predict_proba(rows)

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))
