import pytest

from patchbot.bot import run as bot
from patchbot.bot.clone import clone_repository
from patchbot.bot.job import Job, NoSettingsError
from patchbot.bot.onboarding import onboard
from patchbot.forges.connection import Connection
from patchbot.upstream import Access
from tests.bot.world import PATCHES


def job_for(github, tmp_path, files):
    repo = github.create("packagers/tools", files)
    connection = Connection(repo.name, lambda: github.issue_token("app[bot]"), github.api_url, github.server_url)
    clone_repository(connection, tmp_path / "bare")
    return repo, Job(connection, tmp_path / "bare", Access(tmp_path / "cache"))


def test_settings_are_offered_once(github, tmp_path):
    repo, job = job_for(github, tmp_path, PATCHES)
    with pytest.raises(NoSettingsError):
        bot.run(job)

    assert onboard(job) == onboard(job) == 1
    assert "path: patches" in repo.read(repo.pulls[0].head, "patchbot.yaml")
    assert "Before merging" in repo.pulls[0].body and "upstream" in repo.pulls[0].body.partition("Before merging")[2]
    repo.pulls[0].state = "closed"
    assert (onboard(job), len(repo.pulls)) == (None, 1)


@pytest.mark.parametrize("files", [{"README": "No patches.\n"}, {**PATCHES, "patchbot.yaml": "series: []\n"}])
def test_nothing_is_offered_without_patches_or_beside_settings(github, tmp_path, files):
    _, job = job_for(github, tmp_path, files)
    assert (onboard(job), github.writes) == (None, [])
