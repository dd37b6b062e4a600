"""The files that a package downloads, and where from."""

import re
from collections.abc import Iterator

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.recipes.core.description import Source
from patchbot.recipes.core.values import Value
from patchbot.recipes.pkgsrc.makefile import PackageMakefile

COMMIT = lazy.regex(r"[0-9a-f]{7}")
FORGE_ACCOUNTS = {"GITHUB": r"[\w.-]+/", "GITLAB": r"([\w.-]+/){1,2}"}


class Submodule(Struct, frozen=True):
    account: Value
    project: Value
    tag: Value
    place: Value


def submodules(make: PackageMakefile) -> list[Submodule]:
    value = make["GITHUB_SUBMODULES"]
    if len(value.text.split()) % 4:
        raise make.error("GITHUB_SUBMODULES", "each submodule needs an account, project, tag and folder")
    words = value.words()
    return [Submodule(*words[start : start + 4]) for start in range(0, len(words), 4)]


def distfiles(make: PackageMakefile) -> Iterator[Source]:
    """The release's first, and then the others whose names can be told. Each is named as distinfo lists it."""
    if not (names := make.possible_words("DISTFILES")):
        return
    release, modules = _distfile(make, names[0]), submodules(make)
    if modules and (project := _forge_project(make, "GITHUB")):
        # GitHub's archives lack the submodules, which the repository knows.
        release = structs.replace(release, git=Value(project, ".git"), tag=make[f"GITHUB_{_kind(make, 'GITHUB')}"])
    yield release
    yield from (_distfile(make, name) for name in names[1:] if name.known)
    yield from (_distfile(make, name, "PATCH_SITES") for name in make.possible_words("PATCHFILES") if name.known)
    for module in modules:
        end = Value(module.tag, make["EXTRACT_SUFX"])
        url = Value(make["MASTER_SITE_GITHUB"], module.account, "/", module.project, "/archive/", end)
        yield Source(urls=[url], name=_listed(make, Value(module.account, "-", module.project, "-", end)))


def _distfile(make: PackageMakefile, filename: Value, sites_variable: str = "MASTER_SITES") -> Source:
    sites = make.possible_words(f"SITES.{filename.shown}")
    is_default = filename.shown == make["DEFAULT_DISTFILES"].shown
    for forge in FORGE_ACCOUNTS if is_default and not sites else ():
        if project := _forge_project(make, forge):
            kind = _kind(make, forge)
            sites = [Value("-", project, "/", make[f"_{forge}_{kind}_PATH"])]
            if kind == "TAG" and COMMIT.match(make[f"{forge}_TAG"].shown):
                filename = make.expand(f"${{DISTNAME}}-${{{forge}_TAG}}${{EXTRACT_SUFX}}")
    sites = sites or make.possible_words(sites_variable)
    urls = [site[1:] if site.shown.startswith("-") else Value(site, filename) for site in sites]
    urls.sort(key=lambda url: (not url.known, url.shown.startswith("ftp:")))
    return Source(urls=urls, name=_listed(make, filename))


def _listed(make: PackageMakefile, filename: Value) -> Value:
    return Value(folder, "/", filename) if (folder := make["DIST_SUBDIR"]) else filename


def _forge_project(make: PackageMakefile, forge: str) -> Value | None:
    """Its address, where `MASTER_SITES` is just an account on the forge."""
    account = re.compile(re.escape(make[f"MASTER_SITE_{forge}"].text) + FORGE_ACCOUNTS[forge])
    site = next((site for site in make.possible_words("MASTER_SITES") if account.fullmatch(site.shown)), None)
    return site and Value(site, make[f"{forge}_PROJECT"])


def _kind(make: PackageMakefile, forge: str) -> str:
    """TAG for the archive that the forge makes of a tag, RELEASE for one that upstream made."""
    return "RELEASE" if f"{forge}_RELEASE" in make and make.get(f"{forge}_TYPE").text != "tag" else "TAG"
