from msgspec.structs import replace

from patchbot.plan import Plan
from patchbot.render import terminal
from patchbot.render.json import patch_entry
from patchbot.report import Doubt, Place
from tests.render.reports import OLD, amended, as_html, printed, report_on


def doubted(count=1, text=b"\tlock(<b>`[red]@state);\n"):
    report = report_on(OLD, OLD.replace("statement_5(", "ours("))
    doubts = (Doubt(report.patches[0].reason, Place("main.c", line + 1), text) for line in range(count))
    return amended(report, doubts=tuple(doubts))


def test_the_terminal_names_upstreams_change_even_for_a_clean_patch():
    out = printed(terminal.show_report, doubted())

    assert "1.patch" in out
    assert "main.c:1: lock(<b>`[red]@state);" in out


def test_markdown_keeps_upstreams_line_as_text():
    html = as_html(doubted())

    assert "<h3>Doubts</h3>" in html
    assert "<code>main.c:1</code>: <code>lock(&lt;b&gt;`[red]@state);</code>" in html


def test_many_doubts_are_counted():
    assert "<li>and 20 more</li>" in as_html(doubted(30))


def test_blockers_are_shown():
    blocker = "The checksum is still that of 1.0."

    assert f"Warning: {blocker}" in printed(terminal.show_plan, Plan(blockers=(blocker,)), written=True)
    assert f"<li>{blocker}</li>" in as_html(doubted(0), blockers=[blocker])


def test_a_blockers_diff_is_shown_as_one():
    blockers = ("COPYING changed.\n-MIT\n+```\n+<b>GPL</b>", "Another.")

    out, html = (
        printed(terminal.show_plan, Plan(blockers=blockers), written=True),
        as_html(doubted(0), blockers=blockers),
    )

    assert "COPYING changed.\n  -MIT\n  +```\n  +<b>GPL</b>\nWarning: Another." in out
    assert '<code class="language-diff">-MIT\n+```\n+&lt;b&gt;GPL&lt;/b&gt;\n</code>' in html
    assert "<li>Another.</li>" in html


def test_a_suggestion_shows_its_doubts():
    old = OLD.replace("statement_5(", "open_at(0666, ")
    report = report_on(old.replace("open_at", "open_in"), old.replace("0666", "0600"), old=old)
    suggestion = replace(report.patches[0].suggestion, doubts=doubted().patches[0].doubts)
    report = amended(report, suggestion=suggestion)

    assert "main.c:1: lock(<b>`[red]@state);" in printed(terminal.show_report, report)
    assert "<code>main.c:1</code>: <code>lock(&lt;b&gt;`[red]@state);</code>" in as_html(report)
    assert [doubt.line for doubt in patch_entry(report.patches[0]).suggestion.doubts] == [1]
