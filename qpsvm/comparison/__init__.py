"""Whether several answers to one problem are the same answer."""

from qpsvm.comparison.differences import Difference, Verdict
from qpsvm.comparison.entry import Entry
from qpsvm.comparison.judging import agreement
from qpsvm.comparison.results import Agreement, Comparison
from qpsvm.comparison.running import STANDARD_BACKENDS, STANDARD_QP_BACKENDS, compare, skip_reason

__all__ = [
    "STANDARD_BACKENDS",
    "STANDARD_QP_BACKENDS",
    "Agreement",
    "Comparison",
    "Difference",
    "Entry",
    "Verdict",
    "agreement",
    "compare",
    "skip_reason",
]
