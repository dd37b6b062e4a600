"""Code that leaves its file must not leave the fix behind."""

import pytest

from patchbot.engine import carry
from patchbot.report import Status
from tests.engine.world import Releases, diff, edit, series_of, text

OTHER = "int keep(void)\n{\n\treturn other(x);\n}\n"
OPEN = text("""
    int open_file(char *path)
    {
        resolve(path, full);
        note_access(full);
        fd = open(full, O_RDWR);
        return track(fd);
    }
""")
FIXED = edit(OPEN, "    fd =", "    check_owner(full);\n    fd =")
REWORKED = "int open_file(char *path)\n{\n    return openat2(dir, path, &how);\n}\n"


def status(old, patched, new, path="src/io.c", beside={}):  # noqa: B006
    releases = Releases(old={path: old, **beside}, new=new)
    return carry(series_of(diff(old, patched, path)), "new", releases).patches[0].status


@pytest.mark.parametrize("rest", [OTHER, ""], ids=["moved", "renamed"])
@pytest.mark.parametrize(("copy", "alone"), [(OPEN, Status.MERGED), (FIXED, Status.UPSTREAMED)])
def test_a_function_that_went_to_two_files_is_left_to_a_person(rest, copy, alone):
    new = {"src/bsd.c": copy} | ({"src/io.c": rest} if rest else {})
    assert status(rest + OPEN, rest + FIXED, new) is alone
    assert status(rest + OPEN, rest + FIXED, new | {"tests/mock.c": REWORKED}) is alone
    assert not status(rest + OPEN, rest + FIXED, new | {"src/linux.c": REWORKED}).settled


@pytest.mark.parametrize(("second", "expected"), [("src/disk.c", Status.MERGED), ("src/io_linux.c", Status.CONFLICT)])
def test_a_name_that_many_files_use_counts_only_in_a_file_named_after_ours(second, expected):
    net = "int open_file(char *url)\n{\n    return connect(url);\n}\n"
    new = {"src/io.c": OTHER, "src/bsd.c": OPEN, "src/net.c": f"/* New */\n{net}", second: REWORKED}
    assert status(OTHER + OPEN, OTHER + FIXED, new, beside={"src/net.c": net}) is expected


@pytest.mark.parametrize("rest", [OTHER, ""], ids=["moved", "renamed"])
@pytest.mark.parametrize("copy", [OPEN, FIXED])
@pytest.mark.parametrize("home", ["tests/reference.c", "docs/examples/io.c"])
def test_code_is_not_followed_to_where_it_does_not_ship(rest, copy, home):
    assert not status(rest + OPEN, rest + FIXED, {home: copy} | ({"src/io.c": rest} if rest else {})).settled


@pytest.mark.parametrize(("path", "home"), [("tests/io.c", "tests/unit/io.c"), ("io.md", "docs/io.md")])
def test_a_test_or_a_page_is_followed(path, home):
    assert status(OPEN, FIXED, {home: OPEN}, path) is Status.MERGED


@pytest.mark.parametrize(
    ("path", "home", "settled"),
    [("a.js", "App.vue", False), ("setup.py", "build.sh", False), ("a.js", "NEWS.md", True), ("a.c", "fix.sh", True)],
)
def test_a_removed_line_may_have_gone_to_another_language(path, home, settled):
    call = "send_telemetry(server);\n"
    old, patched = f"one(a);\n{call}two(b);\n", "one(a);\ntwo(b);\n"
    assert status(old, patched, {path: patched, home: call}, path).settled is settled
