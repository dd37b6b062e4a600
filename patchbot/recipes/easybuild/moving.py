"""An easyconfig at another version, with a fresh checksum for every source that this changes."""

import ast
import posixpath
from collections.abc import Collection, Iterator, Mapping
from itertools import zip_longest

from patchbot.download import Download
from patchbot.errors import UsageError
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.easybuild import checksums
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.parts import Part, SourceFile
from patchbot.recipes.easybuild.reading import Variant
from patchbot.recipes.fetching import Wanted, fetch, fetch_release
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import Replacement
from patchbot.series import Series


def move(variant: Variant, series: Series, bump: Bump, draft: Draft, digests: dict[str, str]) -> Easyconfig:
    """Adds those of the new sources to `digests`, by name."""
    old, new = variant.config, variant.at_version(bump.version)
    if (source := variant.source).address == variant.source_in(new).address:
        raise source.term.error("this source does not go by the version, so the build would fetch the old release")
    changed, pinned = list(_changed_sources(old, new)), str(checksums.values(variant.part)[:1])
    fetched: dict[str, Download | None] = {}  # By name, as EasyBuild keeps them: several parts may share a file.
    slots = {}
    for index, position, before, after in changed:
        wanted = Wanted(after.urls, posixpath.basename(after.download_name), new.parts[index].templates["version"])
        if after.filename not in fetched and not after.repository:  # Only EasyBuild can pack a source from git.
            is_release = (index, position) == (variant.index, 0)
            fetched[after.filename] = fetch_release(series, bump, wanted, pinned) if is_release else fetch(bump, wanted)
        if download := fetched.get(after.filename):
            if wanted.is_respelt(download):
                new = new.edited([_respelling(new, new.parts[index], after, download.filename)])
                after = new.parts[index].sources()[position]
            digests[after.filename] = download.digests["sha256"]
        old_slot = checksums.slot_of(old.parts[index], position, before.filename)
        is_hashed = old_slot is not None and old_slot.value is not None  # A recipe may choose to go without.
        if not download:
            remaining = draft.blockers if is_hashed else draft.todo
            remaining.append(f"Run `eb --inject-checksums --force`: patchbot cannot get {after.filename} to hash it.")
        if old_slot and (download or is_hashed):
            slots[index, position] = digest = digests.get(after.filename, checksums.PLACEHOLDER)
            slot = new.parts[index].listed("checksums")[position]
            new = new.edited(checksums.setting(new, slot, before.filename, after.filename, digest))
            if len(checksums.labels(old.parts[index], old_slot)) > 1:
                draft.todo.append(f"Add the checksums of the alternatives to {after.filename}, as for other CPUs.")
    _confirm(old, new, slots)
    draft.todo += _reviews(variant, {index for index, *_ in changed})
    return new


def _confirm(old: Easyconfig, new: Easyconfig, digests: Mapping[tuple[int, int], str]) -> None:
    """Reads the checksums back, since one expression may serve several slots."""
    for index, (part, moved) in enumerate(zip(old.parts, new.parts, strict=True)):
        for position, (before, after) in enumerate(zip_longest(checksums.values(part), checksums.values(moved))):
            slot = index, position
            if not (digests[slot] in str(after) if slot in digests else before == after):
                raise part.parameters["checksums"].error("these checksums are computed or shared, so cannot be changed")


def _reviews(variant: Variant, moved_parts: Collection[int]) -> Iterator[str]:
    config = variant.config
    at_risk = [
        entry.name
        for index in sorted(moved_parts)
        for position, entry in enumerate(config.parts[index].entries())
        if not entry.copied and (index != variant.index or position not in variant.patches)
    ]
    if at_risk:
        yield f"Check these by hand, for their source has moved too: {', '.join(at_risk)}."
    if "crates" in config.parameters:
        yield "Update `crates` and their checksums from the new release's Cargo.lock."
    if config.skipped:
        yield f"Review the branch at line {config.skipped[0].lineno} of {config.text.path}: it was copied as it is."
    yield "Review the dependencies and extensions: they are as they were for the old version."


def _changed_sources(old: Easyconfig, new: Easyconfig) -> Iterator[tuple[int, int, SourceFile, SourceFile]]:
    for index, (part, moved) in enumerate(zip(old.parts, new.parts, strict=True)):
        try:
            pairs = list(zip(part.sources(), moved.sources(), strict=False))
        except UsageError:
            if part.templates["version"] != moved.templates["version"]:
                raise
            continue  # A source that is pinned apart need not be understood.
        for position, (before, after) in enumerate(pairs):
            if before.filename != after.filename or before.address != after.address:
                yield index, position, before, after


def _respelling(config: Easyconfig, part: Part, source: SourceFile, filename: str) -> Replacement:
    template = filename.replace(part.templates["version"], "%(version)s")
    if source.term is not part.version and not part.inherits(source.term):
        return config.spans.literal(source.term.node, template)
    options = part.own and part.own.origin
    if not (isinstance(options, ast.Dict) and options.keys and options.keys[0]):
        raise source.term.error(f"the new release's file is {filename}, which this cannot be changed to")
    if part.kind == "extension" and "sources" not in part.parameters:
        return config.spans.field_before(options.keys[0], "source_tmpl", template)
    return config.spans.field_before(options.keys[0], "sources", [template])
