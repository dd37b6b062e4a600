import re

import pytest

from tests.cli.packaging import MOVES, OLD, diff, entry, settings

EXAMPLE = {
    "destdir.patch": "offset",
    "bug-address.patch": "fuzz",
    "label-overflow.patch": "upstreamed",
    "private-history.patch": "merged",
    "settings-in-etc.patch": "conflict",
}


def test_reports_the_example_and_writes_nothing(example):
    before = example.files()
    ran = example.run("check", "--json")
    assert (ran.status, ran.statuses) == (1, EXAMPLE)
    assert {"name": "tally", "from": "1.0", "to": "1.1", "error": None}.items() <= ran.series[0].items()
    hunk = {
        "file": "Makefile",
        "number": 1,
        "line": 8,
        "offset": 2,
        "fuzz": 0,
        "placed": {"file": "Makefile", "line": 8},
    }
    assert hunk.items() <= ran.series[0]["patches"][0]["hunks"][0].items()
    assert example.files() == before


def test_the_table_has_the_drift_the_conflict_and_the_next_command(example):
    out = example.run("check").out
    assert out.startswith("tally 1.0 -> 1.1: 1 offset, 1 fuzz, 1 merged, 1 upstreamed, 1 conflict\n")
    assert re.search(r"^destdir.patch +offset +\+2 ", out, re.MULTILINE)
    assert re.search(r"old code +upstream now, files.c:\d+ +with our patch", out)
    assert re.search(r'/usr/local/etc/tally.conf";.*tallyrc";.*"/etc/tally.conf";', out)
    assert "found at main.c:" in out
    assert "\nNext: patchbot refresh tally --to 1.1\nTo take a suggestion: patchbot refresh tally" in out


def test_leads_with_what_gnu_patch_would_misplace(small):
    twin = "[first]\nlisten = yes\nport = 1\nhost = a\ntls = off\nuser = b\ngroup = c\nmode = 7\n"
    old = twin + "\n" + twin.replace("first", "second")
    small.write({"up/1.9/f.txt": old, "up/1.10/f.txt": old.replace("tls = off", "tls = auto", 1)})
    small.write({"patches/series": "moves.patch\n", "patches/moves.patch": diff(old, old.replace("off", "on", 1))})
    assert re.fullmatch(r"Warning: GNU patch accepts .*: moves.patch", small.run("check").out.splitlines()[1])


@pytest.mark.parametrize(("threshold", "status"), [("offset", 1), ("fuzz", 0), ("conflict", 0)])
def test_fail_on(small, threshold, status):
    assert small.write({"patches/series": "moves.patch\n"}).run("check", "--fail-on", threshold).status == status


def test_pinned(example):
    ran = example.run("check", "--pinned", "--json")
    assert (ran.status, set(ran.statuses.values())) == (0, {"clean"})


def test_from_a_subfolder(example):
    assert example.run("check", "--json", folder="patches/upstream").statuses == EXAMPLE


def test_from_flags_alone(small, tmp_path):
    (small / "patchbot.yaml").unlink()
    expected = {"moves.patch": "offset", "taken.patch": "upstreamed"}
    flags = ["check", "--json", "--from", "1.9"]
    assert small.run(*flags, "--path", "patches", "--directory", "up/{version}").statuses == expected
    assert (
        small.run(*flags, "--path", ".", "--directory", small / "up/{version}", folder="patches").statuses == expected
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_series_failing_does_not_stop_the_others(small, jobs):
    small.write(settings(entry("lost", version="0.1"), entry(), entry("nowhere", path="absent")))
    ran = small.run("check", "--json", "--jobs", jobs)
    assert ran.status == 2
    assert [(one["name"], len(one["patches"])) for one in ran.series] == [("lost", 0), ("demo", 2), ("nowhere", 0)]
    assert "up/0.1" in ran.series[0]["error"]
    assert "patchbot: nowhere: There is no folder of patches and no recipe with patches at absent" in ran.err


def test_an_unreachable_upstream(small, tmp_path):
    ran = small.write(settings(entry(upstream=f"{{git: 'file://{tmp_path}/gone.git'}}"))).run("check")
    assert ran.status in (2, 3)
    assert "gone.git" in ran.err


def test_a_mistyped_series(small):
    assert small.run("check", "dmeo") == (2, "", "patchbot: There is no series named dmeo. Did you mean demo?\n")


def test_bad_patches_are_broken_and_the_rest_goes_on(small, tmp_path):
    (tmp_path / "outside.patch").write_text(MOVES)
    (small / "patches/link.patch").symlink_to(tmp_path / "outside.patch")
    bad = ["missing.patch", "page.patch", "../../outside.patch", "link.patch"]
    small.write({"patches/series": "\n".join([*bad, "moves.patch"]), "patches/page.patch": "<html>Sign in</html>\n"})
    ran = small.run("check", "--json")
    assert (ran.status, ran.statuses) == (1, dict.fromkeys(bad, "broken") | {"moves.patch": "offset"})


def test_a_patch_that_is_listed_twice(small):
    ran = small.write({"patches/series": "moves.patch\nmoves.patch\n"}).run("check", "--json")
    assert [patch["status"] for patch in ran.series[0]["patches"]] == ["offset", "broken"]
    assert "listed twice" in ran.series[0]["patches"][1]["reason"]


def test_escapes_and_markup_stay_text_and_names_stay_whole(small):
    name = "[red]\x1b[2J" + "long-" * 40 + ".patch"
    patch = diff(OLD, OLD.replace("default_20\n", "\x1b]0;title\x07[bold]\n"))
    small.write({"patches/series": name, f"patches/{name}": patch})
    for arguments in (["check"], ["check", "--verbose"], ["refresh", "--dry-run", "--drop", name]):
        out = small.run(*arguments).out
        assert "\x1b" not in out
        assert name.replace("\x1b", "\\x1b") in out
    assert "\\x1b]0;title\\x07[bold]" in small.run("check").out


def test_verify(small):
    small.write(settings(entry(more="    verify: '! grep heading f.txt'\n")))
    assert small.run("check", "--json").series[0]["verify"] is None
    ran = small.run("check", "--json", "--verify")
    assert (ran.status, ran.series[0]["verify"]["outcome"]) == (1, "regressed")
    assert "Verify: regressed" in small.run("check", "--verify").out
