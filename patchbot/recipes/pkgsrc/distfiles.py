"""The files that a package downloads, and where from."""

import posixpath
import re
from contextlib import suppress

from msgspec import Struct

from patchbot.recipes.pkgsrc.expansion import UnknownError
from patchbot.recipes.pkgsrc.variables import Variables

COMMIT = re.compile(r"[0-9a-f]{7}")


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
    if (filename := next(variables.possible_words("DISTFILES"), None)) is None:
        raise variables.why_empty("DISTFILES", "the package downloads nothing")
    return _distfile(variables, filename)


def distfiles(variables: Variables) -> list[Distfile]:
    """All whose names can be told, the release's first."""
    names = [*variables.possible_words("DISTFILES"), *variables.possible_words("PATCHFILES")]
    files = [_distfile(variables, name) for name in names]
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


def github_project(variables: Variables) -> str | None:
    """Its address, where `MASTER_SITES` is just an account on GitHub."""
    account = re.compile(re.escape(variables["MASTER_SITE_GITHUB"]) + r"[\w.-]+/")
    site = next(filter(account.fullmatch, variables.possible_words("MASTER_SITES")), None)
    return site and site + variables["GITHUB_PROJECT"]


def _distfile(variables: Variables, filename: str) -> Distfile:
    sites = list(variables.possible_words(f"SITES.{filename}"))
    if not sites and _is_default(variables, filename) and (project := github_project(variables)):
        tag, suffix = variables["GITHUB_TAG"], variables["EXTRACT_SUFX"]
        if variables.sets("GITHUB_RELEASE") and not (
            variables.sets("GITHUB_TYPE") and variables["GITHUB_TYPE"] == "tag"
        ):
            sites = [f"{project}/releases/download/{variables['GITHUB_RELEASE']}/"]
        else:
            sites = [f"-{project}/archive/{tag}{suffix}"]
            filename = f"{variables['DISTNAME']}-{tag}{suffix}" if COMMIT.match(tag) else filename
    patchfile = filename in variables.possible_words("PATCHFILES")
    sites = sites or list(variables.possible_words("PATCH_SITES" if patchfile else "MASTER_SITES"))
    urls = [site[1:] if site.startswith("-") else site + filename for site in sites]
    urls.sort(key=lambda url: url.startswith("ftp:"))
    return Distfile(posixpath.join(variables["DIST_SUBDIR"], filename), tuple(urls))


def _is_default(variables: Variables, filename: str) -> bool:
    with suppress(UnknownError):
        return filename == variables["DEFAULT_DISTFILES"]
    return False
