"""Searches the repository for what a bump outdates. Moves what can mean nothing else, and names the rest."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import chain, islice

from msgspec import Struct, field

from patchbot.disk.overlay import Overlay
from patchbot.download import Downloads
from patchbot.errors import PatchbotError, UsageError
from patchbot.project.locations import locate_all
from patchbot.project.submodules import submodule_urls
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.digests import Digested, Digests, FoundDigest, digests_of
from patchbot.rebase.imported import ImportedSource, source_in
from patchbot.rebase.mentions import ProjectNames, is_number, mention
from patchbot.rebase.pins import pin_for
from patchbot.rebase.renames import Renames, spelt_out
from patchbot.rebase.scope import Scope, texts_in
from patchbot.recipes import lists
from patchbot.recipes.folder import ARCHIVE
from patchbot.recipes.protocol import Rewrite
from patchbot.recipes.text import Line, Replacement, Text, read_text
from patchbot.report import Report
from patchbot.upstream import COMMIT_ID, Upstream
from patchbot.upstream.versions import lead

Files = Mapping[str, bytes | None]
ANY_DIGEST = re.compile(r"\b(?:[0-9a-fA-F]{32,128}\b|sha(?:256|512)-[A-Za-z0-9+/]{43,86})")
NOT_IN_NAMES = re.compile(r"[^\w.+-]")
SKIPPED = re.compile(r"""[\s('"]SKIP[\s)'"]""")
MOST_NAMED = 20
MOST_WORDS = 1000
"""With more digests than this, it is quicker to read every digest in the repository than to look for each."""
SILENCE = "If it is no concern, add it to `unrelated`."


class Spot(Struct, frozen=True):
    """One line that is searched."""

    text: Text
    lines: Sequence[Line]
    line: Line
    code: str
    holds_pin: bool
    """Whether its file does."""


class Findings(Struct):
    files: dict[str, bytes | None]
    """The bump's files, with what could be moved."""
    behind: list[str] = field(default_factory=list)
    """Where the build may still get the old release."""
    listed: dict[str, list[str]] = field(default_factory=dict)
    """By its path, where the build still asks for a patch that is to be removed."""
    stale: dict[str, list[str]] = field(default_factory=dict)
    """By its text, where the build has an old digest or an old name."""
    todo: list[str] = field(default_factory=list)

    @property
    def blockers(self) -> list[str]:
        every = list(dict.fromkeys(chain(self.behind, *self.listed.values(), *self.stale.values())))
        more = [f"There are {len(every) - MOST_NAMED} more such places."] if len(every) > MOST_NAMED else []
        return every[:MOST_NAMED] + more


class Leftovers:
    def __init__(self, tracked: Tracked, report: Report, upstream: Upstream, used: Downloads, context: Context) -> None:
        """A digest that is written comes from `used`, which keeps count of what a plan rests on."""
        self._tracked, self._report, self._tree = tracked, report, context.tree
        self._upstream, self._used = upstream, used
        self._scope = Scope(tracked, context)
        self._names = ProjectNames(tracked, locate_all(context.tree, tracked.entry))
        self._own_patches = {patch.path for patch in tracked.series.patches}
        self._commit = cache(self._commit_of)
        bases = (result.patch.base.version for result in report.patches if result.dropped and result.patch.base)
        pins = () if tracked.series.locked else dict.fromkeys([tracked.series.version, *tracked.former, *bases])
        self.olds = [old for old in pins if old != report.to]
        """The releases that the build is to leave."""
        self._new_version = self._release(report.to) if self.olds else report.to
        self._old_versions = [old for old in map(self._release, self.olds) if old and old != self._new_version]

    @cached_property
    def renames(self) -> Renames:
        olds, skip = self._old_versions if self._new_version else [], self._source.folder if self._source else None
        return Renames(self._tracked, self._tree, self._scope, self._names, olds, self._new_version or "", skip)

    def search(self, files: Files, rewrite: Rewrite, *, fix: bool = True) -> Findings:
        """`files` are the bump's so far, of which the recipe made `rewrite`."""
        found, tracked = Findings(dict(files)), self._tracked
        if tracked.series.locked or not (self.olds or tracked.stale or self._own_patches & set(files)):
            return found
        written = {path for path, content in files.items() if content is not None and self._scope.has(path)}
        keeps_old_recipe = rewrite.path and tracked.recipe.path not in files
        paths = written if keeps_old_recipe else {*written, *self._candidates}
        paths -= self._source.files - self._scope.pin_files if self._source else set()
        successors = dict(self._successors(files, rewrite))
        digests = self._digests({**files, **{old: files[new] for old, new in successors.items()}})
        removed = {path for path in self._own_patches - set(successors) if files.get(path, b"") is None}
        moves = self.renames.moves | {
            old: new for old, new in successors.items() if posixpath.basename(old) != posixpath.basename(new)
        }
        for text in texts_in(Overlay.of(self._tree, files), sorted(paths)):
            lines, holds_pin = text.lines(), text.path in written or text.path in self._scope.pin_files
            edits: list[Replacement] = []
            gone: list[Line] = []
            for line, code in self._scope.lines(text):
                spot = Spot(text, lines, line, code, holds_pin)
                outdated = list(digests.find(code))
                if wanted := self._asks_for(spot, outdated, removed):
                    if self._is_entry(spot, wanted):
                        gone.append(line)
                        continue
                    for path in wanted:
                        self._note(found.listed.setdefault(path, []), spot, f"still asks for {path}. Remove it there.")
                edits += self._move_digests(spot, [one for one in outdated if one.of.patch not in removed], found, fix)
                edits += self._move_names(spot, moves, found, fix)
                self._note_versions(spot, found)
                self._note_stale(spot, found, is_known=bool(outdated))
            if edits or gone:
                found.files[text.path] = text.replace([*edits, *lists.removals(text, gone)])
        if not keeps_old_recipe:
            found.behind += self._elsewhere(fix)
            self._move_submodules(digests, found, fix=fix)
        found.listed, found.stale = (
            {key: why for key, why in some.items() if why} for some in (found.listed, found.stale)
        )
        return found

    def _successors(self, files: Files, rewrite: Rewrite) -> Iterator[tuple[str, str]]:
        """The old and the new path of each patch that the recipe moves."""
        written = {posixpath.basename(path): path for path, content in files.items() if content is not None}
        for patch in (result.patch for result in self._report.patches):
            name = posixpath.basename(rewrite.renamed.get(patch.name, patch.path))
            if files.get(patch.path, b"") is None and name in written and written[name] not in self._own_patches:
                yield patch.path, written[name]

    def _note(self, among: list[str], spot: Spot, what: str) -> None:
        if not self._is_unrelated(spot):
            among.append(f"{spot.text.path}, line {spot.line.number} {what} {SILENCE}")

    def _is_unrelated(self, spot: Spot) -> bool:
        return self._scope.is_unrelated(spot.text.path, spot.line)

    def _asks_for(self, spot: Spot, outdated: Sequence[FoundDigest], removed: set[str]) -> dict[str, bool]:
        """The removed patches that the line may stand for, each with whether it can mean no other file."""
        wanted = {one.of.patch: spot.holds_pin for one in outdated if one.of.patch and one.of.patch in removed}
        wanted |= dict.fromkeys(removed & self._listed.get((spot.text.path, spot.line.text), set()), True)
        wanted |= dict.fromkeys(removed & self.renames.asked_for.get((spot.text.path, spot.code), set()), True)
        for name in lists.names_in(spot.code) if removed else ():
            is_distinct = "/" in name or lists.PATCH_NAME.search(name)
            namesakes = self._by_name.get(posixpath.basename(name), ()) if is_distinct else ()
            meant = [path for path in namesakes if lists.may_name(name, path)]
            for patch in removed.intersection(meant):
                ours = _nearness(spot.text.path, patch)
                theirs = max((_nearness(spot.text.path, other) for other in meant if other not in removed), default=-1)
                if spot.holds_pin or ours >= theirs:
                    wanted[patch] = ours > theirs
        return {} if wanted and self._is_unrelated(spot) else wanted

    def _is_entry(self, spot: Spot, wanted: Mapping[str, bool]) -> bool:
        """A list of checksums with SKIP in it goes by position, so both lists are left to a person."""
        return all(wanted.values()) and lists.is_entry(spot.lines, spot.line) and not SKIPPED.search(spot.text.content)

    def _move_digests(
        self, spot: Spot, outdated: Sequence[FoundDigest], found: Findings, fix: bool
    ) -> Iterator[Replacement]:
        for one in outdated if outdated and not self._is_unrelated(spot) else ():
            if fix and spot.holds_pin and (new := one.replacement()):
                yield Replacement(spot.line.start + one.start, spot.line.start + one.end, new)
            else:
                among = found.stale.setdefault(spot.code[one.start : one.end], []) if one.of.patch else found.behind
                self._note(among, spot, f"still has {one.of.what}. Update it.")

    def _move_names(self, spot: Spot, moves: Mapping[str, str], found: Findings, fix: bool) -> Iterator[Replacement]:
        named = {
            match.span(1): (match[0], posixpath.basename(new))
            for old, new in moves.items()
            if posixpath.basename(old) in spot.code
            for match in spelt_out(old).finditer(spot.code)
        }
        for (start, end), (old, new) in named.items() if named and not self._is_unrelated(spot) else ():
            if fix and (spot.holds_pin or lists.is_entry(spot.lines, spot.line)):
                yield Replacement(spot.line.start + start, spot.line.start + end, new)
            else:
                self._note(found.stale.setdefault(old, []), spot, f"still has {old}. Put {new} in it.")

    def _note_versions(self, spot: Spot, found: Findings) -> None:
        for version, at in self._versions(spot.code):
            if self._names.own(spot.text.path, spot.lines, spot.line, at):
                self._note(found.behind, spot, f"still has {version}. Add it to `version`, or change it.")
            elif spot.text.path in self._names.files and version == self._tracked.series.version:
                mentioned = f"{spot.text.path} still mentions {version} on line {spot.line.number}."
                found.todo += [mentioned] * (not self._is_unrelated(spot))

    def _note_stale(self, spot: Spot, found: Findings, *, is_known: bool) -> None:
        words = [word for word in self._tracked.stale if re.search(rf"{re.escape(word)}(?!\.?\w)", spot.code)]
        for word in words or (() if is_known else self._unknown_digests(spot)):
            self._note(found.stale.setdefault(word, []), spot, f"still has {word}, which is out of date.")

    def _unknown_digests(self, spot: Spot) -> Iterator[str]:
        """Such as CURL_SHA256 where upstream is a repository, so that no archive is known."""
        path, is_bump = spot.text.path, self._report.to != self._tracked.series.version
        digest = ANY_DIGEST.search(spot.code) if is_bump and path in self._names.files else None
        if digest and self._names.own_digest(path, spot.lines, spot.line, digest.start()):
            patches = (digests_of(patch.content).values() for patch in self._tracked.series.patches)
            is_unchanged = digest[0].encode() in self._tree.read([path])[path].content
            if is_unchanged and digest[0] not in chain([self._commit(self._report.to)], *patches):
                yield digest[0]

    def _elsewhere(self, fix: bool) -> Iterator[str]:
        if self._source and self._source.is_behind:
            folder = self._source.folder or "this repository"
            yield f"The source in {folder} is not yet that of {self._report.to}. Import it."
        yield from self.renames.blockers
        yield from (f"{old} is still named after the old version." for old in self.renames.moves if not fix)

    def _move_submodules(self, digests: Digests, found: Findings, *, fix: bool) -> None:
        """Those that the settings do not name. One at the old release's commit can mean nothing else."""
        for path, url in submodule_urls(self._tree).items() if self.olds else ():
            link = self._tree.read([path]).get(path)
            if not link or path in self._scope.pin_files or self._scope.excludes(path) or self._scope.is_others(path):
                continue
            commit, new = link.content.decode(errors="replace"), self._commit(self._report.to)
            if fix and new and any(digests.find(commit)):
                found.files[path] = new.encode()
            elif new not in (commit, None) and (any(digests.find(commit)) or self._names.end(url)):
                found.behind.append(f"The submodule {path} is not at {self._report.to}. Move it. {SILENCE}")

    def _versions(self, code: str) -> Iterator[tuple[str, int]]:
        """Each old version in the line, with its position. A patch or another file may have it in its name."""
        new = (self._new_version or "").removeprefix(lead(self._new_version or ""))
        for version in self._old_versions:
            for match in islice(mention(version).finditer(code), MOST_NAMED):
                before, rest = (
                    code[max(match.start() - 255, 0) : match.start()],
                    code[match.start() : match.end() + 255],
                )
                name = NOT_IN_NAMES.split(before)[-1] + NOT_IN_NAMES.split(rest)[0]
                is_file = lists.PATCH_NAME.search(name) or (name in self._file_names and not ARCHIVE.search(name))
                is_bare = is_number(name) and not before.endswith("/")
                if (is_bare or not is_file) and not (len(new) > len(match[0]) and rest.startswith(new)):
                    yield version, match.start()

    def _digests(self, files: Files) -> Digests:
        digests, new_pin = Digests(), pin_for(self._tracked, self._report.to, self._upstream)
        for old, (commit, archive) in self._releases.items():
            if commit and (new := self._commit(self._report.to)):
                digests.add_commit(commit, new, f"the commit of {self._release(old) or 'the old pin'}")
            digests.add(
                archive, Digested(f"a digest of the archive of {old}", partial(self._archive, self._used, new_pin))
            )
        for patch in self._tracked.series.patches:
            if (content := files.get(patch.path, patch.content)) != patch.content:
                new_digests = None if content is None else digests_of(content)
                of = Digested(
                    f"the old digest of {patch.name}", partial(lambda digests: digests, new_digests), patch.path
                )
                digests.add(digests_of(patch.content), of)
        return digests

    @cached_property
    def _releases(self) -> dict[str, tuple[str | None, Mapping[str, str]]]:
        """The commit and the archive's digests of each old release, where these need no new download."""
        series = self._tracked.series
        fetched = {series.version, *(patch.base.version for patch in series.patches if patch.base)}
        wanted = [old for old in self.olds if old in fetched or self._tracked.is_behind]
        return {
            old: (self._commit(old), self._archive(self._upstream, old) if old in wanted else {}) for old in self.olds
        }

    @cached_property
    def _candidates(self) -> list[str]:
        changed = [patch.patch for patch in self._report.patches if patch.refreshed is not None or patch.dropped]
        digests = self._digests({patch.path: None for patch in changed})
        numbers = {version.removeprefix(lead(version)) or version for version in self._old_versions}
        words = {*numbers, *(number.replace(".", "_") for number in numbers), *self._tracked.stale}
        words |= {posixpath.basename(patch.patch.path) for patch in self._report.patches if patch.dropped}
        words |= {name for name in map(posixpath.basename, self._own_patches) if self._tracked.series.version in name}
        words |= {*digests.commit_words(), *map(posixpath.basename, self.renames.moves)}
        if len(digests.digest_words()) > MOST_WORDS:
            return [*self._scope.holding_digests(digests), *self._scope.holding(words)]
        return self._scope.holding(words | digests.digest_words())

    @cached_property
    def _listed(self) -> dict[tuple[str, str], set[str]]:
        """The patches that each line of `listed_in` stands for, even by a name that could be any word."""
        listed: dict[tuple[str, str], set[str]] = {}
        if self._tracked.entry.listed_in and (text := read_text(self._tree, self._tracked.entry.listed_in)):
            for path, lines in lists.listed_lines(text, [patch.path for patch in self._tracked.series.patches]).items():
                for line in lines:
                    listed.setdefault((text.path, line.text), set()).add(path)
        return listed

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self._scope.paths:
            paths.setdefault(posixpath.basename(path), []).append(path)
        return paths

    @cached_property
    def _file_names(self) -> set[str]:
        numbers = [version.removeprefix(lead(version)) for version in self._old_versions]
        paths = (path for path in self._scope.paths if any(number in path for number in numbers))
        return {name for path in paths if not self._scope.excludes(path) for name in path.split("/")}

    @cached_property
    def _source(self) -> ImportedSource | None:
        paths = self._scope.paths if self.olds else []
        for old in self.olds:
            with suppress(UsageError):
                return source_in(self._tree, paths, self._scope.excludes, self._report, old, self._upstream)
        return None

    def _release(self, pin: str) -> str | None:
        return self._upstream.release_of(pin) if COMMIT_ID.fullmatch(pin) else pin

    def _commit_of(self, release: str) -> str | None:
        """Beside an archive, the repository need not have the tag, nor be within reach."""
        with suppress(PatchbotError):
            return release if COMMIT_ID.fullmatch(release) else self._upstream.commit(release)
        return None

    def _archive(self, downloads: Downloads, release: str) -> Mapping[str, str]:
        with suppress(UsageError):
            return archive.digests if (archive := downloads.release_download(release)) else {}
        return {}


def _nearness(one: str, other: str) -> int:
    """How many folders two paths share."""
    return len(posixpath.commonprefix([one.split("/")[:-1], other.split("/")[:-1]]))
