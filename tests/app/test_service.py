"""The real server, from a signed delivery to the pull request."""

import http.client
import json
import os
import socket
import subprocess
import sys
from functools import partial
from urllib.parse import urlsplit

import pytest

from patchbot.app.settings import Endpoints
from patchbot.app.web import MAX_BODY
from patchbot.forges import transport
from tests.app.deliveries import Delivery, about, brief, comment, delivery, installation, pull_request, push
from tests.app.deployment import PATCH, SOURCE, packaging, release, upstream_with
from tests.app.standin import BOT
from tests.app.waiting import eventually


def test_the_life_of_a_repository(deployment, github):
    server = deployment.serve().ready()
    upstream = upstream_with(github, "1.0", "2.0", installation=20)
    ports = github.create("distro/ports", packaging(upstream.url), installation=10)

    server.deliver(installation("created", 10, ports))
    (pull,) = ports.pulls
    assert (pull.author, "2.0" in pull.title) == (BOT, True)
    assert "@@ -8,7 +8,7 @@" in ports.read(pull.head, "patches/fix.patch")

    jobs = server.metric("patchbot_jobs_total")
    server.deliver(push(ports, "README"), push(ports, "patches/fix.patch", ref=f"refs/heads/{pull.head}", sender=BOT))
    assert server.metric("patchbot_jobs_total") == jobs

    release(upstream, "3.0")
    server.deliver(about(upstream, "release", action="published"))
    assert (ports.pulls, "3.0" in pull.title) == ([pull], True)

    ports.comment(pull, "/patchbot drop fix.patch", author="stranger")
    server.deliver(comment(ports, "/patchbot drop fix.patch", sender="stranger"))
    assert server.metric("patchbot_jobs_total", task="ask", outcome="refused") == 1
    assert ports.read(pull.head, "patches/fix.patch")

    ports.tick(pull, "fix.patch")
    server.deliver(pull_request(ports, "edited", pull.number, pull.head, pull.body))
    assert ports.read(pull.head, "patches/fix.patch") is None

    ports.comment(pull, "/patchbot keep fix.patch")
    server.deliver(comment(ports, "/patchbot keep fix.patch"))
    assert ports.read(pull.head, "patches/fix.patch")

    ports.commit({"patches/fix.patch": PATCH.replace("-7,7 +7,7", "-3,7 +3,7")}, branch="topic")
    theirs = ports.open_pull("topic", author="stranger", fork=True)
    server.deliver(pull_request(ports, "opened", theirs.number, "topic", sender="stranger"))
    (check,) = ports.check_runs
    assert (check["head_sha"], check["annotations"][0]["path"]) == (theirs.sha, "patches/fix.patch")

    ports.commit({"patchbot.yaml": ports.read("main", "patchbot.yaml").replace('"1.0"', '"3.0"')})
    server.deliver(push(ports, "patchbot.yaml"))
    assert pull.state == "closed"

    server.deliver(installation("deleted", 10))
    assert server.metric("patchbot_repositories") == 1
    eventually(lambda: not list(deployment.folder.glob("cache/app/repositories/10-*")))


def test_two_workers_on_postgres_share_the_repositories_and_never_one_of_them(deployment, github, postgres):
    server, workers = deployment.serve("--no-jobs"), [deployment.worker(jobs=1), deployment.worker(jobs=1)]
    for worker in workers:
        worker.ready()
    upstream = upstream_with(github, "1.0", "2.0")
    slow, quick = (github.create(f"distro/{name}", packaging(upstream.url), 10) for name in ("slow", "quick"))
    arrived, proceed = github.hold("GET", "^/distro/slow.git/")

    assert server.send(push(slow, "patchbot.yaml")) == 202
    assert arrived.wait(90)
    assert {server.send(push(repo, "patchbot.yaml")) for repo in (slow, slow, slow, quick)} == {202}
    eventually(
        lambda: quick.pulls and server.metric("patchbot_jobs_running") == 1 == server.metric("patchbot_jobs_waiting")
    )
    assert sum("distro/slow" in request.path for request in github.requests) == 1

    proceed.set()
    eventually(server.is_idle)
    assert (len(slow.pulls), len(quick.pulls)) == (1, 1)
    assert all(worker.metric("patchbot_jobs_total", outcome="done") for worker in workers)


def test_a_repository_without_settings_is_offered_them_once(deployment, github):
    files = {"patches/series": "fix.patch\n", "patches/fix.patch": PATCH}
    ports, plain = github.create("distro/ports", files, 10), github.create("distro/plain", {"README": "Hello\n"}, 10)
    for path, content in files.items():
        (deployment.folder / "ports" / path).parent.mkdir(parents=True, exist_ok=True)
        (deployment.folder / "ports" / path).write_text(content)
    subprocess.run(
        [sys.executable, "-m", "patchbot", "init"], cwd=deployment.folder / "ports", stdin=subprocess.DEVNULL
    )
    server = deployment.serve()

    server.deliver(installation("created", 10, ports, plain))
    (pull,) = ports.pulls
    assert ports.read(pull.head, "patchbot.yaml") == (deployment.folder / "ports/patchbot.yaml").read_text()

    pull.state = "closed"
    server.deliver(push(ports, forced=True))
    assert (ports.pulls, plain.pulls, plain.issues) == ([pull], [], [])


def test_the_sweep_makes_up_for_deliveries_that_never_came(deployment, github):
    upstream = upstream_with(github, "1.0")
    ports = github.create("distro/ports", packaging(upstream.url), installation=10)
    missed, stored, oversized = (push(ports, "README") for _ in range(3))
    server = deployment.serve(sweep_seconds=6)
    server.send(stored)
    github.failed_deliveries += [(missed, 502), (stored, 504), (oversized, 413)]
    unannounced = github.create("other/ports", packaging(upstream.url), installation=20)
    eventually(lambda: unannounced.issues)

    release(upstream, "2.0")
    github.suspended.add(10)

    eventually(lambda: unannounced.pulls and server.metric("patchbot_repositories") == 1)
    assert {each.id for each in github.redelivered} == {missed.id}


def test_a_failed_job_is_retried_and_tokens_are_renewed(deployment, github):
    github.token_seconds = 300
    server = deployment.serve().ready()
    ports = github.create("distro/ports", packaging(upstream_with(github, "1.0", "2.0").url), installation=10)
    github.fail("POST", "/access_tokens$", status=200, message="Down for maintenance")
    github.fail("POST", "/pulls$", status=503, times=transport.ATTEMPTS)
    github.before("POST", "/pulls$", github.tokens.clear)

    server.deliver(installation("created", 10, ports))

    assert len(ports.pulls) == 1
    assert [server.metric("patchbot_jobs_total", outcome=outcome) for outcome in ("failed", "done")] == [2, 1]


def test_a_bare_delivery_makes_one_job_on_a_server_with_few_endpoints(deployment, github):
    ports = github.create("distro/ports", packaging(upstream_with(github, "1.0", "2.0").url), installation=10)
    github.fail("GET", "^/(app|user)|/(branches|commits|collaborators)/", status=404, times=999)
    github.fail("POST", "/graphql$|/labels$", status=404, times=999)
    payload = {"ref": "refs/heads/main", "installation": {"id": 10}, "repository": brief(ports)}
    server, sent = deployment.serve(), Delivery("push", json.dumps(payload).encode())

    assert [server.send(sent), server.send(sent)] == [202, 200]

    eventually(server.is_idle)
    assert (len(ports.pulls), server.metric("patchbot_jobs_total")) == (1, 1)


def test_maintainers_hear_of_a_job_that_was_ended_at_a_limit(deployment, github):
    server = deployment.serve(job_disk_mb=1).ready()
    files, ballast = packaging(upstream_with(github, "1.0", "2.0").url), {"ballast": os.urandom(1_300_000)}
    quiet_files = files | {"patchbot.yaml": files["patchbot.yaml"] + "github: {dashboard: false}\n"}
    ports, quiet, plain = (
        github.create(f"distro/{name}", contents | ballast, 10)
        for name, contents in {"ports": files, "quiet": quiet_files, "plain": {}}.items()
    )
    ports.commit({"README": "Hello\n"}, branch="topic")
    pull = ports.open_pull("topic")
    for repo in (ports, quiet, plain):
        # A job that has its clone waits until it is measured and ended. The one that tells of it has none.
        clone = deployment.folder / f"cache/app/repositories/10-{repo.id}/scratch/clone"
        github.before("GET", f"^/repos/{repo.name}", partial(eventually, lambda at=clone: not at.exists()), times=999)

    server.deliver(push(ports), push(quiet), push(plain), pull_request(ports, "opened", pull.number, "topic"))

    assert server.metric("patchbot_jobs_total", outcome="over_limit") == 4
    assert "more than 1 MB of disk" in ports.issues[0].body
    (check,) = ports.check_runs
    assert (check["head_sha"], check["conclusion"]) == (pull.sha, "failure")
    assert (quiet.issues, plain.issues, "could not tell" in server.log) == ([], [], False)


def test_a_stuck_repository_holds_up_no_other(deployment, github):
    server = deployment.serve(jobs=2).ready()
    upstream = upstream_with(github, "1.0", "2.0")
    stuck, sound = (github.create(f"distro/{name}", packaging(upstream.url), 10) for name in ("stuck", "sound"))
    broken = github.create("distro/broken", {"patchbot.yaml": "series: ["}, 10)
    arrived, _ = github.hold("GET", "^/distro/stuck.git/")

    server.send(push(stuck))
    assert arrived.wait(90)
    server.send(installation("created", 10, broken, sound))

    eventually(lambda: sound.pulls and server.metric("patchbot_jobs_total", outcome="refused") == 1)
    assert not stuck.pulls


def test_one_installation_leaves_a_slot_to_the_others(deployment, github):
    server = deployment.serve(jobs=2).ready()
    files = packaging(upstream_with(github, "1.0", "2.0").url)
    small = github.create("small/ports", files, 20)
    server.deliver(push(small))
    first, second = (github.create(f"large/{name}", files, 10) for name in ("first", "second"))
    (arrived, proceed), (second_arrived, second_proceed) = (
        github.hold("GET", f"^/{repo.name}.git/") for repo in (first, second)
    )

    server.send(push(first))
    assert arrived.wait(90)
    server.send(push(second))
    release(github.repositories["upstream/tool"], "3.0")
    server.send(push(small, "patchbot.yaml"))
    eventually(lambda: small.pulls and "3.0" in small.pulls[0].title)
    assert not second_arrived.is_set()

    proceed.set()
    second_proceed.set()
    eventually(lambda: second.pulls)


def test_a_listed_bots_bump_is_repaired_and_a_forks_check_can_be_rerun(deployment, github):
    server = deployment.serve().ready()
    upstream = upstream_with(github, "1.0")
    release(upstream, "2.0", SOURCE.replace("line 10", "line ten"))
    files = packaging(upstream.url, 'forge: {fix: ["renovate[bot]"], max_open: 0}\n')
    ports = github.create("distro/ports", files, 10)
    pulls = []
    for author, fork in [("renovate[bot]", False), ("stranger", True)]:
        ports.commit({"patchbot.yaml": files["patchbot.yaml"].replace('"1.0"', '"2.0"')}, author[:8], author)
        pulls.append(ports.open_pull(author[:8], author, fork=fork))

    server.deliver(pull_request(ports, "opened", pulls[0].number, "renovate", sender="renovate[bot]"))
    assert (ports.read("renovate", "patches/fix.patch"), ports.status(pulls[0], "patchbot check")) == (None, "success")

    server.deliver(about(ports, "check_run", action="rerequested", check_run={"head_sha": pulls[1].sha}))
    assert ports.status(pulls[1], "patchbot check") == "failure"


def test_what_the_server_refuses_even_while_github_is_unreachable(deployment):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        deployment.environment["GITHUB_API_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        server, ping = deployment.serve(), delivery("ping")
        headers, huge = ping.headers(), Delivery("push", b" " * (MAX_BODY + 1))
        huge_id = json.dumps({"installation": {"id": 2**70}}).encode()

        assert server.get("/healthz").status_code == 200
        assert server.post(ping.body, {**headers, "X-Hub-Signature-256": None}) == 401
        assert server.post(ping.body, {**headers, "X-Hub-Signature-256": "sha256=\xe9"}) == 401
        assert server.post(ping.body, ping.headers("another secret")) == 401
        assert server.post(ping.body + b" ", headers) == 401
        assert server.post(huge.body, huge.headers()) == 413
        assert server.post(iter([huge.body]), huge.headers()) == 413
        assert announced_only(server, 10 * MAX_BODY) == 413
        assert server.post(ping.body, {**headers, "X-GitHub-Delivery": None}) == 400
        for body in (b"{", b"[]", b'{"ref": "\xff"}', b'{"repository": 3}', b'{"a":' * 100_000, huge_id):
            assert server.send(Delivery("push", body)) == 400
        assert [server.send(ping), server.send(ping)] == [202, 200]
        assert server.metric("patchbot_deliveries_total", status="401") == 4
        eventually(lambda: "GitHub at" in server.log)


def announced_only(server, length):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)
    connection.request("POST", "/webhook", headers={"Content-Length": str(length)})
    with connection.getresponse() as response:
        connection.close()
        return response.status


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"webhook_secret": " "}, "PATCHBOT_WEBHOOK_SECRET is not set"),
        ({"app_id": ""}, "PATCHBOT_APP_ID is not set"),
        ({"private_key_file": __file__}, "holds no unencrypted RSA private key"),
        ({"jobs": "many"}, "PATCHBOT_JOBS=many"),
    ],
)
def test_wrong_settings_stop_the_server_from_starting(deployment, settings, message):
    server = deployment.serve(**settings)

    assert server.popen.wait(90) == 2
    assert message in server.log


def test_an_enterprise_api_implies_its_server_so_that_no_token_goes_to_github_com():
    assert Endpoints.of({"GITHUB_API_URL": "https://git.example.org/api/v3"}).server == "https://git.example.org"


def test_without_the_extra_serve_says_what_to_install():
    program = "import sys; sys.modules['dbos'] = None; from patchbot.cli import main; main()"

    done = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True)

    assert (done.returncode, 'pip install ".[app]"' in done.stderr) == (2, True)
