"""Each check that can stop a placement, on examples that are carried, or stopped for another reason, without it."""

from functools import partial

import pytest

from patchbot.engine import carry, objections
from patchbot.engine.placing import checks, merge
from tests.engine.examples import judged, why
from tests.engine.world import Releases, diff, edit, numbered, rebase, series_of, statuses

FILL = "a1|a2|a3|a4|"
CALLS = "f1();|f2();|f3();|f4();|"
# An example is easiest to read on one line.
# ruff: noqa: E501
# fmt: off
EXAMPLES = {
    checks.added_by_upstream_too: ("ADDED_NEARBY", [
        ("m.c", CALLS, "f2 => unlock(dev);|f2", "f4 => unlock(dev);|f4"),
    ]),
    checks.defined_twice: ("DEFINED_TWICE", [
        ("m.c", CALLS, "f1 => #define MAX 1|f1", "f4 => #define MAX 2|f4"),
        ("m.c", "switch (x) {|\tcase 1:|\t\ta();|\tcase 2:|\t\tb();|}|", "\tcase 1 => \tcase NEW: ours();|\tcase 1", "\t\tb();| => \t\tb();|\tcase NEW:|\t\ttheirs();|"),
        ("m.go", "func f() {|\tswitch x {|\tcase 1:|\t\ta()|\tcase 2:|\t\tb()|\t}|}|", '\tcase 1 => \tcase "n": ours()|\tcase 1', '\t\tb()| => \t\tb()|\tcase "n":|\t\ttheirs()|'),
        ("m.go", "type T struct {|\tA int|\tB int|\tC int|}|", "\tA => \tLimit int|\tA", "\tC int| => \tC int|\tLimit uint64|"),
        ("m.go", "func a() {|}|", "func a => func clean() {|}||func a", "n.go::  => func clean(p string) {|}|"),
        ("m.c", "int a;|int b;|int c;|", "int a => int|clean(void)|{|\tours();|}|int a", "c;| => c;|void|clean(int x)|{|}|"),
        ("m.rs", CALLS, "f1 => const MAX: u8 = 1;|f1", "f4 => pub const MAX: u32 = 200;|f4"),
        ("m.js", "x = {|  a: 1,|  b: 2,|  c: 3,|};|", "  a: =>   limit: 10,|  a:", "  c: 3,| =>   c: 3,|  limit: Infinity,|"),
        ("m.py", 'x = {|    "a": 1,|    "b": 2,|    "c": 3,|}|', '    "a" =>     "tls": True,|    "a"', '3,| => 3,|    "tls": None,|'),
        ("m.py", "class A:|    a = 1|    b = 2|    c = 3|", "    a = =>     def check(self):|        ours()|    a =", "3| => 3|    def check(self, x):|        pass|"),
        ("m.pl", "%h = (|  a => 1,|  b => 2,|  c => 3,|);|".replace(" => ", "=>"), "  a= =>   limit=>1,|  a=", "3,| => 3,|  limit=>undef,|"),
        ("m.sh", FILL, "a1 => clean() {|  ours|}|a1", "a4 => clean() {|  theirs|}|a4"),
        ("m.sh", "case $1 in|  a) x ;;|  b) y ;;|  c) z ;;|esac|", "  a) =>   --safe) ours;;|  a)", "esac =>   --safe) theirs=1;;|esac"),
        ("Makefile", "a:|\tx|b:|\ty|c:|\tz|", "a: => check:|\tours|a:", "\tz| => \tz|check: all|\ttheirs|"),
        ("m.cmake", FILL, "a1 => option(TLS ON)|a1", 'a4 => option(TLS "Use it" OFF)|a4'),
        ("c.yaml", "x:|  a: 1|  b: 2|  c: 3|", "  a: =>   tls: on|  a:", "3| => 3|  tls: false|"),
        ("c.toml", "[x]|a = 1|b = 2|c = 3|", "a = => tls = 1|a =", "3| => 3|tls = false|"),
        ("c.ini", "[x]|a=1|b=2|c=3|", "a= => tls=on|a=", "3| => 3|tls = never|"),
        ("c.xml", '<r>|  <a/>|  <b/>|  <c/>|</r>|', '  <a/> =>   <p name="tls" on="1"/>|  <a/>', '</r> =>   <p name="tls">never</p>|</r>'),
        ("s.sql", "CREATE TABLE t (|  a INT,|  b INT,|  c INT,|  d INT|);|", "  a INT =>   owner TEXT,|  a INT", "  d INT =>   owner INT NOT NULL,|  d INT"),
        ("sshd_config", "A 1|B 2|C 3|D 4|", "A 1 => PermitRoot no|A 1", "D 4 => PermitRoot without-password|D 4"),
    ]),
    checks.takes_the_next_number_too: ("SAME_NUMBER", [
        ("m.h", "enum {|  OPT(A, LONG, 321),||  OPT(B, LONG, 322),||  LAST /* unused */|};|", "  LAST =>   OPT(OURS, LIST, 323),||  LAST", "322),| => 322),|  /* Theirs. */|  OPT(NEW, TEXT, 323),|"),
        ("m.h", "enum {|  A = 321,|  B = 322,||};|", "322,| => 322,|  OURS = 323,|", "}; =>   NEW = 323|};"),
        ("m.c", 'T o[] = {|  {"a", 0, 256},|  {"b", 0, 257},||};|', '257},| => 257},|  {"ours", NONE, 258},|', '}; =>   {"new", 1, 258},|};'),
        ("m.py", "T = [|  (10, 'a'),|  (20, 'b'),||]|", "'b'),| => 'b'),|  (30, 'ours'),|", "] =>   (30, 'new'),|]"),
        ("m.h", "#define A 0x02|#define B 0x04||int x;|", "04| => 04|#define OURS 0x08|", "int x => #define NEW 0x8|int x"),
        ("m.h", "#define A (1 << 1)|#define B (1 << 2)||int x;|", "2)| => 2)|#define OURS (1 << 3)|", "int x => #define NEW (1U<<3)|int x"),
        ("m.h", "#define A 1|#define B 5|#define C 5|#define D 20||int x;|", "20| => 20|#define OURS 21|", "int x => #define NEW 21|int x"),
        ("m.h", "enum e {|  A,|  B,||};|", "B,| => B,|  OURS = 100,|", "}; =>   NEW = 100,|};"),
        ("c.yaml", "a: 1|b: 2||# End|", "2| => 2|ours: 3|", "# End => new: 3|# End"),
        ("m.proto", "message M {|  bool a = 1;|  bool b = 2;||}|", "2;| => 2;|  bool ours = 3;|", "} =>   repeated int32 new = 3;|}"),
    ]),
    checks.uses_a_removed_name: ("NAME_REMOVED", [
        ("m.sh", f"build=/tmp|mkdir build|{FILL}", 'a4 => rm "${build}/x"|a4', "build= => out="),
        ("Makefile", f"SRCS = a.c|{FILL}", "a4 => ALL += $(SRCS)|a4", "SRCS => SOURCES"),
        ("Makefile", f"gen-docs: x|{FILL}", "a4 => all: gen-docs|a4", "gen-docs => gen-doc"),
        ("s.sql", f"CREATE TABLE t (|  owner TEXT|);|{FILL}", "a4 => CREATE INDEX i ON t (owner);|a4", "owner => user_id"),
        ("Makefile.am", f"core_SOURCES = a.c|{FILL}", "a4 => core_SOURCES += b.c|a4", "core_ => libcore_"),
        ("m.cmake", f"set(FILES a.c)|{FILL}", "a4 => install(${FILES})|a4", "FILES => SOURCES"),
        ("m.cmake", f"add_library(core core.c)|{FILL}", "a4 => install(TARGETS core)|a4", "(core => (demo-core"),
        ("meson.build", f"deps = []|{FILL}", "a4 => deps += zlib|a4", "deps => all_deps"),
        ("configure.ac", f"want_ssl=yes|{FILL}", 'a4 => test "$want_ssl" = no|a4', "want_ssl => with_tls"),
        ("m.go", 'import (|\t"os"|\t"fmt"|)|func f() {|\ta()|\tb()|}|', "\tb( => \tos.Remove(p)|\tb(", '\t"os"| => '),
        ("m.lua", f"local function check(x) end|{FILL}", "a4 => check(1)|a4", "check => verify"),
        ("m.pl", f"my $limit = 1;|{CALLS}", "f4 => die if $n > $limit;|f4", "limit => max"),
        ("m.rb", f"def check(x)|end|{FILL}", "a4 => check 1|a4", "check => verify"),
        ("m.ts", f"import {{ check }} from './u';|{CALLS}", "f4 => check(1);|f4", "check => verify"),
        ("M.java", f"class M {{|  private static final int MAX = 1;|{CALLS}}}|", "f4 => g(MAX);|f4", "MAX => LIMIT"),
        ("m.py", f"def log(x):|    pass|{FILL}", 'a4 => print(f"{log}")|a4', "log => trace"),
    ]),
    checks.lands_in_a_comment: ("NOW_INSIDE", [
        ("m.c", CALLS, "f3 => fix();|f3", "f1 => /*|f1 ;; f4();| => f4();|*/|"),
    ]),
    checks.under_another_heading: ("OTHER_SCOPE", [
        ("meson.build", "if a|  one()|  two()|  three()|endif|", "  one()| => ", "if a| => if a|  two()|  three()|endif|if b|"),
        ("c.json", '{|  "a": {|    "x": 1,|    "y": 2,|    "z": 3|  }|}|', '"y": 2 => "y": 5', '"a": {| => "a": {|    "w": 0|  },|  "b": {|'),
    ]),
    checks.takes_a_new_line_from_its_block: ("LINE_CHANGES_BLOCK", [
        ("CMakeLists.txt", "target_link_libraries(a|  PUBLIC|  ssl|  PRIVATE|  sentry|)|", "  PRIVATE|  sentry| => ", "sentry| => sentry|  zstd|"),
        ("m.py", "def a():|    one(x)|def debug():|    two(y)|def b():|    pass|", "def debug():|    two(y)| => ", "two(y)| => two(y)||    wipe(z)|"),
        ("c.ini", "[a]|x = 1||[c]|", "x = 1| => x = 1|[ours]|y = 1|", "[c] => z = 3|[c]"),
        ("c.toml", "[a]|x = 1|[stats]|url = 2|[b]|y = 1|", "[stats]|url = 2| => ", "url = 2| => url = 2|optional = true|"),
        ("c.yaml", "steps:|  - run: test|  - run: upload|  - run: done|", "  - run: upload| => ", "upload| => upload|    if: false|"),
        ("c.yaml", "a:|  x: 1|c: 1|", "x: 1| => x: 2|b:|  y: 1|", "x: 1| => x: 1|  z: 3|"),
        ("m.py", "if a:|    one(x)|if stats:|    send(y)|done(w)|", "if stats:|    send(y)| => ", "send(y)| => send(y)|    upload(z)|"),
        ("m.hpp", "class A {|public:|    void run();|private:|    Tracker t;|};|", "private:|    Tracker t;| => ", "t;|} => t;|    Key secret;|}"),
        ("m.c", "one(a);|#ifdef LINUX|two(b);|three(c);|#endif|", "#ifdef LINUX| =>  ;; #endif| => ", "LINUX| => LINUX|epoll(d);|"),
    ]),
    checks.empties_a_block: ("EMPTIES_A_BLOCK", [
        ("m.py", "def f():|    one()|    # why|    two()|x = 1|", "    two()| => ", "    one()| => "),
        ("m.sh", "if x; then|a||phone|fi|g|", "phone| => ", "a| => "),
        ("c.yaml", "a:|  x: 1|  # why|  y: 2|b: 3|", "  y: 2| => ", "  x: 1| => "),
    ]),
    checks.under_a_new_condition: ("NEW_CONDITION", [
        ("m.py", "def f():|    a()|    b()|    c()|", "    c =>     fix()|    c", "    a()|    b()|    c()| =>     if x:|        a()|        b()|        c()|"),
    ]),
    checks.neighbour_leaves_a_statement_open: ("OPEN_STATEMENT", [
        ("m.sh", "cc -c one.c|strip two|", "strip => chmod 600 key|strip", "one.c => one.c \\"),
        ("m.rs", "let x = build(1);|go(2);|", "go => fix();|go", "build(1); => build(1) +"),
    ]),
    checks.neighbour_is_control_flow: ("NEIGHBOUR_CONTROLS", [
        ("m.c", "{|\ta();|\treturn -1;|}|", "\treturn => \tfree(p);|\treturn", "return -1 => goto out"),
    ]),
    checks.result_of_other_cases: ("NEIGHBOUR_CONTROLS", [
        ("m.go", "func f(n int) int {|\t// To do.|\treturn 1|}|", "return 1 => return 0", "\t// To do. => \tif n > 8 {|\t\treturn 2|\t}"),
    ]),
    checks.neighbour_shares_a_name: ("NEIGHBOUR_SHARES", [
        ("m.c", "{|\ta();|\tsend(buf);|\tb();|}|", "\tb() => \tfree(buf);|\tb()", "send => send_and_free"),
    ]),
    checks.jump_changes_function: ("JUMP_MOVED", [
        ("m.go", "func f() int {|\tone(1)|\ttwo(2)|\tthree(3)|\tfour(4)|}|", "\tthree => \tif bad { return 1 }|\tthree", "func f() int => func g() bool"),
        ("m.js", "function f() {|  one();|  two();|  three();|}|", "  two =>   if (bad) return;|  two", "  one();|  two();|  three();| =>   later(() =>{|    one();|    two();|    three();|  });|"),
    ]),
    checks.indents_a_string: ("INDENTS_A_STRING", [
        ("m.py", "a()|b()|c()|", 'b() => x("""|text|""")|b()', "a()|b()|c()| => def main():|    a()|    b()|    c()|"),
        ("m.js", "a();|b();|c();|", "b() => x(`|text|`);|b()", "a();|b();|c();| => function main() {|  a();|  b();|  c();|}|"),
    ]),
    checks.no_longer_parses: ("DOES_NOT_PARSE", [
        ("c.json", '{|  "a": 1,||  "b": 2|}|', '1,| => 1,|  "c": 3,|', '  "b": 2| =>  ;; 1, => 1'),
        ("c.yaml", f"a: &base 1|{FILL.replace('|', ': 1|')}", "a4 => b: *base|a4", "&base => &default"),
    ]),
}
# fmt: on
CASES = [(check, reason, example) for check, (reason, examples) in EXAMPLES.items() for example in examples]


def test_every_check_has_an_example():
    assert list(EXAMPLES) == list(checks.CHECKS)


@pytest.mark.parametrize(("check", "reason", "example"), CASES, ids=[f"{case[1]}-{case[2][0]}" for case in CASES])
def test_a_check_stops_its_example(check, reason, example, monkeypatch):
    report = judged(*example)
    assert (report.status.settled, why(report.reason)) == (
        False,
        "GAINED_LINES" if reason == "ADDED_NEARBY" else reason,
    )
    others = [other for other in checks.CHECKS if other is not check]
    monkeypatch.setattr(merge, "checked", partial(merge.checked, checks=others))
    assert why(judged(*example).reason) != why(report.reason)


@pytest.mark.parametrize(
    ("path", "other", "declaration", "use"),
    [
        ("m.go", "u.go", "func check(p string) {|}|", "check(p)"),
        ("m.go", "u.go", "const (|\tcheck = 1|)|", "use(check)"),
        ("m.go", "u.go", "type T struct {|\tcheck bool|}|", "use(t.check)"),
        ("m.rs", "u.rs", "pub struct T {|    pub check: bool,|}|", "use(t.check);"),
        ("Makefile.am", "configure.ac", "AM_CONDITIONAL([check], [true])|", "if check|endif"),
        ("m.rs", "u.rs", "pub fn check(p: &str) {|}|", "u::check(p);"),
        ("M.java", "U.java", "class U {|  static void check(int p) {|  }|}|", "U.check(p);"),
        ("m.sh", "lib.sh", "check=1|", "echo $check"),
        ("Makefile", "config.mk", "check := 1|", "X = $(check)"),
        ("CMakeLists.txt", "u.cmake", "set(check 1)|", "use(${check})"),
    ],
)
def test_a_name_that_another_file_no_longer_declares(path, other, declaration, use):
    others = {other.replace(".", "_"): declaration}
    assert why(judged(path, FILL, f"a4 => {use}|a4", f"{other}:: check => verify", **others).reason) == "NAME_REMOVED"


def test_a_method_of_a_module_that_is_not_imported():
    files = {"options_py": "class Options:|    def lookup(self):|        pass|"}
    report = judged("m.py", FILL, "a4 => env.options.lookup()|a4", "options.py:: lookup => get", **files)
    assert why(report.reason) == "NAME_REMOVED"


def test_what_upstream_removed_is_not_moved_back_in():
    old = "#include <uchar.h>|#include <a.h>|#include <b.h>|int x;|"
    patch = "#include <uchar.h>| =>  ;; int x => #ifdef HAS_UNICODE_TYPES|#include <uchar.h>|#endif|int x"
    assert why(judged("m.c", old, patch, "#include <uchar.h>| => ").reason) == "HALF_A_MOVE"


def test_a_hunk_in_a_renamed_function_says_so():
    report = judged(
        "m.c",
        f"int a(void)|{{|\t{CALLS.replace('|', '|' + chr(9))}end();|}}|",
        "\tend => \tfix();|\tend",
        "int a => int b",
    )
    assert report.status == "merged"


def test_a_patch_that_upstream_is_past_is_judged_with_the_one_that_undoes_it():
    old = numbered(30)
    first = edit(old, "statement_3();", "taken();", "statement_15();", "statement_15();\nstopgap();")
    second = edit(first, "stopgap();\n", "", "statement_25();", "proper();")
    new = edit(old, "statement_3();", "taken();", "statement_25();", "reworked(1, 2);")
    assert statuses(rebase(old, new, diff(old, first), diff(first, second))[0]) == ["superseded", "conflict"]


def test_a_rewritten_patch_goes_through_the_checks_on_results():
    old = "static int limit;\n" + numbered(9)
    new = edit(old, "limit", "maximum")
    releases = Releases(old={"main.c": old}, new={"main.c": new})
    series = carry(series_of(diff(old, old + "check(limit);\n")), "new", releases).carried
    found = [
        objections(series, "1.patch", diff(new, new + use).encode(), releases)
        for use in ("check(limit);\n", "check(maximum);\n")
    ]
    assert [list(map(why, reasons)) for reasons in found] == [["NAME_REMOVED"], []]


BIN = '{|  "bin": {|    "tool": "./bin/tool"|  }|}|', '  }|} =>   },|  "pure": true|}'


@pytest.mark.parametrize(
    ("path", "old", "patch", "upstream", "status"),
    [
        ("c.json", *BIN, "./bin => bin", "merged"),
        ("c.json", *BIN, '"./bin/tool"|  }| => "./bin/tool"|  },|  "dirs": {|    "lib": "lib"|  }|', "conflict"),
        ("m.py", "import os|||DIR = here()|a()|", "|DIR = here() => DIR = staged()", "os||| => os||", "merged"),
        (
            "m.py",
            "import os|||DIR = here()|a()|",
            "|DIR = here() => DIR = staged()",
            "||DIR = here => |DIR = there",
            "conflict",
        ),
    ],
)
def test_brackets_and_blank_lines_are_told_by_their_neighbours(path, old, patch, upstream, status):
    assert judged(path, old, patch, upstream).status == status


def test_a_name_after_a_greater_than_sign_is_used_and_not_declared():
    old = "#define MAX_LEN 10||int f(int n)|{|\ta();|\tb();|\tuse(n);|}|"
    report = judged("m.c", old, "\tuse => \tif (n > MAX_LEN)|\t\treturn 0;|\tuse", "MAX_LEN => DEMO_MAX_LEN")
    assert why(report.reason) == "NAME_REMOVED"


def test_a_word_in_a_comment_is_no_use_of_a_name():
    old = "class A {|  Map servers;|  int one;|  /**|   * Gets them.|   */|  Map get();|}|"
    report = judged("A.java", old, "them.| => them.|   * @return a map of servers|", "  Map servers;| => ")
    assert report.status.settled
