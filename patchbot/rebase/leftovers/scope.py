"""Which of the repository's files and lines have a say in how one series is built."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.locations import line_matches, locate_all
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.leftovers.digests import ANY_SPELLING, Digests
from patchbot.recipes import is_glob, matches
from patchbot.recipes.folder import ARCHIVE, FolderRecipe
from patchbot.recipes.lists import PATCH_NAME, code_of
from patchbot.recipes.text import Text, TextLine, as_text
from patchbot.settings import SETTINGS_FILE, Location, SeriesSettings
from patchbot.tree import EXECUTABLE, REGULAR, Tree, follow_links, inside

PROSE = lazy.regex(
    r"\.(md|markdown|rst|adoc|asciidoc|org|pod|texi|html?|po|pot|changes|log|svg|ipynb|desktop|[1-8])$"
    r"|\.(metainfo|appdata)\.xml$|(^|/)ISSUE_TEMPLATE/"
    r"|(^|[/.])(readme|change[-_]?log|changes|news|history|release[-_]?notes|authors|copying|copyright|licen[cs]e|todo"
    r"|notice|notes|upgrading|contributing|descr|install\.txt)([.-](?!(sh|mk|ya?ml|json|py|cmake|nix)$)[^/]*)?$"
    r"|(^|/)(docs?|documentation|changelogs?(\.d)?|news(\.d)?)/(?!.*(file|\.(sh|mk|ya?ml|py)|requirements\.txt)$)",
    re.IGNORECASE,
)
C_LIKE = lazy.regex(
    r"(\.([ch](pp|xx)?|cc|hh|mm|rc|rs|go|java|kts?|scala|swift|cs|[cm]?[jt]s|jsonc|json5|gradle|groovy|nix|tf|hcl|proto)"
    r"|(^|/)Jenkinsfile)(\.in)?$"
)
STRING_OR_COMMENT = lazy.regex(
    r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|//.*|(?<![^\s;(){,])(/\*(?=[\s*!])(?:(?!/\*)[\s\S])*?\*/)"""
)
"""The group is a block comment. It stands apart, unlike the globs of a script within a Nix or Groovy string."""
FEW_FILES = 200
"""Up to here, and with a tenth of them to search, reading them is quicker than starting git."""
NOT_OURS = lazy.regex(r"(^|/)(\.patchbot(/|-journal$)|\.pc/|node_modules/)")
RECORDS = lazy.regex(r"(^|/)versions/(.-/[^/]+|baseline)\.json$|(^|/)\.git(ignore|-blame-ignore-revs)$")
"""Old versions stay there: in a vcpkg registry, and where Fedora lists each archive that it ever had."""


class Scope:
    def __init__(self, tracked: Tracked, context: Context) -> None:
        self._tracked = tracked
        self._tree = context.tree
        self._repository = context.repository
        self.pin_files = {follow_links(self._tree, path) for path in tracked.entry.files} | {tracked.recipe.path}
        """The files that hold a pin or list the patches."""
        self._patches = {patch.path for patch in tracked.series.patches}

    @cached_property
    def paths(self) -> list[str]:
        """All that are tracked, and the series' own, which need not be yet."""
        tracked = self._repository.tracked() if self._repository else None
        return sorted({*(self._tree.paths() if tracked is None else tracked), *self._patches})

    def holding(self, words: Collection[str]) -> list[str]:
        """The build's files that may hold any of the words."""
        if len(self.paths) <= FEW_FILES and len(few := self._among(None)) <= FEW_FILES // 10:
            texts, wanted = texts_in(self._tree, few), [word.lower() for word in words]
            return self._among([text.path for text in texts if any(map(text.content.lower().__contains__, wanted))])
        return self._among((self._repository.holding(words) if self._repository else None) if words else ())

    def holding_digests(self, digests: Digests) -> list[str]:
        """In one pass, however many there are."""
        found = self._repository.matching(ANY_SPELLING) if self._repository else None
        return self._among(None if found is None else [path for path, word in found if any(digests.find(word))])

    def texts_at_pin(self) -> Iterator[Text]:
        """The files that hold the pin, and those beside the recipe, such as a file of checksums."""
        return texts_in(self._tree, self._among([path for path in self.paths if posixpath.dirname(path) == self._home]))

    def outer_texts(self, words: Collection[str]) -> list[Text]:
        """Where patchbot.yaml is in a subfolder: the files above it, and the CI's, that hold any of the words."""
        files = self._repository.above(words) if self._repository and words else {}
        return [as_text(path, content) for path, content in files.items() if self.has(path)]

    def _among(self, found: Collection[str] | None) -> list[str]:
        return sorted(filter(self.has, {*(self.paths if found is None else found), *self.pin_files}))

    def has(self, path: str) -> bool:
        is_data = path in self._patches or PATCH_NAME.search(path) or ARCHIVE.search(path)
        return path in self.pin_files or not (is_data or PROSE.search(path) or self.excludes(path))

    def excludes(self, path: str) -> bool:
        """What is patchbot's, upstream's or another series', and what the settings call `unrelated`."""
        if posixpath.basename(path) == SETTINGS_FILE or NOT_OURS.search(path) or RECORDS.search(path):
            return True
        recipe, parts = self._tracked.recipe.path, path.split("/")
        if path != recipe and self._is_recipe_file and _kind(path) == _kind(recipe):
            return True
        if len(parts) == self._home.count("/") + 2 and parts[-1] in self._recipe_names and not _is_under(path, recipe):
            return True
        folders = [parts[:length] for length in range(1, len(parts) + 1)]
        globs = self._unrelated
        if not _is_under(path, self._home):
            if any("/".join(folder) in self._other_series for folder in folders):
                return True
            globs = [*globs, *self._other_globs]
        return any(matches(folder, glob.split("/")) for glob in globs for folder in folders)

    def lines(self, text: Text) -> Iterator[tuple[TextLine, str]]:
        """Each with its code. Without comments and a spec's changelog."""
        lines = takewhile(lambda line: not line.text.startswith("%changelog"), text.lines())
        for line, bare in zip(lines, _without_block_comments(text).lines(), strict=False):
            if (code := code_of(bare)).strip():
                yield line, code

    def is_unrelated(self, path: str, line: TextLine) -> bool:
        silenced = (item for item in self._tracked.entry.unrelated if isinstance(item, Location))
        return (path, line.text) in self._other_pins or any(
            matches(path.split("/"), item.file.split("/")) and line_matches(item.pattern, line.text)
            for item in silenced
        )

    def is_others(self, submodule: str) -> bool:
        return any(path == submodule for path, _ in self._other_pins)

    @cached_property
    def _is_recipe_file(self) -> bool:
        return bool(self._tree.read([self._tracked.recipe.path]))

    @cached_property
    def _recipe_names(self) -> set[str]:
        """Where a packaging system's recipe is a folder: its files, whose namesakes beside it are other recipes'."""
        if self._is_recipe_file or isinstance(self._tracked.recipe, FolderRecipe):
            return set()
        return {name for folder, name in map(posixpath.split, self._tree.paths(self._home)) if folder == self._home}

    @cached_property
    def _home(self) -> str:
        recipe = self._tracked.recipe.path
        return posixpath.dirname(recipe) if self._is_recipe_file else recipe

    @cached_property
    def _unrelated(self) -> list[str]:
        globs = [item for item in self._tracked.entry.unrelated if isinstance(item, str)]
        releases = re.sub(r"\{\w+\}", "*", self._tracked.series.upstream.directory or "")
        return [posixpath.normpath(glob) for glob in [*globs, releases] if glob]

    @cached_property
    def _entries(self) -> Collection[SeriesSettings]:
        with suppress(UsageError):
            return load_settings(self._tree).series
        return [self._tracked.entry]

    @cached_property
    def _other_globs(self) -> list[str]:
        """Apart from the plain paths, of which there may be a thousand."""
        return list(filter(is_glob, self._other_series))

    @cached_property
    def _other_series(self) -> set[str]:
        """Their folders, or globs of them. In a tree of recipes, that is each recipe's."""
        entry, recipe = self._tracked.entry, self._tracked.recipe.path
        paths = [inside(other.path) or "" for other in self._entries if other.name != entry.name]
        if self._tracked.name != entry.name:
            pattern = inside(entry.path) or ""
            is_of_files = self._is_recipe_file and matches(recipe.split("/"), pattern.split("/"))
            paths.append(posixpath.dirname(pattern) if is_of_files else pattern)
        return {path for path in paths if path and not _is_under(self._home, path)}

    @cached_property
    def _other_pins(self) -> set[tuple[str, str]]:
        found = set()
        for entry in self._entries:
            with suppress(UsageError):
                for place in locate_all(self._tree, entry) if entry.name != self._tracked.entry.name else ():
                    found |= {(place.text.path, place.text.lines()[number - 1].text) for number in place.lines}
        return found


def texts_in(tree: Tree, paths: Collection[str]) -> Iterator[Text]:
    """Without links, binary files and those too large to be a build's."""
    for path in paths:
        with suppress(UsageError):
            file = tree.read([path]).get(path)
            if file and file.mode in (REGULAR, EXECUTABLE) and b"\0" not in file.content[:8000]:
                yield as_text(path, file.content)


def _without_block_comments(text: Text) -> Text:
    """Spaces stand in for them. Only where the name tells the language: in a script, `/*` is a glob."""
    if not C_LIKE.search(text.path):
        return text

    def blanked(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0]

    return Text(text.path, STRING_OR_COMMENT.sub(blanked, text.content))


def _kind(recipe: str) -> str:
    """`.spec`, or `APKBUILD`. A general format, such as YAML, tells nothing."""
    name = posixpath.basename(recipe)
    suffix = posixpath.splitext(name)[1]
    return name if suffix in ("", ".yaml", ".yml", ".json", ".toml", ".mk", ".cmake", ".py") else suffix


def _is_under(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")
