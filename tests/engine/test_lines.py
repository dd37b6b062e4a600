"""The shortcuts that a file's lines take must give the same answers as reading the file afresh."""

import random

import pytest

from patchbot.engine.language import language_of
from patchbot.engine.lines.statements import statements
from patchbot.engine.lines.text import FileText, LineEdit, lines_holding

LINES = [
    *(b"x = 1;\n", b"  y(x);\n", b"\n", b"}\n", b"int f() {\n", b"/* a\n", b"b */\n", b"/* c */\n", b's = "d\\\n'),
    *(b"#if A\n", b"#else\n", b"#endif\n", b"if x; then\n", b"fi\n", b"cat <<END\n", b"END\n", b'"""\n', b"'e'\n"),
    *(b"it's\n", b'"open\n', b"'open\\\n", b"`\n", b"?>\n", b"<?php\n"),
]


def versions(seed):
    """Of one file, each with the edits that make the next."""
    chance = random.Random(seed)
    lines = chance.choices(LINES, k=30)
    for _ in range(3):
        cuts = sorted(chance.choices(range(len(lines) + 1), k=4))
        edits = [LineEdit(*cuts[i : i + 2], tuple(chance.choices(LINES, k=chance.randrange(4)))) for i in (0, 2)]
        yield b"".join(lines), edits
        for start, end, added in reversed(edits):
            lines[start:end] = added


def answers(text, language):
    syntax, indexes = text.syntax(language), range(len(text))
    return (
        [(text.lines[i], text.keys[i : i + 3], syntax.inside(i), syntax.code(i), syntax.blocks(i)) for i in indexes],
        [(text.count(key), text.places(key), text.find([key, b"}"])) for key in map(bytes.strip, LINES)],
        (text.content, text.lines[-2:], list(text.lines_with(b"x")), list(map(text.scope_at, indexes))),
    )


@pytest.mark.parametrize("is_huge", [False, True])
@pytest.mark.parametrize("path", ["main.c", "run.sh", "main.py", "main.php", "unknown"])
def test_an_edited_or_huge_file_reads_as_a_fresh_one(monkeypatch, path, is_huge):
    language, series = language_of(path), [list(versions(seed)) for seed in range(60)]
    expected = [[answers(FileText(content), language) for content, _ in steps] for steps in series]
    if is_huge:
        monkeypatch.setattr("patchbot.engine.lines.text.HUGE", 0)
        monkeypatch.setattr("patchbot.engine.lines.huge.CHUNK", 20)
    for steps, wanted in zip(series, expected, strict=True):
        text = FileText(steps[0][0])
        for (_, edits), fresh in zip(steps, wanted, strict=True):
            assert answers(text, language) == fresh
            text = text.edited(edits)


@pytest.mark.parametrize("path", ["main.c", "run.sh", "main.py", "main.php", "unknown"])
def test_a_file_that_was_read_in_part_passes_on_the_right_part(path):
    language = language_of(path)
    for seed in range(200):
        steps = list(versions(seed))
        text = FileText(steps[0][0])
        for _, edits in steps:
            text.syntax(language).inside(seed % 20)
            text = text.edited(edits)
        assert answers(text, language) == answers(FileText(text.content), language)


def test_lines_are_found_by_a_part():
    assert lines_holding([b"a", b"c"], b"aa\nb\nxa\r\nc") == {b"aa", b"xa\r", b"c"}


@pytest.mark.parametrize(("path", "first"), [("run.sh", b"echo it's\n"), ("main.js", b"a = 'open\\\n")])
def test_added_lines_may_close_an_earlier_quote(path, first):
    edited, language = FileText(first + b"x\n").edited([LineEdit(1, 1, (b"'e'\n",))]), language_of(path)
    assert answers(edited, language) == answers(FileText(edited.content), language)


def test_a_line_of_only_a_backslash_is_no_statement():
    assert statements(FileText(b"a();\n\\\n"), 0, 2, language_of("main.js")) == [(0, b"a ( ) ;")]
