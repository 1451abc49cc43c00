"""What our solvers of the dual return."""

from typing import NamedTuple

from qpsvm.base.arrays import Floats
from qpsvm.kernels.gram import Gram

# Compiled code uses the plain numbers. RUNNING marks a report of progress. TOO_ROUGH, which asks
# for float64, never leaves SMO. NO_TUBE says that a nu-SVR's tube seems to have no width.
RUNNING, CONVERGED, STOPPED, STEP_LIMIT, WORK_LIMIT, STALLED, TOO_ROUGH, NO_TUBE = range(8)


class Result(NamedTuple):
    beta: Floats
    outcome: int  # CONVERGED, or why not; STOPPED means that the caller asked
    steps: int
    w: Floats | None = None
    levels: Floats | None = None
    gram: Gram | None = None  # a copy of the dual's, with the lines of K that were cached
