"""Fedora's `sources` file: the checksums of the sources that are kept in the lookaside cache, not in git."""

import posixpath
import re

from patchbot.download import Download
from patchbot.errors import PatchbotError, UsageError
from patchbot.recipes.fetching import Wanted, fetch, fetch_release
from patchbot.recipes.protocol import Bump
from patchbot.recipes.rpm.spec import Declaration, Spec
from patchbot.recipes.rpm.unknown import is_known
from patchbot.recipes.text import Replacement, Text
from patchbot.series import Series

FILE = "sources"
ENTRY = re.compile(r"^[ \t]*(?:(\w+) \((.+)\) = [0-9a-f]+|[0-9a-f]{32}  (\S.*?))(?=[ \t]*\r?$)", re.MULTILINE)


def update(
    listing: Text | None, before: Spec, after: Spec, series: Series, bump: Bump, *, own_upstream: bool
) -> tuple[dict[str, bytes], list[str]]:
    """The file's new content, and what remains to do.

    Builds never use a spec's addresses, so they go stale. Without `own_upstream`, one that fails is left to a person.
    """
    entries = {match[2] or match[3]: match for match in ENTRY.finditer(listing.content)} if listing else {}
    edits, uploads, todo = {}, [], []
    for old, new in zip(before.sources, after.sources, strict=False):
        if old.value == new.value or old.filename in edits:
            continue
        entry, failure = entries.get(old.filename), ""
        try:
            download = entry and _download(new, series, bump, entry[0])
        except PatchbotError as error:
            if own_upstream:
                raise
            download, failure = None, f" It could not be fetched: {error}"
        if entry and download:
            edits[old.filename] = Replacement(*entry.span(), _entry(entry[1], new.filename, download))
            uploads.append(new.filename)
        else:
            name = new.filename if is_known(new.filename) else f"Source{new.number}"
            listed = f", and list it in {listing.path}" if listing and (entry or not is_known(old.filename)) else ""
            todo.append(f"Provide {name} ({after.where(new.statement)}){listed}.{failure}")
    if not (listing and edits):
        return {}, todo
    upload = f"Upload {', '.join(uploads)} to the lookaside cache."
    return {listing.path: listing.replace(edits.values())}, [upload, *todo]


def _download(source: Declaration, series: Series, bump: Bump, old_entry: str) -> Download | None:
    """None where a person has to make or find the file."""
    wanted = Wanted([source.url] if ":" in source.url else [], posixpath.basename(source.url), bump.version)
    if not is_known(source.value) or (source.number and wanted.index and bump.version not in source.url):
        return None
    download = fetch(bump, wanted) if source.number else fetch_release(series, bump, wanted, old_entry)
    if download and wanted.is_respelt(download):
        raise UsageError(f"The new release's file is {download.filename}, not {wanted.filename} as the spec has it.")
    return download


def _entry(algorithm: str | None, filename: str, download: Download) -> str:
    """In the style of the line that it replaces, as one file cannot mix them. The oldest names no algorithm."""
    if algorithm is None:
        return f"{download.digests['md5']}  {filename}"
    algorithm = algorithm if algorithm.lower() in download.digests else "SHA512"
    return f"{algorithm} ({filename}) = {download.digests[algorithm.lower()]}"
