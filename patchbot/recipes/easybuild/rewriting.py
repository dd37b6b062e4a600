"""A bump as EasyBuild's maintainers make it: new easyconfigs and new patch files beside the old ones."""

import hashlib
import posixpath
from collections.abc import Mapping, Sequence

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.easybuild import checksums
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.moving import Moved, move
from patchbot.recipes.easybuild.naming import new_paths
from patchbot.recipes.easybuild.reading import Variant
from patchbot.recipes.easybuild.terms import Budget
from patchbot.recipes.probing import check_version
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.series import Series
from patchbot.tree import Tree


class Listed(Struct, frozen=True):
    """What a patch's entry becomes. None in its place stands for a drop."""

    name: str
    digest: str | None = None
    """None leaves its checksum as it is."""


def rewrite_variants(tree: Tree, series: Series, variants: Sequence[Variant], bump: Bump) -> Rewrite:
    check_version(bump.version)
    moves = bump.version != series.version
    targets = [v.config.at_version(bump.version).conventional_path if moves else v.config.text.path for v in variants]
    existing = tree.read(targets) if moves else {}
    todo = [f"{path} exists already and was left as it is." for path in existing]
    contents = {report.patch.path: report.refreshed for report in bump.refreshed if report.refreshed is not None}
    found_at = {real: path for variant in variants for real, path in variant.found_at.items()}
    paths = new_paths(tree, found_at, variants[0].part.name, bump.version, contents)
    dropped = {report.patch.path for report in bump.dropped}

    files: dict[str, bytes] = {}
    renamed: dict[str, str] = {}
    digests: dict[str, str] = {}
    for variant, target in zip(variants, targets, strict=True):
        if target in existing:
            continue
        fates: dict[int, Listed | None] = {}
        for position, patch in variant.patches.items():
            if patch.path in dropped:
                fates[position] = None
            elif patch.path in paths:
                path, digest = paths[patch.path], hashlib.sha256(contents[patch.path]).hexdigest()
                renamed[patch.name] = posixpath.join(posixpath.dirname(patch.name), posixpath.basename(path))
                files[path], digests[posixpath.basename(path)] = contents[patch.path], digest
                fates[position] = Listed(renamed[patch.name], digest)
            elif not patch.problem and _is_stale(variant, position):
                fates[position] = Listed(patch.name, hashlib.sha256(patch.content).hexdigest())
                todo.append(f"Review {patch.name}: it had changed since its checksum was taken, and now has a new one.")
        moved = move(variant, bump) if moves else Moved(variant.config, {}, [])
        files[target] = _relisted(variant, moved.config, fates).text.replace()
        digests |= moved.digests
        todo += moved.todo
    files |= checksums.fallback_edit(tree, posixpath.dirname(targets[0]), digests)
    return Rewrite(files, renamed, targets[0] if moves else None, tuple(dict.fromkeys(todo)))


def _is_stale(variant: Variant, position: int) -> bool:
    part, patch = variant.part, variant.patches[position]
    slot = checksums.slot_of(part, part.first_patch_slot() + position, patch.name)
    return bool(slot and slot.value is not None and not checksums.vouches_for(slot, patch.content))


def _relisted(variant: Variant, config: Easyconfig, fates: Mapping[int, Listed | None]) -> Easyconfig:
    """Every other entry keeps its file, even where its name is made from the version."""
    expected = []
    for index, part in enumerate(variant.config.parts):
        entries = part.entries()
        own = fates if index == variant.index else {}
        wanted = [own.get(position, Listed(entry.name)) for position, entry in enumerate(entries)]
        for position in reversed(range(len(entries))):  # So that a drop moves none of those yet to be done.
            config = _relisted_one(variant.config, config, index, position, wanted[position])
        expected.append([listed for listed in wanted if listed])
    _confirm(config, expected)
    return config


def _relisted_one(old: Easyconfig, config: Easyconfig, index: int, position: int, listed: Listed | None) -> Easyconfig:
    before, part = old.parts[index], config.parts[index]
    if position >= len(entries := part.entries()):
        raise before.version.error(f"the {part} shares its list of patches with another, so it cannot be changed")
    entry, old_name = entries[position], before.entries()[position].name
    slot_position = part.first_patch_slot() + position
    old_slot = checksums.slot_of(before, slot_position, old_name)
    slot = part.listed("checksums")[slot_position] if old_slot else None
    if listed is None:
        return config.edited(config.spans.removal(item, old_name) for item in (entry.item, slot) if item)
    edits = [config.spans.literal(entry.name_term.node, listed.name)] if listed.name != entry.name else []
    if slot and listed.digest:
        edits += checksums.setting(config, slot, old_name, listed.name, listed.digest)
    elif slot and old_slot and (labels := checksums.labels(before, old_slot)) != checksums.labels(part, slot):
        edits += checksums.relabelling(config, slot, labels)
    return config.edited(edits) if edits else config


def _confirm(config: Easyconfig, expected: Sequence[Sequence[Listed]]) -> None:
    """Reads the result back: an expression that was edited may serve more than one entry."""
    for part, wanted in zip(config.parts, expected, strict=True):
        if [entry.name for entry in part.entries()] != [listed.name for listed in wanted]:
            raise UsageError(f"{config.text.path}: the patches of the {part} are computed, so they cannot be changed.")
        for position, listed in enumerate(wanted, part.first_patch_slot()):
            slot = checksums.slot_of(part, position, listed.name)
            if slot and listed.digest and listed.digest not in str(Budget().plain(slot)):
                raise slot.error(f"the checksum of {listed.name} is computed, so it cannot be changed")
