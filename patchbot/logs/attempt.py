"""One attempt to apply a patch, as far as a log tells of it."""

from msgspec import Struct, structs

from patchbot.report import HunkReport, PatchReport, Place, Status
from patchbot.series import Patch


class LoggedPatch(Struct):
    name: str = ""
    announced: bool = False
    file: str = ""
    """The file being patched now."""
    files: set[str] = set()
    reversed_files: set[str] = set()
    hunks: dict[HunkReport, None] = {}
    """An ordered set, since some tools print patch's output twice."""
    failure: str = ""
    damage: str = ""
    undone: bool = False
    reverse_applies: bool = False

    def enter(self, file: str) -> None:
        self.file = file
        self.files.add(file)

    def applied(self, number: int, line: int, offset: int, fuzz: int) -> None:
        status = Status.FUZZ if fuzz else Status.OFFSET if offset else Status.CLEAN
        self.hunks[HunkReport(self.file, number, line, offset, fuzz, status, Place(self.file, line))] = None

    def rejected(self, number: int) -> None:
        self.hunks[HunkReport(self.file, number, None, None, None, Status.CONFLICT)] = None
        self.failure = self.failure or f"Hunk {number} of {self.file or 'a file'} does not apply."

    def report(self) -> PatchReport:
        status, reason = self._verdict()
        hunks = tuple(self.hunks)
        if status is Status.UPSTREAMED:
            hunks = tuple(structs.replace(hunk, status=status) for hunk in hunks)
        name = self.name or f"(a patch for {min(self.files, default='an unnamed file')})"
        return PatchReport(Patch(name, name), status, reason, hunks)

    def _verdict(self) -> tuple[Status, str]:
        if self.damage:
            return Status.BROKEN, self.damage
        if self.reverse_applies:
            return Status.UPSTREAMED, "It applies in reverse, so the release seems to have it."
        if self.undone:
            return Status.CONFLICT, "patch took it for reversed, and removed the change from the release."
        if self.reversed_files and self.reversed_files >= self.files:
            return Status.UPSTREAMED, "patch found it already applied, judging by each file's first hunk."
        if self.reversed_files:
            return Status.CONFLICT, f"Already applied in {min(self.reversed_files)}, but not in every file."
        if self.failure:
            return Status.CONFLICT, self.failure
        if any(hunk.fuzz for hunk in self.hunks):
            return Status.FUZZ, "Applied, though its context has changed."
        if any(hunk.offset for hunk in self.hunks):
            return Status.OFFSET, "Applied at other line numbers."
        return Status.CLEAN, "Applied exactly." if self.files else "Applied quietly: the log would not show an offset."
