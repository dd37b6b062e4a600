"""Giving up indexes and contents must change no result."""

import pytest

from patchbot.engine.lines.sought import SoughtLines
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import MAX_RECENT, Stack
from patchbot.upstream import folder_tree
from tests.upstream import sources
from tests.upstream.sources import tar, write


@pytest.mark.parametrize("source", ["folder", "searched folder", "archive"])
def test_files_read_the_same_after_others_have_taken_their_room(tmp_path, monkeypatch, source):
    monkeypatch.setattr("patchbot.engine.lines.text.MAX_INDEXED", 0)
    monkeypatch.setattr("patchbot.engine.patching.release.MAX_UNPACKED", 0)
    files = {f"{number}.c": b"first\n  line %d\n" % number for number in range(10)}
    write(tmp_path, files)
    (tmp_path / "1.0").write_bytes(tar(files, "gz"))
    archive = sources.release(archive=f"{tmp_path.as_uri()}/{{version}}")
    release = Release(archive if source == "archive" else folder_tree(tmp_path))
    release.fetch(files, searching=source != "folder")
    first = release.get("0.c")
    edited = first.edited([LineEdit(0, 1, (b"changed\n",))])
    assert [release.get(path).count(b"first") for path in files] == [1] * 10
    assert not {"lines", "index"} & {*vars(first), *vars(edited)}
    assert (first.has_line(b"line 0"), first.has_line(b"line")) == (True, False)
    assert edited.same_as(FileText(b"changed\n  line 0\n"))
    assert (edited.places(b"line 0"), edited.size) == ([1], len(edited.content))


def test_each_stack_of_a_long_series_keeps_its_own_files():
    stacks, expected = [Stack(Release(None))], [{}]
    for number in range(3 * MAX_RECENT):
        files = {f"{number}.c": FileText(), f"{number // 3}.c": FileText() if number % 2 else None}
        stacks.append(stacks[-1].with_files(files))
        expected.append(expected[-1] | files)
        new = {path: text for path, text in files.items() if text is not expected[-2].get(path, False)}
        assert stacks[-1].since(stacks[-2]) == new
    for stack, files in zip(stacks, expected, strict=True):
        assert stack.changed == stack.since(stacks[0]) == {path: stack.get(path) for path in files} == files


@pytest.mark.parametrize("expected", [[], [b"one"], [b"one", b"two", b"three"]])
def test_lines_are_found_whether_or_not_they_were_expected(expected):
    texts = {"a": FileText(b" one\r\ntwo"), "b": FileText(b"one more\nthree\n"), "c": FileText(b"one\none\n")}
    sought = SoughtLines(expected)
    assert list(sought.holding(b"one", {"c": texts["c"]})) == ["c"]
    assert [list(sought.holding(key, texts)) for key in (b"one", b"two", b"more")] == [["a", "c"], ["a"], []]
    assert list(sought.sharing({b"one", b"two"}, 1, texts)) == (["a"] if b"two" in expected else list(texts))
