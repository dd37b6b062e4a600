"""What the repository's own commands found, bound to the content that they ran on.

So a job with no write token can run them, and hand the results to one that has it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine import Releases
from patchbot.errors import UsageError
from patchbot.render.wording import one_line, printable
from patchbot.report import Report, Verification
from patchbot.series import Attempt, Patch
from patchbot.settings import SeriesSettings
from patchbot.verify import verify
from patchbot.verify.masking import masked

FORMAT = 1
LONGEST_EXCERPT, LONGEST_REASON = 3000, 500
LARGEST_FILE, LARGEST_ATTEMPT = 130_000, 100_000
"""In bytes. Actions hands the file on in an environment variable, and Linux starts no program with one of 128 KiB."""
PASSING = ("passed", "fixed")

Resolve = Callable[[Report, SeriesSettings, str, Releases], dict[str, Attempt]]
"""Lets a command try the pending patches that it has not tried yet."""


class Verdict(Struct, frozen=True):
    fingerprint: str
    verification: Verification


class SavedAttempt(Struct, frozen=True):
    fingerprint: str
    attempt: Attempt


class CommandResults(Struct, frozen=True):
    verdicts: tuple[Verdict, ...] = ()
    attempts: tuple[SavedAttempt, ...] = ()


class Verifier(Struct, frozen=True):
    may_run: bool = False
    """Whether the repository's commands may run."""
    handed_on: CommandResults = CommandResults()
    """From another job, in which they did."""
    resolve: Resolve | None = None

    @property
    def has_results(self) -> bool:
        """Of the commands, or can get them."""
        return self.may_run or self.handed_on != CommandResults()

    def judge(
        self, report: Report, entry: SeriesSettings, releases: Releases, earlier: Verdict | None
    ) -> tuple[Verification | None, Verdict | None]:
        """What to report, and what to remember in place of the `earlier` verdict on the same pull request."""
        if not entry.verify:
            return None, None
        if report.pending or not (self.may_run or self.handed_on.verdicts or earlier):
            return None, earlier
        earlier = earlier and replace(earlier, verification=_shortened(earlier.verification))
        content = _fingerprint(report, entry.verify, releases)
        known = earlier.verification if earlier and earlier.fingerprint == content else None
        new = next((one.verification for one in self.handed_on.verdicts if one.fingerprint == content), None)
        if new is None and self.may_run and not (known and known.outcome in PASSING):
            new = verify(report, entry, releases)
        new = new and _shortened(new)

        if known and (new is None or new.outcome in (known.outcome, "spurious")):
            return known, earlier  # No two logs are alike, and a new log is no news.
        if earlier and earlier.verification.outcome == "regressed" and (new is None or new.outcome == "spurious"):
            reason = f"The current content is not verified yet. Of earlier content: {earlier.verification.reason}"
            return replace(earlier.verification, reason=reason), earlier
        return (new, Verdict(content, new)) if new else (None, None)

    def attempts(self, report: Report, entry: SeriesSettings, releases: Releases) -> dict[str, SavedAttempt]:
        """What `resolve_with` makes of the pending patches, by their names: here, or in the other job."""
        if not (command := entry.resolve_with):
            return {}
        keys = {
            one.patch.name: _digest([command, report.series.name, report.to, one.patch.name, one.patch.content])
            for one in report.pending
        }
        if self.may_run and self.resolve and keys:
            made = self.resolve(report, entry, command, releases)
            return {name: SavedAttempt(keys[name], attempt) for name, attempt in made.items()}
        saved = {one.fingerprint: one for one in self.handed_on.attempts}
        return {name: saved[key] for name, key in keys.items() if key in saved}


def _fingerprint(report: Report, command: str, releases: Releases) -> str:
    """Covers the command and both sides' patches and sources, so that a moved tag changes it too."""
    sides = (report.series, report.carried)
    trees = releases.trees({series.version for series in sides})
    content = [
        (series.version, series.excluded, list(map(_facts, series.patches)), dict(trees[series.version].listing()))
        for series in sides
    ]
    return _digest([command, content])


def _facts(patch: Patch) -> dict[str, object]:
    """Named one by one, so that a new field of `Patch` does not outdate every stored verdict."""
    names = "name", "path", "content", "strip", "directory", "reverse", "binary", "problem", "keep"
    base = patch.base and {"version": patch.base.version, "beneath": list(map(_facts, patch.base.beneath))}
    return {name: getattr(patch, name) for name in names} | {"base": base}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(msgspec.to_builtins(value), sort_keys=True).encode()).hexdigest()


def _shortened(verification: Verification) -> Verification:
    """Small enough to be remembered in a pull request."""
    log = masked(printable(verification.excerpt)) if verification.outcome == "regressed" else ""
    excerpt = log.encode()[:LONGEST_EXCERPT].decode(errors="ignore")
    return Verification(verification.outcome, one_line(verification.reason)[:LONGEST_REASON], excerpt)


class _Header(Struct, frozen=True):
    format: int
    verdicts: msgspec.Raw


def save_results(path: Path, commands: Iterable[CommandResults]) -> None:
    """An attempt that does not fit is left for a later run. One that never would is saved as a failure."""
    each = list(commands)
    attempts: list[SavedAttempt] = []
    saved = {"format": FORMAT, "verdicts": [one for some in each for one in some.verdicts], "attempts": attempts}
    room = LARGEST_FILE - _size(saved)
    for one in (one for some in each for one in some.attempts):
        one = one if _size(one) < LARGEST_ATTEMPT else replace(one, attempt=replace(one.attempt, content=None))
        if _size(one) < room:
            attempts.append(one)
            room -= _size(one) + 1
    path.write_bytes(msgspec.json.encode(saved))


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))


def load_results(path: Path) -> CommandResults:
    try:
        content = path.read_bytes()
        if (number := msgspec.json.decode(content, type=_Header).format) > FORMAT:
            raise UsageError(f"{path} was written by a newer patchbot (format {number}); upgrade")
        return msgspec.json.decode(content, type=CommandResults)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"{path} does not hold the results of `run --verify --save-verdicts`: {error}") from None
