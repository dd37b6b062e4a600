"""Finds names that a patch's added lines use and upstream has removed. Such a patch applies, and fails to build."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from patchbot.engine.align import Alignment
from patchbot.engine.drift import Drift
from patchbot.engine.scope import scope_at
from patchbot.engine.syntax import TOKEN, code_of, is_program
from patchbot.engine.text import Text

NAME = re.compile(rb"\b[A-Za-z_]\w+")
KEYWORDS = frozenset(
    b"and as assert await bool break case char class const continue def default define defined del do double elif else "
    b"endif enum except extern false finally float for from goto if ifdef ifndef import in inline int is lambda let "
    b"long new not or pass raise return self short signed sizeof static struct switch throw true try typedef undef union "
    b"unsigned void volatile while with yield False None NULL True".split()
)
DECLARATION = (
    rb"(?m)(?:#\s*define|\b(?:def|class|fn|func|function|let|var|struct|enum|import|as))\s+NAME\b"
    rb"|(?:^|[(,;{])\s*(?!return|else|goto|case|not|await|yield|raise)(?:\w+[ \t*&]+)+NAME\s*[;=,\[()]"
    rb"|^NAME\s*[(=]"
)
SCRIPT_BINDING = rb"(?m)^\s*NAME\s*(?::[^=\n]+)?=[^=]|\b(?:def|import|for)\b[^\n]*\bNAME\b"


def removed_name(
    added: Iterable[bytes], all_added: bytes, alignment: Alignment, new: Text, at: int, path: str, drift: Drift
) -> str | None:
    """`alignment` is of the file that the lines were written for; `new` is where they go, and `at` the old line."""
    if not is_program(path) or alignment.old.content == new.content:
        return None
    code = code_of(b"".join(added), path)
    old = alignment.old
    names: set[bytes] = set(NAME.findall(code)) - KEYWORDS
    for name in sorted(names):
        vanished = name in old.content and not _mentions(new, name, path) and _mentions(old, name, path)
        if (
            vanished
            and not _declares(code_of(all_added, path), name, path)
            and _is_gone(name, alignment, at, path, drift)
        ):
            return name.decode()
    return None


def _is_gone(name: bytes, alignment: Alignment, at: int, path: str, drift: Drift) -> bool:
    """The file no longer mentions the name. A system header or another file may still provide it."""
    old = alignment.old
    lines = code_of(old.content, path).split(b"\n")
    declared = [index for index, line in enumerate(lines) if name in line and _declares(line, name, path)]
    scope = scope_at(old, at)
    if scope and any(scope_at(old, index) == scope for index in declared) and name != scope:
        return True
    relatives = drift.relatives(path)
    if any(_mentions(text, name, other) for other in relatives if (text := drift.new.get(other))):
        return False
    if declared or _was_renamed(name, alignment):
        return True
    providers = [other for other in chain(relatives, drift.departed) if other.endswith((".h", ".hh", ".hpp"))]
    drift.old.fetch(providers)
    texts = ((other, drift.old.get(other)) for other in providers)
    return any(
        text and name in text.content and _declares(code_of(text.content, other), name, other) for other, text in texts
    )


def _was_renamed(name: bytes, alignment: Alignment) -> bool:
    """Whether a line differs from its successor in this name alone."""
    for index, key in enumerate(alignment.old.keys):
        if name in key and (successor := alignment.counterpart(index)) is not None:
            was, now = TOKEN.findall(key), TOKEN.findall(alignment.new.keys[successor])
            if len(was) == len(now) and _differences(was, now) == {name}:
                return True
    return False


def _differences(was: Sequence[bytes], now: Sequence[bytes]) -> set[bytes]:
    return {token for token, other in zip(was, now, strict=True) if token != other}


def _mentions(text: Text, name: bytes, path: str) -> bool:
    if name not in text.content:
        return False
    lines = (line for line in text.lines if name in line and not line.lstrip().startswith((b"* ", b"*\t")))
    return any(name in NAME.findall(code_of(line, path)) for line in lines)


def _declares(code: bytes, name: bytes, path: str) -> bool:
    pattern = SCRIPT_BINDING + b"|" + DECLARATION.removeprefix(b"(?m)") if path.endswith(".py") else DECLARATION
    return re.search(pattern.replace(b"NAME", name), code) is not None
