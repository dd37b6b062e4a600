"""What becomes of each part of a patch on the new release."""

from collections.abc import Sequence

from msgspec import Struct

from patchbot.engine.language import CHANGELOG, language_of
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.patching.stack import Stack
from patchbot.reasons import Finding, Reason, Why


class HunkResult(Struct, frozen=True):
    path: str | None = None
    text: FileText | None = None
    """The file that it goes into, before this diff."""
    edits: tuple[LineEdit, ...] = ()
    """What is left to do, in `text`."""
    taken: tuple[LineEdit, ...] = ()
    """What upstream has done itself, in the old file."""
    how: Reason | None = None
    """What it took beyond a plain three-way merge."""
    failure: Reason | None = None

    @property
    def missing_name(self) -> str | None:
        """A name that it uses and the new stack lacks."""
        failure = self.failure
        return str(failure.facts[0]) if isinstance(failure, Finding) and failure.why is Why.NAME_REMOVED else None


class FileResult(Struct, frozen=True):
    section: AppliedDiff
    path: str | None
    """The name of the diff's source in the new release."""
    text: FileText | None
    alignment: Alignment
    """Of the file that the diff was written for with `text`."""
    hunks: tuple[HunkResult, ...] = ()
    acts: bool = False
    """Something remains beside the hunks: a mode, a rename, a binary payload, a file's birth or death."""
    failure: Reason | None = None

    @property
    def failures(self) -> list[Reason]:
        return list(filter(None, [self.failure, *(hunk.failure for hunk in self.hunks)]))

    @property
    def taken(self) -> bool:
        return not (self.acts or self.failures or any(hunk.edits for hunk in self.hunks))

    @property
    def left(self) -> list[LineEdit]:
        """The edits, as written, that upstream has not made."""
        taken = {edit for hunk in self.hunks for edit in hunk.taken}
        return [edit for edit in self.section.edits if edit not in taken]

    def comments_in(self, edits: Sequence[LineEdit]) -> list[bytes] | None:
        """The lines that these edits add and remove, if all of them are comments."""
        old, language = self.alignment.old, language_of(self.section.target)
        syntax, comments = old.syntax(language), []
        for edit in edits:
            inside = syntax.inside(edit.start)
            for lines in (old.lines[edit.start : edit.end], edit.added):
                keys = list(filter(None, map(bytes.strip, lines)))
                is_comment = (
                    all(map(language.is_comment, keys)) if inside else not language.code_of(b"".join(lines)).strip()
                )
                if inside == "string" or not is_comment:
                    return None
                comments += keys
        return comments


class Merge(Struct, frozen=True):
    files: tuple[FileResult, ...]
    after: Stack
    """With every part that could be placed."""

    @property
    def hunks(self) -> list[HunkResult]:
        return [hunk for file in self.files for hunk in file.hunks]

    @property
    def working(self) -> tuple[FileResult, ...]:
        """The files that it is judged by: those that it changes, less changelogs, if there are any."""
        changed = tuple(file for file in self.files if not file.section.is_idle)
        return tuple(file for file in changed if not CHANGELOG.search(file.section.target)) or changed or self.files

    @property
    def failed(self) -> bool:
        return any(file.failures for file in self.files)

    @property
    def taken(self) -> bool:
        return all(file.taken for file in self.working)


def by_path(hunks: Sequence[HunkResult]) -> dict[str, list[HunkResult]]:
    """The hunks that have work left, in the order of their files' lines."""
    grouped: dict[str, list[HunkResult]] = {}
    for hunk in hunks:
        if hunk.path and hunk.edits:
            grouped.setdefault(hunk.path, []).append(hunk)
    return {path: sorted(group, key=lambda hunk: hunk.edits[0]) for path, group in grouped.items()}
