"""Conflicts that must not be advised away."""

import pytest

from tests.engine.examples import judged
from tests.engine.samples import (
    BODY,
    CHECK,
    FIXED,
    MOVED_AMONG_MANY,
    OTHER,
    READ,
    TOY,
    at_20,
    before_fill,
    function,
)
from tests.engine.world import diff, edit, outcome, rebase, statuses


@pytest.mark.parametrize(
    ("old", "ours", "theirs"),
    [
        ("line 20\n", "line 20 (ours)\n", "line 20 (theirs)\n"),
        ("line 20\n", "line 20 changed by patch\n", "line 20 changed by upstream\n"),
        ('puts("hello");\n', 'puts("hello from Debian");\n', 'puts("hello from upstream");\n'),
        ("PREFIX = /usr/local\n", "PREFIX = /usr\n", "PREFIX = /usr/pkg\n"),
        ("buf = malloc(len);\n", "buf = malloc(len + 1);\n", "buf = malloc(len - 1);\n"),
        ("#PermitRootLogin yes\n", "PermitRootLogin no\n", "#PermitRootLogin no\n"),
        ("line 20\n", "line 20\n#include <stdint.h>\n", "line 20\n#include <stdio.h>\n"),
        ("line 20\n", 'line 20\nregister("debian");\n', 'line 20\nregister("fedora");\n'),
    ],
)
def test_a_plain_conflict_with_none_of_its_lines_found_is_a_conflict(old, ours, theirs):
    assert outcome(at_20(old), at_20(ours), at_20(theirs))[0] == "conflict"


def test_a_neighbour_is_not_a_likeness_of_an_added_list_item():
    old = "OBJS = a.o \\\n\tb.o \\\n\tc.o\n\nall: prog\n"
    patched, new = edit(old, "\tc.o", "\tx.o \\\n\tc.o"), edit(old, "\tc.o\n", "\tc.o \\\n\td.o\n")
    assert outcome(old, patched, new, "Makefile")[0] == "conflict"


def test_no_advice_where_the_code_that_it_replaces_survives():
    assert (
        outcome(TOY, edit(TOY, "line 20\nline 21\n", "twenty fixed\ntwenty-one fixed\n"), at_20("twenty fixed\n"))[0]
        == "conflict"
    )


def test_half_taken_and_the_other_half_in_conflict():
    patched = edit(TOY, "line 5\n", "five fixed\n", "line 30\n", "ours\n")
    assert outcome(TOY, patched, edit(patched, "ours\n", "theirs\n"))[0] == "conflict"


@pytest.mark.parametrize("theirs", [f"/*\n{CHECK}*/\n", "//\tif (buf == NULL)\n//\t\treturn -ENOMEM;\n"])
def test_commented_out_lines_are_no_evidence(theirs):
    assert outcome(READ, FIXED, before_fill(theirs))[0] == "conflict"


def test_the_same_lines_in_another_function_are_no_evidence():
    twin = function("read_b", BODY)
    assert outcome(READ + twin, READ + before_fill(CHECK, twin), FIXED)[0] == "conflict"


def test_a_missing_file_proves_nothing():
    report, _ = rebase({"f.txt": TOY}, {"g.txt": TOY, "h.txt": TOY}, diff(TOY, at_20(""), "f.txt"))
    assert statuses(report) == ["conflict"]


def test_a_renamed_file_among_sixty_new_ones_is_not_gone():
    patch = diff(READ + OTHER, FIXED + OTHER, "src/zip.c")
    assert statuses(rebase({"src/zip.c": READ + OTHER}, MOVED_AMONG_MANY, patch)[0]) == ["merged"]


@pytest.mark.parametrize(
    ("path", "old", "patch", "upstream"),
    [
        (
            "m.h",
            "#define each(p) \\|\tforward(p)||int a;|",
            "\tforward => \tbackward(p) \\|\tforward",
            "int a => #define each_back(p) \\|\tbackward(p) \\|\tnothing()||int a",
        ),
        (
            "m.py",
            'SPEC = """| source = {|  tag: 1,| }| name = 2|"""|',
            "  tag: 1,| =>   tag: 1,|  privacy: strict,|",
            "name = 2 => bundles = {|  privacy: strict,| }| name = 2",
        ),
        (
            "m.py",
            "def f(ns):|    for one in ns.functions:|        add(one)|    a()|    b()|    c()|    d()|",
            "add(one)| => add(one)|        add_methods(one)|",
            "    a()|    b()|    c()|    d()| =>     for cls in records:|        add_methods(one)| ;; "
            "def f => def g():|    a()|    b()|    c()|    d()||def f",
        ),
    ],
    ids=["macro", "block-in-a-string", "loop"],
)
def test_a_line_under_a_new_sibling_is_no_advice(path, old, patch, upstream):
    assert judged(path, old, patch, upstream).status not in ("superseded", "upstreamed")


# ruff: noqa: E501
# fmt: off
SIBLINGS = {
    "other-field": ("m.c", "a();|b();|", "b( => if (h->height > MAX) {|\tlog(h);|\tret = -1;|\tgoto out;|}|b(", "b( => if (h->width > MAX) {|\tlog(h);|\tret = -1;|\tgoto out;|}|b("),
    "same-body": ("m.py", "def f(r):|    a()|    b()|", "    b( =>     if '..' in r.path:|        log(r)|        count(r)|        raise Bad|    b(", "    b( =>     if not r.host:|        log(r)|        count(r)|        raise Bad|    b("),
    "same-frame": ("m.sh", "a|b|", "b| => cd build|make check|cd ..|b|", "b| => cd build|doxygen|cd ..|b|"),
    "other-variable": ("Makefile", "a = 1|server = -lssl -lz|z = 1|", "-lz => -latomic -lz", "-lz| => -lz -lm|client = -lssl -latomic -lz|"),
    "other-variable-at-its-end": ("Makefile", "a = 1|server = -lssl|z = 1|", "-lssl => -lssl -latomic", "-lssl| => -lssl -lm|client = -lssl -latomic|"),
    "other-call": ("m.go", "func f() {|\ta()|\tWrite(key, data, 0644)|}|", "0644 => 0600", "Write(key, data, 0644) => _ = Write(key, data, 0644)|\t_ = Write(backup, data, 0600)"),
    "word-only-moved": ("Makefile", "a = 1|CFLAGS = -O2 -Werror -Wall|z = 1|", "-Werror  => ", "-Werror -Wall => -Wall -Wextra -Werror"),
    "words-in-a-trailing-comment": ("m.c", "a();|fd = open(path, RW);|z();|", "RW => RW ¦ CLOEXEC", "path, RW); => name, RW); /* TODO: RW ¦ CLOEXEC); */"),
    "words-negated": ("m.py", "a()|if user.active:|    b()|", "active => active and user.known", "active => active and not user.known"),
    "ifdef": ("m.c", "#include <a.h>||int a;|", "|int a => #ifdef HAVE_ACL|#include <acl.h>|#endif||int a", "|int a => #ifdef HAVE_NET|#include <net.h>|#endif||int a"),
    "error-check": ("m.go", "func f() {|\ta()|\tb()|}|", "\tb( => \tif err := ours(); err != nil {|\t\treturn err|\t}|\tb(", "\tb( => \tif err := theirs(); err != nil {|\t\treturn err|\t}|\tb("),
    "option": ("CMakeLists.txt", "a()|b()|", "b() => if(USE_A)|  add_subdirectory(a)|endif()|b()", "b() => if(USE_B)|  add_subdirectory(b)|endif()|b()"),
    "element": ("p.xml", "<d>|  <x/>|</d>|", "</d> =>   <dep>|    <id>ours</id>|  </dep>|</d>", "</d> =>   <dep>|    <id>theirs</id>|  </dep>|</d>"),
    "access": ("m.h", "class A {|public:|  int size();|private:|  int n;|};|", "  int size =>   int start_offset;|  int size", "  int n; =>   int start_offset;|  int n;"),
    "label": ("m.c", "void f(void)|{|\tsend(file);|done:|\tclose(file);|}|", "\tclose => \tflush_all(file);|\tclose", "\tsend => \tflush_all(file);|\tsend"),
    "next-condition": ("m.sh", "if a; then|  echo off|  exit 0|fi|run|", "  echo =>   skip no_terminal|  echo", "  echo off|  exit 0|fi| =>   skip off|fi|if b; then|  skip no_terminal|fi|"),
    "edited-neighbour": ("m.go", "var x = f(|\tone,|\tfirst, second)|", "\tfirst, s => \tfirst, second,|\tfirst, s", "second) => second, third)"),
    "after-a-raw-string": ("m.rs", 'const A: &str = r"\\";||fn b() {|}|', "fn b => #[cfg(test)]|fn b", "fn b => #[cfg(test)]|fn c() {|}||fn b"),
    "words-under-another-key": ("c.yml", "a:|  mode: plain text|z: 1|", "plain => strict", "plain text => auto|b:|  mode: strict text"),
    "other-row": ("m.py", "PERMS = {|    'guest': [READ, LIST],|    'admin': [READ, LIST],|}|", "'admin': [READ, => 'admin': [READ, WRITE,", "'guest': [READ, => 'guest': [READ, WRITE,"),
    "other-row-while-ours-changed": ("meson.build", "executable('x',|  c_args: [warn, opt],|  cpp_args: [warn, opt],|)|", "c_args: [warn, => c_args: [warn, pie,", "cpp_args: [warn, => cpp_args: [warn, pie, ;; c_args: [warn, opt] => c_args: [warn, opt, lto]"),
    "end-of-another-row": ("CMakeLists.txt", "link(x|  PUBLIC zlib m|  PRIVATE ssl m|)|", "ssl m => ssl m atomic", "zlib m => zlib m atomic"),
    "the-old-copy-of-our-line": ("m.js", "async function f() {|  db.commit();|  insert(rows);|  notify(users);|}|", "  notify =>   db.commit();|  notify", "db.commit() => await db.commit() ;; insert( => await insert( ;; notify( => await notify("),
    "another-value-throughout": ("m.py", "def g():|    verify(True)|def f():|    dial(conn)|    send(conn)|", "    send =>     verify(True)|    send", "True => None ;;     send =>     verify(None)|    send"),
    "words-in-a-comment": ("m.sh", "a|run --device old --fast|z|", "old => new", "run --device old --fast => # run --device new --fast|start"),
}
REWRITTEN = {
    "make": ("Makefile", "a = 1|LIBS = $(A) $(B) $(C)|z = 1|", "$(B) => $(B) $(NET)", "$(A) $(B) $(C) => $(A) \\|\t$(THREADS) $(ASSUAN) $(B) $(NET) \\|\t$(C)"),
    "shell": ("m.sh", "a|if [ $(run --device old --fast) = 1 ]; then|  b|fi|", "old => new", "if [ $(run --device old --fast) = 1 ] => v=$(timeout 9 run --device new --fast)|if test $v -eq 1"),
    "across-a-line-break": ("Makefile", "a = 1|LIBS = $(A) $(B) \\|\t$(C) $(D)|z = 1|", "\t$(C) => \t$(NET) $(C)", "$(A) $(B) => $(A) \\|\t$(THREADS) $(B) $(NET)"),
    "new-line-of-a-list": ("Makefile", "a = 1|LIBS = -lone \\|\t-ltwo|z = 1|", "\t-ltwo => \t-lnet \\|\t-ltwo", "-lone \\|\t-ltwo => -lall -lone -lnet -ltwo"),
    "inside-brackets": ("m.py", "a()|run('--device old --fast', check=True)|z()|", "old => new", "run('--device old --fast', check=True) => run(|    '--quiet '|    '--device new --fast'|)"),
}
GUARD = "a();|if (n < 0) return -1;|z();|", "0) return -1; => 0) {|\tfree(buf);|\treturn -1;|}"
RELAID = {
    "wrapped": ("m.c", *GUARD, "0) return => 0)|\treturn"),
    "braced": ("m.c", *GUARD, "0) return -1; => 0) {|\treturn -1;|}"),
    "joined": ("m.js", "one(p,|  1);|two(p,|  2);|", "one(p,|  1);|two(p,|  2); => one(p, 1);|check(p);|two(p, 2);", "one(p,|  1);|two(p,|  2); => one(p, 1);|two(p, 2);"),
    "python": ("m.py", "if r.body: handle(r.body)|z()|", ": handle => :|    vet(r.body)|    handle", ": handle => :|    handle"),
    "in-brackets": ("m.py", "ok = one and two and three|z()|", "one and two and three => (one and|  two and|  safe and|  three)", "one and two and three => (one and|  two and|  three)"),
    "shell": ("m.sh", "if test -d $d; then rm -r $d; fi|z|", " rm -r $d; fi => |  vet $d|  rm -r $d|fi", " rm -r $d; fi => |  rm -r $d|fi"),
    "list-with-new-quotes": ("m.py", "NO = ['eval', 'open']|z = 1|", "'eval', 'open' => |  \"eval\",|  \"open\",|  \"compile\",|", "'eval', 'open' => |  \"eval\",|  \"open\",|"),
    "list-that-loses-an-item": ("m.py", "OK = [one, two, eval]|z = 1|", "one, two, eval => |  one,|  two,|", "one, two, eval => |  one,|  two,|  eval,|"),
    "block-list": ("c.yml", "deny: [root, admin]|z: 1|", " [root, admin] => |  - root|  - admin|  - guest", " [root, admin] => |  - root|  - admin"),
    "another-order": ("m.c", "use(p); vet(p); end(p);|z();|", "use(p); vet(p); end => vet(p);|use(p);|end", "use(p); vet(p); end => use(p);|vet(p);|end"),
    "a-condition-that-stays": ("m.c", "a();|if (strict) verify_all(p);|z();|", "if (strict) verify => verify", "(strict) verify => (strict)|\tverify"),
    "refilled-comment": ("m.c", "// Reads one packet and stops.|get(p);|", "one packet and stops.|get(p) => one|// packet and|// stops.|get(p, 8)", "one packet and stops.|get(p) => one|// packet and|// stops.|get(q)"),
    "another-edit-that-is-taken": ("m.c", "f(one, two, three);|a();|b();|c();|d();|", "one, two, three => one,|  two,|  three ;; d( => vet(p);|d(", "one, two, three => one,|  two,|  three ;; d( => note();|d("),
}
RESPELT = "void f(void)|{|\tif (bad) {|\t\texit(1);|\t}|\tuse(key);|\twipe (key, sizeof key);|\tdone();|}|", "\t\texit => \t\twipe (key, sizeof key);|\t\texit"
# fmt: on


@pytest.mark.parametrize("name", SIBLINGS)
def test_what_upstream_did_for_something_else_is_no_advice(name):
    assert judged(*SIBLINGS[name]).status not in ("superseded", "upstreamed")


@pytest.mark.parametrize("name", RELAID)
def test_the_old_code_in_a_new_layout_is_no_advice(name):
    assert judged(*RELAID[name]).status == "conflict"


def test_a_fix_among_lines_in_a_new_layout_is_advice():
    upstream = "0) return -1; => 0) {|\tlog(n);|\tfree(buf);|\treturn -1;|}"
    assert judged("m.c", *GUARD, upstream).status == "superseded"


def test_brackets_that_are_the_whole_fix_are_evidence():
    fix = "flags & MASK == => (flags & MASK) =="
    report = judged("m.c", "a();|if (flags & MASK == ON)|\tgo();|z();|", fix, f"{fix} ;; if => note();|if")
    assert (report.status, len(report.evidence.found)) == ("superseded", 1)


def test_a_line_that_both_sides_cut_short_is_advice():
    report = judged("Makefile", "a = 1|CFLAGS = -O2 -Werror|z = 1|", " -Werror => ", " -Werror => |CFLAGS += -g")
    assert report.status == "superseded"


@pytest.mark.parametrize("name", REWRITTEN)
def test_a_rewritten_line_with_the_changed_words_is_advice(name):
    assert judged(*REWRITTEN[name]).status == "superseded"


@pytest.mark.parametrize(
    ("upstream", "status"),
    [
        ("wipe (key, sizeof key); => WIPE(key); ;; \t\texit => \t\tWIPE(key);|\t\texit", "superseded"),
        ("wipe (key, sizeof key); => WIPE(key);|\tnote(key); ;; \t\texit => \t\tnote(key);|\t\texit", "conflict"),
        ("\t\texit => \t\tWIPE(key);|\t\texit", "conflict"),
    ],
    ids=["in its new form", "another new line", "the file keeps the old form"],
)
def test_a_line_that_upstream_spells_anew_throughout(upstream, status):
    assert judged("m.c", *RESPELT, upstream).status == status


def test_a_function_whose_name_the_file_has_twice():
    old = "#ifdef BENCH|int main()|{|\tbench();|}|#endif||int z;|"
    ours = "#ifdef TEST|int main()|{|\tfill(buffer);|\tcompare(buffer);|\treport(failures);|\tfree(buffer);|}|#endif||"
    theirs = ours.replace("\treport", "\tcompare(other);|\treport")
    assert judged("m.c", old, f"int z => {ours}int z", f"int z => {theirs}int z").status == "superseded"
