"""Writing for others to read: whole files or none, strict JSON, and text that stays text."""

import html
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from qpsvm.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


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


def csv_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Anything else passes as it is."""
    is_formula = isinstance(value, str) and _FORMULA.match(value)
    return f"'{value}" if is_formula and not _SIGNED_NUMBER.fullmatch(value) else value


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def html_block(text: str) -> str:
    """A report for a notebook: its columns stay aligned, and its first line stands out."""
    first, newline, rest = html.escape(text).partition("\n")
    return f'<pre style="white-space: pre-wrap"><b>{first}</b>{newline}{rest}</pre>'


def strict_json(document: Any, indent: int | None = 2) -> str:
    """JSON has no NaN or infinity: NaN becomes null, and infinity the text "inf" or "-inf"."""
    return json.dumps(_plain(document), allow_nan=False, indent=indent)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
