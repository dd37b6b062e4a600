"""The file that lets an interrupted write be undone."""

import json
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.tree import GITLINK, File

JOURNAL = ".patchbot-journal"
FORMAT = 1


class FileChange(Struct, frozen=True):
    """None stands for a file that does not exist. Modes are as `lstat` gives them."""

    path: str
    before: File | None
    after: File | None

    @property
    def is_submodule(self) -> bool:
        return self.before is not None and self.before.mode == GITLINK


def encode_journal(changes: Sequence[FileChange]) -> bytes:
    return json.dumps({"format": FORMAT, "changes": msgspec.to_builtins(changes)}).encode()


def decode_journal(content: bytes) -> list[FileChange]:
    try:
        journal = json.loads(content)
        if journal["format"] > FORMAT:
            raise UsageError(f"A newer patchbot was interrupted here and left {JOURNAL}. Run its `refresh` again.")
        return msgspec.convert(journal["changes"], list[FileChange])
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"{JOURNAL} is damaged ({error}). Check the last refresh's files, then remove it.") from None
