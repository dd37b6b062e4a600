"""Where the value of a tag is really written: in the tag, or in the bodies of the macros that it uses."""

import re
from collections.abc import Mapping

from msgspec import Struct

from patchbot.recipes.rpm.macros import Macro
from patchbot.recipes.rpm.spec import Declaration, Spec, Tag
from patchbot.recipes.rpm.syntax import call_end
from patchbot.recipes.text import Replacement

REFERENCE = re.compile(r"%\{\??(\w+)\}|%(\w+)")
MAX_PIECES = 64


class Piece(Struct, frozen=True):
    text: str
    start: int | None = None
    """Where it is written; None where it is computed."""

    def becomes(self, text: str) -> list[Replacement]:
        return [] if self.start is None else [Replacement(self.start, self.start + len(self.text), text)]


def pieces_of(spec: Spec, tag: Tag | Declaration) -> list[Piece]:
    """The tag's value, less `%dist`, taken apart down to where each piece of it is written."""
    content = spec.text.content
    pieces: list[Piece] = []
    todo: list[tuple[int, int]] = [tag.written]
    for _ in range(MAX_PIECES):
        if not todo:
            return [piece for piece in pieces if piece.text]
        start, end = todo.pop()
        if (percent := content.find("%", start, end)) < 0:
            pieces.append(Piece(content[start:end], start))
            continue
        call = content[percent : min(call_end(content, percent), end)]
        pieces.append(Piece(content[start:percent], start))
        todo.append((percent + len(call), end))
        if written := _body(call, tag.macros if isinstance(tag, Tag) else spec.macros.defined):
            todo.append(written)
        elif call not in ("%{?dist}", "%{dist}", "%dist"):
            pieces.append(Piece(spec.macros.expand(call)))
    return [Piece(tag.value)]


def spread(pieces: list[Piece], version: str) -> list[Replacement]:
    """Shares the version out: each written piece takes as many parts as it has, and a lone one takes all."""
    free = [piece for piece in pieces if piece.start is not None and re.search(r"\d", piece.text)]

    def pattern(piece: Piece) -> str:
        if piece not in free:
            return re.escape(piece.text)
        return "(.+)" if len(free) == 1 else "(" + r"\.".join(part and "[^.]+" for part in piece.text.split(".")) + ")"

    match = re.fullmatch("".join(map(pattern, pieces)), version) if len(free) <= version.count(".") + 1 else None
    values = zip(free, match.groups(), strict=True) if match else ()
    return [replacement for piece, text in values for replacement in piece.becomes(text)]


def _body(call: str, macros: Mapping[str, Macro]) -> tuple[int, int] | None:
    reference = REFERENCE.fullmatch(call)
    macro = macros.get(reference[1] or reference[2]) if reference else None
    return macro.written if macro else None
