"""The edits of a bump that no recipe makes: to patchbot.yaml, and to the files that its settings point at."""

import re
from collections.abc import Iterator

from patchbot.disk.overlay import Overlay
from patchbot.download import Downloads
from patchbot.errors import UsageError
from patchbot.project.config import settings_in
from patchbot.project.locations import locate
from patchbot.project.tracking import Tracked
from patchbot.project.yamlfile import parse_yaml
from patchbot.recipes.protocol import Rewrite
from patchbot.recipes.text import as_text, read_text
from patchbot.settings import SETTINGS_FILE, Location
from patchbot.tree import Tree, follow_links

COMMENT = re.compile(r"(?:^|\s)#")
FETCHED = re.compile(r"://\S+|\bgit\s.*")


def settings_edit(tree: Tree, tracked: Tracked, to: str, rewrite: Rewrite) -> dict[str, bytes]:
    """patchbot.yaml with the version, the path and the names of patches moved along, and every other byte kept."""
    entry = tracked.entry
    values = {}
    if entry.version == tracked.series.version != to:
        values["version"] = to
    if rewrite.path and follow_links(tree, entry.path) == tracked.recipe.path:
        values["path"] = rewrite.path
    renamed = {old: new for old, new in rewrite.renamed.items() if old in entry.patches and new not in entry.patches}
    if not (values or renamed) or (text := read_text(tree, SETTINGS_FILE)) is None:
        return {}
    file = parse_yaml(text)
    index = [other.name for other in settings_in(file).series].index(entry.name)
    for key, value in values.items():
        file = parse_yaml(as_text(text.path, file.with_value(("series", index, key), value)))
    for old, new in renamed.items():
        file = parse_yaml(as_text(text.path, file.with_key(("series", index, "patches", old), new)))
    return {text.path: file.text.replace()}


def new_checksum(tree: Tree, tracked: Tracked, to: str, downloads: Downloads) -> str | None:
    """The new archive's digest, of the kind that the pinned archive shows the `checksum` to be."""
    location, pin = tracked.entry.checksum, tracked.series.version
    if location is None or to == pin:
        return None
    current = locate(tree, location, "checksum").value.lower()
    old, new = downloads.release_download(pin), downloads.release_download(to)
    if old is None or new is None:
        raise UsageError("A `checksum` needs an upstream that has archives: archive, pypi or crate.")
    kind = next((kind for kind, digest in old.digests.items() if digest == current), None)
    if kind is None:
        raise UsageError(
            f"The checksum in {location.file} is not that of {old.filename}. "
            "Check that `upstream` names the archive that the build downloads."
        )
    return new.digests[kind]


def location_edits(tree: Tree, tracked: Tracked, to: str, digest: str | None) -> dict[str, bytes]:
    """The files that hold the checksum and the version, which may be one and the same."""
    entry, files = tracked.entry, {}
    if entry.checksum and digest:
        found = locate(tree, entry.checksum, "checksum")
        files[found.text.path] = found.replaced_by(digest.upper() if found.value.isupper() else digest)
    if isinstance(entry.version, Location) and to != tracked.series.version:
        found = locate(Overlay.of(tree, files), entry.version, "version")
        files[found.text.path] = found.replaced_by(to)
        if locate(Overlay.of(tree, files), entry.version, "version").value != to:
            raise UsageError(f"The pattern `{entry.version.pattern}` would not find all of {to} in {found.text.path}")
    return files


def leftover_mentions(files: dict[str, bytes], pin: str) -> Iterator[str]:
    """The lines that a person should look at. Refuses where the build would go on fetching the old release."""
    mention = re.compile(rf"(?<![0-9])(?<![0-9]\.){re.escape(pin)}(?!\.?[0-9])")
    for path, content in files.items():
        for line in as_text(path, content).lines():
            code = COMMENT.split(line.text, maxsplit=1)[0]
            if any(mention.search(fetched) for fetched in FETCHED.findall(code)):
                raise UsageError(
                    f"{path}, line {line.number} would still fetch {pin}. Let it use the version that `pattern` finds."
                )
            if mention.search(code):
                yield f"{path} still mentions {pin} on line {line.number}."
