"""A package's upstream, from `debian/watch`, `debian/upstream/metadata` and the signing key."""

import posixpath
import re
from collections.abc import Sequence

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.recipes.debian import watch
from patchbot.recipes.debian.patterns import mangle, name_template
from patchbot.recipes.origin import EXTENSION, fill, index_upstream, url_template
from patchbot.recipes.text import read_text
from patchbot.settings import UpstreamSettings
from patchbot.tree import Tree

KEYS = ("upstream/signing-key.asc", "upstream/signing-key.pgp", "upstream-signing-key.pgp")
REPOSITORY = re.compile(r"""^Repository:[ \t]*["']?((?:https?|git|ssh|file)://[^\s"']+)""", re.MULTILINE)
OTHER_VCS = re.compile(r"\b(svn|hg|bzr|cvs)\b")
FORGE_PAGE = re.compile(
    r"https?://(?:api\.|www\.)?(?P<host>github\.com)/(?:repos/)?(?P<path>[^/]+/[^/?]+)(?:/(?:tags|releases|git/)|/?$)"
    r"|https?://(?P<other_host>[^/]+)/(?P<other_path>.+?)(?:/-)?/tags/?(?:\?|$)"
)
SOURCEFORGE = re.compile(r"^https?://sf\.net/([^/]+)/.*")


def upstream_spellings(entries: Sequence[watch.Entry], version: str) -> list[str]:
    """Those of upstream's possible names for a pre-release that the watch file would turn into `version`."""
    if not (main := watch.main_entry(entries)):
        return []
    rules = main.options.get("uversionmangle") or main.options.get("versionmangle", "")
    names = (version.replace("~", separator) for separator in ("", "-", ".", "_"))
    return [name for name in names if mangle(rules, name, main.where) == version]


def find_upstream(tree: Tree, folder: str, package: str, version: str, notes: list[str]) -> UpstreamSettings:
    """Adds to `notes` what a reader should know of the choice."""
    metadata = read_text(tree, posixpath.join(folder, "upstream/metadata"))
    named = REPOSITORY.search(metadata.content) if metadata else None
    repository = named[1] if named and not OTHER_VCS.search(named[1]) else None
    try:
        upstream = _from_watch(tree, folder, package, version, notes)
    except UsageError as error:
        if not (metadata and repository):
            raise
        notes.append(
            f"{error} Releases are the tags of the repository in {metadata.path}; tarballs may have more files."
        )
        return UpstreamSettings(git=repository)
    # An archive on GitHub implies its own repository.
    if upstream.archive and "://github.com/" not in upstream.archive:
        return structs.replace(upstream, git=repository)
    return upstream


def _from_watch(tree: Tree, folder: str, package: str, version: str, notes: list[str]) -> UpstreamSettings:
    entries = watch.entries(tree, folder, package)
    if not (main := watch.main_entry(entries)):
        raise UsageError(f"{posixpath.join(folder, 'watch')} is missing, or names no upstream.")
    if components := [entry.options["component"] for entry in entries if "component" in entry.options]:
        notes.append(f"Only the main tarball is read, not the components: {', '.join(components)}.")
    upstream = _from_entry(main, version, notes)
    key = min(tree.read(posixpath.join(folder, name) for name in KEYS), key=len, default=None)
    if key and upstream.archive and (signature := _signature(main, upstream.archive, version)) is not None:
        return structs.replace(upstream, key=key, signature=signature or None)
    return upstream


def _from_entry(entry: watch.Entry, version: str, notes: list[str]) -> UpstreamSettings:
    if index := index_upstream(entry.page):
        return index
    if entry.options.get("mode") == "git":
        if not entry.pattern.startswith("refs/tags/"):
            raise UsageError(f"{entry.where} follows a branch, not releases.")
        return UpstreamSettings(git=entry.page)
    if forge := FORGE_PAGE.match(entry.page):
        repository = f"https://{forge['host'] or forge['other_host']}/{forge['path'] or forge['other_path']}"
        return _from_forge(entry, repository.removesuffix(".git"), version)
    url, loose = _release_url(entry, version)
    if loose:
        notes.append(f"{entry.where} allows several names, and is taken to mean {url}. If it does not, set `upstream`.")
    return UpstreamSettings(archive=url_template(url, version))


def _from_forge(entry: watch.Entry, repository: str, version: str) -> UpstreamSettings:
    """A forge makes a tag's archive from the tag, so git has the same files. An uploaded release is another matter."""
    tags = UpstreamSettings(git=f"{repository}.git")
    if rules := entry.options.get("downloadurlmangle"):
        prefix = "v" if re.search(r"/v(?!\?)|\(v(?!\?)", entry.pattern) else ""
        url = mangle(rules, f"{repository}/archive/refs/tags/{prefix}{version}.tar.gz", entry.where)
        return UpstreamSettings(archive=url_template(url, version)) if "/releases/download/" in url else tags
    folder, _, file = entry.pattern.rpartition("/")
    if "/releases" not in entry.page or not re.match(r"[A-Za-z]\w", file) or "archive" in folder:
        return tags
    name, _ = _template(entry, file)
    if not (tag := re.search(r"download/(v?)[\\[(@]", folder)):
        return tags
    return UpstreamSettings(archive=f"{repository}/releases/download/{tag[1]}{{version}}/{name}")


def _release_url(entry: watch.Entry, version: str) -> tuple[str, bool]:
    """The address of the pinned release, and whether the entry allows others."""
    page = SOURCEFORGE.sub(r"https://downloads.sourceforge.net/\1/", entry.page)
    if not re.match(r"(https?|ftp|file)://", page) or re.search(r"[(?]|@\w+@", page) or "pagemangle" in entry.options:
        raise UsageError(f"{entry.where}: only a search of upstream's pages could tell where a release is.")
    name, loose = _template(entry, entry.pattern)
    if not re.match(r"/|\w+://", name) and re.search(r"\.(s?html?|php)$", page):
        raise UsageError(f"{entry.where}: only the page itself could tell where its links lead.")
    base = "" if "://" in name else "/".join(page.split("/")[:3]) if name.startswith("/") else page.rstrip("/") + "/"
    url = base + fill(name, version)
    loose = loose or entry.pattern.startswith((".", "(?:"))
    return _mangled(entry, "downloadurlmangle", url), loose


def _mangled(entry: watch.Entry, option: str, url: str) -> str:
    """A rule expects a real name, so gzip stands in for an extension that is left open."""
    mangled = mangle(entry.options.get(option, ""), url.replace(EXTENSION, ".tar.gz"), entry.where)
    return mangled.replace(".tar.gz", EXTENSION) if EXTENSION in url else mangled


def _template(entry: watch.Entry, pattern: str) -> tuple[str, bool]:
    try:
        return name_template(pattern)
    except ValueError:
        raise UsageError(f"{entry.where}: the pattern {pattern} does not tell what a release is called.") from None


def _signature(entry: watch.Entry, archive: str, version: str) -> str | None:
    """Its template; empty where it is to be looked for beside the archive, and None where there is none."""
    mode = entry.options.get("pgpmode", "default")
    if mode in ("none", "gittag", "self"):
        return None
    if entry.options.get("pgpsigurlmangle"):
        return url_template(_mangled(entry, "pgpsigurlmangle", fill(archive, version)), version)
    return "" if mode in ("auto", "next") else None
