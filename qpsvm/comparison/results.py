"""What `agreement` and `compare` return, and how it reads."""

import textwrap
from dataclasses import dataclass, fields
from html import escape
from typing import TYPE_CHECKING, Any

from qpsvm.base.tables import TEXT_WIDTH, Table
from qpsvm.base.text import listed, printable
from qpsvm.comparison.checking import AnyCertificate, AnyProblem
from qpsvm.comparison.differences import Difference, Verdict, pairs_table
from qpsvm.comparison.entry import SKIPPED, Entry
from qpsvm.qp.problem import QP
from qpsvm.solving.solution import Solution
from qpsvm.svm.certificate import SVMCertificate

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY_COLUMNS = [
    *("backend", "status", "solver_status", "objective", "gap", "unpolished_gap"),
    *("support_vectors", "seconds", "verdict", "reason"),
]


def no_optimum(problem: AnyProblem, status: str) -> str:
    return f"the QP is {status}" if isinstance(problem, QP) else "no hard margin exists"


def own_seconds(solution: Solution) -> float:
    """The time from the problem to the answer. The verifier's pass is not the solver's work."""
    return solution.timings.build + solution.timings.solve + solution.timings.polish


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """The verdicts on several answers to one problem. Printing it shows them as tables.

    Attributes
    ----------
    tol : float
        Two answers agree within this.
    entries : dict of str to Entry
    certificates : dict of str to Certificate
        Of each answer, before any polishing.
    differences : list of Difference
        One for each pair and quantity.
    proof : str
        Which answer verifies on this problem. It is empty if none does.
    """

    problem: AnyProblem
    tol: float
    entries: dict[str, Entry]
    certificates: dict[str, AnyCertificate]
    differences: list[Difference]
    proof: str

    @property
    def skipped(self) -> dict[str, str]:
        """The backends that did not run, with the reasons."""
        return {name: e.reason for name, e in self.entries.items() if e.status == SKIPPED}

    @property
    def unfinished(self) -> dict[str, str]:
        """The backends that failed, or ran out of time or memory."""
        return {
            name: entry.reason or str(entry.status)
            for name, entry in self.entries.items()
            if not entry.finished and entry.status != SKIPPED
        }

    @property
    def at_fault(self) -> tuple[str, ...]:
        """The answers that do not verify, and differ from a better one."""
        return tuple(dict.fromkeys(d.at_fault for d in self.differences if d.at_fault))

    @property
    def agree(self) -> bool:
        """Two or more answers, nobody at fault or unfinished, and one answer proved."""
        return not self.objections()

    def objections(self) -> list[str]:
        """Why `agree` is false."""
        objections = []
        if self.at_fault:
            limits = {d.at_fault: d.limit for d in self.differences if d.limit}
            causes = [f"{name} stopped at its {limit}" for name, limit in limits.items()]
            if wrong := [name for name in self.at_fault if name not in limits]:
                causes.insert(0, f"{listed(wrong)} at fault")
            objections.append(
                f"the answers differ in {self._quantities(Verdict.DISAGREE)}, with {listed(causes)}"
            )
        objections += [f"{name} ended with {self.entries[name].status}" for name in self.unfinished]
        if self._n_answers < 2:
            objections.append("it takes two answers to agree")
        if self._n_answers and not self.proof:
            objections.append("no answer verifies on this problem")
        return objections

    @property
    def _n_answers(self) -> int:
        return sum(entry.answer is not None for entry in self.entries.values())

    def _quantities(self, verdict: Verdict) -> str:
        return listed(dict.fromkeys(d.quantity for d in self.differences if d.verdict is verdict))

    @property
    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        if objections := self.objections():
            sentences = [f"No agreement: {'; '.join(objections)}."]
        elif loose := self._quantities(Verdict.IMPRECISE):
            sentences = [
                f"Nobody is at fault; {self.proof}.",
                f"Answers that verify differ by more than {self.tol:g} in {loose}.",
            ]
        else:
            sentences = [f"The {self._n_answers} answers agree within {self.tol:g}; {self.proof}."]
        if self.agree and (free := self._quantities(Verdict.NOT_UNIQUE)):
            sentences.append(f"Not unique: {free}.")
        if self.skipped:
            sentences.append(f"Skipped: {listed(self.skipped)}.")
        return " ".join(sentences)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row for each pair and quantity."""
        import pandas as pd

        columns = [field.name for field in fields(Difference) if field.name != "limit"]
        frame = pd.DataFrame(map(vars, self.differences), columns=columns)
        return frame.astype({"verdict": str})

    def _answer_cells(self, name: str) -> dict[str, str]:
        cells = {"answer": name, "status": str(self.entries[name].status)}
        if own := self.certificates.get(name):
            cells |= {"objective": f"{own.primal:.10g}", "gap": f"{own.gap:.1e}"}
        return cells

    def _tables(self) -> list[Table]:
        cells = [self._answer_cells(name) for name in self.entries]
        header = list(dict.fromkeys(key for row in sorted(cells, key=len)[::-1] for key in row))
        rows = [[row.get(key, "") for key in header] for row in cells]
        tables = [Table("", header, rows, text_columns=2), pairs_table(self.differences)]
        return [table for table in tables if table.rows]

    def _notes(self) -> list[str]:
        notes = [f"{name}: {entry.reason}" for name, entry in self.entries.items() if entry.reason]
        notes += [d.note for d in self.differences if d.note]
        return [*dict.fromkeys(notes), self.verdict]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(agree={self.agree}, answers={list(self.entries)})"

    def __str__(self) -> str:
        notes = (
            textwrap.fill(printable(note), TEXT_WIDTH, subsequent_indent="  ")
            for note in self._notes()
        )
        return "\n\n".join([str(self.problem), *map(str, self._tables()), "\n".join(notes)])

    def _repr_html_(self) -> str:
        title = f"<p><code>{escape(str(self.problem))}</code></p>"
        notes = (f"<p>{escape(note)}</p>" for note in self._notes())
        return "".join([title, *(table.to_html() for table in self._tables()), *notes])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Agreement):
    """An `Agreement` with the solution of each backend that ran.

    Attributes
    ----------
    solutions : dict of str to Solution
    help_given : tuple of str
        "presolve" and "polish", if they were turned on.
    """

    solutions: dict[str, Solution]
    help_given: tuple[str, ...] = ()

    def _verdict_on(self, name: str) -> str:
        if name in self.at_fault:
            return str(Verdict.DISAGREE)
        found = [d.verdict for d in self.differences if name in (d.first, d.second)]
        blameless = [verdict for verdict in found if verdict is not Verdict.DISAGREE]
        return str(Verdict.worst(blameless)) if blameless else ""

    def _summary_row(self, name: str) -> dict[str, Any]:
        entry, solution = self.entries[name], self.solutions.get(name)
        row: dict[str, Any] = {"backend": name, "status": str(entry.status), "reason": entry.reason}
        if solution is None:
            return row
        row |= {"solver_status": solution.solver_status, "seconds": own_seconds(solution)}
        row |= {"objective": solution.objective, "gap": solution.gap}
        if solution.has_answer:
            row |= {"verdict": self._verdict_on(name), "unpolished_gap": solution.unpolished.gap}
            if isinstance(solution.certificate, SVMCertificate):
                row["support_vectors"] = len(solution.certificate.support)
        return row

    def to_frame(self) -> "pd.DataFrame":
        """Return one row for each backend, skipped ones too. `pairs_frame` has the verdicts."""
        import pandas as pd

        return pd.DataFrame(map(self._summary_row, self.entries), columns=_SUMMARY_COLUMNS)

    def pairs_frame(self) -> "pd.DataFrame":
        """Return one row for each pair and quantity."""
        return super().to_frame()

    def _answer_cells(self, name: str) -> dict[str, str]:
        cells, row = super()._answer_cells(name), self._summary_row(name)
        if "polish" in self.help_given and "unpolished_gap" in row:
            cells["polished gap"] = f"{row['gap']:.1e}"
        if "support_vectors" in row:
            cells["support"] = str(row["support_vectors"])
        if name in self.solutions and not self.solutions[name].has_answer:
            cells["the solver said"] = textwrap.shorten(str(row["solver_status"]), 40)
        if name in self.solutions and self.solutions[name].ran:
            cells["seconds"] = f"{row['seconds']:.3g}"
        return cells

    def _notes(self) -> list[str]:
        notes = super()._notes()
        if self.help_given:
            notes.insert(0, f"Each backend had qpsvm's {listed(self.help_given)}.")
        return notes
