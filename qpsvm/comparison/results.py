"""What `agreement` and `compare` return, and how it reads."""

import textwrap
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from html import escape
from typing import TYPE_CHECKING, Any

from qpsvm.comparison.entry import SKIPPED, Entry
from qpsvm.comparison.pairs import Difference, Verdict, by_pair
from qpsvm.solving.solution import Solution
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem

if TYPE_CHECKING:
    import pandas as pd

_QUANTITIES = "objective", "w", "b", "alpha", "decision"
_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """The verdicts on several answers to one problem."""

    problem: Problem
    tol: float
    entries: dict[str, Entry]
    certificates: dict[str, SVMCertificate]  # of each answer before polishing
    differences: list[Difference]
    proof: str  # which answer verifies on this problem; empty if none does

    @property
    def skipped(self) -> dict[str, str]:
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
        return tuple(dict.fromkeys(d.at_fault for d in self.differences if d.at_fault))

    @property
    def agree(self) -> bool:
        """Two or more answers, no disagreement, nobody unfinished, and one answer proved."""
        return not self._objections()

    def _objections(self) -> list[str]:
        objections = []
        if self.at_fault:
            objections.append(
                f"the answers differ in {self._quantities(Verdict.DISAGREE)}, with "
                f"{_listed(self.at_fault)} at fault"
            )
        objections += [f"{name} ended with {self.entries[name].status}" for name in self.unfinished]
        if len(self.certificates) < 2:
            objections.append("it takes two answers to agree")
        if self.certificates and not self.proof:
            objections.append("no answer verifies on this problem")
        return objections

    def _quantities(self, verdict: Verdict) -> str:
        found = {d.quantity for d in self.differences if d.verdict is verdict}
        return _listed(quantity for quantity in _QUANTITIES if quantity in found)

    @property
    def verdict(self) -> str:
        if objections := self._objections():
            text = f"No agreement: {'; '.join(objections)}."
        else:
            text = f"The {len(self.certificates)} answers agree within {self.tol:g}; {self.proof}."
            if free := self._quantities(Verdict.NOT_UNIQUE):
                text += f" Not unique: {free}."
        return text + (f" Skipped: {_listed(self.skipped)}." if self.skipped else "")

    def to_frame(self) -> "pd.DataFrame":
        """One row for each pair and quantity."""
        import pandas as pd

        columns = [field.name for field in fields(Difference)]
        frame = pd.DataFrame(map(astuple, self.differences), columns=columns)
        return frame.astype({"verdict": str})

    def _answer_cells(self, name: str) -> dict[str, str]:
        entry, own = self.entries[name], self.certificates.get(name)
        cells = {"answer": name, "status": str(entry.status)}
        if own and not own.witness:
            cells |= {"objective": f"{own.primal:.10g}", "own gap": f"{own.gap:.1e}"}
        return cells

    def _tables(self) -> list[list[dict[str, str]]]:
        pairs = [
            {"pair": pair, "verdict": str(Verdict.worst(d.verdict for d in found))}
            | {d.quantity: d.cell for d in found}
            for pair, found in by_pair(self.differences).items()
        ]
        return [table for table in (list(map(self._answer_cells, self.entries)), pairs) if table]

    def _notes(self) -> list[str]:
        notes = [f"{name}: {entry.reason}" for name, entry in self.entries.items() if entry.reason]
        notes += [d.note for d in self.differences if d.note]
        return [*dict.fromkeys(notes), self.verdict]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(agree={self.agree}, answers={list(self.entries)})"

    def __str__(self) -> str:
        notes = (textwrap.fill(note, _WIDTH, subsequent_indent="  ") for note in self._notes())
        return "\n\n".join([str(self.problem), *map(_as_text, self._tables()), "\n".join(notes)])

    def _repr_html_(self) -> str:
        notes = (f"<p>{escape(note)}</p>" for note in self._notes())
        title = f"<p><code>{escape(str(self.problem))}</code></p>"
        return "".join([title, *map(_as_html, self._tables()), *notes])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Agreement):
    """An `Agreement` with the solution of each backend that ran."""

    solutions: dict[str, Solution]

    def _verdict_on(self, name: str) -> str:
        if name in self.at_fault:
            return str(Verdict.DISAGREE)
        found = {d.verdict for d in self.differences if name in (d.first, d.second)}
        return next((str(v) for v in (Verdict.NOT_UNIQUE, Verdict.AGREE) if v in found), "")

    def _summary_row(self, name: str) -> dict[str, Any]:
        entry, solution = self.entries[name], self.solutions.get(name)
        row: dict[str, Any] = {"backend": name, "status": str(entry.status), "reason": entry.reason}
        if solution:
            row |= {"solver_status": solution.solver_status, "seconds": solution.timings.total}
            row |= {"objective": solution.objective, "gap": solution.gap}
        if solution and solution.has_answer:
            row |= {"verdict": self._verdict_on(name)}
            row |= {"unpolished_gap": solution.unpolished.gap}
            row |= {"support_vectors": len(solution.certificate.support)}
        return row

    def to_frame(self) -> "pd.DataFrame":
        """One row for each backend, skipped ones too. `pairs_frame` has the verdicts."""
        import pandas as pd

        columns = "backend status solver_status objective gap unpolished_gap support_vectors"
        rows = list(map(self._summary_row, self.entries))
        return pd.DataFrame(rows, columns=[*columns.split(), "seconds", "verdict", "reason"])

    def pairs_frame(self) -> "pd.DataFrame":
        """One row for each pair and quantity."""
        return super().to_frame()

    def _answer_cells(self, name: str) -> dict[str, str]:
        cells, row = super()._answer_cells(name), self._summary_row(name)
        if "support_vectors" in row:
            cells |= {"final gap": f"{row['gap']:.1e}", "support": str(row["support_vectors"])}
        return cells | ({"seconds": f"{row['seconds']:.3g}"} if "seconds" in row else {})


def _listed(names: Iterable[str]) -> str:
    return " and ".join(", ".join(names).rsplit(", ", 1))


def _grid(rows: list[dict[str, str]]) -> list[list[str]]:
    header = [*max(rows, key=len).keys()]
    return [header, *([row.get(column, "") for column in header] for row in rows)]


def _as_text(rows: list[dict[str, str]]) -> str:
    grid = _grid(rows)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in grid)


def _as_html(rows: list[dict[str, str]]) -> str:
    header, *body = _grid(rows)
    lines = [(header, "th"), *((line, "td") for line in body)]
    cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) for line, tag in lines)
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in cells)}</table>"
