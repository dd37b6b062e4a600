"""A commit as `git archive` writes it, which is what a forge offers for download."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from patchbot import lazy
from patchbot.tree import Tree
from patchbot.upstream.cache import Slot
from patchbot.upstream.git.tree import Snapshot

if TYPE_CHECKING:
    from patchbot.upstream.archives.members import Member

ALTERING = lazy.regex(rb"\s(?:export-ignore|export-subst|eol=crlf|ident|working-tree-encoding)\b")


def is_altered(snapshot: Snapshot) -> bool:
    """Whether its archive may differ from its files."""
    attributes = [path for path in snapshot.entries if path.rpartition("/")[2] == ".gitattributes"]
    return any(ALTERING.search(file.content) for file in snapshot.read(attributes).values())


def exported_tree(snapshot: Snapshot) -> Tree:
    from patchbot.upstream.archives.contents import open_contents
    from patchbot.upstream.archives.members import open_members
    from patchbot.upstream.archives.tree import ArchiveTree

    mirror, commit = snapshot.mirror, snapshot.commit
    name = f"{mirror.remote.name} at {commit}"
    slot = Slot(mirror.remote.access, "archive", f"{mirror.remote.url} at {commit}")

    @contextmanager
    def members() -> "Iterator[Iterator[Member]]":
        archive = slot.path / "export.tar"
        mirror.fetch_blobs([blob for _, blob in snapshot.entries.values()])
        try:
            mirror.repository.run("archive", "--format=tar", "--prefix=top/", f"--output={archive}", commit)
            with open_members(archive, name) as found:
                yield found
        finally:
            archive.unlink(missing_ok=True)

    return ArchiveTree(lambda: open_contents(slot, commit, name, members), commit, tuple)
