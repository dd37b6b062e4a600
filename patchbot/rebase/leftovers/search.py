"""Searches the repository for what a bump outdates. Moves what can mean nothing else, and names the rest."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from patchbot import lazy
from patchbot.disk.overlay import Overlay
from patchbot.project.submodules import submodule_urls
from patchbot.project.tracking import Tracked
from patchbot.project.words import is_named_version, number_of
from patchbot.rebase.leftovers.digests import ANY_DIGEST, Digests, FoundDigest, digests_of
from patchbot.rebase.leftovers.files import copies_of_archives, links_to, placeholders
from patchbot.rebase.leftovers.findings import SILENCE, Findings, Reference
from patchbot.rebase.leftovers.numbers import lines_near, sizes_in, split_versions
from patchbot.rebase.leftovers.outdated import Files, Outdated
from patchbot.rebase.leftovers.renames import spelt_out
from patchbot.rebase.leftovers.scope import texts_in
from patchbot.recipes import lists
from patchbot.recipes.folder import ARCHIVE, FolderRecipe
from patchbot.recipes.protocol import Rewrite
from patchbot.recipes.text import Replacement, Text, TextLine, read_text
from patchbot.report import Report
from patchbot.tree import Tree

SHORT_COMMIT = lazy.regex(r"(?i:commit|rev|ref)\W{1,9}((?=[0-9]*[a-f])[0-9a-f]{7,31})\b(?![./-])")
ADDS_SUFFIX = lazy.regex(r"""(?:[\s/"'](?:\$\$?[{(]?\w+[})]?|%s?|\{\w*\})"?|\+ *["']|addsuffix )\.(?:patch|diff)\b""")
"""As in `$name.patch`: the file then lists its patches without their ending."""
ANY_PATCH = lazy.regex(r"\*\.(?:patch|diff)\b")


class Spot(Struct, frozen=True):
    """One line that is searched."""

    text: Text
    lines: Sequence[TextLine]
    line: TextLine
    code: str
    holds_pin: bool
    """Whether its file does."""
    adds_suffix: bool

    @property
    def is_entry(self) -> bool:
        """Of a list that can be edited."""
        return not self.text.path.startswith("../") and lists.is_entry(self.lines, self.line)


class Leftovers:
    def __init__(self, tracked: Tracked, report: Report, outdated: Outdated, tree: Tree) -> None:
        self._tracked, self._report, self._outdated, self._tree = tracked, report, outdated, tree
        self._scope, self._names = outdated.scope, outdated.names
        self._is_plain = isinstance(tracked.recipe, FolderRecipe)

    def search(self, files: Files, rewrite: Rewrite, *, fix: bool = True) -> Findings:
        """`files` are the bump's so far, of which the recipe made `rewrite`."""
        found, tracked = Findings(self._tree, dict(files)), self._tracked
        if not (self._outdated.olds or tracked.stale or self._outdated.patches & set(files)):
            return found
        successors = dict(self._successors(files, rewrite))
        digests = self._outdated.digests({**files, **{old: files[new] for old, new in successors.items()}})
        removed = {path for path in self._outdated.patches - set(successors) if files.get(path, b"") is None}
        moves = self._outdated.renames.moves | {
            old: new for old, new in successors.items() if posixpath.basename(old) != posixpath.basename(new)
        }
        keeps_old_recipe = bool(rewrite.path) and tracked.recipe.path not in files
        for text, holds_pin in self._texts(files, rewrite, only_written=keeps_old_recipe):
            lines, adds_suffix = text.lines(), bool(removed and self._is_plain and ADDS_SUFFIX.search(text.content))
            edits: list[Replacement] = []
            gone: list[TextLine] = []
            spots = [Spot(text, lines, line, code, holds_pin, adds_suffix) for line, code in self._scope.lines(text)]
            self._note_split_versions(spots, found)
            for spot in spots:
                line, code = spot.line, spot.code
                outdated = list(digests.find(code))
                if wanted := self._asks_for(spot, outdated, removed):
                    if self._is_entry(spot, wanted):
                        gone.append(line)
                        continue
                    for path in wanted:
                        found.listed.setdefault(path, []).append(Reference(path, text.path, line))
                edits += self._move_digests(spot, [one for one in outdated if one.of.patch not in removed], found, fix)
                edits += self._move_names(spot, moves, found, fix)
                edits += (sizes := list(self._move_sizes(spot, digests, found, fix)))
                edits += self._move_versions(spot, outdated, found, fix, has_size=bool(sizes))
                edits += self._move_comment(spot, outdated) if fix and holds_pin else ()
                self._note_stale(spot, found, is_known=bool(outdated))
                self._note_spellings(spot, found)
                if removed and removed == self._outdated.patches and self._has_glob(spot):
                    found.todo.append(f"No patch is left. Check that {text.path}, line {line.number} can do without.")
            if edits or gone:
                found.files[text.path] = text.replace([*edits, *lists.removals(text, gone)])
        if not keeps_old_recipe:
            found.behind += self._elsewhere(fix)
            self._move_submodules(digests, found, fix=fix)
            self._check_files(removed, found)
        found.stale = {word: why for word, why in found.stale.items() if why}
        return found

    def _texts(self, files: Files, rewrite: Rewrite, *, only_written: bool) -> Iterator[tuple[Text, bool]]:
        """The files to search, as the bump leaves them, each with whether it holds a pin."""
        written = {path for path, content in files.items() if content is not None and self._scope.has(path)}
        written |= {rewrite.path} if rewrite.path and not only_written else set()  # It would pass for another recipe.
        paths = written if only_written else {*written, *self._outdated.candidates}
        if self._outdated.source:
            paths = paths - (self._outdated.source.files - self._scope.pin_files)
        if self._tracked.series.locked:  # The package manager's files are the recipe's concern.
            paths = paths - {*files, *([rewrite.lock_update.path] if rewrite.lock_update else [])}
        for text in texts_in(Overlay.of(self._tree, files), sorted(paths)):
            yield text, text.path in written or text.path in self._scope.pin_files
        yield from ((text, False) for text in ([] if only_written else self._outdated.outer_texts))

    def _successors(self, files: Files, rewrite: Rewrite) -> Iterator[tuple[str, str]]:
        """The old and the new path of each patch that the recipe moves."""
        written = {posixpath.basename(path): path for path, content in files.items() if content is not None}
        for patch in (result.patch for result in self._report.patches):
            name = posixpath.basename(rewrite.renamed.get(patch.name, patch.path))
            if files.get(patch.path, b"") is None and name in written and written[name] not in self._outdated.patches:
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
        wanted |= dict.fromkeys(
            removed & self._outdated.renames.asked_for.get((spot.text.path, spot.code), set()), True
        )
        for name in lists.names_in(spot.code) if removed else ():
            is_distinct = "/" in name or lists.PATCH_NAME.search(name)
            namesakes = self._by_name.get(posixpath.basename(name), ()) if is_distinct else ()
            meant = [path for path in namesakes if lists.may_name(name, path)]
            if not meant and "://" not in spot.code:  # As in /tmp/fix.patch, where the build has copied it.
                wanted = {path: False for path in removed & {*namesakes} if self._is_nearest(spot, path)} | wanted
            for patch in removed.intersection(meant):
                ours = lists.nearness(spot.text.path, patch)
                theirs = max(
                    (lists.nearness(spot.text.path, other) for other in meant if other not in removed), default=-1
                )
                if spot.holds_pin or ours >= theirs:
                    wanted[patch] = ours > theirs
        for patch in removed.difference(wanted) if spot.adds_suffix else ():
            if any(lists.may_name(name, lists.stem(patch)) for name in lists.names_in(spot.code)):
                wanted[patch] = False
        return {} if wanted and self._is_unrelated(spot) else wanted

    def _is_entry(self, spot: Spot, wanted: Mapping[str, bool]) -> bool:
        """A list in a file that stays named after the old version, as demo-1.9.ebuild does, still builds that."""
        path = self._outdated.renames.moved(spot.text.path)
        is_for_old = not spot.holds_pin and self._outdated.names_old_version(path)
        return all(wanted.values()) and spot.is_entry and not (is_for_old or lists.goes_by_position(spot.text))

    def _move_digests(
        self, spot: Spot, outdated: Sequence[FoundDigest], found: Findings, fix: bool
    ) -> Iterator[Replacement]:
        for one in outdated if outdated and not self._is_unrelated(spot) else ():
            if fix and spot.holds_pin and (new := one.replacement()):
                yield Replacement(spot.line.start + one.start, spot.line.start + one.end, new)
            else:
                among = found.stale.setdefault(spot.code[one.start : one.end], []) if one.of.patch else found.behind
                self._note(among, spot, f"still has {one.of.what}. Update it.")

    def _move_sizes(self, spot: Spot, digests: Digests, found: Findings, fix: bool) -> Iterator[Replacement]:
        """Only beside a digest of the old archive, or of the new one, which has moved already."""
        for size, old in self._outdated.sizes.items():
            spans = list(sizes_in(spot.code, size)) if str(size) in spot.code else []
            near = (replace(spot, code=line.text) for line in lines_near(spot.lines, spot.line)) if spans else ()
            if not any(self._has_archive_digest(other, list(digests.find(other.code))) for other in near):
                continue
            if (new := self._outdated.new_size) == size or self._is_unrelated(spot):
                continue
            if fix and spot.holds_pin and new:
                yield from (Replacement(spot.line.start + a, spot.line.start + b, str(new)) for a, b in spans)
            else:
                self._note(found.behind, spot, f"still has the size of the archive of {old}. Update it.")

    def _note_split_versions(self, spots: Sequence[Spot], found: Findings) -> None:
        by_line = {spot.line: spot for spot in spots} if self._outdated.olds else {}
        for name, parts in split_versions((spot.line, spot.code) for spot in by_line.values()):
            outdated = self._outdated.outdated_part({at: number for at, (_, number) in parts.items()})
            if outdated and "min" not in name.split():
                spot = by_line[parts[outdated[0]][0]]
                if self._names.end(name) if name else spot.text.path in self._names.files:
                    self._note(found.behind, spot, f"still has a part of {outdated[1]}. Change it.")

    def _move_names(self, spot: Spot, moves: Mapping[str, str], found: Findings, fix: bool) -> Iterator[Replacement]:
        named = {
            match.span(1): (match[0], posixpath.basename(new))
            for old, new in moves.items()
            if posixpath.basename(old) in spot.code and self._is_nearest(spot, old)
            for match in spelt_out(old).finditer(spot.code)
        }
        for (start, end), (old, new) in named.items() if named and not self._is_unrelated(spot) else ():
            if fix and (spot.holds_pin or spot.is_entry):
                yield Replacement(spot.line.start + start, spot.line.start + end, new)
            else:
                self._note(found.stale.setdefault(old, []), spot, f"still has {old}. Put {new} in it.")

    def _is_nearest(self, spot: Spot, path: str) -> bool:
        """Whether no file of the same name lies nearer to the line, as another package's patch may."""
        others = self._by_name.get(posixpath.basename(path), ())
        ours = lists.nearness(spot.text.path, path)
        return spot.holds_pin or all(lists.nearness(spot.text.path, other) <= ours for other in others)

    def _move_versions(
        self, spot: Spot, outdated: Sequence[FoundDigest], found: Findings, fix: bool, *, has_size: bool
    ) -> Iterator[Replacement]:
        """Only in the archive's name beside its digest, as `sha256sum` writes them, or beside its size."""
        for version, at, name in self._outdated.versions_in(spot.code):
            old, new = (number_of(text) for text in (version, self._outdated.new_version or ""))
            can_move = fix and spot.holds_pin and new and ARCHIVE.search(name) and spot.code.startswith(old, at)
            if can_move and (has_size or self._has_archive_digest(spot, outdated)) and not self._is_unrelated(spot):
                yield Replacement(spot.line.start + at, spot.line.start + at + len(old), new)
            elif self._names.own(spot.text.path, spot.lines, spot.line, at):
                advice = "Add it to `version`, or change it" if self._is_plain else "Change it"
                self._note(found.behind, spot, f"still has {version}. {advice}.")
            elif is_named_version(spot.code[:at]):
                continue  # Another project's.
            elif spot.text.path in self._names.files and version == self._tracked.series.version:
                mentioned = f"{spot.text.path} still mentions {version} on line {spot.line.number}."
                found.todo += [mentioned] * (not self._is_unrelated(spot))

    def _move_comment(self, spot: Spot, outdated: Sequence[FoundDigest]) -> Iterator[Replacement]:
        """As in `GIT_TAG 1a2b3c4 # v1.0`, where the commit moves."""
        comment, new = spot.line.text[len(spot.code) :], self._outdated.new_version
        versions = list(self._outdated.versions_in(comment)) if comment and new else []
        commit = self._outdated.commit(self._report.to) if versions else None
        has_moved = commit and (commit[:7] in spot.code or any(one.kind == "commit" for one in outdated))
        for version, at, _ in versions if has_moved and not self._is_unrelated(spot) else ():
            if new and comment.startswith(old := number_of(version), at):
                start = spot.line.start + len(spot.code) + at
                yield Replacement(start, start + len(old), number_of(new))

    def _has_archive_digest(self, spot: Spot, outdated: Sequence[FoundDigest]) -> bool:
        if any(not one.of.patch and one.kind != "commit" for one in outdated):
            return True
        digest = ANY_DIGEST.search(spot.code)
        return digest is not None and digest[0].lower() in self._outdated.archive(self._report.to).values()

    def _note_stale(self, spot: Spot, found: Findings, *, is_known: bool) -> None:
        words = [word for word in self._tracked.stale if re.search(rf"{re.escape(word)}(?!\.?\w)", spot.code)]
        words = [word for word in words if self._is_nearest(spot, posixpath.join(self._tracked.recipe.path, word))]
        for word in words or (() if is_known else self._unknown_digests(spot)):
            self._note(found.stale.setdefault(word, []), spot, f"still has {word}, which looks out of date.")

    def _note_spellings(self, spot: Spot, found: Findings) -> None:
        """What a line adds to the version may no longer be right: the folder 1.9 in an address, or a tag's `v`."""
        path = spot.text.path
        for branch, at in self._outdated.branches_in(spot.code) if path in self._names.files else ():
            if self._names.own(path, spot.lines, spot.line, at):
                self._note(found.behind, spot, f"still has {branch}. Change it.")
        if tag := self._outdated.misspelt_tag(spot.code, in_pin_file=spot.holds_pin):
            self._note(found.behind, spot, f"would not find the new tag, which is {tag}. Spell it that way.")

    def _has_glob(self, spot: Spot) -> bool:
        folder = posixpath.basename(self._tracked.recipe.path)
        return bool(ANY_PATCH.search(spot.code)) and (
            spot.holds_pin or folder in lists.WORD.findall(spot.code.replace("/", " "))
        )

    def _unknown_digests(self, spot: Spot) -> Iterator[str]:
        """Such as CURL_SHA256 where upstream is a repository, so that no archive is known."""
        path, to = spot.text.path, self._report.to
        if not (self._outdated.olds and self._names.is_by_settings) or path.startswith("../"):
            return
        match = ANY_DIGEST.search(spot.code) or SHORT_COMMIT.search(spot.code)
        if match and self._names.own_digest(path, spot.lines, spot.line, *match.span(1)):
            patches = (digests_of(patch.content).values() for patch in self._tracked.series.patches)
            current = chain(filter(None, [self._outdated.commit(to), self._outdated.tag_id(to)]), *patches)
            if not any(digest.startswith(match[1]) for digest in current) and self._outdated.predates_pin(
                path, match[1]
            ):
                yield match[1]

    def _elsewhere(self, fix: bool) -> Iterator[str]:
        if self._outdated.source and self._outdated.source.is_behind:
            folder = self._outdated.source.folder or "this repository"
            yield f"The source in {folder} is not yet that of {self._report.to}. Import it."
        yield from self._outdated.renames.blockers
        yield from (f"{old} is still named after the old version." for old in self._outdated.renames.moves if not fix)

    def _check_files(self, removed: set[str], found: Findings) -> None:
        tree, scope = self._tree, self._scope
        for link, patch in links_to(removed, tree, scope) if self._is_plain else ():
            if found.files.get(link, b"") is not None:
                found.listed.setdefault(patch, []).append(Reference(patch, link))
        for path, old in copies_of_archives(self._outdated, tree) if self._is_plain else ():
            found.behind.append(f"{path} is still the archive of {old}. Replace it. {SILENCE}")
        if self._tracked.series.locked:
            found.files |= placeholders(removed, Overlay.of(tree, found.files), scope)

    def _move_submodules(self, digests: Digests, found: Findings, *, fix: bool) -> None:
        """Those that the settings do not name. One at the old release's commit can mean nothing else."""
        for path, url in submodule_urls(self._tree).items() if self._outdated.olds else ():
            link = self._tree.read([path]).get(path)
            if not link or path in self._scope.pin_files or self._scope.excludes(path) or self._scope.is_others(path):
                continue
            commit, new = link.content.decode(errors="replace"), self._outdated.commit(self._report.to)
            if fix and new and any(digests.find(commit)):
                found.files[path] = new.encode()
            elif new not in (commit, None) and (any(digests.find(commit)) or self._names.end(url)):
                found.behind.append(f"The submodule {path} is not at {self._report.to}. Move it. {SILENCE}")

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
