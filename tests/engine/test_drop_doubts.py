"""Upstream has the whole patch, and a change that may defeat it. The patch is dropped, and that change is named."""

import pytest

from patchbot.engine import drop_doubts
from tests.engine.examples import changed, judged, lines, why
from tests.engine.world import diff, rebase

C = "int f(int n)|{|\tchar buf[256];|\ta();|\tb();|\tcopy(buf, n);|\tc();|\td();|}|"
CHECK = "\tcopy => \tif (n > 256)|\t\treturn -1;|\tcopy"
TABLE = 'struct id ids[] = {|\t{ 1, "a" },|\t{ 3, "c" },|\t{ 9, "z" },|};|'
# An example is easiest to read on one line. Its last part is what upstream did after it took the patch.
# ruff: noqa: E501
# fmt: off
EXAMPLES = {
    drop_doubts.changed_condition: ("DOUBT_OTHER_CONDITION", [
        ("m.c", "void f(void)|{|\tif (settings.transport == TRANSPORT_TCP) {|\t\ta();|\t\tcopy(x);|\t}|}|", "copy => safe_copy", "_TCP => _UDP"),
        ("CMakeLists.txt", 'if(PROCESSOR STREQUAL "armv7l")|  set(A 1)|  set(NEON ON)|endif()|', "N ON => N OFF", "v7l => v6l"),
    ]),
    drop_doubts.condition_for_a_removed_one: ("DOUBT_OTHER_CONDITION", [
        ("m.c", "int f(void)|{|  if (a < 0)|    return -1;|  if (geteuid() == 0)|    return -1;|  go(a);|}|", "  if (geteuid() == 0)|    return -1;| => ", "a < 0 => a < 0 ¦¦ is_root()"),
    ]),
    drop_doubts.line_among_ours: ("DOUBT_AMONG", [
        ("m.py", 'urls = [|    path("login", a),|    path("x", x),|]|', '    path("x =>     path("admin", deny),|    path("x', '    path("admin =>     re_path(".*", rest),|    path("admin'),
        ("m.js", "go({|  a: 1,|  b: 2,|});|", "  b: =>   verify: true,|  b:", "2,| => 2,|  ...overrides,|"),
        ("c.yaml", "security:|  mode: x|z: 1|", "  mode =>   level: high|  mode", "x| => x|  enabled: false|"),
        ("site.conf", "location /a {|  one;|  two;|  three;|  four;|}|", "four;| => four;|  deny all;|", "  one =>   satisfy any;|  one"),
    ]),
    drop_doubts.name_in_the_same_function: ("DOUBT_NAME", [
        (".gitignore", "a|b|c|d|e|f|", "d| => secret.key|d|", "f| => f|!secret.key|"),
        ("m.rs", "fn f(p: &P) {|    a();|    b();|    open(q)|}|", "    open =>     verify(p)?;|    open", "    b() =>     let p = other();|    b()"),
        ("M.java", "class M {|  void f() {|    a();|    b();|    c();|  }|}|", "    b() =>     xml.secure(true);|    b()", "c();| => c();|    xml.reset();|"),
    ]),
    drop_doubts.limit_that_is_gone: ("DOUBT_NAME", [
        ("m.c", C, CHECK, "buf[256] => buf[64]"),
        ("m.c", C.replace("256", "PATH_MAX"), CHECK.replace("256", "PATH_MAX"), "[PATH_MAX] => [NAME_MAX]"),
    ]),
    drop_doubts.removal_in_other_words: ("DOUBT_RETURNED", [
        ("m.py", "def f():|    a()|    check_for_updates()|    b()|    c()|", "    check_for_updates()| => ", "c()| => c()|    updater.poll()|"),
        ("CMakeLists.txt", "project(x)|add_compile_options(-Werror)|add_library(x)|", "add_compile_options(-Werror)| => ", "library(x)| => library(x)|set(CMAKE_COMPILE_WARNING_AS_ERROR ON)|"),
    ]),
}
HARMLESS = {
    "another-name": ("m.c", C, CHECK, "\td( => \tother();|\td("),
    "another-function": ("m.c", C, CHECK, "int f => int g(int n)|{|\tuse(n);|}|int f"),
    "layout": ("m.c", C, CHECK, "copy(buf, n) => copy(buf,|\t     n)"),
    "a-limit-that-stays": ("m.c", C, CHECK, "char buf => unsigned char buf"),
    "a-numbered-row": ("m.c", TABLE, '\t{ 9 => \t{ 5, "e" },|\t{ 9', '\t{ 3 => \t{ 2, "b" },|\t{ 3'),
    "an-edited-entry": ("c.yaml", "app:|  version: 1.0|  mode: x|z: 1|", "x| => x|  level: high|", "1.0 => 1.1"),
}
# fmt: on
CASES = [(reason, example) for reason, examples in EXAMPLES.values() for example in examples]


def dropped(path, old, patch, since):
    report = judged(path, old, patch, f"{patch} ;; {since}")
    assert report.status == "upstreamed"
    return report


def test_every_kind_of_doubt_has_an_example():
    assert list(EXAMPLES) == list(drop_doubts.DOUBTS)


@pytest.mark.parametrize(("reason", "example"), CASES, ids=[f"{case[0]}-{case[1][0]}" for case in CASES])
def test_a_change_that_may_defeat_the_fix_is_a_doubt(reason, example):
    assert reason in {why(doubt.reason) for doubt in dropped(*example).doubts}


@pytest.mark.parametrize("example", HARMLESS.values(), ids=HARMLESS)
def test_what_is_no_doubt(example):
    assert dropped(*example).doubts == ()


def test_the_doubt_names_upstreams_line():
    (doubt,) = dropped(".gitignore", "a|b|c|d|e|f|", "d| => secret.key|d|", "f| => f|!secret.key|").doubts
    assert (doubt.place.file, doubt.place.line, doubt.text) == (".gitignore", 8, b"!secret.key")


def test_a_later_patch_is_no_change_of_upstreams():
    old = {"m.c": lines(C)}
    first = changed(old, CHECK)
    second = changed(first, "\td( => \tlog(n);|\td(")
    patches = diff(old["m.c"], first["m.c"], "m.c"), diff(first["m.c"], second["m.c"], "m.c")

    assert rebase(old, second, patches[0])[0].patches[0].doubts
    assert [(one.dropped, one.doubts) for one in rebase(old, second, *patches)[0].patches] == [(True, ())] * 2
