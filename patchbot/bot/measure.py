"""Carries series for their pull request. Nothing here talks to the forge, so several can be measured side by side."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from patchbot.bot.by_hand import as_left_by_hand, series_in
from patchbot.bot.carrying import carry_together, check_together, committed, moved_by_others
from patchbot.bot.choices import ACCEPT, Choices, name_key, patch_key, suggestion_key
from patchbot.bot.observe import Revision, Situation
from patchbot.bot.update import SeriesUpdate, Update
from patchbot.bot.verdicts import SavedAttempt, Verifier
from patchbot.engine import Drops
from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.plan import Plan
from patchbot.project.tracking import Tracked
from patchbot.rebase import Context, Request, target
from patchbot.recipes.protocol import Author
from patchbot.report import Failure, Report
from patchbot.series import COMMIT_ID, Attempt
from patchbot.upstream import Access, Upstream
from patchbot.upstream.versions import in_range


class Measurer(Struct, frozen=True):
    access: Access
    verifier: Verifier
    author: Author = Author()

    def measure(self, situation: Situation, room: bool = True) -> Update | Failure:
        """`room` is whether `max_open` allows another pull request."""
        try:
            return self._measure(situation, room)
        except PatchbotError as error:
            return situation.group[0].failure(error)
        except (OSError, MemoryError) as error:
            return situation.group[0].failure(UnavailableError(str(error) or "There is not enough memory."))

    def listed_releases(self, situation: Situation) -> str | Failure | None:
        """Changes with the pinned or the newest release. None where upstream has no way to tell."""
        context = self._context(situation.base.files)
        try:
            upstreams = [context.open_upstream(tracked) for tracked in situation.group]
            newest = _newest(situation.group, context, upstreams)
            listed = _listed(situation.group, upstreams, newest)
            return _with_archives(listed, upstreams, newest) if situation.ours else listed
        except PatchbotError as error:
            return situation.group[0].failure(error)

    def _context(self, files: Revision) -> Context:
        return Context(files.tree, self.access, self.author, repository=files.history)

    def _measure(self, situation: Situation, room: bool) -> Update:
        group, context = situation.group, self._context(situation.base.files)
        upstreams = [context.open_upstream(tracked) for tracked in group]
        newest = _newest(group, context, upstreams)
        theirs = series_in(situation.files.tree, situation) if situation.files and situation.by_hand else None
        versions = [one.series.version for one in theirs] if theirs else list(map(_wanted, group, newest))
        if not theirs:
            _refuse_a_vanished_release(situation, upstreams, newest)
        if overtaken := _overtaken(situation, upstreams, versions):
            theirs, versions = None, list(map(_wanted, group, newest))

        date = _date(situation, " ".join(versions))
        targets = dict(zip((tracked.name for tracked in group), versions, strict=True))
        moves = versions != [tracked.series.version for tracked in group]
        waits = moves and not (room or situation.ours or situation.merge == "push")
        listed = _listed(group, upstreams, newest)
        # Before carrying, so that an archive that is replaced meanwhile is news to the next run.
        offered = _with_archives(listed, upstreams, newest) if situation.ours or (moves and not waits) else None
        if waits:
            reports = [outcome.report for outcome in check_together(group, context, Request(targets))]
            update = Update(tuple(SeriesUpdate(report, report.to, ()) for report in reports), Plan(), waits=True)
        else:
            update = self._carry(situation, replace(context, now=date), upstreams, targets)
        series = [replace(one, newest=version) for one, version in zip(update.series, newest, strict=True)]
        update = replace(update, series=tuple(series), date=date, overtaken=overtaken)
        if theirs and situation.files:
            on_branch = self._context(situation.files)
            theirs = [moved_by_others(one, ours.series.version) for one, ours in zip(theirs, group, strict=True)]
            update = as_left_by_hand(situation, update, check_together(theirs, on_branch, Request(pinned=True)))
            upstreams = [on_branch.open_upstream(tracked) for tracked in theirs]
        if theirs or (update.plan.steps and not (overtaken and situation.by_hand)):
            verified = map(partial(self._verified, situation), group, upstreams, update.series)
            update = replace(update, series=tuple(verified))
        return replace(update, releases=listed, offered_releases=offered)

    def _carry(self, situation: Situation, context: Context, upstreams: list[Upstream], to: dict[str, str]) -> Update:
        """A suggestion may rest on a command's attempt, or on another that was accepted, so this can take rounds."""
        group, choices = _with_earlier_attempts(situation), situation.choices
        patches = [patch for tracked in group for patch in tracked.series.patches] if choices.drops else []
        drops = Drops(frozenset(patch.name for patch in patches if patch_key(patch) in choices.drops))
        request = Request(to, drops)
        attempts: list[dict[str, SavedAttempt]] = [{} for _ in group]
        accepted: dict[str, str] = {}
        while True:
            reports, plan = carry_together(group, context, request)
            if not situation.by_hand:
                for made, tracked, report, upstream in zip(attempts, group, reports, upstreams, strict=True):
                    made |= self.verifier.attempts(report, tracked.entry, upstream)
            accepted |= {key: name for key, name in _suggestions(reports) if key in choices.accepts}
            tried = {name: saved.attempt for made in attempts for name, saved in made.items()}
            if (wanted := replace(request, accept=frozenset(accepted.values()), attempts=tried)) == request:
                break
            request = wanted
        series = [
            SeriesUpdate(report, report.to, committed(report, plan), attempts=tuple(made.values()))
            for report, made in zip(reports, attempts, strict=True)
        ]
        return Update(tuple(series), plan, plan.blockers, accepted=frozenset(accepted))

    def _verified(self, situation: Situation, tracked: Tracked, upstream: Upstream, one: SeriesUpdate) -> SeriesUpdate:
        ours, report = situation.ours, one.report
        earlier = ours.marker.verdict_of(tracked.name) if ours and not situation.choices.fresh_start else None
        verification, verdict = self.verifier.judge(report, tracked.entry, upstream, earlier)
        may_land = situation.merge != "pr" and report.to != report.series.version
        archive = upstream.release_download(report.to) if may_land else None
        unverified = archive.filename if archive and not archive.verified else None
        return replace(one, report=replace(report, verification=verification), verdict=verdict, unverified=unverified)


def _newest(group: Sequence[Tracked], context: Context, upstreams: Sequence[Upstream]) -> list[str]:
    return [target(one, group, context, upstream, Request()) for one, upstream in zip(group, upstreams, strict=True)]


def _wanted(tracked: Tracked, newest: str) -> str:
    """Where another bot moves the pin, patchbot only repairs, unless the series has a `merge` setting of its own."""
    series = tracked.series
    return series.version if series.faults or (series.bumped_by and not tracked.entry.merge) else newest


def _listed(group: Sequence[Tracked], upstreams: Sequence[Upstream], newest: Sequence[str]) -> str | None:
    ids = [
        (version, upstream.release_id(version))
        for tracked, upstream, last in zip(group, upstreams, newest, strict=True)
        for version in dict.fromkeys([tracked.series.version, last])
    ]
    return ascii(ids) if all(known for _, known in ids) else None


def _with_archives(listed: str | None, upstreams: Sequence[Upstream], newest: Sequence[str]) -> str | None:
    """A pull request must also follow an archive that is replaced under its address, which no listing shows."""
    try:
        return listed and listed + ascii([one.release_download(to) for one, to in zip(upstreams, newest, strict=True)])
    except PatchbotError:  # Carrying reports it, where it matters.
        return None


def _refuse_a_vanished_release(situation: Situation, upstreams: Sequence[Upstream], newest: Sequence[str]) -> None:
    """A listing may be wrong for a while. Only the settings, or a person, take a release back."""
    offered = situation.ours.marker.versions if situation.ours else []
    if len(offered) != len(newest) or situation.choices.fresh_start:
        return
    for tracked, upstream, version, last in zip(situation.group, upstreams, offered, newest, strict=True):
        rules = tracked.entry.releases
        if version in (last, tracked.series.version) or COMMIT_ID.fullmatch(version):
            continue
        allowed = (rules.range is None or in_range(version, rules.range)) and not any(
            fnmatchcase(version, glob) for glob in rules.ignore
        )
        if allowed and upstream.is_older(last, version):
            raise UnavailableError(
                f"Upstream no longer offers {version}, so its pull request stays as it is. "
                "If that release was withdrawn, close the pull request or add the release to `releases.ignore`."
            )


def _overtaken(situation: Situation, upstreams: Sequence[Upstream], versions: Sequence[str]) -> bool:
    pins = [tracked.series.version for tracked in situation.group]
    if situation.ours is None or situation.ours.marker.pinned == " ".join(pins):
        return False
    each = zip(upstreams, versions, pins, strict=True)
    return all(version == pin or upstream.is_older(version, pin) for upstream, version, pin in each)


def _date(situation: Situation, version: str) -> datetime:
    """Changelogs carry it, so it must stay the same for a run with nothing new to give the same files."""
    ours, head = situation.ours, situation.head
    if ours and head and ours.marker.version == version and not situation.choices.fresh_start:
        return ours.marker.date or head.date
    return datetime.now(UTC).replace(microsecond=0)


def _suggestions(reports: Sequence[Report]) -> Iterator[tuple[str, str]]:
    """The key and the patch's name of each."""
    for patch in (patch for report in reports for patch in report.pending):
        if patch.suggestion and not patch.suggestion.needs:  # It comes up again once those are accepted.
            yield suggestion_key(patch.patch, patch.suggestion.content), patch.patch.name


def _with_earlier_attempts(situation: Situation) -> list[Tracked]:
    """They are in the pending record on the pull request's branch, so no command tries the same input twice."""
    if situation.files is None or situation.by_hand or not any(one.entry.resolve_with for one in situation.group):
        return list(situation.group)
    try:
        theirs = series_in(situation.files.tree, situation)
    except UsageError:
        return list(situation.group)
    group = []
    for tracked, other in zip(situation.group, theirs, strict=True):
        known = {patch.content: patch.attempts for patch in other.series.patches}
        known |= _accepted_attempts(tracked, other, situation.choices)
        patches = (replace(one, attempts=known.get(one.content) or one.attempts) for one in tracked.series.patches)
        group.append(replace(tracked, series=replace(tracked.series, patches=tuple(patches))))
    return group


def _accepted_attempts(tracked: Tracked, on_branch: Tracked, choices: Choices) -> dict[bytes, tuple[Attempt, ...]]:
    """An accepted attempt has left the record, and is now the patch itself. By the content that it replaces."""
    command, version = tracked.entry.resolve_with, on_branch.series.version
    return {
        old.content: (Attempt(command, version, new.content),)
        for old in tracked.series.patches
        if command and any(key.startswith(f"{ACCEPT}{name_key(old)}") for key in choices.accepts)
        for new in on_branch.series.patches
        if suggestion_key(old, new.content) in choices.accepts
    }
