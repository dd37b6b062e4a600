"""A package as it stands: its pin, its upstream and its patches."""

import posixpath
import re

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.origin import choose_upstream, index_upstream
from patchbot.recipes.patchfiles import load_patch
from patchbot.recipes.pkgsrc.distfiles import forge_kind, forge_project, release_file, submodules
from patchbot.recipes.pkgsrc.distinfo import Distinfo
from patchbot.recipes.pkgsrc.variables import Variables
from patchbot.recipes.pkgsrc.versions import at_version, pinned_version
from patchbot.recipes.probing import probe_for, template_of
from patchbot.recipes.text import read_text
from patchbot.series import Series, Strip
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.tree import Tree, follow_links, inside

LEFTOVERS = (".orig", ".rej", "~")
UNLISTED = "patch-local-"


class Package(Struct, frozen=True):
    variables: Variables
    distinfo: Distinfo
    patch_folder: str
    series: Series


def read_package(tree: Tree, folder: str, name: str, entry: SeriesSettings) -> Package:
    variables = Variables(tree, folder, entry.variables)
    version = entry.version if isinstance(entry.version, str) else pinned_version(variables)
    distinfo_path = _path(variables, "DISTINFO_FILE")
    if (text := read_text(tree, distinfo_path)) is None:
        raise UsageError(f"{distinfo_path} is missing.")
    distinfo, patch_folder = Distinfo(text), _path(variables, "PATCHDIR")
    present = {posixpath.basename(path) for path in tree.paths(patch_folder) if posixpath.dirname(path) == patch_folder}
    present = {file for file in present if file.startswith("patch-") and not file.endswith(LEFTOVERS)}
    listed = {file for file in distinfo.patches if not file.endswith(LEFTOVERS)}
    applied = listed | {file for file in present if file.startswith(UNLISTED)}
    strip, directory = _placement(variables, entry.strip)
    patches = tuple(
        load_patch(tree, file, posixpath.join(patch_folder, file), strip=strip, directory=directory)
        for file in sorted(applied)
    )
    notes = [
        *(f"Not read, as this repository lacks it: {path}." for path in variables.unread),
        *(f"Ignored, as the build ignores it: {file} is not in {text.path}." for file in sorted(present - applied)),
        *(f"Not checked: {file} (it is downloaded)." for file in variables.possible_words("PATCHFILES")),
    ]
    upstream = choose_upstream(entry.upstream, lambda: _upstream(variables, version))
    series = Series(name, version, upstream, patches, renumber=False, notes=tuple(notes))
    return Package(variables, distinfo, patch_folder, series)


def _path(variables: Variables, name: str) -> str:
    if (path := inside(variables.locate(variables[name], variables.package))) is None:
        raise variables.place(name).error(f"{name} is not in this repository")
    return follow_links(variables.tree, path)


def _placement(variables: Variables, setting: int | None) -> tuple[Strip, str]:
    """The strip level, and the folder of the release in which patches are applied."""
    options = "PATCH_ARGS" if variables.sets("PATCH_ARGS") else "PATCH_STRIP"
    if setting is None:
        if not (levels := re.findall(r"-p ?(\d{1,2})\b", f"{variables['PATCH_STRIP']} {variables[options]}")):
            raise variables.place(options).error("this gives no strip level; set `strip`")
        strip = int(levels[-1])
    else:
        strip = setting
    if not variables.sets("WRKSRC"):
        return strip, ""
    below = inside(posixpath.relpath(posixpath.join("/", variables["WRKSRC"]), variables["WRKDIR"]))
    if below is None:
        raise variables.place("WRKSRC").error("WRKSRC is not below WRKDIR")
    # In WRKDIR itself, paths start with the archive's top folder, if it has one.
    return "guess" if not below and setting is None else strip, below.partition("/")[2]


def _upstream(variables: Variables, version: str) -> UpstreamSettings:
    release, probed = release_file(variables), at_version(variables, version, probe_for(version))
    if not release.urls:
        raise variables.why_empty("MASTER_SITES", f"nothing says where {release.filename} comes from")
    if submodules(variables) and (project := forge_project(variables, "GITHUB")):
        # GitHub's archives lack the submodules, which the repository knows.
        tag = f"GITHUB_{forge_kind(variables, 'GITHUB')}"
        if template := template_of(variables[tag], probed[tag], version):
            return UpstreamSettings(git=f"{project}.git", tag=template.removeprefix("refs/tags/"))
    elif template := template_of(release.address, release_file(probed).address, version):
        return index_upstream(template) or UpstreamSettings(archive=template)
    place = variables.place("GITHUB_TAG" if variables.sets("GITHUB_TAG") else "DISTNAME")
    raise place.error(f"the address of {release.filename} is not made from the version, {version}")
