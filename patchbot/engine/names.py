"""Finds names that a patch's added lines use and upstream has removed. Such a patch applies, and fails to build."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from patchbot.engine.align import Alignment
from patchbot.engine.drift import Drift
from patchbot.engine.syntax import TOKEN, code_of, declares, is_comment, is_header, is_program, names_in
from patchbot.engine.text import Text

IMPORT = re.compile(rb'(?m)^\s*(?:#\s*include\s*["<]([^">]+)|(?:from|import)\s+([\w.]+))')


def providers(path: str, text: Text, drift: Drift) -> list[str]:
    """The files that `text` includes or imports, and that upstream changed or removed."""
    if not is_program(path) or drift.old is drift.new:
        return []
    found = IMPORT.findall(text.content)
    endings = {
        b"/" + (header.lstrip(b"./") or module.strip(b".").replace(b".", b"/") + b".py") for header, module in found
    }
    return [
        other
        for ending in (ending.decode(errors="replace") for ending in sorted(endings))
        for other in drift.altered.named(posixpath.basename(ending))
        if f"/{other}".endswith(ending)
    ]


class Names:
    """For one file of a patch. `added` is all that the patch adds to it."""

    def __init__(self, path: str, alignment: Alignment, added: Iterable[bytes], drift: Drift) -> None:
        self.path, self.alignment, self.drift = path, alignment, drift
        self.old = alignment.old
        self.own_code = code_of(b"".join(added), path)

    def removed(self, added: Iterable[bytes], old_line: int, new: Text, new_line: int) -> str | None:
        """A name in `added` that the old file had at `old_line`, and `new` lacks at `new_line`."""
        if not is_program(self.path):
            return None
        code = code_of(b"".join(added), self.path)
        scopes = self.old.scope_at(old_line), new.scope_at(new_line)
        for name in sorted(names_in(code)):
            is_member = re.search(rb"(?<![\w.>])%s\b" % name, code) is None
            gone = (not is_member and self._local_is_gone(name, new, *scopes)) or self._global_is_gone(name, new)
            if gone and not declares(self.own_code, name, self.path):
                return name.decode()
        return None

    @cached_property
    def _providers(self) -> list[str]:
        return providers(self.path, self.old, self.drift)

    def _local_is_gone(self, name: bytes, new: Text, old_scope: bytes | None, new_scope: bytes | None) -> bool:
        if not old_scope or name == old_scope or name not in self.old.content or new is self.old:
            return False
        if any(new.scope_at(index) in (new_scope, None) for index in _mentions(new, name, self.path)):
            return False
        mentions = (index for index in _mentions(self.old, name, self.path) if self.old.scope_at(index) == old_scope)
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
        if not was_here or _declared_in(self.old, name, self.path) or self._was_renamed(name):
            return True
        headers = ((other, text) for other, text in self.drift.altered.of(self.path).items() if is_header(other))
        return any(name in text.content and _declared_in(text, name, other) for other, text in headers)

    def _withdrew(self, path: str, name: bytes) -> bool:
        was = self.drift.old.get(path)
        return (
            bool(was and name in was.content)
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


def _mentions(text: Text, name: bytes, path: str) -> Iterator[int]:
    """The lines of code that use the name."""
    for line in text.lines_with(name):
        key = text.lines[line].strip()
        if not is_comment(key, path) and name in names_in(code_of(key, path)):
            yield line


def _has(text: Text | None, name: bytes, path: str) -> bool:
    return bool(text and name in text.content) and next(_mentions(text or Text(), name, path), None) is not None


def _declared_in(text: Text | None, name: bytes, path: str) -> bool:
    lines = (text.lines[index] for index in _mentions(text, name, path)) if text else ()
    return any(declares(code_of(line, path), name, path) for line in lines)
