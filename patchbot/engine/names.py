"""Finds names that a patch's added lines use and upstream has removed. Such a patch applies, and fails to build."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from patchbot.engine.align import Alignment
from patchbot.engine.drift import Drift
from patchbot.engine.syntax import TOKEN, code_of, declares, is_braced, is_comment, is_header, is_program, names_in
from patchbot.engine.text import Text

INCLUDE = re.compile(rb'include[ \t]*["<][./]*([^">\n]+)')
IMPORT = re.compile(rb"(?m)^[ \t]*(?:from|import) +\.*([\w.]+)")
FEW_HEADERS = 10
MEMBER = re.compile(rb"(?:\.|->)\s*\w+")


def providers(path: str, text: Text, drift: Drift) -> list[str]:
    """The files that `text` includes or imports, and that upstream changed or removed."""
    if not is_program(path) or drift.old is drift.new:
        return []
    if is_braced(path):
        names = INCLUDE.findall(text.content)
    else:
        names = [module.replace(b".", b"/") + b".py" for module in IMPORT.findall(text.content)]
    return [
        other
        for ending in dict.fromkeys("/" + os.fsdecode(name) for name in names)
        for kin in (drift.changed, drift.departed)
        for other in kin.named(posixpath.basename(ending))
        if f"/{other}".endswith(ending)
    ]


class Names:
    """For one file of a patch. `added` is all that the patch adds to it."""

    def __init__(self, path: str, alignment: Alignment, added: Iterable[bytes], drift: Drift) -> None:
        self.path, self.alignment, self.drift = path, alignment, drift
        self.old = alignment.old
        self._answers: dict[tuple[object, ...], bool] = {}
        self._added = Text(b"".join(added))
        self.own_code = code_of(self._added.content, path)

    def removed(self, added: Iterable[bytes], old_line: int, new: Text, new_line: int) -> str | None:
        """A name in `added` that the old file had at `old_line`, and `new` lacks at `new_line`."""
        if not (is_program(self.path) or self.path.endswith(".sh")):
            return None
        code = code_of(b"".join(added), self.path)
        scopes = self.old.scope_at(old_line), new.scope_at(new_line)
        variables = names_in(MEMBER.sub(b"", code))
        for name in sorted(names_in(code) - _names_above(new, new_line, self.path)):
            question = name, name in variables, new, *scopes
            if question not in self._answers:
                gone = (name in variables and self._local_is_gone(name, new, *scopes)) or self._global_is_gone(
                    name, new
                )
                self._answers[question] = gone and not declares(self.own_code, name, self.path)
            if self._answers[question]:
                return name.decode()
        return None

    @cached_property
    def _providers(self) -> list[str]:
        """Where few headers changed, any of them may reach the file through another."""
        if self.drift.old is self.drift.new:
            return []
        headers = [path for kin in (self.drift.changed, self.drift.departed) for path in kin.paths if is_header(path)]
        direct = (other for text in (self.old, self._added) for other in providers(self.path, text, self.drift))
        paths = [*direct, *(headers if is_braced(self.path) and len(headers) <= FEW_HEADERS else ())]
        for release in (self.drift.old, self.drift.new):
            release.fetch(paths)
        return list(dict.fromkeys(paths))

    def _local_is_gone(self, name: bytes, new: Text, old_scope: bytes | None, new_scope: bytes | None) -> bool:
        if not old_scope or name == old_scope or new is self.old or not self.old.may_have_word(name):
            return False
        if next(_mentions(new, name, self.path, only_in=(new_scope, None)), None) is not None:
            return False
        mentions = _mentions(self.old, name, self.path, only_in=(old_scope,))
        return any(declares(code_of(self.old.lines[index], self.path), name, self.path) for index in mentions)

    def _global_is_gone(self, name: bytes, new: Text) -> bool:
        """A name that the file no longer mentions may still come from a system header, or from another file."""
        if _has(new, name, self.path):
            return False
        was_here = _has(self.old, name, self.path)
        if not was_here and not any(self._withdrew(other, name) for other in self._providers):
            return False
        if any(_has(text, name, other) for other, text in self.drift.mentioning(name, self.path).items()):
            return False
        if (
            not was_here
            or _declared_in(self.old, name, self.path)
            or (is_program(self.path) and self._was_renamed(name))
        ):
            return True
        headers = ((other, text) for other, text in self.drift.former_relatives(self.path).items() if is_header(other))
        return any(name in text.content and _declared_in(text, name, other) for other, text in headers)

    def _withdrew(self, path: str, name: bytes) -> bool:
        was = self.drift.old.get(path)
        return (
            bool(was and was.may_have_word(name))
            and not _has(self.drift.new.get(path), name, path)
            and _declared_in(was, name, path)
        )

    def _was_renamed(self, name: bytes) -> bool:
        """Whether a line differs from its successor in this name alone."""
        for index in _mentions(self.old, name, self.path):
            successor = self.alignment.counterpart(index)
            was = TOKEN.findall(self.old.keys[index])
            now = TOKEN.findall(self.alignment.new.keys[successor]) if successor is not None else []
            if len(was) == len(now) and {one for one, other in zip(was, now, strict=True) if one != other} == {name}:
                return True
        return False


def _names_above(text: Text, line: int, path: str) -> set[bytes]:
    """Those in use just above a line, in its function. Most names are, which saves searching for them."""
    scope = text.scope_at(line)
    starts = (line - reach for reach in (80, 20, 5) if scope and text.scope_at(line - reach) == scope)
    return names_in(code_of(b"".join(text.lines[next(starts, line + 1) : line + 1]), path))


def _mentions(text: Text, name: bytes, path: str, only_in: Collection[bytes | None] = ()) -> Iterator[int]:
    """The lines of code that use the name."""
    for line in text.lines_with(name):
        if only_in and text.scope_at(line) not in only_in:
            continue
        key = text.keys[line]
        if not is_comment(key, path) and name in names_in(code_of(key, path)):
            yield line


def _has(text: Text | None, name: bytes, path: str) -> bool:
    return bool(text and text.may_have_word(name)) and next(_mentions(text or Text(), name, path), None) is not None


def _declared_in(text: Text | None, name: bytes, path: str) -> bool:
    lines = (text.lines[index] for index in _mentions(text, name, path)) if text else ()
    return any(declares(code_of(line, path), name, path) for line in lines)
