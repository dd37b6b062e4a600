"""The series that a spec applies, and what a reader should know of the patches that are not simply in it."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from patchbot import lazy
from patchbot.recipes.patchfiles import load_patch
from patchbot.recipes.rpm.prep import PatchUse, applications
from patchbot.recipes.rpm.spec import DeclaredFile, Spec
from patchbot.recipes.rpm.statements import LogicalLine
from patchbot.recipes.rpm.unknown import known
from patchbot.series import Patch, Tolerance
from patchbot.tree import Tree

EDITS_FILES = lazy.regex(r"^(?!#).*?\b(sed|perl|dos2unix|iconv|mv|cp|ln|tar|patch) ")
EVERY_PATCH = lazy.regex(r"%\{?patches\b|\bi?pairs\((patches|patch_nums)\)")
NUMBERED = lazy.regex(r"%\{?(?:PATCH|P:)([0-9]{1,9})\b")


def applied(spec: Spec, strip: int | None) -> list[PatchUse]:
    """Last come the patches that the build may apply by other means, which the `strip` setting vouches for."""
    found = applications(spec)
    understood = {application.declaration.statement.line for application in found}
    users = shell_users(spec)
    conventional = bool(found) or any(command.name in ("patch", "autopatch") for command in spec.prep or ())
    loop = next((line for line in spec.statements if is_code(line) and EVERY_PATCH.search(line.text)), None)
    for patch in spec.patches:
        user = users.get(patch.number, loop)
        if patch.statement.line not in understood and (user or not conventional):
            known(patch.filename, f"{spec.where(patch.statement)}: the patch's name")
            problem = (
                f"{spec.where(user or patch.statement)}: no %patch or %autopatch applies it. If the build does, "
                "after the others and at the top of the release, give its level as `strip`."
            )
            found.append(PatchUse(patch, None, strip or 0, problem=problem if strip is None else None))
    return found


def shell_users(spec: Spec) -> dict[int, LogicalLine]:
    """A line that names the patch's file, as `%{PATCH3}` does, by the patch's number."""
    lines = [line for line in spec.statements if is_code(line)]
    return {int(number): line for line in reversed(lines) for number in NUMBERED.findall(line.text)}


def load(tree: Tree, folder: str, spec: Spec, found: Sequence[PatchUse]) -> tuple[Patch, ...]:
    patches = []
    conditional: list[tuple[PatchUse, Patch]] = []
    for use in found:
        name = use.declaration.filename
        patch = load_patch(tree, name, posixpath.join(folder, name), strip=use.strip, directory=use.directory)
        rivals = [earlier for other, earlier in conditional if _exclusive(use, other)]
        if any(_same_use(patch, rival) for rival in rivals):
            continue
        problem = patch.problem or use.problem
        patches.append(structs.replace(patch, reverse=use.reverse, binary=use.tool == "git", problem=problem))
        if _guarded(use):
            conditional.append((use, patch))
    return tuple(patches)


def builds(found: Sequence[PatchUse]) -> Iterator[list[str]]:
    """The patches of a build that takes no undecided branch, and of one for each branch."""
    guards = [frozenset(guard for place in _places(use) for guard in place.guards) for use in found]
    for taken in dict.fromkeys([frozenset(), *guards]):
        yield [use.declaration.filename for use, own in zip(found, guards, strict=True) if own <= taken]


def tolerance(spec: Spec, found: Sequence[PatchUse]) -> Tolerance:
    """The strictest, where the patches are applied in several ways."""
    tools = {use.tool for use in found}
    if "git_am" in tools or "git" in tools:
        return Tolerance("git am" if "git_am" in tools else "git apply", fuzz=0, empty=False)
    default = re.fullmatch(r"[0-9]", spec.macros.value("_default_patch_fuzz").strip())
    by_tool = {"patch": int(default[0]) if default else 0, "quilt": 2}
    by_tool["gendiff"] = by_tool["patch"]
    fuzz = min((by_tool.get(use.tool, 0) if use.fuzz is None else use.fuzz for use in found), default=0)
    is_loose = {"-l", "--ignore-whitespace"} & set(spec.macros.value("_default_patch_flags").split())
    return Tolerance(fuzz=fuzz, whitespace="any" if is_loose else "exact")


def unapplied(spec: Spec, found: Sequence[PatchUse]) -> list[DeclaredFile]:
    used = {application.declaration.statement.line for application in found}
    idle = [patch for patch in (*spec.patches, *spec.unused) if patch.statement.line not in used]
    return sorted(idle, key=lambda patch: patch.statement.line)


def listing(patches: Sequence[DeclaredFile]) -> str:
    names = (patch.filename if patch.filename.isprintable() else "a patch" for patch in patches)
    return ", ".join(f"{name} (line {patch.statement.line})" for name, patch in zip(names, patches, strict=True))


def notes(spec: Spec, found: Sequence[PatchUse]) -> Iterator[str]:
    if idle := unapplied(spec, found):
        yield f"Not checked, because the default build does not apply them: {listing(idle)}."
    if conditional := [use.declaration for use in found if _guarded(use)]:
        yield f"Checked, although only some builds apply them: {listing(conditional)}."
    last = max((use.command.statement.line for use in found if use.command), default=0)
    for command in spec.prep or ():
        statement = command.statement
        if statement.active and statement.line < last and not command.name and EDITS_FILES.match(statement.text):
            yield f"{spec.where(statement)} may change files before they are patched. Patches are checked without it."
            break


def is_code(statement: LogicalLine) -> bool:
    return not statement.text.startswith(("#", "%dnl", "- "))


def _places(use: PatchUse) -> list[LogicalLine]:
    return [use.declaration.statement, *([use.command.statement] if use.command else [])]


def _guarded(use: PatchUse) -> bool:
    return any(place.guards for place in _places(use))


def _exclusive(one: PatchUse, other: PatchUse) -> bool:
    return any(a.excludes(b) for a in _places(one) for b in _places(other))


def _same_use(one: Patch, other: Patch) -> bool:
    return (one.path, one.strip, one.directory) == (other.path, other.strip, other.directory)
