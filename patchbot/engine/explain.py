"""Lays a conflict out for the person who has to settle it."""

from collections import Counter

from patchbot.diff import Hunk
from patchbot.engine.evidence.commits import Log
from patchbot.engine.lines.text import DISTINCTIVE, Text
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate
from patchbot.engine.patching.gnu import Match
from patchbot.report import Conflict, Place

MAX_NEW_LINES = 80
CLUES = 4
NEIGHBOURHOOD = 40


def explain(reason: str, hunk: Hunk, match: Match, fate: FileFate, drift: Drift, log: Log) -> Conflict:
    alignment, old = fate.alignment, fate.alignment.old
    start, end = min(match.start, len(old)), min(match.start + len(hunk.old), len(old))
    was = old.lines[start:end]
    ours = old.excerpt(start, end, match.edits)
    _, span = alignment.between(start, end)
    now = alignment.new.lines[span.start : span.stop][: len(ours) + MAX_NEW_LINES]
    clues = {key for key in old.keys[start:end] if len(key) >= DISTINCTIVE}
    vanished = len(clues.intersection(map(bytes.strip, now))) * 2 < len(clues)
    return Conflict(
        reason,
        hunk.raw,
        b"".join(was),
        ours.content,
        b"".join(now),
        where=Place(fate.path, span.start + 1) if fate.path and fate.text else None,
        likely_home=_likely_home(clues, old, fate, span, drift) if vanished else None,
        commits=log.blame(
            {fate.section.source, fate.path or fate.section.source}, set(was) - set(now), set(now) - set(was)
        ),
    )


def _likely_home(clues: set[bytes], old: Text, fate: FileFate, span: range, drift: Drift) -> Place | None:
    """Where most of the vanished lines now stand together."""
    telling = sorted((key for key in clues if old.count(key) == 1), key=lambda key: (-len(key), key))[:CLUES]
    holders = {path: text for key in telling for path, text in drift.holding(key, fate.section.source).items()}
    olds = drift.predecessors(holders) | {fate.path or "": None}
    spots: Counter[tuple[str, int]] = Counter()
    for path, text in (holders | {fate.path or "": fate.text or Text()}).items():
        was = olds[path]
        news = [key for key in telling if not (was and was.count(key))]
        lines = sorted(i for key in news for i in text.places(key)[:CLUES] if path != fate.path or i not in span)
        for line in lines:
            spots[path, line] = sum(line <= other < line + NEIGHBOURHOOD for other in lines)
    return next(
        (Place(path, line + 1) for (path, line), count in spots.most_common(1) if count * 2 >= len(telling)), None
    )
