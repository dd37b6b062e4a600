"""The addresses that may be an archive's repository, the likeliest first."""

import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from patchbot import lazy
from patchbot.diff import parse
from patchbot.errors import BadPatchError
from patchbot.series import Patch
from patchbot.tree import Tree

URL = lazy.regex(r"(?:https?|git)://[^\s<>\"'(),\]]{1,500}")
COMMIT_PAGE = lazy.regex(r"(.+?://[^/]+/[^?]+?)(?:/-)?/(?:commits?|patch|pulls?|merge_requests|\+)(?:/|\?|$)")
OTHER_PAGE = lazy.regex(r"(.+?://[^/]+/[^/]+/[^?]+?)/(?:-|tree|blob|src|issues|releases|archive|tags|wiki)(?:/|$)")
GITWEB = lazy.regex(r"(.+?://[^/]+)/[^?]*\?(?:.*[;&])?p=([\w./-]+)")
PYTHON_URL = lazy.regex(r"(?im)^(?:Home-page:|Project-URL:([^,\n]*),)\s*(\S+)")
NAMES_THE_SOURCE = lazy.regex(r"(?i)source|repo|code|git")
METADATA = ("PKG-INFO", "Cargo.toml", "package.json")
FORGES = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}


def repositories(release: Tree, links: Iterable[str], patches: Sequence[Patch]) -> list[str]:
    """From the release's own metadata, the recipe's links and the patches' links to commits."""
    files = {name: file.content.decode("utf-8-sig", "replace") for name, file in release.read(METADATA).items()}
    in_headers = Counter(repository_of(link) for patch in patches for link in set(commit_links(patch)))
    named = filter(None, map(repository_of, [*declared(files), *links]))
    found = [*named, *(url for url, _ in sorted(in_headers.items(), key=lambda item: (-item[1], item[0] or "")) if url)]
    # A home page that is no forge's comes last.
    found.sort(key=lambda url: url not in in_headers and not re.search(r"git|codeberg|bitbucket", url))
    unique: dict[str, str] = {}
    for url in found:
        unique.setdefault(url.removesuffix(".git").lower(), url)
    return list(unique.values())


def declared(files: dict[str, str]) -> Iterator[str]:
    """What the package index shows comes from these same files."""
    urls = PYTHON_URL.findall(re.split(r"\n\r?\n", files.get("PKG-INFO", ""))[0])
    yield from (url for label, url in urls if NAMES_THE_SOURCE.search(label))
    yield from (url for label, url in urls if not label or re.search("(?i)home|issue|bug", label))
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        yield str(tomllib.loads(files["Cargo.toml"])["package"]["repository"])
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        repository = json.loads(files["package.json"])["repository"]
        url = str(repository if isinstance(repository, str) else repository["url"])
        short = re.fullmatch(r"(?:(\w+):)?([\w.-]+/[\w.-]+)", url)
        yield f"https://{FORGES[short[1] or 'github']}/{short[2]}" if short else url


def commit_links(patch: Patch) -> list[str]:
    try:
        files = parse(patch.content).files
    except BadPatchError:
        return []
    links = URL.findall(os.fsdecode(files[0].lead)) if files else []
    return [link for link in links if COMMIT_PAGE.match(link) or GITWEB.match(link)]


def repository_of(link: str) -> str | None:
    """The address to clone, given that of any page of a repository. Logins in it are dropped."""
    link = re.sub(r"^(?:git\+|git:(?=https?:))|#.*", "", link.strip())
    link = re.sub(r"^(?:git://|ssh://git@|git@(?=[^/]+:))([^/:]+)[/:](?!\d+/)", r"https://\1/", link)
    link = re.sub(r"^http://(?=(?:github|gitlab)\.com/)", "https://", re.sub(r"(?<=://)[^/]*@", "", link))
    if gitweb := GITWEB.match(link):
        return f"{gitweb[1]}/git/{gitweb[2]}"
    page = COMMIT_PAGE.match(link) or OTHER_PAGE.match(link)
    url = (page[1] if page else link.partition("?")[0]).rstrip("/").replace("/cgit/", "/git/")
    return url if re.fullmatch(r"(?:https?|git|file)://[^/\s]*/\S+", url) else None
