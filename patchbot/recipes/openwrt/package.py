"""One package: where its version, source and patches are written, and what else a bump does."""

import posixpath
import re
from collections.abc import Iterator
from typing import Self

from patchbot import lazy
from patchbot.recipes.core.description import Checksum, Customs, Description, Licence, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.folders import folder_entries
from patchbot.recipes.core.recipe import COMMIT
from patchbot.recipes.core.values import Value
from patchbot.recipes.openwrt.makefile import OpenwrtMakefile
from patchbot.recipes.origin import mention, url_template
from patchbot.recipes.protocol import Bump
from patchbot.series import Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

OWN_PATCHING = lazy.regex(r"\$\(call PatchDir,\s*\$\(PKG_BUILD_DIR\),([^,]+),")
FORGE_ARCHIVE = lazy.regex(r"\w+://codeload\.([^/]+/[^/]+/[^/]+)/(?:tar\.gz|zip)/([^?]+)")
FIELD = lazy.regex(r"^[ \t]*(\w+)[ \t]*:?=(.*)", re.MULTILINE)
ALGORITHMS = {32: "md5", 64: "sha256"}


class OpenwrtPackage(Description, frozen=True, kw_only=True):
    make: OpenwrtMakefile

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        if not moved:
            return
        old, new = self.make, moved.make
        for name in old.names():
            if name.startswith("Download/") and old[name].shown != new[name].shown and not _download(old, name):
                draft.blockers.append(f"{old.text.path}: {name} goes by the version too. Update its checksum.")
        if COMMIT.fullmatch(self.version.shown):
            names = " and ".join(name for name in ("PKG_SOURCE_DATE", "PKG_VERSION") if name in old)
            draft.blockers += [f"Set {names} for the new commit, or the package's version will not rise."] * bool(names)
        elif old["PKG_VERSION"].shown == new["PKG_VERSION"].shown:
            draft.blockers.append(f"{old.text.path}: PKG_VERSION does not follow the source's version. Raise it.")
        for path in sorted({span.file.path for span in self.version.spans} - {old.text.path}):
            draft.blockers.append(f"Other packages that include {path} move too. Check their checksums and patches.")


def patch_folders(tree: Tree, package: str) -> list[str]:
    """Those with the customary names that hold files."""
    folders = {posixpath.dirname(path) for path in tree.paths(package) if not posixpath.basename(path).startswith(".")}
    return sorted(folder for folder in folders if folder.startswith(posixpath.join(package, "patches")))


def describe(tree: Tree, folder: str, entry: SeriesSettings) -> Iterator[OpenwrtPackage]:
    make = OpenwrtMakefile(tree, folder, entry.variables)
    sources = list(_sources(make))
    version = Value(entry.version) if isinstance(entry.version, str) else _version(make, sources)
    applied = _applied_folders(make)
    unread = [each for each in patch_folders(tree, folder) if each not in applied]
    release, name = make.get("PKG_RELEASE").span, make.get("PKG_NAME").shown
    for index, (path, written) in enumerate(applied.items()):
        yield OpenwrtPackage(
            version=version,
            sources=sources,
            patches=list(folder_entries(tree, path, "*", 1 if entry.strip is None else entry.strip)),
            customs=Customs(
                tolerance=Tolerance(),
                subject=f"{name if re.fullmatch(r'[-+.A-Za-z0-9_]+', name) else '{name}'}: update to {{new}}",
                signoff=True,
                style="quilt",
            ),
            owned=[path],
            versioned=[each for each in applied if mention(version.text).search(posixpath.basename(each))],
            spellings=[written, make.get("PKG_SOURCE"), make.get("PKG_BUILD_DIR")],
            revision="PKG_RELEASE",
            reset={release: "1"} if release and re.fullmatch(r"[\d.]+", release.text) else {},
            licences=[Licence(word.text) for word in make.possible_words("PKG_LICENSE_FILES") if word.known],
            notes=[f"Not checked: {each}, which the Makefile may apply by itself." for each in unread if not index],
            part=posixpath.basename(path) if index else "",
            make=make,
        )


def _sources(make: OpenwrtMakefile) -> Iterator[Source]:
    protocol, pinned = make.get("PKG_SOURCE_PROTO").text, make.get("PKG_SOURCE_VERSION")
    if protocol == "git":
        is_commit = bool(re.fullmatch(r"[\da-f]{7,40}", pinned.shown)) and pinned.shown != make["PKG_VERSION"].shown
        is_commit |= bool(COMMIT.fullmatch(pinned.shown))
        package = posixpath.basename(make.folder) or make["PKG_NAME"].shown
        yield Source(
            git=make["PKG_SOURCE_URL"],
            name=Value("the archive of ", pinned),
            commit=pinned if is_commit else None,
            tag=None if is_commit else pinned,
            checksums=_checksums(make, "PKG_MIRROR_HASH"),
            made_by=f"make package/{package}/download package/{package}/check FIXUP=1",
        )
    elif protocol in ("", "default") and (urls := make.urls()):
        digest = "PKG_HASH" if "PKG_HASH" in make else "PKG_MD5SUM"
        yield Source(urls=[_on_forge(url) for url in urls], checksums=_checksums(make, digest))
    else:
        return
    yield from filter(None, (_download(make, name) for name in make.names() if name.startswith("Download/")))


def _download(make: OpenwrtMakefile, name: str) -> Source | None:
    """Of a `define Download/…` block, where that spells out a plain file's address and checksum."""
    block = make[name]
    fields = {found[1]: block.group(found, 2).strip() for found in FIELD.finditer(block.shown)}
    digest, file = fields.get("HASH", Value()), fields.get("URL_FILE") or fields.get("FILE")
    urls = make.addresses(fields.get("URL", Value()), file) if file else []
    if not (digest.span and len(digest) in ALGORITHMS and urls and urls[0].known and "$" not in urls[0].shown):
        return None
    return Source(urls=urls, checksums=[Checksum(ALGORITHMS[len(digest)], digest.span)])


def _on_forge(url: Value) -> Value:
    """GitHub redirects an archive's address to codeload. Only the first form tells the repository."""
    if not (found := FORGE_ARCHIVE.fullmatch(url.shown)):
        return url
    ending = ".zip" if "/zip/" in url.shown else ".tar.gz"
    return Value("https://", url.group(found, 1), "/archive/", url.group(found, 2), ending)


def _checksums(make: OpenwrtMakefile, name: str) -> list[Checksum]:
    """`skip` and `x` stand for none."""
    digest = make.get(name)
    return [Checksum(ALGORITHMS[len(digest)], digest.place(name))] if len(digest.text) in ALGORITHMS else []


def _version(make: OpenwrtMakefile, sources: list[Source]) -> Value:
    """As upstream spells it. PKG_VERSION may be made from that, since the package manager is stricter."""
    packaged = make["PKG_VERSION"]
    for source in sources[:1]:
        if source.commit:
            is_snapshot = (
                "PKG_SOURCE_DATE" in make or "PKG_VERSION" not in make or packaged.shown == source.commit.shown
            )
            return source.commit if is_snapshot else packaged
        if "{version" not in url_template(address := source.address.shown, packaged.shown):
            values = (make[name] for name in make.names() if "VERSION" in name)
            spelt = [each for each in values if each.span and "." in each.shown and mention(each.shown).search(address)]
            return max(spelt, key=len, default=packaged)
    return packaged


def _applied_folders(make: OpenwrtMakefile) -> dict[str, Value]:
    """Each folder that some build applies, with how it is written."""
    rules = (rule.value.shown for rule in make.assignments("Build/Patch"))
    own = [make.expand(folder) for rule in rules for folder in OWN_PATCHING.findall(rule)]
    folders = [folder for folder in own if folder.known] or make.possible_words("PATCH_DIR")
    paths = ((make.path_of(each.text), each) for each in (*folders, *make.possible_words("HOST_PATCH_DIR")))
    return {path: written for path, written in paths if path is not None} or {make.path_of("patches") or "": Value()}
