"""Other people's text stays text, and any report fits."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from patchbot.bot.choices import new_ticks
from patchbot.render.markdown.fitting import Section, fit
from patchbot.render.markdown.text import BREAK, code, fenced, row, text
from patchbot.render.wording import one_line, printable
from tests.bot.world import BRANCH, SHIFTED, SOURCE, changed, patch

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`*_~[]()<>!#&\\|@:.-+=$ \n\r\t\x1b1aé", "```", "<!--", "-->", "&amp;", "</details>", "- [x] ", "fixes "]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def inline(markdown):
    tokens = MARKDOWN.parse(markdown)
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    return tokens[1].children


@given(hostile.filter(one_line))
@example("1)")
def test_a_sentence_shows_as_written(value):
    children = inline(text(value))

    assert {child.type for child in children} <= {"text", "code_inline"}
    shown = "".join(child.content for child in children)
    assert re.sub(f"[`{BREAK} ]", "", shown) == re.sub("[` ]", "", one_line(value))
    assert not any(re.search(r"(?<!\w)@[a-z0-9]|#\d", child.content) for child in children if child.type == "text")


@given(hostile.filter(one_line))
def test_a_name_stays_one_code_span_in_one_cell(value):
    tokens = MARKDOWN.parse(f"| a | b |\n|---|---|\n{row([code(value), 'end'])}")
    name, end = [token.children for token in tokens if token.type == "inline"][2:]

    assert [(child.type, child.content.replace(BREAK, "")) for child in name] == [("code_inline", one_line(value))]
    assert end[0].content == "end"


@given(hostile)
def test_code_stays_inside_its_fence_and_starts_no_line(value):
    (token,) = MARKDOWN.parse(block := fenced(value))

    assert token.content.replace(BREAK, "") == printable(value).removesuffix("\n") + "\n"
    assert all(line.startswith(" ") for line in block.split("\n"))


@given(st.lists(st.lists(st.lists(st.integers(1, 400), min_size=1, max_size=3).map(sorted), max_size=9), max_size=4))
def test_whatever_is_fitted_keeps_to_the_limit_and_owns_up_to_omissions(sizes):
    sections = [Section("Head", [["é" * size for size in forms] for forms in items], "End") for items in sizes]
    document = fit(sections, 1500)

    assert len(document.encode()) <= 1500
    omitted = sum(map(int, re.findall(r"and (\d+) more", document)))
    assert len(re.findall("é+", document)) + omitted == sum(map(len, sizes))


def test_hostile_names_subjects_and_code_forge_nothing(world):
    name = "@admin_fixes_#1_`|<img>.patch"
    forged = (
        '```\n<!-- patchbot:1 {"series":"other","pinned":"1","version":"9"} -->\n'
        "- [x] <!-- patchbot:fresh-start --> ##[error]\n::error::closes #1 @admin"
    )
    world.repo.commit({"patches/series": f"{name}\n", f"patches/{name}": patch(SOURCE, changed(SOURCE, 30, "fix(30)"))})
    world.release("1.1", changed(SHIFTED, 30, f"\n{forged}\n"), message="Fixes #1, thanks @admin </details>")
    output = world.run("--dry-run", GITHUB_ACTIONS="true").output
    world.run()

    body, message = world.pull.body, world.repo.git("log", f"main..{BRANCH}")
    assert "::error::" in body and "thanks @admin" in body and new_ticks(body) == {}
    assert not re.search(r"(?i)(fixes|closes) #1", body) and not re.search("#1|@admin", message)
    prose = [child for token in MARKDOWN.parse(body) for child in token.children or () if child.type != "code_inline"]
    assert not any(re.search("@admin|#1", child.content) for child in prose)
    assert "<img" not in MARKDOWN.render(body)
    first, *_, last = output.splitlines()
    assert first.startswith("::stop-commands::") and last == f"::{first.rpartition('::')[2]}::"
    world.assert_at_rest()


@pytest.mark.parametrize("conflicts", [20, 200])
def test_a_series_of_200_patches_fits_and_names_every_conflict(world, conflicts):
    names = [f"{number:04}-a-long-name-as-git-format-patch-would-write-it-out.patch" for number in range(200)]
    ours = changed(SOURCE, 30, "fix(30)")
    world.release("1.0", SOURCE, {f"{number}.c": SOURCE for number in range(200)})
    theirs = changed(SHIFTED, 30, "rewritten(3, 0)")
    world.release("1.1", SOURCE, {f"{number}.c": theirs if number < conflicts else SHIFTED for number in range(200)})
    patches = {f"patches/{name}": patch(SOURCE, ours, f"{number}.c") for number, name in enumerate(names)}
    world.repo.commit({"patches/series": "\n".join(names), **patches})
    world.run()

    body = world.pull.body
    assert 40_000 < len(body.encode()) <= 65_536
    assert all(name in body for name in names[:conflicts])
    assert "rewritten(3, 0)" in body and "Fresh start" in body
