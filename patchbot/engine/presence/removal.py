"""That lines are gone from a place does not show that they are gone for good."""

from collections.abc import Collection

from patchbot.engine.language import KEYWORDS, NAME, Language, language_of, words_in
from patchbot.engine.lines.align import ALIKE, RESEMBLES, likeness
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.engine.presence.owners import has_left
from patchbot.engine.tree_changes import TreeChanges

MAX_SOUGHT = 50
FEW = 3


class Removal:
    """The lines that one edit takes out of `old`. `ours` is that file with the whole patch on it."""

    def __init__(self, edit: LineEdit, old: FileText, ours: FileText, language: Language) -> None:
        self.edit, self.old, self.ours, self.language = edit, old, ours, language
        self.keys = list(filter(has_substance, old.keys[edit.start : edit.end]))
        self._words: dict[bytes, dict[bytes, bool]] = {}

    def is_still_in(self, new: FileText) -> bool:
        """As it was: moved within the file, or in one half of a function that became two."""
        ours, scope = self.ours, self.old.scope_at(self.edit.start)

        def in_scope(text: FileText, key: bytes) -> bool:
            return any(text.scope_at(index) == scope for index in text.places(key)[:MAX_SOUGHT])

        for key in (key for key in self.keys if new.count(key) > ours.count(key)):
            if (len(key) >= DISTINCTIVE and not ours.count(key)) or (in_scope(new, key) and not in_scope(ours, key)):
                return True
        unpatched = self.old.keys[max(self.edit.start - CONTEXT, 0) : self.edit.end + CONTEXT]
        is_split = scope is not None and not new.has_scope(scope)
        return is_split and len(new.find(unpatched)) > len(ours.find(unpatched))

    def went_to(self, was: FileText, now: FileText, nearby: bool = False) -> bool:
        """Whether a file has gained most of these lines, if only edited or reworded. `nearby`: in their function."""
        scope = self.old.scope_at(self.edit.start)

        def is_back(key: bytes, line: bytes) -> bool:
            is_ours = any(likeness(added.strip(), line) > likeness(key, line) for added in self.edit.added[:MAX_SOUGHT])
            return not is_ours and scope in map(now.scope_at, now.places(line)[:MAX_SOUGHT])

        def has_gained(key: bytes, word: bytes, is_rare: bool) -> bool:
            if not (after := now.content.count(word)) or after <= (before := was.content.count(word)):
                return False
            enough = 0 if is_rare and before <= 1 else ALIKE if was is self.ours else RESEMBLES
            gained = (line for line in now.key_set if word in line and now.count(line) > was.count(line))
            alike = (line for line in gained if likeness(key, line) >= enough)
            return any(not nearby or is_back(key, line) for line in alike)

        code = [key for key in self.keys[:MAX_SOUGHT] if not self.language.is_comment(key)] or self.keys[:MAX_SOUGHT]
        may_be_missing = sum(map(len, code)) / 2
        for key in sorted(code, key=len, reverse=True):
            if not any(has_gained(key, *word) for word in self._telling_words(key).items()):
                may_be_missing -= len(key)
                if may_be_missing < 0:
                    return False
        return bool(code)

    def _telling_words(self, key: bytes) -> dict[bytes, bool]:
        """The first and the rarest that a line loses, each with whether no more than its definition is left."""
        if key not in self._words:
            kept = words_in(self.edit.added) | KEYWORDS
            names = NAME.findall(self.language.code_of(key[:MAX_LINE])) if self.language.wraps_freely else []
            words = (word for word in names or NAME.findall(key[:MAX_LINE]) if word not in kept)
            counts = {word: self.ours.content.count(word) for word in words}
            rarest = sorted(counts, key=lambda word: (counts[word], -len(word)))
            rarest[1:] = [word for word in rarest[1:FEW] if counts[word] <= 1 and not names]
            first = [word for word in list(counts)[:1] if names and counts[word] <= FEW]
            self._words[key] = {word: counts[word] <= 1 and len(word) > FEW for word in (*first, *rarest)}
        return self._words[key]


def moved_out(
    edits: Collection[LineEdit], old: FileText, ours: FileText, source: str, path: str | None, changes: TreeChanges
) -> set[LineEdit]:
    """The edits whose block went to another file. Where nothing is added, it is enough that their lines did."""
    left = {edit for edit in edits if has_left(edit, old, source, path or source, changes)}
    if not edits or not all(only_removes(edit, old) for edit in edits):
        return left
    others = changes.anywhere_near(source)
    olds = changes.predecessors([other for other in others if other != path])
    removals = [Removal(edit, old, ours, language_of(source)) for edit in edits]
    for other, was in olds.items():  # File by file, so that each is read once.
        removals = [one for one in removals if not one.went_to(was or FileText(), others[other])]
    return left | (set(edits) - {one.edit for one in removals})


def only_removes(edit: LineEdit, old: FileText) -> bool:
    """Lines, or words of them."""
    return not edit.added or words_in(edit.added) < words_in(old.lines[edit.start : edit.end])
