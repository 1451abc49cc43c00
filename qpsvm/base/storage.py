"""Files are written whole or not at all, and damage to a stored file is always noticed."""

import io
import json
import os
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from qpsvm.base.errors import DamagedFileError, InputError

FilePath: TypeAlias = str | os.PathLike[str]

# What code raises when a header or an array is not what it expects.
_CONTENT_ERRORS = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


def expanded(path: FilePath) -> Path:
    """The path with a leading ~ made the home folder. A name such as ~lock.csv stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on such a name.)


@contextmanager
def atomic_write(path: FilePath, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file ("w" for UTF-8, or "wb") that replaces `path` only if the block ends well.

    Missing folders are made. An OSError names `path`, not the temporary file.
    """
    encoding, newline = (None, None) if "b" in mode else ("utf-8", "")
    target = expanded(path)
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


def check_destination(path: FilePath, sources: Iterable[FilePath] = ()) -> None:
    """Refuse, before the work is done, a file that cannot be written or is one of the inputs."""
    target = expanded(path).absolute()
    inputs = [expanded(source) for source in sources]
    if target.is_file() and any(file.exists() and target.samefile(file) for file in inputs):
        raise InputError(f"{path} is one of the input files. Give `out` another path.")
    nearest = next(place for place in (target, *target.parents) if place.exists())
    if not os.access(nearest, os.W_OK):
        cause = f"{nearest} is not writable"
    elif target.is_dir():
        cause = "it is a folder"
    elif nearest != target and not nearest.is_dir():
        cause = f"the file {nearest} is in the way"
    else:
        return
    raise InputError(f"{path} cannot be written: {cause}. Give `out` another path.")


def check_replaceable(path: FilePath, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Refuse to write `kind` of file over a file that holds something else."""
    target = expanded(path)
    if target.is_file() and target.stat().st_size > 0 and not is_of_kind(target):
        raise InputError(
            f"{path} exists and is not {kind}, so it was left as it is. Choose another path, or "
            "delete that file first."
        )


@dataclass(frozen=True)
class ArchiveFormat:
    """A versioned NumPy archive of plain arrays, one of which holds a JSON header.

    The header is written by Python's `json`, so NaN and infinity come back as they were.
    """

    kind: str  # for messages, such as "a qpsvm model"
    header_name: str  # the array that holds the header; it tells the kinds of archive apart
    version: int  # the version that is written, and the latest that can be read

    def write(self, path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        """Write the file atomically. Arrays that are None are left out."""
        stored = {name: array for name, array in arrays.items() if array is not None}
        header = {**header, "format": self.version, "arrays": list(stored)}
        text = json.dumps(header, default=lambda value: value.tolist())
        stored[self.header_name] = np.array(text.encode())
        content = io.BytesIO()  # zipfile cannot write to the null device.
        np.savez(content, **stored)
        with atomic_write(path, "wb") as file:
            file.write(content.getbuffer())

    @contextmanager
    def read(self, path: FilePath) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Yield the header, whose "format" is the file's version, and the arrays.

        Build the stored object inside the block: a missing key or a bad value there raises
        `DamagedFileError` too. A file that cannot be opened raises `OSError`, and one from a
        later release a plain `InputError`. Nothing in the file is ever run.
        """
        content = expanded(path).read_bytes()
        # The errors that zipfile and NumPy raise for damaged bytes have no common base class.
        with _as_damage(path, self.kind, Exception):
            archive = zipfile.ZipFile(io.BytesIO(content))
            header = json.loads(_read_array(archive, self.header_name).item())
            is_later = header["format"] > self.version
        if is_later:
            raise InputError(
                f"{path} is {self.kind} of format {header['format']}, and this qpsvm reads up to "
                f"format {self.version}. Upgrade qpsvm."
            )
        with _as_damage(path, self.kind, Exception):
            present = [name.removesuffix(".npy") for name in archive.namelist()]
            present.remove(self.header_name)
            arrays = {name: _read_array(archive, name) for name in header.pop("arrays", present)}
        with _as_damage(path, self.kind, _CONTENT_ERRORS):
            yield header, arrays

    def holds(self, path: FilePath) -> bool:
        """Whether the file is an archive of this kind, of any version."""
        try:
            with zipfile.ZipFile(expanded(path)) as archive:
                return f"{self.header_name}.npy" in archive.namelist()
        except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
            return False


def read_arrays(path: FilePath, names: Iterable[str]) -> dict[str, Any]:
    """Read those of the named arrays that a NumPy archive without a header holds."""
    content = expanded(path).read_bytes()
    with _as_damage(path, "a NumPy archive of numbers", Exception):
        archive = zipfile.ZipFile(io.BytesIO(content))
        present = [name for name in names if f"{name}.npy" in archive.namelist()]
        return {name: _read_array(archive, name) for name in present}


@contextmanager
def _as_damage(path: FilePath, kind: str, errors: Any) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except errors as error:
        raise DamagedFileError(
            f"{path} is damaged, or is not {kind} ({error}). Copy or write it again."
        ) from error


def _read_array(archive: zipfile.ZipFile, name: str) -> Any:
    # zipfile tests a checksum only at a member's end, which numpy.load does not always reach.
    content = archive.read(f"{name}.npy")
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
