"""The output folder: one run at a time, and no file is ever replaced by a different one."""

import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qpsvm.base.errors import InputError
from qpsvm.base.storage import atomic_write, expanded
from qpsvm.base.text import strict_json
from qpsvm.report.layout import OUTPUTS

FORMAT = 2
DEFAULT = Path("qpsvm-out")
MANIFEST, SOLVES = "experiment.json", "solves"


def manifest(name: str, definition: dict[str, Any]) -> bytes:
    return strict_json({"format": FORMAT, "name": name, "definition": definition}).encode()


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return nothing if the folder has no manifest, or the file of that name is not one."""
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        known = {key: content[key] for key in ("format", "name", "definition")}
    except (FileNotFoundError, KeyError, TypeError, ValueError, RecursionError):
        return {}
    return known if isinstance(known["format"], int) else {}


@dataclass(frozen=True)
class Folder:
    path: Path
    shared: bool  # The default folder serves one experiment after another.

    def claim(self, name: str, definition: dict[str, Any], inputs: Iterable[Path]) -> None:
        """Refuse a folder in which this experiment would displace its inputs or another's work."""
        places = [(self.path / output).resolve() for output in (*OUTPUTS, MANIFEST)]
        for file in inputs:
            if any(file.resolve().is_relative_to(place) for place in places):
                raise InputError(
                    f"The input {file} lies where the results would be written. Rename it, or "
                    "give another folder with `out`."
                )
        owner = read_manifest(self.path).get("name", name)
        if owner != name and not self.shared:
            raise InputError(
                f"{self.path} holds the results of another experiment, {owner!r}. "
                "Give another folder with `out`."
            )
        if not any(place.exists() for place in places):
            self._write(MANIFEST, manifest(name, definition))

    def publish(self, files: dict[str, bytes]) -> Path | None:
        """Write the results. If the folder held different ones, move those away and say where."""
        present = [name for name in (*OUTPUTS, MANIFEST) if (self.path / name).exists()]
        held = {
            file.relative_to(self.path).as_posix(): file
            for name in present
            for file in [self.path / name, *(self.path / name).glob("*")]
            if file.is_file() and not file.name.startswith(".")
        }
        differs = any(files.get(name) != file.read_bytes() for name, file in held.items())
        only_claimed = present == [MANIFEST] and read_manifest(self.path)
        moved_to = self._move_away(present) if differs and not only_claimed else None
        for name, content in files.items():
            self._write(name, content)
        return moved_to

    def _move_away(self, names: list[str]) -> Path:
        places = (self.path / "earlier" / str(number) for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.mkdir(parents=True)
        for name in names:
            (self.path / name).rename(place / name)
        return place

    def _write(self, name: str, content: bytes) -> None:
        with atomic_write(self.path / name, "wb") as file:
            file.write(content)


@contextmanager
def open_folder(path: Path | None) -> Iterator[Folder]:
    folder = Folder(expanded(path or DEFAULT), shared=path is None)
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        # The system drops this lock when its holder dies, even by kill -9.
        lock = FileLock(folder.path / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder.path}. Wait for it, or give another `out`."
        ) from None
    with lock:
        yield folder
