"""`resolve --with`, with real wiggle and with scripts that stand for a coding agent."""

import pytest

from tests.cli.packaging import OLD, Repository, diff, entry, settings
from tests.resolve.projects import HEADER, WORK, built, changed, opened, packaged
from tests.resolve.test_conflicts import CODE, HEADERS
from tests.tools import require_program

WIGGLE = "git diff -z --name-only --diff-filter=U | xargs -0 -r -n1 wiggle --merge --replace"
PATCHS_SIDE = "sed -i -e '/^<<<<<<</,/^=======/d' -e '/^>>>>>>>/d' $(git diff --name-only --diff-filter=U)"
CALLS = changed(OLD, default_10="open_at(root, name, 0666)", default_30="listen(socket, port, 5)")


@pytest.fixture
def wordy(tmp_path):
    """Upstream and each patch change different words of one line."""
    patches = {
        "mode.patch": HEADER + diff(CALLS, CALLS.replace("0666", "0600")),
        "backlog.patch": diff(CALLS, CALLS.replace("port, 5", "port, 128")),
    }
    new = CALLS.replace("(root", "(base_folder").replace("(socket", "(server->fd")
    return packaged(tmp_path / "project", patches, {"f.txt": CALLS}, {"f.txt": new})


def suggestions(project):
    """Those that a command made."""
    found = {patch["name"]: patch["suggestion"] for patch in project.run("check", "--json").series[0]["patches"]}
    return {name: one["patch"] for name, one in found.items() if one and "command" in one["how"]}


def verifying(project, command):
    return project.write(settings(entry(version='"1.10"', more=f"    verify: '{command}'\n")))


def test_wiggles_results_are_suggested_and_land_only_once_accepted(wordy):
    require_program("wiggle")

    ran = wordy.run("resolve", "--with", WIGGLE)

    assert ran.status == 1
    assert "+ setting_10 = open_at(base_folder, name, 0600)" in ran.out
    assert wordy.git("status", "--short") == " M .patchbot/pending/demo.json\n"
    assert suggestions(wordy)["mode.patch"].startswith(HEADER)
    assert "--accept mode.patch" in wordy.run("check").out
    assert "It has a suggestion" in wordy.run("resolve").out
    wordy.run("resolve", "--abort")

    first = wordy.run("refresh", "--accept", "mode.patch", "--json")
    assert first.statuses == {"mode.patch": "merged", "backlog.patch": "conflict"}
    assert wordy.run("refresh", "--accept", "backlog.patch").status == 0
    assert "open_at(base_folder, name, 0600)" in built(wordy).read("f.txt")
    assert "listen(server->fd, port, 128)" in built(wordy).read("f.txt")
    assert not (wordy / ".patchbot/pending").exists()
    assert "nothing is left to resolve" in wordy.run("resolve", "--with", WIGGLE).out


def test_a_script_that_wiggle_replaces_stays_executable(wordy):
    require_program("wiggle")
    for version in ("1.9", "1.10"):
        (wordy / f"up/{version}/f.txt").chmod(0o755)

    wordy.run("resolve", "--with", WIGGLE)

    assert "new mode" not in suggestions(wordy)["mode.patch"]


def test_each_input_is_tried_once(wordy, tmp_path):
    runs = tmp_path / "runs"
    command = f"echo >> {runs}; exit 1"

    def count(*options):
        wordy.run("resolve", "--with", *options)
        return len(runs.read_text())

    assert [count(command), count(command), count(command, "--again"), count(f"{command} # another")] == [2, 2, 4, 6]
    wordy.write({"up/1.11/f.txt": wordy.read("up/1.10/f.txt")}).run("refresh")
    assert count(command) == 8


def test_a_suggestion_lapses_with_its_patch_or_release(wordy):
    wordy.run("resolve", "--with", PATCHS_SIDE)
    wordy.run("resolve", "--with", "false")
    assert set(suggestions(wordy)) == {"mode.patch", "backlog.patch"}

    wordy.edit("patches/mode.patch", "0600", "0400")
    assert set(suggestions(wordy)) == {"backlog.patch"}
    wordy.write({"up/1.11/f.txt": wordy.read("up/1.10/f.txt")})
    assert not suggestions(wordy)


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("true", "changed nothing"),
        (f"{PATCHS_SIDE}; echo Out of ideas; exit 3", "exited with 3.\n  Out of ideas"),
        ("echo more >> f.txt", "markers are left at f.txt:"),
        ("git reset --hard", "would change nothing"),
        ("git checkout --theirs f.txt", "undoes all of upstream's changes"),
        ("no-such-program", "exited with 127"),
    ],
)
def test_an_unsound_result_is_no_suggestion(wordy, command, why):
    ran = wordy.run("resolve", "--with", command)

    assert (ran.status, suggestions(wordy)) == (1, {})
    assert why in ran.out


def test_the_result_passes_the_checks_of_a_carried_patch(tmp_path):
    patch = diff(CODE, CODE.replace("_30();\n", "_30();\nif (old_compare(p, q)) return;\n"), "m.c")
    project = packaged(tmp_path / "project", {"p.patch": patch}, *({"m.c": CODE, **header} for header in HEADERS))

    assert "old_compare" in project.run("resolve", "--with", PATCHS_SIDE).out
    assert not suggestions(project)
    project.run("resolve", "--with", f"{PATCHS_SIDE} && sed -i s/old_compare/new_compare/ m.c")
    assert "+if (new_compare(p, q))" in suggestions(project)["p.patch"]


@pytest.mark.parametrize(
    ("verify", "kept"),
    [
        ("! grep 0600 f.txt", {"backlog.patch"}),
        ("grep 0600 f.txt && grep 128 f.txt", {"mode.patch", "backlog.patch"}),
        ("false", set()),
    ],
)
def test_the_result_must_pass_verify(wordy, verify, kept):
    verifying(wordy, verify).run("resolve", "--with", PATCHS_SIDE)

    assert set(suggestions(wordy)) == kept


def test_a_command_that_hangs_is_ended(wordy):
    wordy.write(settings(entry(version='"1.10"', more="    verify_timeout: 1\n"))).run(
        "refresh", "--drop", "mode.patch"
    )

    assert "ran for over 1 second" in wordy.run("resolve", "--with", "sleep 60").out


def test_an_agent_gets_its_key_but_no_token_and_no_earlier_litter(wordy, tmp_path, monkeypatch):
    for name in ("AGENT_API_KEY", "GITHUB_TOKEN", "PATCHBOT_TOKEN", "GH_TOKEN", "CI_JOB_TOKEN"):
        monkeypatch.setenv(name, "sample-value")

    out = wordy.run(
        "resolve", "--with", f"env > {tmp_path}/seen; test ! -e notes && echo a > notes && {PATCHS_SIDE}"
    ).out

    assert [line for line in (tmp_path / "seen").read_text().split() if "sample-value" in line] == [
        "AGENT_API_KEY=sample-value"
    ]
    assert "It leaves out notes" in out
    assert len(suggestions(wordy)) == 2


def test_the_task_has_the_purpose_each_conflict_and_upstreams_commits(tmp_path):
    upstream = Repository(tmp_path / "upstream").write({"f.txt": CALLS}).commit()
    upstream.git("tag", "1.9")
    upstream.edit("f.txt", "root, name, 0666", "path, flags").git(
        "commit", "-am", "Open by path\n\nThe mode is in flags."
    )
    upstream.git("tag", "1.10")
    patch = HEADER + diff(CALLS, CALLS.replace("0666", "0600"))
    project = Repository(tmp_path / "project").write({"patches/mode.patch": patch})
    project.write(settings(entry(upstream=f"{{git: '{upstream.root.as_uri()}'}}"))).run("refresh")

    project.run("resolve", "--with", f'cp "$PATCHBOT_TASK" {tmp_path}/task; cp "$PATCHBOT_PATCH" {tmp_path}/patch')

    task = (tmp_path / "task").read_text()
    for part in ("Use our choice", "Hunk 1 of f.txt", "name, 0600", "open_at(path, flags)", "The mode is in flags."):
        assert part in task
    assert (tmp_path / "patch").read_text() == patch


def test_a_persons_open_work_tree_is_left_alone(wordy):
    opened(wordy).write({"f.txt": "an hour of work\n"})

    wordy.run("resolve", "--with", PATCHS_SIDE)

    assert wordy.read(f"{WORK}/f.txt") == "an hour of work\n"
    assert len(suggestions(wordy)) == 2


def test_a_result_that_lacks_one_conflicts_edit_is_refused(tmp_path):
    project = packaged(tmp_path / "project")
    ran = project.run("resolve", "--with", "sed -i -e '/^<<<<<<</d' -e '/^|||||||/,/^>>>>>>>/d' f.txt")
    assert "The result lacks the patch's edit at f.txt:13." in ran.out
    assert not suggestions(project)


def test_a_command_that_removes_the_work_tree_spoils_only_its_own_try(wordy):
    wordy.run("resolve", "--with", f'if grep -q 0600 "$PATCHBOT_PATCH"; then rm -rf .git; else {PATCHS_SIDE}; fi')
    assert list(suggestions(wordy)) == ["backlog.patch"]
    wordy.run("resolve", "--with", f'if grep -q 128 "$PATCHBOT_PATCH"; then rm -rf .git; else {PATCHS_SIDE}; fi')
    assert len(suggestions(wordy)) == 2


def test_a_long_hunk_is_shown_from_where_the_suggestion_differs(tmp_path):
    old = "".join(f"call_{n}(root, 0666);\nother_{n}();\n" for n in range(30))
    new = old.replace("call_28(root", "call_28(base")
    patches = {"mode.patch": diff(old, old.replace("0666", "0600"))}
    shown = packaged(tmp_path / "project", patches, {"f.txt": old}, {"f.txt": new}).run("check").out
    assert "+ call_28(base, 0600);" in shown.partition("Suggestion:")[2]


def test_one_patch_can_be_shown_in_full(wordy):
    ran = wordy.run("check", "--show", "patches/mode.patch")

    assert (ran.status, "open_at(base_folder, name, 0600)" in ran.out, "backlog" in ran.out) == (1, True, False)
    assert wordy.run("check", "--show", "none.patch").status == 2
    assert wordy.run("check", "--show", "mode.patch", "--json").status == 2


def test_showing_one_patch_still_says_why_the_check_fails(tmp_path):
    project = Repository(tmp_path).write({"up/1.9/f.txt": OLD, "up/1.10/f.txt": OLD, "up/1.10/broken": ""})
    project.write({"patches/p.patch": diff(OLD, CALLS)} | settings(entry(more="    verify: test ! -e broken\n")))

    ran = project.run("check", "--verify", "--show", "p.patch")

    assert (ran.status, "Verify: regressed" in ran.out) == (1, True)


def test_the_hint_for_a_suggestion_stays_at_its_release(wordy):
    wordy.write({"up/1.11/f.txt": wordy.read("up/1.10/f.txt")})
    hint = next(line for line in wordy.run("resolve").out.splitlines() if "--accept" in line)
    wordy.run("resolve", "--abort")

    (series,) = wordy.run(*hint.partition("patchbot ")[2].split(), "--json").series

    assert (series["to"], series["patches"][0]["status"]) == ("1.10", "merged")


def test_a_result_can_be_accepted_and_committed_at_once(wordy):
    wordy.write({"notes": "Mine\n"}).commit().write({"notes": "Still mine\n"}).run("resolve", "--with", PATCHS_SIDE)

    for name, status in {"mode.patch": 1, "backlog.patch": 0}.items():
        assert wordy.run("refresh", "--commit", "--accept", name).status == status
        assert wordy.git("status", "--short") == " M notes\n"


def test_the_record_of_an_uncommitted_refresh_is_not_committed_without_it(wordy):
    wordy.write({"up/1.11/f.txt": wordy.read("up/1.10/f.txt")}).run("refresh")

    ran = wordy.run("refresh", "--commit", "--accept", "mode.patch")

    assert (ran.status, "demo.json has uncommitted changes" in ran.err) == (2, True)


def test_what_resolve_says_fits_the_terminal_and_paths_stay_whole(tmp_path, monkeypatch):
    project = packaged(tmp_path / "a long name with spaces")
    monkeypatch.setattr("patchbot.render.terminal.UNWRAPPED", 50)

    out = project.run("resolve", "--with", "git checkout --theirs f.txt").out + project.run("resolve").out

    assert f"{project / WORK}/f.txt\n" in out
    assert all("patchbot " in line or line.strip().startswith("/") for line in out.splitlines() if len(line) > 50)
