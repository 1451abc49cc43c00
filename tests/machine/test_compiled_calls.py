"""What compiled code is given by Python, and the vector operations that are not exact."""

import weakref

import numba
import numpy as np
import pytest

from qpsvm.dual.ipm.design import Design
from qpsvm.kernels.points import Points
from qpsvm.machine.simd import lanes, load, rough_inverse_root, store
from qpsvm.machine.team import new_team
from tests.dual.test_ipm import variables_of


def design_of(team):
    X = np.arange(12.0).reshape(4, 3)
    return Design(team, Points.of(X), variables_of(4, 1, np.random.default_rng(0)), np.arange(4))


def test_a_call_keeps_no_hold_on_the_arrays_of_a_record():
    with new_team() as team:
        design = design_of(team)
        design.times(np.ones(4))  # One function counts references, and the other does not.
        design.transposed_times(np.ones(4))
    columns = weakref.ref(design.A.dense_columns)
    del design
    assert columns() is None


def test_a_record_with_a_field_of_another_type_is_refused():
    with new_team() as team:
        design = design_of(team)
        design.A = design.A._replace(dense_columns=design.A.dense_columns.astype(np.float32))
        with pytest.raises(TypeError, match="No matching definition"):
            design.times(np.ones(4))


@pytest.mark.parametrize(("dtype", "decades"), [(np.float32, 37), (np.float64, 307)])
def test_the_rough_inverse_root_is_within_four_percent(dtype, decades):
    @numba.njit
    def apply(values, out):
        for k in range(0, len(values), lanes(values)):
            store(out, k, rough_inverse_root(load(values, k)))

    values = np.logspace(-decades, decades, 1 << 14).astype(dtype)
    found = np.empty_like(values)
    apply(values, found)
    np.testing.assert_allclose(found, 1 / np.sqrt(values), rtol=0.04)
