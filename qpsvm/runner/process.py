"""A child Python process that calls functions on request, and ends with its parent.

`multiprocessing` would import the user's main script again in the child, so that a script with a
bare call of `run_experiment` would start itself without end.
"""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import psutil

_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from qpsvm.runner.process import serve; serve(int(sys.argv[2]))"
)
_PARENT_CHECK_SECONDS = 0.5


class Child:
    """The parent's end. Only our own two processes write to its pipes."""

    def __init__(self) -> None:
        search_path = json.dumps(list(map(str, sys.path)))
        self.process = psutil.Popen(
            [sys.executable, "-P", "-c", _START, search_path, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the child.
        )

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a call. If the process dies, the future fails with EOFError, or never ends."""
        future: Future[Any] = Future()

        def exchange() -> None:
            try:
                pickle.dump((function, arguments), self.process.stdin, pickle.HIGHEST_PROTOCOL)
                self.process.stdin.flush()
                result, error = pickle.load(self.process.stdout)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                result, error = None, EOFError()
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)

        threading.Thread(target=exchange, daemon=True).start()
        return future

    def kill(self) -> None:
        kill_tree(self.process)
        self.process.wait()
        with suppress(OSError):  # What was left to write has no reader.
            self.process.stdin.close()


def kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for member in *process.children(recursive=True), process:
            with suppress(psutil.Error):
                member.kill()


def serve(parent_id: int) -> None:
    """The child's end: answer calls until the parent closes the pipe."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # A talkative solver must not spoil the replies or the command's own output.
    warnings.simplefilter("ignore")  # What a solver warns of shows in its row.
    threading.Thread(target=_end_with, args=[psutil.Process(parent_id)], daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_reply(*pickle.load(requests)), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    kill_tree(psutil.Process())


def _reply(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    try:
        return function(*arguments), None
    except MemoryError:
        return None, MemoryError()
    except Exception as error:  # The parent may be unable to import the error's class.
        return None, RuntimeError(repr(error))


def _end_with(parent: psutil.Process) -> None:
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_CHECK_SECONDS)
    kill_tree(psutil.Process())
