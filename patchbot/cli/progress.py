"""Progress of long downloads, on standard error. It needs no thread, so it works in forked jobs too."""

import shutil
import sys
import time

from patchbot.render.wording import one_line
from patchbot.upstream import Progress

SECONDS_ON_A_TERMINAL, SECONDS_IN_A_LOG = 0.3, 5.0


def size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 100_000 else f"{count / 1e3:.1f} kB"


def progress_on_stderr() -> Progress:
    """Redraws one line on a terminal, and elsewhere adds a line now and then, so that a quick download adds none."""
    terminal = sys.stderr.isatty()
    interval = SECONDS_ON_A_TERMINAL if terminal else SECONDS_IN_A_LOG
    due: dict[str, float] = {}

    def show(what: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if done == total:
            due.pop(what, None)
            print("\r\x1b[K" if terminal else "", end="", file=sys.stderr, flush=True)
        elif now >= due.setdefault(what, now if terminal else now + interval):
            due[what] = now + interval
            amount = f"{size(done)} of {size(total)}" if total else size(done)
            line = f"Fetching {f'({amount}) ' if done else ''}{one_line(what)}"
            redrawn = f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K"
            print(redrawn if terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    return show
