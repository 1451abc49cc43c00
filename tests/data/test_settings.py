import inspect
import math
import pickle

import pytest

from qpsvm import InputError
from qpsvm.data import SCALINGS, load_dataset, prepare
from qpsvm.data.settings import SETTINGS, TARGETS, Settings, Stage, names_in
from qpsvm.svm.catalogue import PROBLEM_TYPES


def test_the_list_agrees_with_what_it_is_passed_to():
    assert set(TARGETS) == set(PROBLEM_TYPES)
    for kind, problem_type in PROBLEM_TYPES.items():
        used = Settings(type=kind).of(Stage.MODEL).keys() - {"type", "class_weight"}
        assert used == set(problem_type.parameter_names)
    assert set(SETTINGS["scale"].values.metavar.split("|")) == set(SCALINGS)
    assert set(names_in(Stage.PREPARING)) <= set(inspect.signature(prepare).parameters)
    assert set(names_in(Stage.READING)) <= set(inspect.signature(load_dataset).parameters)


def test_two_ways_to_one_problem_are_equal():
    one = Settings(C=2, degree=5, class_weight={"a": 2}, n="all", drop=3).effective()
    other = Settings(C=2.0, class_weight="a=2", drop=["3"])
    assert {one, pickle.loads(pickle.dumps(other))} == {other}
    assert one != other.replace(C=math.inf)


@pytest.mark.parametrize(
    "given",
    [
        {"C": 0},
        {"C": math.nan},
        {"C": "1"},
        {"C": True},
        {"C": 10**400},
        {"nu": 1.5},
        {"degree": 2.5},
        {"gamma": [1]},
        {"kernel": ["rbf"]},
        {"class_weight": "a=-1"},
        {"class_weight": ["balanced", "a=1"]},
        {"class_weight": 3},
        {"drop": [1.5]},
        {"header": -1},
        {"colour": "red"},
    ],
)
def test_a_bad_value_is_refused_by_name(given):
    with pytest.raises(InputError, match=next(iter(given))):
        Settings(**given)
