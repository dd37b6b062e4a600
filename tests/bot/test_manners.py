"""The life of a pull request among people."""

import time

import pytest

from tests.bot.world import BRANCH, CONFLICTING, PATCHES, RESOLVED, SHIFTED, SOURCE, TOOK_THIRD, changed, patch


def test_a_newer_release_updates_the_pull_request_between_ready_and_draft(world):
    pull = world.opened()
    for version, source, draft, status in [("1.2", CONFLICTING, True, "failure"), ("1.3", SHIFTED, False, "success")]:
        world.release(version, source)
        world.run()
        assert (world.pull.title, world.pin()) == (f"Update tool to {version}", version)
        assert (pull.draft, world.repo.status(pull)) == (draft, status)
    assert pull.comments == []


def test_a_marker_counts_only_in_our_own_pull_request(world):
    ours = world.opened()
    world.repo.commit({"notes": "mine\n"}, "mine")
    world.repo.commit({"notes": "a stranger's\n"}, "fork")
    copies = [
        world.repo.open_pull("mine", body=ours.body),
        world.repo.open_pull(
            "fork", author="stranger", body=ours.body.replace("patchbot:1 ", "patchbot:9 "), fork=True
        ),
    ]
    world.release("1.2")
    world.run()

    assert [pull.title for pull in (ours, *copies)] == ["Update tool to 1.2", "A change", "A change"]
    assert world.repo.subjects("mine") == ["Edit by hand"]


def test_a_marker_of_a_newer_format_is_refused(world):
    pull = world.opened()
    pull.body = pull.body.replace("<!-- patchbot:1 ", "<!-- patchbot:2 ")
    result = world.run(status=2)

    assert "newer patchbot" in result.output
    assert result.writes == []


def test_a_description_that_a_person_replaced_leads_to_no_second_pull_request(world):
    pull = world.opened()
    pull.body = "I will take it from here."
    world.release("1.2")

    assert "someone else's use" in world.run().output
    assert (world.pull.body, world.pin()) == ("I will take it from here.", "1.1")


def test_a_damaged_marker_holds_up_only_its_series_and_only_until_it_is_closed(world):
    world.add_second_series()
    world.release("1.1")
    world.run()
    damaged = world.repo.pulls[0]
    damaged.body = damaged.body.replace('"series":', "")
    world.release("1.2")
    world.run()
    assert [pull.title for pull in world.repo.pulls] == ["Update tool to 1.1", "Update other to 1.2"]

    damaged.state = "closed"
    world.run()
    assert world.repo.pulls[2].title == "Update tool to 1.2"


def test_a_persons_commit_is_kept_and_the_bot_says_so_once(world):
    pull = world.opened(CONFLICTING)
    theirs = world.repo.commit({"NEWS": "work in progress\n"}, BRANCH)
    world.run()
    world.release("1.2", CONFLICTING)
    world.run()

    assert world.repo.head(BRANCH) == theirs
    assert len(pull.comments) == 1 and "will not push" in pull.comments[0].body
    assert (pull.draft, world.repo.status(pull)) == (True, "failure")
    assert "rewritten(3, 0)" in pull.body and "The newest release is 1.2" in pull.body
    world.assert_at_rest()


def test_an_amended_commit_is_a_persons_even_under_the_bots_name(world):
    world.opened()
    world.git("fetch", world.repo.path, BRANCH)
    world.git("switch", "--detach", "FETCH_HEAD")
    (world.checkout / "patches/series").write_text("# Checked.\n" + PATCHES["patches/series"])
    amend = ["env", "GIT_COMMITTER_EMAIL=patchbot@patchbot.invalid", "git commit -a --amend --no-edit"]
    world.git("-c", f"alias.amend=!{' '.join(amend)}", "amend")
    world.git("push", "--force", world.repo.path, f"HEAD:{BRANCH}")
    world.release("1.2")
    world.run()

    assert world.repo.head(BRANCH) == world.git("rev-parse", "HEAD").strip()


def test_a_commit_that_a_person_took_off_the_branch_is_not_put_back(world):
    pull = world.opened(TOOK_THIRD)
    world.repo.git("update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~")
    world.repo.follow_branches()
    world.run()

    assert world.repo.subjects(BRANCH) == ["Update tool to 1.1"]
    assert pull.draft and "will not push" in pull.comments[0].body


@pytest.mark.parametrize(("method", "moment"), [("GET", r"/pulls/1$"), ("POST", "git-receive-pack")])
def test_a_commit_pushed_during_the_run_is_kept(world, method, moment):
    pull = world.opened()
    world.release("1.2")
    world.host.before(method, moment, lambda: world.repo.commit({"NEWS": "just now\n"}, BRANCH))
    world.run()

    assert (world.repo.read(BRANCH, "NEWS"), world.pin()) == ("just now\n", "1.1")
    assert "will not push" in pull.comments[0].body


def test_a_persons_branch_of_the_same_name_is_left_alone(world):
    theirs = world.repo.commit({"NEWS": "mine\n"}, BRANCH)

    assert world.opened().head == f"{BRANCH}--2"
    assert world.repo.head(BRANCH) == theirs
    world.assert_at_rest()


def test_pushing_the_resolved_patch_turns_the_draft_ready_and_keeps_the_evidence(world):
    pull = world.opened(changed(CONFLICTING, 50, "third_fix(50)"))
    theirs = world.repo.commit({"patches/second.patch": RESOLVED}, BRANCH)
    world.run()

    assert (pull.draft, world.repo.status(pull), world.repo.head(BRANCH)) == (False, "success", theirs)
    assert "Needs a person" not in pull.body
    assert "third_fix(50)" in pull.body.partition("### Dropped")[2]
    world.assert_at_rest()

    world.repo.merge(pull)
    world.release("1.2", "/* More. */\n" + CONFLICTING)
    world.run()
    assert (world.repo.pulls[1].head, world.pin()) == (BRANCH, "1.2")


def test_a_patch_that_a_person_removed_is_named_for_the_reviewer(world):
    pull = world.opened(CONFLICTING)
    world.repo.commit({"patches/series": "first.patch\nthird.patch\n"}, BRANCH)
    world.run()

    assert not pull.draft
    assert "`second.patch` was removed or renamed by hand." in pull.body


def test_a_patch_that_the_recipe_renamed_is_not_taken_for_removed(world):
    recipe = "name = 'tool'\nversion = '1.0'\ntoolchain = SYSTEM\n"
    recipe += "sources = [SOURCE_TAR_GZ]\npatches = ['tool-1.0_first.patch']\n"
    world.repo.commit({"eb/tool-1.0.eb": recipe, "eb/tool-1.0_first.patch": PATCHES["patches/first.patch"]})
    world.configure({"name": "tool", "path": "eb", "upstream": world.entry()["upstream"]})
    pull = world.opened(changed(SHIFTED, 7, "context(7)"))
    assert world.repo.read(BRANCH, "eb/tool-1.1_first.patch")
    world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.run()

    assert "| `tool-1.0_first.patch` | fuzz |" in pull.body and "by hand" not in pull.body


def test_a_persons_branch_stays_a_draft_until_what_they_unblocked_is_refreshed(world):
    second = changed(SOURCE, 30, "second_fix(30);\nint extra = one()")
    third = second.replace("one()", "two()")
    world.repo.commit({"patches/second.patch": patch(SOURCE, second), "patches/third.patch": patch(second, third)})
    pull = world.opened(CONFLICTING)
    resolved = CONFLICTING.replace("rewritten(3, 0)", "second_fix(3, 0);\nint extra = one()")
    world.repo.commit({"patches/second.patch": patch(CONFLICTING, resolved)}, BRANCH)
    world.run()

    assert (pull.draft, world.repo.status(pull)) == (True, "failure")
    assert "patchbot refresh tool --to 1.1" in pull.body


@pytest.mark.parametrize("upstream", ["rewritten()", "urgent_fix()"])
def test_a_patch_that_the_base_gains_holds_a_persons_branch_back_until_it_is_settled_there(world, upstream):
    pull = world.opened(changed(SHIFTED, 20, upstream))
    world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    added = patch(SOURCE, changed(SOURCE, 20, "urgent_fix()"))
    world.repo.commit({"patches/series": PATCHES["patches/series"] + "new.patch\n", "patches/new.patch": added})
    world.run()

    assert (pull.draft, world.repo.status(pull)) == (True, "failure")
    assert "**Merge `main` into this branch**: it has since gained or changed `new.patch`" in pull.body
    assert "by hand" not in pull.body and "### Dropped" not in pull.body
    world.assert_at_rest()

    world.repo.update_branch(pull)
    world.repo.commit({"patches/series": PATCHES["patches/series"]}, BRANCH)
    world.run()
    assert (pull.draft, world.repo.status(pull)) == (False, "success")
    assert "Merge `main`" not in pull.body


def test_a_draft_that_a_person_made_stays_one(world):
    pull = world.opened()
    pull.draft = True
    world.assert_at_rest()

    for version, source in [("1.2", CONFLICTING), ("1.3", SHIFTED)]:
        world.release(version, source)
        world.run()
    assert pull.draft


def test_a_refused_version_is_not_offered_again_but_the_next_is(world):
    world.opened().state = "closed"
    world.repo.git("branch", "-D", BRANCH)
    assert "not reopened" in world.run().output
    assert list(world.repo.branches) == ["main"]

    world.release("1.2")
    world.run()
    assert [(pull.state, pull.title[-3:]) for pull in world.repo.pulls] == [("closed", "1.1"), ("open", "1.2")]


def test_a_refusal_counts_on_whichever_branch_the_pull_request_lay(world):
    for version in ("1.1", "1.2"):
        world.release(version)
        world.run()
        pull = world.repo.pulls[-1]
        world.repo.commit({"NEWS": "mine\n"}, pull.head)
        pull.state = "closed"
    for version in ("1.3", "1.4"):
        world.release(version)
        world.run()
    world.repo.pulls[-1].state = "closed"

    assert "not reopened" in world.run().output
    assert [pull.title[-3:] for pull in world.repo.pulls] == ["1.1", "1.2", "1.4"]


def test_a_bump_by_hand_closes_the_pull_request_with_a_reason(world):
    pull = world.opened()
    world.configure(world.entry(version="1.1"))
    world.run()

    assert (pull.state, world.repo.head(BRANCH)) == ("closed", None)
    assert "has moved to 1.1" in pull.comments[0].body
    world.assert_at_rest()

    world.configure(world.entry(version="1.0"))  # Nobody refused 1.1.
    world.run()
    assert world.repo.pulls[1].title == "Update tool to 1.1"


@pytest.mark.parametrize("bumped_to", ["1.1", "1.2"])
def test_a_bump_by_hand_also_closes_one_that_a_person_has_pushed_to(world, bumped_to):
    pull = world.opened()
    theirs = world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    for version in ("1.2", "1.3"):
        world.release(version)
    world.configure(world.entry(version=bumped_to))
    world.run()
    world.run()

    assert (pull.state, world.repo.head(BRANCH)) == ("closed", theirs)
    assert world.repo.pulls[1].title == "Update tool to 1.3"


@pytest.mark.parametrize("change", [{"version": "1.1"}, {"name": "renamed"}])
def test_one_that_a_person_reopens_is_not_closed_again(world, change):
    pull = world.opened()
    world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.configure(world.entry(**change))
    world.run()
    pull.state = "open"
    world.run()

    assert pull.state == "open"
    world.assert_at_rest()


def test_where_comments_are_refused_the_reason_for_closing_is_in_the_body(world):
    pull = world.opened()
    world.configure(world.entry(version="1.1"))
    world.host.fail("POST", "/comments$", 403, "Resource not accessible by integration")
    world.run()

    assert pull.state == "closed" and pull.body.startswith("Closing this. The base branch has moved to 1.1")


def test_the_pull_request_of_a_branch_that_is_no_longer_a_base_is_closed(world):
    pull = world.opened()
    world.repo.commit({"README": "The new home.\n"}, "develop")
    world.repo.default_branch = "develop"
    world.run()

    assert [(each.base, each.state) for each in world.repo.pulls] == [("main", "closed"), ("develop", "open")]
    assert "no longer look after main" in pull.comments[0].body

    world.repo.pulls[1].base = "main"  # By a person.
    world.run()
    assert [each.state for each in world.repo.pulls] == ["closed", "open"]


def test_a_merged_update_that_was_reverted_is_not_offered_again(world):
    world.repo.merge(world.opened())
    world.repo.commit({"patchbot.yaml": world.settings(), **PATCHES})

    assert "not reopened" in world.run().output
    assert len(world.repo.pulls) == 1


def package_for_debian(world, files=None):
    changelog = "tool (1.0-1) unstable; urgency=low\n\n  * First.\n\n -- Packager <packager@example.org>  {}\n"
    world.repo.commit(
        {
            "debian/changelog": changelog.format("Thu, 01 Jan 2026 00:00:00 +0000"),
            "debian/source/format": "3.0 (quilt)\n",
            **{f"debian/{path}": content for path, content in PATCHES.items()},
            **(files or {}),
        }
    )
    world.configure({"name": "tool", "path": "debian", "upstream": world.entry()["upstream"]})


def test_a_recipe_that_only_another_tool_may_write_is_not_called_up_to_date(world):
    package_for_debian(world, {"debian/.git-dpm": "tool_1.0.orig.tar.gz\n"})
    world.release("1.1")
    output = world.run().output

    assert world.repo.pulls == []
    assert all("needs a person" in said and "git-dpm" in said for said in (output, world.dashboard.body))


def test_fuzz_that_dpkg_source_refuses_is_never_green(world):
    package_for_debian(world)
    pull = world.opened(changed(SHIFTED, 7, "context(7)"))
    world.repo.commit({"debian/patches/first.patch": PATCHES["patches/first.patch"]}, BRANCH)
    world.run()
    world.run("--pr", 1)

    assert (pull.draft, world.repo.status(pull), world.repo.status(pull, "patchbot check")) == (
        True,
        "failure",
        "failure",
    )


def test_the_date_in_a_changelog_is_no_news(world):
    package_for_debian(world)
    world.opened()
    assert world.repo.read(BRANCH, "debian/changelog").startswith("tool (1.1-1)")
    assert world.pull.title == world.repo.subjects(BRANCH)[0] == "tool: New upstream release 1.1"

    time.sleep(1)
    world.assert_at_rest()


def test_removing_the_series_closes_its_pull_request_but_keeps_a_persons_branch(world):
    pull = world.opened()
    theirs = world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.configure(world.entry(name="renamed"))
    world.run()

    assert (pull.state, world.repo.head(BRANCH)) == ("closed", theirs)
    assert "no longer has a series named tool" in pull.comments[0].body


def test_a_renamed_series_is_closed_although_another_cannot_be_read(world):
    world.add_second_series()
    world.release("1.1")
    world.run()
    world.configure(world.entry(name="renamed"), world.entry(name="other", path="nowhere"))
    world.run(status=2)

    assert [(pull.head, pull.state) for pull in world.repo.pulls] == [
        (BRANCH, "closed"),
        ("patchbot/other", "open"),
        ("patchbot/renamed", "open"),
    ]


def test_a_release_that_upstream_stops_listing_keeps_its_pull_request_until_the_settings_exclude_it(world):
    world.release("1.1")
    world.release("1.2")
    world.run()
    world.upstream.git("tag", "--delete", "v1.2")
    assert "no longer offers 1.2" in world.run(status=3).output
    assert (world.pull.state, world.pin()) == ("open", "1.2")

    world.configure(world.entry(releases={"ignore": ["1.2"]}))
    world.run()
    assert (world.pull.state, world.pin()) == ("open", "1.1")


def test_a_failed_download_neither_closes_nor_empties_the_pull_request(world, tmp_path):
    pull = world.opened()
    before = (pull.state, pull.body, pull.sha)
    world.upstream.path.rename(tmp_path / "gone")
    world.run(status=3, PATCHBOT_CACHE=str(tmp_path / "empty"))

    assert (pull.state, pull.body, pull.sha) == before
    assert "#1 **Error:**" in world.dashboard.body


def test_the_branch_follows_its_base_only_when_that_changes_the_same_files(world):
    world.opened()
    world.repo.commit({"README": "unrelated\n"})
    world.assert_at_rest()

    base = world.repo.commit({"patches/first.patch": patch(SOURCE, changed(SOURCE, 10, "better_fix(10)"))})
    world.run()
    assert world.repo.git("rev-parse", f"{BRANCH}~").strip() == base
    assert "better_fix" in world.repo.read(BRANCH, "patches/first.patch")


def test_the_dashboard_is_one_issue_edited_in_place_until_a_person_closes_it(world):
    world.run()
    assert "| `tool` | 1.0 | 1.0 | 3 clean | up to date |" in world.dashboard.body
    world.opened(CONFLICTING)
    assert "| `tool` | 1.0 | 1.1 | 2 offset, 1 conflict | #2 **needs a person** |" in world.dashboard.body

    world.repo.commit({"patchbot.yaml": "seires: []\n"})
    world.run(status=2)
    assert "seires" in world.dashboard.body

    world.dashboard.state = "closed"
    world.configure()
    world.run()
    assert "seires" in world.dashboard.body


def test_the_dashboard_can_be_turned_off(world):
    world.configure(dashboard=False)
    world.opened()
    assert world.repo.issues == []
