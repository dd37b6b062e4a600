"""What exists: a base branch, a series on it, its pull request, and what people have asked there."""

import hashlib
import re
from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from patchbot.config import load_settings
from patchbot.errors import UsageError
from patchbot.github.choices import FRESH_START, Choices, commands, is_command, new_ticks, patch_key
from patchbot.github.client import Client
from patchbot.github.clone import Clone, Head
from patchbot.github.connection import BRANCH_PREFIX
from patchbot.github.job import NoSettingsError
from patchbot.github.marker import Marker, read_marker
from patchbot.github.records import Pull
from patchbot.settings import SETTINGS_FILE, Settings
from patchbot.tracking import Tracked
from patchbot.tree import Tree, read_file

LONGEST_SLUG = 60


class Base(Struct, frozen=True):
    branch: str
    commit: str
    tree: Tree
    settings: Settings
    default: bool = True
    folder: str = ""


class Ours(Struct, frozen=True):
    """A pull request that patchbot opened."""

    pull: Pull
    marker: Marker


class Situation(Struct, frozen=True):
    base: Base
    tracked: Tracked
    ours: Ours | None = None
    head: Head | None = None
    by_hand: Tree | None = None
    """The pull request's files, where a person's commits are among them and nobody has asked for a fresh start."""
    choices: Choices = field(default_factory=Choices)

    @property
    def branch(self) -> str:
        if self.ours:
            return self.ours.pull.head.ref
        name = BRANCH_PREFIX + _slug(self.base.folder + self.tracked.name)
        return name if self.base.default else f"{name}--on-{_slug(self.base.branch)}"

    def branch_for(self, version: str) -> str:
        return f"{self.branch}--{_slug(version)}"


class Vacancy(Struct, frozen=True):
    """Where a new pull request can go."""

    branch: str | None
    """None where it cannot."""
    head: Head | None = None
    obstacle: Pull | None = None
    """Closed, it was refused or reverted; open, it is someone else's."""


def read_base(client: Client, clone: Clone, branch: str, commit: str | None = None) -> Base:
    if (commit := commit or clone.tip(f"refs/heads/{branch}")) is None:
        raise UsageError(f"the repository has no branch {branch}")
    tree = clone.tree(clone.fetch(commit))
    if read_file(tree, SETTINGS_FILE) is None:
        raise NoSettingsError(f"the branch {branch} on GitHub has no {clone.folder}{SETTINGS_FILE}; commit and push it")
    return Base(branch, commit, tree, load_settings(tree), branch == client.repository.default_branch, clone.folder)


def own(client: Client, pulls: list[Pull], folder: str) -> Iterator[Ours]:
    for pull in pulls:
        if client.login in (pull.author, None) and pull.head.ref.startswith(BRANCH_PREFIX):
            marker = read_marker(pull)
            if marker and marker.folder == folder:
                yield Ours(pull, marker)


def observe(client: Client, clone: Clone, base: Base, tracked: Tracked, ours: Ours | None) -> Situation:
    if ours is None:
        return Situation(base, tracked)
    head = clone.head(ours.pull.head.ref)
    choices = _listen(client, ours, tracked)
    by_hand = clone.tree(head.commit) if head and head.base is None and not choices.fresh_start else None
    return Situation(base, tracked, ours, head, by_hand, choices)


def find_vacancy(client: Client, clone: Clone, situation: Situation, version: str) -> Vacancy:
    """The series' usual branch, or one named for the version while a person's unmerged commits lie on that."""
    pinned = situation.tracked.series.version
    branches = (situation.branch, situation.branch_for(version))
    pulls = [pull for branch in branches for pull in client.pulls_from(branch)]
    refused = (ours.pull for ours in own(client, pulls, clone.folder) if _refuses(ours, pinned, version))
    if obstacle := next((pull for pull in pulls if pull.state == "open"), None) or next(refused, None):
        return Vacancy(None, obstacle=obstacle)
    merged = {pull.head.sha for pull in pulls if pull.merged_at}
    for branch in branches:
        head = clone.head(branch)
        if head and head.commit in merged:
            return Vacancy(branch, replace(head, base=None))  # Free to take, but not to offer again.
        if head is None or head.base:
            return Vacancy(branch, head)
    return Vacancy(None)


def _refuses(closed: Ours, pinned: str, version: str) -> bool:
    marker = closed.marker
    if marker.version != version:
        return False
    if closed.pull.merged_at:
        return version != pinned  # It was reverted.
    # Our own closing counts only after a bump by hand, which a second pull request would merely polish.
    return not marker.withdrawn or marker.pinned != pinned == version


def _listen(client: Client, ours: Ours, tracked: Tracked) -> Choices:
    """What was chosen before, with the ticks and comments that people with write access have added since."""
    pull, marker = ours.pull, ours.marker
    choices = Choices(frozenset(marker.drops), heard=marker.heard)
    # GitHub lets only such people edit the body, but it lets other apps do so too.
    if (ticks := new_ticks(pull.text)) and ((editor := client.last_editor(pull)) is None or client.may_write(editor)):
        for key, ticked in ticks.items():
            choices = choices.choosing(key, ticked)

    names = {patch.name for patch in tracked.series.patches}
    for comment in client.comments(pull.number):
        if comment.id > marker.heard and is_command(comment.text) and client.may_write(comment.author):
            choices = replace(choices, heard=comment.id)
            for verb, name in commands(comment):
                if verb == FRESH_START:
                    choices = choices.choosing(FRESH_START, True)
                elif name in names:
                    choices = choices.choosing(patch_key(name), verb == "drop")
                elif name:
                    choices = replace(choices, unknown=(*choices.unknown, name))
    return replace(choices, drops=choices.drops & set(map(patch_key, names)))


def _slug(name: str) -> str:
    """Part of a branch's name, with no `--` in it. A hash keeps different names apart."""
    plain = "-".join(re.findall(r"\w+(?:\.(?!lock)\w+)*", name, re.ASCII))[:LONGEST_SLUG].rstrip("-.")
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:6]
    return plain if plain == name else f"{plain}-{digest}".lstrip("-")
