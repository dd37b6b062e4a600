"""What is said of a command's result. Each is written as its changes to upstream's version."""

import pytest

from patchbot.engine import carry, lost_edits
from patchbot.rebase.suggestions import with_attempts
from patchbot.series import Attempt
from tests.engine.examples import changed, lines, why
from tests.engine.world import Releases, diff, series_of

FITS = "z.c:: 41 => 42"
COPY = "a.c", "int f(struct conn *c)|{|\tstart();|\tmemcpy(buf, c->data, len);|\tfree(c);|\treturn 0;|}|"
GUARD, PAYLOAD = "\tmemcpy => \tif (len > c->size)|\t\treturn -1;|\tmemcpy", "data => payload"
FETCH = "m.py", "def fetch(url):|    r = get(url, verify=False)|    return r.text|"
SAVE = "m.py", "def save(items):|    for item in items:|        write(item)|        commit()|    return True|"
MAKE = "Makefile", "CC = gcc|CFLAGS = -O2 -Werror -Wall|PREFIX = /usr||all: prog|        ld prog|"
OPTIONS = "CMakeLists.txt", 'project(x)|option(A_TESTS "tests" ON)|option(A_DOCS "docs" OFF)|add_library(x)|'
SCRIPT = "r.sh", "#!/bin/sh|set -e|echo setting up|cd /var/app|mkdir data|chmod 777 data|touch ready|exit 0|"
BODY = "echo setting up|cd /var/app|mkdir data|chmod 777 data|touch ready|"

FAITHFUL = {
    "a guard": (*COPY, GUARD, PAYLOAD, GUARD),
    "a dedent": (*SAVE, "        commit =>     commit", "commit() => commit(db)", "        commit =>     commit"),
    "a tab": (*MAKE, "        ld => \tld", "ld prog => ld -s prog", "        ld => \tld"),
    "two values swapped": (*OPTIONS, "ON => YES ;; OFF => ON ;; YES => OFF", "A_T => B_T ;; A_D => B_D", None),
    "two calls swapped": (*COPY, "\tstart();| =>  ;; \tfree => \tstart();|\tfree", "data => payload", None),
    "a renamed call removed": (*COPY, "\tfree(c);| => ", "free => release", "\trelease(c);| => "),
    "a call commented out": (*COPY, "\tfree(c);| => ", "free => xfree", "\txfree(c);| => /*|\txfree(c);|*/|"),
    "an option removed": (*MAKE, " -Werror => ", "-Wall => -Wall -Wextra", None),
    "a mode among new lines": (*SCRIPT, "777 => 750", f"{BODY} => mkdir -p $D|chmod 777 $D|", None),
    "an interpreter": (*SCRIPT, "/sh| => /bash|", "/bin => /usr/bin", None),
    "a sign that upstream adds elsewhere": (*FETCH, "r.text => -r.text", "text => text[-1]", None),
    "a line that another branch gains": (
        *COPY,
        "\tfree => \tc->fd = -1;|\tfree",
        f"{PAYLOAD} ;; \tstart => \tif (dead) {{|\t\tc->fd = -1;|\t}}|\tstart",
        None,
    ),
}
REFUSED = {
    "a comment for a guard": (*COPY, GUARD, PAYLOAD, "\tmemcpy => \t/* check the size */|\tmemcpy"),
    "a guard in a comment": (*COPY, GUARD, PAYLOAD, "\tmemcpy => \t/* if (len > c->size)|\t\treturn -1; */|\tmemcpy"),
    "a lock without its unlock": (
        *COPY,
        "\tmemcpy => \tlock(c);|\tmemcpy ;; \tfree => \tunlock(c);|\tfree",
        PAYLOAD,
        "\tmemcpy => \tlock(c);|\tmemcpy",
    ),
    "both sides": (*COPY, "free(c); => /* not ours */", "free => xfree", "\txfree => \t/* not ours */|\txfree"),
    "a rename for a value": (*FETCH, "False => True", "url, => url, 5,", "r = => resp = ;; r.text => resp.text"),
}
DOUBTED = {
    "half of an edit": (*MAKE, "-Werror -Wall => -Wall -fPIC", "-O2 => -O3", "-Wall => -Wall -fPIC", "NOT_REMOVED"),
    "another name": (*FETCH, "get => safe_get", "url, => url, 5,", "get => raw_get", "NOT_ADDED"),
    "another place": (*FETCH, "False => True", "url, => url, 5,", "z.c:: int => bool b = True;|int", "LEFT_OUT"),
    "code that is gone": (*SCRIPT, "777 => 750", f"{BODY} => ", "", "LEFT_OUT"),
    "an edit that upstream made too": (
        *FETCH,
        "False => True",
        "(url, verify=False => (u, verify=True",
        "",
        "LEFT_OUT",
    ),
    "a blank in a string": (*OPTIONS, '"tests" => "tests "', "A_TESTS => B_TESTS", "", "LEFT_OUT"),
    "a remark": (*COPY, f"{GUARD} ;; 0; => 0; /* ours */", PAYLOAD, GUARD, "LEFT_OUT"),
}


def written(before, after):
    return "".join(diff(before[path], after[path], path) for path in before).encode()


def judged(path, old, patch, upstream, result, fits=FITS):
    """Where the result has lost an edit, and its doubts. The patch has one more edit, which fits."""
    old = {path: lines(old), "z.c": "long y;\n\nint z = 41;\n"}
    new = changed(old, upstream)
    releases = Releases(old=old, new=new)
    series = carry(series_of(written(old, changed(old, f"{patch} ;; {FITS}"))), "new", releases).carried
    content = written(new, changed(new, " ;; ".join(filter(None, [result, fits]))))
    tried = with_attempts(series, {"1.patch": Attempt("tool", "new", content)})
    suggestion = carry(tried, "new", releases).patches[0].suggestion
    lost = [place.file for place in lost_edits(series, "1.patch", content, releases)]
    return lost, [why(doubt.reason).removeprefix("DOUBT_") for doubt in suggestion.doubts]


@pytest.mark.parametrize("name", FAITHFUL)
def test_a_faithful_result_passes_and_upstreams_side_does_not(name):
    path, old, patch, upstream, result = FAITHFUL[name]

    lost, doubts = judged(path, old, patch, upstream, result or patch)

    assert not lost and {"LEFT_OUT", "NOT_ADDED", "NOT_REMOVED"}.isdisjoint(doubts)
    assert path in judged(path, old, patch, upstream, "")[0]


@pytest.mark.parametrize("name", REFUSED)
def test_a_result_with_nothing_of_an_edit_has_lost_it(name):
    assert judged(*REFUSED[name])[0] == [REFUSED[name][0]]


@pytest.mark.parametrize("name", DOUBTED)
def test_anything_short_of_the_whole_edit_is_a_doubt(name):
    *example, doubt = DOUBTED[name]

    lost, doubts = judged(*example)

    assert (lost, doubts[0]) == ([], doubt)


def test_an_edit_that_fitted_must_stay():
    assert judged(*COPY, GUARD, PAYLOAD, GUARD, fits="")[0] == ["z.c"]


def test_the_doubts_about_edits_that_fit_stay():
    old = "void f(char *p)|{|\tchar *buf = get(p);|\tone();|\ttwo();|\tthree();|\tfour();|}|"
    free = "\tone => \tfree(buf);|\tone"

    assert judged("a.c", old, free, "} => \txfree(buf);|} ;; z.c:: int z => char z", free) == ([], ["NAME"])
