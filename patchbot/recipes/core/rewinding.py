"""Puts back the version that someone changed in a described recipe, and sees what they left behind."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import structs

from patchbot.errors import PatchbotError, UsageError
from patchbot.recipes.core.builds import differing_builds
from patchbot.recipes.core.description import MovedSource, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.recipe import DescribedRecipe
from patchbot.recipes.core.resuming import BegunBump, resumed
from patchbot.recipes.fetching import Wanted, fetch
from patchbot.recipes.origin import mention
from patchbot.recipes.protocol import Bump, Recipe
from patchbot.tree import Tree, read_file


def resume(recipe: DescribedRecipe, former: str, before: Tree | None, bump: Bump) -> Recipe | None:
    undo, former = Draft(recipe.tree), _hashed_version(recipe) or former
    try:
        rewound = _rewound(recipe, undo, former)
    except UsageError:  # As where the recipes of both versions are kept.
        return None
    if before is None and not _pins_release(rewound, bump):
        return None
    if before and _hides_new_patches(recipe, rewound, undo, before):
        return None
    begun = BegunBump(recipe.series.version, before or rewound.tree)
    rewound = structs.replace(rewound, begun=begun)
    description, checksums = recipe.description, list(_old_checksums(recipe, rewound, begun, bump))
    left = [*checksums, *_old_addresses(recipe, rewound, begun, bump), *_old_names(recipe, rewound, undo)]
    is_unbuilt = bump.completes or bool(checksums)
    unrecorded = description.unrecorded(recipe.tree, former)
    if unrecorded and (is_unbuilt or not description.builds_unrecorded):
        left.append(f"The newest entry in {unrecorded}")
    elif not is_unbuilt:
        rewound = structs.replace(rewound, begun=structs.replace(begun, may_be_built=True))
    return resumed(recipe, rewound, undo, left, bump) if left or bump.completes else None


def _hashed_version(recipe: DescribedRecipe) -> str | None:
    """The one whose archive has the checksum, where the pin's has none. It may lie several bumps back."""
    release, pin = recipe.description.sources[0], mention(recipe.series.version)
    first, *rest = map(re.escape, pin.split(release.filename.shown))
    name = re.compile(first + r"(v?\d[\w.+~-]*?)" + r"\1".join(rest))
    found = {match[1] for match in map(name.fullmatch, recipe.description.hashed) if match and not pin.search(match[1])}
    return found.pop() if rest and len(found) == 1 and not release.checksums else None


def _pins_release(recipe: DescribedRecipe, bump: Bump) -> bool:
    """Whether its checksum or commit is that of its version."""
    commit, version = recipe.description.sources[0].commit, recipe.series.version
    fits = (one.fits(bump.downloads.identifiers(version, one.kind)) for one in recipe.identifiers())
    return bool(commit and commit.shown == version) or any(fits)


def _hides_new_patches(recipe: DescribedRecipe, rewound: DescribedRecipe, undo: Draft, before: Tree) -> bool:
    """Whether the old version's folder would take the place of patches that came with the move."""
    used = {patch.path for patch in rewound.series.patches}
    hidden = [patch for patch in recipe.series.patches if not patch.problem and undo.new_path(patch.path) not in used]
    return any(read_file(before, patch.path) != patch.content for patch in hidden)


def _rewound(recipe: DescribedRecipe, undo: Draft, former: str) -> DescribedRecipe:
    """Checksums and commits stay as they are. Only what is named after the version goes back."""
    now = recipe.description
    now.move_version(undo, recipe.series.version, former)
    was = recipe.read_again(undo, former)
    if len(was.sources) != len(now.sources) or was.version.shown == recipe.series.version:
        raise now.error("the version cannot be put back")
    pairs = list(zip(now.sources, was.sources, strict=True))
    if any(new.checksums and old.checksums and _digests(new) != _digests(old) for new, old in pairs):
        raise now.error("both releases have checksums")
    if now.sources[0].checksums:
        now.record_sources(undo, [MovedSource(new, old, None) for new, old in pairs])
    for new, old in zip(now.patches, was.patches, strict=True) if len(now.patches) == len(was.patches) else ():
        recipe.follow_patch(undo, new, old)

    entry = structs.replace(recipe.entry, version=recipe.entry.version and former)
    tree, path = undo.tree(), undo.new_path(recipe.path)
    found = list(recipe.describe(tree, path, entry))
    was = next((each for each in found if each.part == now.part), found[0])
    patches = tuple(each.patch for each in was.patches)
    builds = differing_builds(patches, was.builds, path)
    series = structs.replace(recipe.series, version=former, patches=patches, builds=builds)
    siblings = [each for each in found if each is not was]
    return DescribedRecipe(path, series, was, siblings, tree, entry, recipe.describe)


def _digests(source: Source) -> list[str]:
    return [checksum.span.text for checksum in source.checksums]


def _old_checksums(recipe: DescribedRecipe, rewound: DescribedRecipe, begun: BegunBump, bump: Bump) -> Iterator[str]:
    for old, new in zip(rewound.description.sources, recipe.description.sources, strict=True):
        digest = begun.left_digest(old) if rewound.has_moved(old, new) else None
        if digest and digest.text.lower() not in _true_digests(new, bump, new is recipe.description.sources[0]):
            yield f"The checksum of {new.filename.shown} in {digest.file.path}"


def _old_addresses(recipe: DescribedRecipe, rewound: DescribedRecipe, begun: BegunBump, bump: Bump) -> Iterator[str]:
    """With these, the build gets the old release under the new version."""
    address, former = recipe.description.sources[0].address, rewound.series.version
    if mention(former).search(address.shown) and not mention(bump.version).search(address.shown):
        yield f"The address {address.shown}"
    commit = rewound.description.sources[0].commit
    if commit and commit.span and commit.shown != former and not begun.wrote(commit.span):
        released = bump.downloads.commit(bump.version)
        if released and not released.startswith(commit.shown):
            yield f"The commit {commit.shown[:12]}"


def _true_digests(source: Source, bump: Bump, is_release: bool) -> list[str]:
    """A checksum from before the move may be right, as where it was written in an earlier commit."""
    wanted = Wanted([url.shown for url in source.urls if url.known], source.filename.shown, bump.version)
    with suppress(PatchbotError):
        if download := bump.downloads.release_download(bump.version) if is_release else fetch(bump, wanted):
            return list(download.digests.values())
    return []


def _old_names(recipe: DescribedRecipe, rewound: DescribedRecipe, undo: Draft) -> Iterator[str]:
    """The files and folders that the build no longer finds."""
    now, was = recipe.description, rewound.description
    pairs = zip(was.patches, now.patches, strict=False)
    missed = (old.path for old, new in pairs if new.patch.problem and not old.patch.problem)
    put_back = set(map(undo.new_path, now.versioned))
    paths = [path for path in (*was.versioned, *missed) if path not in put_back]
    return (f"The name of {path}" for path in paths if not path.startswith(tuple(f"{other}/" for other in paths)))
