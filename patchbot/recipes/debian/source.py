"""A package's upstream, from `debian/watch`, `debian/upstream/metadata` and the signing key."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.recipes.debian import watch
from patchbot.recipes.debian.patterns import file_pattern, mangle, name_template, without_any_folder
from patchbot.recipes.origin import index_upstream, with_branch_folders
from patchbot.recipes.probing import probe_for, template_of
from patchbot.recipes.text import read_text
from patchbot.settings import UpstreamSettings
from patchbot.templates import EXTENSION, expand
from patchbot.tree import Tree

KEYS = ("upstream/signing-key.asc", "upstream/signing-key.pgp", "upstream-signing-key.pgp")
REPOSITORY = re.compile(r"""^Repository:[ \t]*["']?((?:https?|git|ssh|file)://[^\s"']+)""", re.MULTILINE)
OTHER_VCS = re.compile(r"\b(svn|hg|bzr|cvs)\b")
FORGE_PAGE = re.compile(
    r"https?://(?:api\.|www\.)?(?P<host>github\.com)/(?:repos/)?(?P<path>[^/]+/[^/?]+)(?:/(?:tags|releases|git/)|/?$)"
    r"|https?://(?P<other_host>[^/]+)/(?P<other_path>.+?)(?:/-)?/tags/?(?:\?|$)"
)
SOURCEFORGE = re.compile(r"^https?://sf\.net/([^/]+)/.*")
DOCUMENT = re.compile(r"\.(s?html?|php|json|md|txt)$")
FILE_SERVER = re.compile(r"^(ftp|file)://|://(ftp|downloads?|dl|archive|mirrors?)[.-]|/(pub|dist|ftp)/")
TAG_PREFIX = re.compile(r"refs/tags/(?!v\W)([\w/-]+)(?:(?<=v)\?)?[(@]")
UPLOADED_TAG = re.compile(r"download/(?:(v)[\\[(@]|\(?(?:\\d|\[\\d|\[0-9))")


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
    if not (archive := upstream.archive):
        return upstream
    key = min(tree.read(posixpath.join(folder, name) for name in KEYS), key=len, default=None)
    if key and (signature := _signature(main, archive, version)) is not None:
        upstream = structs.replace(upstream, key=key, signature=with_branch_folders(signature, version) or None)
    return structs.replace(upstream, archive=with_branch_folders(archive, version))


def _from_entry(entry: watch.Entry, version: str, notes: list[str]) -> UpstreamSettings:
    if index := index_upstream(entry.page):
        return index
    if entry.options.get("mode") == "git":
        if not entry.pattern.startswith("refs/tags/"):
            raise UsageError(f"{entry.where} follows a branch, not releases.")
        prefix = TAG_PREFIX.match(entry.pattern)  # In a monorepo, other tags have the same versions.
        return UpstreamSettings(git=entry.page, tag=f"{prefix[1]}{{version}}" if prefix else None)
    if forge := FORGE_PAGE.match(entry.page):
        repository = f"https://{forge['host'] or forge['other_host']}/{forge['path'] or forge['other_path']}"
        return _from_forge(entry, repository.removesuffix(".git"), version, notes)
    archive, loose = _release_template(entry, version)
    if loose:
        url = expand(archive, version).replace(EXTENSION, ".*")
        notes.append(f"{entry.where} allows several names, and is taken to mean {url}. If it does not, set `upstream`.")
    return UpstreamSettings(archive=archive)


def _from_forge(entry: watch.Entry, repository: str, version: str, notes: list[str]) -> UpstreamSettings:
    """A forge makes a tag's archive from the tag, so git has the same files. An uploaded release is another matter."""
    if _is_uploaded(entry):
        with suppress(UsageError):
            if archive := _upload_template(entry, repository, version):
                return UpstreamSettings(archive=archive)
        notes.append(
            f"{entry.where} does not spell out a tarball's address. "
            f"Releases are the tags of {repository}; tarballs may have more files."
        )
    return UpstreamSettings(git=f"{repository}.git")


def _is_uploaded(entry: watch.Entry) -> bool:
    if rules := entry.options.get("downloadurlmangle"):
        return "download" in rules
    is_named = re.match(r"[A-Za-z]\w|\\S", file_pattern(entry.pattern))
    return "/releases" in entry.page and bool(is_named) and not re.search(r"\b(archive|tag)/", entry.pattern)


def _upload_template(entry: watch.Entry, repository: str, version: str) -> str | None:
    file = file_pattern(entry.pattern)
    if "downloadurlmangle" not in entry.options:
        tag, (name, _) = UPLOADED_TAG.search(entry.pattern), _template(entry, file, version)
        return f"{repository}/releases/download/{tag[1] or ''}{{version}}/{name}" if tag else None
    folder = "releases/tag" if "/tag/" in entry.pattern else "archive/refs/tags"
    # Where a tag's `v` is optional, the address must come out the same either way.
    names = (_template(entry, file.replace("v?", prefix), version)[0] for prefix in ("", "v"))
    links = (f"{repository}/{folder}/{name.replace(EXTENSION, '.tar.gz')}" for name in names)
    archive, *others = {_mangled(entry, "downloadurlmangle", link, version) for link in links}
    return archive if "/releases/download/" in archive and not others else None


def _release_template(entry: watch.Entry, version: str) -> tuple[str, bool]:
    """The address of each release, and whether the entry allows others."""
    page = SOURCEFORGE.sub(r"https://downloads.sourceforge.net/\1/", entry.page)
    if not re.match(r"(https?|ftp|file)://", page) or re.search(r"[(?]|@\w+@", page) or "pagemangle" in entry.options:
        raise UsageError(f"{entry.where}: only a search of upstream's pages could tell where a release is.")
    pattern = without_any_folder(entry.pattern)
    name, loose = _template(entry, pattern, version)
    anywhere = pattern != entry.pattern
    if anywhere and (DOCUMENT.search(page) or not FILE_SERVER.search(page)):
        raise UsageError(f"{entry.where}: only the page itself could tell where its links lead.")
    return _mangled(entry, "downloadurlmangle", _linked(page, name), version), loose or anywhere


def _linked(page: str, link: str) -> str:
    if "://" in link:
        return link
    if link.startswith("/"):
        return "/".join(page.split("/")[:3]) + link
    folder = posixpath.dirname(page) if DOCUMENT.search(page) else page.rstrip("/")
    # Links that repeat the page's folder show that `download/` stands for `download.html`.
    return f"{folder.removesuffix('/' + posixpath.dirname(link))}/{link.removeprefix('./')}"


def _mangled(entry: watch.Entry, option: str, template: str, version: str) -> str:
    """A rule expects a real name, so a probe stands in for the version, and gzip for an extension that is left open."""
    if not (rules := entry.options.get(option)):
        return template
    urls = (expand(template, each).replace(EXTENSION, ".tar.gz") for each in (version, probe_for(version)))
    pinned, probed = (mangle(rules, url, entry.where) for url in urls)
    if not (mangled := template_of(pinned, probed, version)):
        raise UsageError(f"{entry.where}: cannot tell what {option} makes of other releases.")
    return mangled.replace(".tar.gz", EXTENSION) if EXTENSION in template else mangled


def _template(entry: watch.Entry, pattern: str, version: str) -> tuple[str, bool]:
    try:
        return name_template(pattern, version)
    except ValueError:
        raise UsageError(f"{entry.where}: the pattern {pattern} does not tell what a release is called.") from None


def _signature(entry: watch.Entry, archive: str, version: str) -> str | None:
    """Its template; empty where it is to be looked for beside the archive, and None where there is none."""
    mode = entry.options.get("pgpmode", "default")
    if mode in ("none", "gittag", "self"):
        return None
    if entry.options.get("pgpsigurlmangle"):
        return _mangled(entry, "pgpsigurlmangle", archive, version)
    return "" if mode in ("auto", "next") else None
