"""Finds the edits of a patch that a command's result has lost.

The result is compared with the work tree as it would be with upstream's side of every conflict. So the edits that were
made already do not count as the command's work, and each word that it brought can vouch for only one conflict.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from msgspec import Struct

from patchbot import engine
from patchbot.diff import split_lines
from patchbot.reasons import Finding, Reason, Why
from patchbot.render.wording import hunk_numbers, one_line
from patchbot.report import Conflict, HunkReport, PatchReport
from patchbot.resolve.review import Resolution, some
from patchbot.series import Series
from patchbot.tree import File

TOKEN = re.compile(rb"\w+|[<>=!&|]+|\S")
REGION = re.compile(
    rb"^<{7} patchbot:(\w+)\r?\n(.*?)^\|{7} what the patch was[^\n]*\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n",
    re.MULTILINE | re.DOTALL,
)
CLOSE_BY = 10
"""Within so many lines of a conflict, upstream's copy of an added line stands in for it."""

Terms = Counter[bytes]


class _Change(Struct, frozen=True):
    """One run of changed lines. Its counts shrink as conflicts claim them."""

    path: str
    lines: range
    gained: Terms
    lost: Terms

    def touches(self, path: str, lines: range, slack: int = 0) -> bool:
        return path == self.path and self.lines.start - slack <= lines.stop and lines.start <= self.lines.stop + slack


class _Conflict(Struct, frozen=True):
    path: str
    lines: range
    old: bytes
    ours: bytes
    new: bytes
    hunks: Sequence[HunkReport]
    may_go: bool


def lost_edits(resolved: Resolution, patch: PatchReport, series: Series, releases: engine.Releases) -> list[str]:
    """Conflicts that were settled without the patch's edit, and edits that fitted and were taken back."""
    files = {file.path: file for file in engine.three_way(series, patch.patch.name, releases, _label).files}
    conflicts: list[_Conflict] = []
    undoings: list[_Change] = []
    work: list[_Change] = []
    unchanged: list[str] = []
    for path in dict.fromkeys([*files, *resolved.changed]):
        before = resolved.before.get(path)
        after, file = resolved.changed.get(path, before), files.get(path)
        start, marked = _upstreams_side(file, patch) if file else (_lines(before), [])
        conflicts += marked
        undoings += _changes(path, start, _lines(before))
        work += _changes(path, start, _lines(after))
        if file and file.conflicted and not marked and before and after == before != file.patched:
            unchanged.append(path)  # There is nothing to compare, as in a binary file.
    conflicts += _moved_out(patch, conflicts)

    elsewhere = [one for one in conflicts if not _claim(one, work, in_place=True)]
    lost = [one for one in elsewhere if not one.may_go and not _claim(one, work, in_place=False)]
    hunks = [hunk for hunk in patch.hunks if any(hunk in one.hunks for one in lost)]
    named = {one.path for one in lost if one.hunks}
    paths = [path for path in (*unchanged, *(one.path for one in lost)) if path not in named]
    undone = [undoing.path for undoing in undoings if _is_taken_back(undoing, work)]
    return [
        *([f"The result lacks the patch's edit in {hunk_numbers(hunks)}."] if hunks else []),
        *([f"It keeps upstream's side in {_names(paths)}."] if paths else []),
        *([f"It takes back edits that fit in {_names(undone)}."] if undone else []),
    ]


def _label(reasons: Sequence[Reason]) -> str:
    """Lines that a pending patch is to bring must not pass for lines that upstream has removed."""
    is_blocked = any(isinstance(reason, Finding) and reason.why is Why.BLOCKED for reason in reasons)
    return "patchbot:blocked" if is_blocked else "patchbot:conflict"


def _upstreams_side(file: engine.FileSides, patch: PatchReport) -> tuple[list[bytes], list[_Conflict]]:
    """The file with the edits that fit and none of the others, and where those belong in it."""
    parts = REGION.split(file.merged.content if file.merged else b"")
    if file.conflicted and not parts[1:]:
        return _lines(file.current), []
    lines, found = split_lines(parts[0]), []
    for label, new, old, ours, rest in zip(*[iter(parts[1:])] * 5, strict=True):
        found.append((range(len(lines), len(lines) + len(split_lines(new))), label, new, old, ours))
        lines += split_lines(new + rest)
    upstreams = _keys(_lines(file.current)) - _keys(_lines(file.base))
    conflicts = []
    for at, label, new, old, ours in found:
        added, removed = edit = _edit(old, ours)
        owners = [(hunk, whole) for hunk in patch.hunks if (whole := hunk.conflict) and _owns(hunk, whole, file, edit)]
        close = _keys(lines[max(at.start - CLOSE_BY, 0) : at.stop + CLOSE_BY])
        is_taken = not removed and added <= close and any(map(_words, added.keys() & upstreams.keys()))
        is_gone = label != b"blocked" and bool(owners) and all(_is_gone(whole) for _, whole in owners)
        conflicts.append(_Conflict(file.path, at, old, ours, new, [hunk for hunk, _ in owners], is_taken or is_gone))
    return lines, conflicts


def _owns(hunk: HunkReport, whole: Conflict, file: engine.FileSides, edit: tuple[Terms, Terms]) -> bool:
    is_in_file = file.path == (whole.where.file if whole.where else hunk.file)
    return is_in_file and any(part & own for part, own in zip(edit, _edit(whole.old, whole.ours), strict=True))


def _is_gone(conflict: Conflict) -> bool:
    old, new = (set(TOKEN.findall(side)) for side in (conflict.old, conflict.new))
    return bool(old) and 2 * len(old & new) <= len(old) and not conflict.likely_home


def _moved_out(patch: PatchReport, marked: Sequence[_Conflict]) -> list[_Conflict]:
    """Hunks that have no markers, since their file is gone, and whose code lives on in another."""
    return [
        _Conflict(home.file, range(home.line - 1, home.line), conflict.old, conflict.ours, b"", [hunk], may_go=False)
        for hunk in patch.hunks
        if (conflict := hunk.conflict) and (home := conflict.likely_home)
        if not any(hunk in one.hunks for one in marked)
    ]


def _claim(conflict: _Conflict, work: Sequence[_Change], *, in_place: bool) -> bool:
    """Whether `work` has the conflict's edit. Away from its place, most of the edit's words must be there."""
    work = [one for one in work if not in_place or one.touches(conflict.path, conflict.lines)]
    old, ours, new = map(_terms, (conflict.old, conflict.ours, conflict.new))
    brought, taken_out = ours - (old | new), (old - ours) - (old - new)
    adds = bool(_words_of(brought) or (brought and not _words_of(taken_out)))
    wanted, pools = (brought, [one.gained for one in work]) if adds else (taken_out, [one.lost for one in work])
    if not (telling := _words_of(wanted) or set(wanted)):
        return True
    done = sum(pools, Terms())
    found = telling & done.keys()
    is_renamed = in_place and adds and _are_renamed(telling, _words_of(done) - old.keys() - new.keys())
    if not (is_renamed or (found if in_place else 2 * len(found) >= len(telling))):
        return False
    own = ours - old if adds else old - ours
    for pool in pools:
        claimed = pool & own
        pool.subtract(claimed)
        own -= claimed
    return True


def _is_taken_back(undoing: _Change, work: Sequence[_Change]) -> bool:
    """Whether `work` takes back an edit, and makes it neither in another place nor under other names."""
    # Among equal lines, a diff may put the same change higher or lower.
    near = [one for one in work if one.touches(undoing.path, undoing.lines, len(undoing.lines) + 1)]
    gained, lost = (sum(terms, Terms()) for terms in ([one.gained for one in near], [one.lost for one in near]))
    if not (near and (undoing.gained or undoing.lost)):
        return False
    if brought := _words_of(undoing.lost):
        moved = brought & {word for one in work for word in +one.gained}
        is_renamed = _are_renamed(brought, _words_of(gained) - undoing.gained.keys())
        return brought <= lost.keys() and 2 * len(moved) <= len(brought) and not is_renamed
    return undoing.gained <= gained and undoing.lost <= lost


def _are_renamed(words: set[bytes], others: set[bytes]) -> bool:
    return len(words) == len(others) and not any(word[:1].isdigit() or not _words(word) for word in words | others)


def _changes(path: str, old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[_Change]:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes() if old != new else ():
        if kind != "equal":
            was, now = _terms(b"".join(old[start:end])), _terms(b"".join(new[new_start:new_end]))
            yield _Change(path, range(start, end), now - was, was - now)


def _terms(text: bytes) -> Terms:
    """Tokens, and pairs of them, which are all that shows an edit that only changes their order."""
    tokens = TOKEN.findall(text)
    return Counter([*tokens, *map(b" ".join, pairwise(tokens))])


def _words_of(terms: Terms) -> set[bytes]:
    return {term for term in terms if re.fullmatch(rb"\w+", term)}


def _words(line: bytes) -> list[bytes]:
    return re.findall(rb"\w+", line)


def _edit(old: bytes, ours: bytes) -> tuple[Terms, Terms]:
    """The lines that it adds, and those that it removes."""
    was, now = _keys(split_lines(old)), _keys(split_lines(ours))
    return now - was, was - now


def _keys(lines: Sequence[bytes]) -> Terms:
    return Counter(key for line in lines if (key := line.strip()))


def _lines(file: File | None) -> list[bytes]:
    return split_lines(file.content) if file else []


def _names(paths: Sequence[str]) -> str:
    return one_line(some(list(dict.fromkeys(paths))))
