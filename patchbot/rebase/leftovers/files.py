"""What a bump outdates that is no line of text: a link to a patch, a copy of the archive, an emptied folder."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from patchbot.errors import UsageError
from patchbot.rebase.leftovers.outdated import Outdated
from patchbot.rebase.leftovers.scope import Scope, texts_in
from patchbot.recipes.folder import ARCHIVE, PLACEHOLDER
from patchbot.recipes.lists import PATCH_NAME, may_name, names_in
from patchbot.tree import Tree, follow_links, read_file


def links_to(patches: Collection[str], tree: Tree, scope: Scope) -> Iterator[tuple[str, str]]:
    """Each symlink to one of the patches, as another platform's folder may have, and that patch."""
    for path in filter(PATCH_NAME.search, scope.paths if patches else ()):
        with suppress(UsageError):
            if not scope.excludes(path) and (real := follow_links(tree, path)) != path and real in patches:
                yield path, real


def copies_of_archives(outdated: Outdated, tree: Tree) -> Iterator[tuple[str, str]]:
    """Each with its release. One that has a version in its name is found by that."""
    for path in filter(ARCHIVE.search, outdated.scope.paths if outdated.olds else ()):
        if outdated.scope.excludes(path) or re.search(r"\d[._]\d", posixpath.basename(path)):
            continue
        for old in outdated.olds:
            with suppress(UsageError):
                digest = outdated.archive(old).get("sha256")
                if digest and digest == hashlib.sha256(read_file(tree, path) or b"").hexdigest():
                    yield path, old


def placeholders(removed: Collection[str], after: Tree, scope: Scope) -> dict[str, bytes]:
    """git has no empty folders, so `COPY patches patches` in a Dockerfile would fail after the last drop."""
    return {
        posixpath.join(folder, PLACEHOLDER): b""
        for folder in set(map(posixpath.dirname, removed))
        if folder and not after.paths(folder) and _is_copied(folder, after, scope)
    }


def _is_copied(folder: str, tree: Tree, scope: Scope) -> bool:
    texts = texts_in(tree, scope.holding([posixpath.basename(folder)]))
    commands = (code for text in texts for _, code in scope.lines(text) if re.search(r"\b(COPY|ADD|cp)\s", code))
    return any(may_name(name.rstrip("/"), folder) for code in commands for name in names_in(code))
