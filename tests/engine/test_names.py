"""Names that upstream removed."""

import pytest

from patchbot.engine.lines.definitions import defined_by
from tests.engine.samples import (
    READ,
    lines,
)
from tests.engine.world import diff, edit, outcome, rebase, statuses

USES_LOG = edit(READ, "\tfree", "\told_log(1);\n\tfree")


@pytest.mark.parametrize("include", ["", '#include "ctx.h"\n'], ids=["no-include", "through-another-header"])
def test_a_name_removed_from_a_file_that_is_not_directly_included(include):
    old = {"main.c": include + READ, "ctx.h": '#include "log.h"\n', "log.h": "void old_log(int);\n"}
    report, _ = rebase(old, old | {"log.h": "void new_log(int);\n"}, diff(include + READ, include + USES_LOG))
    assert statuses(report) == ["conflict"]


def test_a_new_file_that_uses_a_removed_name():
    patch = '--- /dev/null\n+++ b/n.c\n@@ -0,0 +1,2 @@\n+#include "log.h"\n+void f(void) { old_log(1); }\n'
    assert statuses(rebase({"log.h": "void old_log(int);\n"}, {"log.h": "void new_log(int);\n"}, patch)[0]) == [
        "conflict"
    ]


def test_a_name_of_one_letter():
    old = READ.replace("rc", "r")
    assert outcome(old, edit(old, "\tfree", "\tif (r < 0)\n\t\tabort();\n\tfree"), READ)[0] == "conflict"


def test_a_shell_function():
    old = "log_msg() {\n  echo $1\n}\n" + lines(8) + "log_msg done\n"
    assert (
        outcome(old, edit(old, "line 4\n", "line 4\nlog_msg hi\n"), old.replace("log_msg", "say"), "a.sh")[0]
        == "conflict"
    )


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (b"static const size_t limit = 8;", b"limit"),
        (b"static const limit = 8;", b"limit"),
        (b"const Max int = 8", b"Max"),
    ],
)
def test_a_constant_is_defined_by_its_name_and_not_its_type(line, name):
    assert defined_by(line) == name
