"""`probability=True`: each pair's problem is also solved on five folds, in the same batch."""

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.estimator.answers import Answers, scales
from qpsvm.estimator.nu import feasible_nu, nu_limit
from qpsvm.estimator.platt import fit_sigmoids
from qpsvm.estimator.training import ClassPairs, ranges
from qpsvm.solving.batch import Tasks

_N_FOLDS = 5  # as in LIBSVM
_NO_FOLD = -1
# The sigmoid of a pair whose f is the constant 1 or -1: as good as certain.
_CERTAIN = -50.0, 0.0


class Calibration:
    """Each pair has consecutive tasks on the same rows: the full problem, then one for each fold.

    A fold's task gives its held-out rows the weight 0. So it starts from the answer before it, and
    the pass that verifies it also yields the held-out values.
    """

    TASKS_PER_PAIR = 1 + _N_FOLDS

    def __init__(self, training: ClassPairs, random: np.random.RandomState) -> None:
        self.training = training
        self.full_tasks = np.arange(training.n_problems) * self.TASKS_PER_PAIR
        self.lengths = np.repeat(np.diff(training.starts), self.TASKS_PER_PAIR)
        # For each entry of the tasks: its entry in the training set, and the fold of its task.
        self.entries = ranges(np.repeat(training.starts[:-1], self.TASKS_PER_PAIR), self.lengths)
        task_folds = np.tile([_NO_FOLD, *range(_N_FOLDS)], training.n_problems)
        self.task_fold = np.repeat(task_folds, self.lengths)
        self.row_fold = _stratified_folds(training, random)[training.rows[self.entries]]

    def with_folds_held_out(self, tasks: Tasks) -> Tasks:
        """Return the tasks, which are copies of the full problems, with the folds' weights."""
        held_out = (self.row_fold == self.task_fold) & (self.task_fold != _NO_FOLD)
        weights, parameters = np.where(held_out, 0, tasks.weights), dict(tasks.parameters)
        if "nu" in parameters:
            totals = (tasks.sums(weights * (tasks.y == y)) for y in (1, -1))
            parameters["nu"] = feasible_nu(parameters["nu"], nu_limit(*totals))
        return Tasks(tasks.starts, tasks.rows, tasks.y, weights, parameters)

    def sigmoids(self, answers: Answers) -> Floats:
        """Return Platt's (A, B) for each pair, fitted to the value of each row in its own fold."""
        training, batch, own_fold = self.training, answers.batch, self.row_fold == self.task_fold
        values = np.empty(len(training.rows))
        scaled = batch.fitted_values * batch.tasks.spread(scales(batch, slice(None)))
        values[self.entries[own_fold]] = scaled[own_fold]
        # Class weights steer the boundary, but do not make a class more likely.
        weights = training.sample_weight[training.rows]
        sigmoids = fit_sigmoids(values, training.y, weights, training.starts)
        sigmoids[np.flatnonzero(answers.constants)] = _CERTAIN
        return training.for_all_pairs(sigmoids, _CERTAIN)


def _stratified_folds(training: ClassPairs, random: np.random.RandomState) -> Indices:
    """Return a fold for each row, such that each class is spread evenly over the folds.

    Rows of weight zero get none, so that they change nothing. Nor does the only row of a class,
    which no fold can do without; its value is that of the full problem.
    """
    labels = training.labels
    present = (training.sample_weight > 0) & training.has_weight[labels]
    has_company = np.bincount(labels, present)[labels] > 1
    rows = random.permutation(np.flatnonzero(present & has_company))
    folds = np.full(len(labels), _NO_FOLD)
    folds[rows[labels[rows].argsort(kind="stable")]] = np.arange(len(rows)) % _N_FOLDS
    return folds
