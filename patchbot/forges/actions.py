"""What a run tells GitHub Actions, and the runners of Gitea and Forgejo. Anywhere else, none of this does anything."""

import json
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from patchbot.forges.protocol import Annotation


@contextmanager
def commands_stopped() -> Iterator[None]:
    """The runner obeys commands in a step's output, and ours quotes other people's text.

    After an exception they stay off, as its message is yet to be printed.
    """
    if not _in_actions():
        yield
        return
    password = secrets.token_hex()
    print(f"::stop-commands::{password}", flush=True)
    # The runner reads the two streams in no fixed order.
    with redirect_stderr(sys.stdout):
        yield
    print(f"::{password}::", flush=True)


def set_outputs(outputs: Mapping[str, object]) -> None:
    _append("GITHUB_OUTPUT", "\n".join(f"{name}={json.dumps(value)}" for name, value in outputs.items()))


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def report(level: str, message: str, **place: str) -> None:
    if _in_actions():
        properties = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in place.items())
        print(f"::{level} {properties}".rstrip() + f"::{_escaped(message)}")


def annotate(note: Annotation) -> None:
    level = "error" if note.level == "failure" else note.level
    report(level, note.message, file=note.path, line=str(note.line), title=note.title)


def _escaped(value: str, also: str = "") -> str:
    return "".join(f"%{ord(character):02X}" if character in f"%\r\n{also}" else character for character in value)


def _in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _append(variable: str, content: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{content}\n")
