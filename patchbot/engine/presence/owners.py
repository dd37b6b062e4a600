"""A line's owners are the function and the headings that it is under. Only they tell one copy of a block from another.

An owner that reads otherwise now was renamed, unless the old name went to another file or the new one came from one.
"""

from collections.abc import Iterable
from typing import NamedTuple

from patchbot.engine.language import KEYWORDS, Language, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit, has_substance
from patchbot.engine.tree_changes import TreeChanges


class Owner(NamedTuple):
    name: bytes
    is_scope: bool
    """Then it goes by its name, whatever its parameters. Any other heading goes by its whole line."""

    def is_in(self, text: FileText | None) -> bool:
        return text is not None and (text.has_scope if self.is_scope else text.has_line)(self.name)


def first_line(edit: LineEdit) -> tuple[int, bytes | None]:
    """Where an edit is and, for an insertion, the line that shows how deep."""
    return edit.start, next(filter(bytes.strip, edit.added), b"") if edit.start == edit.end else None


def owners_of(edit: LineEdit, text: FileText, language: Language) -> set[Owner]:
    index, added = first_line(edit)
    scope = text.scope_at(index - bool(added and added[:1].isspace()))
    keys = (text.keys[line] for line in text.syntax(language).parents(index, added))
    headings = {Owner(key, False) for key in keys if (words := words_in([key]) - KEYWORDS) and scope not in words}
    return headings | {Owner(scope, True)} if scope else headings


def has_left(edit: LineEdit, old: FileText, source: str, home: str, changes: TreeChanges) -> bool:
    """Whether an owner took the edit's code to another file than `home`. Then a block like it there is a twin."""
    around = set(filter(has_substance, old.keys[max(edit.start - CONTEXT, 0) : edit.end + CONTEXT]))
    for owner in owners_of(edit, old, language_of(source)):
        if not any(owner.is_in(changes.new.get(path)) for path in (source, home)):
            found = (changes.mentioning if owner.is_scope else changes.holding)(owner.name, source)
            formers = changes.predecessors([path for path, text in found.items() if owner.is_in(text)])
            gainers = [found[path] for path, was in formers.items() if not owner.is_in(was)]
            is_common = not owner.is_scope and len(gainers) < len(formers)
            if not is_common and any(sum(map(text.has_line, around)) >= min(len(around), 2) for text in gainers):
                return True
    return False


def is_anothers(
    written: LineEdit, placed: LineEdit, alignment: Alignment, source: str, home: str, changes: TreeChanges
) -> bool:
    """Whether the place in `home` is in a twin: the edit's block went elsewhere, or this one came from elsewhere."""
    language = language_of(home)
    was, now = owners_of(written, alignment.old, language), owners_of(placed, alignment.new, language)
    newcomers = (owner for owner in now - was if not (owner.is_in(alignment.old) or owner.is_in(changes.old.get(home))))
    return was != now and (
        has_left(written, alignment.old, source, home, changes) or came_from_elsewhere(newcomers, source, changes)
    )


def came_from_elsewhere(owners: Iterable[Owner], source: str, changes: TreeChanges) -> bool:
    """Whether a file near `source` had one of these. A heading may be a common line, so it must also have left."""
    return any(
        owner.is_in(was) and (owner.is_scope or not owner.is_in(changes.new.get(path)))
        for owner in owners
        for path, was in changes.former_relatives(source).items()
    )
