#!/usr/bin/env python3
"""Takes lines that upstream really added, and invents patches that add them to a neighbour. Fails where one is dropped.

Blocks are told by indentation and named by a heading that is unique in both releases, so that the right answer
rests neither on the engine nor on how a diff aligns the files.
"""

import argparse
import difflib
import hashlib
import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest
from pathlib import Path, PurePosixPath

from patchbot.engine import carry
from patchbot.report import Status
from patchbot.series import Patch, Series
from patchbot.settings import UpstreamSettings
from patchbot.tree import File

NO_SOURCE = re.compile(
    r"\.(md|mdx|markdown|adoc|rst|texi|po|pot|html?|svg|lock|sum|snap|map|\d|man)(\.in)?$|lock\.|(?<!Lists)\.txt$"
    r"|(?i:(^|/)(docs?|documentation|expected)/|(^|/)(readme|news|change|authors|thanks|release|todo)[^/.]*$)"
)
NO_CODE = re.compile(rb"\s*(/\*|\*|//|--\s|#(?!\[|\s*(include|define))|dnl\b|<!--|\W*$)")
DECORATOR = re.compile(rb"\s*(@[\w.]+(\(|\s*$)|#\[)")
UNORDERED = re.compile(rb"(#\s*(include|define)|import|from|use|require)\b|.*,$")
CONDITION = re.compile(rb"(if|unless)\b")
ADDED = re.compile(rb"^@@ \S+ \+(\d+)(?:,(\d+))?", re.MULTILINE)
LARGEST_FILE, LONGEST_ADDITION = 80_000, 6
FILES_PER_BUMP, PER_FILE_AND_KIND = 40, 2


class Source:
    """A file's lines, as blocks."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.lines = content.splitlines(keepends=True)
        self.keys = [line.strip() for line in self.lines]
        self.counts = Counter(self.keys)
        self.indents = [line[: len(line) - len(line.lstrip())] for line in self.lines]
        self.code = [index for index, line in enumerate(self.lines) if not NO_CODE.match(line)]
        self.parents: dict[int, int | None] = {}
        self.children: dict[int | None, list[int]] = defaultdict(list)
        above: list[int] = []
        for index in self.code:
            while above and self.depth(above[-1]) >= self.depth(index):
                above.pop()
            self.parents[index] = above[-1] if above else None
            self.children[self.parents[index]].append(index)
            above.append(index)

    def depth(self, index: int) -> int:
        return len(self.indents[index].expandtabs())

    def end(self, index: int) -> int:
        """Past the line, all that is indented below it, and the bracket that closes that."""
        if not self.children[index]:
            return index + 1
        end = self.end(self.children[index][-1])
        closes = end < len(self.lines) and self.indents[end] == self.indents[index]
        return end + bool(closes and re.fullmatch(rb"[])};,]+|end|fi|done|end\w+\(?\)?", self.keys[end]))

    def only(self, key: bytes) -> int | None:
        index = self.keys.index(key) if self.counts[key] == 1 else None
        return index if index in self.parents else None


@dataclass(frozen=True)
class Addition:
    """One statement that upstream added: `new.lines[start:end]`."""

    old: Source
    new: Source
    start: int
    end: int

    def same_in_old(self, index: int) -> int | None:
        key = self.new.keys[index]
        return self.old.only(key) if self.new.counts[key] == 1 else None

    def indented(self, indent: bytes) -> list[bytes]:
        own = self.new.indents[self.start]
        return [
            indent + line.removeprefix(own) if line.strip() else line for line in self.new.lines[self.start : self.end]
        ]

    def kept_around(self, index: int) -> list[tuple[int, int]]:
        """The nearest siblings above and below a line that the old release had too, as new and old lines."""
        siblings = self.new.children[self.new.parents[index]]
        at = siblings.index(index)
        kept = (
            ((line, was) for line in side if (was := self.same_in_old(line)) is not None)
            for side in (reversed(siblings[:at]), siblings[at + 1 :])
        )
        return [pair for side in kept for pair in islice(side, 1)]


Invention = tuple[int, list[bytes]]
"""Lines to insert, before this line of the old file."""


def in_a_sibling_block(added: Addition) -> Iterator[Invention]:
    """Into the function, case, key or target beside the one that got it: first, last, and after the same line."""
    old, new, key = added.old, added.new, added.new.keys[added.start]
    if (owner := new.parents[added.start]) is None:
        return
    for now, was in added.kept_around(owner):
        if (body := old.children[was]) and key not in [*new.keys[now : new.end(now)], *old.keys[was : old.end(was)]]:
            alike = (old.end(line) for line in body if old.keys[line] == new.keys[added.start - 1])
            for at in dict.fromkeys([body[0], old.end(body[-1]), *islice(alike, 1)]):
                yield at, added.indented(old.indents[body[0]])


def on_a_sibling_definition(added: Addition) -> Iterator[Invention]:
    """A decorator or an attribute, on the definition beside the one that got it."""
    old, new = added.old, added.new
    if not DECORATOR.match(new.lines[added.start]):
        return
    owner = next((line for line in new.code if line >= added.end and not DECORATOR.match(new.lines[line])), None)
    for now, was in added.kept_around(owner) if owner else ():
        above = now
        while above - 1 in new.parents and DECORATOR.match(new.lines[above - 1]):
            above -= 1
        if (
            old.children[was]
            and not DECORATOR.match(old.lines[was])
            and new.keys[added.start] not in new.keys[above:now]
        ):
            yield was, added.indented(old.indents[was])


def outside_the_new_block(added: Addition) -> Iterator[Invention]:
    """Unconditionally, at the place where upstream has put a new block around it."""
    old, new, key = added.old, added.new, added.new.keys[added.start]
    owner = new.parents[added.start]
    if owner is None or old.counts[new.keys[owner]] or (outer := new.parents[owner]) is None:
        return
    if all(new.keys[line] != key for line in new.children[outer]):
        for now, was in added.kept_around(owner):
            yield old.end(was) if now < owner else was, added.indented(old.indents[was])


def before_the_use(added: Addition) -> Iterator[Invention]:
    """Above a statement that upstream runs first, and that shares a name with it. Definitions have no order."""
    old, new, key = added.old, added.new, added.new.keys[added.start]
    if UNORDERED.match(key) or new.counts[key] > 1 or (new.children[added.start] and not CONDITION.match(key)):
        return
    for now, was in added.kept_around(added.start):
        if now < added.start and set(re.findall(rb"\w{3,}", key)) & set(re.findall(rb"\w{3,}", new.keys[now])):
            yield was, added.indented(old.indents[was])


def in_another_file(added: Addition, old: Source, new: Source) -> Iterator[Invention]:
    """Below the same line, in a file of the same folder that never gets it."""
    key = added.new.keys[added.start]
    has_it = key.split() in map(bytes.split, (*old.keys, *new.keys))
    if not has_it and (was := old.only(added.new.keys[added.start - 1])) is not None:
        yield was + 1, added.indented(added.new.indents[added.start])


KINDS = (in_a_sibling_block, on_a_sibling_definition, outside_the_new_block, before_the_use)


class Files:
    """A `Tree` of just the files that a near miss is about."""

    def __init__(self, contents: dict[str, bytes]) -> None:
        self.contents = contents

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        return {path: File(self.contents[path]) for path in paths if path in self.contents}

    def paths(self, under: str = "") -> list[str]:
        return sorted(path for path in self.contents if path.startswith(under))

    def listing(self) -> dict[str, str]:
        return {path: hashlib.sha1(content).hexdigest() for path, content in self.contents.items()}


@dataclass(frozen=True)
class NearMiss:
    """Also the `Releases` that the engine is given."""

    bump: str
    kind: str
    path: str
    sources: dict[str, tuple[Source, Source]]
    invention: Invention

    @property
    def language(self) -> str:
        path = PurePosixPath(self.path)
        return path.suffix or path.name

    @property
    def patch(self) -> bytes:
        (at, added), old, path = self.invention, self.sources[self.path][0].lines, self.path.encode()
        patched = [*old[:at], *added, *old[at:]]
        return b"".join(difflib.diff_bytes(difflib.unified_diff, old, patched, b"a/" + path, b"b/" + path))

    def trees(self, versions: Collection[str] = ()) -> dict[str, Files]:
        return {
            version: Files({path: pair[side].content for path, pair in self.sources.items()})
            for side, version in enumerate(("old", "new"))
        }

    def history(self, old: str, new: str) -> None:
        return None

    def status(self) -> Status:
        series = Series("near-miss", "old", UpstreamSettings(), (Patch("near.patch", "near.patch", self.patch),))
        return carry(series, "new", self).patches[0].status

    def save(self, folder: Path) -> None:
        files = {f"{side}/{path}": text for side, tree in self.trees().items() for path, text in tree.contents.items()}
        for path, content in (files | {"near.patch": self.patch}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


class Upstream:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        self.chance = random.Random(0)

    def git(self, *arguments: str) -> bytes:
        """Empty where a partial clone lacks an object."""
        return subprocess.run(["git", "-C", self.repository, *arguments], capture_output=True, check=False).stdout

    def near_misses(self, count: int) -> list[NearMiss]:
        """From bumps between neighbouring tags, with kinds and languages as even as they can be."""
        bumps = list(pairwise(self.git("tag", "--sort=version:refname").decode().split()))
        self.chance.shuffle(bumps)
        groups: dict[tuple[str, str], list[NearMiss]] = defaultdict(list)
        for miss in islice((miss for bump in bumps for miss in self.in_bump(*bump, len(bumps))), 3 * count):
            groups[miss.kind, miss.language].append(miss)
        return [miss for row in zip_longest(*groups.values()) for miss in row if miss][:count]

    def in_bump(self, before: str, after: str, bumps: int) -> Iterator[NearMiss]:
        changed = self.git("diff", "--name-only", "--no-renames", "--diff-filter=M", before, after).decode()
        paths = [path for path in changed.splitlines() if not NO_SOURCE.search(path) and " " not in path]
        self.chance.shuffle(paths)
        last: dict[tuple[PurePosixPath, str], dict[str, tuple[Source, Source]]] = {}
        for path in paths[: FILES_PER_BUMP if bumps > 1 else None]:
            contents = [self.git("cat-file", "blob", f"{tag}:{path}") for tag in (before, after)]
            if not all(text.endswith(b"\n") and len(text) < LARGEST_FILE and b"\r" not in text for text in contents):
                continue
            old, new = map(Source, contents)
            additions = list(self.additions(old, new, self.git("diff", "--unified=0", before, after, "--", path)))
            own, bump = {path: (old, new)}, f"{self.repository} {before}..{after}"
            for kind in KINDS:
                found = (invention for added in additions for invention in kind(added))
                yield from (NearMiss(bump, kind.__name__, path, own, one) for one in self.some(found))
            folder = PurePosixPath(path).parent, PurePosixPath(path).suffix
            for other, pair in last.get(folder, {}).items():
                found = (invention for added in additions for invention in in_another_file(added, *pair))
                yield from (
                    NearMiss(bump, "in_another_file", other, own | last[folder], one) for one in self.some(found)
                )
            last[folder] = own

    def additions(self, old: Source, new: Source, diff: bytes) -> Iterator[Addition]:
        runs = (range(int(start) - 1, int(start) - 1 + int(count or 1)) for start, count in ADDED.findall(diff))
        for run in runs:
            for start in (line for line in run if line in new.parents):
                end, key = new.end(start), new.keys[start]
                if end <= min(run.stop, start + LONGEST_ADDITION) and new.counts[key] > old.counts[key]:
                    yield Addition(old, new, start, end)

    def some(self, inventions: Iterable[Invention]) -> list[Invention]:
        found = list({(at, tuple(lines)): (at, lines) for at, lines in inventions}.values())
        return self.chance.sample(found, min(len(found), PER_FILE_AND_KIND))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories with at least two tags")
    parser.add_argument("--each", type=int, default=100, help="how many near misses to take from each")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write the dropped and advised ones here")
    options = parser.parse_args()
    statuses: dict[str, Counter[Status]] = defaultdict(Counter)
    languages: Counter[str] = Counter()
    upstreams = 0
    for repository in options.repositories:
        misses = Upstream(repository).near_misses(options.each)
        upstreams += bool(misses)
        for miss in misses:
            languages[miss.language] += 1
            statuses[miss.kind][status := miss.status()] += 1
            if status in (Status.UPSTREAMED, Status.SUPERSEDED):
                name = f"{status}-{miss.kind}-{statuses[miss.kind][status]}"
                if options.save or status is Status.UPSTREAMED:
                    print(f"{name}: {miss.bump} {miss.path}:{miss.invention[0] + 1}", flush=True)
                if options.save:
                    miss.save(options.save / name)
    for kind, counts in sorted(statuses.items()):
        print(f"{kind}: {counts.total()} ({', '.join(f'{counts[one]} {one}' for one in Status if counts[one])})")
    print("Files:", ", ".join(f"{count} {language}" for language, count in languages.most_common(30)))
    total = sum(statuses.values(), Counter[Status]())
    dropped, advised = total[Status.UPSTREAMED], total[Status.SUPERSEDED]
    print(f"{total.total()} near misses from {upstreams} upstreams: {dropped} dropped, {advised} advised")
    raise SystemExit(bool(dropped or not total))


if __name__ == "__main__":
    main()
