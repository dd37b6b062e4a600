"""Branches, markers and verdicts exactly as patchbot's first release wrote them."""

import pytest

from tests.bot.world import BRANCH, CONFLICTING, PATCHES, SOURCE, changed, patch

VERDICT = (
    '{"fingerprint":"8668df364e3bcf17969d16783df6b3dd08017e6ec8363cf222bb06fd26b65eb2","verification":'
    '{"outcome":"passed","reason":"It passes on 1.1.","excerpt":"","upstream_fails":null,"culprit":null}}'
)
BODY = """\
- [x] <!-- patchbot:was-0e2bbaa9fb --> Drop `second.patch`
- [ ] <!-- patchbot:cbbc99d43c --> Drop `first.patch`

<!-- patchbot:1 {"series":"tool","pinned":"1.0","version":"1.1","base":"main","drops":["0e2bbaa9fb"]%s} -->"""


@pytest.fixture
def pull(world):
    """For 1.1, with the conflicting patch dropped on request."""
    repo, base = world.repo, world.repo.commit({"patchbot.yaml": world.settings(world.entry(verify="true"))})
    world.release("1.1", CONFLICTING)
    files = {
        "patchbot.yaml": world.settings(world.entry(verify="true", version="1.1")),
        "patches/first.patch": PATCHES["patches/first.patch"].replace("-7,7 +7,7", "-8,7 +8,7"),
        "patches/third.patch": PATCHES["patches/third.patch"].replace("-47,7 +47,7", "-48,7 +48,7"),
        "patches/second.patch": None,
        "patches/series": "first.patch\nthird.patch\n",
    }
    tree = repo.git("rev-parse", f"{repo.commit(files, BRANCH)}^{{tree}}").strip()
    message = f"Drop 1 patch from tool\n\nPatchbot-Base: {base}\nPatchbot-Tree: {tree}\n"
    identity = "patchbot <patchbot@patchbot.invalid> 1798768832 +0000"
    commit = f"tree {tree}\nparent {base}\nauthor {identity}\ncommitter {identity}\n\n{message}"
    repo.git(
        "branch",
        "--force",
        BRANCH,
        repo.git("hash-object", "-w", "-t", "commit", "--stdin", input=commit.encode()).strip(),
    )
    return repo.open_pull(BRANCH, world.host.bot, "Update tool to 1.1", BODY % f',"verdict":{VERDICT}')


def test_its_branch_its_drop_and_its_verdict_stand(world, pull):
    before = pull.sha
    world.run()

    assert (world.pull.sha, pull.draft, pull.comments) == (before, False, [])
    assert "`verify`: passed" in pull.body and "Dropped on request" in pull.body
    world.assert_at_rest()


def test_a_tick_in_its_body_counts_and_its_branch_is_ours_after_a_merge_of_the_base(world, pull):
    world.repo.commit({"README": "News.\n"})
    world.repo.update_branch(pull)
    world.repo.tick(pull, "first.patch")
    world.run()

    assert world.repo.read(BRANCH, "patches/series") == "third.patch\n"


def test_its_drop_does_not_hold_for_a_patch_that_has_changed_since(world, pull):
    world.repo.commit({"patches/second.patch": patch(SOURCE, changed(SOURCE, 20, "another_fix(20)"))})
    world.run()

    assert "another_fix" in world.repo.read(BRANCH, "patches/second.patch")


def test_its_saved_verdicts_are_taken(world, pull, tmp_path):
    pull.body = BODY % ""
    (tmp_path / "verdicts.json").write_text(f'{{"format":1,"verdicts":[{VERDICT}]}}')
    world.run("--verdicts", tmp_path / "verdicts.json")

    assert "`verify`: passed" in pull.body
