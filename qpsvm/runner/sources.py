"""Find and read an experiment's data: tables for SVMs, and files, folders or patterns of QPs."""

import glob
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.base.lazy import cached_property
from qpsvm.base.storage import expanded
from qpsvm.data import Dataset
from qpsvm.data.building import read_dataset
from qpsvm.data.qp_files import is_qp_file
from qpsvm.data.settings import Settings
from qpsvm.runner.digest import digest
from qpsvm.runner.experiment import Data

SPAMBASE = "spambase"
_SPAMBASE_CREDIT = (
    "Hopkins, Reeber, Forman and Suermondt (Hewlett-Packard Labs, 1999); "
    "UCI Machine Learning Repository, CC BY 4.0"
)


@dataclass(eq=False)
class DataSet:
    """A table of rows. The type of SVM decides how its labels are read."""

    name: str
    path: Path | None  # None: the Spambase that ships in the package
    entry: Data
    _read: dict[Settings, tuple[Dataset, str]] = field(default_factory=dict)

    def read(self, settings: Settings) -> tuple[Dataset, str]:
        """Return the rows as these settings read them, and a digest of them."""
        reading = settings.reading()
        if reading not in self._read:
            dataset = read_dataset(self.path or SPAMBASE, settings)
            labels = np.asarray(dataset.y).tolist()
            self._read[reading] = (
                dataset,
                digest(dataset.X, labels, dataset.sample_weight),
            )
        return self._read[reading]

    @property
    def datasets(self) -> list[Dataset]:
        """Every way in which the file has been read so far."""
        return [dataset for dataset, _ in self._read.values()]


@dataclass(eq=False)
class QPFile:
    name: str
    path: Path
    one_of_many: bool  # it was found in a folder or by a pattern

    @cached_property
    def digest(self) -> str:
        return digest(self.path.read_bytes())


@dataclass(frozen=True)
class Source:
    """What one entry of `data` stands for. It has no members if it is optional and missing."""

    members: list[DataSet | QPFile]
    credit: str


def find_sources(entries: list[Data], folders: Sequence[Path]) -> dict[str, Source]:
    """Look for each entry in `folders`, in order."""
    sources = {name: _source(name, entry, folders) for name, entry in _named(entries)}
    members = [member for source in sources.values() for member in source.members]
    counts = Counter(member.name for member in members)
    for name, source in sources.items():
        for member in source.members:
            if counts[member.name] > 1 and member.name != name:
                member.name = f"{name}: {member.name}"
    return sources


def _named(entries: list[Data]) -> Iterator[tuple[str, Data]]:
    """A file goes by its name without folders, so that results can be published as they are."""
    short = Counter(Path(entry.path).name for entry in entries if not entry.name)
    seen = set()
    for entry in entries:
        file_name = Path(entry.path).name
        name = entry.name or (file_name if file_name and short[file_name] == 1 else entry.path)
        if name in seen:
            raise InputError(f"data: {name!r} stands twice. Give each a name of its own.")
        seen.add(name)
        yield name, entry


def _source(name: str, entry: Data, folders: Sequence[Path]) -> Source:
    if entry.path == SPAMBASE:
        return Source([DataSet(name, None, entry)], entry.credit or _SPAMBASE_CREDIT)
    wanted = expanded(entry.path)
    for folder in folders:
        place = folder / wanted
        if place.exists() and not place.is_dir():
            member = (
                QPFile(name, place, False) if is_qp_file(place) else DataSet(name, place, entry)
            )
            return Source([member], entry.credit)
        if files := _qp_files(folder, wanted):
            return Source([*files], entry.credit)
    if entry.optional:
        return Source([], entry.credit)
    places = " or ".join(dict.fromkeys(str(folder / wanted) for folder in folders))
    remedy = ", or give its folder with `data_dir`" if len(folders) > 1 else ""
    raise InputError(
        f"There is no data file, and no folder or pattern of QP files, at {places}. "
        f"Check the path{remedy}."
    )


def _qp_files(folder: Path, wanted: Path) -> list[QPFile]:
    """The QP files in a folder, or those that match a pattern."""
    if (folder / wanted).is_dir():
        found = list((folder / wanted).iterdir())
    else:
        # Path.glob refuses an absolute pattern.
        matches = glob.glob(str(wanted), root_dir=folder, recursive=True)  # noqa: PTH207
        found = [folder / match for match in matches]
    # Hidden files include the "._NAME" companions that macOS leaves in archives.
    files = sorted(f for f in found if f.is_file() and f.name[0] != "." and is_qp_file(f))
    names_differ = len({file.name for file in files}) == len(files)
    return [
        QPFile(file.name if names_differ else "/".join(file.parts[-2:]), file, True)
        for file in files
    ]
