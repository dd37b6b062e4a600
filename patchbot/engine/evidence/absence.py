"""Signs that upstream has done away with the code that an edit concerns, rather than moved or edited it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from patchbot.engine.lines.align import RESEMBLES, most_like
from patchbot.engine.lines.text import DISTINCTIVE, Edit, has_substance
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate

MOST = 0.7
MAX_COMPARED = 50
MAX_SOUGHT_ELSEWHERE = 5
MAX_SEARCHED = 10**6
"""Lines times hunks, beyond which no code is said to have vanished from a file that is still there."""


class Absence:
    def __init__(self, fate: FileFate, drift: Drift) -> None:
        self.fate, self.drift = fate, drift
        self.old, self.new = fate.alignment.old, fate.alignment.new

    def was_removed(self, edit: Edit, lines: Sequence[int], news: Mapping[int, bytes]) -> bool:
        """Whether these lines are gone with nothing in their place. `news` are upstream's new lines nearby."""
        gap, filling = self.fate.alignment.between(edit.start, edit.end)
        keys = [self.old.keys[index] for index in lines[:MAX_COMPARED]]
        if self.fate.text is None or len(filling) > len(gap) - len(lines):
            return False
        if any(self.new.count(key) >= self.old.count(key) for key in keys):
            return False
        return all(most_like(key, news, RESEMBLES) is None for key in keys) and not self._any_arrived(keys)

    def has_vanished(self, edit: Edit) -> bool:
        """Whether the edit's lines and most of their context are nowhere to be found, nor anything like them."""
        keys = self.old.keys
        around = [*keys[max(edit.start - 3, 0) : edit.start], *keys[edit.end : edit.end + 3]]
        context = list(filter(has_substance, around))
        telling = _distinctive(keys[edit.start : edit.end])[:MAX_COMPARED] or _distinctive(context)
        if self.fate.text is None:
            # An earlier patch may have taken away a file that upstream still has.
            upstream_removed_it = self.fate.section.before and not self.drift.new.get(self.fate.section.source)
            return bool(upstream_removed_it) and not self._file_was_absorbed and not self._any_arrived(telling)
        if sum(not self.new.count(key) for key in context) < MOST * len(context):
            return False
        if not telling or len(self.new) * len(self.fate.hunks) > MAX_SEARCHED:
            return False
        everything = dict(enumerate(self.new.keys))
        return all(most_like(key, everything, RESEMBLES) is None for key in telling) and not self._any_arrived(telling)

    @cached_property
    def _file_was_absorbed(self) -> bool:
        return self.drift.absorbed(self.fate.section.source, self.old)

    def _any_arrived(self, keys: Iterable[bytes]) -> bool:
        longest = sorted(_distinctive(keys), key=len)[-MAX_SOUGHT_ELSEWHERE:]
        return any(self.drift.arrival(key, self.fate.section.source) for key in longest)


def _distinctive(keys: Iterable[bytes]) -> list[bytes]:
    return [key for key in keys if len(key) >= DISTINCTIVE]
