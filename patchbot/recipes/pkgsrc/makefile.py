"""A package's variables, with what pkgsrc's own `mk/` files would define that bears on sources and patches."""

import posixpath
from collections.abc import Mapping

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.dialects.bsdmake import BsdMake
from patchbot.recipes.origin import PYPI
from patchbot.recipes.text import Text
from patchbot.tree import Tree, follow_links, inside

NOT_ABOUT_SOURCES = lazy.regex(r"(^|/)(mk/.*|buildlink3\.mk|builtin\.mk)$")
STAND_INS = {
    ".CURDIR": ".",
    "PKGSRCDIR": "../..",
    "WRKDIR": "/work",
    # These vary from build to build, and only ever start a package's name.
    "APACHE_PKG_PREFIX": "ap",
    "EMACS_PKGNAME_PREFIX": "",
    "LUA_PKGPREFIX": "lua",
    "PHP_PKG_PREFIX": "php",
    "PYPKGPREFIX": "py",
    "RUBY_PKGPREFIX": "ruby",
}

DEFAULTS = {
    "PKGNAME": "${DISTNAME}",
    "PKGNAME_NOREV": "${PKGNAME}",
    "PKGBASE": "${PKGNAME:C/-[^-]*$//}",
    "PKGVERSION_NOREV": "${PKGNAME:C/.*-//}",
    "PKGVERSION": "${PKGVERSION_NOREV}",
    "PKGDIR": "${.CURDIR}",
    "PATCHDIR": "${PKGDIR}/patches",
    "DISTINFO_FILE": "${PKGDIR}/distinfo",
    "PATCH_STRIP": "-p0",
    "EXTRACT_SUFX": ".tar.gz",
    "DIST_SUBDIR": "",
    "DEFAULT_DISTFILES": "${DISTNAME}${EXTRACT_SUFX}",
    "_GITHUB_DEFAULT_DISTFILES": "${DEFAULT_DISTFILES}",
    "DISTFILES": "${DEFAULT_DISTFILES}",
    "GITHUB_PROJECT": "${PKGBASE}",
    "GITHUB_TAG": "${PKGVERSION_NOREV}",
    "GITHUB_SUBMODULES": "",
    "_GITHUB_TAG_PATH": "archive/${GITHUB_TAG}${EXTRACT_SUFX}",
    "_GITHUB_RELEASE_PATH": "releases/download/${GITHUB_RELEASE}/${DEFAULT_DISTFILES}",
    "GITLAB_PROJECT": "${PKGBASE}",
    "GITLAB_TAG": "${PKGVERSION_NOREV}",
    "_GITLAB_TAG_PATH": "-/archive/${GITLAB_TAG}/${GITLAB_PROJECT}-${GITLAB_TAG}${EXTRACT_SUFX}",
    "_GITLAB_RELEASE_PATH": "-/archive/${GITLAB_RELEASE}/${DEFAULT_DISTFILES}",
    "MASTER_SITE_APACHE": "https://archive.apache.org/dist/",
    "MASTER_SITE_CRATESIO": "crates:/api/v1/crates/",
    "MASTER_SITE_GITHUB": "https://github.com/",
    "MASTER_SITE_GITLAB": "https://gitlab.com/",
    "MASTER_SITE_GNOME": "https://download.gnome.org/",
    "MASTER_SITE_GNU": "https://ftp.gnu.org/pub/gnu/",
    "MASTER_SITE_KDE": "https://download.kde.org/stable/",
    "MASTER_SITE_PYPI": PYPI,
    "MASTER_SITE_SOURCEFORGE": "https://downloads.sourceforge.net/sourceforge/",
    "MASTER_SITE_XORG": "https://xorg.freedesktop.org/releases/individual/",
}


class PackageMakefile(BsdMake):
    def __init__(self, tree: Tree, package: str, given: Mapping[str, str]) -> None:
        super().__init__(tree, STAND_INS | dict(given), DEFAULTS)
        self.package = package
        self.unread: list[str] = []
        """The included Makefiles that this repository lacks."""
        if (text := self.open(posixpath.join(package, "Makefile"))) is None:
            raise UsageError(f"{package or '.'} has no Makefile.")
        self.path = text.path
        self.read(text, self._included)

    def error(self, name: str, reason: str) -> UsageError:
        """Names the line that sets the variable."""
        statements = [each.statement for key in ("DISTNAME", name) for each in self.assignments(key) if each.statement]
        return statements[-1].error(reason) if statements else UsageError(f"{self.path}, line 1: {reason}.")

    def path_in(self, name: str) -> str:
        if (path := inside(self._locate(self[name].text, self.package))) is None:
            raise self.error(name, f"{name} is not in this repository")
        return follow_links(self.tree, path)

    def _included(self, relative: str, including: Text) -> Text | None:
        if NOT_ABOUT_SOURCES.search(relative):
            return None
        seen = set(self.files)
        for folder in (posixpath.dirname(including.path), self.package):
            if text := self.open(self._locate(relative, folder)):
                return None if text.path in seen else text
        if posixpath.basename(relative).startswith("Makefile"):
            self.unread.append(relative)
        return None

    def _locate(self, relative: str, folder: str) -> str:
        """A path in the repository. Where that is one category, such as wip, its packages are `../../wip/NAME`."""
        if folder and "/" not in folder:
            category = self.given.get("PKGPATH", "wip").partition("/")[0]
            relative = posixpath.normpath(relative).replace(f"../../{category}/", "../", 1)
        return posixpath.normpath(posixpath.join(folder, relative))
