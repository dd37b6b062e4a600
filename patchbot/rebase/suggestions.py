"""A pending patch's likely rewrite: offered in the report, and put in the patch's place once a person accepts it."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from patchbot.engine import Drops, Releases, carry
from patchbot.errors import UsageError
from patchbot.reasons import Why
from patchbot.render.reasons import reason_text
from patchbot.report import PatchReport, Report, Status, Suggestion
from patchbot.series import Attempt, Base, Patch, Series


def with_attempts(series: Series, attempts: Mapping[str, Attempt]) -> Series:
    """`attempts`, by patch name, join those that are stored."""

    def tried(patch: Patch) -> Patch:
        if (new := attempts.get(patch.name)) is None:
            return patch
        others = (old for old in patch.attempts if (old.command, old.version) != (new.command, new.version))
        return replace(patch, attempts=(*others, new))

    return replace(series, patches=tuple(map(tried, series.patches))) if attempts else series


def offered(report: Report, attempts: Mapping[str, Attempt] = {}) -> Report:
    """Suggests the latest patch that a command made for this release. `attempts`, by patch name, join those stored."""

    def tried(patch: Patch) -> Patch:
        if (new := attempts.get(patch.name)) is None:
            return patch
        others = (old for old in patch.attempts if (old.command, old.version) != (new.command, new.version))
        return replace(patch, attempts=(*others, new))

    def suggesting(result: PatchReport) -> PatchReport:
        result = replace(result, patch=tried(result.patch))
        for attempt in reversed(result.patch.attempts if result.pending else ()):
            if attempt.content and attempt.version == report.to:
                return replace(result, suggestion=Suggestion(Why.MADE_BY_COMMAND.of(attempt.command), attempt.content))
        return result

    carried = replace(report.carried, patches=tuple(map(tried, report.carried.patches)))
    return replace(report, patches=tuple(map(suggesting, report.patches)), carried=carried)


def accepted(report: Report, names: Collection[str], releases: Releases) -> Report:
    """These patches become their suggestions. They are then `merged`, and keep `suggestion` to show why."""
    for index, shown in enumerate(report.patches):
        if (name := shown.patch.name) not in names or not report.patches[index].pending:
            continue
        if shown.suggestion is None:
            raise UsageError(f"{name} has no suggestion for {report.to}. `patchbot resolve` opens it.")
        # The same guess, made again above the patches that were just accepted, has their lines as its context.
        again = report.patches[index].suggestion
        suggestion = again if again and again.how == shown.suggestion.how else shown.suggestion
        report = rewritten(report, name, suggestion.content, releases)
        merged = replace(report.patches[index], status=Status.MERGED, reason=Why.ACCEPTED, suggestion=suggestion)
        report = replace(report, patches=(*report.patches[:index], merged, *report.patches[index + 1 :]))
    return offered(report) if names else report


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
