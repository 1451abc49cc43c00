"""One backend on one problem: its ladder of solves, and which of them counts at each accuracy."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from qpsvm.backends.ladder import Rung
from qpsvm.backends.protocol import Answer
from qpsvm.certificate.status import Status
from qpsvm.comparison.checking import AnyProblem, check, largest_error
from qpsvm.comparison.entry import NO_OPTIMUM
from qpsvm.report.statistics import STANDARD_ACCURACIES, far_off_level
from qpsvm.runner.experiment import Contestant
from qpsvm.runner.task import Outcome

_LOOSEST_CHECK = 0.1  # An aim may exceed 1, which the verifier refuses as a tolerance.


@dataclass(frozen=True)
class Grade:
    """What the verifier makes of an answer."""

    accuracy: float = math.inf  # the tightest of the tried tolerances at which it verifies
    gap: float = math.nan
    error: float = math.inf  # the largest of the gap and the residuals


def grade(problem: AnyProblem, answer: Answer, levels: list[float]) -> Grade:
    """`levels` rise. What verifies at one verifies at the next, so a bisection finds the first."""
    certificates = []

    def verifies(tol: float) -> bool:
        certificates.append(check(problem, answer, tol))
        return certificates[-1].ok

    first = bisect_left(levels, True, key=verifies)
    accuracy = [*levels, math.inf][first]
    return Grade(accuracy, certificates[-1].gap, largest_error(certificates[-1]))


@dataclass(frozen=True)
class Solve:
    """A stored solve. Its arrays stay on disk, since a large grid would fill the memory."""

    outcome: Outcome
    path: Path
    own: Grade
    final: Grade  # after polishing, if that is on

    @classmethod
    def of(cls, outcome: Outcome, path: Path, problem: AnyProblem, levels: list[float]) -> "Solve":
        own = final = Grade()
        if outcome.own and outcome.has_point:
            own = final = grade(problem, outcome.own, levels)
        if outcome.polished:
            final = grade(problem, outcome.polished, levels)
        return cls(replace(outcome, own=None, polished=None, imports={}), path, own, final)

    @property
    def refutes(self) -> bool:
        """The solver said that no optimum exists, and that is proved."""
        status = self.outcome.status
        return status in NO_OPTIMUM and self.outcome.claim == status

    def solves(self, tol: float) -> bool:
        return self.refutes or (self.outcome.completed and self.final.accuracy <= tol)

    def claim_fails(self, tol: float) -> bool:
        """The solver claimed something that does not hold at this accuracy."""
        if self.outcome.claim == Status.OPTIMAL:
            return self.own.accuracy > tol
        return bool(self.outcome.claim) and not self.refutes


@dataclass
class Step:
    """One rung of the ladder, with its solve and any repeats."""

    rung: Rung
    solves: list[Solve] = field(default_factory=list)

    @property
    def first(self) -> Solve:
        return self.solves[0]

    def worst(self, tol: float) -> Solve:
        return max(self.solves, key=lambda one: (not one.outcome.completed, not one.solves(tol)))


@dataclass
class BackendRun:
    """Without a ladder, `rungs` is None, and the backend is asked once for each tolerance."""

    contestant: Contestant
    rungs: list[Rung] | None
    tols: list[float]  # those of the grid
    goal: float
    steps: list[Step] = field(default_factory=list)
    progress: list[tuple[float, float]] = field(default_factory=list)  # seconds and gap

    def __post_init__(self) -> None:
        if self.contestant.tol:
            self.goal = self.contestant.tol
        elif self.rungs is None:
            self.goal = min(self.tols)

    def own_tol(self, tol: float) -> float:
        return self.contestant.tol or tol

    @property
    def levels(self) -> list[float]:
        """Every tolerance at which the tables need to know whether an answer verifies."""
        tols = [self.own_tol(tol) for tol in self.tols]
        standard = [level for level in STANDARD_ACCURACIES if level >= self.goal]
        return sorted({*tols, *map(far_off_level, tols), *standard})

    def climb(self) -> Iterator[Step]:
        """Yield the steps to solve. The caller adds a solve to each before it asks for the next."""
        aims = sorted({self.own_tol(tol) for tol in self.tols}, reverse=True)
        for rung in self.rungs or [Rung(aim, self.contestant.options) for aim in aims]:
            self.steps.append(step := Step(rung))
            yield step
            if self._ends_at(step):
                return

    def worker_tol(self, step: Step) -> float:
        """The tolerance of the worker's own check of this step.

        Below the rung's aim, it would make a backend with a second method fall back on that.
        """
        aim = step.rung.aim or self.goal
        if self.rungs is None:
            return aim
        if self.contestant.polish:
            return self.goal
        return max(self.goal, min(aim, _LOOSEST_CHECK))

    def _ends_at(self, step: Step) -> bool:
        outcome = step.first.outcome
        # A tighter setting may correct a wrong verdict, but takes no less time or memory.
        if not outcome.ran or not (outcome.completed or outcome.claim in NO_OPTIMUM):
            return True
        if self.rungs is None:
            return False
        gave_up = not outcome.claim and not step.rung.capped
        return gave_up or step.first.solves(self.goal)

    def asks_for(self, step: Step, tol: float) -> bool:
        """Whether a claim of success on this step is a claim about `tol`."""
        is_tightest = not self.rungs or step.rung is self.rungs[-1]
        return is_tightest or (step.rung.aim is not None and step.rung.aim <= tol)

    def step_for(self, tol: float) -> Step:
        """The quickest step that verifies at `tol`, or else the one that came closest."""
        if self.rungs is None:
            return next((step for step in self.steps if step.rung.aim == tol), self.steps[-1])
        if solving := [step for step in self.steps if step.first.solves(tol)]:
            return min(solving, key=lambda step: step.first.outcome.seconds or 0)
        claiming = [
            step
            for step in self.steps
            if self.asks_for(step, tol)
            and step.first.outcome.claim
            and step.first.outcome.completed
        ]
        if not claiming and not self.steps[-1].first.outcome.completed:
            return self.steps[-1]
        # Of equally close steps, the later was asked for more.
        return min(reversed(claiming or self.steps), key=lambda step: step.first.final.error)

    def steps_to_repeat(self) -> list[Step]:
        """The steps whose time is shown, unless a solve of theirs has already failed."""
        shown = [self.step_for(self.own_tol(tol)) for tol in self.tols]
        return [
            step
            for step in self.steps
            if any(step is other for other in shown)
            and all(one.outcome.completed and one.outcome.ran for one in step.solves)
        ]
