"""The blocks and products of K that SMO asks for, with a count of their work.

With few features an entry is cheaper to compute again than to read back. With many, the float32
lines of K for the rows that have moved are kept, as far as the memory budget goes.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.kernels import Linear
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.stored import gather, mirror
from qpsvm.machine.settings import settings
from qpsvm.machine.vector import padded
from qpsvm.machine.workspace import aligned_empty

_LEAST_CACHED_WORK = 300  # multiply-adds for one entry
_MOSTLY = 0.6
_NOTHING = np.zeros(0)
_MOST_SPARE_BYTES = 96 << 20
_spare: list[Floats] = []  # The last cache's memory: fresh pages can cost more than filling them.


def _spare_or_new(count: int) -> Floats:
    with suppress(IndexError):
        if count and len(store := _spare.pop()) >= count:
            return store
    return aligned_empty(count, np.float32)


class Products:
    _n_cached = 0

    def __init__(self, gram: Gram) -> None:
        self.gram, self.work = gram, 0.0
        self._room: Floats = _NOTHING
        self._asked: Indices = gram.all_rows[:0]
        self._block: tuple[Indices, Floats] = self._asked, _NOTHING
        n_rows = len(gram.all_rows)
        self.caches = gram.entry_work >= _LEAST_CACHED_WORK and not isinstance(gram.kernel, Linear)
        width = padded(n_rows, np.float32)
        n_lines = min(n_rows, settings().memory_bytes // (4 * width)) * self.caches
        self._store = _spare_or_new(n_lines * width)
        self._cache = self._store[: n_lines * width].reshape(n_lines, width)
        self._slots = np.full(n_rows * self.caches, -1)

    def __del__(self) -> None:
        if self._n_cached and self._cache[: self._n_cached].nbytes <= _MOST_SPARE_BYTES:
            _spare[:] = [self._store]

    def _count(self, n_rows: int, n_sources: int) -> None:
        self.work += n_rows * n_sources * self.gram.entry_work / 10

    def times(
        self, rows: Indices, sources: Indices, values: Floats, dtype: Any, shared: int = 0
    ) -> Floats:
        """Return K[rows, sources] @ values. `shared` is as in `Gram.times`."""
        self._count(len(rows), len(sources))
        if not self.caches or dtype != np.float32:
            return self.gram.times(rows, sources, values, dtype, shared)
        self._keep(sources[self._slots[sources] < 0])
        slots = self._slots[sources]
        sums: Floats = np.zeros(len(rows))
        if (missing := slots < 0).any():
            sums = self.gram.times(rows, sources[missing], values[missing], dtype)
        gather(self._cache, rows, slots[~missing], values[~missing], sums, self._cache[:0])
        return sums

    def _keep(self, new: Indices) -> None:
        rows, used, shared = self.gram.all_rows, self._n_cached, 0
        # The first block is a fair sample. If most of it moves, all of K costs less, by symmetry.
        if not used and len(new) > _MOSTLY * len(self._asked) > 0 and len(self._cache) == len(rows):
            new, shared = rows, len(rows)
        new = new[: len(self._cache) - used]
        if len(new):
            self._n_cached += len(new)
            self._slots[new] = np.arange(used, self._n_cached)
            self.gram.fill(self._cache[used : self._n_cached], rows, new, shared)

    def block(self, rows: Indices, dtype: Any) -> tuple[Indices, Floats]:
        """Return the rows, perhaps in another order, and their block of K."""
        if rows is self._asked and self._block[1].dtype == dtype:
            return self._block
        self._count(len(rows), len(rows))
        self._asked, self._block = rows, (rows, _NOTHING)
        K, fresh = self._empty_block(len(rows), dtype), rows
        if dtype == np.float32 and self._n_cached:
            slots = self._slots[rows]
            fresh, kept = rows[slots < 0], rows[slots >= 0]
            rows = np.concatenate([fresh, kept])
            gather(self._cache, rows, self._slots[kept], _NOTHING, _NOTHING, K[len(fresh) :])
        self.gram.fill(K[: len(fresh)], fresh, fresh, len(fresh))
        mirror(K, len(fresh))
        self._block = rows, K
        return self._block

    def _empty_block(self, size: int, dtype: Any) -> Floats:
        count = size * padded(size, dtype)
        if self._room.nbytes < count * np.dtype(dtype).itemsize:
            self._room = _NOTHING  # Free it first: the budget is for one block.
            # Spare room that is never touched costs nothing, and fresh pages are slow.
            most = max(count, settings().memory_bytes // 8)
            self._room = aligned_empty(min(8 * count, most), float)
        return self._room.view(dtype)[:count].reshape(size, -1)
