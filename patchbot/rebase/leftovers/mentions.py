"""Tells a mention of this project's version from the same number elsewhere, by the words around it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from patchbot import lazy
from patchbot.project.locations import Located
from patchbot.project.tracking import Tracked
from patchbot.project.words import (
    DIGEST_WORDS,
    REACH,
    REF_WORDS,
    VERSION_WORDS,
    key_before,
    key_of,
    number_of,
    stem_of,
    words_of,
)
from patchbot.recipes.folder import ARCHIVE, FolderRecipe
from patchbot.recipes.lists import code_of
from patchbot.recipes.text import TextLine

NO_NAMES = {"main", "patches", "patch", "debian", ""}
ASSIGNED = lazy.regex(r"<([\w.-]+)>|=>")
COMPARED = lazy.regex(r"""(?:[<>]=?|[~^]|!=|~=|<\?xml version=|find_package\(\w+|(?i:\bmin(imum)?_\w+)\W*)[\s"']*v?$""")
"""A bound, or the version of a format."""
GOES_ON = lazy.regex(r"[\w.-]+,? [a-z]+ [a-z]+(?![\w./=-])")
"""As a sentence does after `demo 1.0`."""
EARLIER_ITEMS = lazy.regex(r"""(?<![\w.-])(?:["']?v?[0-9][\w.-]*["']?,\s*)+(?=["']?v?$)""")
NAMES_SOURCE = lazy.regex(r"""\s*["']?(?:p?name|url|repo|repository|git)["']?\s*[:=]""")
SENTENCE = lazy.regex(r"\b[A-Z][a-z]+ (?:[\w-]+,? )+v?$")
VERSION_LINE = lazy.regex(r"[^=:]{0,80}ver(?:sion)?\W{1,9}v?[0-9]", re.IGNORECASE)
URL = lazy.regex(r"://\S+")
SOURCE = lazy.regex(r"://|\brepo(sitory)?\W{0,2}[:=]", re.IGNORECASE)
GIT_COMMAND = lazy.regex(r"\bgit\s")
SUMMED_FILE = lazy.regex(r" [ *]?([^\s\"']+)")
"""After its digest, as `sha256sum` writes it."""
OPENS_LIST = lazy.regex(r"[(\[][\s\"']*$")
VARIANTS = {"zip", "xz", "tgz", "bz2", "zst", "linux", "windows", "win", "macos", "darwin", "vendor", "cargo"}
VARIANTS |= {"amd64", "arm64", "aarch64", "x86", "x64", "64"}
"""What tells the digests of one release apart."""
BLOCK_LINES = 5


def mention(version: str) -> re.Pattern[str]:
    """Finds the version, also as 1_2, where it is no part of another."""
    number = number_of(version)
    spellings = "|".join(map(re.escape, {number, number.replace(".", "_")}))
    return re.compile(rf"(?<![0-9])(?<![0-9][._])(?<![A-UW-Za-uw-z])(?:{spellings})(?![._]?[0-9]|[a-z])")


def _name_in(text: str) -> str:
    """The same for LibVNCServer and libvncserver."""
    return "".join(stem_of(text))


def is_number(name: str) -> bool:
    """Such as v1.2, unlike demo-1.2."""
    return bool(re.fullmatch(r"v?[\d._-]+", name))


class ProjectNames:
    """What the build calls the project: the names of the series, of its upstream, and of the pin's variables."""

    def __init__(self, tracked: Tracked, places: Sequence[Located]) -> None:
        upstream = tracked.series.upstream
        self.keys = {key: place.text.path for place in places if place.kind == "version" and (key := key_of(place))}
        """The variables that hold the version, each with its file."""
        self.files = {place.text.path for place in places if place.kind != "checksum"}
        """Those that hold the pin."""
        self.is_by_settings = bool(places) or isinstance(tracked.recipe, FolderRecipe)
        """No packaging system looks after the pin."""
        self._folder = f"{posixpath.basename(tracked.recipe.path)}/" if self.is_by_settings else "/"
        self._lines = {(place.text.path, number) for place in places for number in place.lines}
        addresses = (tracked.name, upstream.git, upstream.pypi, upstream.crate, upstream.npm, upstream.archive)
        names = [posixpath.basename(address.rstrip("/")).partition("{")[0] for address in addresses if address]
        self._names = set(map(_name_in, names)) - NO_NAMES
        self._stems = self._names | {_name_in(key_of(place)) for place in places} - NO_NAMES

    @property
    def digest_keys(self) -> set[str]:
        """How the variables start that hold a digest of the project's, such as `curl_sha`."""
        return {f"{name}_{word}" for name in self._stems for word in ("sha", "hash", "checksum", "commit")}

    @property
    def part_keys(self) -> set[str]:
        """How the variables start that hold the first number of the project's version, such as `curl_major`."""
        ends = ("major", "_major", ".major", "-major", "_version_major", "versionmajor", "_ver_major")
        return {name + end for name in self._stems for end in ends}

    def is_pin(self, variable: str, *, in_pin_file: bool) -> bool:
        """Whether a use such as `${VERSION}` gives the pinned version."""
        is_general = not stem_of(variable) and bool(VERSION_WORDS & set(words_of(variable)))
        return any(key in re.findall(r"\w+", variable) for key in self.keys) or (is_general and in_pin_file)

    def end(self, text: str) -> bool:
        """Whether the text ends with a name of the project, and then general words alone."""
        stem = stem_of(text[-REACH:])
        return any("".join(stem[start:]) in self._stems for start in range(len(stem)))

    def occur_in(self, text: str) -> bool:
        """As a whole: `demo` is not in `demo-tools`."""
        return any(_name_in(word) in self._names for word in re.findall(r"[\w-]+", text))

    def own(self, path: str, lines: Sequence[TextLine], line: TextLine, at: int) -> bool:
        """Whether the version at this place is plainly the project's."""
        before = EARLIER_ITEMS.sub("", ASSIGNED.sub(r"\1=", line.text[max(at - REACH, 0) : at]))
        if COMPARED.search(before) or SENTENCE.search(before):
            return False
        if self._is_fetched(path, code_of(line), at):
            return True
        if self.end(before):
            return not (re.search(r"[a-z] v?$", before) and GOES_ON.match(line.text, at))
        key = key_before(before)
        if words_of(key) in ((), ("default",), ("value",)) or before.strip() == "v":
            # Its name is on a line above, or is that of the file.
            labels = [posixpath.basename(path)] if len(lines) == 1 else _labels(lines, line)
            return is_number(line.text[at:].strip(" \t\"',;")) and any(map(self.end, labels))
        if stem_of(key) or not VERSION_WORDS & set(words_of(key)):
            return False
        if stem_of(before):  # As in `git clone URL --branch v1.0`, or `<?xml version="1.0"`.
            return self.occur_in(code_of(line))
        if path in self.files and REF_WORDS & set(words_of(key)) and key not in self.keys:
            return self._follows_pin(path, lines, line) or any(map(self.occur_in, _block(lines, line)))
        pinned_in = (file for pinned, file in self.keys.items() if words_of(pinned) == words_of(key) and file != path)
        if posixpath.dirname(path) in map(posixpath.dirname, pinned_in):
            return True
        if path not in self.files and (self._is_used_here(key, lines) or self._is_named_below(lines, line)):
            return True
        folder, name = posixpath.split(path)
        home = name.partition(".")[0] if stem_of(name.partition(".")[0]) else posixpath.basename(folder)
        return (path not in self.files and self.occur_in(home)) or any(map(self.occur_in, _block(lines, line)))

    def own_digest(self, path: str, lines: Sequence[TextLine], line: TextLine, start: int, end: int) -> bool:
        """Whether the digest at this place has the project's name, or else no name and its version above."""
        if (file := SUMMED_FILE.match(line.text, end)) and ARCHIVE.search(file[1]):
            return self.end(re.split(r"[-_]v?[$%{0-9]", posixpath.basename(file[1]))[0])
        before = line.text[max(start - REACH, 0) : start]
        if not words_of(before) and line.number > 1:  # The first item of a list may have a line of its own.
            before = above if OPENS_LIST.search(above := code_of(lines[line.number - 2])) else ""
        key = [word for word in words_of(key_before(before)) if word not in VARIANTS]
        if not (DIGEST_WORDS | REF_WORDS).intersection(key):
            return False
        if set(stem_of(before)) - VARIANTS or path not in self.files:
            return self.end(" ".join(key)) or (path in self.files and self._is_download(key, lines))
        return self._follows_pin(path, lines, line, is_listed=bool(OPENS_LIST.search(before)))

    def _follows_pin(self, path: str, lines: Sequence[TextLine], line: TextLine, *, is_listed: bool = False) -> bool:
        """Whether no other version or download comes between them. A list of digests starts with the main source's."""
        for above in reversed(lines[: line.number - 1]):
            code = code_of(above)
            if (path, above.number) in self._lines:
                return True
            if VERSION_LINE.match(code):
                return False
            if not is_listed and line.number - above.number <= BLOCK_LINES and SOURCE.search(code):
                return self.occur_in(code) or any(re.search(rf"\b{re.escape(key)}\b", code) for key in self.keys)
        return any(path == file and abs(number - line.number) <= BLOCK_LINES for file, number in self._lines)

    def _is_download(self, key: Sequence[str], lines: Sequence[TextLine]) -> bool:
        """As DOCS_SHA256 is, where DOCS_URL has the version in it."""
        stem, addresses = stem_of(" ".join(key)), (code_of(line).partition("://") for line in lines)
        return bool(stem) and any(
            stem_of(before)[: len(stem) + 1] == (*stem, "url")
            and not self.keys.keys().isdisjoint(re.findall(r"\w+", rest))
            for before, _, rest in addresses
            if rest
        )

    def _is_named_below(self, lines: Sequence[TextLine], line: TextLine) -> bool:
        """Where an item starts with its version. Of a flat list of items, the next name may be the next item's."""
        if any(map(NAMES_SOURCE.match, _block(lines, line))):
            return False
        item = takewhile(
            lambda below: below.text.strip() and _indent(below) == _indent(line), lines[line.number :][:BLOCK_LINES]
        )
        return self.occur_in(next(filter(NAMES_SOURCE.match, map(code_of, item)), ""))

    def _is_used_here(self, key: str, lines: Sequence[TextLine]) -> bool:
        """As VERSION is in `demo-$VERSION.tar.gz`, or anywhere in a script that applies the patches."""
        reference = re.compile(rf"[$%][{{(]?{re.escape(key)}\b")
        uses = [(code_of(line), use.start()) for line in lines if (use := reference.search(code_of(line)))]
        if uses and self._folder != "/" and any(self._folder in code_of(line) for line in lines):
            return True
        return any(self.end(code[:at]) or self._is_fetched("", code, at) for code, at in uses)

    def _is_fetched(self, path: str, code: str, at: int) -> bool:
        urls = list(URL.finditer(code))
        if url := next((url for url in urls if url.start() <= at < url.end()), None):
            if path in self.files:
                return self.occur_in(url[0]) or not self.keys.keys().isdisjoint(re.findall(r"\w+", url[0]))
            return self.occur_in(url[0]) and self.end(url[0].rpartition("/")[0])
        return bool(GIT_COMMAND.search(code[:at])) and (self.occur_in(code) if urls else path in self.files)


def _block(lines: Sequence[TextLine], line: TextLine) -> Iterator[str]:
    """The lines above that belong to the same item, as `name: demo` does to `version: 1.0`."""
    below = line
    for above in reversed(lines[max(line.number - 1 - BLOCK_LINES, 0) : line.number - 1]):
        if not above.text.strip() or below.text.lstrip().startswith(("- ", "[")) or _indent(below) < _indent(line):
            return
        yield code_of(below := above)


def _labels(lines: Sequence[TextLine], line: TextLine) -> Iterator[str]:
    """The lines that may name a bare value: its item's, or the key of the list that it is in."""
    if not line.text.lstrip().startswith("- "):
        return _block(lines, line)
    above = map(code_of, reversed(lines[: line.number - 1]))
    return islice((code for code in above if not code.lstrip().startswith("- ")), 1)


def _indent(line: TextLine) -> int:
    return len(line.text) - len(line.text.lstrip())
