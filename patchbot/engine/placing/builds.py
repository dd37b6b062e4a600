"""A JavaScript package ships several builds of one file, and a release may add one that a patch does not reach."""

import posixpath
from collections.abc import Iterator, Sequence

from patchbot import lazy
from patchbot.engine.lines.bundles import without_hash
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit
from patchbot.engine.results import FileResult
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Why
from patchbot.report import Doubt, Place

SCRIPT = lazy.regex(r"\.[cm]?[jt]sx?$")
KEPT_NAME = lazy.regex(rb"""(?<=[.'"`])[A-Za-z_][\w-]{3,}|\b[A-Za-z_]\w{3,}(?=\??:)""")
"""What a compiler or minifier leaves as it is: properties, and the starts of strings."""
ANY_NAME = lazy.regex(rb"[A-Za-z_]\w{3,}")
BUILD_FOLDER = lazy.regex(
    r"(?<![^/])(?:|src|lib|dist|build|out|cjs|esm?\d*|umd|commonjs|module|browser|node)(?:[.-][\w.-]*)?/"
)


def unpatched_builds(files: Sequence[FileResult], changes: TreeChanges) -> Iterator[Doubt]:
    """The builds that upstream has added of a file that the patch changes, where they lack that change.

    A build that the old release had too was left alone on purpose.
    """
    scripts = [file for file in files if file.path and file.section.before and SCRIPT.search(file.path)]
    if changes.old is changes.new or not scripts:
        return
    patched = (path or "" for file in files for path in (file.path, *(hunk.path for hunk in file.hunks)))
    known = {*map(without_hash, changes.departed.paths), *map(without_hash, patched)}
    added = [path for path in changes.arrived.paths if SCRIPT.search(path) and without_hash(path) not in known]
    for file in scripts:
        section, stem = file.section, _stem(file.path or "")
        for path, build in changes.arrived.read([path for path in added if _stem(path) == stem]).items():
            lines = (_lacking(edit, section.before or FileText(), build.content) for edit in section.edits)
            if line := next(filter(None, lines), None):
                added.remove(path)
                yield Doubt(Why.DOUBT_BUILD.of(file.path or ""), Place(path, line), build.keys[line - 1][:200])


def _lacking(edit: LineEdit, before: FileText, build: bytes) -> int | None:
    """The line of the build at which the edit's place seems to be, unless the build shows the edit."""
    sides = before.lines[max(edit.start - CONTEXT, 0) : edit.end + CONTEXT], before.lines[edit.start : edit.end]
    texts = [b"".join(lines) for lines in (*sides, edit.added)]
    clue = KEPT_NAME if len(set(KEPT_NAME.findall(texts[0]))) > 1 else ANY_NAME
    around, removed, added = (set(clue.findall(text)) for text in texts)
    present = {name for name in around | added if name in build}
    gained = {name for name in added if name not in before.content}
    if 2 * len(around & present) <= len(around) or (gained and gained <= present):
        return None
    if not gained and removed - added and present.isdisjoint(removed - added):
        return None
    rarest = min(sorted(removed & present or around & present), key=build.count)
    return build.count(b"\n", 0, build.find(rarest)) + 1


def _stem(path: str) -> tuple[str, bool]:
    """The same for `esm/core.mjs`, `core.min.js` and `core-B0xT9_qa.js`, and whether the file only declares types.

    An `index` goes by its folder.
    """
    folder, name = posixpath.split(without_hash(path))
    stem = name.partition(".")[0].removesuffix("-*")
    return BUILD_FOLDER.sub("", f"{folder}/") + stem if stem == "index" else stem, ".d." in name
