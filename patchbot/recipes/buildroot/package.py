"""One package: where its version, downloads and patches are written, and what else a bump does."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Self

from msgspec import structs

from patchbot import lazy
from patchbot.recipes.buildroot.boards import Boards
from patchbot.recipes.buildroot.exemptions import follow_ignored_cves, follow_ignored_warnings
from patchbot.recipes.buildroot.hashes import Hashes
from patchbot.recipes.buildroot.makefile import BuildrootMakefile, ancestors, makefile_in
from patchbot.recipes.core.description import Customs, Description, Licence, MovedSource, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.folders import folder_entries
from patchbot.recipes.core.recipe import COMMIT
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.versions import respell
from patchbot.recipes.origin import PYPI, mention
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import read_text
from patchbot.series import Strip, Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import SYMLINK, Tree, follow_links

FOLDER_ON_PYPI = lazy.regex(r"/packages/[\da-f]{2}/[\da-f]{2}/[\da-f]{60}")
"""Each file has its own."""
FORGE_ARCHIVE = lazy.regex(r"(\w+://.+?)(?:/-)?/archive/")
REPACKED = lazy.regex(r"(?:-(?:br|git|svn|go|cargo)\d+)+(?=\.tar\.gz$)")
VENDORS = lazy.regex(r"\$\((?:host-)?(?:golang|cargo)-package\)|_SETUP_TYPE\s*=\s*(?:maturin|setuptools-rust)")
SIGNATURE = lazy.regex(r"signature|\b[gp][gp][gp]\b", re.IGNORECASE)


class BuildrootPackage(Description, frozen=True, kw_only=True):
    make: BuildrootMakefile
    hashes: Hashes
    pin: str

    def prepare(self, draft: Draft, bump: Bump) -> None:
        site = self.make.own("SITE")
        if old := FOLDER_ON_PYPI.search(site.shown):
            download = bump.downloads.release_download(bump.version)
            new, span = download and FOLDER_ON_PYPI.search(download.url), site.group(old).span
            if new and span:
                draft.replace(span, new[0])
            else:
                draft.blockers.append(f"Set {self.make.variable('SITE')} to the folder of the new file on PyPI.")

    def record_sources(self, draft: Draft, sources: Sequence[MovedSource]) -> None:
        super().record_sources(draft, sources)
        for source in (source for source in sources if source.new.differs_from(source.old)):
            for comment in self.hashes.comments.get(source.old.filename.shown, ()):
                if SIGNATURE.search(comment.text) and not (source.download and source.download.verified):
                    draft.todo.append(f"{comment.where} speaks of a signature. Check the new one, or reword that.")

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        follow_ignored_warnings(draft, self.patches, {report.patch.name for report in bump.dropped})
        follow_ignored_cves(draft, self.make, [entry.patch for entry in self.patches], bump)
        if not moved:
            return
        downloads = [source.filename.shown for source in self.sources]
        comments = (comment for name in downloads for comment in self.hashes.comments.get(name, ()))
        draft.replace_all(respell(comments, self.pin, bump.version))
        for name in self.hashes.names.keys() - {*downloads}:
            if mention(self.pin).search(name):
                draft.blockers.append(f"{self.hashes.names[name][0].where} still has {name}. Update its checksums.")
        if self.hashes.names and not self.sources[0].checksums:
            draft.blockers.append(f"Add the checksum of {moved.sources[0].filename.shown} to {self.make.name}.hash.")
        if others := sorted(self._on_same_version(draft)):
            draft.blockers.append(f"These packages share the version: {', '.join(others)}. Bump and check them too.")

    def _on_same_version(self, draft: Draft) -> set[str]:
        """Their patches were not checked here, and their checksums have not moved."""
        pins = self.version.spans
        names = [
            name
            for name in self.make.names()
            if "VERSION" in name and any(span.overlaps(pin) for span in self.make[name].spans for pin in pins)
        ]
        users = re.compile(rf"^\w+_VERSION\s*=.*\$\(({'|'.join(map(re.escape, names))})\)".encode(), re.MULTILINE)
        top = next((up for up in ancestors(self.make.folder) if posixpath.basename(up) == "package"), "")
        tree = draft.original
        paths = tree.paths(top)
        makefiles = tree.read(path for path in paths if path == makefile_in(posixpath.dirname(path)))
        found = {path for path, file in makefiles.items() if users.search(file.content)}
        # A package with its own copy of the version may still share the hash file, through a symlink.
        ours = {name.file.path for name in self.sources[0].listed_at}
        links = (
            path for path, file in tree.read(p for p in paths if p.endswith(".hash")).items() if file.mode == SYMLINK
        )
        found |= ours | {link for link in links if follow_links(tree, link) in ours}
        files = (posixpath.basename(path) for path in (*found, *(pin.file.path for pin in pins)))
        return {posixpath.splitext(name)[0] for name in files} - {self.make.name}


def describe(boards: Boards, tree: Tree, package: str, entry: SeriesSettings) -> Iterator[BuildrootPackage]:
    make = BuildrootMakefile(tree, package, entry.variables)
    folder = make.folder
    version = Value(entry.version) if isinstance(entry.version, str) else make[make.variable("VERSION")].strip()
    in_names = re.sub(r"[/: ]", "_", version.text)
    variants = boards.folders_for(make.name)
    # A subfolder for the version takes the place of its parent.
    homes = dict.fromkeys([folder, *(home for further in variants.values() for home in further)])
    versioned = {home: path for home in homes if in_names and tree.paths(path := posixpath.join(home, in_names))}
    hash_name = f"{make.name}.hash"
    hash_files = (
        read_text(tree, posixpath.join(versioned.get(home, home), hash_name))
        or read_text(tree, posixpath.join(home, hash_name))
        for home in homes
    )
    hashes = Hashes(filter(None, hash_files))
    sources = [
        structs.replace(each, checksums=hashes.checksums.get(name, ()), listed_at=hashes.names.get(name, ()))
        for each in _sources(make, version, hashes)
        for name in [each.filename.shown]
    ]
    downloads = {source.filename.shown for source in sources}
    licences = {*hashes.names, *(word.shown for word in make.possible_words(make.variable("LICENSE_FILES")))}
    is_plain = make.own("STRIP_COMPONENTS", "1").shown == "1" and make.variable("EXTRACT_CMDS") not in make
    strip: Strip = entry.strip if entry.strip is not None else 1 if is_plain else "guess"
    kind = "boot" if posixpath.basename(posixpath.dirname(folder)) == "boot" else "package"
    for board, further in variants.items():
        folders = [versioned.get(home, home) for home in (folder, *further)]
        patches = [patch for each in folders for patch in folder_entries(tree, each, "*.patch", strip)]
        yield BuildrootPackage(
            version=version,
            sources=sources,
            hashed=hashes.names,
            patches=patches,
            customs=Customs(
                tolerance=Tolerance(fuzz=0), subject=f"{kind}/{make.name}: bump version to {{new}}", signoff=True
            ),
            owned=folders,
            versioned=[each for each in folders if each in versioned.values()],
            spellings=[make.own("CPE_ID_VERSION")],
            licences=[Licence(name, hashes.checksums.get(name, ())) for name in sorted(licences - downloads)],
            notes=[*_notes(make), *(() if patches else _other_versions(tree, folder))],
            part=board,
            make=make,
            hashes=hashes,
            pin=version.text,
        )


def _sources(make: BuildrootMakefile, version: Value, hashes: Hashes) -> Iterator[Source]:
    site = make.own("SITE").strip('"/')
    if not site:
        return
    method = make.own("SITE_METHOD", site.shown.partition("://")[0]).shown
    if method in ("svn", "cvs", "hg", "bzr", "local", "file"):
        return
    is_repacked = method == "git" or VENDORS.search(make.text.content) or make.own("DOWNLOAD_POST_PROCESS")
    # The number in an ending such as -git4 goes by Buildroot's release, so the hash file tells it.
    ending = next((found[0] for name in hashes.names if is_repacked and (found := REPACKED.search(name))), "")
    name = make.own("SOURCE") or Value(make.name, "-", version.sub(re.compile("[/: ]"), "_"), ending, ".tar.gz")
    source = Source(name=name, made_by=f"make {make.name}-source" if is_repacked else None)
    is_commit = COMMIT.fullmatch(version.shown)
    if method == "git":
        yield structs.replace(source, git=site, **{"commit" if is_commit else "tag": version})
    elif FOLDER_ON_PYPI.search(site.shown):
        project = re.sub(r"-\d[^-]*$", "", name.shown)
        yield structs.replace(source, urls=[Value(f"{PYPI}{project[:1]}/{project}/", name)])
    else:
        forge = FORGE_ARCHIVE.match(site.shown) if is_commit else None
        url = Value(site, "/", name.sub(REPACKED, ""))
        yield structs.replace(source, urls=[url], git=Value(forge[1], ".git") if forge else None)
    for word in (word for kind in ("EXTRA_DOWNLOADS", "PATCH") for word in make.possible_words(make.variable(kind))):
        if word.known:
            yield Source(urls=[word if "://" in word.shown else Value(site, "/", word)])


def _other_versions(tree: Tree, folder: str) -> Iterator[str]:
    """After a bump by hand, all of a package's patches may lie in the old version's folder."""
    homes = {posixpath.dirname(path) for path in tree.paths(folder) if path.endswith(".patch")}
    for home in sorted(homes):
        if posixpath.dirname(home) == folder and re.match(r"v?\d", posixpath.basename(home)):
            yield f"Not applied: {home}, which is for another version."


def _notes(make: BuildrootMakefile) -> Iterator[str]:
    for word in make.possible_words(make.variable("PATCH")):
        yield f"Not checked: {posixpath.basename(word.shown)} (it is downloaded)."
    for line in make.text.lines():
        if "$(APPLY_PATCHES)" in line.text.partition("#")[0]:
            yield f"Not checked: the patches that {make.text.path} applies on line {line.number}."
