"""Progress under `verbose`, as plain lines that suit a terminal, a notebook and a log alike."""

import time

_SECONDS_BETWEEN_LINES = 1.0


class ProgressLines:
    """Call it with the count done and the total. It prints once a second, and at the end."""

    def __init__(self, name: str, what: str) -> None:
        self.name, self.what = name, what
        self.began = self.last_line = time.monotonic()
        self.finished = False

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self.finished or (done < total and now - self.last_line < _SECONDS_BETWEEN_LINES):
            return
        self.last_line, self.finished = now, done >= total
        seconds = now - self.began
        print(f"[{self.name}] {done:,} of {total:,} {self.what}, {seconds:.1f} s", flush=True)
