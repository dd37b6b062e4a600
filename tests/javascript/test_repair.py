"""Another bot's pull request, repaired by `run --pr --fix`, and then installed."""

import shutil

import pytest

from tests.bot.conftest import github, host, outside_ci, world  # noqa: F401
from tests.javascript.projects import INSTALL, NEW, fixed


@pytest.fixture
def forge(world, project):  # noqa: F811
    return Forge(world, project)


class Forge:
    def __init__(self, world, project):  # noqa: F811
        self.world, self.project, self.repo = world, project, world.repo

    def push(self, branch="main"):
        ignored = ("node_modules/", ".yarn/install-state")
        files = {path: content for path, content in self.project.files().items() if not path.startswith(ignored)}
        self.repo.commit(dict.fromkeys(self.repo.git("ls-tree", "-r", "--name-only", "main").split()) | files, branch)

    def bump(self, *names, author="renovate[bot]"):
        """As the bots do it: the lock file stays behind where the install fails."""
        project = self.project
        manifest = project.manifest
        for name in names:
            project.registry.publish(name, "1.1.0", {"index.js": NEW})
            manifest["dependencies"][name] = manifest["dependencies"][name].replace("1.0.0", "1.1.0", 1)
        project.with_manifest(manifest).install(check=False)
        self.push("bump")
        return self.repo.open_pull("bump", author)

    def check_out(self, branch):
        shutil.rmtree(self.project.root)
        self.world.git("clone", "--branch", branch, self.repo.path, self.project.root)


@pytest.mark.parametrize("tool", INSTALL)
def test_a_frozen_install_of_the_repaired_branch_is_patched(project, forge, tool):
    project.patching(tool, "lib", "@team/other")
    forge.push()
    pull = forge.bump("lib", "@team/other")

    forge.world.run("--pr", 1, "--fix")

    assert forge.repo.status(pull, "patchbot check") == "success", pull.comments[0].body
    forge.world.assert_at_rest("--pr", 1, "--fix")
    forge.check_out("bump")
    assert project.installed("lib") == ("1.1.0", fixed(NEW))
    assert project.read("node_modules/@team/other/index.js") == fixed(NEW)


def test_a_bump_that_leaves_the_patch_on_another_packages_copy_fails(project, registry, forge):
    registry.publish("outer", "1.0.0", {"index.js": ""}, dependencies={"lib": "1.0.0"})
    project.patching("pnpm", "lib", dependencies={"outer": "1.0.0"})
    forge.push()
    pull = forge.bump("lib")

    forge.world.run("--pr", 1, "--fix")

    assert forge.repo.status(pull, "patchbot check") == "failure"


def test_a_pull_request_cannot_name_the_registry(project, registry, forge):
    project.patching("pnpm", "lib")
    forge.push()
    project.write({".npmrc": f"registry={registry.url}theirs/\n"})
    forge.bump("lib")
    registry.requests.clear()

    forge.world.run("--pr", 1, "--fix")

    assert forge.repo.read("bump", "patches/lib@1.1.0.patch")
    assert not any(path.startswith("theirs") for path, _ in registry.requests)


@pytest.mark.parametrize("renovate", [True, False])
def test_patchbot_opens_a_bump_only_where_no_other_bot_does(project, registry, forge, renovate):
    project.patching("pnpm", "lib").write({"renovate.json": "{}"} if renovate else {})
    forge.push()
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    forge.world.run()

    assert len(forge.repo.pulls) == (not renovate)
    if not renovate:
        forge.check_out(forge.world.pull.head)
        assert project.installed("lib") == ("1.1.0", fixed(NEW))


@pytest.mark.parametrize("tool", [tool for tool in INSTALL if tool != "yarn"])
def test_another_integrity_for_the_same_version_fails(project, forge, tool):
    project.patching(tool, "lib")
    assert project.run("check", "--pinned").status == 0
    forge.push()
    right = project.registry.packages["lib"]["versions"]["1.0.0"]["dist"]["integrity"]
    (lock,) = (path for path in project.files() if "lock" in path and "/" not in path)
    project.edit(lock, right, project.registry.publish("other", "1.0.0", {"index.js": NEW})["dist"]["integrity"])
    forge.push("integrity")
    pull = forge.repo.open_pull("integrity")

    forge.world.run("--pr", 1)

    assert forge.repo.status(pull, "patchbot check") == "failure"
