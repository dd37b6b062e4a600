"""A package's makefile, with what Buildroot itself and the other packages define."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.values import Value
from patchbot.recipes.dialects.gnumake import GnuMake
from patchbot.tree import Tree, read_file

DEFAULTS = {
    "github": "https://github.com/$(1)/$(2)/archive/$(3)",
    "gitlab": "https://gitlab.com/$(1)/$(2)/-/archive/$(3)",
    "qstrip": '$(strip $(subst ",,$(1)))',
    "BR2_GNU_MIRROR": "https://ftpmirror.gnu.org",
    "BR2_KERNEL_MIRROR": "https://cdn.kernel.org/pub",
}
SHARED = lazy.regex(r"(?!BR2_)(\w+?)_(?:VERSION|SITE|SOURCE)\w*")


def makefile_in(folder: str) -> str:
    return f"{folder}/{posixpath.basename(folder)}.mk"


def makefile_of(package: str) -> str:
    """A package is named by its folder or, where it is the repository's top, by its makefile."""
    return package if package.endswith(".mk") else makefile_in(package)


def ancestors(path: str) -> Iterator[str]:
    """Its folder, and each one above, up to the repository's top."""
    while path:
        yield (path := posixpath.dirname(path))


class BuildrootMakefile(GnuMake):
    def __init__(self, tree: Tree, package: str, given: Mapping[str, str]) -> None:
        super().__init__(tree, given, DEFAULTS)
        path = makefile_of(package)
        self.folder, self.name = posixpath.split(path.removesuffix(".mk"))
        self.prefix = re.sub(r"[-.]", "_", self.name.upper())
        if (text := self.open(path)) is None:
            raise UsageError(f"{path} is missing.")
        self.text = text
        self.read(text)

    def variable(self, suffix: str) -> str:
        """A package that is built only for the host may set its variables under that name."""
        name = f"{self.prefix}_{suffix}"
        return f"HOST_{name}" if name not in self and f"HOST_{name}" in self else name

    def own(self, suffix: str, otherwise: str = "") -> Value:
        return self.get(self.variable(suffix), otherwise).strip()

    def undefined(self, name: str) -> Value:
        if name.endswith("_MIRROR") and (mirror := self._configured(name)):
            return Value(mirror)
        # All makefiles share one set of variables, so QT5_VERSION is found in qt5/qt5.mk.
        if shared := SHARED.fullmatch(name):
            packages = dict.fromkeys(shared[1].lower().replace("_", mark) for mark in "-_")
            for path in (makefile_in(posixpath.join(up, each)) for up in ancestors(self.folder) for each in packages):
                if path not in self.files and (text := self.open(path)):
                    self.read(text)
                    return self[name]
        return super().undefined(name)

    def _configured(self, name: str) -> str | None:
        """The option's default, where Buildroot itself is in the repository."""
        option = re.compile(rf'^config {re.escape(name)}\n.*\n\s*default "(.*)"', re.MULTILINE)
        menus = (read_file(self.tree, posixpath.join(folder, "Config.in")) or b"" for folder in ancestors(self.folder))
        return next((found[1] for menu in menus if (found := option.search(menu.decode(errors="replace")))), None)
