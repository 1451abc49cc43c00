"""Finished solves on disk: one .npz file each, written whole and named by all it depends on."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qpsvm.backends.protocol import Answer
from qpsvm.base.errors import DamagedFileError
from qpsvm.base.storage import ArchiveFormat, atomic_write
from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import VECTORS
from qpsvm.runner.digest import digest
from qpsvm.runner.task import Outcome

SOLVE = ArchiveFormat("a stored solve", header_name="record", version=2)
_ANSWERS = "own", "polished"


class Store:
    """`unchanged` says whether the files that a solve imported are still as they were."""

    def __init__(self, folder: Path, unchanged: Callable[[dict[str, str]], bool]) -> None:
        self._folder, self._unchanged = folder, unchanged
        self._written: list[tuple[dict[str, str], str]] = []  # lists of imports, with their names
        self._current: dict[str, bool] = {}

    def save(self, identity: dict[str, Any], outcome: Outcome) -> Path:
        record = {"identity": identity, **vars(outcome), "imports": self._keep(outcome.imports)}
        arrays: dict[str, Any] = {}
        for name in _ANSWERS:
            if answer := record[name]:
                record[name] = {"b": answer.b}
                arrays |= {f"{name}_{vector}": getattr(answer, vector) for vector in VECTORS}
        path = self._path(identity, outcome.environment)
        SOLVE.write(path, record, arrays)
        return path

    def find(
        self, identity: dict[str, Any], environment: dict[str, Any]
    ) -> tuple[Outcome, Path] | None:
        """The stored solve, if it can stand for a new one."""
        path = self._path(identity, environment)
        if stored := read_solve(path):
            outcome, record = stored
            if outcome.reusable and self._is_current(record["imports"]):
                return outcome, path
        return None

    def _path(self, identity: dict[str, Any], environment: dict[str, Any]) -> Path:
        return self._folder / f"{digest(identity, environment)}.npz"

    def _keep(self, imports: dict[str, str]) -> str:
        """Thousands of solves share a few lists of imports, so each list has a file of its own."""
        for written, name in reversed(self._written):
            if written == imports:
                return name
        content = json.dumps(imports, sort_keys=True).encode()
        name = _name_of(content)
        with atomic_write(self._folder / name, "wb") as file:
            file.write(content)
        self._written.append((imports, name))
        return name

    def _is_current(self, name: str) -> bool:
        if name not in self._current:
            file = self._folder / name
            content = file.read_bytes() if file.is_file() else b""
            intact = _name_of(content) == name
            self._current[name] = intact and self._unchanged(json.loads(content))
        return self._current[name]


def _name_of(imports: bytes) -> str:
    return f"imports-{digest(imports)}.json"


def read_solve(path: Path) -> tuple[Outcome, dict[str, Any]] | None:
    """Return the outcome, and the rest of the record: its format, identity and list of imports.

    Return None for a file that is missing or damaged, so that its solve is done again.
    """
    try:
        with SOLVE.read(path) as (record, arrays):
            rest = {key: record.pop(key, None) for key in ("format", "identity", "imports")}
            if rest["format"] == 1:
                record["claim"] = str(Status.OPTIMAL) if record.pop("claims_success") else ""
            for name in _ANSWERS:
                if record[name]:
                    record[name] = _answer(name, record[name]["b"], arrays)
            return Outcome(**record), rest
    except (FileNotFoundError, DamagedFileError):
        return None


def _answer(name: str, b: float | None, arrays: dict[str, Any]) -> Answer:
    stored = [vector for vector in VECTORS if f"{name}_{vector}" in arrays]
    if not stored:
        raise KeyError(name)
    return Answer(b=b, **{vector: arrays[f"{name}_{vector}"] for vector in stored})
