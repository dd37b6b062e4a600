from tests.bot.world import BRANCH, CONFLICTING, World
from tests.forges.github import GitHub


def test_from_a_draft_through_a_fresh_clone_to_a_ready_pull_request(tmp_path, monkeypatch, capsys):
    with GitHub(tmp_path) as github:
        world = World(github, tmp_path, monkeypatch, capsys)
        pull = world.opened(CONFLICTING)
        assert (pull.draft, world.repo.status(pull)) == (True, "failure")

        clone, elsewhere = tmp_path / "clone", str(tmp_path / "empty-cache")
        world.git("clone", "--branch", BRANCH, world.repo.path, clone)
        world.patchbot("resolve", cwd=clone, status=1, PATCHBOT_CACHE=elsewhere)
        work = clone / ".patchbot/resolve/work"
        world.git("checkout", "--ours", "tool.c", cwd=work)
        (work / "tool.c").write_text((work / "tool.c").read_text().replace("rewritten(3, 0)", "second_fix(3, 0)"))
        world.patchbot("resolve", "--continue", cwd=clone, PATCHBOT_CACHE=elsewhere)
        world.git("commit", "--all", "--message", "Resolve second.patch", cwd=clone)
        world.git("push", cwd=clone)
        world.repo.follow_branches()
        world.run()

        assert (world.pull.draft, world.repo.status(world.pull)) == (False, "success")
        assert "+int value_30 = second_fix(3, 0);" in world.repo.read(BRANCH, "patches/second.patch")
        assert "Resolve second.patch" in world.repo.subjects(BRANCH)
