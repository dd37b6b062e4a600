"""A package's upstream, from `debian/watch`, `debian/upstream/metadata` and the signing key."""

import posixpath
import re
from contextlib import suppress
from urllib.parse import quote

from msgspec import structs

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.debian.patterns import file_pattern, mangle, name_template, without_any_folder
from patchbot.recipes.debian.watch import WatchEntry, entries
from patchbot.recipes.origin import index_upstream, with_branch_folders
from patchbot.recipes.probing import probe_for, template_of
from patchbot.recipes.text import read_text
from patchbot.settings import UpstreamSettings
from patchbot.templates import EXTENSION, FOLDER, expand
from patchbot.tree import Tree

KEYS = ("upstream/signing-key.asc", "upstream/signing-key.pgp", "upstream-signing-key.pgp")
REPOSITORY = lazy.regex(r"""^Repository:[ \t]*["']?((?:https?|git|ssh|file)://[^\s"']+)""", re.MULTILINE)
HOMEPAGE = lazy.regex(r"^Homepage:[ \t]*(\S+)", re.MULTILINE)
OTHER_VCS = lazy.regex(r"\b(svn|hg|bzr|cvs)\b")
FORGE_PAGE = lazy.regex(
    r"https?://(?:api\.|www\.)?(?P<host>github\.com)/(?:repos/)?(?P<path>[^/]+/[^/?]+)(?:/(?:tags|releases|git/)|/?$)"
    r"|https?://(?P<other_host>[^/]+)/(?P<other_path>.+?)(?:/-)?/tags/?(?:\?|$)"
)
SOURCEFORGE = lazy.regex(r"^https?://sf\.net/([^/]+)/.*")
SOURCEFORGE_LIST = r"https://qa.debian.org/watch/sf.php/\1/"
BRANCH_FOLDER = lazy.regex(r"\((?:\\d|\[0-9\])[+*]?\\?\.(?:\\d|\[0-9\])[+*]?\)(?=/)")
VERSIONED_FOLDER = lazy.regex(r"(?<=[^/]/)[^/(@]*(?:\(|@\w*VERSION@)[^/]*(?=/|$)")
DOCUMENT = lazy.regex(r"\.(s?html?|php|json|md|txt)$")
FILE_SERVER = lazy.regex(r"^(ftp|file)://|://(ftp|downloads?|dl|archive|mirrors?)[.-]|/(pub|dist|ftp)/")
TAG_PREFIX = lazy.regex(r"\^?(?!v\W)([\w/-]+)(?:(?<=v)\?)?[(@]")
UPLOADED_TAG = lazy.regex(r"download/(?:(v)[\\[(@]|\(?(?:\\d|\[\\d|\[0-9))")


def find_upstream(tree: Tree, folder: str, package: str, version: str, notes: list[str]) -> UpstreamSettings:
    """Adds to `notes` what a reader should know of the choice."""
    metadata = read_text(tree, posixpath.join(folder, "upstream/metadata"))
    named = REPOSITORY.search(metadata.content) if metadata else None
    repository = named[1] if named and not OTHER_VCS.search(named[1]) else None
    try:
        upstream = _from_watch(tree, folder, package, version, notes)
        if repository and FOLDER in (upstream.archive or ""):
            raise UsageError(f"{folder}/watch does not tell in which folder a release is.")
    except UsageError as error:
        if not (metadata and repository):
            raise
        notes.append(
            f"{error} Releases are the tags of the repository in {metadata.path}; tarballs may have more files."
        )
        return UpstreamSettings(git=repository)
    if not upstream.archive or "://github.com/" in upstream.archive:  # That implies its own repository.
        return upstream
    if repository and "://" in upstream.archive:
        return structs.replace(upstream, git=repository, index=None)
    control = read_text(tree, posixpath.join(folder, "control"))
    links = [repository, *HOMEPAGE.findall(control.content if control else "")]
    return structs.replace(upstream, links=tuple(filter(None, links)))


def _from_watch(tree: Tree, folder: str, package: str, version: str, notes: list[str]) -> UpstreamSettings:
    main, *others = entries(tree, folder, package)
    if components := [entry.options["component"] for entry in others if "component" in entry.options]:
        notes.append(f"Only the main tarball is read, not the components: {', '.join(components)}.")
    upstream = _from_entry(main, version, notes)
    if not (archive := upstream.archive):
        return upstream
    key = min(tree.read(posixpath.join(folder, name) for name in KEYS), key=len, default=None)
    if key and (signature := _signature(main, archive, version)) is not None:
        address = with_branch_folders(signature, version) if "://" in signature and FOLDER not in signature else None
        upstream = structs.replace(upstream, key=key, signature=address)
    return structs.replace(upstream, archive=with_branch_folders(archive, version))


def _from_entry(entry: WatchEntry, version: str, notes: list[str]) -> UpstreamSettings:
    if index := index_upstream(entry.page):
        return index
    if (mode := entry.options.get("mode")) == "git":
        if not entry.pattern.startswith("refs/tags/"):
            raise UsageError(f"{entry.where} follows a branch, not releases.")
        export = entry.options.get("gitexport") != "all"
        return UpstreamSettings(git=entry.page, tag=_tag(entry.pattern.removeprefix("refs/tags/")), export=export)
    if mode in ("github", "gitlab"):
        project = entry.page.rstrip("/").removesuffix(".git")
        index_page = _release_list(mode, project) if entry.options.get("releaseonly") else None
        return UpstreamSettings(git=f"{project}.git", tag=_tag(entry.pattern), index=index_page, export=True)
    if not (forge := FORGE_PAGE.match(entry.page)):
        return _from_page(entry, version, notes)
    project = f"https://{forge['host'] or forge['other_host']}/{forge['path'] or forge['other_path']}".removesuffix(
        ".git"
    )
    if _is_uploaded(entry):
        with suppress(UsageError):
            if archive := _upload_template(entry, project, version):
                return UpstreamSettings(archive=archive)
        notes.append(
            f"{entry.where} does not spell out a tarball's address. "
            f"Releases are the tags of {project}; tarballs may have more files."
        )
    return UpstreamSettings(git=f"{project}.git", export=True)


def _tag(pattern: str) -> str | None:
    """In a monorepo, other tags have the same versions."""
    prefix = TAG_PREFIX.match(pattern)
    return f"{prefix[1]}{{version}}" if prefix else None


def _release_list(forge: str, project: str) -> str:
    server, path = re.findall(r"(\w+://[^/]*|)/?(.*)", project)[0]
    api = f"https://api.github.com/repos/{path}" if forge == "github" else f"{server}/api/v4/projects/{quote(path, '')}"
    return f"{api}/releases?per_page=100"


def _is_uploaded(entry: WatchEntry) -> bool:
    if rules := entry.options.get("downloadurlmangle"):
        return "download" in rules
    is_named = re.match(r"[A-Za-z]\w|\\S", file_pattern(entry.pattern))
    return "/releases" in entry.page and bool(is_named) and not re.search(r"\b(archive|tag)/", entry.pattern)


def _upload_template(entry: WatchEntry, repository: str, version: str) -> str | None:
    file = file_pattern(entry.pattern)
    if "downloadurlmangle" not in entry.options:
        tag, (name, _) = UPLOADED_TAG.search(entry.pattern), name_template(file, version, entry.where)
        return f"{repository}/releases/download/{tag[1] or ''}{{version}}/{name}" if tag else None
    folder = "releases/tag" if "/tag/" in entry.pattern else "archive/refs/tags"
    # Where a tag's `v` is optional, the address must come out the same either way.
    names = (name_template(file.replace("v?", prefix), version, entry.where)[0] for prefix in ("", "v"))
    links = (f"{repository}/{folder}/{name.replace(EXTENSION, '.tar.gz')}" for name in names)
    archive, *others = {_mangled(entry, "downloadurlmangle", link, version) for link in links}
    return archive if "/releases/download/" in archive and not others else None


def _from_page(entry: WatchEntry, version: str, notes: list[str]) -> UpstreamSettings:
    page = SOURCEFORGE.sub(r"https://downloads.sourceforge.net/\1/", entry.page)
    page = BRANCH_FOLDER.sub("{major}.{minor}", page)
    with suppress(UsageError):
        page = VERSIONED_FOLDER.sub(lambda found: _folder_template(found[0], version, entry.where), page)
    if not re.match(r"(https?|ftp|file)://", page) or re.search(r"[(?]|@\w+@", page) or "pagemangle" in entry.options:
        raise UsageError(f"{entry.where}: only a search of upstream's pages could tell where a release is.")
    pattern = without_any_folder(entry.pattern)
    name, loose = name_template(pattern, version, entry.where)
    archive = _mangled(entry, "downloadurlmangle", _linked(page, name), version)
    index = (
        None if "downloadurlmangle" in entry.options or "{" in page else SOURCEFORGE.sub(SOURCEFORGE_LIST, entry.page)
    )
    if pattern != entry.pattern and (DOCUMENT.search(page) or not FILE_SERVER.search(page)):
        if not index:
            raise UsageError(f"{entry.where}: only the page itself could tell where its links lead.")
        archive = name
    elif index == page and archive == f"{page.rstrip('/')}/{name}":  # A download folder lists itself.
        index = None
    if loose:
        url = expand(archive, version).replace(EXTENSION, ".*")
        notes.append(f"{entry.where} allows several names, and is taken to mean {url}. If it does not, set `upstream`.")
    return UpstreamSettings(archive=archive, index=index)


def _folder_template(pattern: str, version: str, where: str) -> str:
    return name_template(pattern, version, where)[0].replace("{version}", FOLDER)


def _linked(page: str, link: str) -> str:
    if "://" in link:
        return link
    if link.startswith("/"):
        return "/".join(page.split("/")[:3]) + link
    folder = posixpath.dirname(page) if DOCUMENT.search(page) else page.rstrip("/")
    # Links that repeat the page's folder show that `download/` stands for `download.html`.
    return f"{folder.removesuffix('/' + posixpath.dirname(link))}/{link.removeprefix('./')}"


def _mangled(entry: WatchEntry, option: str, template: str, version: str) -> str:
    """A rule expects a real name, so a probe stands in for the version, and gzip for an extension that is left open."""
    if not (rules := entry.options.get(option)):
        return template
    urls = (expand(template, each).replace(EXTENSION, ".tar.gz") for each in (version, probe_for(version)))
    pinned, probed = (mangle(rules, url, entry.where) for url in urls)
    if not (mangled := template_of(pinned, probed, version)):
        raise UsageError(f"{entry.where}: cannot tell what {option} makes of other releases.")
    return mangled.replace(".tar.gz", EXTENSION) if EXTENSION in template else mangled


def _signature(entry: WatchEntry, archive: str, version: str) -> str | None:
    """Its template; empty where it is to be looked for beside the archive, and None where there is none."""
    mode = entry.options.get("pgpmode", "default")
    if mode in ("none", "gittag", "self"):
        return None
    if entry.options.get("pgpsigurlmangle"):
        return _mangled(entry, "pgpsigurlmangle", archive, version)
    return "" if mode in ("auto", "next") else None
