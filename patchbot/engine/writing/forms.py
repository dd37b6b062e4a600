"""Turns the draft of a rewritten patch into its file: in git's or quilt's form, encoded, compressed and proven."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from patchbot.diff import FileDiff, PatchFile, git, mailbox
from patchbot.diff.diffstat import ChangedFile, with_true_diffstat
from patchbot.diff.quilt import quilt_form
from patchbot.diff.reader import parse_text
from patchbot.diff.writer import file_content
from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.apply import AppliedDiff, apply_patch, read_patch
from patchbot.engine.patching.stack import Stack, same_file
from patchbot.errors import BadPatchError
from patchbot.series import Patch


def in_authors_form(
    patch: Patch, draft: PatchFile, authors: Sequence[AppliedDiff], before: Stack, after: Stack
) -> bytes:
    """`authors` are the patch's diffs as they were, on the files that they were written for."""
    parsed = parse_text(bytes(draft), before.release.tolerance.program)
    if any(git.INDEX.search(diff.header) or b" changed" in diff.lead for diff in parsed.files):
        sections = apply_patch(patch, parsed, before).sections
        if not any(section.problem for section in sections):
            parsed = mailbox.joined(_true_mails(patch, parsed, sections, authors))
    return _proven(patch, bytes(parsed), before, after)


def in_quilts_form(patch: Patch, before: Stack) -> bytes | None:
    """Of a patch that applies. None where quilt would lose part of it, such as a file's mode."""
    applied = apply_patch(patch, read_patch(patch, before.release.tolerance), before)
    after = applied.after
    paths = dict.fromkeys(path for section in applied.sections for path in (section.source, section.target))
    files = ((_name(patch, path), _content(before.get(path)), _content(after.get(path))) for path in paths)
    with suppress(BadPatchError):
        return _proven(patch, quilt_form(bytes(applied.sections[0].diff), files), before, after)
    return None


def _proven(patch: Patch, text: bytes, before: Stack, after: Stack) -> bytes:
    """The file's bytes, which the build applies with no fuzz and no offset, and which give just `after`."""
    tolerance = before.release.tolerance
    patch = replace(patch, content=file_content(text, patch.content, tolerance.program))
    applied = apply_patch(patch, read_patch(patch, tolerance), before)
    paths = {*applied.after.since(before), *after.since(before)}
    wrong = sorted(path for path in paths if not same_file(applied.after.get(path), after.get(path)))
    if wrong or not (applied.exact and applied.accepted):
        raise BadPatchError(
            f"{patch.name} cannot express the changes to {', '.join(wrong) or 'these files'} in its own style"
        )
    return patch.content


def _true_mails(
    patch: Patch, parsed: PatchFile, sections: Sequence[AppliedDiff], authors: Sequence[AppliedDiff]
) -> Iterator[mailbox.Mail]:
    """Each with what `git format-patch` would now write, as far as the author's patch was as it writes them."""
    seen = [
        (hunk, section.before.lines, match.start)
        for section in authors
        for hunk, match in zip(section.hunks, section.matches, strict=True)
        if match and section.before
    ]
    habits = git.habits(seen)
    old_mails = _by_mail(PatchFile(tuple(section.diff for section in authors)), authors)
    was_sorted = all(own == _sorted(own) for _, own in old_mails)
    for mail, own in _by_mail(parsed, sections):
        if own:
            own = _sorted(own) if was_sorted else own
            changes = [ChangedFile(_true_diff(patch, one, habits), *_names_and_sizes(patch, one)) for one in own]
            mail = mail.with_diffs([change.diff] for change in changes)
            message = with_true_diffstat(mail.files[0].lead, changes, mailbox.joined([mail]).binaries_without_data)
            mail = replace(mail, files=(replace(mail.files[0], lead=message), *mail.files[1:]))
        yield mail


def _by_mail(parsed: PatchFile, sections: Sequence[AppliedDiff]) -> list[tuple[mailbox.Mail, list[AppliedDiff]]]:
    remaining = iter(sections)
    return [(mail, [next(remaining) for _ in mail.files]) for mail in mailbox.mails(parsed)]


def _sorted(sections: list[AppliedDiff]) -> list[AppliedDiff]:
    """In git's order, where they are git's, and no remark stands between them."""
    movable = all(one.diff.is_git for one in sections) and not any(s.diff.lead for s in sections[1:])
    return sorted(sections, key=lambda section: section.target) if movable else sections


def _true_diff(patch: Patch, section: AppliedDiff, habits: git.Habits) -> FileDiff:
    diff, old, new = section.diff, section.before, section.after
    if not (diff.hunks and git.INDEX.search(diff.header)):
        return diff
    contents = (_content(new), _content(old)) if patch.reverse else (_content(old), _content(new))
    diff = replace(diff, header=git.with_true_index(diff.header, *contents, (new or FileText()).mode))
    if not (old and new) or patch.reverse:
        return diff
    return replace(diff, hunks=git.true_hunks(diff, section.hunks, old.lines, habits, patch.binary))


def _names_and_sizes(patch: Patch, section: AppliedDiff) -> tuple[str, str, tuple[int, int]]:
    old, new = (len(_content(text) or b"") if section.diff.payload else 0 for text in (section.before, section.after))
    return _name(patch, section.source), _name(patch, section.target), (old, new)


def _name(patch: Patch, path: str) -> str:
    return posixpath.relpath(path, patch.directory or ".")


def _content(text: FileText | None) -> bytes | None:
    return text.content if text else None
