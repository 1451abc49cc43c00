import pytest

from tests.runner.support import without_figures


@pytest.fixture(autouse=True, scope="module")
def _without_figures():
    with without_figures():
        yield
