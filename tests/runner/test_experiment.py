import math
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qpsvm import InputError
from qpsvm.runner.experiment import (
    Contestant,
    Data,
    Experiment,
    Grid,
    parse_experiment,
    read_experiment,
)
from qpsvm.runner.plan import Plan, problem_of
from tests.runner.support import run_file

REPOSITORY = Path(__file__).parents[2]
# The Maros-Meszaros problems are not in the repository.
SHIPPED = sorted(set(REPOSITORY.glob("experiments/*.toml")) - set(REPOSITORY.glob("*/maros*")))


def plan_of(folder, text, *folders):
    (folder / "trial.toml").write_text(text, encoding="utf-8", newline="")
    return Plan("trial", read_experiment(folder / "trial.toml"), [*folders, folder])


def entered(plan):
    """The labels of the backends, by problem."""
    found = {}
    for cell in plan.cells():
        found.setdefault(cell.case, set()).update(one.shown for one in cell.contestants)
    return found


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("time_limt = 3", ["trial.toml: time_limt", "Did you mean time_limit?"]),
        ("[grid]\nc = [1]", ["grid, c:", "Did you mean C?"]),
        ("C = [1]", ["belongs under [grid]"]),
        ("[grid]\nrepeats = 2", ["grid, repeats", "top of the file"]),
        ("[[grid]]\n[[grid]]\nC = [1, -2]", ["grid (item 2), C (item 2)", "above 0", "-2"]),
        ("[grid]\nC = nan", ["grid, C:", "nan"]),
        ("[grid]\nC = true", ["grid, C:", "True"]),
        ("[grid]\nC = []", ["grid, C:", "empty"]),
        ("[grid]\nn = 1.5", ["grid, n:", "1.5"]),
        ("[grid]\nn = [50, 5000]", ["5000", "4,601"]),
        ("[grid]\nkernel = 'sigmoid'", ["grid, kernel:", "'rbf'"]),
        ("[grid]\ngamma = ['scale', 0]", ["gamma (item 2)", "above 0"]),
        ("[grid]\ntol = 0", ["grid, tol:"]),
        ("[grid]\nbackends = 'ipm'", ["grid, backends", "'ipm'"]),
        ("backends = ['smo', 'smoo']", ["backends (item 2)", "Unknown backend 'smoo'"]),
        ("backends = ['smo', 'smo']", ["backends (item 2)", "twice"]),
        ("backends = [{ label = 'x' }]", ["backends (item 1), name", "missing"]),
        ("backends = [{ name = 'smo', option = {} }]", ["Did you mean options?"]),
        ("data = 'absent.csv'", ["absent.csv", "--data-dir"]),
        ("data = ['spambase', 'spambase']", ["twice"]),
        ("repeats = 0", ["repeats:"]),
        ("repeats = 1_000_000", ["over 1,000,000 solves"]),
        ("repeats = " + "[" * 5000 + "]" * 5000, ["too deeply"]),
        ("repeats = " + "[" * 100 + "]" * 100, ["repeats", "too deeply"]),
        ("[grid" + ".a" * 2000 + "]", ["grid", "too deeply"]),
        ("repeats = " + "9" * 5000, ["not TOML"]),
        ("[grid]\nC = " + "9" * 400, ["grid, C:"]),
        ("backends = [{ name = 'smo', options = { a = [] } }]", ["item 1", "0 combinations"]),
        ("backends = 'absent.py:Fista'", ["item 1", "absent.py"]),
        ("data = 'absent/*.mps'", ["absent"]),
        ("\n\nrepeats = ", ["not TOML", "trial.toml"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, parts):
    result = run_file(tmp_path, text)
    assert result.exit_code == 2
    assert [part for part in parts if part not in result.stderr] == []
    assert not (tmp_path / "qpsvm-out").exists()


VALUES = st.recursive(
    st.booleans() | st.integers(-2, 3) | st.floats() | st.sampled_from(["smo", "rbf", "all", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*Grid.model_fields, "name", "path"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.sampled_from(list(Experiment.model_fields)), VALUES)
def test_any_value_is_taken_or_refused_by_name(key, value):
    try:
        experiment = parse_experiment({key: value}, lambda keys: keys[0])
    except InputError as error:
        assert str(error).startswith(key)
    else:
        assert key in experiment.model_fields_set


def test_grids_multiply_and_no_problem_stands_twice(tmp_path):
    plan = plan_of(
        tmp_path,
        "\ufeffbackends = ['smo', 'auto']\r\n"
        "[[grid]]\r\nn = [20, 30]\r\nkernel = ['linear', 'rbf']\r\ngamma = [1, 2]\r\n"
        "[[grid]]\r\nbackends = 'auto'\r\nn = [20, 'all']\r\nC = [1, inf]\r\n",
    )
    sizes = {
        tuple(case.columns[key] for key in ("n", "gamma", "C")): len(labels)
        for case, labels in entered(plan).items()
    }
    both = {(n, gamma, 1): 2 for n in (20, 30) for gamma in (None, 1, 2)}
    assert sizes == both | {
        (20, None, math.inf): 1,
        (4601, None, 1): 1,
        (4601, None, math.inf): 1,
    }


def test_data_is_found_in_the_data_folder_first_and_named_without_it(tmp_path):
    (tmp_path / "sets").mkdir()
    (tmp_path / "sets/a.csv").write_text("id,kind,x\n1,p,0.5\n2,q,1.5\n3,r,2.5\n")
    (tmp_path / "a.csv").write_text("not this one")
    text = """data = [
        { path = "a.csv", label = "kind", positive = "p", drop = 1 },
        { path = "b.csv", optional = true },
    ]"""
    plan = plan_of(tmp_path, text, tmp_path / "sets")
    (case,) = entered(plan)
    assert (case.data.name, plan.missing) == ("a.csv", ["b.csv"])
    assert problem_of(case).X.tolist() == [[0.5], [1.5], [2.5]]
    assert problem_of(case).y.tolist() == [1, -1, -1]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_experiments_are_valid(path):
    assert Plan(path.stem, read_experiment(path), [path.parent, REPOSITORY]).n_runs


def test_the_manuals_example_is_valid_and_every_key_is_described(tmp_path):
    page = (REPOSITORY / "docs/experiments.md").read_text("utf-8")
    assert len(entered(plan_of(tmp_path, page.split("```toml")[1].split("```")[0]))) == 12
    keys = {key for table in (Experiment, Grid, Data, Contestant) for key in table.model_fields}
    assert {key for key in keys if f"`{key}`" not in page} == {"grid"}


def test_options_in_lists_make_a_grid(tmp_path):
    text = """backends = [{ name = "smo", label = "s", options = { a = [1, 2], b = 3, c = [[4]] } }]
        [grid]
        backends = "s"
        n = 20"""
    variants = {one.shown: one.options for one in next(plan_of(tmp_path, text).cells()).contestants}
    assert variants == {f"s a={a}": {"a": a, "b": 3, "c": [4]} for a in (1, 2)}


def test_a_huge_grid_builds_only_a_few_problems_before_it_starts(tmp_path):
    values = list(range(1, 901))
    with mock.patch("qpsvm.runner.plan.build") as build:
        plan = plan_of(tmp_path, f"backends = 'smo'\n[grid]\nn = 9\nC = {values}\nseed = {values}")
        assert next(plan.cells()).case.columns["seed"] == 1
    assert plan.n_runs == 810_000
    assert build.call_count < 20
