"""One package's folder: where its version, distfiles and patches are written, and what else a bump does."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Self

from msgspec import structs

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.description import Customs, Description, ListedPatch, MovedSource, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.versions import respell
from patchbot.recipes.origin import mention
from patchbot.recipes.patchfiles import load_patch, never_unpacked
from patchbot.recipes.pkgsrc.distfiles import COMMIT, distfiles, submodules
from patchbot.recipes.pkgsrc.distinfo import Distinfo, distfile_lines
from patchbot.recipes.pkgsrc.makefile import PackageMakefile
from patchbot.recipes.pkgsrc.patches import finish_patches
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import read_text
from patchbot.series import Strip, Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, inside

LEFTOVERS = (".orig", ".rej", "~")
UNLISTED = "patch-local-"
IN_DISTNAME = lazy.regex(r"(?:^|[-_])v?(\d[\w.]*?(?:-(?:alpha|beta|pre|rc)\.?\d*)?)(?:[-._](?:src|source|orig))?$")
DEPENDENCY = lazy.regex(r"\.crate$|_@v_")
"""A crate or a Go module, whose version is the package's only by chance."""


class PkgsrcPackage(Description, frozen=True, kw_only=True):
    make: PackageMakefile
    distinfo: Distinfo
    pin: str

    def prepare(self, draft: Draft, bump: Bump) -> None:
        edited = draft.files()
        for revision in self.make.assignments("PKGREVISION"):
            if (line := revision.statement) and (self._is_own(line.file.path) or line.file.path in edited):
                draft.remove(line)
        # Each submodule follows the release, since that is where the patches inside it were checked.
        for module in submodules(self.make):
            tag, place = module.tag.text, module.place.text
            before, after = (bump.downloads.submodule_commit(version, place) for version in (self.pin, bump.version))
            if after is None:
                draft.todo.append(f"Review {place} in GITHUB_SUBMODULES: the new release has no such submodule.")
            elif after != before:
                if COMMIT.match(tag) and not (before or "").startswith(tag):
                    draft.todo.append(f"Review {place}: it was pinned to {tag}, not as in the old release.")
                if not module.tag.span:
                    raise self.make.error("GITHUB_SUBMODULES", f"{place} must move to {after}, but is computed")
                draft.replace(module.tag.span, after)

    def record_sources(self, draft: Draft, sources: Sequence[MovedSource]) -> None:
        """All of a distfile's lines are written anew, since older packages have checksums that are now refused."""
        if not sources[0].old.checksums:
            name = sources[0].old.filename.text
            raise UsageError(f"{self.distinfo.text.path} does not list {name}, which the Makefile seems to fetch.")
        # Two submodules may share one distfile, and come to do so or cease to.
        written, lines = set[str](), dict[str, str]()
        for source in (source for source in sources if source.old.checksums):
            old, new = source.old.filename.text, source.new.filename.text
            own = distfile_lines(new, source.download) if source.download else self.distinfo.renamed(old, new)
            lines[old] = lines.get(old, "") + ("" if new in written else own)
            written.add(new)
        old_folder, new_folder = (posixpath.dirname(each.filename.text) for each in (sources[0].old, sources[0].new))
        for name in self.distinfo.checksums.keys() - lines.keys() - {*self.distinfo.patches}:
            folder, filename = posixpath.split(name)
            if mention(self.pin).search(filename) and not DEPENDENCY.search(filename):
                raise self.make.error("DISTFILES", f"{filename} seems to go by the version, but only make can tell how")
            if folder == old_folder:
                lines[name] = self.distinfo.renamed(name, posixpath.join(new_folder, filename))
        for name, text in lines.items():
            self.distinfo.replace(draft, name, text)

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        if moved:
            self._confirm(moved.make, bump.version)
            draft.todo += "Build the package to check PLIST, and review its dependencies.", *self._reviews(moved)
        finish_patches(draft, bump, self.patches, self.distinfo, self.owned[0])

    def error(self, reason: str) -> UsageError:
        return self.make.error("GITHUB_TAG", reason)

    def _confirm(self, new: PackageMakefile, version: str) -> None:
        old = self.make
        if old["PKGBASE"].text != new["PKGBASE"].text or old["PKGVERSION_NOREV"].text == new["PKGVERSION_NOREV"].text:
            name = new["PKGNAME"].text
            raise old.error("PKGNAME", f"the name does not follow the version: {version} would be {name}")
        for patch in (entry.patch for entry in self.patches if entry.patch.strip == "guess"):
            tops = re.findall(r"^\+\+\+ (?:\./)?([^/\s]+)/", patch.content.decode(errors="replace"), re.MULTILINE)
            if any(map(mention(self.pin).search, tops)):
                raise old.error("WRKSRC", f"{patch.name} names the folder of {self.pin}; make that folder the WRKSRC")

    def _reviews(self, moved: Self) -> Iterator[str]:
        new = moved.make
        for path, text in new.files.items():
            is_edited = text != self.make.files.get(path)
            if is_edited and path != new.path:
                yield f"Other packages that include {path} move too: update their distinfo and remove PKGREVISION."
            if "." in self.pin and (is_edited or self._is_own(path)):
                lines = [line for line in text.lines() if mention(self.pin).search(line.text.partition("#")[0])]
                yield from (f"{path} still mentions {self.pin} on line {line.number}." for line in lines[:3])
        for variable, target in (
            ("CARGO_CRATE_DEPENDS", "print-cargo-depends"),
            ("GO_MODULE_FILES", "show-go-modules"),
        ):
            if variable in new:
                yield f"Update {variable} with `make {target}`, then run `make distinfo`."
        if submodules(new):
            yield "Add to GITHUB_SUBMODULES any submodule that the release has gained."
        if "PATCHFILES" in new:
            yield "Check by hand that the PATCHFILES still apply."
        if (name := moved.sources[0].filename.text) == self.sources[0].filename.text:
            yield f"Set DIST_SUBDIR: mirrors hold the old release as {name}."

    def _is_own(self, path: str) -> bool:
        return posixpath.dirname(path) == self.make.package


def describe(tree: Tree, folder: str, entry: SeriesSettings) -> Iterator[PkgsrcPackage]:
    make = PackageMakefile(tree, folder, entry.variables)
    sources = list(distfiles(make))
    version = Value(entry.version) if isinstance(entry.version, str) else _version(make, sources)
    distinfo_path, patch_folder = make.path_in("DISTINFO_FILE"), make.path_in("PATCHDIR")
    if (text := read_text(tree, distinfo_path)) is None:
        raise UsageError(f"{distinfo_path} is missing.")
    distinfo = Distinfo(text)
    present = {posixpath.basename(path) for path in tree.paths(patch_folder) if posixpath.dirname(path) == patch_folder}
    present = {name for name in present if name.startswith("patch-") and not name.endswith(LEFTOVERS)}
    applied = {name for name in distinfo.patches if not name.endswith(LEFTOVERS)}
    applied |= {name for name in present if name.startswith(UNLISTED)}
    strip, directory = _placement(make, entry.strip)
    paths = {name: posixpath.join(patch_folder, name) for name in sorted(applied)}
    loaded = [load_patch(tree, name, path, strip=strip, directory=directory) for name, path in paths.items()]
    fuzz = re.search(r"-F ?(\d)", make.get("PATCH_FUZZ_FACTOR").shown)
    yield PkgsrcPackage(
        version=version,
        sources=[structs.replace(each, checksums=distinfo.checksums.get(each.filename.shown, ())) for each in sources],
        hashed=distinfo.checksums,
        patches=[ListedPatch(never_unpacked(each), paths[each.name], distinfo.lines(each.name)) for each in loaded],
        customs=Customs(
            tolerance=Tolerance(fuzz=int(fuzz[1]) if fuzz else 0, empty=False),
            subject=f"{posixpath.basename(folder) or '{name}'}: update to {{new}}",
            renumber=False,
        ),
        owned=[patch_folder],
        spellings=[make["PKGNAME"], make.get("WRKSRC"), *_companions(sources)],
        revision="PKGREVISION",
        links=[url.text for url in make.possible_words("HOMEPAGE") if url.known],
        notes=[
            *(f"Not read, as this repository lacks it: {path}." for path in make.unread),
            *(f"Ignored, as the build ignores it: {name} is not in {text.path}." for name in sorted(present - applied)),
            *(f"Not checked: {name.shown} (it is downloaded)." for name in make.possible_words("PATCHFILES")),
        ],
        make=make,
        distinfo=distinfo,
        pin=version.text,
    )


def _version(make: PackageMakefile, sources: Sequence[Source]) -> Value:
    """As upstream spells it, which is not always as the package's name does: 9.2p1 is packaged as 9.2.1."""
    packaged = make["PKGVERSION_NOREV"].text
    written = Value(*(value for source in sources[:1] for value in (source.address, source.filename))).spans
    candidates = packaged, *IN_DISTNAME.findall(make.get("DISTNAME").shown)
    return Value(next((each for each in candidates if respell(written, each, each)), packaged))


def _companions(sources: Sequence[Source]) -> Iterator[Value]:
    """The names and addresses of the distfiles that are named after the release, as `demo-docs-1.2.tar.gz` is."""
    stems = [re.split(r"[-_]", posixpath.basename(source.filename.shown))[0] for source in sources]
    for source, stem in zip(sources[1:], stems[1:], strict=True):
        if stem == stems[0] and not DEPENDENCY.search(source.filename.shown):
            yield from (source.filename, *source.urls)


def _placement(make: PackageMakefile, setting: int | None) -> tuple[Strip, str]:
    """The strip level, and the folder of the release in which patches are applied."""
    options = "PATCH_ARGS" if "PATCH_ARGS" in make else "PATCH_STRIP"
    if (strip := setting) is None:
        if not (levels := re.findall(r"-p ?(\d{1,2})\b", f"{make['PATCH_STRIP'].text} {make[options].text}")):
            raise make.error(options, "this gives no strip level; set `strip`")
        strip = int(levels[-1])
    if "WRKSRC" not in make:
        return strip, ""
    below = inside(posixpath.relpath(posixpath.join("/", make["WRKSRC"].text), make["WRKDIR"].text))
    if below is None:
        raise make.error("WRKSRC", "WRKSRC is not below WRKDIR")
    # In WRKDIR itself, paths start with the archive's top folder, if it has one.
    return "guess" if not below and setting is None else strip, below.partition("/")[2]
