"""How each patch applied, from the messages of build tools, GNU and BSD patch, and `git apply`."""

import posixpath
import re
from typing import Literal

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.logs.attempt import LoggedPatch
from patchbot.logs.text import messages
from patchbot.report import PatchReport

MAX_MESSAGES = 500_000

Event = Literal[
    "start", "file", "applied", "rejected", "summary", "reversed", "undone", "no file", "damaged",
    "gone", "failed", "reverse applies", "unusable",
]  # fmt: skip

_SUFFIXED = r"[^\s'](?:(?! /| -| \+ |Patch |[Aa]pplying )[^\n']){0,300}?\.(?:patch|diff)(?:\.\w{1,3})?(?![\w.-]*\w)"
_NAME = rf"'?(?P<name>{_SUFFIXED}|[^\s']{{1,400}})"
_FILE = r"(?P<file>'[^\n']{1,400}'|\"[^\n\"]{1,400}\"|\S{1,400})"
_INTRUDER = r"(?:\+|(?:/usr)?/bin/(?:patch|git))"
"""What the trace of one command in a pipe may glue to a word of the other's."""
_NUMBER = r"\d{1,9}"

_PATTERNS: dict[Event, tuple[str, ...]] = {
    "start": (
        rf"Applying (?:pkgsrc |distribution )?patch (?!\S+ with \d+ reject){_NAME}",  # EasyBuild, quilt, pkgsrc
        rf">> applying patch {_NAME}",  # EasyBuild's terminal output
        rf"dpkg-source: info: applying {_NAME}",
        r"Patch #?\d+ \((?P<name>[^\n]{1,400}?)\):",  # RPM's %patch
        # %autosetup pipes each file to patch, and the shell may trace both commands at once, word by word.
        rf"rpmuncompress(?!\s+-x){_INTRUDER}?(?:\s++(?:{_INTRUDER}|[^\s/']++)(?!\S)){{0,12}}+\s++(?='?/){_NAME}",
        rf"bin/(?:cat|(?:gzip|bzip2|xz) -dc) (?='?(?:{_SUFFIXED}|\S+\s+\+ \S*bin/patch )){_NAME}",
    ),
    "file": (
        rf"patching (?:file|symbolic link) {_FILE}",
        rf"Patching file {_FILE} using Plan",
        r"Checking patch (?P<file>[^\n]{1,400}?)\.\.\.",
    ),
    "applied": (
        rf"Hunk #(?P<number>{_NUMBER}) succeeded at (?P<line>{_NUMBER})"
        rf"(?: with fuzz (?P<fuzz>{_NUMBER}))?(?: \(offset (?P<offset>-?{_NUMBER}) lines?\))?",
    ),
    "rejected": (
        rf"Hunk #(?P<number>{_NUMBER}) (?:FAILED|failed|ignored) at",
        rf"Rejected hunk #(?P<number>{_NUMBER})",
    ),
    "summary": (
        rf"out of \d+ hunks? (?:FAILED|failed|ignored)(?: ?-- ?saving rejects to (?:file )?{_FILE})?",
        r"error: (?P<file>[^\n:]{1,400}): (?:patch does not apply|does not exist in index|already exists in \w)",
    ),
    "gone": (r"error: (?P<file>[^\n:]{1,400}): No such file or directory",),
    "reversed": (r"Reversed \(or previously applied\) patch detected", r"Ignoring previously applied"),
    "undone": (r"patch detected! +Assuming -R",),
    "no file": (r"can't find file to patch", r"No file to patch", r"Can't determine patch level"),
    "damaged": (
        r"patch: \*\*\*\* (?P<why>malformed patch|Only garbage|unexpected end|Can't open patch file)",
        r"error: (?P<why>corrupt patch|No valid patches)",
    ),
    "failed": (
        rf"Patch {_NAME} (?:does not apply|failed)",
        rf"Couldn't apply patch file {_NAME}(?<!\.)",
        rf"if patch '{_NAME}' is correctly applied by quilt",
    ),
    "reverse applies": (rf"Patch {_NAME} can be reverse-applied",),
    "unusable": (
        rf"Patch {_NAME} (?P<why>does not exist)",
        rf"Ignoring patch file {_NAME}: (?P<why>invalid checksum|no checksum found)",
    ),
}
_EVENTS = [(re.compile(pattern), event) for event, patterns in _PATTERNS.items() for pattern in patterns]


class PatchReader:
    """Where a log applies a patch more than once, the last attempt stands."""

    def __init__(self) -> None:
        self._attempts: dict[str, LoggedPatch] = {}
        self._current = LoggedPatch()
        self._count = 0

    def read(self, block: str) -> None:
        found = messages(block, _EVENTS)
        self._count += len(found)
        if self._count > MAX_MESSAGES:
            raise UsageError(f"the log has more than {MAX_MESSAGES:,} messages about patches")
        for match, event in found:
            self._take(event, match)

    def reports(self) -> tuple[PatchReport, ...]:
        attempts = list(self._attempts.values())
        if not attempts and self._current != LoggedPatch():
            attempts.append(self._current)
        return tuple(attempt.report() for attempt in attempts)

    def _take(self, event: Event, match: re.Match[str]) -> None:
        attempt = self._current
        match event:
            case "start":
                self._start(_listed_name(match["name"]))
            case "file":
                attempt.enter(match["file"].strip("'\""))
            case "applied":
                attempt.applied(*(int(match[group] or 0) for group in ("number", "line", "offset", "fuzz")))
            case "rejected":
                attempt.rejected(int(match["number"]))
            case "summary":
                file = (match["file"] or "").strip("'\"").removesuffix(".rej") or attempt.file or "a file"
                attempt.failure = attempt.failure or f"It does not apply to {file}."
            case "reversed":
                attempt.reversed_files.add(attempt.file)
            case "undone":
                attempt.undone = True
            case "no file":
                attempt.enter("?")
                attempt.failure = "A file that it changes is missing."
            case "gone" if match["file"] == attempt.file:  # Compilers word it as `git apply` does.
                attempt.failure = f"{attempt.file} is missing."
            case "damaged":
                attempt.damage = f"patch could not read it: {match['why'].lower()}."
            case "failed":
                attempt = self._conclude(match["name"])
                attempt.failure = attempt.failure or "It does not apply."
            case "reverse applies":
                self._conclude(match["name"]).reverse_applies = True
            case "unusable":
                self._conclude(match["name"]).damage = f"The build could not use its file: {match['why']}."

    def _start(self, name: str) -> None:
        # In a pipe, quilt's error about a missing patch overtakes its announcement.
        earlier = self._attempts.pop(name, None)
        attempt = earlier if earlier and earlier.damage and not earlier.announced else LoggedPatch(name)
        self._current = self._attempts[name] = structs.replace(attempt, announced=True)

    def _conclude(self, path: str) -> LoggedPatch:
        """The attempt that a closing message is about. pkgsrc names a patch only after it has failed."""
        name = _listed_name(path)
        if name not in self._attempts:
            self._attempts[name] = LoggedPatch() if self._current.name else self._current
            self._attempts[name].name = name
        self._current = LoggedPatch()
        return self._attempts[name]


def _listed_name(path: str) -> str:
    path = re.sub(f"{_INTRUDER}$", "", path)
    _, folder, name = f"/{path}".rpartition("/patches/")
    return name if folder else posixpath.basename(path) if path.startswith("/") else path
