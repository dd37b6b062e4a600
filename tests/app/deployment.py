"""Real server and worker processes, and repositories for them to look after."""

import os
import re
import subprocess
import sys

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.app.standin import APP_ID, SECRET
from tests.app.waiting import eventually

SOURCE = "".join(f"line {number}\n" for number in range(1, 21))
PATCH = """\
--- a/tool.c
+++ b/tool.c
@@ -7,7 +7,7 @@
 line 7
 line 8
 line 9
-line 10
+line ten
 line 11
 line 12
 line 13
"""


def release(upstream, version, source=None):
    """By default, each release moves the patched line further down."""
    upstream.commit({"tool.c": source or "new\n" * (int(float(version)) - 1) + SOURCE})
    upstream.git("tag", f"v{version}", "main")


def upstream_with(github, *versions, name="upstream/tool", public=True, installation=None):
    upstream = github.create(name, {"README": "A tool\n"}, installation, public)
    upstream.url = f"{github.server_url}/{name}.git"
    for version in versions:
        release(upstream, version)
    return upstream


def packaging(url, more="", source="git"):
    settings = f"""\
series:
  - name: tool
    path: patches
    version: "1.0"
    upstream:
      {source}: "{url}"
"""
    return {"patchbot.yaml": settings + more, "patches/series": "fix.patch\n", "patches/fix.patch": PATCH}


class Process:
    def __init__(self, arguments, environment, log, github):
        self.log_file, self.github = log, github
        with log.open("w") as output:
            command = [sys.executable, "-m", "patchbot", *arguments]
            self.popen = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Connection"] = "close"

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def url(self):
        def listening():
            assert self.popen.poll() is None, self.log
            return re.search(r"listening on \S+ port (\d+)", self.log)

        return f"http://127.0.0.1:{eventually(listening)[1]}"

    @property
    def descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def ready(self):
        """Waits until the App has looked for its installations, so that only a delivery can tell it of another."""
        assert self.get("/healthz").text == "ok"
        eventually(lambda: self.github.inventories)
        return self

    def get(self, path):
        return self.session.get(self.url + path, timeout=30)

    def post(self, body, headers):
        return self.session.post(f"{self.url}/webhook", body, headers=headers, timeout=30).status_code

    def send(self, delivery):
        return self.post(delivery.body, delivery.headers())

    def deliver(self, *deliveries):
        """Returns once their jobs have ended."""
        assert {self.send(each) for each in deliveries} == {202}
        eventually(self.is_idle)

    def samples(self, *names):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return [sample for family in families for sample in family.samples if sample.name in names]

    def metric(self, name, **labels):
        samples = self.samples(name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def is_idle(self):
        stages = self.samples("patchbot_sweeps_due", "patchbot_jobs_waiting", "patchbot_jobs_running")
        return [stage.value for stage in stages] == [0, 0, 0]

    def kill(self):
        self.session.close()
        self.popen.kill()
        self.popen.wait()


class Deployment:
    def __init__(self, folder, github, database):
        self.folder, self.github, self.processes = folder, github, []
        (folder / "key.pem").write_text(github.pem)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
            "GITHUB_API_URL": github.api_url,
            "GITHUB_SERVER_URL": github.server_url,
            "PATCHBOT_APP_ID": str(APP_ID),
            "PATCHBOT_PRIVATE_KEY_FILE": str(folder / "key.pem"),
            "PATCHBOT_WEBHOOK_SECRET": SECRET,
            "PATCHBOT_DATABASE_URL": database,
            "PATCHBOT_ALLOWED_HOSTS": github.server_url.removeprefix("http://"),
            "PATCHBOT_CACHE": str(folder / "cache"),
            "PATCHBOT_RETRY_SECONDS": "1",
            "PATCHBOT_SWEEP_SECONDS": str(10**9),  # No sweep comes to the rescue of a lost job.
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()

    def start(self, *arguments, **settings):
        environment = self.environment | {f"PATCHBOT_{name.upper()}": str(value) for name, value in settings.items()}
        self.processes.append(Process(arguments, environment, self.folder / f"{len(self.processes)}.log", self.github))
        return self.processes[-1]

    def serve(self, *arguments, **settings):
        return self.start("serve", "--port=0", *arguments, **settings)

    def worker(self, **settings):
        return self.start("worker", "--port=0", cache=self.folder / f"cache-{len(self.processes)}", **settings)
