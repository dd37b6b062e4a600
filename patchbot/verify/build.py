"""One run of the `verify` command in a patched release, and what its result means."""

import errno
import io
import signal
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from patchbot.buildlog import Cause, Quote
from patchbot.disk.unpack import lay
from patchbot.engine import patched_files
from patchbot.logs import CauseReader, text_blocks
from patchbot.series import Patch, Series
from patchbot.tree import Tree
from patchbot.verify.command import Finished, run_command
from patchbot.verify.masking import masked

ACCIDENTS: dict[Cause, str] = {
    "disk": "ran out of disk space",
    "memory": "was killed or ran out of memory",
    "timeout": "ran out of time",
    "network": "could not reach the network",
}
TELLING_STATUSES: dict[int | None, Cause] = {None: "timeout", 124: "timeout", 128 + signal.SIGKILL: "memory"}
"""124 is that of timeout(1)."""
LINES_BEFORE, LINES_AFTER, LAST_LINES, LINE_WIDTH = 2, 4, 10, 400


class Build(Struct, frozen=True):
    cause: Cause
    excerpt: str = ""

    @property
    def passed(self) -> bool:
        return self.cause == "none"

    @property
    def spurious(self) -> bool:
        return self.cause in ACCIDENTS


class Builder(Struct, frozen=True):
    command: str
    seconds: int
    series: Series

    def build(self, release: Tree, patches: Sequence[Patch]) -> Build:
        """Tries once more, in a fresh tree, after an accident."""
        first = self._attempt(release, patches)
        return self._attempt(release, patches) if first.spurious else first

    def _attempt(self, release: Tree, patches: Sequence[Patch]) -> Build:
        files = patched_files(patches, release, self.series.excluded, self.series.tolerance)
        try:
            with TemporaryDirectory(prefix="patchbot-verify-", ignore_cleanup_errors=True) as folder:
                release.export(Path(folder))
                lay(files, Path(folder))
                return _judge(run_command(self.command, Path(folder), self.seconds))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            return Build("disk", str(error))


def _judge(finished: Finished) -> Build:
    if finished.status == 0:
        return Build("none")
    text = "".join(text_blocks(io.BytesIO(finished.output)))
    reader = CauseReader()
    reader.read(text)
    cause, quotes = reader.verdict()
    if cause not in ACCIDENTS or finished.status is None:
        cause = TELLING_STATUSES.get(finished.status, "build")
    return Build(cause, _excerpt(text.rstrip().split("\n"), [*quotes, *reader.compiler_errors]))


def _excerpt(lines: Sequence[str], quotes: Sequence[Quote]) -> str:
    """The deciding lines with their neighbours, and the log's end."""
    near = {number for quote in quotes for number in range(quote.line - LINES_BEFORE, quote.line + LINES_AFTER + 1)}
    last = range(len(lines) - LAST_LINES + 1, len(lines) + 1)
    quoted = {quote.line: quote.text for quote in quotes}
    shown: list[str] = []
    previous = 0
    for number in sorted(number for number in {*near, *last} if 1 <= number <= len(lines)):
        line = lines[number - 1]
        shown += ["[…]"] * (number > previous + 1)
        shown.append(line if len(line) <= LINE_WIDTH else quoted.get(number, masked(line)[:LINE_WIDTH] + "…"))
        previous = number
    return masked("\n".join(shown))
