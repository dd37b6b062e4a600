import pytest
from msgspec.structs import replace

from patchbot.engine import carry
from patchbot.reasons import Why
from patchbot.render import advice, folding, terminal
from patchbot.report import Doubt, Place, Suggestion
from patchbot.series import Tolerance
from tests.engine.samples import READ
from tests.engine.world import Releases, diff, edit, numbered, rebase, series_of
from tests.render.reports import OLD, amended, as_html, printed, report_on

LONG = numbered(400)


def ours(*numbers, source=LONG, word="ours"):
    return edit(source, *(text for n in numbers for text in (f"statement_{n}(", f"{word}_{n}(")))


def long_series(new):
    return report_on(new, *(ours(number) for number in range(10, 400, 10)), old=LONG)


def test_what_needs_a_person_comes_first_and_the_rest_is_counted():
    report = long_series(ours(300, word="theirs"))

    out = printed(terminal.show_report, report, width=80)

    assert out.splitlines()[3].split()[:2] == ["30.patch", "conflict"]
    assert "and 38 clean, which --verbose lists" in out
    assert "29.patch" not in out
    assert "29.patch" in printed(terminal.show_report, report, width=80, verbose=True)


def test_drift_that_the_build_refuses_is_named():
    report = long_series(edit(LONG, "statement_385();\n", "statement_385();\nmore();\n"))
    strict = replace(report, series=replace(report.series, tolerance=Tolerance(offset=0)))

    assert "39.patch" not in printed(terminal.show_report, report)
    assert "39.patch" in printed(terminal.show_report, strict)
    assert "The build would refuse 1 patch" in printed(terminal.show_report, strict)


def test_hunks_that_are_fine_are_a_count_and_each_failed_one_has_its_reason():
    report = report_on(ours(20, 30, word="theirs"), ours(*range(10, 400, 10)), old=LONG)

    for shown in (printed(terminal.show_report, report), as_html(report)):
        assert "37 other hunks are fine." in shown
        assert "main.c #2-3" in shown


@pytest.mark.parametrize("width", [40, 80, 200])
@pytest.mark.parametrize("verbose", [False, True])
def test_excerpts_fit_and_mark_what_was_removed(width, verbose):
    old = OLD.replace("statement_20()", f"statement_20({'argument, ' * 3}last)")
    report = report_on(old.replace("last", "theirs"), edit(old, "last", "ours", "statement_21();\n", ""), old=old)

    out = printed(terminal.show_report, report, width=width, verbose=verbose)

    assert max(map(len, out.splitlines())) <= width
    assert "- statement_21();" in out
    assert "+ statement_20(" in out


def test_a_minified_line_is_shown_from_where_it_differs():
    old = "a(1);" * 20_000 + "limit(1);" + "b(2);" * 20_000 + "\n"
    report = report_on(old.replace("limit(1)", "limit(2)"), old.replace("limit(1)", "limit(3)"), old=old)

    out = printed(terminal.show_report, report, width=80)

    assert "limit(2)" in out
    assert "limit(3)" in out
    assert len(out) < 3000


def test_advice_names_what_keeps_it_from_being_proof_once():
    fix = "\tfirst_check(a);\n\tsecond_check(b);\n\tthird_check(c);\n\trc = fill"
    new = edit(READ, "\trc = fill", fix.replace("third_check(c)", "third_check(c, 1)"))
    report, _ = rebase({"m.c": READ}, {"m.c": new}, diff(READ, edit(READ, "\trc = fill", fix), "m.c"))

    row = next(line for line in printed(terminal.show_report, report, width=300).splitlines() if "superseded  " in line)

    assert row.rstrip().endswith("but lacks `third_check(c);` where the patch puts it.")


def suggested(result):
    new = ours(20, word="theirs")
    suggestion = Suggestion(Why.MADE_BY_COMMAND.of("tool"), diff(new, result(new)).encode())
    return amended(report_on(new, ours(10, 20, 30), old=LONG), suggestion=suggestion)


def test_a_suggestion_is_a_diff_of_the_hunks_that_it_changes():
    report = suggested(lambda new: ours(10, 30, source=new).replace("theirs_20", "both_20"))

    out, html = printed(terminal.show_report, report), as_html(report)

    assert "- theirs_20();\n    + both_20();" in out
    assert "-theirs_20();\n+both_20();" in html
    assert "This stands in for main.c #2. The edits of 2 other hunks stay as they are." in out
    assert "ours_10" not in out + html
    assert "ours_10" in printed(terminal.show_report, report, verbose=True)
    assert advice.after_refresh(report)[0][1] == "patchbot refresh demo --to new --accept 1.patch"


def test_a_suggestion_cannot_hide_that_it_loses_a_hunk():
    assert "It leaves out main.c #2-3." in printed(terminal.show_report, suggested(lambda new: ours(10, source=new)))


def test_a_suggestion_does_not_repeat_the_files_that_the_patch_creates():
    old = OLD.replace("statement_5(", "open_at(0666, ")
    patch = "--- /dev/null\n+++ b/extra.c\n@@ -0,0 +1 @@\n+int extra;\n" + diff(old, old.replace("0666", "0600"))
    releases = Releases(old={"main.c": old}, new={"main.c": old.replace("open_at", "open_in")})
    report = carry(series_of(patch), "new", releases)

    brief, verbose = (printed(terminal.show_report, report, verbose=verbose) for verbose in (False, True))

    assert "open_in(0600" in brief
    assert ("b/extra.c" in brief, "b/extra.c" in verbose) == (False, True)


def troubled_series(count):
    """Every other patch has a conflict with a suggestion, and the rest are clean, with doubts."""
    numbers = range(10, 10 * count + 1, 10)
    old = edit(LONG, *(text for n in numbers for text in (f"statement_{n}()", f"statement_{n}(root, 0666)")))
    new = edit(old, *(text for n in numbers[::2] for text in (f"_{n}(root", f"_{n}(base")))
    report = report_on(new, *(edit(old, f"_{n}(root, 0666", f"_{n}(root, 0600") for n in numbers), old=old)
    doubts = (Doubt(Why.EXACT, Place("src/other.c", 7), b"theirs();"),)
    return replace(report, patches=tuple(one if one.pending else replace(one, doubts=doubts) for one in report.patches))


@pytest.mark.parametrize("width", [80, terminal.UNWRAPPED])
def test_a_long_report_is_folded_and_still_names_all_that_needs_a_person(width):
    report = troubled_series(38)

    out = printed(terminal.show_report, report, width=width)

    rows = [line.split()[:2] for line in out.splitlines()]
    assert len(rows) <= folding.ALL_LINES + len(report.patches) + 12
    assert all([patch.patch.name, "conflict*"] in rows for patch in report.pending)
    assert "+ statement_10(base, 0600);" in out
    assert "statement_370" not in out
    assert "38.patch: other.c:7" in out
    assert "patchbot check demo --to new --show PATCH" in out
    assert "+ statement_370(base, 0600);" in printed(terminal.show_report, report, width=width, verbose=True)
    assert advice.accepting(report) == [("To take a suggestion", "patchbot refresh demo --to new --accept PATCH")]


def test_a_small_series_is_never_folded(monkeypatch):
    monkeypatch.setattr(folding, "ALL_LINES", 1)

    out = printed(terminal.show_report, troubled_series(8), width=80)

    assert (out.count("Suggestion:"), out.count("Doubt:"), "*" in out) == (4, 4, False)


@pytest.mark.parametrize("strip", [1, "guess"])
def test_a_suggestion_names_the_releases_file_and_always_its_line(strip):
    path, old = "very/" * 20 + "deep.c", OLD.replace("statement_15(", "open_at(0666, ")
    series = series_of(diff(old, old.replace("0666", "0600"), path))
    series = replace(series, patches=(replace(series.patches[0], strip=strip),))
    report = carry(series, "new", Releases(old={path: old}, new={path: old.replace("open_at", "open_in")}))

    assert f"@ {path}:12\n" in printed(terminal.show_report, report)
    narrow = next(line for line in printed(terminal.show_report, report, width=80).splitlines() if "@ " in line)
    assert (narrow.startswith("    @ …"), narrow.endswith("/deep.c:12"), len(narrow)) == (True, True, 80)
