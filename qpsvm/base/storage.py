"""Files are written whole or not at all, and never over an input."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from qpsvm.base.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file ("w" for UTF-8, or "wb") that replaces `path` only if the block ends well.

    Missing folders are made. An OSError names `path`, not the temporary file.
    """
    encoding, newline = (None, None) if "b" in mode else ("utf-8", "")
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # never replace a device or a pipe
        with target.open(mode, encoding=encoding, newline=newline) as file:
            yield file
        return
    target = target.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open(mode, encoding=encoding, newline=newline) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        if temporary.exists():
            temporary.unlink()


def check_destination(path: str | os.PathLike[str], sources: Iterable[str] = ()) -> None:
    """Refuse, before the work is done, a file that cannot be written or is one of the inputs."""
    target = Path(path).expanduser().absolute()
    inputs = [Path(source).expanduser() for source in sources]
    if target.is_file() and any(file.exists() and target.samefile(file) for file in inputs):
        raise InputError(f"{path} is one of the input files. Give --out another path.")
    nearest = next(place for place in (target, *target.parents) if place.exists())
    if nearest.is_dir() == (nearest == target) or not os.access(nearest, os.W_OK):
        cause = "not writable" if not os.access(nearest, os.W_OK) else "in the way"
        raise InputError(
            f"{path} cannot be written: {nearest} is {cause}. Give --out another path."
        )
