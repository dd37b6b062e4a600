"""`distinfo`: the checksums of a package's distfiles and patches."""

import hashlib

from patchbot import lazy
from patchbot.diff import split_lines
from patchbot.download import Download
from patchbot.recipes.core.description import Checksum
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.text import Text

ENTRY = lazy.regex(r"\s*(\w+) \((.+)\) = (\w+)( bytes)?\s*")


def patch_line(name: str, content: bytes) -> str:
    """Lines with the RCS id do not count, since every commit changes them."""
    digest = hashlib.sha1(b"".join(line for line in split_lines(content) if b"$NetBSD" not in line)).hexdigest()
    return f"SHA1 ({name}) = {digest}\n"


def distfile_lines(name: str, download: Download) -> str:
    return (
        f"BLAKE2s ({name}) = {download.digests['blake2s']}\n"
        f"SHA512 ({name}) = {download.digests['sha512']}\n"
        f"Size ({name}) = {download.size} bytes\n"
    )


class Distinfo:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.checksums: dict[str, list[Checksum]] = {}
        for line in text.lines():
            if entry := ENTRY.fullmatch(line.text):
                checksum = Checksum(entry[1].lower(), Span.of_line(text, line).part(*entry.span(3)))
                self.checksums.setdefault(entry[2], []).append(checksum)
        # A distfile may be called `patch-…` too, but it has a size.
        self.patches = [
            name
            for name, checksums in self.checksums.items()
            if name.startswith("patch-") and "/" not in name and all(each.algorithm != "size" for each in checksums)
        ]

    def lines(self, name: str) -> list[Span]:
        return [checksum.span.whole_lines() for checksum in self.checksums.get(name, ())]

    def renamed(self, old: str, new: str) -> str:
        return "".join(line.text.rstrip("\r\n").replace(f"({old})", f"({new})") + "\n" for line in self.lines(old))

    def vouches_for(self, name: str, content: bytes) -> bool:
        return any(line.text.split() == patch_line(name, content).split() for line in self.lines(name))

    def replace(self, draft: Draft, name: str, lines: str) -> None:
        if lines != self.renamed(name, name):
            first, *others = self.lines(name)
            draft.replace(first, lines)
            draft.remove(*others)

    def add_patch(self, draft: Draft, name: str, content: bytes) -> None:
        """Where its name sorts."""
        later = [self.lines(other)[0].start for other in self.patches if other > name]
        last = self.lines(list(self.checksums)[-1])[-1]
        position, line = min(later, default=last.end), patch_line(name, content)
        draft.replace(Span(self.text, position, position), line if later or last.text.endswith("\n") else f"\n{line}")
