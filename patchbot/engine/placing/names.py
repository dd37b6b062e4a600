"""Finds names that a patch's added lines use and upstream has removed. Such a patch applies, and fails to build."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from patchbot import lazy
from patchbot.engine.language import HEADERS, KEYWORDS, TOKEN, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import FileText
from patchbot.engine.tree_changes import TreeChanges, providers

NEARBY = 10
IMPORTS = (b"import ", b"from ", b"use ", b'"')
OWNER = lazy.regex(rb"\.(\w+)\.\w+\(")
MEMBER = lazy.regex(rb"(?:\.|->)\s*\w+")


class Names:
    """For one file of a patch. `added` is all that the patch adds to it."""

    def __init__(self, path: str, alignment: Alignment, added: Iterable[bytes], changes: TreeChanges) -> None:
        self.path, self.alignment, self.changes = path, alignment, changes
        self.old, self.new, self.language = alignment.old, alignment.new, language_of(path)
        self._added = FileText(b"".join(added))
        self._answers: dict[tuple[object, ...], bool] = {}

    def removed(self, added: Sequence[bytes], old_line: int, new_line: int) -> str | None:
        """A name in `added` that the old file had at `old_line`, and the new lacks at `new_line`."""
        if not (added and self.language.is_code) or self.in_lost_lines.isdisjoint(words_in(added)):
            return None
        code = self.language.code_of(b"".join(line[:MAX_LINE] for line in added))
        variables = self.language.names_in(MEMBER.sub(b"", code))
        scopes = self.old.scope_at(old_line), self.new.scope_at(new_line)
        # Most names are in use close by, which saves searching the file for them.
        uses = (use for use in self.language.names_in(code) if words_in([use]) <= self.in_lost_lines)
        for use in sorted(use for use in uses if not self._is_used_near(use, new_line)):
            question = use, *(scopes if use in variables else (None, None))
            if question not in self._answers:
                gone = self._local_is_gone(*question) or self._global_is_gone(use)
                self._answers[question] = gone and not is_declared(self._added, use, self.path)
            if self._answers[question]:
                return use.lstrip(b"$").decode()
        return None

    def _is_used_near(self, use: bytes, line: int) -> bool:
        new, syntax, name = self.new, self.new.syntax(self.language), use.lstrip(b"$")
        close = (i for i in range(max(line - NEARBY, 0), min(line + NEARBY, len(new))) if name in new.lines[i])
        return any(
            use in self.language.names_in(syntax.code(i)) and new.scope_at(i) == new.scope_at(line) for i in close
        )

    @cached_property
    def in_lost_lines(self) -> set[bytes]:
        """Of the words that the patch adds, since only one in a line that did not stay can have gone or changed."""
        lost = (words_in([self.alignment.lost_content]), *map(self.changes.names_in_lost_lines, self.providers))
        added = words_in(self._added.lines)
        return {word for words in lost for word in added & words}

    @cached_property
    def providers(self) -> list[str]:
        pinned = self.changes.old.get(self.path) if self.old.lines else None
        # In `env.options.get()`, the method may well be defined in options.py.
        modules = OWNER.findall(self._added.content) if self.path.endswith(".py") else []
        implied = FileText(b"".join(b"import %s\n" % module for module in modules))
        return providers(self.path, [pinned or self.old, self._added, implied], self.changes)

    def _local_is_gone(self, use: bytes, old_scope: bytes | None, new_scope: bytes | None) -> bool:
        if not old_scope or use == old_scope or _has(self.new, use, self.path, only_in=(new_scope, None)):
            return False
        is_global = self.language.imports is None and is_declared(self.new, use, self.path) and use.startswith(b"$")
        return not is_global and is_declared(self.old, use, self.path, only_in=(old_scope,))

    def _global_is_gone(self, use: bytes) -> bool:
        """A name that the file no longer mentions may still come from a system header, or from another file."""
        if _has(self.new, use, self.path):
            return False
        was_here = _has(self.old, use, self.path)
        if not was_here and not any(self._withdrew(other, use) for other in self.providers):
            return False
        if any(self.old.keys[index].startswith(IMPORTS) for index in declarations(self.old, use, self.path)):
            return True
        relatives, name = self.changes.relatives(self.path), use.lstrip(b"$")
        others = (item for item in relatives.items() if name in item[1].glimpse())
        if any(_has(text, use, other) for other, text in others if other != self.path):
            return False
        if not was_here or is_declared(self.old, use, self.path) or self._was_renamed(name):
            return True
        formers = self.changes.former_relatives(self.path).items()
        return any(
            is_declared(text, use, other)
            for other, text in formers
            if other.endswith(HEADERS) or other in self.providers
        )

    def _withdrew(self, path: str, use: bytes) -> bool:
        if not words_in([use]) <= self.changes.names_in_lost_lines(path) or _has(self.changes.new.get(path), use, path):
            return False
        return is_declared(self.changes.old.get(path), use, path)

    def _was_renamed(self, name: bytes) -> bool:
        """Whether a line differs from its successor in this name alone. In a script, that may be any word."""
        for index in self.old.lines_with(name) if self.language.wraps_freely else ():
            successor = self.alignment.counterpart(index)
            was = TOKEN.findall(self.old.keys[index][:MAX_LINE])
            now = TOKEN.findall(self.new.keys[successor][:MAX_LINE]) if successor is not None else []
            if len(was) == len(now) and {one for one, other in zip(was, now, strict=True) if one != other} == {name}:
                return True
        return False


def declarations(text: FileText, use: bytes, path: str, only_in: Collection[bytes | None] = ()) -> Iterator[int]:
    """The lines that declare a name, in any scope or in these."""
    language, name = language_of(path), use.lstrip(b"$")
    return (index for index in _lines(text, name, only_in) if text.syntax(language).declares(index, name))


def is_declared(text: FileText | None, use: bytes, path: str, only_in: Collection[bytes | None] = ()) -> bool:
    return text is not None and next(declarations(text, use, path, only_in), None) is not None


def is_undeclared(text: FileText, name: bytes, path: str, scope: bytes | None) -> bool:
    """Whether code uses a name that the file does not declare for it. `scope` is where it used to be declared."""
    is_local = scope not in (name, None) and scope not in KEYWORDS  # Go's `import (…)` looks like a function.
    within, language = (scope, None) if is_local else (), language_of(path)
    codes = (MEMBER.sub(b"", text.syntax(language).code(index)) for index in _lines(text, name, within))
    is_used = any(not language.names_in(code).isdisjoint((name, b"$" + name)) for code in codes)
    return is_used and not is_declared(text, name, path, within)


def _has(text: FileText | None, use: bytes, path: str, only_in: Collection[bytes | None] = ()) -> bool:
    """Whether its code uses the name in this way, or declares it."""
    if text is None:
        return False
    language, name = language_of(path), use.lstrip(b"$")
    lines = ((text.syntax(language), index) for index in _lines(text, name, only_in))
    return any(syntax.uses(index, use) or syntax.declares(index, name) for syntax, index in lines)


def _lines(text: FileText, name: bytes, only_in: Collection[bytes | None]) -> Iterator[int]:
    return (index for index in text.lines_with(name) if not only_in or text.scope_at(index) in only_in)
