"""Fedora's `sources` file: the checksums of the sources that are kept in the lookaside cache, not in git."""

import posixpath
import re

from patchbot.download import Download
from patchbot.recipes.origin import index_upstream
from patchbot.recipes.protocol import Bump
from patchbot.recipes.rpm.spec import Declaration, Spec
from patchbot.recipes.rpm.unknown import is_known
from patchbot.recipes.text import Replacement, Text

FILE = "sources"
ENTRY = re.compile(r"^[ \t]*(?:(\w+) \((.+)\) = [0-9a-f]+|[0-9a-f]{32}  (\S.*?))(?=[ \t]*\r?$)", re.MULTILINE)


def update(
    listing: Text | None, before: Spec, after: Spec, bump: Bump, *, own_urls: bool
) -> tuple[dict[str, bytes], list[str]]:
    """The file's new content, and what remains to do. Without `own_urls`, the spec's hosts are not contacted."""
    entries = {match[2] or match[3]: match for match in ENTRY.finditer(listing.content)} if listing else {}
    edits, uploads, todo = {}, [], []
    for old, new in zip(before.sources, after.sources, strict=False):
        if old.value == new.value or old.filename in edits:
            continue
        entry = entries.get(old.filename)
        if entry and (download := _download(new, bump, own_urls)):
            edits[old.filename] = Replacement(*entry.span(), _entry(entry[1], new.filename, download))
            uploads.append(new.filename)
        else:
            name = new.filename if is_known(new.filename) else f"Source{new.number}"
            listed = f", and list it in {listing.path}" if listing and (entry or not is_known(old.filename)) else ""
            todo.append(f"Provide {name} ({after.where(new.statement)}){listed}.")
    if not (listing and edits):
        return {}, todo
    upload = f"Upload {', '.join(uploads)} to the lookaside cache."
    return {listing.path: listing.replace(edits.values())}, [upload, *todo]


def _download(source: Declaration, bump: Bump, own_urls: bool) -> Download | None:
    if not is_known(source.value) or ":" not in source.url:  # A source without an address is made by hand.
        return None
    if source.number == 0:
        # Another upstream's archive may be another file, and its checksum would be a lie.
        download = bump.downloads.release_download(bump.version)
        is_its_crate = own_urls and (index := index_upstream(source.url)) and index.crate
        same = download and (download.url == source.url or download.filename == posixpath.basename(source.url))
        return download if same or is_its_crate else None
    return bump.downloads.download(source.url) if own_urls and "://" in source.url else None


def _entry(algorithm: str | None, filename: str, download: Download) -> str:
    """In the style of the line that it replaces, as one file cannot mix them. The oldest names no algorithm."""
    if algorithm is None:
        return f"{download.digests['md5']}  {filename}"
    algorithm = algorithm if algorithm.lower() in download.digests else "SHA512"
    return f"{algorithm} ({filename}) = {download.digests[algorithm.lower()]}"
