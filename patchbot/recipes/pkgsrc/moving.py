"""A package at another version, with fresh checksums for every distfile that this changes."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from patchbot.download import Download
from patchbot.errors import UsageError
from patchbot.recipes.changes import check_version
from patchbot.recipes.fetching import Wanted, fetch, fetch_release
from patchbot.recipes.origin import mention
from patchbot.recipes.pkgsrc.distfiles import COMMIT, Distfile, distfiles, release_file, submodules
from patchbot.recipes.pkgsrc.distinfo import distfile_lines
from patchbot.recipes.pkgsrc.infrastructure import DEFAULTS
from patchbot.recipes.pkgsrc.makefile import Statement
from patchbot.recipes.pkgsrc.package import Package
from patchbot.recipes.pkgsrc.variables import Variables
from patchbot.recipes.pkgsrc.versions import at_version, edited
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import Replacement

DEPENDENCY = re.compile(r"\.crate$|_@v_")
"""A crate or a Go module, whose version is the package's only by chance."""
GAP = r"(?:\s|\\(?=\r?\n))+"


class Moved(Struct, frozen=True):
    files: dict[str, bytes | None] = {}
    distinfo: dict[str, list[str]] = {}
    """The new lines of each distfile that changes, by its old name."""
    todo: list[str] = []


def move(package: Package, bump: Bump) -> Moved:
    check_version(bump.version)
    old, pin = package.variables, package.series.version
    new = at_version(old, pin, bump.version)
    _confirm(package, new, bump.version)
    new = edited(new, _revision_removals(new))
    todo = ["Build the package to check PLIST, and review its dependencies."]
    new = edited(new, _submodule_edits(new, pin, bump, todo))
    files: dict[str, bytes | None] = {path: text.replace() for path, text in new.edited.items()}
    return Moved(files, _distinfo_changes(package, new, bump), [*todo, *_reviews(package, new)])


def _confirm(package: Package, new: Variables, version: str) -> None:
    old, pin = package.variables, package.series.version
    if release_file(old).address == release_file(new).address:
        raise old.place("DISTNAME").error(f"{pin} is not spelt out here, so the build would fetch the old release")
    if old["PKGBASE"] != new["PKGBASE"] or old["PKGVERSION_NOREV"] == new["PKGVERSION_NOREV"]:
        raise old.place("PKGNAME").error(f"the name does not follow the version: {version} would be {new['PKGNAME']}")
    for patch in package.series.patches:
        tops = re.findall(r"^\+\+\+ (?:\./)?([^/\s]+)/", patch.content.decode(errors="replace"), re.MULTILINE)
        if patch.strip == "guess" and any(map(mention(pin).search, tops)):
            raise old.place("WRKSRC").error(f"{patch.name} names the folder of {pin}; make that folder the WRKSRC")


def _revision_removals(variables: Variables) -> Iterator[tuple[Statement, Replacement]]:
    for _, statement in variables.assignments("PKGREVISION"):
        if posixpath.dirname(statement.text.path) == variables.package or statement.text.path in variables.edited:
            yield statement, Replacement(statement.start, statement.end)


def _submodule_edits(
    variables: Variables, pin: str, bump: Bump, todo: list[str]
) -> Iterator[tuple[Statement, Replacement]]:
    """Each submodule follows the release, since that is where the patches inside it were checked."""
    for module in submodules(variables):
        before, after = (bump.downloads.submodule_commit(version, module.place) for version in (pin, bump.version))
        if after is None:
            todo.append(f"Review {module.place} in GITHUB_SUBMODULES: no such submodule was found in the new release.")
        elif after != before:
            if COMMIT.match(module.tag) and not (before or "").startswith(module.tag):
                todo.append(f"Review {module.place}: it was pinned to {module.tag}, not as in the old release.")
            account, project, tag, place = map(re.escape, (module.account, module.project, module.tag, module.place))
            row = re.compile(GAP.join([account, project, f"({tag})", place]) + r"(?![^\s\\])")
            found = [(s, m) for _, s in variables.assignments("GITHUB_SUBMODULES") for m in row.finditer(s.source)]
            if not found:
                raise variables.place("GITHUB_SUBMODULES").error(
                    f"{module.place} must move to {after}, but is computed"
                )
            yield from ((s, Replacement(s.start + m.start(1), s.start + m.end(1), after)) for s, m in found)


def _distinfo_changes(package: Package, new: Variables, bump: Bump) -> dict[str, list[str]]:
    old, distinfo = package.variables, package.distinfo
    before, after = distfiles(old), distfiles(new)
    if len(before) != len(after):
        raise old.place("DISTFILES").error("the version decides how many distfiles there are")
    if before[0].name not in distinfo.entries:
        raise UsageError(f"{distinfo.text.path} does not list {before[0].name}, which the Makefile seems to fetch.")
    successors: dict[str, dict[str, list[str]]] = {}
    for was, now in zip(before, after, strict=True):
        if was.name in distinfo.entries:
            same = was.address == now.address
            download = None if same else _fetch(package, new, now, bump)
            lines = distfile_lines(now.name, download) if download else distinfo.renamed(was.name, now.name)
            successors.setdefault(was.name, {})[now.name] = lines
    for name in distinfo.entries.keys() - successors.keys() - {*distinfo.patches}:
        folder, filename = posixpath.split(name)
        if mention(package.series.version).search(filename) and not DEPENDENCY.search(filename):
            raise old.place("DISTFILES").error(f"{filename} seems to go by the version, but only make can tell how")
        if folder and folder == old["DIST_SUBDIR"]:
            successors[name] = {name: distinfo.renamed(name, posixpath.join(new["DIST_SUBDIR"], filename))}
    # Two submodules may share one distfile, and come to do so or cease to.
    written: dict[str, list[str]] = {}
    changes = {}
    for name, files in successors.items():
        changes[name] = [line for file, lines in files.items() if file not in written for line in lines]
        written |= files
    return {name: lines for name, lines in changes.items() if lines != distinfo.renamed(name, name)}


def _fetch(package: Package, new: Variables, file: Distfile, bump: Bump) -> Download:
    wanted = Wanted(file.urls, file.filename, bump.version)
    if file == release_file(new):
        old_lines = package.distinfo.entries[release_file(package.variables).name]
        download = fetch_release(package.series, bump, wanted, " ".join(line.text for line in old_lines))
    else:
        download = fetch(bump, wanted)
    if download is None:
        raise new.why_empty("MASTER_SITES", f"nothing says where {file.filename} comes from")
    if wanted.is_respelt(download):
        raise new.place("DISTNAME").error(f"the new release's file is {download.filename}, not {file.filename}")
    return download


def _reviews(package: Package, new: Variables) -> Iterator[str]:
    old, pin = package.variables, package.series.version
    for path, text in new.texts.items():
        if path in new.edited and path != posixpath.join(new.package, "Makefile"):
            yield f"Other packages that include {path} move too: update their distinfo and remove their PKGREVISION."
        if text is not DEFAULTS and "." in pin and (path in new.edited or posixpath.dirname(path) == new.package):
            lines = [line for line in text.lines() if mention(pin).search(line.text.partition("#")[0])]
            yield from (f"{path} still mentions {pin} on line {line.number}." for line in lines[:3])
    for variable, target in (("CARGO_CRATE_DEPENDS", "print-cargo-depends"), ("GO_MODULE_FILES", "show-go-modules")):
        if new.sets(variable):
            yield f"Update {variable} with `make {target}`, then run `make distinfo`."
    if submodules(new):
        yield "Add to GITHUB_SUBMODULES any submodule that the release has gained."
    if new.sets("PATCHFILES"):
        yield "Check by hand that the PATCHFILES still apply."
    if release_file(old).name == release_file(new).name:
        yield f"Set DIST_SUBDIR: mirrors hold the old release as {release_file(new).name}."
