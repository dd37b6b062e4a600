"""What pkgsrc's own `mk/` files would define, as far as it bears on sources and patches."""

from patchbot.recipes.origin import PYPI
from patchbot.recipes.text import Text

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

_DEFAULTS = {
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
DEFAULTS = Text("pkgsrc's defaults", "".join(f"{name}?= {value}\n" for name, value in _DEFAULTS.items()))
