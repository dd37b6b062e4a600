"""What exists: a base branch, a series on it, its pull request, and what people have asked there."""

import hashlib
import re
from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from patchbot.errors import UsageError
from patchbot.github.choices import FRESH_START, Choices, commands, is_command, new_ticks, patch_key
from patchbot.github.client import Client
from patchbot.github.clone import Clone, Head
from patchbot.github.connection import BRANCH_PREFIX
from patchbot.github.job import NoSettingsError
from patchbot.github.marker import Marker, read_marker
from patchbot.github.records import Pull
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked
from patchbot.settings import SETTINGS_FILE, Settings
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
    fork_point: Tree | None = None
    """With `by_hand`: the base branch as the pull request last took it in, where the server tells."""

    @property
    def branch(self) -> str:
        if self.ours:
            return self.ours.pull.head.ref
        name = BRANCH_PREFIX + _slug(self.base.folder + self.tracked.name)
        return name if self.base.default else f"{name}--on-{_slug(self.base.branch)}"

    def memento(self, update: str) -> str:
        """The ref that records a direct push."""
        return f"refs/patchbot/pushed/{self.branch.removeprefix(BRANCH_PREFIX)}--{_slug(update)}"


def read_base(client: Client, clone: Clone, branch: str) -> Base:
    if (commit := clone.tip(f"refs/heads/{branch}")) is None:
        raise UsageError(f"the repository has no branch {branch}")
    tree = clone.tree(commit)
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
    if head is None or head.base or choices.fresh_start:
        return Situation(base, tracked, ours, head, choices=choices)
    fork = client.merge_base(base.commit, head.commit)
    return Situation(base, tracked, ours, head, clone.tree(head.commit), choices, clone.tree(fork) if fork else None)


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
