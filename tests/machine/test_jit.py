"""Compilation happens once, says so, and needs no writable folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import qpsvm

SOLVE = """
import qpsvm
solution = qpsvm.solve(qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
print(qpsvm.__file__, solution.status, round(solution.objective, 8), sep="\\n")
"""


def solve_in_new_process(folder, **environment):
    environment = {k: v for k, v in (os.environ | environment).items() if v is not None}
    command = [sys.executable, "-c", SOLVE]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[1:] == ["optimal", "0.25"], done.stderr
    return done


def test_a_second_process_does_not_compile():
    qpsvm.solve(qpsvm.Problem([[0], [1]], [0, 1]))
    assert solve_in_new_process(Path(qpsvm.__file__).parents[1]).stderr == ""


def test_an_install_with_nowhere_to_write_compiles_and_says_so(tmp_path):
    package = tmp_path / "qpsvm"
    shutil.copytree(Path(qpsvm.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # A file where each cache folder would go stops even a user whom permissions do not.
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(home))
    done = solve_in_new_process(tmp_path, NUMBA_CACHE_DIR=None, **homes)
    assert Path(done.stdout.splitlines()[0]).parent.samefile(package)
    assert done.stderr.count("compiling") == 1
    assert not list(tmp_path.rglob("*.nbi"))
