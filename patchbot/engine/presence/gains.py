"""Looks for a patch's lines among those that upstream added."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import takewhile

from patchbot import lazy
from patchbot.engine.language import CONDITION, JUMP, language_of, words_in
from patchbot.engine.lines.align import ALIKE, CLEARLY_MORE, RESEMBLES, Alignment, likeness, most_like
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.syntax import DIRECTIVE
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit, has_substance

SHARED = lazy.regex(JUMP.pattern + rb"|</?[\w:.-]+>$")
NEGATIONS = {b"!", b"not"}
LAYOUT = lazy.regex(rb"(?<=[;{},])\s*(?:/\*|//).*|\s+|[{}]")
WORD_OR_SIGN = lazy.regex(rb"[a-z0-9\x80-\xff]+|\S")
NEARBY = 20
MAX_SURROUNDINGS = 600
MAX_COMPARED = 50


class Gains:
    """The lines that one file has gained. Each can stand for one of the patch's, if it has the same owner."""

    def __init__(self, alignment: Alignment, path: str) -> None:
        self.alignment, self.old, self.new, self.language = alignment, alignment.old, alignment.new, language_of(path)
        self._claimed: set[int] = set()
        self._place, self._near, self._gist = cache(self._find_place), cache(self._find_near), cache(_gist)
        self._added = cache(lambda edit: FileText(b"".join(edit.added)))

    def wanted(self, edit: LineEdit) -> list[bytes]:
        """The keys that the edit really adds."""
        added = Counter(filter(has_substance, map(bytes.strip, edit.added)))
        removed = self.old.keys[edit.start : edit.end]
        news = (added - Counter(removed)).elements()
        # A line that only gains a comma is not what the edit is for.
        return [key for key in news if key[:-1] not in removed or not key.endswith(b",") or len(added) == 1]

    def near(self, edit: LineEdit) -> dict[int, bytes]:
        return {index: self.new.keys[index] for index in self._near(edit) if index not in self._claimed}

    def _find_near(self, edit: LineEdit) -> list[int]:
        was, now = self.alignment.between(max(edit.start - NEARBY, 0), min(edit.end + NEARBY, len(self.old)))
        if self.old.keys[was.start : was.stop] == self.new.keys[now.start : now.stop]:
            return []
        # Where much is rewritten, take the same part of each side.
        length = MAX_SURROUNDINGS + max(edit.end - edit.start, len(edit.added))
        first = int((edit.start - was.start) / max(len(was), 1) * max(len(now) - length, 0))
        return list(self.alignment.gained(now[first : first + length]))

    def seek(self, keys: Sequence[bytes], edit: LineEdit) -> list[int | None]:
        """Near the edit however they are spaced or braced, and lines that are new to the file anywhere."""
        gists: dict[bytes, list[int]] = {}
        for index, line in self.near(edit).items():
            gists.setdefault(self._gist(line), []).append(index)
        found = []
        for key in keys:
            is_novel = len(key) >= DISTINCTIVE and not self.old.count(key)
            places = gists.get(self._gist(key), []) + (self.new.places(key) if is_novel else [])
            free = (index for index in places[:MAX_COMPARED] if self._is_unclaimed(index))
            found.append(place := next((index for index in free if self.could_be_ours(index, key, edit)), None))
            self._claimed.update(() if place is None else [place])
        return found

    def variants(self, keys: Sequence[bytes], edit: LineEdit) -> dict[int, bool]:
        """Upstream's forms of added lines, each with whether it has all the words that ours brings."""
        news, removed = self.near(edit) if keys else {}, self.old.keys[edit.start : edit.end][:MAX_COMPARED]
        found = {}
        for key in keys if news else ():
            respelt = (index for index, line in news.items() if index not in found and self._is_respelt(key, line))
            if (index := next(respelt, None)) is not None and self.could_be_ours(index, key, edit):
                found[index] = True
            elif (index := most_like(key, news, RESEMBLES)) is not None and self.could_be_ours(index, key, edit):
                was, ours, theirs = _words(removed), _words([key]), _words([line := news[index]])
                has_words = (
                    bool(words_in(ours - was))
                    and (ours - was) | words_in(ours) <= theirs
                    and theirs.isdisjoint((was - _words(edit.added)) | (NEGATIONS - ours))
                    # Or ours is still without the change, and this is a sibling.
                    and all(most_like(old, news, ALIKE) in (None, index) for old in removed[: len(removed) == 1])
                )
                # One that is as like a removed line, or stands for an old copy of ours, is only the old code, edited.
                if self.old.count(key) and self._stands_for(index, key):
                    continue
                if all(likeness(line, old) < likeness(line, key) - CLEARLY_MORE * (not has_words) for old in removed):
                    found[index] = has_words
        return found

    def _stands_for(self, index: int, key: bytes) -> bool:
        """Whether the file had this line at that place, and has not gained a further copy of its new form."""
        was = self.alignment.reverse.between(index, index + 1)[1]
        has_no_more = self.new.count(self.new.keys[index]) <= self.old.count(key)
        return has_no_more and key in self.old.keys[was.start : was.stop]

    def _is_respelt(self, key: bytes, line: bytes) -> bool:
        """Whether `line` has replaced `key` throughout the file, brings no word of its own, and stands once more."""
        is_replaced = (
            self.new.count(key) == 0 == self.old.count(line) and self.new.count(line) > self.old.count(key) > 0
        )
        return is_replaced and _words([line]) <= _words([key]) and likeness(key.lower(), line.lower()) >= ALIKE

    def are_telling(self, found: Sequence[bytes], missing: Sequence[bytes]) -> bool:
        """Of an edit's lines. A sibling block shares its keywords, its way out and what all such blocks have."""
        is_novel = not all(map(self.old.count, missing))
        own = (key for key in found if not (SHARED.match(key) or (is_novel and self.old.count(key))))
        return any(map(self.language.names_in, own if missing else found))

    def orphans(self, edit: LineEdit, missing: Collection[bytes]) -> int:
        """How many lines of an insertion are found, but only go with a line that upstream has nothing like."""
        code = {key for key in missing if self.language.names_in(self.language.code_of(key))}
        if edit.start < edit.end or not code:
            return 0
        text, near = self._added(edit), {index: self.new.keys[index] for index in self._near(edit)}
        found = [index for index, key in enumerate(text.keys) if has_substance(key) and key not in missing]
        theirs = [words_in([key]) for key in near.values()]
        unlike = (key for key in code if most_like(key, near, RESEMBLES) is None)
        if len(found) < CONTEXT and any(not any(map(words_in([key]).issubset, theirs)) for key in unlike):
            return len(found)

        @cache
        def is_lost(line: int) -> bool:
            words = self.language.names_in(self.language.code_of(key := text.keys[line]))
            words = words_in(words)
            renamed = {word for word in words if word in self.old.content and word not in self.new.content}
            return key in code and not any(words - renamed <= other for other in theirs)

        return sum(any(map(is_lost, text.syntax(self.language).parents(index))) for index in found)

    def is_rewrapped(self, edit: LineEdit) -> bool:
        """Whether the added lines have turned up nearby with their breaks in other places."""
        news, ours = self.near(edit), b"".join(b"".join(edit.added).split())
        if len(ours) < DISTINCTIVE or ours not in b"".join(b"".join(news.values()).split()):
            return False
        return not all(self.new.count(line.strip()) for line in edit.added)

    def could_be_ours(self, index: int, key: bytes, edit: LineEdit) -> bool:
        """Not in a comment or string unless ours is, nor in a sibling of the function, key or row that it is for."""
        old, new = self.old.syntax(self.language), self.new.syntax(self.language)
        code, parents, subject = self._place(edit)
        if not new.code(index) and self.language.code_of(key).strip() in code and not old.inside(edit.start):
            return False
        scope = self.new.scope_at(index)
        is_ours = scope in map(self.old.scope_at, (edit.start - 1, edit.start))
        if scope and not is_ours and self.old.has_scope(scope) and not self._added(edit).has_scope(scope):
            return False
        if subject is not None:
            return self.alignment.counterpart(subject) == new.subject(index)
        now, headings = list(new.parents(index)), {self.old.keys[parent] for parent in parents}
        known = {*headings, *map(bytes.strip, edit.added), *(self.old.keys[line] for line in old.blocks(edit.start))}
        others = [line for line in new.blocks(index) if self.new.keys[line] not in known]
        if any(self.alignment.is_inherited(line) or self.alignment.is_landmark(self.new.keys[line]) for line in others):
            return False
        if self._went_near(edit, index):
            return True
        # Upstream's line may be under new conditions, and under an edited form of one of our headings.
        edited = sum(not self.new.count(heading) for heading in known - {b""} - set(map(bytes.strip, edit.added[-1:])))
        if sum(not CONDITION.search(new.code(line)) for line in others) > edited:
            return False
        if parents:
            place, heading = self.alignment.counterpart(parents[0]), self.old.keys[parents[0]]
            place = self.new.places(heading)[0] if self.alignment.is_landmark(heading) else place
            return (
                place is None
                or place in now
                or (
                    self.old.count(heading) == 1 < len(words_in([heading]))
                    and heading in (self.new.keys[line] for line in now)
                )
            )
        # Without indentation, a sibling shows only in that upstream repeats the kind of line that ours follows.
        added = takewhile(self._is_unclaimed, range(index - 1, max(index - NEARBY, -1), -1))
        starts = {word for line in added for word in new.code(line).split()[:1]}
        above = (word for line in range(edit.start - CONTEXT, edit.start) for word in old.code(line).split()[:1])
        return self.language.wraps_freely or edit.start < edit.end or starts.isdisjoint(above)

    def belongs_elsewhere(self, index: int, edit: LineEdit) -> bool:
        """Whether a line is only the edit's neighbour, edited, or a heading, label or block's end parts the two."""
        old, new, alignment = self.old, self.new, self.alignment
        if index in (alignment.counterpart(edit.start - 1), alignment.counterpart(edit.end)):
            return True
        above = next((line for line in range(edit.start - 1, -1, -1) if old.keys[line]), None)
        if above is None or (place := alignment.counterpart(above)) is None:
            return False
        ours = (line for line in edit.added if line.strip() and not DIRECTIVE.match(line))
        shift = min(indent_width(new.lines[place]) - indent_width(old.lines[above]), 0)
        depth = min(map(indent_width, ours), default=0) + shift

        def parts(line: int) -> bool:
            is_further_out = new.keys[line] and indent_width(new.lines[line]) < depth
            return bool(is_further_out) and (alignment.is_inherited(line) or not DIRECTIVE.match(new.lines[line]))

        between = range(place + 1, index) if place < index else range(place, index, -1)
        return depth > 0 and any(map(parts, between)) and not self._went_near(edit, index)

    def _went_near(self, edit: LineEdit, index: int) -> bool:
        """Whether the code around an edit has left its place for that of this line."""
        old, new = self.old, self.new
        around = filter(has_substance, old.keys[max(edit.start - CONTEXT, 0) : edit.end + CONTEXT])
        moved = {key for key in around if new.count(key) <= old.count(key)}
        there = range(max(index - NEARBY, 0), min(index + NEARBY, len(new)))
        arrived = (line for line in there if new.keys[line] in moved and not self.alignment.is_inherited(line))
        return self.alignment.has_lost(edit.start, edit.end) and any(arrived)

    def _find_place(self, edit: LineEdit) -> tuple[set[bytes], list[int], int | None]:
        """The code that it adds, the old lines that this is under, and the one that it is only an attribute of."""
        syntax, added = self.old.syntax(self.language), self._added(edit).syntax(self.language)
        code = {added.code(index): line for index, line in enumerate(edit.added) if added.code(index)}
        is_attribute = (
            added.subject(0) == len(edit.added)
            and not syntax.inside(edit.start)
            and bool(code or self.language.is_code)
        )
        subject = syntax.subject(edit.end) if is_attribute else len(self.old)
        statements = [line for line in code.values() if not line.startswith(b"#")] or edit.added
        parents = list(syntax.parents(edit.start, min(statements, key=indent_width)))
        return set(code), parents, subject if subject < len(self.old) else None

    def _is_unclaimed(self, index: int) -> bool:
        return index not in self._claimed and not self.alignment.is_inherited(index)


def _gist(key: bytes) -> bytes:
    return LAYOUT.sub(b"", key)


def _words(lines: Iterable[bytes]) -> set[bytes]:
    return set(WORD_OR_SIGN.findall(b" ".join(lines).lower()))
