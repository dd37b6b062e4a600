"""The edits of a bump that no recipe makes: to patchbot.yaml, and to the places that its settings point at."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from patchbot.disk.overlay import Overlay
from patchbot.download import Downloads
from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.locations import Located, locate, locate_all
from patchbot.project.tracking import Tracked
from patchbot.project.words import number_of, twin_lines
from patchbot.project.yamlfile import Keys, parse_yaml
from patchbot.recipes.text import as_text, read_text
from patchbot.series import COMMIT_ID
from patchbot.settings import SETTINGS_FILE, SeriesSettings
from patchbot.tree import Tree, inside
from patchbot.upstream import Upstream
from patchbot.upstream.versions import lead, tokens

PATH_KEYS = ("path", "listed_in", "file")


def pin_for(tracked: Tracked, to: str, downloads: Downloads) -> str:
    """The pin as it will read after the bump. Where the build has only a commit, that is the release's commit."""
    pin = tracked.series.version
    if to == pin or not COMMIT_ID.fullmatch(pin) or isinstance(tracked.entry.version, str):
        return to
    return downloads.commit(to) or to


def lagging(tree: Tree, tracked: Tracked, upstream: Upstream) -> dict[str, str]:
    """The places that someone has left on another release than the pin: each as `FILE, line N`, with that release."""
    found = {}
    for place in locate_all(tree, tracked.entry):
        if place.kind == "version" and _number(place.value) != _number(tracked.series.version):
            found[where(place)] = _respelt(place.value, like=tracked.series.version)
        elif place.kind == "commit" and (release := _other_release(place, tracked, upstream)):
            found[where(place)] = release
        elif place.kind == "checksum" and tracked.former:
            with suppress(UsageError):
                release, _ = _checksummed(place, [tracked.series.version, *tracked.former], upstream)
                found |= {where(place): release} if release != tracked.series.version else {}
    return found


def where(place: Located) -> str:
    return (
        f"The submodule {place.text.path}" if place.location.submodule else f"{place.text.path}, line {place.lines[0]}"
    )


def location_edits(tree: Tree, tracked: Tracked, to: str, downloads: Downloads) -> dict[str, bytes]:
    """The files and submodules that hold the version, its commit and its checksums. One file may hold several."""
    pin, files = tracked.series.version, dict[str, bytes]()
    if to == pin and not tracked.former:
        return {}
    new_pin = pin_for(tracked, to, downloads)
    for kind, location in reversed(tracked.entry.locations):  # The version comes last, as a pattern may lean on it.
        place = locate(Overlay.of(tree, files), location, kind)
        if place.kind == "checksum":
            new = _checksum(place, [pin, *tracked.former], new_pin, downloads)
        elif place.kind == "commit":
            new = _commit(to, downloads)[: len(place.value)]
        else:
            new = to if place.value == pin else _respelt(to, like=place.value)
        if new != place.value:
            if problem := twin_lines(place):
                raise UsageError(problem)
            files[place.text.path] = place.replaced_by(new)
            if locate(Overlay.of(tree, files), location, kind).value != new:
                raise UsageError(f"The pattern `{location.pattern}` would not find all of {new} in {place.text.path}")
    return files


def settings_edit(
    tree: Tree, entry: SeriesSettings, version: str | None, moved: Callable[[str], str], renamed: Mapping[str, str]
) -> dict[str, bytes]:
    """patchbot.yaml with the version, the paths and the names of patches moved along, and every other byte kept."""
    renamed = {old: new for old, new in renamed.items() if old in entry.patches and new not in entry.patches}
    moves = any(moved(path) != path for path in (entry.path, *entry.files))
    if not (version or moves or renamed) or (text := read_text(tree, SETTINGS_FILE)) is None:
        return {}
    index = [other.name for other in load_settings(tree).series].index(entry.name)
    values: dict[tuple[str | int, ...], str] = {("series", index, "version"): version} if version else {}
    if moves:
        data = parse_yaml(text).data()
        assert isinstance(data, dict)
        paths = _paths_in(data["series"][index], ("series", index))
        values |= {keys: moved(path) for keys, path in paths if moved(path) != path}
    for keys, value in values.items():
        text = as_text(text.path, parse_yaml(text).with_value(keys, value))
    for old, new in renamed.items():
        text = as_text(text.path, parse_yaml(text).with_key(("series", index, "patches", old), new))
    return {text.path: text.replace()}


def without_names(glob: str, gone: Collection[str]) -> str:
    """`patches/{a,b,c}.patch` less the paths that are `gone`. The last name stays."""
    if not (parts := re.fullmatch(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)", glob)):
        return glob
    before, names, after = parts.groups()
    kept = [name for name in names.split(",") if inside(before + name + after) not in gone]
    return before + (f"{{{','.join(kept)}}}" if kept[1:] else kept[0]) + after if kept else glob


def _paths_in(data: object, keys: Keys) -> Iterator[tuple[tuple[str | int, ...], str]]:
    if isinstance(data, str) and keys[-1] in PATH_KEYS:
        yield tuple(keys), data
    items = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in items:
        yield from _paths_in(value, (*keys, key))


def _commit(version: str, downloads: Downloads) -> str:
    if (commit := version if COMMIT_ID.fullmatch(version) else downloads.commit(version)) is None:
        raise UsageError("A `commit` needs `upstream.git`.")
    return commit


def _other_release(place: Located, tracked: Tracked, upstream: Upstream) -> str | None:
    pin = tracked.series.version
    if (commit := _commit(pin, upstream)).startswith(place.value):
        return None
    for release in tracked.former:
        with suppress(UsageError):
            if _commit(release, upstream).startswith(place.value):
                return release
    if tagged := upstream.release_of(place.value):
        return None if _number(tagged) == _number(pin) else tagged  # The id of its annotated tag will do.
    raise UsageError(
        f"{where(place)} is at commit {place.value[:12]}, but {pin} is {commit[:12]}. "
        "If the build is meant to get that commit, leave out `version`: the commit is then the pin."
    )


def _checksum(place: Located, releases: Sequence[str], to: str, downloads: Downloads) -> str:
    """The new archive's digest, of the kind that an earlier archive shows this one to be."""
    release, kind = _checksummed(place, releases, downloads)
    if release == to or (new := downloads.release_download(to)) is None:
        return place.value
    return new.digests[kind].upper() if place.value.isupper() else new.digests[kind]


def _checksummed(place: Located, releases: Sequence[str], downloads: Downloads) -> tuple[str, str]:
    """The first of the releases whose archive has this checksum, and its kind."""
    names = []
    for release in releases:
        if (archive := downloads.release_download(release)) is None:
            raise UsageError("A `checksum` needs an upstream that has archives: archive, pypi, crate or npm.")
        if kind := next((kind for kind, digest in archive.digests.items() if digest == place.value.lower()), None):
            return release, kind
        names.append(archive.filename)
    raise UsageError(
        f"The checksum in {place.text.path} is not that of {names[0]}. "
        "Check that `upstream` names the archive that the build downloads."
    )


def _number(version: str) -> tuple[str, ...]:
    return tokens(number_of(version))


def _respelt(version: str, like: str) -> str:
    """One place may have v1.2 or 1_2 where another has 1.2."""
    number, separator = number_of(version), re.search(r"(?<=\d)[._-](?=\d)", like)
    own = re.search(r"(?<=\d)[._-](?=\d)", number)
    return lead(like) + (number.replace(own[0], separator[0]) if own and separator else number)
