"""The problems that one fit solves, as tasks of a batch, and the rule that their answers make."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight

from qpsvm.base.arrays import Floats, Indices, Mask, Matrix
from qpsvm.base.errors import InputError
from qpsvm.estimator.nu import feasible_nu, is_feasible, nu_limit
from qpsvm.solving.batch import Tasks
from qpsvm.svm.decision import DecisionRule, Task
from qpsvm.svm.one_vs_one import class_pairs, rows_of_pairs


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return the concatenation of arange(start, start + length) for each start and length."""
    ends = lengths.cumsum()
    return np.arange(ends[-1]) + np.repeat(starts - ends + lengths, lengths)


@dataclass(eq=False)
class TrainingSet:
    """One problem on all rows, or several on some rows each.

    Problem k has the entries from starts[k] to starts[k + 1] of `rows`, `y` and `weights`.
    """

    task: Task
    starts: Indices
    rows: Indices
    y: Floats
    weights: Floats

    @classmethod
    def single(cls, task: Task, y: Floats, weights: Floats) -> Self:
        return cls(task, np.array([0, len(y)]), np.arange(len(y)), y, weights)

    @property
    def n_problems(self) -> int:
        return len(self.starts) - 1

    def tasks(self, settings: Mapping[str, Floats]) -> Tasks:
        """Return a task for each problem at each setting of C, nu or epsilon.

        `settings` has an array for each of them. The tasks of one problem are consecutive, so that
        each starts from the answer of the one before.
        """
        count = len(next(iter(settings.values())))
        parameters = {name: self._for_each_task(name, values) for name, values in settings.items()}
        if count == 1:
            return Tasks(self.starts, self.rows, self.y, self.weights, parameters)
        lengths = np.repeat(np.diff(self.starts), count)
        entries = ranges(np.repeat(self.starts[:-1], count), lengths)
        starts = np.concatenate([[0], lengths.cumsum()])
        return Tasks(starts, self.rows[entries], self.y[entries], self.weights[entries], parameters)

    def _for_each_task(self, name: str, values: Floats) -> Floats:
        return values if self.n_problems == 1 else np.tile(values, self.n_problems)

    def are_feasible(self, settings: Mapping[str, Floats]) -> Mask:
        """Return for each setting whether every problem has a feasible point."""
        return np.ones(len(next(iter(settings.values()))), bool)

    def where(self, problem: int) -> str:
        """Return the words that begin a message about this problem."""
        return ""

    def n_iter(self, iterations: Indices) -> Any:
        """Return the problems' iteration counts in the form of scikit-learn's `n_iter_`."""
        return int(iterations[0])

    def rule_fields(self, coefficients: Floats, intercepts: Floats, w: Matrix) -> dict[str, Any]:
        """Arrange the problems' answers as the fields of a `DecisionRule`.

        `coefficients` are aligned with `rows`. `w` is None unless the kernel is linear.
        """
        support = coefficients.nonzero()[0]
        return {
            "support": support,
            "coefficients": coefficients[None, support],
            "intercepts": intercepts,
            "w": w,
        }

    def coefficients_in(self, rule: DecisionRule) -> Floats | None:
        """Return an earlier rule's coefficients, aligned with `rows`, if it has as many classes."""
        return _by_training_row(rule, len(self.rows))[0]


@dataclass(eq=False)
class ClassPairs(TrainingSet):
    """A problem for each pair of classes that both have weight, on their rows in the order of X."""

    lines: Indices  # see `PairRows`
    classes: NDArray[Any]
    class_weight: Floats
    labels: Indices  # each row's place in `classes`
    sample_weight: Floats
    has_weight: Mask  # for each class
    earlier: Indices  # for each problem, its two classes
    later: Indices

    @classmethod
    def of(cls, y: NDArray[Any], sample_weight: Floats, class_weight: Any) -> Self:
        classes = np.unique(y)
        labels = classes.searchsorted(y)
        totals: Any = np.bincount(labels, sample_weight)
        factors = _class_factors(class_weight, classes, totals)
        has_weight = totals * factors > 0
        weighted = has_weight.nonzero()[0]
        if len(weighted) < 2:
            raise InputError(
                "y needs two classes or more with a weight above zero, "
                f"but has {len(weighted)} class."
            )
        weights = sample_weight * factors[labels]
        earlier, later = (weighted[side] for side in class_pairs(len(weighted)))
        pairs = rows_of_pairs(labels, earlier, later)
        return cls(
            task="classification",
            starts=pairs.starts,
            rows=pairs.rows,
            y=pairs.y,
            weights=weights.take(pairs.rows),
            lines=pairs.lines,
            classes=classes,
            class_weight=factors,
            labels=labels,
            sample_weight=sample_weight,
            has_weight=has_weight,
            earlier=earlier,
            later=later,
        )

    def largest_nu(self) -> Floats:
        """Return the largest `nu` that each pair can take."""
        plain, weighted = self._limits_of_nu()
        return np.where(self._outweighed(), weighted, np.maximum(plain, weighted))

    def are_feasible(self, settings: Mapping[str, Floats]) -> Mask:
        if "nu" not in settings:
            return super().are_feasible(settings)
        return is_feasible(settings["nu"], self.largest_nu().min())

    def _for_each_task(self, name: str, values: Floats) -> Floats:
        if name != "nu":
            return super()._for_each_task(name, values)
        # Class weights that unbalance a pair would make most values of nu infeasible. So nu shrinks
        # in step with its limit, and a nu that is feasible without them stays so.
        weighted = self._limits_of_nu()[1]
        shrunk = np.outer(weighted / self.largest_nu(), values)
        return feasible_nu(shrunk, weighted[:, None]).ravel()

    def lost_pairs(self, nu: float) -> Floats:
        """Return the y of the class that wins each pair outright, or 0 if neither does.

        As a class's weight tends to 0, it should cease to be predicted. So it loses a pair where
        nu is infeasible, if all its rows together weigh less than any one row of the other class.
        """
        return np.where(is_feasible(nu, self.largest_nu()), 0, self._outweighed())

    def _outweighed(self) -> Floats:
        if self.class_weight.min() == self.class_weight.max():
            return np.zeros(self.n_problems)
        weights = self.sample_weight * self.class_weight[self.labels]
        totals, lightest = np.bincount(self.labels, weights), np.full(len(self.classes), np.inf)
        np.minimum.at(lightest, self.labels[weights > 0], weights[weights > 0])
        earlier, later = self.earlier, self.later
        return 1.0 * (totals[earlier] < lightest[later]) - (totals[later] < lightest[earlier])

    def _limits_of_nu(self) -> tuple[Floats, Floats]:
        """Return each pair's largest feasible nu without the class weights, and with them."""
        plain: Any = np.bincount(self.labels, self.sample_weight)
        weighted = plain * self.class_weight
        earlier, later = self.earlier, self.later
        return nu_limit(plain[earlier], plain[later]), nu_limit(weighted[earlier], weighted[later])

    def where(self, problem: int) -> str:
        first, second = self.classes[[self.earlier[problem], self.later[problem]]].tolist()
        return f"Classes {first!r} and {second!r}: "

    def for_all_pairs(self, solved: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        """Spread a line for each problem over all pairs, with `otherwise` for those not solved."""
        if self.has_weight.all():
            return solved
        earlier, later = class_pairs(len(self.classes))
        lines = np.empty((len(earlier), *solved.shape[1:]), solved.dtype)
        lines[...] = otherwise
        lines[self.has_weight[earlier] & self.has_weight[later]] = solved
        return lines

    def n_iter(self, iterations: Indices) -> Indices:
        return self.for_all_pairs(iterations, 0)

    def rule_fields(self, coefficients: Floats, intercepts: Floats, w: Matrix) -> dict[str, Any]:
        n_classes = len(self.classes)
        if n_classes == 2:
            by_row = coefficients[None]
        else:
            by_row = np.zeros((n_classes - 1, len(self.labels)))
            entries = np.flatnonzero(coefficients != 0)
            by_row[self.lines[entries], self.rows[entries]] = coefficients[entries]
        used = np.flatnonzero(by_row.any(axis=0))
        used_labels = self.labels[used]
        support = used[used_labels.argsort(kind="stable")]
        if not self.has_weight.all():
            # A class without weight loses each of its pairs, by a constant.
            later = class_pairs(n_classes)[1]
            intercepts = self.for_all_pairs(intercepts, np.where(self.has_weight[later], 1, -1))
            if w is not None:
                place = self.for_all_pairs(np.arange(self.n_problems), -1)
                w = _with_zero_line(w)[place]
        return {
            "support": support,
            "coefficients": by_row.take(support, axis=1),
            "intercepts": intercepts,
            "w": w,
            "classes": self.classes,
            "n_support": np.bincount(used_labels, minlength=n_classes),
        }

    def coefficients_in(self, rule: DecisionRule) -> Floats | None:
        if len(rule.coefficients) != len(self.classes) - 1:
            return None
        return _by_training_row(rule, len(self.labels))[self.lines, self.rows]


def _class_factors(class_weight: Any, classes: NDArray[Any], totals: Floats) -> Floats:
    """`totals` are the classes' sums of sample weights."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        mean = totals.sum() / np.count_nonzero(totals)
        return np.divide(mean, totals, out=np.zeros(len(totals)), where=totals > 0)
    factors = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise InputError(f"class_weight must be finite and 0 or more: {class_weight}.")
    return factors


def _by_training_row(rule: DecisionRule, n_rows: int) -> Floats:
    by_row, kept = np.zeros((len(rule.coefficients), n_rows)), rule.support < n_rows
    by_row[:, rule.support[kept]] = rule.coefficients[:, kept]
    return by_row


def _with_zero_line(w: Matrix) -> Matrix:
    if sp.issparse(w):
        return sp.vstack([w, sp.csr_array((1, w.shape[1]))], format="csr")
    return np.vstack([w, np.zeros(w.shape[1])])
