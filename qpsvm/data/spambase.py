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
    """Return the built-in Spambase data: 4,601 e-mails with 57 features each.

    Parameters
    ----------
    n : int, optional
        The number of e-mails to draw, with both classes in proportion. By default, all.
    seed : int
        Chooses the e-mails.
    scale : {"none", "standard", "minmax", "log"}
        The scaling, which is fitted on the rows drawn.

    Returns
    -------
    X : array of shape (n, 57)
    y : array of shape (n,)
        +1 for spam, and -1 otherwise.

    Examples
    --------
    >>> X, y = load_spambase(n=100, scale="standard")
    >>> X.shape, int((y == 1).sum())
    ((100, 57), 39)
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
        names = tuple(stored["names"].tolist())
    return Table("built in", values, names=names, label_column=len(names) - 1)
