import os
import re
import stat
import subprocess
from pathlib import Path

import pytest
import requests
from playwright.sync_api import sync_playwright

from patchbot.app.settings import load_app_settings
from tests.app.standin import APP_ID, SECRET, SLUG
from tests.app.waiting import eventually
from tests.tools import require_program


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "the App's secrets"


def create_app(deployment, folder, *arguments):
    return deployment.start("create-app", "https://bot.example.org/", f"--folder={folder}", "--no-browser", *arguments)


def address_shown(command):
    return eventually(lambda: re.search(r"Open (\S+)", command.log))[1]


def test_one_command_and_a_browser_leave_settings_that_the_server_accepts(deployment, github, folder):
    chromium = require_program("chromium")
    command = create_app(deployment, folder, "--organization=distro", '--name=Patches "R" <us>')

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(address_shown(command), wait_until="commit")
        page.wait_for_url(f"{github.server_url}/apps/{SLUG}/installations/new")

    assert command.popen.wait(60) == 0
    ((path, manifest),) = github.manifests
    assert path == "/organizations/distro/settings/apps/new"
    assert (manifest["name"], manifest["public"]) == ('Patches "R" <us>', False)
    assert manifest["hook_attributes"] == {"url": "https://bot.example.org/webhook"}
    assert {"push", "pull_request", "issue_comment", "release"} <= set(manifest["default_events"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    exported = subprocess.check_output(
        ["sh", "-c", "set -a; . ./patchbot-app.env; env"], cwd=folder, env={"PATH": os.environ["PATH"]}, text=True
    )
    settings = load_app_settings(dict(line.split("=", 1) for line in exported.splitlines()))
    assert (settings.app_id, settings.webhook_secret) == (str(APP_ID), SECRET)
    assert Path(settings.private_key_file).read_text() == github.pem


def test_a_code_from_another_registration_is_not_exchanged(deployment, github, folder):
    command = create_app(deployment, folder)
    origin = address_shown(command).rpartition("/")[0]

    assert requests.get(f"{origin}/created?code=the-code&state=forged").status_code == 400
    assert (github.requests, list(folder.iterdir())) == ([], [])


def test_saved_credentials_are_never_overwritten(deployment, folder):
    folder.mkdir()
    (folder / "patchbot-app.pem").write_text("precious")

    command = create_app(deployment, folder)

    assert (command.popen.wait(60), "patchbot-app.pem exists" in command.log) == (2, True)
    assert (folder / "patchbot-app.pem").read_text() == "precious"
