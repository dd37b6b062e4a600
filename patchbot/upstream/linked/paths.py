"""Where an archive's files lie in a repository: it may be a subfolder of it, and add files that were generated."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from patchbot.tree import Change, Commit, History

Listing = Mapping[str, str]
"""git's id for the content of each path."""
Move = tuple[str, str]
"""A folder of the archive, and the repository's folder that has its files. Each ends in a slash or is empty."""
MAX_MOVES = 20
MAX_TWINS = 20


class PathMap:
    def __init__(self, pairs: Sequence[tuple[Listing, Listing]]) -> None:
        """Takes the listings of the archive and of the tag, for each release."""
        self._pairs = pairs
        votes = Counter(move for archive, tag in pairs for move in _moves(archive, tag))
        self._moves = sorted(votes, key=lambda move: (-votes[move], len(move[0]), len(move[1]), move))[:MAX_MOVES]

    @cached_property
    def is_same_project(self) -> bool:
        """Whether, in each release, most files that both have are equal."""
        for archive, tag in self._pairs:
            moved = ((blob, _moved(path, move)) for move in self._moves[:1] for path, blob in archive.items())
            equal = [tag[path] == blob for blob, path in moved if path and path in tag]
            if 2 * sum(equal) <= len(equal):
                return False
        return True

    def proven(self, path: str) -> str | None:
        """The repository's file that equals this one in every release."""
        if not any(path in archive for archive, _ in self._pairs):
            return None
        places = filter(None, (_moved(path, move) for move in self._moves))
        return next((one for one in places if all(a.get(path) == tag.get(one) for a, tag in self._pairs)), None)

    def likely(self, path: str) -> str:
        usual = _moved(path, self._moves[0]) if self.is_same_project else None
        return self.proven(path) or usual or path


def _moves(archive: Listing, tag: Listing) -> list[Move]:
    """One for each file that has the same name and content in both."""
    twins: dict[tuple[str, str], list[str]] = {}
    for path, blob in tag.items():
        twins.setdefault((blob, path.rpartition("/")[2]), []).append(path)
    moves = []
    for path, blob in archive.items():
        same = [path] if tag.get(path) == blob else twins.get((blob, path.rpartition("/")[2]), [])
        for twin in same if len(same) <= MAX_TWINS else ():
            ours, theirs = path.split("/"), twin.split("/")
            while ours and theirs and ours[-1] == theirs[-1]:
                del ours[-1], theirs[-1]
            moves.append(("/".join([*ours, ""]), "/".join([*theirs, ""])))
    return moves


def _moved(path: str, move: Move) -> str | None:
    return move[1] + path.removeprefix(move[0]) if path.startswith(move[0]) else None


class MappedHistory:
    """A repository's history under the archive's paths."""

    def __init__(self, history: History, place_of: Callable[[str], str | None]) -> None:
        self._history = history
        self._place_of = place_of

    def commits(self, paths: Collection[str]) -> list[Commit]:
        names = self._names(paths)
        return [renamed(commit, names) for commit in self._history.commits(names)]

    def changes(self, commits: Collection[Commit]) -> dict[str, Sequence[Change]]:
        names = self._names({path for commit in commits for path in commit.paths})
        places = {path: place for place, path in names.items()}
        theirs = self._history.changes([renamed(commit, places) for commit in commits])
        return {one: [replace(change, path=names[change.path]) for change in theirs[one]] for one in theirs}

    def _names(self, paths: Collection[str]) -> dict[str, str]:
        """The archive's path for each of the repository's."""
        return {place: path for path in sorted(paths) if (place := self._place_of(path))}


def renamed(commit: Commit, names: Mapping[str, str]) -> Commit:
    return replace(commit, paths=tuple(names[path] for path in commit.paths if path in names))
