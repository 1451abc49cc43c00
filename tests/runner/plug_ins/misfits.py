"""Plug-in backends that misbehave. Most behave on few rows, so that their warm-up passes."""

import ctypes
import itertools
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from qpsvm.backends import Capabilities, get_backend

FEW = 20


@dataclass
class Misfit:
    name: str
    mischief: object = None
    capabilities: Capabilities = field(default_factory=Capabilities)
    behaves_up_to: int = FEW

    def solve(self, problem, request):
        answer = get_backend("smo").solve(problem, replace(request, options={}))
        if problem.n_rows > self.behaves_up_to and self.mischief:
            return self.mischief(answer, **request.options) or answer
        return answer


def _hang(answer):
    sum(itertools.repeat(0))  # never returns, and never releases the GIL


def _hog(answer, mb):
    np.ones(mb << 17)


def _leak(answer):
    kept = []
    for _ in range(200):
        kept.append(np.ones(10 << 17))
        time.sleep(0.01)
    Path("unchecked").touch()
    time.sleep(60)


def _raise(answer):
    raise RuntimeError("<script>alert(1)</script> | *oops*")


def _log(answer, log, seconds=0):
    print("chatter", flush=True)
    with Path(log).open("a") as file:
        file.write(f"{os.getpid()}\n")
    time.sleep(seconds)
    # Once the log is as long as this file says, the solve that takes it waits to be killed.
    with suppress(FileNotFoundError):
        if len(Path(log).read_text().split()) >= int(Path("hold").read_text()):
            Path("hold").rename(f"held-{os.getpid()}-{os.getppid()}")
            time.sleep(120)


class _LateStarter(Misfit):
    """Like a solver that compiles on its first call."""

    compiled = False

    def solve(self, problem, request):
        if not self.compiled:
            time.sleep(1.2)
            self.compiled = True
        return super().solve(problem, request)


hang = Misfit("hang", _hang)
hog = Misfit("hog", _hog)
leak = Misfit("leak", _leak, behaves_up_to=0)
crash = Misfit("crash", lambda answer: ctypes.string_at(0))
vanish = Misfit("vanish", lambda answer: os._exit(0))
throw = Misfit("throw", _raise)
liar = Misfit("liar", lambda answer: replace(answer, alpha=answer.alpha / 2, w=None))
logger = Misfit("logger", _log)
late = _LateStarter("late")
small = Misfit("small", capabilities=Capabilities(practical_rows=FEW))
