"""The files that a package downloads, and where from."""

import posixpath
import re
from contextlib import suppress

from msgspec import Struct

from patchbot.recipes.pkgsrc.expansion import UnknownError
from patchbot.recipes.pkgsrc.variables import Variables

COMMIT = re.compile(r"[0-9a-f]{7}")
FORGE_ACCOUNTS = {"GITHUB": r"[\w.-]+/", "GITLAB": r"([\w.-]+/){1,2}"}


class Distfile(Struct, frozen=True):
    name: str
    """As distinfo lists it, below `DIST_SUBDIR`."""
    urls: tuple[str, ...]

    @property
    def filename(self) -> str:
        return posixpath.basename(self.name)

    @property
    def address(self) -> str:
        """What decides the file's content."""
        return next(iter(self.urls), self.filename)


class Submodule(Struct, frozen=True):
    account: str
    project: str
    tag: str
    place: str


def release_file(variables: Variables) -> Distfile:
    """The first distfile."""
    if (filename := variables.first_word("DISTFILES")) is None:
        raise variables.place("DISTFILES").error("the package downloads nothing")
    return _distfile(variables, filename)


def distfiles(variables: Variables) -> list[Distfile]:
    """All whose names can be told, the release's first."""
    files = [_distfile(variables, name) for name in variables.possible_words("DISTFILES")]
    files += [_distfile(variables, name, "PATCH_SITES") for name in variables.possible_words("PATCHFILES")]
    for module in submodules(variables):
        suffix = variables["EXTRACT_SUFX"]
        url = f"{variables['MASTER_SITE_GITHUB']}{module.account}/{module.project}/archive/{module.tag}{suffix}"
        filename = f"{module.account}-{module.project}-{module.tag}{suffix}"
        files.append(Distfile(posixpath.join(variables["DIST_SUBDIR"], filename), (url,)))
    return files


def submodules(variables: Variables) -> list[Submodule]:
    words = variables["GITHUB_SUBMODULES"].split()
    if len(words) % 4:
        raise variables.place("GITHUB_SUBMODULES").error("each submodule needs an account, project, tag and folder")
    return [Submodule(*words[start : start + 4]) for start in range(0, len(words), 4)]


def forge_project(variables: Variables, forge: str) -> str | None:
    """Its address, where `MASTER_SITES` is just an account on the forge."""
    account = re.compile(re.escape(variables[f"MASTER_SITE_{forge}"]) + FORGE_ACCOUNTS[forge])
    site = next(filter(account.fullmatch, variables.possible_words("MASTER_SITES")), None)
    return site and site + variables[f"{forge}_PROJECT"]


def forge_kind(variables: Variables, forge: str) -> str:
    """TAG for the archive that the forge makes of a tag, RELEASE for one that upstream made."""
    says_tag = variables.sets(f"{forge}_TYPE") and variables[f"{forge}_TYPE"] == "tag"
    return "RELEASE" if variables.sets(f"{forge}_RELEASE") and not says_tag else "TAG"


def _distfile(variables: Variables, filename: str, sites_variable: str = "MASTER_SITES") -> Distfile:
    sites = variables.possible_words(f"SITES.{filename}")
    for forge in FORGE_ACCOUNTS if not sites and _is_default(variables, filename) else ():
        if project := forge_project(variables, forge):
            kind = forge_kind(variables, forge)
            sites = [f"-{project}/{variables[f'_{forge}_{kind}_PATH']}"]
            if kind == "TAG" and COMMIT.match(tag := variables[f"{forge}_TAG"]):
                filename = f"{variables['DISTNAME']}-{tag}{variables['EXTRACT_SUFX']}"
    sites = sites or variables.possible_words(sites_variable)
    urls = [site[1:] if site.startswith("-") else site + filename for site in sites]
    urls.sort(key=lambda url: url.startswith("ftp:"))
    return Distfile(posixpath.join(variables["DIST_SUBDIR"], filename), tuple(urls))


def _is_default(variables: Variables, filename: str) -> bool:
    with suppress(UnknownError):
        return filename == variables["DEFAULT_DISTFILES"]
    return False
