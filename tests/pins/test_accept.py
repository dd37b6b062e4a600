"""A suggestion lands only when a person accepts it, and in a commit of its own."""

import pytest

from patchbot import disk
from patchbot.project.config import load_settings
from patchbot.rebase import Context, Request, rebase, track
from patchbot.series import Attempt
from patchbot.upstream import Access, folder_tree
from tests.cli.packaging import NEW, TAKEN, diff

CLASHES = TAKEN.replace("taken_upstream", "our_own_idea")
SUGGESTED = diff(NEW, NEW.replace("taken_upstream", "our_own_idea"))
ATTEMPTS = {"taken.patch": Attempt("merge-tool", "1.10", SUGGESTED.encode())}


@pytest.fixture
def plan_of(small, tmp_path):
    small.write({"patches/taken.patch": CLASHES})

    def planned(**request):
        tree = folder_tree(small.root)
        (tracked,) = track(tree, load_settings(tree))
        return rebase(tracked, Context(tree, Access(tmp_path)), Request(**request)).plan

    return planned


def test_it_has_a_commit_of_its_own(plan_of):
    first, second = plan_of(attempts=ATTEMPTS, accept=frozenset(ATTEMPTS)).steps
    assert sorted(edit.path for edit in first.edits) == ["patchbot.yaml", "patches/moves.patch"]
    assert [(edit.path, edit.after) for edit in second.edits] == [("patches/taken.patch", SUGGESTED.encode())]


def test_a_pending_patch_keeps_its_suggestion_until_it_is_accepted(small, plan_of):
    disk.write(small.root, plan_of(attempts=ATTEMPTS))
    assert (small.run("refresh").status, small.read("patches/taken.patch")) == (1, CLASHES)
    ran = small.run("refresh", "--accept", "taken.patch", "--json")
    assert (ran.status, ran.statuses["taken.patch"], small.read("patches/taken.patch")) == (0, "merged", SUGGESTED)
    assert not (small / ".patchbot/pending").exists()
