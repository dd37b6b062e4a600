"""An easyconfig's checksums, which belong to their files by position."""

import ast
import hashlib
import json
import posixpath
from collections.abc import Mapping, Sequence

from patchbot.errors import UsageError
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.parts import Part
from patchbot.recipes.easybuild.templates import fill
from patchbot.recipes.easybuild.terms import Term, UnreadableError, plain
from patchbot.recipes.text import Replacement, read_text

FALLBACK_FILE = "checksums.json"
PLACEHOLDER = "MISSING: run eb --inject-checksums --force"
"""For a source that cannot be hashed here. EasyBuild stops at it, whereas None would let it build any file."""


def slot_of(part: Part, position: int, filename: str) -> Term | None:
    """Refuses a slot that is labelled as another file's: every later one would be out of step as well."""
    slots = part.listed("checksums")
    if position >= len(slots):
        return None
    slot = slots[position]
    if isinstance(slot.known(), dict) and posixpath.basename(filename) not in labels(part, slot):
        raise slot.error(f"by its position this is the checksum of {filename}, but it names another file")
    return slot


def labels(part: Part, slot: Term) -> list[str]:
    return [fill(slot, part.templates, str(key)) for key in slot.value] if isinstance(slot.value, dict) else []


def values(part: Part) -> list[object]:
    """Less their labels. Empty where they are unknown, which matters only for a part whose checksums must change."""
    try:
        slots = [plain(slot) for slot in part.listed("checksums")]
    except UnreadableError:
        return []
    return [list(slot.values()) if isinstance(slot, dict) else slot for slot in slots]


def vouches_for(slot: Term, content: bytes) -> bool:
    written = str(plain(slot))
    return any(hashlib.new(name, content).hexdigest() in written for name in ("sha256", "md5", "sha1", "sha512"))


def setting(config: Easyconfig, slot: Term, old: str, new: str, digest: str) -> list[Replacement]:
    """Makes the slot of the file `old` that of the file `new`. Alternative digests go: they were the old file's."""
    spans, node, new = config.spans, slot.node, posixpath.basename(new)
    edit = spans.pair(node, new, digest) if isinstance(slot.value, dict) else spans.literal(node, digest)
    return [edit, *spans.renaming_in_comments(node, posixpath.basename(old), new)]


def relabelling(config: Easyconfig, slot: Term, names: Sequence[str]) -> list[Replacement]:
    """Spells out the keys that are made from the version."""
    keys = slot.origin.keys if isinstance(slot.origin, ast.Dict) else []
    return [config.spans.literal(key, name) for key, name in zip(keys, names, strict=False) if key]


def add_to_fallback(draft: Draft, folder: str, digests: Mapping[str, str]) -> None:
    """Adds the new files to the folder's `checksums.json`, where it has one."""
    if not digests or (text := read_text(draft.original, posixpath.join(folder, FALLBACK_FILE))) is None:
        return
    try:
        listed = dict(json.loads(text.content).items())
    except (ValueError, AttributeError, RecursionError) as error:
        raise UsageError(f"{text.path} is not a JSON object of checksums.") from error
    for name, digest in digests.items():
        if listed.get(name, digest) != digest:
            raise UsageError(f"{text.path} already holds another checksum for {name}.")
    lines = [f"\n    {json.dumps(name)}: {json.dumps(value)}" for name, value in digests.items() if name not in listed]
    end = len(text.content.rstrip().removesuffix("}").rstrip())
    draft.replace(Span(text, end, end), ",".join([""] * bool(listed) + lines))
