"""The blocks and products of K that SMO asks for, with a count of their work.

With few features an entry is cheaper to compute again than to read back. With many, the float32
lines of K for the rows that have moved are kept, as far as the memory budget goes.
"""

from typing import Any

import numpy as np

from qpsvm.arrays import Floats, Indices
from qpsvm.kernels import Linear
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.stored import gather
from qpsvm.kernels.tiles import aligned_empty
from qpsvm.machine.jit import Longs, RealMatrix, RealMatrixOut, compiled
from qpsvm.machine.settings import settings
from qpsvm.machine.simd import element, padded, put

_LEAST_CACHED_WORK = 70  # multiply-adds for one entry
_LEAST_COPIED_WORK = 200
_NOTHING = np.zeros(0)


@compiled
def _assemble(
    cache: RealMatrixOut, old: Longs, new: Longs, columns: Longs, computed: RealMatrix
) -> None:
    """Write the lines after the `old` ones: their own columns by symmetry, the rest as computed."""
    width = cache.shape[1]
    for first in range(0, len(new), 16):
        for slot in range(len(old)):
            for k in range(first, min(first + 16, len(new))):
                put(
                    cache, (len(old) + k) * width + old[slot], element(cache, slot * width + new[k])
                )
    for k in range(len(new)):
        for j in range(len(columns)):
            put(cache, (len(old) + k) * width + element(columns, j), computed[k, j])


class Products:
    def __init__(self, gram: Gram) -> None:
        self.gram, self.work = gram, 0.0
        self._room: Floats = _NOTHING
        self._held: tuple[Indices, Floats] | None = None
        n_rows = len(gram.all_rows)
        self.caches = gram.entry_work >= _LEAST_CACHED_WORK and not isinstance(gram.kernel, Linear)
        width = padded(n_rows, np.float32)
        n_lines = min(n_rows, settings().memory_bytes // (4 * width)) * self.caches
        self._cache = aligned_empty(n_lines * width, np.float32).reshape(n_lines, width)
        self._cached, self._slots = gram.all_rows[:0], np.full(n_rows * self.caches, -1)

    def _count(self, n_rows: int, n_sources: int) -> None:
        self.work += n_rows * n_sources * self.gram.entry_work / 10

    def times(self, rows: Indices, sources: Indices, values: Floats, dtype: Any) -> Floats:
        """Return K[rows, sources] @ values."""
        self._count(len(rows), len(sources))
        if not self.caches or dtype != np.float32:
            return self.gram.times(rows, sources, values, dtype)
        self._keep(sources[self._slots[sources] < 0][: len(self._cache) - len(self._cached)])
        slots = self._slots[sources]
        sums = (
            self.gram.times(rows, sources[slots < 0], values[slots < 0], dtype)
            if (slots < 0).any()
            else np.zeros(len(rows))
        )
        gather(self._cache, rows, slots[slots >= 0], values[slots >= 0], sums, self._cache[:0])
        return sums

    def _keep(self, new: Indices) -> None:
        if not len(new):
            return
        gram, used = self.gram, len(self._cached)
        self._slots[new] = np.arange(used, used + len(new))
        if gram.entry_work * (used + len(new) / 2) > _LEAST_COPIED_WORK / 2 * len(gram.all_rows):
            columns = np.concatenate([new, (self._slots < 0).nonzero()[0]])
            computed = gram.padded_block(columns, new, np.float32, shared=len(new))
            _assemble(self._cache, self._cached, new, columns, computed)
        else:
            gram.padded_block(gram.all_rows, new, np.float32, self._cache[used:].reshape(-1))
        self._cached = np.concatenate([self._cached, new])

    def block(self, rows: Indices, dtype: Any) -> tuple[Indices, Floats]:
        """Return the rows, perhaps in another order, and their block of K."""
        if self._held and self._held[0] is rows and self._held[1].dtype == dtype:
            return self._held
        self._count(len(rows), len(rows))
        count = len(rows) * padded(len(rows), dtype)
        if self._room.nbytes < count * np.dtype(dtype).itemsize:
            self._held, self._room = None, _NOTHING  # Free it first: the budget is for one block.
            # Spare room that is never touched costs nothing, and fresh pages are slow.
            self._room = aligned_empty(
                min(4 * count, max(count, settings().memory_bytes // 8)), float
            )
        room = self._room.view(dtype)
        if dtype != np.float32 or not len(self._cached):
            self._held = rows, self.gram.padded_block(rows, rows, dtype, room, len(rows))
            return self._held
        slots = self._slots[rows]
        fresh = rows[slots < 0]
        rows, K = np.concatenate([fresh, rows[slots >= 0]]), room[:count].reshape(len(rows), -1)
        self.gram.padded_block(rows, fresh, dtype, room, len(fresh))
        gather(self._cache, rows, slots[slots >= 0], _NOTHING, _NOTHING, K[len(fresh) :])
        self._held = rows, K
        return self._held
