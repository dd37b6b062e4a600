"""Measures a series for its pull request. Nothing here talks to GitHub, so series can be measured side by side."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine import Drops, carry
from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.github.choices import patch_key
from patchbot.github.situation import Situation
from patchbot.github.verdicts import Verdict, Verifier
from patchbot.plan import Plan
from patchbot.project.config import load_settings
from patchbot.project.tracking import track
from patchbot.rebase import Context, Request, rebase
from patchbot.rebase.parallel import in_processes
from patchbot.report import Failure, PatchReport, Report, Status
from patchbot.series import Series
from patchbot.tree import Tree
from patchbot.upstream import Access, open_upstream
from patchbot.upstream.versions import order


class Proposal(Struct, frozen=True):
    report: Report
    """From the base branch's pin to the release that the pull request pins."""
    plan: Plan
    """What patchbot would commit. On a branch that a person has taken over, it does not."""
    date: datetime
    newest: str
    overtaken: bool
    """Since the pull request was written, the base branch has moved as far as it would go."""
    changes: tuple[PatchReport, ...]
    """The patches as patchbot's own commits leave them."""
    unrefreshed: tuple[PatchReport, ...] = ()
    unmerged: tuple[PatchReport, ...] = ()
    """The patches that the base branch has gained or changed, and that a person's branch is yet to take in."""
    verdict: Verdict | None = None

    @property
    def needs_person(self) -> bool:
        return self.report.needs_person or bool(self.unrefreshed or self.unmerged)

    @property
    def refreshes(self) -> str:
        """Tells one refresh of the pinned version from another, by the files that it starts from."""
        if self.report.to != self.report.series.version:
            return ""
        return hashlib.sha256(ascii([(edit.path, edit.before) for edit in self.plan.edits]).encode()).hexdigest()[:10]


def propose_all(
    situations: Sequence[Situation], access: Access, verifier: Verifier, jobs: int
) -> list[Proposal | Failure]:
    def crashed(situation: Situation, how: str) -> Failure:
        return situation.tracked.failure(UnavailableError(f"Its process {how}."))

    return in_processes(lambda situation: propose(situation, access, verifier), situations, jobs, crashed)


def propose(situation: Situation, access: Access, verifier: Verifier) -> Proposal | Failure:
    try:
        return _measure(situation, access, verifier)
    except PatchbotError as error:
        return situation.tracked.failure(error)


def _measure(situation: Situation, access: Access, verifier: Verifier) -> Proposal | Failure:
    tracked, tree = situation.tracked, situation.base.tree
    upstream = open_upstream(tracked.series.upstream, tree, access)
    newest = upstream.newest(tracked.series.version, tracked.entry.releases)
    theirs = _series_in(situation.by_hand, situation) if situation.by_hand else None
    overtaken = _overtaken(situation, theirs.version if theirs else newest)
    theirs = None if overtaken else theirs
    version = theirs.version if theirs else newest

    context = Context(tree, access, now=_date(situation, version))
    drops = frozenset(
        patch.name for patch in tracked.series.patches if patch_key(patch.name) in situation.choices.drops
    )
    outcome = rebase(tracked, context, Request(to=version, drops=Drops(drops)))
    if isinstance(outcome, Failure):
        return outcome
    proposal = Proposal(outcome.report, outcome.plan, context.now, newest, overtaken, outcome.report.patches)
    if theirs and situation.by_hand:
        upstream = open_upstream(theirs.upstream, situation.by_hand, access)
        proposal = _as_left_by_hand(proposal, carry(theirs, version, upstream), _unmerged(situation, theirs))
    if overtaken or not (proposal.plan.steps or theirs):
        return proposal

    earlier = situation.ours.marker.verdict if situation.ours and not situation.choices.fresh_start else None
    verification, verdict = verifier.judge(proposal.report, tracked.entry, upstream, earlier)
    return replace(proposal, report=replace(proposal.report, verification=verification), verdict=verdict)


def unrefreshed(report: Report) -> tuple[PatchReport, ...]:
    """The settled patches that a build would get wrong, or fail on, until `refresh` has been run."""
    return tuple(patch for patch in report.patches if patch.status in (Status.MERGED, Status.UPSTREAMED))


def _overtaken(situation: Situation, version: str) -> bool:
    pinned = situation.tracked.series.version
    return situation.ours is not None and situation.ours.marker.pinned != pinned and order(version) <= order(pinned)


def _date(situation: Situation, version: str) -> datetime:
    """Changelogs carry it, so it must stay the same for a run with nothing new to give the same files."""
    ours, head = situation.ours, situation.head
    if ours and head and ours.marker.version == version and not situation.choices.fresh_start:
        return head.date
    return datetime.now(UTC).replace(microsecond=0)


def _series_in(tree: Tree, situation: Situation) -> Series:
    try:
        found, *_ = track(tree, load_settings(tree), [situation.tracked.name])
    except UsageError as error:
        raise UsageError(f"on the branch {situation.branch}: {error}") from None
    if isinstance(found, Failure):
        raise UsageError(f"on the branch {situation.branch}: {found.message}")
    return found.series


def _unmerged(situation: Situation, theirs: Series) -> set[str]:
    """Merging the pull request would leave these patches on a release that nobody has carried them to."""
    if situation.fork_point is None:
        return set()
    forked = _series_in(situation.fork_point, situation)
    known = {(patch.name, patch.content) for patch in (*forked.patches, *theirs.patches)}
    return {patch.name for patch in situation.tracked.series.patches if (patch.name, patch.content) not in known}


def _as_left_by_hand(proposal: Proposal, branch: Report, unmerged: set[str]) -> Proposal:
    """The branch's own report decides. Where it merely finds our refresh clean, the drift that we measured stays."""
    ours = {result.patch.name: result for result in proposal.report.patches}
    written = {patch.name: patch.content for patch in proposal.report.carried.patches}
    by_content = {content: name for name, content in written.items()}  # EasyBuild renames what it refreshes.
    theirs = [
        (result.patch.name if result.patch.name in ours else by_content.get(result.patch.content, ""), result)
        for result in branch.patches
    ]
    listed = {name for name, _ in theirs} | unmerged
    dropped = [result for name, result in ours.items() if result.dropped and name not in listed]
    untouched = {
        name: ours[name]
        for name, result in theirs
        if name in written
        and written[name] == result.patch.content
        and result.status is Status.CLEAN
        and not ours[name].pending
    }
    patches = (*(untouched.get(name, result) for name, result in theirs), *dropped)
    removed = [name for name, result in ours.items() if not result.dropped and name not in listed]
    notes = (*(f"`{name}` was removed or renamed by hand." for name in removed), *branch.notes)
    return replace(
        proposal,
        report=replace(branch, series=proposal.report.series, patches=patches, notes=notes),
        changes=(*untouched.values(), *dropped),
        unrefreshed=unrefreshed(branch),
        unmerged=tuple(result for name, result in ours.items() if name in unmerged),
    )
