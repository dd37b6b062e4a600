"""What a refresh would write. A dry run, the disk and a pull request all carry out the same plan."""

from msgspec import Struct


class Edit(Struct, frozen=True):
    """None stands for a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    """None keeps the file's own. Under `tree.GITLINK`, the content is a submodule's commit id in hex."""


class Step(Struct, frozen=True):
    """One commit."""

    message: str
    edits: tuple[Edit, ...]


class LockUpdate(Struct, frozen=True):
    """A lock file that only its package manager can move to a package's new version or patch."""

    path: str
    package: str
    version: str
    former: str
    """The version that was patched before, which must not stay installed without its patch."""
    blocker: str
    """Names the command for a person. It stands among the plan's blockers until the update has been made."""


class Plan(Struct, frozen=True):
    steps: tuple[Step, ...] = ()
    todo: tuple[str, ...] = ()
    """What remains for a person once it is written, such as uploading the tarball."""
    blockers: tuple[str, ...] = ()
    """Why the build would not yet get what was checked. Each needs a person."""
    lock_update: LockUpdate | None = None
    held: tuple[str, ...] = ()
    """The patches that the report drops, but that stay until the blockers are gone."""
    refusal: str | None = None
    """From a check: why no refresh would move to the release that it looked at."""

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The net effect of all steps."""
        net: dict[str, Edit] = {}
        for step in self.steps:
            for edit in step.edits:
                net[edit.path] = Edit(edit.path, net.get(edit.path, edit).before, edit.after, edit.mode)
        return tuple(edit for edit in net.values() if edit.before != edit.after)
