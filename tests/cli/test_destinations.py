"""No command destroys a file that it did not write, or an optimum for a worse answer."""

from pathlib import Path

import pytest

import qpsvm
from tests.cli.support import document, folder, run  # noqa: F401

WRITERS = [
    ("solve mail.csv --out", "m.qpsvm"),
    ("tune mail.csv --C 1 --gamma 1 --out", "m.qpsvm"),
    ("tune mail.csv --C 1 --gamma 1 --plot", "grid.svg"),
    ("predict model mail.csv --out", "p.csv"),
    ("export model --out", "m.onnx"),
    ("export model --out", "m.libsvm"),
    ("export model --out m.libsvm --range-file", "m.range"),
]


@pytest.mark.parametrize(("command", "name"), WRITERS)
def test_a_command_replaces_only_its_own_kind_of_file(command, name):
    run("solve mail.csv --scale standard --out model")
    mine = "prediction,decision_value,my notes\n1,2,3\n"
    Path(name).write_text(mine)
    assert "left as it is" in run(f"{command} {name}", status=2).stderr
    assert Path(name).read_text() == mine
    Path(name).write_text("")
    run(f"{command} {name}")
    run(f"{command} {name}")
    assert Path(name).stat().st_size


@pytest.mark.parametrize("data", ["mail.csv", "colours.csv"])
def test_an_answer_that_ran_out_of_time_goes_beside_an_optimal_model(data):
    run(f"solve {data} --out m.qpsvm")
    optimal = Path("m.qpsvm").read_bytes()
    for _ in range(2):
        solved = document(f"solve {data} --backend ipm --time-limit 1e-9 --out m.qpsvm", status=1)
        assert solved["model"] == "m.time_limit.qpsvm"
    assert Path("m.qpsvm").read_bytes() == optimal
    assert qpsvm.load_model(solved["model"]).status == "time_limit"
    assert "not a verified optimum" in run(f"predict {solved['model']} {data}").stderr
