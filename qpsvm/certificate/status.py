"""How a solve ended."""

from enum import StrEnum


class Status(StrEnum):
    """Only the verifier can award `optimal`, `infeasible` or `unbounded`."""

    OPTIMAL = "optimal"
    INACCURATE = "inaccurate"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    TIME_LIMIT = "time_limit"
    ITERATION_LIMIT = "iteration_limit"
    FAILED = "failed"
