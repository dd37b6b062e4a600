"""The scheduled job that `init` offers to write, for the forge at hand."""

import json
import os
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.forges.environment import forge_kind, origin_of, split_remote

QUESTION = "Which git repository should the job install patchbot from? Give its address, and @REF for a commit or tag"
VARIABLE = "PATCHBOT_SOURCE"

ACTIONS = """\
name: patchbot
on:
  schedule:
    - cron: "17 5 * * *"
  push:
    branches: ["patchbot/**"]
  workflow_dispatch:
"""
GITHUB = """\
permissions: {}
concurrency: patchbot
jobs:
  patchbot:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
      statuses: write
      issues: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
"""
GITEA = """\
jobs:
  patchbot:
    runs-on: {runner}
    container: python:3.12
    steps:
      - run: git clone --quiet --depth=1 "$CLONE_URL" .
        env:
          CLONE_URL: ${{{{ github.server_url }}}}/${{{{ github.repository }}}}.git
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: http.extraHeader
          GIT_CONFIG_VALUE_0: "Authorization: Bearer ${{{{ secrets.PATCHBOT_TOKEN }}}}"
"""
INSTALL = """\
      - run: python3 -m venv /tmp/patchbot && /tmp/patchbot/bin/pip install --quiet "$PATCHBOT_SOURCE"
        env:
          PATCHBOT_SOURCE: {source}
"""
RUN = """\
      - run: /tmp/patchbot/bin/patchbot run
        env:
          PATCHBOT_TOKEN: ${{{{ {token} }}}}
"""
RESTORE_CACHE = """\
      - id: cache
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/patchbot
          key: patchbot-verify=false-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: patchbot-verify=false-${{ github.job }}-
      - run: /tmp/patchbot/bin/patchbot cache --prune
"""
SAVE_CACHE = """\
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: ~/.cache/patchbot
          key: ${{ steps.cache.outputs.cache-primary-key }}
"""
GITLAB = """\
patchbot:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  needs: []
  resource_group: patchbot
  variables:
    PATCHBOT_CACHE: $CI_PROJECT_DIR/.patchbot-cache
  cache:
    key: patchbot
    paths: [.patchbot-cache]
    when: always
  script:
    - pip install --quiet "{source}"
    - patchbot cache --prune
    - patchbot run
"""


class ScheduledJob(Struct, frozen=True):
    path: str
    text: str
    notes: tuple[str, ...]
    """What is left for the user to set up."""


class InstalledFrom(Struct, frozen=True):
    """Where this copy of patchbot came from."""

    server: str
    repository: str
    ref: str

    @property
    def requirement(self) -> str:
        return f"git+{self.server}/{self.repository}.git@{self.ref}"


def workflow_path(root: Path) -> str:
    kind, origin = forge_kind(root, os.environ), origin_of(root)
    if kind == "gitlab" or (kind is None and (root / ".gitlab-ci.yml").exists()):
        return ".gitlab/patchbot.yml"
    forgejo = os.environ.get("PATCHBOT_FORGE") == "forgejo" or (origin and origin[0].endswith("//codeberg.org"))
    if kind in ("gitea", None) and (forgejo or (root / ".forgejo").is_dir()):
        return ".forgejo/workflows/patchbot.yml"
    if kind == "gitea" or (kind is None and (root / ".gitea").is_dir()):
        # Gitea reads only the first folder that it finds, so a new one would turn off the workflows in the other.
        shared = (root / ".github/workflows").is_dir() and not (root / ".gitea/workflows").is_dir()
        return ".github/workflows/patchbot.yml" if shared and kind else ".gitea/workflows/patchbot.yml"
    return ".github/workflows/patchbot.yml"


def scheduled_job(root: Path, ask: Callable[[str], str] | None = None) -> ScheduledJob:
    """`ask` puts a question to the user, where there is one to answer."""
    path, source = workflow_path(root), installed_from()
    if source is None and ask and (answer := ask(QUESTION).strip()) and (source := _parsed(answer)) is None:
        raise UsageError(f"{answer} is not the address of a git repository, such as https://HOST/OWNER/NAME@v1.0")
    unknown = (
        f"Set the CI variable {VARIABLE} to what pip should install, such as git+https://HOST/YOU/patchbot@COMMIT. "
        "This copy of patchbot does not say where it came from."
    )
    notes = () if source else (unknown,)

    if path.startswith(".gitlab/"):
        setup = (
            f"Add `include: {path}` to .gitlab-ci.yml, and a schedule under Build > Pipeline schedules.",
            "Set the masked CI variable PATCHBOT_TOKEN to an access token with the role Developer and the scope api.",
        )
        text = GITLAB.format(source=source.requirement if source else f"${VARIABLE}")
        return ScheduledJob(path, text, (*setup, *notes))
    requirement = source.requirement if source else f"${{{{ vars.{VARIABLE} }}}}"
    if not path.startswith(".github/") or forge_kind(root, os.environ) == "gitea":
        job = GITEA.format(runner="docker" if path.startswith(".forgejo/") else "ubuntu-latest")
        steps = INSTALL.format(source=requirement) + RUN.format(token="secrets.PATCHBOT_TOKEN")
        scopes = "write:repository, write:issue, read:user and read:organization"
        secret = f"Set the secret PATCHBOT_TOKEN to a token with {scopes}."
        return ScheduledJob(path, ACTIONS + job + steps, (secret, *notes))
    if source and source.server == (origin_of(root) or ("https://github.com",))[0]:
        steps = f"      - uses: {source.repository}@{source.ref}\n"
    else:
        steps = INSTALL.format(source=requirement) + RESTORE_CACHE + RUN.format(token="github.token") + SAVE_CACHE
    setting = "Turn on Settings > Actions > General > Allow GitHub Actions to create and approve pull requests."
    return ScheduledJob(path, ACTIONS + GITHUB + steps, (setting, *notes))


def installed_from() -> InstalledFrom | None:
    """From pip's record: a git address, or a clone whose `origin` has one."""
    try:
        record = json.loads(metadata.distribution("patchbot").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = record.get("url", "")
    if not url.startswith("file:"):
        return _parsed(f"{url}@{record['vcs_info']['commit_id']}") if "vcs_info" in record else None
    folder = Path(unquote(urlsplit(url).path))
    origin = origin_of(folder) if (folder / ".git").exists() else None
    return _parsed(f"{'/'.join(origin)}@{record.get('vcs_info', {}).get('commit_id', 'main')}") if origin else None


def _parsed(address: str) -> InstalledFrom | None:
    """Leaves out any login, and takes only what is safe to write into YAML and a shell."""
    url, ref = address.removeprefix("git+"), "main"
    if found := re.fullmatch(r"(.+/[^/@]+)@([\w.-]+)", url):
        url, ref = found.groups()
    parts = split_remote(url)
    return InstalledFrom(*parts, ref) if parts and re.fullmatch(r"[\w.:/~-]+", "".join(parts), re.ASCII) else None
