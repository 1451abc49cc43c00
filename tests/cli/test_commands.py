"""solve, predict, verify and backends, as a user calls them."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

import qpsvm
from tests.cli.support import FRAME, X, Y, document, folder, run, train_libsvm  # noqa: F401


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from qpsvm.cli import main\n"
        "for command in [], ['solve'], ['tune'], ['predict'], ['verify'], ['export']:\n"
        "    main([*command, '--help'], standalone_mode=False)\n"
        "    assert command or 'numpy' not in sys.modules\n"
        "assert not {'numba', 'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(qpsvm.__file__).parents[1], check=True)


def test_backends_lists_them_all():
    entries = document("backends")["backends"]
    assert [entry["name"] for entry in entries] == qpsvm.backend_names()
    table = run("backends").stdout
    assert all(entry["name"] in table for entry in entries)
    assert max(map(len, table.splitlines())) <= 100


def test_solve_says_what_it_read_and_where_the_model_is():
    output = run("solve mail.csv --n 40").stdout
    for part in ["60 rows, 3 features", "column 4 (kind)", "Optimal.", "Held-out accuracy"]:
        assert part in output
    assert qpsvm.load_model(output.split()[-1]).n_rows == 40


def test_solve_gives_the_textbook_answer():
    Path("three.txt").write_text("3 3 1\n4 3 1\n1 1 -1\n")
    answer = document("solve three.txt --C inf")
    assert (answer["status"], answer["n_rows"], answer["n_features"]) == ("optimal", 3, 2)
    assert (answer["objective"], answer["b"]) == pytest.approx((0.25, -2))


def test_the_model_can_be_thrown_away():
    assert document(f"solve mail.csv --out '{os.devnull}'")["status"] == "optimal"
    assert not Path(os.devnull).is_file()


@pytest.mark.parametrize("data", ["mail.csv", "colours.csv"])
def test_an_infeasible_solve_fails_and_keeps_the_old_model(data):
    run("solve mail.csv --out m")
    before = Path("m").read_bytes()
    assert document(f"solve {data} --C inf --out m", status=1)["status"] == "infeasible"
    assert Path("m").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve absent.csv", "absent.csv"),
        ("solve mail.csv --C 0", "--C: this should be a number above 0"),
        ("solve mail.csv --C nan", "--C: this should be a number above 0"),
        ("solve mail.csv --gamma 0.1", "--kernel"),
        ("solve mail.csv --gamma big --kernel rbf", "'scale' or 'auto', not 'big'"),
        ("solve mail.csv --backend nope", "Unknown backend"),
        ("solve mail.csv --out mail.csv", "one of the input files"),
        ("solve mail.csv --out mail.csv/model", "cannot be written"),
        ("solve prices.csv", "give --type epsilon-svr"),
        ("solve mail.csv --nu 0.1", "Choose another with --type"),
        ("solve mail.csv --class-weight eggs=2", "--class-weight names the class eggs"),
        ("solve mail.csv --class-weight spam", "LABEL=WEIGHT"),
        ("solve mail.csv --cv 61", "--cv asks for 61 folds"),
        ("solve plain.csv --type one-class --cv 3", "nothing to score"),
        ("solve prices.csv --type nu-svr --probability", "Leave --probability out"),
        ("tune mail.csv --C 1,x", "--C: this should be"),
        ("tune mail.csv --scoring best", "--scoring must be"),
        ("tune mail.csv --plot mail.csv", "--plot needs"),
        ("verify mail.csv --solution mail.csv", "is for a QP file"),
        ("predict mail.csv mail.csv", "not a qpsvm model"),
        ("verify mail.csv", "either --alpha"),
        ("verify mail.csv --alpha mail.csv", "one alpha for each row"),
        ("verify mail.csv --model mail.csv", "not a qpsvm model"),
        ("verify mail.csv --model absent", "absent"),
    ],
)
def test_bad_input_gives_one_message(line, message):
    result = run(line + " --json", status=2)
    assert result.stdout == ""
    assert result.stderr.count("Error:") == 1 and message in result.stderr
    assert pd.read_csv("mail.csv").shape == FRAME.shape


def test_ctrl_c_ends_quietly(monkeypatch):
    def interrupted(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("qpsvm.cli.training.attempt", interrupted)
    assert run("solve mail.csv", status=130).stderr == "Interrupted.\n"
    assert not Path("qpsvm-out").exists()


@pytest.mark.parametrize(
    ("frame", "header", "scored"),
    [
        (FRAME, True, True),
        (FRAME[["kind", "c", "a", "b"]].assign(note="x"), True, True),
        (FRAME[["b", "a", "c"]], True, False),
        (FRAME, False, True),
        (FRAME[["a", "b", "c"]], False, False),
        (FRAME.assign(kind="?"), True, False),
        (FRAME.assign(kind=0), False, False),
    ],
)
def test_predict_finds_the_columns(frame, header, scored):
    run("solve mail.csv --kernel rbf --gamma 0.3 --scale standard --out m")
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    peer = SVC(gamma=0.3, tol=1e-9).fit(scaled, FRAME.kind)
    frame.to_csv("new.csv", index=False, header=header)
    answer = document("predict m new.csv")
    assert answer["decision_values"] == pytest.approx(peer.decision_function(scaled), abs=1e-4)
    assert answer["accuracy"] == (peer.score(scaled, FRAME.kind) if scored else None)
    assert run("predict m new.csv").stdout.split() == peer.predict(scaled).tolist()


def test_labels_0_and_1_score_a_model_of_signs():
    FRAME.assign(kind=Y).to_csv("signs.csv", index=False)
    FRAME.assign(kind=(Y + 1) // 2).to_csv("bits.csv", index=False)
    trained = document("solve signs.csv --out m")
    assert document("predict m bits.csv")["accuracy"] == trained["training_accuracy"]


def test_predict_refuses_columns_that_do_not_fit():
    run("solve mail.csv --out m")
    FRAME.drop(columns="b").to_csv("new.csv", index=False)
    assert "needs the columns 'b'" in run("predict m new.csv", status=2).stderr
    FRAME[["a", "b", "c"]].to_csv("new.csv", header=False)  # row numbers shift the columns
    assert "should be the label" in run("predict m new.csv", status=2).stderr


@pytest.mark.parametrize("kernel", ["linear", "poly --gamma 0.1", "rbf --gamma 0.3"])
@pytest.mark.parametrize("width", [1, 4])
def test_a_sparse_file_may_be_narrower_or_wider(kernel, width):
    new = np.zeros((5, 4))
    new[:, :width] = np.arange(1, 5 * width + 1).reshape(5, width) / 10
    dump_svmlight_file(X, Y, "train", zero_based=False)
    dump_svmlight_file(new, Y[:5], "test", zero_based=False)
    np.savez("wide.npz", X=np.column_stack([X, np.zeros(60)]), y=Y)
    run(f"solve train --kernel {kernel} --out m")
    run(f"solve wide.npz --kernel {kernel} --out wide")
    expected = qpsvm.load_model("wide").decision_function(new)
    assert document("predict m test")["decision_values"] == pytest.approx(expected, abs=1e-6)


def test_labels_stay_text_in_a_csv_file():
    FRAME.assign(kind=np.where(Y > 0, "=1+1", "ham")).to_csv("mail.csv", index=False)
    run("solve mail.csv --out m")
    run("predict m mail.csv --out out.csv")
    assert set(pd.read_csv("out.csv").prediction) == {"'=1+1", "ham"}


@pytest.mark.parametrize(
    "save",
    [
        lambda alpha: np.savetxt("alpha.npy", alpha),  # the name does not matter
        lambda alpha: np.savetxt("alpha.npy", alpha[None], delimiter=","),
        lambda alpha: np.save("alpha.npy", alpha),
        lambda alpha: pd.Series(alpha, name="alpha").to_csv("alpha.npy"),
        lambda alpha: pd.Series(alpha).to_csv("alpha.npy"),
    ],
)
def test_verify_alpha(save):
    solution = qpsvm.solve(qpsvm.Problem(X, Y, C=2))
    save(solution.alpha)
    line = "verify mail.csv --alpha alpha.npy"
    assert document(f"{line} --C 2 --b {solution.b}")["gap"] < 1e-8
    assert "sign of b" in run(f"{line} --C 2 --b {-solution.b}", status=1).stdout
    wrong = document(line, status=1)
    assert not wrong["ok"] and wrong["conditions"]["box"]["rows"]
    assert "another C: 2," in wrong["hints"][0]


@pytest.mark.parametrize("flags", ["-t 0", "-t 1 -d 2 -g 0.1 -r 1", "-t 2 -g 0.3"])
@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (1, 0), (7, 2)])
def test_verify_a_libsvm_model(flags, labels):
    y = np.where(Y > 0, labels[1], labels[0])
    train_libsvm(f"{flags} -c 3 -e 1e-7", y=y)
    dump_svmlight_file(X[::-1], y[::-1], "train", zero_based=False)
    for data in "train", "mail.csv":
        assert document(f"verify {data} --model libsvm.model --C 3 --tol 1e-5")["ok"]
    assert "another C: 3," in run("verify train --model libsvm.model", status=1).stdout


def test_a_libsvm_model_with_a_flipped_rho_fails():
    train_libsvm("-t 0 -e 1e-7")
    text = Path("libsvm.model").read_text()
    Path("libsvm.model").write_text(text.replace("rho ", "rho -").replace("--", ""))
    assert "sign of b" in run("verify mail.csv --model libsvm.model", status=1).stdout


@pytest.mark.parametrize(
    ("flags", "data", "message"),
    [("-t 3", X, "is indefinite"), ("", X + 1, "match no row")],
)
def test_a_libsvm_model_that_cannot_be_checked(flags, data, message):
    train_libsvm(flags, data)
    assert message in run("verify mail.csv --model libsvm.model", status=2).stderr


def test_a_cut_libsvm_model():
    train_libsvm("")
    lines = Path("libsvm.model").read_text().splitlines()
    for kept in range(len(lines)):
        Path("cut").write_text("\n".join(lines[:kept]))
        assert "cut" in run("verify mail.csv --model cut", status=2).stderr


@pytest.mark.parametrize("options", ["", "--kernel poly --degree 2 --positive ham --drop b"])
def test_our_own_model_brings_its_options(options):
    solved = document(f"solve mail.csv --C 5 --scale standard --n 40 --seed 2 --out m {options}")
    checked = document("verify mail.csv --model m")
    assert checked["objective"] == pytest.approx(solved["objective"], rel=1e-10)
    assert document(f"verify mail.csv --model m --C 5 --scale standard --n 40 --seed 2 {options}")
    assert "another C: 5," in run("verify mail.csv --model m --C 1", status=1).stdout
    FRAME.assign(a=FRAME.a * 1.1).to_csv("other.csv", index=False)
    assert not document("verify other.csv --model m", status=1)["ok"]


@pytest.mark.parametrize(
    ("kernel", "field", "status"),
    [
        ("linear", "w", 1),
        ("rbf", "intercepts", 1),
        ("rbf", "coefficients", 1),
        ("rbf", "vectors", 2),
    ],
)
def test_the_stored_certificate_is_not_trusted(kernel, field, status):
    run(f"solve mail.csv --kernel {kernel} --out m")
    model = qpsvm.load_model("m")
    rule = replace(model.rule, **{field: getattr(model.rule, field) * 0.9})
    qpsvm.save_model(replace(model, rule=rule), "m")
    run("verify mail.csv --model m", status)


def test_verify_takes_w_without_alpha():
    best = qpsvm.solve(qpsvm.Problem(X, Y), tol=1e-12)
    np.savetxt("w.txt", best.w)
    np.savetxt("alpha.txt", best.alpha)
    assert "fitted" in document(f"verify mail.csv --w w.txt --b {best.b}")["notes"][0]
    assert not document("verify mail.csv --w w.txt --alpha alpha.txt")["notes"]
    run(f"verify mail.csv --w w.txt --b {best.b + 1}", status=1)
    assert "one w for each feature" in run("verify mail.csv --w alpha.txt", status=2).output
