"""From an easyconfig to the patches that can be checked against the release that its version names."""

import posixpath
from collections.abc import Iterator

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.parts import ListedFile, Part, SourceFile
from patchbot.recipes.origin import index_upstream, mention
from patchbot.recipes.patchfiles import load_patch, unpacked_by_name
from patchbot.recipes.probing import probe_for, template_of
from patchbot.series import Patch
from patchbot.settings import UpstreamSettings
from patchbot.tree import Tree, inside

HARMLESS_OPTION = lazy.regex(r"-[lNfsE]|-F\d+|--(fuzz=\d+|ignore-whitespace|forward|force|binary|reverse)|-R")


class Variant(Struct, frozen=True):
    config: Easyconfig
    index: int
    """Of the part that is tracked, among the easyconfig's parts."""
    patches: dict[int, Patch]
    """Those that are checked, by their positions among that part's entries."""
    found_at: dict[str, str]
    """Where EasyBuild finds each, by its real path. The two differ for a symlink."""
    unchecked: tuple[str, ...]
    """Each of the other entries of every part, with the reason."""

    @property
    def part(self) -> Part:
        return self.config.parts[self.index]

    @property
    def source(self) -> SourceFile:
        if not (sources := self.part.sources()):
            raise self.part.version.error(f"the {self.part} has no source")
        return sources[0]

    def at_version(self, version: str) -> Easyconfig:
        """Also where the tracked source spells the version out."""
        moved, old = self.config.at_version(version), mention(self.config.version)
        term = self.source_in(moved).term
        if self.source_in(moved).address != self.source.address or not moved.spans.is_literal(term.origin):
            return moved
        return moved.edited([moved.spans.literal(term.origin, old.sub(version, term.string()))])

    def source_in(self, other: Easyconfig) -> SourceFile:
        """The same source in the easyconfig at another version."""
        if _shape(other) != _shape(self.config):
            raise self.part.version.error("the version decides which sources and patches there are")
        return structs.replace(self, config=other).source

    def upstream(self) -> UpstreamSettings:
        source, version = self.source, self.config.version
        if not (source.urls or source.repository):
            raise source.term.error(f"nothing says where {source.filename} comes from")
        probed = self.source_in(self.at_version(probe_for(version)))
        if not (template := template_of(source.address, probed.address, version)):
            raise source.term.error(f"the address of {source.filename} is not made from the version")
        if source.repository:
            return UpstreamSettings(git=source.repository, tag=template)
        links = tuple(str(term.value) for name, term in self.config.parameters.items() if name == "homepage")
        return index_upstream(template) or UpstreamSettings(archive=template, links=links)


def read_variant(tree: Tree, config: Easyconfig, strip: int | None) -> Variant:
    tracked = _tracked_part(config)
    patches, found_at, unchecked = {}, {}, []
    for index, part in enumerate(config.parts):
        for position, entry in enumerate(part.entries()):
            if reason := _why_unchecked(part, entry) if index == tracked else f"it is for the source of the {part}":
                unchecked.append(f"{entry.name} ({reason})")
            else:
                path = _find(tree, config, entry)
                patches[position] = _load(tree, path, part, entry, strip)
                found_at[patches[position].path] = path
    return Variant(config, tracked, patches, found_at, tuple(unchecked))


def _tracked_part(config: Easyconfig) -> int:
    """Among those that go by the easyconfig's version: the first with patches, else the one that it is named after."""
    package = config.parts[0]
    following = {
        index: part
        for index, part in enumerate(config.parts)
        if part.version.origin is package.version.origin or part.version.value == "%(version)s"
        if part is not package or package.listed("sources") or package.listed("patches")
    }
    patched = [index for index, part in following.items() if part.listed("patches")]
    named = [index for index, part in following.items() if part.name.lower() == package.name.lower()]
    return next(iter([*patched, *named, *following]), 0)


def _shape(config: Easyconfig) -> list[tuple[int, int]]:
    return [(part.first_patch_slot(), len(part.entries())) for part in config.parts]


def _why_unchecked(part: Part, entry: ListedFile) -> str | None:
    if entry.copied:
        return "it is copied, not applied"
    if entry.after_install:
        return "it applies after installation"
    if "://" in entry.name:
        return "it is downloaded"
    if not all(HARMLESS_OPTION.fullmatch(option) for option in entry.options.split()):
        return f"it is applied with {entry.options}"
    if _directory(part, entry) is None:
        return "it is applied outside the first source"
    return None


def _directory(part: Part, entry: ListedFile) -> str | None:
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


def _load(tree: Tree, path: str, part: Part, entry: ListedFile, strip: int | None) -> Patch:
    level, options = strip if entry.level is None else entry.level, set(entry.options.split())
    patch = unpacked_by_name(load_patch(tree, entry.name, path, strip="guess" if level is None else level))
    is_unguessable = level is None and not patch.content.strip()
    return structs.replace(
        patch,
        problem=patch.problem or (f"{path} is empty, so EasyBuild needs its level." if is_unguessable else None),
        directory=_directory(part, entry) or "",
        binary="--binary" in options,
        reverse=bool({"-R", "--reverse"} & options),
    )


def _find(tree: Tree, config: Easyconfig, entry: ListedFile) -> str:
    paths = [posixpath.join(folder, entry.name) for folder in _folders(config, entry.alt_location)]
    return next((path for path in paths if not load_patch(tree, entry.name, path).problem), paths[0])


def _folders(config: Easyconfig, alt_location: str | None) -> Iterator[str]:
    """Beside the easyconfig, then in the package's folder of the tree that it is part of."""
    folder, package = posixpath.dirname(config.text.path), alt_location or config.name
    if not alt_location:
        yield folder
    letter = package[:1].lower() if package[:1].isalpha() else "0"
    parent = posixpath.dirname(folder)
    for root in dict.fromkeys([posixpath.dirname(parent), parent, folder]):
        yield from (posixpath.join(root, letter, package), posixpath.join(root, package), root)
