"""A recipe's variables, with what the core layer and the other layers add."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.values import Value
from patchbot.recipes.dialects.bitbake import BitBake
from patchbot.recipes.origin import PYPI
from patchbot.recipes.text import Text, read_text
from patchbot.tree import Tree, inside

UNPACKED = "/unpacked"
"""Stands for the folder into which the build unpacks all sources."""
DEFAULTS = {
    "BP": "${BPN}-${PV}",
    "P": "${PN}-${PV}",
    "S": "${UNPACKDIR}/${BP}",
    "FILESPATH": "${FILE_DIRNAME}/${BP}:${FILE_DIRNAME}/${BPN}:${FILE_DIRNAME}/files",
    "UNPACKDIR": UNPACKED,
    "WORKDIR": UNPACKED,
    "OVERRIDES": "class-target:pn-${PN}:forcevariable",
    "BB_GIT_DEFAULT_DESTSUFFIX": "${BP}",
    "GO_SRCURI_DESTSUFFIX": "${BP}/src/${GO_IMPORT}",
    "GITHUB_BASE_URI": "https://github.com/${BPN}/${BPN}/releases/",
    "APACHE_MIRROR": "https://archive.apache.org/dist",
    "GNOME_MIRROR": "https://download.gnome.org/sources",
    "GNU_MIRROR": "https://ftpmirror.gnu.org/gnu",
    "GNUPG_MIRROR": "https://www.gnupg.org/ftp/gcrypt",
    "KERNELORG_MIRROR": "https://cdn.kernel.org/pub",
    "SAMBA_MIRROR": "https://download.samba.org/pub/samba",
    "SAVANNAH_GNU_MIRROR": "https://download.savannah.gnu.org/releases",
    "SAVANNAH_NONGNU_MIRROR": "https://download.savannah.nongnu.org/releases",
    "SOURCEFORGE_MIRROR": "https://downloads.sourceforge.net",
    "XORG_MIRROR": "https://www.x.org/releases",
}
CLASSES = {
    "pypi": f"""
        PYPI_PACKAGE ?= "${{@'${{BPN}}'.removeprefix('python3-').removeprefix('python-')}}"
        PYPI_PACKAGE_EXT ?= "tar.gz"
        PYPI_SRC_URI ?= "{PYPI}p/${{PYPI_PACKAGE}}/${{PYPI_PACKAGE}}-${{PV}}.${{PYPI_PACKAGE_EXT}}"
        SRC_URI:prepend = "${{PYPI_SRC_URI}} "
    """,
    "gnomebase": """
        GNOMEBN ?= "${BPN}"
        GNOME_COMPRESS_TYPE ?= "xz"
        GNOME_FOLDER = "${GNOME_MIRROR}/${GNOMEBN}/${@gnome_verdir('${PV}')}"
        SRC_URI = "${GNOME_FOLDER}/${GNOMEBN}-${PV}.tar.${GNOME_COMPRESS_TYPE};name=archive"
    """,
}
"""What the core layer's classes do to the source's address."""
SETS_SOURCE = lazy.regex(rb"^(?:SRC_URI|inherit\b.*\b(?:pypi|gnomebase)\b)", re.MULTILINE)
VARIANT = lazy.regex(r"^nativesdk-|-(?:native|cross|initial|intermediate|crosssdk|cross-canadian)$")


def name_and_version(path: str) -> tuple[str, str]:
    name, version, *_ = *posixpath.splitext(posixpath.basename(path))[0].split("_"), ""
    return name, version


def adds_to(append: str, recipe: str) -> bool:
    """In a `.bbappend`'s name, `%` stands for the rest."""
    start, wild, _ = posixpath.basename(append).removesuffix("append").partition("%")
    return posixpath.basename(recipe).startswith(start) if wild else posixpath.basename(recipe) == start


class Layers:
    """Where things are in the repository. A bump changes none of it."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.tops = [path.removesuffix("conf/layer.conf") for path in paths if f"/{path}".endswith("/conf/layer.conf")]
        self.classes = {posixpath.basename(path): path for path in paths if path.endswith(".bbclass")}
        self.recipes = [path for path in paths if path.endswith(".bb")]
        self._append_folders: dict[str, set[str]] = defaultdict(set)
        for path in (path for path in paths if path.endswith(".bbappend")):
            self._append_folders[name_and_version(path)[0].rstrip("%")].add(posixpath.dirname(path))

    def has_recipe_for(self, append: str) -> bool:
        return any(adds_to(append, recipe) for recipe in self.recipes)

    def appends_of(self, tree: Tree, recipe: str) -> list[str]:
        folders = self._append_folders.get(name_and_version(recipe)[0], ())
        paths = sorted({path for folder in folders for path in tree.paths(folder) if path.endswith(".bbappend")})
        return [path for path in paths if adds_to(path, recipe)]


class Metadata(BitBake):
    def __init__(self, tree: Tree, layers: Layers, path: str, given: Mapping[str, str]) -> None:
        name, version = name_and_version(path)
        named = {"PN": name, "BPN": VARIANT.sub("", name)} | ({} if "%" in version or not version else {"PV": version})
        super().__init__(tree, given, DEFAULTS | named)
        self.path, self._layers, self._reading = path, layers, [path]
        self.inherited: set[str] = set()
        self.included: list[Value] = []
        """How each included file is named."""
        self.unread: list[str] = []
        """The required files that the repository lacks."""
        self.appends = layers.appends_of(tree, path)
        for each in (path, *self.appends):
            if (text := self.open(each)) is None:
                raise UsageError(f"{each} is missing.")
            self._read_file(text)

    def _read_file(self, text: Text) -> None:
        self._reading.append(text.path)
        self.read(text)
        self._reading.pop()

    def include(self, keyword: str, name: Value, within: Text) -> None:
        if keyword.startswith("inherit"):
            return self._inherit(name.shown)
        tops = sorted(self._layers.tops, key=lambda top: not within.path.startswith(top))
        for folder in (posixpath.dirname(within.path), *tops) if name.known else ():
            if text := self.open(inside(posixpath.join("/", folder, name.text).lstrip("/")) or ".."):
                self.included.append(name)
                return self._read_file(text)
        self.unread += [name.shown] * (keyword == "require")
        return None

    def _inherit(self, name: str) -> None:
        if name in self.inherited:
            return
        self.inherited.add(name)
        if name in CLASSES:
            self.read(Text(f"{name}.bbclass", CLASSES[name]))
        elif path := self._layers.classes.get(f"{name}.bbclass"):
            # Most classes only add tasks, and some are large.
            is_needed = any(SETS_SOURCE.search(file.content) for file in self.tree.read([path]).values())
            if text := is_needed and self.open(path):
                self.read(text)

    def undefined(self, name: str) -> Value:
        if name in ("THISDIR", "FILE_DIRNAME"):
            return Value("/", posixpath.dirname(self._reading[-1]))
        for top in self._layers.tops if name.endswith("_MIRROR") else ():
            text = read_text(self.tree, f"{top}conf/bitbake.conf")
            if found := text and re.search(rf'^{re.escape(name)} \??= "(.*)"', text.content, re.MULTILINE):
                return Value(found[1])
        return super().undefined(name)
