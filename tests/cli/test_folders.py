import codecs
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchbot.project.config import load_settings
from patchbot.rebase import track
from patchbot.recipes import SYSTEMS, matches, quilt, systems_for
from patchbot.recipes.text import as_text
from patchbot.upstream import folder_tree
from tests.cli.packaging import MOVES, RELEASES, TAKEN, entry, settings


def tracked(repository):
    tree = folder_tree(repository.root)
    return [one.series for one in track(tree, load_settings(tree))]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a.patch", ("a.patch", 1, False, "")),
        ("  a.patch\t-p0  # why", ("a.patch", 0, False, "")),
        ("a.patch -R -p 2 -d src", ("a.patch", 2, True, "src")),
        ("bug#12.patch", ("bug#12.patch", 1, False, "")),
        ("01 - größere Puffer.patch -p0", ("01 - größere Puffer.patch", 0, False, "")),
        ("use -O2.patch", ("use -O2.patch", 1, False, "")),
    ],
)
def test_series_lines(small, line, expected):
    (series,) = tracked(small.write({"patches/series": f"# Heading\n\n{line}\n", f"patches/{expected[0]}": MOVES}))
    assert [(patch.name, patch.strip, patch.reverse, patch.directory) for patch in series.patches] == [expected]
    assert series.patches[0].content == MOVES.encode()


def test_an_option_that_would_change_the_result_is_not_ignored(small):
    (series,) = tracked(small.write({"patches/series": "moves.patch -l\n"}))
    assert series.patches[0].problem == "patches/series, line 1: the option -l is not supported."


@pytest.mark.parametrize("content", [b"# Ours\rmoves.patch\r", "moves.patch\n".encode("utf-16")])
def test_a_series_file_that_would_be_misread_is_refused(small, content):
    ran = small.write({"patches/series": content}).run("refresh")
    assert ran.status == 2
    assert "patches/series, line 1: save it as UTF-8, with LF or CRLF" in ran.err


def test_an_untidy_bare_folder(empty):
    files = {"20-no-suffix": MOVES, "10-first.patch": TAKEN, "30-damaged.patch": "<html>", "apply.sh": "patch -p1\n"}
    aside = {"README": f"Like so:\n{MOVES}", "40.patch.disabled": MOVES, "10-first.patch~": TAKEN, "old/a.patch": MOVES}
    (series,) = tracked(empty.write(settings() | {f"patches/{name}": text for name, text in (files | aside).items()}))
    assert [patch.name for patch in series.patches] == ["10-first.patch", "20-no-suffix", "30-damaged.patch"]
    assert series.notes[0].endswith(": 10-first.patch~, 40.patch.disabled, README, apply.sh, old/a.patch.")


def test_unlisted_files_are_named(small):
    (series,) = tracked(small.write({"patches/series": "moves.patch\n"}))
    assert series.notes == ("Ignored (not listed in patches/series): taken.patch.",)


def test_a_folder_outlives_its_last_patch(empty):
    assert empty.write(RELEASES | settings() | {"patches/taken.patch": TAKEN}).run("refresh").status == 0
    ran = empty.run("check", "--json")
    assert (ran.status, ran.statuses) == (0, {})


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("boards/*/patches", ["demo/boards/a/patches", "demo/boards/b/patches"]),
        ("'**/patches'", ["demo/boards/a/patches", "demo/boards/b/patches", "demo/boards/c/rev2/patches"]),
        ("boards/a/*", ["demo"]),
    ],
)
def test_globs(empty, glob, names):
    boards = {f"boards/{board}/patches/a.patch": MOVES for board in ("a", "b", "c/rev2", ".hidden")}
    assert [series.name for series in tracked(empty.write(boards | settings(entry(path=glob))))] == names


def test_every_system_is_there():
    systems = [import_module(f"patchbot.recipes.{name}") for name in SYSTEMS]
    assert [system.__name__ for system in systems_for(["a.spec"])] == [
        "patchbot.recipes.rpm",
        "patchbot.recipes.folder",
    ]
    assert all(callable(getattr(system, name)) for system in systems for name in ("discover", "recognises", "read"))


@given(st.lists(st.sampled_from([b"a", b"b", b" ", b"#", b"-p1", b"\n", b"\r\n", b"\xff", b"\xef\xbb\xbf", b"\x0c"])))
def test_removing_an_entry_leaves_the_others(pieces):
    content = b"".join(pieces)
    text = as_text("series", content)
    assert quilt.without(text, []) == content
    rest = as_text("series", quilt.without(text, ["a"]))
    if not content.removeprefix(codecs.BOM_UTF8).count(codecs.BOM_UTF8):  # Another could move to the start.
        assert [one.name for one in quilt.entries(rest)] == [one.name for one in quilt.entries(text) if one.name != "a"]


def test_archives_beside_the_patches_are_not_read(small):
    (small / "patches/series").unlink()
    ran = small.write({"patches/source.tar": MOVES.replace("ours", "theirs")}).run("check", "--json")
    assert list(ran.statuses) == ["moves.patch", "taken.patch"]
    assert "source.tar" in ran.series[0]["notes"][0]


@pytest.mark.parametrize(
    ("path", "glob", "expected"),
    [
        ("a/b", "a/**/b", True),
        ("a/b/c", "a/**", True),
        ("a", "a/**", False),
        ("a/.git/b", "**/b", False),
        ("a/.hidden/b", "**/.*/b", True),
        pytest.param("a/" * 40 + "b", "**/" * 40 + "c", False, id="not exponential"),
    ],
)
def test_double_stars(path, glob, expected):
    assert matches(path.split("/"), glob.split("/")) is expected
