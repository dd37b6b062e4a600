"""The edits of one bump, as they are gathered."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import cast

from patchbot.errors import UsageError
from patchbot.recipes.core.spans import Span
from patchbot.recipes.protocol import Rewrite
from patchbot.recipes.text import Replacement, Text
from patchbot.tree import REGULAR, EditedFiles, File, Tree


class Draft:
    """Every span and path that it is given is one of the repository as it was first read."""

    def __init__(self, tree: Tree) -> None:
        self.original = tree
        self.todo: list[str] = []
        self.blockers: list[str] = []
        self.renamed: dict[str, str] = {}
        """The new names of patches, by their old ones."""
        self.derive: Callable[[Tree], Mapping[str, bytes | None]] | None = None
        self._edits: dict[Text, dict[Replacement, None]] = defaultdict(dict)
        self._contents: dict[str, bytes | None] = {}
        self._moves: dict[str, str] = {}
        self._is_spared: Callable[[Span], bool] | None = None

    @contextmanager
    def sparing(self, is_spared: Callable[[Span], bool] | None) -> Iterator[None]:
        """Meanwhile, edits of those spans are not made."""
        self._is_spared = is_spared
        yield
        self._is_spared = None

    def replace(self, span: Span, new: str) -> None:
        """The same edit may be made twice. One that lies within a longer one is void, and removals may overlap."""
        if new != span.text and not (self._is_spared and self._is_spared(span)):
            self._edits[span.file][Replacement(span.start, span.end, new)] = None

    def replace_all(self, edits: Mapping[Span, str]) -> None:
        for span, new in edits.items():
            self.replace(span, new)

    def remove(self, *spans: Span) -> None:
        self.replace_all(dict.fromkeys(spans, ""))

    def write(self, path: str, content: bytes | None) -> None:
        """The whole file, in place of any edits of its spans. None deletes it."""
        self._contents[path] = content

    def keep(self, path: str) -> None:
        """Takes back the deletion of a dropped patch that something else still needs."""
        self._contents.pop(path, None)

    def move(self, old: str, new: str) -> None:
        """Renames a file or a folder, with whatever edits it has or gets."""
        if old == new:
            return
        if self.original.read([new]) or self.original.paths(new):
            raise UsageError(f"{old} must be renamed to {new}, which exists already.")
        self._moves[old] = new

    def new_path(self, path: str) -> str:
        old = max((old for old in self._moves if f"{path}/".startswith(f"{old}/")), key=len, default=None)
        return path if old is None else self._moves[old] + path.removeprefix(old)

    def files(self) -> dict[str, File | None]:
        """Each file that changes, by its new path."""
        contents: dict[str, bytes | None] = {
            text.path: text.replace(_merged(text, edits)) for text, edits in self._edits.items()
        }
        contents |= self._contents
        moved = [path for old in self._moves for path in (old, *self.original.paths(old))]
        before = self.original.read([*moved, *contents])
        files: dict[str, File | None] = dict.fromkeys(path for path in moved if path in before)
        for path in [*files, *contents]:
            content = contents[path] if path in contents else before[path].content
            if content is not None:
                files[self.new_path(path)] = File(content, before[path].mode if path in before else REGULAR)
            else:
                files[path] = None
        return files

    def tree(self) -> Tree:
        """The repository with the edits so far. It can `read` and list `paths`."""
        return cast(Tree, EditedFiles(self.original, self.files()))

    def rewrite(self, path: str) -> Rewrite:
        files, new_path = self.files(), self.new_path(path)
        return Rewrite(
            {name: file.content if file else None for name, file in files.items()},
            self.renamed,
            None if new_path == path else new_path,
            tuple(dict.fromkeys(self.todo)),
            tuple(dict.fromkeys(self.blockers)),
            {name: file.mode for name, file in files.items() if file and file.mode != REGULAR},
            derive=self.derive,
        )


def _merged(text: Text, edits: Iterable[Replacement]) -> Iterator[Replacement]:
    last = Replacement(0, 0)
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.start != edit.end, -edit.end, edit.new != "")):
        if edit.start >= last.end:
            yield (last := edit)
        elif edit.end > last.end and not (edit.new or last.new):
            yield (last := Replacement(last.end, edit.end))
        elif edit.end > last.end or (last.new and (edit.start, edit.end) == (last.start, last.end)):
            raise Span(text, edit.start, edit.end).error("the bump needs two different values here")
