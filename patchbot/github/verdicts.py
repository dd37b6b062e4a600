"""Results of `verify`, each bound to the content that it ran on, so that a job with no write token can hand them on."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine import Releases
from patchbot.errors import UsageError
from patchbot.render.wording import one_line, printable
from patchbot.report import Report, Verification
from patchbot.settings import SeriesSettings
from patchbot.verify import verify

FORMAT = 1
LONGEST_EXCERPT, LONGEST_REASON = 3000, 500
PASSING = ("passed", "fixed")


class Verdict(Struct, frozen=True):
    fingerprint: str
    verification: Verification


class Verifier(Struct, frozen=True):
    may_run: bool = False
    handed_on: tuple[Verdict, ...] = ()

    def judge(
        self, report: Report, entry: SeriesSettings, releases: Releases, earlier: Verdict | None
    ) -> tuple[Verification | None, Verdict | None]:
        """What to report, and what to remember in place of the `earlier` verdict on the same pull request."""
        if not entry.verify:
            return None, None
        if report.pending or not (self.may_run or self.handed_on or earlier):
            return None, earlier
        content = _fingerprint(report, entry.verify, releases)
        known = earlier.verification if earlier and earlier.fingerprint == content else None
        new = next((verdict.verification for verdict in self.handed_on if verdict.fingerprint == content), None)
        if new is None and self.may_run and not (known and known.outcome in PASSING):
            new = verify(report, entry, releases)
        new = new and _shortened(new)

        if known and (new is None or new.outcome in (known.outcome, "spurious")):
            return known, earlier  # No two logs are alike, and a new log is no news.
        if earlier and earlier.verification.outcome == "regressed" and (new is None or new.outcome == "spurious"):
            reason = f"The current content is not verified yet. Of earlier content: {earlier.verification.reason}"
            return replace(earlier.verification, reason=reason), earlier
        return (new, Verdict(content, new)) if new else (None, None)


def _fingerprint(report: Report, command: str, releases: Releases) -> str:
    """Covers the command and both sides' patches and sources, so that a moved tag changes it too."""
    sides = (report.series, report.carried)
    trees = releases.trees({series.version for series in sides})
    content = [
        (series.version, series.excluded, series.patches, dict(trees[series.version].listing())) for series in sides
    ]
    return hashlib.sha256(json.dumps(msgspec.to_builtins([command, content]), sort_keys=True).encode()).hexdigest()


def _shortened(verification: Verification) -> Verification:
    """Small enough to be remembered in a pull request."""
    log = printable(verification.excerpt) if verification.outcome == "regressed" else ""
    excerpt = log.encode()[:LONGEST_EXCERPT].decode(errors="ignore")
    return Verification(verification.outcome, one_line(verification.reason)[:LONGEST_REASON], excerpt)


class _File(Struct, frozen=True):
    format: int
    verdicts: msgspec.Raw


def save_verdicts(path: Path, verdicts: Iterable[Verdict]) -> None:
    path.write_bytes(msgspec.json.encode({"format": FORMAT, "verdicts": list(verdicts)}))


def load_verdicts(path: Path) -> tuple[Verdict, ...]:
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
        if file.format > FORMAT:
            raise UsageError(f"{path} was written by a newer patchbot (format {file.format}); upgrade")
        return msgspec.json.decode(file.verdicts, type=tuple[Verdict, ...])
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"{path} does not hold the results of `run --verify --save-verdicts`: {error}") from None
