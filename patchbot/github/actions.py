"""What a run tells GitHub Actions. Anywhere else, none of this does anything."""

import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from patchbot.github.dashboard import overview
from patchbot.github.job import Action, Summary
from patchbot.render.markdown.fitting import fit
from patchbot.render.markdown.report import bullets
from patchbot.render.markdown.text import paragraphs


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


def publish(summary: Summary) -> None:
    """The job summary, the step's outputs, and an annotation for each thing that failed."""
    pulls = [
        entry.pull.number for entry in summary.entries if entry.pull and entry.action in (Action.OPEN, Action.UPDATE)
    ]
    outputs = {"pull-requests": pulls, "needs-person": any(entry.needs_person for entry in summary.entries)}
    _append("GITHUB_OUTPUT", "\n".join(f"{name}={json.dumps(value)}" for name, value in outputs.items()))
    add_to_summary(paragraphs(overview(summary.entries), fit(bullets("Warnings", summary.warnings))))
    if _in_actions():
        errors = [("error", f"{entry.name}: {entry.error}") for entry in summary.entries if entry.failure]
        for level, message in [*errors, *(("warning", warning) for warning in summary.warnings)]:
            print(f"::{level}::" + message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _append(variable: str, content: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{content}\n")
