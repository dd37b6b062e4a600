"""Copies of a block that no function tells apart, and insertions that meet."""

import pytest

from tests.engine.plain import OLD
from tests.engine.world import edit, outcome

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
