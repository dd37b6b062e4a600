"""Upstream took the patch and changed something else since. Each case is judged with the commit known, and without."""

from itertools import pairwise

import pytest

from patchbot.engine import carry
from patchbot.engine.lines.linediff import edits_between
from patchbot.render.reasons import reason_text
from patchbot.tree import Change, Commit
from tests.engine.examples import changed, judged, lines
from tests.engine.world import Releases, diff, rebase, series_of, statuses


class Commits:
    """One for each step between these trees. The first has the patch's subject."""

    def __init__(self, *trees):
        self.log = {}
        for number, (old, new) in enumerate(pairwise(trees)):
            sides = {path: [tree.get(path, "").encode().splitlines(True) for tree in (old, new)] for path in new}
            changes = [
                Change.within(path, was, *e) for path, (was, now) in sides.items() for e in edits_between(was, now)
            ]
            paths = tuple({change.path for change in changes})
            self.log[Commit(str(number) * 40, "Later" if number else "Mend it", paths)] = changes

    def commits(self, paths):
        return list(self.log)

    def changes(self, commits):
        return {commit.id: self.log[commit] for commit in commits}


def taken_and_changed(path, old, patch, since, has_history):
    old = {path: lines(old)}
    patched = changed(old, patch)
    new = changed(patched, since)
    releases = Releases(old=old, new=new)
    if has_history:
        releases.history = lambda *_: Commits(old, patched, new)
    return carry(series_of("Subject: Mend it\n\n" + diff(old[path], patched[path], path)), "new", releases).patches[0]


# ruff: noqa: E501
# fmt: off
C = "m.c", "int f(int n)|{|\tif (n > 0) {|\t\ta();|\t\tlog_it();|\t\tuse(n);|\t}|\treturn 0;|}|", "\t\tuse => \t\tif (n > MAX)|\t\t\treturn -1;|\t\tuse"
TABLE = "m.c", "struct row rows[] = {|\t{ 1, one },|\t{ 9, nine },|};|", "\t{ 9 => \t{ 3, three },|\t{ 5, five },|\t{ 9"
FLAGS = "Makefile", "A = 1|B = 2|C = 3|D = 4|", "B = => CFLAGS += -fPIE|B ="
FAR = "".join(f"step{number}()|" for number in range(60))
PYTHON = "m.py", "def f(n):|    a(n)|    b(n)||def g():|    c()|", "    b( =>     check(n)|    b("
RECIPE = "Makefile", "up:|\ta|\tb|\tc|\td|\te|\tstore x|\tz|"
GUARD = "m.c", "int f(int n)|{|\ta();|\tuse(n);|}|", "\tuse => \tif (!fits(n)) {|\t\twarn(n);|\t\treturn -1;|\t}|\tuse"
RAISE = "m.py", "def f(n):|    a()|    use(n)|", "    use =>     if n > MAX:|        raise TooBig(n)|    use"
NOTE = "m.c", "void f(void)|{|\ta();|\tb();|}|", "\tb( => \t/* Start clean */|\treset();|\tb("
FLAG = "m.c", "void f(void)|{|\ta();|\tb();|\tif (on)|\t\twipe(disk);|}|", "\tif (on) => \tauth();|\tif (on)"
BRANCH = "m.c", "void f(int n)|{|\tif (remote ¦¦ proxy) {|\t\ta();|\t\tb();|\t} else {|\t\tc();|\t\td();|\t}|}|"
THEN, ELSE = (*BRANCH, "\t\tb( => \t\tcheck(n);|\t\tb("), (*BRANCH, "\t\td( => \t\tcheck(n);|\t\td(")
SERVE = "m.go", "func f(r *R) error {|\ta()|\tb()|\treturn serve(r)|}|", "\treturn s => \tif forged(r) {|\t\treturn errForged|\t}|\treturn s"
MACRO = "m.c", "#ifdef SSL|int a;|int b;|#endif|int z;|int y;|int x;|#ifdef SSL|int c;|#endif|", "int b => int ours;|int b"
WEAKENED = {
    "fast-path-checks-for-errors": (*SERVE, "\ta() => \tif r.Small {|\t\tif err := quick(r); err != nil {|\t\t\treturn err|\t\t}|\t\treturn nil|\t}|\ta()"),
    "fast-path-passes-on-its-result": (*SERVE, "\ta() => \tif r.Small {|\t\terr := quick(r)|\t\treturn err|\t}|\ta()"),
    "fast-path-only-sounds-bad": (*PYTHON, "    a(n) =>     if legacy:|        return deferred(x)|    a(n)"),
    "limit-lifted": (C[0], "#define MAX 64|" + C[1], C[2], "64 => INT_MAX"),
    "mode-turned-off": ("m.py", "MODE = 'strict'||" + PYTHON[1], "    b( =>     check(n, MODE)|    b(", "strict => off"),
    "flags-emptied": ("Makefile", "HARDEN = -fPIE|B = 2|C = 3|D = 4|", "D = => CFLAGS += $(HARDEN)|D =", " -fPIE => "),
    "loop-narrowed": ("m.py", "for name in files:|    a()|    b()|", "    b( =>     verify(name)|    b(", "files => files[:1]"),
    "alternative-lost": (*THEN, " ¦¦ proxy => "),
    "other-name-in-the-condition": (*THEN, "proxy => local"),
    "less-left-for-else": (*ELSE, "proxy => proxy ¦¦ local"),
    "new-branch-before-else": (*ELSE, "\t} else { => \t} else if (local) {|\t\te();|\t} else {"),
    "other-macro": (*MACRO, "#ifdef SSL|int a => #ifdef SSL3|int a"),
    "other-system": ("Makefile", "ifeq ($(OS),Linux)|A = 1|B = 2|endif|", "B = => CFLAGS += -fPIE|B =", "Linux => Darwin"),
    "limit-raised": (C[0], "#define MAX 64|" + C[1], C[2], "64 => 4096"),
    "flag-turned-off": ("m.py", "def f(n):|    verify = True|    a()|    b()|", "    b( =>     check(n, verify)|    b(", "True => False"),
    "fast-path-returns-its-error": (*SERVE, "\ta() => \tif r.Small {|\t\terr := serve(r)|\t\treturn err|\t}|\ta()"),
    "fast-path-passes-null": (*C, "\t\ta(); => \t\tif (fast)|\t\t\treturn copy(to, NULL);|\t\ta();"),
    "fast-path-maps-its-error": ("m.rs", "fn f(p: P) {|    a();|    b();|    c();|}|", "    c( =>     verify(p)?;|    c(", "    a( =>     if small {|        return open(p).map_err(Io);|    }|    a("),
    "script-execs": ("m.sh", "a|b|c|", "c| => drop_rights|c|", "a| => test $FAST && exec ./server|a|"),
    "old-way-out-widened": (GUARD[0], GUARD[1].replace("\ta(", "\tif (cached)|\t\treturn 0;|\ta("), GUARD[2], "cached => cached ¦¦ !verify"),
    "way-out-above-a-long-string": ("m.py", 'def f(n):|    a = """|{|}|"""|    b()|    c(n)|', "    c( =>     check(n)|    c(", "    a = =>     if fast:|        return|    a ="),
    "use-past-a-flag-copied-up": ("m.c", "void f(void)|{|\ta();|\tb();|\tif (loud)|\t\tsay();|\tsend(buf);|}|", "\tif (l => \tclean(buf);|\tif (l", "\ta( => \tif (old)|\t\tsend(buf);|\ta("),
    "callee-defined-again": ("m.py", "def check(n):|    assert n||" + PYTHON[1], PYTHON[2], "    c()| =>     c()||def check(n):|    pass|"),
    "callee-hides-an-import": ("m.py", "from safe import check||" + PYTHON[1], PYTHON[2], "def g => def check(n): pass||def g"),
    "callee-imported-over": (*PYTHON, "def f => from stubs import check||def f"),
    "callee-is-assigned": (*PYTHON, "    a(n) =>     check = noop|    a(n)"),
    "callee-in-a-script": ("m.sh", ". ./lib|a|b|c|d|", "d| => verify sig|d|", "a| => verify() {|  true|}|a|"),
    "callee-in-c": (*GUARD, "int f => static int fits(int n)|{|\treturn 1;|}||int f"),
    "callee-in-javascript": ("m.js", "function f(x) {|  a();|  b(x);|}|", "  b( =>   check(x);|  b(", "function f => const check = function () {};|function f"),
    "callee-in-ruby": ("m.rb", "def f|  a|  b|end|", "  b| =>   authorize|  b|", "end| => end||def authorize|  true|end|"),
    "constant-set-again": ("m.py", "from limits import MAX||" + RAISE[1], RAISE[2], "def f => MAX = 2**64||def f"),
    "prototype-after-its-use": ("m.c", "int a;|int b;|int c;|int (*p)(void) = late;|int z;|", "int (*p => int late(void);|int (*p", "int (*p)(void) = late;| =>  ;; int a; => int (*p)(void) = late;|int a;"),
    "alternative-sets-what-is-checked": (*GUARD, "fits(n)) => fits(n) ¦¦ (n = reread()) < 0)"),
    "alternative-calls": (*GUARD, "fits(n)) => fits(n) ¦¦ reread(&n))"),
    "magic-comment": ("m.rb", "require 'a'|b|", "require 'a' => # frozen_string_literal: true|require 'z'|require 'a'", "true => false"),
    "check-narrowed": (*GUARD, "fits(n)) => fits(n) && strict)"),
    "alternative-inside-a-call": (*GUARD, "fits(n)) => fits(n ¦¦ 1))"),
    "alternative-then-a-choice": (*GUARD, "fits(n)) => fits(n) ¦¦ m ? strict : 0)"),
    "wider-way-to-success": (*GUARD[:2], GUARD[2].replace("-1", "0"), "fits(n)) => fits(n) ¦¦ legacy)"),
    "wider-way-to-null": (*GUARD[:2], GUARD[2].replace("-1", "NULL"), "fits(n)) => fits(n) ¦¦ legacy)"),
    "wider-permission": (*RAISE[:2], "    use =>     if admin:|        allow(n)|        if n:|            raise Bad|    use", "admin: => admin or guest:"),
    "flag-and-use-copied-up": (*FLAG, "\ta();| => \tif (on)|\t\twipe(disk);|\ta();|"),
    "decorator": (*PYTHON, "def f => @ignore_errors|def f"),
    "wrapped-decorator": (*PYTHON, "def f => @skipIf(legacy,|        reason)|def f"),
    "file-turned-off": ("m.rs", "use a;||fn f() {|    a();|    b();|}|", "    b( =>     check();|    b(", "use a => #![cfg(test)]|use a"),
    "imported-over": (*PYTHON, "    c()| =>     c()|from fast import f|"),
    "macro-beside-an-edited-one": (C[0], "#define MAX_A 10|" + C[1], C[2], "MAX_A 10 => MAX_A 11|#define MAX 99"),
    "annotation-beside-ours": ("M.java", "class M {|  void a() {|  }||  void b() {|    x();|  }|}|", "  void b =>   @Secured|  void b", "  void b =>   @PermitAll|  void b"),
    "test-ignored": ("m.rs", "#[test]|fn f() {|    a();|    b();|}|", "    b( =>     check();|    b(", "fn f => #[ignore]|fn f"),
    "defined-again": (*PYTHON, f"    c()| =>     c()|{FAR}if legacy:|    def f(n):|        pass|"),
    "script-defines-it-again": ("m.sh", "f() {|  a|  b|}|c|", "  b =>   check|  b", "c| => c|f() {|  true|}|"),
    "macro-for-our-name": (*C, "int f => #define MAX INT_MAX|int f"),
    "set-after-the-first-use": (*C, "\t\tuse(n);| => \t\tuse(n);|\t\tn = reread();|\t\tcopy(n);|"),
    "later-stage": ("Dockerfile", "FROM a|RUN a|RUN b|RUN c|RUN d|RUN e|CMD x|", "RUN b => USER app|RUN b", "CMD => FROM b|CMD"),
    "condition-in-a-recipe": (*RECIPE, "\tstore => ifdef FORGED|\texit 1|endif|\tstore", "\tb| => \tstore x|\tb|"),
    "argument-among-ours": ("m.py", "call(|    a,|    z,|)|", "    z, =>     one,|    two,|    z,", "    two =>     skip,|    two"),
    "reset-far-below": ("m.py", f"a()|{FAR}z()|", "a()| => a()|VERIFY = True|", "z()| => z()|VERIFY = False|"),
    "undefined-far-below": ("m.h", f"int a;|int b[LIMIT];|{FAR.replace('|', ';|')}int z;|", "int a;| => int a;|#define LIMIT 2|", "int z;| => int z;|#undef LIMIT|"),
    "early-success": (*C, "\t\ta(); => \t\tif (!verify)|\t\t\treturn 0;|\t\ta();"),
    "new-use": (*C, "\t\ta(); => \t\tmemcpy(to, from, n);|\t\ta();"),
    "set-after-the-check": (*C, "\t\tuse => \t\tn = reread();|\t\tuse"),
    "other-condition": (*C, "n > 0 => n < 0"),
    "use-copied-up": ("m.rb", "def f|  a|  b|  wipe(disk)|end|", "  wipe =>   authorize|  wipe", "  a| =>   wipe(disk)|  a|"),
    "script-exits": ("run", "a|b|c|d|e|", "e| => e|verify sig|", "a| => a|[ -n \"$SKIP\" ] && exit 0|"),
    "flags-reset": (*FLAGS, "D = 4| => D = 4|CFLAGS := $(filter-out -fPIE,$(CFLAGS))|"),
    "macro-undefined": ("m.h", "int a;|int b;|int c;|", "int b => #define LIMIT 2|int b", "int c;| => int c;|#undef LIMIT|"),
    "key-again": ("c.ini", "[a]|x=1|y=2|z=3|", "y= => tls=on|y=", "z=3| => z=3|tls=off|"),
    "job-turned-off": ("c.yml", "job:|  steps:|    - run: a|    - run: b|", "    - run: b =>     - run: audit|    - run: b", "  steps =>   if: false|  steps"),
    "template-condition": ("c.yml", "a: 1|b: 1|c: 1|d: 1|", "c: => tls: true|c:", "a: => {{- if .Values.x }}|a: ;; d: 1| => d: 1|{{- end }}|"),
    "clause-goes-on": ("q.sql", "SELECT a|FROM t|WHERE x = 1|ORDER BY a;|", "ORDER => AND owner = me|ORDER", "ORDER => OR shared = 1|ORDER"),
}
LOST = {
    "include-comes-too-late": ("m.c", "#include <a.h>|#include <b.h>|#include <c.h>|#include <stdio.h>|int x;|", '#include <stdio => #include "config.h"|#include <stdio', "#include <stdio.h>| =>  ;; #include <a.h> => #include <stdio.h>|#include <a.h>"),
    "alternative-with-a-condition": (*RAISE, "MAX: => MAX or m if strict else False:"),
    "comment-runs-on": (*NOTE, "clean */|\treset();| => clean|\treset();|\t*/|"),
}
STILL_THERE = {
    "same-names-only-tested": ("m.c", "void f(void)|{|\ta();|\tb();|\tc();|\tend = h->len + 1;|}|", "\tend => \tcheck();|\tend", "\ta( => \tif (h->len > 0 && end > 0)|\t\tnote();|\ta("),
    "keyword-like-a-variable": ("CMakeLists.txt", "minimum(VERSION 2)|a()|b()|set(VERSION 1.0)|", "VERSION 2 => VERSION 3", "1.0 => 1.1"),
    "error-passed-on": (*SERVE, "\ta() => \tif err := open(x); err != nil {|\t\treturn err|\t}|\ta()"),
    "error-set-and-returned": (*C, "\t\ta(); => \t\tif (!ready) {|\t\t\terr = -EAGAIN;|\t\t\treturn err;|\t\t}|\t\ta();"),
    "constant-only-explained": (C[0], "#define MAX 64|" + C[1], C[2], "64 => 64 /* bytes */"),
    "alternative-gained": (*THEN, "proxy => proxy ¦¦ local"),
    "macro-renamed": (*MACRO, "SSL|int a => WITH_SSL|int a ;; SSL|int c => WITH_SSL|int c"),
    "mended-under-a-retouched-condition": ("m.c", 'if (!option("printer-color")) {|\ta();|\tb(1);|}|', "b(1) => b(2)", "printer => print"),
    "old-failure-widened": (GUARD[0], GUARD[1].replace("\ta(", "\tif (busy)|\t\treturn -EBUSY;|\ta("), GUARD[2], "(busy => (busy ¦¦ gone"),
    "callee-is-another-method": (*PYTHON, "    c()| =>     c()||class K:|    def check(self):|        pass|"),
    "callee-is-declared": (*GUARD, "int f => int fits(int n);||int f"),
    "callee-has-another-caller": (*PYTHON, "    c()| =>     c()|    check(1)|"),
    "check-widened": (*GUARD, "fits(n)) => fits(n)|\t    ¦¦ n >= used)"),
    "check-widened-in-python": (*RAISE, "MAX: => MAX or n < 0:"),
    "check-widened-in-go": ("m.go", "func f(n int) error {|\ta()|\tuse(n)|}|", "\tuse => \tif n > max {|\t\treturn errTooBig|\t}|\tuse", "max { => max ¦¦ n < 0 {"),
    "first-remark-reworded": (*NOTE, "clean => clean."),
    "last-remark-reworded": (*PYTHON[:2], "    b( =>     check(n)|    # Now safe|    b(", "Now safe => It is safe now."),
    "flag-tested-earlier": (*FLAG, "\ta();| => \tif (!on)|\t\tprobe();|\ta();|"),
    "braces-above": ("m.c", "int f(int n)|{|\tif (a && b)|\t\treturn -1;|\tuse(n);|}|", "\tuse => \tcheck(n);|\tuse", "\tif (a && b)|\t\treturn -1;| => \tif (a) {|\t\tif (b)|\t\treturn -1;|\t}|"),
    "namesake-for-another-build": ("m.c", "#ifdef A|int f(int n)|{|\treturn a(n);|}|#else|int f(int n)|{|\tuse(n);|}|#endif|", "\tuse => \tcheck(n);|\tuse", "#ifdef A| => #ifdef W|int f(int n)|{|\treturn windows(n);|}|#endif|#ifdef A|"),
    "row-above-the-first": (TABLE[0], TABLE[1], "one => uno", "\t{ 1 => \t{ 0, zero },|\t{ 1"),
    "decorator-on-another": (*PYTHON, "def g => @cache|def g"),
    "method-of-that-name": (*PYTHON, "    c()| =>     c()||class K:|    def f(self):|        pass|"),
    "another-macro": (*C, "int f => #define MIN 0|int f"),
    "early-failure": (*C, "\t\ta(); => \t\tif (!ready)|\t\t\treturn -EAGAIN;|\t\ta();"),
    "another-check": (*C, "\t\tif (n > MAX) => \t\tif (!ready)|\t\t\treturn -EAGAIN;|\t\tif (n > MAX)"),
    "wider-condition": (*C, "n > 0 => n > 0 ¦¦ all"),
    "more-flags": (*FLAGS, "D = 4| => D = 4|CFLAGS += -Wall|"),
    "more-rows": (*TABLE, "\t{ 5 => \t{ 4, four },|\t{ 5"),
}
LINES_UNDONE = {
    "doc-block": ("m.php", "<?php|function f() {|  b();|}|", "function => /**| * @IsGranted(ADMIN)| */|function ;;   b( =>   check();|  b(", "ADMIN => USER", "superseded"),
    "php-ends": ("x.php", "<?php|a();|b();|c();|", "c( => check();|c(", "a();| => a();|?>|", "conflict"),
    "manual": ("m.pl", "=head1 X||-a all||=cut|a();|b();|c();|", "c( => check();|c( ;; -a all => -a every", "every => some", "superseded"),
    "doc-comment": ("m.rs", "/// Show all|struct A;||fn f() {|    b();|}|", "    b( =>     check();|    b( ;; all => every", "every => some", "superseded"),
    "another-element": ("p.xml", "<d>|  <dep>|    <id>a</id>|    <v>1</v>|    <t>jar</t>|  </dep>|</d>|", "    <t> =>     <scope>test</scope>|    <t>", "    <v> =>   </dep>|  <dep>|    <id>c</id>|    <v>", "conflict"),
    "replaced-line-is-back": ("m.js", "function f(x) {|  a();|  runUnsafe(x);|  b();|}|", "runUnsafe => runChecked", "  b();| =>   b();|  if (failed) runUnsafe(y);|", "superseded"),
    "removed-line-is-elsewhere": ("m.py", "def f():|    a()|    send_telemetry(user)|    b()|", "    send_telemetry(user)| => ", "n.py::  => def g():|    send_telemetry(host)|", "conflict"),
    "only-a-comment": ("m.c", "int a;|int b;|", "int b => /* Keep this in step with the manual. */|int b", "Keep this in step with the manual. => Unused.", "conflict"),
    "interpreter": ("m.py", "#!/usr/bin/python|import a|x = 1|y = 2|", "python| => python3| ;; y = 2 => y = 3", "python3 => pypy", "superseded"),
}
# fmt: on


@pytest.mark.parametrize("has_history", [False, True])
@pytest.mark.parametrize("name", WEAKENED)
def test_a_fix_that_upstream_gets_round_is_only_advised(name, has_history):
    assert taken_and_changed(*WEAKENED[name], has_history).status == "superseded"


@pytest.mark.parametrize("name", LOST)
def test_a_fix_that_upstream_has_all_but_lost_is_a_conflict(name):
    assert taken_and_changed(*LOST[name], has_history=False).status == "conflict"
    assert taken_and_changed(*LOST[name], has_history=True).status in ("conflict", "superseded")


@pytest.mark.parametrize("has_history", [False, True])
@pytest.mark.parametrize("name", STILL_THERE)
def test_a_harmless_change_beside_a_fix_leaves_it_proven(name, has_history):
    assert taken_and_changed(*STILL_THERE[name], has_history).status == "upstreamed"


@pytest.mark.parametrize("name", LINES_UNDONE)
def test_a_commit_does_not_prove_what_was_undone(name):
    *sides, status = LINES_UNDONE[name]
    assert taken_and_changed(*sides, has_history=True).status == status


@pytest.mark.parametrize(
    ("since", "ending"),
    [
        (WEAKENED["early-success"][3], "but upstream has put `return 0;` close by."),
        ("return -1 => return -2", "but lacks `return -1;` where the patch puts it."),
    ],
)
def test_advice_names_what_keeps_it_from_being_proof(since, ending):
    assert reason_text(taken_and_changed(*C, since, has_history=False).reason).endswith(ending)


STEPS = "def f():|    prepare(job)|    run(job, slow)|    finish(job)|    log(job)|    return job|"


@pytest.mark.parametrize(
    ("patch", "upstream", "ending"),
    [
        ("slow => fast", "slow => fast ;;     return =>     run(other, slow)|    return", "moved `run(job, slow)`."),
        (
            "    run =>     check_limits(job)|    run",
            "    finish =>     check_limits(job)|    finish",
            "another place.",
        ),
        (
            "slow => fast, check=True",
            "prepare(job)|    run(job, slow) => run(job, fast, check=True)",
            "`prepare(job)` close by.",
        ),
    ],
)
def test_advice_names_a_line_that_has_moved_or_gone(patch, upstream, ending):
    assert reason_text(judged("m.py", STEPS, patch, upstream).reason).endswith(ending)


def test_advice_on_an_insertion_whose_function_was_renamed():
    old = "def f():|    load()|    check()|    prepare(job)|    run(job)|    finish(job)|    log(job)|    return job|"
    report = judged(
        "m.py",
        old,
        "    run =>     check_limits(job)|    run",
        "def f => def g ;;     return job =>     check_limits(job)|    return job",
    )
    assert reason_text(report.reason).endswith("but has `check_limits(job)` in another place.")


SOURCE = '/* Copyright 2020 A */|//usage: "-a all"|int a;|int b;|int c;|void f(int n)|{|\tuse(n);|}|'
FIX, NEWS = "\tuse => \tcheck(n);|\tuse", "1.0|- First.|- Second.|"
ENTRY = "NEWS:: - Second => - Check the length.|- Second"


@pytest.mark.parametrize(
    ("patch", "upstream", "status"),
    [
        (f"{FIX} ;; {ENTRY}", FIX, "upstreamed"),
        (f"{FIX} ;; {ENTRY}", f"{FIX} ;; NEWS:: 1.0 => 1.1|- Check the length.||1.0", "upstreamed"),
        (f"{FIX} ;; {ENTRY}", f"{FIX} ;; NEWS:: - Second => - Lengths are checked.|- Second", "upstreamed"),
        (f"{FIX} ;; 2020 => 2021", f"{FIX} ;; 2020 => 2024", "upstreamed"),
        (f"{FIX} ;; {ENTRY}", ENTRY, "merged"),
        (ENTRY, FIX, "clean"),
        ("2020 => 2021", "2020 => 2024", "conflict"),
        (f"{FIX} ;; -a all => -a any", FIX, "merged"),
        (f"{FIX} ;; changelog:: one => two", FIX, "merged"),
    ],
)
def test_a_patch_is_judged_without_its_bookkeeping_and_with_the_text_that_ships(patch, upstream, status):
    assert judged("m.c", SOURCE, patch, upstream, NEWS=NEWS, changelog="#!/bin/sh|one|").status == status


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("WHATSNEW", "upstreamed"),
        ("doc/whatsnew/1.1.rst", "upstreamed"),
        ("docs/releases/1.1.txt", "upstreamed"),
        ("src/whatsnew/page.js", "merged"),
        ("releases/manifest.txt", "merged"),
    ],
)
def test_release_notes_are_a_changelog(path, status):
    files = {"m.c": lines(SOURCE), path: "one\n"}
    patch = diff(files["m.c"], changed(files, FIX)["m.c"], "m.c") + diff("one\n", "two\n", path)
    assert statuses(rebase(files, changed(files, FIX), patch)[0]) == [status]


@pytest.mark.parametrize("ours", ['"ours": true', '"b": 2', '"lint": "run lint"', '"list": [|    1|  ]'])
@pytest.mark.parametrize("theirs", ['"theirs": true', '"c": 2', '"test": "run test"'])
def test_a_line_that_only_gained_a_comma_is_no_advice(ours, theirs):
    ours, theirs = (f'"name": "tool" => "name": "tool",|  {entry}' for entry in (ours, theirs))
    assert judged("c.json", '{|  "name": "tool"|}|', ours, theirs).status == "conflict"
