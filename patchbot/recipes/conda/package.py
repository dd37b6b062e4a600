"""One recipe's series: one for all platforms, or one for each set of platforms that get the same patches."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Self

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.conda.rendering import PLATFORMS, Rendering
from patchbot.recipes.core.description import Customs, Licence, ListedPatch, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.ports import (
    HEX,
    Port,
    Unchecked,
    checksums_in,
    follows,
    snapshot_commit,
    unlisted,
    with_comment,
    with_commit,
)
from patchbot.recipes.core.values import Value
from patchbot.recipes.dialects.yaml import Node, emptied, item_removal
from patchbot.recipes.patchfiles import load_patch, never_unpacked
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import read_text
from patchbot.series import Strip, Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

HASHES = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
ALGORITHMS = (*HASHES, *(f"content_{name}" for name in HASHES))
NEXT_ITEM = lazy.regex(r"[ \t]*- +(?!\w+:)")


class PatchedSource(Struct, frozen=True):
    source: Source
    patches: Sequence[tuple[Value, Value]]
    """Each name, and the item as it is written."""
    folder: str


class View(Struct, frozen=True):
    """The recipe on one platform."""

    rendering: Rendering
    version: Value
    listed: Sequence[PatchedSource]
    """The release comes first."""


class CondaPackage(Port, frozen=True, kw_only=True):
    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        super().finish(draft, bump, moved)
        dropped = {report.patch.name for report in bump.dropped}
        draft.replace_all(
            emptied([span for each in self.patches if each.patch.name in dropped for span in each.removal])
        )
        if moved and draft.original.read(["conda-forge.yml"]):
            draft.todo.append("Have conda-smithy render the feedstock's CI files anew.")


def describe(parts: dict[str, dict[str, str]], tree: Tree, path: str, entry: SeriesSettings) -> Iterator[CondaPackage]:
    """`parts` keeps each recipe's series, with a platform for each, as first read: a drop must not regroup them."""
    if not (text := read_text(tree, path)):
        raise UsageError(f"{path} is missing.")
    code = re.sub(r"(?m)^[ \t]*#.*", "", text.content)
    platforms = [platform for platform, sign in PLATFORMS.items() if re.search(sign, code)]
    views = {platform: _view(Rendering(tree, path, platform, entry.variables)) for platform in platforms}
    if path not in parts:
        parts[path] = _parts({name: view for name, view in views.items() if not view.rendering.is_skipped} or views)
    folder = posixpath.dirname(path)
    everywhere = [each for view in views.values() for each in view.listed]
    strays = list(unlisted(tree.paths(folder), [name.shown for each in everywhere for name, _ in each.patches], code))
    for part, platform in parts[path].items():
        view = views.get(platform) or _view(Rendering(tree, path, platform, entry.variables))
        rendering, root = view.rendering, view.rendering.root
        # A bump moves the checksums of all platforms, whichever series it is made for.
        others = {_identity(each.source): each.source for each in everywhere}
        sources = [others.pop(_identity(each.source), each.source) for each in view.listed] + list(others.values())
        strip: Strip = "guess" if entry.strip is None else entry.strip
        patches = [_entry(tree, folder, strip, *patch) for each in view.listed[:1] for patch in each.patches]
        unchecked = [
            Unchecked(posixpath.basename(name.shown), "it is for another source", index)
            for index, each in enumerate(view.listed[1:], 1)
            for name, _ in each.patches
        ]
        unchecked += [
            Unchecked(f"the series for {other}", "it has another source")
            for other in parts[path].values()
            if other in views and _address(views[other]) != _address(view)
        ]
        commit = snapshot_commit(view.version, sources)
        uses_git = rendering.is_meta and sources and not sources[0].urls
        is_mailed = patches and all(re.match(rb"From [\da-f]{40}", each.patch.content) for each in patches)
        tolerance = Tolerance("git am", fuzz=0) if uses_git and is_mailed else Tolerance()
        licences = [
            rendering.value(item) for key in root["about"].every("license_file") for item in rendering.items(key)
        ]
        top = f"{view.listed[0].folder}/".lstrip("/") if view.listed else ""
        named = (rendering.field(root["package"], "name") or rendering.field(root["recipe"], "name")).shown
        package = named if re.fullmatch(r"[\w.+-]+", named) else "{name}"
        yield CondaPackage(
            version=commit or view.version,
            label=view.version if commit else None,
            sources=sources,
            patches=patches,
            unchecked=[*unchecked, *strays],
            # The platforms share patch files, and need not agree on their line numbers.
            customs=Customs(tolerance=tolerance, subject=f"{package} v{{new}}", renumber=len(parts[path]) == 1),
            builds=_builds(rendering, partial(Rendering, tree, path, platform, entry.variables)),
            owned=[folder],
            revision="the build number",
            reset={span: "0" for each in views.values() for span in each.rendering.build_numbers()},
            licences=[
                Licence(each.shown[len(top) :]) for each in licences if each.known and each.shown.startswith(top)
            ],
            links=[rendering.field(root["about"], key).shown for key in ("dev_url", "repository", "home", "homepage")],
            part=part,
        ).with_notes()


def _builds(rendering: Rendering, assuming: Callable[[str], Rendering]) -> Iterator[list[str]]:
    """Of one platform, where its patches also go by something else, such as Python's version."""
    for condition in ["", *rendering.undecided] if rendering.undecided else ():
        yield [name.shown for release in _view(assuming(condition)).listed[:1] for name, _ in release.patches]


def _view(rendering: Rendering) -> View:
    root = rendering.root
    holders = [root, root["cache"], *rendering.items(root["outputs"])]
    nodes = (node for holder in holders for key in holder.every("source") for node in rendering.items(key))
    listed = [_listed(rendering, node) for node in nodes]
    version = rendering.field(root["package"], "version") or rendering.field(root["recipe"], "version")
    # The package's version may be made from upstream's, as 1.2_3 is from 1.2-3.
    spelt = rendering.bound["version"].value if "version" in rendering.bound else Value()
    if (
        spelt
        and spelt.known
        and (not version or not version.known or any(span in version.spans for span in spelt.spans))
    ):
        version = version if version.shown == spelt.shown else spelt
    listed.sort(key=lambda each: (False, not each.patches) if follows(each.source, version) else (True, True))
    return View(rendering, version, listed)


def _listed(rendering: Rendering, node: Node) -> PatchedSource:
    items = (item for key in node.every("patches") for item in rendering.items(key))
    patches = [(name, item.written) for item in items if (name := rendering.value(item))]
    folder = rendering.field(node, "folder", "target_directory").shown.strip("/")
    if git := rendering.field(node, "git_url", "git"):
        ref = rendering.field(node, "git_rev", "git_tag", "tag", "rev")
        commit = ref if HEX.fullmatch(ref.shown) else rendering.field(node, "expected_commit")
        return PatchedSource(
            Source(git=git, commit=commit or None, tag=None if ref is commit else ref), patches, folder
        )
    urls = [rendering.value(item) for item in rendering.items(node["url"])]
    if len(node.every("url")) > 1:
        urls = [rendering.field(node, "url") or Value(*urls[:1])]
    checksums = [each for algorithm in ALGORITHMS for each in checksums_in(algorithm, rendering.field(node, algorithm))]
    saved_as = rendering.field(node, "fn", "file_name") or None
    return PatchedSource(with_commit(Source(urls=urls, name=saved_as, checksums=checksums)), patches, folder)


def _address(view: View) -> str:
    return view.listed[0].source.address.shown if view.listed else ""


def _identity(source: Source) -> tuple[str, ...]:
    return source.address.shown, *(checksum.span.where for checksum in source.checksums)


def _parts(views: dict[str, View]) -> dict[str, str]:
    """The first has no name. Each other is named after its systems, or its platforms where a system is divided."""
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for platform, view in views.items():
        for release in (each for each in view.listed[:1] if each.patches):
            groups[_address(view), *(name.shown for name, _ in release.patches)].append(platform)
    parts: dict[str, str] = {}
    for group in groups.values():
        divided = {platform.partition("-")[0] for platform in views if platform not in group}
        names = (platform if (system := platform.partition("-")[0]) in divided else system for platform in group)
        parts["+".join(dict.fromkeys(names)) if parts else ""] = group[0]
    return parts or {"": next((platform for platform, view in views.items() if view.listed), next(iter(views)))}


def _entry(tree: Tree, folder: str, strip: Strip, name: Value, written: Value) -> ListedPatch:
    path = posixpath.join(folder, name.text)
    # A template's fragments may be written anywhere, but the item ends on its own line.
    last = [fragment.span for fragment in written.fragments if fragment.span][-1:]
    items = [written.span or span for span in last]
    removal = [with_comment(item_removal(item), NEXT_ITEM) for item in items]
    patch = never_unpacked(load_patch(tree, name.shown, path, strip=strip))
    if strip == "guess" and not re.search(rb"(?m)^--- (?!/dev/null)", patch.content):  # No file tells the level.
        patch = structs.replace(patch, strip=int(b"\n+++ b/" in patch.content))
    return ListedPatch(patch, path, removal)
