"""The built-in Spambase data. SPAMBASE.md, beside this file, gives the credit."""

from importlib.resources import files

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.data.scaling import Scaling
from qpsvm.data.subsets import stratified_rows
from qpsvm.data.table import Table


def load_spambase(
    n: int | None = None, seed: int = 0, scale: str = "none"
) -> tuple[Floats, Indices]:
    """X of shape (n, 57), and y with +1 for spam and -1 otherwise.

    `n` draws a stratified subset of the 4,601 e-mails; `scale` is fitted on the rows drawn.
    """
    values = table().values
    y = values[:, -1].astype(np.int64)
    rows = stratified_rows(y, n, seed)
    X = values[rows, :-1]
    return Scaling.fit(scale, X).apply(X), y[rows]


def table() -> Table:
    with (files(__package__) / "spambase.npz").open("rb") as file, np.load(file) as stored:
        # No value has more than three decimals, so this division gives each one exactly.
        values = stored["thousandths"].T / 1000
        return Table("built in", values, names=tuple(stored["names"].tolist()))
