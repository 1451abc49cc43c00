"""All of K in memory, for a batch of duals: when that pays, and how it gets there."""

import numpy as np

from qpsvm.base.arrays import Indices
from qpsvm.kernels import product_table
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.operator import store_lines
from qpsvm.kernels.product_table import ProductTable
from qpsvm.kernels.stored import BREAK_EVEN_WORK
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import Longs, LongsOut
from qpsvm.machine.team import new_team

_MOST_ROWS_ALWAYS_CACHED = 1500  # Their K stays in the last cache, where reading is quick.
_USUAL_LINEAR_BLOCK = 300  # variables. All the blocks of a larger dual cost about as much as this.
_LEAST_TABLE_GAIN = 2.0  # times the work of using a table, which also takes fresh memory


def is_worth_storing(gram: Gram, sizes: Indices) -> bool:
    """Whether duals with so many variables gain from having all of K in memory.

    A dual needs about half the entries of its own K, and filling the cache evaluates half of all.
    Writing an entry costs about what picking it does.
    """
    if not gram.can_cache:
        return False
    n_rows, filling_work = len(gram.all_rows), gram.entry_work
    if gram.linear:  # Its products go through w, so only the blocks gain.
        sizes = np.minimum(sizes, _USUAL_LINEAR_BLOCK)
    elif n_rows <= _MOST_ROWS_ALWAYS_CACHED:
        return True
    if gram.table:
        filling_work = filling_work / gram.table.n_kernels + product_table.ENTRY_WORK
    saved = float((sizes**2).sum()) * (gram.entry_work - BREAK_EVEN_WORK)
    return saved >= n_rows**2 * (filling_work + BREAK_EVEN_WORK)


def table_for(gram: Gram, n_kernels: int) -> ProductTable | None:
    """Return a table for this Gram and its successors, if so many kernels would gain from one."""
    if gram.linear or not gram.can_cache:
        return None
    saved, spent = (n_kernels - 1) * gram.entry_work, n_kernels * product_table.ENTRY_WORK
    return ProductTable(gram.kernel, n_kernels) if saved > _LEAST_TABLE_GAIN * spent else None


def fully_stored(gram: Gram, uses: Indices, single: bool) -> Gram:
    """Return `gram.for_solver` with a full cache, which threads can share.

    `uses` are the rows of all duals. In the order of their first use, the rows of one class or one
    fold lie side by side.
    """
    order = gram.table.order if gram.table else None
    if order is None:
        order = np.empty(len(gram.all_rows), np.int64)
        _list_by_first_use(uses, np.zeros(len(order), np.int64), order)
    gram = gram.for_solver(cached=True, single=single, order=order)
    with new_team() as team:
        if gram.table:
            gram.table.store_all_lines(team, gram.operator)
        else:
            store_lines(team, gram.operator, order)
    return gram


@compiled
def _list_by_first_use(uses: Longs, is_listed: LongsOut, order: LongsOut) -> None:
    """Write every row to `order`, the unused ones last. `is_listed` must be all 0."""
    count = 0
    for row in uses:
        if not is_listed[row]:
            order[count], is_listed[row], count = row, 1, count + 1
            if count == len(order):
                return
    for row in range(len(order)):
        if not is_listed[row]:
            order[count], count = row, count + 1
