"""A series with what a person or a command has made of one of its pending patches."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from patchbot.engine import Drops, Releases, carry
from patchbot.errors import UsageError
from patchbot.render.reasons import reason_text
from patchbot.report import PatchReport, Report, Status
from patchbot.series import Attempt, Base, Patch, Series


def with_attempts(series: Series, attempts: Mapping[str, Attempt]) -> Series:
    """`attempts`, by patch name, join those that are stored."""

    def tried(patch: Patch) -> Patch:
        if (new := attempts.get(patch.name)) is None:
            return patch
        others = (old for old in patch.attempts if (old.command, old.version) != (new.command, new.version))
        return replace(patch, attempts=(*others, new))

    return replace(series, patches=tuple(map(tried, series.patches))) if attempts else series


def rewritten(report: Report, name: str, content: bytes | None, releases: Releases) -> Report:
    """The report with one patch replaced by `content`, or dropped for None, and the later ones judged above that."""
    patches = tuple(_restacked(report.carried.patches, name, content, report.to))
    drops = Drops(frozenset([name] if content is None else []))
    again = carry(replace(report.carried, patches=patches), report.to, releases, drops)
    result = next(patch for patch in again.patches if patch.patch.name == name)
    if content is not None and result.status not in (Status.CLEAN, Status.OFFSET):
        why = reason_text(result.reason)
        raise UsageError(f"Rewritten like that, {name} would be {result.status}, so nothing was written. {why}")
    later = iter(again.patches)
    combined = tuple(first if first.dropped else _since(first, next(later)) for first in report.patches)
    return replace(report, patches=combined, carried=again.carried)


def _restacked(patches: Sequence[Patch], name: str, content: bytes | None, pin: str) -> Iterator[Patch]:
    """Later patches get the stack that they fit now as their base, so that they are merged rather than guessed at."""
    settled: list[Patch] = []
    above = False
    for patch in patches:
        if patch.name == name and not above:
            above = True
            yield patch if content is None else replace(patch, content=content, base=None, attempts=())
        elif above and not patch.base and not patch.problem:
            yield replace(patch, base=Base(pin, tuple(settled)))
        else:
            yield patch
        if not patch.base and not patch.problem:
            settled.append(patch)


def _since(first: PatchReport, second: PatchReport) -> PatchReport:
    """One report on both steps. A patch that stays carried keeps the status and doubts that the new release gave it."""
    content = second.refreshed or second.patch.content
    refreshed = None if content == first.patch.content or second.dropped else content
    if first.pending or second.pending or second.dropped:
        return replace(second, patch=first.patch, refreshed=refreshed)
    worse = max(first, second, key=lambda one: one.status.rank)
    doubts = tuple(dict.fromkeys(first.doubts + second.doubts))
    return replace(worse, patch=first.patch, refreshed=refreshed, targets=second.targets, doubts=doubts)
