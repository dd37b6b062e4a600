"""A conflict in a file that the patch renames or copies, or in a binary one."""

import pytest

from tests.cli.packaging import OLD, Repository, settings
from tests.resolve.projects import NEW, OURS, built, changed, choose, opened, packaged
from tests.resolve.test_with_command import suggestions

MERGED = changed(NEW, default_25="fine").replace("rewritten(1, 2)", "our_choice(12)")
UPSTREAMS_SIDE = "sed -i -e '/^<<<<<<</d' -e '/^|||||||/,/^>>>>>>>/d' g.txt"
LOGO = b"\x89PNG\0" + bytes(range(200))


def gits_patch(folder, old, new):
    author = Repository(folder).write(old).commit()
    author.git("rm", "-rq", ".")
    author.write(new).git("add", "--all")
    return author.git("diff", "--cached", "--binary", "--find-copies-harder") + "\n"


@pytest.fixture(params=["rename", "copy"])
def transfer(request):
    return request.param


@pytest.fixture
def moving(tmp_path, transfer):
    stays = {"f.txt": OLD} if transfer == "copy" else {}
    patch = gits_patch(tmp_path / "author", {"f.txt": OLD}, {"g.txt": OURS} | stays)
    assert f"{transfer} from f.txt" in patch
    return packaged(tmp_path / "project", {"p.patch": patch})


def test_the_markers_are_in_the_new_file(moving, transfer):
    work = opened(moving)
    assert work.git("diff", "--name-only", "--diff-filter=U").split() == ["g.txt"]
    assert moving.run("resolve", "--continue").status == 2

    choose(work, "setting_12 = our_choice(12)\n", "g.txt")

    assert moving.run("resolve", "--continue").status == 0
    files = {path.name: path.read_text() for path in built(moving).root.glob("*.txt")}
    assert files == {"g.txt": MERGED} | ({"f.txt": NEW} if transfer == "copy" else {})
    assert ("rename from f.txt" in moving.read("patches/p.patch")) == (transfer == "rename")


def test_a_commands_result_needs_the_edit_and_the_new_file(moving):
    faithful = f"{UPSTREAMS_SIDE}; sed -i 's/rewritten(1, 2)/our_choice(12)/' g.txt"
    in_place = f"{faithful}; mv g.txt f.txt; git add --all"

    for command in (UPSTREAMS_SIDE, in_place):
        assert "lacks the patch's edit" in moving.run("resolve", "--with", command).out
    assert "has a suggestion from it" in moving.run("resolve", "--with", faithful).out
    assert "Doubt" not in moving.run("check", "--pinned", "--show", "p.patch").out


@pytest.mark.parametrize("old", [{"logo.png": LOGO}, {}], ids=["changed", "added"])
@pytest.mark.parametrize(("side", "kept"), [("--theirs", True), ("--ours", False)])
def test_a_binary_file_must_not_stay_upstreams(tmp_path, old, side, kept):
    patch = gits_patch(tmp_path / "author", old | {"h.txt": "a\n"}, {"logo.png": LOGO + b"ours", "h.txt": "b\n"})
    sides = (files | {"h.txt": "a\n"} for files in (old, {"logo.png": LOGO + b"new"}))
    project = packaged(tmp_path / "project", {"p.patch": patch}, *sides)

    out = project.run("resolve", "--with", f"git checkout {side} logo.png && git add logo.png").out

    assert (bool(suggestions(project)), "lacks the patch's edit" in out) == (kept, not kept), out


def test_a_rename_may_start_from_upstreams_new_name(tmp_path):
    patch = gits_patch(tmp_path / "author", {"f.txt": OLD}, {"g.txt": OURS})
    project = Repository(tmp_path / "project").write(settings() | {"patches/series": "p.patch\n"})
    project.write({"patches/p.patch": patch, "up/1.9/f.txt": OLD, "up/1.10/e.txt": OLD}).run("refresh")
    command = "git checkout --theirs g.txt && git add g.txt"

    assert "lacks the patch's edit" in project.commit().run("resolve", "--with", f"{command} e.txt").out
    assert "has a suggestion from it" in project.run("resolve", "--with", f"{command} && git rm e.txt").out
