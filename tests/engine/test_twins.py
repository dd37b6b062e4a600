"""Copies of a block that no function tells apart, and insertions that meet."""

import pytest

from tests.engine.generated.languages import LANGUAGES
from tests.engine.plain import OLD
from tests.engine.world import diff, edit, outcome, rebase

STEPS = ("lock(dev);", "prepare(dev);", "len = header_len(dev);", "{}", "flush(dev);", "unlock(dev);", "done(dev);")
SHAPES = {
    "case": ("int handle(int op)\n{\n\tswitch (op) {\n", "\tcase {}:\n", "\t\t", "\t}\n}\n"),
    "comment": ("void handle(void)\n{\n", "\t/* {} */\n", "\t", "}\n"),
    "flat": ("", "# section {}\n", "", ""),
}


def blocks(shape, **bodies):
    head, heading, indent, tail = SHAPES[shape]
    block = heading + "".join(f"{indent}{step}\n" for step in STEPS)
    return head + "".join(block.format(name, body) for name, body in bodies.items()) + tail


@pytest.mark.parametrize("shape", ["case", "comment"])
def test_the_target_is_gone_and_its_twin_stays(shape):
    old = blocks(shape, READ="copy();", WRITE="copy();")
    status, _ = outcome(old, blocks(shape, READ="copy();", WRITE="fixed();"), blocks(shape, READ="copy();"))
    assert status == "conflict"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("new", [{"READ": "copy();", "WRITE": "theirs();"}, {"WRITE": "theirs();", "READ": "copy();"}])
def test_upstream_copies_the_block_and_edits_the_original(shape, new):
    status, _ = outcome(blocks(shape, WRITE="copy();"), blocks(shape, WRITE="fixed();"), blocks(shape, **new))
    assert status == "conflict"


def test_an_insertion_joined_to_a_replacement_meets_upstreams_insertion():
    patched, new = edit(OLD, "line 20\n", "ours 20\nunlock(dev);\n"), edit(OLD, "line 20\n", "line 20\nuse(dev);\n")
    assert outcome(OLD, patched, new)[0] == "conflict"


BODY = "prepare acquire transfer release finish"
FIXED = "prepare acquire release finish"
NAMED = ["c", "c-switch", "c-table", "javascript", "json", "make", "meson", "unknown", "xml"]


def carried(language, old, patched, new):
    """Each version is a pair of files, and a file gives its blocks' words by name. The patch is for the first."""
    language = LANGUAGES[language]

    def block(name, words):
        body = "".join(language.statement.replace("WORD", word) + "\n" for word in words.split())
        return language.block.replace("NAME", name).replace("BODY", body)

    def file(blocks):
        return language.file.replace("BLOCKS", "".join(map(block, blocks, blocks.values())))

    paths = language.path, f"other/{language.path}"
    before, after = (dict(zip(paths, map(file, files), strict=True)) for files in (old, new))
    report, files = rebase(before, after, diff(before[language.path], file(patched), language.path))
    return report.patches[0], files, lambda *files: dict(zip(paths, map(file, files), strict=True))


@pytest.mark.parametrize("language", NAMED)
def test_a_twin_with_the_fix_that_has_changed_places_with_ours_is_no_proof(language):
    old, new = ({"ours": BODY}, {"twin": BODY}), ({"twin": FIXED}, {"ours": BODY})
    report, files, tree = carried(language, old, {"ours": FIXED}, new)
    assert not report.dropped
    assert files == (tree({"twin": FIXED}, {"ours": FIXED}) if report.status.settled else tree(*new))


@pytest.mark.parametrize("language", NAMED)
@pytest.mark.parametrize(
    "new",
    [
        ({"twin": f"greet {BODY}"}, {}),
        ({}, {"twin": BODY, "rest": "one two"}),
    ],
    ids=["it-came-here", "it-stayed-there"],
)
def test_a_twin_from_another_file_does_not_stand_in_for_a_removed_block(language, new):
    old = {"ours": BODY, "rest": "one two"}, {"twin": BODY}
    assert carried(language, old, old[0] | {"ours": BODY.replace("prepare", "sanitize")}, new)[0].status == "conflict"


@pytest.mark.parametrize("language", NAMED)
def test_a_line_that_our_block_has_lost_is_not_removed_from_a_new_copy(language):
    old, new = ({"ours": BODY, "rest": FIXED}, {}), ({"ours": FIXED}, {"copy": BODY})
    _, files, tree = carried(language, old, old[0] | {"ours": FIXED}, new)
    assert files == tree(*new)


@pytest.mark.parametrize("language", ["c-table", "meson"])
def test_the_end_of_another_block_is_no_place_for_an_insertion(language):
    old = {"ours": "first check", "rest": BODY}, {}
    new = {"other": "second chuck", "rest": BODY}, {}
    assert carried(language, old, old[0] | {"ours": "first check sanitize"}, new)[0].status == "conflict"


def test_a_wrapper_that_keeps_the_old_name_in_another_file_does_not_end_proof():
    old, new = ({"ours": BODY}, {}), ({"ours_v2": FIXED}, {"ours": "forward"})
    assert carried("c", old, {"ours": FIXED}, new)[0].dropped


def test_a_block_that_left_is_told_from_its_copy_although_the_next_one_stayed():
    old = {"ours": "prepare acquire", "rest": "one two"}, {}
    fixed = {"ours": "prepare sanitize"}
    new = {"copy": "prepare acquire", "rest": "one two"}, fixed
    _, files, tree = carried("make", old, old[0] | fixed, new)
    assert files == tree(*new)


def test_the_next_blocks_heading_does_not_vouch_for_the_end_of_a_twin():
    old = {"ours": BODY, "next": "one two"}, {"twin": BODY}
    new = {}, {"twin": BODY, "next": "one two"}
    assert carried("yaml", old, old[0] | {"ours": f"{BODY} sanitize"}, new)[0].status == "conflict"


def test_a_blank_line_in_a_deleted_neighbours_place_sets_no_indentation():
    old = "app:\n    first: 1\n\n    last: 2\n"
    status, result = outcome(old, f"{old}    ours: 3\n", edit(old, "    last: 2\n", ""), "c.yaml")
    assert (status, result) == ("merged", "app:\n    first: 1\n\n    ours: 3\n")


@pytest.mark.parametrize("language", ["go", "c-switch", "meson"])
def test_a_removed_twin_does_not_make_up_for_a_line_that_our_block_still_has(language):
    body = "prepare lock transfer"
    old = {"first": body, "second": body, "ours": body}, {}
    new = {"first": body, "ours": "prepare wait transfer", "added": "greet lock"}, {}
    assert not carried(language, old, old[0] | {"ours": "prepare lock"}, new)[0].dropped
