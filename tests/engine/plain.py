"""A file of plain numbered lines, patches to it, and projects that hold them."""

from tests.cli.packaging import Repository, entry, settings
from tests.engine.world import diff, edit

OLD = "".join(f"line {number:02}\n" for number in range(1, 41))
OURS = edit(OLD, "line 20", "ours 20")
THEIRS = edit(OLD, "line 20", "theirs")
CLASH = edit(OLD, "line 05", "theirs")
TOP = "new a\nnew b\n"
EXTRA = "".join(f"extra {number:02}\n" for number in range(1, 13))


def creating(path, content):
    return diff("", content, path).replace(f"a/{path}", "/dev/null")


def deleting(path, content):
    return diff(content, "", path).replace(f"b/{path}", "/dev/null")


def renaming(old, new):
    return f"diff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n"


def project(tmp_path, releases, *patches, upstream='{directory: "up/{version}"}'):
    files = {f"up/{number}/main.c": text for number, text in enumerate(releases, 1)}
    files |= {f"patches/{number}.patch": patch for number, patch in enumerate(patches, 1)}
    return Repository(tmp_path / "project").write(files | settings(entry(version='"1"', upstream=upstream)))


def run(repository, *arguments):
    return list(repository.run(*arguments, "--json").statuses.values())
