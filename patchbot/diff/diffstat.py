"""The table of changed files in a mail, laid out as `git format-patch` does."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchbot import lazy
from patchbot.diff.header import git_quoted
from patchbot.diff.model import FileDiff, split_lines

WIDTH = 72
ROW = lazy.regex(rb" (\S.*?)(?<! ) ++\| +(?:(\d{1,12})(?: [-+!]*)?|(Bin.*?))\r?\n")
TOTALS = lazy.regex(rb" \d+ files? changed(?:, (\d{1,12}) insertions?\(\+\))?(?:, (\d{1,12}) deletions?\(-\))?.*\n")
SUMMARY = lazy.regex(rb" (?:create mode|delete mode|mode change|rename|copy|rewrite) ")
SIMILARITY = lazy.regex(rb"(?m)^similarity index (\d+%)")


class ChangedFile(NamedTuple):
    """A diff, with what its header may not tell."""

    diff: FileDiff
    source: str
    target: str
    sizes: tuple[int, int]
    """In bytes, before and after."""


class _Row(NamedTuple):
    name: bytes
    added: int = 0
    removed: int = 0
    binary: bytes = b""


def with_true_diffstat(message: bytes, changes: Sequence[ChangedFile], without_data: Sequence[str] = ()) -> bytes:
    """A message with no diffstat, or a true one, stays as it is. `without_data` are binary files that it also names."""
    lines = split_lines(message)
    totals = max((index for index, line in enumerate(lines) if TOTALS.match(line)), default=0)
    start, end = totals, totals + 1
    while start and ROW.match(lines[start - 1]):
        start -= 1
    while end < len(lines) and SUMMARY.match(lines[end]):
        end += 1
    if start == totals:
        return message
    listed = [found for line in lines[start:totals] if (found := ROW.match(line))]
    rows = list(map(_row, changes))
    binaries = tuple(git_quoted(name.split("/", 1)[-1]) for name in without_data)
    for index, found in enumerate(listed):
        if found[3] and any(_abbreviates(found[1], name) for name in binaries):
            rows.insert(index, _Row(found[1], binary=found[3]))
    table = lines[start : totals + 1] if _is_true(listed, lines[totals], rows) else _table(rows)
    has_summary = end > totals + 1 or message.startswith(b"From ")
    summary = [line for change in changes for line in _summary(change)] if has_summary else []
    summary += [line for line in lines[totals + 1 : end] if line.rstrip().endswith(binaries)]
    newline = b"\r\n" if lines[totals].endswith(b"\r\n") else b"\n"
    return b"".join([*lines[:start], *(line.rstrip(b"\r\n") + newline for line in table + summary), *lines[end:]])


def _is_true(listed: Sequence[re.Match[bytes]], totals: bytes, rows: Sequence[_Row]) -> bool:
    stated = [int(number or 0) for number in TOTALS.findall(totals)[0]]
    return (
        stated == [sum(row.added for row in rows), sum(row.removed for row in rows)]
        and len(listed) == len(rows)
        and all(
            _abbreviates(found[1], row.name) and int(found[2] or 0) == row.added + row.removed
            for found, row in zip(listed, rows, strict=True)
        )
    )


def _abbreviates(shown: bytes, name: bytes) -> bool:
    return name.endswith(shown[3:]) if shown.startswith(b"...") else shown == name


def _row(change: ChangedFile) -> _Row:
    ops = [line.op for hunk in change.diff.hunks for line in hunk.lines]
    binary = b"Bin %d -> %d bytes" % change.sizes if change.diff.payload else b""
    return _Row(_name(change), ops.count("+"), ops.count("-"), binary)


def _name(change: ChangedFile) -> bytes:
    """A rename is written as `src/{old => new}/main.c`."""
    old, new = git_quoted(change.source), git_quoted(change.target)
    if old == new:
        return new
    prefix = _shared_folders(old, new)
    shared = max(len(prefix) - 1, 0)  # The prefix and the suffix may share a slash.
    suffix = _shared_folders(old[shared:][::-1], new[shared:][::-1])[::-1]
    if not (prefix or suffix) or b'"' in old + new:
        return b"%s => %s" % (old, new)
    return b"%s{%s => %s}%s" % (prefix, *(name[len(prefix) : len(name) - len(suffix)] for name in (old, new)), suffix)


def _shared_folders(one: bytes, other: bytes) -> bytes:
    return max(
        (one[: slash.end()] for slash in re.finditer(b"/", one) if other.startswith(one[: slash.end()])), default=b""
    )


def _table(rows: Sequence[_Row]) -> list[bytes]:
    most = max(row.added + row.removed for row in rows)
    digits = max(len(str(most)), 3 * any(row.binary for row in rows))
    names, graph = max(len(row.name) for row in rows), max(most, *(len(row.binary) - 4 for row in rows))
    room = WIDTH - digits - 6
    if names + graph > room:
        graph = min(graph, max(WIDTH * 3 // 8 - digits - 6, 6))
        names = min(names, room - graph)
        graph = room - names
    lines = []
    for name, added, removed, binary in rows:
        count = binary or (b"%*d %s" % (digits, added + removed, _bar(added, removed, graph, most))).rstrip()
        lines.append(b" %-*s | %s" % (names, _shortened(name, names), count))
    added, removed = sum(row.added for row in rows), sum(row.removed for row in rows)
    totals = [b" %d file%s changed" % (len(rows), b"s" * (len(rows) != 1))]
    totals += [b"%d insertion%s(+)" % (added, b"s" * (added != 1))] if added or not removed else []
    totals += [b"%d deletion%s(-)" % (removed, b"s" * (removed != 1))] if removed or not added else []
    return [*lines, b", ".join(totals)]


def _shortened(name: bytes, width: int) -> bytes:
    if len(name) <= width:
        return name
    tail = name[3 - width :]
    return b"..." + tail[max(tail.find(b"/"), 0) :]


def _bar(added: int, removed: int, width: int, most: int) -> bytes:
    def scaled(count: int) -> int:
        return count and 1 + count * (width - 1) // most

    if width <= most:
        total = max(scaled(added + removed), 2 if added and removed else 0)
        added = scaled(added) if added < removed else total - scaled(removed)
        removed = total - added
    return b"+" * added + b"-" * removed


def _summary(change: ChangedFile) -> Iterator[bytes]:
    diff, name = change.diff, _name(change)
    if diff.old.absent and diff.new.mode:
        yield b" create mode %06o %s" % (diff.new.mode, name)
    if diff.new.absent and diff.old.mode:
        yield b" delete mode %06o %s" % (diff.old.mode, name)
    if diff.transfer and (similarity := SIMILARITY.search(diff.header)):
        yield b" %s %s (%s)" % (diff.transfer.encode(), name, similarity[1])
    if diff.old.mode and diff.new.mode:
        yield b" mode change %06o => %06o%s" % (diff.old.mode, diff.new.mode, b"" if diff.transfer else b" " + name)
