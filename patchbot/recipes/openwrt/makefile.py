"""A package's Makefile, with what OpenWrt's own files define."""

import posixpath
import re
from collections.abc import Mapping

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.values import Value
from patchbot.recipes.dialects.gnumake import GnuMake
from patchbot.recipes.origin import PYPI
from patchbot.recipes.text import Text
from patchbot.tree import Tree, inside

DEFAULTS = {
    "CURDIR": ".",
    "PATCH_DIR": "./patches",
    "PROJECT_GIT": "https://git.openwrt.org",
    "PYPI_SOURCE_NAME": "$(PYPI_NAME)",
    "PYPI_SOURCE_EXT": "tar.gz",
}
MIRRORS = {
    "@APACHE": "https://archive.apache.org/dist",
    "@GITHUB": "https://raw.githubusercontent.com",
    "@GNOME": "https://download.gnome.org/sources",
    "@GNU": "https://ftpmirror.gnu.org",
    "@KERNEL": "https://cdn.kernel.org/pub",
    "@SAVANNAH": "https://download.savannah.nongnu.org/releases",
    "@SF": "https://downloads.sourceforge.net",
}
ALIAS = lazy.regex(r"^@\w+")


class OpenwrtMakefile(GnuMake):
    def __init__(self, tree: Tree, folder: str, given: Mapping[str, str]) -> None:
        super().__init__(tree, given, DEFAULTS)
        self.folder, self._is_past_settings = folder, False
        if (text := self.open(posixpath.join(folder, "Makefile"))) is None:
            raise UsageError(f"{posixpath.join(folder, 'Makefile')} is missing.")
        self.text = text
        self.read(text)

    def include(self, path: Value) -> Text | None:
        """What comes after package.mk holds a language's build rules. `urls` stands in for pypi.mk."""
        self._is_past_settings |= path.shown.endswith("/package.mk")
        if self._is_past_settings or not path.known or path.shown.endswith("pypi.mk"):
            return None
        return self.open(self.path_of(path.text) or "..")

    def path_of(self, written: str) -> str | None:
        return inside(posixpath.join(self.folder, written))

    def urls(self) -> list[Value]:
        """Of the release's archive."""
        if "PYPI_NAME" in self and "PKG_SOURCE_URL" not in self:
            name = self.get("PKG_SOURCE") or self.expand("$(PYPI_SOURCE_NAME)-$(PKG_VERSION).$(PYPI_SOURCE_EXT)")
            return [Value(PYPI, self["PYPI_NAME"][:1], "/", self["PYPI_NAME"], "/", name)]
        return self.addresses(self.get("PKG_SOURCE_URL"), self.get("PKG_SOURCE_URL_FILE") or self["PKG_SOURCE"])

    def addresses(self, mirrors: Value, name: Value) -> list[Value]:
        sites = (site.sub(ALIAS, self._mirror).strip("/") for site in mirrors.words())
        # After a `?`, the name is only for the download folder.
        return [site[:-1] if site.shown.endswith("?") else Value(site, "/", name) for site in sites]

    def _mirror(self, alias: re.Match[str]) -> Value:
        return Value(MIRRORS[alias[0]]) if alias[0] in MIRRORS.keys() - self.given.keys() else self[alias[0]]
