"""The record, kept in the repository, of the patches that a refresh left behind on an older release."""

import hashlib
import json
from collections.abc import Collection, Mapping
from urllib.parse import quote

import msgspec
from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.series import Base, Patch, Series, Strip
from patchbot.tree import Tree, read_file

FOLDER = ".patchbot/pending"
FORMAT = 1


class Beneath(Struct, frozen=True, omit_defaults=True):
    """An earlier patch, as it was when a pending one last applied above it."""

    name: str
    path: str
    content: str
    strip: Strip = 1
    directory: str = ""
    reverse: bool = False
    binary: bool = False


class Entry(Struct, frozen=True):
    name: str
    sha256: str
    base: str
    """The release that it last applied to."""
    beneath: tuple[int, ...]
    """Positions in the record's `beneath`."""


class Record(Struct, frozen=True):
    format: int
    version: str
    """The pin when the record was written."""
    pending: tuple[Entry, ...]
    beneath: tuple[Beneath, ...]


def record_path(name: str) -> str:
    return f"{FOLDER}/{quote(name, safe='', errors='surrogateescape')}.json"


def stray_records(tree: Tree, names: Collection[str]) -> list[str]:
    """The records of series that are not among `names`."""
    return sorted({path for path in tree.paths(FOLDER) if path.endswith(".json")} - set(map(record_path, names)))


def find_record(tree: Tree, series: Series, stray: Collection[str]) -> str | None:
    """The series' own record, or else one of the `stray` ones that names its patches: it has been renamed."""
    if read_file(tree, own := record_path(series.name)) is not None:
        return own
    hashes = {_fingerprint(patch.content).encode() for patch in series.patches} if stray else set()
    return next((path for path in stray if any(digest in (read_file(tree, path) or b"") for digest in hashes)), None)


def with_bases(series: Series, path: str, content: bytes) -> Series:
    """Gives each patch that is still pending its base. One whose bytes changed gets none; a renamed one keeps it."""
    record = _decode(path, content)
    stored = [_as_patch(beneath) for beneath in record.beneath]

    def based(patch: Patch) -> Patch:
        digest = _fingerprint(patch.content)
        entries = [entry for entry in record.pending if entry.sha256 == digest]
        if not entries:
            return patch
        entry = next((entry for entry in entries if entry.name == patch.name), entries[0])
        return structs.replace(patch, base=Base(entry.base, tuple(stored[index] for index in entry.beneath)))

    notes = series.notes
    if record.version != series.version:
        notes += (
            f"The version was moved from {record.version} to {series.version} by hand, so the patches that are not "
            f"pending are taken to be written for {series.version}.",
        )
    return structs.replace(series, patches=tuple(map(based, series.patches)), notes=notes)


def record_for(carried: Series, renamed: Mapping[str, str]) -> bytes | None:
    """None where nothing is pending."""
    stored: dict[Beneath, int] = {}
    entries = tuple(
        Entry(
            name=renamed.get(patch.name, patch.name),
            sha256=_fingerprint(patch.content),
            base=patch.base.version,
            beneath=tuple(stored.setdefault(_as_stored(earlier), len(stored)) for earlier in patch.base.beneath),
        )
        for patch in carried.patches
        if patch.base
    )
    if not entries:
        return None
    # Unlike msgspec, json can write the surrogates that stand for bytes that are not UTF-8.
    return (
        json.dumps(msgspec.to_builtins(Record(FORMAT, carried.version, entries, tuple(stored))), indent=2).encode()
        + b"\n"
    )


def says_the_same(path: str, content: bytes | None, other: bytes | None) -> bool:
    return (content and _decode(path, content)) == (other and _decode(path, other))


def _decode(path: str, content: bytes) -> Record:
    try:
        data = json.loads(content)
        if data["format"] > FORMAT:
            raise UsageError(f"{path} was written by a newer patchbot (format {data['format']}). Upgrade patchbot.")
        record = msgspec.convert(data, Record)
        if any(not 0 <= index < len(record.beneath) for entry in record.pending for index in entry.beneath):
            raise ValueError("a patch is missing from `beneath`")
        for beneath in record.beneath:
            _as_patch(beneath)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"{path} is damaged ({error}). Restore it from version control.") from None
    return record


def _fingerprint(content: bytes) -> str:
    """The same in a checkout that ends every line with CRLF."""
    if content.count(b"\r\n") == content.count(b"\n"):
        content = content.replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()


def _as_stored(patch: Patch) -> Beneath:
    content = patch.content.decode(errors="surrogateescape")
    return Beneath(patch.name, patch.path, content, patch.strip, patch.directory, patch.reverse, patch.binary)


def _as_patch(stored: Beneath) -> Patch:
    content = stored.content.encode(errors="surrogateescape")
    return Patch(stored.name, stored.path, content, stored.strip, stored.directory, stored.reverse, stored.binary)
