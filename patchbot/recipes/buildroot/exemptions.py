"""What Buildroot lists because of a patch: the CVEs to ignore, and the warnings of check-package to ignore."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.recipes.buildroot.makefile import BuildrootMakefile, ancestors
from patchbot.recipes.core.description import ListedPatch
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import read_text
from patchbot.report import Status
from patchbot.series import Patch

CVE = lazy.regex(r"CVE-\d+-\d+")
TRAILER = lazy.regex(r"^CVE:.*", re.MULTILINE)
PATCH_NAME = lazy.regex(r"(?<![\w.+-])[\w.+-]++(?<=\.patch)")


def follow_ignored_warnings(draft: Draft, entries: Sequence[ListedPatch], dropped: Collection[str]) -> None:
    """check-package objects to an exemption for a file that is gone."""
    paths = {entry.path: None if entry.patch.name in dropped else draft.new_path(entry.path) for entry in entries}
    changed = {old: new for old, new in paths.items() if old != new}
    for top in {top for path in changed for top in ancestors(path)}:
        if text := read_text(draft.original, posixpath.join(top, ".checkpackageignore")):
            for line in text.lines():
                listed, span = line.text.partition(" ")[0], Span.of_line(text, line)
                if new := changed.get(path := posixpath.join(top, listed)):
                    draft.replace(span.part(0, len(listed)), new.removeprefix(top).lstrip("/"))
                elif path in changed:
                    draft.remove(span)


def follow_ignored_cves(draft: Draft, make: BuildrootMakefile, patches: Sequence[Patch], bump: Bump) -> None:
    """An entry goes with its last patch, or with any that upstream has not taken: the CVE is then open again."""
    dropped = {report.patch.name for report in bump.dropped}
    untaken = {report.patch.name for report in bump.dropped if report.status is not Status.UPSTREAMED}
    removed: list[Span] = []
    for comments, statements in _entries(make):
        named = {name for comment in comments for name in PATCH_NAME.findall(comment.text)}
        cves = set(CVE.findall(statements.text))
        if named:
            fixes = named & {patch.name for patch in patches}
        else:
            fixes = {patch.name for patch in patches if cves & _fixed_by(patch)}
            fixes = fixes if cves <= {cve for patch in patches for cve in _fixed_by(patch)} else set()
        if fixes and (fixes <= dropped or fixes & untaken):
            removed.append(Span(make.text, (comments or [statements])[0].start, statements.end).paragraph())
        else:
            removed += (line for line in comments if posixpath.basename(line.text.strip("# \t\r\n")) in dropped)
    draft.remove(*removed)
    for line in make.text.lines():
        span = Span.of_line(make.text, line)
        if not any(map(span.overlaps, removed)):
            names = sorted(dropped.intersection(PATCH_NAME.findall(line.text)))
            draft.todo += (f"{make.text.path} mentions {name}. Remove what only that patch needed." for name in names)


def _entries(make: BuildrootMakefile) -> Iterator[tuple[list[Span], Span]]:
    """Each run of assignments, with the lines of the comment above it."""
    runs: list[Span] = []
    for statement in (each.statement for each in make.assignments(make.variable("IGNORE_CVES"))):
        if statement and statement.file is make.text:
            start = runs.pop().start if runs and runs[-1].end == statement.start else statement.start
            runs.append(Span(make.text, start, statement.end))
    for run in runs:
        comments, line = list[Span](), run
        while line.start and (line := Span(make.text, line.start - 1, line.start).whole_lines()).text.startswith("#"):
            comments.append(line)
        yield comments[::-1], run


def _fixed_by(patch: Patch) -> set[str]:
    return set(CVE.findall(" ".join(TRAILER.findall(patch.content.decode(errors="replace")))))
