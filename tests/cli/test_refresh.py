import os
import shutil

import pytest

from patchbot.project.config import load_settings
from patchbot.rebase import Context, Request, rebase, track
from patchbot.upstream import Access, folder_tree
from tests.cli.packaging import MOVES, NEW, OLD, TAKEN, Repository, diff, entry, gnu_patch, settings

MOVED = diff(NEW, NEW.replace("default_8\n", "ours\n"))


def test_refreshes_drops_and_moves_the_version(small):
    small.write(
        {"patches/series": "# Ours\nmoves.patch -p1 # why\n#off.patch\ntaken.patch\n", "patches/off.patch": "x"}
    )
    small.edit("patchbot.yaml", '"1.9"', '"1.9"  # Keep me')
    expected = small.files() | {
        "patchbot.yaml": small.read("patchbot.yaml").replace("1.9", "1.10").encode(),
        "patches/series": b"# Ours\nmoves.patch -p1 # why\n#off.patch\n",
        "patches/moves.patch": MOVED.encode(),
    }
    del expected["patches/taken.patch"]
    assert small.run("refresh").status == 0
    assert small.files() == expected


def test_gnu_patch_takes_the_refreshed_example_exactly(example, tmp_path):
    assert example.run("refresh").status == 1
    source = shutil.copytree(example / "patches/upstream/tally-1.1", tmp_path / "source")
    for name in ("destdir", "bug-address", "private-history"):
        assert "Hunk" not in gnu_patch(source, example / f"patches/{name}.patch")
    shared_log, history = (source / "files.c").read_text().split("int open_history")
    assert "0666" in shared_log
    assert "0600" in history


def test_the_second_time_changes_nothing(example):
    example.run("refresh")
    before = example.files()
    ran = example.run("refresh")
    assert (ran.status, example.files()) == (1, before)
    assert "Nothing to change." in ran.out


def test_a_dry_run_prints_the_diff_that_a_real_one_makes(example, tmp_path):
    before = example.files()
    (tmp_path / "dry.diff").write_text(example.run("refresh", "--dry-run").out)
    assert example.files() == before
    copy = Repository(shutil.copytree(example.root, tmp_path / "copy"))
    gnu_patch(copy.root, tmp_path / "dry.diff")
    example.run("refresh")
    assert copy.files() == example.files()


def test_the_commits_separate_the_mechanical_the_drops_and_the_merges(example, tmp_path):
    tree = folder_tree(example.root)
    (tracked,) = track(tree, load_settings(tree))
    steps = rebase(tracked, Context(tree, Access(tmp_path)), Request()).plan.steps
    assert {step.message.splitlines()[0]: sorted(edit.path for edit in step.edits) for step in steps} == {
        "Update tally to 1.1": [
            ".patchbot/pending/tally.json",
            "patchbot.yaml",
            "patches/bug-address.patch",
            "patches/destdir.patch",
        ],
        "Drop 1 patch from tally": ["patches/label-overflow.patch", "patches/series"],
        "Merge 1 patch of tally with 1.1": ["patches/private-history.patch"],
    }
    assert "found at main.c:33: snprintf(label" in steps[1].message


@pytest.mark.parametrize("name", ["settings-in-etc.patch", "patches/settings-in-etc.patch"])
def test_drop(example, name):
    assert example.run("refresh", "--drop", name).status == 0
    assert "settings-in-etc" not in example.read("patches/series")
    assert not (example / "patches/settings-in-etc.patch").exists()
    assert not (example / ".patchbot/pending").exists()


def test_dropping_an_unknown_patch_changes_nothing(small):
    before = small.files()
    ran = small.run("refresh", "--drop", "move.patch")
    assert (ran.status, small.files()) == (2, before)
    assert "Did you mean moves.patch?" in ran.err


@pytest.fixture
def superseded(small):
    added = "".join(f"limit_{name} = checked_bound(input_{name})\n" for name in "abcdef")
    ours = OLD.replace("setting_20 = default_20\n", added)
    small.write({"up/1.10/f.txt": ours.replace("checked_bound(input_f)", "other_way(f)")})
    return small.write({"patches/series": "taken.patch\n", "patches/taken.patch": diff(OLD, ours)})


def test_drop_superseded(superseded):
    ran = superseded.run("refresh")
    assert "not found: limit_f = checked_bound(input_f)" in ran.out
    assert "patchbot refresh demo --to 1.10 --drop-superseded" in ran.out
    assert superseded.run("refresh", "--drop-superseded").status == 0
    assert superseded.read("patches/series") == ""


def test_a_patch_that_names_a_cve_is_dropped_only_by_name(superseded):
    superseded.edit("patches/taken.patch", "--- a/", "Fixes CVE-2026-1234\n--- a/")
    ran = superseded.run("refresh", "--drop-superseded")
    assert (ran.status, superseded.read("patches/series")) == (1, "taken.patch\n")
    assert "CVE-2026-1234: patchbot refresh demo --to 1.10 --drop taken.patch" in ran.out


def test_keep_silences_the_advice(superseded):
    superseded.write(settings(entry(more="    patches:\n      taken.patch: {keep: true}\n")))
    assert superseded.run("refresh", "--drop-superseded", "--json").statuses == {"taken.patch": "conflict"}


def test_refuses_an_older_release_that_check_accepts(small):
    small.run("refresh")
    before = small.files()
    ran = small.run("refresh", "--to", "1.9")
    assert (ran.status, small.files()) == (2, before)
    assert "1.9 is older than the pinned 1.10" in ran.err
    assert small.run("check", "--to", "1.9", "--json").statuses == {"moves.patch": "offset"}
    assert "patchbot refresh" not in small.run("check", "--to", "1.9").out


def test_check_advises_a_refresh_where_versions_begin_with_a_letter(small):
    small.write({"up/v1/f.txt": OLD, "up/v2/f.txt": NEW} | settings(entry(version="v1")))
    assert "Next: patchbot refresh demo --to v2" in small.run("check", "--to", "v2").out


def test_refuses_a_version_that_a_shell_would_read_as_more(small):
    ran = small.write({"up/2.0;1/f.txt": NEW}).run("refresh", "--to", "2.0;1")
    assert (ran.status, '"1.9"' in small.read("patchbot.yaml")) == (2, True)


def test_refuses_a_branch_that_check_accepts(small, tmp_path):
    upstream = Repository(tmp_path / "upstream").write({"f.txt": OLD}).commit()
    upstream.git("tag", "v1.9")
    upstream.write({"f.txt": NEW}).commit()
    small.write(settings(entry(upstream=f"{{git: '{upstream.root.as_uri()}', tag: 'v{{version}}'}}")))
    assert small.run("check", "--to", "main", "--json").statuses["taken.patch"] == "upstreamed"
    assert "patchbot refresh" not in small.run("check", "--to", "main").out
    ran = small.run("refresh", "--to", "main")
    assert ran.status == 2
    assert "main is no release" in ran.err


@pytest.mark.parametrize("jobs", [1, 2])
def test_many_series_edit_one_settings_file(small, jobs):
    small.write({"more/a.patch": MOVES, "most/b.patch": MOVES})
    small.write(settings(entry(), entry("more", "more"), entry("lost", "absent"), entry("most", "most")))
    assert small.run("refresh", "--jobs", jobs).status == 2
    assert [one.version for one in load_settings(folder_tree(small.root)).series] == ["1.10", "1.10", "1.9", "1.10"]
    assert small.read("more/a.patch") == small.read("most/b.patch") == MOVED


def test_a_shared_file_changes_only_for_all_of_its_series(small):
    small.write({"other/series": "../patches/moves.patch\n"} | settings(entry(), entry("other", "other")))
    before = small.files()
    ran = small.run("refresh", "demo")
    assert (ran.status, small.files()) == (2, before)
    assert "patches/moves.patch has to change, but other uses it too" in ran.err
    assert small.run("refresh").status == 0
    assert small.read("patches/moves.patch") == MOVED


def test_a_shared_file_outlives_its_drop(small):
    small.write({"other/series": "../patches/taken.patch\n"} | settings(entry(), entry("other", "other")))
    assert small.run("refresh", "demo").status == 0
    assert (small.read("patches/series"), small.read("patches/taken.patch")) == ("moves.patch\n", TAKEN)


def test_a_shared_pin_moves_for_all_of_its_series(small):
    pin = '{file: VERSION, pattern: "{version}"}'
    small.write({"VERSION": "1.9\n", "more/a.patch": MOVES} | settings(entry(version=pin), entry("more", "more", pin)))
    assert small.run("refresh", "demo").status == 0
    assert (small.read("VERSION"), small.read("more/a.patch")) == ("1.10\n", MOVED)


def test_a_shared_pin_stays_while_one_of_its_series_cannot_be_read(small):
    pins = [f'{{file: VERSION, pattern: "{pattern}"}}' for pattern in ("{version}", "(.+)")]
    small.write({"VERSION": "1.9\n"} | settings(entry(version=pins[0]), entry("more", "misspelt", pins[1])))
    before = small.files()
    ran = small.run("refresh")
    assert (ran.status, small.files()) == (2, before)
    assert "Its version is also that of more" in ran.err


@pytest.mark.parametrize("is_absolute", [False, True])
def test_releases_in_folders_beside_the_repository(small, tmp_path, is_absolute):
    (small / "up").rename(tmp_path / "up")
    small.write(settings(entry(upstream=f'{{directory: "{tmp_path if is_absolute else ".."}/up/{{version}}"}}')))
    assert small.run("refresh", folder="patches").status == 0
    assert small.read("patches/moves.patch") == MOVED


def test_symlinked_patches_stay_links_and_their_targets_stay(small):
    small.write({"common/moves.patch": MOVES, "common/taken.patch": TAKEN})
    for name in ("moves.patch", "taken.patch"):
        (small / "patches" / name).unlink()
        (small / "patches" / name).symlink_to(f"../common/{name}")
    assert small.run("refresh").status == 0
    assert (small / "patches/moves.patch").is_symlink()
    assert not (small / "patches/taken.patch").is_symlink()
    assert (small.read("common/moves.patch"), small.read("common/taken.patch")) == (MOVED, TAKEN)


def test_a_patch_past_the_limit_does_not_stop_the_rest(small):
    small.write({"patches/series": "huge.patch\nmoves.patch\n", "patches/huge.patch": ""})
    os.truncate(small / "patches/huge.patch", 2**30)
    assert small.run("refresh", "--json").statuses == {"huge.patch": "broken", "moves.patch": "offset"}
    assert small.read("patches/moves.patch") == MOVED
