"""That lines are gone from a place does not show that they are gone for good."""

from collections.abc import Collection
from functools import cache

from patchbot import lazy
from patchbot.engine.language import KEYWORDS, NAME, Language, language_of, words_in
from patchbot.engine.lines.align import ALIKE, RESEMBLES, likeness
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.engine.presence.owners import has_left, owners_of
from patchbot.engine.tree_changes import TreeChanges

MAX_SOUGHT = 50
FEW = 3
QUOTED_NAME = lazy.regex(rb"""['"](\w+)['"]""")
LOWER_CASE = bytes(range(256)).lower()
COMPOUND = lazy.regex(rb"[a-z](?:_[a-z]|[A-Z])")
"""A name of several words seldom turns up by chance."""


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
        # Where a twin has gone, the count is no higher although our own block still has the line.
        owners = cache(lambda: owners_of(self.edit, self.old, self.language))

        def is_owned(text: FileText, key: bytes) -> bool:
            lines = (index for index in text.places(key)[:MAX_SOUGHT] if text.scope_at(index) == scope)
            return any(owners_of(LineEdit(i, i + 1, ()), text, self.language) == owners() != set() for i in lines)

        if any(is_owned(new, key) and not is_owned(ours, key) for key in self.keys[:MAX_SOUGHT]):
            return True
        unpatched = self.old.keys[max(self.edit.start - CONTEXT, 0) : self.edit.end + CONTEXT]
        is_split = scope is not None and not new.has_scope(scope)
        return is_split and len(new.find(unpatched)) > len(ours.find(unpatched))

    def went_to(self, was: FileText, now: FileText, nearby: bool = False) -> bool:
        """Whether a file has gained most of these lines, if only edited or reworded, or one with a name of its own.

        `nearby`: in their function.
        """
        scope = self.old.scope_at(self.edit.start)
        alike = ALIKE if was is self.ours else RESEMBLES
        content = cache(lambda text, spelt: spelt(text.content))

        def is_back(key: bytes, line: bytes) -> bool:
            is_ours = any(likeness(added.strip(), line) > likeness(key, line) for added in self.edit.added[:MAX_SOUGHT])
            return not is_ours and scope in map(now.scope_at, now.places(line)[:MAX_SOUGHT])

        def has_gained(key: bytes, word: bytes, is_rare: bool, must_be_alike: bool = False) -> bool:
            spelt = _in_any_style if is_rare and COMPOUND.search(word) else bytes
            word = spelt(word)
            if not (after := content(now, spelt).count(word)) or after <= (before := content(was, spelt).count(word)):
                return False
            counts = () if self.language.wraps_freely else map(was.content.count, self._telling_words(key))
            if before > FEW and any(count <= FEW for count in counts):
                return False  # In a short file of ours, even the command that all such lines have is rare.
            enough = 0 if is_rare and before <= 1 and not must_be_alike else alike
            gained = (line for line in now.key_set if word in spelt(line) and now.count(line) > was.count(line))
            return any(likeness(key, line) >= enough and (not nearby or is_back(key, line)) for line in gained)

        code = [key for key in self.keys[:MAX_SOUGHT] if not self.language.is_comment(key)] or self.keys[:MAX_SOUGHT]
        missing = 0
        for key in code:
            found = {word: rare for word, rare in self._telling_words(key).items() if has_gained(key, word, rare)}
            own = (word for word in found if found[word] and COMPOUND.search(word) and not self.ours.count(key))
            if any(has_gained(key, word, True, must_be_alike=True) for word in own):
                return True
            missing += 0 if found else len(key)
        return bool(code) and 2 * missing <= sum(map(len, code))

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
            # A string may name a package, or the like.
            quoted = (
                word for word in QUOTED_NAME.findall(key[:MAX_LINE]) if word not in kept and COMPOUND.search(word)
            )
            self._words[key] |= {word: True for word in quoted if word not in self.ours.content}
        return self._words[key]


def _in_any_style(text: bytes) -> bytes:
    """The same for `send_usage` and `sendUsage`."""
    return text.translate(LOWER_CASE, b"_")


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
