"""Intel's oneDAL, through scikit-learn-intelex. It can stop on a stall and report success."""

from qpsvm.backends.peer import CACHE_MB, Peer
from qpsvm.backends.protocol import Capabilities

BACKENDS = (
    Peer(
        "onedal",
        Capabilities(
            "oneDAL's two-level SMO, through scikit-learn-intelex",
            # With a precomputed kernel it would hand over to LIBSVM in silence.
            kernels=("linear", "poly", "rbf"),
            practical_rows=300_000,
            memory=lambda problem: min(CACHE_MB << 20, 8 * problem.n_rows**2),
            needs_separable=True,
            imports=("sklearnex.svm",),
            extra="onedal",
        ),
        most_iterations=lambda problem: 10_000,  # its own default, in outer rounds
    ),
)
