"""From an easyconfig to the patches that can be checked against the release that its version names."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.parts import Entry, Part, Source
from patchbot.recipes.origin import index_upstream
from patchbot.recipes.patchfiles import load_patch
from patchbot.recipes.probing import probe_for, template_of
from patchbot.series import Patch
from patchbot.settings import UpstreamSettings
from patchbot.tree import Tree, inside

HARMLESS_OPTION = re.compile(r"-[lNfsE]|-F\d+|--(fuzz=\d+|ignore-whitespace|forward|force|binary|reverse)|-R")


class Variant(Struct, frozen=True):
    config: Easyconfig
    index: int
    """Of the part that is tracked, among the easyconfig's parts."""
    patches: dict[int, Patch]
    """Those that are checked, by their positions among that part's entries."""
    unchecked: tuple[str, ...]
    """Each of the other entries of every part, with the reason."""

    @property
    def unchecked_moving(self) -> list[str]:
        """The patches that are not checked although their source goes by the version."""
        return [
            entry.name
            for index, part in enumerate(self.config.parts)
            for position, entry in enumerate(part.entries())
            if follows_version(self.config, part) and not entry.copied
            if index != self.index or position not in self.patches
        ]

    @property
    def part(self) -> Part:
        return self.config.parts[self.index]

    @property
    def source(self) -> Source:
        if not (sources := self.part.sources()):
            raise self.part.version.error(f"the {self.part} has no source")
        return sources[0]

    def upstream(self) -> UpstreamSettings:
        source, version = self.source, self.config.version
        probed = self.config.at_version(probe_for(version)).parts[self.index].sources()[0]
        if not (source.urls or source.repository):
            raise source.term.error(f"nothing says where {source.filename} comes from")
        if not (template := template_of(source.address, probed.address, version)):
            raise source.term.error(f"the address of {source.filename} is not made from the version")
        if source.repository:
            return UpstreamSettings(git=source.repository, tag=template)
        return index_upstream(template) or UpstreamSettings(archive=template)


def follows_version(config: Easyconfig, part: Part) -> bool:
    return part.version.origin is config.parts[0].version.origin or "%(version)s" in part.version.string()


def read_variant(tree: Tree, config: Easyconfig, strip: int | None) -> Variant:
    following = [index for index, part in enumerate(config.parts) if follows_version(config, part)]
    patched = [index for index in following if config.parts[index].listed("patches")]
    sourced = [index for index in following if index or config.parts[0].listed("sources")]
    named = [index for index in sourced if config.parts[index].name.lower() == config.name.lower()]
    tracked = next(iter([*patched, *named, *sourced]), 0)
    patches, unchecked = {}, []
    for index, part in enumerate(config.parts):
        for position, entry in enumerate(part.entries()):
            reason = _why_unchecked(part, entry) if index == tracked else f"it is for the source of the {part}"
            if reason:
                unchecked.append(f"{entry.name} ({reason})")
            else:
                patches[position] = _load(tree, config, part, entry, strip)
    return Variant(config, tracked, patches, tuple(unchecked))


def _why_unchecked(part: Part, entry: Entry) -> str | None:
    if entry.copied:
        return "it is copied, not applied"
    if entry.after_install:
        return "it applies after installation"
    if "://" in entry.name:
        return "it is downloaded"
    if entry.name.endswith((".gz", ".bz2", ".xz")):
        return "it is compressed"
    if not all(HARMLESS_OPTION.fullmatch(option) for option in entry.options.split()):
        return f"it is applied with {entry.options}"
    if _directory(part, entry) is None:
        return "it is applied outside the first source"
    return None


def _directory(part: Part, entry: Entry) -> str | None:
    """The folder of the release in which the patch is applied."""
    try:
        start = ""
        if part.kind == "component":  # Its patches start from `start_dir`, which starts above the unpacked source.
            if "start_dir" not in part.parameters:
                return None
            start = part.fill(part.parameters["start_dir"]).partition("/")[2]
        return inside(posixpath.join(start, part.fill(entry.sourcepath) if entry.sourcepath else ""))
    except UsageError:  # Such as for %(builddir)s.
        return None


def _load(tree: Tree, config: Easyconfig, part: Part, entry: Entry, strip: int | None) -> Patch:
    level = strip if entry.level is None else entry.level
    directory, options = _directory(part, entry) or "", entry.options.split()
    candidates = []
    for folder in _folders(config, entry.alt_location):
        path = posixpath.join(folder, entry.name)
        patch = load_patch(tree, entry.name, path, strip="guess" if level is None else level, directory=directory)
        candidates.append(patch)
        if not patch.problem:
            return structs.replace(patch, binary="--binary" in options, reverse=bool({"-R", "--reverse"} & {*options}))
    return candidates[0]


def _folders(config: Easyconfig, alt_location: str | None) -> Iterator[str]:
    """Beside the easyconfig, then in the package's folder of the tree that it is part of."""
    folder, package = posixpath.dirname(config.text.path), alt_location or config.name
    if not alt_location:
        yield folder
    letter = package[:1].lower() if package[:1].isalpha() else "0"
    parent = posixpath.dirname(folder)
    for root in dict.fromkeys([posixpath.dirname(parent), parent, folder]):
        yield from (posixpath.join(root, letter, package), posixpath.join(root, package), root)
