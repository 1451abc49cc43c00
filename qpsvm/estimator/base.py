"""What the five estimators share: the steps of a fit, the input checks and the attributes."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from qpsvm.backends import Backend
from qpsvm.base.arrays import EPS, Floats, Matrix, dense
from qpsvm.base.errors import InfeasibleError, InputError, NoModelError, NotOptimalWarning
from qpsvm.base.inputs import as_matrix
from qpsvm.base.lazy import cached_property
from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status
from qpsvm.estimator import pickling
from qpsvm.estimator.answers import Answers
from qpsvm.estimator.inputs import as_sample_weight, gram_of
from qpsvm.estimator.parameters import check_parameters
from qpsvm.estimator.progress import ProgressLines
from qpsvm.estimator.training import TrainingSet
from qpsvm.kernels import Kernel, Linear, Precomputed, kernel_named
from qpsvm.kernels.gram import Convexity, Gram
from qpsvm.kernels.points import take_rows
from qpsvm.solving.batch import Batch, Tasks, solve_batch
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.problem import SVMProblem, check_bound

KernelName: TypeAlias = str | Callable[[Any, Any], Any]


class FitWarning(NotOptimalWarning, ConvergenceWarning):
    """A fit fell short of a tolerance. A filter for either base class catches it."""


class BaseSVM(BaseEstimator):
    """A subclass names its problem, and turns y into a training set. Every fit is one batch."""

    _problem_type: ClassVar[type[SVMProblem]]

    kernel: KernelName
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    verbose: bool
    max_iter: int
    backend: str | Backend
    gap_tol: float
    time_limit: float | None
    warm_start: bool

    _answers: Answers | None  # where `certificates_` come from, until the estimator is pickled

    def _checked_targets(self, y: Any, n_rows: int) -> NDArray[Any]:
        raise NotImplementedError

    def _training_set(self, y: NDArray[Any], sample_weight: Floats) -> TrainingSet:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem to both tolerances, and warn if one of them does not hold.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, features)
            For a precomputed kernel, K of shape (rows, rows).
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
            A weight of 2 acts as a repeated row, and a weight of 0 as an absent one.

        Returns
        -------
        self
        """
        check_parameters(vars(self))
        matrix = self._rows_to_fit(X)
        y = self._checked_targets(y, matrix.shape[0])
        sample_weight = as_sample_weight(sample_weight, len(y))
        training = self._training_set(y, sample_weight)
        gram = gram_of(matrix, self._kernel(), sample_weight)

        answers, sigmoids = self._solve(gram, training)
        self._refuse_missing_answers(training, answers)
        self._adopt(training, matrix, answers, sigmoids)
        self._fit_rows = X if callable(self.kernel) else None
        self._report(training, answers)
        answers.batch.release()
        if sigmoids is not None:  # The batch also holds the folds, and is too large to keep.
            self.certificates_, self._answers = answers.certificates(), None
        return self

    # Input

    def _kernel(self) -> Kernel:
        if callable(self.kernel):
            return Precomputed()
        return kernel_named(
            self.kernel, gamma=self.gamma, degree=self.degree, coef0=self.coef0, indefinite=True
        )

    @property
    def _setting(self) -> dict[str, float]:
        """Those of C, nu and epsilon that this model has."""
        return {name: getattr(self, name) for name in self._problem_type.parameter_names}

    def _rows_to_fit(self, X: Any) -> Matrix:
        """Return the features, or the kernel's values."""
        if callable(self.kernel):
            return dense(as_matrix(self.kernel(X, X)))
        if self._is_plain(X):
            self.n_features_in_ = X.shape[1]
        else:
            X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False)
        # A linear certificate takes w from X when it is read, and by then X may have been changed.
        matrix = as_matrix(X, copy=self.kernel == "linear")
        return dense(matrix) if self.kernel == "precomputed" else matrix

    def _rows_to_predict(self, X: Any) -> Any:
        """Return the features, or the kernel's values against the training rows."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if callable(self.kernel):
            K = self.kernel(X, self._fit_rows)
            if np.shape(K)[1:] != self.shape_fit_[1:]:
                raise InputError(
                    f"The kernel returned the shape {np.shape(K)}: it needs one "
                    f"column for each of the {self.shape_fit_[1]} training rows."
                )
            return K
        if self._is_plain(X) and X.shape[1] == self.n_features_in_:
            return X
        return validate_data(self, X, reset=False, accept_sparse="csr")

    def _is_plain(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which are as slow as a small solve, have nothing to do."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size > 0
            and X.dtype.kind in "fiub"
            and not hasattr(self, "feature_names_in_")
        )

    # Solving

    def _solve(self, gram: Gram, training: TrainingSet) -> tuple[Answers, Floats | None]:
        """Return the answers, and Platt's sigmoids if the estimator fits any."""
        batch = self._solve_tasks(gram, self._tasks(training), self._start(training))
        return Answers(batch, np.arange(training.n_problems)), None

    def _tasks(self, training: TrainingSet, copies: int = 1) -> Tasks:
        return training.tasks(
            {name: np.array([value] * copies, float) for name, value in self._setting.items()}
        )

    def _start(self, training: TrainingSet) -> Floats | None:
        """Return the last fit's coefficients under `warm_start`. The solver makes them feasible."""
        if self.warm_start and self.__sklearn_is_fitted__():
            return training.coefficients_in(self.rule_)
        return None

    def _solve_tasks(
        self,
        gram: Gram,
        tasks: Tasks,
        start: Floats | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Batch:
        check_bound(float(tasks.weights.max()) * _largest_finite_C(tasks), gram)
        if start is not None and self._problem_type.kind == "nu-svc":
            # Undo the division by the margin: the sizes of the coefficients sum to nu times S.
            sizes = np.maximum(tasks.sums(abs(start)), EPS)
            start = start * tasks.spread(tasks.parameters["nu"] * tasks.sums(tasks.weights) / sizes)
        if self.verbose and not progress:
            progress = ProgressLines(type(self).__name__, "problems")
        return solve_batch(
            self._problem_type,
            gram,
            tasks,
            backend=self.backend,
            tol=self.gap_tol,
            max_violation=self._max_violation(tasks),
            time_limit=self.time_limit,
            max_iter=None if self.max_iter == -1 else self.max_iter,
            start=start,
            progress=progress,
        )

    def _max_violation(self, tasks: Tasks) -> float:
        return self.tol

    def _refuse_missing_answers(self, training: TrainingSet, answers: Answers) -> None:
        """Raise if a problem has no answer at all. One that merely fell short is kept."""
        for problem in answers.uncertified:
            task, where = answers.tasks[problem], training.where(problem)
            status = answers.batch.status(task)
            if status is Status.FAILED:
                raise NoModelError(f"{where}The solver failed. {answers.batch.message(task)}")
            if status is Status.INFEASIBLE:
                witness = answers.batch.certificate(task).witness
                assert witness is not None
                rows = training.rows[training.starts[problem] :]
                positive, negative = rows[witness.positive_rows], rows[witness.negative_rows]
                witness = replace(witness, positive_rows=positive, negative_rows=negative)
                raise InfeasibleError(f"{where}{witness}")

    def _report(self, training: TrainingSet, answers: Answers) -> None:
        if self.fit_status_:
            short = answers.uncertified
            task = answers.tasks[short[0]]
            why = answers.batch.message(task) or (
                "The gap holds, but the KKT violation stays at "
                f"{answers.batch.violations[task]:.1e}. Raise `tol`."
            )
            count = f"{len(short)} of {training.n_problems} fits fell short."
            warnings.warn(f"{count} {training.where(short[0])}{why}", FitWarning, stacklevel=3)
        if answers.batch.convexity is Convexity.INDEFINITE:
            warnings.warn(Convexity.INDEFINITE.value, NotOptimalWarning, stacklevel=3)
        if self.verbose:
            gap = max(summary.gap for summary in answers.summaries())
            vectors = f"{len(self.support_):,} support vectors"
            print(f"[{type(self).__name__}] {vectors}; the largest duality gap is {gap:.1e}")

    # The fitted state

    def _adopt(
        self, training: TrainingSet, X: Matrix, answers: Answers, sigmoids: Floats | None = None
    ) -> None:
        """Become the model that these answers make. X holds the training set's rows."""
        gram = answers.batch.gram
        linear = isinstance(gram.kernel, Linear)
        names = getattr(self, "feature_names_in_", None)
        w = answers.w() if linear else None
        fields = training.rule_fields(*answers.coefficients_and_intercepts(), w)
        precomputed = isinstance(gram.kernel, Precomputed)
        rule = DecisionRule(
            **fields,
            task=training.task,
            kernel=gram.kernel,
            n_features=X.shape[1],
            vectors=None if precomputed else take_rows(X, fields["support"]),
            origin=gram.origin if linear and gram.origin.any() else None,
            sigmoids=sigmoids,
            feature_names=None if names is None else tuple(names),
        )
        self._publish(rule)
        self.__dict__.pop("certificates_", None)
        self._answers = answers
        self.shape_fit_ = X.shape
        self.statuses_ = answers.statuses()
        self.fit_status_ = int(len(answers.uncertified) > 0)
        self.n_iter_ = training.n_iter(np.maximum(1, answers.batch.iterations[answers.tasks]))

    def _publish(self, rule: DecisionRule) -> None:
        """Set the attributes that follow from the rule. Pickles leave them out."""
        self.rule_ = rule
        self.gamma_ = getattr(rule.kernel, "gamma", None)
        self.support_ = rule.support.astype(np.int32)
        counts = [len(rule.support)] if rule.n_support is None else rule.n_support
        self.n_support_ = np.array(counts, np.int32)
        vectors = np.empty((0, 0)) if rule.vectors is None else rule.vectors
        self.support_vectors_ = self._like_input(vectors)
        self.dual_coef_ = self._like_input(self._sign * rule.coefficients)
        self.intercept_ = self._sign * rule.b

    @property
    def _sign(self) -> int:
        """With three or more classes, scikit-learn makes the earlier class of a pair positive."""
        return -1 if len(self.rule_.intercepts) > 1 else 1

    def _like_input(self, matrix: Matrix) -> Any:
        if isinstance(self.rule_.vectors, np.ndarray | None):
            return matrix
        arrays = get_config().get("sparse_interface") == "sparray"
        return (sp.csr_array if arrays else sp.csr_matrix)(matrix)

    @property
    def coef_(self) -> Any:
        """w for the linear kernel, with a line for each pair of classes. It is read-only."""
        check_is_fitted(self)
        if self.rule_.w is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = self._like_input(self._sign * self.rule_.w)
        (w.data if sp.issparse(w) else w).setflags(write=False)
        return w

    @cached_property
    def certificates_(self) -> list[Certificate]:
        """A certificate for each problem solved. They are built when first read."""
        check_is_fitted(self)
        assert self._answers
        return self._answers.certificates()

    # scikit-learn's and pickle's protocols

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return pickling.stored_state(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(pickling.restored_state(state))
        if self.__sklearn_is_fitted__():
            self._publish(self.rule_)


def _largest_finite_C(tasks: Tasks) -> float:
    """Return 1 for a model that has no C, and for a hard margin."""
    C = tasks.parameters.get("C", np.ones(1))
    return float(C.max(where=np.inf > C, initial=0)) or 1.0
