"""What the last run found for the series that have no pull request, so that those with no news are not carried again.

It lies in the cache. Losing it costs only time.
"""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from patchbot import __version__
from patchbot.bot.job import Action, PullLink, SeriesResult
from patchbot.bot.observe import Situation
from patchbot.errors import UnavailableError
from patchbot.upstream import Access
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


class Memo:
    def __init__(self, access: Access, repository: str) -> None:
        self._slot = Slot(access, "runs", repository)
        self._file = self._slot.path / "results.json"
        self._known: dict[str, _Known] = {}
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.json.decode(self._file.read_bytes(), type=dict[str, _Known])
            self._known = {key: one for key, one in known.items() if time.time() - one.time < LIFETIME}

    def failed(self, situation: Situation) -> bool:
        known = self._known.get(_key(situation))
        return known is not None and known.fingerprint is None

    def has(self, situation: Situation) -> bool:
        return _key(situation) in self._known and not self.failed(situation)

    def recall(self, situation: Situation, releases: str | None) -> list[SeriesResult] | None:
        """`releases` is what upstream's listings say now."""
        known = self._known.get(_key(situation))
        if known is None or releases is None or known.fingerprint != _fingerprint(situation, releases):
            return None
        return [
            SeriesResult(name=tracked.name, base=situation.base.name, tracked=tracked, **asdict(row))
            for tracked, row in zip(situation.group, known.rows, strict=True)
        ]

    def remember(self, situation: Situation, releases: str | None, results: Sequence[SeriesResult]) -> None:
        key = _key(situation)
        self._known.pop(key, None)
        if any(result.failure for result in results):
            self._known[key] = _Known(None, time.time())
        elif releases and situation.ours is None and all(result.action in LASTING for result in results):
            rows = [
                _KnownSeries(one.action, one.version, one.newest, one.drift, one.needs_person, one.pull)
                for one in results
            ]
            self._known[key] = _Known(_fingerprint(situation, releases), time.time(), tuple(rows))

    def save(self) -> None:
        """A file that is cut short reads as empty."""
        with suppress(UnavailableError, UnicodeError), self._slot.writing():
            self._file.write_bytes(msgspec.json.encode(self._known))


def _key(situation: Situation) -> str:
    return ascii((situation.base.name, situation.name))


def _fingerprint(situation: Situation, releases: str) -> str:
    inputs = [(tracked.entry, tracked.series) for tracked in situation.group]
    return hashlib.sha256(ascii((__version__, situation.base.settings.bot, inputs, releases)).encode()).hexdigest()
