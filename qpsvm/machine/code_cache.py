"""Compiled code on disk, used only while everything that it was made from is unchanged.

Numba's own cache watches the file of the function alone, and so would run stale code after an
upgrade that changes a constant or a subroutine in another file.
"""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.registry import cpu_target

from qpsvm.machine.vector import NARROW_BYTES, REGISTER_BYTES, WIDE_BYTES

_PACKAGE = Path(__file__).parents[1]
# Each folder that compiled code draws on, and those that it rests on. A test holds them to it.
RESTS_ON: dict[str, tuple[str, ...]] = {
    "base": (),
    "machine": ("base",),
    "kernels": ("machine",),
    "certificate": ("base",),
    "qp": ("machine", "certificate"),
    "dual": ("kernels",),
    "svm": ("dual", "certificate"),
}


@cache
def source_digest(layer: str) -> str:
    """Return a hash of the vector widths, and of the sources in this layer and those below."""
    below = [source_digest(lower) for lower in RESTS_ON[layer]]
    digest = hashlib.sha256(f"{below} {REGISTER_BYTES} {NARROW_BYTES} {WIDE_BYTES}".encode())
    for file in sorted((_PACKAGE / layer).rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


class _CheckedFile(IndexDataCacheFile):
    """Stores code with its key and a checksum, since damaged machine code would crash."""

    def save(self, key: Any, data: Any) -> None:
        payload = self._dump(data)
        super().save(key, (key, hashlib.sha256(payload).digest(), payload))

    def load(self, key: Any) -> Any:
        stored_key, checksum, payload = super().load(key) or (None, None, b"")
        if stored_key == key and checksum == hashlib.sha256(payload).digest():
            return pickle.loads(payload)
        return None

    def __contains__(self, key: Any) -> bool:
        return key in self._load_index()

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:  # A damaged pickle can raise anything.
            return {}


class _CodeCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._digest = source_digest(function.__module__.split(".")[1])
        self._cache_file = _CheckedFile(self.cache_path, self._impl.filename_base, self._digest)
        self.lock_path = Path(self.cache_path, f"{self._impl.filename_base}.lock")

    def lacks(self, signature: Any) -> bool:
        codegen = cpu_target.target_context.codegen()
        return self._index_key(signature, codegen) not in self._cache_file

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return str(signature), codegen.magic_tuple(), self._digest

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # Whatever cannot be read is compiled again.
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # The disk is full or read-only.
            super().save_overload(signature, result)


def code_cache(function: Any) -> Any:
    """Return the cache for a Numba dispatcher of this function."""
    try:
        return _CodeCache(function)
    except RuntimeError:  # No folder is writable, not even the user's cache.
        return NullCache()
