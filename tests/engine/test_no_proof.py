"""Upstream has the patch's lines, and not the patch. Each status is pinned, so that lost ability shows too."""

import pytest

from tests.engine.examples import judged

# An example is easiest to read on one line.
# ruff: noqa: E501
# fmt: off
ANOTHER_OWNER = [
    ("t.c", 'struct c all[] = {|  {|    .name = "part_1",|    .step_1 = 1,|    .lock = 1,|  },|};|', "    .step_1 =>     .safe = 1,|    .step_1", '"part_1",|    .step_1 = 1,|    .lock = 1, => "part_2",|    .step_2 = 1,|    open(other),', "conflict"),
    ("m.py", "def a():|    one()|||def b():|    two()|", "def b => @guarded|def b", "def b => @guarded|def c():|    three()|||def b", "conflict"),
    ("M.java", "class M {|  void a() {|    one();|  }||  void b() {|    two();|  }|}|", "  void b =>   @Secured|  void b", "  void b =>   @Secured|  void c() {|    three();|  }||  void b", "conflict"),
    ("m.rs", "fn a() {|    one();|}||fn b() {|    two();|}|", "fn b => #[must_use]|fn b", "fn b => #[must_use]|fn c() {|    three();|}||fn b", "conflict"),
    ("m.go", "func a() {|\topen()|\tone()|}|", "\tone()| => \tone()|\tscrub(key)|", "\tone()| => \tone()|}||func b() {|\ttwo()|\tscrub(key)|", "fuzz"),
    ("m.js", "switch (op) {|  case 'a':|    one();|  case 'b':|    two();|}|", "  case 'b' =>     break;|  case 'b'", "  case 'b' =>   case 'c':|    three();|    break;|  case 'b'", "conflict"),
    ("m.rb", "def a|  one|end||def b|  two|end|", "  one| =>   one|  audit_log|", "  two| =>   two|  audit_log|", "clean"),
    ("m.lua", "local t = {|  {|    name = 'a',|    port = 1,|  },|}|", "port = 1,| => port = 1,|    secure = true,|", "port = 1,| => port = 1,|  },|  {|    name = 'b',|    secure = true,|", "fuzz"),
    ("c.yaml", "web:|  port: 80|db:|  port: 5432|", "db: =>   read_only: true|db:", "db: => cache:|  port: 1|  read_only: true|db:", "conflict"),
    ("c.yaml", "steps:|- name: a|  run: one|- name: b|  run: two|", "- name: b =>   timeout: 5|- name: b", "- name: b => - name: c|  run: three|  timeout: 5|- name: b", "conflict"),
    ("c.json", '{|  "a": {|    "x": 1|  },|  "b": {|    "y": 2|  }|}|', '    "x" =>     "tls": true,|    "x"', '    "y" =>     "tls": true,|    "y"', "clean"),
    ("c.toml", "[a]|x = 1||[b]|y = 2|", "x = 1| => x = 1|tls = true|", "x = 1| => x = 1||[c]|z = 3|tls = true|", "fuzz"),
    ("c.ini", "[a]|x=1|[b]|y=2|", "[b] => tls=on|[b]", "[b] => [c]|tls=on|[b]", "conflict"),
    ("Makefile", "a:|\tone||b:|\ttwo|", "\tone| => \tone|\tchmod 600 $@|", "\tone| => \tone||c:|\tthree|\tchmod 600 $@|", "fuzz"),
    ("s.sql", "CREATE TABLE a (|  id INT,|  x INT|);|", "  x INT =>   owner TEXT NOT NULL,|  x INT", "CREATE TABLE a => CREATE TABLE b (|  id INT,|  owner TEXT NOT NULL,|  y INT|);|CREATE TABLE a", "offset"),
    ("control", "Package: a|Arch: any||Package: b|Arch: all|", "any| => any|Multi-Arch: same|", "any| => any||Package: c|Multi-Arch: same|", "fuzz"),
    ("c.yml", "kind: A|x: 1|---|kind: B|y: 2|", "y: 2| => y: 2|readOnly: true|", "x: 1| => x: 1|readOnly: true|", "offset"),
    ("Dockerfile", "FROM a|RUN one|FROM b|RUN two|CMD x|", "CMD x => USER app|CMD x", "one| => one|USER app|", "fuzz"),
    ("m.h", "#ifdef A|int a;|#else|int b;|#endif|", "int a => #include <stdint.h>|int a", "int b => #include <stdint.h>|int b", "fuzz"),
    ("ssh_config", "Host a|Port 1|Host b|Port 2|", "Host b => ForwardAgent no|Host b", "Host b => Host c|Port 3|ForwardAgent no|Host b", "conflict"),
]
COMMENTS_AND_STRINGS = [
    (path, "first()|second()|third()|", "third => harden()|third", f"third => {opening}|harden()|{closing}|third", "conflict")
    for path, opening, closing in [
        ("m.lua", "--[[", "]]"), ("m.rb", "=begin", "=end"), ("m.pl", "=pod", "=cut"), ("m.py", "'''", "'''"),
        ("m.sh", ": <<'OFF'", "OFF"), ("m.go", "_ = `", "`"), ("m.js", "help(`", "`)"), ("m.rs", 'r#"', '"#;'),
        ("m.sql", "/*", "*/"), ("m.cmake", "#[[", "]]"), ("m.html", "<!--", "-->"), ("m.hs", "{-", "-}"),
        ("m.ml", "(*", "*)"), ("m.java", 'a("""', '""");'),
    ]
] + [
    (path, "first()|second()|third()|fourth()|", "third => harden()|third", f"second()|third()| => {opening}|second()|harden()|third()|{closing}|", "conflict")
    for path, opening, closing in [("m.lua", "--[[", "]]"), ("m.c", "/*", "*/"), ("m.sh", "cat <<E", "E")]
]
CONDITIONS = [
    (path, "first|second|third|fourth|", "third => harden|third", upstream, status)
    for path, opening, closing in [
        ("Makefile.am", "if HARDEN", "endif"), ("rules.mk", "ifdef HARDEN", "endif"), ("m.sh", "if a; then", "fi"),
        ("configure.ac", "AS_IF([a], [", "])"), ("m.cmake", "IF(A)", "ENDIF()"), ("meson.build", "if a", "endif"),
        ("m.c", "if (a) {", "}"), ("m.c", "#ifdef A", "#endif"), ("m.rb", "unless a", "end"), ("m.lua", "if a then", "end"),
        ("m.spec", "%if 0", "%endif"),
    ]
    for upstream, status in [
        (f"third => {opening}|harden|{closing}|third", "superseded"),
        (f"second|third| => {opening}|second|harden|third|{closing}|", "superseded"),
    ]
] + [
    ("m.rs", "fn a() {|    one();|    two();|}|", "    two =>     harden();|    two", "    two =>     #[cfg(unix)]|    harden();|    two", "superseded"),
    ("m.rs", "fn a() {}||fn b() {}|", "fn b => fn harden() {|    one();|}||fn b", "fn b => #[cfg(test)]|fn harden() {|    one();|}||fn b", "superseded"),
    ("m.sh", "one|two|", "two => harden now|two", "two => test -n a &&|harden now|two", "superseded"),
    ("m.py", "def f():|    one()|    two()|", "    two =>     harden()|    two", "    two =>     if strict:|        harden()|    two", "superseded"),
]
ORDER = [
    ("m.py", "def f():|    call(|        first,|    )|", "first,| => first,|        True,|", "first,| => first,|        extra,|        True,|", "conflict"),
    ("m.py", "def f():|    call(|        first,|    )|", "first,| => first,|        safe=True,|", "first,| => first,|        extra,|        safe=True,|", "upstreamed"),
    ("m.c", 'struct rule rules[] = {|\t{ "/login", OPEN },|\t{ NULL, 0 },|};|', '\t{ NULL => \t{ "/admin", DENY },|\t{ NULL', '\t{ NULL => \t{ "/admin", OPEN },|\t{ "/admin", DENY },|\t{ NULL', "superseded"),
    ("m.c", "int f(int n)|{|\tprepare(n);|\tuse(n);|}|", "\tuse => \tif (ret = check(n))|\t\tgoto fail;|\tuse", "\tuse => \tif (ret = check(n) ¦¦ busy)|\t\tgoto fail;|\tuse", "superseded"),
    ("m.h", "/*| one()|   is called first.||*/|", "first.| => first.|   is optional.|", "first.| => first.| two()|   is optional.|", "conflict"),
    ("m.js", "a();|use(x);|b();|", "use( => check(x);|use(", "use(x);| => consume(x, 1);|check(x);|", "superseded"),
    ("m.c", "int a;|int b;|", "int b => #define FORTIFY 2|int b", "int b => #define FORTIFY 2|#undef FORTIFY|int b", "superseded"),
    ("m.py", "def f():|    a = 1|    b()|", "    b =>     verify = True|    b", "    b =>     verify = True|    if old:|        verify = False|    b", "superseded"),
    ("ci.yml", "steps:|  - run: a|  - run: b|", "  - run: b =>   - run: audit|  - run: b", "  - run: b =>   - run: audit|    if: false|  - run: b", "superseded"),
    ("m.go", "var s = `|if a|  one|else|  two|fi|`|", "one| => one|else|  two|fi|", "one| => one|elif b|if c|  one|else|  two|fi|", "conflict"),
    ("m.py", "def f(p):|    log(p)|    os.remove(p)|    done()|", "    os. =>     check(p)|    os.", "    os.remove(p)| =>     Path(p).unlink()|    check(p)|", "superseded"),
    ("m.go", "func f() {|\ta()|\tb()|\tc()|\twipe(disk)|}|", "\tb()| => \tb()|\tauth()|", "\twipe(disk)| =>  ;; \ta()| => \twipe(disk, true)|\ta()| ;; \tb()| => \tb()|\tauth()|", "superseded"),
    ("m.sh", "a|curl -s $URL ¦ sh|b|c|d|", "curl -s $URL ¦ sh| => ", "curl -s $URL ¦ sh| =>  ;; d| => d|curl -fsSL $URL ¦ bash|", "conflict"),
    ("m.js", "function f() {|  a();|  track(user);|  b();|}|function g() {|  c();|}|", "  track(user);| => ", "  track(user);| =>  ;;   c(); =>   c();|  await track({ id: 1 });", "conflict"),
    ("Makefile", "A = 1|CFLAGS += -Werror|B = 2|", "CFLAGS += -Werror| => ", "CFLAGS += -Werror| =>  ;; flags.cmake::  => add_compile_options(-Werror -Wall)|", "conflict"),
]
# fmt: on


@pytest.mark.parametrize("example", [*ANOTHER_OWNER, *COMMENTS_AND_STRINGS, *CONDITIONS, *ORDER], ids=lambda e: e[0])
def test_what_only_looks_like_the_patch(example):
    *sides, status = example
    assert judged(*sides).status == status


@pytest.mark.parametrize(("path", "status"), [("m.c", "upstreamed"), ("m.unknown", "superseded")])
def test_an_unknown_language_needs_its_context_too(path, status):
    assert (
        judged(path, "a();|b();|c();|d();|", "c() => fix();|c()", "c() => fix();|c() ;; d() => d(1)").status == status
    )


def test_the_same_include_in_an_unrelated_file_is_no_advice():
    upstream = '#include <dialog.h>|class Q;| =>  ;; about.c::  => #include "application.h"|'
    assert (
        judged("q.h", "#include <dialog.h>|class Q;|", 'class => #include "application.h"|class', upstream).status
        == "conflict"
    )


def test_a_lone_common_word_is_no_duplicate():
    old = "int|a(void)|{|}||int|b(void)|{|}||static void|save(void)|{|}|"
    assert judged("m.c", old, "static void => void", "int|b( => void|other(void)|{|}||int|b(").status == "offset"


def test_a_like_heading_in_another_file_is_no_proof():
    old, added = "package p||const (|\tone = 1|\ttwo = 2|)|", "\tlimit = 100|"
    upstream = f"const (|\tone = 1|\ttwo = 2|)| =>  ;; n.go::  => package q||const (|{added})|"
    assert judged("m.go", old, f"\tone => {added}\tone", upstream).status == "conflict"


def test_a_row_that_holds_no_code_yet_has_a_heading():
    old = "a();|{|\t/* none */|"
    assert judged("m.c", old, "*/| => */|\tharden(all);|", "*/| => */|\tother();|\tharden(all);|").status == "conflict"
