"""Small logs in the words of tools that cannot run here, or cannot be made to fail so."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchbot.buildlog import Quote
from patchbot.logs import read_log

MAKE_STOPS = "make: *** [Makefile:2: all] Error 1\n"
PKGSRC_QUIET = """\
===> Patching for demo-1.0
=> Applying pkgsrc patches for demo-1.0
1 out of 2 hunks failed--saving rejects to src/main.c.rej
Patch /usr/pkgsrc/misc/demo/patches/patch-src_main.c failed
Ignoring previously applied (or reversed) patch.
1 out of 1 hunks ignored--saving rejects to Makefile.rej
Patch /usr/pkgsrc/misc/demo/patches/patch-Makefile failed
Ignoring patch file /usr/pkgsrc/misc/demo/patches/patch-aa: invalid checksum
ERROR: Patching failed due to modified or broken patch file(s):
*** Error code 1
"""
PKGSRC_VERBOSE = """\
=> Applying pkgsrc patches for demo-1.0
=> Applying pkgsrc patch /usr/pkgsrc/misc/demo/patches/patch-configure
Hmm...  Looks like a unified diff to me...
Patching file configure using Plan A...
Hunk #1 succeeded at 12.
Hunk #2 succeeded at 80 (offset -3 lines).
done
===> Building for demo-1.0
"""


def statuses(text):
    return {report.patch.name: report.status for report in read_log([text]).patches}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cc: fatal error: Killed signal terminated program cc1plus\n" + MAKE_STOPS, "memory"),
        (
            "error: could not compile `demo`\n\nCaused by:\n  process failed: `rustc` (signal: 9, SIGKILL: kill)\n",
            "memory",
        ),
        ("error[E0425]: cannot find value `timeout`\nerror: could not compile `demo`\n", "build"),
        ("error: failed to get `demo`\n\nCaused by:\n  [6] Couldn't resolve host name\n", "network"),
        ("warning: spurious network error: Couldn't resolve host name\nerror: could not compile `demo`\n", "build"),
        ("curl: (6) Could not resolve host: example.org\na.c:1:1: error: expected ';'\n" + MAKE_STOPS, "build"),
        ("a.c:9:1: fatal error: error writing to a.s: No space left on device\n" + MAKE_STOPS, "disk"),
        ("patch: **** write error : No space left on device\n", "disk"),
        ("mockbuild.exception.commandTimeoutExpired: Timeout(600) expired for command:\n", "timeout"),
        ("slurmstepd: error: *** JOB 7 ON node CANCELLED AT 12:00 DUE TO TIME LIMIT ***\n", "timeout"),
        ("ENTER do_with_status timeout=86400\nChild return code was: 1\n", "build"),
        ("Child return code was: 11\nExecuting(%build): /bin/sh -e script\nChild return code was: 0\n", "none"),
        ("error: Bad exit status from script (%build)\nChild return code was: 1\nChild return code was: 0\n", "build"),
        ("write: No space left on device\nPASS: full-disk\nFAIL: parser\n" + MAKE_STOPS, "build"),
        ("write: No space left on device\nFAIL: parser\nPASS: lexer\n" + MAKE_STOPS, "disk"),
        ("test says 'No space left on device' ... ok\ntest parse ... FAILED\n", "build"),
        ("curl: (7) Failed to connect to localhost port 8080\nFAIL: serves\n" + MAKE_STOPS, "build"),
        ("HTTPConnectionPool(host='127.0.0.1', port=80): Failed to establish a new connection\n", "build"),
        ("curl: (7) Failed to connect to 2001:db8::1 port 443\n" + MAKE_STOPS, "network"),
        ("ok 1 - reports Connection timed out\n", "none"),
        ("error: bad input\nPASS: rejects-bad-input\n# FAIL:  0\n# ERROR: 0\n", "none"),
        ("cp: No space left on device\n" + "compiling\n" * 500 + MAKE_STOPS, "build"),
        ("cp: No space left on device\n" + "error: unable to write file\n" * 500 + MAKE_STOPS, "disk"),
        ("E   OSError: [Errno 28] No space left on device\n=== 1 failed, 9 passed in 0.1s ===\n", "disk"),
        ("fatal: not a git repository\nchecking for error: no\n", "none"),
        (PKGSRC_QUIET, "patch"),
        (PKGSRC_VERBOSE, "none"),
    ],
    ids=lambda value: value[:30],
)
def test_cause(text, cause):
    assert read_log([text]).cause == cause
    assert read_log(text.splitlines(keepends=True)).cause == cause, "wherever the blocks are cut"


def test_quotes_the_deciding_lines():
    log = read_log([f"cc -c a.c\na.c:1:9: error: 'x' undeclared\n{MAKE_STOPS}"])

    assert log.quotes == (Quote(2, "a.c:1:9: error: 'x' undeclared"), Quote(3, MAKE_STOPS.strip()))


def test_pkgsrc_names_a_patch_after_it_fails():
    assert statuses(PKGSRC_QUIET) == {
        "patch-src_main.c": "conflict",
        "patch-Makefile": "upstreamed",
        "patch-aa": "broken",
    }


def test_pkgsrc_with_patch_debug():
    assert statuses(PKGSRC_VERBOSE) == {"patch-configure": "offset"}


def test_older_rpm_feeds_patches_with_cat():
    unpacking = "+ /usr/bin/gzip -dc /SOURCES/a.tar.gz\n+ /usr/bin/tar -xf -\n"

    assert statuses(unpacking + "+ /usr/bin/cat /SOURCES/fix-1\n+ /usr/bin/patch -p1 -s\n") == {"fix-1": "clean"}


@pytest.mark.parametrize("name", ["fix-1", "fix.patch"])
@pytest.mark.parametrize("applier", [["/usr/bin/patch", " -p1", " -s"], ["/usr/bin/git", " apply", " --index", " -"]])
def test_dash_may_trace_both_sides_of_a_pipe_word_by_word(name, applier):
    unpacking = "+ /usr/lib/rpm/rpmuncompress -x /SOURCES/a.tar.gz\n"
    feeder = ["+ ", "/usr/lib/rpm/rpmuncompress", f" /SOURCES/{name}", "\n"]
    writes = len(feeder) + len(applier) + 2
    for turns in combinations(range(writes), len(feeder)):
        left, right = iter(feeder), iter(["+ ", *applier, "\n"])
        trace = "".join(next(left if turn in turns else right) for turn in range(writes))

        assert statuses(unpacking + trace) == {name: "clean"}, trace


@pytest.mark.parametrize(
    "output",
    [
        "patching file a\nReversed (or previously applied) patch detected!  Skipping patch.\npatching file b\n",
        "patching file a\nReversed (or previously applied) patch detected!  Assuming -R.\n",
    ],
)
def test_half_taken_or_undone_is_not_upstreamed(output):
    assert statuses(f"Applying patch fix.patch\n{output}") == {"fix.patch": "conflict"}


def test_a_long_trace_does_not_make_the_patterns_backtrack_for_ever():
    assert statuses(("rpmuncompress " + "bin/patch" * 30) * 300) == {}


def test_output_of_patch_alone():
    assert statuses("patching file 'a b.c'\nHunk #1 FAILED at 3.\n") == {"(a patch for a b.c)": "conflict"}


@given(
    st.lists(st.sampled_from([*(PKGSRC_QUIET + PKGSRC_VERBOSE).split(), "\n", "'", "9" * 5000]) | st.text(max_size=3))
)
def test_any_jumble_is_read(words):
    text = " ".join(words)

    log = read_log([text])

    assert bool(log.quotes) == (log.cause != "none")
    assert all(quote.text.strip("…") in text.split("\n")[quote.line - 1] for quote in log.quotes)
