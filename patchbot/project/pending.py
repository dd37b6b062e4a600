"""The record, kept in the repository, of what a refresh left behind on an older release."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import quote

import msgspec
from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.project.hunks import hunks_digest
from patchbot.series import Attempt, Base, Patch, Series, Strip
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


class StoredAttempt(Struct, frozen=True):
    command: str
    version: str
    content: str | None


class PendingPatch(Struct, frozen=True, omit_defaults=True):
    name: str
    sha256: str
    base: str
    """The release that it last applied to."""
    beneath: tuple[int, ...]
    """Positions in the record's `beneath`."""
    hunks: str = ""
    """Its `hunks_digest`. Early records know a patch only by the `sha256` of all its bytes."""
    attempts: tuple[StoredAttempt, ...] = ()
    unedited: tuple[int, str] | None = None
    """The `hunk` of its base."""
    is_refreshed: bool = False


class Record(Struct, frozen=True, omit_defaults=True):
    format: int
    version: str
    """The pin when the record was written."""
    pending: tuple[PendingPatch, ...]
    beneath: tuple[Beneath, ...]
    former: tuple[str, ...] = ()
    """The earlier releases that the build may still get, because a bump had blockers."""
    stale: tuple[str, ...] = ()
    """The old digests and names that the build still had."""
    confirmed: dict[str, str] = {}
    """The patches that a person found right for `version` as they are: their names, by `hunks_digest`."""


def record_path(name: str) -> str:
    return f"{FOLDER}/{quote(name, safe='', errors='surrogateescape')}.json"


def stray_records(tree: Tree, names: Collection[str]) -> list[str]:
    """The records of series that are not among `names`."""
    return sorted({path for path in tree.paths(FOLDER) if path.endswith(".json")} - set(map(record_path, names)))


def find_record(tree: Tree, series: Series, stray: Collection[str]) -> str | None:
    """The series' own record, or else one of the `stray` ones that names its patches: it has been renamed."""
    if read_file(tree, own := record_path(series.name)) is not None:
        return own
    digests = {digest(patch).encode() for patch in series.patches if stray for digest in (_sha256, hunks_digest)}
    return next((path for path in stray if any(digest in (read_file(tree, path) or b"") for digest in digests)), None)


def read_record(tree: Tree, path: str, series: Series) -> Record:
    record = _decode(path, read_file(tree, path) or b"")
    hunks = {_sha256(patch): hunks_digest(patch) for patch in series.patches}
    pending = (structs.replace(entry, hunks=hunks.get(entry.sha256, entry.hunks)) for entry in record.pending)
    return structs.replace(record, pending=tuple(pending))


def with_bases(series: Series, record: Record) -> Series:
    """Gives each patch that is still pending its base. One whose hunks changed gets none; a renamed one keeps it."""
    stored = [_as_patch(beneath) for beneath in record.beneath]

    def based(patch: Patch) -> Patch:
        digest = hunks_digest(patch)
        entries = [entry for entry in record.pending if entry.hunks == digest]
        if not entries:
            return patch
        entry = next((entry for entry in entries if entry.name == patch.name), entries[0])
        # An attempt is a whole patch file, so it would bring an old header back.
        attempts = map(_as_attempt, entry.attempts if entry.sha256 == _sha256(patch) else ())
        return structs.replace(patch, base=_base(entry, stored), attempts=tuple(attempts))

    return structs.replace(series, patches=tuple(map(based, series.patches)))


def bases_before_edits(series: Series, record: Record) -> dict[str, Base]:
    """By its name, the base that each patch had before someone changed its hunks."""
    names = {patch.name for patch in series.patches if not (patch.base or patch.problem)}
    stored = [_as_patch(beneath) for beneath in record.beneath]
    return {entry.name: _base(entry, stored) for entry in record.pending if entry.name in names}


def record_for(
    carried: Series,
    renamed: Mapping[str, str],
    *,
    former: Collection[str] = (),
    stale: Collection[str] = (),
    confirmed: Collection[str] = (),
) -> Record | None:
    """None where there is nothing to remember. Of the `confirmed` digests, it keeps those of settled patches."""
    stored: dict[Beneath, int] = {}
    entries = tuple(
        PendingPatch(
            name=renamed.get(patch.name, patch.name),
            sha256=_sha256(patch),
            base=patch.base.version,
            beneath=tuple(stored.setdefault(_as_stored(earlier), len(stored)) for earlier in patch.base.beneath),
            hunks=hunks_digest(patch),
            attempts=tuple(_stored_attempts(patch, carried.version)),
            unedited=patch.base.hunk,
            is_refreshed=patch.base.is_refreshed,
        )
        for patch in carried.patches
        if patch.base
    )
    settled = {hunks_digest(patch): patch.name for patch in carried.patches if confirmed and not patch.base}
    names = {digest: renamed.get(name, name) for digest, name in settled.items() if digest in confirmed}
    if not (entries or former or stale or names):
        return None
    return Record(FORMAT, carried.version, entries, tuple(stored), tuple(former), tuple(stale), names)


def encode(record: Record) -> bytes:
    # Unlike msgspec, json can write the surrogates that stand for bytes that are not UTF-8.
    return json.dumps(msgspec.to_builtins(record), indent=2).encode() + b"\n"


def says_the_same(one: Record, other: Record) -> bool:
    """An edit to a pending patch's header is no reason to write the record again."""

    def gist(record: Record) -> Record:
        pending = (entry if entry.attempts else structs.replace(entry, sha256="") for entry in record.pending)
        return structs.replace(record, pending=tuple(pending))

    return gist(one) == gist(other)


def differ_only_in_attempts(path: str, one: bytes, other: bytes) -> bool:
    def bare(content: bytes) -> Record:
        record = _decode(path, content)
        pending = (structs.replace(entry, sha256="", attempts=()) for entry in record.pending)
        return structs.replace(record, pending=tuple(pending))

    try:
        return bare(one) == bare(other)
    except UsageError:
        return False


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
        for entry in record.pending:
            list(map(_as_attempt, entry.attempts))
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"{path} is damaged ({error}). Restore it from version control.") from None
    return record


def _base(entry: PendingPatch, stored: Sequence[Patch]) -> Base:
    return Base(entry.base, tuple(stored[index] for index in entry.beneath), entry.unedited, entry.is_refreshed)


def _sha256(patch: Patch) -> str:
    """The same in a checkout that ends every line with CRLF."""
    content = patch.content
    if content.count(b"\r\n") == content.count(b"\n"):
        content = content.replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()


def _as_stored(patch: Patch) -> Beneath:
    content = patch.content.decode(errors="surrogateescape")
    return Beneath(patch.name, patch.path, content, patch.strip, patch.directory, patch.reverse, patch.binary)


def _as_patch(stored: Beneath) -> Patch:
    content = stored.content.encode(errors="surrogateescape")
    return Patch(stored.name, stored.path, content, stored.strip, stored.directory, stored.reverse, stored.binary)


def _stored_attempts(patch: Patch, version: str) -> Iterator[StoredAttempt]:
    for attempt in patch.attempts:
        if attempt.version == version:
            content = None if attempt.content is None else attempt.content.decode(errors="surrogateescape")
            yield StoredAttempt(attempt.command, version, content)


def _as_attempt(stored: StoredAttempt) -> Attempt:
    content = None if stored.content is None else stored.content.encode(errors="surrogateescape")
    return Attempt(stored.command, stored.version, content)
