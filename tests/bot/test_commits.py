"""Who makes the commits, how they are signed, and how patchbot knows them again."""

import subprocess

import pytest

from patchbot.render.commits import starts_ci, subject
from patchbot.report import Report
from patchbot.series import Series
from patchbot.settings import UpstreamSettings
from tests.bot.world import BRANCH, SHIFTED, SOURCE, TOOK_THIRD, changed, patch
from tests.tools import require_program


def last(world, placeholder):
    return world.repo.git("log", "-1", f"--format={placeholder}", BRANCH).strip()


def test_with_squash_the_one_commit_has_the_version_and_the_drop(world):
    world.configure(commits={"squash": True})
    world.opened(TOOK_THIRD)
    assert world.repo.subjects(BRANCH) == ["Update tool to 1.1"]
    assert "Drop 1 patch from tool\n\n- third.patch (upstreamed)" in last(world, "%b")
    assert (world.pin(), world.repo.read(BRANCH, "patches/third.patch")) == ("1.1", None)
    world.assert_at_rest()


def test_the_author_can_be_named_and_turning_on_signoff_reaches_an_open_pull_request(world):
    world.opened(TOOK_THIRD)
    assert last(world, "%ae").endswith("+github-actions[bot]@users.noreply.127.0.0.1")

    world.configure(commits={"author": "Zoë Packager <zoe@example.org>", "signoff": True})
    world.run()
    signoffs = world.repo.git("log", "--format=%ce %(trailers:key=Signed-off-by)", f"main..{BRANCH}")
    assert signoffs.count("zoe@example.org Signed-off-by: Zoë Packager <zoe@example.org>") == 2
    world.assert_at_rest()

    world.configure(commits={"author": "Zoë"})
    assert "commits.author" in world.run(status=2).output


@pytest.mark.parametrize("rules", [{"signed_commits": True}, {"rulesets": [{"type": "required_signatures"}]}])
def test_where_signatures_are_required_the_forge_signs_a_bots_commits(world, rules):
    vars(world.repo).update(rules)
    world.configure(commits={"signoff": True})
    world.opened(TOOK_THIRD)

    for commit in world.repo.git("rev-list", f"main..{BRANCH}").split():
        assert "gpgsig" in world.repo.git("cat-file", "commit", commit)
    assert last(world, "%(trailers:key=Signed-off-by,valueonly)") == last(world, "%an <%ae>")
    assert world.repo.git("for-each-ref", "refs/patchbot") == ""
    world.assert_at_rest()


def test_a_person_signs_with_their_own_key_and_is_told_if_they_have_none(world, tmp_path):
    world.repo.signed_commits, world.environment["GITHUB_TOKEN"] = True, world.host.issue_token("packager")
    world.release("1.1")
    assert "requires signed commits" in world.run().output

    subprocess.run([require_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    world.git("config", "gpg.format", "ssh")
    world.git("config", "user.signingKey", tmp_path / "key")
    world.run()
    (tmp_path / "signers").write_text(f"* {(tmp_path / 'key.pub').read_text()}")
    world.repo.git("-c", f"gpg.ssh.allowedSignersFile={tmp_path / 'signers'}", "verify-commit", BRANCH)


@pytest.mark.parametrize(
    "how",
    [
        "rebase --signoff origin/main",
        "rebase --signoff HEAD~2",
        "merge --no-edit origin/main",
        "commit --allow-empty -mCI",
    ],
)
def test_a_rebase_or_a_merge_that_changes_nothing_of_ours_is_no_takeover(world, how):
    pull = world.opened(TOOK_THIRD)
    world.repo.commit(
        {"patchbot.yaml": "# A comment in a file that the pull request changes too.\n" + world.settings()}
    )
    world.git("fetch", world.repo.path, "+refs/heads/*:refs/remotes/origin/*")
    world.git("switch", BRANCH)
    world.git(*how.split())
    world.git("push", "--force", world.repo.path, BRANCH)
    world.release("1.2")
    world.run()

    assert (world.pin(), pull.comments) == ("1.2", [])


@pytest.mark.parametrize("where", ["in the merge", "in a branch that was merged", "beneath ours"])
def test_a_persons_work_counts_wherever_it_lies(world, where):
    world.opened()
    world.repo.commit({"NEWS": "mine\n"}, "topic")
    world.repo.commit({"README": "News.\n"})
    world.git("fetch", world.repo.path, "+refs/heads/*:refs/remotes/origin/*")
    world.git("switch", BRANCH)
    if where == "in the merge":
        world.git("merge", "--no-commit", "origin/main")
        world.git("checkout", "origin/topic", "NEWS")
        world.git("commit", "--no-edit")
    else:
        world.git("rebase" if where == "beneath ours" else "merge", "origin/topic")
    world.git("push", "--force", world.repo.path, BRANCH)
    world.release("1.2")
    world.run()

    assert (world.repo.read(BRANCH, "NEWS"), world.pin()) == ("mine\n", "1.1")


def test_a_squash_that_quotes_our_messages_is_no_takeover(world):
    world.opened(TOOK_THIRD)
    world.repo.commit({"README": "News.\n"})
    world.git("fetch", world.repo.path, "+refs/heads/*:refs/remotes/origin/*")
    world.git("switch", "--create", BRANCH, "origin/main")
    world.git("merge", "--squash", f"origin/{BRANCH}")
    world.git("commit", "--no-edit")
    world.git("push", "--force", world.repo.path, BRANCH)
    world.release("1.2")
    world.run()

    assert world.pin() == "1.2"


@pytest.mark.parametrize("news", [{}, {"README": "News.\n"}])
def test_a_merge_in_which_a_person_undid_what_the_base_gained_is_theirs(world, news):
    pull = world.opened()
    world.repo.commit({"obsolete.txt": "Only for 1.0.\n", **news})
    world.git("fetch", world.repo.path, "+refs/heads/*:refs/remotes/origin/*")
    world.git("switch", BRANCH)
    world.git("merge", "--no-commit", "origin/main")
    world.git("rm", "--force", "obsolete.txt")
    world.git("commit", "--no-edit")
    world.git("push", world.repo.path, BRANCH)
    world.release("1.2")
    world.run()

    assert pull.sha == world.git("rev-parse", "HEAD").strip()


@pytest.mark.parametrize(
    ("custom", "expected"),
    [
        ("package/zlib: bump version to {new}", "package/zlib: refresh the patches"),
        ("{name}: New upstream release {new}", "zlib: Refresh the patches"),
        ("[zlib] Update to {new}", "[zlib] Refresh the patches"),
        ("{name} v{new}", "Refresh the patches of zlib"),
    ],
)
def test_every_subject_starts_with_the_package_where_that_is_the_custom(custom, expected):
    series = Series("zlib", "1.0", UpstreamSettings(), (), subject=custom)
    assert subject([Report(series, (), series)]) == expected


def test_refresh_commits_as_git_would(world):
    world.release("1.1")
    world.patchbot("refresh", "--commit", GIT_AUTHOR_NAME="Ada", GIT_AUTHOR_EMAIL="ada@example.org")

    assert world.git("log", "-1", "--format=%an <%ae> %s") == "Ada <ada@example.org> Update tool to 1.1\n"


def test_upstreams_skip_ci_reaches_no_commit_title_or_body(world):
    taken = changed(SOURCE, 50, "third_fix(50) /* Take the third fix [skip ci] */")
    world.repo.commit({"patches/third.patch": patch(SOURCE, taken)})
    world.release("1.1", taken)
    world.run()
    messages = world.repo.git("log", f"main..{BRANCH}")

    assert "Take the third fix" in messages
    assert "[skip ci]" not in messages + world.pull.body


@pytest.mark.parametrize(
    "directive",
    [
        "[ci skip]",
        "[CI SKIP]",
        "[no ci]",
        "[skip actions]",
        "[skip-ci]",
        "[skip_ci]",
        "skip-checks: true",
        "***NO_CI***",
    ],
)
def test_each_directive_is_broken(directive):
    assert directive.strip("[]*") not in starts_ci(f"Fix it {directive}")
    assert starts_ci("Skip items[0] and [no] more") == "Skip items[0] and [no] more"


def test_a_submodule_moves_in_the_bots_commit(world):
    world.release("1.1")
    old, new = (world.upstream.git("rev-parse", tag).strip() for tag in ("v1.0", "v1.1"))
    (world.checkout / ".gitmodules").write_text(
        f'[submodule "src"]\npath = src\nurl = {world.upstream.path.as_uri()}\n'
    )
    (world.checkout / "patchbot.yaml").write_text(
        world.settings({"name": "tool", "path": "patches", "version": {"submodule": "src"}})
    )
    world.git("add", ".")
    world.git("update-index", "--add", "--cacheinfo", f"160000,{old},src")
    world.git("commit", "--message", "Pin a submodule")
    world.git("push", world.repo.path, "main")
    world.run()

    assert world.repo.git("ls-tree", BRANCH, "src") == f"160000 commit {new}\tsrc\n"
    assert (world.pull.title, world.pull.draft) == ("Update tool to 1.1", False)
    world.assert_at_rest()


def test_a_request_to_drop_ends_when_the_hunks_change_but_not_the_header(world):
    pull = world.opened(SHIFTED)
    world.repo.comment(pull, "/patchbot drop first.patch")
    world.run()
    world.repo.commit({"patches/first.patch": "Forwarded: no\n\n" + world.repo.read("main", "patches/first.patch")})
    world.run()
    assert world.repo.read(BRANCH, "patches/first.patch") is None

    world.repo.commit({"patches/first.patch": patch(SOURCE, changed(SOURCE, 10, "security_fix(10)"))})
    world.run()
    assert "security_fix" in world.repo.read(BRANCH, "patches/first.patch")
