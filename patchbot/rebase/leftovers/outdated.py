"""What a bump outdates: versions, commits, digests, names and an imported source. `search` looks for them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import islice

from patchbot import lazy
from patchbot.download import Downloads
from patchbot.errors import PatchbotError, UsageError
from patchbot.project.locations import locate_all
from patchbot.project.past import SeriesPast
from patchbot.project.repository import ShallowError
from patchbot.project.tracking import Tracked
from patchbot.project.words import number_of
from patchbot.rebase.context import Context
from patchbot.rebase.leftovers.digests import ANY_DIGEST, Digested, Digests, digests_of
from patchbot.rebase.leftovers.imported import ImportedSource, source_in
from patchbot.rebase.leftovers.mentions import ProjectNames, is_number, mention
from patchbot.rebase.leftovers.renames import VARIABLE, Renames
from patchbot.rebase.leftovers.scope import Scope
from patchbot.rebase.pins import pin_for
from patchbot.recipes import lists
from patchbot.recipes.folder import ARCHIVE
from patchbot.recipes.text import Text
from patchbot.report import Report
from patchbot.series import COMMIT_ID
from patchbot.templates import expand
from patchbot.tree import read_file
from patchbot.upstream import Upstream
from patchbot.upstream.versions import lead, numbers

Files = Mapping[str, bytes | None]
NOT_IN_NAMES = lazy.regex(r"[^\w.+-]")
BRANCH = "{major}.{minor}"
TAG_WITH_V = r"(?<![\w.-])v"
TAG_WITHOUT_V = r"""(?i:-b|--branch|checkout|tags/|tag|ref|rev)[\s"':=]*"""
MOST_IN_A_LINE = 20
MOST_WORDS = 1000
"""With more digests than this, it is quicker to read every digest in the repository than to look for each."""


class Outdated:
    def __init__(self, tracked: Tracked, report: Report, upstream: Upstream, used: Downloads, context: Context) -> None:
        """A digest that is written comes from `used`, which keeps count of what a plan rests on."""
        self._tracked, self._report, self._tree = tracked, report, context.tree
        self._upstream, self._used, self._repository = upstream, used, context.repository
        self.scope = Scope(tracked, context)
        self.names = ProjectNames(tracked, locate_all(context.tree, tracked.entry))
        self.patches = {patch.path for patch in tracked.series.patches}
        self.commit = cache(self._commit_of)
        bases = (result.patch.base.version for result in report.patches if result.dropped and result.patch.base)
        pins = () if tracked.series.locked else dict.fromkeys([tracked.series.version, *tracked.former, *bases])
        self.olds = [old for old in pins if old != report.to]
        """The releases that the build is to leave."""
        self.new_version = self._release(report.to) if self.olds else report.to
        self._old_versions = [old for old in map(self._release, self.olds) if old and old != self.new_version]

    @cached_property
    def renames(self) -> Renames:
        olds, skip = self._old_versions if self.new_version else [], self.source.folder if self.source else None
        return Renames(self._tracked, self._tree, self.scope, self.names, olds, self.new_version or "", skip)

    def versions_in(self, code: str) -> Iterator[tuple[str, int, str]]:
        """Each old version in the line, with its position and the word around it. Not in a known file's name."""
        new = number_of(self.new_version or "")
        for version in self._old_versions:
            for match in islice(mention(version).finditer(code), MOST_IN_A_LINE):
                before, rest = (
                    code[max(match.start() - 255, 0) : match.start()],
                    code[match.start() : match.end() + 255],
                )
                name = NOT_IN_NAMES.split(before)[-1] + NOT_IN_NAMES.split(rest)[0]
                is_file = lists.PATCH_NAME.search(name) or (name in self._file_names and not ARCHIVE.search(name))
                is_bare = is_number(name) and not before.endswith("/")
                if (is_bare or not is_file) and not (len(new) > len(match[0]) and rest.startswith(new)):
                    yield version, match.start(), name

    def names_old_version(self, path: str) -> bool:
        return any(mention(version).search(path) for version in self._old_versions)

    def branches_in(self, code: str) -> Iterator[tuple[str, int]]:
        """Each 1.9 in the line, with its position, where the build leaves 1.9.3 for 1.10.0."""
        new = expand(BRANCH, number_of(self.new_version)) if self.new_version else None
        for old in map(number_of, self._old_versions if new else ()):
            if (branch := expand(BRANCH, old)) != new and old.startswith(f"{branch}."):
                yield from ((branch, found.start()) for found in islice(mention(branch).finditer(code), MOST_IN_A_LINE))

    def outdated_part(self, parts: Mapping[int, int]) -> tuple[int, str] | None:
        """Where these numbers are an old version's: the position of the first that changes, and that version."""

        def differing(version: str) -> list[int]:
            return [at for at, number in sorted(parts.items()) if [*numbers(version), 0, 0, 0][at] != number]

        old = next((old for old in self._old_versions if not differing(old)), None)
        changed = differing(self.new_version) if old and self.new_version else []
        return (changed[0], old) if old and changed else None

    def misspelt_tag(self, code: str, *, in_pin_file: bool) -> str | None:
        """The new release's tag, if it has gained or lost its `v` and the line spells it as before."""
        if not (tag := self._respelt_tag):
            return None
        before = TAG_WITHOUT_V if lead(tag) else TAG_WITH_V
        uses = re.finditer(rf"{before}(?:{VARIABLE}|{mention(tag).pattern})", code)
        return tag if any(not use[1] or self.names.is_pin(use[1], in_pin_file=in_pin_file) for use in uses) else None

    @cached_property
    def _respelt_tag(self) -> str | None:
        """Where the pin is the tag itself, or an archive of the new release was found, the spelling is no concern."""
        new = self.new_version
        for old in self._old_versions if new and self.commit(new) and not self._tracked.series.upstream.archive else ():
            tags = [self._upstream.tag_of(version, old) or "?" for version in (old, new or "")]
            if set(map(lead, tags)) == {"", "v"} and lead(old) == lead(new or ""):
                return tags[1]
        return None

    def predates_pin(self, path: str, digest: str) -> bool:
        """Whether the file had it before the pin moved, be that by this bump or by someone else's."""
        if self._report.to != self._tracked.series.version:
            return digest.encode() in (read_file(self._tree, path) or b"")
        if self.olds and self._repository:
            with suppress(ShallowError), self._repository.past() as past:
                return past is not None and SeriesPast(self._tracked, self._tree, past).had_before_move(path, digest)
        return False

    def digests(self, files: Files) -> Digests:
        digests, new_pin = Digests(), pin_for(self._tracked, self._report.to, self._upstream)
        for old, (commit, archive) in self._releases.items():
            if commit and (new := self.commit(self._report.to)):
                digests.add_commit(commit, new, f"the commit of {self._release(old) or 'the old pin'}")
                if (tag := self.tag_id(old)) and tag != commit:
                    digests.add_commit(tag, self.tag_id(self._report.to) or new, f"the id of the tag of {old}")
            digests.add(
                archive, Digested(f"a digest of the archive of {old}", partial(self.archive, new_pin, self._used))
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
        """The commit and the archive's digests of each old release, where these need no new download or may matter."""
        series = self._tracked.series
        fetched = {series.version, *(patch.base.version for patch in series.patches if patch.base)}
        wanted = [old for old in self.olds if old in fetched or self._tracked.is_behind or self._lacks_pins_digest]
        return {old: (self.commit(old), self.archive(old) if old in wanted else {}) for old in self.olds}

    @cached_property
    def _lacks_pins_digest(self) -> bool:
        """The build has digests, but none of the pinned archive: someone may have moved only the version."""
        contents = [text.content for text in self.scope.texts_at_pin()]
        if not any(map(ANY_DIGEST.search, contents)):
            return False
        pinned = Digests()
        pinned.add(self.archive(self._tracked.series.version), Digested("the pinned archive", lambda: None))
        return not any(any(pinned.find(content)) for content in contents)

    @cached_property
    def candidates(self) -> list[str]:
        """The files that may hold something outdated."""
        changed = [patch.patch for patch in self._report.patches if patch.refreshed is not None or patch.dropped]
        digests = self.digests({patch.path: None for patch in changed})
        words = {*self._spellings, *self._tracked.stale}
        words |= {lists.stem(posixpath.basename(patch.patch.path)) for patch in self._report.patches if patch.dropped}
        for patch in self._tracked.series.patches:  # These may be renamed.
            if (patch.base or self._tracked.series).version in (name := posixpath.basename(patch.path)):
                words.add(name)
        words |= self.names.digest_keys if self.olds and self.names.is_by_settings else set()
        words |= self.names.part_keys if self._old_versions else set()
        words |= set(self.names.keys) if self._respelt_tag else set()
        words |= {"*.patch", "*.diff"} if all(patch.dropped for patch in self._report.patches) and changed else set()
        words |= set(map(str, self.sizes))
        words |= {*digests.commit_words(), *map(posixpath.basename, self.renames.moves)}
        if len(digests.digest_words()) > MOST_WORDS:
            return [*self.scope.holding_digests(digests), *self.scope.holding(words)]
        return self.scope.holding(words | digests.digest_words())

    @cached_property
    def outer_texts(self) -> list[Text]:
        return self.scope.outer_texts({*self._spellings, *self.digests({}).commit_words()})

    @cached_property
    def _spellings(self) -> set[str]:
        return {number_of(version).replace(".", dot) for version in self._old_versions for dot in "._"}

    @cached_property
    def _file_names(self) -> set[str]:
        numbers = [number_of(version) for version in self._old_versions]
        paths = (path for path in self.scope.paths if any(number in path for number in numbers))
        return {name for path in paths if not self.scope.excludes(path) for name in path.split("/")}

    @cached_property
    def source(self) -> ImportedSource | None:
        paths = self.scope.paths if self.olds else []
        for old in self.olds:
            with suppress(UsageError):
                return source_in(self._tree, paths, self.scope.excludes, self._report, old, self._upstream)
        return None

    def _release(self, pin: str) -> str | None:
        return self._upstream.release_of(pin) if COMMIT_ID.fullmatch(pin) else pin

    def _commit_of(self, release: str) -> str | None:
        """Beside an archive, the repository need not have the tag, nor be within reach."""
        with suppress(PatchbotError):
            return release if COMMIT_ID.fullmatch(release) else self._upstream.commit(release)
        return None

    def tag_id(self, release: str) -> str | None:
        return self._upstream.tag_id(release) if self.commit(release) else None

    @cached_property
    def sizes(self) -> dict[int, str]:
        """The size of each old archive that is known, with its release."""
        archives = {old: self._upstream.release_download(old) for old, (_, known) in self._releases.items() if known}
        return {archive.size: old for old, archive in archives.items() if archive}

    @cached_property
    def new_size(self) -> int | None:
        with suppress(UsageError):
            archive = self._upstream.release_download(pin_for(self._tracked, self._report.to, self._upstream))
            return archive.size if archive else None
        return None

    def archive(self, release: str, downloads: Downloads | None = None) -> Mapping[str, str]:
        with suppress(UsageError):
            return archive.digests if (archive := (downloads or self._upstream).release_download(release)) else {}
        return {}
