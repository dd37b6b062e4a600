"""Readings of an edit that go by whole lines, where its words cannot be merged with upstream's."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from patchbot import lazy
from patchbot.engine.language import TOKEN, Language, words_in
from patchbot.engine.lines.align import ALIKE, Alignment, likeness
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.engine.placing.checks import MOSTLY

MOSTLY_REMOVES = 3
"""So many lines that an edit removes for each that it adds."""
OPTION, ASSIGNMENT = lazy.regex(rb"--?\w|@\w+@"), lazy.regex(rb"(?:export +)?\w+\s*[:?+]?=")
BLOCK = 3
"""Fewer lines are one statement."""


def one_by_one(edit: LineEdit, alignment: Alignment, language: Language) -> list[LineEdit]:
    """An edit of several lines as one for each, if it only removes the members of a list or edits each line alone."""
    old, lines = alignment.old, range(edit.start, edit.end)
    was, now = alignment.between(edit.start, edit.end)
    gained = Counter(alignment.new.keys[now.start : now.stop]) - Counter(old.keys[was.start : was.stop])
    if any(old.keys[line] in gained for line in lines if old.keys[line]):  # Either twin could be the line.
        return [edit]
    if not edit.added and is_flat(old.lines[edit.start : edit.end], language):
        return [LineEdit(line, line + 1, ()) for line in lines]
    pairs = list(zip(lines, edit.added, strict=False))
    if not edit.growth and all(likeness(old.lines[line], added) >= ALIKE for line, added in pairs):
        return [LineEdit(line, line + 1, (added,)) for line, added in pairs]
    return [edit]


def is_flat(lines: Sequence[bytes], language: Language) -> bool:
    """Whether each line stands by itself, as an `#include` or a member of a list does."""
    visible = list(filter(bytes.strip, lines))
    codes = [language.code_of(line) for line in visible]
    is_whole = not any(depth([code], language) or language.block.match(b"\n" + code) for code in codes)
    return is_whole and len(set(map(indent_width, visible))) == 1


def remainder(
    edits: Sequence[LineEdit], alignment: Alignment, language: Language
) -> tuple[LineEdit, LineEdit, int] | None:
    """Where all that upstream did among these lines is a part of the edits, they end as the patch has them.

    Gives what is left of the edits, the one that makes it so in the new file, and how many lines upstream has added.
    """
    old, new = alignment.old, alignment.new
    was, now = alignment.between(edits[0].start, edits[-1].end)
    ours = old.excerpt(was.start, was.stop, edits)
    before, mine, theirs = (
        Counter(filter(None, keys))
        for keys in (old.keys[was.start : was.stop], ours.keys, new.keys[now.start : now.stop])
    )
    removed, gained = before - mine, theirs - before
    if not gained or gained - mine or any(map(has_substance, before - theirs - removed)):
        return None
    if any(new.count(key) <= old.count(key) for key in gained if has_substance(key)):
        return None  # That line has only moved here, and the patch may remove it elsewhere.

    def read(text: FileText, lines: range) -> Iterator[tuple[bytes, int, list[bytes]]]:
        """Each line, its depth and, if upstream added it, the headings among these lines that it stands under."""
        for line in lines:
            if (key := text.keys[line]) and key not in removed:
                blocks = text.syntax(language).blocks(line) if key in gained else ()
                yield key, indent_width(text.lines[line]), [text.keys[one] for one in blocks if one in lines]

    in_order = read(old.edited(edits), range(was.start, was.start + len(ours)))
    if not all(line in in_order for line in read(new, now)):
        return None
    left = tuple(line for line in ours.lines if line.strip() not in gained)
    # The checks read an edit's depth from its first line, so a blank one takes the line above along.
    above = int(min(was.start, now.start) > 0 and not (old.keys[was.start] and new.keys[now.start])) if was else 0
    placed = LineEdit(now.start - above, now.stop, (*new.lines[now.start - above : now.start], *ours.lines))
    return LineEdit(was.start - above, was.stop, left), placed, gained.total()


def removal(edit: LineEdit, alignment: Alignment, language: Language, added: Collection[bytes]) -> LineEdit | None:
    """Removes code in whose brackets or blocks upstream has changed something.

    `added` is all that the patch adds. Code that it only moves would lose upstream's change.
    """
    old, new = alignment.old, alignment.new
    keys = list(filter(has_substance, old.keys[edit.start : edit.end]))
    telling = [key for key in keys if len(key) >= DISTINCTIVE] or keys
    if MOSTLY_REMOVES * sum(map(has_substance, edit.added)) > len(keys):
        return None
    moved = [key for key in telling if key in added]
    edited = {old.keys[line] for line in range(edit.start, edit.end) if alignment.kept(line) is None}
    if not keys or len(moved) > MOSTLY * len(telling) or edited.intersection(moved):
        return None
    was, now = alignment.between(edit.start, edit.end)
    first, last = alignment.counterpart(edit.start), alignment.counterpart(edit.end - 1)
    spans = [now] if was == range(edit.start, edit.end) else []
    spans += [range(first, last + 1)] if first is not None and last is not None else []
    words, shape = words_in(keys), _shape(old, range(edit.start, edit.end), language)
    is_block = len(keys) >= BLOCK
    for span in spans:
        others = words_in(new.lines[span.start : span.stop])
        # A statement may have gained an argument. With another, or in a build's list, it is another statement.
        stays = len(words & others) >= MOSTLY * len(words) if is_block else language.wraps_freely and words <= others
        is_alike = stays and len(others) <= 2 * len(words)
        if is_alike and _shape(new, span, language) == shape and not _provides(others - words, span, alignment):
            return LineEdit(span.start, span.stop, edit.added)
    return None


def with_stale_comment(written: LineEdit, placed: LineEdit, alignment: Alignment, language: Language) -> LineEdit:
    """A comment that upstream put above the code goes with it, if the patch has one of its own for the new code."""
    old, new, start = alignment.old, alignment.new, placed.start
    was, now = old.syntax(language), new.syntax(language)
    is_described = placed.added and placed.added[0].strip() and language.is_comment(placed.added[0].strip())
    if not (is_described and start < placed.end and now.code(start) and was.code(written.start)):
        return placed
    if any(key in b"".join(placed.added) for key in new.keys[start : start + 1]):  # It is only commented out.
        return placed
    while start and new.keys[start - 1] and not now.code(start - 1) and language.is_remark(new.keys[start - 1]):
        start -= 1
    is_new = all(alignment.reverse.counterpart(line) is None for line in range(start, placed.start))
    return placed._replace(start=start) if is_new and not now.inside(start) else placed


def quoting(edit: LineEdit, alignment: Alignment, language: Language) -> LineEdit | None:
    """An edit that keeps the text of its lines whole, as in a comment, keeps upstream's new text in the same way."""
    old, new = alignment.old, alignment.new
    first, added, done = alignment.counterpart(edit.start), list(edit.added), 0
    for step, line in enumerate(range(edit.start, edit.end)):
        if first is None or alignment.counterpart(line) != first + step:
            return None
        was, now = old.keys[line], new.keys[first + step]
        if not was:
            continue
        at = next((index for index in range(done, len(added)) if was in added[index]), None)
        if at is None or has_substance(added[at].replace(was, b"", 1)) or likeness(was, now) < ALIKE:
            return None
        added[at], done = added[at].replace(was, now, 1), at + 1
    if first is None or not done:
        return None
    span = range(first, first + edit.end - edit.start)
    is_alike = _shape(new, span, language) == _shape(old, range(edit.start, edit.end), language)
    return LineEdit(span.start, span.stop, tuple(added)) if is_alike else None


def without_option(edit: LineEdit, alignment: Alignment, language: Language) -> LineEdit | None:
    """An edit that only takes `-Werror` or `@PIEFLAGS@` out of a build file follows it to another variable."""
    old, new = alignment.old, alignment.new
    if language.wraps_freely or not language.is_code or not edit.end - edit.start == len(edit.added) == 1:
        return None
    was, ours = old.lines[edit.start].split(), edit.added[0].split()
    words = [word for word in was if word not in ours]
    if len(words) != 1 or [word for word in was if word not in words] != ours:
        return None
    if not (OPTION.match(option := words[0]) and old.content.count(option) == new.content.count(option) == 1):
        return None
    line = new.content.count(b"\n", 0, new.content.index(option))
    first = next(index for index in range(line, -1, -1) if not index or not new.keys[index - 1].endswith(b"\\"))
    before, found, _ = b" ".join(map(new.syntax(language).code, range(first, line + 1))).partition(option)
    if not (found and ASSIGNMENT.match(before) and option in new.keys[line].split()) or depth([before], language):
        return None
    left = re.sub(
        rb"%s[ \t]+(?=\S)|[ \t]*%s(?=\s*$)" % (re.escape(option), re.escape(option)), b"", new.lines[line], count=1
    )
    return LineEdit(line, line + 1, (left,)) if has_substance(left) else None


def _provides(names: Iterable[bytes], span: range, alignment: Alignment) -> bool:
    """Whether a name that is new to the file first comes up in these lines and is used after them, as an import is."""
    news = (name for name in names if next(alignment.old.lines_with(name), None) is None)
    uses = (list(alignment.new.lines_with(name)) for name in news)
    return any(lines[0] in span and lines[-1] not in span for lines in uses if lines)


def _shape(text: FileText, lines: range, language: Language) -> list[bytes]:
    """Its words, less those within brackets and indented blocks."""
    syntax, words, level = text.syntax(language), [], 0
    code = [line for line in lines if syntax.code(line)]
    for line in code:
        is_outermost = indent_width(text.lines[line]) <= indent_width(text.lines[code[0]])
        for word in TOKEN.findall(syntax.code(line)):
            level -= word in (b")", b"]", b"}")
            words += [word] * (level <= 0 and is_outermost)
            level += word in (b"(", b"[", b"{")
    return [*words, b"%d" % depth(map(syntax.code, code), language)]


def depth(codes: Iterable[bytes], language: Language) -> int:
    """How many more blocks and brackets these lines open than they close."""
    code = b"\n".join([b"", *codes])
    words = sum(bool(found["open"]) - bool(found["close"]) for found in language.block.finditer(code))
    return words + sum(map(code.count, b"([{")) - sum(map(code.count, b")]}"))
