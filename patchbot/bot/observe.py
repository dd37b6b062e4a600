"""What exists: a base branch, its series, their pull request, and what people have asked there. Nothing is written."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from patchbot.bot.choices import (
    FRESH_START,
    Choices,
    commands,
    is_suggestion_for,
    name_key,
    new_ticks,
    offered_keys,
    patch_key,
)
from patchbot.bot.clone import Head
from patchbot.bot.commits import Committer
from patchbot.bot.job import NoSettingsError
from patchbot.bot.marker import BRANCH_PREFIX, Marker, read_marker
from patchbot.bot.update import Update
from patchbot.bot.workspace import Workspace
from patchbot.errors import UsageError
from patchbot.forges.protocol import BranchRules, CheckState, Comment, Pull, unless_refused
from patchbot.project.config import load_settings
from patchbot.project.repository import Downstream
from patchbot.project.tracking import Tracked
from patchbot.render.markdown.text import code
from patchbot.render.wording import command
from patchbot.series import Patch
from patchbot.settings import SETTINGS_FILE, Settings
from patchbot.tree import Tree, read_file

LONGEST_SLUG = 60


class Revision(Struct, frozen=True):
    """The downstream repository at one commit."""

    tree: Tree
    history: Downstream | None = None


class BaseBranch(Struct, frozen=True):
    name: str
    commit: str
    files: Revision
    settings: Settings
    default: bool = True
    folder: str = ""


class OwnPull(Struct, frozen=True):
    """A pull request that patchbot opened."""

    pull: Pull
    marker: Marker


class Situation(Struct, frozen=True):
    base: BaseBranch
    group: tuple[Tracked, ...]
    """One series, or those that share a pin or a file."""
    ours: OwnPull | None = None
    head: Head | None = None
    files: Revision | None = None
    """The pull request's, or those on the branch that a closed one has left."""
    choices: Choices = field(default_factory=Choices)
    fork_point: Tree | None = None
    """The base branch as the pull request last took it in."""
    changed: frozenset[str] = frozenset()
    """Where a person has pushed: the paths that the pull request changes."""

    @property
    def name(self) -> str:
        return self.group[0].name

    @property
    def by_hand(self) -> bool:
        """Whether a person's commits are on the branch, and nobody has asked for a fresh start."""
        return self.head is not None and self.head.base is None and not self.choices.fresh_start

    @property
    def branch(self) -> str:
        if self.ours:
            return self.ours.pull.branch
        name = BRANCH_PREFIX + _slug(self.base.folder + self.name)
        return name if self.base.default else f"{name}--on-{_slug(self.base.name)}"

    @property
    def merge(self) -> Literal["pr", "auto", "push"]:
        """The setting. Of series that move together, the most careful."""
        settings = {tracked.entry.merge or self.base.settings.bot.merge for tracked in self.group}
        return "pr" if "pr" in settings else "auto" if "auto" in settings else "push"

    def push_record(self, update: Update) -> str:
        """The ref that records a direct push."""
        name = self.branch.removeprefix(BRANCH_PREFIX)
        return f"refs/patchbot/pushed/{name}--{_slug(update.refreshes or update.version)}"


class BranchState(Struct, frozen=True):
    """Where an update would go, and what the forge would make of it. It is looked at only for one that may go."""

    branch: str
    head: Head | None = None
    current: bool = False
    """Whether the branch already holds the update, committed as the settings and the rules ask."""
    behind: bool = False
    """Whether the forge says that the branch must take in its base."""
    closed: tuple[OwnPull, ...] = ()
    occupant: Pull | None = None
    """Someone else's open pull request from one of the series' branches."""
    rules: BranchRules = BranchRules()
    checks: Mapping[str, CheckState] | None = None
    """On `head`; None where the forge does not tell."""
    may_push: bool = True
    """False where this update was pushed to the base branch before, or the push was refused."""
    from_fork: bool = False


def revision(space: Workspace, commit: str) -> Revision:
    return Revision(space.clone.tree(commit), Downstream(space.clone.root, commit, space.clone.deepen))


def read_base(space: Workspace, branch: str) -> BaseBranch:
    if (commit := space.clone.base_tip(branch)) is None:
        raise UsageError(f"the repository has no branch {branch}")
    files, folder = revision(space, commit), space.clone.folder
    if read_file(files.tree, SETTINGS_FILE) is None:
        raise NoSettingsError(f"the branch {branch} on the server has no {folder}{SETTINGS_FILE}; commit and push it")
    default = branch == space.forge.repository.default_branch
    return BaseBranch(branch, commit, files, load_settings(files.tree), default, folder)


def own(space: Workspace, pulls: Iterable[Pull]) -> Iterator[OwnPull]:
    for pull in pulls:
        if space.wrote(pull) and pull.source == space.source and pull.branch.startswith(BRANCH_PREFIX):
            marker = read_marker(pull)
            if marker and marker.folder == space.clone.folder:
                yield OwnPull(pull, marker)


def observe(space: Workspace, base: BaseBranch, group: tuple[Tracked, ...], ours: OwnPull | None) -> Situation:
    situation = Situation(base, group, ours)
    if ours is None:
        return situation
    if head := space.clone.head(ours.pull.branch, base.commit):
        fork_point = head.base or space.clone.fork_point(base.commit, head.commit)
        then = space.clone.tree(fork_point) if fork_point else None
        situation = replace(situation, head=head, files=revision(space, head.commit), fork_point=then)
        if fork_point and head.base is None:
            situation = replace(situation, changed=frozenset(space.clone.changed_paths(fork_point, head.commit)))
    return replace(situation, choices=_listen(space, situation, ours))


def with_left_branches(space: Workspace, situations: Sequence[Situation]) -> list[Situation]:
    """A closed pull request's branch has what `resolve_with` has tried, which need not be tried again."""
    asking = {one.name for one in situations if any(tracked.entry.resolve_with for tracked in one.group)}
    tips = space.clone.branches(BRANCH_PREFIX) if asking else {}
    return [
        replace(one, files=revision(space, space.clone.fetch_own(tips[one.branch])))
        if one.name in asking and one.branch in tips
        else one
        for one in situations
    ]


def observe_branch(
    space: Workspace, situation: Situation, update: Update, committer: Committer, open_pulls: Iterable[Pull]
) -> BranchState:
    base, ours = situation.base, situation.ours
    state = BranchState(situation.branch, situation.head) if ours else _find_branch(space, situation, open_pulls)
    if ours is None and situation.merge == "push":
        state = replace(state, may_push=not space.clone.tip(situation.push_record(update)))
    if head := state.head:
        as_asked = (head.signed_off or not committer.signoff) and (head.signed or not committer.signer)
        state = replace(state, current=as_asked and space.clone.holds(head, update.plan, base.commit))
        if ours and head.base not in (None, base.commit):
            state = replace(state, behind=space.forge.pull(ours.pull.number).behind)  # No list tells.
        if situation.merge == "auto" and not space.job.fork:
            with unless_refused():
                state = replace(state, checks=space.forge.checks(head.commit))
    return replace(state, rules=space.forge.rules(base.name), from_fork=space.job.fork)


def _find_branch(space: Workspace, situation: Situation, open_pulls: Iterable[Pull]) -> BranchState:
    """The series' usual branch, or a numbered one while a person's unmerged commits lie on that.

    Numbers are taken in turn, so every earlier pull request lies before the first that is unused.
    """
    in_use = {pull.branch: pull for pull in open_pulls if pull.source == space.source}
    free: list[BranchState] = []
    closed: list[Pull] = []
    for number in count(1):
        branch = situation.branch + f"--{number}" * (number > 1)
        if branch in in_use:
            return BranchState(branch, occupant=in_use[branch])
        earlier, head = space.forge.closed_pulls(space.source, branch), space.clone.head(branch, situation.base.commit)
        closed += earlier
        if head and head.commit in {pull.head for pull in earlier if pull.state == "merged"}:
            free.append(BranchState(branch, replace(head, base=None)))  # Free to take, but not to offer again.
        elif head is None or head.base:
            free.append(BranchState(branch, head))
        if number > 1 and free and not earlier:
            break
    return replace(free[0], closed=tuple(own(space, closed)))


def comments_on(space: Workspace, pull: Pull) -> list[Comment]:
    with unless_refused():
        return space.forge.comments(pull)
    return []


def new_requests(space: Workspace, comments: Iterable[Comment], heard: int) -> list[Comment]:
    """The comments after `heard` in which someone with write access gives a command."""
    later = (comment for comment in comments if comment.id > heard)
    return [comment for comment in later if any(commands(comment.body)) and space.obeys(comment.author)]


def _listen(space: Workspace, situation: Situation, ours: OwnPull) -> Choices:
    """What was chosen before, with the ticks and comments that people with write access have added since."""
    pull, marker = ours.pull, ours.marker
    patches = [patch for tracked in situation.group for patch in tracked.series.patches]
    renamed = _keys_of_names(situation, patches)
    choices = Choices(frozenset(renamed.get(key, key) for key in marker.drops), frozenset(marker.accepts))
    if (ticks := new_ticks(pull.body)) and _edited_by_a_writer(space, pull):
        for key, ticked in ticks.items():
            choices = choices.choosing(renamed.get(key, key), ticked)

    heard, asked = marker.heard, list[tuple[str, str]]()
    for comment in new_requests(space, comments_on(space, pull), marker.heard):
        heard = comment.id
        asked += commands(comment.body)
    choices = choices.choosing(FRESH_START, True) if (FRESH_START, "") in asked else choices
    by_hand = replace(situation, choices=choices).by_hand
    for verb, name in asked:
        if verb in ("drop", "keep", "accept"):
            choices = _obeying(choices, verb, name, situation.group, ours, by_hand)
    drops = choices.drops & set(map(patch_key, patches)) if choices.drops else choices.drops
    return replace(choices, drops=drops, heard=heard)


def _edited_by_a_writer(space: Workspace, pull: Pull) -> bool:
    """Forges let only writers and its author edit the body, but GitHub lets other apps do so too."""
    editor = space.forge.last_editor(pull)
    return editor is None or (space.job.fork and editor == space.login) or space.forge.may_write(editor) is not False


def _obeying(choices: Choices, verb: str, name: str, group: Sequence[Tracked], ours: OwnPull, by_hand: bool) -> Choices:
    patches = ((index, patch) for index, tracked in enumerate(group) for patch in tracked.series.patches)
    named = {patch_key(patch): (index, patch) for index, patch in patches if name in (patch.name, patch.path)}
    if not name:
        return choices.replying(f"Name the patch, as in `/patchbot {verb} NAME`.")
    if len(named) != 1:
        reply = "Several patches are named {}; tick the box instead." if named else "There is no patch named {}."
        return choices.replying(reply.format(code(name)))
    ((key, (index, patch)),) = named.items()
    if by_hand and verb != "keep":
        versions = ours.marker.versions
        to = versions[index if len(versions) == len(group) else 0]
        refresh = code(command("refresh", group[index].name, "--to", to, f"--{verb}", patch.name))
        choices = choices.replying(f"A person has pushed to this branch, so I leave it alone. Run {refresh} on it.")
    suggestion = next((offered for offered in offered_keys(ours.pull.body) if is_suggestion_for(offered, patch)), None)
    if verb == "accept" and suggestion is None:
        return choices if by_hand else choices.replying(f"There is no suggestion for {code(name)}.")
    choices = choices.choosing(key, verb == "drop")
    return choices.choosing(suggestion, verb == "accept") if suggestion else choices


def _keys_of_names(situation: Situation, patches: list[Patch]) -> dict[str, str]:
    """The first markers knew a patch by its name alone. Such a key counts if the patch is as it was then."""
    then = situation.fork_point.read(patch.path for patch in patches) if situation.fork_point else {}
    same = (patch for patch in patches if patch.path in then and then[patch.path].content == patch.content)
    return {name_key(patch): patch_key(patch) for patch in same}


def _slug(name: str) -> str:
    """Part of a branch's name, with no `--` in it. A hash keeps different names apart."""
    plain = "-".join(re.findall(r"\w+(?:\.(?!lock)\w+)*", name, re.ASCII))[:LONGEST_SLUG].rstrip("-.")
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:6]
    return plain if plain == name else f"{plain}-{digest}".lstrip("-")
