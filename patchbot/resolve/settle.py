"""What follows for a series when a person rewrites or drops one of its patches."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from patchbot.engine import Drops, Releases, carry
from patchbot.errors import UsageError
from patchbot.render.reasons import reason_text
from patchbot.report import PatchReport, Report, Status
from patchbot.series import Base, Patch


def settle(report: Report, name: str, content: bytes | None, releases: Releases) -> Report:
    """From a report on the pinned release, the one with patch `name` replaced by `content`, or dropped for None."""
    patches = tuple(_restacked(report.carried.patches, name, content, report.to))
    drops = Drops(frozenset([name] if content is None else []))
    again = carry(structs.replace(report.carried, patches=patches), report.to, releases, drops)
    result = next(patch for patch in again.patches if patch.patch.name == name)
    if content is not None and result.status is not Status.CLEAN:
        raise UsageError(
            f"With these edits {name} would be {result.status}, so nothing was written. {reason_text(result.reason)}"
        )
    later = iter(again.patches)
    combined = tuple(first if first.dropped else _since(first.patch, next(later)) for first in report.patches)
    return structs.replace(again, series=report.series, patches=combined)


def _restacked(patches: Sequence[Patch], name: str, content: bytes | None, pin: str) -> Iterator[Patch]:
    """Later patches get the stack that they fit now as their base, so that they are merged rather than guessed at."""
    settled: list[Patch] = []
    above = False
    for patch in patches:
        if patch.name == name and not above:
            above = True
            yield patch if content is None else structs.replace(patch, content=content, base=None)
        elif above and not patch.base and not patch.problem:
            yield structs.replace(patch, base=Base(pin, tuple(settled)))
        else:
            yield patch
        if not patch.base and not patch.problem:
            settled.append(patch)


def _since(on_disk: Patch, report: PatchReport) -> PatchReport:
    content = report.refreshed or report.patch.content
    return structs.replace(report, patch=on_disk, refreshed=None if content == on_disk.content else content)
