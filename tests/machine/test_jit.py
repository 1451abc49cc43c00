"""Compiled code is kept on disk, and used only while it is whole and its sources are unchanged."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qpsvm
from qpsvm.machine.code_cache import RESTS_ON
from tests.test_architecture import MODULES, imports

# A compiled function that draws on a constant from another file, and takes no time to compile.
PROBE = """
from qpsvm.machine.jit import compiled
from qpsvm.machine.simd import TAG_LIMIT

@compiled
def probe(x: int) -> int:
    return x + TAG_LIMIT
"""


def run(folder, code="from qpsvm.kernels.probe import probe; print(probe(0))", **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": None, "PYTHONPATH": None} | environment
    environment = {name: value for name, value in environment.items() if value is not None}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def outcome(done):
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.count("compiling")


@pytest.fixture
def install(tmp_path):
    source = Path(qpsvm.__file__).parent
    shutil.copytree(source, tmp_path / "qpsvm", ignore=lambda *_: ["__pycache__"])
    (tmp_path / "qpsvm/kernels/probe.py").write_text(PROBE)
    return tmp_path


def test_an_upgrade_of_another_file_compiles_again(install):
    assert [outcome(run(install)) for _ in range(2)] == [(1 << 14, 1), (1 << 14, 0)]
    simd = install / "qpsvm/machine/simd.py"
    before = simd.stat()
    simd.write_text(simd.read_text().replace("TAG_LIMIT = 1 << 14", "TAG_LIMIT = 1 << 13"))
    os.utime(simd, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert outcome(run(install)) == (1 << 13, 1)


def test_damaged_code_is_compiled_again(install):
    run(install)
    (code,), (index,) = (list(install.rglob(pattern)) for pattern in ("*.nbc", "*.nbi"))
    whole = code.read_bytes()
    code.write_bytes(whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:])
    assert outcome(run(install)) == (1 << 14, 1)
    index.write_bytes(b"")
    assert [outcome(run(install))[1] for _ in range(2)] == [1, 0]


def test_an_install_with_nowhere_to_write_compiles_and_says_so(install):
    # A file where each cache folder would go stops even a user whom permissions do not.
    for folder in [path for path in install.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (home := install / "home").touch()
    assert outcome(run(install, HOME=str(home), XDG_CACHE_HOME=str(home))) == (1 << 14, 1)
    assert not list(install.rglob("*.nbi"))


def test_numba_switched_off_is_named(install):
    done = run(install, "import qpsvm; qpsvm.solve", NUMBA_DISABLE_JIT="1")
    assert "NUMBA_DISABLE_JIT" in done.stderr.splitlines()[-1]


def test_a_second_process_solves_without_compiling():
    qpsvm.solve(qpsvm.Problem([[0], [1]], [0, 1]))
    code = "import qpsvm; print(len(qpsvm.solve(qpsvm.Problem([[0], [1]], [0, 1])).alpha))"
    cache = os.environ.get("NUMBA_CACHE_DIR")
    assert outcome(run(Path(qpsvm.__file__).parents[1], code, NUMBA_CACHE_DIR=cache)) == (2, 0)


def test_the_key_of_compiled_code_covers_all_that_its_folder_imports():
    def covered(layer):
        return {layer}.union(*map(covered, RESTS_ON[layer]))

    for module, source in MODULES.items():
        layer = module.split(".")[1]
        assert layer in RESTS_ON or "@compiled" not in source
        if layer in RESTS_ON:
            ours = (name for name in imports(module, source) if name.startswith("qpsvm."))
            assert {name.split(".")[1] for name in ours} <= covered(layer), module


# A chain of functions that is long enough for a helper process to be started.
CHAIN = "from qpsvm.machine.jit import compiled\n" + "".join(
    f"@compiled\ndef f{k}(x: int) -> int:\n    return {f'f{k // 2}(x)' if k else 'x'} + {k}\n"
    for k in range(12)
)
USE_CHAIN = """
import subprocess, sys
from qpsvm.kernels.chain import f11
from qpsvm.machine import joint_compilation
from qpsvm.machine.jit import finish_compiling

helpers, start = [], subprocess.Popen
def spy(*arguments, **options):
    helpers.append(start(*arguments, **options))
    return helpers[-1]
subprocess.Popen = spy
{}
finish_compiling()
assert f11(0) == 11 + 5 + 2 + 1
assert all(helper.returncode is not None for helper in helpers)
print(sum("-P" in helper.args for helper in helpers))
"""


@pytest.fixture
def chain(install):
    (install / "qpsvm/kernels/chain.py").write_text(CHAIN)
    (install / "qpsvm/kernels/__init__.py").write_text("")  # It would bring more to compile.
    return lambda setup="", threads="2": outcome(
        run(install, USE_CHAIN.format(setup), QPSVM_THREADS=threads)
    )


def test_a_helper_process_ends_with_the_compilation_and_is_not_started_again(chain):
    assert chain()[0] == 1
    assert chain() == (0, 0)


@pytest.mark.parametrize(
    ("setup", "threads", "n_helpers"),
    [
        ("", "1", 0),
        ("sys.frozen = True", "2", 0),
        ("sys.executable = 'no/such/python'", "2", 0),
        ("joint_compilation._HELPER_PROGRAM = 'raise SystemExit(1)'", "2", 1),
    ],
)
def test_compilation_needs_no_helper(chain, setup, threads, n_helpers):
    assert chain(setup, threads) == (n_helpers, 1)


def test_a_lock_that_is_never_released_only_delays_compilation(chain):
    setup = "import filelock; joint_compilation._LONGEST_WAIT = 0.05\n"
    setup += "lock = filelock.FileLock(f11.cache.lock_path); lock.acquire()"
    assert chain(setup, "1") == (0, 1)
