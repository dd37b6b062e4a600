"""What the last run found for each series, so that one with no news is not carried again.

It only ever lets a run leave a series alone: nothing is pushed, merged or closed on its word. It lies in the cache, and
losing it costs only time.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from patchbot.bot.job import Action, PullLink, SeriesResult
from patchbot.bot.observe import Situation
from patchbot.bot.update import SeriesUpdate, Update
from patchbot.bot.workspace import Workspace
from patchbot.errors import UnavailableError
from patchbot.forges.protocol import STATUS_NAME, CommitStatus, Pull, RefusedError
from patchbot.project.tracking import Tracked
from patchbot.rebase.report_cache import installation
from patchbot.upstream.cache import Slot

LIFETIME = 7 * 24 * 3600
"""In seconds. It bounds the harm of anything that a fingerprint does not cover."""
LASTING = (Action.NOTHING, Action.CAPPED, Action.REFUSED)


class _KnownSeries(Struct, frozen=True):
    action: Action
    version: str
    newest: str
    drift: str
    needs_person: bool
    pull: PullLink | None


class _Known(Struct, frozen=True):
    fingerprint: str | None
    """None for series that failed."""
    time: float
    rows: tuple[_KnownSeries, ...] = ()
    status: CommitStatus | None = None
    """The one that patchbot gave their pull request."""


class Memo:
    def __init__(self, space: Workspace) -> None:
        self._space, job = space, space.job
        # A dry run takes anyone's pull requests for its own, so what it finds does not hold for a real one.
        name = f"{job.connection.git_url(space.source)}/{space.clone.folder}" + " (dry run)" * job.dry_run
        self._slot = Slot(job.access, "runs", name)
        self._file = self._slot.path / "results.json"
        self._known: dict[str, _Known] = {}
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.json.decode(self._file.read_bytes(), type=dict[str, _Known])
            self._known = {key: one for key, one in known.items() if time.time() - one.time < LIFETIME}

    def failed(self, situation: Situation) -> bool:
        known = self._known.get(_key(situation))
        return known is not None and known.fingerprint is None

    def may_have(self, situation: Situation) -> bool:
        """A series that is asked for by name is always carried."""
        return _key(situation) in self._known and not (self.failed(situation) or self._space.job.names)

    def recall(self, situation: Situation, releases: str) -> list[SeriesResult] | None:
        """`releases` is what upstream says of them now."""
        known, ours, head = self._known[_key(situation)], situation.ours, situation.head
        pull = replace(ours.pull, head=head and head.commit) if ours else None
        if known.fingerprint != self._fingerprint(situation, releases, pull):
            return None
        if ours and self._needs_attention(situation, known.status):
            return None
        return [
            SeriesResult(name=tracked.name, base=situation.base.name, tracked=tracked, **asdict(row))
            for tracked, row in zip(situation.group, known.rows, strict=True)
        ]

    def forget(self, situation: Situation) -> None:
        self._known.pop(_key(situation), None)

    def remember_failure(self, situation: Situation) -> None:
        self._known[_key(situation)] = _Known(None, time.time())

    def remember(self, situation: Situation, update: Update, results: Sequence[SeriesResult]) -> None:
        """For series that were left without a pull request."""
        is_lasting = situation.ours is None and results[0].action in LASTING
        if update.releases and is_lasting and not _has_notes_on_history(situation, update):
            fingerprint = self._fingerprint(situation, update.releases, None)
            self._known[_key(situation)] = _Known(fingerprint, time.time(), _rows(results))

    def remember_pull(
        self,
        situation: Situation,
        update: Update,
        results: Sequence[SeriesResult],
        pull: Pull,
        status: CommitStatus | None,
    ) -> None:
        """`pull` is as this run has left it. One that may land is decided afresh in each run, as is a person's."""
        may_land = situation.merge == "auto" and not update.needs_person
        # A note or a blocker may tell of something that could not be reached, and that the next run should try again.
        has_notes = any(one.report.notes != tracked.series.notes for tracked, one in _each(situation, update))
        if update.offered_releases and not (may_land or has_notes or update.blockers or situation.by_hand):
            fingerprint = self._fingerprint(situation, update.offered_releases, pull)
            rows = _rows([replace(one, action=Action.UPDATE) for one in results])
            self._known[_key(situation)] = _Known(fingerprint, time.time(), rows, status)

    def save(self) -> None:
        """A file that is cut short reads as empty."""
        with suppress(UnavailableError, UnicodeError), self._slot.writing():
            self._file.write_bytes(msgspec.json.encode(self._known))

    def _needs_attention(self, situation: Situation, status: CommitStatus | None) -> bool:
        """Whether an unchanged pull request has a new request, a command to run, or news that no list of them shows."""
        ours, head, forge, verifier = situation.ours, situation.head, self._space.forge, self._space.job.verifier
        if ours is None or head is None or situation.choices.heard != ours.marker.heard:
            return True
        if verifier.has_results and any(one.entry.verify or one.entry.resolve_with for one in situation.group):
            return True
        if head.base != situation.base.commit and forge.pull(ours.pull.number).behind:
            return True
        try:
            return status is not None and forge.statuses(head.commit).get(STATUS_NAME) != status
        except RefusedError:
            return True

    def _fingerprint(self, situation: Situation, releases: str, pull: Pull | None) -> str:
        """A bump may edit any file, so a pull request rests on the base's commit. Other series rest on their files."""
        base, group, space = situation.base, situation.group, self._space
        facts: list[object] = [installation(), base.settings.bot, releases]
        if pull:
            committer = space.committer(base.settings.commits, [tracked.series for tracked in group], base.name)
            facts += [base.commit, msgspec.to_builtins(space.forge.rules(base.name), order="sorted"), committer]
            facts += [pull.number, pull.head, pull.title, pull.body, pull.draft, pull.auto_merge]
        else:
            paths = {path for one in group for path in (*one.pin_files, one.record) if path}
            facts += [[(one.entry, one.series) for one in group], sorted(base.files.tree.read(paths).items())]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _has_notes_on_history(situation: Situation, update: Update) -> bool:
    """As where the checkout could not be deepened, so that a bump by hand went unseen."""
    return any(one.report.series.notes != tracked.series.notes for tracked, one in _each(situation, update))


def _each(situation: Situation, update: Update) -> Iterator[tuple[Tracked, SeriesUpdate]]:
    return zip(situation.group, update.series, strict=True)


def _key(situation: Situation) -> str:
    return ascii((situation.base.name, situation.name))


def _rows(results: Sequence[SeriesResult]) -> tuple[_KnownSeries, ...]:
    return tuple(
        _KnownSeries(one.action, one.version, one.newest, one.drift, one.needs_person, one.pull) for one in results
    )
