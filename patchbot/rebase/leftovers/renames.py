"""The files and folders that are named after the version, and that the build finds by it."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce

from patchbot import lazy
from patchbot.project.tracking import Tracked
from patchbot.project.words import number_of, words_of
from patchbot.rebase.leftovers.mentions import ProjectNames, is_number, mention
from patchbot.rebase.leftovers.scope import Scope, texts_in
from patchbot.recipes import is_glob
from patchbot.recipes.folder import ARCHIVE, FolderRecipe
from patchbot.templates import expand
from patchbot.tree import REGULAR, Tree, inside

VARIABLE = r"(\$?\{\{[^{}]*\}\}|[$%#]?\{[^{}]*\}|\$\(\w+\)|[$%]\w+%?|@\w+@)[\"']?"
VOUCHES = lazy.regex(r"\.(asc|sig|sign|minisig|(md5|sha\d+)(sums?)?)$")
"""A signature or a checksum, which holds only for the old release."""


class Renames:
    def __init__(
        self,
        tracked: Tracked,
        tree: Tree,
        scope: Scope,
        names: ProjectNames,
        olds: Sequence[str],
        new: str,
        skip: str | None,
    ) -> None:
        """`skip` is the folder that holds upstream's source, where the repository has it."""
        self._tracked, self._tree, self._scope, self._names = tracked, tree, scope, names
        self.moves: dict[str, str] = {}
        """The new path of each file or folder."""
        self.asked_for: dict[tuple[str, str], set[str]] = {}
        """By a file's path and a line's code, the files that the line names through a variable."""
        self.blockers: list[str] = []
        self._spellings = [(number_of(old), number_of(new)) for old in olds]
        for path, target in self._versioned(skip):
            is_taken = bool(tree.paths(target) or tree.read([target]))
            if ARCHIVE.search(path) or VOUCHES.search(path):
                self.blockers += [f"The build will look for {target}. Add it, in place of {path}."] * (not is_taken)
            elif not is_taken:
                self.moves[path] = target
            elif self._holds_patches(path):
                self.blockers.append(f"The build will take {target}, not {path}, which was checked. Merge the two.")

    def moved(self, path: str) -> str:
        """Also of a glob that names the moved files."""
        plain = inside(path) or path
        for old, new in self.moves.items():
            if f"{plain}/".startswith(f"{old}/"):
                return new + plain.removeprefix(old)
        if is_glob(plain) and any(patch.path in self.moves for patch in self._tracked.series.patches):
            for old, new in self._spellings:
                path = mention(old).sub(new, path)
        return path

    def applied(
        self, files: Mapping[str, bytes | None], modes: Mapping[str, int]
    ) -> tuple[dict[str, bytes | None], dict[str, int]]:
        """A bump's files and their modes, after the moves. Another series moves its own files."""
        below = (path for old in self.moves for path in (old, *self._tree.paths(old)) if not self._scope.excludes(path))
        old = self._tree.read([*below, *(path for path in files if self.moved(path) != path)])
        wanted = {**{path: file.content for path, file in old.items()}, **files}
        special = {**{path: file.mode for path, file in old.items() if file.mode != REGULAR}, **modes}
        return (
            dict.fromkeys(old) | {self.moved(path): content for path, content in wanted.items()},
            {self.moved(path): mode for path, mode in special.items()},
        )

    def _versioned(self, skip: str | None) -> Iterator[tuple[str, str]]:
        is_plain = isinstance(self._tracked.recipe, FolderRecipe)
        for old, new in self._spellings:
            series, found = expand("{major}.{minor}", old), mention(old)
            paths = (path for path in self._scope.paths if old in path or series in path)
            for path in sorted({prefix for file in paths for prefix in _prefixes(file)}):
                folder, name = posixpath.split(path)
                if path == skip or self.moved(path) != path or self._scope.excludes(path):
                    continue
                if not is_plain and (self._holds_patches(path) or path == self._tracked.recipe.path):
                    continue  # A packaging system has its own rules for them.
                if version := found.search(name):
                    before, after = name[: version.start()], name[version.end() :]
                    could_stay = name == expand("{major}.{minor}", new)
                    if self._is_spelt_with_variable(path, before, after) or (not could_stay and self._is_implied(path)):
                        yield path, posixpath.join(folder, before + new + after)
                elif name == series != expand("{major}.{minor}", new) and self._is_implied(path):
                    yield path, posixpath.join(folder, expand("{major}.{minor}", new))

    def _holds_patches(self, path: str) -> bool:
        return any(f"{patch.path}/".startswith(f"{path}/") for patch in self._tracked.series.patches)

    def _is_implied(self, path: str) -> bool:
        """The patches' own folder, which the build must find by the version if it does not spell the name out."""
        if not f"{self._tracked.recipe.path}/".startswith(f"{path}/"):
            return False
        name = spelt_out(path)
        texts = texts_in(self._tree, self._scope.holding([posixpath.basename(path)]))
        return not any(name.search(code) for text in texts for _, code in self._scope.lines(text))

    def _is_spelt_with_variable(self, path: str, before: str, after: str) -> bool:
        """`before` and `after` are the rest of its name. A glob may stand for the end."""
        folder = posixpath.dirname(path)
        start = re.escape(before if words_of(before.removesuffix("v")) else f"{posixpath.basename(folder)}/{before}")
        globs = "|".join(re.escape(after[:length] + "*") for length in range(len(after) + 1))
        end = rf"(?:(?P<whole>{re.escape(after)})(?![\w.*-])|{globs})"
        wanted = re.compile(rf"(?<![\w-]){start if folder or before else ''}[\"']?{VARIABLE}{end}")
        uses = [(line, match) for line, code in self._code.items() for match in wanted.finditer(code)]
        uses = [(line, match) for line, match in uses if self._is_pin(match[1], line[0])]
        for line in (line for line, match in uses if match["whole"] is not None):
            self.asked_for.setdefault(line, set()).add(path)
        return bool(uses)

    def _is_pin(self, variable: str, path: str) -> bool:
        return self._names.is_pin(variable, in_pin_file=path in self._scope.pin_files)

    @cached_property
    def _code(self) -> dict[tuple[str, str], str]:
        """By a file's path and a line's code: that code, with each use of the version written as in a shell."""
        paths = self._scope.holding(self._names.keys) if self._names.keys else self._scope.pin_files
        lines = ((text.path, code) for text in texts_in(self._tree, paths) for _, code in self._scope.lines(text))
        return {line: reduce(_interpolated, self._names.keys, line[1]) for line in lines}


def _interpolated(code: str, key: str) -> str:
    """A program joins the version to a name by `+`, by a format, or as a part of a path."""
    name, use = re.escape(key), f"${{{key}}}"
    if key not in code or not re.search(rf"(?:[%(+,/]\s*){name}\b", code):
        return code
    code = re.sub(rf"""["']\s*\+\s*{name}\b(?:\s*\+\s*["'])?""", use, code)
    code = re.sub(rf"""["']\s*[,/]\s*{name}\b""", f"/{use}", code)
    return re.sub(r"%s|\{0?\}", use, code)


def spelt_out(path: str) -> re.Pattern[str]:
    """Finds the path's last part, as group 1. One that is only a number needs its folder before it, or a `/` after."""
    folder, name = posixpath.split(path)
    if not is_number(name):
        return re.compile(rf"(?<![\w.-])({re.escape(name)})(?![\w.-])")
    if folder:
        return re.compile(rf"(?<![\w.-]){re.escape(posixpath.basename(folder))}/({re.escape(name)})(?![\w.-])")
    return re.compile(rf"(?<![\w-])(?<!\w[./])({re.escape(name)})(?=/)")


def _prefixes(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
