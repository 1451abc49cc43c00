"""The files that a worker has imported. A stored solve is reused only while none has changed."""

import sys
import time
from pathlib import Path

from qpsvm.runner.digest import digest

_STARTED = time.time_ns()
_LIBRARY_FOLDERS = sys.prefix, sys.base_prefix
_signatures: dict[str, str] = {}


def imported_files() -> dict[str, str]:
    """A signature of each module's file, from when this process first saw it."""
    for module in list(sys.modules.values()):
        # getattr would wake a module that loads itself lazily.
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file not in _signatures:
            _signatures[file] = _signature(Path(file), unchanged_since=_STARTED)
    return dict(_signatures)


def unchanged(signatures: dict[str, str]) -> bool:
    return all(_signature(Path(file)) == known for file, known in signatures.items())


def _signature(file: Path, unchanged_since: int | None = None) -> str:
    """An installed library goes by size and time, which is quick, and other code by content."""
    try:
        status = file.stat()
        if unchanged_since and unchanged_since < status.st_mtime_ns <= time.time_ns():
            return "edited during the run"  # So the process may hold either version.
        if str(file).startswith(_LIBRARY_FOLDERS):
            return f"{status.st_size} {status.st_mtime_ns}"
        return digest(file.read_bytes())
    except OSError:  # It was deleted, or lies in a zip archive.
        return "unreadable"
