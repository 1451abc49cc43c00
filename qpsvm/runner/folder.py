"""The output folder: one run at a time, and no results of another are ever overwritten."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qpsvm.base.errors import InputError
from qpsvm.base.storage import atomic_write
from qpsvm.base.text import strict_json
from qpsvm.runner.store import FORMAT, Store

DEFAULT = Path("qpsvm-out")
RUNS, AGREEMENT, MARKDOWN, HTML, FIGURES = OUTPUTS = (
    "runs.csv",
    "agreement.csv",
    "report.md",
    "report.html",
    "report-figures",
)
_MANIFEST = "experiment.json"


@dataclass(frozen=True)
class Folder:
    path: Path
    shared: bool  # The default folder serves one experiment after another.

    @property
    def store(self) -> Store:
        return Store(self.path / "solves")

    def claim(self, name: str, digest: str, definition: dict[str, Any]) -> Path | None:
        """Make this the experiment's folder. Return where earlier results were moved, if any."""
        owner = self._owner()
        if owner.get("digest") == digest:
            return None
        if not self.shared and owner.get("name", name) != name:
            raise InputError(
                f"{self.path} holds the results of another experiment, {owner['name']!r}. "
                "Give another folder with --out."
            )
        moved_to = None
        earlier = [name for name in (*OUTPUTS, _MANIFEST) if (self.path / name).exists()]
        if earlier and not (owner and earlier == [_MANIFEST]):  # Ours alone is no result.
            places = (self.path / "earlier" / str(number) for number in itertools.count(1))
            moved_to = next(place for place in places if not place.exists())
            moved_to.mkdir(parents=True)
            for output in earlier:
                (self.path / output).rename(moved_to / output)
        with atomic_write(self.path / _MANIFEST) as file:
            manifest = {"format": FORMAT, "name": name, "digest": digest, "definition": definition}
            file.write(strict_json(manifest))
        return moved_to

    def _owner(self) -> dict[str, str]:
        try:
            manifest = json.loads((self.path / _MANIFEST).read_bytes())
            return {key: manifest[key] for key in ("name", "digest")}
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            return {}


@contextmanager
def open_folder(path: Path | None) -> Iterator[Folder]:
    folder = Folder((path or DEFAULT).expanduser(), shared=path is None)
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        # The system drops this lock when its holder dies, even by kill -9.
        lock = FileLock(folder.path / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder.path}. Wait for it, or give another --out."
        ) from None
    with lock:
        yield folder
