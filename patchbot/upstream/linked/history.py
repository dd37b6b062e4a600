"""The history between two archives. Nothing is looked for, read or fetched until a commit is asked for."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property

from msgspec import Struct

from patchbot.errors import PatchbotError
from patchbot.series import Patch
from patchbot.settings import UpstreamSettings
from patchbot.tree import Change, Commit, History, Tree
from patchbot.upstream.access import Access
from patchbot.upstream.git.releases import GitReleases
from patchbot.upstream.git.remote import Remote
from patchbot.upstream.linked.links import repositories
from patchbot.upstream.linked.paths import MappedHistory, PathMap
from patchbot.upstream.linked.reach import access_for

MAX_GUESSES = 4
SECONDS_TO_FETCH = 60
MONOREPO_TAGS = ("{name}@{version}", "{name}-{version}", "{name}/{version}")


def path_map(git: GitReleases, names: Sequence[str], trees: Collection[Tree]) -> PathMap:
    snapshots = git.snapshots(names)
    return PathMap([(tree.listing(), snapshots[name].listing()) for name, tree in zip(names, trees, strict=True)])


class OptionalHistory:
    """One that a check can do without: where it cannot be fetched, it has no commits."""

    def __init__(self, history: History, note: Callable[[str], None]) -> None:
        self._history = history
        self._note = note
        self._changes: dict[tuple[str, str], list[Change]] = {}

    def commits(self, paths: Collection[str]) -> Sequence[Commit]:
        """Fetches their changes too: a commit whose change is unknown could hide a revert."""
        try:
            commits = self._history.commits(paths)
            changes = self._history.changes(commits)
        except PatchbotError as error:
            self._note(f"The patches were checked without upstream's history: {error}")
            return []
        for commit in commits:
            for path in commit.paths:
                self._changes[commit.id, path] = [change for change in changes[commit.id] if change.path == path]
        return commits

    def changes(self, commits: Collection[Commit]) -> Mapping[str, Sequence[Change]]:
        return {one.id: [change for path in one.paths for change in self._changes[one.id, path]] for one in commits}


def named_history(git: GitReleases, old: str, new: str, trees: Callable[[], Mapping[str, Tree]]) -> History:
    """Of the repository that the settings or the recipe name, which is trusted."""
    paths = cache(lambda: path_map(git, [old, new], trees().values()))
    return MappedHistory(git.history(old, new), lambda path: paths().likely(path))


class Leads(Struct, frozen=True):
    settings: UpstreamSettings
    patches: Sequence[Patch]
    archive_url: str
    access: Access


class FoundHistory:
    """Of a repository that a link leads to. It covers only files that equal the releases'."""

    def __init__(self, trees: Mapping[str, Tree], leads: Leads, note: Callable[[str], None]) -> None:
        """`trees` are the old release and the new."""
        self._trees = trees
        self._leads = leads
        self._note = note

    def commits(self, paths: Collection[str]) -> Sequence[Commit]:
        return self._found.commits(paths) if paths and self._found else []

    def changes(self, commits: Collection[Commit]) -> Mapping[str, Sequence[Change]]:
        return self._found.changes(commits) if commits and self._found else {}

    @cached_property
    def _found(self) -> History | None:
        leads, untried = self._leads, []
        links = [*leads.settings.links, *re.findall(r".*/(?:-/)?(?:archive|releases)/", leads.archive_url)]
        for url in repositories(list(self._trees.values())[-1], links, leads.patches)[:MAX_GUESSES]:
            try:
                if not (access := access_for(url, leads.archive_url, leads.access)):
                    untried.append(url)
                    continue
                remote = Remote(url, access)
                remote.refs()
            except PatchbotError:
                continue
            access.deadline.extend(SECONDS_TO_FETCH)
            for git, names in self._ways_to_name(remote):
                with suppress(PatchbotError):
                    if (found := path_map(git, names, self._trees.values())).is_same_project:
                        self._note(f"The tags of {url} have the files of both releases, so its history is used.")
                        return MappedHistory(git.history(*names), found.proven)
        if untried:
            self._note(f"History may settle more patches. If {untried[0]} is upstream's, set upstream's git to it.")
        return None

    def _ways_to_name(self, remote: Remote) -> Iterator[tuple[GitReleases, list[str]]]:
        """By the usual tags, by a monorepo's, and by the commits that cargo records in a crate."""
        settings = self._leads.settings
        name = settings.pypi or settings.crate or settings.npm
        for template in [settings.tag, *(tag.replace("{name}", name) for tag in MONOREPO_TAGS if name)]:
            yield GitReleases(remote, template), list(self._trees)
        records = [
            file.content for tree in self._trees.values() for file in tree.read([".cargo_vcs_info.json"]).values()
        ]
        commits = [found[1].decode() for text in records if (found := re.search(rb'"sha1":\s*"([0-9a-f]{40})"', text))]
        if len(commits) == len(self._trees):
            yield GitReleases(remote, None), commits
