"""Applies a patch as the user's build would."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff import FileDiff, Hunk, Line, PatchFile, binary, parse
from patchbot.diff.compression import unpacked
from patchbot.diff.git import blob_id
from patchbot.diff.model import Side
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.batches import batch_numbers
from patchbot.engine.patching.gnu import Match
from patchbot.engine.patching.release import GNU_PATCH, Release
from patchbot.engine.patching.stack import Files, Stack, as_file, same_file
from patchbot.engine.patching.targets import best_path, possible_paths, side_paths, strip_level
from patchbot.engine.patching.tolerance import git_agrees, matched
from patchbot.errors import BadPatchError
from patchbot.series import Patch, Tolerance
from patchbot.tree import SYMLINK, File, Tree

OF_A_SUBMODULE = lazy.regex(rb"(?m)^(?:index \S+|deleted file mode) 160000\r?$")


class AppliedDiff(Struct, frozen=True):
    """One file's diff on one stack."""

    diff: FileDiff
    hunks: tuple[Hunk, ...]
    """As they are applied: reversed where the recipe says so, and without what the build strips or ignores."""
    source: str
    target: str
    """Differs from `source` in a rename or a copy."""
    before: FileText | None
    after: FileText | None
    matches: tuple[Match | None, ...]
    problem: str | None = None
    batch: int = 0
    """Diffs with one number are applied in one go, and copy their files from what was there before."""

    @property
    def is_idle(self) -> bool:
        """Only a header, such as filterdiff leaves where it takes out a file's hunks."""
        diff = self.diff
        return not (diff.hunks or diff.transfer or diff.payload or diff.new.mode or diff.old.absent or diff.new.absent)

    @property
    def hunk_edits(self) -> list[tuple[LineEdit, ...]]:
        return [match.edits for match in self.matches if match]

    @property
    def edits(self) -> list[LineEdit]:
        return [edit for edits in self.hunk_edits for edit in edits]

    @property
    def files(self) -> Files:
        return (
            {self.source: None, self.target: self.after}
            if self.diff.transfer == "rename"
            else {self.target: self.after}
        )


class Application(Struct, frozen=True):
    sections: tuple[AppliedDiff, ...]
    before: Stack
    after: Stack

    @property
    def problem(self) -> str | None:
        return next((section.problem for section in self.sections if section.problem), None)

    @property
    def matches(self) -> list[Match]:
        return [match for section in self.sections for match in section.matches if match]

    @property
    def fits(self) -> bool:
        """With no fuzz."""
        return not (self.problem or any(match.fuzz for match in self.matches))

    @property
    def exact(self) -> bool:
        return self.fits and not any(match.offset for match in self.matches)

    @property
    def has_one_place(self) -> bool:
        """It applies, and a hunk with offset or fuzz would apply nowhere else."""
        return not self.problem and all(
            len(section.before.find([line.strip() for line in hunk.old[match.fuzz : -match.fuzz or None]])) == 1
            for section in self.sections
            if section.before
            for hunk, match in zip(section.hunks, section.matches, strict=True)
            if hunk.old and match and (match.offset or match.fuzz)
        )

    @property
    def is_unmistakable(self) -> bool:
        return self.fits and self.has_one_place

    @property
    def accepted(self) -> bool:
        """Whether the build's own program takes the patch as it stands, with this result."""
        tolerance = self.before.release.tolerance
        return not self.problem and all(
            match
            and tolerance.accepts(match.offset, match.fuzz)
            and (tolerance.program == "patch" or git_agrees(hunk, match, section.before or FileText()))
            for section in self.sections
            for hunk, match in zip(section.hunks, section.matches, strict=True)
        )

    @property
    def paths(self) -> set[str]:
        return {path for section in self.sections for path in (section.source, section.target)}


def read_patch(patch: Patch, tolerance: Tolerance = GNU_PATCH) -> PatchFile:
    """An empty placeholder has no files."""
    if patch.problem:
        raise BadPatchError(patch.problem)
    if not (content := unpacked(patch.content)):
        if tolerance.empty:
            return PatchFile(())
        raise BadPatchError("it is empty, which the build refuses")
    parsed = parse(content, tolerance.program)
    if parsed.damage:
        raise BadPatchError(parsed.damage)
    return parsed


def apply_patch(patch: Patch, parsed: PatchFile, stack: Stack, only: Collection[str] | None = None) -> Application:
    """Goes on past what fails. `only` limits it to the diffs of those files."""
    level = strip_level(patch, parsed, stack)
    all_sides = [(diff.new, diff.old) if patch.reverse else (diff.old, diff.new) for diff in parsed.files]
    all_paths = [
        side_paths(patch, sides, _assumed_level(diff) if level is None else level, stack)
        for diff, sides in zip(parsed.files, all_sides, strict=True)
    ]
    batches = batch_numbers(parsed, [new or old or "" for old, new in all_paths], stack.release.tolerance)
    sections, current, starts = list[AppliedDiff](), stack, dict[int, Stack]()
    for diff, sides, paths, batch in zip(parsed.files, all_sides, all_paths, batches, strict=True):
        start = starts.setdefault(batch, current)
        if only is not None and not any(path in only for path in paths):
            continue
        section = _apply_diff(patch, diff, sides, paths, start if diff.transfer == "copy" else current)
        section = replace(section, batch=batch) if batch else section
        if level is None:
            section = replace(section, problem="none of its files exists, so its strip level cannot be guessed")
        sections.append(section)
        current = current.with_files(section.files)
    for index, section in enumerate(sections):
        if not section.problem and (problem := _out_of_order(section, sections, starts[section.batch])):
            sections[index] = replace(section, problem=f"{problem}, which only `git am` does in order")
    return Application(tuple(sections), stack, current)


def is_applied(patch: Patch, parsed: PatchFile, stack: Stack) -> bool:
    """Whether it can be undone exactly. Lines with no context around them can be put back anywhere, so do not count."""
    undone = apply_patch(replace(patch, reverse=not patch.reverse), parsed, stack)
    anchored = all(hunk.old for section in undone.sections if section.before for hunk in section.hunks)
    return anchored and undone.fits


def patched_files(
    patches: Iterable[Patch], tree: Tree, excluded: Collection[str] = (), tolerance: Tolerance = GNU_PATCH
) -> dict[str, File | None]:
    """What applying the patches in order changes; None for a file that they remove, or that is excluded."""
    parsed = [(patch, read_patch(patch, tolerance)) for patch in patches]
    stack = Stack(Release(tree, excluded, tolerance))
    stack.release.fetch(path for pair in parsed for path in possible_paths(*pair))
    for patch, content in parsed:
        applied = apply_patch(patch, content, stack)
        if applied.problem:
            raise BadPatchError(f"{patch.name} does not apply: {applied.problem}")
        stack = applied.after
    removed = filter(stack.release.excludes, tree.paths() if excluded else ())
    return dict.fromkeys(removed) | {path: as_file(text) for path, text in stack.changed.items()}


def _out_of_order(section: AppliedDiff, sections: Sequence[AppliedDiff], start: Stack) -> str | None:
    """Where the build would lose or miss what an earlier diff of the same batch has written."""
    source, was = section.source, start.get(section.source)
    if same_file(was, section.before) or not section.before:
        return None
    is_gnu = start.release.tolerance.program == "patch"
    if section.diff.transfer == "rename" and (was or not is_gnu):
        return f"it writes {source} and then renames it"
    writers = (other for other in reversed(sections) if other.target == source)
    if not (is_gnu or section.after or next(writers).after):
        return f"it writes {source} and then deletes it"
    if is_gnu and not was and any(other.diff.transfer and other.batch == section.batch for other in writers):
        return f"it renames or copies a file to {source} and then changes that"
    return None


def _assumed_level(diff: FileDiff) -> int:
    """Only to name the files of a patch whose level could not be guessed."""
    return int("/" in (diff.new.name or diff.old.name or ""))


def _apply_diff(
    patch: Patch, diff: FileDiff, sides: tuple[Side, Side], paths: list[str | None], stack: Stack
) -> AppliedDiff:
    old, new = sides
    hunks = tuple(_as_applied(hunk, patch, diff) for hunk in diff.hunks)
    named = [path for path in paths if path]
    source = target = best_path(filter(stack.get, named)) or best_path(iter(named)) or ""
    if diff.transfer:
        target = named[-1]
        already_renamed = diff.transfer == "rename" and not stack.get(named[0]) and stack.get(target)
        source = target if already_renamed else named[0]
    before = stack.get(source)

    def failed(problem: str) -> AppliedDiff:
        return AppliedDiff(diff, hunks, source, target, before, before, (None,) * len(hunks), problem)

    if stack.release.tolerance.program != "patch" and stack.release.real_path(target) != target:
        return failed(f"the file {target} is in a symlinked folder, which git does not follow")
    if before is None and OF_A_SUBMODULE.search(diff.header):
        return failed(f"it changes the submodule {source}, and patchbot carries only changes to files")
    if before is None and not (old.absent or (hunks and not hunks[0].old and hunks[0].old_start == 0)):
        return failed(f"there is no {source}")
    if old.absent and before and before.content:
        return failed(f"the file {source} exists already")
    if before and before.mode == SYMLINK and not diff.header.count(b" 120000"):
        return failed(f"the file {source} is a symlink")
    if old.mode and new.mode and (old.mode == SYMLINK) != (new.mode == SYMLINK):
        return failed(f"a change of mode cannot turn {source} into a symlink, or back")
    text = before or FileText()
    hunks, matches = matched(text, hunks, stack.release.tolerance)
    after = text.edited(edit for match in matches if match for edit in match.edits)
    problem = _mismatch(hunks, matches.index(None), source) if None in matches else None
    if diff.payload:
        if before and old.blob and blob_id(before.content, len(old.blob)) != old.blob:
            return failed(f"the file {source} is not the one that the binary patch was made for")
        after = FileText(binary.decode(diff.payload, text.content, patch.reverse), text.mode)
    if new.absent and not (hunks or diff.payload) and stack.release.tolerance.blind_deletes:
        after = FileText()
    if new.absent and after.content:
        problem = problem or f"the file {source} has more than the patch deletes"
    result = None if new.absent and not after.content else after.with_mode(new.mode or text.mode)
    return AppliedDiff(diff, hunks, source, target, before, result, matches, problem)


def _mismatch(hunks: Sequence[Hunk], index: int, path: str) -> str:
    cause = "; the patch is cut short there, or lacks its final newline" if hunks[index].cut_short else ""
    return f"hunk {index + 1} of {path} does not match{cause}"


def _as_applied(hunk: Hunk, patch: Patch, diff: FileDiff) -> Hunk:
    if diff.crlf and not patch.binary:
        lines = (
            Line(op, text[:-2] + b"\n" if text.endswith(b"\r\n") else text.removesuffix(b"\r"))
            for op, text in hunk.lines
        )
        hunk = replace(hunk, lines=tuple(lines))
    return hunk.reversed() if patch.reverse else hunk
