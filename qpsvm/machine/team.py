"""Threads and interruptions for long compiled calls.

Such a call gets a `team`: a small array that it shares with helper threads and with Python.
Through it the call can

- `run_on_team` a task, which every thread joins by claiming pieces, and
- `check_in` with Python now and then, which hears Ctrl-C, watches deadlines and runs callbacks.

Waking a thread takes longer than many tasks do. So, as in OpenMP, a helper spins for about a
millisecond after each task, and only then returns to its pool.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from qpsvm.machine.intrinsics import atomic_add, atomic_load, call_python, pause, run_task
from qpsvm.machine.jit import compiled, compiled_with, subroutine
from qpsvm.machine.signatures import LongsOut
from qpsvm.machine.threads import free_threads, pool, raise_if_cancelled

Team: TypeAlias = LongsOut

# The places in a team. Those that helpers poll have a cache line to themselves.
_PYTHON, _MOST_HELPERS, _CHECK_INTERVAL, _UNCHECKED_WORK, _STOPPED, _N_TASKS = range(6)
_OPEN_TASK, _DISMISSED, _CODE, _DATA = range(16, 20)
_N_CLAIMS, _N_FROM_BACK, _FRONT_PIECE, _N_HELPERS, _N_WORKING, _N_FAILED, _SIZE = range(32, 39)
NO_PIECE = -1
_CHECK_IN = 0  # Any other request to Python asks for that many helpers.

# Work is counted, not timed, so that every run makes the same choices. Its unit is about one
# nanosecond on one core with AVX-512.
CHECK_INTERVAL = 20_000_000  # It is short beside a human's patience, and long beside a check.
_LEAST_SHARED_WORK = 6_000  # Handing a task to a spinning helper costs about a microsecond.
# Waking a helper costs the caller about 20 microseconds. The first one saves the most, and it
# stays for the next tasks.
_WORK_FOR_FIRST_HELPER, _WORK_PER_FURTHER_HELPER = 25_000, 100_000
_IDLE_SPINS = 60_000  # One pause takes 15 to 40 ns.


class new_team:
    """A context that gives a team. `should_stop` is called at each check-in, on this thread."""

    def __init__(
        self, should_stop: Callable[[], bool] | None = None, interval: int = CHECK_INTERVAL
    ) -> None:
        self.should_stop, self.interval = should_stop, interval
        self.team = np.zeros(_SIZE, np.int64)

    def __enter__(self) -> Team:
        self.team[:3] = id(self), free_threads() - 1, self.interval
        return self.team

    def __exit__(self, *_: object) -> None:
        self.team[_DISMISSED] = 1

    def __call__(self, request: int) -> int:
        if request == _CHECK_IN:
            raise_if_cancelled()
            return int(bool(self.should_stop and self.should_stop()))
        with suppress(RuntimeError):  # Python is shutting down, so the caller works alone.
            for _ in range(request):
                pool().submit(_help, self.team)
        return 0


@compiled
def _help(team: Team) -> None:
    last_task = idle = 0
    while idle < _IDLE_SPINS and not atomic_load(team, _DISMISSED):
        current = atomic_load(team, _OPEN_TASK)
        if current == 0 or current == last_task:
            idle += 1
            pause()
            continue
        atomic_add(team, _N_WORKING, 1)
        if atomic_load(team, _OPEN_TASK) == current:  # It may have closed meanwhile.
            atomic_add(team, _N_FAILED, run_task(team[_CODE], team[_DATA]))
        atomic_add(team, _N_WORKING, -1)
        last_task, idle = current, 0
    atomic_add(team, _N_HELPERS, -1)


@compiled_with(internal=True)
def _run(team: Team, code: int, data: int, work: float) -> None:
    team[_N_CLAIMS] = team[_N_FROM_BACK] = team[_FRONT_PIECE] = 0
    if work < _LEAST_SHARED_WORK or not team[_MOST_HELPERS]:
        failed = run_task(code, data)
    else:
        wanted = int(1 + (work - _WORK_FOR_FIRST_HELPER) / _WORK_PER_FURTHER_HELPER)
        missing = min(wanted, team[_MOST_HELPERS]) - atomic_load(team, _N_HELPERS)
        if missing > 0:
            atomic_add(team, _N_HELPERS, missing)
            call_python(team[_PYTHON], missing)
        team[_CODE], team[_DATA] = code, data
        team[_N_TASKS] += 1
        atomic_add(team, _OPEN_TASK, team[_N_TASKS])
        failed = run_task(code, data)
        atomic_add(team, _OPEN_TASK, -team[_N_TASKS])
        while atomic_load(team, _N_WORKING):
            pause()
    if failed or team[_N_FAILED]:
        raise MemoryError("There is no memory left for a thread's workspace.")


@subroutine
def run_on_team(team: Any, prepared: Any, work: float) -> None:
    """Run a `task` here and on as many helpers as its work is worth. It must not check in."""
    _run(team, prepared[0], prepared[1], work)


@compiled_with(internal=True)
def claim(team: Team, n_pieces: int, last_piece: int) -> int:
    """Return this thread's next piece of the running task, or NO_PIECE if none is left.

    `last_piece` is the result of the thread's last call, and at first NO_PIECE.

    The first thread to come works from the front, and the others from the back. So a thread tends
    to get the same pieces in every task, and finds their data in its own cache.
    """
    n_earlier = atomic_add(team, _N_CLAIMS, 1)
    if n_earlier >= n_pieces:
        return NO_PIECE
    if not n_earlier or last_piece == team[_FRONT_PIECE]:
        team[_FRONT_PIECE] = last_piece + 1
        return last_piece + 1
    return n_pieces - 1 - atomic_add(team, _N_FROM_BACK, 1)


@subroutine
def n_threads(team: Any) -> int:
    return 1 + team[_MOST_HELPERS]


@compiled_with(internal=True)
def check_in(team: Team, work: float) -> bool:
    """Count work, and check in with Python if it is due. Return whether to stop, now or earlier."""
    team[_UNCHECKED_WORK] += int(work)
    if team[_UNCHECKED_WORK] > team[_CHECK_INTERVAL] and not team[_STOPPED]:
        team[_UNCHECKED_WORK] = 0
        team[_STOPPED] = call_python(team[_PYTHON], _CHECK_IN)
    return team[_STOPPED] != 0
