"""Where a recipe's patches are found, and where in the release they apply."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from patchbot import lazy
from patchbot.recipes.core.description import Checksum, Licence, ListedPatch
from patchbot.recipes.core.spans import Span
from patchbot.recipes.patchfiles import load_patch, unpacked_by_name
from patchbot.recipes.yocto.metadata import UNPACKED, Metadata
from patchbot.recipes.yocto.sources import Uri
from patchbot.series import Strip
from patchbot.tree import follow_links, inside

LISTED_PATCH = lazy.regex(r"""file://([^\s"';]{1,255}\.(?:patch|diff))\b[^\s"'\\]*""")
CONDITIONS = {"mindate", "maxdate", "minrev", "maxrev", "rev", "notrev", "minver", "maxver"}


class Layout:
    """The folders of a build: S, where the release is unpacked, and where the other sources are."""

    def __init__(self, metadata: Metadata, sources: Sequence[Uri]) -> None:
        self._work = posixpath.normpath(metadata["S"].shown)
        named, *others = [uri.get("destsuffix") or uri.get("subdir") for uri in sources] or [""]
        if (below := _below(self._work, UNPACKED)) is None:  # The kernel and gcc move their source elsewhere.
            self._work = self._release = "/source"
        else:
            self._release = _joined(UNPACKED, named or below.partition("/")[0])
        folders = (_joined(UNPACKED, folder) for folder in others)
        self._others = [folder for folder in folders if _below(self._release, folder) is None]

    def in_release(self, path: str) -> str | None:
        """For a path from S. None where it belongs to another source, or to none."""
        whole = _joined(self._work, path)
        if "…" in path or any(_below(whole, other) is not None for other in self._others):
            return None
        return _below(whole, self._release)

    def placement(self, folder: str, strip: int) -> tuple[Strip, str] | None:
        """The strip level and the release's folder for a `patchdir`."""
        if self._release == UNPACKED:  # The archive may have a top folder or not.
            return None if folder else ("guess", "")
        if (below := self.in_release(folder)) is not None:
            return strip, below
        above = _below(self._release, _joined(self._work, folder))
        return (strip + above.count("/") + 1, "") if above else None


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _below(path: str, folder: str) -> str | None:
    return path[len(folder) + 1 :] if f"{path}/".startswith(f"{folder}/") else None


def search_path(metadata: Metadata) -> list[str]:
    """The folders in which BitBake looks for local files, in order."""
    folders = f"{metadata.get('FILESEXTRAPATHS').shown}:{metadata['FILESPATH'].shown}".split(":")
    plain = (inside(folder.strip().lstrip("/")) for folder in folders if folder.strip().startswith("/"))
    return [follow_links(metadata.tree, folder) for folder in dict.fromkeys(plain) if folder is not None]


def patch_entries(
    metadata: Metadata, uris: Sequence[Uri], layout: Layout, folders: Sequence[str], strip: int | None
) -> Iterator[ListedPatch | str]:
    """A string is a note on what is not checked."""
    present = {folder: set(metadata.tree.paths(folder)) for folder in folders}
    uses, others = defaultdict(list), _other_mentions(metadata, uris)
    for uri in uris:
        if uri.is_patch:
            uses[uri.address.shown, uri.get("patchdir")].append(uri)
    for uri, *again in uses.values():  # As where two overrides add the same patch.
        name, level = uri.path.shown, uri.get("striplevel", uri.get("pnum", "1"))
        placement = layout.placement(uri.get("patchdir"), int(level)) if re.fullmatch("[0-9]{1,3}", level) else None
        if uri.scheme != "file":
            yield f"Not checked: {posixpath.basename(name)} (it is downloaded)."
        elif not (uri.address.known and placement) or CONDITIONS & uri.parameters.keys():
            yield f"Not checked: {name}, since only the build can tell whether or where it applies."
        else:
            found = _find(metadata, name, present)
            path = found[0] if found else posixpath.join(next(filter(present.get, folders), "files"), name)
            yield from (f"Not checked: {other}, which some machines take in place of {path}." for other in found[1:])
            level_used = placement[0] if strip is None else strip
            patch = load_patch(metadata.tree, name, path, strip=level_used, directory=placement[1])
            mentions = [*(each.written for each in (uri, *again)), *others.pop(name, ())]
            removal = [span.list_item() for span in mentions if span]
            yield ListedPatch(unpacked_by_name(patch), path, removal)
    for name, spans in others.items() if uris else ():
        yield f"Not checked: {name} ({spans[0].where}), since only the build can tell whether it applies."


def _find(metadata: Metadata, name: str, present: dict[str, set[str]]) -> list[str]:
    """The file that the build takes, and then those in the subfolders for machines and distributions."""
    tree, chosen = metadata.tree, metadata.given.get("OVERRIDES")
    subfolders = [*reversed(chosen.split(":") if chosen else []), ""]
    plain = (inside(posixpath.join(folder, sub, name)) for sub in subfolders for folder in present)
    first = next((path for path in plain if path and tree.read([follow_links(tree, path)])), None)
    special = (
        path
        for folder, paths in present.items()
        for path in sorted(path for path in paths if path.endswith(f"/{name}"))
        if posixpath.dirname(home := path.removesuffix(f"/{name}")) == folder and home not in present and not chosen
    )
    return [*filter(None, [first]), *special]


def _other_mentions(metadata: Metadata, uris: Sequence[Uri]) -> dict[str, list[Span]]:
    """By the patch's name. Python may add a patch, and an override may remove one or set all of SRC_URI anew."""
    listed = {(span.file.path, span.start) for uri in uris if (span := uri.written)}
    mentions = defaultdict(list)
    for text in metadata.files.values():
        for line in text.lines():
            for match in LISTED_PATCH.finditer(line.text.partition("#")[0]):
                if (text.path, line.start + match.start()) not in listed:
                    metadata.budget.spend(len(text.content))
                    mentions[match[1]].append(Span.of_line(text, line).part(*match.span()))
    return mentions


def licences(metadata: Metadata, layout: Layout) -> Iterator[Licence]:
    for uri in map(Uri.of, metadata.get("LIC_FILES_CHKSUM").words()):
        if path := uri.scheme == "file" and layout.in_release(uri.path.shown):
            digest = uri.parameters["md5"].span if "md5" in uri.parameters else None
            first, last = (re.fullmatch("[0-9]{1,9}", uri.get(key)) for key in ("beginline", "endline"))
            lines = (int(found[0]) or None if found else None for found in (first, last))
            yield Licence(path, [Checksum("md5", digest)] if digest else [], *lines)
