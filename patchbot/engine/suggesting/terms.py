"""Reads a change to a file as the words that it adds and removes, however its lines are broken."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from patchbot.engine.language import Language
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import FileText, LineEdit, has_substance
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.suggesting.words import CODE, TEXT

IN_COMMENT = b"\0"
"""Marks a line that starts in one, so that a line that is only commented out differs too."""


class Term(NamedTuple):
    op: str
    """`+` or `-` for code, with `#` before it in a comment. An edit to anything else has that thing's name."""
    word: bytes = b""


Terms = Counter[Term]
SPACING, GAPS = Term("spacing"), Term("gaps")
"""At the ends of a line, and between its words."""


def file_terms(section: AppliedDiff) -> Terms:
    """What a diff does to its file as a whole."""
    before, after = section.before, section.after
    acts = {
        "removal": bool(before and not after),
        "birth": bool(after and not before and not after.size),
        "name": section.source != section.target,
        "mode": bool(before and after and before.mode != after.mode),
        "binary": bool(after and section.diff.payload),
    }
    return Counter(
        Term(name, section.target.rpartition("/")[2].encode(errors="replace")) for name in acts if acts[name]
    )


def edits_with_terms(old: FileText, new: FileText, language: Language) -> Iterator[tuple[LineEdit, Terms]]:
    was, now = (_read(text, range(len(text)), language) for text in (old, new))
    for start, end, added in edits_between(was, now):
        if terms := _terms(was[start:end], added, language):
            yield LineEdit(start, end, tuple(line.removeprefix(IN_COMMENT) for line in added)), terms


def terms_between(old: FileText, was: range, new: FileText, now: range, language: Language) -> Terms:
    return _terms(_read(old, was, language), _read(new, now, language), language)


def _read(text: FileText, lines: range, language: Language) -> list[bytes]:
    inside = text.syntax(language).inside
    return [IN_COMMENT * (inside(index) == "comment") + text.lines[index] for index in lines]


def _terms(old: Sequence[bytes], new: Sequence[bytes], language: Language) -> Terms:
    def code_of(lines: Sequence[bytes]) -> bytes:
        return b"\n".join(language.without_comments(line) for line in lines if not line.startswith(IN_COMMENT))

    code = Counter(_word_edits(map(code_of, (old, new)), language))
    comments = Counter(_word_edits((b"".join(side).replace(IN_COMMENT, b"") for side in (old, new)), language)) - code
    terms = code + Counter({Term(f"#{op}", word): count for (op, word), count in comments.items()})
    spaced = {line.strip(): line for line in old}
    if any(spaced.get(line.strip(), line) != line for line in new if line.strip()):
        terms[SPACING] = 1
    # Blanks can be all of a fix, as in a string or a shell command.
    return terms or Counter([GAPS] if b"".join(old).split() != b"".join(new).split() else [])


def _word_edits(sides: Iterable[bytes], language: Language) -> Iterator[Term]:
    was, now = (split_words(side, language) for side in sides)
    for start, end, added in edits_between(was, now):
        yield from chain((Term("-", word) for word in was[start:end]), (Term("+", word) for word in added))


def split_words(text: bytes, language: Language) -> list[bytes]:
    return [word for _, word in (CODE if language.wraps_freely else TEXT).findall(text) if word]


def word_terms(terms: Terms, op: str) -> set[Term]:
    return {term for term in terms if term.op == op and has_substance(term.word)}
