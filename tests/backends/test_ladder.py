import pytest

import qpsvm
from qpsvm.backends import Rung, get_backend
from qpsvm.backends.ladder import rungs
from qpsvm.solving.pipeline import attempt
from tests.samples import Canned, clouds

PROBLEM = qpsvm.Problem(*clouds(40, 3), 2, qpsvm.RBF(0.5))
INEXACT = "libsvm", "slsqp-primal", "slsqp-dual"  # These cannot reach 1e-9 at any setting.


@pytest.mark.parametrize("name", sorted(set(qpsvm.backend_names("c-svc")) - {"onedal"}))
def test_every_rung_runs_and_the_ladder_reaches_a_tight_gap(name):
    gaps = [
        attempt(PROBLEM, name, polish=False, presolve=False, aim=r.aim, options=r.options).gap
        for r in rungs(get_backend(name))
    ]
    assert min(gaps) <= (1e-6 if name in INEXACT else 1e-9)
    assert name.startswith(("highs", "daqp")) or gaps[0] > 100 * min(gaps)


def test_a_backend_that_declares_no_ladder_is_asked_for_ever_smaller_gaps():
    aims = [rung.aim for rung in rungs(Canned(None), {"step": 2})]
    assert aims == sorted(aims, reverse=True)
    assert {1e-3, 1e-6, 1e-9} < set(aims)


@pytest.mark.parametrize("options", [{"tuned": False}, {"eps_abs": 1e-4, "eps_rel": 0}])
def test_options_that_fix_the_tolerances_leave_one_rung(options):
    assert rungs(get_backend("osqp"), options) == [Rung(options=options)]
