"""Searches the repository for what a bump outdates. Moves what can mean nothing else, and names the rest."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain

from msgspec import Struct, field

from patchbot.disk.overlay import Overlay
from patchbot.download import Downloads
from patchbot.errors import PatchbotError, UsageError
from patchbot.project.locations import locate_all
from patchbot.project.submodules import submodule_urls
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.digests import Digested, Digests, digests_of
from patchbot.rebase.imported import Source, source_in
from patchbot.rebase.mentions import DIGEST_WORDS, ProjectNames, key_before, mention, words_of
from patchbot.rebase.pins import pin_for
from patchbot.rebase.renames import Renames, spelt_out
from patchbot.rebase.scope import Scope, texts_in
from patchbot.recipes import lists
from patchbot.recipes.folder import ARCHIVE
from patchbot.recipes.text import Line, Replacement, Text
from patchbot.report import Report
from patchbot.upstream import COMMIT_ID, Upstream
from patchbot.upstream.versions import lead

Files = Mapping[str, bytes | None]
URL = re.compile(r"://\S+")
GIT_COMMAND = re.compile(r"\bgit\s")
ANY_DIGEST = re.compile(r"\b[0-9a-fA-F]{32,128}\b")
MOST_NAMED = 20
SILENCE = "If it is no concern, add it to `unrelated`."


class Findings(Struct):
    files: dict[str, bytes | None]
    """The bump's files, with what could be moved."""
    behind: list[str] = field(default_factory=list)
    """Where the build may still get the old release."""
    listed: dict[str, list[str]] = field(default_factory=dict)
    """By its path, where the build still asks for a patch that is to be removed."""
    stale: dict[str, list[str]] = field(default_factory=dict)
    """By its text, where the build has an old digest or name of a patch."""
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
        self.olds = [old for old in dict.fromkeys([tracked.series.version, *tracked.former]) if old != report.to]
        """The releases that the build is to leave."""
        self._new_version = self._release(report.to) if self.olds else report.to
        self._old_versions = [old for old in map(self._release, self.olds) if old and old != self._new_version]

    @cached_property
    def renames(self) -> Renames:
        olds, skip = self._old_versions if self._new_version else [], self._source.folder if self._source else None
        return Renames(self._tracked, self._tree, self._scope, self._names, olds, self._new_version or "", skip)

    def search(
        self, files: Files, *, skip: Collection[str] = (), only_written: bool = False, fix: bool = True
    ) -> Findings:
        """`files` are the bump's so far. `only_written` is for a recipe whose old release stays beside the new."""
        found = Findings(dict(files))
        patches = {patch.path for patch in self._tracked.series.patches}
        if not (self.olds or self._tracked.stale or patches & set(files)):
            return found
        written = {path for path, content in files.items() if content is not None and self._scope.has(path)}
        paths = written if only_written else {*written, *self._candidates}
        paths -= {*skip, *(self._source.files - self._scope.pin_files if self._source else ())}
        digests, removed = self._digests(files), {path for path in patches if files.get(path, b"") is None}
        for text in texts_in(Overlay.of(self._tree, files), sorted(paths)):
            holds_pin = text.path in written or text.path in self._scope.pin_files
            edits = list(self._edits(text, digests, removed, found, fix=fix, holds_pin=holds_pin))
            if edits:
                found.files[text.path] = text.replace(edits)
        if not only_written:
            found.behind += self._elsewhere(fix)
            self._move_submodules(digests, found, fix=fix)
        return found

    def _edits(
        self, text: Text, digests: Digests, removed: set[str], found: Findings, *, fix: bool, holds_pin: bool
    ) -> Iterator[Replacement]:
        lines, gone = text.lines(), []
        for line, code in self._scope.lines(text):
            here = f"{text.path}, line {line.number}"
            outdated = list(digests.find(code))
            wanted = self._patches_named(text.path, code, removed, holds_pin)
            wanted |= {one.of.patch: holds_pin for one in outdated if one.of.patch and one.of.patch in removed}
            renamed = list(self._renamed(code))
            versions = list(self._versions(code))
            stale = [word for word in self._tracked.stale if word in code]
            if not (outdated or wanted or renamed or versions or stale or (holds_pin and ANY_DIGEST.search(code))):
                continue
            if self._scope.is_unrelated(text.path, line):
                continue
            is_entry = lists.is_entry(lines, line)
            if wanted and is_entry and all(wanted.values()) and "SKIP" not in text.content:
                gone.append(line)  # A list of checksums with SKIP goes by position, so both lists are a person's.
                continue
            for path in wanted:
                found.listed.setdefault(path, []).append(f"{here} still asks for {path}. Remove it there.")
            for one in outdated:
                if fix and holds_pin and (new := one.replacement()):
                    yield Replacement(line.start + one.start, line.start + one.end, new)
                elif one.of.patch not in removed:
                    among = found.stale.setdefault(code[one.start : one.end], []) if one.of.patch else found.behind
                    among.append(f"{here} still has {one.of.what}. Update it. {SILENCE}")
            for start, end, old, new in renamed:
                if fix and (holds_pin or is_entry):
                    yield Replacement(line.start + start, line.start + end, new)
                else:
                    found.stale.setdefault(old, []).append(f"{here} still has {old}. Put {new} in it. {SILENCE}")
            for word in stale:
                found.stale.setdefault(word, []).append(f"{here} still has {word}, which is out of date. {SILENCE}")
            for version, at in versions:
                if self._is_own(text.path, lines, line, at):
                    found.behind.append(f"{here} still has {version}. Add it to `version`, or change it. {SILENCE}")
                elif text.path in self._names.keys.values() and version == self._tracked.series.version:
                    found.todo.append(f"{text.path} still mentions {version} on line {line.number}.")
            if holds_pin and not outdated and self._has_unknown_digest(text.path, line, code):
                found.behind.append(f"{here} has a digest or commit of this project that did not move. {SILENCE}")
        yield from lists.removals(text, gone)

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

    def _patches_named(self, path: str, code: str, removed: set[str], holds_pin: bool) -> dict[str, bool]:
        """The removed patches that the line may name, each with whether it can mean no other file."""
        named = {}
        for name in lists.names_in(code) if removed else ():
            is_distinct = "/" in name or lists.PATCH_NAME.search(name)
            for patch in (patch for patch in removed if is_distinct and lists.may_name(name, patch)):
                others = [
                    other for other in self._namesakes(patch) if other not in removed and lists.may_name(name, other)
                ]
                closest = max((_nearness(path, other) for other in others), default=-1)
                if holds_pin or _nearness(path, patch) >= closest:
                    named[patch] = _nearness(path, patch) > closest
        return named

    def _namesakes(self, patch: str) -> Iterator[str]:
        return (path for path in self._scope.paths if path.endswith(f"/{posixpath.basename(patch)}") and path != patch)

    def _renamed(self, code: str) -> Iterator[tuple[int, int, str, str]]:
        spans = {
            match.span(1): (match[0], posixpath.basename(new))
            for old, new in self.renames.moves.items()
            for match in spelt_out(old).finditer(code)
        }
        return ((*span, *names) for span, names in spans.items())

    def _versions(self, code: str) -> Iterator[tuple[str, int]]:
        """Each old version in the line, with its position. A patch or another file may have it in its name."""
        new = (self._new_version or "").removeprefix(lead(self._new_version or ""))
        for version in self._old_versions:
            for match in mention(version).finditer(code):
                name = (
                    re.split(r"[^\w.+-]", code[: match.start()][-255:])[-1]
                    + re.split(r"[^\w.+-]", code[match.start() :])[0]
                )
                is_file = lists.PATCH_NAME.search(name) or (name in self._file_names and not ARCHIVE.search(name))
                is_number = not words_of(re.sub(r"^v|[\d._-]+", " ", name)) and code[: match.start()][-1:] != "/"
                if (is_number or not is_file) and not (
                    len(new) > len(match[0]) and code.startswith(new, match.start())
                ):
                    yield version, match.start()

    def _is_own(self, path: str, lines: Sequence[Line], line: Line, at: int) -> bool:
        if self._names.own(path, lines, line, at):
            return True
        if path not in self._names.keys.values():
            return False
        code = lists.code_of(line)
        urls = list(URL.finditer(code))
        if url := next((url for url in urls if url.start() <= at < url.end()), None):
            return self._names.occur_in(url[0])
        return bool(GIT_COMMAND.search(code[:at])) and (not urls or self._names.occur_in(code))

    def _has_unknown_digest(self, path: str, line: Line, code: str) -> bool:
        """Such as CURL_SHA256 where upstream is a repository, so that no archive is known."""
        digest = ANY_DIGEST.search(code)
        if not digest or self._report.to == self._tracked.series.version or path not in self._names.keys.values():
            return False
        key = key_before(code, digest.start())
        is_named = self._names.end(key) and bool(DIGEST_WORDS & set(words_of(key)))
        is_unchanged = digest[0].encode() in self._tree.read([path])[path].content
        return is_named and is_unchanged and digest[0] != self._upstream.commit(self._report.to)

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
        words = self._digests({patch.path: None for patch in changed}).words() | set(self._tracked.stale)
        words |= {posixpath.basename(patch.patch.path) for patch in self._report.patches if patch.dropped}
        numbers = {version.removeprefix(lead(version)) or version for version in self._old_versions}
        words |= {
            *numbers,
            *(number.replace(".", "_") for number in numbers),
            *map(posixpath.basename, self.renames.moves),
        }
        return self._scope.holding(words) if words else []

    @cached_property
    def _file_names(self) -> set[str]:
        numbers = [version.removeprefix(lead(version)) for version in self._old_versions]
        paths = (path for path in self._scope.paths if any(number in path for number in numbers))
        return {name for path in paths if not self._scope.excludes(path) for name in path.split("/")}

    @cached_property
    def _source(self) -> Source | None:
        paths = self._scope.paths if self.olds else []
        for old in self.olds:
            with suppress(UsageError):
                return source_in(self._tree, paths, self._scope.excludes, self._report, old, self._upstream)
        return None

    def _release(self, pin: str) -> str | None:
        return self._upstream.release_of(pin) if COMMIT_ID.fullmatch(pin) else pin

    def _commit(self, release: str) -> str | None:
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
