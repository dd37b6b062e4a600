"""The commit ids and digests that a bump outdates, in whichever way a build writes them."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from patchbot import lazy

KINDS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512", "blake2s", "blake2b")
HEX = lazy.regex(r"(?<![0-9A-Fa-f])[0-9A-Fa-f]{7,}")
ANY_SPELLING = "[0-9A-Za-z+/_-]{22,}"
LENGTHS = (103, 86, 64, 52, 43, 38, 32, 27, 22)
"""Of digests in base64, and in Nix's base32."""
NIX_DIGITS = "0123456789abcdfghijklmnpqrsvwxyz"
ANY_DIGEST = lazy.regex(rf"\b((?:[0-9a-fA-F]{{32,128}}|[{NIX_DIGITS}]{{52}})\b|sha(?:256|512)-[A-Za-z0-9+/]{{43,86}})")
SHORTEST_COMMIT = 7


class Digested(Struct, frozen=True):
    """Something that is outdated, such as a release's archive."""

    what: str
    new: Callable[[], Mapping[str, str] | None]
    """The digests of what replaces it, in hex by their kinds; None where nothing does."""
    patch: str | None = None
    """Its path, if it is a patch."""


class FoundDigest(Struct, frozen=True):
    start: int
    end: int
    of: Digested
    kind: str
    spell: Callable[[str], str]

    def replacement(self) -> str | None:
        new = self.of.new()
        return self.spell(new[self.kind])[: self.end - self.start] if new and self.kind in new else None


class Digests:
    def __init__(self) -> None:
        self._known: dict[str, tuple[Digested, str, Callable[[str], str]]] = {}
        self._commits: dict[str, Digested] = {}

    def add(self, digests: Mapping[str, str], of: Digested) -> None:
        spellings: list[Callable[[str], str]] = [str.lower, str.upper, as_base64, as_base64_for_urls]
        spellings += [] if of.patch else [as_nix]  # Nix has no digest of a patch's own bytes.
        for kind, digest in digests.items():
            for spell in spellings:
                self._known.setdefault(spell(digest), (of, kind, spell))

    def add_commit(self, old: str, new: str, what: str) -> None:
        if old != new:
            self._commits[old] = Digested(what, lambda: {"commit": new})

    def commit_words(self) -> set[str]:
        return {commit[:SHORTEST_COMMIT] for commit in self._commits}

    def digest_words(self) -> set[str]:
        return {digest[:16].lower() for digest in self._known}

    def find(self, code: str) -> Iterator[FoundDigest]:
        for word in HEX.finditer(code):
            if word[0] in self._known:
                yield FoundDigest(word.start(), word.end(), *self._known[word[0]])
            elif commit := next((commit for commit in self._commits if commit.startswith(word[0].lower())), None):
                yield FoundDigest(*word.span(), self._commits[commit], "commit", str.lower)
        for word in re.finditer(ANY_SPELLING, code):  # It may begin with its kind, as in `sha256-`.
            ends = (word[0][-length:] for length in LENGTHS)
            if end := next((end for end in ends if end in self._known and not HEX.fullmatch(end)), None):
                of, kind, spell = self._known[end]
                # A digest may read the same in both alphabets. The one for URLs goes without padding.
                if spell is as_base64 and end.isalnum() and len(end) % 4 and not code.startswith("=", word.end()):
                    spell = as_base64_for_urls
                yield FoundDigest(word.end() - len(end), word.end(), of, kind, spell)


def digests_of(content: bytes) -> dict[str, str]:
    return {kind: hashlib.new(kind, content, usedforsecurity=False).hexdigest() for kind in KINDS}


def as_base64(digest: str) -> str:
    return base64.b64encode(bytes.fromhex(digest)).decode().rstrip("=")


def as_base64_for_urls(digest: str) -> str:
    return as_base64(digest).replace("+", "-").replace("/", "_")


def as_nix(digest: str) -> str:
    number = int.from_bytes(bytes.fromhex(digest), "little")
    return "".join(NIX_DIGITS[number >> shift & 31] for shift in reversed(range(0, 4 * len(digest), 5)))
