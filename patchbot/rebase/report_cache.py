"""Spares the engine a series that it has carried already, as when `refresh` follows `check`.

A report depends only on patchbot's code, on the engine's arguments, and on upstream's answers to its questions. A kept
report is used only if the first two are the same, and upstream gives the same answers when it is asked again.
"""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

import patchbot
from patchbot.engine import Releases
from patchbot.errors import UnavailableError
from patchbot.report import Report
from patchbot.series import Series
from patchbot.settings import UpstreamSettings
from patchbot.tree import Change, Commit, History, Identifiable, Tree
from patchbot.upstream import Access
from patchbot.upstream.cache import Slot

VALUE_MODULES = {f"patchbot.{name}" for name in ("reasons", "report", "series", "tree")}
Answer = TypeVar("Answer")
Exchange = tuple[str, tuple[object, ...], bytes]
"""A method of `Recording`, its arguments, and the digest of its answer."""


def cached(
    carry: Callable[..., Report], series: Series, to: str, releases: Releases, *options: object, access: Access
) -> Report:
    """`carry(series, to, releases, *options)`. Each series keeps its last report at the pin, and its last elsewhere."""
    slot = Slot(access, "report", series.name)
    file = slot.path / _digest((series.upstream, to == series.version)).hex()
    key = _digest((installation(), series, to, options))
    if kept := _load(file, key):
        exchanges, report = kept
        if Recording(releases).repeats(exchanges):
            return _with_upstream(report, series.upstream)
    recording = Recording(releases)
    report = carry(series, to, recording, *options)
    if recording.is_repeatable:
        content = pickle.dumps((recording.exchanges, _with_upstream(report, None)))  # An address may hold a password.
        with suppress(UnavailableError), slot.writing():
            file.write_bytes(_seal(key, content) + content)
    return report


class Recording:
    """Passes on the engine's questions, and notes each with its answer."""

    def __init__(self, releases: Releases) -> None:
        self._releases = releases
        self._histories: dict[tuple[str, str], Any] = {}
        self.exchanges: list[Exchange] = []
        self.is_repeatable = True

    def repeats(self, exchanges: Sequence[Exchange]) -> bool:
        for exchange in exchanges:
            method, arguments, _ = exchange
            getattr(self, method)(*arguments)
            if self.exchanges[-1] != exchange:
                return False
        return True

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]:
        trees = self._releases.trees(versions)
        identities = [tree.identity() if isinstance(tree, Identifiable) else None for tree in trees.values()]
        self.is_repeatable &= all(identities)
        self._note("trees", (versions,), identities)
        return trees

    def history(self, old: str, new: str) -> History | None:
        if (span := (old, new)) not in self._histories:
            self._histories[span] = self._releases.history(old, new)
        return _RecordedHistory(self, span) if self._note("history", span, self._histories[span] is not None) else None

    def commits(self, span: tuple[str, str], paths: Collection[str]) -> Sequence[Commit]:
        history: History = self._histories[span]
        return self._note("commits", (span, paths), history.commits(paths))

    def changes(self, span: tuple[str, str], commits: Collection[Commit]) -> Mapping[str, Sequence[Change]]:
        history: History = self._histories[span]
        return self._note("changes", (span, commits), history.changes(commits))

    def _note(self, method: str, arguments: tuple[object, ...], answer: Answer) -> Answer:
        self.exchanges.append((method, arguments, _digest(answer)))
        return answer


class _RecordedHistory(Struct, frozen=True):
    recording: Recording
    span: tuple[str, str]

    def commits(self, paths: Collection[str]) -> Sequence[Commit]:
        return self.recording.commits(self.span, frozenset(paths))

    def changes(self, commits: Collection[Commit]) -> Mapping[str, Sequence[Change]]:
        return self.recording.changes(self.span, tuple(commits))


class _ValuesOnly(pickle.Unpickler):
    """Nothing that lies in the cache may run code."""

    def find_class(self, module: str, name: str) -> type:
        found = getattr(sys.modules[module], name, None) if module in VALUE_MODULES else None
        if not (isinstance(found, type) and issubclass(found, Struct | Enum)):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a report")
        return found


def _load(file: Path, key: bytes) -> tuple[list[Exchange], Report] | None:
    with suppress(OSError, pickle.UnpicklingError), file.open("rb") as opened:
        seal, content = opened.read(len(key)), opened.read()
        if seal == _seal(key, content):
            kept: tuple[list[Exchange], Report] = _ValuesOnly(io.BytesIO(content)).load()
            return kept
    return None


def _seal(key: bytes, content: bytes) -> bytes:
    """Differs for other inputs, and for a file that is damaged or half written."""
    return hashlib.sha256(key + content).digest()


def _with_upstream(report: Report, upstream: UpstreamSettings | None) -> Report:
    series, carried = (replace(one, upstream=upstream) for one in (report.series, report.carried))
    return replace(report, series=series, carried=carried)


@cache
def installation() -> bytes:
    """Of patchbot's sources, and of the versions of Python and of every package."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(patchbot.__file__).parent.rglob("*.py")))
    folders = filter(os.path.isdir, sys.path)
    packages = sorted(found.name for folder in folders for found in Path(folder).glob("*.*-info"))
    return _digest((patchbot.__version__, hashlib.sha256(sources).digest(), sys.version, packages))


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()
