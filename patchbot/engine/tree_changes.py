"""What upstream did to the tree as a whole. Answering means reading more than the files that a series touches."""

import os
import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property
from heapq import nlargest
from itertools import filterfalse
from operator import methodcaller

from patchbot import lazy
from patchbot.engine.language import HEADERS, UNKNOWN, C, Kind, is_test, language_of, words_in
from patchbot.engine.lines.align import SAME_FILE
from patchbot.engine.lines.bundles import rehashed
from patchbot.engine.lines.sought import SoughtLines
from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.release import Release
from patchbot.report import Place

FEW = 40
"""So many files of one language are all worth reading, wherever they are."""
MANY = 2000
MAX_IN_FOLDER = 300
TRANSLATIONS = (".po", ".pot", ".gmo")
"""They only quote a program's messages, and can be most of a release's bytes."""


class FileGroup:
    def __init__(self, release: Release, paths: Iterable[str]) -> None:
        self._release = release
        self.paths = sorted(paths)
        self._relatives: dict[tuple[str, bool], dict[str, FileText]] = {}
        self._by_folder = cache(lambda family: _grouped(self._by_family.get(family, []), _folder))

    def named(self, name: str) -> list[str]:
        return [path for path in self._by_stem.get(_stem(name), ()) if path.rpartition("/")[2] == name]

    def with_content(self, blob: str) -> list[str]:
        return list(self._by_blob.get(blob, ()))

    def near(self, path: str, widely: bool = False) -> list[str]:
        """The other files in its language: those of its folder, and beyond it a few or, `widely`, many."""
        kind = _family(path)
        family = self._by_family.get(kind, [])
        neighbours = _nearest(path, self._by_folder(kind).get(_folder(path), []), MAX_IN_FOLDER)
        beyond = _nearest(path, family, MANY) if widely else family if len(family) <= FEW else []
        namesakes = _nearest(path, self._by_stem.get(_stem(path), []), FEW)
        namesakes = [other for other in namesakes if widely or _family(other) == kind]
        return [other for other in dict.fromkeys([*namesakes, *neighbours, *beyond]) if other != path]

    def of(self, path: str, widely: bool = False) -> dict[str, FileText]:
        if (path, widely) not in self._relatives:
            self._relatives[path, widely] = self.read(self.near(path, widely))
        return self._relatives[path, widely]

    def read(self, paths: Collection[str]) -> dict[str, FileText]:
        self._release.fetch(paths, searching=True)
        return {path: text for path in paths if (text := self._release.get(path))}

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return _grouped(self.paths, _stem)

    @cached_property
    def _by_blob(self) -> dict[str, list[str]]:
        return _grouped(self.paths, self._release.listing.__getitem__)

    @cached_property
    def _by_family(self) -> dict[str, list[str]]:
        return _grouped(self.paths, _family)


def _grouped(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups


def _nearest(path: str, paths: list[str], count: int) -> list[str]:
    first = max(min(bisect_left(paths, path) - count // 2, len(paths) - count), 0)
    return paths[first : first + count]


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].lower()


def _family(path: str) -> str:
    name = path.rpartition("/")[2]
    if (language := language_of(name)) is not UNKNOWN and language.is_code:
        return language.files.split()[0].lstrip(".")
    return name.rpartition(".")[2] if "." in name else ""


def _folder_and_family(path: str) -> str:
    """A pattern, which also serves as the path of any such file."""
    return f"{_folder(path)}/*.{_family(path)}"


OPEN_LINE_END = lazy.regex(rb"\n(?<=[,(]\n)")
EXAMPLE = lazy.regex(r"(?:^|/)(?:examples?|samples?|demos?)/")
MAX_SIZE_RATIO = 8
LEAST_SHARED = 1 / 8
CLEAR_LEAD = 0.2
Mention = tuple[bytes, str]
"""A word, and the file whose relatives are searched for it."""


class TreeChanges:
    def __init__(self, old: Release, new: Release) -> None:
        self.old = old
        self.new = new
        self.sought = SoughtLines()
        self.holding = cache(self._holding)
        self._mentions: dict[Mention, dict[str, FileText]] = {}
        self.relatives = cache(self._relatives)
        self.renamed = cache(self._renamed)
        self._likest = cache(self._likest_departed)
        self.altered_files = cache(self._altered_files)
        self.imports = cache(lambda pattern, text: list(map(os.fsdecode, re.findall(pattern, text.content))))
        self.lost_lines = cache(self._lost_lines)
        self.names_in_lost_lines = cache(lambda path: words_in(self.lost_lines(path)))

    @cached_property
    def arrived(self) -> FileGroup:
        return FileGroup(self.new, filterfalse(self.old.listing.__contains__, self.new.listing))

    @cached_property
    def departed(self) -> FileGroup:
        return FileGroup(self.old, filterfalse(self.new.listing.__contains__, self.old.listing))

    @cached_property
    def changed(self) -> FileGroup:
        old = self.old.listing
        return FileGroup(self.new, [path for path, blob in self.new.listing.items() if old.get(path, blob) != blob])

    @cached_property
    def altered_headers(self) -> list[str]:
        return [path for group in (self.changed, self.departed) for path in group.paths if path.endswith(HEADERS)]

    def _altered_files(self, ending: str) -> list[str]:
        """The changed and removed files whose paths end in these folders and name."""
        namesakes = (
            path for group in (self.changed, self.departed) for path in group.named(posixpath.basename(ending))
        )
        return [path for path in namesakes if f"/{path}".endswith(f"/{ending}")]

    def _lost_lines(self, path: str) -> set[bytes]:
        was, now = ((release.get(path) or FileText()).glimpse() for release in (self.old, self.new))
        # A parameter's line counts with the line that names its function.
        olds, news = (OPEN_LINE_END.sub(b"", content).split(b"\n") for content in (was, now))
        return set(olds).difference(news)

    def prepare(self, suspects: Collection[str], others: Collection[str]) -> None:
        """Reads, in one batch for each release, `others` and all that will be asked about the `suspects`."""
        both = {*others, *(other for path in suspects for other in self.changed.near(path))}
        self.new.fetch(
            [*both, *(other for path in suspects for other in self.arrived.near(path, widely=True))], searching=True
        )
        self.old.fetch([*both, *(other for path in suspects for other in self.departed.near(path))], searching=True)

    def _relatives(self, path: str) -> dict[str, FileText]:
        """The new and changed files that code from `path` may have gone to."""
        return self.arrived.of(path, widely=True) | self.changed.of(path)

    def anywhere_near(self, path: str) -> dict[str, FileText]:
        """The relatives and, since settings and calls also move between languages, the nearest other files."""
        # Prose only quotes code, and so does a script that holds a line of C.
        quoting = (Kind.PROSE, Kind.SCRIPT) if language_of(path).kind is Kind.BRACED else (Kind.PROSE,)
        found = dict(self.relatives(path))
        for group in (self.arrived, self.changed):
            nearest = [
                other for other in _nearest(path, group.paths, MAX_IN_FOLDER) if not other.endswith(TRANSLATIONS)
            ]
            found |= group.read([other for other in nearest if language_of(other).kind not in quoting])
        return found

    def former_relatives(self, path: str) -> dict[str, FileText]:
        """The removed and changed files that code in `path` may have come from, as they were."""
        changed = self.predecessors(self.changed.near(path))
        return self.departed.of(path) | {other: text for other, text in changed.items() if text}

    def _holding(self, key: bytes, path: str) -> dict[str, FileText]:
        """The relatives that have this line."""
        return self.sought.holding(key, self.relatives(path))

    def mentioning(self, word: bytes, path: str) -> dict[str, FileText]:
        """The relatives that have this word, if only as a part of another."""
        if (word, path) not in self._mentions:
            self.seek([(word, path)])
        return self._mentions[word, path]

    def seek(self, mentions: Collection[Mention], read: Callable[[FileText], bytes] = methodcaller("glimpse")) -> None:
        """Prepares `mentioning`, with one look at each file: reading it costs more than a search."""
        words: dict[FileText, list[bytes]] = defaultdict(list)
        for word, path in mentions:
            for text in self.relatives(path).values():
                words[text].append(word)
        found = {(text, word) for text in words for word in filter(read(text).__contains__, words[text])}
        for word, path in mentions:
            relatives = self.relatives(path).items()
            self._mentions[word, path] = {other: text for other, text in relatives if (text, word) in found}

    def arrival(self, key: bytes, path: str) -> Place | None:
        """Where another file has gained this line of `path`."""
        holders = self.holding(key, path)
        gainers = (other for other, was in self.predecessors(holders).items() if not (was and was.has_line(key)))
        return next((Place(other, holders[other].keys.index(key) + 1) for other in gainers), None)

    def predecessors(self, paths: Collection[str]) -> dict[str, FileText | None]:
        """Files of the new release as the old one had them."""
        self.old.fetch([path for path in paths if path in self.old.listing], searching=True)
        return {path: self.old.get(path) if path in self.old.listing else None for path in paths}

    def former_name(self, path: str, near: str) -> str | None:
        """Of the vanished files near another, the one that a new file most resembles."""
        scores = {} if path in self.old.listing else self._likest(path, _folder_and_family(near))
        return _clear_best(path, {other: score for other, score in scores.items() if other != near})

    def _likest_departed(self, path: str, pattern: str) -> dict[str, float]:
        """Enough scores to name the best, less any one. Kept by folder, or renaming one takes cubic time."""
        scores = _scores(text, self.departed.of(pattern)) if (text := self.new.get(path)) else {}
        wanted = (*nlargest(3, scores, key=scores.__getitem__), *self.departed.named(posixpath.basename(path)))
        return {other: scores[other] for other in wanted if other in scores}

    def arrived_as(self, path: str, text: FileText) -> str | None:
        """A file of this name and much the same content that upstream has added in another folder."""
        return _best_match(path, text, self.arrived.read(self.arrived.named(posixpath.basename(path))))

    def absorbed(self, path: str, text: FileText) -> bool:
        """Whether most of a vanished file's lines have turned up in other files."""
        lines = set(map(hash, text.substance))
        shared = {other: now.shared(lines) for other, now in self.relatives(path).items()}
        olds = self.predecessors([other for other in shared if shared[other]])
        arrived = {key for other, was in olds.items() for key in shared[other] - (was.shared(lines) if was else set())}
        return len(arrived) > SAME_FILE * len(lines)

    def _renamed(self, path: str) -> str | None:
        """The new name of a file that the new release lacks, where only one is plausible."""
        if not (text := self.old.get(path)) or path not in self.old.listing:
            return None
        if bundle := rehashed(path, self.departed.paths, self.arrived.paths):
            return bundle
        copies = self.arrived.with_content(self.old.listing[path])
        if copies and self.departed.named(name := posixpath.basename(path)) == [path]:
            copies += self.arrived.named(name)  # The exact copy may be an archive, while a namesake lives on.
        candidates = self.arrived.read(copies) or self.sought.sharing(
            text.substance, LEAST_SHARED * len(text.key_set), self.arrived.of(path, widely=True)
        )
        found = _best_match(path, text, candidates)
        if found and is_set_aside(path, found):
            return None
        # The match must be mutual: the file may be gone while its lookalike was renamed.
        return (
            found
            if found and _best_match(found, candidates[found], self.departed.of(path) | {path: text}) == path
            else None
        )


def is_set_aside(path: str, home: str) -> bool:
    """Whether code that went from `path` to `home` is only a test or an example there, so a fix would not ship."""
    was, now = (is_test(one) or EXAMPLE.search(one) is not None for one in (path, home))
    return now and not was and language_of(home).kind is not Kind.PROSE


def _best_match(path: str, text: FileText, candidates: dict[str, FileText]) -> str | None:
    return _clear_best(path, _scores(text, candidates))


def _scores(text: FileText, candidates: dict[str, FileText]) -> dict[str, float]:
    hashes = set(map(hash, text.substance))
    return {other: _similarity(text, hashes, found) for other, found in candidates.items()}


def _clear_best(path: str, scores: dict[str, float]) -> str | None:
    best = max(scores.values(), default=0)
    close = [other for other, score in scores.items() if score >= SAME_FILE and score > best - CLEAR_LEAD]
    if len(close) != 1:
        # Its old name settles a tie, and makes up for a file that was much edited as well.
        name = posixpath.basename(path)
        namesakes = [other for other in scores if other.rpartition("/")[2] == name]
        close = [other for other in namesakes if other in close or (not close and scores[other] >= SAME_FILE / 2)]
    return close[0] if len(close) == 1 else None


def _similarity(one: FileText, hashes: set[int], other: FileText) -> float:
    """Of their distinct lines of substance, whose `hashes` are given for the one."""
    if one.size == other.size and one.content == other.content:
        return 1
    if not 1 / MAX_SIZE_RATIO < one.size / max(other.size, 1) < MAX_SIZE_RATIO:
        return 0
    shared = len(other.shared(hashes))
    return 2 * shared / (len(hashes) + other.substance_count) if shared > LEAST_SHARED * len(one.key_set) else 0


FEW_HEADERS = 10


def providers(path: str, texts: Iterable[FileText], changes: TreeChanges) -> list[str]:
    """The files that one takes names from, and that upstream changed or removed."""
    language = language_of(path)
    if language.kind not in (Kind.BRACED, Kind.SCRIPT) or changes.old is changes.new:
        return []
    if language.imports is None:
        shared = ["configure.ac"] if path.endswith((".am", ".in")) else []
        near = [*changes.changed.near(path), *changes.departed.near(path)]
        return near + [other for name in shared for other in changes.altered_files(name)]
    if language is C and 0 < len(changes.altered_headers) <= FEW_HEADERS:
        return changes.altered_headers  # Any of them may reach the file through another.
    names = dict.fromkeys(name for text in texts for name in changes.imports(language.imports, text))
    if language is not C:
        names = {name.replace(".", "/") + ending: None for name in names for ending in language.files.split()}
    return [other for name in names for other in changes.altered_files(name)]
