import os
import shutil
import subprocess
import sys

import pytest

from patchbot.errors import UnavailableError, UsageError
from patchbot.settings import ReleaseSettings
from patchbot.tree import EXECUTABLE, SYMLINK, File
from patchbot.upstream import Access, MissingSubmodulesError, default_cache, list_cache
from tests.upstream.sources import Repository, contents, release, upstream


def test_reads_only_files_that_are_there(project):
    tree = release(git=project.url, tag="v{version}")
    assert contents(tree, "main.c", "doc/read me.txt", "doc", "absent", "../main.c") == {
        "main.c": b"one\n",
        "doc/read me.txt": b"hello\n",
    }
    assert tree.paths("doc") == ["doc/read me.txt"]


def test_listings_tell_which_files_changed(project):
    old, new = (tree.listing() for tree in upstream(git=project.url).trees(["1.0", "2.0"]).values())
    assert [path for path in old if old[path] != new[path]] == ["main.c"]


def test_fetches_neither_unread_files_nor_earlier_commits(remote):
    remote.commit({"main.c": os.urandom(500_000)})
    remote.commit({"main.c": b"three\n", "large": os.urandom(500_000)}, "v3.0")
    assert contents(release("3.0", git=remote.url), "main.c") == {"main.c": b"three\n"}
    assert sum(entry.size for entry in list_cache(default_cache())) < 50_000


def test_two_releases_cost_two_fetches_and_then_none(remote):
    for expected in (2, 0):
        reports = []
        access = Access(default_cache(), progress=lambda *report, reports=reports: reports.append(report))
        trees = upstream(access, git=remote.url).trees(["1.0", "2.0"])
        assert [contents(tree, "main.c")["main.c"] for tree in trees.values()] == [b"one\n", b"two\n"]
        assert reports == [(remote.url, 0, None), (remote.url, 0, 0)] * expected


def test_the_files_of_a_local_repository_are_not_copied(project):
    large = os.urandom(500_000)
    project.commit({"large": large}, "v3.0")
    assert contents(release("3.0", git=project.url), "large") == {"large": large}
    assert sum(entry.size for entry in list_cache(default_cache())) < 50_000


@pytest.mark.parametrize("filters", ["true", "false"])
@pytest.mark.parametrize("version_2", [True, False])
def test_old_servers(project, server, filters, version_2):
    library = Repository(project.path.with_name("library"))
    pinned = library.commit({"lib.c": b"pinned\n"})
    library.commit({"lib.c": b"later\n"})
    project.commit({"main.c": b"three\n"}, "v3.0", submodules={"lib": ("../library", pinned)})
    for repository in (project, library):
        repository.git("config", "uploadpack.allowFilter", filters)
    server.speaks_version_2 = version_2
    source = upstream(git=f"{server.url}/project")
    assert contents(source.trees(["3.0"])["3.0"], "main.c", "lib/lib.c") == {
        "main.c": b"three\n",
        "lib/lib.c": b"pinned\n",
    }
    history = source.history("1.0", "3.0")
    assert len(history.changes(history.commits(["main.c"]))) == 2


def test_sha256_repository(tmp_path):
    repository = Repository(tmp_path / "modern", "--object-format=sha256")
    repository.commit({"a": b"a\n"}, "v1.0")
    assert contents(release(git=repository.url), "a") == {"a": b"a\n"}


def test_branch_commit_and_pre_release(project):
    candidate = project.commit({"main.c": b"candidate\n"}, "v3.0-rc1")
    project.commit({"main.c": b"tip\n"})
    source = upstream(git=project.url, tag="v{version}")
    trees = source.trees(["3.0rc1", "v3.0-rc1", candidate, "main"])
    assert [contents(tree, "main.c")["main.c"] for tree in trees.values()] == [b"candidate\n"] * 3 + [b"tip\n"]
    assert [source.is_release(name) for name in ("3.0rc1", candidate, "main")] == [True, False, False]
    assert source.between("1.0", "main", ReleaseSettings()) == ["1.0", "2.0", "main"]


def test_a_missing_tag_is_never_taken_for_a_branch(project):
    project.git("branch", "3.0")
    with pytest.raises(UsageError, match=r"heads/3\.0"):
        release("3.0", git=project.url)
    assert release("heads/3.0", git=project.url).paths()


def test_a_moved_or_deleted_tag_is_noticed(project):
    assert contents(release("2.0", git=project.url), "main.c") == {"main.c": b"two\n"}
    project.commit({"main.c": b"again\n"}, "v2.0")
    assert contents(release("2.0", git=project.url), "main.c") == {"main.c": b"again\n"}
    project.git("tag", "-d", "v2.0")
    with pytest.raises(UsageError, match=r"has no tag v2\.0; the nearest are v1\.0"):
        release("2.0", git=project.url, tag="v{version}")


@pytest.mark.parametrize(("tag", "pin"), [("release-{version}", "1.0"), (None, "0.9")])
def test_the_newest_release_needs_a_pattern_that_fits(project, tag, pin):
    with pytest.raises(UsageError, match=r"has no tag .*; the nearest are v"):
        upstream(git=project.url, tag=tag).newest(pin, ReleaseSettings())


def test_a_failed_fetch_is_not_a_missing_file(project):
    tree = release(git=project.url)
    shutil.rmtree(project.path)
    with pytest.raises(UnavailableError, match="cannot fetch from file://"):
        tree.read(["main.c"])
    with pytest.raises(UnavailableError, match="cannot reach file://"):
        release(git=project.url)


@pytest.mark.parametrize("url", ["--upload-pack=false", "ext::false", "gopher://localhost/x", "/a\nb"])
def test_unusable_urls(url):
    with pytest.raises(UsageError, match="not a git URL"):
        release(git=url)


def test_a_version_is_never_an_option(project):
    with pytest.raises(UsageError, match="no tag"):
        release("--all", git=project.url)


def test_export_is_the_exact_bytes(project, tmp_path):
    (project.path / "link").symlink_to("./doc/")
    project.commit({"run": b"$Id$ $Format:%H$\r\n", "café": b"\xff"})
    (project.path / "run").chmod(0o755)
    project.git("add", "run")
    (project.path / ".gitattributes").write_text("run export-subst ident\nmain.c export-ignore eol=crlf\n")
    project.git("add", ".gitattributes")
    project.git("commit", "-qm", "Attributes")
    tree = release("main", git=project.url)
    tree.export(out := tmp_path / "out")
    assert tree.read(["run", "link", "link/read me.txt"]) == {
        "run": File(b"$Id$ $Format:%H$\r\n", EXECUTABLE),
        "link": File(b"./doc/", SYMLINK),
    }
    assert [(out / name).read_bytes() for name in ("run", "main.c", "café")] == [
        b"$Id$ $Format:%H$\r\n",
        b"two\n",
        b"\xff",
    ]
    assert os.access(out / "run", os.X_OK)
    assert (out / "link" / "read me.txt").read_bytes() == b"hello\n"


def test_the_users_git_settings_and_repository_change_nothing(project, tmp_path, monkeypatch):
    hook = tmp_path / "hooks" / "reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (tmp_path / "config").write_text(
        f"[core]\nhooksPath={hook.parent}\nabbrev=5\n[diff]\nnoprefix=true\ncontext=9\nexternal=false\n"
        "[color]\nui=always\n[log]\nshowSignature=true\n[protocol]\nversion=0\nallow=never\n"
        "[safe]\nbareRepository=explicit\n[fetch]\nprune=true\npruneTags=true\nall=true\n"
    )
    project.git("config", f"url.{tmp_path}/elsewhere.insteadOf", project.url)
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    for name in ("GIT_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"):
        monkeypatch.setenv(name, "elsewhere")
    history = upstream(git=project.url).history("1.0", "2.0")
    ((change,),) = history.changes(history.commits(["main.c"])).values()
    assert (change.removed, change.added) == ((b"one\n",), (b"two\n",))


def test_a_file_past_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr("patchbot.upstream.files.MAX_FILE_SIZE", 1000)
    project.commit({"doc/read me.txt": bytes(1001)}, "v1.0")
    with pytest.raises(UsageError, match=r"read me\.txt is larger than"):
        release(git=project.url).read(["main.c", "doc/read me.txt"])


def test_a_git_upstream_imports_nothing_slow(project):
    script = (
        "import sys; from tests.upstream.sources import *\n"
        "release(git=sys.argv[1]).read(['main.c'])\n"
        "print({'requests', 'zstandard', 'pypi_simple', 'unidiff', 'asyncio', 'git'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, project.url], text=True) == "set()\n"


class TestSubmodules:
    @pytest.fixture
    def nested(self, project, tmp_path):
        inner, middle = Repository(tmp_path / "inner"), Repository(tmp_path / "middle")
        pinned = inner.commit({"deep.c": b"pinned\n"})
        inner.commit({"deep.c": b"later\n"})
        commit = middle.commit({"lib.c": b"lib\n"}, submodules={"vendor/inner": ("../inner", pinned)})
        project.commit({}, "v3.0", submodules={"third party/middle": (middle.url, commit)})
        return release("3.0", git=project.url)

    def test_are_read_at_their_pinned_commits(self, nested):
        path = "third party/middle/vendor/inner/deep.c"
        assert contents(nested, path, "third party/middle", "third party/middle/absent") == {path: b"pinned\n"}
        assert path in nested.listing()

    def test_are_listed_when_asked_for(self, nested):
        assert nested.paths("third party/middle/vendor/inner") == ["third party/middle/vendor/inner/deep.c"]

    def test_tell_their_commits(self, nested, project, tmp_path):
        source = upstream(git=project.url)
        pinned = subprocess.check_output(["git", "-C", tmp_path / "inner", "rev-parse", "HEAD~"], text=True).strip()
        assert source.submodule_commit("3.0", "third party/middle/vendor/inner") == pinned
        assert source.submodule_commit("3.0", "third party") is None

    def test_are_exported(self, nested, tmp_path):
        nested.export(tmp_path / "out")
        assert (tmp_path / "out/third party/middle/vendor/inner/deep.c").read_bytes() == b"pinned\n"

    def test_are_needed_only_for_paths_inside(self, nested, tmp_path):
        shutil.rmtree(tmp_path / "middle")
        assert nested.read(["main.c"])
        assert nested.listing()
        with pytest.raises(UnavailableError, match="middle"):
            nested.read(["third party/middle/lib.c"])

    def test_of_a_remote_upstream_cannot_be_local(self, nested, server):
        with pytest.raises(UsageError, match="may not use this machine's files"):
            release("3.0", git=f"{server.url}/project").read(["third party/middle/lib.c"])


def test_a_dead_submodule_is_named_after_all_else_is_exported(project, tmp_path):
    library = Repository(tmp_path / "library")
    links = {"dead": ("../gone", "1" * 40), "live": ("../library", library.commit({"lib.c": b""}))}
    project.commit({}, "v3.0", submodules=links)
    with pytest.raises(MissingSubmodulesError, match="the submodule dead is missing"):
        release("3.0", git=project.url).export(tmp_path / "out")
    assert (tmp_path / "out/main.c").exists()
    assert (tmp_path / "out/live/lib.c").exists()


def test_export_follows_gitattributes_as_a_forges_archive_does(remote):
    remote.commit({"run.bat": b"echo\n", "id": b"$Format:%H$\n", "named": b"$Format:%(describe:tags=true) %D$"})
    commit = remote.commit(
        {".gitattributes": b"*.bat eol=crlf\nid export-subst\nnamed export-subst\n/doc export-ignore\n"}, "v3.0"
    )
    old, new = upstream(git=remote.url, export=True).trees(["2.0", "3.0"]).values()
    assert contents(new, "run.bat", "id", "doc/read me.txt") == {"run.bat": b"echo\r\n", "id": f"{commit}\n".encode()}
    assert old.listing()["main.c"] == new.listing()["main.c"]


@pytest.mark.parametrize("packed", [False, True])
def test_a_server_that_only_serves_files(project, server, packed):
    project.commit({"main.c": b"three\n"}, "v3.0")
    project.git("gc" if packed else "status", "--quiet" if packed else "--short")
    project.git("update-server-info")
    files = (path for path in (project.path / ".git").rglob("*") if path.is_file())
    server.pages = {f"/dumb/{path.relative_to(project.path / '.git')}": path.read_bytes() for path in files}
    server.is_smart = False
    source = upstream(git=f"{server.url}/dumb")
    assert source.newest("1.0", ReleaseSettings()) == "3.0"
    assert contents(source.trees(["1.0", "3.0"])["1.0"], "main.c") == {"main.c": b"one\n"}
    history = source.history("1.0", "3.0")
    assert len(history.changes(history.commits(["main.c"]))) == 2


@pytest.mark.parametrize("page", [b"<html>Are you a robot?</html>", b"<html>\n\t<p>Sign in</p>\n</html>\n", b""])
def test_a_web_page_is_not_a_repository_without_tags(server, page):
    server.is_smart = False
    server.pages = dict.fromkeys(["/app/info/refs", "/app/HEAD"], page)
    with pytest.raises(UnavailableError):
        release(git=f"{server.url}/app")


def test_the_users_rule_may_lead_to_a_mirror_on_disk(project, server, tmp_path, monkeypatch):
    (tmp_path / "config").write_text(f'[url "{project.url}"]\ninsteadOf = {server.url}/app.git\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    assert contents(release(git=f"{server.url}/app.git"), "main.c") == {"main.c": b"one\n"}
    assert server.requests == []


def test_an_insteadof_rule_for_one_run_applies_and_the_checkouts_own_does_not(project, server, monkeypatch):
    rule, address = f"url.{project.url}.insteadOf", f"{server.url}/app.git"
    project.git("config", rule, address)
    monkeypatch.chdir(project.path)
    with pytest.raises((UsageError, UnavailableError)):
        upstream(git=address).commit("1.0")
    for name, value in {"COUNT": "1", "KEY_0": rule, "VALUE_0": address}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert upstream(git=address).commit("1.0") == upstream(git=project.url).commit("1.0")


def test_a_repository_on_disk_is_never_fetched(project):
    project.commit({"main.c": b"three\n"}, "v3.0")
    reports = []
    source = upstream(Access(default_cache(), progress=lambda *report: reports.append(report)), git=project.url)
    history = source.history("1.0", source.newest("1.0", ReleaseSettings()))
    assert len(history.changes(history.commits(["main.c"]))) == 2
    assert reports == []
