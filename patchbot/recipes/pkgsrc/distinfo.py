"""`distinfo`: the checksums of a package's distfiles and patches."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from patchbot.diff import split_lines
from patchbot.download import Download
from patchbot.recipes.text import Line, Replacement, Text

ENTRY = re.compile(r"\s*(\w+) \((.+)\) = (\w+)( bytes)?\s*")


def patch_digest(content: bytes) -> str:
    """Lines with the RCS id do not count, since every commit changes them."""
    return hashlib.sha1(b"".join(line for line in split_lines(content) if b"$NetBSD" not in line)).hexdigest()


def patch_lines(name: str, content: bytes) -> list[str]:
    return [f"SHA1 ({name}) = {patch_digest(content)}"]


def distfile_lines(name: str, download: Download) -> list[str]:
    return [
        f"BLAKE2s ({name}) = {download.digests['blake2s']}",
        f"SHA512 ({name}) = {download.digests['sha512']}",
        f"Size ({name}) = {download.size} bytes",
    ]


class Distinfo:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.entries: dict[str, list[Line]] = {}
        for line in text.lines():
            if entry := ENTRY.fullmatch(line.text):
                self.entries.setdefault(entry[2], []).append(line)

    @property
    def patches(self) -> list[str]:
        """A distfile may be called `patch-…` too, but it has a size."""
        sized = {name for name, lines in self.entries.items() if any(line.text.startswith("Size") for line in lines)}
        return [name for name in self.entries if name.startswith("patch-") and "/" not in name and name not in sized]

    def vouches_for(self, name: str, content: bytes) -> bool:
        return any(patch_digest(content) in line.text for line in self.entries[name])

    def renamed(self, old: str, new: str) -> list[str]:
        return [line.text.replace(f"({old})", f"({new})") for line in self.entries[old]]

    def changed(self, changes: Mapping[str, Sequence[str]], added_patches: Mapping[str, Sequence[str]]) -> bytes:
        """`changes` has the lines that take the place of each file's. Added patches go where their names sort."""
        edits, end = [], max((lines[-1].end for lines in self.entries.values()), default=0)
        if added_patches and not self.text.content[:end].endswith("\n") and list(self.entries)[-1] not in changes:
            edits.append(Replacement(end, end, "\n"))
        for name, lines in sorted(added_patches.items()):
            position = min((self.entries[other][0].start for other in self.patches if other > name), default=end)
            edits.append(Replacement(position, position, _joined(lines)))
        for name, lines in changes.items():
            first, *others = self.entries[name]
            edits += [Replacement(first.start, first.end, _joined(lines)), *(line.removal() for line in others)]
        return self.text.replace(edits)


def _joined(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
