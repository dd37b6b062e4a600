"""The dialect beside GNU make itself."""

import subprocess

import pytest

from patchbot.errors import UsageError
from patchbot.recipes.core.values import UnknownError
from patchbot.recipes.dialects.gnumake import GnuMake
from patchbot.upstream import folder_tree
from tests.tools import require_program


def read(folder, text, **given):
    (folder / "Makefile").write_text(text)
    make = GnuMake(folder_tree(folder), given)
    make.read(make.open("Makefile"))
    return make


@pytest.mark.parametrize(
    "text",
    [
        "A = $(B)\nB = late",
        "B = early\nA := $(B)\nB = late",
        "B = early\nA := x\nA += $(B)\nB = late",
        "A ?= first\nA ?= second",
        "export A = one \\\n\t  two# comment \\\nA = still the comment",
        "V = 1.2.3\nA = $(subst .,_,$V) ${V:.3=} $(basename $(V)) $(V:1.%=%)",
        "V = 1.2.3\nA = $(word 2,$(subst ., ,$(V))) $(wordlist 1,2,a b c) $(lastword a b) $(firstword a b)",
        "A = $(patsubst %.c,%.o,a.c b.h) $(filter a%,ab b) $(filter-out a%,ab b) $(notdir a/b) $(addprefix x,a b)",
        "pair = $(1)/$(2)\nA = $(call pair,$(call pair,a,b),c,d)",
        "E =\nA = $(if $(E),yes,no) $(if x,yes) $(strip  a ) $$b",
        "N = B\nB_X = nested\nA = $($(N)_X)",
        "V = 2\nifeq ($(V),1)\nA = one\nelse ifneq ($(V), 3)\n  ifdef V\n\tA = two\n  endif\nelse\nA = three\nendif",
        "A = kept\ndefine RULE\nA = inside\ndefine INNER\nendef\nA = inside\nendef",
        "A = kept\nrule: other\n\tA = a command\n\n\tA = another\nrule: A = for the rule",
        "include := not a directive\nA = $(include)",
    ],
)
def test_a_value_is_what_make_gives(tmp_path, text):
    make = read(tmp_path, f"{text}\n$(info $(A))\nall:;@:\n")
    ran = subprocess.run(
        [require_program("make"), "-s", "all"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert make["A"].text.split() == ran.stdout.split()


@pytest.mark.parametrize(
    "text",
    ["A = $(shell touch ran)", "A != touch ran", "A = 1\nifeq ($(OPTION),y)\nA = 2\nendif", "A = $(B", "A = $(B)"],
)
def test_what_only_the_build_knows_names_its_line(tmp_path, text):
    with pytest.raises(UnknownError, match=r"Makefile, line \d"):
        _ = read(tmp_path, text)["A"].text
    assert not (tmp_path / "ran").exists()


def test_a_given_variable_decides_a_condition(tmp_path):
    assert read(tmp_path, "ifeq ($(OPTION),y)\nA = 2\nelse\nA = 1\nendif", OPTION="y")["A"].span.where.endswith(
        "line 2"
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("endif", "no condition"),
        ("define A\nx", "no endef"),
        ("A = $(A)", "limit"),
        ("f = $(call f)\nA = $(call f)", "limit"),
        ("ifdef X\n" * 99, "limit"),
        ("A := xx\n" + "A := $(subst x,$(A),$(A))\n" * 9, "limit"),
    ],
)
def test_a_bad_makefile_gets_a_reason(tmp_path, text, reason):
    with pytest.raises(UsageError, match=reason):
        read(tmp_path, text)["A"]
