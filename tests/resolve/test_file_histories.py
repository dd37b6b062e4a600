"""Mailboxes that rename, copy, link and delete files, resolved and then built by `git am`."""

import os
import re
import subprocess

import pytest

from tests.cli.packaging import Repository, entry, settings
from tests.resolve.projects import built, opened, packaged

START = r"""
for name in c e f; do seq -f "${name}_%g, is default" 40 > $name; done
printf 'PNG\0 logo' > logo
ln -s e link
"""
EDIT = 'edit() { sed -i "$2s/default/$3/" $1; }; '
NEW_FILE = "seq -f 'n_%g, is default' 40 > n"
PATCHS_SIDE = "sed -i -e '/^<<<<<<</,/^=======/d' -e '/^>>>>>>>/d'"
CLASH = "edit c 20 {}; "
"""Every patch has this conflict, so that it is opened whatever else it does."""


def shell(repository, script):
    subprocess.run(["sh", "-ec", EDIT + script], cwd=repository.root, check=True)
    return repository


def project_with(folder, commits, upstream, applied_with="git am"):
    author = shell(Repository(folder / "author"), START).commit()
    for script in [CLASH.format("ours") + commits[0], *commits[1:]]:
        shell(author, script).commit()
    patch = author.git("format-patch", "--stdout", "--find-copies-harder", f"-{len(commits)}")
    project = Repository(folder / "project").write({"patches/series": "p.patch\n", "patches/p.patch": patch})
    project.write(settings(entry(more=f"    applied_with: {applied_with}\n")))
    changes = CLASH.format("theirs") + upstream
    return shell(project, f"mkdir -p up/1.9; cd up/1.9; {START} cp -a . ../1.10; cd ../1.10; {changes}")


def pending(folder, commits, upstream):
    project = project_with(folder, commits, upstream)
    assert project.run("refresh", "--json").statuses["p.patch"] in ("conflict", "superseded")
    return project.commit()


def summary(folder):
    """Each file but `c` as its first name and what it has gained."""
    found = {}
    for path in (path for path in folder.root.iterdir() if path.name not in (".git", "c")):
        if path.is_symlink():
            found[path.name] = f"-> {path.readlink()}"
        else:
            text = path.read_text()
            words = [*re.findall(r"^(\w)_1,", text), *re.findall(r"(?:is |\0 )(?!default)(\w+)", text)]
            found[path.name] = " ".join(words + ["+x"] * os.access(path, os.X_OK))
    return found


def keep_both_sides(work):
    for path in unmerged(work):
        if (work / path).is_file() and not (work / path).is_symlink():
            work.write({path: re.sub(r"(?ms)^<{7} .*?\n|^\|{7} .*?^={7}\n|^>{7} .*?\n", "", work.read(path))})


def unmerged(work):
    return set(work.git("diff", "--name-only", "--diff-filter=U").split())


def built_by_git(project):
    build = shell(Repository(project.root.with_name("build")), "cp -a ../project/up/1.10/. .").commit()
    build.git("am", str(project / "patches/p.patch"))
    return build


UNTOUCHED = {"e": "e", "f": "f", "logo": "logo", "link": "-> e"}
CASES = {
    # The patch's commits, upstream's changes, the files in conflict, what the person does, and the result.
    "edit, then rename": (["edit f 5 ours", "mv f g"], "edit f 5 theirs", "g", "", {"f": None, "g": "f theirs ours"}),
    "rename, then edit": (["mv f g", "edit g 5 ours"], "edit f 30 theirs", "", "", {"f": None, "g": "f ours theirs"}),
    "two renames": (["mv f g", "mv g h; edit h 5 ours"], "edit f 5 theirs", "h", "", {"f": None, "h": "f theirs ours"}),
    "rename, then delete": (["mv f g", "rm g"], "", "", "", {"f": None}),
    "a later mail's deletion is undone": (
        ["edit e 5 ours", "rm f"],
        "edit f 5 theirs",
        "f",
        "",
        {"e": "e ours", "f": "f theirs"},
    ),
    "a passing name that upstream uses": (
        ["mv f g", "mv g h"],
        "echo 'x, is new' > g",
        "",
        "",
        {"f": None, "g": "new", "h": "f"},
    ),
    "upstream's new name is that of a new file": (
        ["echo 'x, is new' > g; edit f 5 ours"],
        "mv f g; edit g 5 theirs",
        "f g",
        "mv f h; echo 'x, is new' > g",
        {"f": None, "g": "new", "h": "f theirs ours"},
    ),
    "upstream has the file that is then renamed": ([NEW_FILE, "mv n g"], NEW_FILE, "", "", {"g": "n"}),
    "upstream has the file that is then deleted": ([NEW_FILE, "rm n"], NEW_FILE, "", "", {}),
    "upstream has the edit that is then undone": (
        ["edit f 5 ours", "sed -i s/ours/default/ f"],
        "edit f 5 ours",
        "f",
        "sed -i /ours/d f",
        {},
    ),
    "rename, and a new file of that name": (
        ["mv f g", "echo 'x, is new' > f", "edit g 5 ours"],
        "edit f 30 theirs",
        "",
        "",
        {"f": "new", "g": "f ours theirs"},
    ),
    "copy, then edit": (
        ["cp f g", "edit g 5 ours"],
        "edit f 30 theirs",
        "",
        "",
        {"f": "f theirs", "g": "f ours theirs"},
    ),
    "edit, then copy": (
        ["edit f 5 ours", "cp f g"],
        "edit f 5 theirs",
        "f g",
        "",
        {"f": "f theirs ours", "g": "f theirs ours"},
    ),
    "a copy beside a conflict in its source": (
        ["cp f g; edit f 5 ours; edit g 30 copied"],
        "edit f 5 theirs",
        "f",
        "",
        {"f": "f theirs ours", "g": "f theirs copied"},
    ),
    "a copy and an edit of what upstream renamed": (
        ["cp f g; edit f 5 ours; edit g 30 copied"],
        "mv f h",
        "g",
        "",
        {"f": None, "g": "f copied", "h": "f ours"},
    ),
    "a rename of what upstream renamed": (
        ["mv f g; edit g 5 ours"],
        "mv f h; edit h 30 theirs",
        "g h",
        "git rm -q h",
        {"f": None, "g": "f ours theirs"},
    ),
    "a rename onto upstream's new file": (
        ["mv f g; edit g 5 ours"],
        "cp f g",
        "f g",
        "git rm -q f",
        {"f": None, "g": "f ours"},
    ),
    "a rename keeps upstream's mode": (
        ["mv f g; edit g 5 ours"],
        "edit f 5 theirs; chmod +x f",
        "g",
        "",
        {"f": None, "g": "f theirs ours +x"},
    ),
    "a new file keeps the patch's mode": (
        ["echo 'x, is ours' > n; chmod +x n"],
        "echo 'x, is theirs' > n",
        "n",
        "",
        {"n": "theirs ours +x"},
    ),
    "a binary file changes twice": (
        [r"printf 'PNG\0 first' > logo", r"printf 'PNG\0 second' > logo; edit c 20 again"],
        "",
        "",
        "",
        {"logo": "second"},
    ),
    "both move a symlink": (["ln -sf f link"], "ln -sf c link", "link", "ln -sf f link", {"link": "-> f"}),
    "upstream makes it a symlink": (["edit f 5 ours"], "ln -sf logo f", "f", "", {"f": "-> logo"}),
    "a file becomes a symlink": (["ln -sf e f"], "", "", "", {"f": "-> e"}),
    "a symlink becomes a file": (["rm link; echo 'x, is ours' > link"], "", "", "", {"link": "ours"}),
    "a changed file becomes a symlink": (["ln -sf e f"], "edit f 5 theirs", "f", "ln -sf e f", {"f": "-> e"}),
    "the person makes a symlink": (["edit f 5 ours"], "", "", "ln -sf e f", {"f": "-> e"}),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_both_sides_reach_the_build(tmp_path, case):
    commits, upstream, conflicted, decision, result = case
    project = pending(tmp_path, commits, upstream)
    work = opened(project)
    assert unmerged(work) == {"c", *conflicted.split()}

    keep_both_sides(work)
    shell(work, decision).git("add", "--all")

    assert (ran := project.run("resolve", "--continue")).status == 0, ran
    assert summary(built_by_git(project)) == {path: text for path, text in (UNTOUCHED | result).items() if text}


def test_the_old_file_of_a_rename_that_failed_needs_a_decision(tmp_path):
    project = pending(tmp_path, ["mv f g; edit g 5 ours"], "mv f h")
    keep_both_sides(opened(project))

    assert "Nothing is decided for h." in project.run("resolve", "--continue").err


def test_new_diffs_are_named_like_a_first_one_that_renames(tmp_path):
    project = pending(tmp_path, ["mkdir a; mv f a/g"], "")
    work = opened(project)
    keep_both_sides(work)
    shell(work, "edit e 5 added")

    assert project.run("resolve", "--continue").status == 0
    assert "diff --git a/e b/e\n" in project.read("patches/p.patch")


@pytest.mark.parametrize("lacking", ["", "f", "g"])
def test_a_command_must_keep_the_edit_in_both_a_file_and_its_later_copy(tmp_path, lacking):
    project = pending(tmp_path, ["edit f 5 ours", "cp f g"], "edit f 5 theirs")
    undo = f"; git show release:f > {lacking}" if lacking else ""

    out = project.run("resolve", "--with", f"{PATCHS_SIDE} c f g{undo}").out

    assert ("has a suggestion from it" in out, f"lacks the patch's edit at {lacking}" in out) == (
        not lacking,
        bool(lacking),
    )


@pytest.mark.parametrize("program", ["git am", "git apply", "patch -f"])
@pytest.mark.parametrize(
    "commits",
    [
        ["edit f 5 ours", "mv f g"],
        ["edit f 5 ours", "edit c 30 again", "mv f g"],
        ["mv f g", "edit g 5 ours"],
        ["cp f g", "edit c 30 again", "edit g 5 ours"],
        ["edit f 5 ours", "rm f"],
        ["edit f 5 ours", "ln -sf e f"],
        [NEW_FILE, "mv n g"],
    ],
    ids=", ".join,
)
def test_a_mailbox_is_clean_just_where_the_program_gives_the_authors_files(tmp_path, commits, program):
    project = project_with(tmp_path, commits, "", program.removesuffix(" -f"))
    build = shell(Repository(tmp_path / "build"), START).commit()
    shell(build, f"{program} -p1 < ../project/patches/p.patch || touch failed")

    status = "clean" if summary(build) == summary(Repository(tmp_path / "author")) else "broken"
    assert project.run("check", "--pinned", "--json").statuses == {"p.patch": status}


@pytest.mark.parametrize(
    ("commits", "upstream"),
    [([NEW_FILE, "mv n g"], ""), ([NEW_FILE, "cp n g"], ""), (["cp e h; mv e g", "edit g 5 ours"], "cp e h; mv e g")],
)
def test_a_command_need_not_touch_what_fits(tmp_path, commits, upstream):
    project = project_with(tmp_path, commits, upstream)
    project.run("refresh")

    assert "has a suggestion from it" in project.commit().run("resolve", "--with", f"{PATCHS_SIDE} c").out


def test_a_new_diff_can_follow_a_context_diff_that_only_deletes(tmp_path):
    lines = "".join(f"{'-' if n == 8 else ' '} setting_{n} = default_{n}\n" for n in range(5, 12))
    patch = f"*** a/f.txt\n--- b/f.txt\n***************\n*** 5,11 ****\n{lines}--- 5,10 ----\n"
    project = packaged(tmp_path / "project", {"p.patch": patch})
    opened(project, "--edit", "p.patch").write({"n.txt": "new\n"}).git("add", "n.txt")

    assert project.run("resolve", "--continue").status == 0
    assert built(project).read("n.txt") == "new\n"


def test_a_change_of_mode_makes_no_symlink(tmp_path):
    project = project_with(tmp_path, [""], "")
    project.write({"patches/p.patch": "diff --git a/f b/f\nold mode 100644\nnew mode 120000\n"})

    assert project.run("check", "--pinned", "--json").statuses == {"p.patch": "broken"}
