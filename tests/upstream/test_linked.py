"""History for archives. Every link leads to this machine, by its address or by an insteadOf rule."""

import json
import os
import socket
import time

import pytest

from patchbot.engine import carry
from patchbot.series import Patch, Series
from patchbot.settings import UpstreamSettings
from patchbot.upstream import Access, Credentials, Policy, default_cache
from patchbot.upstream.linked import reach
from patchbot.upstream.linked.links import repository_of
from tests.upstream.sources import Repository, tar, upstream, write

OLD, FIXED, NEW = (b"start\n%s\nend\n" % middle for middle in (b"bug();", b"fixed();", b"fixed(more);"))
DIFF = b"--- a/main.c\n+++ b/main.c\n@@ -1,3 +1,3 @@\n start\n-bug();\n+fixed();\n end\n"
SHARED = {"README": b"Read me\n", "lib/util.c": b"util\n"}


@pytest.fixture
def app(tmp_path, server):
    """The archives hold the repository's folder `core`, and a generated file."""
    app = Repository(tmp_path / "owner/app")
    app.url = f"{server.url}/owner/app"
    app.commit({"main.c": b"another\n", "core/main.c": OLD} | {f"core/{k}": v for k, v in SHARED.items()}, "v1.0")
    app.fix = app.commit({"core/main.c": FIXED}, message="Fix the bug")
    app.commit({"core/main.c": NEW, "main.c": b"changed\n"}, "v2.0", "Do more")

    def opened(header="", extra=(), access=None, **settings):
        for version, content in (("1.0", OLD), ("2.0", NEW)):
            files = {"main.c": content, "configure": version.encode(), **SHARED, **dict(extra)}
            write(tmp_path, {f"app-{version}.tar": tar({f"app/{path}": text for path, text in files.items()})})
        app.patch = Patch("fix", "fix", header.encode() + b"\n" + DIFF)
        return upstream(access, patches=[app.patch], archive=f"{tmp_path.as_uri()}/app-{{version}}.tar", **settings)

    app.opened = opened
    return app


def subjects(source):
    history = source.history("1.0", "2.0")
    commits = history.commits(["main.c", "configure"])
    assert {change.path for changes in history.changes(commits).values() for change in changes} <= {"main.c"}
    return [commit.subject for commit in commits]


BOTH = ["Fix the bug", "Do more"]


def test_from_a_link_in_a_patch(app):
    source = app.opened(f"Origin: upstream, {app.url}/commit/{app.fix}.")
    assert subjects(source) == BOTH
    assert source.notes == [f"The tags of {app.url} have the files of both releases, so its history is used."]
    (report,) = carry(Series("app", "1.0", UpstreamSettings(), (app.patch,)), "2.0", source).patches
    assert app.fix in repr(report)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("PKG-INFO", "Name: app\r\nProject-URL: Source Code, URL/tree/main/core\r\n"),
        ("Cargo.toml", '\ufeff[package]\nrepository = "URL"\n'),
        ("package.json", json.dumps({"repository": {"type": "git", "url": "git+URL"}})),
    ],
)
def test_from_the_releases_metadata(app, name, content):
    assert (
        subjects(
            app.opened(extra={name: content.replace("URL/", f"{app.url}/").replace('URL"', f'{app.url}"').encode()})
        )
        == BOTH
    )


def test_from_the_recipe_past_a_link_that_is_no_repository(app, server):
    assert subjects(app.opened(links=(f"{server.url}/home/page", app.url))) == BOTH


def test_for_releases_that_are_folders(app, tmp_path):
    for version, content in (("1.0", OLD), ("2.0", NEW)):
        write(tmp_path / "src" / version, {"main.c": content, **SHARED})
    assert subjects(upstream(downstream=tmp_path, directory="src/{version}", links=(app.url,))) == BOTH


def test_a_repository_that_is_named_has_its_paths_mapped_too(app):
    assert subjects(app.opened(git=app.url)) == BOTH


@pytest.mark.parametrize("setting", ["git", "links"])
def test_a_repository_that_fails_midway_costs_only_the_history(app, setting):
    blob = app.git("rev-parse", f"{app.fix}:core/main.c")
    (app.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    source = app.opened(**{setting: app.url if setting == "git" else (app.url,)})
    assert subjects(source) == []
    assert source.notes[-1].startswith("The patches were checked without upstream's history: cannot fetch")


def test_a_repository_with_other_files_is_not_trusted(app):
    assert subjects(app.opened(links=(app.url,), extra=dict.fromkeys(SHARED, b"other\n"))) == []


def test_a_file_that_differs_from_its_tag_has_no_history(app):
    app.commit({"core/main.c": b"not what was released\n"}, "v2.0")
    assert subjects(app.opened(links=(app.url,))) == []


def test_nothing_is_asked_until_a_commit_is_wanted_or_where_it_is_turned_off(app, server):
    assert app.opened(links=(app.url,)).history("1.0", "2.0")
    assert app.opened(links=(app.url,), find_history=False).history("1.0", "2.0") is None
    assert server.requests == []


def test_a_guess_gets_no_token(app, server):
    server.login = b"x-access-token:secret"
    access = Access(default_cache(), credentials=Credentials(server.url, lambda: "secret"))
    assert subjects(app.opened(links=(app.url,), access=access)) == []


def test_a_silent_guess_is_given_up(app, monkeypatch):
    monkeypatch.setattr(reach, "SECONDS_TO_ANSWER", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        start = time.monotonic()
        assert subjects(app.opened(links=(f"http://127.0.0.1:{silent.getsockname()[1]}/a/b",))) == []
    assert time.monotonic() - start < 60


def test_an_archive_on_disk_leads_to_another_host_only_by_the_users_own_rule(app, serve, tmp_path, monkeypatch):
    elsewhere = serve(None, "127.0.0.2")
    link = f"{elsewhere.url}/owner/app"
    source = app.opened(f"{link}/commit/{app.fix}")
    assert subjects(source) == []
    assert source.notes == [f"History may settle more patches. If {link} is upstream's, set upstream's git to it."]
    (tmp_path / "config").write_text(f'[url "{app.path}"]\ninsteadOf = {link}\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.fspath(tmp_path / "config"))
    assert subjects(app.opened(f"{link}/commit/{app.fix}")) == BOTH
    assert elsewhere.requests == []


def test_a_public_archive_leads_only_to_public_addresses(app, server, monkeypatch):
    monkeypatch.setattr(reach, "is_on_the_internet", lambda url: True)
    assert subjects(app.opened(links=(app.url,))) == []
    assert server.requests == []


def test_the_apps_policy_holds(server):
    policy = Policy(public_only=True)
    assert (
        reach.access_for(f"{server.url}/a/b", f"{server.url}/a.tar", Access(default_cache(), policy)).policy == policy
    )


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("https://forge.example/o/app/commit/abc1234.patch", "https://forge.example/o/app"),
        ("https://forge.example/o/app/pull/12/commits/abc1234", "https://forge.example/o/app"),
        ("https://forge.example/group/sub/app/-/merge_requests/3", "https://forge.example/group/sub/app"),
        ("https://git.example/cgit/app.git/commit/?id=abc1234", "https://git.example/git/app.git"),
        ("https://git.example/gitweb/?p=app.git;a=commit;h=abc1234", "https://git.example/git/app.git"),
        ("https://source.example/app/+/abc1234", "https://source.example/app"),
        ("git+ssh://git@forge.example/o/app.git#main", "https://forge.example/o/app.git"),
        ("git@forge.example:o/app.git", "https://forge.example/o/app.git"),
        ("https://user:secret@forge.example/o/app/issues", "https://forge.example/o/app"),
        ("https://app.example/", None),
        ("ext::command", None),
    ],
)
def test_the_repository_of_a_page(link, expected):
    assert repository_of(link) == expected
