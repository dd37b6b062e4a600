"""Where upstream rewrote the lines that an edit changes, looks for the edit's new words beside its old."""

from collections.abc import Iterable, Sequence

from patchbot import lazy
from patchbot.engine.language import Language, words_in
from patchbot.engine.lines.align import Alignment, most_like
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import FileText, LineEdit, has_substance

TOKEN = lazy.regex(rb"[\w\x80-\xff]+|\S")
MAX_LINES = 50
MAX_TOKENS = 500


def lines_with_its_words(edit: LineEdit, alignment: Alignment, language: Language) -> list[int]:
    """Upstream's lines, if they have each of the edit's changes and nothing that it takes away."""
    old, new, edit = alignment.old, alignment.new, _with_joined_lines(edit, alignment.old)
    was, now = alignment.between(edit.start, edit.end)
    if edit.start == edit.end or len(was) + len(now) + len(edit.added) > MAX_LINES:
        return []
    before, after = _tokens(old.keys[edit.start : edit.end], language), _tokens(edit.added, language)
    if not (before and after) or len(before) + len(after) > MAX_TOKENS:
        return []
    places = [(index, token) for index in now for token in _tokens([new.keys[index]], language)]
    olds, news = _text(_tokens(old.keys[was.start : was.stop], language)), _text(token for _, token in places)
    if any(len(news.find([word])) >= len(olds.find([word])) for word in words_in(before) - words_in(after)):
        return []
    # Where one of several rows still reads as before, it may be ours.
    changes = ((start, end) for start, end, _ in edits_between(before, after) if end and start < len(before))
    if any(news.find(_phrase(before, *change)) for change in changes):
        return []
    patched = [_phrase(after, start, end) for start, end, _ in edits_between(after, before)]
    if any(len(words_in(phrase)) < 2 or len(news.find(phrase)) <= len(olds.find(phrase)) for phrase in patched):
        return []
    found = sorted({places[news.find(phrase)[0]][0] for phrase in patched})
    if any(row not in (None, *range(edit.start, edit.end)) for row in map(alignment.reverse.counterpart, found)):
        return []
    start_of = new.syntax(language).statement_start
    starts = set(map(start_of, found))
    # Not in a sibling, while the statement that is most like ours goes without.
    likest = most_like(old.keys[edit.start], {index: new.keys[index] for index in now}, 0) or 0
    owners = _owners(old, old.syntax(language).statement_start(edit.start), language)
    is_ours = all(_owners(new, start, language) == owners for start in starts)
    return found if is_ours and start_of(likest) in starts else []


def _with_joined_lines(edit: LineEdit, old: FileText) -> LineEdit:
    """Takes in the line on either side that a backslash joins to it, since words move across such a break."""
    start = edit.start - (edit.start > 0 and old.keys[edit.start - 1].endswith(b"\\"))
    end = edit.end + (0 < edit.end < len(old) and old.keys[edit.end - 1].endswith(b"\\"))
    return LineEdit(start, end, (*old.lines[start : edit.start], *edit.added, *old.lines[edit.end : end]))


def _tokens(lines: Iterable[bytes], language: Language) -> list[bytes]:
    code = (language.without_comments(line[:MAX_LINE]).rstrip().removesuffix(b"\\") for line in lines)
    return [token for line in code for token in TOKEN.findall(line)]


def _text(tokens: Iterable[bytes]) -> FileText:
    """With a line for each, so that runs of them can be found."""
    return FileText(b"\n".join(tokens))


def _phrase(tokens: Sequence[bytes], start: int, end: int) -> list[bytes]:
    """These tokens, and all up to the next word on either side."""
    first = next((index for index in range(start - 1, -1, -1) if has_substance(tokens[index])), 0)
    last = next((index for index in range(end, len(tokens)) if has_substance(tokens[index])), len(tokens))
    return list(tokens[first : last + 1])


def _owners(text: FileText, index: int, language: Language) -> tuple[object, ...]:
    """What a statement is in, and whether it is code."""
    syntax = text.syntax(language)
    return text.scope_at(index), bool(syntax.code(index)), *map(syntax.code, syntax.parents(index))
