"""Finds the lines of an edit that are only the code it replaces, laid out anew. A formatter gives upstream those."""

from collections import Counter
from collections.abc import Iterable

from patchbot import lazy
from patchbot.engine.language import Language, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import LineEdit, has_substance
from patchbot.engine.results import FileResult

TOKEN = lazy.regex(rb"[\w\x80-\xff]+|[^][(){},;\\\s]")


def relaid_lines(edit: LineEdit, alignment: Alignment, language: Language) -> Counter[bytes]:
    removed = alignment.old.keys[edit.start : edit.end]
    added = Counter(filter(has_substance, map(bytes.strip, edit.added)))
    new = added - Counter(removed)
    keys = [key for key in new.elements() if len(key) <= MAX_LINE]
    if not (removed and keys):
        return Counter()
    left, found = _run((Counter(removed) - added).elements(), language), Counter[bytes]()
    # Each piece of the old code accounts for one line. The longest go first, since they may hold a shorter one.
    for key in sorted(keys, key=len, reverse=True):
        before, piece, after = left.partition(_run([key], language))
        if piece:
            left = before + b" \n " + after
            found[key] += 1
    # An edit that only takes words away has no other lines to be known by.
    cut = words_in(removed) - words_in(added)
    return Counter() if found == new and cut and _has_lost(cut, edit, alignment) else found


def is_only_layout(files: Iterable[FileResult]) -> bool:
    """Then the brackets or line breaks are the fix."""
    return all(
        _run(file.alignment.old.keys[start:end], language) == _run(map(bytes.strip, added), language)
        for file in files
        for language in [language_of(file.section.source)]
        for start, end, added in file.section.edits
    )


def _run(keys: Iterable[bytes], language: Language) -> bytes:
    """Their tokens, less what a formatter adds. Those of a comment are marked, since they are not the code's."""
    tokens, quotes = [], b"\"'" if language.wraps_freely or not language.is_code else b""
    for key in keys:
        mark, text = (b"#", key.lstrip(b"/*#")) if language.is_comment(key) else (b"", key.removeprefix(b"- "))
        tokens += [mark + one for one in TOKEN.findall(text.translate(None, quotes))]
    return b" %s " % b" ".join(tokens)


def _has_lost(words: set[bytes], edit: LineEdit, alignment: Alignment) -> bool:
    now = alignment.between(edit.start, edit.end)[1]
    return words.isdisjoint(words_in(alignment.new.keys[now.start : now.stop]))
