"""Repairing a bump that someone else made."""

import hashlib

import pytest
import yaml

from tests.bot.world import BRANCH, CONFLICTING, PATCHES, SHIFTED, SOURCE, TOOK_THIRD, changed, patch
from tests.forges.github import GitHub


def bump(world, source=TOOK_THIRD, author="renovate[bot]", fork=False, forge=None, **entry):
    world.release("1.1", source)
    world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="1.1", **entry), **forge or {})}, "bump")
    return world.repo.open_pull("bump", author, fork=fork)


def is_repaired(world):
    return world.repo.read("bump", "patches/third.patch") is None


def test_a_scheduled_run_repairs_only_the_listed_authors_and_lets_dependabot_go_on(world):
    forge = {"fix": ["dependabot[bot]"], "max_open": 0}
    world.configure(**forge)
    pull = bump(world, forge=forge)
    world.run()
    assert not is_repaired(world) and pull.comments == []

    pull.author = "dependabot[bot]"
    world.run()
    assert is_repaired(world)
    assert world.repo.git("log", "main..bump").count("[dependabot skip]") == 2
    world.assert_at_rest()


def test_a_comment_asks_for_it_only_from_someone_with_write_access(world):
    pull = bump(world, forge={"fix": ["renovate[bot]"]})  # The pull request's own settings do not count.
    world.repo.comment(pull, "/patchbot fix", "stranger")
    world.run("--pr", 1)
    assert not is_repaired(world)

    world.repo.comment(pull, "/patchbot fix")
    world.run("--pr", 1)
    assert is_repaired(world)


def test_it_does_not_fight_whoever_takes_the_repair_off(world):
    pull = bump(world)
    theirs = pull.sha
    world.run("--pr", 1, "--fix")
    world.repo.git("branch", "--force", "bump", theirs)
    world.run("--pr", 1, "--fix")
    assert (pull.sha, world.repo.status(pull, "patchbot check")) == (theirs, "failure")
    assert "only on `/patchbot fix`" in pull.comments[0].body
    world.assert_at_rest("--pr", 1, "--fix")

    world.repo.comment(pull, "/patchbot fix")
    world.run("--pr", 1)
    assert is_repaired(world)


def test_the_same_content_is_repaired_only_three_times(world):
    tree = f"{bump(world).sha}^{{tree}}"
    repaired = []
    for attempt in range(4):
        world.repo.git(
            "branch", "-f", "bump", world.repo.git("commit-tree", "-p", "main", "-m", f"{attempt}", tree).strip()
        )
        world.run("--pr", 1, "--fix")
        repaired.append(is_repaired(world))

    assert repaired == [True, True, True, False]


def test_a_force_push_during_the_repair_is_kept_and_repaired_in_turn(world):
    def rebase():
        world.repo.git("branch", "--force", "bump", "main")
        world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="1.1")), "NEWS": "theirs\n"}, "bump")

    bump(world)
    world.host.before("POST", "git-receive-pack", rebase)
    world.run("--pr", 1, "--fix")

    assert (is_repaired(world), world.repo.read("bump", "NEWS")) == (True, "theirs\n")


def test_for_a_fork_it_gives_the_command_and_a_diff_that_applies(world):
    pull = bump(world, author="stranger", fork=True)
    output = world.run("--pr", 1, "--fix").output
    assert "patchbot refresh tool --to 1.1" in pull.comments[0].body and "-third.patch" in pull.comments[0].body
    assert world.repo.status(pull, "patchbot check") == "failure"

    world.git("switch", "--detach", pull.sha)
    (world.folder / "repair.diff").write_text(output[output.index("\ndiff --git") :])
    world.git("apply", world.folder / "repair.diff")
    assert not (world.checkout / "patches/third.patch").exists()


def test_what_is_left_stays_pending_until_a_person_settles_it_and_auto_merge_goes_off(world):
    pull = bump(world, CONFLICTING)
    pull.auto_merge = "renovate[bot]"
    world.run("--pr", 1, "--fix")
    assert (pull.auto_merge, world.repo.status(pull, "patchbot check")) == (None, "failure")
    world.assert_at_rest("--pr", 1, "--fix")

    world.repo.commit({"patches/series": "first.patch\nthird.patch\n"}, "bump")
    world.run("--pr", 1)
    assert world.repo.status(pull, "patchbot check") == "success"
    assert len(pull.comments) == 1 and "Every patch is settled" in pull.comments[0].body


@pytest.fixture
def recipe(world):
    """Puts a conda recipe on the base branch. Gives its file for a version, with the checksum of some release."""

    def files(version, checksummed):
        archive = world.folder / f"tool-{checksummed}.tar.gz"
        source = {
            "url": f"{world.folder.as_uri()}/tool-{version}.tar.gz",
            "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
            "patches": ["first.patch"],
        }
        return {"recipe/meta.yaml": yaml.safe_dump({"package": {"name": "tool", "version": version}, "source": source})}

    for version in ("1.0", "1.1", "1.2"):
        world.release(version, f"{SOURCE}/* {version} */\n")
        world.upstream.git("archive", "--prefix=tool/", "-o", world.folder / f"tool-{version}.tar.gz", f"v{version}")
    settings, first = world.settings({"name": "tool", "path": "recipe"}), PATCHES["patches/first.patch"]
    world.repo.commit({"patchbot.yaml": settings, "recipe/first.patch": first, **files("1.0", "1.0")})
    return files


def test_a_person_who_moves_our_branch_to_another_version_must_move_its_checksum(world, recipe):
    world.run()
    world.repo.commit(recipe("1.1", "1.2"), BRANCH)
    world.run()
    assert (world.pull.draft, world.repo.status(world.pull)) == (True, "failure")

    world.repo.commit(recipe("1.1", "1.1"), BRANCH)
    world.run()
    assert not world.pull.draft


def test_a_recipes_old_checksum_fails_the_check_and_moves_in_one_repair(world, recipe):
    world.repo.commit(recipe("1.1", "1.0"), "bump")
    pull = world.repo.open_pull("bump")
    pull.auto_merge = "renovate[bot]"
    world.run("--pr", 1)
    assert world.repo.status(pull, "patchbot check") == "failure"

    world.run("--pr", 1, "--fix")
    assert world.repo.read("bump", "recipe/meta.yaml") == recipe("1.1", "1.1")["recipe/meta.yaml"]
    assert (world.repo.status(pull, "patchbot check"), pull.auto_merge) == ("success", None)  # Nothing vouches for it.
    world.assert_at_rest("--pr", 1, "--fix")


def test_line_numbers_alone_add_no_commit(world):
    pull = bump(world, SHIFTED)
    world.run("--pr", 1, "--fix")

    assert (world.repo.subjects("bump"), world.repo.status(pull, "patchbot check")) == (["Edit by hand"], "success")


def test_a_repair_takes_no_upstream_and_no_command_from_the_pull_request(world, tmp_path):
    with GitHub(tmp_path / "elsewhere") as elsewhere:
        command = f"touch {tmp_path}/ran"
        upstream = {"git": f"{elsewhere.server_url}/a/b.git"}
        pull = bump(world, CONFLICTING, upstream=upstream, verify=command, resolve_with=command)
        world.run("--pr", 1, "--fix")

    assert "rewritten(3, 0)" in pull.comments[0].body and len(world.repo.subjects("bump")) == 2
    assert elsewhere.requests == [] and not (tmp_path / "ran").exists()


def test_no_patch_is_dropped_where_the_pull_request_moves_to_another_upstream(world):
    pull = bump(world, upstream={"git": (world.folder / "a-fork-without-the-fix").as_uri()})
    world.run("--pr", 1, "--fix")

    assert (is_repaired(world), world.repo.status(pull, "patchbot check")) == (False, "failure")
    assert "names another upstream" in pull.comments[0].body


@pytest.mark.parametrize("merge", ["pr", "push"])
def test_after_a_bump_by_hand_our_pull_request_becomes_the_repair(world, merge):
    block = "".join(f"setting_{number} = off\n" for number in range(7))
    old, new = f"[live]\n{block}\n", f"[test]\n{block}\n[live]\n{block}\n"
    world.release("1.0", SOURCE, {"conf": old})
    world.release("1.1", TOOK_THIRD, {"conf": new})
    added = {"patches/conf.patch": patch(old, old.replace("3 = off", "3 = on"), "conf")}
    world.repo.commit({**added, "patches/series": PATCHES["patches/series"] + "conf.patch\n"})
    world.configure(merge=merge)
    world.run()
    carried = {path: world.repo.read(BRANCH, path) for path in PATCHES | added}
    world.configure(world.entry(version="1.1"), merge=merge)
    by_hand = world.repo.head()
    world.run()

    assert (world.pull.state, world.pull.title, world.repo.head()) == ("open", "Refresh the patches of tool", by_hand)
    assert {path: world.repo.read(BRANCH, path) for path in PATCHES | added} == carried
    world.assert_at_rest()


def test_a_doubt_turns_the_other_bots_auto_merge_off_once(world):
    pull = bump(world, changed(SOURCE, 15, "compute(15, 0)"))
    pull.auto_merge = "renovate[bot]"
    world.run("--pr", 1, "--fix")
    assert pull.auto_merge is None
    assert "### Doubts" in pull.comments[0].body

    pull.auto_merge = "packager"
    world.assert_at_rest("--pr", 1, "--fix")


def test_a_downgrade_fails_without_the_patches_that_were_dropped_since_and_a_revert_passes(world):
    world.repo.merge(world.opened(TOOK_THIRD))
    world.repo.commit({"patchbot.yaml": world.settings()}, "back")
    pull = world.repo.open_pull("back")
    before = pull.sha
    world.git("clone", "--depth=1", world.repo.path.as_uri(), shallow := world.folder / "shallow")
    world.run("--pr", pull.number, "--fix", cwd=shallow, CI="true")
    assert (pull.sha, world.repo.status(pull, "patchbot check")) == (before, "failure")
    assert "but lacks third.patch" in world.repo.check_runs[-1]["output"]["summary"]
    assert "moves tool back from 1.1 to 1.0" in pull.comments[0].body and "revert" in pull.comments[0].body

    world.repo.commit(PATCHES, "back")
    world.run("--pr", pull.number)
    assert world.repo.status(pull, "patchbot check") == "success"


def test_a_downgrade_to_a_release_that_was_never_pinned_is_not_green(world):
    world.release("0.9", SOURCE, {"NEWS": "0.9\n"})
    world.upstream.git("tag", "--force", "v1.0", world.upstream.commit({"NEWS": "1.0\n"}))
    world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="0.9"))}, "back")
    assert "whether 0.9 needs a patch" in world.run("--pr", world.repo.open_pull("back").number).output
    assert world.repo.status(world.pull, "patchbot check") == "neutral"
