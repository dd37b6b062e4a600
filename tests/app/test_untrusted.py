"""What a repository's settings cannot make the App do. Every address here is a loopback server of the test's own."""

import socket

import pytest

from tests.app.deliveries import installation, push
from tests.app.deployment import SOURCE, packaging, upstream_with
from tests.app.waiting import eventually


@pytest.fixture
def unlisted():
    """The port of a server that the operator has not listed. Nothing may connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_forbidden_upstreams_are_refused_on_the_dashboard(deployment, github, unlisted, tmp_path):
    server = deployment.serve().ready()
    upstream, redirecting = upstream_with(github, "1.0", "2.0"), upstream_with(github, name="upstream/redirecting")
    elsewhere = {"Location": f"http://127.0.0.1:{unlisted}/tool.git/info/refs?service=git-upload-pack"}
    github.fail("GET", "^/upstream/redirecting", status=301, headers=elsewhere, times=99)
    for version in ("1.0", "2.0"):
        (tmp_path / "outside" / version).mkdir(parents=True)
        (tmp_path / "outside" / version / "tool.c").write_text(SOURCE)
    sources = {
        "file": ("git", upstream.path.as_uri()),
        "path": ("git", upstream.path),
        "http": ("git", f"http://127.0.0.1:{unlisted}/tool.git"),
        "private": ("git", f"https://127.0.0.1:{unlisted}/tool.git"),
        "named": ("git", f"https://localhost:{unlisted}/tool.git"),
        "ssh": ("git", f"ssh://127.0.0.1:{unlisted}/tool.git"),
        "redirect": ("git", redirecting.url),
        "absolute": ("directory", f"{tmp_path}/outside/{{version}}"),
        "parent": ("directory", "../../../../../../outside/{version}"),
        "link": ("directory", "link/{version}"),
    }
    files = packaging("")
    files["patchbot.yaml"] = "series:\n"
    for name, (kind, where) in sources.items():
        files["patchbot.yaml"] += (
            f'- {{name: {name}, path: patches, version: "1.0", upstream: {{{kind}: "{where}"}}}}\n'
        )
    ports = github.create("distro/ports", files, 10)
    commit_entry(ports, "120000", "link", ports.git("hash-object", "-w", "--stdin", input=bytes(tmp_path / "outside")))

    server.deliver(push(ports))

    rows = [line for line in ports.issues[0].body.splitlines() if "**Error:**" in line]
    assert len(rows) == len(sources)
    assert [row for row in rows if "not allowed here" not in row and "leads outside" not in row] == []
    assert ports.pulls == []


def commit_entry(repo, mode, name, object):
    kind = "commit" if mode == "160000" else "blob"
    entries = f"{repo.git('ls-tree', 'main')}{mode} {kind} {object.strip()}\t{name}\n"
    tree = repo.git("mktree", "--missing", input=entries.encode()).strip()
    repo.git("update-ref", "refs/heads/main", repo.git("commit-tree", "-p", "main", "-m", name, tree).strip())


def test_a_submodule_is_held_to_the_same_rules(deployment, github, unlisted):
    server = deployment.serve().ready()
    upstream = upstream_with(github)
    upstream.commit(
        {".gitmodules": f'[submodule "inner"]\npath = inner\nurl = https://127.0.0.1:{unlisted}/inner.git\n'}
    )
    commit_entry(upstream, "160000", "inner", "1" * 40)
    for tag in ("v1.0", "v2.0"):
        upstream.git("tag", tag, "main")
    files = packaging(upstream.url)
    files["patches/fix.patch"] = files["patches/fix.patch"].replace("/tool.c", "/inner/tool.c")
    ports = github.create("distro/ports", files, 10)

    server.deliver(push(ports))

    assert "not allowed here" in ports.issues[0].body


def test_verify_never_runs_and_so_nothing_is_pushed_directly(deployment, github, tmp_path):
    server = deployment.serve().ready()
    more = f"    verify: touch {tmp_path}/ran\n    merge: push\n"
    ports = github.create("distro/ports", packaging(upstream_with(github, "1.0", "2.0").url, more), 10)
    before = ports.head()

    server.deliver(push(ports))

    assert (len(ports.pulls), ports.head(), (tmp_path / "ran").exists()) == (1, before, False)


def test_a_private_upstream_that_one_installation_fetched_stays_closed_to_another(deployment, github):
    server = deployment.serve().ready()
    private = upstream_with(github, "1.0", "2.0", public=False, installation=10)
    login = f"x-access-token:{github.issue_token('reader', private.name, write=False)}"
    owner = github.create("owner/ports", packaging(private.url.replace("://", f"://{login}@")), 10)
    other = github.create("other/ports", packaging(private.url), 20)

    server.deliver(installation("created", 10, owner))
    server.send(installation("created", 20, other))

    eventually(lambda: other.issues)
    assert (len(owner.pulls), other.pulls) == (1, [])
    assert "**Error:**" in other.issues[0].body
    assert login not in server.log
