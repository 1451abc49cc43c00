"""LIBSVM, through scikit-learn. Its kernel rows are float32, so it is no oracle."""

from qpsvm.backends.peer import CACHE_MB, Peer
from qpsvm.backends.protocol import Capabilities

BACKENDS = (
    Peer(
        "libsvm",
        Capabilities(
            "LIBSVM's SMO, through scikit-learn",
            practical_rows=100_000,
            memory=lambda problem: min(CACHE_MB << 20, 4 * problem.n_rows**2),
            needs_separable=True,
            imports=("sklearn.svm",),
        ),
        # LIBSVM's own cap, which scikit-learn removes.
        most_iterations=lambda problem: max(10_000_000, 100 * problem.n_rows),
    ),
)
