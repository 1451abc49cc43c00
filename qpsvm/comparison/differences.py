"""The verdict on one quantity of one pair of answers."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Generic, TypeVar

from qpsvm.base.tables import Table, Text, Tone
from qpsvm.comparison.checking import AnyCertificate, by_quality

Proof = TypeVar("Proof", bound=AnyCertificate)


class Verdict(StrEnum):
    """From the best to the worst."""

    AGREE = "agree"
    NOT_UNIQUE = "not unique"
    IMPRECISE = "imprecise"
    DISAGREE = "disagree"

    @property
    def mark(self) -> str:
        """What stands beside a difference in a table."""
        marks = {Verdict.NOT_UNIQUE: "~", Verdict.IMPRECISE: "?", Verdict.DISAGREE: "!"}
        return marks.get(self, "")

    @property
    def tone(self) -> Tone:
        return "odd" if self is Verdict.DISAGREE else "good" if self is Verdict.AGREE else ""

    @classmethod
    def worst(cls, verdicts: Iterable[str]) -> "Verdict":
        return max(map(cls, verdicts), key=list(cls).index)


@dataclass(frozen=True)
class Difference:
    """How far apart two answers are in one quantity, such as the objective or w."""

    first: str
    second: str
    quantity: str
    difference: float
    verdict: Verdict
    reason: str = ""
    at_fault: str = ""
    limit: str = ""  # such as "iteration limit", if that cut short the answer at fault

    @property
    def note(self) -> str:
        """Explains the mark, if there is one."""
        if self.verdict is Verdict.AGREE:
            return ""
        if self.limit:
            return f"{self.verdict.mark} {self.at_fault} stopped at its {self.limit}: {self.reason}"
        blame = f"{self.at_fault} is at fault" if self.at_fault else self.verdict
        return f"{self.verdict.mark} {blame}: {self.reason}"


def pairs_table(differences: Iterable[Difference]) -> Table:
    """One row for each pair, and one column for each quantity."""
    pairs: dict[str, dict[str, Difference]] = {}
    for one in differences:
        pairs.setdefault(f"{one.first} / {one.second}", {})[one.quantity] = one
    quantities = list(dict.fromkeys(name for found in pairs.values() for name in found))
    rows = []
    for pair, found in pairs.items():
        worst = Verdict.worst(one.verdict for one in found.values())
        cells = [_cell(found[name]) if name in found else Text("") for name in quantities]
        rows.append([Text(pair), Text(worst, worst.tone), *cells])
    return Table("", ["pair", "verdict", *quantities], rows, text_columns=2)


def _cell(one: Difference) -> Text:
    return Text(f"{one.verdict.mark} {one.difference:.1e}".strip(), one.verdict.tone)


def ratio(difference: float, size: float) -> float:
    if difference == 0:
        return 0.0
    return difference / size if size > 0 and math.isfinite(difference) else math.inf


class Pair(Generic[Proof]):
    """Two named answers to one problem. Any fault is laid on the one with the larger error."""

    def __init__(self, answers: Mapping[str, Proof], tol: float) -> None:
        self.tol, self.names = tol, tuple(answers)
        better, self.worse_name = sorted(answers, key=lambda name: by_quality(answers[name]))
        self.better, self.worse = answers[better], answers[self.worse_name]

    def judged(self, quantity: str, difference: float, freedom: str = "") -> Difference:
        """`freedom` says why the optimum leaves room for this difference, if it does."""
        first, second = self.names
        found = partial(Difference, first, second, quantity, difference)
        if difference <= self.tol:
            return found(Verdict.AGREE)
        if freedom:
            return found(Verdict.NOT_UNIQUE, freedom)
        if self.worse.ok:
            reason = "both answers verify, but it takes a smaller tol to fix this answer closely"
            return found(Verdict.IMPRECISE, reason)
        reason = f"its gap is {self.worse.gap:.1e}"
        if failed := [c.name for c in self.worse.failures if c.name != "gap"]:
            reason += f", and it fails {', '.join(failed)}"
        return found(Verdict.DISAGREE, reason, self.worse_name)
