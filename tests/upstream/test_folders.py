import os

import pytest

from patchbot.errors import UsageError
from patchbot.settings import ReleaseSettings, UpstreamSettings
from patchbot.tree import GITLINK, SYMLINK, File
from patchbot.upstream import Access, commit_tree, default_cache, folder_tree, open_upstream
from tests.upstream.sources import Repository, contents


@pytest.fixture(params=["disk", "commit"])
def downstream(request, tmp_path):
    repository = Repository(tmp_path / "downstream")
    repository.commit(
        {"src/app-1.9/a.c": b"old", "src/app-1.10/a.c": b"new", "src/app-2.0rc1/a.c": b"", "src/app-3": b""}
    )
    (tmp_path / "outside-1.0").mkdir()
    (tmp_path / "outside-1.0" / "secret").write_text("secret")
    (repository.path / "out-1.0").symlink_to("../outside-1.0")
    (repository.path / "alias").symlink_to("src")
    repository.commit({})
    return folder_tree(repository.path) if request.param == "disk" else commit_tree(repository.path, "HEAD")


def directories(template, downstream):
    return open_upstream(UpstreamSettings(directory=template), downstream, Access(default_cache()))


def test_links_are_never_followed(downstream):
    assert downstream.read(["alias", "alias/app-3", "out-1.0/secret", "../outside-1.0/secret", "src", "x" * 999]) == {
        "alias": File(b"src", SYMLINK)
    }
    assert downstream.paths("alias") == downstream.paths("..") == []


def test_paths(downstream):
    assert downstream.paths("src/app-1.9/") == ["src/app-1.9/a.c"]
    assert len(downstream.paths()) == 6
    assert sorted(downstream.listing()) == downstream.paths()


@pytest.mark.parametrize("template", ["src/app-{version}", "./alias/app-{version}/"])
def test_directory_upstream(downstream, template, tmp_path):
    source = directories(template, downstream)
    assert source.newest("1.9", ReleaseSettings()) == "1.10"
    old, new = source.trees(["1.9", "1.10"]).values()
    assert contents(new, "a.c", "../app-1.9/a.c") == {"a.c": b"new"}
    assert old.listing().keys() == new.listing().keys() == {"a.c"}
    assert old.listing() != new.listing()
    new.export(tmp_path / "out")
    assert (tmp_path / "out" / "a.c").read_bytes() == b"new"
    assert source.release_download("1.10") is None
    assert source.history("1.9", "1.10").commits(["main.c"]) == []


def test_missing_release(downstream):
    with pytest.raises(UsageError, match=r"no folder src/app-1\.11; the nearest are 1\.10"):
        directories("src/app-{version}", downstream).trees(["1.11"])


@pytest.mark.parametrize("template", ["../outside-{version}", "out-{version}", "/{version}"])
def test_a_directory_cannot_lead_outside(downstream, template):
    with pytest.raises(UsageError, match="leads outside"):
        directories(template, downstream).trees(["1.0"])


def test_a_pipe_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert folder_tree(tmp_path).read(["pipe"]) == folder_tree(tmp_path).listing() == {}


def test_a_commit_tree_stays_at_its_commit(project):
    tree = commit_tree(project.path, "main")
    project.commit({"main.c": b"later\n"})
    assert contents(tree, "main.c") == {"main.c": b"two\n"}
    with pytest.raises(UsageError, match="--all is not a commit"):
        commit_tree(project.path, "--all")


def test_a_submodule_reads_as_its_commit(tmp_path):
    library, downstream = Repository(tmp_path / "library"), Repository(tmp_path / "downstream")
    first = library.commit({"lib.c": b"one\n"})
    (downstream.path / "deps/lib").mkdir(parents=True)
    (downstream.path / "empty").mkdir()
    downstream.commit({}, submodules={"deps/lib": (library.url, first)})
    for tree in (folder_tree(downstream.path), commit_tree(downstream.path, "HEAD")):
        assert tree.read(["deps", "deps/lib", "empty"]) == {"deps/lib": File(first.encode(), GITLINK)}
        assert tree.paths() == [".gitmodules"]
    second = library.commit({"lib.c": b"two\n"})
    downstream.git("clone", "-q", library.url, "deps/lib")
    assert folder_tree(downstream.path).read(["deps/lib"]) == {"deps/lib": File(second.encode(), GITLINK)}
