"""Where `solve` and `tune` save their answer, so that nothing of value is replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.base.storage import ArchiveFormat, check_destination, check_replaceable, expanded
from qpsvm.certificate.status import Status

_DEFAULT_FOLDER = "qpsvm-out"
_NOT_OPTIMAL = Status.INACCURATE, Status.TIME_LIMIT, Status.ITERATION_LIMIT


@dataclass(frozen=True)
class Destination:
    path: Path
    archive: ArchiveFormat  # its header has a "status"
    noun: str

    @classmethod
    def checked(
        cls, out: str | None, data: str, archive: ArchiveFormat, noun: str, suffix: str
    ) -> "Destination":
        """Choose the file, and refuse it before any work is done if it must not be written."""
        path = expanded(out or _DEFAULT_FOLDER)
        if not out or out.endswith(("/", "\\")) or path.is_dir():
            path /= Path(data).name + suffix
        check_destination(path, sources=[data])
        check_replaceable(path, archive.kind, archive.holds)
        return cls(path, archive, noun)

    def save(self, write: Callable[[Any, Path], None], answer: Any) -> tuple[Path, str]:
        """Write an answer that has a `status`. Return where it went, and a sentence that says so.

        An answer that is not optimal only ever replaces another such answer.
        """
        path = self.path
        while answer.status != Status.OPTIMAL and self._is_worth_keeping(path):
            path = path.with_stem(f"{path.stem}.{answer.status}")
        action = f"Replaced the {self.noun} in" if path.is_file() else f"Saved the {self.noun} to"
        write(answer, path)
        if path == self.path:
            return path, f"{action} {path}"
        return path, f"This is no optimum, so {self.path} was left as it is.\n{action} {path}"

    def _is_worth_keeping(self, path: Path) -> bool:
        if not path.is_file() or not path.stat().st_size:
            return False
        try:
            with self.archive.read(path) as (header, _):
                return header["status"] not in _NOT_OPTIMAL
        except InputError:  # It is another kind of file, or comes from a later release.
            return True
