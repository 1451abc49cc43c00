"""Finished solves on disk: one .npz file each, written whole and named by all it depends on."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.base.storage import atomic_write
from qpsvm.runner.digest import digest
from qpsvm.runner.task import Outcome, Point

FORMAT = 1
_POINTS, _VECTORS = ("own", "polished"), ("alpha", "w")


@dataclass(frozen=True)
class Store:
    folder: Path

    def path(self, identity: dict[str, Any], environment: dict[str, Any]) -> Path:
        return self.folder / f"{digest(identity, environment)}.npz"

    def save(self, identity: dict[str, Any], outcome: Outcome) -> Path:
        record = {"format": FORMAT, "identity": identity, **vars(outcome)}
        arrays: dict[str, Any] = {}
        for name in _POINTS:
            if point := getattr(outcome, name):
                record[name] = {"status": point.status, "b": point.b}
                vectors = {f"{name}_{vector}": getattr(point, vector) for vector in _VECTORS}
                arrays |= {key: value for key, value in vectors.items() if value is not None}
        path = self.path(identity, outcome.environment)
        with atomic_write(path, "wb") as file:
            np.savez(file, record=json.dumps(record).encode(), **arrays)
        return path


def load(path: Path) -> Outcome | None:
    """Return None for a file that is missing or damaged, so that its solve is done again."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        record = json.loads(arrays["record"].item())
        version = record.pop("format")
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a later qpsvm. Upgrade qpsvm.")
    del record["identity"]
    for name in _POINTS:
        if record[name]:
            alpha, w = arrays[f"{name}_alpha"], arrays.get(f"{name}_w")
            record[name] = Point(**record[name], alpha=alpha, w=w)
    return Outcome(**record)
