"""The folder that `%prep` is in, followed through `%setup`, `cd`, `pushd`, `popd` and subshells."""

import re
from collections.abc import Mapping

from patchbot import lazy
from patchbot.recipes.rpm.builtins import BUILD_FOLDER
from patchbot.recipes.rpm.spec import PrepCommand, Spec
from patchbot.recipes.rpm.unknown import doubt, is_known

QUOTED = lazy.regex(r"""\\.|"[^"]*"|'[^']*'|(?:^|(?<=\s))#.*""")
MOVE = lazy.regex(r"(?:^|(?<=[;&(])|\b(?:then|do)\s)[ \t]*(cd|pushd|popd)\b[ \t]*([^\s;&|<>()]*)|([()])", re.MULTILINE)

Folder = tuple[str, ...] | None
"""The names that lead down from rpm's build folder; None is somewhere else."""


class WorkingDirectory:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._here: Folder = ()
        self._previous: Folder = None
        self._pushed: list[Folder] = []
        self._subshells: list[Folder] = []
        self._top: str | None = None
        self._wrapped = False
        self._last_move = ""

    def set_up(self, command: PrepCommand, options: Mapping[str, str]) -> None:
        default = self._spec.macros.expand("%{?name}-%{?version}")
        top, *below = options.get("n", default).removeprefix("./").rstrip("/").split("/")
        unpacks = "T" not in options or "0" in (options.get("a"), options.get("b"))
        # Where builds differ in how they unpack the release, each branch has its own %setup.
        if unpacks and (self._top is None or command.statement.guards):
            self._top, self._wrapped = top, "c" in options
        self._here = (top, *below)
        self._last_move = self._spec.where(command.statement)

    def follow(self, command: PrepCommand) -> None:
        for verb, target, bracket in MOVE.findall(QUOTED.sub(_plain, command.arguments)):
            if verb:
                self._move(verb, target)
                self._last_move = self._spec.where(command.statement)
            elif bracket == "(":
                self._subshells.append(self._here)
            elif self._subshells:
                self._here = self._subshells.pop()

    def within_release(self, below: str) -> tuple[str, str | None]:
        """The folder `below` the current one as a path in the release, or else why it is not one."""
        folder = self._joined(below)
        if not folder or folder[0] != self._top:
            return "", f"{self._last_move or self._spec.text.path}: the patch is applied outside Source0's tree"
        wrapped = self._wrapped and len(folder) > 1 and self._is_archive_top(folder[1])
        path = "/".join(folder[1 + wrapped :])
        if not is_known(path):
            return "", f"{self._last_move}: the patch's folder {doubt(path)}"
        if re.search(r"[$*?`]", path):
            return "", f"{self._last_move}: the patch is applied in {path}, which only the shell can tell"
        return path, None

    def _move(self, verb: str, target: str) -> None:
        here = self._here
        if verb == "popd":
            self._here = self._pushed.pop() if self._pushed else None
        else:
            self._here = self._previous if target == "-" else self._joined(target) if target else None
        if verb == "pushd":
            self._pushed.append(here)
        self._previous = here

    def _joined(self, path: str) -> Folder:
        start = () if path.startswith(BUILD_FOLDER) else None if path.startswith(("/", "~", "$")) else self._here
        if start is None:
            return None
        names = list(start)
        for name in path.removeprefix(BUILD_FOLDER).split("/"):
            if name == ".." and not names:
                return None
            names = names[:-1] if name == ".." else names if name in ("", ".") else [*names, name]
        return tuple(names)

    def _is_archive_top(self, name: str) -> bool:
        """`%setup -c` unpacks a level further down, but a release's paths start below the archive's own top folder."""
        source = self._spec.source(0)
        return name == self._spec.macros.expand("%{?name}-%{?version}") or (
            source is not None and re.sub(r"(\.tar)?\.\w+$", "", source.filename) == name
        )


def _plain(quoted: re.Match[str]) -> str:
    """A quoted word without its quotes; nothing for a comment, or for text that could be taken for commands."""
    word = quoted[0][1:-1]
    return "" if quoted[0][0] in "#\\" else "?" if re.search(r"[\s;&|()]", word) else word
