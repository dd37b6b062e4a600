"""Finds names that a patch's added lines use and upstream has removed. Such a patch applies, and fails to build."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from patchbot.engine.language import TOKEN, code_of, declares, is_comment, is_header, is_program, names_in, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import FileText
from patchbot.engine.tree_changes import TreeChanges, providers

MEMBER = re.compile(rb"(?:\.|->)\s*\w+")
REACHES = (40, 20, 10, 5, 2)


class Names:
    """For one file of a patch. `added` is all that the patch adds to it."""

    def __init__(self, path: str, alignment: Alignment, added: Iterable[bytes], changes: TreeChanges) -> None:
        self.path, self.alignment, self.changes = path, alignment, changes
        self.old = alignment.old
        self._added = FileText(b"".join(added))
        self._answers: dict[tuple[object, ...], bool] = {}

    def removed(self, added: Sequence[bytes], old_line: int, new: FileText, new_line: int) -> str | None:
        """A name in `added` that the old file had at `old_line`, and `new` lacks at `new_line`."""
        if not added or not (is_program(self.path) or self.path.endswith(".sh")):
            return None
        code = code_of(b"".join(added), self.path)
        names = names_in(code)
        if new is self.alignment.new:
            names = {name for name in names if name in self._edited_here or name in self._edited_in_providers}
        names -= _names_above(new, new_line, self.path) if names else set()
        scopes = (self.old.scope_at(old_line), new.scope_at(new_line)) if names else (None, None)
        variables = names_in(MEMBER.sub(b"", code)) if names else set()
        for name in sorted(names):
            question = name, new, *(scopes if name in variables else (None, None))
            if question not in self._answers:
                gone = self._local_is_gone(*question) or self._global_is_gone(name, new)
                self._answers[question] = gone and not declares(
                    code_of(self._added.content, self.path), name, self.path
                )
            if self._answers[question]:
                return name.decode()
        return None

    @cached_property
    def _edited_here(self) -> set[bytes]:
        """Only a name in a line that did not stay can have gone."""
        return set() if self.old.same_as(self.alignment.new) else words_in(self.alignment.unmatched_lines())

    @cached_property
    def _edited_in_providers(self) -> set[bytes]:
        return set().union(*map(self.changes.names_in_lost_lines, self._providers))

    @cached_property
    def _providers(self) -> list[str]:
        pinned = self.changes.old.get(self.path) if self.old.lines else None
        return providers(self.path, [pinned or self.old, self._added], self.changes)

    def _local_is_gone(self, name: bytes, new: FileText, old_scope: bytes | None, new_scope: bytes | None) -> bool:
        if not old_scope or name == old_scope or any(_mentions(new, name, self.path, only_in=(new_scope, None))):
            return False
        return _is_declared(_mentions(self.old, name, self.path, only_in=(old_scope,)), name, self.path)

    def _global_is_gone(self, name: bytes, new: FileText) -> bool:
        """A name that the file no longer mentions may still come from a system header, or from another file."""
        if _has(new, name, self.path):
            return False
        was_here = _has(self.old, name, self.path)
        if not was_here and not any(self._withdrew(other, name) for other in self._providers):
            return False
        if any(_has(text, name, other) for other, text in self.changes.mentioning(name, self.path).items()):
            return False
        if not was_here or _declared_in(self.old, name, self.path) or self._was_renamed(name):
            return True
        formers = self.changes.former_relatives(self.path).items()
        return any(is_header(other) and _declared_in(text, name, other) for other, text in formers)

    def _withdrew(self, path: str, name: bytes) -> bool:
        if name not in self.changes.names_in_lost_lines(path) or _has(self.changes.new.get(path), name, path):
            return False
        return _declared_in(self.changes.old.get(path), name, path)

    def _was_renamed(self, name: bytes) -> bool:
        """Whether a line differs from its successor in this name alone. In a script, that may be any word."""
        for index in self.old.lines_with(name) if is_program(self.path) else ():
            successor = self.alignment.counterpart(index)
            was = TOKEN.findall(self.old.keys[index])
            now = TOKEN.findall(self.alignment.new.keys[successor]) if successor is not None else []
            if len(was) == len(now) and {one for one, other in zip(was, now, strict=True) if one != other} == {name}:
                return True
        return False


def _names_above(text: FileText, line: int, path: str) -> set[bytes]:
    """Those in use just above a line, in its function. Most names are, which saves searching the file for them."""
    if not (scope := text.scope_at(line)):
        return set()
    above = next((reach for reach in REACHES if text.scope_at(line - reach) == scope), 0)
    content = b"".join(text.lines[line - above : line + 1])
    head, closing, rest = content.partition(b"*/")
    starts_in_a_comment = closing and b"/*" not in head
    return names_in(code_of(rest if starts_in_a_comment else content, path))


def _mentions(text: FileText, name: bytes, path: str, only_in: Collection[bytes | None] = ()) -> Iterator[bytes]:
    """The code of each line that uses the name."""
    for index in text.lines_with(name):
        if (not only_in or text.scope_at(index) in only_in) and not is_comment(text.keys[index], path):
            code = code_of(text.lines[index], path)
            if name in names_in(code):
                yield code


def _has(text: FileText | None, name: bytes, path: str) -> bool:
    return text is not None and any(_mentions(text, name, path))


def _declared_in(text: FileText | None, name: bytes, path: str) -> bool:
    return text is not None and _is_declared(_mentions(text, name, path), name, path)


def _is_declared(mentions: Iterable[bytes], name: bytes, path: str) -> bool:
    return any(declares(code, name, path) for code in mentions)
