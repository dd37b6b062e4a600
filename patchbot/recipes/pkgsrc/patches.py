"""The edits to a package's patch files. Each is named after the one file that it changes."""

import posixpath
import re
from collections.abc import Iterator

from patchbot.recipes.pkgsrc.package import Package
from patchbot.recipes.protocol import Bump
from patchbot.report import PatchReport

RCS_KEYWORD = re.compile(rb"^[ -].*\$(?:Author|Date|Header|Id|Log|NetBSD|RCSfile|Revision|Source)[:$]", re.MULTILINE)
PLAIN_NAME = re.compile(r"[\w.+@-]+")
"""Upstream names its files, and pkgsrc hands the names of patches to a shell."""
TARGET = re.compile(rb"^\+\+\+ (?:\./)?([^\t\r\n]+)", re.MULTILINE)


def conventional_name(target: str) -> str:
    return "patch-" + re.sub(r"[/\s]", "_", target.replace("_", "__"))


def renames(package: Package, bump: Bump) -> dict[str, str]:
    """The new names of the patches whose targets have moved.

    A name of another kind, such as a CVE's, stays. So does one whose change could reorder two patches of one file.
    """
    taken = {posixpath.basename(path) for path in package.variables.tree.paths(package.patch_folder)}
    taken |= package.distinfo.entries.keys()
    names = {}
    for report in bump.refreshed:
        patch, targets = report.patch, _targets(report.refreshed or b"")
        before = _targets(patch.content)
        if len(before) == len(targets) == 1 and patch.name == conventional_name(before[0]):
            shared = any(
                before[0] in _targets(other.content) for other in package.series.patches if other.name != patch.name
            )
            new = conventional_name(targets[0])
            if not shared and new not in taken and PLAIN_NAME.fullmatch(new):
                names[patch.name] = new
                taken.add(new)
    return names


def reviews(report: PatchReport) -> Iterator[str]:
    """What pkglint would newly object to."""
    name, before, after = report.patch.name, report.patch.content, report.refreshed or b""
    if len(_targets(after)) > len(_targets(before)):
        yield f"Split {name}: it now changes more than one file."
    if RCS_KEYWORD.search(after) and not RCS_KEYWORD.search(before):
        yield f"Shorten the context of {name}: it now holds an RCS keyword, which CVS would expand."


def _targets(content: bytes) -> list[str]:
    return list(dict.fromkeys(name.decode(errors="surrogateescape").strip() for name in TARGET.findall(content)))
