"""The edits to a package's patch files. Each is named after the one file that it changes."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.recipes.core.description import ListedPatch
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.pkgsrc.distinfo import Distinfo, patch_line
from patchbot.recipes.protocol import Bump
from patchbot.report import PatchReport
from patchbot.series import Patch

RCS_KEYWORD = lazy.regex(rb"^[ -].*\$(?:Author|Date|Header|Id|Log|NetBSD|RCSfile|Revision|Source)[:$]", re.MULTILINE)
PLAIN_NAME = lazy.regex(r"[\w.+@-]+")
"""Upstream names its files, and pkgsrc hands the names of patches to a shell."""
TARGET = lazy.regex(rb"^\+\+\+ (?:\./)?([^\t\r\n]+)", re.MULTILINE)


def finish_patches(draft: Draft, bump: Bump, entries: Sequence[ListedPatch], distinfo: Distinfo, folder: str) -> None:
    """Renames them with their targets, and takes their checksums."""
    taken = {posixpath.basename(path) for path in draft.original.paths(folder)} | distinfo.checksums.keys()
    refreshed, dropped = ({report.patch.name: report for report in each} for each in (bump.refreshed, bump.dropped))
    patches = [entry.patch for entry in entries]
    for patch in (patch for patch in patches if patch.name not in dropped and not patch.problem):
        report = refreshed.get(patch.name)
        content = (report and report.refreshed) or patch.content
        draft.todo += _reviews(report) if report else ()
        if report and (name := _new_name(report, patches, taken)):
            taken.add(name)
            draft.renamed[patch.name] = name
            draft.write(posixpath.join(folder, patch.name), None)
            draft.write(posixpath.join(folder, name), content)
            draft.remove(*distinfo.lines(patch.name))
            distinfo.add_patch(draft, name, content)
        elif patch.name in distinfo.checksums and not distinfo.vouches_for(patch.name, content):
            distinfo.replace(draft, patch.name, patch_line(patch.name, content))
            if not report:
                draft.todo.append(
                    f"Review {patch.name}: it had changed since its checksum was taken, and has a new one."
                )


def _conventional_name(target: str) -> str:
    return "patch-" + re.sub(r"[/\s]", "_", target.replace("_", "__"))


def _new_name(report: PatchReport, patches: Sequence[Patch], taken: Collection[str]) -> str | None:
    """A name of another kind, such as a CVE's, stays. So does one whose change could reorder a file's patches."""
    before, after = _targets(report.patch.content), _targets(report.refreshed or b"")
    if not (len(before) == len(after) == 1 and report.patch.name == _conventional_name(before[0])):
        return None
    shared = any(before[0] in _targets(other.content) for other in patches if other.name != report.patch.name)
    new = _conventional_name(after[0])
    return new if not shared and new not in taken and PLAIN_NAME.fullmatch(new) else None


def _reviews(report: PatchReport) -> Iterator[str]:
    """What pkglint would newly object to."""
    name, before, after = report.patch.name, report.patch.content, report.refreshed or b""
    if len(_targets(after)) > len(_targets(before)):
        yield f"Split {name}: it now changes more than one file."
    if RCS_KEYWORD.search(after) and not RCS_KEYWORD.search(before):
        yield f"Shorten the context of {name}: it now holds an RCS keyword, which CVS would expand."


def _targets(content: bytes) -> list[str]:
    return list(dict.fromkeys(name.decode(errors="surrogateescape").strip() for name in TARGET.findall(content)))
