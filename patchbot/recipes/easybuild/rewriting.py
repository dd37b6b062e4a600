"""A bump as EasyBuild's maintainers make it: new easyconfigs and new patch files beside the old ones."""

import hashlib
import posixpath
from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from patchbot.recipes.changes import check_version
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.easybuild import checksums
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.moving import move
from patchbot.recipes.easybuild.naming import new_paths
from patchbot.recipes.easybuild.parts import Part
from patchbot.recipes.easybuild.reading import Variant
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.series import Series
from patchbot.tree import Tree


class NewEntry(Struct, frozen=True):
    """What a patch's entry becomes. None in its place stands for a drop."""

    name: str
    digest: str | None = None
    """None leaves its checksum as it is."""


def rewrite_variants(tree: Tree, series: Series, variants: Sequence[Variant], bump: Bump) -> Rewrite:
    check_version(bump.version)
    moves = bump.version != series.version
    targets = [v.config.at_version(bump.version).conventional_path if moves else v.config.text.path for v in variants]
    draft, existing = Draft(tree), tree.read(targets) if moves else {}
    draft.todo += (f"{path} exists already and was left as it is." for path in existing)
    contents = {report.patch.path: report.refreshed for report in bump.refreshed if report.refreshed is not None}
    found_at = {real: path for variant in variants for real, path in variant.found_at.items()}
    paths = new_paths(tree, found_at, variants[0].part.name, bump.version, contents)
    dropped = {report.patch.path for report in bump.dropped}

    digests: dict[str, str] = {}
    for variant, target in zip(variants, targets, strict=True):
        if target in existing:
            continue
        entries: dict[int, NewEntry | None] = {}
        for position, patch in variant.patches.items():
            if patch.path in dropped:
                entries[position] = None
            elif patch.path in paths:
                path, digest = paths[patch.path], hashlib.sha256(contents[patch.path]).hexdigest()
                draft.renamed[patch.name] = posixpath.join(posixpath.dirname(patch.name), posixpath.basename(path))
                draft.write(path, contents[patch.path])
                digests[posixpath.basename(path)], entries[position] = (
                    digest,
                    NewEntry(draft.renamed[patch.name], digest),
                )
            elif not patch.problem and _is_stale(variant, position):
                entries[position] = NewEntry(patch.name, hashlib.sha256(patch.content).hexdigest())
                draft.todo.append(f"Review {patch.name}: it had changed since its checksum was taken.")
        moved = move(variant, series, bump, draft, digests) if moves else variant.config
        draft.write(target, _relisted(variant, moved, entries).text.replace())
    checksums.add_to_fallback(draft, posixpath.dirname(targets[0]), digests)
    return structs.replace(draft.rewrite(targets[0]), path=targets[0] if moves else None)


def _is_stale(variant: Variant, position: int) -> bool:
    part, patch = variant.part, variant.patches[position]
    slot = checksums.slot_of(part, part.first_patch_slot() + position, patch.name)
    return bool(slot and slot.value is not None and not checksums.vouches_for(slot, patch.content))


def _relisted(variant: Variant, config: Easyconfig, entries: Mapping[int, NewEntry | None]) -> Easyconfig:
    """Every other entry keeps its file, even where its name is made from the version."""
    for index, part in enumerate(variant.config.parts):
        own = entries if index == variant.index else {}
        # From the end, so that a drop moves none of those yet to be done.
        for position, entry in reversed(list(enumerate(part.entries()))):
            config = _relisted_one(part, config, index, position, own.get(position, NewEntry(entry.name)))
    return config


def _relisted_one(before: Part, config: Easyconfig, index: int, position: int, listed: NewEntry | None) -> Easyconfig:
    part = config.parts[index]
    entry, old_name = part.entries()[position], before.entries()[position].name
    slot_position = part.first_patch_slot() + position
    old_slot = checksums.slot_of(before, slot_position, old_name)
    slot = part.listed("checksums")[slot_position] if old_slot else None
    if listed is None:
        edits = [config.spans.removal(item, old_name) for item in (entry.item, slot) if item]
    else:
        edits = [config.spans.literal(entry.name_term.node, listed.name)] if listed.name != entry.name else []
        if slot and listed.digest:
            edits += checksums.setting(config, slot, old_name, listed.name, listed.digest)
        elif slot and old_slot and (labels := checksums.labels(before, old_slot)) != checksums.labels(part, slot):
            edits += checksums.relabelling(config, slot, labels)
    if not edits:
        return config
    # The result is read back, since one expression may serve several entries.
    edited = config.edited(edits)
    if _lists(edited, index, position if listed else None) != _lists(config, index, position):
        raise entry.item.error(f"the entry for {old_name} is computed or shared, so it cannot be changed alone")
    return edited


def _lists(config: Easyconfig, index: int, without: int | None) -> list[tuple[list[str], list[object]]]:
    """The patches and checksums of every part, less those of one patch."""
    lists = [([entry.name for entry in part.entries()], checksums.values(part)) for part in config.parts]
    if without is not None:
        (names, slots), slot = lists[index], config.parts[index].first_patch_slot() + without
        del names[without : without + 1], slots[slot : slot + 1]
    return lists
