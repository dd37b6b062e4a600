"""Harm that only a person can tell. The patch is carried, and upstream's change is named."""

import pytest

from patchbot.engine import doubts
from tests.engine.examples import judged, why

BODY = "\ta();|\tb();|\tc();|\td();|"
C = f"int f(void)|{{|{BODY}\treturn 0;|}}|"
GO = f"func f() error {{|{BODY.replace(';', '')}\treturn nil|}}|"
PY = f"def f():|{BODY.replace(';', '')}"
FILL = "a1|a2|a3|a4|"
JS = "function run(command) {|  prepare(command);|  execute(command);|  report(status);|  finish(command);|}|"
FLAGS = "CFLAGS += -Wall|CFLAGS += -Wextra|LDLIBS += -lm|LDLIBS += -lz|"
REQUIRES, MOVED = "  report =>   require('./safe');|  report", f"{JS} =>  ;; lib/core/a.js::  => {JS}"
# An example is easiest to read on one line.
# ruff: noqa: E501
# fmt: off
EXAMPLES = {
    doubts.new_condition: ("DOUBT_CONDITION", [
        ("m.c", C, "\tc( => \tfix();|\tc(", "\ta( => #ifdef A|\ta( ;; \treturn => #endif|\treturn"),
        ("Makefile", FILL, "a3 => X = 1|a3", "a1 => ifdef A|a1 ;; a4| => a4|endif|"),
    ]),
    doubts.name_in_the_same_function: ("DOUBT_NAME", [
        ("m.py", PY, "\tb( => \tverify = True|\tb(", "\td( => \tverify = False|\td("),
        ("m.go", GO, "\tb( => \tdefer file.Close()|\tb(", "\td( => \tfile.Close()|\td("),
        ("m.sh", FILL, "a2 => umask 077|a2", "a4 => umask 022|a4"),
    ]),
    doubts.way_out_of_the_function: ("DOUBT_CLEAN_UP DOUBT_RESULT", [
        ("m.go", GO, "\tc( => \tif bad {|\t\treturn errBad|\t}|\tc(", "\ta( => \tmu.Lock()|\ta( ;; \treturn => \tmu.Unlock()|\treturn"),
        ("m.py", PY, "\tc( => \tif bad:|\t\treturn|\tc(", "\ta( => \tos.chdir(tmp)|\ta( ;; \td()| => \td()|\tos.chdir(home)|"),
        ("m.c", C, "\tc( => \tif (bad)|\t\treturn -1;|\tc(", "int f => bool f ;; return 0 => return true"),
        ("m.js", f"function f() {{|{BODY}\treturn 0;|}}|", "\tc( => \tif (bad) return -1;|\tc(", "return 0 => return true"),
    ]),
    doubts.name_in_a_callee_or_caller: ("DOUBT_NAME DOUBT_RESULT DOUBT_DECLARATION", [
        ("m.sh", f"finish() {{|  one|}}|main() {{|{FILL}  finish|}}|", '  finish| =>   unlink "$lock"|  finish|', '  one =>   unlink "$lock"|  one'),
        ("m.sh", 'say() {|  logger "$1"|}|main() {|  a|  b|}|', "  b| =>   say hi|  b|", '"$1" => "$1: $2"'),
        ("m.c", C, "\td( => \tfree(u->name);|\td(", "u.c::  => void d(void)|{|\tfree(u->name);|}|"),
        ("m.py", f"def d():|\tone()|\ttwo()||{PY}", "\td() => \tconn.close()|\td()", "\ttwo() => \tconn.close()|\ttwo()"),
        ("m.c", f"int ok(void)|{{|\tx();|\treturn -1;|}}|{C}", "\tc( => \tuse(ok() < 0);|\tc(", "return -1 => return 0"),
        ("m.c", f"{C}int g(void)|{{|\tx();|\tf();|\ty();|}}|", "\tb( => \tfree(cache);|\tb(", "\ty( => \tfree(cache);|\ty("),
    ]),
    doubts.definition_of_our_name: ("DOUBT_DECLARATION", [
        ("m.py", f"def log(text):|\tpass||{PY}", "\tc( => \tlog('x')|\tc(", "(text) => (level, text)"),
        ("m.cc", f"void S::log(int t) {{|\tx();|}}|{C}", "\tc( => \tlog(1);|\tc(", "(int t) => (int n, int t)"),
        ("m.lua", f"function M.log(t)|end|function f()|{BODY}end|", "\tc( => \tM.log(1)|\tc(", "(t) => (n, t)"),
        ("m.rs", f"fn log(|    text: &str,|) {{|}}|fn f() {{|{BODY}}}|", "\tc( => \tlog(t);|\tc(", "    text =>     level: u8,|    text"),
        ("m.go", f"func (s *S) log(t string) {{|}}|{GO}", "\tc( => \ts.log(1)|\tc(", "(t string) => (n int, t string)"),
        ("M.java", f"class M {{|  void log(String t) {{|  }}|  void f() {{|{BODY}  }}|}}|", "\tc( => \tlog(t);|\tc(", "(String t) => (int n, String t)"),
        ("Makefile", FILL + "x|" * 40, "a2 => CFLAGS += -fPIE|a2", "x|" * 40 + " => " + "x|" * 40 + "CFLAGS = -O2|"),
    ]),
    doubts.copy_of_the_old_code: ("DOUBT_COPY", [
        ("m.py", "def f(s):|\treturn yaml.load(s)|||x = 1|", "load => safe_load", "x = 1| => x = 1|def g(s):|\treturn yaml.load(s)|"),
        ("m.py", "def f(s):|\treturn yaml.load(s)|||x = load|", "yaml.load => yaml.safe_load", "x = load| => x = load|def g(text):|\treturn yaml.load(text)|"),
        ("m.go", "func f() {|\topen()|\tcopy(buf, input)|}||var x int|", "\tcopy => \tcheck(input)|\tcopy", "var x int| => var x int|func g() {|\tcopy(buf, input)|}|"),
        ("m.js", "function f(s) {|  open(s);|  render(s, raw);|}||x();|", "  render =>   escape(s);|  render", "n.js::  => function g(s) {|  open(s);|  render(s, raw);|}|"),
    ]),
    doubts.use_of_what_we_remove: ("DOUBT_USED", [
        ("m.py", f"import telnetlib|import os|||{PY}", "import telnetlib| => ", "\td( => \ttelnetlib.open()|\td("),
        ("m.c", f"static int log(char *t)|{{|}}|{C}", "(char *t) => (int n, char *t)", '\td( => \tlog("x");|\td('),
        ("m.go", "func legacy() {|}||func other() {|}|", "func legacy() {|}|| => ", "n.go::  => func n() {|\tlegacy()|}|"),
        ("m.sh", "TMP=/tmp|" + FILL + "x|" * 40 + "end|", "TMP=/tmp| => ", 'end => rm "$TMP/x"|end'),
    ]),
    doubts.our_number: ("DOUBT_NUMBER", [
        ("m.py", "A = 1|B = 2|C = 3|", "A = => OURS = 4|A =", "3| => 3|THEIRS = 4|"),
        ("m.proto", "message M {|  int32 a = 1;|  int32 b = 2;|  int32 c = 3;|}|", "  int32 a =>   bool ours = 4;|  int32 a", "} =>   string theirs = 4;|}"),
        ("m.rs", "enum E {|  A = 1 << 0,|  B = 1 << 1,|}|", "  A =>   X = 1 << 2,|  A", "<< 1,| => << 1,|  Y = 1 << 2,|"),
        ("c.yaml", "codes:|  a: 1|  b: 2|  c: 3|", "  a: =>   ours: 4|  a:", "3| => 3|  theirs: 4|"),
        ("m.c", 'T t[] = {|  {2, "b"},|  {1, "a"},|  {3, "c"},|};|', '  {2 =>   {4, "ours"},|  {2', '}; =>   {0x4, "new"},|};'),
        # Sizes, comparisons and settings are no numbered list, so these are no conflict.
        ("m.c", "void f(void)|{|  char a[64];|  char b[128];||  run();|}|", "128];| => 128];|  char err[256];|", "  run =>   char host[256];||  run"),
        ("m.py", "def f():|  assert a == 1|  assert b == 2||  end()|", "2| => 2|  assert ours == 3|", "  end =>   assert new == 3||  end"),
        ("m.py", "PORT = 80||MODE = 'a'|", "80| => 80|TIMEOUT = 10|", "MODE => RETRIES = 10||MODE"),
        ("c.yaml", "http:|  port: 80|  jobs: 4||  mode: a|", "4| => 4|  timeout: 5|", "mode => retries: 5||  mode"),
    ]),
    doubts.relative_path: ("DOUBT_PATH", [
        ("lib/a.js", JS, REQUIRES, MOVED),
        ("Makefile", FLAGS, "LDLIBS += -lm => CFLAGS += -Icompat/include|LDLIBS += -lm", f"{FLAGS} => SUBDIRS = src| ;; src/Makefile::  => {FLAGS}"),
    ]),
}
# fmt: on
CASES = [(reasons, example) for reasons, examples in EXAMPLES.values() for example in examples]


def test_every_kind_of_doubt_has_an_example():
    assert list(EXAMPLES) == list(doubts.DOUBTS)


@pytest.mark.parametrize(("reasons", "example"), CASES, ids=[f"{case[0]}-{case[1][0]}" for case in CASES])
def test_a_doubt_leaves_the_status_alone(reasons, example):
    report = judged(*example)
    assert report.status.settled and not report.dropped
    assert {why(doubt.reason) for doubt in report.doubts} & set(reasons.split())


def test_a_doubt_names_upstreams_line():
    (doubt,) = judged("m.py", PY, "\tb( => \tverify = True|\tb(", "\td( => \tverify = False|\td(").doubts
    assert (doubt.place.file, doubt.place.line, doubt.text) == ("m.py", 5, b"verify = False")


@pytest.mark.parametrize(
    "upstream",
    [
        "\td( => \tother();|\td(",
        "\td( => \t/* len */|\td(",
        "use(len, 1) => use(len,|\t    1)",
        "int f => int g(int len)|{|}|int f",
    ],
    ids=["another-name", "a-comment", "layout", "another-function"],
)
def test_what_is_no_doubt(upstream):
    old = C.replace("\treturn", "\tuse(len, 1);|\treturn")
    assert judged("m.c", old, "\tb( => \tcheck(len);|\tb(", upstream).doubts == ()


def test_a_loop_counter_is_nothing_in_common():
    assert not judged("m.c", C, "\tb( => \tclear(rows[i]);|\tb(", "\treturn => \tshow(cells[i]);|\treturn").doubts


def test_an_edited_line_that_was_alike_before_is_no_new_copy():
    old = "".join(f"int value_{n} = compute({n});|" for n in range(40))
    assert not judged("m.c", old, "compute(10) => checked(10)", "int value_30 => long value_30").doubts


@pytest.mark.parametrize(
    "example",
    [
        ("m.c", f"#define LEN(x) ((x) + 1)|{C}", "\tb( => \tLEN(2);|\tb(", "LEN(x) ( => LEN(x) \\|\t("),
        ("m.c", "static void|f(int len)|{|\ta();|\tb();|\tc();|}|", "\tc( => \tcheck(len);|\tc(", "void|f => void f"),
        ("m.js", "function f(s) {|  open(s);|  render(s, raw);|}|", "  render =>   escape(s);|  render", "n.test.js::  => function g(s) {|  open(s);|  render(s, raw);|}|"),
        ("A.java", "import a.Looper;|import a.Thread;|", "import a.T => import a.Queue;|import a.T", "B.java::  => import a.Looper;|import a.Thread;|"),
    ],
    ids=["a-wrapped-macro", "a-wrapped-heading", "a-copy-in-a-test", "the-same-imports"],
)  # fmt: skip
def test_neither_wrapping_nor_a_harmless_copy_is_a_doubt(example):
    assert judged(*example).doubts == ()


def test_a_relative_path_may_move_with_its_file():
    report = judged("lib/a.js", JS, REQUIRES, f"{MOVED} ;; lib/core/safe.js::  => x|")
    assert report.status == "merged" and report.doubts == ()
