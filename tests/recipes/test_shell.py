import subprocess

import pytest

from patchbot.recipes.dialects.shell import Shell
from patchbot.upstream import folder_tree
from tests.tools import require_program

EXPANSIONS = "% %.* %%.* #*. ##*. /./_ //./ //[._]/- /#1/x /%1/x :2 :0:3 :-x :+x"


def result(tmp_path, script):
    (tmp_path / "script").write_text(script)
    shell = Shell(folder_tree(tmp_path), {})
    shell.read(shell.open("script"))
    return shell["r"]


@pytest.mark.parametrize(
    "script",
    [
        *(f"v=1.20.3_p1; r=${{v{expansion}}}" for expansion in EXPANSIONS.split()),
        "a='$b \"' r=\"$a'\\$\\x\"z#y # comment",
        'r="a \\\nb"; r="$r ${unset:-c}"',
        "r=a\nf() {\n\tcat <<-EOF\n}\nr=it's\n\tEOF\n\tr=b\n}\ng() { r=c; }\nh() (\nr=d\n)",
        "v=1.2\ncase $v in\n*.*.*) r=a;;\n(*.2|x) r=b\n;;\n*) r=c\nesac",
        "r=a; r=b true 2>&1",
    ],
)
def test_a_value_is_what_bash_makes_it(tmp_path, script):
    expected = subprocess.check_output([require_program("bash"), "-c", f'{script}\nprintf %s "$r"'], text=True)
    assert result(tmp_path, script).text == expected


@pytest.mark.parametrize(
    "branch", ['[ -e x ] && r="$r b"', 'if x; then r="$r b"; fi', 'x || {\nr="$r b"\n}', "case $X in a) r=b;; esac"]
)
def test_under_a_condition_only_the_possible_words_are_known(tmp_path, branch):
    value = result(tmp_path, f"r=a\n{branch}\n")
    assert (value.known, sorted(word.text for word in value.words())) == (False, ["a", "b"])
    assert not any(word.known for word in result(tmp_path, f"r=a\n{branch}\nr=x$r.patch").words())
