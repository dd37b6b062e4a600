"""A real Gitea on loopback, driven as the stand-ins are.

Gitea does part of the work of a push in the background. Each push, merge and run of patchbot is followed by
`wait_until_idle`, so what a test sees next does not depend on how fast the machine is.
"""

import base64
import itertools
import os
import pwd
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import requests

from tests.forges.repository import PERSON, Comment, Repository
from tests.tools import require_program

BOT, PASSWORD = "the-bot", "only-for-tests"
PATIENCE = 600
"""In seconds. Only a server that hangs should use it up."""
BACKGROUND_WORK = re.compile(r"gitea/services/(?:pull|repository|automerge)\.\S+")
SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
; Gitea runs git inside transactions. By default, another writer fails after half a second of that.
SQLITE_TIMEOUT = {patience}000
[queue.push_update]
; So a push has started all of its background work by the time that it returns.
TYPE = immediate
[security]
INSTALL_LOCK = true
INTERNAL_TOKEN = {password}
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[log]
LEVEL = warn
"""


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"Gitea took too long to {what}"
        time.sleep(0.1)


@contextmanager
def running_gitea():
    """It refuses to run as root, so it gets a folder and a copy of its own that an ordinary user can reach."""
    program = require_program("gitea")
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as folder, socket.socket() as held:
        # Bound but not listening: Gitea can take this port, and the kernel gives it to nobody else meanwhile.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        Path(folder, "app.ini").write_text(
            SETTINGS.format(folder=folder, port=port, patience=PATIENCE, password=PASSWORD)
        )
        user, identity = pwd.getpwuid(os.getuid()), {}
        if user.pw_uid == 0:
            user, program = pwd.getpwnam("nobody"), shutil.copy(program, folder)
            identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (folder, f"{folder}/app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)
        command = [program, "--config", f"{folder}/app.ini"]
        environment = {"HOME": folder, "USER": user.pw_name, "PATH": os.defpath + ":/usr/local/bin"}
        with Path(folder, "log").open("w") as log:
            options = {"cwd": folder, "env": environment, "stdout": log, "stderr": log, **identity}
            subprocess.run([*command, "migrate"], check=True, **options)
            account = ["--username=root", f"--password={PASSWORD}", "--email=root@example.org", "--admin"]
            subprocess.run([*command, "admin", "user", "create", *account], check=True, **options)
            with subprocess.Popen([*command, "web"], **options) as process:
                try:
                    server = GiteaServer(f"http://127.0.0.1:{port}", Path(folder, "data/gitea.db"))
                    until(lambda: process.poll() is not None or server.answers(), "start")
                    assert process.poll() is None, Path(folder, "log").read_text()
                    yield server
                finally:
                    process.kill()


class GiteaServer:
    def __init__(self, url, database):
        self.url, self.numbers, self._tokens, self._database = url, itertools.count(1), {}, database

    def wait_until_idle(self):
        until(lambda: not (self._background_work() or self._unchecked_pulls()), "finish its background work")

    def _background_work(self):
        """From what `gitea manager processes --stacktraces` prints. No queue holds this work, and no API tells."""
        url, headers = f"{self.url}/api/internal/manager/processes", {"X-Gitea-Internal-Auth": f"Bearer {PASSWORD}"}
        reply = requests.get(url, {"stacktraces": "true"}, headers=headers, timeout=PATIENCE)
        assert "gitea/routers/private." in reply.text, f"these are not Gitea's stacks: {reply.text[:500]}"
        return BACKGROUND_WORK.findall(reply.text)

    def _unchecked_pulls(self):
        """The API does not tell one that waits for its check from a draft or a conflict."""
        query = "SELECT p.id FROM pull_request p JOIN issue i ON i.id = p.issue_id WHERE status = 1 AND NOT is_closed"
        with closing(sqlite3.connect(f"file:{self._database}?mode=ro", timeout=PATIENCE, uri=True)) as database:
            return database.execute(query).fetchall()

    def answers(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/api/healthz", timeout=PATIENCE).ok
        return False

    def token(self, login):
        if login not in self._tokens:
            if login != "root":
                account = {"username": login, "email": f"{login}@example.org", "password": PASSWORD}
                self.call("POST", "/admin/users", account | {"must_change_password": False}, "root")
            scopes = (
                ["all"]
                if login in ("root", PERSON)
                else ["write:repository", "write:issue", "read:user", "read:organization"]
            )
            url, fields = f"{self.url}/api/v1/users/{login}/tokens", {"name": "tests", "scopes": scopes}
            self._tokens[login] = requests.post(url, json=fields, auth=(login, PASSWORD), timeout=PATIENCE).json()[
                "sha1"
            ]
        return self._tokens[login]

    def call(self, method, path, body=None, login=PERSON):
        headers = {"Authorization": f"token {self.token(login)}"}
        reply = requests.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers, timeout=PATIENCE)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None


class Gitea:
    """One test's share of the server. Each repository has a mirror here, which `sync` brings up to date."""

    bot = BOT

    def __init__(self, server, folder):
        self.server, self.server_url, self.folder = server, server.url, folder / "forge"
        self.repositories, self.writes = {}, []

    def create(self, name, files):
        """Its owner is an organisation, as in most projects, of which the person is an owner."""
        number = next(self.server.numbers)
        owner, short = (f"{part}{number}" for part in name.split("/"))
        self.server.call("POST", "/orgs", {"username": owner})
        self.server.call("POST", f"/orgs/{owner}/repos", {"name": short, "default_branch": "main"})
        repo = self._mirror(f"{owner}/{short}", PERSON)
        repo.commit(files)
        self.server.token(BOT)
        repo.call("PUT", f"/collaborators/{BOT}", {"permission": "write"})
        return repo

    def fork(self, parent, owner):
        """The one that patchbot has made."""
        name = f"{owner}/{parent.name.partition('/')[2]}"
        if name not in self.repositories:
            self._mirror(name, owner).fetch()
        return self.repositories[name]

    def issue_token(self, login=BOT, write=True):
        return self.server.token(login)

    def environment(self, repo, token):
        return {"PATCHBOT_TOKEN": token, "PATCHBOT_FORGE": "gitea"}

    def sync(self):
        self.server.wait_until_idle()
        for repo in self.repositories.values():
            if repo.fetch():
                self.writes.append(SimpleNamespace(method="push", path=repo.name))

    def _mirror(self, name, login):
        self.repositories[name] = GiteaRepository(self, name, login)
        return self.repositories[name]


class GiteaRepository(Repository):
    def __init__(self, host, name, login):
        self._host, self._login, self.url = host, login, f"{host.server_url}/{name}.git"
        self.name, self.path = name, host.folder / f"{name}.git"
        self.path.mkdir(parents=True)
        self.git("init", "--bare", "--template=", "--initial-branch=main")
        secret = base64.b64encode(f"{login}:{host.server.token(login)}".encode()).decode()
        self.git("config", "http.extraHeader", f"Authorization: Basic {secret}")

    def call(self, method, path, body=None, login=None):
        return self._host.server.call(method, f"/repos/{self.name}{path}", body, login or self._login)

    def fetch(self):
        before = self.branches
        self.git("fetch", "--prune", self.url, "+refs/heads/*:refs/heads/*")
        return self.branches != before

    def follow_branches(self):
        self.git("push", "--force", "--all", self.url)
        self._host.server.wait_until_idle()

    @property
    def pulls(self):
        numbers = sorted(pull["number"] for pull in self.call("GET", "/pulls?state=all"))
        return [GiteaPull(self, number) for number in numbers]

    @property
    def issues(self):
        return [SimpleNamespace(**issue) for issue in self.call("GET", "/issues?state=all&type=issues")]

    def open_pull(self, head, author=PERSON):
        self._host.server.token(author)
        self.call("PUT", f"/collaborators/{author}", {"permission": "write"})
        number = self.call("POST", "/pulls", {"head": head, "base": "main", "title": "A change"}, author)["number"]
        self._host.sync()
        return GiteaPull(self, number)

    def merge(self, pull):
        self.call("POST", f"/pulls/{pull.number}/merge", {"Do": "squash"})
        self._host.sync()

    def update_branch(self, pull, style="merge"):
        self.call("POST", f"/pulls/{pull.number}/update?style={style}")
        self._host.sync()

    def comment(self, issue, body, author=PERSON):
        self.call("POST", f"/issues/{issue.number}/comments", {"body": body}, author)

    def status(self, pull, name="patchbot"):
        statuses = self.call("GET", f"/commits/{pull.sha}/status")["statuses"] or []
        return next((status["status"] for status in statuses if status["context"] == name), None)

    def report(self, pull, name, state):
        self.call("POST", f"/statuses/{pull.sha}", {"context": name, "state": state})

    def add_label(self, name):
        self.call("POST", "/labels", {"name": name, "color": "#000000"})


class GiteaPull:
    """Asks the server each time, and sends it what is assigned."""

    def __init__(self, repo, number):
        vars(self).update(repo=repo, number=number)

    @property
    def facts(self):
        return self.repo.call("GET", f"/pulls/{self.number}")

    @property
    def comments(self):
        listed = self.repo.call("GET", f"/issues/{self.number}/comments")
        return [Comment(comment["id"], comment["user"]["login"], comment["body"]) for comment in listed]

    def __getattr__(self, name):
        facts = self.facts
        return (
            facts
            | {"title": facts["title"].removeprefix("WIP: "), "author": facts["user"]["login"]}
            | {"head": facts["head"]["label"], "base": facts["base"]["label"], "sha": facts["head"]["sha"]}
            | {"labels": [label["name"] for label in facts["labels"] or ()]}
            | {"reviewers": [user["login"] for user in facts["requested_reviewers"] or ()]}
        )[name]

    def __setattr__(self, name, value):
        if name != "editor":
            self.repo.call("PATCH", f"/pulls/{self.number}", {name: value})
