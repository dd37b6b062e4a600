"""Pins and lists of patches in the forms that projects have."""

import hashlib

import pytest

from patchbot.project.config import load_settings
from patchbot.rebase import Context, Request, groups, rebase_all, track
from patchbot.rebase.combining import combine
from patchbot.upstream import Access, folder_tree
from tests.cli.packaging import MOVES, NEW, OLD, TAKEN, diff, entry, settings

GIT = "{git: ../demo}"
OURS = OLD.replace("default_8\n", "ours\n")
ON_TOP = diff(OURS, OURS.replace("ours\n", "ours_again\n"))


def place(file, pattern, more=""):
    return f'{{file: {file}, pattern: "{pattern}"{more}}}'


def test_several_places_in_their_own_spellings(small):
    places = ", ".join(place(name, "V={version}") for name in "abc")
    small.write({"a": "V=1.9\n", "b": "V=v1.9\n", "c": "V=1_9\n"} | settings(entry(version=f"[{places}]")))
    assert small.run("refresh").status == 0
    assert [small.read(name) for name in "abc"] == ["V=1.10\n", "V=v1.10\n", "V=1_10\n"]


def test_a_place_that_someone_left_behind(small):
    small.write({"patches/series": "", "a": "V=1.10\n", "b": "V=1.9\n"})
    small.write(settings(entry(version=f"[{place('a', 'V={version}')}, {place('b', 'V={version}')}]")))
    ran = small.run("check")
    assert (ran.status, "b, line 1 is still on 1.9" in ran.out) == (1, True)
    assert (small.run("refresh").status, small.read("b")) == (0, "V=1.10\n")
    assert "is on 1.10 already" in small.write({"a": "V=1.9\n"}).run("refresh", "--to", "1.9").err


def test_identical_lines_move_when_asked(small):
    pin = place("build", "VERSION={version}", ", every: true")
    small.write({"build": "VERSION=1.9\nVERSION=1.9\n"} | settings(entry(version=pin)))
    assert (small.run("refresh").status, small.read("build")) == (0, "VERSION=1.10\nVERSION=1.10\n")


@pytest.mark.parametrize("moved_by_hand", [False, True])
def test_several_checksums(small, archives, tmp_path, moved_by_hand):
    def files(archive):
        return {kind: f"SUM={hashlib.new(kind, archive).hexdigest()}\n" for kind in ("sha1", "sha512")}

    checksums = f"    checksum: [{place('sha1', 'SUM={checksum}')}, {place('sha512', 'SUM={checksum}')}]\n"
    upstream = f'{{archive: "{tmp_path.as_uri()}/demo-{{version}}.tar.gz"}}'
    small.write(files(archives[0]) | settings(entry(upstream=upstream, more=checksums))).commit()
    if moved_by_hand:
        assert small.edit("patchbot.yaml", '"1.9"', '"1.10"').commit().run("check", "--pinned").status == 1
    assert small.run("refresh", "--to", "1.10").status == 0
    assert {name: small.read(name) for name in ("sha1", "sha512")} == files(archives[1])


def test_a_commit_in_another_file(small, commits):
    commit = f"    commit: {place('rev', '{commit}')}\n"
    small.write({"rev": commits[0]} | settings(entry(upstream=GIT, more=commit)))
    assert (small.run("refresh").status, small.read("rev")) == (0, commits[1])
    ran = small.write({"rev": "abc123" * 6 + "abcd"}).run("refresh")
    assert (ran.status, "rev, line 1 is at commit abc123abc123, but 1.10 is" in ran.err) == (2, True)


@pytest.mark.parametrize("key", ["version: " + place("rev", "{version}"), "commit: " + place("rev", "{commit}")])
def test_a_commit_alone_moves_on_to_the_next_release(small, commits, key):
    small.write({"rev": commits[0] + "\n"} | settings(entry(version="", upstream=GIT, more=f"    {key}\n")))
    small.edit("patchbot.yaml", "    version: \n", "")
    ran = small.run("refresh", "--json")
    assert (ran.status, ran.series[0]["to"], small.read("rev")) == (0, "1.10", commits[1] + "\n")
    assert small.run("refresh", "--to", "1.10", "--json").series[0]["files"] == []


def test_a_followed_branch(small, upstream, commits):
    tip = upstream.write({"f.txt": "# More\n" + NEW}).commit().git("rev-parse", "HEAD").strip()
    small.write(settings(entry(version=f'"{commits[0]}"', upstream="{git: ../demo, branch: main}")))
    assert (small.run("refresh").status, small.read("patches/series")) == (0, "moves.patch\n")
    assert tip in small.read("patchbot.yaml")


@pytest.fixture
def with_submodule(small, upstream, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    small.write(settings(entry(version="{submodule: src}", upstream=""))).commit()
    small.git("submodule", "add", "../demo", "src")
    small.git("-C", "src", "checkout", "v1.9")
    return small.commit()


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_submodule_moves(with_submodule, commits, checked_out):
    if not checked_out:
        with_submodule.git("submodule", "deinit", "src")
    assert with_submodule.run("refresh").status == 0
    with_submodule.git("commit", "--all", "--message=Update")
    assert with_submodule.git("rev-parse", "HEAD:src").strip() == commits[1]
    assert with_submodule.read("patches/series") == "moves.patch\n"


def test_refresh_makes_the_commits(with_submodule, commits):
    with_submodule.write({"patchbot.yaml": with_submodule.read("patchbot.yaml") + "commits: {signoff: true}\n"})
    assert with_submodule.commit().write({"notes": "Mine\n"}).run("refresh", "--commit").status == 0
    drop, bump = with_submodule.git("log", "-2", "--format=%B%x00").split("\0")[:2]
    assert (bump.strip().splitlines()[0], drop.splitlines()[0]) == ("Update demo to 1.10", "Drop 1 patch from demo")
    assert "Signed-off-by: " in drop
    assert with_submodule.git("rev-parse", "HEAD~:src").strip() == commits[1]
    assert with_submodule.git("status", "--porcelain") == "?? notes\n"


def test_refresh_commits_nothing_of_a_persons(small):
    before = small.commit().edit("patches/series", "moves", "# Ours\nmoves").files()
    ran = small.run("refresh", "--commit")
    assert (ran.status, "patches/series has uncommitted changes" in ran.err, small.files()) == (2, True, before)


def test_a_submodule_fetches_a_release_that_it_lacks(with_submodule, upstream):
    upstream.write({"f.txt": "# More\n" + NEW}).commit().git("tag", "v1.11")
    assert with_submodule.run("refresh").status == 0
    assert with_submodule.read("src/f.txt") == "# More\n" + NEW


def test_edits_in_a_submodule_are_never_lost(with_submodule):
    before = with_submodule.write({"src/f.txt": OURS}).files()
    ran = with_submodule.run("refresh")
    assert (ran.status, with_submodule.files()) == (3, before)
    assert "cannot move the submodule src" in ran.err


def test_a_submodule_that_someone_else_moved(with_submodule):
    with_submodule.git("-C", "src", "checkout", "v1.10")
    ran = with_submodule.commit().run("refresh", "--json")
    assert (ran.status, ran.statuses) == (0, {"moves.patch": "offset", "taken.patch": "upstreamed"})


def test_a_submodule_beside_a_version_is_not_left_behind(with_submodule, commits):
    with_submodule.write(settings(entry(upstream=GIT))).commit()
    assert with_submodule.run("refresh").status == 0
    assert with_submodule.git("-C", "src", "rev-parse", "HEAD").strip() == commits[1]


def test_one_patch_file_and_its_drop(small):
    small.write(settings(entry(path="patches/taken.patch")))
    assert small.run("refresh", "--json").statuses == {"taken.patch": "upstreamed"}
    ran = small.run("check", "--json")
    assert (ran.status, ran.statuses, small.read("patches/moves.patch")) == (0, {}, MOVES)


def test_a_glob_that_matches_nothing_is_an_error(small):
    assert small.write(settings(entry(path="patches/dmeo-*.patch"))).run("check").status == 2


@pytest.mark.parametrize(
    "lines",
    [
        ["patches:\n", "  - own/demo-z.patch\n", "  - own/demo-taken.patch\n", "  - own/demo-a.patch\n"],
        ["# own/demo-a.patch\n", "git apply own/demo-z.patch\n", 'git apply "$P/demo-taken.patch"\n', "x demo-a.patch"],
        [
            "RUN cd x \\\n",
            " && patch <demo-z.patch \\\n",
            " && patch <demo-taken.patch \\\n",
            " && patch <demo-a.patch\n",
        ],
        ["\ufeffpatches:\r\n", "- demo-z\r\n", "- demo-taken\r\n", "- demo-a\r\n"],
    ],
)
def test_the_list_gives_the_order_and_loses_a_line(small, lines):
    patches = {"demo-z": MOVES, "demo-a": ON_TOP, "demo-taken": TAKEN, "demo-unused": MOVES, "other": MOVES}
    small.write({f"own/{name}.patch": content for name, content in patches.items()} | {"build": "".join(lines)})
    ran = small.write(settings(entry(path="own/demo-*.patch", more="    listed_in: build\n"))).run("refresh", "--json")
    assert (ran.status, list(ran.statuses)) == (0, ["demo-z.patch", "demo-taken.patch", "demo-a.patch"])
    assert "demo-unused.patch" in ran.series[0]["notes"][0]
    assert small.read("build") == "".join(line for line in lines if "taken" not in line)


def test_a_listed_patch_that_is_missing(small):
    small.write({"build": "- patches/moves.patch\n- patches/gone.patch\n"})
    ran = small.write(settings(entry(more="    listed_in: build\n"))).run("check", "--json")
    assert ran.statuses == {"moves.patch": "offset", "gone.patch": "broken"}


def test_line_numbers_alone_are_left_when_asked(small):
    assert small.write(settings(entry(more="    renumber: false\n"))).run("refresh").status == 0
    assert small.read("patches/moves.patch") == MOVES


def test_check_fails_on_fuzz_that_the_build_refuses(small):
    small.write({"up/1.9/f.txt": OLD.replace("default_5\n", "changed\n")})
    assert small.run("check", "--pinned").status == 0
    assert small.write(settings(entry(more="    applied_with: git apply\n"))).run("check", "--pinned").status == 1


def test_white_space_that_the_build_ignores(small):
    small.write({"up/1.9/f.txt": OLD.replace("\n", "\r\n")})
    for ignores, status in [("false", 1), ("true", 0)]:
        more = f"    applied_with: git apply\n    ignore_whitespace: {ignores}\n"
        assert small.write(settings(entry(more=more))).run("check", "--pinned").status == status


def test_series_that_share_a_pin_move_to_one_release_in_one_plan(small, tmp_path):
    pin = place("VERSION", "{version}")
    held_back = entry("more", "more", pin, more="    releases: {ignore: ['1.11']}\n")
    small.write({"VERSION": "1.9\n", "more/a.patch": MOVES, "alone/a.patch": MOVES, "up/1.11/f.txt": NEW})
    tree = folder_tree(small.write(settings(entry(version=pin), entry("alone", "alone"), held_back)).root)
    together, alone = groups(track(tree, load_settings(tree)))
    assert [[one.name for one in group] for group in (together, alone)] == [["demo", "more"], ["alone"]]
    plan, results = combine(rebase_all(together, Context(tree, Access(tmp_path)), Request()))
    assert [result.report.to for result in results] == ["1.10", "1.10"]
    assert [sorted(edit.path for edit in step.edits) for step in plan.steps] == [
        ["VERSION", "patches/moves.patch"],
        ["patches/series", "patches/taken.patch"],
        ["more/a.patch"],
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [(r"^(a|a|aa)+\1= {version}", "takes more than the limit"), ("((a{999}){999}){999}(.)", "too large")],
)
def test_a_pattern_cannot_run_for_ever(small, monkeypatch, pattern, message):
    monkeypatch.setattr("patchbot.project.locations.MAX_SECONDS", 0.05)
    small.write({"build": "a" * 99 + "!= 1.9\n"} | settings(entry(version=f"{{file: build, pattern: '{pattern}'}}")))
    ran = small.run("check")
    assert (ran.status, message in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("checksum: {submodule: src}", "`submodule` goes under `version` or `commit`"),
        ("commit: [{file: a}]", "`pattern` is missing"),
        ("commit: {submodule: src, file: a}", "either `submodule`, or `file` and `pattern`"),
    ],
)
def test_a_place_that_is_set_wrongly(small, line, message):
    assert message in small.write(settings(entry(more=f"    {line}\n"))).run("check").err


@pytest.mark.parametrize("line", ["NAMES='moves taken'\n", "apply moves taken\n"])
def test_a_line_that_lists_several_patches_is_left_to_a_person(small, line):
    small.write({"build": line} | settings(entry(more="    listed_in: build\n")))
    assert (small.run("refresh").status, small.read("build"), small.read("patches/taken.patch")) == (1, line, TAKEN)


def test_series_on_one_pin_may_both_change_the_line_beside_a_dropped_one(small):
    pin = '{file: Makefile, pattern: "VERSION = {version}"}'
    (small / "patches/moves.patch").rename(small / "moves.patch")
    files = {"Makefile": "P += patches/taken.patch\nVERSION = 1.9\n", "patches/series": "taken.patch\n"}
    small.write(settings(entry(version=pin), entry("two", "moves.patch", pin)) | files).commit()
    assert (small.run("refresh").status, small.read("Makefile")) == (0, "VERSION = 1.10\n")


def test_a_dropped_patch_leaves_the_names_in_path(small):
    small.write(settings(entry(path='"patches/{moves,taken}.patch"'))).run("refresh")
    assert 'path: "patches/moves.patch"' in small.read("patchbot.yaml")


def test_a_series_whose_one_file_was_dropped_says_so(small):
    assert small.write(settings(entry(path="patches/taken.patch"))).run("refresh").status == 0
    ran = small.run("check")
    assert (ran.status, "No patch matches patches/taken.patch" in ran.out) == (0, True)


def test_a_build_number_in_a_tag_with_a_prefix(small, upstream):
    for version, build in ("1.9", 8), ("1.10", 10):
        upstream.git("tag", f"jdk-17.0.2+{build}", f"v{version}")
    ran = small.write(settings(entry(version='"17.0.2+8"', upstream="{git: ../demo}"))).run("check")
    assert "17.0.2+8 -> 17.0.2+10" in ran.out
